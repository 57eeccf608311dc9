//! The chain against the light-cone's own spectrum, the radiometer equation and a slow twin.

mod levels;
mod twin;

use spinflip_fourier::Bins;
use spinflip_observe::{CubeJob, Cubes, Observation, Preset, Settings};
use spinflip_pspec::{Estimator, Spherical, Weighting};
use spinflip_radio::cube::Cube;
use spinflip_radio::layout::Layout;
use spinflip_radio::source::Source;
use spinflip_reion::SkyCube;
use spinflip_sim::ska_low_aa_star;
use spinflip_tasks::Silent;

/// Every `stride`th station of the built-in array's core.
fn core(stride: usize) -> Layout {
    let mut layout = ska_low_aa_star();
    layout.stations.retain(|station| station.enu_m[0].hypot(station.enu_m[1]) < 500.0);
    layout.stations = layout.stations.into_iter().step_by(stride).collect();
    layout
}

fn without_errors() -> Settings {
    let settings = Preset::Demo.settings();
    Settings { observation: settings.observation.clone().without_errors(), ..settings }
}

fn cubes(observation: &Observation, catalogue: &[Source], signal: SkyCube) -> Cubes {
    spinflip_tasks::run(&CubeJob::new(observation, catalogue, signal).unwrap(), &Silent).unwrap()
}

fn spectrum(cube: &Cube) -> Spherical {
    let k_edges = Bins::logarithmic(0.06, 1.0, 8).ok();
    let settings = spinflip_pspec::Settings { k_edges, weighting: Weighting::Uniform, ..Default::default() };
    Estimator::new(cube, &settings).unwrap().spectra(cube).unwrap().spherical
}
