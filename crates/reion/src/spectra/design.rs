//! Which models of the prior a set of spectra holds.

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use crate::{ExcursionSet, Model, Prior};

/// Stages of reionisation that a balanced set fills equally.
const STAGES: usize = 20;
/// Draws for each model kept. With the default prior the rarest stage holds about 1% of them.
const POOL_RATIO: usize = 12;
/// A small set still needs a pool that reaches every stage.
const LEAST_POOL: usize = 1000;

/// How models are drawn from the prior. Either way, those that leave almost no neutral gas are left out.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Design {
    /// A larger Latin hypercube, thinned to `count` models that spread evenly over the course of reionisation.
    #[default]
    Balanced,
    /// One Latin hypercube of `count` draws. At z = 9 a quarter of them only repeat the density's spectrum.
    Hypercube,
}

impl std::str::FromStr for Design {
    type Err = serde::de::value::Error;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Self::deserialize(serde::de::value::StrDeserializer::new(&text.to_lowercase()))
    }
}

impl Design {
    /// The models to try. Row `i` takes the first of `i`, `i + count`, `i + 2 count`, … that is not ionised throughout.
    pub(super) fn candidates(self, prior: &Prior, count: usize, set: &ExcursionSet, seed: u64) -> Vec<Model> {
        let mut rng = spinflip_tasks::stream(seed, "models", 0);
        if self == Self::Hypercube {
            return prior.latin_hypercube(count, &mut rng);
        }
        let pool = prior.latin_hypercube(LEAST_POOL.max(POOL_RATIO * count), &mut rng);
        // tanh 0.8 Z follows the ionised fraction to about 0.1, and needs no pass over the cells.
        let stage = |model: &Model| (((0.8 * set.mean_photons(model)).tanh() * STAGES as f64) as usize).min(STAGES - 1);
        let stages: Vec<usize> = pool.par_iter().map(stage).collect();
        let mut seen = [0_usize; STAGES];
        let with_turn = |(model, stage): (Model, usize)| {
            seen[stage] += 1;
            (seen[stage], model)
        };
        let mut queue: Vec<(usize, Model)> = pool.into_iter().zip(stages).map(with_turn).collect();
        queue.sort_by_key(|&(turn, _)| turn);
        queue.into_iter().map(|(_, model)| model).collect()
    }
}
