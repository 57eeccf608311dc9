//! ps_eor's priors, and their changes of variable.

use spinflip_samplers::Prior;

/// A normal prior is taken to reach from this quantile to its mirror, as a model's own check takes it.
const TAIL: f64 = 0.01;

pub(super) fn parse(text: &str) -> Result<Prior, String> {
    let forms = || "write Uniform(a, b), Log10Uniform(a, b), Gaussian(mean, sd) or Fixed(value)".to_owned();
    let (kind, arguments) = text.trim().strip_suffix(')').and_then(|text| text.split_once('(')).ok_or_else(forms)?;
    let numbers: Result<Vec<f64>, _> = arguments.split(',').map(|number| number.trim().parse()).collect();
    let prior = match (kind.trim().to_lowercase().as_str(), numbers.map_err(|_| forms())?.as_slice()) {
        ("uniform", &[low, high]) => Prior::uniform(low, high),
        ("log10uniform", &[low, high]) => Prior::log_uniform(rounded(10f64.powf(low)), rounded(10f64.powf(high))),
        ("gaussian", &[mean, sd]) => Prior::normal(mean, sd),
        ("fixed", &[value]) => Prior::fixed(value),
        _ => return Err(forms()),
    };
    prior.validate().map(|()| prior).map_err(|error| error.to_string())
}

/// The prior as a model file writes it.
pub(super) fn entry(prior: &Prior) -> String {
    match prior {
        Prior::Fixed(value) => format!("{value:?}"),
        _ => format!("\"{prior}\""),
    }
}

pub(super) fn range(prior: &Prior) -> (f64, f64) {
    prior.bounds().unwrap_or_else(|| (prior.quantile(TAIL), prior.quantile(1.0 - TAIL)))
}

/// The prior of the same form over the range that a rising function gives. For a constant factor it is exact.
pub(super) fn mapped(prior: &Prior, function: impl Fn(f64) -> f64) -> Prior {
    let at = |value| rounded(function(value));
    match *prior {
        Prior::Normal { mean, sd } => {
            Prior::normal(at(mean), rounded(0.5 * (function(mean + sd) - function(mean - sd))))
        }
        Prior::LogUniform { low, high } if at(low) < at(high) => Prior::log_uniform(at(low), at(high)),
        Prior::Uniform { low, high } if at(low) < at(high) => Prior::uniform(at(low), at(high)),
        _ => Prior::fixed(at(prior.quantile(0.5))),
    }
}

/// The prior of a product of positive parameters. It is exact if at most one of them is free.
pub(super) fn product(priors: &[&Prior]) -> Prior {
    let (fixed, free): (Vec<&Prior>, Vec<&Prior>) = priors.iter().copied().partition(|prior| prior.is_fixed());
    let scale: f64 = fixed.iter().map(|prior| prior.quantile(0.5)).product();
    let free_part = match free[..] {
        [] => Prior::fixed(1.0),
        [only] => only.clone(),
        _ => {
            // A logarithm cannot start at zero.
            let least = |prior: &&Prior| Some(range(prior).0).filter(|&low| low > 0.0).unwrap_or(prior.quantile(TAIL));
            Prior::log_uniform(free.iter().map(least).product(), free.iter().map(|prior| range(prior).1).product())
        }
    };
    mapped(&free_part, |value| scale * value)
}

/// To ten digits, so that the file shows 0.001 and not 0.0010000000000000002.
fn rounded(value: f64) -> f64 {
    format!("{value:.9e}").parse().unwrap_or(value)
}
