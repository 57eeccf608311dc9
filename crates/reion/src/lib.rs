#![doc = include_str!("../README.md")]

mod density;
mod error;
mod extremes;
#[cfg(feature = "figures")]
pub mod figures;
mod ionisation;
mod lightcone;
mod model;
mod settings;
mod spectra;

pub use density::{Density, Deposit, InitialConditions};
pub use error::ReionError;
pub use ionisation::{Coeval, ExcursionSet};
pub use lightcone::{Epoch, LightCone, LightConeSettings, SkyCube, SkySettings};
pub use model::{Model, Prior};
pub use settings::{BoxSettings, check_memory, cubic_cells};
pub use spectra::{Design, LEAST_NEUTRAL_FRACTION, Spectra, SpectraJob, SpectraSettings, Spectrum, training_set};

// The crates whose types this one takes and gives, so that a program needs no other dependency.
pub use {ndarray, spinflip_cosmology as cosmology, spinflip_tasks as tasks};
