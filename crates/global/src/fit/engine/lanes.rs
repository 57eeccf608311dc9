//! Four time modes at once, in whatever vector instructions the processor has.

use pulp::{Arch, Simd, WithSimd};

/// The number of time modes in a block.
pub(super) const LANES: usize = 4;

/// One number for each mode of a block.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(32))]
pub(super) struct Four(pub [f64; LANES]);

impl Four {
    pub const ZERO: Self = Self([0.0; LANES]);
    pub const ONE: Self = Self([1.0; LANES]);

    #[inline(always)]
    pub fn splat(value: f64) -> Self {
        Self([value; LANES])
    }

    #[inline(always)]
    pub fn sum(self) -> f64 {
        (self.0[0] + self.0[2]) + (self.0[1] + self.0[3])
    }
}

/// Runs `work` with the widest vectors that a block fills.
pub(super) fn dispatch<W: WithSimd>(work: W) -> W::Output {
    #[cfg(target_arch = "x86_64")]
    if let Some(simd) = pulp::x86::V3::try_new() {
        return Simd::vectorize(simd, work);
    }
    Arch::new().dispatch(work)
}

/// Arithmetic on [`Four`]. Callers must be inlined into a `pulp` dispatch, so they use loops and not closures.
#[derive(Clone, Copy)]
pub(super) struct Ops<S>(pub S);

macro_rules! lanewise {
    ($($name:ident($($arg:ident),+) = $vector:ident, $scalar:expr;)+) => {$(
        #[inline(always)]
        pub fn $name(self, $($arg: Four),+) -> Four {
            let mut out = Four::ZERO;
            let (vectors, scalars) = S::as_mut_simd_f64s(&mut out.0);
            for (i, vector) in vectors.iter_mut().enumerate() {
                *vector = self.0.$vector($(S::as_simd_f64s(&$arg.0).0[i]),+);
            }
            // Vectors wider than a block leave all of it here.
            for (i, scalar) in scalars.iter_mut().enumerate() {
                $(let $arg = $arg.0[i];)+
                *scalar = $scalar;
            }
            out
        }
    )+};
}

impl<S: Simd> Ops<S> {
    lanewise! {
        sub(a, b) = sub_f64s, a - b;
        mul(a, b) = mul_f64s, a * b;
        div(a, b) = div_f64s, a / b;
        max(a, b) = max_f64s, a.max(b);
        mul_add(a, b, c) = mul_add_e_f64s, a * b + c;
        mul_sub_from(a, b, c) = negate_mul_add_e_f64s, c - a * b;
    }

    /// `Σ_j weights[j] × values[j]`.
    #[inline(always)]
    pub fn combine<const N: usize>(self, weights: &[f64; N], values: &[Four; N]) -> Four {
        let mut sum = self.mul(Four::splat(weights[0]), values[0]);
        for j in 1..N {
            sum = self.mul_add(Four::splat(weights[j]), values[j], sum);
        }
        sum
    }

    /// `matrix × values`.
    #[inline(always)]
    pub fn apply<const N: usize>(self, matrix: &[[f64; N]; N], values: &[Four; N]) -> [Four; N] {
        let mut out = [Four::ZERO; N];
        for i in 0..N {
            out[i] = self.combine(&matrix[i], values);
        }
        out
    }

    /// `matrix × values × matrixᵀ`.
    #[inline(always)]
    pub fn sandwich<const N: usize>(self, matrix: &[[f64; N]; N], values: &[[Four; N]; N]) -> [[Four; N]; N] {
        let mut half = [[Four::ZERO; N]; N];
        for i in 0..N {
            for j in 0..N {
                half[j][i] = self.combine(&matrix[j], &values[i]);
            }
        }
        let mut out = [[Four::ZERO; N]; N];
        for i in 0..N {
            for j in 0..N {
                out[i][j] = self.combine(&matrix[i], &half[j]);
            }
        }
        out
    }
}
