//! The plan that turns many cubes on one grid into spectra (eqs. 3.1-3.8).

use std::f64::consts::{PI, TAU};
use std::ops::{Range, RangeInclusive};

use ndarray::{Array2, ArrayView2, Axis, CowArray, Ix2, ShapeBuilder, aview1};
use num_complex::Complex64;
use spinflip_fourier::Bins;
use spinflip_radio::cube::{Cube, Grid};

use crate::binning::{Rings, Shells, Wavenumbers};
use crate::select::extent;
use crate::transform::Transform;
use crate::variance::{Modes, Neighbours, RowState};
use crate::vectors::{row_of, weighted_sum};
use crate::{Cylindrical, Footprint, Geometry, PspecError, Settings, Spherical};

pub(crate) const MK2_PER_K2: f64 = 1e6;
const MIN_CHANNELS: usize = 4;
const DEFAULT_SHELLS: usize = 8;
const MAX_RINGS: f64 = 1000.0;

/// Everything about a spectrum that does not depend on the values: build it once for a grid and its weights.
///
/// A *power* is an array `[delay, cell]` in mK² (Mpc/h)³, corrected for the beam, the image window and the taper. Its
/// delays are the positive ones of the band's FFT, below Nyquist; each holds the mean of that delay and its negative.
/// Powers are made in column-major order, which is also the quickest to bin.
///
/// # Panics
/// Methods that take bare arrays panic if an array's shape is not the one that they state.
#[derive(Clone)]
pub struct Estimator {
    pub(crate) grid: Grid,
    geometry: Geometry,
    footprint: Footprint,
    pub(crate) transform: Transform,
    k_perp: Vec<f64>,
    k_par: Vec<f64>,
    wedge_slope: f64,
    k_par_limits: RangeInclusive<f64>,
    pub(crate) cell_weights: Vec<f64>,
    k_edges: Bins,
    pub(crate) shells: Shells,
    ring_edges: Bins,
    pub(crate) ring_baselines: Vec<f64>,
    /// The rings at each delay.
    cylinder: Rings,
    /// The rings at each slot of the band.
    pub(crate) annuli: Rings,
    pub(crate) neighbours: Neighbours,
    pub(crate) delay_coupling: Array2<f64>,
}

