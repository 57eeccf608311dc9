//! Observing some time steps, subtracting the catalogue, and summing each baseline's steps into rows.

use ndarray::Array2;
use num_complex::Complex32;
use spinflip_radio::source::Source;
use spinflip_sim::{Sky, Snapshot};

use crate::averaging::TimeBins;
use crate::{Observation, ObserveError};

/// The parts of the error budget, in the order of their streams.
pub(super) const BUDGET: [&str; 4] = ["subtraction", "outer_sky", "ionosphere", "gains"];

/// The skies that are predicted at each step, besides the true one.
pub(super) struct Skies {
    catalogue: Sky,
    /// The true inner and outer skies, if the budget is wanted.
    patches: Option<[Sky; 2]>,
}

/// Rows of summed visibilities.
pub(super) struct Sums {
    /// The mean of each row's steps.
    pub uvw_m: Vec<[f64; 3]>,
    /// The number of those steps.
    pub counts: Vec<f64>,
    /// `[row, channel]`: the data, the full sky, and then the [`BUDGET`].
    pub streams: Vec<Array2<Complex32>>,
}

impl Skies {
    pub fn new(observation: &Observation, catalogue: &[Source]) -> Result<Self, ObserveError> {
        let Observation { simulator, patches, settings, .. } = observation;
        let split = || Ok::<_, ObserveError>([simulator.sky(&patches.inner)?, simulator.sky(&patches.outer)?]);
        Ok(Self { catalogue: simulator.sky(catalogue)?, patches: settings.cubes.budget.then(split).transpose()? })
    }

    pub fn observe(
        &self,
        observation: &Observation,
        steps: &[usize],
        baselines: &[[usize; 2]],
        bins: &TimeBins,
    ) -> Sums {
        let (rows, channels) = (bins.row_count(), observation.freq_hz().len());
        let mut sums = Sums { uvw_m: vec![[0.0; 3]; rows], counts: vec![0.0; rows], streams: Vec::new() };
        for (place, &step) in steps.iter().enumerate() {
            let snapshot = observation.simulator.snapshot_of(step, baselines.iter().copied());
            for (row, baseline) in bins.rows_at(place).zip(snapshot.rows()) {
                sums.counts[row] += 1.0;
                for (mean, value) in sums.uvw_m[row].iter_mut().zip(baseline.uvw_m) {
                    *mean += (value - *mean) / sums.counts[row];
                }
            }
            let streams = self.streams(observation, &snapshot);
            sums.streams.resize_with(streams.len(), || Array2::zeros((rows, channels)));
            streams.iter().zip(&mut sums.streams).for_each(|(values, sums)| bins.add(place, values.view(), sums));
        }
        sums
    }

    /// The catalogue is subtracted here, at full resolution, so that averaging and gridding see only what is left.
    fn streams(&self, Observation { simulator, sky, .. }: &Observation, snapshot: &Snapshot) -> Vec<Array2<Complex32>> {
        let model = simulator.predict(snapshot, &self.catalogue);
        let (mut recorded, mut budget) = (None, Vec::new());
        if let Some([inner, outer]) = &self.patches {
            let steady = simulator.predict(snapshot, inner);
            let [inner, outer] = [inner, outer].map(|sky| simulator.refract(snapshot, sky));
            let refracted = &inner + &outer;
            let corrupted = simulator.apply_gains(snapshot, refracted.clone());
            budget = vec![&steady - &model, outer, inner - steady, &corrupted - &refracted];
            recorded = Some(corrupted);
        }
        let mut recorded = recorded.unwrap_or_else(|| simulator.corrupt(snapshot, sky));
        if let Some(noise) = simulator.noise() {
            noise.add(snapshot, recorded.view_mut());
        }
        [&recorded - &model, recorded].into_iter().chain(budget).collect()
    }
}
