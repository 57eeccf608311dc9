//! Reading, writing and drawing, on a small input, the usual one and one ten times larger.

use std::fs;

use criterion::{Criterion, criterion_group, criterion_main};
use rand::RngExt;
use spinflip_formats::table::TableWriter;
use spinflip_formats::visibility::{Extent, Format, VisibilityReader, VisibilityWriter};
use spinflip_formats::{catalogue, cube, image};
use spinflip_gpr::mock::MockSettings;
use spinflip_plot::{Axis, Figure, HeatMap, Marginal, Panel, corner};
use spinflip_pspec::images::to_images;
use spinflip_sim::{Settings, Simulator, ska_low_aa_star};
use spinflip_tasks::stream;

fn uniform(count: usize, column: u64) -> Vec<f64> {
    stream(1, "column", column).random_iter().take(count).collect()
}

fn catalogues(criterion: &mut Criterion) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("sources.csv");
    for count in [100, 10_000, 100_000] {
        let mut group = criterion.benchmark_group(format!("catalogue/{count}"));
        let [ra, dec, flux, index] = [0, 1, 2, 3].map(|column| uniform(count, column));
        let columns = [("ra_deg", &ra[..]), ("dec_deg", &dec), ("flux_200mhz_jy", &flux), ("alpha", &index)];
        let write = || fs::write(&path, TableWriter::from_columns(&columns).into_bytes()).unwrap();
        write();
        group.sample_size(10);
        group.bench_function("write", |bencher| bencher.iter(write));
        group.bench_function("read", |bencher| bencher.iter(|| catalogue::read(&path).unwrap()));
    }
}

fn cubes(criterion: &mut Criterion) {
    let folder = tempfile::tempdir().unwrap();
    let (hdf5, fits) = (folder.path().join("cube.h5"), folder.path().join("cube.fits"));
    for (channels, umax, pixels) in [(51, 150.0, 32), (100, 250.0, 64), (257, 500.0, 128)] {
        let mut group = criterion.benchmark_group(format!("cube/{channels} channels"));
        let cube = MockSettings { channels, umax, pixels, ..MockSettings::default() }.draw(1).unwrap().data;
        let images = to_images(&cube).unwrap();
        cube::write_cube(&hdf5, &cube).and_then(|()| image::write_images(&fits, &images)).unwrap();
        group.sample_size(10);
        group.bench_function("write HDF5", |bencher| bencher.iter(|| cube::write_cube(&hdf5, &cube).unwrap()));
        group.bench_function("read HDF5", |bencher| bencher.iter(|| cube::read_cube(&hdf5).unwrap()));
        group.bench_function("write FITS", |bencher| bencher.iter(|| image::write_images(&fits, &images).unwrap()));
        group.bench_function("read FITS", |bencher| bencher.iter(|| image::read_images(&fits).unwrap()));
    }
}

fn visibilities(criterion: &mut Criterion) {
    let folder = tempfile::tempdir().unwrap();
    for channels in [3, 25, 257] {
        let mut group = criterion.benchmark_group(format!("visibilities/{channels} channels"));
        let mut settings = Settings::default();
        settings.band.channels = channels;
        let simulator = Simulator::new(ska_low_aa_star(), &settings, 1).unwrap();
        let block = simulator.observe(&simulator.snapshot(0), &simulator.sky([]).unwrap());
        let extent = Extent { rows: block.rows().len(), start: simulator.track().time(0) };
        group.sample_size(10);
        for format in [Format::Uvh5, Format::Uvfits] {
            let path = folder.path().join("vis").with_extension(format.extension());
            let write = || {
                let mut writer = VisibilityWriter::create(&path, format, simulator.header(), extent).unwrap();
                writer.write(&block).and_then(|()| writer.finish()).unwrap();
            };
            write();
            group.bench_function(format!("write {}", format.extension()), |bencher| bencher.iter(write));
            group.bench_function(format!("read {}", format.extension()), |bencher| {
                bencher.iter(|| VisibilityReader::open(&path).unwrap().try_for_each(|block| block.map(drop)).unwrap());
            });
        }
    }
}

fn figures(criterion: &mut Criterion) {
    let mut group = criterion.benchmark_group("plot");
    group.sample_size(10);
    for (samples, side) in [(1000, 51), (10_000, 257), (100_000, 800)] {
        let marginal = |column| Marginal { label: format!("x{column}"), values: uniform(samples, column), truth: None };
        let (marginals, weights): (Vec<Marginal>, _) = ((0..8).map(marginal).collect(), uniform(samples, 8));
        group.bench_function(format!("corner of 8/{samples} samples"), |bencher| {
            bencher.iter(|| corner(&marginals, &weights).render().unwrap());
        });
        let (centres, values): (Vec<f64>, _) = ((0..side).map(|i| i as f64).collect(), uniform(side * side, 9));
        group.bench_function(format!("heat map/{side}²"), |bencher| {
            bencher.iter(|| {
                let map = HeatMap::from_centres(&centres, &centres, |i, j| values[i * side + j], Axis::linear("z"));
                Figure::grid(1, [Panel::new(Axis::linear("x"), Axis::linear("y")).heat_map(map)]).render().unwrap()
            });
        });
    }
}

criterion_group!(benches, catalogues, cubes, visibilities, figures);
criterion_main!(benches);
