//! An instrument on its track, with its errors drawn.

use ndarray::{Array2, Array3};
use num_complex::Complex32;
use rayon::prelude::*;
use spinflip_radio::layout::Layout;
use spinflip_radio::source::Source;
use spinflip_radio::visibility::{Block, Header};

use crate::beam::Response;
use crate::predict::predict;
use crate::{Gains, Ionosphere, Noise, Settings, SimError, Sky, Snapshot, Track};

/// Times that stand for a whole track in the average beam.
const AVERAGED_STEPS: usize = 32;

/// A simulated observation. Time steps may be computed in any order, on any thread, and again with the same result.
#[derive(Debug)]
pub struct Simulator {
    header: Header,
    track: Track,
    response: Response,
    gains: Option<Gains>,
    ionosphere: Option<Ionosphere>,
    noise: Option<Noise>,
}

impl Simulator {
    /// Checks the settings, and draws the errors that they enable from `seed`.
    pub fn new(mut layout: Layout, settings: &Settings, seed: u64) -> Result<Self, SimError> {
        let Settings { track, band, beam, sky: _, gains, ionosphere, noise } = settings;
        layout.validate()?;
        beam.complete(&mut layout, seed)?;
        let track = Track::new(layout.origin, track)?;
        let (stations, steps) = (layout.stations.len(), track.steps());
        let header = Header {
            layout,
            object: "field".into(),
            phase_centre: Some(track.centre()),
            freq_hz: band.freq_hz()?,
            channel_width_hz: band.channel_khz * 1e3,
            calibrated: true,
            ut1_minus_utc_s: track.ut1_minus_utc_s(),
        };
        Ok(Self {
            response: Response::new(beam.kind, &header.layout, &header.freq_hz),
            gains: gains.enabled.then(|| Gains::draw(gains, stations, steps, band, seed)).transpose()?,
            ionosphere: ionosphere.enabled.then(|| Ionosphere::draw(ionosphere, &header.layout, seed)).transpose()?,
            noise: noise.enabled.then(|| Noise::new(noise, &header, steps, seed)).transpose()?,
            header,
            track,
        })
    }

    /// The layout as it is simulated, the phase centre and the channels.
    pub fn header(&self) -> &Header {
        &self.header
    }

    /// The times.
    pub fn track(&self) -> &Track {
        &self.track
    }

    /// The gain errors, if they are enabled.
    pub fn gains(&self) -> Option<&Gains> {
        self.gains.as_ref()
    }

    /// The ionosphere, if it is enabled.
    pub fn ionosphere(&self) -> Option<&Ionosphere> {
        self.ionosphere.as_ref()
    }

    /// The noise, if it is enabled.
    pub fn noise(&self) -> Option<&Noise> {
        self.noise.as_ref()
    }

