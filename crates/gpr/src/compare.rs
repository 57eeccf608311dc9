//! Models in order of their evidence (section 5.1 of the ML-GPR paper).

use serde::Serialize;
use spinflip_samplers::Evidence;

/// One model's place in a comparison.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Ranked {
    /// The model's name.
    pub model: String,
    /// The natural logarithm of its evidence.
    pub log_z: f64,
    /// The standard error of that.
    pub log_z_err: f64,
    /// Its log Z less the best model's.
    pub delta_log_z: f64,
    /// The standard error of that.
    pub delta_log_z_err: f64,
    /// `best`, or how strongly the data disfavour it on Jeffreys' scale, two standard errors being allowed for.
    pub verdict: &'static str,
}

/// Sorts the evidences of models that were fitted to one observation, best first.
pub fn rank<'a>(models: impl IntoIterator<Item = (&'a str, &'a Evidence)>) -> Vec<Ranked> {
    let mut models: Vec<_> = models.into_iter().collect();
    models.sort_by(|a, b| b.1.log_z.total_cmp(&a.1.log_z));
    let place = |(index, &(name, evidence)): (usize, &(&str, &Evidence))| {
        let best = models[0].1;
        let error = if index == 0 { 0.0 } else { evidence.error.hypot(best.error) };
        let verdict = match best.log_z - evidence.log_z - 2.0 * error {
            _ if index == 0 => "best",
            5.0.. => "decisively worse",
            2.5.. => "moderately worse",
            1.0.. => "slightly worse",
            _ => "as good",
        };
        Ranked {
            model: name.into(),
            log_z: evidence.log_z,
            log_z_err: evidence.error,
            delta_log_z: evidence.log_z - best.log_z,
            delta_log_z_err: error,
            verdict,
        }
    };
    models.iter().enumerate().map(place).collect()
}
