//! Cells that share one covariance, reduced once to a scatter matrix.
//!
//! A group's covariance is the mean of its cells' own, so grouping widens the errors a little and biases nothing.

use ndarray::Array2;
use rayon::prelude::*;
use spinflip_kernels::Scatter;

use super::{Layer, Observation, Sharing};
use crate::linear::{add_scaled, mean};

/// The wedge's length scale follows the baseline plus a buffer, which is of this order in wavelengths.
const BUFFER_WAVELENGTHS: f64 = 30.0;

/// One cell of one layer.
#[derive(Clone, Copy)]
pub(crate) struct Member {
    pub layer: usize,
    pub cell: usize,
}

/// Cells of like baseline length and noise. Each gives two columns, its real and its imaginary part.
#[derive(Clone)]
pub(crate) struct Group {
    /// In order of baseline length.
    pub members: Vec<Member>,
    /// Whether the sky that all nights share is in it; differences between nights lack it.
    pub has_sky: bool,
    /// The variance that a component has here if it has unit variance and is independent in each night.
    pub nightly: f64,
    /// Two baseline lengths and their weights, which average any cubic over the members exactly.
    pub nodes: [(f64, f64); 2],
    /// The mean noise variance in each channel.
    pub noise: Vec<f64>,
    /// The members' mean, with the spread of their noise levels counted as sharing.
    pub sharing: Sharing,
    pub scatter: Scatter,
}

impl Group {
    pub fn mean_baseline(&self) -> f64 {
        self.nodes.iter().map(|(baseline, weight)| baseline * weight).sum()
    }
}

/// A member's place in the plane that is cut into groups.
#[derive(Clone, Copy)]
struct Point {
    member: Member,
    at: [f64; 2],
}

impl Observation {
    /// Cuts the cells into at most `count` groups, and as many again for differences between nights.
    ///
    /// A change in the logarithm of the baseline counts `baseline_emphasis` times one in that of the noise.
    pub(crate) fn groups(&self, count: usize, baseline_emphasis: f64) -> Vec<Group> {
        let baselines = self.grid().baselines();
        let points = |layers: std::ops::Range<usize>| -> Vec<Point> {
            let members = layers.flat_map(|layer| (0..baselines.len()).map(move |cell| Member { layer, cell }));
            let place = |member: Member| {
                let ln_baseline = (baselines[member.cell] + BUFFER_WAVELENGTHS).ln();
                Point {
                    member,
                    at: [baseline_emphasis * ln_baseline, self.layers[member.layer].level[member.cell].ln()],
                }
            };
            members.map(place).collect()
        };
        let sets = [points(0..1), points(1..self.layers.len())];
        let parts: Vec<_> = sets.into_iter().filter(|set| !set.is_empty()).flat_map(|set| split(set, count)).collect();
        let mut groups: Vec<Group> =
            parts.into_par_iter().with_max_len(1).map(|part| self.reduce(part, &baselines)).collect();
        groups.sort_by(|a, b| b.has_sky.cmp(&a.has_sky).then(a.mean_baseline().total_cmp(&b.mean_baseline())));
        groups
    }

    /// The columns of `members`, by channel.
    pub(crate) fn columns(&self, members: &[Member]) -> Array2<f64> {
        let channels = self.grid().channel_count();
        let mut parts = Vec::with_capacity(channels * members.len());
        for channel in 0..channels {
            let values = members.iter().map(|member| self.layers[member.layer].values[[channel, member.cell]]);
            parts.extend(values.map(|value| [value.re, value.im]));
        }
        Array2::from_shape_vec((channels, 2 * members.len()), parts.into_flattened()).expect("each channel has a row")
    }

    fn reduce(&self, points: Vec<Point>, baselines: &[f64]) -> Group {
        let mut members: Vec<Member> = points.iter().map(|point| point.member).collect();
        members.sort_by(|a, b| baselines[a.cell].total_cmp(&baselines[b.cell]));
        let channels = self.grid().channel_count();
        let average = |value: &dyn Fn(&Layer, usize) -> f64| {
            mean(members.iter().map(|member| value(&self.layers[member.layer], member.cell)))
        };
        let noise: Vec<f64> =
            (0..channels).map(|channel| average(&|layer, cell| layer.noise[[channel, cell]])).collect();

        let mut sharing = [[0.0; 3]; 3];
        for member in &members {
            let own = self.sharing[member.cell].as_flattened();
            add_scaled(sharing.as_flattened_mut(), (members.len() as f64).recip(), own);
        }
        let relative_level = |layer: &Layer, cell: usize| {
            mean(layer.noise.column(cell).iter().zip(&noise).map(|(own, group)| own / group))
        };
        sharing[2][2] *= average(&|layer, cell| relative_level(layer, cell).powi(2));

        let scatter = Scatter::from_columns(self.columns(&members).view()).expect("a cube's values are finite");
        let lengths: Vec<f64> = members.iter().map(|member| baselines[member.cell]).collect();
        let (has_sky, nightly) = (members[0].layer == 0, average(&|layer, cell| layer.nightly[cell]));
        Group { members, has_sky, nightly, nodes: gauss_nodes(&lengths), noise, sharing, scatter }
    }
}

