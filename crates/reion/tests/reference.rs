//! Agreement with 21cmFAST 4.1.1. The ignored tests read its larger outputs from `../shared`.

use std::path::{Path, PathBuf};

use ndarray::{Array1, Array2, Array3, Axis, s};
use spinflip_reion::{
    BoxSettings, Density, Deposit, ExcursionSet, InitialConditions, Model, Spectra, SpectraJob, SpectraSettings,
};
use spinflip_tasks::Silent;

fn in_root(folder: &str, name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(folder).join(name)
}

fn shared(name: &str) -> PathBuf {
    in_root("../shared/reference/21cmfast", name)
}

fn field(path: PathBuf) -> Array3<f32> {
    ndarray_npy::read_npy(path).unwrap()
}

fn table(name: &str) -> Vec<Array1<f64>> {
    let text = std::fs::read_to_string(shared(name)).unwrap();
    text.lines().skip(1).map(|line| line.split(',').map(|cell| cell.parse().unwrap()).collect()).collect()
}

fn reference_density() -> Density {
    Density::new(field(shared("density_z9.npy")).view(), 256.0, 9.0).unwrap()
}

fn spectra_on(density: Density, models: Vec<Model>) -> Spectra {
    let job = SpectraJob::new(&SpectraSettings::default(), Some(density), Some(models), 0, &Silent).unwrap();
    spinflip_tasks::run(&job, &Silent).unwrap()
}

fn largest(values: impl IntoIterator<Item = f64>) -> f64 {
    values.into_iter().map(f64::abs).max_by(f64::total_cmp).unwrap()
}

#[test]
fn the_second_order_density_equals_21cmfast() {
    let [linear, expected] =
        ["lpt_linear_z0.npy", "lpt_density_z9.npy"].map(|name| field(in_root("fixtures/21cmfast", name)));
    let cosmology = BoxSettings::default().cosmology;
    let initial = InitialConditions::from_linear(linear.view(), 48.0, Deposit::Like21cmFast, &cosmology).unwrap();
    let density = initial.density_at(9.0).unwrap();
    let worst = largest(density.overdensity().iter().zip(&expected).map(|(ours, theirs)| f64::from(ours - theirs)));
    println!("largest difference in overdensity: {worst:.1e}");
    assert!(worst < 1e-5);
}

#[test]
#[ignore = "reads ../shared"]
fn four_hundred_models_equal_21cmfast() {
    let expected = table("spectra.csv");
    let models = expected.iter().map(|row| Model::from_values(std::array::from_fn(|column| row[column])));
    let spectra = spectra_on(reference_density(), models.collect());
    assert_eq!(spectra.rows.len(), 400);
    assert!(table("k_bins.csv").iter().map(|bin| bin[4] as u64).eq(spectra.modes.iter().copied()));

    let pairs = || spectra.rows.iter().zip(&expected);
    let neutral = largest(pairs().map(|(ours, theirs)| ours.mean_xhi - theirs[6]));
    let mut worst_bins: Vec<f64> = (pairs().filter(|(_, theirs)| theirs[6] > 0.01))
        .map(|(ours, theirs)| largest(ours.delta2_mk2.iter().zip(theirs.slice(s![9..])).map(|(a, b)| a / b - 1.0)))
        .collect();
    worst_bins.sort_by(f64::total_cmp);
    let (count, within) = (worst_bins.len(), worst_bins.partition_point(|&worst| worst < 0.01));
    let (median, most) = (worst_bins[count / 2], worst_bins[count - 1]);
    println!(
        "mean x_HI within {neutral:.1e}; {within} of {count} within 1%; worst bin: median {median:.1e}, most {most:.1e}"
    );
    assert!(neutral < 0.002 && within as f64 >= 0.95 * count as f64);
}

#[test]
#[ignore = "reads ../shared"]
fn the_fiducial_box_equals_21cmfast_cell_by_cell() {
    let set = ExcursionSet::new(reference_density(), &BoxSettings::default().cosmology, 15.0).unwrap();
    let ours = set.coeval(&Model::default()).unwrap();
    let differing =
        |ours: Array3<f32>, name, limit| (ours - field(shared(name))).iter().filter(|x| x.abs() > limit).count();
    let cells = [
        differing(ours.neutral_fraction, "xhi_fiducial.npy", 0.002),
        differing(ours.brightness_mk, "tb_fiducial.npy", 0.1),
    ];
    println!("cells of 262,144 that differ in x_HI and in T_b: {cells:?}");
    assert!(cells.iter().all(|&count| count < 100));
}

/// 21cmFAST's random numbers are its own, so its one history is compared with the scatter of several of ours.
#[test]
#[ignore = "reads ../shared"]
fn the_fiducial_history_lies_within_sample_variance() {
    let expected = table("fiducial_history.csv");
    let volume =
        BoxSettings { cells: 64, deposit: Deposit::Like21cmFast, fixed_amplitudes: false, ..Default::default() };
    let seeds = 8;
    // For each redshift and seed: x_HI, then ln Δ² in each bin.
    let mut found = vec![Array2::zeros((seeds, 13)); expected.len()];
    for seed in 0..seeds {
        let initial = InitialConditions::draw(&volume, seed as u64).unwrap();
        for (draws, epoch) in found.iter_mut().zip(&expected) {
            let row = spectra_on(initial.density_at(epoch[0]).unwrap(), vec![Model::default()]).rows.remove(0);
            draws[[seed, 0]] = row.mean_xhi;
            draws.slice_mut(s![seed, 1..]).assign(&Array1::from(row.delta2_mk2).ln());
        }
    }
    for (draws, epoch) in found.iter().zip(&expected) {
        let theirs: Array1<f64> = [epoch[1]].into_iter().chain(epoch.slice(s![4..]).ln()).collect();
        let (mean, sd) = (draws.mean_axis(Axis(0)).unwrap(), draws.std_axis(Axis(0), 1.0));
        let sigmas = (&theirs - &mean) / &sd;
        let rms = sigmas.slice(s![1..]).pow2().mean().unwrap().sqrt();
        println!(
            "z = {}: x_HI {:.5} ± {:.5} against {:.5}; Δ² off by {rms:.2} σ rms",
            epoch[0], mean[0], sd[0], theirs[0]
        );
        assert!(sigmas[0].abs() < 3.0 && rms < 2.0, "{sigmas:.1}");
    }
}
