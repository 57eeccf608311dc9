//! Excursion-set ionisation and the brightness temperature (Mesinger, Furlanetto & Cen 2011).
//!
//! A cell is ionised if, on any radius, the region around it has made more photons than it has baryons. That count
//! depends on the smoothed density alone, so the density is smoothed once and a model is a threshold for each radius.

mod halos;
mod scale;
mod smoothing;
#[cfg(test)]
mod tests;

use std::ops::RangeInclusive;
use std::sync::Mutex;

use ndarray::Array3;
use rayon::prelude::*;
use spinflip_cosmology::{Cosmology, Parameters};
use spinflip_fourier::PeriodicBox;
use spinflip_tasks::{check_range, vectorised};

use self::halos::Halos;
use self::scale::{Scale, ionised_levels, neutral_fractions};
use self::smoothing::map_scales;
use crate::{Density, Model, ReionError};

/// The radius of the sphere that has the volume of a unit cube.
pub(crate) const CELL_RADIUS: f64 = 0.620_350_491;
const RADIUS_STEP: f64 = 1.1;
/// Cells whose marks stay in the first-level cache while every radius is tested.
const BLOCK_CELLS: usize = 4096;
/// Models whose bubbles are found in one pass.
pub(crate) const BATCH_MODELS: usize = u16::BITS as usize;

/// The radii tested: the cell's own, then larger ones up to the largest bubble or the box.
pub(crate) fn radii_mpc(grid: &PeriodicBox, max_bubble_mpc: f64) -> Result<Vec<f64>, ReionError> {
    check_range("max_bubble_mpc", max_bubble_mpc, 1.0..=100.0)?;
    let largest = max_bubble_mpc.min(CELL_RADIUS * grid.lengths()[0]);
    let next = |radius: &f64| Some(radius * RADIUS_STEP).filter(|&radius| radius <= largest);
    Ok(std::iter::successors(Some(CELL_RADIUS * grid.cell_lengths()[0].max(1.0)), next).collect())
}

/// A density field smoothed on every radius, from which any number of models can be ionised.
pub struct ExcursionSet {
    density: Density,
    halos: Halos,
    /// The unsmoothed field comes first.
    scales: Vec<Scale>,
    /// The brightness of neutral gas at the mean density.
    neutral_mk: f32,
}

/// One model at one redshift.
#[derive(Clone, Debug)]
pub struct Coeval {
    /// x_HI in each cell.
    pub neutral_fraction: Array3<f32>,
    /// The 21-cm brightness temperature, for gas far hotter than the CMB.
    pub brightness_mk: Array3<f32>,
}

/// A model's means over the box.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Means {
    pub neutral_fraction: f64,
    pub brightness_mk: f64,
    pub photons: f64,
}

impl ExcursionSet {
    /// Smooths `density` with a filter that is sharp in k, on radii 10% apart up to `max_bubble_mpc`.
    pub fn new(density: Density, cosmology: &Cosmology, max_bubble_mpc: f64) -> Result<Self, ReionError> {
        let radii = radii_mpc(density.grid(), max_bubble_mpc)?;
        let mut set = Self::unsmoothed(density, cosmology, radii[0]);
        set.scales.extend(map_scales(&set.density, &radii[1..], &set.halos, &|scale| scale));
        Ok(set)
    }

    /// The brightness and the means of one checked model. Each smoothed field is dropped once it has been tested.
    pub(crate) fn brightness_of_one(
        density: Density,
        cosmology: &Cosmology,
        max_bubble_mpc: f64,
        model: &Model,
    ) -> Result<(Array3<f32>, Means), ReionError> {
        let (radii, cells) = (radii_mpc(density.grid(), max_bubble_mpc)?, density.overdensity().len());
        let set = Self::unsmoothed(density, cosmology, radii[0]);
        let (photons, marks) = (set.mean_photons(model), Mutex::new(vec![0; cells]));
        map_scales(&set.density, &radii[1..], &set.halos, &|scale| {
            for range in ionised_levels(&scale.photons(model, photons)) {
                mark(&mut marks.lock().expect("marking does not panic"), &scale.levels, &range, 1);
            }
        });
        let bubbles =
            Bubbles { set: &set, models: &[*model], marks: marks.into_inner().expect("marking does not panic") };
        let mut brightness_mk = vec![0.0; cells];
        let means = bubbles.fill_brightness(0, &mut brightness_mk);
        Ok((set.density.shaped(brightness_mk), means))
    }

    /// The set with only the cells' own radius.
    fn unsmoothed(density: Density, cosmology: &Cosmology, radius_mpc: f64) -> Self {
        let (halos, redshift) = (Halos::new(cosmology, density.redshift()), density.redshift());
        let scales = vec![Scale::new(density.overdensity(), radius_mpc, &halos)];
        let Parameters { h, omega_m, omega_b, .. } = *cosmology.parameters();
        let neutral_mk = 27.0 * omega_b * h * h / 0.023 * (0.15 / (omega_m * h * h) * (1.0 + redshift) / 10.0).sqrt();
        Self { density, halos, scales, neutral_mk: neutral_mk as f32 }
    }

    /// The field that is ionised.
    pub fn density(&self) -> &Density {
        &self.density
    }

