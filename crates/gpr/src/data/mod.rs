//! Cubes made ready for a fit: selected, scaled, and with their noise modelled.

mod coherence;
mod groups;
mod nights;
mod noise;
mod selection;
#[cfg(test)]
mod tests;

use ndarray::{Array1, Array2, ArrayView2, Axis};
use num_complex::Complex64;
use spinflip_pspec::combine::common_part;
use spinflip_pspec::noise::{channel_differences, sefd_jy};
use spinflip_pspec::{Cylindrical, Estimator, FreqRange, PspecError, Settings, Spherical};
use spinflip_radio::cube::{Cube, Grid};
use spinflip_tasks::check_range;

pub(crate) use coherence::Sharing;
pub(crate) use groups::Group;
pub(crate) use nights::Layer;
pub use nights::Night;

use crate::GprError;
use crate::linear::{extend_orthonormal, mean, powers};
use coherence::Neighbours;
use noise::NoiseModel;
use selection::{check_size, select};

/// One band of one or more nights, ready to be fitted by any model.
#[derive(Clone)]
pub struct Observation {
    /// The mean of the nights, in kelvin.
    cube: Cube,
    estimator: Estimator,
    pub(crate) selection: (Settings, Option<FreqRange>),
    /// The mean of the nights and then their differences, in units of `unit_k`.
    pub(crate) layers: Vec<Layer>,
    /// The rms of the real parts of the mean of the nights.
    pub(crate) unit_k: f64,
    sharing: Vec<Sharing>,
    /// The mean variance of the modelled noise.
    pub(crate) noise_level: f64,
    /// The fractional error of that.
    pub(crate) noise_level_error: f64,
    /// The variance that the differences between channels imply.
    pub(crate) rough_level: f64,
    pub(crate) has_noise_cube: bool,
    sefd_jy: Vec<Option<f64>>,
    pub(crate) notes: Vec<String>,
}

impl Observation {
    /// The fewest channels: the foregrounds alone fill about six modes.
    pub const MIN_CHANNELS: usize = 12;
    /// The widest band, in channels. A likelihood call costs the cube of their number.
    pub const MAX_CHANNELS: usize = 1024;
    /// The fewest uv cells in the half plane.
    pub const MIN_CELLS: usize = 8;
    /// The most bins of k. The band powers cost the square of their number.
    pub const MAX_BINS: usize = 100;

    /// Selects `band` (by default all channels) of one night's data and noise.
    pub fn new(night: Night, settings: &Settings, band: Option<FreqRange>) -> Result<Self, GprError> {
        Self::of_nights(vec![night], settings, band)
    }

    /// The same for several nights of one field, of which the channels and cells that all share are used.
    pub fn of_nights(nights: Vec<Night>, settings: &Settings, band: Option<FreqRange>) -> Result<Self, GprError> {
        let mut notes = Vec::new();
        let nights = select(nights, settings, band, &mut notes)?;
        let grid = nights[0].data.grid().clone();
        check_size(&grid)?;
        let all_weights: Option<Vec<_>> = nights.iter().map(Night::weights).collect();
        let weights = all_weights.map(|all| all.iter().fold(Array2::zeros(grid.shape()), |sum, one| sum + one));
        let mut like = Cube::new(grid.clone(), Array2::zeros(grid.shape()), weights, nights[0].data.metadata.clone())?;
        let estimator = Estimator::new(&like, settings)?;
        check_range("the number of k bins", estimator.k().len(), 1..=Self::MAX_BINS)?;
        like.metadata.beam = Some(settings.beam_of(&like.metadata)?);

        let mut offsets = estimator.footprint().correlated_offsets();
        offsets.extend((-2..=2).flat_map(|i| (-2..=2).map(move |j| [i, j])));
        offsets.sort_unstable();
        offsets.dedup();
        let neighbours = Neighbours::new(&grid, &offsets);

        let has_noise_cube = nights.iter().all(|night| night.noise.is_some());
        let (mut layers, mut sefds, mut level_errors, mut noise_correlation) = (vec![], vec![], vec![], vec![]);
        for night in nights {
            let draw = night.noise_draw(&mut notes)?;
            let model = NoiseModel::fit(&draw, night.weights(), &neighbours).ok_or_else(|| {
                let source = if night.noise.is_some() { "the noise cube is" } else { "the data are" };
                GprError::Data(format!("{source} zero in a whole channel or cell that has weight; flag it"))
            })?;
            sefds.push(sefd_jy(&draw)?);
            level_errors.push(model.level_error);
            noise_correlation = model.correlation;
            layers.push(Layer::new(night.data.data_k().to_owned(), model.variance_k2, Array1::ones(grid.cell_count())));
        }
        nights::check_one_sky(&layers)?;
        let mut layers = nights::mean_and_differences(layers);
        let cube = like.with_data(layers[0].values.clone())?;
        let unit_k = part_variance(cube.data_k()).sqrt();
        if !(1e-100..1e100).contains(&unit_k) {
            return Err(GprError::Data(format!("the data's rms is {unit_k} K")));
        }
        for layer in &mut layers {
            layer.values.mapv_inplace(|value| value / unit_k);
            layer.noise /= unit_k * unit_k;
            layer.level /= unit_k * unit_k;
        }

        let sky_correlation: Vec<_> = offsets.iter().map(|&at| estimator.footprint().sky_correlation(at)).collect();
        let foreground_correlation = neighbours.correlation(smooth_modes(&cube).view());
        Ok(Self {
            sharing: neighbours.sharing([&sky_correlation, &foreground_correlation, &noise_correlation]),
            noise_level: mean(layers[0].level.iter().copied()),
            noise_level_error: mean(level_errors.iter().copied()) / (level_errors.len() as f64).sqrt(),
            rough_level: (part_variance(channel_differences(&cube)?.data_k()) / (unit_k * unit_k)).max(1e-30),
            selection: (settings.clone(), band),
            sefd_jy: sefds,
            cube,
            estimator,
            layers,
            unit_k,
            has_noise_cube,
            notes,
        })
    }

