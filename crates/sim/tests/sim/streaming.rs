//! Blocks, threads and dropped baselines change nothing.

use spinflip_radio::visibility::Block;
use spinflip_sim::{Settings, Simulator};
use spinflip_tasks::{Cancelled, Silent};

use crate::{thinned_array, with_channels};

#[test]
fn the_stream_is_the_same_on_any_number_of_threads() {
    let mut settings = with_channels(20);
    (settings.track.steps, settings.sky.inner_min_jy, settings.sky.outer_min_jy) = (11, 0.2, 30.0);
    let simulator = Simulator::new(thinned_array(12), &settings, 1).unwrap();
    let sky = simulator.sky(settings.sky.draw(settings.track.centre(), 1).unwrap().sources()).unwrap();
    let singly: Vec<Block> = (0..11).map(|step| simulator.observe(&simulator.snapshot(step), &sky)).collect();
    for threads in [1, 3] {
        let mut blocks = Vec::new();
        let keep = |block| {
            blocks.push(block);
            Ok::<_, Cancelled>(())
        };
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| simulator.stream(&sky, &Silent, keep)).unwrap();
        assert!(blocks == singly);
    }
}

#[test]
fn a_baseline_keeps_its_noise_and_errors_when_others_are_dropped() {
    let settings = with_channels(3);
    let simulator = Simulator::new(thinned_array(4), &settings, 1).unwrap();
    let sky = simulator.sky(settings.sky.draw(settings.track.centre(), 1).unwrap().sources()).unwrap();
    let mut snapshot = simulator.snapshot(2);
    let all = simulator.observe(&snapshot, &sky);
    snapshot.retain(|row| row.uvw_m[0].abs() < 300.0);
    let short = simulator.observe(&snapshot, &sky);
    for (row, values) in short.rows().iter().zip(short.values().outer_iter()) {
        let index = all.rows().iter().position(|other| other == row).unwrap();
        assert!(values.iter().zip(all.values().row(index)).all(|(a, b)| (a - b).norm() < 2e-5));
    }
    snapshot.retain(|_| false);
    assert!(simulator.observe(&snapshot, &sky).rows().is_empty());
}

#[test]
fn memory_does_not_grow_with_the_track_or_the_band() {
    for (steps, channels) in [(1440, 64), (1_000_000, 64), (1440, 16_384)] {
        let mut settings = Settings::default().without_errors();
        (settings.track.steps, settings.band.channels) = (steps, channels);
        let plan = Simulator::new(thinned_array(1), &settings, 1).unwrap().plan();
        assert!(plan.memory_bytes < 1 << 30 && plan.blocks * plan.block_rows >= plan.rows, "{plan:?}");
    }
}
