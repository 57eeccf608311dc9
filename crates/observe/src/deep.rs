//! The first job: the deep image, and the catalogue that is found in it.

use std::collections::BTreeMap;
use std::f64::consts::TAU;
use std::sync::Arc;

use ndarray::Array2;
use num_complex::Complex32;
use serde::{Deserialize, Serialize};
use spinflip_imaging::clean::Stop;
use spinflip_imaging::sources::{Found, PrimaryBeam, fit_sky};
use spinflip_imaging::{Chunk, Gridder, Imager, ImagerSettings, Scheme, Weighting, band_edges_hz};
use spinflip_radio::constants::SPEED_OF_LIGHT_M_S;
use spinflip_radio::image::Image;
use spinflip_radio::source::{Gaussian, Source};
use spinflip_radio::visibility::{Row, TangentPlane};
use spinflip_tasks::{Job, Monitor, Progress};

use crate::averaging::most_averaged;
use crate::{Observation, ObserveError};

const SNAPSHOTS_PER_TASK: usize = 4;
/// Baselines that the taper weights below this are not simulated.
const LEAST_TAPER: f64 = 1e-3;
/// With this many pixels, interpolating the beam errs by about 10⁻⁴.
const BEAM_PIXELS: usize = 256;
const BEAM_STEPS: usize = 16;

/// Each task observes a few snapshots. The merge images and deconvolves them all.
pub struct DeepJob<'a> {
    observation: &'a Observation,
    monitor: Arc<dyn Monitor + Send>,
    steps: Vec<usize>,
    weighting: Weighting,
}

/// The visibilities of one task of a [`DeepJob`], by the number of channels that were averaged.
#[derive(Default, Serialize, Deserialize)]
pub struct DeepPart(BTreeMap<usize, Averaged>);

#[derive(Default, Serialize, Deserialize)]
struct Averaged {
    uvw_m: Vec<[f64; 3]>,
    /// Real and imaginary parts as little-endian `f32`, which are stored far faster as bytes than one by one.
    #[serde(with = "serde_bytes")]
    values: Vec<u8>,
}

/// The deep image and its sources.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Deep {
    /// The restored image in Jy/beam, not corrected for the primary beam.
    pub restored_jy: Array2<f32>,
    /// The restoring beam.
    pub beam: Gaussian,
    /// The point sources, brightest first, corrected for the primary beam.
    pub found: Vec<Found>,
    /// The rms of the residual image.
    pub residual_rms_jy: f64,
    /// The number of major cycles.
    pub major_cycles: usize,
    /// Why they ended.
    pub stop: Stop,
}

impl Deep {
    /// The catalogue that is subtracted.
    pub fn sources(&self) -> Vec<Source> {
        self.found.iter().map(Found::source).collect()
    }

    /// The restored image with its coordinates.
    pub fn image(&self, observation: &Observation) -> Image {
        let (header, channels) = (observation.simulator.header(), observation.freq_hz().len() as f64);
        let (field, middle_hz) = (observation.settings.deep.field(), header.freq_hz.iter().sum::<f64>() / channels);
        observation.image(field, self.restored_jy.mapv(f64::from), middle_hz, channels * header.channel_width_hz)
    }
}

impl<'a> DeepJob<'a> {
    /// Plans the job. `monitor` follows the merge.
    pub fn new(observation: &'a Observation, monitor: Arc<dyn Monitor + Send>) -> Result<Self, ObserveError> {
        let settings = &observation.settings.deep;
        Gridder::new(settings.field(), settings.accuracy)?;
        let weighting = Weighting {
            scheme: Scheme::Uniform,
            gaussian_taper_rad: Some((settings.taper_arcsec / 3600.0).to_radians()),
            edge_taper_wavelengths: Some(settings.edge_taper_wavelengths),
        };
        let steps = observation.simulator.track().sample_steps(settings.snapshots);
        let job = Self { observation, monitor, steps, weighting };
        let needed_gb = job.memory_bytes() as f64 / 1e9;
        if needed_gb > settings.max_memory_gb {
            return Err(ObserveError::DeepTooLarge { needed_gb, limit_gb: settings.max_memory_gb });
        }
        Ok(job)
    }

    /// About the most memory that the merge takes: the averaged visibilities with their weights, and the images.
    pub fn memory_bytes(&self) -> usize {
        const SAMPLE_BYTES: usize = size_of::<Complex32>() + size_of::<f32>();
        // The grids, and for each sub-band a dirty image, a PSF, a model and a residual.
        let settings = &self.observation.settings.deep;
        let image_bytes = size_of::<f64>() * settings.pixels.pow(2) * (16 + 4 * settings.sub_bands);

        let snapshot = self.observation.simulator.snapshot(self.steps[self.steps.len() / 2]);
        let kept = snapshot.rows().iter().filter(|row| self.holds(row));
        let channels = self.observation.freq_hz().len();
        let samples = self.steps.len() * kept.map(|row| channels / self.channels_averaged(row)).sum::<usize>();
        samples * SAMPLE_BYTES + image_bytes
    }

