//! What an observation adds to the sky. Each kind of error has its own switch and its own random stream.

mod gains;
mod ionosphere;
mod noise;

pub use gains::{GainSettings, Gains};
pub(crate) use ionosphere::Delays;
pub use ionosphere::{Ionosphere, IonosphereSettings, Layer};
pub use noise::{Noise, NoiseSettings};
