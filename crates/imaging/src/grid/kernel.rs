//! The Kaiser-Bessel kernel: its error, its Fourier transform, and polynomials for its taps.

use std::f64::consts::PI;
use std::sync::OnceLock;

use num_complex::Complex64;

use super::real::Real;

/// The most taps along an axis.
pub(super) const MAX_WIDTH: usize = 16;
/// The points that each tap is fitted at, which bounds its polynomial's degree.
const NODES: usize = 20;

/// One power's coefficient for every tap: [`MAX_WIDTH`] reals and as many zeros, or that many complex numbers.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(64))]
pub(super) struct Coefficients<T>(pub [T; 2 * MAX_WIDTH]);

/// `ψ(t) ∝ I₀(β √(1 − (2t / width)²))`, for `t` in cells.
#[derive(Debug)]
pub(super) struct Kernel {
    pub width: usize,
    /// The least ratio of the grid's side to the image's at which the kernel is accurate enough.
    pub oversampling: f64,
    beta: f64,
    /// The error that a tap's polynomial may have.
    tolerance: f64,
    polynomials: [OnceLock<Vec<Coefficients<f64>>>; 2],
}

impl Kernel {
    fn new(width: usize, oversampling: f64) -> Self {
        // Beatty, Nishimura and Pauly (2005), equation 5.
        let beta = PI * ((width as f64 * (1.0 - 0.5 / oversampling)).powi(2) - 0.8).sqrt();
        Self { width, oversampling, beta, tolerance: 0.0, polynomials: Default::default() }
    }

    /// The kernel of this width that needs the least oversampling, if any reaches `accuracy` on three axes together in
    /// arithmetic that rounds at `epsilon`.
    pub fn least_oversampled(width: usize, accuracy: f64, epsilon: f64) -> Option<Self> {
        let suffices = |oversampling: f64| {
            let kernel = Self::new(width, oversampling);
            3.0 * kernel.aliasing() <= accuracy && epsilon * kernel.amplification().powi(3) <= accuracy
        };
        let (mut low, mut high) = (1.15_f64, 8.0);
        if !suffices(high) {
            return None;
        }
        for _ in 0..9 {
            let middle = (low * high).sqrt();
            *(if suffices(middle) { &mut high } else { &mut low }) = middle;
        }
        let kernel = Self::new(width, high);
        Some(Self { tolerance: accuracy / (30.0 * kernel.amplification()), ..kernel })
    }

    /// The Fourier transform at `frequency` cycles a cell. It is near 1 at 0.
    pub fn transform(&self, frequency: f64) -> f64 {
        let square = self.beta.powi(2) - (PI * self.width as f64 * frequency).powi(2);
        let root = square.abs().sqrt().max(1e-4);
        let growth = root.exp();
        let twice_sine = if square > 0.0 { growth - 1.0 / growth } else { 2.0 * root.sin() };
        twice_sine / root * self.beta * (-self.beta).exp()
    }

    fn value(&self, cells: f64) -> f64 {
        let quarter_square = self.beta.powi(2) * (1.0 - (2.0 * cells / self.width as f64).powi(2)) / 4.0;
        let bessel = (1..80).rev().fold(1.0, |sum, k| 1.0 + sum * quarter_square / f64::from(k * k));
        2.0 * bessel * self.beta * (-self.beta).exp() / self.width as f64
    }

    /// The rms error of a unit sample at the image's worst pixel.
    fn aliasing(&self) -> f64 {
        let at = |frequency: f64| {
            let aliases = (1..=6).flat_map(|order| [frequency - f64::from(order), frequency + f64::from(order)]);
            aliases.map(|alias| self.transform(alias).powi(2)).sum::<f64>().sqrt() / self.transform(frequency)
        };
        // The error swings ever faster towards the edge.
        (0..12).map(|step| at((1.0 - (f64::from(step) / 12.0).powi(2)) * 0.5 / self.oversampling)).fold(0.0, f64::max)
    }

    /// How much dividing by the transform magnifies rounding errors at the image's edge.
    fn amplification(&self) -> f64 {
        self.transform(0.0) / self.transform(0.5 / self.oversampling)
    }

    /// Tap `k` is `ψ(k − (width − 1)/2 − x)`, for a sample `x` cells from the nearest cell. Highest power first.
    pub fn real_taps<T: Real>(&self) -> Vec<Coefficients<T>> {
        narrowed(self.polynomials[0].get_or_init(|| self.fit(1, |cells| self.value(cells).into())))
    }

    /// The same for `ψ(t) exp(−iπt / oversampling)`, whose pass band ends at 0 as `n − 1` does.
    pub fn complex_taps<T: Real>(&self) -> Vec<Coefficients<T>> {
        let shifted = |cells: f64| Complex64::from_polar(self.value(cells), -PI * cells / self.oversampling);
        narrowed(self.polynomials[1].get_or_init(|| self.fit(2, shifted)))
    }

    /// Chebyshev series of each tap's first `parts` parts, cut at the tolerance and turned into powers of `x`.
    fn fit(&self, parts: usize, tap: impl Fn(f64) -> Complex64) -> Vec<Coefficients<f64>> {
        let mut series = [[0.0; 2 * MAX_WIDTH]; NODES];
        for node in 0..NODES {
            let angle = PI * (node as f64 + 0.5) / NODES as f64;
            for k in 0..self.width {
                let value = tap(k as f64 - (self.width - 1) as f64 / 2.0 - angle.cos() / 2.0);
                for (order, terms) in series.iter_mut().enumerate() {
                    let share =
                        value * (order as f64 * angle).cos() * if order == 0 { 1.0 } else { 2.0 } / NODES as f64;
                    terms[k * parts..][..parts].iter_mut().zip([share.re, share.im]).for_each(|(sum, x)| *sum += x);
                }
            }
        }
        let matters = |terms: &[f64; 2 * MAX_WIDTH]| terms.iter().any(|term| term.abs() > self.tolerance.max(1e-15));
        let degree = series.iter().rposition(matters).unwrap_or(0);
        let mut powers = vec![Coefficients([0.0; 2 * MAX_WIDTH]); degree + 1];
        // Tₙ(2x) by its recurrence, starting from T₋₁ = T₁.
        let (mut previous, mut current) = ([0.0; NODES + 1], [0.0; NODES + 1]);
        (previous[1], current[0]) = (2.0, 1.0);
        for terms in &series[..=degree] {
            for (power, factor) in powers.iter_mut().rev().zip(current) {
                power.0.iter_mut().zip(terms).for_each(|(sum, term)| *sum += factor * term);
            }
            let next = std::array::from_fn(|n| if n == 0 { 0.0 } else { 4.0 * current[n - 1] } - previous[n]);
            (previous, current) = (current, next);
        }
        powers
    }
}

fn narrowed<T: Real>(powers: &[Coefficients<f64>]) -> Vec<Coefficients<T>> {
    powers.iter().map(|power| Coefficients(power.0.map(T::of))).collect()
}
