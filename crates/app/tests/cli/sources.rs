//! `spinflip sources`.

use ndarray::{Array2, Array3, Axis};
use spinflip_formats::fits::{Header, Precision, write_image};

use crate::support::{Scratch, locate};

/// Two sources in 90 rows and 120 columns, through a round beam of 5 pixels.
fn pixels(scale: f64) -> Array2<f64> {
    let blob = |dx: f64, dy: f64, width: f64| 0.5f64.powf(4.0 * (dx * dx + dy * dy) / (width * width));
    Array2::from_shape_fn((90, 120), |(row, column)| {
        let (x, y) = (column as f64, row as f64);
        if x > 110.0 {
            f64::NAN
        } else {
            scale * (2.0 * blob(x - 20.0, y - 30.5, 5.0) + 0.25 * blob(x - 80.0, y - 60.0, 10.0))
        }
    })
}

/// The first of two cards of one keyword counts, so `first` overrides these.
fn header(first: Header, projection: &str) -> Header {
    let [ra, dec] = ["RA---", "DEC--"].map(|axis| format!("{axis}{projection}"));
    let axes =
        [(&*ra, "deg", [-40.0, 10.0, -0.02]), (&*dec, "deg", [70.5, 50.0, 0.02]), ("FREQ", "MHz", [1.0, 100.0, 10.0])];
    first.with_world_axes(&axes).with_number("BMAJ", 0.1).with_number("BMIN", 0.1)
}

fn write(scratch: &Scratch, header: &Header, planes: &[Array2<f64>]) {
    let cube: Array3<f64> =
        ndarray::stack(Axis(0), &planes.iter().map(|plane| plane.view()).collect::<Vec<_>>()).unwrap();
    write_image(&scratch.path("image.fits"), header, cube.view().into_dyn(), Precision::Double).unwrap();
}

fn rows(text: &str, separator: char) -> Vec<Vec<f64>> {
    text.lines()
        .skip(1)
        .map(|line| line.split(separator).map(|cell| cell.parse().unwrap_or(f64::NAN)).collect())
        .collect()
}

fn catalogue(scratch: &Scratch, arguments: &str) -> Vec<Vec<f64>> {
    scratch.run(&format!("sources {arguments} --out found --force"));
    rows(&scratch.read("found/sources.csv"), ',')
}

#[test]
fn positions_are_those_of_astropy_in_every_projection() {
    let scratch = Scratch::default();
    let with =
        |cards: &[(&str, f64)]| cards.iter().fold(Header::new(), |header, card| header.with_number(card.0, card.1));
    let cases = [
        (with(&[]), "SIN", [8.1323927, 49.2047415]),
        (with(&[("PV2_1", 0.3), ("PV2_2", -0.5)]), "SIN", [8.1236462, 49.2137493]),
        (with(&[]), "NCP", [8.1329793, 49.1892091]),
        (with(&[("CROTA2", 25.0)]), "TAN", [8.8227801, 48.7716762]),
        (with(&[("PC1_1", 0.8), ("PC1_2", 0.6), ("PC2_1", -0.6), ("PC2_2", 0.8)]), "ZEA", [9.2312384, 48.6413704]),
        (
            with(&[("CD1_1", -0.016), ("CD1_2", 0.012), ("CD2_1", 0.012), ("CD2_2", 0.016)]),
            "ARC",
            [7.7491550, 50.0862603],
        ),
        (with(&[("LONPOLE", 150.0)]), "STG", [8.9899831, 48.7100965]),
        (with(&[("CRVAL2", 90.0)]), "SIN", [132.5925815, 88.5518127]),
    ];
    for (first, projection, expected) in cases {
        write(&scratch, &header(first, projection), &[pixels(1.0)]);
        let found = catalogue(&scratch, "image.fits");
        assert_eq!(found.len(), 2);
        assert!((0..2).all(|axis| f64::abs(found[0][axis] - expected[axis]) < 1e-6), "{projection}: {found:?}");
    }
}

