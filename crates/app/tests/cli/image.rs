use ndarray::Array2;
use spinflip_formats::fits::FitsFile;
use spinflip_formats::image::read_images;
use spinflip_formats::visibility::{Extent, Format, VisibilityReader, VisibilityWriter};
use spinflip_radio::image::Image;
use spinflip_radio::visibility::Block;

use crate::support::{Scratch, locate};

const GEOMETRY: &str = "--size 96 --cell-arcsec 60";
/// The source is 12 pixels east and 20 north of the centre.
const SOURCE: (usize, usize) = (68, 36);

/// `sim/vis.uvh5`: one source of 2 Jy, seen by 31 stations at 4 times in 4 channels.
fn observed() -> Scratch {
    let scratch = Scratch::default();
    let (l, m) = ((12.0_f64 / 60.0).to_radians(), (20.0_f64 / 60.0).to_radians());
    let centre = spinflip_radio::coords::RaDec { ra_rad: 0.0, dec_rad: (-30.0_f64).to_radians() };
    let at = spinflip_radio::visibility::TangentPlane::new(centre).position([l, m, (1.0 - l * l - m * m).sqrt()]);
    let (ra_deg, dec_deg) = (at.ra_rad.to_degrees(), at.dec_rad.to_degrees());
    scratch.write("sky.csv", format!("ra_deg,dec_deg,flux_jy,freq_mhz,spectral_index\n{ra_deg},{dec_deg},2,140,0\n"));
    scratch.run(
        "simulate --layout fixtures/points/layout_enu.txt --sky sky.csv --errors none --beam none --steps 4 --channels 4 \
         --out sim",
    );
    scratch
}

/// Writes a changed copy of the observation as UVFITS.
fn rewrite(scratch: &Scratch, name: &str, change: impl Fn(Block) -> Block) {
    let mut reader = VisibilityReader::open(&scratch.path("sim/vis.uvh5")).unwrap();
    let block = change(reader.next().unwrap().unwrap());
    let extent = Extent { rows: reader.row_count(), start: block.rows()[0].time };
    let mut writer = VisibilityWriter::create(&scratch.path(name), Format::Uvfits, reader.header(), extent).unwrap();
    writer.write(&block).unwrap();
    writer.finish().unwrap();
}

fn flagged(block: Block, is_flagged: impl Fn(usize) -> bool) -> Block {
    let (rows, values, mut weights) = block.into_parts();
    weights.indexed_iter_mut().filter(|((_, channel), _)| is_flagged(*channel)).for_each(|(_, weight)| *weight = 0.0);
    Block::new(rows, values, weights)
}

fn image(scratch: &Scratch, name: &str) -> Image {
    read_images(&scratch.path(name)).unwrap().remove(0)
}

fn peak(pixels: &Array2<f64>) -> ((usize, usize), f64) {
    pixels.indexed_iter().map(|(at, pixel)| (at, pixel.abs())).max_by(|a, b| a.1.total_cmp(&b.1)).unwrap()
}

#[track_caller]
fn assert_source_at(image: &Image, pixel: (usize, usize)) {
    let (at, flux_jy) = peak(&image.pixels);
    assert!(at == pixel && (flux_jy - 2.0).abs() < 2e-3, "{flux_jy} Jy at {at:?}");
}

#[test]
fn a_source_peaks_in_its_place_whichever_way_baselines_point_and_wherever_the_centre_is() {
    let scratch = observed();
    rewrite(&scratch, "mixed.uvfits", |block| {
        let (mut rows, mut values, weights) = block.into_parts();
        for (row, mut values) in rows.iter_mut().zip(values.outer_iter_mut()).step_by(2) {
            row.stations.reverse();
            row.uvw_m = row.uvw_m.map(|x| -x);
            values.mapv_inplace(|value| value.conj());
        }
        Block::new(rows, values, weights)
    });
    scratch.run(&format!("image mixed.uvfits {GEOMETRY} --weight briggs --robust -1 --out mixed"));
    assert_source_at(&image(&scratch, "mixed/dirty.fits"), SOURCE);

    let sky = scratch.read("sky.csv");
    let position: Vec<&str> = sky.lines().nth(1).unwrap().split(',').collect();
    scratch
        .run(&format!("image sim/vis.uvh5 {GEOMETRY} --ra-deg {} --dec-deg {} --out moved", position[0], position[1]));
    assert_source_at(&image(&scratch, "moved/dirty.fits"), (48, 48));
}

#[test]
fn a_source_by_either_pole_is_imaged_and_found_in_its_place() {
    for (pole, latitude_deg) in [(-1.0, -60.0), (1.0, 60.0)] {
        let scratch = Scratch::default();
        // 12 pixels east and 9 north of the pole, with those directions taken along right ascension 40°.
        let (ra_deg, dec_deg) = (40.0 + 12.0_f64.atan2(-9.0 * pole).to_degrees(), pole * (90.0 - 15.0 / 60.0));
        scratch
            .write("sky.csv", format!("ra_deg,dec_deg,flux_jy,freq_mhz,spectral_index\n{ra_deg},{dec_deg},2,140,0\n"));
        scratch.run(&format!(
            "simulate --layout fixtures/points/layout_enu.txt --sky sky.csv --errors none --beam none --steps 4 \
             --channels 2 --site={latitude_deg},20 --ra-deg 40 --dec-deg {} --out sim",
            90.0 * pole
        ));
        scratch.run(&format!("image sim/vis.uvh5 {GEOMETRY} --weight uniform --clean --niter 200 --out pole"));
        assert_source_at(&image(&scratch, "pole/image.fits"), (57, 36));
        scratch.run(&format!("image sim/vis.uvh5 {GEOMETRY} --ra-deg 220 --dec-deg {} --out turned", 90.0 * pole));
        assert_source_at(&image(&scratch, "turned/dirty.fits"), (39, 60));
        scratch.run("sources pole/image.fits --out found");
        let table = scratch.read("found/sources.csv");
        let found: Vec<f64> = table.lines().nth(1).unwrap().split(',').take(2).map(|x| x.parse().unwrap()).collect();
        assert!((found[0] - ra_deg).abs() < 0.02 && (found[1] - dec_deg).abs() < 1e-4, "{found:?}");
    }
}

