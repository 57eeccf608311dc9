//! Problems with the traits of real fits: unknown noise, idle parameters, thin ridges, heavy tails and periods.

use std::f64::consts::{PI, TAU};

use super::{Problem, cube, ln_normal, ln_sum};
use crate::Prior;
use crate::points::normalise;

pub(super) fn problems() -> Vec<Problem> {
    vec![needle(), noise(), idle(), ridge(), banana(), cauchy(), unequal(), spike(), phases(), ripple()]
}

/// The logarithm of the mean of exp(f) over 0..1, by the midpoint rule.
fn ln_mean(f: impl Fn(f64) -> f64) -> f64 {
    const NODES: u32 = 4000;
    let values: Vec<f64> = (0..NODES).map(|node| f((f64::from(node) + 0.5) / f64::from(NODES))).collect();
    normalise(&values).1 - f64::from(NODES).ln()
}

fn ln_ball(x: &[f64], centre: f64, sd: f64) -> f64 {
    x.iter().map(|&x| ln_normal(x, centre, sd)).sum()
}

/// One parameter is a millionth of its prior, one decays from an edge, and one is free.
fn needle() -> Problem {
    Problem::new("needle7", 0.0, cube(7, 0.0, 1.0), |x| {
        let slope = x[0] - 0.13 - 1e-4 * (x[1] - 0.6);
        ln_normal(slope, 0.0, 1e-6) + ln_ball(&x[1..4], 0.6, 0.02) + ln_normal(x[4], 0.7, 1e-3) + 300.0_f64.ln()
            - 300.0 * x[5]
    })
}

/// Four means, each measured 50 times with the same unknown noise, whose sample variance is 0.01².
fn noise() -> Problem {
    let (count, variance, sd) = (200.0, 1e-4, Prior::log_uniform(1e-4, 1.0));
    let ln_best = move |sd: f64| -count * (sd.ln() + 0.5 * variance / (sd * sd));
    let log_z =
        ln_mean(|unit| ln_best(sd.quantile(unit)) - 4.0 * ln_normal(0.0, 0.0, sd.quantile(unit) / 50.0_f64.sqrt()));
    Problem::new("noise5", log_z, [vec![sd], cube(4, 0.0, 1.0)].concat(), move |x| {
        ln_best(x[0]) - 25.0 * x[1..].iter().map(|mean| ((mean - 0.3) / x[0]).powi(2)).sum::<f64>()
    })
}

/// The data say nothing of 17 parameters.
fn idle() -> Problem {
    Problem::new("idle20", 0.0, cube(20, 0.0, 1.0), |x| ln_ball(&x[8..11], 0.35, 0.004))
}

/// Two parameters of normal prior whose sum is known a billion times better than their difference.
fn ridge() -> Problem {
    let log_z = ln_normal(1.0, 0.0, 2.0_f64.sqrt()) + ln_normal(2.0, 0.0, 1.0_f64.hypot(0.1));
    Problem::new("ridge3", log_z, vec![Prior::normal(0.0, 1.0); 3], |x| {
        ln_normal(x[0] + x[1], 1.0, 1e-9) + ln_normal(x[2], 2.0, 0.1)
    })
}

/// Three parabolic ridges. The twist keeps volumes, and the prior holds all but 1e-6 of the mass.
fn banana() -> Problem {
    Problem::new("banana6", -6.0 * 30.0_f64.ln(), cube(6, -15.0, 15.0), |x| {
        x.chunks(2).map(|x| ln_normal(x[0], 0.0, 1.0) + ln_normal(x[1], 0.5 * x[0] * x[0] - 3.0, 0.3)).sum()
    })
}

/// Heavy tails along each axis, so that the contours are stars.
fn cauchy() -> Problem {
    let log_z = 4.0 * (2.0 * 100.0_f64.atan() / PI / 200.0).ln();
    Problem::new("cauchy4", log_z, cube(4, -100.0, 100.0), |x| {
        -x.iter().map(|x| (PI * (1.0 + x * x)).ln()).sum::<f64>()
    })
}

/// Two modes, of which the one with 30% of the mass has a sixty-fourth of the other's volume.
fn unequal() -> Problem {
    Problem::new("unequal6", 0.0, cube(6, 0.0, 1.0), |x| {
        ln_sum(0.3_f64.ln() + ln_ball(x, 0.3, 0.015), 0.7_f64.ln() + ln_ball(x, 0.65, 0.03))
    })
}

/// Half of the mass is in a spike on top of a peak five times as wide.
fn spike() -> Problem {
    Problem::new("spike4", 2.0_f64.ln(), cube(4, 0.0, 1.0), |x| ln_sum(ln_ball(x, 0.5, 0.05), ln_ball(x, 0.5, 0.01)))
}

/// Three phases that peak on the seam of their circles.
fn phases() -> Problem {
    let log_z = 3.0 * ln_mean(|turn| 50.0 * (TAU * turn).cos());
    Problem::new("phases3", log_z, vec![Prior::periodic(0.0, TAU); 3], |x| x.iter().map(|x| 50.0 * x.cos()).sum())
}

/// The frequency of a sinusoid has side lobes, and two amplitudes whose best values swing with it. Seven more
/// parameters are Gaussian.
fn ripple() -> Problem {
    let (strength, sd) = (0.8, 0.1);
    let best = move |frequency: f64| {
        let offset = 40.0 * (frequency - 0.37);
        let size = strength * offset.sin() / offset;
        [size * offset.cos(), size * offset.sin()]
    };
    let ln_gain = move |best: [f64; 2]| 0.5 * (best[0] * best[0] + best[1] * best[1]) / (sd * sd);
    let marginal = |b: [f64; 2]| ln_gain(b) + b.iter().map(|&b| ln_normal(b, 0.0, sd.hypot(1.0))).sum::<f64>();
    let priors = [cube(1, 0.0, 1.0), vec![Prior::normal(0.0, 1.0); 2], cube(7, 0.0, 1.0)].concat();
    Problem::new("ripple10", ln_mean(|frequency| marginal(best(frequency))), priors, move |x| {
        let best = best(x[0]);
        ln_gain(best) + ln_normal(x[1], best[0], sd) + ln_normal(x[2], best[1], sd) + ln_ball(&x[3..], 0.45, 0.03)
    })
}
