//! The power pattern of one wide-field antenna: an analytic dipole, or a table from an electromagnetic solver.
//!
//! Directions are in the antenna's own frame, whose north is the dipole's axis or the table's azimuth 0. The scale of
//! a pattern is arbitrary at each frequency, and it is 0 below the horizon.

mod dipole;
mod tabulated;
#[cfg(test)]
mod tests;

pub use dipole::Dipole;
pub use tabulated::TabulatedBeam;

use ndarray::{Array2, ArrayView2};

use crate::coords::Enu;

/// An antenna that is not valid, or that cannot serve a band.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum AntennaError {
    /// The band reaches outside the table.
    #[error("the beam covers {} to {} MHz, which does not cover the band, {} to {} MHz", beam.0, beam.1, band.0, band.1)]
    Band {
        /// The table's lowest and highest frequency.
        beam: (f64, f64),
        /// The band's.
        band: (f64, f64),
    },
    /// The dipole is not above the ground, or absurdly far above it.
    #[error("the dipole's height is {0} m; it must be from 0.01 to 10 m")]
    Height(f64),
    /// The table breaks a rule, which the text states.
    #[error("{0}")]
    Table(String),
}

/// A power pattern over direction and frequency.
#[derive(Clone, Debug, PartialEq)]
pub enum Antenna {
    /// A short horizontal dipole over an infinite ground plane.
    Dipole(Dipole),
    /// A table over azimuth, elevation and frequency.
    Tabulated(TabulatedBeam),
}

impl Antenna {
    /// The pattern at these frequencies as a short sum, D(direction, ν) = Σ_m spectrum_m(ν) mode_m(direction).
    ///
    /// A sum over the sky then costs the same for any number of channels.
    pub fn modes(&self, freq_mhz: &[f64]) -> Result<BeamModes<'_>, AntennaError> {
        let (first, spectra) = match self {
            Self::Dipole(dipole) => (0, dipole.mode_spectra(freq_mhz)),
            Self::Tabulated(table) => table.mode_spectra(freq_mhz)?,
        };
        Ok(BeamModes { antenna: self, first, spectra })
    }
}

/// A pattern split into functions of direction and functions of frequency; see [`Antenna::modes`].
#[derive(Clone, Debug)]
pub struct BeamModes<'a> {
    antenna: &'a Antenna,
    /// The first tabulated frequency that the band needs.
    first: usize,
    spectra: Array2<f64>,
}

impl BeamModes<'_> {
    /// The number of modes.
    pub fn count(&self) -> usize {
        self.spectra.nrows()
    }

    /// Each mode's weight in each channel, `[mode, channel]`.
    pub fn spectra(&self) -> ArrayView2<'_, f64> {
        self.spectra.view()
    }

    /// Writes each mode's value in a direction above the horizon to `modes`, which has [`count`](Self::count) places.
    ///
    /// Always inlined, so that a caller's run-time choice of vector instructions reaches it.
    #[inline(always)]
    pub fn evaluate(&self, direction: Enu, modes: &mut [f64]) {
        match self.antenna {
            Antenna::Dipole(_) => dipole::evaluate_modes(direction, modes),
            Antenna::Tabulated(table) => table.evaluate_modes(direction, self.first, modes),
        }
    }
}
