//! The restoring beam: the Gaussian that stands in for the main lobe of a point spread function (PSF).

pub(crate) mod ellipse;
pub(crate) mod fit;

use ndarray::ArrayView2;
use spinflip_radio::source::Gaussian;

use crate::regions::{Pixel, around, flood};
use ellipse::{Ellipse, upright};
use fit::{Blob, Free, Sample};

/// The main lobe is what is joined to the peak above this share of it.
const LOBE_LEVEL: f64 = 0.35;
/// The least full width at half maximum, in pixels, that gives a beam a shape.
pub(crate) const LEAST_WIDTH: f64 = 1.5;

/// Why a PSF has no restoring beam.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum BeamFitError {
    /// There is no peak at the centre.
    #[error("no beam can be fitted: the PSF is blank or has no peak at its centre, as when every sample is flagged")]
    Empty,
    /// The pixels are too large.
    #[error(
        "no beam can be fitted: pixels of {pixel_arcsec:.1} arcsec are too wide for the synthesised beam, which spans \
         less than {LEAST_WIDTH} of them; choose smaller pixels, or taper the long baselines"
    )]
    Unresolved {
        /// The side of a pixel.
        pixel_arcsec: f64,
    },
    /// The image is too small.
    #[error(
        "no beam can be fitted: the PSF's main lobe reaches the edge of the image, which is {image_arcsec:.0} arcsec \
         wide; choose more or larger pixels, or data with baselines in more than one direction"
    )]
    TooWide {
        /// The side of the image.
        image_arcsec: f64,
    },
}

/// The Gaussian of the PSF's height that best fits its main lobe. The peak is at row and column `n / 2`.
pub fn fit_beam(psf: ArrayView2<f64>, pixel_rad: f64) -> Result<Gaussian, BeamFitError> {
    let (shape, pixel_arcsec) = (psf.dim(), pixel_rad.to_degrees() * 3600.0);
    let centre = [shape.0 / 2, shape.1 / 2];
    let height = psf.get(centre).copied().unwrap_or(0.0);
    if height <= 0.0 || !psf.iter().all(|value| value.is_finite()) {
        return Err(BeamFitError::Empty);
    }
    let lobe = flood(&mut psf.mapv(|value| value > LOBE_LEVEL * height), centre);
    if lobe.iter().any(|&pixel| around(pixel, 1, shape).count() < 9) {
        return Err(BeamFitError::TooWide { image_arcsec: shape.1 as f64 * pixel_arcsec });
    }
    // The lobe's rim is fitted too: a narrow lobe has too few pixels alone.
    let mut pixels: Vec<Pixel> = lobe.iter().flat_map(|&pixel| around(pixel, 1, shape)).collect();
    pixels.sort_unstable();
    pixels.dedup();
    let sample = |&[row, column]: &Pixel| {
        let (x, y) = (column as f64 - centre[1] as f64, row as f64 - centre[0] as f64);
        Sample { x, y, value: psf[[row, column]] / height, weight: 1.0 }
    };
    // A uniform ellipse out to 1.45 standard deviations has half the Gaussian's covariance.
    let moments = lobe.iter().map(sample).fold(Ellipse::circle(0.2), |sum, Sample { x, y, .. }| {
        sum.plus(2.0 / lobe.len() as f64, Ellipse { xx: x * x, xy: x * y, yy: y * y })
    });
    let mut beam = [Blob { height: 1.0, x: 0.0, y: 0.0, precision: moments.inverse(), free: Free::Shape }];
    fit::fit(&pixels.iter().map(sample).collect::<Vec<_>>(), &mut beam, 1e-16, &|_| true);
    let beam = beam[0].precision.inverse().on_sky(upright(pixel_rad));
    if beam.minor_rad >= LEAST_WIDTH * pixel_rad { Ok(beam) } else { Err(BeamFitError::Unresolved { pixel_arcsec }) }
}

/// An image of a beam of height 1, centred as a PSF is.
pub(crate) fn beam_image(beam: Gaussian, pixel_rad: f64, shape: (usize, usize)) -> ndarray::Array2<f64> {
    let precision = Ellipse::in_pixels(beam, upright(pixel_rad)).inverse();
    let mut image = ndarray::Array2::zeros(shape);
    let (x, y) = ((shape.1 / 2) as f64, (shape.0 / 2) as f64);
    Blob { height: 1.0, x, y, precision, free: Free::Height }.add_to(&mut image, 1.0);
    image
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;
    use proptest::prelude::*;

    use super::*;

    /// A Gaussian with widths in pixels, written out from the definition of the position angle.
    fn psf(major: f64, minor: f64, angle: f64) -> Array2<f64> {
        Array2::from_shape_fn((64, 64), |(row, column)| {
            let (east, north) = (32.0 - column as f64, row as f64 - 32.0);
            let (along, across) = (east * angle.sin() + north * angle.cos(), east * angle.cos() - north * angle.sin());
            0.5f64.powf(4.0 * ((along / major).powi(2) + (across / minor).powi(2)))
        })
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn a_gaussian_is_its_own_beam(minor in 1.6..8.0f64, ratio in 1.1..4.0f64, angle in 0.01..3.13f64) {
            let beam = fit_beam(psf(minor * ratio, minor, angle).view(), 1e-4).unwrap();
            prop_assert!((beam.major_rad / (1e-4 * minor * ratio) - 1.0).abs() < 1e-6, "{beam:?}");
            prop_assert!((beam.minor_rad / (1e-4 * minor) - 1.0).abs() < 1e-6);
            prop_assert!((beam.position_angle_rad - angle).abs() < 1e-5);
            let gap = beam_image(beam, 1e-4, (64, 64)) - psf(minor * ratio, minor, angle);
            prop_assert!(gap.iter().all(|gap| gap.abs() < 1e-5));
        }
    }

    #[test]
    fn a_psf_with_no_beam_says_why() {
        let message = |psf: Array2<f64>| fit_beam(psf.view(), 1e-3).unwrap_err().to_string();
        assert!(message(psf(0.8, 0.7, 0.0)).contains("pixels of 206.3 arcsec are too wide"));
        assert!(message(psf(9.0, 0.7, 0.0)).contains("too wide for the synthesised beam"));
        assert!(message(psf(90.0, 4.0, 0.0)).contains("reaches the edge"));
        assert!(message(Array2::zeros((64, 64))).contains("every sample is flagged"));
        assert!(message(Array2::from_elem((64, 64), f64::NAN)).contains("blank"));
        assert!(message(Array2::zeros((0, 0))).contains("blank"));
    }
}
