//! Mixtures of Student-t densities, fitted by expectation-maximisation (Peel and McLachlan 2000).

use std::f64::consts::PI;

use faer::Mat;
use rand::RngExt;
use rand_distr::{ChiSquared, StandardNormal};
use spinflip_tasks::Stream;
use statrs::function::gamma::ln_gamma;

use super::{Cluster, Shape, dot, squared_lengths};

/// Two components belong to one mode if they share this much of the smaller one's points.
const LINKING_OVERLAP: f64 = 0.01;

#[derive(Clone, Debug)]
pub(crate) struct Mixture {
    shapes: Vec<Shape>,
    /// They sum to 1.
    shares: Vec<f64>,
    /// (ν + d)/2. The degrees of freedom ν make it whole, so a component's density needs no logarithm.
    power: i32,
    freedom: f64,
    radial: ChiSquared<f64>,
}

/// How a mixture accounts for some points.
struct Account {
    /// For each component, its share of the density at each point.
    memberships: Vec<Vec<f64>>,
    ln_densities: Vec<f64>,
}

impl Mixture {
    /// A component for each cluster, with at least `freedom` degrees of freedom.
    pub fn new(clusters: &[Cluster], freedom: usize) -> Self {
        let total: usize = clusters.iter().map(|cluster| cluster.members.len()).sum();
        Self {
            shapes: clusters.iter().map(|cluster| cluster.shape.clone()).collect(),
            shares: clusters.iter().map(|cluster| cluster.members.len() as f64 / total as f64).collect(),
            ..Self::single(clusters[0].shape.clone(), freedom)
        }
    }

    pub fn single(shape: Shape, freedom: usize) -> Self {
        let power = (freedom + shape.dim()).div_ceil(2);
        let freedom = (2 * power - shape.dim()) as f64;
        let radial = ChiSquared::new(freedom).expect("the degrees of freedom are positive");
        Self { shapes: vec![shape], shares: vec![1.0], power: power as i32, freedom, radial }
    }

    /// Scales every component.
    pub fn widen(&mut self, by: f64) {
        self.shapes.iter_mut().for_each(|shape| *shape = shape.scaled(by));
    }

    /// One step of expectation-maximisation on weighted points. A component that has lost its points stays as it is.
    pub fn improve(&mut self, points: &Mat<f64>, weights: &[f64]) {
        let whitened: Vec<Mat<f64>> = self.shapes.iter().map(|shape| shape.whiten(points)).collect();
        let radii: Vec<Vec<f64>> = whitened.iter().map(|z| squared_lengths(z, 0..points.ncols())).collect();
        let memberships = self.account(radii.clone()).memberships;
        let (total, inertia) = (weights.iter().sum::<f64>(), points.ncols() as f64 + 2.0);
        for (k, ((z, radii), membership)) in whitened.into_iter().zip(radii).zip(memberships).enumerate() {
            let share = dot(&membership, weights) / total;
            // Far points count less, because the tails explain them.
            let pulls = membership.iter().zip(weights).zip(radii).map(|((m, w), r2)| m * w / (self.freedom + r2));
            if share > 1e-6 {
                self.shapes[k] = self.shapes[k].refit(z, &pulls.collect::<Vec<_>>(), inertia);
            }
            self.shares[k] = share.max(1e-6);
        }
        let sum: f64 = self.shares.iter().sum();
        self.shares.iter_mut().for_each(|share| *share /= sum);
    }

    pub fn ln_densities(&self, points: &Mat<f64>) -> Vec<f64> {
        self.account_for(points).ln_densities
    }

    fn account_for(&self, points: &Mat<f64>) -> Account {
        self.account(self.shapes.iter().map(|shape| shape.squared_radii(points)).collect())
    }

