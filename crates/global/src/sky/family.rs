//! Families of systematics unlike the paper's, to test a likelihood on what it was not designed for.

use std::f64::consts::{FRAC_PI_2, PI};

use serde::{Deserialize, Serialize};

use super::{Profile, Shape, Systematic};

/// Sixteen fixed cases, of amplitudes from half to twice the paper's signal, in a band of 50 to 200 MHz.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Family {
    /// Two ripples of unrelated periods: one follows the foreground, and the other fades.
    TwoRipples,
    /// A ripple whose phase moves by π/8 to π.
    DriftingPhase,
    /// A Gaussian bump or dip that follows the foreground. Some lie on the signal.
    Bump,
    /// A ripple that grows linearly, decays, oscillates or jumps.
    OtherProfiles,
}

impl Family {
    /// Every family.
    pub const ALL: [Self; 4] = [Self::TwoRipples, Self::DriftingPhase, Self::Bump, Self::OtherProfiles];

    /// The cases, each a list of systematics to add together.
    pub fn cases(self) -> Vec<Vec<Systematic>> {
        (0..16).map(|number| self.case(number / 4, number % 4)).collect()
    }

    /// A 4 × 4 grid of scale and variant, over which amplitude and phase form two orthogonal Latin squares.
    fn case(self, scale: usize, variant: usize) -> Vec<Systematic> {
        let amplitude_k = 0.155 * [0.5, 1.0, 1.5, 2.0][scale ^ variant];
        let quarter = [0, 2, 3, 1][scale] ^ variant;
        let ripple = Systematic::ripple(amplitude_k, [9.0, 20.0, 33.0, 52.0][scale], FRAC_PI_2 * quarter as f64);
        match self {
            Self::TwoRipples => {
                let second =
                    Systematic::ripple(0.6 * amplitude_k, [6.3, 12.5, 27.0, 41.0][variant], ripple.phase_rad + 1.0);
                vec![ripple, Systematic { profile: Profile::Linear, change: -0.5, ..second }]
            }
            Self::DriftingPhase => vec![Systematic { phase_drift_rad: PI / [8.0, 4.0, 2.0, 1.0][variant], ..ripple }],
            Self::Bump => vec![Systematic {
                shape: Shape::Bump,
                amplitude_k: if quarter.is_multiple_of(2) { amplitude_k } else { -amplitude_k },
                centre_mhz: [65.0, 85.0, 105.0, 140.0][variant],
                width_mhz: [3.0, 6.0, 10.0, 15.0][scale],
                ..ripple
            }],
            Self::OtherProfiles => {
                let profiles =
                    [(Profile::Linear, 0.7), (Profile::Exponential, -0.7), (Profile::Sine, 0.5), (Profile::Step, 0.7)];
                vec![Systematic { profile: profiles[variant].0, change: profiles[variant].1, ..ripple }]
            }
        }
    }
}
