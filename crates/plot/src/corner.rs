//! The corner plot of a weighted sample: each parameter's density, and the 68% and 95% regions of each pair.

use std::array::from_fn;

use contour::ContourBuilder;

use crate::panel::Mark;
use crate::{Axis, Figure, Panel, Style};

const BINS: usize = 40;
/// The weight left outside each end of an axis.
const TAIL: f64 = 0.001;

/// One parameter of a corner plot.
#[derive(Clone, Debug)]
pub struct Marginal {
    /// Its name and unit.
    pub label: String,
    /// Its value in each sample.
    pub values: Vec<f64>,
    /// A value to mark with a dashed line.
    pub truth: Option<f64>,
}

/// A corner plot of samples with these weights.
pub fn corner(marginals: &[Marginal], weights: &[f64]) -> Figure {
    let bins: Vec<Bins> = marginals.iter().map(|marginal| Bins::new(marginal, weights)).collect();
    let effective_size = weights.iter().sum::<f64>().powi(2) / weights.iter().map(|w| w * w).sum::<f64>();
    // A little under Scott's rule in two dimensions, for an axis six deviations long: more would inflate the regions.
    let smoothing = &Smoothing::new((0.75 * BINS as f64 / 6.0 * effective_size.powf(-1.0 / 6.0)).max(0.5));
    let count = marginals.len();
    let axis = |i: usize, outer: bool| {
        let axis = Axis::linear(&marginals[i].label).range(bins[i].low, bins[i].at(BINS as f64));
        if outer { axis } else { axis.shared() }
    };
    let truth = || Style::black().dashed();
    let cell = |row: usize, column: usize| {
        let x = axis(column, row + 1 == count);
        let mut panel = if row == column {
            density_panel(x, &bins[row], weights, smoothing)
        } else {
            let panel = Panel::new(x, axis(row, column == 0));
            let panel = with_regions(panel, [&bins[column], &bins[row]], weights, smoothing);
            marginals[row].truth.into_iter().fold(panel, |panel, y| panel.horizontal(y, truth()))
        };
        if let Some(x) = marginals[column].truth {
            panel = panel.vertical(x, truth());
        }
        panel
    };
    let cells = (0..count * count).map(|i| (i % count <= i / count).then(|| cell(i / count, i % count)));
    let side = if count > 3 { 150 } else { 200 };
    Figure::grid(count, cells).frame_size(side, side)
}

/// An axis cut into equal bins, and the bin of each sample.
struct Bins {
    low: f64,
    width: f64,
    of_sample: Vec<Option<usize>>,
}

impl Bins {
    fn new(marginal: &Marginal, weights: &[f64]) -> Self {
        let pairs = marginal.values.iter().copied().zip(weights.iter().copied());
        let mut sorted: Vec<(f64, f64)> = pairs.filter(|&(value, weight)| value.is_finite() && weight > 0.0).collect();
        sorted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
        let (low, high) = (value_at(&sorted, TAIL), value_at(&sorted, 1.0 - TAIL));
        let truth = marginal.truth.filter(|truth| !(low..=high).contains(truth));
        let beyond = truth.map(|truth| truth + 0.05 * (truth - 0.5 * (low + high)));
        let (low, high) = beyond.map_or((low, high), |beyond| (low.min(beyond), high.max(beyond)));
        let (low, high) = if high > low { (low, high) } else { (low - 0.5, low + 0.5) };
        let width = (high - low) / BINS as f64;
        let bin =
            |&value: &f64| (low..=high).contains(&value).then(|| (((value - low) / width) as usize).min(BINS - 1));
        Self { low, width, of_sample: marginal.values.iter().map(bin).collect() }
    }

    fn at(&self, position: f64) -> f64 {
        self.low + position * self.width
    }
}

/// The first value at which the running weight reaches this share of the whole.
fn value_at(weighted: &[(f64, f64)], share: f64) -> f64 {
    let mut remaining = share * weighted.iter().map(|(_, weight)| weight).sum::<f64>();
    let reached = weighted.iter().find(|(_, weight)| {
        remaining -= weight;
        remaining <= 0.0
    });
    reached.map_or(0.0, |&(value, _)| value)
}

/// What each bin gives to each other: a Gaussian, reflected at the ends so that a density cut by the prior stays high
/// there.
struct Smoothing([[f64; BINS]; BINS]);

