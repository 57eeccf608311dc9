//! `cube`, `flag` and `pspec`.

use ndarray::s;
use serde_json::{Value, json};
use spinflip_formats::cube::{read_cube, write_cube};
use spinflip_formats::image::write_images;
use spinflip_gpr::mock::{Mock, MockSettings};
use spinflip_pspec::images::to_images;
use spinflip_radio::beam::Beam;
use spinflip_radio::cube::Cube;
use spinflip_radio::image::{Image, Unit};

use crate::support::{Scratch, locate};

const UNRECORDED: &str = "fixtures/cubes/cube_trim_before_v0.34.h5";

fn small() -> MockSettings {
    MockSettings { channels: 32, umax: 150.0, pixels: 32, ..MockSettings::default() }
}

fn save(scratch: &Scratch, name: &str, cube: &Cube) {
    write_cube(&scratch.path(name), cube).unwrap();
}

fn load(scratch: &Scratch, name: &str) -> Cube {
    read_cube(&scratch.path(name)).unwrap().half_plane().unwrap()
}

/// A folder with `data.h5`, `noise.h5` and `signal.h5`.
fn with_mock(settings: &MockSettings) -> (Scratch, Mock) {
    let (scratch, mock) = (Scratch::default(), settings.draw(1).unwrap());
    for (name, cube) in [("data.h5", &mock.data), ("noise.h5", &mock.noise), ("signal.h5", &mock.signal)] {
        save(&scratch, name, cube);
    }
    (scratch, mock)
}

fn numbers(value: &Value) -> Vec<f64> {
    serde_json::from_value(value.clone()).unwrap()
}

fn assert_same_values(found: &Cube, expected: &Cube) {
    found.grid().check_same(expected.grid()).unwrap();
    let largest = expected.data_k().fold(0.0, |most, value| value.norm().max(most));
    assert!((&found.data_k() - &expected.data_k()).iter().all(|change| change.norm() < 1e-9 * largest));
}

/// Writes the dirty images and PSFs that an imager would make of `cube`, as `NAME-0000-dirty.fits` and so on.
fn image(scratch: &Scratch, name: &str, cube: &Cube) {
    let (grid, weights) = (cube.grid(), cube.weights().unwrap());
    let [dirty, psfs] = [&cube.data_k() * &weights, weights.mapv(Into::into)]
        .map(|values| to_images(&cube.with_data(values).unwrap()).unwrap());
    for (channel, &slot) in grid.slots().iter().enumerate() {
        let (count, kelvin) = (weights.row(channel).sum(), grid.field().kelvin_per_jansky(grid.freq_hz()[channel]));
        for (kind, image, scale) in [("dirty", &dirty[slot], kelvin), ("psf", &psfs[slot], 1.0)] {
            let (pixels, visibility_count) = (&image.pixels / (2.0 * count * scale), Some(count));
            let image = Image { pixels, unit: Unit::JanskyPerBeam, visibility_count, ..image.clone() };
            write_images(&scratch.path(&format!("{name}-{slot:04}-{kind}.fits")), &[image]).unwrap();
        }
    }
}

#[test]
fn three_ways_to_remove_the_noise_find_the_signal_and_a_run_repeats_from_its_settings() {
    let settings = MockSettings { foreground_rms_k: 0.0, flagged: vec![9, 10], ..small() };
    let (scratch, mock) = with_mock(&settings);
    save(&scratch, "odd.h5", &settings.draw_nights(2, 1).unwrap()[1].data);
    for (out, how) in [("a", "--noise noise.h5"), ("b", "--cross odd.h5"), ("c", "--noise-from-channels")] {
        scratch.run(&format!("pspec data.h5 {how} --k-edges 0.3,0.5,0.8,1.2 --out {out}"));
        let result = scratch.result(out);
        let [k, value, error] = ["k", "delta2_mk2", "delta2_err_mk2"].map(|key| numbers(&result["spherical"][key]));
        assert!((0..3).all(|bin| (value[bin] - mock.truth.delta2_at(k[bin])).abs() < 3.5 * error[bin]), "{result:#}");
        assert!(out == "b" || (result["sefd_jy"].as_f64().unwrap() / 2500.0 - 1.0).abs() < 0.05, "{result:#}");
    }
    scratch.run("pspec --config a/settings.toml --threads 1 --out again");
    for table in ["spherical.csv", "cylindrical.csv", "angular.csv"] {
        assert_eq!(scratch.read(&format!("a/{table}")), scratch.read(&format!("again/{table}")));
    }
}

#[test]
fn each_band_has_a_result_of_its_own_under_the_selections() {
    let (scratch, _) = with_mock(&small());
    scratch.run("pspec signal.h5 --freq-range 138-139.9 --freq-range 140:142 --umin 80 --fov 3 --wedge 30 --out two");
    let parts = &scratch.result("two")["parts"];
    let (low, high) = (&parts["138-139.9MHz"], &parts["140-142MHz"]);
    assert_eq!((&low["channels"], &high["freq_range_mhz"]), (&json!(16), &json!([140.0, 141.875])));
    assert!(numbers(&low["baseline_range"])[0] >= 80.0 && low["field_deg"].as_f64().unwrap() < 3.3);
    assert_eq!(scratch.result("two/140-142MHz")["spherical"], high["spherical"]);
}

