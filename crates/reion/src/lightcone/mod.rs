//! Light-cones: brightness that evolves along the line of sight, and its view in angle and frequency.

mod sky;
#[cfg(test)]
mod tests;

use ndarray::{Array3, ArrayView3, Zip};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use spinflip_cosmology::{Cosmology, freq_hz_of, redshift_of};
use spinflip_tasks::{Monitor, Progress, check_range};

pub use sky::{SkyCube, SkySettings};

use crate::error::check_cells;
use crate::settings::{CELL_MPC, REDSHIFTS, cubic_cells};
use crate::{BoxSettings, ExcursionSet, InitialConditions, Model, ReionError, check_memory};

/// The largest step in 1 + z from one coeval box to the next, as in 21cmFAST.
const EPOCH_RATIO: f64 = 1.02;
/// The band of a light-cone that is given none: 8 MHz around z = 9.
const DEFAULT_BAND_MHZ: [f64; 2] = [138.0, 146.0];

/// What to simulate, and how it is seen.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct LightConeSettings {
    /// The band and the field.
    pub sky: SkySettings,
    /// The sources.
    pub model: Model,
    /// The box, which repeats along the line of sight if the band is deeper.
    #[serde(rename = "box")]
    pub volume: BoxSettings,
}

/// The means of one of the coeval boxes that a light-cone is made of.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Epoch {
    /// The box's redshift.
    pub redshift: f64,
    /// The neutral fraction, by volume.
    pub mean_xhi: f64,
    /// The mean brightness temperature.
    pub mean_tb_mk: f64,
}

/// Brightness in comoving cells, periodic across the sky, with the line of sight last and the nearest slice first.
#[derive(Clone, Debug)]
pub struct LightCone {
    brightness_mk: Array3<f32>,
    cell_mpc: f64,
    /// The slices' near and far sides.
    edges_mpc: Vec<f64>,
    cosmology: Cosmology,
}

impl LightCone {
    /// Takes slices of cells `cell_mpc` wide, centred on the comoving `distances_mpc`.
    pub fn new(
        brightness_mk: Array3<f32>,
        cell_mpc: f64,
        distances_mpc: &[f64],
        cosmology: &Cosmology,
    ) -> Result<Self, ReionError> {
        check_range("the cells' size in Mpc", cell_mpc, CELL_MPC)?;
        let shape: [usize; 3] = brightness_mk.dim().into();
        if shape.contains(&0) {
            return Err(ReionError::Shape { shape, expected: "at least 1 on each side".into() });
        }
        check_brightness(brightness_mk.view())?;
        let (&[first, second, ..], &[.., penultimate, last]) = (distances_mpc, distances_mpc) else {
            return Err(ReionError::Distances);
        };
        let middles = distances_mpc.windows(2).map(|pair| 0.5 * (pair[0] + pair[1]));
        let (near, far) = (1.5 * first - 0.5 * second, 1.5 * last - 0.5 * penultimate);
        let is_seen = |distance| cosmology.redshift_at_mpc(distance).is_some();
        if distances_mpc.len() != shape[2]
            || !distances_mpc.is_sorted_by(|a, b| a < b)
            || !is_seen(near)
            || !is_seen(far)
        {
            return Err(ReionError::Distances);
        }
        let edges_mpc = [near].into_iter().chain(middles).chain([far]).collect();
        Ok(Self { brightness_mk, cell_mpc, edges_mpc, cosmology: *cosmology })
    }

    /// Repeats one periodic box over the band of `settings`, with no evolution. Its first side is `side_mpc` long.
    pub fn from_box(
        brightness_mk: ArrayView3<'_, f32>,
        side_mpc: f64,
        settings: &LightConeSettings,
    ) -> Result<Self, ReionError> {
        let grid = cubic_cells(brightness_mk.dim().into(), side_mpc)?;
        check_brightness(brightness_mk)?;
        let mut cone = Self::blank(grid.shape(), grid.cell_lengths()[0], settings, 0.0)?;
        cone.add(brightness_mk, |_| 1.0);
        Ok(cone)
    }

