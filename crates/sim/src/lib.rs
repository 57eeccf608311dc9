#![doc = include_str!("../README.md")]

mod array;
mod beam;
mod corruptions;
mod error;
#[cfg(feature = "figures")]
pub mod figures;
mod predict;
mod settings;
mod simulator;
mod sky;
mod snapshot;
mod stream;
mod track;
mod vector;

pub use array::{ska_low_aa_star, ska_low_station};
pub use beam::{BeamKind, BeamSettings, Rotation};
pub use corruptions::{GainSettings, Gains, Ionosphere, IonosphereSettings, Layer, Noise, NoiseSettings};
pub use error::SimError;
pub use predict::Sky;
pub use settings::{BandSettings, Settings};
pub use simulator::Simulator;
pub use sky::{Patches, SkySettings};
pub use snapshot::Snapshot;
pub use stream::Plan;
pub use track::ut1::ut1_minus_utc_s;
pub use track::{Track, TrackSettings};

// The crates whose types this one takes and gives, so that a program needs no other dependency.
pub use {ndarray, spinflip_radio as radio};
