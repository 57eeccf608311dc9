//! One pass through the visibilities, in batches of bounded size that each belong to one sub-band.

use std::ops::Range;

use num_complex::Complex32;
use rayon::prelude::*;
use spinflip_radio::constants::SPEED_OF_LIGHT_M_S;

use super::band::{Band, Totals};
use super::{Chunk, ImagerSettings, Visibilities};
use crate::ImagingError;
use crate::grid::{is_held, uv_limit};
use crate::weights::{Density, Scheme};

/// Each batch costs a set of Fourier transforms, so the samples that may wait take memory in proportion to the images.
const WAITING_BYTES_PER_PIXEL: usize = 48;
const WAITING_BYTES: Range<usize> = 64 << 20..1 << 30;
/// A batch's chunks are closed at this many samples, so that threads can share them.
const CHUNK_SAMPLES: usize = 1 << 17;

/// Visibilities with their imaging weights.
pub(super) struct Weighted<'a> {
    visibilities: &'a dyn Visibilities,
    pub settings: ImagerSettings,
    density: Option<Density>,
}

impl<'a> Weighted<'a> {
    /// Reads the visibilities once, unless the weights are natural.
    pub fn new(visibilities: &'a dyn Visibilities, settings: ImagerSettings) -> Result<Self, ImagingError> {
        settings.weighting.check()?;
        let edges_hz = &settings.band_edges_hz;
        if edges_hz.len() < 2 || !edges_hz.is_sorted_by(|a, b| a < b) {
            return Err(ImagingError::BadSetting("sub-bands need two or more edges, in rising order".into()));
        }
        let mut weighted = Self { visibilities, settings, density: None };
        if weighted.settings.weighting.scheme != Scheme::Natural {
            weighted.density = Some(weighted.count_density()?.into_factors(weighted.settings.weighting.scheme));
        }
        Ok(weighted)
    }

    pub fn band_count(&self) -> usize {
        self.settings.band_edges_hz.len() - 1
    }

    fn band_of(&self, freq_hz: f64) -> Option<usize> {
        let above = self.settings.band_edges_hz.partition_point(|&edge_hz| edge_hz <= freq_hz);
        above.checked_sub(1).filter(|&band| band < self.band_count() && freq_hz > 0.0)
    }

    fn count_density(&self) -> Result<Density, ImagingError> {
        let (mut density, limit) = (Density::new(self.settings.field), uv_limit(self.settings.field));
        self.visibilities.for_each_chunk(&mut |chunk| {
            // A channel outside every band gets no place on the grid.
            let scale = |&freq_hz: &f64| self.band_of(freq_hz).map_or(f64::NAN, |_| freq_hz / SPEED_OF_LIGHT_M_S);
            let scales: Vec<f64> = chunk.freq_hz.iter().map(scale).collect();
            for (uvw_m, weights) in chunk.uvw_m.iter().zip(chunk.weights.chunks(scales.len().max(1))) {
                for (scale, &weight) in scales.iter().zip(weights) {
                    let uvw = uvw_m.map(|x| x * scale);
                    if weight > 0.0 && is_held(uvw, limit) {
                        density.add(uvw[0], uvw[1], weight.into());
                    }
                }
            }
        })?;
        Ok(density)
    }

