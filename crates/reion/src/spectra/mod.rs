//! Spherical power spectra of many models on one density field.

mod design;
mod settings;
#[cfg(test)]
mod tests;

use ndarray::Array2;
use num_complex::Complex32;
use serde::{Deserialize, Serialize};
use spinflip_fourier::{Bins, PowerEstimator, RealFft};
use spinflip_tasks::{Job, JobError, Monitor, Progress, check_range};

pub use design::Design;
pub use settings::SpectraSettings;

use self::settings::{MAX_MODELS, resolved_k};
use crate::ionisation::{BATCH_MODELS, Means};
use crate::{Density, ExcursionSet, InitialConditions, Model, ReionError, check_memory};

/// A drawn model that leaves less neutral gas is left out: its spectrum is the shot noise of a few cells.
pub const LEAST_NEUTRAL_FRACTION: f64 = 0.01;

/// One model's means and spectrum.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spectrum {
    /// The model.
    pub model: Model,
    /// The neutral fraction, by volume.
    pub mean_xhi: f64,
    /// The mean brightness temperature.
    pub mean_tb_mk: f64,
    /// The ionising photons made for each baryon, ζ f_coll.
    pub zeta_fcoll: f64,
    /// The mean of k³ P / 2π² over each bin's modes.
    pub delta2_mk2: Vec<f64>,
}

/// Spectra on common bins.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Spectra {
    /// The redshift.
    pub redshift: f64,
    /// The h of h/Mpc.
    pub h: f64,
    /// The bins, in h/Mpc.
    pub k_edges: Bins,
    /// The mean wavenumber of each bin's modes, in h/Mpc.
    pub k: Vec<f64>,
    /// The modes in each bin, counting k and −k.
    pub modes: Vec<u64>,
    /// The wavenumber in h/Mpc above which the size of the cells shapes the spectra.
    pub resolved_k: f64,
    /// One for each model kept; listed models in their order.
    pub rows: Vec<Spectrum>,
}

impl Spectra {
    /// Δ² with a row for each model and a column for each bin.
    pub fn delta2_mk2(&self) -> Array2<f64> {
        Array2::from_shape_fn((self.rows.len(), self.k.len()), |(row, bin)| self.rows[row].delta2_mk2[bin])
    }
}

/// Draws a density and models from `seed`, and computes their spectra on rayon's current pool.
pub fn training_set(settings: &SpectraSettings, seed: u64, monitor: &dyn Monitor) -> Result<Spectra, ReionError> {
    let job = SpectraJob::new(settings, None, None, seed, monitor)?;
    spinflip_tasks::run(&job, monitor).map_err(|error| match error {
        JobError::Failed(error) => error,
        // Nothing is stored, so only the monitor can stop the job otherwise.
        _ => spinflip_tasks::Cancelled.into(),
    })
}

/// A set of spectra as a [`Job`], which can be resumed and shared among machines.
pub struct SpectraJob {
    set: ExcursionSet,
    fft: RealFft<f32>,
    estimator: PowerEstimator,
    bins: Bins,
    h: f64,
    candidates: Vec<Model>,
    row_count: usize,
    least_neutral_fraction: f64,
}

