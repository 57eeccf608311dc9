//! The ML-GPR paper's spectrum (section 5.2): the data less draws of the foregrounds, less the noise bias.

use ndarray::{Array1, Array2, Axis};
use rayon::prelude::*;
use spinflip_pspec::Cylindrical;
use spinflip_samplers::Samples;
use spinflip_tasks::{Monitor, stream};
use statrs::distribution::{ContinuousCDF, Normal};

use crate::likelihood::split_alpha;
use crate::linear::{bisect, mean};
use crate::separation::{Drawer, Separator};
use crate::{FitSettings, GprError, MarginalLikelihood, Observation, Quantiles};

/// The spectrum of the residual. Where the foregrounds hide the signal, it returns the signal kernel's shape.
///
/// Each list has an entry for each bin, which is NaN if it holds no mode.
#[derive(Clone, Debug)]
pub struct KernelSpectrum {
    /// The bins' edges, in h/Mpc.
    pub k_edges: Vec<f64>,
    /// Each bin's k.
    pub k: Vec<f64>,
    /// Δ² in mK², by posterior draw and bin.
    pub draws_mk2: Array2<f64>,
    /// The scatter that the data's own noise and the signal's sample variance add to every draw.
    pub scatter_mk2: Vec<f64>,
    /// The noise bias that was subtracted.
    pub noise_mk2: Vec<f64>,
    /// The mean cylindrical spectrum, less the noise bias. Its errors hold both kinds of scatter.
    pub cylindrical: Cylindrical,
}

impl KernelSpectrum {
    /// Subtracts one draw of the foregrounds for each of [`FitSettings::draws`] parameter sets from `samples`.
    pub fn new(
        observation: &Observation,
        likelihood: &MarginalLikelihood,
        samples: &Samples,
        settings: &FitSettings,
        seed: u64,
        monitor: &dyn Monitor,
    ) -> Result<Self, GprError> {
        settings.check()?;
        let (model, estimator, noise) = (&likelihood.model, observation.estimator(), observation.noise_power());
        let separator = Separator::new(observation, model, (settings.groups, 1.0));
        let chosen = samples.resample(settings.draws, spinflip_tasks::sub_seed(seed, "draw parameters", 0));
        let draw = |drawer: &mut Result<Drawer, _>, index: usize| -> Result<_, GprError> {
            monitor.check()?;
            let (theta, mut rng) = (chosen.theta(index), stream(seed, "draw foregrounds", index as u64));
            let drawer = drawer.as_mut().map_err(|error: &mut spinflip_kernels::KernelError| error.clone())?;
            let mut power = estimator.power(separator.draw_residual(drawer, theta, &mut rng)?.view());
            power.scaled_add(-split_alpha(theta).1, &noise);
            Ok((estimator.shell_means(power.view()), estimator.ring_means(power.view())))
        };
        let draws = (0..settings.draws).into_par_iter().with_max_len(4).map_init(|| separator.drawer(), draw);
        let (shells, rings): (Vec<_>, Vec<_>) = draws.collect::<Result<_, _>>()?;
        let draws_mk2 = Array2::from_shape_fn((shells.len(), shells[0].len()), |(draw, bin)| shells[draw][bin]);
        let rings = ndarray::stack(Axis(0), &rings.iter().map(|rings| rings.view()).collect::<Vec<_>>());
        let rings = rings.expect("the draws share a shape");

        // The scatter follows from the expected power, taken from the nearest bin that holds modes.
        let means = draws_mk2.mean_axis(Axis(0)).expect("there are draws");
        let filled: Vec<_> = estimator.k().iter().zip(&means).filter(|(k, _)| k.is_finite()).collect();
        let starts: Vec<f64> = filled.windows(2).map(|pair| (pair[0].0 * pair[1].0).sqrt()).collect();
        let sky = estimator.model_power(|k| filled[starts.partition_point(|&start| start < k)].1.max(0.0));
        let alpha_index = model.parameters.len() - 1;
        let noise = noise * samples.summary(alpha_index).mean;
        let (spherical, mut cylindrical) = estimator.expected(sky.view(), noise.view());
        cylindrical.power = rings.mean_axis(Axis(0)).expect("there are draws");
        cylindrical.power_err = (cylindrical.power_err.pow2() + rings.var_axis(Axis(0), 1.0)).sqrt();

        let noise_mk2 = estimator.shell_means(noise.view());
        let is_fixed = model.parameters[alpha_index].prior.is_fixed();
        let level_error = if is_fixed { observation.noise_level_error } else { 0.0 };
        let scatter =
            spherical.delta2_err_mk2.iter().zip(&noise_mk2).map(|(own, noise)| own.hypot(level_error * noise));
        let scatter_mk2 = scatter.collect();
        Ok(Self { k_edges: spherical.k_edges, k: spherical.k, draws_mk2, scatter_mk2, noise_mk2, cylindrical })
    }
}

impl Quantiles for KernelSpectrum {
    fn mean_mk2(&self) -> Vec<f64> {
        self.draws_mk2.columns().into_iter().map(|draws| draws.sum() / draws.len() as f64).collect()
    }

    fn sd_mk2(&self) -> Vec<f64> {
        (self.draws_mk2.var_axis(Axis(0), 1.0) + Array1::from(self.scatter_mk2.clone()).pow2()).sqrt().to_vec()
    }

    fn at_sigma(&self, sigmas: f64) -> Vec<f64> {
        let normal = Normal::standard();
        let quantile = |(draws, &scatter): (ndarray::ArrayView1<'_, f64>, &f64)| {
            if scatter.is_nan() {
                return f64::NAN;
            }
            let below = |value: f64| mean(draws.iter().map(|draw| normal.cdf((value - draw) / scatter)));
            let low = draws.fold(f64::MAX, |low, &draw| low.min(draw)) + sigmas * scatter;
            let high = draws.fold(f64::MIN, |high, &draw| high.max(draw)) + sigmas * scatter;
            bisect(low, high, |value| below(value) < normal.cdf(sigmas))
        };
        self.draws_mk2.columns().into_iter().zip(&self.scatter_mk2).map(quantile).collect()
    }
}
