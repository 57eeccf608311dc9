//! Frequency kernels as linear state-space processes, whose likelihood costs O(channels).

use std::f64::consts::TAU;

/// How a systematic is correlated between channels.
#[derive(Clone, Copy, Debug)]
pub(in crate::fit) enum Spectral {
    /// Not at all.
    Independent,
    /// `exp(-|Δν| / coherence) cos(2π Δν / period)`.
    Ripple { period_mhz: f64, coherence_mhz: f64 },
    /// Matérn of order 5/2.
    Smooth { length_mhz: f64 },
}

/// A process of unit variance, which is the first component of its state.
pub(super) struct Process<'a, const STATES: usize> {
    /// The stationary covariance of each component with the first.
    pub with_first: [f64; STATES],
    /// What each distinct step between channels does to the state.
    pub transitions: &'a [[[f64; STATES]; STATES]],
}

/// The state is a phasor that turns and decays.
pub(super) fn ripple<'a>(
    period_mhz: f64,
    coherence_mhz: f64,
    steps_mhz: &[f64],
    transitions: &'a mut Vec<[[f64; 2]; 2]>,
) -> Process<'a, 2> {
    transitions.clear();
    transitions.extend(steps_mhz.iter().map(|step| {
        let ((sin, cos), decay) = ((TAU * step / period_mhz).sin_cos(), (-step / coherence_mhz).exp());
        [[decay * cos, -decay * sin], [decay * sin, decay * cos]]
    }));
    Process { with_first: [1.0, 0.0], transitions }
}

/// The state is the value and its first two derivatives, in units of `length / √5`.
pub(super) fn smooth<'a>(
    length_mhz: f64,
    steps_mhz: &[f64],
    transitions: &'a mut Vec<[[f64; 3]; 3]>,
) -> Process<'a, 3> {
    transitions.clear();
    transitions.extend(steps_mhz.iter().map(|step| {
        let x = 5f64.sqrt() * step / length_mhz;
        let (half_square, decay) = (0.5 * x * x, (-x).exp());
        let polynomial = [
            [1.0 + x + half_square, x + 2.0 * half_square, half_square],
            [-half_square, 1.0 + x - 2.0 * half_square, x - half_square],
            [half_square - x, 2.0 * half_square - 3.0 * x, 1.0 - 2.0 * x + half_square],
        ];
        polynomial.map(|row| row.map(|entry| decay * entry))
    }));
    Process { with_first: [1.0, 0.0, -1.0 / 3.0], transitions }
}
