//! A sky whose every pixel has its own spectral index, fitted with more and more regions.

use anyhow::Result;
use spinflip_global::fit::{FitSettings, Likelihood, PriorSet};
use spinflip_global::sky::DEFAULT_REGIONS;
use spinflip_global::sweep::{CaseSet, SweepRow, SweepSettings};

use super::{Claims, Study, heading};

const REGIONS: [usize; 9] = [1, 5, 10, 15, 20, DEFAULT_REGIONS, 30, 40, 60];

pub fn evidence(study: &Study) -> Result<Claims> {
    let fits = |likelihood: Likelihood, regions, repeats| {
        let settings = SweepSettings {
            sets: vec![CaseSet::Clean],
            likelihoods: vec![likelihood],
            repeats,
            fit: FitSettings { prior_set: PriorSet::Data, ..Default::default() },
            ..Default::default()
        };
        study.sweep(&format!("regions-{likelihood}"), settings, Some(regions), 1).map(|results| results.rows)
    };
    heading(&["Regions", "Likelihood", "log Z", "Noise (mK)", "Depth (K)", "Worst error (sd)", "Fit"]);
    let mut at_default = Vec::new();
    for regions in REGIONS {
        let rows = fits(Likelihood::Standard, regions, if regions == DEFAULT_REGIONS { 20 } else { 1 })?;
        print_row(regions, &rows[0]);
        at_default.extend(rows.into_iter().filter(|_| regions == DEFAULT_REGIONS));
    }
    print_row(10, &fits(Likelihood::Auto, 10, 1)?[0]);
    let auto = fits(Likelihood::Auto, DEFAULT_REGIONS, 3)?;
    print_row(DEFAULT_REGIONS, &auto[0]);

    let claim = |rows: Vec<SweepRow>| {
        let sound = rows.iter().filter(|row| row.worst_error_sd() < 3.0 && !row.verdict.goodness.is_poor).count();
        let (likelihood, count) = (rows[0].likelihood, rows.len());
        let text = format!("with the default regions `{likelihood}` fits well, with the signal within 3 sd");
        (20 * sound >= 19 * count, format!("{text}: {sound} of {count} draws of the noise"))
    };
    Ok(vec![claim(at_default), claim(auto)])
}

fn print_row(regions: usize, row: &SweepRow) {
    let (log_z, depth) = (row.evidence.map_or(f64::NAN, |evidence| evidence.log_z), &row.recoveries[0]);
    println!(
        "| {regions} | `{}` | {log_z:.1} | {:.1} | {:.3} ± {:.3} | {:.1} | {} |",
        row.likelihood,
        1e3 * row.noise_k,
        depth.mean,
        depth.sd,
        row.worst_error_sd(),
        if row.verdict.goodness.is_poor { "poor" } else { "good" },
    );
}