    /// Gives `work` each batch with its band. The chunks' weights are the imaging weights.
    pub fn pass(&self, mut work: impl FnMut(usize, &mut [Chunk])) -> Result<Vec<Band>, ImagingError> {
        let count = self.band_count();
        let room = (WAITING_BYTES_PER_PIXEL * count.max(4) * self.settings.field.pixels.pow(2))
            .clamp(WAITING_BYTES.start, WAITING_BYTES.end);
        let (mut totals, mut any_unflagged) = (vec![Totals::default(); count], false);
        let mut finish = |band: usize, mut batch: Vec<Chunk>| {
            let sums: Vec<Totals> = batch.par_iter_mut().map(|chunk| self.weigh(chunk)).collect();
            sums.into_iter().for_each(|sum| totals[band].add(sum));
            batch.retain(|chunk| !chunk.uvw_m.is_empty());
            if !batch.is_empty() {
                work(band, &mut batch);
            }
        };
        let together = if self.visibilities.is_in_memory() { 1 } else { count };
        for first in (0..count).step_by(together) {
            let mut batches: Vec<(usize, Vec<Chunk>)> = vec![Default::default(); together];
            self.visibilities.for_each_chunk(&mut |chunk| {
                let samples = chunk.coverage().samples();
                assert!(
                    chunk.values.len() == samples && chunk.weights.len() == samples,
                    "the chunk's parts differ in size"
                );
                let bands: Vec<_> = chunk.freq_hz.iter().map(|&freq_hz| self.band_of(freq_hz)).collect();
                let mut samples = chunk.weights.iter().zip(bands.iter().cycle());
                any_unflagged = any_unflagged || samples.any(|(&weight, band)| weight > 0.0 && band.is_some());
                batches.par_iter_mut().enumerate().for_each(|(index, (bytes, batch))| {
                    let channels: Vec<_> = (0..bands.len()).filter(|&i| bands[i] == Some(first + index)).collect();
                    *bytes += self.append(chunk, &channels, batch);
                });
                while batches.iter().map(|(bytes, _)| bytes).sum::<usize>() > room {
                    let largest = (0..together).max_by_key(|&index| batches[index].0).unwrap_or(0);
                    finish(first + largest, std::mem::take(&mut batches[largest]).1);
                }
            })?;
            (first..).zip(batches).for_each(|(band, (_, batch))| finish(band, batch));
        }
        let ImagerSettings { field, weighting, band_edges_hz, .. } = &self.settings;
        let bands = totals.iter().zip(band_edges_hz.array_windows());
        let bands: Vec<Band> = bands.map(|(sums, &edges_hz)| sums.band(edges_hz, weighting.scheme)).collect();
        match (bands.iter().any(|band| band.weight > 0.0), any_unflagged) {
            (true, _) => Ok(bands),
            (false, true) => Err(ImagingError::NothingOnGrid { limit_wavelengths: uv_limit(*field) }),
            (false, false) => Err(ImagingError::AllFlagged),
        }
    }

    /// Copies some channels of the rows that may count to a batch, and gives the bytes that they take.
    fn append(&self, chunk: &Chunk, channels: &[usize], batch: &mut Vec<Chunk>) -> usize {
        let freq_hz: Vec<f64> = channels.iter().map(|&channel| chunk.freq_hz[channel]).collect();
        let Some(lowest_hz) = freq_hz.iter().copied().reduce(f64::min) else { return 0 };
        let (scale, limit) = (lowest_hz / SPEED_OF_LIGHT_M_S, uv_limit(self.settings.field));
        if batch.last().is_none_or(|last| last.freq_hz != freq_hz || last.values.len() >= CHUNK_SAMPLES) {
            batch.push(Chunk { freq_hz, ..Chunk::default() });
        }
        let Some(last) = batch.last_mut() else { return 0 };
        let (before, width) = (last.bytes(), chunk.freq_hz.len());
        let samples = chunk.values.chunks_exact(width).zip(chunk.weights.chunks_exact(width));
        for (uvw_m, (values, weights)) in chunk.uvw_m.iter().zip(samples) {
            if is_held(uvw_m.map(|x| x * scale), limit) && channels.iter().any(|&channel| weights[channel] > 0.0) {
                last.uvw_m.push(*uvw_m);
                last.values.extend(channels.iter().map(|&channel| values[channel]));
                last.weights.extend(channels.iter().map(|&channel| weights[channel]));
            }
        }
        last.bytes() - before
    }

    /// Turns the data's weights into imaging weights.
    fn weigh(&self, chunk: &mut Chunk) -> Totals {
        let ImagerSettings { field, weighting, .. } = self.settings;
        let (mut totals, width) = (Totals::default(), chunk.freq_hz.len());
        let samples = chunk.values.chunks_exact_mut(width).zip(chunk.weights.chunks_exact_mut(width));
        let scales: Vec<f64> = chunk.freq_hz.iter().map(|freq_hz| freq_hz / SPEED_OF_LIGHT_M_S).collect();
        for (uvw_m, (values, weights)) in chunk.uvw_m.iter().zip(samples) {
            for (((value, weight), scale), &freq_hz) in values.iter_mut().zip(weights).zip(&scales).zip(&chunk.freq_hz)
            {
                let (u, v) = (uvw_m[0] * scale, uvw_m[1] * scale);
                let taper = weighting.taper(field, u, v);
                let factor = self.density.as_ref().map_or(taper, |cells| taper * cells.factor(u, v));
                *weight = (f64::from(*weight) * factor) as f32;
                if weight.is_normal() && *weight > 0.0 && value.is_finite() {
                    totals.count(f64::from(*weight), taper, freq_hz);
                } else {
                    (*value, *weight) = (Complex32::ZERO, 0.0);
                }
            }
        }
        totals
    }
}
