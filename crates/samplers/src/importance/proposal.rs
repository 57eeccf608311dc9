//! The density that importance sampling draws from.

use faer::Mat;
use rand::RngExt;
use spinflip_tasks::Stream;

use crate::geometry::{AxisKind, Chart, Mixture, Sketch, shape_size, subdivide};
use crate::points::{Cloud, Points};

/// The shares of the draws that come from the wide mixture and from the prior. They bound the weights.
const WIDE_SHARE: f64 = 0.25;
const PRIOR_SHARE: f64 = 0.01;

/// The wide mixture is fitted to the dead points' weights raised to this power, which spreads them both outward and
/// towards the peak.
const FLATTENING: f64 = 0.3;

const EM_STEPS: usize = 4;

/// Clusters are halved for a closer fit until there are this many.
const MAX_COMPONENTS: usize = 24;
const MAX_WIDE_COMPONENTS: usize = 16;

/// A close fit to the posterior, guarded by a wider one and by the prior (Hesterberg 1995).
pub(crate) struct Proposal {
    chart: Chart,
    close: Mixture,
    wide: Mixture,
}

impl Proposal {
    pub fn new(dead: &Cloud, kinds: &[AxisKind], rng: &mut Stream) -> Self {
        let (dim, sketch) = (dead.points.dim(), Sketch::new(dead, kinds, rng));
        let flat: Vec<f64> = dead.weights.iter().map(|weight| weight.powf(FLATTENING)).collect();
        let Sketch { chart, coordinates, clusters, .. } =
            Sketch::in_chart(sketch.chart.clone(), &dead.points, &flat, rng);
        let mut wide = Mixture::new(
            &subdivide(&coordinates, clusters, 2 * shape_size(dim) + 20, MAX_WIDE_COMPONENTS),
            4 + dim / 4,
        );
        wide.widen(1.0 + 0.3 / (dim as f64).sqrt());
        Self { chart, close: close_fit(sketch), wide }
    }

    /// A given mixture, guarded by itself at twice the width.
    pub fn simple(chart: Chart, close: Mixture) -> Self {
        let mut wide = close.clone();
        wide.widen(2.0);
        Self { chart, close, wide }
    }

    /// Fits the close mixture afresh to weighted points.
    pub fn adapt(&mut self, points: &Points, weights: &[f64], rng: &mut Stream) {
        self.close = close_fit(Sketch::in_chart(self.chart.clone(), points, weights, rng));
    }

    /// Draws until `count` points lie in the cube. Returns them, the density at each, and how many draws it took.
    pub fn draw(&self, dim: usize, count: usize, rng: &mut Stream) -> (Points, Vec<f64>, usize) {
        let (mut points, mut coordinates, mut draws) = (Points::new(dim), Points::new(dim), 0);
        let [mut whitened, mut point, mut unit] = [(); 3].map(|()| vec![0.0; dim]);
        while points.len() < count {
            draws += 1;
            match rng.random::<f64>() {
                choice if choice < PRIOR_SHARE => self.chart.draw_from_prior(rng, &mut point),
                choice if choice < PRIOR_SHARE + WIDE_SHARE => self.wide.draw(rng, &mut whitened, &mut point),
                _ => self.close.draw(rng, &mut whitened, &mut point),
            }
            if self.chart.leave(&point, &mut unit) {
                points.push(&unit);
                coordinates.push(&point);
            }
        }
        (points, self.ln_densities_at(&coordinates.to_matrix()), draws)
    }

    /// The logarithm of the density in the cube.
    pub fn ln_densities(&self, points: &Points) -> Vec<f64> {
        self.ln_densities_at(&self.chart.enter(points))
    }

    fn ln_densities_at(&self, coordinates: &Mat<f64>) -> Vec<f64> {
        let (close, wide) = (self.close.ln_densities(coordinates), self.wide.ln_densities(coordinates));
        let sum = |((close, wide), prior): ((f64, f64), f64)| {
            let peak = close.max(wide).max(prior);
            let terms = [(1.0 - WIDE_SHARE - PRIOR_SHARE, close), (WIDE_SHARE, wide), (PRIOR_SHARE, prior)];
            peak - prior + terms.iter().map(|(share, ln_density)| share * (ln_density - peak).exp()).sum::<f64>().ln()
        };
        close.into_iter().zip(wide).zip(self.chart.ln_priors(coordinates)).map(sum).collect()
    }
}

fn close_fit(Sketch { coordinates, weights, clusters, .. }: Sketch) -> Mixture {
    let dim = coordinates.ncols();
    let mut mixture =
        Mixture::new(&subdivide(&coordinates, clusters, 4 * shape_size(dim) + 60, MAX_COMPONENTS), dim + 4);
    (0..EM_STEPS).for_each(|_| mixture.improve(&coordinates, &weights));
    mixture.widen(1.0 + 0.15 / (dim as f64).sqrt());
    mixture
}
