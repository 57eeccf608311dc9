//! The global signal's forward model: templates, foregrounds on an index map, and one draw of data.

use std::hint::black_box;

use criterion::{Criterion, criterion_group, criterion_main};
use ndarray::Array3;
use spinflip_global::signal::Signal;
use spinflip_global::sky::{
    Mismodelling, ModelFiles, ModelSettings, Noise, Observation, PAPER_INDEX, Schedule, SkyModel, Systematic,
};
use spinflip_radio::antenna::{Dipole, TabulatedBeam};
use spinflip_radio::coords::Enu;
use spinflip_tasks::Silent;

/// The dipole on the grid of the EDGES mid-band file: every degree, and every 2 MHz from 50 to 200 MHz.
fn tabulated_dipole() -> TabulatedBeam {
    let dipole = Dipole::new(0.7).unwrap();
    let axis = |count: u16, start: f64, step: f64| (0..count).map(|i| start + step * f64::from(i)).collect::<Vec<_>>();
    let (azimuth_deg, elevation_deg, freq_mhz) = (axis(360, 0.0, 1.0), axis(91, 0.0, 1.0), axis(76, 50.0, 2.0));
    let gain = Array3::from_shape_fn((360, 91, 76), |(a, e, f)| {
        dipole.gain(Enu::from_az_el(azimuth_deg[a].to_radians(), elevation_deg[e].to_radians()), freq_mhz[f]) as f32
    });
    TabulatedBeam::new(azimuth_deg, elevation_deg, freq_mhz, gain).unwrap()
}

fn forward_model(criterion: &mut Criterion) {
    let plain = ModelSettings::default();
    let indexed = ModelSettings { index_map: Some("synthetic".into()), ..Default::default() };
    let night = Schedule::default();
    let mut group = criterion.benchmark_group("global_sky");
    group.sample_size(10);
    for (name, settings, beam, schedule) in [
        ("template", &plain, None, night),
        ("template, 10x the channels", &plain, None, Schedule { channel_mhz: 0.1, ..night }),
        ("template, 10x the times", &plain, None, Schedule { bins: 240, bin_min: 1.5, ..night }),
        ("template, tabulated beam", &plain, Some(tabulated_dipole()), night),
        ("regions and index map", &indexed, None, night),
    ] {
        let model = SkyModel::new(settings, ModelFiles { beam, ..Default::default() }).unwrap();
        let grid = schedule.grid(settings.lst_start_h).unwrap();
        let errors = Mismodelling::default();
        group.bench_function(name, |bencher| {
            bencher.iter(|| model.observation(&grid, PAPER_INDEX, &errors, 0, &Silent).unwrap())
        });
    }
    let night = Observation::default_night();
    group.bench_function("systematic and noise", |bencher| {
        bencher.iter(|| {
            let ripple = night.systematics_k(&[black_box(Systematic::default())]).unwrap();
            night.observe(&Signal::default(), ripple.view(), &Noise::default(), 1).unwrap()
        });
    });
    group.finish();
}

criterion_group!(benches, forward_model);
criterion_main!(benches);
