//! A model that is bound to an observation: its terms and their parameters.

use spinflip_kernels::{Context, Cov, Domain, KernelError, Matrices};
use spinflip_samplers::{Parameter, Prior};

use super::{Role, Term};
use crate::Observation;
use crate::data::Group;

/// How far a foreground's variance may slope with baseline where the model is silent, as a power of the length.
const FOREGROUND_SLOPE_SD: f64 = 1.0;

/// Parameters are those of each term in turn, and last the factor on the noise.
#[derive(Clone)]
pub(crate) struct BoundModel {
    pub terms: Vec<Term>,
    pub parameters: Vec<Parameter>,
    pub domains: Vec<Domain>,
    /// What was used in place of what the model asks for.
    pub notes: Vec<String>,
}

impl BoundModel {
    /// The sum of the terms, for each of `groups`. It takes every parameter but the last.
    pub fn covariance(&self, groups: &[Group]) -> Cov {
        self.terms.iter().map(|term| term.on(groups)).sum()
    }

    /// The means of evaluating the terms that pass `test` for one group, whose index is then 0.
    pub fn matrices(
        &self,
        observation: &Observation,
        group: &Group,
        test: fn(&Term) -> bool,
    ) -> Result<Matrices, KernelError> {
        let part = self.covariance(std::slice::from_ref(group)).component(&self.names(test))?;
        Matrices::new(&part, &observation.points_mhz(), &[Context::default()])
    }

    /// The names of the terms that pass `test`.
    pub fn names(&self, test: impl Fn(&Term) -> bool) -> Vec<&str> {
        self.terms.iter().filter(|term| test(term)).map(|term| term.name.as_str()).collect()
    }

    /// The terms that the spectra remove, each foreground's variance free to slope, with their share of `theta`.
    ///
    /// Real foregrounds fall with baseline, and a variance that cannot follow them biases the bands at the wedge.
    /// Terms that differ by night are fixed, since they get free bands of their own.
    pub fn removed_part(&self, theta: &[f64], reference_baseline: f64) -> (Self, Vec<f64>) {
        let mut part = Self { terms: vec![], parameters: vec![], domains: vec![], notes: vec![] };
        let (mut values, mut start) = (Vec::new(), 0);
        for term in &self.terms {
            let own = start..start + term.params().len();
            start = own.end;
            if !term.is_removed() {
                continue;
            }
            let (mut term, slope_at) = (term.clone(), values.len() + 1);
            values.extend(&theta[own.clone()]);
            part.parameters.extend_from_slice(&self.parameters[own.clone()]);
            part.domains.extend(&self.domains[own]);
            if term.nightly {
                let own = part.parameters.iter_mut().zip(&values).skip(slope_at - 1);
                own.for_each(|(parameter, &value)| parameter.prior = Prior::fixed(value));
            } else if term.role == Role::Foreground && term.sloped_about.is_none() {
                (term.sloped_about, term.steep) = (Some(reference_baseline), true);
                values.insert(slope_at, 0.0);
                part.parameters.insert(slope_at, Parameter::new("slope", Prior::normal(0.0, FOREGROUND_SLOPE_SD)));
                part.domains.insert(slope_at, Domain::REAL);
            }
            part.terms.push(term);
        }
        values.push(theta[start]);
        part.parameters.push(self.parameters[start].clone());
        part.domains.push(self.domains[start]);
        (part, values)
    }
}
