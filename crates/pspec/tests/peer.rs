//! Agreement with ps_eor, the package that the SKA-Low paper used.

use std::f64::consts::{PI, TAU};
use std::path::{Path, PathBuf};

use num_complex::Complex64;
use serde_json::Value;
use spinflip_cosmology::Cosmology;
use spinflip_formats::cube::read_cube;
use spinflip_formats::image::read_images;
use spinflip_fourier::{Bins, Window};
use spinflip_pspec::images::{CubeSettings, Trim};
use spinflip_pspec::{Estimator, Settings, Weighting, noise};
use spinflip_radio::cube::Cube;

fn in_project(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path)
}

fn reference(name: &str) -> PathBuf {
    in_project("../shared/reference/ps_eor").join(name)
}

fn half_plane(path: &Path) -> Cube {
    read_cube(path).unwrap().half_plane().unwrap()
}

fn peer_settings(beam: &str) -> Settings {
    let k_edges = Some(Bins::logarithmic(0.06, 1.0, 8).unwrap());
    Settings { cosmology: Cosmology::planck15(), beam: Some(beam.into()), k_edges, ..Settings::default() }
}

#[test]
fn both_generations_of_cube_are_read_and_have_the_peers_normalisation() {
    let [new, old] =
        ["tukey", "v0.34"].map(|name| half_plane(&in_project(&format!("fixtures/cubes/cube_trim_before_{name}.h5"))));
    assert_eq!((old.grid().shape(), old.grid().field().pixels, old.metadata.integration_s), ((6, 456), 80, Some(10.0)));
    assert_eq!(old.grid(), new.grid());
    // The brightest source is 1 Jy at the phase centre, and the others average away.
    let mean_jy = old.data_k().row(0).mean().unwrap().re / old.grid().field().kelvin_per_jansky(138e6);
    assert!((mean_jy - 1.0).abs() < 0.03, "{mean_jy}");

    let estimator = Estimator::new(&new, &peer_settings("ska_low")).unwrap();
    let geometry = estimator.geometry();
    let ours = [geometry.mpc_h_per_rad, geometry.mpc_h_per_hz, estimator.footprint().sky_mean_square()];
    for (ours, theirs) in ours.into_iter().zip([6_422.878_339_87, 1.214_075_495_6e-5, 0.330_637_738_73]) {
        assert!((ours / theirs - 1.0).abs() < 1e-6, "{ours} against {theirs}");
    }
}

/// The conventions in which the two programs differ.
struct Conventions {
    /// The delays are multiples of 1 / (this many channel spacings), and the power is divided by this number.
    channels: usize,
    /// Subtracted from every value.
    offset: f64,
    /// Whether Δ² is taken from the bin's mean k and mean power, and not mode by mode.
    from_means: bool,
}

/// Δ² in mK² by a direct sum, on the estimator's geometry and normalisation.
fn direct_spectrum(cube: &Cube, settings: &Settings, conventions: Conventions) -> Vec<f64> {
    let (estimator, Conventions { channels, offset, from_means }) =
        (Estimator::new(cube, settings).unwrap(), conventions);
    let (grid, geometry, values) = (cube.grid(), estimator.geometry(), cube.data_k());
    let taper = settings.window.periodic(grid.channel_count());
    let mean_square = taper.iter().map(|taper| taper * taper).sum::<f64>() / taper.len() as f64;
    let scale = geometry.mpc_h_per_hz * grid.channel_spacing_hz()
        / (estimator.cell_variance_per_power() * mean_square * channels as f64);
    let exponent = match settings.weighting {
        Weighting::Squared => 2,
        Weighting::Linear => 1,
        Weighting::Uniform => 0,
    };
    let mut sums = vec![[0.0; 4]; estimator.k_edges().count()];
    for (cell, (&k_perp, weight)) in estimator.k_perp().iter().zip(cube.cell_weights()).enumerate() {
        for delay in 1..channels.div_ceil(2) {
            let turns = delay as f64 / channels as f64;
            let k_par = geometry.k_par(turns / grid.channel_spacing_hz());
            let k = k_perp.hypot(k_par);
            let Some(bin) = estimator.k_edges().index(k).filter(|_| estimator.kept_k_par(k_perp).contains(&k_par))
            else {
                continue;
            };
            let squared = |turns: f64| {
                let term = |slot: usize| {
                    taper[slot] * (values[[slot, cell]] - offset) * Complex64::cis(TAU * turns * slot as f64)
                };
                (0..taper.len()).map(term).sum::<Complex64>().norm_sqr()
            };
            let power = scale * squared(turns).midpoint(squared(-turns));
            sums[bin]
                .iter_mut()
                .zip([1.0, k, power, k.powi(3) * power])
                .for_each(|(sum, term)| *sum += weight.powi(exponent) * term);
        }
    }
    let delta2 = |[total, k, power, cubed]: [f64; 4]| {
        if from_means { (k / total).powi(3) * power / total } else { cubed / total }
    };
    sums.into_iter().map(|sums| delta2(sums) / (2.0 * PI * PI)).collect()
}

