//! The second job: the whole track less the catalogue, gridded into cubes.

mod assemble;
mod track;

use std::f64::consts::TAU;

use ndarray::{Array2, Array3, s};
use num_complex::Complex64;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use spinflip_imaging::{Coverage, Gridder};
use spinflip_pspec::images;
use spinflip_radio::beam::Beam;
use spinflip_radio::constants::SPEED_OF_LIGHT_M_S;
use spinflip_radio::source::Source;
use spinflip_radio::time::SIDEREAL_RATE;
use spinflip_reion::SkyCube;
use spinflip_tasks::Job;

pub use self::assemble::Cubes;
use self::track::{Skies, Sums};
use crate::averaging::{TimeBins, most_averaged};
use crate::signal::{apparent_jy, field_of};
use crate::{Observation, ObserveError};

/// The track is cut into at least this many spans, in each of which the signal sees one beam.
const LEAST_SPANS: usize = 4;
/// Spans are cut until a task would hold this many samples if nothing were averaged.
const MOST_TASK_SAMPLES: usize = 150_000_000;
/// The beam that the signal sees, and that the cubes record, is smooth on this many pixels.
const BEAM_PIXELS: usize = 48;
const EARTH_RAD_S: f64 = TAU * SIDEREAL_RATE / 86_400.0;

/// Each task observes the even or the odd steps of one span of the track, and grids them channel by channel.
pub struct CubeJob<'a> {
    observation: &'a Observation,
    skies: Skies,
    signal: SkyCube,
    spans: usize,
    transform: images::CubeSettings,
    gridder: Gridder,
    degridder: Gridder,
}

/// The sums of one task of a [`CubeJob`].
#[derive(Serialize, Deserialize)]
pub struct CubePart {
    /// The visibilities in each channel.
    count: f64,
    /// `[stream, channel, cell]`: the PSF, the signal, and then the streams of [`Sums`].
    cells: Array3<Complex64>,
}

impl Observation {
    /// The baselines that come near enough to the cubes' cells, at any of these steps, to enter them.
    fn cube_baselines(&self, steps: &[usize]) -> Vec<[usize; 2]> {
        let reach = self.settings.cubes.umax + self.settings.cubes.margin();
        let is_near = |row: &_| self.shortest_uv(row).iter().map(|x| x * x).sum::<f64>() <= reach * reach;
        let snapshots: Vec<_> = steps.iter().map(|&step| self.simulator.snapshot(step)).collect();
        let baselines = self.simulator.header().layout.baselines().enumerate();
        let near = baselines.filter(|&(index, _)| snapshots.iter().any(|snapshot| is_near(&snapshot.rows()[index])));
        near.map(|(_, baseline)| baseline).collect()
    }

    pub(crate) fn check_cube_baselines(&self) -> Result<(), ObserveError> {
        if self.cube_baselines(&self.simulator.track().sample_steps(LEAST_SPANS)).is_empty() {
            let umax = self.settings.cubes.umax;
            return Err(ObserveError::NoBaselines(format!("no baseline is below `cubes.umax`, {umax} wavelengths")));
        }
        Ok(())
    }

    /// The number of tasks of a [`CubeJob`].
    pub fn cube_task_count(&self) -> usize {
        let steps = self.simulator.track().steps();
        let samples = self.cube_baselines(&[steps / 2]).len() * self.freq_hz().len() * steps;
        2 * samples.div_ceil(2 * MOST_TASK_SAMPLES).max(LEAST_SPANS).min(steps / 2)
    }
}

impl<'a> CubeJob<'a> {
    /// Plans the job. `catalogue` is subtracted, and `signal` is a [light-cone](Observation::light_cone).
    ///
    /// # Panics
    /// If the light-cone has another number of channels than the observation.
    pub fn new(observation: &'a Observation, catalogue: &[Source], signal: SkyCube) -> Result<Self, ObserveError> {
        assert_eq!(signal.freq_hz.len(), observation.freq_hz().len(), "the light-cone is of another band");
        let (settings, steps) = (&observation.settings.cubes, observation.simulator.track().steps());
        observation.check_signal_field(field_of(&signal))?;
        Ok(Self {
            observation,
            skies: Skies::new(observation, catalogue)?,
            spans: observation.cube_task_count() / 2,
            transform: settings.transform(observation.settings.observation.noise.hours * 3600.0 / steps as f64),
            gridder: Gridder::new(settings.field(), settings.accuracy)?.in_double_precision(),
            // The signal needs no dynamic range.
            degridder: Gridder::new(field_of(&signal), settings.accuracy.max(1e-3))?,
            signal,
        })
    }

