//! From a decoded spectrum to the covariance along frequency on each baseline.

use std::array::from_fn;
use std::f64::consts::PI;
use std::sync::Arc;

use super::Vae;
use super::spectrum::{Nodes, Place};
use crate::lanes::{LANES, Lanes, Line, with_lanes};
use crate::{Context, Domain, Evaluator, Grid, Kernel, KernelError, ParamSpec, exp};

/// Vectors of lags that are summed together.
const VECTORS: usize = 4;
const TILE: usize = VECTORS * LANES;
/// The most elements in the table of cosines: 400 MB.
const MAX_COSINES: f64 = 5e7;

/// How an observation's coordinates map to comoving ones at the centre of its band.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Geometry {
    /// The line-of-sight distance across 1 MHz, in Mpc/h.
    pub mpc_per_mhz: f64,
    /// The k⊥ of a baseline of one wavelength, in h/Mpc: 2π over the comoving distance.
    pub k_perp_per_wavelength: f64,
    /// The spacing of the channels. Modes beyond its Nyquist wavenumber are left out.
    pub channel_width_mhz: f64,
    /// The baseline, in wavelengths, on which the variance is the parameter `variance`.
    pub reference_baseline: f64,
}

/// The covariance of 21-cm visibilities whose spherical spectrum a [`Vae`] decodes, for points in MHz:
/// K(r) ∝ ∫ P(√(k⊥² + k∥²)) cos(k∥ r) dk∥, from 0 to the channels' Nyquist wavenumber.
///
/// The integral is a sum of cosines with positive weights, so K is positive semi-definite at every latent point
/// and on any points. The parameters are `variance`, `x1` and `x2`.
#[derive(Clone, Debug)]
pub struct VaeKernel {
    vae: Arc<Vae>,
    geometry: Geometry,
}

impl VaeKernel {
    /// The kernel of `vae` for one band.
    pub fn new(vae: Vae, geometry: Geometry) -> Result<Self, KernelError> {
        for (name, value) in [
            ("mpc_per_mhz", geometry.mpc_per_mhz),
            ("k_perp_per_wavelength", geometry.k_perp_per_wavelength),
            ("channel_width_mhz", geometry.channel_width_mhz),
            ("reference_baseline", geometry.reference_baseline),
        ] {
            Domain::POSITIVE.check(value, || format!("the VAE kernel's `{name}`"))?;
        }
        Ok(Self { vae: Arc::new(vae), geometry })
    }

    /// The nodes k∥ of the trapezoid rule, for lags up to `span_mpc`.
    ///
    /// The sum repeats with the period 2π/step. That must exceed the span by the span again, and by five
    /// correlation lengths 1/k⊥ of the shortest baseline, so that the repeat does not reach back into the band.
    fn k_parallel(&self, span_mpc: f64, least_k_perp: f64, lags: usize) -> Result<Vec<f64>, KernelError> {
        let width_mpc = self.geometry.channel_width_mhz * self.geometry.mpc_per_mhz;
        let period = span_mpc + span_mpc.max(5.0 / least_k_perp.max(0.005));
        let steps = (0.5 * period / width_mpc - 1e-6).ceil() + 1.0;
        Domain { min: 0.0, max: MAX_COSINES }
            .check(steps * lags.max(TILE) as f64, || "the VAE kernel's number of lags times modes".to_owned())?;
        Ok((0..=steps as usize).map(|node| PI / width_mpc * node as f64 / steps).collect())
    }
}

impl Kernel for VaeKernel {
    fn params(&self) -> Vec<ParamSpec> {
        let latent = |name| ParamSpec::new(name, "", Domain { min: -100.0, max: 100.0 });
        vec![ParamSpec::variance(), latent("x1"), latent("x2")]
    }

    fn is_stationary(&self) -> bool {
        true
    }

