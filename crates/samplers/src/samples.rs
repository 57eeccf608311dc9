//! Weighted samples and their statistics.

use rand::RngExt;
use rand::seq::SliceRandom;
use serde::{Deserialize, Serialize};

use crate::points::{effective_size, moments, pick, weighted_quantiles};

/// Weighted samples. The columns are the model's parameters in order, fixed ones included, then its derived quantities.
///
/// Methods that take a row or column number panic if there is none such, as slices do. Quantiles,
/// summaries and resampling panic if there are no samples.
#[derive(Clone, Debug, PartialEq)]
pub struct Samples {
    pub(crate) names: Vec<String>,
    pub(crate) parameter_count: usize,
    pub(crate) values: Vec<f64>,
    pub(crate) weights: Vec<f64>,
    pub(crate) ln_likelihoods: Vec<f64>,
}

/// The marginal posterior of one column.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    /// The mean.
    pub mean: f64,
    /// The standard deviation.
    pub sd: f64,
    /// The 16% quantile.
    pub q16: f64,
    /// The median.
    pub q50: f64,
    /// The 84% quantile.
    pub q84: f64,
}

impl Samples {
    /// Several sets of samples as one, each with its share of the weight, as for averaging models by their evidence.
    /// It has the columns that all parts have, in the first part's order. It is empty if no share is positive.
    pub fn mixture(parts: &[(f64, &Self)]) -> Self {
        let first = parts.first().map_or(&[][..], |(_, first)| first.names());
        let shared = |name: &&String| parts.iter().all(|(_, part)| part.names.contains(name));
        let names: Vec<String> = first.iter().filter(shared).cloned().collect();
        let parameter_count =
            first.iter().take(parts.first().map_or(0, |part| part.1.parameter_count)).filter(shared).count();
        let mut whole =
            Self { names, parameter_count, values: Vec::new(), weights: Vec::new(), ln_likelihoods: Vec::new() };
        let total: f64 = parts.iter().map(|(share, _)| share.max(0.0)).sum();
        for (share, part) in parts {
            let columns: Vec<usize> = whole.names.iter().filter_map(|name| part.index_of(name)).collect();
            for (index, weight) in part.weights.iter().map(|weight| weight * share / total).enumerate() {
                if weight > 0.0 && weight.is_finite() {
                    whole.values.extend(pick(part.row(index), &columns));
                    whole.weights.push(weight);
                    whole.ln_likelihoods.push(part.ln_likelihoods[index]);
                }
            }
        }
        whole
    }

    /// The names of the columns.
    pub fn names(&self) -> &[String] {
        &self.names
    }

    /// The number of the column called `name`.
    pub fn index_of(&self, name: &str) -> Option<usize> {
        self.names.iter().position(|known| known == name)
    }

    /// The number of samples.
    pub fn len(&self) -> usize {
        self.weights.len()
    }

    /// Whether there are no samples. A [`Posterior`](crate::Posterior) always has some.
    pub fn is_empty(&self) -> bool {
        self.weights.is_empty()
    }

    /// Every column of one sample.
    pub fn row(&self, index: usize) -> &[f64] {
        &self.values[index * self.names.len()..][..self.names.len()]
    }

    /// The parameters of one sample, as the likelihood takes them.
    pub fn theta(&self, index: usize) -> &[f64] {
        &self.row(index)[..self.parameter_count]
    }

    /// One column of every sample.
    pub fn column(&self, column: usize) -> Vec<f64> {
        (0..self.len()).map(|index| self.row(index)[column]).collect()
    }

    /// The weights, which are positive and sum to 1.
    pub fn weights(&self) -> &[f64] {
        &self.weights
    }

    /// ln L of each sample.
    pub fn ln_likelihoods(&self) -> &[f64] {
        &self.ln_likelihoods
    }

    /// Kish's effective sample size, (Σw)²/Σw². It takes no account of correlation along Markov chains.
    pub fn effective_size(&self) -> f64 {
        effective_size(&self.weights)
    }

    /// The values of a column below which the given shares of the weight lie.
    pub fn quantiles<const N: usize>(&self, column: usize, shares: [f64; N]) -> [f64; N] {
        weighted_quantiles(&self.column(column), &self.weights, shares)
    }

    /// The mean, standard deviation and central quantiles of a column.
    pub fn summary(&self, column: usize) -> Summary {
        let (mean, variance) = moments(&self.column(column), &self.weights);
        let [q16, q50, q84] = self.quantiles(column, [0.16, 0.5, 0.84]);
        Summary { mean, sd: variance.sqrt(), q16, q50, q84 }
    }

    /// Each column's name and summary.
    pub fn summaries(&self) -> impl Iterator<Item = (&str, Summary)> {
        self.names.iter().enumerate().map(|(column, name)| (name.as_str(), self.summary(column)))
    }

    /// The mean of each column.
    pub fn mean(&self) -> Vec<f64> {
        (0..self.names.len()).map(|column| moments(&self.column(column), &self.weights).0).collect()
    }

    /// The covariance of the columns, row by row.
    pub fn covariance(&self) -> Vec<Vec<f64>> {
        let centred = |(column, mean)| self.column(column).iter().map(|value| value - mean).collect();
        let columns: Vec<Vec<f64>> = self.mean().into_iter().enumerate().map(centred).collect();
        let product = |a: &[f64], b: &[f64]| a.iter().zip(b).zip(&self.weights).map(|((a, b), w)| a * b * w).sum();
        columns.iter().map(|a| columns.iter().map(|b| product(a, b)).collect()).collect()
    }

    /// `count` samples of equal weight in random order, by systematic resampling. Heavy samples may repeat.
    pub fn resample(&self, count: usize, seed: u64) -> Self {
        let mut rng = spinflip_tasks::stream(seed, "resample", 0);
        let offset: f64 = rng.random();
        let (mut index, mut reached) = (0, self.weights.first().copied().unwrap_or_default());
        let mut chosen = Vec::with_capacity(count);
        for draw in 0..count {
            while reached < (draw as f64 + offset) / count as f64 && index + 1 < self.len() {
                index += 1;
                reached += self.weights[index];
            }
            chosen.push(index);
        }
        chosen.shuffle(&mut rng);
        Self {
            names: self.names.clone(),
            parameter_count: self.parameter_count,
            values: chosen.iter().flat_map(|&index| self.row(index)).copied().collect(),
            weights: vec![1.0 / count as f64; count],
            ln_likelihoods: pick(&self.ln_likelihoods, &chosen),
        }
    }

    pub(crate) fn ln_likelihood_moments(&self) -> (f64, f64) {
        moments(&self.ln_likelihoods, &self.weights)
    }
}
