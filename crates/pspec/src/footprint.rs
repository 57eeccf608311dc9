//! What the primary beam and the image window do to a cube's power and to the correlation between its cells.

use ndarray::Array2;
use num_complex::Complex64;
use spinflip_fourier::Window;
use spinflip_radio::beam::Beam;
use spinflip_radio::cube::{Field, Grid, ImageWindow};

use crate::{Plane, PspecError};

/// Beam and window are smooth, so larger images are sampled at this many pixels a side.
const MAX_SAMPLES: usize = 256;
/// Cells further apart than this are taken to be independent.
const MAX_REACH: usize = 24;

/// The beam A, which multiplies the sky, and the image window W, which multiplies both sky and noise.
#[derive(Clone, Debug)]
pub struct Footprint {
    sky: Autocorrelation,
    noise: Autocorrelation,
    /// The first, middle and last frequency, each with ⟨A² W²⟩.
    across_band: [(f64, f64); 3],
}

impl Footprint {
    /// The footprint over a grid's field.
    pub fn new(grid: &Grid, beam: &Beam, window: Option<&ImageWindow>) -> Result<Self, PspecError> {
        check_coverage(grid, beam)?;
        let side = grid.field().pixels.min(MAX_SAMPLES);
        let response = Response::new(grid.field(), side, beam, window)?;
        let (window_squared, both_squared) = (response.window.pow2(), |freq_hz: f64| response.at(freq_hz).pow2());
        let plane = Plane::new(side);
        let sky = Autocorrelation::new(&plane, &both_squared(grid.mid_freq_hz()));
        let at_edge = |freq_hz: f64| (freq_hz, both_squared(freq_hz).sum() / (side * side) as f64);
        let (first, last) = (grid.freq_hz()[0], grid.freq_hz()[grid.channel_count() - 1]);
        let across_band = [at_edge(first), (grid.mid_freq_hz(), sky.mean_square), at_edge(last)];
        if across_band.iter().any(|&(_, mean_square)| mean_square < 1e-12) {
            return Err(PspecError::Unsuitable("the beam and the image window are zero over the cube's field".into()));
        }
        Ok(Self { sky, noise: Autocorrelation::new(&plane, &window_squared), across_band })
    }

    /// ⟨A² W²⟩ over the field in the middle of the band: the fraction of the sky's power that is left (eq. 3.4).
    pub fn sky_mean_square(&self) -> f64 {
        self.sky.mean_square
    }

    /// ⟨A² W²⟩ at any frequency of the band, as a parabola in its logarithm.
    pub(crate) fn sky_mean_square_at(&self, freq_hz: f64) -> f64 {
        let [(first_hz, first), (mid_hz, mid), (_, last)] = self.across_band.map(|(hz, value)| (hz, value.ln()));
        let x = if mid_hz > first_hz { (freq_hz - mid_hz) / (mid_hz - first_hz) } else { 0.0 };
        (mid + 0.5 * x * (last - first + x * (last + first - 2.0 * mid))).exp()
    }

    /// ⟨W²⟩: the fraction of the noise's power that is left.
    pub(crate) fn noise_mean_square(&self) -> f64 {
        self.noise.mean_square
    }

    /// The correlation ⟨V(c + offset) V*(c)⟩ / ⟨|V|²⟩ of the sky, with the offset in cells. It is the Fourier
    /// transform of A² W², and is nearly real for a symmetric beam.
    pub fn sky_correlation(&self, offset: [i32; 2]) -> Complex64 {
        self.sky.at(offset)
    }

    /// The same for noise, which the beam does not multiply: the Fourier transform of W².
    pub fn noise_correlation(&self, offset: [i32; 2]) -> Complex64 {
        self.noise.at(offset)
    }

    /// Every offset, `[0, 0]` included, at which the squared correlation of sky or noise exceeds 0.001.
    pub fn correlated_offsets(&self) -> Vec<[i32; 2]> {
        let matters = |&offset: &[i32; 2]| self.sky.at(offset).norm_sqr().max(self.noise.at(offset).norm_sqr()) > 1e-3;
        offsets(self.sky.reach).filter(matters).collect()
    }
}

/// The product A W of beam and image window, sampled evenly over a field.
#[derive(Clone, Debug)]
pub struct Response<'a> {
    field: Field,
    beam: &'a Beam,
    window: Array2<f64>,
}

impl<'a> Response<'a> {
    /// On `side` × `side` samples, which may be fewer than the field's pixels.
    pub fn new(field: Field, side: usize, beam: &'a Beam, window: Option<&ImageWindow>) -> Result<Self, PspecError> {
        let pixel = |sample: usize| (sample * field.pixels + side / 2) / side;
        let window = window.map(|window| WindowImage::new(window, field)).transpose()?;
        let window = Array2::from_shape_fn((side, side), |(row, column)| {
            window.as_ref().map_or(1.0, |window| window.at(pixel(row), pixel(column)))
        });
        Ok(Self { field: Field { pixels: side, pixel_rad: field.width_rad() / side as f64 }, beam, window })
    }

