//! The spectra of a cube, or of two, with their errors.

use std::f64::consts::TAU;

use ndarray::{Array1, Array2, ArrayView2, Axis, Zip};
use num_complex::Complex64;
use spinflip_radio::cube::Cube;

use crate::estimator::MK2_PER_K2;
use crate::gaps::Filling;
use crate::transform::Products;
use crate::variance::{Modes, RowState};
use crate::vectors::weighted_sum;
use crate::{Angular, Estimator, PspecError, Spectra};

/// The delays to each side over which the model for the gaps pools its estimate of the power.
const GAP_REACH: usize = 3;

impl Estimator {
    /// The spectra of a cube on the estimator's grid. The errors are the scatter among Gaussian cubes like it.
    /// Flagged channels are filled from the rest, and the power that the filling lacks is put back.
    pub fn spectra(&self, cube: &Cube) -> Result<Spectra, PspecError> {
        self.grid.check_same(cube.grid())?;
        if !self.has_gaps() {
            return Ok(self.measure(&[cube], None));
        }
        let Filling { values, unseen } = self.filling(cube.data_k(), &cube.cell_weights())?;
        Ok(self.measure(&[cube], Some(Gaps { filled: &[values], unseen: &[&unseen] })))
    }

    /// The real part of the cross spectra of two cubes, to which noise that they do not share adds no bias.
    pub fn cross_spectra(&self, first: &Cube, second: &Cube) -> Result<Spectra, PspecError> {
        self.grid.check_same(first.grid())?;
        self.grid.check_same(second.grid())?;
        if !self.has_gaps() {
            return Ok(self.measure(&[first, second], None));
        }
        // Re(a b*) = |(a + b)/2|² − |(a − b)/2|², and each of those has a model of its own for the gaps.
        let half = |sign: f64| {
            let values = Zip::from(first.data_k()).and(second.data_k()).map_collect(|a, b| 0.5 * (a + sign * b));
            self.filling(values.view(), &first.cell_weights())
        };
        let (sum, difference) = (half(1.0)?, half(-1.0)?);
        let filled = [&sum.values + &difference.values, sum.values - difference.values];
        let (each, across) = (&sum.unseen + &difference.unseen, sum.unseen - difference.unseen);
        Ok(self.measure(&[first, second], Some(Gaps { filled: &filled, unseen: &[&each, &each, &across] })))
    }

    fn has_gaps(&self) -> bool {
        self.grid.channel_count() < self.grid.slot_count()
    }

    /// The spectra of one cube, or across two.
    fn measure(&self, cubes: &[&Cube], gaps: Option<Gaps<'_>>) -> Spectra {
        let (values, nothing) = (cubes.iter().map(|cube| cube.data_k()).collect::<Vec<_>>(), Array2::zeros((0, 0)));
        let filled = |cube: usize| gaps.as_ref().map_or(&nothing, |gaps| &gaps.filled[cube]);
        let slots: Vec<_> = (0..cubes.len()).map(|cube| self.slots(&values[cube], filled(cube))).collect();
        let [by_slot, mut by_delay] = self.transform.products(&slots, &self.neighbours.adjacent);

        let mut coupling = self.delay_coupling.clone();
        if let Some(Gaps { unseen, .. }) = gaps {
            by_delay.values.axis_iter_mut(Axis(1)).zip(unseen).for_each(|(mut power, &unseen)| power += unseen);
            let [first, second] = by_delay.powers().map(|power| self.sum_of_cells(power));
            coupling = coupling_across_gaps(&coupling, &(2.0 * self.sum_of_cells(unseen[0].view()) / (first + second)));
        }
        let rows = self.row_states(&by_delay);
        let modes = Modes { powers: by_delay.powers(), is_measured: true, rows: &rows, row_coupling: coupling.view() };
        let (spherical, cylindrical) =
            self.bin(by_delay.cross(), self.neighbours.shell_errors(&self.shells, &modes), &modes);
        let angular = self.angular(by_slot.cross(), by_slot.powers(), &self.row_states(&by_slot));
        Spectra { spherical, cylindrical, angular }
    }

    fn sum_of_cells(&self, power: ArrayView2<f64>) -> Array1<f64> {
        weighted_sum(&power, &self.cell_weights).into()
    }

    fn row_states(&self, products: &Products) -> Vec<RowState> {
        let mut rows: Vec<_> =
            products.sky.iter().map(|sums| RowState { sky_fraction: sums.fraction(), coherence: 1.0 }).collect();
        if products.is_cross() {
            let ([first, second], cross) =
                (products.powers().map(|power| self.sum_of_cells(power)), self.sum_of_cells(products.cross()));
            for (row, squared) in rows.iter_mut().zip((&cross / first) * (&cross / second)) {
                row.coherence = if squared > 0.0 { squared.sqrt().min(1.0) } else { 0.0 };
            }
        }
        rows
    }

    /// Bins the products, in K², of values that have these powers. All are `[cell, slot]`.
    pub(crate) fn angular(
        &self,
        products_k2: ArrayView2<f64>,
        powers: [ArrayView2<f64>; 2],
        rows: &[RowState],
    ) -> Angular {
        let (freq_hz, coupling) = (self.grid.freq_hz(), Array2::ones((rows.len(), 1)));
        let powers = [powers[0].view(), powers[1].view()];
        let modes = Modes { powers, is_measured: true, rows, row_coupling: coupling.view() };
        let area = MK2_PER_K2 * self.grid.field().width_rad().powi(2);
        let scale: Vec<f64> =
            freq_hz.iter().map(|&freq_hz| area / self.footprint().sky_mean_square_at(freq_hz)).collect();
        let of_channels = |by_slot: Array2<f64>| {
            Array2::from_shape_fn((scale.len(), by_slot.ncols()), |(channel, ring)| {
                scale[channel] * by_slot[[self.grid.slots()[channel], ring]]
            })
        };
        Angular {
            multipole: self.ring_baselines.iter().map(|baseline| TAU * baseline).collect(),
            freq_mhz: freq_hz.iter().map(|freq_hz| freq_hz / 1e6).collect(),
            power: of_channels(self.annuli.mean(&products_k2)),
            power_err: of_channels(self.neighbours.ring_errors(&self.annuli, &modes)),
        }
    }
}

/// What the missing channels add to a measurement.
struct Gaps<'a> {
    /// Each cube's expected values there, `[gap, cell]`.
    filled: &'a [Array2<Complex64>],
    /// The power that each of the [`Products`] still lacks, `[cell, delay]`.
    unseen: &'a [&'a Array2<f64>],
}

/// Where the fraction m of a delay's power comes from the model for the gaps, only the rest is measured, and the
/// variance of a wide bin grows by 1 / (1 − m). One delay's does not: the model ties it to those around it.
fn coupling_across_gaps(coupling: &Array2<f64>, unseen_fractions: &Array1<f64>) -> Array2<f64> {
    if !unseen_fractions.iter().any(|&fraction| fraction > 0.0) {
        return coupling.clone();
    }
    let (old_reach, reach) = (coupling.ncols() / 2, (coupling.ncols() / 2).max(GAP_REACH));
    Array2::from_shape_fn((coupling.nrows(), 2 * reach + 1), |(row, lag)| {
        let own = (lag + old_reach).checked_sub(reach).and_then(|lag| coupling.get([row, lag])).copied().unwrap_or(0.0);
        let fraction = if unseen_fractions[row] > 0.0 { unseen_fractions[row].min(0.99) } else { 0.0 };
        let added = coupling.row(row).sum() * fraction / (1.0 - fraction) / (2 * reach) as f64;
        if lag == reach { own } else { own + added }
    })
}