#[test]
fn clean_puts_the_source_in_the_model_and_its_settings_repeat_the_run() {
    let scratch = observed();
    scratch
        .run(&format!("image sim/vis.uvh5 {GEOMETRY} --weight uniform --channels-out 2 --clean --niter 200 --out a"));
    for name in ["image", "model", "image-0001", "model-0000"] {
        assert_source_at(&image(&scratch, &format!("a/{name}.fits")), SOURCE);
    }
    assert!(peak(&image(&scratch, "a/residual.fits").pixels).1 < 2e-3);
    let header = FitsFile::open(&scratch.path("a/image.fits")).unwrap().first_image().unwrap().header();
    let major_arcsec = scratch.result("a")["beam"]["major_arcsec"].as_f64().unwrap();
    assert!((header.number("BMAJ").unwrap() * 3600.0 - major_arcsec).abs() < 1e-6);
    scratch.run("image --config a/settings.toml --threads 1 --out b");
    assert_eq!(image(&scratch, "a/image.fits"), image(&scratch, "b/image.fits"));
}

#[test]
fn the_channels_of_even_and_odd_times_make_a_cube_without_the_flagged_one() {
    let scratch = observed();
    rewrite(&scratch, "gap.uvfits", |block| flagged(block, |channel| channel == 2));
    for half in ["even", "odd"] {
        scratch.run(&format!("image gap.uvfits {GEOMETRY} --channels-out 4 --times {half} --out {half}"));
        assert_eq!(scratch.result(half)["empty_sub_bands"], serde_json::json!([2]));
        assert_eq!(scratch.result(half)["samples"], 465 * 2 * 3);
    }
    let (empty, last) = (image(&scratch, "odd/dirty-0002.fits"), image(&scratch, "odd/dirty-0003.fits"));
    assert!(empty.pixels.iter().all(|&pixel| pixel == 0.0));
    assert_eq!((last.freq_hz, last.channel_width_hz, last.visibility_count), (138.375e6, 125e3, Some(930.0)));
    scratch.run(
        "cube --images even/dirty-*.fits --psfs even/psf-*.fits --odd-images odd/dirty-*.fits --odd-psfs odd/psf-*.fits \
         --out cube",
    );
    assert_eq!(scratch.result("cube")["channels"], 3);
}

#[test]
fn what_cannot_be_imaged_is_refused_with_its_cause() {
    let scratch = observed();
    rewrite(&scratch, "flagged.uvfits", |block| flagged(block, |_| true));
    scratch.refuses(&format!("image flagged.uvfits {GEOMETRY}"), &["flagged.uvfits", "is flagged"]);
    for (flags, cause) in [
        ("--size 512 --cell-arcsec 600", "past the horizon"),
        ("--size 64 --cell-arcsec 3000 --clean", "too wide for the synthesised beam"),
        ("--size 64 --cell-arcsec 60 --taper-edge-wavelengths 2000", "tapered away"),
        ("--size 64", "--cell-arcsec"),
        ("--size 64 --cell-arcsec nan", "NaN arcsec"),
        ("--size 64 --cell-arcsec 60 --channels-out 5", "number of channels, 4"),
        ("--size 64 --cell-arcsec 60 --freq-range 50-60", "no channel"),
        ("--size 64 --cell-arcsec 60 --accuracy 0", "accuracy"),
    ] {
        scratch.refuses(&format!("image sim/vis.uvh5 {flags}"), &[cause]);
    }
}

#[test]
#[ignore = "reads ../shared"]
fn images_of_other_programs_files_match_wsclean() {
    let (scratch, points) = (Scratch::default(), "shared/reference/interferometer/points");
    let theirs = |name: &str| read_images(&locate(&format!("{points}/{name}.fits"))).unwrap().remove(0);
    for (file, flags, reference, tolerance) in [
        ("phased.uvfits", "", "natural", 1e-5),
        ("phased.uvfits", "--weight uniform", "uniform", 1e-5),
        // WSClean takes the taper at the corner of each uv cell.
        ("phased.uvfits", "--taper-gaussian-arcsec 300", "natural_taper", 1e-2),
        // Our phasing leaves out polar motion: 0.5 arcsec moves the flank of this beam by 3e-3.
        ("drift.uvh5", "--ra-deg 0 --dec-deg -30", "natural", 3e-3),
    ] {
        scratch.run(&format!("image {points}/{file} --size 256 --cell-arcsec 60 {flags} --out run --force"));
        for kind in ["dirty", "psf"] {
            let (ours, theirs) = (image(&scratch, &format!("run/{kind}.fits")), theirs(&format!("{reference}-{kind}")));
            let gap = peak(&(&ours.pixels - &theirs.pixels)).1 / peak(&theirs.pixels).1;
            println!("{file} {flags}: {kind} differs by {gap:.1e} of the peak");
            assert!(gap < tolerance);
            assert_eq!((ours.freq_hz, ours.channel_width_hz), (theirs.freq_hz, theirs.channel_width_hz));
        }
    }
    let mwa = "image shared/data/interferometer/vis/mwa_1133866760.uvfits --size 64 --cell-arcsec 120";
    scratch.refuses(mwa, &["is flagged"]);
}