    /// The image, `[row, column]`, at one frequency.
    pub fn at(&self, freq_hz: f64) -> Array2<f64> {
        Array2::from_shape_fn(self.window.dim(), |(row, column)| {
            self.window[[row, column]]
                * self.beam.gain(self.field.offset_rad(column), self.field.offset_rad(row), freq_hz)
        })
    }
}

fn check_coverage(grid: &Grid, beam: &Beam) -> Result<(), PspecError> {
    let Beam::Map(map) = beam else { return Ok(()) };
    let (covered, needed) = (map.covered_width_rad().to_degrees(), grid.field().width_rad().to_degrees());
    let mid_hz = grid.mid_freq_hz();
    let cause = if covered < 0.97 * needed {
        format!("the beam's images cover {covered:.2}°, but the cube's field is {needed:.2}° wide")
    } else if !map.freq_hz().iter().any(|freq_hz| (0.8..1.25).contains(&(freq_hz / mid_hz))) {
        format!("the beam has no image within 20% of the band's middle, {} MHz", mid_hz / 1e6)
    } else {
        return Ok(());
    };
    Err(PspecError::Unsuitable(cause))
}

fn offsets(reach: i32) -> impl Iterator<Item = [i32; 2]> {
    (-reach..=reach).flat_map(move |j| (-reach..=reach).map(move |i| [i, j]))
}

/// The Fourier transform of a squared response, near the origin.
#[derive(Clone, Debug)]
struct Autocorrelation {
    mean_square: f64,
    reach: i32,
    values: Vec<Complex64>,
}

impl Autocorrelation {
    fn new(plane: &Plane, squared: &Array2<f64>) -> Self {
        let reach = ((squared.nrows() - 1) / 2).min(MAX_REACH) as i32;
        let values = plane.cells_of(squared.view(), &offsets(reach).collect::<Vec<_>>());
        Self { mean_square: values[values.len() / 2].re, reach, values }
    }

    fn at(&self, [i, j]: [i32; 2]) -> Complex64 {
        if i.abs().max(j.abs()) > self.reach {
            return Complex64::ZERO;
        }
        self.values[((j + self.reach) * (2 * self.reach + 1) + i + self.reach) as usize] / self.mean_square
    }
}

/// An [`ImageWindow`] on the pixels of a field, sampled as ps_eor does so that the two programs can share cubes.
pub(crate) struct WindowImage {
    profile: Vec<f64>,
    circular: bool,
}

impl WindowImage {
    pub fn new(window: &ImageWindow, field: Field) -> Result<Self, PspecError> {
        Ok(Self { profile: window.to_string().parse::<Window>()?.periodic(field.pixels), circular: window.circular })
    }

    pub fn at(&self, row: usize, column: usize) -> f64 {
        if !self.circular {
            return self.profile[row] * self.profile[column];
        }
        let last = self.profile.len() - 1;
        let middle = last as f64 / 2.0;
        let place =
            (middle + ((row as f64 - middle).powi(2) + (column as f64 - middle).powi(2)).sqrt()).min(last as f64);
        let below = (place as usize).min(last - 1);
        self.profile[below] + (place - below as f64) * (self.profile[below + 1] - self.profile[below])
    }
}

#[cfg(test)]
mod tests {
    use std::f64::consts::{LN_2, PI};

    use spinflip_radio::constants::SPEED_OF_LIGHT_M_S;

    use super::*;

    #[test]
    fn a_narrow_gaussian_beam_has_its_analytic_area_and_correlation() {
        for pixels in [64, 1000] {
            let field = Field { pixels, pixel_rad: 0.2 / pixels as f64 };
            let grid = Grid::ring(vec![140e6, 145e6, 150e6, 155e6, 160e6], 5e6, field, 10.0, 50.0).unwrap();
            let footprint = Footprint::new(&grid, &Beam::Gaussian { diameter_m: 40.0, factor: 1.0 }, None).unwrap();
            // A² is a Gaussian of this variance, in units of the field's width.
            let variance = |freq_hz: f64| (SPEED_OF_LIGHT_M_S / freq_hz / 40.0 / 0.2).powi(2) / (16.0 * LN_2);
            assert!((footprint.sky_mean_square_at(155e6) / (2.0 * PI * variance(155e6)) - 1.0).abs() < 2e-3);
            let expected = (-2.0 * PI * PI * variance(150e6) * 5.0).exp();
            assert!((footprint.sky_correlation([2, -1]) - expected).norm() < 2e-3);
            assert!(footprint.noise_correlation([1, 0]).norm() < 1e-12);
        }
    }
}
