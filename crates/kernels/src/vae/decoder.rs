//! The decoder of a trained VAE, and its file.

use serde::{Deserialize, Serialize};

use super::spectrum::{Nodes, check_wavenumbers};
use super::{Training, VaeError};
use crate::Domain;

/// The slope of the leaky rectifier below zero.
pub(super) const LEAK: f64 = 0.01;
pub(super) const LATENT: usize = 2;
const FORMAT: u64 = 1;

/// A trained decoder: from a latent point to the shape of a power spectrum.
#[derive(Clone, Debug, PartialEq)]
pub struct Vae {
    file: File,
}

/// Where a kernel came from.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Provenance {
    /// What the training spectra were.
    pub source: String,
    /// The spectra's redshift, if it is known.
    pub redshift: Option<f64>,
    /// How it was trained and how well, unless it was trained by another program.
    pub training: Option<Training>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct File {
    kind: String,
    format: u64,
    #[serde(default)]
    provenance: Provenance,
    k_h_mpc: Vec<f64>,
    output: Output,
    layers: Vec<Layer>,
}

/// What the last layer gives, up to a constant factor in Δ².
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Output {
    LnDelta2,
    /// The convention of ps_eor's "flatten" preprocessing.
    Delta2OverK,
}

/// activation(W x + b), with a row of W for each output.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Layer {
    pub weight: Vec<Vec<f64>>,
    pub bias: Vec<f64>,
    pub activation: Activation,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Activation {
    Identity,
    LeakyRelu,
    Sigmoid,
}

impl Vae {
    /// The `kind` that a kernel file declares.
    pub const FILE_KIND: &str = "spinflip-vae";

    /// A kernel trained here has its training spectra centred on 0 with unit covariance, and nearly all of them
    /// within ± this. It is the half-width for a uniform prior on `x1` and `x2`.
    pub const LATENT_EXTENT: f64 = 3.0;

    /// The decoder whose layers give ln Δ².
    pub(super) fn new(k_h_mpc: Vec<f64>, layers: Vec<Layer>, provenance: Provenance) -> Self {
        let output = Output::LnDelta2;
        Self { file: File { kind: Self::FILE_KIND.to_owned(), format: FORMAT, provenance, k_h_mpc, output, layers } }
    }

    /// Reads and checks a kernel file.
    pub fn from_json(text: &str) -> Result<Self, VaeError> {
        /// The keys that every format will have.
        #[derive(Deserialize)]
        struct Header {
            kind: String,
            format: u64,
        }
        let damaged = |error: serde_json::Error| VaeError::Damaged(error.to_string());
        let Header { kind, format } = serde_json::from_str(text).map_err(damaged)?;
        if kind != Self::FILE_KIND {
            return Err(VaeError::Damaged(format!("`kind` is {kind:?}, not {:?}", Self::FILE_KIND)));
        }
        if format > FORMAT {
            return Err(VaeError::Newer { found: format, supported: FORMAT });
        }
        let file: File = serde_json::from_str(text).map_err(damaged)?;
        check_wavenumbers(&file.k_h_mpc).map_err(|error| VaeError::Damaged(error.to_string()))?;
        file.check_layers().map_err(VaeError::Damaged)?;
        Ok(Self { file })
    }

    /// The text of the kernel file.
    pub fn to_json(&self) -> String {
        serde_json::to_string(&self.file).expect("the file has only text keys") + "\n"
    }

    /// Where the kernel came from.
    pub fn provenance(&self) -> &Provenance {
        &self.file.provenance
    }

    pub(super) fn provenance_mut(&mut self) -> &mut Provenance {
        &mut self.file.provenance
    }

    /// The wavenumbers, in h/Mpc, at which it was trained.
    pub fn k_h_mpc(&self) -> &[f64] {
        &self.file.k_h_mpc
    }

    /// The decoder's own Δ² at [`k_h_mpc`](Self::k_h_mpc), with no limit on its slope.
    pub fn decoded(&self, latent: [f64; 2]) -> Vec<f64> {
        self.decode(latent, &mut Default::default()).iter().map(|ln_delta2| ln_delta2.exp()).collect()
    }

    /// The shape of Δ² at any positive wavenumbers, as the kernel uses it. Its scale is arbitrary.
    ///
    /// It is a power law between and beyond the training wavenumbers. Above 0.3 h/Mpc its slope d ln Δ²/d ln k is
    /// at most 2, so that no latent point can stand in for white noise, whose slope is 3.
    pub fn delta2(&self, latent: [f64; 2], k_h_mpc: &[f64]) -> Vec<f64> {
        let mut nodes = Nodes::new(self.k_h_mpc());
        nodes.set(self.decode(latent, &mut Default::default()));
        k_h_mpc.iter().map(|k| nodes.ln_delta2(nodes.locate(k.ln())).exp()).collect()
    }

    /// The decoder's ln Δ² at the training wavenumbers. `work` keeps its capacity from call to call.
    pub(super) fn decode<'a>(&self, latent: [f64; 2], work: &'a mut [Vec<f64>; 2]) -> &'a [f64] {
        let [values, next] = work;
        values.clear();
        values.extend(latent);
        for layer in &self.file.layers {
            next.clear();
            next.extend(layer.weight.iter().zip(&layer.bias).map(|(weights, bias)| {
                let sum = bias + crate::linalg::slices::dot(weights, values);
                match layer.activation {
                    Activation::Identity => sum,
                    Activation::LeakyRelu => sum.max(LEAK * sum),
                    Activation::Sigmoid => 1.0 / (1.0 + (-sum).exp()),
                }
            }));
            std::mem::swap(values, next);
        }
        if self.file.output == Output::Delta2OverK {
            // A sigmoid can underflow.
            values.iter_mut().zip(self.k_h_mpc()).for_each(|(value, k)| *value = (value.max(1e-300) * k).ln());
        }
        values
    }
}

impl File {
    fn check_layers(&self) -> Result<(), String> {
        const WEIGHTS: Domain = Domain { min: -1e6, max: 1e6 };
        if !(1..=16).contains(&self.layers.len()) {
            return Err(format!("it has {} layers, not 1 to 16", self.layers.len()));
        }
        let mut inputs = LATENT;
        for (number, layer) in (1..).zip(&self.layers) {
            let outputs = layer.bias.len();
            if layer.weight.len() != outputs || layer.weight.iter().any(|row| row.len() != inputs) {
                return Err(format!("layer {number} should have {outputs} rows of {inputs} weights"));
            }
            if let Some(value) = layer.weight.iter().flatten().chain(&layer.bias).find(|&&w| !WEIGHTS.contains(w)) {
                return Err(format!("layer {number} has a weight of {value:e}, which is not {WEIGHTS}"));
            }
            inputs = outputs;
        }
        if inputs != self.k_h_mpc.len() {
            return Err(format!("the last layer has {inputs} outputs for {} wavenumbers", self.k_h_mpc.len()));
        }
        let positive = self.layers.last().is_some_and(|layer| layer.activation == Activation::Sigmoid);
        if self.output == Output::Delta2OverK && !positive {
            return Err("the output `delta2_over_k` needs a sigmoid in the last layer".to_owned());
        }
        Ok(())
    }
}
