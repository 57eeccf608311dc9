//! What `spinflip info` says of layouts and catalogues.

use std::path::Path;

use spinflip_formats::{catalogue, layout};
use spinflip_radio::layout::Layout;
use spinflip_radio::source::Catalogue;

use crate::Result;
use crate::commands::info::Description;

/// Describes a layout or a catalogue, and gives `None` for any other file.
pub fn describe(path: &Path) -> Result<Option<Description>> {
    Ok(if catalogue::is_catalogue(path) {
        Some(of_catalogue(&catalogue::read(path)?))
    } else if layout::is_layout(path) {
        Some(of_layout(&layout::read(path)?))
    } else {
        None
    })
}

fn of_catalogue(Catalogue { sources, dropped }: &Catalogue) -> Description {
    Description::new("catalogue")
        .with("rows", sources.len() + dropped)
        .with("sources", sources.len())
        .with("dropped", dropped)
        .with("gaussians", sources.iter().filter(|source| source.shape.is_some()).count())
        .with("total_jy_at_200_mhz", sources.iter().map(|source| source.spectrum.flux_jy(200e6)).sum::<f64>())
}

fn of_layout(layout: &Layout) -> Description {
    Description::new("layout")
        .with("rows", layout.stations.len())
        .with("stations", layout.stations.len())
        .with("latitude_deg", layout.origin.site.latitude_deg())
        .with("longitude_deg", layout.origin.site.longitude_deg())
        .with("longest_baseline_m", layout.baselines().map(|pair| layout.length_m(pair)).fold(0.0, f64::max))
        .with("antennas_per_station", layout.elements_m.first().map(Vec::len))
}
