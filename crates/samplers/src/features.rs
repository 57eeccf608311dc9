//! What stands out in a posterior: the prior edges that it presses on, and its separate modes.

use crate::geometry::{Mixture, Sketch};
use crate::points::{Cloud, moments, weighted_quantiles};
use crate::target::Target;
use crate::{Edge, Evidence, Mode, Prior, Samples, Side};

/// An unbounded prior has no edge to pile up against. A posterior counts as on its edge when the median lies in a
/// tail of this mass, which is 5 standard deviations of a normal prior.
const FAR_TAIL: f64 = 2.9e-7;

pub(crate) fn edges(target: &Target, cloud: &Cloud) -> Vec<Edge> {
    let mut edges = Vec::new();
    for axis in 0..target.dim() {
        let parameter = target.axis(axis);
        let [a, b, median, c, d] =
            weighted_quantiles(&cloud.points.column(axis), &cloud.weights, [0.03, 0.15, 0.5, 0.85, 0.97]);
        let sides = [(Side::Lower, 0.0, [a, b, median]), (Side::Upper, 1.0, [d, c, median].map(|unit| 1.0 - unit))];
        for (side, end, [nearest, near, median]) in sides {
            let pressed = match parameter.prior {
                Prior::Periodic { .. } => false,
                // Half as dense again as the prior, and not falling off towards the edge: level would be a fifth.
                Prior::Uniform { .. } | Prior::LogUniform { .. } => near < 0.1 && nearest <= 0.32 * near,
                // The same test on the values, since the cube squeezes the tails.
                Prior::TruncatedNormal { low, high, .. } => {
                    let inset =
                        |tail: f64| parameter.prior.quantile(f64::abs(end - tail)) - parameter.prior.quantile(end);
                    inset(near).abs() < 0.1 * (high - low) && inset(nearest).abs() <= 0.32 * inset(near).abs()
                }
                _ => median < FAR_TAIL,
            };
            if pressed {
                edges.push(Edge { parameter: parameter.name.clone(), side, bound: parameter.prior.quantile(end) });
            }
        }
    }
    edges
}

/// The parameters whose posterior lies where the unit cube cuts off a normal prior, about 8 standard deviations out.
pub(crate) fn out_of_reach<'a>(target: &'a Target, cloud: &'a Cloud) -> impl Iterator<Item = &'a str> {
    let is_cut = |&axis: &usize| {
        let [median] = weighted_quantiles(&cloud.points.column(axis), &cloud.weights, [0.5]);
        median.min(1.0 - median) < 8.0 * f64::EPSILON
    };
    let normal = (0..target.dim()).filter(|&axis| matches!(target.axis(axis).prior, Prior::Normal { .. }));
    normal.filter(is_cut).map(|axis| target.axis(axis).name.as_str())
}

/// The modes of `samples`, which are the points of `cloud`, heaviest first.
pub(crate) fn modes(target: &Target, cloud: &Cloud, samples: &Samples, evidence: Evidence) -> Vec<Mode> {
    let rng = &mut spinflip_tasks::stream(0, "modes", 0);
    let Sketch { chart, coordinates, clusters, .. } = Sketch::new(cloud, &target.axis_kinds(), rng);
    let mixture = Mixture::new(&clusters, target.dim() + 4);
    let labels = mixture.modes(&coordinates);
    let owners = mixture.owners(&chart.enter(&cloud.points));
    let columns: Vec<Vec<f64>> = (0..samples.names().len()).map(|column| samples.column(column)).collect();
    let mode = |label: usize| {
        let inside = |(&owner, &weight): (&usize, &f64)| if labels[owner] == label { weight } else { 0.0 };
        let weights: Vec<f64> = owners.iter().zip(&cloud.weights).map(inside).collect();
        let share = Some(weights.iter().sum::<f64>()).filter(|&share| share > 0.0)?;
        let (mean, sd) = columns.iter().map(|column| moments(column, &weights)).map(|(m, v)| (m, v.sqrt())).unzip();
        // The variance of ln(share), by the delta method.
        let scatter: f64 = weights.iter().zip(&cloud.weights).map(|(own, all)| (own / share - all).powi(2)).sum();
        Some(Mode {
            share,
            log_z: evidence.log_z + share.ln(),
            log_z_error: evidence.error.hypot(scatter.sqrt()),
            mean,
            sd,
        })
    };
    let mut modes: Vec<Mode> = (0..=labels.iter().copied().max().unwrap_or_default()).filter_map(mode).collect();
    modes.sort_by(|a, b| b.share.total_cmp(&a.share));
    modes
}
