//! What to draw.

use rand::RngExt;
use serde::{Deserialize, Serialize};
use spinflip_cosmology::Cosmology;
use spinflip_pspec::PspecError;
use spinflip_tasks::{check_range, stream};

/// The most values in a drawn cube.
const MAX_VALUES: f64 = 1e8;

/// A drawn observation. The default is 1000 hours of SKA-Low at z = 9, with foregrounds of 1e5 times the signal's
/// variance.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct MockSettings {
    /// The first channel.
    pub start_mhz: f64,
    /// The channels' spacing and width.
    pub channel_khz: f64,
    /// The number of channels, the flagged ones included.
    pub channels: usize,
    /// The channels that are left out, counted from 0.
    pub flagged: Vec<usize>,
    /// The side of the field.
    pub fov_deg: f64,
    /// The pixels along that side.
    pub pixels: usize,
    /// The shortest baseline, in wavelengths.
    pub umin: f64,
    /// The longest baseline, in wavelengths.
    pub umax: f64,
    /// The name of the primary beam.
    pub beam: String,
    /// Turns the signal's wavenumbers into baselines and delays.
    pub cosmology: Cosmology,
    /// The 21-cm spectrum.
    pub signal: SignalShape,
    /// The rms of the foregrounds in one cell and channel.
    pub foreground_rms_k: f64,
    /// The part of their variance that is mode mixing; the rest is intrinsic.
    pub mix_fraction: f64,
    /// The length scale of the intrinsic part's squared-exponential kernel.
    pub intrinsic_length_mhz: f64,
    /// The mode mixing's kernel has `1/l = buffer + sin(theta) |u| / ν` (eq. 4.5).
    pub theta_rad: f64,
    /// See `theta_rad`.
    pub buffer_us: f64,
    /// Whether the beam multiplies the foregrounds too, which correlates their cells. It keeps their rms.
    pub beam_on_foregrounds: bool,
    /// Foregrounds that the wedge model does not describe.
    pub systematics: Systematics,
    /// The observing time.
    pub hours: f64,
    /// The system equivalent flux density in the middle of the band.
    pub sefd_jy: f64,
    /// Its power-law index in frequency.
    pub sefd_slope: f64,
    /// The weights' power-law index in baseline.
    pub weight_slope: f64,
    /// The scatter of the weights between cells.
    pub cell_scatter_dex: f64,
    /// The scatter of the weights between channels.
    pub channel_scatter_dex: f64,
}

impl Default for MockSettings {
    fn default() -> Self {
        Self {
            start_mhz: 138.0,
            channel_khz: 125.0,
            channels: 64,
            flagged: Vec::new(),
            fov_deg: 4.0,
            pixels: 64,
            umin: 50.0,
            umax: 250.0,
            beam: "ska-low".into(),
            cosmology: Cosmology::default(),
            signal: SignalShape::default(),
            foreground_rms_k: 0.0158,
            mix_fraction: 0.36,
            intrinsic_length_mhz: 100.0,
            theta_rad: 0.14,
            buffer_us: 0.034,
            beam_on_foregrounds: false,
            systematics: Systematics::default(),
            hours: 1000.0,
            sefd_jy: 2500.0,
            sefd_slope: 0.0,
            weight_slope: -0.78,
            cell_scatter_dex: 0.05,
            channel_scatter_dex: 0.0,
        }
    }
}

/// A curved power law: `Δ² = delta2_mk2 exp(slope x + curvature x²)` with `x = ln(k / k0)`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SignalShape {
    /// Δ² at `k0`; 0 for no signal.
    pub delta2_mk2: f64,
    /// The pivot, in h/Mpc.
    pub k0: f64,
    /// d ln Δ² / d ln k at the pivot.
    pub slope: f64,
    /// Half the slope's change with ln k.
    pub curvature: f64,
}

impl Default for SignalShape {
    fn default() -> Self {
        Self { delta2_mk2: 7.26, k0: 0.33, slope: 0.9, curvature: -0.12 }
    }
}

impl SignalShape {
    /// Δ² in mK² at `k` in h/Mpc.
    pub fn delta2_at(&self, k: f64) -> f64 {
        let x = (k / self.k0).ln();
        self.delta2_mk2 * (x * (self.slope + self.curvature * x)).exp()
    }
}

/// Foregrounds outside the model. Each amplitude is 0 by default, and each night has its own draw.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Systematics {
    /// The rms of complex gain errors that multiply the foregrounds of each cell. At 1e-3 they rival the signal.
    pub gain_error: f64,
    /// Their correlation length, of an exponential kernel, whose spectrum is red.
    pub gain_length_mhz: f64,
    /// The fractional amplitude of a cable's ripple on the foregrounds.
    pub ripple: f64,
    /// Its delay.
    pub ripple_delay_us: f64,
    /// Excess variance over the thermal noise's.
    pub excess: f64,
    /// Its correlation length, of an exponential kernel.
    pub excess_length_mhz: f64,
    /// The amplitude of one source far from the phase centre, over the foregrounds' rms.
    pub source: f64,
    /// Its angle from the phase centre.
    pub source_angle_deg: f64,
}

