//! One pass through the visibilities, in batches of bounded size that each belong to one sub-band.

use std::cmp::Reverse;
use std::mem::take;
use std::ops::Range;
use std::sync::OnceLock;

use num_complex::Complex32;
use rayon::prelude::*;
use spinflip_radio::constants::SPEED_OF_LIGHT_M_S;

use super::band::{SubBand, Totals};
use super::{Chunk, ImagerSettings, Visibilities};
use crate::ImagingError;
use crate::error::require;
use crate::grid::{is_held, uv_limit};
use crate::weights::{Density, Scheme};

/// Each batch costs a set of Fourier transforms, so the samples that may wait take memory in proportion to the images.
const WAITING_BYTES_PER_PIXEL: usize = 48;
const WAITING_BYTES: Range<usize> = 64 << 20..1 << 30;
/// Up to this side, an image's steps are so short that threads would wait, so two sub-bands are gridded at a time.
const SMALL_IMAGE_PIXELS: usize = 1024;
/// Threads share the work in pieces of about this many samples.
const PIECE_SAMPLES: usize = 1 << 16;

/// Visibilities with their imaging weights.
pub(super) struct Weighted<'a> {
    visibilities: &'a dyn Visibilities,
    pub settings: ImagerSettings,
    density: Option<Density>,
    /// Every sub-band's samples, if they could all wait at once.
    kept: OnceLock<Vec<Batch>>,
}

impl<'a> Weighted<'a> {
    /// Reads the visibilities once, unless the weights are natural.
    pub fn new(visibilities: &'a dyn Visibilities, settings: ImagerSettings) -> Result<Self, ImagingError> {
        settings.weighting.check()?;
        let edges_hz = &settings.band_edges_hz;
        let are_edges = edges_hz.len() >= 2 && edges_hz.is_sorted_by(|a, b| a < b);
        require(are_edges, "sub-bands need two or more edges, in rising order")?;
        let mut weighted = Self { visibilities, settings, density: None, kept: OnceLock::new() };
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
            let cells = |rows: Range<usize>| {
                let (mut cells, width) = (Vec::<(usize, f64)>::new(), scales.len());
                for (uvw_m, weights) in
                    chunk.uvw_m[rows.clone()].iter().zip(chunk.weights[rows.start * width..].chunks(width))
                {
                    for (scale, &weight) in scales.iter().zip(weights) {
                        let uvw = uvw_m.map(|x| x * scale);
                        if weight > 0.0 && is_held(uvw, limit) {
                            match (density.cell(uvw[0], uvw[1]), cells.last_mut()) {
                                (cell, Some((last, sum))) if cell == *last => *sum += f64::from(weight),
                                (cell, _) => cells.push((cell, weight.into())),
                            }
                        }
                    }
                }
                cells
            };
            let pieces: Vec<_> = pieces(chunk, scales.len()).map(cells).collect();
            pieces.into_iter().flatten().for_each(|(cell, weight)| density.add(cell, weight));
        })?;
        Ok(density)
    }

    /// Gives `work` each batch with its band. The chunks' weights are the imaging weights, and their values have been
    /// multiplied by those. If passes `will_repeat` and a file's samples take little memory, it is not read again.
    pub fn pass(&self, will_repeat: bool, work: impl Fn(usize, &[Chunk]) + Sync) -> Result<Vec<SubBand>, ImagingError> {
        let abreast = if self.settings.field.pixels <= SMALL_IMAGE_PIXELS { 2 } else { 1 };
        let work_on = |batches: &[Batch]| {
            for batches in batches.chunks(abreast) {
                batches.par_iter().filter(|batch| batch.bytes > 0).for_each(|batch| work(batch.band, &batch.chunks));
            }
        };
        if let Some(batches) = self.kept.get() {
            work_on(batches);
            return Ok(self.bands(batches));
        }
        let count = self.band_count();
        let room = (WAITING_BYTES_PER_PIXEL * count.max(4) * self.settings.field.pixels.pow(2))
            .clamp(WAITING_BYTES.start, WAITING_BYTES.end);
        let mut batches: Vec<_> = (0..count).map(|band| Batch { band, ..Batch::default() }).collect();
        let (mut keeps, mut any_unflagged) = (will_repeat && !self.visibilities.is_in_memory(), false);
        let together = if self.visibilities.is_in_memory() { 1 } else { count };
        for batches in batches.chunks_mut(together) {
            self.visibilities.for_each_chunk(&mut |chunk| {
                let bands: Vec<_> = chunk.freq_hz.iter().map(|&freq_hz| self.band_of(freq_hz)).collect();
                batches.par_iter_mut().for_each(|batch| {
                    let channels: Vec<_> = (0..bands.len()).filter(|&i| bands[i] == Some(batch.band)).collect();
                    let weighed = pieces(chunk, channels.len()).map(|rows| self.weigh(chunk, rows, &channels));
                    weighed.collect::<Vec<_>>().into_iter().for_each(|piece| batch.add(piece));
                });
                let mut samples = chunk.weights.iter().zip(bands.iter().cycle());
                any_unflagged = any_unflagged || samples.any(|(&weight, band)| weight > 0.0 && band.is_some());
                while batches.iter().map(|batch| batch.bytes).sum::<usize>() > room {
                    let mut fullest: Vec<_> = batches.iter_mut().collect();
                    fullest.sort_by_key(|batch| Reverse(batch.bytes));
                    work_on(&fullest.into_iter().take(abreast).map(Batch::take).collect::<Vec<_>>());
                    keeps = false;
                }
            })?;
            for batches in batches.chunks_mut(abreast) {
                work_on(batches);
                if !keeps {
                    batches.iter_mut().map(Batch::take).for_each(drop);
                }
            }
        }
        let bands = self.bands(&batches);
        if keeps {
            self.kept.get_or_init(|| batches);
        }
        match (bands.iter().any(|band| band.weight > 0.0), any_unflagged) {
            (true, _) => Ok(bands),
            (false, true) => Err(ImagingError::NothingOnGrid { limit_wavelengths: uv_limit(self.settings.field) }),
            (false, false) => Err(ImagingError::AllFlagged),
        }
    }

    fn bands(&self, batches: &[Batch]) -> Vec<SubBand> {
        let bands = batches.iter().zip(self.settings.band_edges_hz.array_windows());
        bands.map(|(batch, &edges_hz)| batch.totals.band(edges_hz, self.settings.weighting.scheme)).collect()
    }

    /// Some rows and channels with their imaging weights. Rows that have none are left out.
    fn weigh(&self, chunk: &Chunk, rows: Range<usize>, channels: &[usize]) -> (Chunk, Totals) {
        let ImagerSettings { field, weighting, .. } = self.settings;
        let (mut totals, width, samples) = (Totals::default(), chunk.freq_hz.len(), rows.len() * channels.len());
        let freq_hz: Vec<f64> = channels.iter().map(|&channel| chunk.freq_hz[channel]).collect();
        let scales: Vec<f64> = freq_hz.iter().map(|freq_hz| freq_hz / SPEED_OF_LIGHT_M_S).collect();
        let mut uvw_m = Vec::with_capacity(rows.len());
        let (mut values, mut weights) = (Vec::with_capacity(samples), Vec::with_capacity(samples));
        for row in rows {
            let before = totals.samples;
            for ((channel, scale), &freq_hz) in channels.iter().zip(&scales).zip(&freq_hz) {
                let (uvw @ [u, v, _], value) =
                    (chunk.uvw_m[row].map(|x| x * scale), chunk.values[row * width + channel]);
                let taper = if is_held(uvw, uv_limit(field)) { weighting.taper(field, u, v) } else { 0.0 };
                let factor = self.density.as_ref().map_or(taper, |cells| taper * cells.factor(u, v));
                let weight = (f64::from(chunk.weights[row * width + channel]) * factor) as f32;
                let counts = weight.is_normal() && weight > 0.0 && value.is_finite();
                if counts {
                    totals.count(weight.into(), taper, freq_hz);
                }
                values.push(if counts { value * weight } else { Complex32::ZERO });
                weights.push(if counts { weight } else { 0.0 });
            }
            if totals.samples > before {
                uvw_m.push(chunk.uvw_m[row]);
            }
            values.truncate(uvw_m.len() * channels.len());
            weights.truncate(values.len());
        }
        uvw_m.shrink_to_fit();
        values.shrink_to_fit();
        weights.shrink_to_fit();
        (Chunk { uvw_m, freq_hz, values, weights }, totals)
    }
}

