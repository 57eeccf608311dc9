//! The part of a report that all fits share.

use serde_json::{Map, json};
use spinflip_formats::chains;
use spinflip_formats::table::{Cell, TableWriter};
use spinflip_plot::{Figure, Marginal};
use spinflip_samplers::{Evidence, EvidenceKind, Posterior, Samples};

use super::Report;
use crate::Result;
use crate::terminal::{significant, with_error};

/// More panels than this gives cannot be read on a page.
const MAX_CORNER_PARAMETERS: usize = 10;
/// A longer table of parameters stays out of the terminal, but for its first rows.
const MAX_PRINTED_PARAMETERS: usize = 14;

impl Report {
    /// Records a sampler's result whole: [`evidence`](Self::evidence), [`parameters`](Self::parameters), its
    /// diagnostics and warnings, and the chains under `chains/chain`.
    pub fn posterior(&mut self, posterior: &Posterior) -> Result<()> {
        self.evidence(posterior.evidence, posterior.calls, posterior.converged);
        self.set("sampler", Self::diagnostics(posterior));
        posterior.warnings.iter().for_each(|warning| self.warn(warning));
        self.parameters(&posterior.samples)?;
        self.chains("chain", posterior)
    }

    /// Sets `log_z`, `log_z_err`, `log_z_kind`, `likelihood_calls` and `converged`.
    pub fn evidence(&mut self, evidence: Option<Evidence>, calls: u64, converged: bool) {
        self.set("log_z", evidence.map(|evidence| evidence.log_z));
        self.set("log_z_err", evidence.map(|evidence| evidence.error));
        self.set("log_z_kind", evidence.map(|evidence| evidence.kind));
        self.set("likelihood_calls", calls);
        self.set_converged(converged);
        self.say(match evidence {
            Some(Evidence { log_z, error, kind }) => {
                let label = if kind == EvidenceKind::Laplace { " (a Laplace estimate)" } else { "" };
                format!("log Z = {log_z:.2} ± {error:.2}{label}, from {calls} likelihood calls.")
            }
            None => format!("{calls} likelihood calls. MCMC gives no evidence."),
        });
    }

    /// Sets `parameters`, shows their table and writes `parameters.csv`.
    pub fn parameters(&mut self, samples: &Samples) -> Result<()> {
        let mut table = TableWriter::new(["parameter", "mean", "sd", "q16", "q50", "q84"]);
        let (mut result, mut rows) = (Map::new(), Vec::new());
        for (name, summary) in samples.summaries() {
            let (mean, sd, q16, q50, q84) = (summary.mean, summary.sd, summary.q16, summary.q50, summary.q84);
            table.row([Cell::from(name)].into_iter().chain([mean, sd, q16, q50, q84].map(Cell::from)));
            result.insert(name.into(), json!({ "mean": mean, "sd": sd, "q16": q16, "q50": q50, "q84": q84 }));
            let digits = (3.0 + (q50 / sd).abs().log10()).clamp(3.0, 9.0) as usize;
            let interval = format!("{} to {}", significant(q16, digits), significant(q84, digits));
            rows.push(vec![name.into(), with_error(mean, sd), if q16 < q84 { interval } else { "fixed".into() }]);
        }
        let header = ["Parameter", "Mean ± sd", "68% interval"];
        let (first, rest) = rows.split_at(rows.len().min(MAX_PRINTED_PARAMETERS));
        self.show_table("Posterior", &header, first);
        if !rest.is_empty() {
            self.page.table("Further parameters", &header.map(String::from), rest);
        }
        self.set("parameters", result);
        self.csv("parameters", table)
    }

    /// Writes the files that anesthetic and GetDist open as `chains/ROOT`.
    pub fn chains(&self, root: &str, posterior: &Posterior) -> Result<()> {
        chains::files(posterior, root).iter().try_for_each(|(name, text)| self.file(&format!("chains/{name}"), text))
    }

    /// What `result.json` says of one run of a sampler.
    pub fn diagnostics(posterior: &Posterior) -> serde_json::Value {
        let priors = posterior.parameters.iter().map(|each| (each.name.clone(), json!(each.prior.to_string())));
        json!({
            "method": posterior.method,
            "priors": priors.collect::<Map<_, _>>(),
            "effective_samples": posterior.samples.effective_size(),
            "kl_divergence": posterior.kl_divergence(),
            "prior_edges": posterior.edges,
            "modes": posterior.modes,
            "nested": posterior.nested.as_ref().map(|run| json!({
                "log_z": run.evidence.log_z,
                "log_z_err": run.evidence.error,
                "insertion_p_value": run.insertion_p_value,
            })),
            "importance": posterior.importance,
            "chains": posterior.chains,
        })
    }
}

/// A corner plot of the first columns that vary, with `truth` marked where it gives a value for a name.
pub fn corner_plot(samples: &Samples, truth: impl Fn(&str) -> Option<f64>) -> Figure {
    let marginal = |(column, name): (usize, &String)| Marginal {
        label: name.clone(),
        values: samples.column(column),
        truth: truth(name),
    };
    let varies = |marginal: &Marginal| marginal.values.iter().any(|value| *value != marginal.values[0]);
    let marginals = samples.names().iter().enumerate().map(marginal).filter(varies).take(MAX_CORNER_PARAMETERS);
    spinflip_plot::corner(&marginals.collect::<Vec<_>>(), samples.weights())
}
