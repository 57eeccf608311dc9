//! Gauss-Legendre quadrature.

use std::f64::consts::PI;

/// A Gauss-Legendre rule: with n points it is exact for polynomials of degree 2n − 1.
#[derive(Clone, Debug)]
pub struct GaussLegendre {
    /// Nodes on [−1, 1], ascending, with their weights.
    points: Vec<(f64, f64)>,
}

impl GaussLegendre {
    /// The rule of `order` points.
    pub fn new(order: usize) -> Self {
        let point = |index: usize| {
            // Newton's method doubles the digits of this estimate of the root at each step.
            let mut x = -(PI * (index as f64 + 0.75) / (order as f64 + 0.5)).cos();
            for _ in 0..4 {
                let (value, slope) = legendre(order, x);
                x -= value / slope;
            }
            (x, 2.0 / ((1.0 - x * x) * legendre(order, x).1.powi(2)))
        };
        Self { points: (0..order).map(point).collect() }
    }

    /// Nodes and weights for `low..high` cut into `panels` equal parts, with the rule applied to each.
    pub fn points(&self, low: f64, high: f64, panels: usize) -> impl Iterator<Item = (f64, f64)> {
        let half_width = 0.5 * (high - low) / panels as f64;
        (0..panels).flat_map(move |panel| {
            let centre = low + (2 * panel + 1) as f64 * half_width;
            self.points.iter().map(move |(x, weight)| (centre + half_width * x, half_width * weight))
        })
    }
}

/// The Legendre polynomial and its slope.
fn legendre(order: usize, x: f64) -> (f64, f64) {
    let (mut previous, mut value) = (0.0, 1.0);
    for n in (0..order).map(|n| n as f64) {
        (previous, value) = (value, ((2.0 * n + 1.0) * x * value - n * previous) / (n + 1.0));
    }
    (value, order as f64 * (x * value - previous) / (x * x - 1.0))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_highest_exact_degree_is_exact() {
        for order in [1, 2, 5, 16, 100] {
            let degree = 2 * order as i32 - 1;
            let sum: f64 = GaussLegendre::new(order).points(0.0, 1.0, 2).map(|(x, w)| w * x.powi(degree)).sum();
            assert!((sum * f64::from(degree + 1) - 1.0).abs() < 1e-12, "order {order}: {sum}");
        }
    }
}