#[test]
fn the_beam_is_never_guessed_and_is_corrected_once_by_name_or_from_a_file() {
    let (scratch, mock) = with_mock(&small());
    scratch.refuses(&format!("pspec {UNRECORDED}"), &["v0.34.h5", "--beam", "ska-low", "lofar-hba", "nenufar", "none"]);
    scratch.refuses("pspec signal.h5 --beam ska", &["`ska`", "ska-low"]);
    scratch.refuses("pspec signal.h5 --beam absent.fits", &["absent.fits"]);

    let mut beam = to_images(&mock.signal).unwrap().remove(16);
    let (field, freq_hz) = (beam.field(), beam.freq_hz);
    for ((row, column), gain) in beam.pixels.indexed_iter_mut() {
        *gain = Beam::SKA_LOW.gain(field.offset_rad(column), field.offset_rad(row), freq_hz);
    }
    write_images(&scratch.path("beam.fits"), &[beam]).unwrap();
    let [named, read] = [("named", "SKA_low"), ("read", "beam.fits")].map(|(out, beam)| {
        scratch.run(&format!("pspec signal.h5 --beam {beam} --out {out}"));
        numbers(&scratch.result(out)["spherical"]["delta2_mk2"])[0]
    });
    assert!((read / named - 1.0).abs() < 0.01, "{read} against {named}");

    scratch.run(&format!("cube --cubes {UNRECORDED} --beam none --out corrected"));
    scratch.refuses("pspec corrected/cube.h5 --beam ska-low", &["cube.h5", "twice"]);
}

#[test]
fn bad_cubes_and_selections_exit_with_the_file_and_the_cause() {
    let (scratch, mock) = with_mock(&small());
    save(&scratch, "short.h5", &MockSettings { flagged: vec![3], ..small() }.draw(1).unwrap().noise);
    let mut bytes = std::fs::read(scratch.path("data.h5")).unwrap();
    scratch.write("cut.h5", &bytes[..bytes.len() / 2]);
    scratch.write("text.h5", "1,2,3");
    let value = mock.data.data_k()[[5, 0]].re.to_le_bytes();
    let place = bytes.windows(8).position(|window| window == value).unwrap();
    bytes[place..place + 8].copy_from_slice(&f64::NAN.to_le_bytes());
    scratch.write("nan.h5", bytes);
    for (line, causes) in [
        ("pspec absent.h5", &["absent.h5", "cannot be read"][..]),
        ("pspec cut.h5", &["cut.h5", "truncated"]),
        ("info cut.h5", &["cut.h5", "truncated"]),
        ("flag text.h5", &["text.h5", "not an HDF5 file"]),
        ("pspec nan.h5", &["nan.h5", "NaN", "channel 5"]),
        ("pspec data.h5 --noise short.h5", &["data.h5 and short.h5", "different grids", "31 channels"]),
        ("flag data.h5 short.h5", &["data.h5 and short.h5", "different grids"]),
        ("pspec data.h5 --umin 400", &["data.h5", "baseline range", "empty"]),
        ("cube --cubes data.h5 --umin 90 --umax 80", &["baseline range", "empty"]),
        ("pspec data.h5 --freq-range 138-138.3", &["data.h5", "too few channels"]),
        ("pspec data.h5 --noise noise.h5 --cross data.h5", &["only one"]),
        ("flag data.h5 --channels 0-31", &["data.h5", "every channel"]),
    ] {
        scratch.refuses(line, causes);
    }
}

