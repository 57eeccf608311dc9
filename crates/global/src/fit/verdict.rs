//! What a fit concludes, in numbers and in words.

use serde::{Deserialize, Serialize};
use spinflip_samplers::Evidence;

use super::{Goodness, Misfit};

/// The natural logarithm of a ratio of evidences.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct BayesFactor {
    /// The logarithm.
    pub log_k: f64,
    /// Its standard error.
    pub log_k_err: f64,
}

impl BayesFactor {
    /// The log Bayes factor that Kirkham et al. call significant.
    pub const SIGNIFICANT: f64 = 2.5;

    /// The factor by which the data favour `this` over `other`.
    pub fn between(this: Evidence, other: Evidence) -> Self {
        Self { log_k: this.log_z - other.log_z, log_k_err: this.error.hypot(other.error) }
    }

    /// Whether it is above [`SIGNIFICANT`](Self::SIGNIFICANT).
    pub fn is_significant(&self) -> bool {
        self.log_k > Self::SIGNIFICANT
    }
}

/// Whether there is a systematic, whether there is a signal, and whether the model fits.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    /// The kernels against noise alone (eq. 19), if both were fitted.
    pub systematic: Option<BayesFactor>,
    /// The signal against none, if both were fitted.
    pub signal: Option<BayesFactor>,
    /// The test of the whitened residuals.
    pub goodness: Goodness,
    /// Whether the foreground is a polynomial, and the systematic that it leaves is several times deeper than the
    /// signal. That is the mark of a chromatic beam, whose steady part would pass for a signal.
    pub is_swamped: bool,
}

impl Verdict {
    /// Whether a kernel is significantly better than noise alone.
    pub fn finds_systematic(&self) -> bool {
        self.systematic.is_some_and(|factor| factor.is_significant())
    }

    /// Whether the signal is significantly better than none, in a model that fits.
    pub fn finds_signal(&self) -> bool {
        self.signal.is_some_and(|factor| factor.is_significant()) && !self.goodness.is_poor && !self.is_swamped
    }

    /// One sentence each on the systematic, the signal and the fit.
    pub fn sentences(&self) -> Vec<String> {
        let stated = |claim: &str, factor: BayesFactor| {
            format!("{claim} (ln K = {:.2} ± {:.2}).", factor.log_k, factor.log_k_err)
        };
        let systematic = match self.systematic {
            Some(factor) if factor.is_significant() => stated("A systematic is present", factor),
            Some(factor) => stated("No systematic is found", factor),
            None => "No search was made for a systematic.".into(),
        };
        let signal = self.signal.map(|factor| match (factor.is_significant(), self.goodness.is_poor) {
            (true, false) if self.is_swamped => stated(
                "A signal is preferred to none, but the polynomial leaves far larger structure, as of a chromatic \
                 beam, so that is no detection; a template would model the beam",
                factor,
            ),
            (true, false) => stated("A signal is detected", factor),
            (true, true) => stated("A signal is preferred to none, but a poor fit makes that no detection", factor),
            (false, _) => stated("No signal is detected", factor),
        });
        let p_value = self.goodness.p_value;
        let fit = if self.goodness.is_poor {
            let cause = match self.goodness.worst {
                Misfit::Structure => "have structure that this likelihood does not describe",
                Misfit::UnevenNoise => "scatter more at some times or frequencies than their weights allow",
                Misfit::Outlier => "hold an outlier, which may need flagging",
            };
            let chance = if p_value < 1e-12 { "p < 1e-12".into() } else { format!("p = {p_value:.1e}") };
            format!("The fit is poor ({chance}): the residuals {cause}, so the error bars may not hold.")
        } else {
            let chance = if p_value > 0.5 { "p > 0.5".into() } else { format!("p = {p_value:.3}") };
            format!("The fit is good: the whitened residuals are like noise ({chance}).")
        };
        [Some(systematic), signal, Some(fit)].into_iter().flatten().collect()
    }
}
