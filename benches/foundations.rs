//! The base crates' main calls, on a small input, the usual one and one ten times larger.

use std::convert::Infallible;
use std::hint::black_box;

use criterion::{Criterion, criterion_group, criterion_main};
use spinflip_cosmology::{Cosmology, LinearPower};
use spinflip_fourier::{Bins, PeriodicBox, PowerEstimator, RealFft};
use spinflip_gpr::mock::MockSettings;
use spinflip_radio::time::Utc;
use spinflip_radio::visibility::UvwFrame;
use spinflip_sim::{Settings, ska_low_aa_star};
use spinflip_tasks::{Job, Silent, run, stream, sub_seed};

/// This many tasks that do next to nothing, so that the time is the runner's.
struct Seeds(usize);

impl Job for Seeds {
    type Part = u64;
    type Output = Vec<u64>;
    type Error = Infallible;

    fn stage(&self) -> &str {
        "seeds"
    }

    fn task_count(&self) -> usize {
        self.0
    }

    fn run_task(&self, index: usize) -> Result<u64, Infallible> {
        Ok(sub_seed(1, "seeds", index as u64))
    }

    fn merge(&self, parts: Vec<u64>) -> Result<Vec<u64>, Infallible> {
        Ok(parts)
    }
}

fn tasks(criterion: &mut Criterion) {
    for count in [100, 10_000, 100_000] {
        criterion.bench_function(&format!("tasks/{count}"), |bencher| bencher.iter(|| run(&Seeds(count), &Silent)));
    }
}

fn fourier(criterion: &mut Criterion) {
    for cells in [51, 100, 216] {
        let mut group = criterion.benchmark_group(format!("fourier/{cells}³"));
        let grid = PeriodicBox::new([cells; 3], [200.0; 3]).unwrap();
        let power = |k: [f64; 3]| k.iter().map(|k| k * k).sum::<f64>().recip();
        let draw = || grid.gaussian_field::<f32>(power, &mut stream(1, "field", 0));
        let (field, fft) = (draw(), RealFft::new(&grid.shape()));
        let spectrum = fft.spectrum_of(&field);
        let estimator = PowerEstimator::spherical(&grid, &Bins::logarithmic(0.05, 0.8, 20).unwrap());
        group.sample_size(10);
        group.bench_function("random field", |bencher| bencher.iter(draw));
        group.bench_function("transform", |bencher| bencher.iter(|| fft.spectrum_of(&field)));
        group.bench_function("binned power", |bencher| bencher.iter(|| estimator.estimate(&spectrum)));
    }
}

fn cosmology(criterion: &mut Criterion) {
    let planck = Cosmology::planck18();
    let power = LinearPower::new(&planck);
    let mut group = criterion.benchmark_group("cosmology");
    group.bench_function("distance", |bencher| bencher.iter(|| planck.comoving_distance_mpc(black_box(9.0))));
    group.bench_function("redshift", |bencher| bencher.iter(|| planck.redshift_at_mpc(black_box(9400.0))));
    group.bench_function("growth", |bencher| bencher.iter(|| planck.growth(black_box(9.0))));
    group.bench_function("power", |bencher| bencher.iter(|| power.power_mpc3(black_box(0.3))));
    group.bench_function("variance", |bencher| bencher.iter(|| power.variance(black_box(5.0))));
}

fn radio(criterion: &mut Criterion) {
    let (origin, centre) = (ska_low_aa_star().origin, Settings::default().track.centre());
    let time = Utc::from_mjd(59478.6742).unwrap();
    let mut group = criterion.benchmark_group("radio");
    group.bench_function("sidereal time", |bencher| bencher.iter(|| black_box(time).lst_hours(116.76)));
    group.bench_function("uvw frame", |bencher| bencher.iter(|| UvwFrame::new(&origin, centre, black_box(time), 0.0)));
    for (channels, umax) in [(51, 150.0), (100, 250.0), (257, 500.0)] {
        let cube = MockSettings { channels, umax, pixels: 128, ..MockSettings::default() }.draw(1).unwrap().data;
        group.bench_function(format!("full plane/{channels} channels"), |bencher| {
            bencher.iter(|| cube.full_plane().unwrap());
        });
    }
}

criterion_group!(benches, tasks, fourier, cosmology, radio);
criterion_main!(benches);
