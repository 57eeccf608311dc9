//! The measurement equation.
//!
//! The geometric phase, the ionosphere and the array factor all belong to one station and one source. So a station's
//! signal from a source is `a = √S · B · exp(2πi uvw · (l, m, n − 1) / λ − iφ)`, and each channel is the Hermitian
//! product `V₁₂ = Σ conj(a₁) a₂` of a stations × sources matrix. Phases are `f64` until whole turns are removed.

mod sky;
mod sums;
mod tiles;

pub use sky::Sky;

use std::f64::consts::PI;

use ndarray::{Array2, ArrayViewMut2, Axis};
use num_complex::Complex32;
use rayon::prelude::*;
use spinflip_radio::constants::SPEED_OF_LIGHT_M_S;

use crate::beam::{Response, Voltages};
use crate::corruptions::Delays;
use crate::vector::{DEPTH, Lanes, Points, cis_pi, each};
use crate::{Ionosphere, Snapshot};
use sky::Component;
use spinflip_tasks::vectorised;
use sums::{Signals, Sums};
use tiles::Tiling;

/// Channels that are computed together: they fill a cache line of each row.
pub(crate) const CHANNELS_AT_ONCE: usize = 8;
/// The memory for what a batch of sources shares among its channels.
pub(crate) const BATCH_BYTES: usize = 32 << 20;
/// Sources times channels that are worth another thread, and its working space.
const TASK_SOURCES: usize = 8 * DEPTH;
/// Fainter sources add nothing, and their products would be subnormal and slow.
const FAINTEST_JY: f32 = 1e-18;

/// A source as the stations see it at one step.
struct Apparent<'a> {
    component: &'a Component,
    /// In each channel, through all of the beam that the stations share.
    flux_jy: Vec<f32>,
    /// The array factors of unlike stations.
    voltages: Option<Voltages<'a>>,
}

/// Some sources at one step, with all that their channels share.
struct Batch<'a> {
    tiling: &'a Tiling,
    uvw_m: &'a [Points],
    freq_hz: &'a [f64],
    sources: Vec<Apparent<'a>>,
    delays: Option<Delays>,
}

/// The visibilities `[row, channel]` of the sources above the horizon.
pub(crate) fn predict(
    snapshot: &Snapshot,
    sky: &Sky,
    freq_hz: &[f64],
    response: &Response,
    ionosphere: Option<&Ionosphere>,
) -> Array2<Complex32> {
    let mut values = Array2::zeros((snapshot.rows.len(), freq_hz.len()));
    if snapshot.rows.is_empty() {
        return values;
    }
    let tiling = &Tiling::new(&snapshot.rows, snapshot.station_uvw_m.len());
    let uvw_m = &Points::pack(&tiling.stations.iter().map(|&p| snapshot.station_uvw_m[p]).collect::<Vec<_>>());
    let (frame, unlike) = (&snapshot.frame, response.unlike_apertures());
    let risen: Vec<&Component> = sky.components.iter().filter(|source| frame.to_enu(source.lmn).up > 0.0).collect();

    let station_bytes = size_of::<f32>() + unlike.map_or(0, |apertures| apertures.voltage_bytes());
    let source_bytes = size_of::<f32>() * freq_hz.len() + station_bytes * snapshot.station_uvw_m.len();
    for components in risen.chunks((BATCH_BYTES / source_bytes).max(1)) {
        let sources = components.par_iter().with_min_len(DEPTH).map(|&component| {
            let mut flux_jy = component.spectrum_jy(response, freq_hz);
            response.apply_shared_power(frame, component.lmn, &mut flux_jy);
            let voltages = unlike.map(|apertures| apertures.voltages(frame, component.lmn, &tiling.stations));
            Apparent { component, flux_jy, voltages }
        });
        let delays = ionosphere.map(|ionosphere| {
            let directions: Vec<_> = components.iter().map(|component| frame.to_enu(component.lmn)).collect();
            ionosphere.delays(&tiling.stations, &directions, snapshot.offset_s)
        });
        let batch = Batch { tiling, uvw_m, freq_hz, sources: sources.collect(), delays };

        let columns: Vec<_> = values.axis_chunks_iter_mut(Axis(1), CHANNELS_AT_ONCE).collect();
        columns.into_par_iter().enumerate().for_each_init(Vec::new, |sums, (index, columns)| {
            batch.add_channels(index * CHANNELS_AT_ONCE, columns, sums);
        });
    }
    values
}