    /// Even tasks have even steps, and odd tasks odd ones.
    fn steps_of(&self, task: usize) -> Vec<usize> {
        let steps = self.observation.simulator.track().steps();
        let [start, end] = [task / 2, task / 2 + 1].map(|span| span * steps / self.spans);
        (start..end).filter(|step| step % 2 == task % 2).collect()
    }

    /// A baseline of b wavelengths turns the phase of a source θ from the centre at no more than 2π b θ ω.
    fn time_bins(&self, steps: usize, baselines: &[[usize; 2]]) -> TimeBins {
        let Observation { simulator, settings, .. } = self.observation;
        let (header, track) = (simulator.header(), simulator.track());
        let angle_rad = (2.0 * (0.5 * settings.observation.sky.inner_radius_deg.to_radians()).sin())
            .max(0.5 * settings.cubes.fov_deg.to_radians());
        let turn_rad = EARTH_RAD_S * 2.0 * (track.offset_s(1) - track.offset_s(0));
        let rad_per_m = TAU * angle_rad * turn_rad * header.freq_hz[header.freq_hz.len() - 1] / SPEED_OF_LIGHT_M_S;
        let longest_run =
            |&baseline| most_averaged(rad_per_m * header.layout.length_m(baseline), settings.cubes.averaging_loss);
        TimeBins::new(steps, baselines.iter().map(longest_run))
    }

    /// One channel's cells, `[stream, cell]`.
    fn grid(&self, channel: usize, sums: &Sums, beam: &Beam) -> Result<Vec<Vec<Complex64>>, ObserveError> {
        let (observation, field) = (self.observation, self.observation.settings.cubes.field());
        let coverage = Coverage { uvw_m: &sums.uvw_m, freq_hz: &observation.freq_hz()[channel..=channel] };
        let mut signal = self.degridder.degrid(coverage, apparent_jy(&self.signal, channel, beam).view());
        signal.iter_mut().zip(&sums.counts).for_each(|(value, count)| *value *= count);

        let mut streams = vec![sums.counts.iter().map(Complex64::from).collect(), signal];
        let widen = |value: &num_complex::Complex32| Complex64::new(value.re.into(), value.im.into());
        streams.extend(sums.streams.iter().map(|stream| stream.column(channel).iter().map(widen).collect()));
        let images: Vec<Array2<f64>> =
            self.gridder.grid(coverage, &streams.iter().map(Vec::as_slice).collect::<Vec<_>>());
        images.into_iter().map(|image| Ok(self.transform.cells(image, field.pixel_rad)?)).collect()
    }
}

impl Job for CubeJob<'_> {
    type Part = CubePart;
    type Output = Cubes;
    type Error = ObserveError;

    fn stage(&self) -> &str {
        "observing for the cubes"
    }

    fn task_count(&self) -> usize {
        2 * self.spans
    }

    fn run_task(&self, index: usize) -> Result<CubePart, ObserveError> {
        let (observation, steps) = (self.observation, self.steps_of(index));
        // Both parities of a span take the same baselines, so that their difference holds no sky.
        let span = self.steps_of(index - index % 2);
        let landmarks = [1, 3, 5].map(|sixths| span[sixths * span.len() / 6]);
        let baselines = observation.cube_baselines(&landmarks);
        let sums = self.skies.observe(observation, &steps, &baselines, &self.time_bins(steps.len(), &baselines));

        let beam = observation.beam(&landmarks, field_of(&self.signal).width_rad(), BEAM_PIXELS)?;
        let channels = (0..observation.freq_hz().len()).into_par_iter().map(|channel| self.grid(channel, &sums, &beam));
        let channels = channels.collect::<Result<Vec<_>, _>>()?;
        let shape = (channels[0].len(), channels.len(), channels[0][0].len());
        let mut cells = Array3::from_shape_fn(shape, |(stream, channel, cell)| channels[channel][stream][cell]);
        let signal = cells.slice(s![assemble::SIGNAL, .., ..]).to_owned();
        for stream in [assemble::DATA, assemble::FULL_SKY] {
            cells.slice_mut(s![stream, .., ..]).zip_mut_with(&signal, |sum, value| *sum += value);
        }
        Ok(CubePart { count: sums.counts.iter().sum(), cells })
    }

    fn merge(&self, parts: Vec<CubePart>) -> Result<Cubes, ObserveError> {
        self.assemble(&parts)
    }
}