    /// The neutral fraction and brightness temperature of `model`.
    pub fn coeval(&self, model: &Model) -> Result<Coeval, ReionError> {
        model.check()?;
        let mut neutral = vec![0.0; self.density.overdensity().len()];
        self.bubbles(&[*model]).fill(0, &mut neutral, |_| 1.0);
        let cells = neutral.iter().zip(self.density.overdensity());
        let brightness = cells.map(|(neutral, &delta)| neutral * self.neutral_brightness_mk(delta)).collect();
        Ok(Coeval { neutral_fraction: self.density.shaped(neutral), brightness_mk: self.density.shaped(brightness) })
    }

    /// Z, the ionising photons for each baryon. It needs no pass over the cells.
    pub(crate) fn mean_photons(&self, model: &Model) -> f64 {
        self.halos.mean_photons(model)
    }

    /// Marks the cells that each of up to [`BATCH_MODELS`] checked models ionises from beyond the cell itself.
    /// Reading the smoothed fields is most of the cost, and the models share it.
    pub(crate) fn bubbles<'a>(&'a self, models: &'a [Model]) -> Bubbles<'a> {
        assert!(models.len() <= BATCH_MODELS, "each model needs a bit");
        let photons: Vec<f64> = models.iter().map(|model| self.mean_photons(model)).collect();
        let mut tests = Vec::new();
        for scale in &self.scales[1..] {
            for (index, (model, &photons)) in models.iter().zip(&photons).enumerate() {
                let ranges = ionised_levels(&scale.photons(model, photons));
                tests.extend(ranges.into_iter().map(|range| (&scale.levels, range, 1_u16 << index)));
            }
        }
        let mut marks = vec![0_u16; self.density.overdensity().len()];
        marks.par_chunks_mut(BLOCK_CELLS).enumerate().with_min_len(8).for_each(|(block, marks)| {
            tests.iter().for_each(|(levels, range, bit)| mark(marks, &levels[block * BLOCK_CELLS..], range, *bit));
        });
        Bubbles { set: self, models, marks }
    }

    #[inline(always)]
    fn neutral_brightness_mk(&self, delta: f32) -> f32 {
        self.neutral_mk * (1.0 + delta)
    }
}

/// The ionised regions of a few models.
pub(crate) struct Bubbles<'a> {
    set: &'a ExcursionSet,
    models: &'a [Model],
    /// For each cell, one bit for each model.
    marks: Vec<u16>,
}

impl Bubbles<'_> {
    /// Fills `brightness_mk` for model `index`.
    pub fn fill_brightness(&self, index: usize, brightness_mk: &mut [f32]) -> Means {
        self.fill(index, brightness_mk, |delta| self.set.neutral_brightness_mk(delta))
    }

    /// Sets each cell to its neutral fraction times `weight` of its overdensity.
    fn fill(&self, index: usize, cells: &mut [f32], weight: impl Fn(f32) -> f32 + Sync) -> Means {
        let (model, own_scale, bit) = (&self.models[index], &self.set.scales[0], 1_u16 << index);
        let photons = self.set.mean_photons(model);
        let partial = neutral_fractions(&own_scale.photons(model, photons));
        let fill_block = |(block, cells): (usize, &mut [f32])| {
            let start = block * BLOCK_CELLS;
            vectorised(
                #[inline(always)]
                || {
                    for (cell, &level) in cells.iter_mut().zip(&own_scale.levels[start..]) {
                        *cell = partial[usize::from(level)];
                    }
                    for (cell, mark) in cells.iter_mut().zip(&self.marks[start..]) {
                        *cell *= if mark & bit == 0 { 1.0 } else { 0.0 };
                    }
                    let neutral = sum(cells);
                    for (cell, &delta) in cells.iter_mut().zip(&self.set.density.overdensity()[start..]) {
                        *cell *= weight(delta);
                    }
                    [neutral, sum(cells)]
                },
            )
        };
        let sums: Vec<[f64; 2]> =
            cells.par_chunks_mut(BLOCK_CELLS).enumerate().with_min_len(8).map(fill_block).collect();
        let mean = |column: usize| sums.iter().map(|sums| sums[column]).sum::<f64>() / cells.len() as f64;
        Means { neutral_fraction: mean(0), brightness_mk: mean(1), photons }
    }
}

/// Sets `bit` for the cells whose levels are in `range`.
fn mark(marks: &mut [u16], levels: &[u16], range: &RangeInclusive<u16>, bit: u16) {
    let (first, width) = (*range.start(), range.end() - range.start());
    vectorised(
        #[inline(always)]
        move || {
            for (mark, level) in marks.iter_mut().zip(levels) {
                *mark |= if level.wrapping_sub(first) <= width { bit } else { 0 };
            }
        },
    );
}

/// Sums a block in a fixed number of lanes, which vectorises and is the same on every machine.
#[inline(always)]
fn sum(values: &[f32]) -> f64 {
    let (rows, rest) = values.as_chunks::<32>();
    let mut lanes = [0.0; 32];
    for row in rows {
        lanes.iter_mut().zip(row).for_each(|(lane, value)| *lane += value);
    }
    lanes.iter().chain(rest).map(|&value| f64::from(value)).sum()
}
