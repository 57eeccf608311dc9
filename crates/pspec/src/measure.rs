//! The spectra of a cube, or of two, with their errors.

use std::f64::consts::TAU;

use ndarray::{Array1, Array2, ArrayView2, Axis, Zip, aview1};
use num_complex::Complex64;
use spinflip_radio::cube::Cube;

use crate::binning::Binning;
use crate::estimator::MK2_PER_K2;
use crate::variance::{Modes, RowState};
use crate::{Angular, Cylindrical, Estimator, PspecError, Spectra, Spherical};

/// The delays to each side over which the model for the gaps pools its estimate of the power.
const GAP_REACH: usize = 3;

impl Estimator {
    /// The spectra of a cube on the estimator's grid. The errors are the scatter among Gaussian cubes like it.
    /// Flagged channels are filled from the rest, and the power that the filling lacks is put back.
    pub fn spectra(&self, cube: &Cube) -> Result<Spectra, PspecError> {
        self.grid.check_same(cube.grid())?;
        let (delays, unseen) = self.transform_across_gaps(cube.data_k(), &cube.cell_weights())?;
        let power = self.fold(&delays) + &unseen;
        let (spherical, cylindrical) = self.bin_measured(&power, [&power, &power], &unseen, &[delays]);
        Ok(Spectra { spherical, cylindrical, angular: self.angular(&[cube.data_k()]) })
    }

    /// The real part of the cross spectra of two cubes, to which noise that they do not share adds no bias.
    pub fn cross_spectra(&self, first: &Cube, second: &Cube) -> Result<Spectra, PspecError> {
        self.grid.check_same(first.grid())?;
        self.grid.check_same(second.grid())?;
        // Re(a b*) = |(a + b)/2|² − |(a − b)/2|², and each of those has a model of its own for the gaps.
        let half = |sign: f64| {
            let values = Zip::from(first.data_k()).and(second.data_k()).map_collect(|a, b| 0.5 * (a + sign * b));
            self.transform_across_gaps(values.view(), &first.cell_weights())
        };
        let ((sum, unseen_sum), (difference, unseen_difference)) = (half(1.0)?, half(-1.0)?);
        let cross = self.fold(&sum) + &unseen_sum - self.fold(&difference) - &unseen_difference;
        let unseen = unseen_sum + unseen_difference;
        let delays = [&sum + &difference, sum - difference];
        let powers = delays.each_ref().map(|delays| self.fold(delays) + &unseen);
        let (spherical, cylindrical) = self.bin_measured(&cross, powers.each_ref(), &unseen, &delays);
        Ok(Spectra { spherical, cylindrical, angular: self.angular(&[first.data_k(), second.data_k()]) })
    }

    fn bin_measured(
        &self,
        cross: &Array2<f64>,
        powers: [&Array2<f64>; 2],
        unseen: &Array2<f64>,
        delays: &[Array2<Complex64>],
    ) -> (Spherical, Cylindrical) {
        let slots = self.grid.slot_count();
        let sky_fraction = |row: usize| {
            self.neighbours
                .sky_fraction(delays.iter().flat_map(|delays| [delays.row(row + 1), delays.row(slots - 1 - row)]))
        };
        let rows = self.row_states(cross, powers, sky_fraction);
        let weights = aview1(&self.cell_weights);
        let total = (powers[0].dot(&weights) + powers[1].dot(&weights)) / 2.0;
        let coupling = coupling_across_gaps(&self.delay_coupling, &(unseen.dot(&weights) / total));
        let powers = [powers[0].view(), powers[1].view()];
        self.bin(cross.view(), &Modes { powers, is_measured: true, rows: &rows, row_coupling: coupling.view() })
    }

    fn row_states(
        &self,
        cross: &Array2<f64>,
        powers: [&Array2<f64>; 2],
        sky_fraction: impl Fn(usize) -> f64,
    ) -> Vec<RowState> {
        let [cross, first, second] = [cross, powers[0], powers[1]].map(|power| power.dot(&aview1(&self.cell_weights)));
        let state = |row: usize| {
            let scale = first[row].sqrt() * second[row].sqrt();
            RowState {
                sky_fraction: sky_fraction(row),
                coherence: if scale > 0.0 { (cross[row].abs() / scale).min(1.0) } else { 0.0 },
            }
        };
        (0..cross.len()).map(state).collect()
    }

    /// Of one cube's values, or across two.
    fn angular(&self, values: &[ArrayView2<Complex64>]) -> Angular {
        let powers: Vec<Array2<f64>> = values.iter().map(|values| values.mapv(|value| value.norm_sqr())).collect();
        let (first, second) = (&powers[0], &powers[powers.len() - 1]);
        let products = values.get(1).map(|other| Zip::from(values[0]).and(other).map_collect(|a, b| (a * b.conj()).re));
        let cross = products.as_ref().unwrap_or(first);
        let sky_fraction = |row| self.neighbours.sky_fraction(values.iter().map(|values| values.row(row)));
        let rows = self.row_states(cross, [first, second], sky_fraction);
        let coupling = Array2::ones((rows.len(), 1));
        let modes = Modes {
            powers: [first.view(), second.view()],
            is_measured: true,
            rows: &rows,
            row_coupling: coupling.view(),
        };
        self.bin_angular(cross.view(), &modes)
    }

    /// Bins products of values in K², `[channel, cell]`.
    pub(crate) fn bin_angular(&self, products_k2: ArrayView2<f64>, modes: &Modes) -> Angular {
        let (freq_hz, rings) = (self.grid.freq_hz(), self.ring_baselines.len());
        let mut binning =
            Binning::new(1, &self.cell_weights, rings, |_, cell| self.cell_rings[cell]).repeated(freq_hz.len());
        let area = MK2_PER_K2 * self.grid.field().width_rad().powi(2);
        let scale: Array1<f64> =
            freq_hz.iter().map(|&freq_hz| area / self.footprint().sky_mean_square_at(freq_hz)).collect();
        binning.shares *= &scale.insert_axis(Axis(1));
        Angular {
            multipole: self.ring_baselines.iter().map(|baseline| TAU * baseline).collect(),
            freq_mhz: freq_hz.iter().map(|freq_hz| freq_hz / 1e6).collect(),
            power: self.by_ring(binning.mean(products_k2)),
            power_err: self.by_ring(self.neighbours.ring_errors(&binning, modes)),
        }
    }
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