    /// Component k's term is b_k^-power with b_k = s_k (ν + r²). Ratios to the least b_k cannot overflow.
    fn account(&self, mut terms: Vec<Vec<f64>>) -> Account {
        let (power, count) = (f64::from(self.power), terms[0].len());
        let mut least = vec![f64::INFINITY; count];
        for ((terms, shape), share) in terms.iter_mut().zip(&self.shapes).zip(&self.shares) {
            let scale = ((shape.ln_scale() - share.ln()) / power).exp();
            for (term, least) in terms.iter_mut().zip(&mut least) {
                *term = (scale * (self.freedom + *term)).min(f64::MAX);
                *least = least.min(*term);
            }
        }
        let mut sums = vec![0.0; count];
        for terms in &mut terms {
            terms.iter_mut().zip(&least).for_each(|(term, least)| *term = least / *term);
            raise(terms, self.power);
            sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += *term);
        }
        terms.iter_mut().for_each(|terms| terms.iter_mut().zip(&sums).for_each(|(term, sum)| *term /= sum));
        let half = self.freedom / 2.0;
        let constant = ln_gamma(power) - ln_gamma(half) + half * self.freedom.ln() - (power - half) * PI.ln();
        let ln_densities = sums.iter().zip(&least).map(|(sum, least)| constant + sum.ln() - power * least.ln());
        Account { memberships: terms, ln_densities: ln_densities.collect() }
    }

    /// `whitened` is working memory.
    pub fn draw(&self, rng: &mut Stream, whitened: &mut [f64], point: &mut [f64]) {
        let shape = &self.shapes[crate::points::choose(&self.shares, rng)];
        let stretch = (self.freedom / rng.sample(self.radial)).sqrt();
        whitened.iter_mut().for_each(|value| *value = stretch * rng.sample::<f64, _>(StandardNormal));
        shape.place(whitened, point);
    }

    /// For each component, the number of its mode, counted from 0. Components that share points are in one mode.
    pub fn modes(&self, points: &Mat<f64>) -> Vec<usize> {
        let memberships = self.account_for(points).memberships;
        let sizes: Vec<f64> = memberships.iter().map(|membership| membership.iter().sum()).collect();
        let linked =
            |a: usize, b: usize| dot(&memberships[a], &memberships[b]) >= LINKING_OVERLAP * sizes[a].min(sizes[b]);
        let (mut modes, mut count) = (vec![usize::MAX; sizes.len()], 0);
        while let Some(first) = modes.iter().position(|&mode| mode == usize::MAX) {
            modes[first] = count;
            let mut frontier = vec![first];
            while let Some(a) = frontier.pop() {
                let joined: Vec<usize> = (0..sizes.len()).filter(|&b| modes[b] == usize::MAX && linked(a, b)).collect();
                joined.iter().for_each(|&b| modes[b] = count);
                frontier.extend(joined);
            }
            count += 1;
        }
        modes
    }

    /// For each point, the component that accounts for it best.
    pub fn owners(&self, points: &Mat<f64>) -> Vec<usize> {
        let memberships = self.account_for(points).memberships;
        let owner = |i: usize| (0..memberships.len()).max_by(|&a, &b| memberships[a][i].total_cmp(&memberships[b][i]));
        (0..points.nrows()).filter_map(owner).collect()
    }
}

/// Raises values in 0..=1 to a positive power by repeated squaring, a slice at a time so that it vectorises.
fn raise(values: &mut [f64], power: i32) {
    // Subnormal numbers are slow, and far too small to matter.
    let negligible = 1e-60_f64.powf(1.0 / f64::from(power));
    values.iter_mut().for_each(|value| *value = if *value < negligible { 0.0 } else { *value });
    let base = values.to_vec();
    for bit in (0..power.ilog2()).rev() {
        values.iter_mut().for_each(|value| *value *= *value);
        if power >> bit & 1 == 1 {
            values.iter_mut().zip(&base).for_each(|(value, base)| *value *= base);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::geometry::partition;

    #[test]
    fn a_fit_to_three_blobs_has_three_modes_and_integrates_to_one() {
        let mut rng = spinflip_tasks::stream(1, "blobs", 0);
        let centres = [[-6.0, 0.0], [5.0, 5.0], [5.0, -5.0]];
        let points = Mat::from_fn(600, 2, |i, axis| centres[i % 3][axis] + 0.5 * rng.sample::<f64, _>(StandardNormal));
        let mut mixture = Mixture::new(&partition(&points), 6);
        mixture.improve(&points, &[1.0; 600]);
        assert_eq!(mixture.modes(&points).into_iter().max(), Some(2));

        let grid = Mat::from_fn(300 * 300, 2, |i, axis| 0.1 * [i / 300, i % 300][axis] as f64 - 15.0);
        let integral: f64 = mixture.ln_densities(&grid).iter().map(|ln_density| 0.01 * ln_density.exp()).sum();
        assert!((integral - 1.0).abs() < 1e-4, "{integral}");
    }
}
