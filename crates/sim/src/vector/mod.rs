//! Arithmetic on 16 numbers at once, with the widest instructions that the processor has.

mod maths;
mod product;

pub(crate) use maths::{cis_pi, exp2_negative};
pub(crate) use product::{Cell, DEPTH, PANEL_GROUPS, ROWS, add_product};

/// The numbers in a [`Lanes`].
pub(crate) const LANES: usize = 16;

/// One cache line, and one AVX-512 register.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C, align(64))]
pub(crate) struct Lanes(pub [f32; LANES]);

/// `[f(0), …, f(15)]`, in a form that the compiler vectorises.
#[inline(always)]
pub(crate) fn each<T: Copy + Default>(f: impl Fn(usize) -> T) -> [T; LANES] {
    let mut values = [T::default(); LANES];
    for (lane, value) in values.iter_mut().enumerate() {
        *value = f(lane);
    }
    values
}

/// Sixteen points, one axis after another.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(64))]
pub(crate) struct Points(pub [[f64; LANES]; 3]);

impl Points {
    /// Groups of 16; the last is filled up with zeros.
    pub fn pack(points: &[[f64; 3]]) -> Vec<Self> {
        let group = |chunk: &[[f64; 3]]| [0, 1, 2].map(|axis| each(|lane| chunk.get(lane).map_or(0.0, |p| p[axis])));
        points.chunks(LANES).map(group).map(Self).collect()
    }

    /// Each point's product with `vector`.
    #[inline(always)]
    pub fn dot(&self, vector: [f64; 3]) -> [f64; LANES] {
        let [x, y, z] = &self.0;
        each(|lane| x[lane].mul_add(vector[0], y[lane].mul_add(vector[1], z[lane] * vector[2])))
    }
}
