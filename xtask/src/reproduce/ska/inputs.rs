//! The array and the training set: sections 2.2 and 4.2.

use std::path::PathBuf;

use anyhow::Result;
use spinflip::Error;
use spinflip::settings::read_text;
use spinflip_formats::layout;

use super::stages;
use crate::reproduce::claim::Stated::About;
use crate::reproduce::claim::{Claim, Estimate};
use crate::reproduce::{Made, Options};

/// The layout that was given, or else that which the given observation names.
fn layout_path(options: &Options) -> Result<Option<PathBuf>> {
    let (None, Some(folder)) = (&options.layout, &options.observation) else { return Ok(options.layout.clone()) };
    let path = folder.join("settings.toml");
    let settings: toml::Table = read_text(&path)?.parse().map_err(|error| Error::bad_file(&path, error))?;
    Ok(settings.get("layout").and_then(toml::Value::as_str).map(PathBuf::from))
}

pub fn array(options: &Options) -> Result<Made> {
    let layout = layout_path(options)?.as_deref().map_or_else(|| Ok(spinflip_sim::ska_low_aa_star()), layout::read)?;
    let longest_km = layout.baselines().map(|pair| layout.length_m(pair)).fold(0.0, f64::max) / 1e3;
    let claims = [
        Claim::new("Stations", About(307.0), Estimate::exact(layout.stations.len() as f64)).input(),
        Claim::new("The longest baseline (km)", About(74.0), Estimate::exact(longest_km)).input(),
    ];
    Made::figure(spinflip_sim::figures::layout(&layout), claims)
}

pub fn training_set(options: &Options) -> Result<Made> {
    let (spectra, observed) = stages::training_set(options)?;
    Made::figure(spinflip_reion::figures::spectra(&spectra, &observed, "the observed model"), [])
}