#[test]
fn a_cube_gives_indices_and_the_simulator_reads_the_catalogue() {
    let scratch = Scratch::default();
    let planes = [pixels(1000.0), pixels(f64::NAN), pixels(1000.0 / 1.2)];
    write(&scratch, &header(Header::new().with_text("BUNIT", "mJy/beam"), "SIN"), &planes);
    let found = catalogue(&scratch, "image.fits");
    for (row, flux_jy) in found.iter().zip([2.0, 1.0]) {
        assert!((row[2] * row[3] / 100e6 - flux_jy).abs() < 1e-4 && (row[4] + 1.0).abs() < 1e-3, "{row:?}");
    }
    assert!(found[0][5] == 0.0 && (found[1][6] / (72.0 * 75f64.sqrt()) - 1.0).abs() < 0.01);
    let read = spinflip_formats::catalogue::read(&scratch.path("found/sources.csv")).unwrap().sources;
    assert!((read[1].spectrum.flux_jy(120e6) * 1.2 - 1.0).abs() < 1e-4 && read[0].shape.is_none());
    assert!((read[1].shape.unwrap().minor_rad.to_degrees() * 3600.0 - found[1][6]).abs() < 1e-6);
    scratch.run("simulate --sky found/sources.csv --steps 1 --channels 1 --dry-run");

    // The sources lie 1.45° and 2.43° from the reference pixel, and this beam is 3.4° wide at 100 MHz.
    let corrected = catalogue(&scratch, "image.fits --beam gaussian:50 --beam-cut 0.3");
    assert_eq!(corrected.len(), 1);
    let [_, _, flux_jy, reference_hz, index, ..] = corrected[0][..] else { panic!("columns are missing") };
    for (freq_hz, apparent_jy) in [(100e6, 2.0), (120e6, 2.0 / 1.2)] {
        let widths = 1.22f64.hypot(0.78).to_radians() * 50.0 * freq_hz / 299_792_458.0;
        let seen_jy = flux_jy * (freq_hz / reference_hz).powf(index) * 0.5f64.powf(4.0 * widths * widths);
        assert!((seen_jy / apparent_jy - 1.0).abs() < 1e-4, "{corrected:?}");
    }
}

#[test]
fn unfit_images_and_settings_are_refused_with_the_cause() {
    let (scratch, plain) = (Scratch::default(), Header::new);
    let cases = [
        (plain(), "AIT", "the projection is `AIT`"),
        (plain(), "TAN-SIP", "the projection is `TAN-SIP`"),
        (plain().with_text("CTYPE1", "GLON-SIN"), "SIN", "GLON-SIN"),
        (plain().with_text("BUNIT", "Jy/pixel"), "SIN", "restored images"),
        (plain().with_text("RADESYS", "FK4"), "SIN", "J2000"),
        (plain().with_number("CDELT1", 0.0), "SIN", "no area"),
        (plain().with_number("BMIN", 0.01), "SIN", "wider than the beam"),
        (plain().with_number("BMAJ", 0.0), "SIN", "--restoring-beam"),
    ];
    for (first, projection, cause) in cases {
        write(&scratch, &header(first, projection), &[pixels(1.0)]);
        scratch.refuses("sources image.fits", &["image.fits", cause]);
    }
    assert_eq!(catalogue(&scratch, "image.fits --restoring-beam 360,360,0").len(), 2);
    scratch.refuses("sources image.fits --island-sigma 9", &["island_sigma"]);
    scratch.refuses("sources image.fits --beam nonsense", &["unknown beam"]);
    write(&scratch, &header(plain(), "SIN"), &[pixels(f64::NAN)]);
    scratch.refuses("sources image.fits", &["image.fits", "every pixel is blank"]);
}

#[test]
#[ignore = "reads ../shared"]
fn the_reference_field_is_found_at_least_as_well_as_by_pybdsf() {
    let folder = "shared/reference/interferometer/field";
    let truth = rows(&std::fs::read_to_string(locate(folder).join("truth.txt")).unwrap(), ' ');
    let found = catalogue(&Scratch::default(), &format!("{folder}/field-image.fits"));
    let arcsec = |a: &[f64], b: &[f64]| {
        3600.0 * (a[1] - b[1]).hypot(((a[0] - b[0] + 540.0) % 360.0 - 180.0) * a[1].to_radians().cos())
    };
    let twin = |source: &[f64], among: &[Vec<f64>]| among.iter().find(|other| arcsec(source, other) < 30.0).cloned();
    // PyBDSF 1.14.1 matches 145, makes 1 false source, and has median errors of 0.28 arcsec and 0.36% above 50 σ.
    assert!(truth.iter().filter_map(|source| twin(source, &found)).count() >= 145);
    assert!(found.iter().filter(|source| twin(source, &truth).is_none()).count() <= 1);
    let bright: Vec<_> = truth.iter().filter(|source| source[2] > 50.0 * 0.39e-3).collect();
    let mostly = |is_close: &dyn Fn(&[f64], &[f64]) -> bool| {
        2 * bright.iter().filter(|source| is_close(source, &twin(source, &found).unwrap())).count() > bright.len()
    };
    assert!(mostly(&|a, b| arcsec(a, b) < 0.28) && mostly(&|a, b| (b[2] / a[2] - 1.0).abs() < 0.0036));
}
