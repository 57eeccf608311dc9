//! The Matérn correlation of any order.

use num_complex::Complex64;

/// m(x) = 2^(1-η) x^η K_η(x) / Γ(η) at the orders η and η + 1.
///
/// K_η overflows at high orders, so the two lowest orders with the same fractional part are raised by
/// m_(η+1) = m_η + x² m_(η-1) / (4η(η-1)), all of whose terms are positive.
pub(super) fn matern_and_next(order: f64, x: f64) -> (f64, f64) {
    if x < 1e-100 {
        return (1.0, 1.0);
    }
    if x > 700.0 {
        return (0.0, 0.0);
    }
    let steps = order.ceil() - 1.0;
    let lowest = order - steps;
    let mut pair = if lowest == 0.5 {
        ((-x).exp(), (1.0 + x) * (-x).exp())
    } else {
        (from_bessel(lowest, x), from_bessel(lowest + 1.0, x))
    };
    for step in 0..steps as u32 {
        let lower = lowest + f64::from(step);
        pair = (pair.1, pair.1 + x * x * pair.0 / (4.0 * lower * (lower + 1.0)));
    }
    pair
}

fn from_bessel(order: f64, x: f64) -> f64 {
    let scaled = complex_bessel::besselk_scaled(order, Complex64::new(x, 0.0))
        .expect("K is finite for orders up to 2 and arguments from 1e-100 to 700");
    2.0 * (0.5 * x).powf(order) * scaled.re * (-x).exp() / libm::tgamma(order)
}
