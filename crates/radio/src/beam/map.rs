//! A primary beam given as images.

use ndarray::{Array3, ArrayView3};

use super::BeamError;

/// Images of a beam at one or more frequencies, on square pixels.
#[derive(Clone, Debug, PartialEq)]
pub struct BeamMap {
    gain: Array3<f64>,
    freq_hz: Vec<f64>,
    pixel_rad: f64,
    centre_pixel: [f64; 2],
}

impl BeamMap {
    /// `gain` is indexed `[frequency, row, column]`, and each plane is scaled to a peak of 1. A NaN, as beyond the
    /// horizon, counts as 0. `centre_pixel` is the phase centre's column and row, counted from 0.
    pub fn new(
        mut gain: Array3<f64>,
        freq_hz: Vec<f64>,
        pixel_rad: f64,
        centre_pixel: [f64; 2],
    ) -> Result<Self, BeamError> {
        let refuse = |cause: String| Err(BeamError::Map(cause));
        let (planes, rows, columns) = gain.dim();
        if planes == 0 || planes != freq_hz.len() || rows.min(columns) < 2 {
            return refuse(format!(
                "the beam has {planes} planes of {columns} × {rows} pixels for {} frequencies",
                freq_hz.len()
            ));
        }
        if !(freq_hz[0] > 0.0 && freq_hz.is_sorted_by(|a, b| a < b)) {
            return refuse("the beam's frequencies must be positive and ascend".into());
        }
        if !(pixel_rad > 0.0 && pixel_rad.is_finite() && centre_pixel.iter().all(|x| x.is_finite())) {
            return refuse("the beam's pixel size must be positive, and its centre finite".into());
        }
        for (mut plane, freq_hz) in gain.outer_iter_mut().zip(&freq_hz) {
            let peak = plane.iter().copied().fold(0.0, f64::max);
            if !(peak > 0.0 && peak.is_finite()) || plane.iter().any(|&gain| gain < -1e-3 * peak) {
                return refuse(format!(
                    "the plane at {} MHz is no power beam: it is empty, infinite or negative",
                    freq_hz / 1e6
                ));
            }
            plane.mapv_inplace(|gain| gain.max(0.0) / peak);
        }
        Ok(Self { gain, freq_hz, pixel_rad, centre_pixel })
    }

    /// The images, `[frequency, row, column]`.
    pub fn planes(&self) -> ArrayView3<'_, f64> {
        self.gain.view()
    }

    /// Each plane's frequency.
    pub fn freq_hz(&self) -> &[f64] {
        &self.freq_hz
    }

    /// The side of a pixel.
    pub fn pixel_rad(&self) -> f64 {
        self.pixel_rad
    }

    /// The phase centre's column and row, counted from 0.
    pub fn centre_pixel(&self) -> [f64; 2] {
        self.centre_pixel
    }

    /// The width of the largest square about the phase centre that the images cover, give or take a pixel.
    pub fn covered_width_rad(&self) -> f64 {
        let (_, rows, columns) = self.gain.dim();
        let [x, y] = self.centre_pixel;
        2.0 * self.pixel_rad * (x + 1.0).min(y + 1.0).min(columns as f64 - x).min(rows as f64 - y)
    }

    /// Bilinear in the nearest plane, whose angles are scaled by wavelength. The edge pixels extend outwards.
    pub(super) fn gain(&self, x_rad: f64, y_rad: f64, freq_hz: f64) -> f64 {
        let above = self.freq_hz.partition_point(|&plane_hz| plane_hz < freq_hz).min(self.freq_hz.len() - 1);
        let below = above.saturating_sub(1);
        let plane = if freq_hz - self.freq_hz[below] < self.freq_hz[above] - freq_hz { below } else { above };
        let pixels_per_rad = freq_hz / self.freq_hz[plane] / self.pixel_rad;
        let locate = |offset_rad: f64, centre: f64, count: usize| {
            let place = (centre + offset_rad * pixels_per_rad).clamp(0.0, (count - 1) as f64);
            let low = (place as usize).min(count - 2);
            (low, place - low as f64)
        };
        let (_, rows, columns) = self.gain.dim();
        let (column, right) = locate(x_rad, self.centre_pixel[0], columns);
        let (row, up) = locate(y_rad, self.centre_pixel[1], rows);
        let along = |row| (1.0 - right) * self.gain[[plane, row, column]] + right * self.gain[[plane, row, column + 1]];
        (1.0 - up) * along(row) + up * along(row + 1)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::beam::Beam;

    #[test]
    fn a_sampled_beam_follows_its_formula_at_other_frequencies() {
        let pixel_rad = 5e-4;
        let planes = Array3::from_shape_fn((1, 201, 181), |(_, row, column)| {
            7.0 * Beam::SKA_LOW.gain((column as f64 - 90.0) * pixel_rad, (row as f64 - 100.0) * pixel_rad, 140e6)
        });
        let map = BeamMap::new(planes, vec![140e6], pixel_rad, [90.0, 100.0]).unwrap();
        for (x, y, freq_hz) in [(0.0, 0.0, 140e6), (0.0123, -0.02, 140e6), (-0.03, 0.004, 155e6)] {
            assert!((map.gain(x, y, freq_hz) - Beam::SKA_LOW.gain(x, y, freq_hz)).abs() < 2e-4);
        }
        assert!(BeamMap::new(Array3::zeros((1, 4, 4)), vec![140e6], pixel_rad, [2.0; 2]).is_err());
    }
}