impl Estimator {
    /// The plan for the grid, weights and metadata of a half-plane cube, such as [`Settings::select`] gives.
    pub fn new(cube: &Cube, settings: &Settings) -> Result<Self, PspecError> {
        settings.check()?;
        let grid = cube.grid().clone();
        if !grid.is_half_plane() {
            return Err(PspecError::Unsuitable("the cube holds Hermitian twins; take its half plane first".into()));
        }
        if grid.channel_count() < MIN_CHANNELS {
            return Err(PspecError::TooFewChannels { found: grid.channel_count(), needed: MIN_CHANNELS });
        }
        let geometry = Geometry::new(&settings.cosmology, grid.mid_freq_hz())?;
        let footprint = Footprint::new(&grid, &settings.beam_of(&cube.metadata)?, cube.metadata.window.as_ref())?;
        let (slots, spacing_hz, baselines) = (grid.slot_count(), grid.channel_spacing_hz(), grid.baselines());
        let taper = settings.window.periodic(slots);
        let voxel = (geometry.mpc_h_per_rad * grid.field().width_rad()).powi(2) * geometry.mpc_h_per_hz * spacing_hz;
        let normalisation = MK2_PER_K2 * voxel / (aview1(&taper).dot(&aview1(&taper)) * footprint.sky_mean_square());

        let k_perp: Vec<f64> = baselines.iter().map(|&baseline| geometry.k_perp(baseline)).collect();
        let k_par: Vec<f64> =
            (1..slots.div_ceil(2)).map(|j| geometry.k_par(j as f64 / (slots as f64 * spacing_hz))).collect();
        let weights = cube.cell_weights();
        let largest = extent(&weights).1.max(f64::MIN_POSITIVE);
        let cell_weights: Vec<f64> = weights.iter().map(|weight| settings.weighting.apply(weight / largest)).collect();
        let wedge_slope = geometry.wedge_slope(settings.wedge_deg);
        let k_par_limits = settings.k_par_min..=settings.k_par_max.unwrap_or(f64::INFINITY);
        let kept_delays = |(&k_perp, &weight): (&f64, &f64)| {
            let kept = kept_k_par(wedge_slope, &k_par_limits, k_perp);
            let start = k_par.partition_point(|along| along < kept.start());
            start..if weight > 0.0 { k_par.partition_point(|along| along <= kept.end()).max(start) } else { start }
        };
        let kept: Vec<Range<usize>> = k_perp.iter().zip(&cell_weights).map(kept_delays).collect();
        let modes = Wavenumbers { k_perp: &k_perp, k_par: &k_par, kept: &kept };
        let (k_edges, shells) = shells(&modes, &cell_weights, settings.k_edges.as_ref())?;

        let ring_edges = ring_edges(&grid, settings.ring_width)?;
        let cell_rings: Vec<Option<usize>> = baselines.iter().map(|&baseline| ring_edges.index(baseline)).collect();
        let whole_rings = |rows| Rings::new((ring_edges.count(), rows), &cell_rings, &cell_weights, |_| 0..rows);
        Ok(Self {
            ring_baselines: whole_rings(1).mean(&aview1(&baselines).insert_axis(Axis(1))).row(0).to_vec(),
            annuli: whole_rings(slots),
            cylinder: Rings::new((ring_edges.count(), k_par.len()), &cell_rings, &cell_weights, |cell| {
                kept[cell].clone()
            }),
            neighbours: Neighbours::new(&grid, &footprint, &cell_weights, &cell_rings),
            delay_coupling: delay_coupling(&taper, k_par.len()),
            transform: Transform::new(taper, normalisation),
            grid,
            geometry,
            footprint,
            k_perp,
            k_par,
            wedge_slope,
            k_par_limits,
            cell_weights,
            k_edges,
            shells,
            ring_edges,
        })
    }

    /// The comoving scales in the middle of the band.
    pub fn geometry(&self) -> &Geometry {
        &self.geometry
    }

    /// The effect of the beam and the image window.
    pub fn footprint(&self) -> &Footprint {
        &self.footprint
    }

    /// The variance in K² that a cell gets in each channel from `∫ P dk∥ / 2π` of 1 mK² (Mpc/h)², the integral running
    /// over both signs of k∥. It is `⟨A² W²⟩ / (X F)²`, with the change of unit.
    pub fn cell_variance_per_power(&self) -> f64 {
        let width_mpc_h = self.geometry.mpc_h_per_rad * self.grid.field().width_rad();
        self.footprint.sky_mean_square() / (MK2_PER_K2 * width_mpc_h * width_mpc_h)
    }

    /// Each cell's k⊥, in h/Mpc.
    pub fn k_perp(&self) -> &[f64] {
        &self.k_perp
    }

    /// Each delay's k∥, in h/Mpc.
    pub fn k_par(&self) -> &[f64] {
        &self.k_par
    }

    /// The k∥ that the wedge and k∥ cuts keep at this k⊥.
    pub fn kept_k_par(&self, k_perp: f64) -> RangeInclusive<f64> {
        kept_k_par(self.wedge_slope, &self.k_par_limits, k_perp)
    }

    /// The shells of the spherical spectrum, as set or by default.
    pub fn k_edges(&self) -> &Bins {
        &self.k_edges
    }

    /// Each shell's k, as [`Spherical::k`] defines it; NaN for an empty shell.
    pub fn k(&self) -> &[f64] {
        &self.shells.k
    }

    /// The power of values in kelvin that have no gap: `[slot, cell]` on the [filled](Grid::filled) grid.
    pub fn power(&self, values_k: ArrayView2<Complex64>) -> Array2<f64> {
        assert_eq!(values_k.dim(), (self.grid.slot_count(), self.grid.cell_count()), "the values are on another grid");
        let values_k = values_k.as_standard_layout();
        self.transform.power(&(0..values_k.nrows()).map(|slot| row_of(&values_k, slot)).collect()).reversed_axes()
    }

