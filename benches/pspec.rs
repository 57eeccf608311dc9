//! Power spectra, gap filling, flagging and imaging, on the usual cube and on odd and large ones.

use criterion::{Criterion, criterion_group, criterion_main};
use spinflip_gpr::mock::MockSettings;
use spinflip_pspec::flag::FlagSettings;
use spinflip_pspec::images::{CubeSettings, to_images};
use spinflip_pspec::{Estimator, Settings};

/// 456 half-plane cells, and 10,000 for the last.
fn cubes() -> [(&'static str, MockSettings); 4] {
    let usual = MockSettings::default();
    [
        ("64 channels", usual.clone()),
        ("64 channels, 7 flagged", MockSettings { flagged: vec![9, 10, 23, 40, 41, 42, 57], ..usual.clone() }),
        ("51 channels, uneven weights", MockSettings { channels: 51, cell_scatter_dex: 0.3, ..usual.clone() }),
        (
            "257 channels, 20 flagged, large",
            MockSettings { channels: 257, flagged: (5..257).step_by(13).collect(), umax: 1150.0, pixels: 256, ..usual },
        ),
    ]
}

fn spectra(criterion: &mut Criterion) {
    let settings = Settings::default();
    for (name, mock) in cubes() {
        let mut group = criterion.benchmark_group(format!("pspec/{name}"));
        let cube = mock.draw(1).unwrap().data;
        let estimator = Estimator::new(&cube, &settings).unwrap();
        group.sample_size(10);
        group.bench_function("plan", |bencher| bencher.iter(|| Estimator::new(&cube, &settings).unwrap()));
        if mock.flagged.is_empty() {
            group.bench_function("one draw", |bencher| {
                bencher.iter(|| {
                    let power = estimator.power(cube.data_k());
                    (estimator.shell_means(power.view()), estimator.ring_means(power.view()))
                })
            });
        }
        group.bench_function("spectra with errors", |bencher| bencher.iter(|| estimator.spectra(&cube).unwrap()));
        let cubes = [cube];
        group.bench_function("flag", |bencher| bencher.iter(|| FlagSettings::default().find(&cubes).unwrap()));
    }
}

fn images(criterion: &mut Criterion) {
    let cube = MockSettings { channels: 1, pixels: 512, ..MockSettings::default() }.draw(1).unwrap().data;
    let image = to_images(&cube).unwrap().remove(0);
    criterion.bench_function("pspec/transform a 512-pixel image", |bencher| {
        bencher.iter(|| CubeSettings::default().transform("image", image.clone()).unwrap())
    });
    criterion.bench_function("pspec/draw a mock", |bencher| bencher.iter(|| MockSettings::default().draw(1).unwrap()));
}

criterion_group!(benches, spectra, images);
criterion_main!(benches);
