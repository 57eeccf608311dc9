//! The simulator against direct sums, analytic results and another program's output.

mod beam;
mod direct;
mod errors;
mod reference;
mod streaming;

use spinflip_radio::layout::Layout;
use spinflip_sim::{Settings, ska_low_aa_star};

/// Every `stride`th station of the built-in array, which keeps both its core and its 70 km baselines.
fn thinned_array(stride: usize) -> Layout {
    let mut layout = ska_low_aa_star();
    layout.stations = layout.stations.into_iter().step_by(stride).collect();
    layout
}

fn with_channels(channels: usize) -> Settings {
    let mut settings = Settings::default();
    settings.band.channels = channels;
    settings
}

fn rms(values: impl IntoIterator<Item = f64>) -> f64 {
    let squares: Vec<f64> = values.into_iter().map(|x| x * x).collect();
    (squares.iter().sum::<f64>() / squares.len() as f64).sqrt()
}