    /// The expected power of noise that is independent between channels, from the variance ⟨|V|²⟩ in K² of each
    /// `[slot, cell]` of the filled grid.
    pub fn white_noise_power(&self, variance_k2: ArrayView2<f64>) -> Array2<f64> {
        let Transform { taper, normalisation, .. } = &self.transform;
        assert_eq!(variance_k2.dim(), (taper.len(), self.k_perp.len()), "the variance is on another grid");
        let squared: Vec<f64> = taper.iter().map(|taper| normalisation * taper * taper).collect();
        let level = weighted_sum(&variance_k2.as_standard_layout(), &squared);
        Array2::from_shape_fn((self.k_par.len(), self.k_perp.len()).f(), |(_, cell)| level[cell])
    }

    /// The power of an isotropic spectrum, given as Δ² in mK² at k in h/Mpc, before any smoothing by the taper.
    pub fn model_power(&self, delta2_mk2: impl Fn(f64) -> f64) -> Array2<f64> {
        Array2::from_shape_fn((self.k_par.len(), self.k_perp.len()).f(), |(delay, cell)| {
            let k = self.k_perp[cell].hypot(self.k_par[delay]);
            2.0 * PI * PI * delta2_mk2(k) / k.powi(3)
        })
    }

    /// Each shell's mean Δ² in mK²; NaN for an empty shell.
    pub fn shell_means(&self, power: ArrayView2<f64>) -> Vec<f64> {
        self.shells.mean(&self.by_cell(power))
    }

    /// The mean power of each `[delay, ring]`; NaN where there is no mode.
    pub fn ring_means(&self, power: ArrayView2<f64>) -> Array2<f64> {
        self.cylinder.mean(&self.by_cell(power))
    }

    /// The mean and the scatter of the spectra of Gaussian cubes with these expected powers of sky and noise.
    pub fn expected(&self, sky: ArrayView2<f64>, noise: ArrayView2<f64>) -> (Spherical, Cylindrical) {
        let sky = self.by_cell(sky);
        let total = self.by_cell(noise).into_owned() + &sky;
        let state = |(sky, total): (&f64, f64)| RowState {
            sky_fraction: if total > 0.0 { (sky / total).clamp(0.0, 1.0) } else { 0.0 },
            coherence: 1.0,
        };
        let sum = |power: ArrayView2<f64>| weighted_sum(&power, &self.cell_weights);
        let rows: Vec<RowState> = sum(sky.view()).iter().zip(sum(total.view())).map(state).collect();
        let modes = Modes {
            powers: [total.view(); 2],
            is_measured: false,
            rows: &rows,
            row_coupling: self.delay_coupling.view(),
        };
        self.bin(total.view(), self.neighbours.shell_errors(&self.shells, &modes), &modes)
    }

    /// Bins a power, `[cell, delay]`, whose shells have these errors.
    pub(crate) fn bin(
        &self,
        power: ArrayView2<f64>,
        delta2_err_mk2: Vec<f64>,
        modes: &Modes,
    ) -> (Spherical, Cylindrical) {
        let spherical = Spherical {
            k_edges: self.k_edges.edges().into(),
            k: self.k().into(),
            delta2_mk2: self.shells.mean(&power),
            delta2_err_mk2,
            modes: self.shells.counts.iter().map(|count| 2 * count).collect(),
        };
        let k_perp = |baselines: &[f64]| baselines.iter().map(|&baseline| self.geometry.k_perp(baseline)).collect();
        let cylindrical = Cylindrical {
            k_perp_edges: k_perp(self.ring_edges.edges()),
            k_perp: k_perp(&self.ring_baselines),
            k_par: self.k_par.clone(),
            power: self.cylinder.mean(&power),
            power_err: self.neighbours.ring_errors(&self.cylinder, modes),
        };
        (spherical, cylindrical)
    }

