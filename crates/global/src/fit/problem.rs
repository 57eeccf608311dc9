//! The data with their foreground and noise model, ready for any kernel.

use ndarray::{Array1, Array2, ArrayView2, Axis, Zip, aview1};
use spinflip_radio::spectra::{Spectra, Template};

use super::engine::{Design, Linear, LinearTerm, is_separable, separable_part};
use super::foreground::{Family, time_average};
use super::noise::{Noise, simplified};
use super::sky::{MAX_TERMS, Sky, check_temperatures};
use super::{FitError, FitSettings, Foreground, Likelihood};
use crate::sky::CMB_K;

/// The most channels that a fit takes.
pub const MAX_CHANNELS: usize = 16_384;
/// The most cells, times the foreground's parameters, that a fit takes.
pub const MAX_DESIGN_SIZE: usize = 50_000_000;
/// No sky is brighter than this.
const MAX_TEMPERATURE_K: f64 = 1e12;

/// What every member of a fit shares. Arrays are `[time, channel]`.
pub(super) struct Problem {
    /// The data, less the times and channels that are wholly flagged.
    pub data: Spectra,
    pub foreground: Foreground,
    pub sky: Sky,
    pub cmb_k: f64,
    pub noise: Noise,
    /// The foreground's shared parameters, about which it is linearised.
    pub reference: Vec<f64>,
    /// The foreground there, with the CMB.
    pub reference_k: Array2<f64>,
    pub design: Design,
}

impl Problem {
    pub fn new(data: &Spectra, template: Option<&Template>, settings: &FitSettings) -> Result<Self, FitError> {
        for (name, value) in [("cmb_k", settings.cmb_k), ("receiver_k", settings.receiver_k)] {
            if let Some(value) = value.filter(|value| !(0.0..MAX_TEMPERATURE_K).contains(value)) {
                return Err(FitError::Setting {
                    name,
                    cause: format!("must be a temperature of 0 K or more, but is {value}"),
                });
            }
        }
        let template = template.map(|template| template.on_grid(data.grid())).transpose()?;
        let data = data.without_empty();
        let template = template.map(|template| template.on_grid(data.grid())).transpose()?;
        let (times, channels) = data.grid().shape();
        let parameters = template.as_ref().map_or(settings.terms.min(MAX_TERMS), Template::regions);
        for (what, limit, found) in [
            ("channels", MAX_CHANNELS, channels),
            ("cells times foreground parameters", MAX_DESIGN_SIZE, times * channels * parameters),
        ] {
            if found > limit {
                return Err(FitError::TooLarge { what, limit, found });
            }
        }
        FitError::require("a fit", "channels", 8, channels)?;
        FitError::require("this foreground", "cells", parameters + 8, times * channels - data.flagged_cells())?;

        let foreground = match (settings.foreground, &template) {
            (Foreground::Auto, Some(_)) => Foreground::Template,
            (Foreground::Auto, None) => Foreground::LinearPhysical,
            (chosen, _) => chosen,
        };
        let cmb_k = settings.cmb_k.unwrap_or(if foreground == Foreground::Template { CMB_K } else { 0.0 });
        let sky_k = &data.temperature_k() - cmb_k;
        check_temperatures(&data, sky_k.view(), "temperatures must be in kelvin", |sky_k| {
            sky_k.abs() < MAX_TEMPERATURE_K
        })?;
        let mut sky = Sky::new(foreground, &data, sky_k.view(), template, settings)?;
        let (mut reference, mut reference_k) = if settings.likelihood.is_papers() {
            sky.fit(sky_k.view(), data.weights())
        } else {
            sky.fit_freeing_scale(sky_k.view(), data.weights())
        };
        if let Sky::Regions(regions) = &sky {
            regions.check_plausible(&reference)?;
        }
        let (model_k, residual_k) = (&reference_k + cmb_k, &sky_k - &reference_k);
        let mut noise =
            Noise::measure((settings.noise, settings.receiver_k), model_k.view(), residual_k.view(), data.weights());
        if settings.likelihood == Likelihood::Auto || settings.likelihood.links_channels() {
            noise.weights = simplified(noise.weights.view());
        }
        if noise.receiver_k.is_some() {
            (reference, reference_k) = sky.fit(sky_k.view(), noise.weights.view());
        }
        reference_k += cmb_k;
        let residual_k = &data.temperature_k() - &reference_k;
        let design = design(&sky, (&reference, &reference_k), data.freq_mhz(), residual_k, noise.weights.view());
        Ok(Self { data, foreground, sky, cmb_k, noise, reference, reference_k, design })
    }

    /// The same problem, linearised about other values of the shared parameters.
    pub fn linearise_at(&mut self, values: Vec<f64>) {
        if let Some(family) = self.sky.shared() {
            self.reference_k = family.temperature_k(&values) + self.cmb_k;
            self.reference = values;
            self.design = self.design_of(self.reference_residual_k());
        }
    }