impl Default for Systematics {
    fn default() -> Self {
        Self {
            gain_error: 0.0,
            gain_length_mhz: 5.0,
            ripple: 0.0,
            ripple_delay_us: 0.8,
            excess: 0.0,
            excess_length_mhz: 0.3,
            source: 0.0,
            source_angle_deg: 50.0,
        }
    }
}

impl MockSettings {
    /// Settings drawn around the default, for studies over many cubes: the signal's level and shape, the noise, the
    /// weights, the foregrounds and the flags all vary. The band, the field and the baselines stay, and so do the
    /// first and last channels, so that every cube has the same modes.
    pub fn varied(seed: u64) -> Self {
        let rng = &mut stream(seed, "mock settings", 0);
        let usual = Self::default();
        let mut around = |value: f64, factor: f64| value * factor.powf(rng.random_range(-1.0..1.0));
        let (delta2_mk2, hours) = (around(usual.signal.delta2_mk2, 4.0), around(usual.hours, 4.0));
        let (foreground_rms_k, theta_rad) = (around(usual.foreground_rms_k, 3.0), around(usual.theta_rad, 1.4));
        let flagged_fraction = rng.random_range(-0.08..0.15);
        Self {
            signal: SignalShape {
                delta2_mk2,
                slope: rng.random_range(0.0..1.5),
                curvature: rng.random_range(-0.25..0.05),
                ..usual.signal
            },
            flagged: (1..usual.channels - 1).filter(|_| rng.random::<f64>() < flagged_fraction).collect(),
            foreground_rms_k,
            theta_rad,
            beam_on_foregrounds: rng.random(),
            hours,
            sefd_slope: rng.random_range(-2.0..0.5),
            weight_slope: rng.random_range(-1.5..0.0),
            cell_scatter_dex: rng.random_range(0.0..0.3),
            channel_scatter_dex: rng.random_range(0.0..0.1),
            ..usual
        }
    }

    pub(super) fn check(&self) -> Result<(), PspecError> {
        let (signal, extra, any) = (&self.signal, &self.systematics, 0.0..=f64::MAX);
        let cells = (self.umax * self.fov_deg.to_radians()).min(self.pixels as f64 / 2.0).powi(2) * 2.0;
        // The number of cells rests on the first four, so they are checked before the channels.
        let limits = [
            ("fov_deg", self.fov_deg, 0.01..=90.0),
            ("pixels", self.pixels as f64, 4.0..=8192.0),
            ("umin", self.umin, 0.0..=1e6),
            ("umax", self.umax, self.umin..=1e6),
            ("start_mhz", self.start_mhz, 10.0..=1400.0),
            ("channels", self.channels as f64, 1.0..=(MAX_VALUES / cells).floor().min(4096.0)),
            ("flagged", self.flagged.iter().copied().max().unwrap_or(0) as f64, 0.0..=self.channels as f64 - 1.0),
            ("channel_khz", self.channel_khz, 0.1..=1e4),
            ("signal.delta2_mk2", signal.delta2_mk2, any.clone()),
            ("signal.k0", signal.k0, 1e-3..=1e3),
            ("signal.slope", signal.slope, -5.0..=5.0),
            ("signal.curvature", signal.curvature, -5.0..=1.0),
            ("foreground_rms_k", self.foreground_rms_k, any.clone()),
            ("mix_fraction", self.mix_fraction, 0.0..=1.0),
            ("intrinsic_length_mhz", self.intrinsic_length_mhz, 0.01..=1e6),
            ("theta_rad", self.theta_rad, 0.0..=std::f64::consts::FRAC_PI_2),
            ("buffer_us", self.buffer_us, 0.0..=100.0),
            ("hours", self.hours, 1e-3..=f64::MAX),
            ("sefd_jy", self.sefd_jy, any.clone()),
            ("sefd_slope", self.sefd_slope, -10.0..=10.0),
            ("weight_slope", self.weight_slope, -10.0..=10.0),
            ("cell_scatter_dex", self.cell_scatter_dex, 0.0..=3.0),
            ("channel_scatter_dex", self.channel_scatter_dex, 0.0..=3.0),
            ("systematics.gain_error", extra.gain_error, 0.0..=1.0),
            ("systematics.ripple", extra.ripple, 0.0..=1.0),
            ("systematics.ripple_delay_us", extra.ripple_delay_us, 0.0..=1e4),
            ("systematics.source", extra.source, 0.0..=1e6),
            ("systematics.source_angle_deg", extra.source_angle_deg, 0.0..=90.0),
            ("systematics.gain_length_mhz", extra.gain_length_mhz, any.clone()),
            ("systematics.excess", extra.excess, any.clone()),
            ("systematics.excess_length_mhz", extra.excess_length_mhz, any),
        ];
        Ok(limits.into_iter().try_for_each(|(name, value, range)| check_range(name, value, range))?)
    }
}
