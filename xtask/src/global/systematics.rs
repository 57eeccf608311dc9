//! How well `auto` removes systematics, and how often it reports what is not there.

use anyhow::Result;
use spinflip_global::fit::Likelihood::{self, Auto, Se, Standard};
use spinflip_global::sweep::CaseSet::{self, *};
use spinflip_global::sweep::{SetSummary, SweepSettings};

use super::{Claims, Study, heading};

const FAMILIES: [CaseSet; 4] = [TwoRipples, DriftingPhase, Bump, OtherProfiles];
/// The draws of the noise for data with no systematic.
const DRAWS: usize = 40;

fn summaries(study: &Study, sets: &[CaseSet], likelihoods: &[Likelihood], repeats: usize) -> Result<Vec<SetSummary>> {
    let mut summaries = Vec::new();
    for &set in sets {
        let settings =
            SweepSettings { sets: vec![set], likelihoods: likelihoods.into(), repeats, ..Default::default() };
        let results = study.sweep(&set.to_string(), settings, None, 1)?;
        for summary in results.summaries() {
            let SetSummary { likelihood, fits, mean_rmse_k, poor_fits, .. } = summary;
            let count = |count: Option<usize>| count.map_or(String::new(), |count| count.to_string());
            let coverage: Vec<String> =
                summary.coverage.values().map(|share| format!("{:.0}%", 100.0 * share)).collect();
            println!(
                "| `{set}` | `{likelihood}` | {fits} | {:.1} | {} | {} | {} | {poor_fits} | {} |",
                1e3 * mean_rmse_k,
                coverage.join(", "),
                count(summary.systematics_found),
                count(summary.signals_claimed),
                results.rows_of(set, likelihood).filter(|row| !row.converged).count(),
            );
            summaries.push(summary);
        }
    }
    Ok(summaries)
}

fn summary_heading() {
    heading(&["Set", "Likelihood", "Fits", "RMSE (mK)", "Coverage", "Systematics", "Signals", "Poor", "Unconverged"]);
}

/// The mean over sets of equal size.
fn rmse_k(summaries: &[SetSummary], likelihood: Likelihood) -> f64 {
    let own: Vec<f64> =
        summaries.iter().filter(|each| each.likelihood == likelihood).map(|each| each.mean_rmse_k).collect();
    own.iter().sum::<f64>() / own.len() as f64
}

pub fn recovery(study: &Study) -> Result<Claims> {
    summary_heading();
    let main = summaries(study, &[Main], &[Auto, Se, Standard], 1)?;
    let others = summaries(study, &FAMILIES, &[Auto, Se], 1)?;
    let [gain, other_gain] = [&main, &others].map(|each| rmse_k(each, Se) / rmse_k(each, Auto));
    let coverage = 100.0 * main[0].coverage.values().copied().fold(1.0, f64::min);
    Ok(vec![
        (gain >= 3.0, format!("on the paper's ripples the RMSE of `se` is at least 3 times that of `auto`: {gain:.2}")),
        (coverage >= 90.0, format!("each 95% interval of `auto` holds the truth in 90% of them: {coverage:.1}%")),
        (
            other_gain > 1.0,
            format!("on the other families the RMSE of `se` is above that of `auto`: {other_gain:.2} times"),
        ),
    ])
}

pub fn false_alarms(study: &Study) -> Result<Claims> {
    summary_heading();
    let clean = summaries(study, &[Clean], &[Auto, Standard], DRAWS)?;
    let without = [summaries(study, &[NoSignal], &[Auto], 1)?, summaries(study, &[Empty], &[Auto], DRAWS)?].concat();
    let (found, cost) = (clean[0].systematics_found.unwrap_or(DRAWS), rmse_k(&clean, Auto) / rmse_k(&clean, Standard));
    let fits: usize = without.iter().map(|each| each.fits).sum();
    let claimed: usize = without.iter().map(|each| each.signals_claimed.unwrap_or(each.fits)).sum();
    Ok(vec![
        (20 * found <= DRAWS, format!("`auto` finds a systematic in at most 5% of clean nights: {found} of {DRAWS}")),
        (cost <= 1.2, format!("its RMSE on them is within 20% of that of `standard`: {cost:.3} times")),
        (20 * claimed <= fits, format!("it claims a signal in at most 5% of nights without one: {claimed} of {fits}")),
    ])
}
