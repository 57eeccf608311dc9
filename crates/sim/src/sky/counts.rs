//! The source counts at 154 MHz of Franzen et al. 2019 (PASA 36, e004).

use std::f64::consts::LN_10;

/// The frequency of the counts.
pub(super) const COUNTS_HZ: f64 = 154e6;
/// The range of flux density in which the fit holds.
pub(super) const FAINTEST_JY: f64 = 1e-3;
pub(super) const BRIGHTEST_JY: f64 = 75.0;
/// `log₁₀(S^2.5 dN/dS)` as a polynomial in `log₁₀ S`, for S in Jy and N per steradian.
const FIT: [f64; 6] = [3.52, 0.307, -0.388, -0.0404, 0.0351, 0.006];
const STEPS: usize = 1000;

/// The cumulative counts, from the brightest sources down to a limit.
pub(super) struct Counts {
    step_dex: f64,
    /// Sources per steradian within each number of steps of the brightest.
    brighter: Vec<f64>,
}

impl Counts {
    pub fn down_to(flux_jy: f64) -> Self {
        let step_dex = (BRIGHTEST_JY / flux_jy.clamp(FAINTEST_JY, BRIGHTEST_JY)).log10() / STEPS as f64;
        let mut brighter = vec![0.0];
        for step in 0..STEPS {
            let x = BRIGHTEST_JY.log10() - (step as f64 + 0.5) * step_dex;
            let per_dex = LN_10 * 10f64.powf(FIT.iter().rev().fold(0.0, |sum, a| sum * x + a) - 1.5 * x);
            brighter.push(brighter[step] + per_dex * step_dex);
        }
        Self { step_dex, brighter }
    }

    pub fn per_steradian(&self) -> f64 {
        self.brighter[STEPS]
    }

    /// The flux density that this fraction of the sources exceeds.
    pub fn flux_jy(&self, fraction: f64) -> f64 {
        let count = fraction * self.per_steradian();
        let step = self.brighter.partition_point(|&brighter| brighter <= count).clamp(1, STEPS) - 1;
        let within = (count - self.brighter[step]) / (self.brighter[step + 1] - self.brighter[step]);
        BRIGHTEST_JY / 10f64.powf((step as f64 + within) * self.step_dex)
    }
}
