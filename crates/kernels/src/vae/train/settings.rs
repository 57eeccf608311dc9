//! The settings of a training run.

use serde::{Deserialize, Serialize};

use crate::{Domain, KernelError};

/// How the weights follow their gradients.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Optimiser {
    /// Adagrad, as in the paper that [`TrainSettings`] follows. It gives the smoother decoder.
    Adagrad,
    /// Adam, with a learning rate that falls linearly to zero. It fits as well in a fifth of the epochs.
    Adam,
}

/// The network and its training. The defaults are Table 3 of "Mitigating residual foregrounds and systematic errors
/// in SKA1-Low AA* EoR observations".
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TrainSettings {
    /// The widths of the encoder's hidden layers.
    pub encoder_hidden: Vec<usize>,
    /// The widths of the decoder's hidden layers.
    pub decoder_hidden: Vec<usize>,
    /// Spectra in each step.
    pub batch_size: usize,
    /// Passes over the spectra.
    pub epochs: usize,
    /// The weight of the Kullback-Leibler term beside the mean squared error in ln Δ².
    pub beta: f64,
    /// The optimiser's first step size.
    pub learning_rate: f64,
    /// The optimiser.
    pub optimiser: Optimiser,
    /// The share of the spectra that is left out of training, to measure the errors on.
    pub held_out: f64,
}

impl Default for TrainSettings {
    fn default() -> Self {
        Self {
            encoder_hidden: vec![20; 3],
            decoder_hidden: vec![20; 3],
            batch_size: 128,
            epochs: 20_000,
            beta: 1e-4,
            learning_rate: 5e-3,
            optimiser: Optimiser::Adagrad,
            held_out: 0.1,
        }
    }
}

impl TrainSettings {
    /// Checks that every setting is in its range.
    pub fn check(&self) -> Result<(), KernelError> {
        let within = |name: &str, value: f64, min, max| Domain { min, max }.check(value, || name.to_owned());
        for (name, widths) in [("`encoder_hidden`", &self.encoder_hidden), ("`decoder_hidden`", &self.decoder_hidden)] {
            within(&format!("the number of layers in {name}"), widths.len() as f64, 0.0, 8.0)?;
            widths.iter().try_for_each(|&width| within(&format!("a width in {name}"), width as f64, 1.0, 512.0))?;
        }
        within("`batch_size`", self.batch_size as f64, 1.0, 8192.0)?;
        within("`epochs`", self.epochs as f64, 1.0, 1e7)?;
        within("`beta`", self.beta, 0.0, 1.0)?;
        within("`learning_rate`", self.learning_rate, 1e-6, 1.0)?;
        within("`held_out`", self.held_out, 0.01, 0.5)
    }
}