    fn holds(&self, row: &Row) -> bool {
        let [u, v] = self.observation.shortest_uv(row);
        self.weighting.taper(self.observation.settings.deep.field(), u, v) > LEAST_TAPER
    }

    /// The most channels that a row can average, of those counts that never straddle two sub-bands.
    fn channels_averaged(&self, row: &Row) -> usize {
        let (settings, header) = (&self.observation.settings.deep, self.observation.simulator.header());
        let channels = header.freq_hz.len();
        let delay_s = row.uvw_m[0].hypot(row.uvw_m[1]) * 0.5 * settings.field().width_rad() / SPEED_OF_LIGHT_M_S;
        let most = most_averaged(TAU * delay_s * header.channel_width_hz, settings.averaging_loss).min(channels);
        (2..=most).rfind(|count| channels % (count * settings.sub_bands) == 0).unwrap_or(1)
    }

    fn chunk(&self, averaged_channels: usize, Averaged { uvw_m, values }: Averaged) -> Chunk {
        let runs = self.observation.freq_hz().chunks(averaged_channels);
        let freq_hz = runs.map(|run| run.iter().sum::<f64>() / run.len() as f64).collect();
        let value = |&[re, im]: &[[u8; 4]; 2]| Complex32::new(f32::from_le_bytes(re), f32::from_le_bytes(im));
        let values: Vec<_> = values.as_chunks().0.as_chunks().0.iter().map(value).collect();
        Chunk { uvw_m, freq_hz, weights: vec![averaged_channels as f32; values.len()], values }
    }
}

impl Job for DeepJob<'_> {
    type Part = DeepPart;
    type Output = Deep;
    type Error = ObserveError;

    fn stage(&self) -> &str {
        "observing for the deep image"
    }

    fn task_count(&self) -> usize {
        self.steps.len().div_ceil(SNAPSHOTS_PER_TASK)
    }

    fn run_task(&self, index: usize) -> Result<DeepPart, ObserveError> {
        let (Observation { simulator, sky, .. }, mut part) = (self.observation, DeepPart::default());
        for &step in self.steps.iter().skip(index * SNAPSHOTS_PER_TASK).take(SNAPSHOTS_PER_TASK) {
            let mut snapshot = simulator.snapshot(step);
            snapshot.retain(|row| self.holds(row));
            let block = simulator.observe(&snapshot, sky);
            for (row, values) in block.rows().iter().zip(block.values().rows()) {
                let count = self.channels_averaged(row);
                let averaged = part.0.entry(count).or_default();
                averaged.uvw_m.push(row.uvw_m);
                let means = values.exact_chunks(count).into_iter().map(|run| run.sum() / count as f32);
                means.for_each(|mean| averaged.values.extend([mean.re, mean.im].map(f32::to_le_bytes).as_flattened()));
            }
        }
        Ok(part)
    }

    fn merge(&self, parts: Vec<DeepPart>) -> Result<Deep, ObserveError> {
        let (observation, settings) = (self.observation, &self.observation.settings.deep);
        let (field, header, track) = (settings.field(), observation.simulator.header(), observation.simulator.track());
        let chunks: Vec<Chunk> =
            parts.into_iter().flat_map(|part| part.0).map(|(count, averaged)| self.chunk(count, averaged)).collect();
        if chunks.is_empty() {
            return Err(ObserveError::NoBaselines("no baseline is short enough for the deep image's pixels".into()));
        }
        let mut passes = 0;
        let mut next_pass = || {
            self.monitor.progress(Progress { stage: "finding sources", done: passes, total: None });
            passes += 1;
            self.monitor.check()
        };
        next_pass()?;
        let band_edges_hz = band_edges_hz(&header.freq_hz, header.channel_width_hz, settings.sub_bands);
        let imaging = ImagerSettings { field, accuracy: settings.accuracy, weighting: self.weighting, band_edges_hz };
        let (imager, bands) = Imager::with_dirty_bands(&chunks, imaging)?;

        let beam = observation.beam(&track.sample_steps(BEAM_STEPS), field.width_rad(), BEAM_PIXELS)?;
        let plane = TangentPlane::new(track.centre());
        let gain = |position, freq_hz| {
            let [l, m, _] = plane.lmn(position);
            beam.gain(-l, m, freq_hz)
        };
        let primary = PrimaryBeam { gain: &gain, cut: settings.beam_cut };
        let major_cycle = |models: &[Array2<f64>]| -> Result<_, ObserveError> {
            next_pass()?;
            Ok(imager.residual(models)?)
        };
        let fit = fit_sky(bands, track.centre(), field.pixel_rad, &settings.sources, Some(&primary), major_cycle);
        let fit = fit.map_err(|error| match error {
            ObserveError::Imaging(cause) => ObserveError::Clean(cause),
            other => other,
        })?;
        Ok(Deep {
            restored_jy: fit.cleaned.restored().mapv(|jy| jy as f32),
            beam: fit.cleaned.beam,
            found: fit.found,
            residual_rms_jy: fit.cleaned.residual_rms_jy,
            major_cycles: fit.cleaned.major_cycles,
            stop: fit.cleaned.stop,
        })
    }
}
