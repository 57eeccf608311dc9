//! The density under a filter that is sharp in k.

use num_complex::Complex32;
use rayon::prelude::*;
use spinflip_fourier::RealFft;

use super::halos::Halos;
use super::scale::Scale;
use crate::Density;

/// The sharp filter of radius R keeps the modes with k R up to this, (9π/2)^(1/3), and so has the sphere's volume.
pub(super) const SHARP_CUT: f64 = 1.0 / 0.413_566_994;

/// What `keep` makes of the density smoothed on each radius, in their order.
pub(super) fn map_scales<T: Send>(
    density: &Density,
    radii_mpc: &[f64],
    halos: &Halos,
    keep: &(impl Fn(Scale) -> T + Sync),
) -> Vec<T> {
    let (grid, fft) = (density.grid(), RealFft::new(&density.grid().shape()));
    let (spectrum, cells) = (fft.spectrum_of(density.overdensity()), grid.cell_count());
    let smooth = |(modes, smoothed): &mut (Vec<Complex32>, Vec<f32>), (index, &radius): (usize, &f64)| {
        let cut = (SHARP_CUT / radius).powi(2);
        modes.clone_from(&spectrum);
        grid.for_each_mode(modes, |_, [x, y, z], mode| {
            *mode = if x * x + y * y + z * z > cut { Complex32::ZERO } else { *mode / cells as f32 };
        });
        smoothed.resize(cells, 0.0);
        fft.inverse(modes, smoothed);
        (index, keep(Scale::new(smoothed, radius, halos)))
    };
    // Each thread takes the next radius, and keeps its two boxes.
    let mut kept: Vec<_> = radii_mpc.iter().enumerate().par_bridge().map_init(Default::default, smooth).collect();
    kept.sort_by_key(|&(index, _)| index);
    kept.into_iter().map(|(_, kept)| kept).collect()
}
