//! Chains as the text files that anesthetic and GetDist open.

use spinflip_samplers::{NestedRun, Posterior, Prior};

/// PolyChord's birth contour for a draw from the whole prior. anesthetic drops any point whose ln L is this low.
const PRIOR_BIRTH: f64 = -1e30;

/// The files of a posterior, as pairs of a name that starts with `root` and the text.
///
/// | File | Holds | Read by |
/// |---|---|---|
/// | `ROOT.txt` | Weight, −ln L and the columns of each sample | GetDist; anesthetic if there is no nested run |
/// | `ROOT_dead-birth.txt` | The columns, ln L and birth contour of each dead point | anesthetic |
/// | `ROOT.paramnames` | The columns' names, with `*` after a derived one | both |
/// | `ROOT.ranges` | The priors' bounds | GetDist |
pub fn files(posterior: &Posterior, root: &str) -> Vec<(String, String)> {
    let names = column_names(posterior.samples.names());
    let mut files = vec![
        (format!("{root}.txt"), weighted_samples(posterior)),
        (format!("{root}.paramnames"), paramnames(&names, posterior)),
        (format!("{root}.ranges"), ranges(&names, posterior)),
    ];
    files.extend(posterior.nested.as_ref().map(|run| (format!("{root}_dead-birth.txt"), dead_birth(run, names.len()))));
    files
}

/// Both readers split at white space and give `*`, `?` and `#` a meaning, so those become `_`.
fn column_names(names: &[String]) -> Vec<String> {
    let mut safe: Vec<String> = Vec::new();
    for name in names {
        let mut name = name.replace(|c: char| c.is_whitespace() || c.is_control() || "*?#!".contains(c), "_");
        while safe.contains(&name) {
            name.push('_');
        }
        safe.push(name);
    }
    safe
}

/// The prior of a column that is not derived.
fn prior(posterior: &Posterior, column: usize) -> Option<&Prior> {
    let name = &posterior.samples.names()[column];
    posterior.parameters.iter().find(|parameter| parameter.name == *name).map(|parameter| &parameter.prior)
}

/// Each name is followed by its TeX label.
fn paramnames(names: &[String], posterior: &Posterior) -> String {
    let line = |(column, name): (usize, &String)| {
        let label = name.replace(|c: char| !c.is_alphanumeric() && c != '.', r"\_");
        format!("{name}{} \\mathrm{{{label}}}\n", if prior(posterior, column).is_some() { "" } else { "*" })
    };
    names.iter().enumerate().map(line).collect()
}

fn ranges(names: &[String], posterior: &Posterior) -> String {
    let line = |(column, name): (usize, &String)| {
        let prior = prior(posterior, column);
        // A joint transform may have moved the parameter out of its own prior's range.
        let holds =
            |(low, high): &(f64, f64)| posterior.samples.column(column).iter().all(|v| (low..=high).contains(&v));
        match prior.and_then(Prior::bounds).filter(holds) {
            Some((low, high)) if matches!(prior, Some(Prior::Periodic { .. })) => {
                format!("{name} {low:e} {high:e} periodic\n")
            }
            Some((low, high)) => format!("{name} {low:e} {high:e}\n"),
            None => format!("{name} N N\n"),
        }
    };
    names.iter().enumerate().map(line).collect()
}

fn weighted_samples(posterior: &Posterior) -> String {
    let (samples, mut text) = (&posterior.samples, String::new());
    // GetDist takes weights for multiplicities, so the heaviest sample gets 1.
    let heaviest = samples.weights().iter().copied().fold(0.0, f64::max);
    for (index, (weight, ln_l)) in samples.weights().iter().zip(samples.ln_likelihoods()).enumerate() {
        push_row(&mut text, &[weight / heaviest, -ln_l], samples.row(index));
    }
    text
}

fn dead_birth(run: &NestedRun, width: usize) -> String {
    let mut text = String::new();
    for ((row, &ln_l), &birth) in run.values.chunks(width).zip(&run.ln_likelihoods).zip(&run.births) {
        let birth = if birth == f64::NEG_INFINITY { PRIOR_BIRTH } else { above_prior_birth(birth) };
        push_row(&mut text, row, &[above_prior_birth(ln_l), birth]);
    }
    text
}

/// Squeezes every ln L below -1e29 into the range above -1e30, in the same order. Dropping those points instead would
/// shrink the prior to the rest and raise log Z.
fn above_prior_birth(ln_l: f64) -> f64 {
    const KNEE: f64 = PRIOR_BIRTH / 10.0;
    if ln_l >= KNEE { ln_l } else { KNEE * (1.0 + (ln_l.max(f64::MIN) / KNEE).ln() / 100.0) }
}

/// Numbers are written with the fewest digits that read back exactly: anesthetic matches births to deaths by value.
fn push_row(text: &mut String, first: &[f64], second: &[f64]) {
    for (column, value) in first.iter().chain(second).enumerate() {
        text.push_str(if column == 0 { "" } else { " " });
        text.push_str(zmij::Buffer::new().format(*value));
    }
    text.push('\n');
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use spinflip_samplers::{Control, FnModel, Settings, sample};

    use super::*;

    #[test]
    fn awkward_names_and_impossible_draws_are_written_so_that_readers_keep_them() {
        let priors = [("a b", Prior::uniform(0.0, 1.0)), ("a*b", Prior::normal(0.0, 1.0))];
        let model = FnModel::new(priors, |p| if p[0] < 0.5 { f64::NEG_INFINITY } else { -8.0 * p[1] * p[1] });
        let model = model.with_derived("sum", |p| p[0] + p[1]);
        let posterior = sample(&model, &Settings::default(), 1, Control::default()).unwrap();
        let files: HashMap<String, String> = files(&posterior, "run").into_iter().collect();

        let names: Vec<_> = files["run.paramnames"].lines().filter_map(|line| line.split(' ').next()).collect();
        assert_eq!(names, ["a_b", "a_b_", "sum*"]);
        assert_eq!(files["run.ranges"], "a_b 0e0 1e0\na_b_ N N\nsum N N\n");
        assert_eq!(files["run.txt"].lines().count(), posterior.samples.len());
        let dead = posterior.nested.unwrap().ln_likelihoods;
        assert_eq!(files["run_dead-birth.txt"].lines().count(), dead.len());
        for (line, ln_l) in files["run_dead-birth.txt"].lines().zip(dead) {
            let row: Vec<f64> = line.split(' ').map(|number| number.parse().unwrap()).collect();
            assert!(row.len() == 5 && row[3] > row[4] && row[4] >= PRIOR_BIRTH, "{line}");
            assert!(if ln_l.is_finite() { row[3] == ln_l } else { row[3] < -1e29 }, "{line}");
        }
    }
}
