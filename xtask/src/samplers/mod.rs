//! Checks the nested sampler's stated errors against problems whose evidence is known.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use spinflip_samplers::problems::Problem;
use spinflip_samplers::{Control, Evidence, Settings, sample};

/// The limits on (log Z − truth) / stated error, and the number of seeds that they are meant for.
const LARGEST_MEAN: f64 = 0.4;
const RMS_RANGE: std::ops::RangeInclusive<f64> = 0.7..=1.35;
const FULL_SEEDS: u64 = 100;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Compare log Z and its stated error with the truth, over many seeds
    CalibrateSamplers {
        /// Runs of each problem. From 100 on, a problem outside the limits is a failure
        #[arg(long, default_value_t = FULL_SEEDS, value_parser = clap::value_parser!(u64).range(1..))]
        seeds: u64,
        /// The problems [default: all]
        #[arg(long, value_name = "NAME,..", value_delimiter = ',')]
        problems: Vec<String>,
    },
}

impl Command {
    pub fn run(self) -> Result<()> {
        let Self::CalibrateSamplers { seeds, problems } = self;
        let named = |name: &String| Problem::named(name).with_context(|| format!("there is no problem `{name}`"));
        let problems =
            if problems.is_empty() { Problem::all() } else { problems.iter().map(named).collect::<Result<_>>()? };
        println!(
            "| Problem | Mean | rms | Scatter | Stated error | Calls | ms | Converged | Plain: mean | rms | error |"
        );
        println!("|---{}|", "|---:".repeat(10));
        let one_thread = rayon::ThreadPoolBuilder::new().num_threads(1).build()?;
        let mut failed = Vec::new();
        for problem in &problems {
            let runs =
                one_thread.install(|| (0..seeds).map(|seed| Run::new(problem, seed)).collect::<Result<Vec<_>>>())?;
            if !report(problem, &runs) {
                failed.push(problem.name);
            }
        }
        ensure!(seeds < FULL_SEEDS || failed.is_empty(), "outside the limits: {}", failed.join(", "));
        Ok(())
    }
}

/// One run at the default settings.
struct Run {
    evidence: Evidence,
    /// The estimate from the dead points alone.
    plain: Evidence,
    calls: u64,
    seconds: f64,
    converged: bool,
}

impl Run {
    fn new(problem: &Problem, seed: u64) -> Result<Self> {
        let start = Instant::now();
        let posterior = sample(problem, &Settings::default(), seed, Control::default());
        let posterior = posterior.with_context(|| format!("{}, seed {seed}", problem.name))?;
        Ok(Self {
            evidence: posterior.evidence.context("nested sampling gave no evidence")?,
            plain: posterior.nested.context("nested sampling gave no dead points")?.evidence,
            calls: posterior.calls,
            seconds: start.elapsed().as_secs_f64(),
            converged: posterior.converged,
        })
    }
}

/// Prints a problem's row, and says whether it is within the limits.
fn report(problem: &Problem, runs: &[Run]) -> bool {
    let mean = |value: &dyn Fn(&Run) -> f64| runs.iter().map(value).sum::<f64>() / runs.len() as f64;
    let misses = |estimate: fn(&Run) -> Evidence| {
        let miss = |run: &Run| (estimate(run).log_z - problem.log_z) / estimate(run).error;
        (mean(&miss), mean(&|run| miss(run).powi(2)).sqrt(), mean(&|run| estimate(run).error))
    };
    let (bias, rms, error) = misses(|run| run.evidence);
    let (plain_bias, plain_rms, plain_error) = misses(|run| run.plain);
    let scatter = mean(&|run| (run.evidence.log_z - problem.log_z).powi(2)).sqrt();
    let (calls, ms) = (mean(&|run| run.calls as f64), mean(&|run| 1e3 * run.seconds));
    let converged = runs.iter().filter(|run| run.converged).count();
    println!(
        "| {} | {bias:+.2} | {rms:.2} | {scatter:.3} | {error:.3} | {calls:.0} | {ms:.0} | {converged} \
         | {plain_bias:+.2} | {plain_rms:.2} | {plain_error:.2} |",
        problem.name
    );
    bias.abs() <= LARGEST_MEAN && RMS_RANGE.contains(&rms)
}
