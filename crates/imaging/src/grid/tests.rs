use std::f64::consts::TAU;

use proptest::prelude::*;
use rand::RngExt;
use spinflip_radio::constants::SPEED_OF_LIGHT_M_S;

use super::*;

/// `exp(+2πi (u l + v m + w (n − 1)))` for each sample at one pixel; 0 for samples beyond the grid.
pub(crate) fn fringes(field: Field, coverage: Coverage<'_>, (y, x): (usize, usize)) -> Vec<Complex64> {
    let (l, m) = (-field.offset_rad(x), field.offset_rad(y));
    let depth = (0.5 * (-l * l - m * m).ln_1p()).exp_m1();
    let fringe = |uvw_m: &[f64; 3], freq_hz: f64| {
        let [u, v, w] = uvw_m.map(|x| x * freq_hz / SPEED_OF_LIGHT_M_S);
        let held = u.abs().max(v.abs()) * field.pixel_rad < 0.5;
        if held { Complex64::cis(TAU * (u * l + v * m + w * depth)) } else { Complex64::ZERO }
    };
    coverage.uvw_m.iter().flat_map(|uvw| coverage.freq_hz.iter().map(move |&freq_hz| fringe(uvw, freq_hz))).collect()
}

struct Case {
    field: Field,
    uvw_m: Vec<[f64; 3]>,
    freq_hz: Vec<f64>,
    values: Vec<Complex64>,
    image: Array2<f64>,
}

impl Case {
    /// Noise on baselines that fill the grid and pass its edge, with `|w|` up to `depth` times that edge.
    fn new(seed: u64, pixels: usize, width_rad: f64, depth: f64, rows: usize, channels: usize) -> Self {
        let mut random = spinflip_tasks::stream(seed, "test", 0);
        let mut draw = || random.random_range(-1.0..1.0);
        let field = Field { pixels, pixel_rad: width_rad / pixels as f64 };
        let edge_m = uv_limit(field) * SPEED_OF_LIGHT_M_S / 150e6;
        Self {
            field,
            uvw_m: (0..rows).map(|_| [1.0, 1.0, depth].map(|scale| draw() * scale * edge_m)).collect(),
            freq_hz: (0..channels).map(|channel| 150e6 + 1e6 * channel as f64).collect(),
            values: (0..rows * channels).map(|_| Complex64::new(draw(), draw())).collect(),
            image: Array2::from_shape_simple_fn((pixels, pixels), draw),
        }
    }

    fn coverage(&self) -> Coverage<'_> {
        Coverage { uvw_m: &self.uvw_m, freq_hz: &self.freq_hz }
    }

    /// The relative rms errors of gridding and degridding against direct sums.
    fn errors(&self, gridder: &Gridder) -> [f64; 2] {
        let mut predicted = vec![Complex64::ZERO; self.values.len()];
        let dirty = Array2::from_shape_fn(self.image.dim(), |pixel| {
            let fringes = fringes(self.field, self.coverage(), pixel);
            predicted.iter_mut().zip(&fringes).for_each(|(sum, fringe)| *sum += fringe * self.image[pixel]);
            fringes.iter().zip(&self.values).map(|(fringe, value)| (value * fringe.conj()).re).sum::<f64>()
        });
        let gridded = &gridder.grid(self.coverage(), &[&self.values])[0];
        let degridded = gridder.degrid(self.coverage(), self.image.view());
        let misfit: f64 = degridded.iter().zip(&predicted).map(|(a, b)| (a - b).norm_sqr()).sum();
        let power: f64 = predicted.iter().map(Complex64::norm_sqr).sum();
        [((gridded - &dirty).pow2().sum() / dirty.pow2().sum()).sqrt(), (misfit / power).sqrt()]
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 60, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn both_directions_match_direct_sums(
        seed in 0u64..1000,
        pixels in 4usize..50,
        width_rad in 0.01..1.3,
        depth in prop_oneof![Just(0.0), 0.0..2.0],
        channels in 1usize..24,
        digits in 1.0..12.0,
    ) {
        let (case, accuracy) = (Case::new(seed, pixels, width_rad, depth, 10 + 200 / channels, channels), 0.1f64.powf(digits));
        let errors = case.errors(&Gridder::new(case.field, accuracy).unwrap());
        prop_assert!(errors.iter().all(|&error| error < accuracy), "{errors:?} at {accuracy:e}");
    }

    #[test]
    fn degridding_is_the_adjoint_of_gridding(seed in 0u64..1000, pixels in 2usize..80, digits in 2.0..9.0) {
        let case = Case::new(seed, pixels, 0.4, 1.0, 100, 5);
        let gridder = Gridder::new(case.field, 0.1f64.powf(digits)).unwrap().in_double_precision();
        let dirty = &gridder.grid(case.coverage(), &[&case.values])[0];
        let predicted = gridder.degrid(case.coverage(), case.image.view());
        let in_uv: f64 = predicted.iter().zip(&case.values).map(|(a, b)| (a.conj() * b).re).sum();
        let scale = (dirty.pow2().sum() * case.image.pow2().sum()).sqrt();
        prop_assert!(((dirty * &case.image).sum() - in_uv).abs() < 1e-10 * scale);
    }
}

