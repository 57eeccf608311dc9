//! The Hermitian product `Σ conj(a₁) a₂` over sources, in three real products where a complex one takes four.
//!
//! With `a = x + iy`, let `P = Σ x₁x₂`, `Q = Σ y₁y₂` and `R = Σ (x₁ − y₁)(x₂ + y₂)`. The sum is `P + Q + i (R − P + Q)`.

use num_complex::Complex32;
use spinflip_tasks::vectorised;

use super::tiles::{Slot, Tiling};
use crate::vector::{Cell, DEPTH, LANES, Lanes, Points, ROWS, add_product, each, exp2_negative};

/// The stations' signals `a` from up to [`DEPTH`] sources. Each plane is indexed `[group of stations][source]`.
pub(super) struct Signals {
    pub sources: usize,
    /// `x`, `y`, `x − y` and `x + y`.
    pub planes: [Vec<Lanes>; 4],
}

impl Signals {
    pub fn new(groups: usize) -> Self {
        Self { sources: 0, planes: [(); 4].map(|()| vec![Lanes::default(); groups * DEPTH]) }
    }

    #[inline(always)]
    fn group(&self, plane: usize, group: usize) -> &[Lanes] {
        &self.planes[plane][group * self.sources..][..self.sources]
    }
}

/// `P`, `Q` and `R` of one channel.
pub(super) struct Sums([Vec<Cell>; 3]);

impl Sums {
    pub fn new(tiling: &Tiling) -> Self {
        Self([(); 3].map(|()| vec![Cell::default(); tiling.cell_count]))
    }

    pub fn clear(&mut self) {
        self.0.iter_mut().for_each(|cells| cells.fill(Cell::default()));
    }

    /// Adds point sources whose flux densities have one sign.
    pub fn add_points(&mut self, tiling: &Tiling, signals: &Signals, sign: f32) {
        for (cells, (left, right)) in self.0.iter_mut().zip([(0, 0), (1, 1), (2, 3)]) {
            for tile in &tiling.tiles {
                let right = &signals.planes[right][tile.groups.start * signals.sources..];
                add_product(
                    signals.group(left, tile.block / 2),
                    tile.block % 2,
                    right,
                    sign,
                    &mut cells[tile.cells.clone()],
                );
            }
        }
    }

    /// Adds Gaussian sources of one sign. Their envelopes do not factor by station, so each baseline has its own.
    pub fn add_gaussians(
        &mut self,
        tiling: &Tiling,
        signals: &Signals,
        sign: f32,
        uvw_m: &[Points],
        envelopes: &[[[f32; 3]; 2]],
        per_wavelength: f64,
    ) {
        for tile in &tiling.tiles {
            for (group, cell) in tile.groups.clone().zip(tile.cells.clone()) {
                for row in 0..ROWS {
                    let place = tile.block * ROWS + row;
                    let uvw = [0, 1, 2].map(|axis| {
                        let first_m = uvw_m[place / LANES].0[axis][place % LANES];
                        each(|lane| ((uvw_m[group].0[axis][lane] - first_m) * per_wavelength) as f32)
                    });
                    let [re, im] = gaussian_sum(signals, place, group, &uvw, envelopes);
                    for (cells, (part, factor)) in
                        self.0.iter_mut().zip([(re, sign / 2.0), (re, sign / 2.0), (im, sign)])
                    {
                        cells[cell][row] = Lanes(each(|lane| cells[cell][row].0[lane] + factor * part[lane]));
                    }
                }
            }
        }
    }

    #[inline]
    pub fn visibility(&self, slot: Slot) -> Complex32 {
        let [p, q, r] = self
            .0
            .each_ref()
            .map(|cells| cells[slot.cell as usize][usize::from(slot.row) % ROWS].0[usize::from(slot.lane) % LANES]);
        let im = r - p + q;
        Complex32::new(p + q, if slot.conjugate { -im } else { im })
    }
}

/// The real and imaginary sums between the station at `place` and the 16 of `group`.
fn gaussian_sum(
    signals: &Signals,
    place: usize,
    group: usize,
    [u, v, w]: &[[f32; LANES]; 3],
    envelopes: &[[[f32; 3]; 2]],
) -> [[f32; LANES]; 2] {
    let first = signals.group(0, place / LANES).iter().zip(signals.group(1, place / LANES));
    let second = signals.group(0, group).iter().zip(signals.group(1, group));
    vectorised(
        #[inline(always)]
        || {
            let (mut re, mut im) = ([0.0; LANES], [0.0; LANES]);
            for (((x1, y1), (x2, y2)), [major, minor]) in first.zip(second).zip(envelopes) {
                let (x1, y1) = (x1.0[place % LANES], y1.0[place % LANES]);
                for lane in 0..LANES {
                    let a = u[lane].mul_add(major[0], v[lane].mul_add(major[1], w[lane] * major[2]));
                    let b = u[lane].mul_add(minor[0], v[lane].mul_add(minor[1], w[lane] * minor[2]));
                    let envelope = exp2_negative(a.mul_add(a, b * b));
                    re[lane] = envelope.mul_add(x1.mul_add(x2.0[lane], y1 * y2.0[lane]), re[lane]);
                    im[lane] = envelope.mul_add(x1.mul_add(y2.0[lane], -y1 * x2.0[lane]), im[lane]);
                }
            }
            [re, im]
        },
    )
}
