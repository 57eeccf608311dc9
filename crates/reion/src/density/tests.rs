use std::f64::consts::TAU;

use num_complex::Complex32;
use spinflip_cosmology::{Cosmology, LinearPower};
use spinflip_fourier::{Amplitudes, Bins, PowerEstimator, RealFft, signed_index};

use super::*;
use crate::BoxSettings;

/// The mean k and the power of each bin.
fn power_of(density: &Density, bins: &Bins) -> Vec<(f64, f64)> {
    let estimator = PowerEstimator::spherical(density.grid(), bins);
    let modes = RealFft::new(&density.grid().shape()).spectrum_of(density.overdensity());
    estimator.mean_k().iter().copied().zip(estimator.estimate(&modes)).collect()
}

#[test]
fn an_early_density_has_the_linear_power() {
    let settings = BoxSettings { side_mpc: 128.0, cells: 32, depth_cells: Some(48), ..BoxSettings::default() };
    let density = InitialConditions::draw(&settings, 1).unwrap().density_at(20.0).unwrap();
    let (linear, growth) = (LinearPower::new(&settings.cosmology), settings.cosmology.growth(20.0));
    for (k, power) in power_of(&density, &Bins::linear(0.15, 0.45, 9).unwrap()) {
        let ratio = power / (linear.power_mpc3(k) * growth * growth);
        assert!((ratio - 1.0).abs() < 0.05, "k = {k}: {ratio}");
    }
}

#[test]
fn halving_the_cells_leaves_the_power_of_the_training_range() {
    let (cosmology, side_mpc) = (Cosmology::default(), 48.0);
    let linear = LinearPower::new(&cosmology);
    let power = |[x, y, z]: [f64; 3]| linear.power_mpc3((x * x + y * y + z * z).sqrt());
    let finest = PeriodicBox::new([96; 3], [side_mpc; 3]).unwrap();
    let all: Vec<Complex32> = finest.random_modes(power, Amplitudes::Fixed, &mut spinflip_tasks::stream(1, "test", 0));
    let [fine, coarse] = [96, 48].map(|points| {
        let (grid, fft) = (PeriodicBox::new([points; 3], [side_mpc; 3]).unwrap(), RealFft::new(&[points; 3]));
        let mut modes = vec![Complex32::ZERO; fft.spectrum_len()];
        let widen = |index| signed_index(index, points).rem_euclid(96) as usize;
        grid.for_each_mode(&mut modes, |[i, j, l], _, mode| *mode = all[(widen(i) * 96 + widen(j)) * 49 + l]);
        let field = Array3::from_shape_vec([points; 3], fft.field_of(&mut modes)).unwrap();
        let initial = InitialConditions::from_linear(field.view(), side_mpc, Deposit::Corrected, &cosmology).unwrap();
        power_of(&initial.density_at(9.0).unwrap(), &Bins::logarithmic(0.17, 1.145, 6).unwrap())
    });
    for ((k, fine), (_, coarse)) in fine.into_iter().zip(coarse) {
        assert!((coarse / fine - 1.0).abs() < 0.04, "k = {k}: {}", coarse / fine);
    }
}

/// In one dimension the first order is exact: matter from q lies at q − (a/k) sin kq, and harmonic n of the density
/// has the amplitude 2 Jₙ(n a).
#[test]
fn a_plane_wave_collapses_as_zeldovich_found() {
    let (cosmology, k) = (Cosmology::default(), TAU / 64.0);
    let a = 2.0 * cosmology.growth(9.0);
    for axis in 0..3 {
        let mut shape = [8; 3];
        shape[axis] = 128;
        let along = |index: (_, _, _)| <[usize; 3]>::from(index)[axis] as f64;
        let linear = Array3::from_shape_fn(shape, |index| 2.0 * (k * (0.5 * along(index) - 0.25)).cos() as f32);
        let initial = InitialConditions::from_linear(linear.view(), shape[0] as f64, Deposit::Corrected, &cosmology);
        let density = initial.unwrap().density_at(9.0).unwrap();
        let field = density.view();
        for (n, expected) in [(1.0, a - a.powi(3) / 8.0), (2.0, a * a - a.powi(4) / 3.0)] {
            let terms = field.indexed_iter().map(|(index, &delta)| f64::from(delta) * (n * k * along(index)).cos());
            let found = 2.0 * terms.sum::<f64>() / field.len() as f64;
            assert!((found - expected).abs() < 2e-3, "axis {axis}, harmonic {n}: {found} for {expected}");
        }
    }
}

#[test]
fn fields_that_are_no_overdensity_are_refused() {
    let refusal = |field: &Array3<f32>| Density::new(field.view(), 32.0, 9.0).unwrap_err().to_string();
    assert!(refusal(&Array3::ones((8, 8, 8))).contains("mean of 1.0000"));
    assert!(refusal(&Array3::zeros((8, 8, 1))).contains("[8, 8, 1] cells"));
    for bad in [f32::NAN, f32::INFINITY, -1.5] {
        let mut field = Array3::zeros((8, 8, 8));
        field[[1, 2, 3]] = bad;
        assert!(refusal(&field).starts_with(&format!("cell [1, 2, 3] holds {bad}")));
    }
}