fn assert_close(ours: &[f64], theirs: &[f64], tolerance: f64) {
    let agree = |(a, b): (&f64, &f64)| (a / b - 1.0).abs() < tolerance || (a.is_nan() && b.is_nan());
    assert!(ours.len() == theirs.len() && ours.iter().zip(theirs).all(agree), "{ours:?} against {theirs:?}");
}

#[test]
#[ignore = "needs the shared data folder"]
fn one_direct_sum_gives_the_peers_spectra_under_its_conventions_and_ours_under_ours() {
    let expected: Value = serde_json::from_slice(&std::fs::read(reference("expected.json")).unwrap()).unwrap();
    let mut compared = 0;
    for case in expected["power_spectra"].as_array().unwrap() {
        let (name, theirs) = (case["cube"].as_str().unwrap(), &case["settings"]);
        if name.contains("flagged") || theirs["rmean_freqs"] == true {
            continue;
        }
        let settings = Settings {
            window: theirs["window_fct"].as_str().unwrap().parse().unwrap(),
            wedge_deg: theirs["filter_wedge_theta"].as_f64().unwrap_or(0.0),
            k_par_min: theirs["filter_kpar_min"].as_f64().unwrap_or(0.0),
            weighting: match (theirs["weights_by_default"].as_bool(), theirs["psf_weights_square"].as_bool()) {
                (Some(false), _) => Weighting::Uniform,
                (_, Some(false)) => Weighting::Linear,
                _ => Weighting::Squared,
            },
            ..peer_settings(theirs["primary_beam"].as_str().unwrap())
        };
        let cube = half_plane(&reference(name));
        let (channels, mean) = (cube.grid().channel_count(), cube.data_k().mean().unwrap().re);
        let stored: Vec<f64> =
            case["delta2"].as_array().unwrap().iter().map(|k2| 1e6 * k2.as_f64().unwrap_or(f64::NAN)).collect();
        let as_peer =
            direct_spectrum(&cube, &settings, Conventions { channels: channels - 1, offset: mean, from_means: true });
        assert_close(&as_peer, &stored, 1e-5);
        let ours = Estimator::new(&cube, &settings).unwrap().spectra(&cube).unwrap().spherical.delta2_mk2;
        assert_close(
            &ours,
            &direct_spectrum(&cube, &settings, Conventions { channels, offset: 0.0, from_means: false }),
            1e-8,
        );
        compared += 1;
    }
    assert_eq!(compared, 7);
}

#[test]
#[ignore = "needs the shared data folder"]
fn seven_flagged_channels_move_no_bin_and_the_noise_has_its_sefd() {
    for name in ["data", "noise"] {
        let [whole, flagged] = ["", "_flagged"].map(|suffix| {
            let cube = half_plane(&reference(&format!("{name}{suffix}.h5")));
            let sefd_jy = noise::sefd_jy(&if name == "noise" {
                cube.clone()
            } else {
                noise::channel_differences(&cube).unwrap()
            });
            assert_close(&[sefd_jy.unwrap().unwrap()], &[2500.0], 0.02);
            Estimator::new(&cube, &peer_settings("ska-low")).unwrap().spectra(&cube).unwrap().spherical
        });
        for bin in 0..8 {
            let shift = (flagged.delta2_mk2[bin] - whole.delta2_mk2[bin]) / whole.delta2_err_mk2[bin];
            assert!(shift.abs() < 1.5, "{name}, bin {bin}: {shift} sigma");
        }
    }
}

#[test]
#[ignore = "needs the shared data folder"]
fn images_give_the_peers_cubes() {
    let usual =
        CubeSettings { selection: Settings { fov_deg: Some(4.0), ..Settings::default() }, ..CubeSettings::default() };
    let cases = [
        ("before", usual.clone()),
        ("before_v0.34", usual.clone()),
        ("before_tukey", CubeSettings { image_window: Window::Tukey(0.2), ..usual.clone() }),
        ("after", CubeSettings { trim: Trim::After, ..usual }),
    ];
    for (name, settings) in cases {
        let [images, psfs] = ["dirty", "psf"].map(|kind| {
            let names = (0..6).map(|channel| format!("fits/sim-000{channel}-{kind}.fits"));
            names
                .map(|name| settings.transform(&name, read_images(&reference(&name)).unwrap().remove(0)).unwrap())
                .collect::<Vec<_>>()
        });
        let (ours, theirs) = (
            settings.assemble(&images, &psfs).unwrap().cube,
            half_plane(&reference(&format!("fits/cube_trim_{name}.h5"))),
        );
        ours.grid().check_same(theirs.grid()).unwrap();
        assert_eq!(ours.metadata.window, theirs.metadata.window);
        let largest = |values: ndarray::Array2<f64>| values.fold(0.0, |most, value| value.abs().max(most));
        let errors = [
            largest((&ours.data_k() - &theirs.data_k()).mapv(Complex64::norm))
                / largest(theirs.data_k().mapv(Complex64::norm)),
            largest(&ours.weights().unwrap() / &theirs.weights().unwrap() - 1.0),
        ];
        println!("{name}: {errors:?}");
        assert!(errors.iter().all(|error| *error < 1e-5), "{name}: {errors:?}");
    }
}
