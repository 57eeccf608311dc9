//! The priors that follow from the data's scale, band and noise.

use std::f64::consts::FRAC_PI_2;

use spinflip_samplers::{Edge, Prior, Side};

use super::Role;
use crate::Observation;

/// The default prior of the parameter `key` in a component of this `role`. Variances are fractions of the data's.
pub(super) fn from_data(key: &str, role: Role, observation: &Observation) -> Prior {
    let channel_mhz = observation.grid().channel_spacing_hz() / 1e6;
    let band_mhz = channel_mhz * observation.grid().slot_count() as f64;
    let rough = observation.rough_level;
    let faintest = faintest_variance(observation);
    match (key, role) {
        // A signal's variance exceeds its power between neighbouring channels by a few hundred times at most.
        ("variance", Role::Signal) => Prior::log_uniform(faintest, (3e3 * rough).min(10.0)),
        ("variance", _) => Prior::log_uniform(faintest, 10.0),
        ("variance_slope", _) => Prior::truncated_normal(0.0, 2.0, -8.0, 8.0),
        // Below one channel a kernel is white noise, and beyond the band it is a foreground.
        ("length_mhz", Role::Signal) => Prior::log_uniform(channel_mhz, band_mhz),
        ("length_mhz", Role::Excess) => Prior::log_uniform(channel_mhz, 10.0 * band_mhz),
        ("length_mhz", Role::Foreground) => Prior::log_uniform((band_mhz / 8.0).min(1.0), 10.0 * band_mhz),
        ("period_mhz", _) => Prior::log_uniform(2.0 * channel_mhz, band_mhz),
        // The horizon's delay grows by 1000 / f µs for each 1000 wavelengths, f being in MHz.
        ("length_slope", _) => Prior::uniform(0.0, 1e9 / observation.grid().mid_freq_hz()),
        ("theta_rad", _) => Prior::uniform(0.0, FRAC_PI_2),
        ("buffer_us", _) => Prior::uniform(0.0, (4.0 / band_mhz).max(0.5)),
        ("power", _) => Prior::log_uniform(0.5, 50.0),
        ("smoothness", _) => Prior::log_uniform(0.1, 10.0),
        // The latent coordinates, which training makes unit normal. Farther out the decoder has seen nothing.
        _ => Prior::truncated_normal(0.0, 1.0, -4.0, 4.0),
    }
}

/// A hundredth of the least that all the cells together could show, even in a single mode.
fn faintest_variance(observation: &Observation) -> f64 {
    let (channels, cells) = observation.grid().shape();
    0.01 * observation.noise_level.min(observation.rough_level) / (channels as f64 * (cells as f64).sqrt())
}

/// Whether a posterior on this edge says only that the data hold none of a component, or need no buffer.
pub(crate) fn cuts_nothing_off(edge: &Edge, observation: &Observation) -> bool {
    let is_absent = edge.parameter.ends_with("_variance") && edge.bound < 1.01 * faintest_variance(observation);
    edge.side == Side::Lower && (is_absent || (edge.parameter.ends_with("buffer_us") && edge.bound == 0.0))
}

/// The default prior of the factor on the noise. It reaches the level that the data's finest structure shows.
pub(super) fn noise_alpha(observation: &Observation) -> Prior {
    let seen = observation.rough_level / observation.noise_level;
    // Differences between the data's channels may be mostly signal.
    let least = if observation.has_noise_cube { 0.25 } else { 0.01 };
    Prior::log_uniform(least * seen.min(1.0), 2.0 * seen.max(1.0))
}
