//! Physical constants, exact in the SI.

/// The speed of light.
pub const SPEED_OF_LIGHT_M_S: f64 = 299_792_458.0;
/// Boltzmann's constant.
pub const BOLTZMANN_J_K: f64 = 1.380_649e-23;
/// One jansky, in W m⁻² Hz⁻¹.
pub(crate) const JANSKY_SI: f64 = 1e-26;
