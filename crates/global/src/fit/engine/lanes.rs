//! Four time modes at once, in whatever vector instructions the processor has.

use pulp::{Arch, Simd, WithSimd};

/// The number of time modes in a block.
pub(super) const LANES: usize = 4;

/// Numbers that are worked on together.
#[derive(Clone, Copy, Debug)]
#[repr(C, align(32))]
pub(super) struct Vector<const L: usize>(pub [f64; L]);

/// One number for each mode of a block.
pub(super) type Four = Vector<LANES>;
/// The same for two columns, side by side.
pub(super) type Eight = Vector<{ 2 * LANES }>;

impl<const L: usize> Vector<L> {
    pub const ZERO: Self = Self([0.0; L]);
    pub const ONE: Self = Self([1.0; L]);

    #[inline(always)]
    pub fn splat(value: f64) -> Self {
        Self([value; L])
    }
}

impl Four {
    #[inline(always)]
    pub fn sum(self) -> f64 {
        (self.0[0] + self.0[2]) + (self.0[1] + self.0[3])
    }
}

impl Eight {
    #[inline(always)]
    pub fn join(halves: &[Four; 2]) -> Self {
        Self(pulp::cast([halves[0].0, halves[1].0]))
    }

    #[inline(always)]
    pub fn twice(half: Four) -> Self {
        Self::join(&[half, half])
    }

    #[inline(always)]
    pub fn split(self) -> [Four; 2] {
        let [first, second]: [[f64; LANES]; 2] = pulp::cast(self.0);
        [Vector(first), Vector(second)]
    }
}

/// Work on [`Four`]s and [`Eight`]s, each in the widest vectors that it fills.
pub(super) trait Vectorised {
    fn run<S: Simd, W: Simd>(self, ops: Ops<S>, wide: Ops<W>) -> f64;
}

/// Work, and the instructions for its [`Four`]s if they are narrower than the widest.
struct Dispatched<V, N>(V, N);

impl<V: Vectorised> WithSimd for Dispatched<V, ()> {
    type Output = f64;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> f64 {
        self.0.run(Ops(simd), Ops(simd))
    }
}

#[cfg(target_arch = "x86_64")]
impl<V: Vectorised> WithSimd for Dispatched<V, pulp::x86::V3> {
    type Output = f64;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> f64 {
        self.0.run(Ops(self.1), Ops(simd))
    }
}

pub(super) fn dispatch(work: impl Vectorised) -> f64 {
    #[cfg(target_arch = "x86_64")]
    return match Arch::new() {
        Arch::V4(simd) => Simd::vectorize(simd, Dispatched(work, *simd)),
        Arch::V3(simd) => Simd::vectorize(simd, Dispatched(work, ())),
        _ => Simd::vectorize(pulp::Scalar, Dispatched(work, ())),
    };
    #[cfg(not(target_arch = "x86_64"))]
    Arch::new().dispatch(Dispatched(work, ()))
}

/// Arithmetic on [`Vector`]s. Callers must be inlined into [`dispatch`], so they use loops and not closures.
#[derive(Clone, Copy)]
pub(super) struct Ops<S>(pub S);

macro_rules! lanewise {
    ($($name:ident($($arg:ident),+) = $vector:ident, $scalar:expr;)+) => {$(
        #[inline(always)]
        pub fn $name<const L: usize>(self, $($arg: Vector<L>),+) -> Vector<L> {
            let mut out = Vector::ZERO;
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
        add(a, b) = add_f64s, a + b;
        sub(a, b) = sub_f64s, a - b;
        mul(a, b) = mul_f64s, a * b;
        div(a, b) = div_f64s, a / b;
        max(a, b) = max_f64s, a.max(b);
        mul_add(a, b, c) = mul_add_e_f64s, a * b + c;
        mul_sub_from(a, b, c) = negate_mul_add_e_f64s, c - a * b;
    }

    /// `Σ_j weights[j] × values[j]`.
    #[inline(always)]
    pub fn combine<const N: usize, const L: usize>(self, weights: &[f64; N], values: &[Vector<L>; N]) -> Vector<L> {
        let mut sum = self.mul(Vector::splat(weights[0]), values[0]);
        for j in 1..N {
            sum = self.mul_add(Vector::splat(weights[j]), values[j], sum);
        }
        sum
    }

    /// `matrix × values`.
    #[inline(always)]
    pub fn apply<const N: usize, const L: usize>(
        self,
        matrix: &[[f64; N]; N],
        values: &[Vector<L>; N],
    ) -> [Vector<L>; N] {
        let mut out = [Vector::ZERO; N];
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
