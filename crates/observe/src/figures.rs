//! Figures of the deep image and its catalogue.

use ndarray::s;
use spinflip_plot::{Axis, Figure, HeatMap, Panel, Style};

use crate::{Deep, Observation};

const MOST_PIXELS: usize = 256;

/// The deep image, and the counts of the true and the found sources.
pub fn deep(observation: &Observation, deep: &Deep) -> Figure {
    let field = observation.settings.deep.field();
    // Each shown pixel is the brightest of a block, so that no source is lost.
    let block = field.pixels.div_ceil(MOST_PIXELS);
    let offsets_deg: Vec<f64> =
        (0..field.pixels / block).map(|i| field.offset_rad(i * block + block / 2).to_degrees()).collect();
    let floor_jy = (3.0 * deep.residual_rms_jy).max(1e-7);
    let brightest_jy = |column: usize, row: usize| {
        let pixels = deep.restored_jy.slice(s![row * block..(row + 1) * block, column * block..(column + 1) * block]);
        pixels.fold(floor_jy, |most, &jy| most.max(jy.into()))
    };
    let map = HeatMap::from_centres(&offsets_deg, &offsets_deg, brightest_jy, Axis::log("Brightness (Jy/beam)"));
    let picture = Panel::new(Axis::linear("West (°)"), Axis::linear("North (°)")).heat_map(map);

    let freq_hz = observation.freq_hz()[observation.freq_hz().len() / 2];
    let mut counts = Panel::new(Axis::log(format!("S at {:.0} MHz (Jy)", freq_hz / 1e6)), Axis::log("N(> S)"));
    let lists = [
        (&observation.patches.inner, Style::black().label("true inner sky")),
        (&deep.sources(), Style::color(1).dashed().label("found")),
    ];
    for (sources, style) in lists {
        let (flux_jy, count) = spinflip_sim::figures::cumulative_counts(sources, freq_hz);
        counts = counts.line(&flux_jy, &count, style);
    }
    Figure::grid(2, [picture, counts]).frame_size(380, 380)
}
