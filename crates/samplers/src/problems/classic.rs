//! Narrow, edge-pressed, multimodal, curved, funnel-shaped and flat-topped posteriors from the literature.

use std::f64::consts::{LN_2, PI, TAU};

use super::{Problem, cube, ln_normal, ln_sum};
use crate::Prior;

pub(super) fn problems() -> Vec<Problem> {
    let centred = |dim: usize| (0..dim).map(|i| 0.4 + 0.2 * i as f64 / (dim - 1) as f64).collect::<Vec<_>>();
    let mut on_two_faces = centred(8);
    (on_two_faces[0], on_two_faces[7]) = (0.0, 1.0);
    let quadrant = (0.25 - 0.9_f64.powi(7).asin() / TAU).ln();
    let funnel_priors = [vec![Prior::uniform(-9.0, 9.0)], cube(5, -30.0, 30.0)].concat();
    vec![
        Problem::new("gauss8", 0.0, cube(8, 0.0, 1.0), gaussian(centred(8), 0.001, 0.9)),
        Problem::new("edge8", quadrant, cube(8, 0.0, 1.0), gaussian(on_two_faces, 0.001, 0.9)),
        Problem::new("eggbox2", 235.855_940, cube(2, 0.0, 10.0 * PI), eggbox),
        Problem::new("shells2", -1.745_642, cube(2, -6.0, 6.0), shells),
        Problem::new("shells5", -5.673_601, cube(5, -6.0, 6.0), shells),
        Problem::new("rosenbrock4", -15.101_691, cube(4, -5.0, 5.0), rosenbrock),
        Problem::new("loggamma10", -0.000_023, cube(10, 0.0, 1.0), log_gamma),
        Problem::new("funnel6", -23.389_147, funnel_priors, funnel),
        Problem::new("plateau3", -5.275_409, cube(3, 0.0, 1.0), plateau(f64::NEG_INFINITY)),
        Problem::new("plateau3_finite", -5.275_409, cube(3, 0.0, 1.0), plateau(-1e100)),
        Problem::new("gauss30", 0.0, cube(30, 0.0, 1.0), gaussian(centred(30), 0.005, 0.5)),
    ]
}

/// A normalised Gaussian whose widths rise tenfold from `narrowest`, with the correlation ρ^|i − j|.
fn gaussian(means: Vec<f64>, narrowest: f64, rho: f64) -> impl Fn(&[f64]) -> f64 {
    let last = (means.len() - 1) as f64;
    let widths: Vec<f64> = (0..means.len()).map(|i| narrowest * 10.0_f64.powf(i as f64 / last)).collect();
    let ln_peak = widths.iter().map(|&sd| ln_normal(0.0, 0.0, sd)).sum::<f64>() - 0.5 * last * (1.0 - rho * rho).ln();
    move |x| {
        let z = |i: usize| (x[i] - means[i]) / widths[i];
        let innovations: f64 = (1..x.len()).map(|i| (z(i) - rho * z(i - 1)).powi(2)).sum();
        ln_peak - 0.5 * (z(0).powi(2) + innovations / (1.0 - rho * rho))
    }
}

fn eggbox(x: &[f64]) -> f64 {
    (2.0 + (x[0] / 2.0).cos() * (x[1] / 2.0).cos()).powi(5)
}

fn shells(x: &[f64]) -> f64 {
    let across: f64 = x[1..].iter().map(|x| x * x).sum();
    let shell = |centre: f64| ln_normal(((x[0] - centre).powi(2) + across).sqrt(), 2.0, 0.1);
    ln_sum(shell(3.5), shell(-3.5))
}

fn rosenbrock(x: &[f64]) -> f64 {
    -x.windows(2).map(|x| 100.0 * (x[1] - x[0] * x[0]).powi(2) + (1.0 - x[0]).powi(2)).sum::<f64>()
}

fn log_gamma(x: &[f64]) -> f64 {
    let skewed = |x: f64, mode: f64| 30.0_f64.ln() + 30.0 * (x - mode) - (30.0 * (x - mode)).exp();
    let normal = |x: f64, mean: f64| ln_normal(x, mean, 1.0 / 30.0);
    let (left, right) = (1.0 / 3.0, 2.0 / 3.0);
    ln_sum(skewed(x[0], left), skewed(x[0], right)) + ln_sum(normal(x[1], left), normal(x[1], right)) - 2.0 * LN_2
        + x[2..6].iter().map(|&x| skewed(x, right)).sum::<f64>()
        + x[6..].iter().map(|&x| normal(x, right)).sum::<f64>()
}

fn funnel(x: &[f64]) -> f64 {
    let sd = (x[0] / 2.0).exp();
    ln_normal(x[0], 0.0, 3.0) + x[1..].iter().map(|&x| ln_normal(x, 0.0, sd)).sum::<f64>()
}

fn plateau(forbidden: f64) -> impl Fn(&[f64]) -> f64 {
    move |x| {
        let squared = (x[0] - 0.75).powi(2) + (x[1] - 0.5).powi(2) + (x[2] - 0.5).powi(2);
        if x[0] < 0.5 { forbidden } else { (-squared / (2.0 * 0.05 * 0.05)).clamp(-5.0, -0.5) }
    }
}
