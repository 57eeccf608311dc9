//! Signal injection (section 5.3 of the ML-GPR paper).

use serde::{Deserialize, Serialize};
use spinflip_samplers::Method;
use spinflip_tasks::{check_range, stream, sub_seed};

use super::{Base, Pick, Recovered, Test, mean_by_bin};
use crate::GprError;
use crate::mock::{SignalShape, draw_signal};

/// The shapes are a grid of these slopes and curvatures of ln Δ² against ln k, the most usual first.
const SLOPES: [f64; 5] = [1.0, 0.5, 1.5, 0.0, -0.5];
const CURVATURES: [f64; 5] = [-0.1, 0.0, -0.2, 0.1, -0.3];

/// Which signals to inject.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct InjectionSettings {
    /// The number of shapes, up to 25.
    pub shapes: usize,
    /// Each shape is injected at each of these multiples of the noise power, both averaged over all modes.
    pub amplitudes: Vec<f64>,
    /// The sampler of the refits.
    pub refit: Method,
}

impl Default for InjectionSettings {
    fn default() -> Self {
        Self { shapes: 25, amplitudes: vec![0.25, 0.5, 1.0, 2.0], refit: Method::Map }
    }
}

/// One injected signal, and the fit of the data with it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Injected {
    /// Its spectrum.
    pub signal: SignalShape,
    /// Its power over the noise's.
    pub amplitude: f64,
    /// Its Δ² in each bin.
    pub delta2_mk2: Vec<f64>,
    /// The refit.
    pub recovered: Recovered,
}

impl Injected {
    /// Eq. 5.1 in each bin: the refit's spectrum, less the uninjected one and the injected signal, over its error.
    pub fn z_scores(&self, uninjected: &Recovered, of: Pick) -> Vec<f64> {
        let (with, without) = (of(&self.recovered), of(uninjected));
        let z = |bin: usize| (with.delta2_mk2[bin] - without.delta2_mk2[bin] - self.delta2_mk2[bin]) / with.sd_mk2[bin];
        (0..self.delta2_mk2.len()).map(z).collect()
    }
}

/// The outcome of all the injections.
#[derive(Clone, Debug, PartialEq)]
pub struct InjectionSummary {
    /// Each bin's k, in h/Mpc.
    pub k: Vec<f64>,
    /// The fit of the data as they are.
    pub uninjected: Recovered,
    /// Each injection.
    pub injections: Vec<Injected>,
}

impl InjectionSummary {
    /// Eq. 5.2: the rms of the z-scores in each bin, for the spectrum that `of` picks.
    pub fn z_rms(&self, of: Pick) -> Vec<f64> {
        self.mean_power_of_z(of, 2).into_iter().map(f64::sqrt).collect()
    }

    /// The mean z-score in each bin. It is negative where signal is lost.
    pub fn z_mean(&self, of: Pick) -> Vec<f64> {
        self.mean_power_of_z(of, 1)
    }

    fn mean_power_of_z(&self, of: Pick, power: i32) -> Vec<f64> {
        mean_by_bin(&self.injections, self.k.len(), |one, bin| one.z_scores(&self.uninjected, of)[bin].powi(power))
    }
}

/// Adds each signal to the data and fits again.
impl Test for InjectionSettings {
    type Part = Injected;
    type Summary = InjectionSummary;

    fn check(&self) -> Result<(), GprError> {
        check_range("shapes", self.shapes, 1..=SLOPES.len() * CURVATURES.len())?;
        check_range("the number of amplitudes", self.amplitudes.len(), 1..=1000)?;
        Ok(self.amplitudes.iter().try_for_each(|&amplitude| check_range("amplitudes", amplitude, 0.0001..=100.0))?)
    }

    fn count(&self) -> usize {
        self.shapes * self.amplitudes.len()
    }

    fn run(&self, base: &Base, index: usize) -> Result<Injected, GprError> {
        let (observation, seed, amplitudes) = (&base.observation, base.fit.seed, &self.amplitudes);
        let (shape, amplitude) = (index / amplitudes.len(), amplitudes[index % amplitudes.len()]);
        let (slope, curvature) = (SLOPES[shape % SLOPES.len()], CURVATURES[shape / SLOPES.len()]);
        let mut signal = SignalShape { slope, curvature, ..SignalShape::default() };
        let power = observation.estimator().model_power(|k| signal.delta2_at(k)).sum();
        signal.delta2_mk2 *= amplitude * base.fit.spectrum.noise_alpha * observation.noise_power().sum() / power;

        let (data, rng) = (observation.cube(), &mut stream(seed, "injected signal", index as u64));
        let drawn = draw_signal(data, &observation.selection.0.cosmology, |k| signal.delta2_at(k), rng)?;
        let values_k = &data.data_k() + &drawn.data_k();
        let recovered = base.refit(values_k, self.refit, sub_seed(seed, "injection fit", index as u64))?;
        let delta2_mk2 = base.k().into_iter().map(|k| signal.delta2_at(k)).collect();
        Ok(Injected { signal, amplitude, delta2_mk2, recovered })
    }

    fn summarise(&self, base: &Base, injections: Vec<Injected>) -> InjectionSummary {
        InjectionSummary { k: base.k(), uninjected: (&base.fit).into(), injections }
    }
}
