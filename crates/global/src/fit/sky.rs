//! The choice of the foreground's model, and its least-squares fit.

use ndarray::{Array2, ArrayView2};
use spinflip_radio::spectra::{Spectra, Template};

use super::foreground::{Family, Polynomial, Regions, least_squares, sum_of_squares};
use super::noise::Noise;
use super::{FitError, FitSettings, Foreground};

/// The most terms of a polynomial foreground.
pub(super) const MAX_TERMS: usize = 12;

/// The foreground's model.
pub(super) enum Sky {
    Regions(Regions),
    Shared(Polynomial),
    PerTime(Polynomial),
}

impl Sky {
    /// The foreground, unless each time has its own.
    pub fn shared(&self) -> Option<&dyn Family> {
        match self {
            Self::Regions(regions) => Some(regions),
            Self::Shared(polynomial) => Some(polynomial),
            Self::PerTime(_) => None,
        }
    }

    pub fn new(
        foreground: Foreground,
        data: &Spectra,
        sky_k: ArrayView2<'_, f64>,
        template: Option<Template>,
        settings: &FitSettings,
    ) -> Result<Self, FitError> {
        let invalid = |name, cause: &str| Err(FitError::Setting { name, cause: cause.into() });
        let terms = settings.terms;
        match (foreground, template) {
            (Foreground::Template, Some(_)) if settings.per_time == Some(true) => {
                return invalid("per_time", "applies to polynomial foregrounds, not to a template");
            }
            (Foreground::Template, Some(template)) => {
                return Ok(Self::Regions(Regions::new(template, &settings.priors)?));
            }
            (Foreground::Template, None) => {
                return invalid("foreground", "is `template`, but no template or sky is given");
            }
            (_, Some(_)) => {
                return invalid("foreground", &format!("is `{foreground}`, which would ignore the template"));
            }
            (Foreground::LinearPhysical, _) if !(1..=5).contains(&terms) => {
                return invalid("terms", &format!("must be from 1 to 5 for `linear-physical`, but is {terms}"));
            }
            _ if !(1..=MAX_TERMS).contains(&terms) => {
                return invalid("terms", &format!("must be from 1 to {MAX_TERMS}, but is {terms}"));
            }
            _ => {}
        }
        FitError::require(format!("a foreground of {terms} terms"), "channels", terms + 3, data.freq_mhz().len())?;
        if foreground == Foreground::LogPolynomial {
            check_temperatures(data, sky_k, "`log-polynomial` needs positive temperatures", |sky_k| sky_k > 0.0)?;
        }
        let polynomial = Polynomial::new(foreground, terms, data.freq_mhz(), sky_k, data.weights());
        let times = sky_k.nrows();
        let per_time =
            times > 1 && settings.per_time.unwrap_or_else(|| needs_per_time(&polynomial, terms, sky_k, data.weights()));
        Ok(if per_time { Self::PerTime(polynomial) } else { Self::Shared(polynomial) })
    }

    /// [`fit`](Self::fit), with a free factor on a template if that explains nine tenths of what is left without one.
    pub fn fit_freeing_scale(
        &mut self,
        sky_k: ArrayView2<'_, f64>,
        weights: ArrayView2<'_, f64>,
    ) -> (Vec<f64>, Array2<f64>) {
        let plain = self.fit(sky_k, weights);
        let Self::Regions(regions) = self else { return plain };
        if !regions.is_wholly_free() {
            return plain;
        }
        regions.is_scaled = true;
        let values = least_squares(regions, sky_k, weights);
        let scaled_k = regions.temperature_k(&values);
        let left = |model_k: &Array2<f64>| sum_of_squares((&sky_k - model_k).view(), weights);
        regions.is_scaled = left(&scaled_k) < 0.1 * left(&plain.1);
        if regions.is_scaled { (values, scaled_k) } else { plain }
    }

    /// The least-squares foreground: its shared parameters and its temperature.
    pub fn fit(&self, sky_k: ArrayView2<'_, f64>, weights: ArrayView2<'_, f64>) -> (Vec<f64>, Array2<f64>) {
        let shared = |family: &dyn Family| {
            let values = least_squares(family, sky_k, weights);
            let temperature_k = family.temperature_k(&values);
            (values, temperature_k)
        };
        match self {
            Self::Regions(regions) => shared(regions),
            Self::Shared(polynomial) => shared(polynomial),
            Self::PerTime(polynomial) => (Vec::new(), polynomial.fit_each_time(sky_k, weights)),
        }
    }
}

/// Whether a polynomial for each time lowers the sum of squares by five standard deviations more than chance would.
fn needs_per_time(
    polynomial: &Polynomial,
    terms: usize,
    sky_k: ArrayView2<'_, f64>,
    weights: ArrayView2<'_, f64>,
) -> bool {
    let own_k = polynomial.fit_each_time(sky_k, weights);
    let shared_k = polynomial.temperature_k(&least_squares(polynomial, own_k.view(), weights));
    let noise = Noise::measure((super::NoiseModel::Auto, None), own_k.view(), (&sky_k - &own_k).view(), weights);
    let gain = sum_of_squares((own_k - shared_k).view(), noise.weights.view()) / noise.sigma_k.powi(2);
    let added = (terms * (sky_k.nrows() - 1)) as f64;
    gain > 1.5 * added + 5.0 * (2.0 * added).sqrt()
}

pub(super) fn check_temperatures(
    data: &Spectra,
    sky_k: ArrayView2<'_, f64>,
    purpose: &'static str,
    is_valid: impl Fn(f64) -> bool,
) -> Result<(), FitError> {
    match sky_k.indexed_iter().find(|&(cell, &sky_k)| data.weights()[cell] > 0.0 && !is_valid(sky_k)) {
        Some((cell, _)) => Err(FitError::Temperature {
            purpose,
            cell: data.grid().describe_cell(cell),
            value: data.temperature_k()[cell],
        }),
        None => Ok(()),
    }
}