    fn evaluator(&self, grid: &Grid, contexts: &[Context]) -> Result<Box<dyn Evaluator>, KernelError> {
        let Geometry { mpc_per_mhz, k_perp_per_wavelength, reference_baseline, .. } = self.geometry;
        let mut k_perp = Vec::new();
        for baseline in contexts.iter().map(|context| context.baseline).chain([reference_baseline]) {
            Domain::POSITIVE.check(baseline, || "a baseline length under the VAE kernel".to_owned())?;
            k_perp.push(baseline * k_perp_per_wavelength);
        }
        let lags_mpc: Vec<f64> = grid.lags().iter().map(|lag| lag * mpc_per_mhz).collect();
        let least_k_perp = k_perp.iter().copied().fold(f64::INFINITY, f64::min);
        let k_parallel = self.k_parallel(lags_mpc[lags_mpc.len() - 1], least_k_perp, lags_mpc.len())?;

        let cosines_of = |lags: &[f64], k: f64| {
            from_fn(|line| Line(from_fn(|lane| lags.get(line * LANES + lane).map_or(0.0, |r| (k * r).cos()))))
        };
        let cosines = lags_mpc.chunks(TILE).flat_map(|lags| k_parallel.iter().map(move |&k| cosines_of(lags, k)));
        let nodes = Nodes::new(self.vae.k_h_mpc());
        Ok(Box::new(VaeEvaluator {
            vae: Arc::clone(&self.vae),
            cosines: cosines.collect(),
            modes: k_perp.iter().map(|&k_perp| modes(&nodes, k_perp, &k_parallel)).collect(),
            powers: vec![0.0; k_parallel.len()],
            nodes,
            work: Default::default(),
            latent: [f64::NAN; 2],
            reference_variance: f64::NAN,
        }))
    }
}

/// One term of the integral: its place in the spectrum, and its trapezoid weight over k³.
type Mode = (Place, f64);

fn modes(nodes: &Nodes, k_perp: f64, k_parallel: &[f64]) -> Vec<Mode> {
    let mode = |(index, k_parallel): (usize, &f64)| {
        let k = k_perp.hypot(*k_parallel);
        (nodes.locate(k.ln()), if index == 0 { 0.5 } else { 1.0 } / k.powi(3))
    };
    let mut modes: Vec<Mode> = k_parallel.iter().enumerate().map(mode).collect();
    modes[k_parallel.len() - 1].1 *= 0.5;
    modes
}

struct VaeEvaluator {
    vae: Arc<Vae>,
    /// cos(k∥ r): for each tile of lags, each mode.
    cosines: Vec<[Line; VECTORS]>,
    /// For each group, and last for the reference baseline.
    modes: Vec<Vec<Mode>>,
    powers: Vec<f64>,
    work: [Vec<f64>; 2],
    /// The latest latent point, its spectrum and its unscaled variance, which serve all groups.
    latent: [f64; 2],
    nodes: Nodes,
    reference_variance: f64,
}

impl VaeEvaluator {
    #[inline(always)]
    fn weigh_modes(&mut self, group: usize) {
        for (power, &(place, _)) in self.powers.iter_mut().zip(&self.modes[group]) {
            *power = self.nodes.ln_delta2(place);
        }
        for (power, &(_, weight)) in self.powers.iter_mut().zip(&self.modes[group]) {
            // The floor keeps the variance above zero, however steep a far-fetched spectrum is.
            *power = weight * exp(power.max(-300.0));
        }
    }

    #[inline(always)]
    fn sum_cosines(&self, lanes: impl Lanes, scale: f64, out: &mut [f64]) {
        for (out, cosines) in out.chunks_mut(TILE).zip(self.cosines.chunks_exact(self.powers.len())) {
            let mut sums = [lanes.splat(0.0); VECTORS];
            for (&power, cosines) in self.powers.iter().zip(cosines) {
                for (sum, cosines) in sums.iter_mut().zip(cosines) {
                    *sum = lanes.add_product(*sum, lanes.splat(power), lanes.load(&cosines.0));
                }
            }
            let mut lines = [[0.0; LANES]; VECTORS];
            for (line, sum) in lines.iter_mut().zip(sums) {
                *line = lanes.store(lanes.mul(sum, lanes.splat(scale))).0;
            }
            out.copy_from_slice(&lines.as_flattened()[..out.len()]);
        }
    }
}

impl Evaluator for VaeEvaluator {
    fn fill(&mut self, theta: &[f64], group: usize, out: &mut [f64]) {
        let latent = [theta[1], theta[2]];
        with_lanes!(lanes => {
            if latent != self.latent {
                self.latent = latent;
                self.nodes.set(self.vae.decode(latent, &mut self.work));
                self.weigh_modes(self.modes.len() - 1);
                self.reference_variance = self.powers.iter().sum();
            }
            self.weigh_modes(group);
            self.sum_cosines(lanes, theta[0] / self.reference_variance, out);
        });
    }
}