impl Batch<'_> {
    fn add_channels(&self, first: usize, mut columns: ArrayViewMut2<'_, Complex32>, sums: &mut Vec<Sums>) {
        sums.iter_mut().for_each(Sums::clear);
        sums.resize_with(columns.ncols(), || Sums::new(self.tiling));
        let least_channels = TASK_SOURCES.div_ceil(self.sources.len());
        sums.par_iter_mut().enumerate().with_min_len(least_channels).with_max_len(least_channels).for_each_init(
            || Signals::new(self.uvw_m.len()),
            |signals, (index, sums)| self.sum_channel(first + index, signals, sums),
        );
        for (mut row, &slot) in columns.outer_iter_mut().zip(&self.tiling.slots) {
            row.iter_mut().zip(&*sums).for_each(|(value, sums)| *value += sums.visibility(slot));
        }
    }

    fn sum_channel(&self, channel: usize, signals: &mut Signals, sums: &mut Sums) {
        // Points and Gaussians, each with positive and with negative flux.
        let mut kinds: [[Vec<usize>; 2]; 2] = Default::default();
        for (index, source) in self.sources.iter().enumerate() {
            let flux_jy = source.flux_jy[channel];
            if flux_jy.abs() > FAINTEST_JY {
                kinds[usize::from(source.component.envelope.is_some())][usize::from(flux_jy < 0.0)].push(index);
            }
        }
        let [points, gaussians] = &kinds;
        for ((points, gaussians), sign) in points.iter().zip(gaussians).zip([1.0, -1.0]) {
            for indices in points.chunks(DEPTH) {
                self.receive(channel, indices, signals);
                sums.add_points(self.tiling, signals, sign);
            }
            for indices in gaussians.chunks(DEPTH) {
                self.receive(channel, indices, signals);
                let envelopes: Vec<_> = indices.iter().filter_map(|&i| self.sources[i].component.envelope).collect();
                let per_wavelength = self.freq_hz[channel] / SPEED_OF_LIGHT_M_S;
                sums.add_gaussians(self.tiling, signals, sign, self.uvw_m, &envelopes, per_wavelength);
            }
        }
    }

    /// Fills `signals` with every station's signal from the sources at `indices`.
    fn receive(&self, channel: usize, indices: &[usize], signals: &mut Signals) {
        let freq_hz = self.freq_hz[channel];
        let half_turns_per_m = 2.0 * freq_hz / SPEED_OF_LIGHT_M_S;
        let half_turns_per_rad = self.delays.as_ref().map_or(0.0, |delays| -delays.reference_hz / (PI * freq_hz));
        let mut waves = [([0.0; 3], 0.0); DEPTH];
        for (wave, &index) in waves.iter_mut().zip(indices) {
            let (source, [l, m, n]) = (&self.sources[index], self.sources[index].component.lmn);
            *wave = ([l, m, n - 1.0].map(|x| x * half_turns_per_m), source.flux_jy[channel].abs().sqrt());
        }
        signals.sources = indices.len();
        let [xs, ys, differences, totals] = signals.planes.each_mut().map(Vec::as_mut_slice);
        vectorised(
            #[inline(always)]
            || {
                for (group, uvw_m) in self.uvw_m.iter().enumerate() {
                    for (k, (&index, &(wave, amplitude))) in indices.iter().zip(&waves).enumerate() {
                        let mut half_turns = uvw_m.dot(wave);
                        if let Some(delays) = &self.delays {
                            let phases_rad = &delays.phases_rad(index, group).0;
                            half_turns = each(|i| f64::from(phases_rad[i]).mul_add(half_turns_per_rad, half_turns[i]));
                        }
                        let [Lanes(mut x), Lanes(mut y)] = cis_pi(half_turns, amplitude);
                        if let Some(voltages) = &self.sources[index].voltages {
                            let [Lanes(re), Lanes(im)] = voltages.at(group, channel);
                            (x, y) = (each(|i| x[i] * re[i] - y[i] * im[i]), each(|i| x[i] * im[i] + y[i] * re[i]));
                        }
                        let at = group * indices.len() + k;
                        (xs[at], ys[at]) = (Lanes(x), Lanes(y));
                        (differences[at], totals[at]) = (Lanes(each(|i| x[i] - y[i])), Lanes(each(|i| x[i] + y[i])));
                    }
                }
            },
        );
    }
}