impl Smoothing {
    fn new(sigma: f64) -> Self {
        // Products of the far tails would be subnormal, and slow.
        let kernel: [f64; 2 * BINS] = from_fn(|lag| (-0.5 * (lag as f64 / sigma).powi(2)).max(-100.0).exp());
        Self(from_fn(|i| from_fn(|j| kernel[i.abs_diff(j)] + kernel[i + j + 1] + kernel[2 * BINS - 1 - i - j])))
    }

    fn of_row(&self, row: &[f64; BINS]) -> [f64; BINS] {
        let mut smoothed = [0.0; BINS];
        for (weight, shares) in row.iter().zip(&self.0) {
            smoothed.iter_mut().zip(shares).for_each(|(sum, share)| *sum += weight * share);
        }
        smoothed
    }

    /// Smooths each row, and transposes.
    fn of_rows(&self, rows: &[[f64; BINS]; BINS]) -> [[f64; BINS]; BINS] {
        let smoothed = rows.each_ref().map(|row| self.of_row(row));
        from_fn(|i| from_fn(|j| smoothed[j][i]))
    }
}

fn density_panel(x: Axis, bins: &Bins, weights: &[f64], smoothing: &Smoothing) -> Panel {
    let mut counts = [0.0; BINS];
    for (bin, weight) in bins.of_sample.iter().zip(weights) {
        bin.iter().for_each(|&bin| counts[bin] += weight);
    }
    let density = smoothing.of_row(&counts);
    let centres: Vec<f64> = (0..BINS).map(|i| bins.at(i as f64 + 0.5)).collect();
    Panel::new(x, Axis::linear("").from(0.0).ticks(Vec::new()))
        .band(&centres, &[0.0; BINS], &density, Style::color(0).opacity(0.2))
        .line(&centres, &density, Style::color(0))
}

fn with_regions(panel: Panel, [x, y]: [&Bins; 2], weights: &[f64], smoothing: &Smoothing) -> Panel {
    let mut counts = [[0.0; BINS]; BINS];
    for ((ix, iy), weight) in x.of_sample.iter().zip(&y.of_sample).zip(weights) {
        ix.zip(*iy).iter().for_each(|(ix, iy)| counts[*iy][*ix] += weight);
    }
    let density = smoothing.of_rows(&smoothing.of_rows(&counts)).concat();
    let mut descending: Vec<(f64, f64)> = density.iter().map(|&d| (d, d)).collect();
    descending.sort_unstable_by(|a, b| b.0.total_cmp(&a.0));
    let levels = [0.95, 0.68].map(|share| value_at(&descending, share));
    // The contours' coordinates put each value at the centre of a unit cell.
    let contours = ContourBuilder::new(BINS, BINS, true).contours(&density, &levels).expect("the grid is square");
    contours.iter().zip([0.3, 0.65]).fold(panel, |panel, (contour, opacity)| {
        let rings =
            contour.geometry().iter().flat_map(|shape| std::iter::once(shape.exterior()).chain(shape.interiors()));
        let rings = rings.map(|ring| ring.coords().map(|point| [x.at(point.x), y.at(point.y)]).collect());
        panel.with(Mark::Region(rings.collect()), Style::color(0).opacity(opacity))
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_unit_gaussian_has_its_regions_at_the_analytic_radii() {
        let grid = |i: usize| (i as f64 - 150.0) / 30.0;
        let [x, y] = [|i| i % 301, |i| i / 301].map(|index: fn(usize) -> usize| Marginal {
            label: String::new(),
            values: (0..301 * 301).map(|i| grid(index(i))).collect(),
            truth: None,
        });
        let weights: Vec<f64> = x.values.iter().zip(&y.values).map(|(x, y)| (-0.5 * (x * x + y * y)).exp()).collect();
        let bins = [&x, &y].map(|marginal| Bins::new(marginal, &weights));
        let panel = with_regions(
            Panel::new(Axis::linear(""), Axis::linear("")),
            [&bins[0], &bins[1]],
            &weights,
            &Smoothing::new(0.8),
        );
        for (layer, share) in [(0, 0.95), (1, 0.68)] {
            let Mark::Region(rings) = &panel.marks[layer].0 else { panic!("expected a region") };
            let radius = (-2.0 * f64::ln(1.0 - share)).sqrt();
            assert!(rings[0].iter().all(|[x, y]| (x.hypot(*y) - radius).abs() < 0.1), "{:?}", rings[0]);
        }
    }
}