    /// The design that other residuals would have.
    pub fn design_of(&self, residual_k: Array2<f64>) -> Design {
        design(
            &self.sky,
            (&self.reference, &self.reference_k),
            self.data.freq_mhz(),
            residual_k,
            self.noise.weights.view(),
        )
    }

    /// The design that `family` would have if it were linearised about `values`.
    pub fn design_about(&self, family: &dyn Family, values: &[f64]) -> Design {
        let reference_k = family.temperature_k(values) + self.cmb_k;
        let residual_k = &self.data.temperature_k() - &reference_k;
        design(&self.sky, (values, &reference_k), self.data.freq_mhz(), residual_k, self.noise.weights.view())
    }

    /// The data less the reference foreground. Flagged cells hold nothing of use.
    pub fn reference_residual_k(&self) -> Array2<f64> {
        &self.data.temperature_k() - &self.reference_k
    }

    /// The foreground and CMB in the fit's linear form, for the shared parameters `values` beside `signal_k`.
    pub fn foreground_k(&self, values: &[f64], signal_k: &[f64]) -> Array2<f64> {
        let mut foreground_k = self.reference_k.clone();
        match self.sky.shared() {
            Some(family) => {
                for ((derivative, value), reference) in
                    family.derivatives(&self.reference).iter().zip(values).zip(&self.reference)
                {
                    foreground_k.scaled_add(value - reference, derivative);
                }
            }
            // The reference was fitted without the signal, and so took the part of it that is like a foreground.
            None => {
                let mut kept_k = signal_k.to_vec();
                self.design.remove_per_time(&mut kept_k);
                foreground_k += &(Array1::from(kept_k) - aview1(signal_k));
            }
        }
        foreground_k
    }

    /// Whether flags or weights had to be evened out, which makes the likelihood approximate.
    pub fn is_evened_out(&self) -> bool {
        matches!(self.sky, Sky::PerTime(_)) && !is_separable(self.noise.weights.view())
    }

    /// Gives whitened residuals of evened-out data the unit variance that they have under their true weights.
    pub fn with_true_weights(&self, mut whitened: Array2<f64>) -> Array2<f64> {
        if self.is_evened_out() {
            let weights = &self.noise.weights;
            Zip::from(&mut whitened).and(weights).and(&separable_part(weights.view())).for_each(
                |value, &weight, even| {
                    *value *= if weight > 0.0 { (even / weight).sqrt() } else { 0.0 };
                },
            );
        }
        whitened
    }

    /// The foreground's power at the lowest channel (eq. 13), with an rms of 1 over the times.
    pub fn modulation(&self) -> Array1<f64> {
        let power = &self.reference_k.column(0) - self.cmb_k;
        let rms = (power.dot(&power) / power.len() as f64).sqrt();
        if rms > 0.0 { power / rms } else { Array1::ones(power.len()) }
    }
}

fn design(
    sky: &Sky,
    (reference, reference_k): (&[f64], &Array2<f64>),
    freq_mhz: &[f64],
    residual_k: Array2<f64>,
    weights: ArrayView2<'_, f64>,
) -> Design {
    let shared = |family: &dyn Family| {
        let terms = family.derivatives(reference).into_iter().zip(family.priors(reference)).zip(reference);
        let terms = terms.map(|((shape_k, prior), value)| LinearTerm {
            shape_k,
            prior_mean: prior.mean - value,
            prior_sd: prior.sd,
        });
        Design::new(freq_mhz, residual_k.view(), weights, &Linear::Shared(terms.collect()))
    };
    match sky {
        Sky::Regions(regions) => shared(regions),
        Sky::Shared(polynomial) => shared(polynomial),
        Sky::PerTime(polynomial) => {
            let shapes = polynomial.shapes(&(reference_k.sum_axis(Axis(0)) / reference_k.nrows() as f64));
            let (residual_k, weights) = even_out(residual_k, weights);
            Design::new(
                freq_mhz,
                residual_k.view(),
                weights.view(),
                &Linear::PerTime { shapes, prior_sd_k: polynomial.scale_k },
            )
        }
    }
}

/// Residuals with separable weights that have the same weighted sums, and on average the same noise.
///
/// A polynomial for each time can be marginalised quickly only under separable weights. Each cell's departure from
/// its channel's mean is scaled by its true weight over its new one, which fills flagged cells with that mean.
fn even_out(mut residual_k: Array2<f64>, weights: ArrayView2<'_, f64>) -> (Array2<f64>, Array2<f64>) {
    let even = separable_part(weights);
    let mean_k = time_average(residual_k.view(), weights);
    Zip::from(&mut residual_k).and(weights).and(&even).and_broadcast(&mean_k).for_each(|value, weight, even, mean| {
        *value = mean + weight / even * (*value - mean);
    });
    (residual_k, even)
}