    /// A power as `[cell, delay]`, in row-major order.
    fn by_cell<'a>(&self, power: ArrayView2<'a, f64>) -> CowArray<'a, f64, Ix2> {
        assert_eq!(power.dim(), (self.k_par.len(), self.k_perp.len()), "the power is on another grid");
        let turned = power.reversed_axes();
        if turned.is_standard_layout() { turned.into() } else { turned.as_standard_layout().into_owned().into() }
    }
}

fn kept_k_par(wedge_slope: f64, limits: &RangeInclusive<f64>, k_perp: f64) -> RangeInclusive<f64> {
    wedge_slope * k_perp + limits.start()..=*limits.end()
}

/// The shells and their edges.
fn shells(modes: &Wavenumbers<'_>, cell_weights: &[f64], edges: Option<&Bins>) -> Result<(Bins, Shells), PspecError> {
    let Some((lowest, highest)) = modes.extent() else {
        return Err(PspecError::NothingLeft("the wedge and k_par cuts leave no mode that has weight".into()));
    };
    let edges = match edges {
        Some(edges) => edges.clone(),
        None => {
            // Noise grows as k³, so shells above 1 h/Mpc are of use only where the band has little else.
            let top = if lowest < 0.25 { (1.001 * highest).min(1.0) } else { 1.001 * highest };
            let even = Bins::logarithmic(0.999 * lowest, top, DEFAULT_SHELLS)?;
            let runs = modes.runs(&even);
            let starts = even.edges().iter().zip(runs.columns()).filter(|(_, runs)| !runs.iter().all(Range::is_empty));
            Bins::new(starts.map(|(&edge, _)| edge).chain([top]).collect())?
        }
    };
    let shells = Shells::new(modes, cell_weights, &edges);
    if shells.counts.iter().all(|&count| count == 0) {
        let cause =
            format!("no mode lies between the k edges: the cube's modes run from {lowest:.3} to {highest:.3} h/Mpc");
        return Err(PspecError::NothingLeft(cause));
    }
    Ok((edges, shells))
}

/// Rings of equal width, in wavelengths, that hold every cell.
fn ring_edges(grid: &Grid, width: Option<f64>) -> Result<Bins, PspecError> {
    let [shortest, longest] = grid.baseline_range();
    let span = longest - shortest + 1e-6;
    let Some(width) = width else {
        let count = (span * grid.field().width_rad()).floor().clamp(1.0, 40.0);
        return Ok(Bins::linear(shortest, shortest + span, count as usize)?);
    };
    spinflip_tasks::check_range("ring_width", width, span / MAX_RINGS..=f64::MAX)?;
    let count = (span / width).ceil();
    Ok(Bins::linear(shortest, shortest + count * width, count as usize)?)
}

/// `Cov(P, P′) / (P P′)` between the delays of one cell, `[delay, lag]`. Each holds two modes, at ±τ.
fn delay_coupling(taper: &[f64], delays: usize) -> Array2<f64> {
    let transform = |lag: usize| -> Complex64 {
        let step = TAU * lag as f64 / taper.len() as f64;
        taper.iter().enumerate().map(|(slot, taper)| Complex64::from_polar(taper * taper, step * slot as f64)).sum()
    };
    let near: Vec<f64> =
        (0..=(taper.len() / 2).min(16)).map(|lag| (transform(lag) / transform(0)).norm_sqr()).collect();
    let squared = |lag: usize| near.get(lag.min(taper.len() - lag)).copied().unwrap_or(0.0);
    let reach = near.iter().rposition(|&squared| squared > 1e-3).unwrap_or(0);
    Array2::from_shape_fn((delays, 2 * reach + 1), |(row, lag)| {
        let other = (row + lag).checked_sub(reach).filter(|&other| other < delays);
        other.map_or(0.0, |other| squared(row.abs_diff(other)).midpoint(squared(row + other + 2)))
    })
}