    /// Prepares sources for this observation. All are kept, as they are: see [`SkySettings`](crate::SkySettings).
    pub fn sky<'a>(&self, sources: impl IntoIterator<Item = &'a Source>) -> Result<Sky, SimError> {
        Sky::new(sources.into_iter().collect(), self.track.centre(), &self.response, &self.header.freq_hz)
    }

    /// Every baseline at a time step, without autocorrelations.
    ///
    /// # Panics
    /// If the step is not on the track.
    pub fn snapshot(&self, step: usize) -> Snapshot {
        self.snapshot_of(step, self.header.layout.baselines())
    }

    /// Some baselines at a time step. The stations of each may come in either order.
    ///
    /// # Panics
    /// If the step is not on the track, or a station is not in the layout.
    pub fn snapshot_of(&self, step: usize, baselines: impl IntoIterator<Item = [usize; 2]>) -> Snapshot {
        Snapshot::new(&self.header.layout, &self.track, step, baselines)
    }

    /// The sky through the beam and nothing else, `[row, channel]`: the model to subtract.
    pub fn predict(&self, snapshot: &Snapshot, sky: &Sky) -> Array2<Complex32> {
        predict(snapshot, sky, &self.header.freq_hz, &self.response, None)
    }

    /// The sky through the ionosphere and the beam, `[row, channel]`.
    pub fn refract(&self, snapshot: &Snapshot, sky: &Sky) -> Array2<Complex32> {
        predict(snapshot, sky, &self.header.freq_hz, &self.response, self.ionosphere())
    }

    /// Visibilities `[row, channel]` through the gains.
    pub fn apply_gains(&self, snapshot: &Snapshot, mut values: Array2<Complex32>) -> Array2<Complex32> {
        if let Some(gains) = &self.gains {
            gains.apply(snapshot, values.view_mut());
        }
        values
    }

    /// The sky through the ionosphere, the beam and the gains, `[row, channel]`, without noise.
    pub fn corrupt(&self, snapshot: &Snapshot, sky: &Sky) -> Array2<Complex32> {
        self.apply_gains(snapshot, self.refract(snapshot, sky))
    }

    /// What the telescope records. The weights are 1 / σ² for the noise in the real part, or 1 if there is none.
    pub fn observe(&self, snapshot: &Snapshot, sky: &Sky) -> Block {
        let mut values = self.corrupt(snapshot, sky);
        let mut weights = vec![1.0; values.ncols()];
        if let Some(noise) = &self.noise {
            noise.add(snapshot, values.view_mut());
            weights = noise.sigma_jy().iter().map(|sigma_jy| sigma_jy.powi(-2)).collect();
        }
        let weights = Array2::from_shape_vec(values.dim(), weights.repeat(values.nrows()));
        Block::new(snapshot.rows.clone(), values, weights.expect("there is a weight for each value"))
    }

    /// The beam's power `[direction, channel]` towards direction cosines `(l, m, n)`, averaged over some time steps.
    pub fn beam_power(&self, steps: &[usize], directions: &[[f64; 3]]) -> Array2<f32> {
        let frames: Vec<_> = steps.iter().map(|&step| self.track.frame(step)).collect();
        let freq_hz = &self.header.freq_hz;
        let mut power = vec![0.0; directions.len() * freq_hz.len()];
        let each_direction = power.par_chunks_mut(freq_hz.len()).zip(directions);
        each_direction.for_each(|(power, &lmn)| self.response.mean_power(&frames, lmn, freq_hz, power));
        Array2::from_shape_vec((directions.len(), freq_hz.len()), power).expect("the shape fits")
    }

    /// [`Self::beam_images`] averaged over the track.
    pub fn average_beam(&self, pixels: usize, pixel_rad: f64) -> Array3<f32> {
        self.beam_images(&self.track.sample_steps(AVERAGED_STEPS), pixels, pixel_rad)
    }

    /// Images `[channel, row, column]` of the beam's power, averaged over some time steps, in the SIN projection. The
    /// phase centre is at pixel `pixels / 2`, north is towards higher rows and east towards lower columns.
    pub fn beam_images(&self, steps: &[usize], pixels: usize, pixel_rad: f64) -> Array3<f32> {
        let offset = |index: usize| (index as f64 - (pixels / 2) as f64) * pixel_rad;
        let on_sky = |(row, column)| {
            let (l, m) = (-offset(column), offset(row));
            (l * l + m * m < 1.0).then(|| ((row, column), [l, m, (1.0 - l * l - m * m).sqrt()]))
        };
        let (places, directions): (Vec<_>, Vec<_>) =
            ndarray::indices((pixels, pixels)).into_iter().filter_map(on_sky).unzip();
        let mut images = Array3::zeros((self.header.freq_hz.len(), pixels, pixels));
        for ((row, column), power) in places.into_iter().zip(self.beam_power(steps, &directions).outer_iter()) {
            images.slice_mut(ndarray::s![.., row, column]).assign(&power);
        }
        images
    }
}