    /// The selected half plane of the data; for several nights, their weighted mean.
    pub fn cube(&self) -> &Cube {
        &self.cube
    }

    /// The estimator of spectra on this grid.
    pub fn estimator(&self) -> &Estimator {
        &self.estimator
    }

    /// The redshift of the middle of the band.
    pub fn redshift(&self) -> f64 {
        self.estimator.geometry().redshift
    }

    /// The band that was asked for; `None` is all channels.
    pub fn band(&self) -> Option<FreqRange> {
        self.selection.1
    }

    /// The number of nights.
    pub fn night_count(&self) -> usize {
        self.layers.len()
    }

    /// The variance of the data's real parts, in K². Every kernel's variance is a fraction of it.
    pub fn variance_k2(&self) -> f64 {
        self.unit_k * self.unit_k
    }

    /// The baseline, in wavelengths, at which a variance or a length that depends on baseline is quoted.
    pub fn reference_baseline(&self) -> f64 {
        mean(self.grid().baselines().iter().map(|baseline| baseline.ln())).exp()
    }

    /// The SEFD in Jy that each night's noise implies, where the cube records its weights and their duration.
    pub fn sefd_jy(&self) -> &[Option<f64>] {
        &self.sefd_jy
    }

    /// The spectra of another cube of the same field, under the same selections and taper.
    pub fn spectra_of(&self, cube: &Cube) -> Result<(Spherical, Cylindrical), GprError> {
        let spectra = self.estimator.spectra(&self.same_part_of(cube)?)?;
        Ok((spectra.spherical, spectra.cylindrical))
    }

    /// Another cube of the same field, cut to these channels and cells.
    pub(crate) fn same_part_of(&self, cube: &Cube) -> Result<Cube, GprError> {
        let mut cubes = self.selection.0.select(std::slice::from_ref(cube), self.selection.1)?;
        cubes.push(self.cube.clone());
        Ok(common_part(&cubes)?.swap_remove(0))
    }

    pub(crate) fn grid(&self) -> &Grid {
        self.cube.grid()
    }

    /// The channels' offsets from the first.
    pub(crate) fn points_mhz(&self) -> Vec<f64> {
        self.offsets_mhz(self.grid().slots().iter().copied())
    }

    pub(crate) fn offsets_mhz(&self, slots: impl Iterator<Item = usize>) -> Vec<f64> {
        slots.map(|slot| slot as f64 * self.grid().channel_spacing_hz() / 1e6).collect()
    }

    /// The expected power of the modelled noise, by delay and cell. Flagged channels have none.
    pub(crate) fn noise_power(&self) -> Array2<f64> {
        let mut variance_k2 = Array2::zeros((self.grid().slot_count(), self.grid().cell_count()));
        for (&slot, noise) in self.grid().slots().iter().zip(self.layers[0].noise.outer_iter()) {
            variance_k2.row_mut(slot).scaled_add(2.0 * self.variance_k2(), &noise);
        }
        self.estimator.white_noise_power(variance_k2.view())
    }

    /// The same observation with other values for the mean of the nights. The scale, noise model and priors stay.
    pub(crate) fn with_values(&self, values_k: Array2<Complex64>) -> Result<Self, GprError> {
        let mut other = self.clone();
        other.layers[0].values = values_k.mapv(|value| value / self.unit_k);
        other.cube = self.cube.with_data(values_k)?;
        Ok(other)
    }
}

impl Night {
    fn weights(&self) -> Option<ArrayView2<'_, f64>> {
        self.data.weights().or_else(|| self.noise.as_ref()?.weights())
    }

    /// A cube whose variance is that of the noise.
    fn noise_draw(&self, notes: &mut Vec<String>) -> Result<Cube, PspecError> {
        let Some(noise) = &self.noise else { return channel_differences(&self.data) };
        let significant = (8.0 / (noise.data_k().len() as f64).sqrt()).max(0.02);
        if mean(noise::lag_correlations(noise.data_k(), 1)) > significant {
            notes.push("the noise cube is correlated between channels, so its channel differences were used".into());
            return channel_differences(noise);
        }
        Ok(noise.clone())
    }
}

/// The mean square of the real and imaginary parts.
fn part_variance(values: ArrayView2<'_, Complex64>) -> f64 {
    0.5 * mean(values.iter().map(Complex64::norm_sqr))
}

/// Each cell's slope and curvature in frequency, which are all foreground, in units of their rms at its baseline.
fn smooth_modes(cube: &Cube) -> Array2<Complex64> {
    const RING_CELLS: usize = 48;
    let mut basis = Vec::new();
    powers(cube.grid().freq_hz(), 2).into_iter().for_each(|power| extend_orthonormal(&mut basis, power));
    let shape = (basis.len() - 1, cube.grid().channel_count());
    let mut modes = Array2::from_shape_fn(shape, |(mode, at)| Complex64::from(basis[mode + 1][at])).dot(&cube.data_k());
    let baselines = cube.grid().baselines();
    let mut cells: Vec<usize> = (0..baselines.len()).collect();
    cells.sort_by(|&a, &b| baselines[a].total_cmp(&baselines[b]));
    for mut mode in modes.axis_iter_mut(Axis(0)) {
        for ring in cells.chunks(RING_CELLS) {
            let rms = mean(ring.iter().map(|&cell| mode[cell].norm_sqr())).sqrt().max(f64::MIN_POSITIVE);
            ring.iter().for_each(|&cell| mode[cell] /= rms);
        }
    }
    modes
}
