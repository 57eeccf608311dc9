//! Flux density against frequency.

/// No source is steeper. Catalogues mark a missing index with values such as -99 or -999.
const STEEPEST_INDEX: f64 = 20.0;

/// A source's spectrum in Stokes I.
#[derive(Clone, Debug, PartialEq)]
pub enum Spectrum {
    /// `S = flux · exp(t₀ x + t₁ x² + …)` with `x = ln(ν / reference)`: `t₀` is the spectral index and `t₁` the
    /// curvature.
    PowerLaw {
        /// The flux density at the reference frequency.
        flux_jy: f64,
        /// The reference frequency.
        reference_hz: f64,
        /// The terms `t`; none for a flat spectrum.
        terms: Vec<f64>,
    },
    /// `S = flux + t₀ x + t₁ x² + …` with `x = ν / reference − 1`, as WSClean fits.
    Polynomial {
        /// The flux density at the reference frequency.
        flux_jy: f64,
        /// The reference frequency.
        reference_hz: f64,
        /// The terms `t`.
        terms_jy: Vec<f64>,
    },
    /// Measurements `(Hz, Jy)` in ascending frequency. The two nearest are joined by a power law, or by a straight
    /// line if their signs differ. One alone is a flat spectrum.
    Samples(Vec<(f64, f64)>),
}

impl Spectrum {
    /// `S = flux (ν / reference)^index`.
    pub fn power_law(flux_jy: f64, reference_hz: f64, index: f64) -> Self {
        Self::PowerLaw { flux_jy, reference_hz, terms: vec![index] }
    }

    /// The flux density at a frequency.
    pub fn flux_jy(&self, freq_hz: f64) -> f64 {
        let series = |terms: &[f64], x: f64| terms.iter().rev().fold(0.0, |sum, term| (sum + term) * x);
        match self {
            Self::PowerLaw { flux_jy, terms, .. } if terms.iter().all(|&term| term == 0.0) => *flux_jy,
            Self::PowerLaw { flux_jy, reference_hz, terms } => {
                flux_jy * series(terms, (freq_hz / reference_hz).ln()).exp()
            }
            Self::Polynomial { flux_jy, reference_hz, terms_jy } => {
                flux_jy + series(terms_jy, freq_hz / reference_hz - 1.0)
            }
            Self::Samples(samples) => interpolate(samples, freq_hz),
        }
    }

    /// Whether every number is finite, the frequencies are positive and in order, and the index is believable.
    /// A flat power law needs no reference frequency.
    pub fn is_valid(&self) -> bool {
        let is_frequency = |freq_hz: f64| freq_hz > 0.0 && freq_hz.is_finite();
        match self {
            Self::PowerLaw { flux_jy, reference_hz, terms } => {
                flux_jy.is_finite()
                    && terms.iter().all(|&term| term == 0.0 || (term.is_finite() && is_frequency(*reference_hz)))
                    && terms.first().is_none_or(|index| index.abs() <= STEEPEST_INDEX)
            }
            Self::Polynomial { flux_jy, reference_hz, terms_jy } => {
                flux_jy.is_finite() && is_frequency(*reference_hz) && terms_jy.iter().all(|term| term.is_finite())
            }
            Self::Samples(samples) => {
                !samples.is_empty()
                    && samples.is_sorted_by(|a, b| a.0 < b.0)
                    && samples.iter().all(|&(freq_hz, flux_jy)| is_frequency(freq_hz) && flux_jy.is_finite())
            }
        }
    }

    /// The same spectrum, multiplied by a factor.
    pub fn scaled(mut self, factor: f64) -> Self {
        match &mut self {
            Self::PowerLaw { flux_jy, .. } => *flux_jy *= factor,
            Self::Polynomial { flux_jy, terms_jy, .. } => {
                terms_jy.iter_mut().chain([flux_jy]).for_each(|term| *term *= factor);
            }
            Self::Samples(samples) => samples.iter_mut().for_each(|sample| sample.1 *= factor),
        }
        self
    }
}

fn interpolate(samples: &[(f64, f64)], freq_hz: f64) -> f64 {
    if samples.len() < 2 {
        return samples.first().map_or(0.0, |sample| sample.1);
    }
    let above = samples.partition_point(|sample| sample.0 < freq_hz).clamp(1, samples.len() - 1);
    let ((low_hz, low_jy), (high_hz, high_jy)) = (samples[above - 1], samples[above]);
    if low_jy * high_jy > 0.0 {
        low_jy * (high_jy / low_jy).powf((freq_hz / low_hz).ln() / (high_hz / low_hz).ln())
    } else {
        low_jy + (high_jy - low_jy) * (freq_hz - low_hz) / (high_hz - low_hz)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_follows_its_formula() {
        let curved = Spectrum::PowerLaw { flux_jy: 2.0, reference_hz: 1e8, terms: vec![-1.0, 0.5] };
        let polynomial = Spectrum::Polynomial { flux_jy: 2.0, reference_hz: 1e8, terms_jy: vec![0.5, -0.25] };
        let samples = Spectrum::Samples(vec![(1e8, 8.0), (4e8, 2.0), (6e8, -2.0)]);
        for (spectrum, freq_hz, expected) in [
            (&curved, 2e8, (0.5 * 2f64.ln().powi(2)).exp()),
            (&polynomial, 3e8, 2.0),
            (&samples, 0.5e8, 16.0),
            (&samples, 2e8, 4.0),
            (&samples, 4.5e8, 1.0),
            (&Spectrum::power_law(3.0, 0.0, 0.0), 1e8, 3.0),
        ] {
            assert!(spectrum.is_valid());
            assert!((spectrum.clone().scaled(0.1).flux_jy(freq_hz) - 0.1 * expected).abs() < 1e-12, "{spectrum:?}");
        }
    }
}