/// Splits the part with the most to gain, along its better axis, until there are `count` or none can gain.
fn split(points: Vec<Point>, count: usize) -> Vec<Vec<Point>> {
    let mut parts = vec![Cut::best(points)];
    while parts.len() < count {
        let widest = (0..parts.len()).max_by(|&a, &b| parts[a].gain.total_cmp(&parts[b].gain));
        let Some(index) = widest.filter(|&index| parts[index].gain > 1e-9) else { break };
        let Cut { mut points, before, .. } = parts.swap_remove(index);
        let rest = points.split_off(before);
        parts.extend([Cut::best(points), Cut::best(rest)]);
    }
    parts.into_iter().map(|cut| cut.points).collect()
}

/// Points in order along the axis on which they part best, `before` of them on the lower side.
struct Cut {
    points: Vec<Point>,
    before: usize,
    gain: f64,
}

impl Cut {
    fn best(points: Vec<Point>) -> Self {
        let [first, second] = [0, 1].map(|axis| Self::along(points.clone(), axis));
        if second.gain > first.gain { second } else { first }
    }

    fn along(mut points: Vec<Point>, axis: usize) -> Self {
        points.sort_by(|a, b| a.at[axis].total_cmp(&b.at[axis]));
        let count = points.len() as f64;
        let centre = [0, 1].map(|axis| mean(points.iter().map(|point| point.at[axis])));
        let (mut sums, mut before, mut gain) = ([0.0; 2], 0, 0.0);
        for (taken, point) in (1..points.len()).zip(&points) {
            sums = [0, 1].map(|axis| sums[axis] + point.at[axis] - centre[axis]);
            let variance_removed = (sums[0].powi(2) + sums[1].powi(2)) / (taken as f64 * (count - taken as f64));
            // The root of the count, and not the count, since the few short baselines carry the lowest k.
            if variance_removed * count.sqrt() > gain {
                (before, gain) = (taken, variance_removed * count.sqrt());
            }
        }
        Self { points, before, gain }
    }
}

/// The two-point Gauss rule of the distribution of `values`, which matches its first three moments.
fn gauss_nodes(values: &[f64]) -> [(f64, f64); 2] {
    let centre = mean(values.iter().copied());
    let moment = |power| mean(values.iter().map(|value| (value - centre).powi(power)));
    if moment(2) < 1e-12 * centre * centre {
        return [(centre, 0.5); 2];
    }
    let shift = 0.5 * moment(3) / moment(2);
    let reach = (shift * shift + moment(2)).sqrt();
    [(centre + shift - reach, 0.5 * (1.0 + shift / reach)), (centre + shift + reach, 0.5 * (1.0 - shift / reach))]
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { cases: 32, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn two_nodes_average_a_cubic_exactly(values in prop::collection::vec(10.0..500.0f64, 1..40)) {
            let cubic = |u: f64| (u / 100.0 - 1.0).powi(3) + u;
            let by_nodes: f64 = gauss_nodes(&values).iter().map(|&(u, weight)| weight * cubic(u)).sum();
            prop_assert!((by_nodes - mean(values.iter().map(|&u| cubic(u)))).abs() < 1e-8);
        }

        #[test]
        fn every_cell_is_in_one_group(places in prop::collection::vec([0.0..2.0f64, 0.0..1.0], 1..60), count in 1..12usize) {
            let point = |(cell, &at)| Point { member: Member { layer: 0, cell }, at };
            let parts = split(places.iter().enumerate().map(point).collect(), count);
            prop_assert_eq!(parts.len(), count.min(places.len()));
            let mut cells: Vec<usize> = parts.iter().flatten().map(|point| point.member.cell).collect();
            cells.sort_unstable();
            prop_assert_eq!(cells, (0..places.len()).collect::<Vec<_>>());
        }
    }
}