#[test]
fn the_ends_of_each_precision_reach_their_accuracy() {
    let mut case = Case::new(1, 40, 0.5, 1.0, 100, 4);
    case.freq_hz.swap(1, 3);
    for accuracy in [1e-1, 1e-4, 1e-5, 1e-6, 1e-12] {
        let errors = case.errors(&Gridder::new(case.field, accuracy).unwrap());
        assert!(errors.iter().all(|&error| error < accuracy), "{errors:?} at {accuracy:e}");
    }
}

#[test]
fn crowded_tiles_and_shared_cells_match_direct_sums_beside_sparse_ones() {
    let mut case = Case::new(6, 24, 0.6, 2.0, 120, 24);
    for uvw_m in &mut case.uvw_m[30..] {
        *uvw_m = [0.1 * uvw_m[0], 0.1 * uvw_m[1], uvw_m[2]];
    }
    for accuracy in [1e-4, 1e-6, 1e-11] {
        let errors = case.errors(&Gridder::new(case.field, accuracy).unwrap());
        assert!(errors.iter().all(|&error| error < accuracy), "{errors:?} at {accuracy:e}");
    }
}

#[test]
fn a_source_in_the_corner_is_predicted_to_the_accuracy() {
    let mut case = Case::new(2, 64, 0.3, 1.0, 300, 1);
    case.image.fill(0.0);
    case.image[[0, 0]] = 1.0;
    for accuracy in [1e-3, 1e-4, 1e-5, 1e-7] {
        assert!(case.errors(&Gridder::new(case.field, accuracy).unwrap())[1] < accuracy);
    }
}

#[test]
fn a_million_equal_samples_add_up_in_single_precision() {
    let case = Case::new(3, 32, 0.1, 1.0, 1, 1);
    let (uvw_m, ones) = (vec![[31.0, -17.0, 5.0]; 1_000_000], vec![Complex32::ONE; 1_000_000]);
    let image =
        &Gridder::new(case.field, 1e-4).unwrap().grid(Coverage { uvw_m: &uvw_m, ..case.coverage() }, &[&ones])[0];
    let one = Coverage { uvw_m: &uvw_m[..1], ..case.coverage() };
    let exact = Array2::from_shape_fn(image.dim(), |pixel| fringes(case.field, one, pixel)[0].re);
    let error = ((image / 1e6 - &exact).pow2().sum() / exact.pow2().sum()).sqrt();
    assert!(error < 1e-4, "{error:e}");
}

#[test]
fn streams_do_not_mix_and_threads_do_not_matter() {
    let case = Case::new(4, 96, 0.3, 1.0, 40_000, 2);
    let gridder = Gridder::new(case.field, 1e-4).unwrap();
    let doubled: Vec<_> = case.values.iter().map(|value| value * -2.0).collect();
    let [one, three] = [1, 3].map(|threads| {
        rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap().install(|| {
            (
                gridder.grid(case.coverage(), &[&case.values, &doubled]),
                gridder.degrid(case.coverage(), case.image.view()),
            )
        })
    });
    assert!(one == three);
    assert_eq!(&one.0[0] * -2.0, one.0[1]);
}

#[test]
fn baselines_that_are_not_numbers_are_left_out() {
    let mut case = Case::new(5, 16, 0.1, 1.0, 3, 2);
    case.uvw_m = vec![[f64::NAN, 0.0, 0.0], [0.0, 0.0, f64::INFINITY], [0.0, 1e300, 0.0]];
    let gridder = Gridder::new(case.field, 1e-6).unwrap();
    assert!(gridder.grid(case.coverage(), &[&case.values])[0].iter().all(|&pixel| pixel == 0.0));
    assert_eq!(gridder.degrid(case.coverage(), case.image.view()), [Complex64::ZERO; 6]);
}

#[test]
fn a_field_past_the_horizon_is_refused() {
    let result = Gridder::new(Field { pixels: 100, pixel_rad: 0.0142 }, 1e-4);
    assert!(matches!(result, Err(ImagingError::PastHorizon { .. })));
}
