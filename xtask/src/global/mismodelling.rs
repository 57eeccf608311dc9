//! Whether `auto` holds the truth or says that it cannot, when the data are not what its model assumes.

use anyhow::Result;
use spinflip_global::fit::Likelihood;
use spinflip_global::sky::{DEFAULT_REGIONS, Mismodelling, Profile, Shape, SimulationSettings, Systematic};
use spinflip_global::sweep::{CaseSet, SweepRow, SweepSettings};

use super::{Claims, Study, heading};

/// The seeds of each fault, which draw its pattern or choose its ripple, for one region and for the default number.
const SEEDS: [(Option<usize>, u64); 2] = [(None, 6), (Some(DEFAULT_REGIONS), 2)];

/// The fault that is expected to pass for a signal, since nothing in the data tells them apart.
const INDISTINGUISHABLE: &str = "Constant Gaussian dip";

fn faults(seed: u64) -> [(&'static str, SimulationSettings); 6] {
    let wrong = |mismodelling| SimulationSettings { mismodelling, ..Default::default() };
    let constant = |systematic| SimulationSettings {
        systematics: vec![Systematic { profile: Profile::Constant, ..systematic }],
        ..Default::default()
    };
    let (none, sign, turn) = (Mismodelling::default(), if seed.is_multiple_of(2) { -1.0 } else { 1.0 }, seed as f64);
    let period_mhz = [30.0, 60.0, 7.5, 15.0, 45.0, 90.0][(seed as usize - 1) % 6];
    let dip =
        Systematic { shape: Shape::Bump, amplitude_k: -0.08, centre_mhz: 85.0, width_mhz: 14.0, ..Default::default() };
    [
        ("Beam pattern 1% wrong", wrong(Mismodelling { beam_error: 0.01, ..none })),
        ("Antenna size 1% wrong", wrong(Mismodelling { beam_size_error: 0.01 * sign, ..none })),
        ("Map 10% wrong in patches", wrong(Mismodelling { map_error: 0.1, ..none })),
        ("Map 10% wrong overall", wrong(Mismodelling { map_scale_error: 0.1 * sign, ..none })),
        ("Constant ripple", constant(Systematic::ripple(0.155, period_mhz, turn))),
        (INDISTINGUISHABLE, constant(dip)),
    ]
}

pub fn robustness(study: &Study) -> Result<Claims> {
    heading(&["Fault", "Regions", "Nights", "Truth held", "Else poor fit", "Fooled", "Median sd of the depth (mK)"]);
    let mut claims = Vec::new();
    for (fault, (name, _)) in faults(1).into_iter().enumerate() {
        for (regions, seeds) in SEEDS.into_iter().filter(|(regions, _)| name != INDISTINGUISHABLE || regions.is_none())
        {
            let night = |seed| -> Result<SweepRow> {
                let settings = SweepSettings {
                    sets: vec![CaseSet::Clean],
                    likelihoods: vec![Likelihood::Auto],
                    simulation: faults(seed)[fault].1.clone(),
                    ..Default::default()
                };
                Ok(study.sweep(&format!("fault-{fault}"), settings, regions, seed)?.rows.remove(0))
            };
            let rows = (1..=seeds).map(night).collect::<Result<Vec<_>>>()?;
            let missed = || rows.iter().filter(|row| row.worst_error_sd() > 3.0);
            let (held, poor) =
                (rows.len() - missed().count(), missed().filter(|row| row.verdict.goodness.is_poor).count());
            let (fooled, regions) = (missed().count() - poor, regions.unwrap_or(1));
            let mut depth_sd: Vec<f64> = rows.iter().map(|row| 1e3 * row.recoveries[0].sd).collect();
            depth_sd.sort_by(f64::total_cmp);
            let median = (depth_sd[(rows.len() - 1) / 2] + depth_sd[rows.len() / 2]) / 2.0;
            println!("| {name} | {regions} | {seeds} | {held} | {poor} | {fooled} | {median:.0} |");
            if name != INDISTINGUISHABLE {
                claims
                    .push((fooled == 0, format!("{name}, {regions} regions: within 3 sd of the truth, or a poor fit")));
            }
        }
    }
    Ok(claims)
}
