//! Source finding: [`find`] in restored images, and [`fit_sky`] in dirty images with major cycles.

mod deblend;
mod finder;
mod found;
mod islands;
pub(crate) mod noise;
mod sky_fit;
mod spectra;
#[cfg(test)]
mod tests;
mod wcs;

pub use finder::{FinderSettings, Map, Plane, find};
pub use found::{Found, PrimaryBeam};
pub use noise::image_rms;
pub use sky_fit::{SkyFit, SkyFitSettings, fit_sky};
pub use wcs::{Projection, Wcs};
