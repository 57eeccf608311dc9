//! The forward model: a sky that turns through a chromatic beam, and the data that an antenna records of it.
//!
//! Equation numbers are those of Kirkham, Anstey & de Lera Acedo (arXiv:2310.17975). The work is in two steps:
//!
//! 1. A [`SkyModel`] sums the sky through the beam, for a [`Template`](spinflip_radio::spectra::Template) to fit with
//!    or for an [`Observation`], the true foreground.
//! 2. [`Observation::observe`] adds a signal, [`Systematic`]s and [`Noise`]. It is cheap, and can be repeated.
//!
//! ```
//! use spinflip_global::signal::Signal;
//! use spinflip_global::sky::{Noise, Observation, Systematic};
//!
//! let night = Observation::default_night();
//! let ripple = night.systematics_k(&[Systematic::default()])?;
//! let data = night.observe(&Signal::default(), ripple.view(), &Noise::default(), 1)?;
//! assert_eq!(data.grid().shape(), (24, 151));
//! # Ok::<(), spinflip_global::sky::SkyError>(())
//! ```

mod error;
mod family;
#[cfg(feature = "figures")]
pub mod figures;
mod galaxy;
mod integrate;
mod mismodelling;
mod model;
mod noise;
mod observation;
mod pixels;
mod receiver;
mod schedule;
mod settings;
mod simulation;
mod systematic;
#[cfg(test)]
mod tests;

pub use error::SkyError;
pub use family::Family;
pub use mismodelling::Mismodelling;
pub use model::SkyModel;
pub use noise::{Noise, NoiseKind};
pub use observation::Observation;
pub use receiver::{Curve, Receiver};
pub use schedule::Schedule;
pub use settings::{DEFAULT_REGIONS, ModelFiles, ModelSettings};
pub use simulation::{Simulation, SimulationSettings};
pub use systematic::{Profile, Shape, Systematic};

/// The temperature of the cosmic microwave background, as in eq. 8.
pub const CMB_K: f64 = 2.73;
/// The paper's single spectral index, β.
pub const PAPER_INDEX: f64 = 2.55;