#[test]
fn halves_of_images_give_data_and_noise_whatever_else_the_folder_holds() {
    let (scratch, settings) = (Scratch::default(), MockSettings { channels: 12, flagged: vec![4, 5], ..small() });
    let [even, odd] = settings.draw_nights(2, 1).unwrap().try_into().unwrap();
    image(&scratch, "even", &even.data);
    image(&scratch, "odd", &odd.data);
    std::fs::copy(scratch.path("even-0006-dirty.fits"), scratch.path("even-MFS-dirty.fits")).unwrap();
    let empty = Image { unit: Unit::JanskyPerBeam, ..to_images(&even.data).unwrap().remove(4) };
    write_images(&scratch.path("even-0004-dirty.fits"), &[empty]).unwrap();
    let listed = even.data.grid().slots().iter().rev().map(|slot| format!("even-{slot:04}-psf.fits\r\n"));
    scratch.write("psfs.txt", listed.collect::<String>());

    let halves = "--images even-*-dirty.fits --psfs psfs.txt --odd-images odd-*-dirty.fits --odd-psfs odd-*-psf.fits";
    scratch.run(&format!("cube {halves} --umax 150 --beam ska-low --integration-s 10 --out halves"));
    let (result, sum) = (scratch.result("halves"), &even.data.data_k() + &odd.data.data_k());
    assert_eq!(result["warnings"].as_array().unwrap().len(), 2, "{result:#}");
    assert!((result["sefd_jy"].as_f64().unwrap() / 2500.0 - 1.0).abs() < 0.06, "{result:#}");
    let data = load(&scratch, "halves/data.h5");
    assert_same_values(&data, &even.data.with_data(sum.mapv(|value| value / 2.0)).unwrap());
    assert_eq!(data.metadata.beam, Some(Beam::SKA_LOW));

    let mut narrow = spinflip_formats::image::read_images(&scratch.path("odd-0000-psf.fits")).unwrap();
    narrow[0].pixels = narrow[0].pixels.slice(s![2..30, 2..30]).to_owned();
    write_images(&scratch.path("narrow.fits"), &narrow).unwrap();
    scratch.write("cut.fits", &std::fs::read(scratch.path("odd-0000-psf.fits")).unwrap()[..5000]);
    for (psf, causes) in [
        ("narrow.fits", ["narrow.fits", "does not match"]),
        ("cut.fits", ["cut.fits", "truncated"]),
        ("odd-0001-psf.fits", ["odd-0000-dirty.fits", "no PSF"]),
        ("none-*.fits", ["none-*.fits", "no file matches"]),
    ] {
        scratch.refuses(&format!("cube --images odd-0000-dirty.fits --psfs {psf}"), &causes);
    }
}

#[test]
fn nights_fill_each_others_gaps_and_images_in_kelvin_are_not_converted_again() {
    let (scratch, mock) = with_mock(&small());
    save(&scratch, "gaps.h5", &MockSettings { flagged: vec![0, 7], ..small() }.draw(1).unwrap().data);
    scratch.run("cube --cubes gaps.h5 data.h5 --fits --out both");
    let both = load(&scratch, "both/cube.h5");
    assert_same_values(&both, &mock.data);
    assert_eq!([0, 1].map(|at| both.weights().unwrap()[[at, 0]] / mock.data.weights().unwrap()[[at, 0]]), [1.0, 2.0]);

    scratch.run("cube --images both/cube.fits --umax 150 --out again");
    assert_same_values(&load(&scratch, "again/cube.h5"), &mock.data);
    scratch.refuses("cube --images both/cube.fits --psfs both/cube.fits", &["cube.fits", "twice"]);
    let facts: Value = serde_json::from_str(&scratch.run("info both/cube.fits --json")).unwrap();
    assert_eq!([&facts["kind"], &facts["channels"], &facts["unit"]], [&json!("image"), &json!(32), &json!("K")]);
}

#[test]
fn interference_in_one_cube_is_flagged_in_all_and_the_mask_serves_again() {
    let (scratch, mock) = with_mock(&small());
    let mut values = mock.data.data_k().to_owned();
    values.row_mut(20).scaled_add(10.0.into(), &mock.noise.data_k().row(0));
    values.column_mut(30).scaled_add(10.0.into(), &mock.noise.data_k().column(0));
    save(&scratch, "data.h5", &mock.data.with_data(values).unwrap());
    scratch.run("flag data.h5 noise.h5 --channels 3,9-10 --cell -57,-43 --out clean");
    let result = scratch.result("clean");
    assert_eq!(result["flagged_channels"], json!([3, 9, 10, 20]));
    assert_eq!(result["flagged_cells"].as_array().unwrap().len(), 2);
    assert!(!load(&scratch, "clean/noise.h5").grid().lattice().contains(&mock.data.grid().lattice()[30]));

    scratch.run("flag signal.h5 --mask clean/mask.json --out same");
    assert_eq!(load(&scratch, "same/signal.h5").grid(), load(&scratch, "clean/data.h5").grid());
    scratch.refuses("flag data.h5 --out . --force", &["data.h5", "would replace it"]);
    assert!(scratch.run("info clean/mask.json").contains("mask"));
}

#[test]
fn info_counts_the_channels_and_cells_that_a_cube_stores() {
    let facts: Value = serde_json::from_str(&Scratch::default().run(&format!("info {UNRECORDED} --json"))).unwrap();
    assert_eq!([&facts["kind"], &facts["channels"], &facts["cells"]], [&json!("cube"), &json!(6), &json!(912)]);
}

#[test]
#[ignore = "needs the shared data folder"]
fn the_peers_images_give_its_cube() {
    let (scratch, folder) = (Scratch::default(), "shared/reference/ps_eor/fits");
    scratch.run(&format!("cube --images {folder}/*-dirty.fits --psfs {folder}/*-psf.fits --fov 4 --out cube"));
    let theirs = read_cube(&locate(&format!("{folder}/cube_trim_before.h5"))).unwrap();
    assert_same_values(&load(&scratch, "cube/cube.h5"), &theirs.half_plane().unwrap());
}
