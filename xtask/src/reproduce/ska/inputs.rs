//! The array and the training set: sections 2.2 and 4.2.

use anyhow::Result;
use spinflip_formats::layout;

use super::stages;
use crate::reproduce::claim::Stated::About;
use crate::reproduce::claim::{Claim, Estimate};
use crate::reproduce::{Made, Options};

pub fn array(options: &Options) -> Result<Made> {
    let layout = options.layout.as_deref().map_or_else(|| Ok(spinflip_sim::ska_low_aa_star()), layout::read)?;
    let longest_km = layout.baselines().map(|pair| layout.length_m(pair)).fold(0.0, f64::max) / 1e3;
    let claims = [
        Claim::new("Stations", About(307.0), Estimate::exact(layout.stations.len() as f64)),
        Claim::new("The longest baseline (km)", About(74.0), Estimate::exact(longest_km)),
    ];
    Made::figure(spinflip_sim::figures::layout(&layout), claims)
}

pub fn training_set(options: &Options) -> Result<Made> {
    let (spectra, fiducial) = stages::training_set(options)?;
    Made::figure(spinflip_reion::figures::spectra(&spectra, &fiducial, "fiducial model"), [])
}
