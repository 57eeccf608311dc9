//! Nested sampling.

mod record;

use rand::RngExt;
pub use record::NestedRun;
use record::Record;

use crate::NestedSettings;
use crate::evaluator::{Evaluator, Stop};
use crate::points::{Points, normalise};
use crate::run::Findings;

pub(crate) fn run(
    evaluator: &mut Evaluator,
    settings: &NestedSettings,
    seed: u64,
    findings: &mut Findings,
) -> Result<(), Stop> {
    let mut record = Record::new(evaluator.target.dim());
    let outcome = explore(evaluator, settings.live_points.unwrap_or(200), seed, &mut record);
    if let Some(integral) = record.integrate() {
        findings.nested = Some(integral.publish(evaluator.target, 1.0));
        findings.evidence = Some(integral.evidence);
        findings.cloud = Some(integral.cloud);
    }
    outcome
}

/// Replaces the lowest third of the live points at a time, by random walks along differences of the others.
fn explore(evaluator: &mut Evaluator, count: usize, seed: u64, record: &mut Record) -> Result<(), Stop> {
    let (dim, mut rng) = (evaluator.target.dim(), spinflip_tasks::stream(seed, "nested", 0));
    let first = Points::uniform(dim, count, &mut rng);
    let values = evaluator.evaluate(&first)?;
    let mut live: Vec<usize> = first.rows().zip(values).map(|(p, l)| record.push(p, l, f64::NEG_INFINITY)).collect();
    let (mut ln_x, mut log_z) = (0.0, f64::NEG_INFINITY);
    loop {
        live.sort_by(|&a, &b| record.ln_l[b].total_cmp(&record.ln_l[a]));
        let contour = record.ln_l[live[2 * count / 3]];
        while let Some(dead) = live.pop_if(|last| record.ln_l[*last] <= contour) {
            let alive = live.len() as f64 + 1.0;
            log_z = normalise(&[log_z, record.ln_l[dead] + ln_x - alive.ln()]).1;
            ln_x -= 1.0 / alive;
        }
        if live.len() < 2 || record.ln_l[live[0]] + ln_x < log_z - 3.0 {
            return Ok(());
        }
        let others = record.points.select(&live);
        let starts: Vec<usize> = (live.len()..count).map(|_| live[rng.random_range(0..live.len())]).collect();
        let (mut walkers, mut ln_l) = (record.points.select(&starts), crate::points::pick(&record.ln_l, &starts));
        for _ in 0..6 * dim + 10 {
            let mut trials = walkers.clone();
            for index in 0..starts.len() {
                let [a, b] = [(); 2].map(|()| others.row(rng.random_range(0..live.len())));
                let scale = rng.random::<f64>() * 2.0 / (dim as f64).sqrt();
                let moved: Vec<f64> = (0..dim).map(|k| walkers.row(index)[k] + scale * (a[k] - b[k])).collect();
                if moved.iter().all(|u| (0.0..1.0).contains(u)) {
                    trials.row_mut(index).copy_from_slice(&moved);
                }
            }
            for (index, value) in evaluator.evaluate(&trials)?.into_iter().enumerate().filter(|(_, l)| *l > contour) {
                walkers.row_mut(index).copy_from_slice(trials.row(index));
                ln_l[index] = value;
            }
        }
        live.extend(walkers.rows().zip(ln_l).map(|(point, ln_l)| record.push(point, ln_l, contour.max(f64::MIN))));
    }
}
