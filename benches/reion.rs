//! 21-cm fields on one thread. 21cmFAST's side is `peers/reion_peer.py`.

use std::hint::black_box;

use criterion::{Criterion, Throughput};
use spinflip_reion::{
    BoxSettings, ExcursionSet, InitialConditions, LightCone, LightConeSettings, Model, SkySettings, SpectraJob,
    SpectraSettings,
};
use spinflip_tasks::{Job, Silent};

fn fields(criterion: &mut Criterion, cells: usize) {
    let volume = BoxSettings { cells, ..BoxSettings::default() };
    let mut group = criterion.benchmark_group(format!("reion {cells} cells"));
    group.sample_size(10).sampling_mode(criterion::SamplingMode::Flat);

    let draw = || InitialConditions::draw(&volume, 1).unwrap();
    group.bench_function("initial conditions", |bencher| bencher.iter(draw));
    let initial = draw();
    group.bench_function("density", |bencher| bencher.iter(|| initial.density_at(black_box(9.0))));
    let density = initial.density_at(9.0).unwrap();
    let smooth = || ExcursionSet::new(density.clone(), &volume.cosmology, volume.max_bubble_mpc).unwrap();
    group.bench_function("smoothing", |bencher| bencher.iter(smooth));

    let settings = SpectraSettings { count: 16, volume: volume.clone(), ..SpectraSettings::default() };
    let job = SpectraJob::new(&settings, Some(density.clone()), None, 1, &Silent).unwrap();
    let boxes = || job.excursion_set().coeval(black_box(&Model::default())).unwrap();
    group.bench_function("one model's boxes", |bencher| bencher.iter(boxes));

    let sky = SkySettings { fov_deg: Some(4.0), pixels: Some(512), ..SkySettings::default() };
    let view = LightConeSettings { sky, ..LightConeSettings::default() };
    let cone = LightCone::from_box(boxes().brightness_mk.view(), volume.side_mpc, &view).unwrap();
    group
        .bench_function("resampling to 512 pixels", |bencher| bencher.iter(|| cone.resample(&view.sky_in_band(), 8.0)));

    group.throughput(Throughput::Elements(settings.count as u64));
    group.bench_function("16 models' spectra", |bencher| bencher.iter(|| job.run_task(black_box(0))));
}

fn main() {
    let pool = rayon::ThreadPoolBuilder::new().num_threads(1).build().unwrap();
    pool.install(|| {
        let mut criterion = Criterion::default().configure_from_args();
        [64, 128].into_iter().for_each(|cells| fields(&mut criterion, cells));
        criterion.final_summary();
    });
}
