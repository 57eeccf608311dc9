//! Fields of the fine grid, transformed along x in place and then one plane at a time, so that none is ever whole in
//! real space.

use num_complex::Complex32;
use rayon::prelude::*;
use spinflip_fourier::{ComplexFft, PeriodicBox, RealFft};

/// Two fields of the fine grid.
pub(crate) type Pair = [Vec<Complex32>; 2];

/// The transforms and wavenumbers of a grid.
#[derive(Clone)]
pub(super) struct Planes {
    /// Between modes (kx, ky, kz) and planes (x, ky, kz).
    pub along_x: ComplexFft<f32>,
    /// Between a plane's modes and its points.
    pub across: RealFft<f32>,
    wavenumbers: [Vec<f32>; 3],
    points_in_plane: usize,
}

impl Planes {
    pub fn new(grid: &PeriodicBox) -> Self {
        // The sign of a Nyquist wavenumber is a convention, and odd powers of k show it: 21cmFAST's is positive.
        let mut wavenumbers = grid.wavenumbers().map(|axis| axis.into_iter().map(|k| k as f32).collect::<Vec<_>>());
        for (axis, len) in wavenumbers.iter_mut().zip(grid.shape()) {
            axis[len / 2] = axis[len / 2].abs();
        }
        let along_x = ComplexFft::over_axes(&wavenumbers.each_ref().map(Vec::len), [0]);
        let [_, ny, nz] = grid.shape();
        Self { along_x, across: RealFft::new(&[ny, nz]), wavenumbers, points_in_plane: ny * nz }
    }

    /// The modes in one plane.
    pub fn len(&self) -> usize {
        self.across.spectrum_len()
    }

    /// Plane `x` of a field.
    pub fn of<'a>(&self, field: &'a [Complex32], x: usize) -> &'a [Complex32] {
        &field[x * self.len()..][..self.len()]
    }

    /// Turns two sets of modes into the planes of φ = source / k² and of kx φ, where `source` is a function of their
    /// values and of k². Factors of ky and kz can be applied to a plane, so these two give the whole gradient.
    pub fn make_potential(
        &self,
        [plain, times_kx]: &mut Pair,
        source: impl Fn([Complex32; 2], f32) -> Complex32 + Sync,
    ) {
        let [kx, ky, kz] = &self.wavenumbers;
        let planes = plain.par_chunks_mut(self.len()).zip(times_kx.par_chunks_mut(self.len()));
        planes.zip(kx).with_max_len(1).for_each(|((plain, times_kx), &x)| {
            for ((plain, times_kx), &y) in plain.chunks_mut(kz.len()).zip(times_kx.chunks_mut(kz.len())).zip(ky) {
                for ((plain, times_kx), &z) in plain.iter_mut().zip(times_kx).zip(kz) {
                    let k2 = x * x + y * y + z * z;
                    *plain = source([*plain, *times_kx], k2) / k2;
                    *times_kx = *plain * x;
                }
            }
        });
        for modes in [plain, times_kx] {
            modes[0] = Complex32::ZERO;
            self.along_x.inverse(modes);
        }
    }

    /// Gives `points` those of a plane, once each of its modes is multiplied by `factor` of its ky and kz.
    pub fn fill(&self, points: &mut Vec<f32>, plane: &[Complex32], factor: impl Fn(f32, f32) -> f32) {
        let [_, ky, kz] = &self.wavenumbers;
        let mut modes = Vec::with_capacity(plane.len());
        for (row, &y) in plane.chunks(kz.len()).zip(ky) {
            modes.extend(row.iter().zip(kz).map(|(mode, &z)| mode * factor(y, z)));
        }
        points.resize(self.points_in_plane, 0.0);
        self.across.inverse(&mut modes, points);
    }
}

/// A clone whose fresh pages every thread helps to touch.
pub(super) fn copy_of(modes: &[Complex32]) -> Vec<Complex32> {
    modes.par_iter().copied().collect()
}