impl SpectraJob {
    /// Smooths the density. One that is not given is drawn from `seed`, and so are models that are not listed.
    /// Every listed model gets a row, however ionised.
    pub fn new(
        settings: &SpectraSettings,
        density: Option<Density>,
        listed: Option<Vec<Model>>,
        seed: u64,
        monitor: &dyn Monitor,
    ) -> Result<Self, ReionError> {
        settings.check()?;
        if let Some(models) = &listed {
            check_range("the number of models", models.len() as f64, 1.0..=MAX_MODELS)?;
            models.iter().try_for_each(Model::check)?;
        }
        let (volume, h) = (&settings.volume, settings.volume.cosmology.h());
        let (grid, bytes) = match &density {
            Some(density) => (*density.grid(), volume.ionising_bytes(density.grid())?),
            None => (volume.grid()?, volume.memory_bytes()?),
        };
        check_memory(bytes, volume.max_memory_gb)?;
        let bins = settings.bins(&grid, density.is_some())?;
        let estimator = PowerEstimator::dimensionless(&grid, &bins.scaled(h)?);
        if let Some(bin) = estimator.mode_counts().iter().position(|&modes| modes == 0) {
            return Err(ReionError::EmptyBin { low: bins.edges()[bin], high: bins.edges()[bin + 1] });
        }

        monitor.progress(Progress { stage: "preparing the density", done: 0, total: None });
        let density = match density {
            Some(density) => density,
            None => InitialConditions::draw(volume, seed)?.into_density(settings.redshift)?,
        };
        monitor.check()?;
        let set = ExcursionSet::new(density, &volume.cosmology, volume.max_bubble_mpc)?;
        let (row_count, least_neutral_fraction) =
            listed.as_ref().map_or((settings.count, LEAST_NEUTRAL_FRACTION), |models| (models.len(), 0.0));
        let candidates = listed.unwrap_or_else(|| settings.design.candidates(&settings.prior, row_count, &set, seed));
        let fft = RealFft::new(&grid.shape());
        Ok(Self { set, fft, estimator, bins, h, candidates, row_count, least_neutral_fraction })
    }

    /// The smoothed density, from which any model's boxes can be had.
    pub fn excursion_set(&self) -> &ExcursionSet {
        &self.set
    }

    /// The spectrum of any one model, on this density and in these bins.
    pub fn spectrum_of(&self, model: Model) -> Result<Spectrum, ReionError> {
        model.check()?;
        let (mut brightness_mk, mut modes) = self.buffers();
        let means = self.set.bubbles(&[model]).fill_brightness(0, &mut brightness_mk);
        Ok(self.measure(model, means, &brightness_mk, &mut modes))
    }

    fn buffers(&self) -> (Vec<f32>, Vec<Complex32>) {
        (vec![0.0; self.set.density().overdensity().len()], vec![Complex32::ZERO; self.fft.spectrum_len()])
    }

    fn measure(&self, model: Model, means: Means, brightness_mk: &[f32], modes: &mut [Complex32]) -> Spectrum {
        self.fft.forward(brightness_mk, modes);
        Spectrum {
            model,
            mean_xhi: means.neutral_fraction,
            mean_tb_mk: means.brightness_mk,
            zeta_fcoll: means.photons,
            delta2_mk2: self.estimator.estimate(modes),
        }
    }
}

impl Job for SpectraJob {
    type Part = Vec<Spectrum>;
    type Output = Spectra;
    type Error = ReionError;

    fn stage(&self) -> &str {
        "ionising models"
    }

    fn task_count(&self) -> usize {
        self.row_count.div_ceil(BATCH_MODELS)
    }

    fn run_task(&self, index: usize) -> Result<Vec<Spectrum>, ReionError> {
        let (mut brightness_mk, mut modes) = self.buffers();
        let mut rows = Vec::new();
        let mut pending: Vec<usize> = (index * BATCH_MODELS..self.row_count).take(BATCH_MODELS).collect();
        while !pending.is_empty() {
            let models: Vec<Model> = pending.iter().map(|&candidate| self.candidates[candidate]).collect();
            let bubbles = self.set.bubbles(&models);
            for (place, candidate) in std::mem::take(&mut pending).into_iter().enumerate() {
                let means = bubbles.fill_brightness(place, &mut brightness_mk);
                if means.neutral_fraction < self.least_neutral_fraction {
                    pending.extend(Some(candidate + self.row_count).filter(|&next| next < self.candidates.len()));
                    continue;
                }
                rows.push(self.measure(models[place], means, &brightness_mk, &mut modes));
            }
        }
        Ok(rows)
    }

    fn merge(&self, parts: Vec<Vec<Spectrum>>) -> Result<Spectra, ReionError> {
        let (density, rows) = (self.set.density(), parts.concat());
        if rows.is_empty() {
            return Err(ReionError::AllIonised { redshift: density.redshift() });
        }
        Ok(Spectra {
            redshift: density.redshift(),
            h: self.h,
            k_edges: self.bins.clone(),
            k: self.estimator.mean_k().iter().map(|k| k / self.h).collect(),
            modes: self.estimator.mode_counts().to_vec(),
            resolved_k: resolved_k(density.grid(), self.h),
            rows,
        })
    }
}