    /// Evolves one draw of the density through the band, and interpolates in distance between coeval boxes, whose
    /// means are returned too.
    pub fn simulate(
        settings: &LightConeSettings,
        seed: u64,
        monitor: &dyn Monitor,
    ) -> Result<(Self, Vec<Epoch>), ReionError> {
        let LightConeSettings { model, volume, .. } = settings;
        model.check()?;
        let (grid, cosmology) = (volume.grid()?, &volume.cosmology);
        let bytes = volume.history_bytes()?;
        let mut cone = Self::blank(grid.shape(), grid.cell_lengths()[0], settings, bytes)?;
        let [near, far] = settings.redshift_range()?;
        let growth = (1.0 + far) / (1.0 + near);
        let steps = growth.log(EPOCH_RATIO).ceil().max(1.0) as usize;
        let redshift = |step: usize| ((1.0 + near) * growth.powf(step as f64 / steps as f64) - 1.0).clamp(near, far);
        let distances: Vec<f64> = (0..=steps).map(|step| cosmology.comoving_distance_mpc(redshift(step))).collect();
        // The position among the boxes, counted in steps.
        let position = |distance: f64| {
            let step = distances.partition_point(|&node| node <= distance).clamp(1, steps) - 1;
            step as f64 + ((distance - distances[step]) / (distances[step + 1] - distances[step])).min(1.0)
        };

        let report = |done| monitor.progress(Progress { stage: "evolving boxes", done, total: Some(steps as u64 + 1) });
        report(0);
        let initial = InitialConditions::draw(volume, seed)?;
        let (mut history, mut space) = (Vec::new(), Default::default());
        let mut add_box = |step: usize, density| {
            monitor.check()?;
            let (brightness_mk, means) =
                ExcursionSet::brightness_of_one(density, cosmology, volume.max_bubble_mpc, model)?;
            let weight = |distance| (1.0 - (position(distance) - step as f64).abs()).max(0.0);
            cone.add(brightness_mk.view(), weight);
            let (mean_xhi, mean_tb_mk) = (means.neutral_fraction, means.brightness_mk);
            history.push(Epoch { redshift: redshift(step), mean_xhi, mean_tb_mk });
            report(step as u64 + 1);
            Ok::<_, ReionError>(())
        };
        for step in 0..steps {
            add_box(step, initial.density_in(&mut space, redshift(step))?)?;
        }
        // Giving so much memory back takes a while, which another thread can spend.
        let last = initial.density_in(&mut space, redshift(steps))?;
        rayon::join(|| add_box(steps, last), || drop((initial, space))).0?;
        Ok((cone, history))
    }

    /// Empty slices that cover the band. Whatever would fail after the work of filling them is refused here.
    fn blank(
        shape: [usize; 3],
        cell_mpc: f64,
        settings: &LightConeSettings,
        other_bytes: f64,
    ) -> Result<Self, ReionError> {
        let BoxSettings { cosmology, max_memory_gb, .. } = settings.volume;
        let [near, far] = settings.redshift_range()?.map(|z| cosmology.comoving_distance_mpc(z));
        let slices = ((far - near) / cell_mpc).ceil() as usize;
        let layout = settings.sky.layout(settings.band_hz(), [shape[0], shape[1]], cell_mpc, &cosmology)?;
        let cone_bytes = 4.0 * shape[0] as f64 * shape[1] as f64 * slices as f64;
        check_memory(cone_bytes + other_bytes.max(layout.memory_bytes()), max_memory_gb)?;
        let edges_mpc = (0..=slices).map(|slice| near + cell_mpc * slice as f64).collect();
        Ok(Self { brightness_mk: Array3::zeros((shape[0], shape[1], slices)), cell_mpc, edges_mpc, cosmology })
    }

    /// Adds a periodic box to each slice, times `weight` of the slice's distance.
    fn add(&mut self, brightness_mk: ArrayView3<'_, f32>, weight: impl Fn(f64) -> f64) {
        let weights = self.edges_mpc.windows(2).map(|sides| weight(0.5 * (sides[0] + sides[1])) as f32).enumerate();
        let depth = brightness_mk.dim().2;
        let shares: Vec<_> =
            weights.filter(|&(_, share)| share > 0.0).map(|(s, share)| (s, s % depth, share)).collect();
        let planes: Vec<_> = self.brightness_mk.outer_iter_mut().zip(brightness_mk.outer_iter()).collect();
        planes.into_par_iter().for_each(|(mut sights, cells)| {
            Zip::from(sights.rows_mut()).and(cells.rows()).for_each(|mut sight, cells| {
                shares.iter().for_each(|&(slice, cell, share)| sight[slice] += share * cells[cell]);
            });
        });
    }

    /// The cells.
    pub fn brightness_mk(&self) -> ArrayView3<'_, f32> {
        self.brightness_mk.view()
    }

    /// The comoving width of a cell.
    pub fn cell_mpc(&self) -> f64 {
        self.cell_mpc
    }

    /// The frequencies of the far and the near face.
    pub fn band_hz(&self) -> [f64; 2] {
        let freq_hz = |distance| freq_hz_of(self.cosmology.redshift_at_mpc(distance).expect("the faces were checked"));
        [self.edges_mpc[self.edges_mpc.len() - 1], self.edges_mpc[0]].map(freq_hz)
    }
}

impl LightConeSettings {
    /// `sky` with its band made explicit. A light-cone built for that band reaches up to a slice beyond it.
    pub fn sky_in_band(&self) -> SkySettings {
        SkySettings { freq_range_mhz: Some(self.band_hz().map(|hz| hz / 1e6)), ..self.sky.clone() }
    }

    fn band_hz(&self) -> [f64; 2] {
        self.sky.freq_range_mhz.unwrap_or(DEFAULT_BAND_MHZ).map(|mhz| 1e6 * mhz)
    }

    /// The least and greatest redshift of the band, which is 138 to 146 MHz unless `sky` gives one.
    pub fn redshift_range(&self) -> Result<[f64; 2], ReionError> {
        let [low, high] = self.band_hz();
        let [least, most] = [REDSHIFTS.end(), REDSHIFTS.start()].map(|&z| freq_hz_of(z) / 1e6);
        check_range("freq_range_mhz", low / 1e6, least.ceil()..=most.floor())?;
        check_range("freq_range_mhz", high / 1e6, low / 1e6..=most.floor())?;
        Ok([high, low].map(redshift_of))
    }
}

fn check_brightness(brightness_mk: ArrayView3<'_, f32>) -> Result<(), ReionError> {
    check_cells(brightness_mk, f32::is_finite, "a finite brightness temperature in mK")
}