/// A chunk's rows, in pieces for a task that takes `channels` of each.
///
/// # Panics
/// If the chunk's parts differ in size.
fn pieces(chunk: &Chunk, channels: usize) -> impl IndexedParallelIterator<Item = Range<usize>> {
    let samples = chunk.coverage().samples();
    assert!(chunk.values.len() == samples && chunk.weights.len() == samples, "the chunk's parts differ in size");
    let (rows, step) = (if channels == 0 { 0 } else { chunk.uvw_m.len() }, PIECE_SAMPLES.div_ceil(channels.max(1)));
    (0..rows).into_par_iter().step_by(step).with_max_len(1).map(move |first| first..rows.min(first + step))
}

/// One sub-band's samples that wait to be gridded, and the sums over all that it has had.
#[derive(Default)]
struct Batch {
    band: usize,
    chunks: Vec<Chunk>,
    bytes: usize,
    totals: Totals,
}

impl Batch {
    /// Takes out the samples that wait.
    fn take(&mut self) -> Self {
        Self { chunks: take(&mut self.chunks), bytes: take(&mut self.bytes), ..*self }
    }

    fn add(&mut self, (chunk, totals): (Chunk, Totals)) {
        self.totals.add(totals);
        self.bytes += chunk.bytes();
        match self.chunks.last_mut() {
            Some(last) if last.freq_hz == chunk.freq_hz && last.values.len() < PIECE_SAMPLES / 8 => last.extend(chunk),
            _ if chunk.uvw_m.is_empty() => {}
            _ => self.chunks.push(chunk),
        }
    }
}
