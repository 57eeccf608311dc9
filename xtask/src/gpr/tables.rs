//! What a coverage study found, as Markdown tables.

use super::cases::Case;
use super::coverage::{BINS, Score, Trial};

/// One row for each case, pooled over the bins.
pub fn by_case(cases: &[Case], trials: &[Trial]) {
    println!("| Case | Cubes | 68% holds | 95% holds | Limit holds | Good fit | Detects | Converged | Calls |");
    println!("|---|---|---|---|---|---|---|---|---|");
    for (index, case) in cases.iter().enumerate() {
        let own = || trials.iter().skip(index).step_by(cases.len());
        let bins = |of: fn(&Trial) -> &Vec<bool>| percent(own().flat_map(of).copied());
        let cubes = |of: fn(&Trial) -> bool| percent(own().map(of));
        let cells = [
            own().count().to_string(),
            bins(|trial| &trial.scores[0].in_68),
            bins(|trial| &trial.scores[0].in_95),
            bins(|trial| &trial.limit_holds),
            cubes(|trial| trial.good_fit),
            cubes(|trial| trial.detects),
            cubes(|trial| trial.converged),
            format!("{:.0}", mean(own().map(|trial| trial.calls as f64))),
        ];
        println!("| {} | {} |", case.name, cells.join(" | "));
    }
}

/// Both spectra bin by bin and pooled, for cubes that share their modes.
pub fn by_bin(trials: &[Trial]) {
    let row = |name: String, cell: &dyn Fn(std::ops::Range<usize>) -> String| {
        let cells: Vec<String> = (0..BINS).map(|bin| bin..bin + 1).chain(std::iter::once(0..BINS)).map(cell).collect();
        println!("| {name} | {} |", cells.join(" | "));
    };
    let k = |bin: usize| mean(trials.iter().map(|trial| trial.k[bin]));
    row("k (h/Mpc)".into(), &|bins| if bins.len() == 1 { format!("{:.2}", k(bins.start)) } else { "All".into() });
    println!("|{}", "---|".repeat(BINS + 2));
    for (which, name) in ["`spectrum`", "`kernel_spectrum`"].into_iter().enumerate() {
        let scores = || trials.iter().map(|trial| &trial.scores[which]);
        let share = |label: &str, of: fn(&Score) -> &[bool]| {
            row(format!("{name}, {label}"), &|bins| {
                percent(scores().flat_map(|score| of(score)[bins.clone()].to_vec()))
            });
        };
        let moment = |label: &str, power: i32, of: fn(&Score) -> &[f64]| {
            row(format!("{name}, {label}"), &|bins| {
                let moment = mean(scores().flat_map(|score| of(score)[bins.clone()].to_vec()).map(|z| z.powi(power)));
                format!("{:.2}", if power == 2 { moment.sqrt() } else { moment })
            });
        };
        share("68% holds", |score| &score.in_68);
        share("95% holds", |score| &score.in_95);
        moment("mean z", 1, |score| &score.z);
        moment("rms z", 2, |score| &score.z);
        moment("differenced z_RMS", 2, |score| &score.injected_z);
    }
}

fn mean(values: impl Iterator<Item = f64>) -> f64 {
    statrs::statistics::Statistics::mean(values)
}

fn percent(outcomes: impl Iterator<Item = bool>) -> String {
    format!("{:.1}%", 100.0 * mean(outcomes.map(f64::from)))
}
