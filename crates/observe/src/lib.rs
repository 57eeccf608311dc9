#![doc = include_str!("../README.md")]

mod averaging;
mod cubes;
mod deep;
mod error;
#[cfg(feature = "figures")]
pub mod figures;
mod observation;
mod presets;
mod settings;
mod signal;

pub use cubes::{CubeJob, CubePart, Cubes};
pub use deep::{Deep, DeepJob, DeepPart};
pub use error::ObserveError;
pub use observation::Observation;
pub use presets::Preset;
pub use settings::{CubeSettings, DeepSettings, Settings, SignalSettings};

// The crates whose types this one takes and gives, so that a program needs no other dependency.
pub use {spinflip_sim as sim, spinflip_tasks as tasks};
