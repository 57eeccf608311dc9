//! From pixels to the sky, for the zenithal projections of Calabretta and Greisen, "Representations of celestial
//! coordinates in FITS".

use spinflip_radio::coords::{Celestial, RaDec};
use spinflip_radio::visibility::TangentPlane;

use crate::ImagingError;
use crate::restoring::ellipse::{Matrix, upright};

/// How the sphere is laid on the plane that touches it at the reference direction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Projection {
    /// Orthographic, as interferometers image, with the slants ξ and η, which are usually 0.
    Sin([f64; 2]),
    /// Gnomonic.
    Tan,
    /// Equidistant.
    Arc,
    /// Stereographic.
    Stg,
    /// Equal in area.
    Zea,
}

impl Projection {
    /// The projection of a FITS code such as `SIN`, given `PV2_1`, `PV2_2` and the reference declination.
    pub fn from_code(code: &str, slant: [f64; 2], dec_rad: f64) -> Result<Self, ImagingError> {
        Ok(match code {
            "SIN" => Self::Sin(slant),
            "NCP" => Self::Sin([0.0, 1.0 / dec_rad.tan()]),
            "TAN" => Self::Tan,
            "ARC" => Self::Arc,
            "STG" => Self::Stg,
            "ZEA" => Self::Zea,
            _ => {
                let cause = format!("the projection is `{code}`; expected SIN, NCP, TAN, ARC, STG or ZEA");
                return Err(ImagingError::Invalid(cause));
            }
        })
    }

    /// The direction cosines east, north and towards the reference. They are NaN off the sphere.
    fn cosines(self, x: f64, y: f64) -> [f64; 3] {
        let radius = x.hypot(y);
        let angle = match self {
            Self::Sin([xi, eta]) => {
                // x = l + ξ d and y = m + η d, where d = 1 − n, make a quadratic in d.
                let (a, b) = (1.0 + xi * xi + eta * eta, 1.0 + xi * x + eta * y);
                let d = radius * radius / (b + (b * b - a * radius * radius).sqrt());
                return [x - xi * d, y - eta * d, 1.0 - d];
            }
            Self::Tan => radius.atan(),
            Self::Arc => radius,
            Self::Stg => 2.0 * (0.5 * radius).atan(),
            Self::Zea => 2.0 * (0.5 * radius).asin(),
        };
        let scale = if radius > 0.0 { angle.sin() / radius } else { 1.0 };
        [x * scale, y * scale, angle.cos()]
    }
}

/// An image's world coordinates.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Wcs {
    /// The projection.
    pub projection: Projection,
    /// The direction of the reference pixel.
    pub reference: RaDec,
    /// Its column and row, counted from 0. It may lie outside the image.
    pub reference_pixel: [f64; 2],
    /// The steps east (first row) and north (second) in the plane of projection for one column and for one row.
    pub matrix_rad: [[f64; 2]; 2],
}

impl Wcs {
    /// That of our images of `pixels` a side.
    pub fn centred(centre: RaDec, pixels: usize, pixel_rad: f64) -> Self {
        let (projection, reference_pixel) = (Projection::Sin([0.0; 2]), [(pixels / 2) as f64; 2]);
        Self { projection, reference: centre, reference_pixel, matrix_rad: upright(pixel_rad) }
    }

    /// The direction of a column and a row, unless they are off the sphere.
    pub fn direction(&self, column: f64, row: f64) -> Option<RaDec> {
        let offset = [column - self.reference_pixel[0], row - self.reference_pixel[1]];
        let [x, y] = self.matrix_rad.map(|steps| steps[0] * offset[0] + steps[1] * offset[1]);
        let ([l, m, n], (sin, cos)) = (self.projection.cosines(x, y), self.reference.dec_rad.sin_cos());
        let (outward, polar) = (n * cos - m * sin, n * sin + m * cos);
        let ra_rad = (self.reference.ra_rad + l.atan2(outward)).rem_euclid(std::f64::consts::TAU);
        ra_rad.is_finite().then(|| RaDec { ra_rad, dec_rad: polar.atan2(outward.hypot(l)) })
    }

    /// A direction's cosines towards the east and the north at the reference, and towards the reference.
    pub fn cosines(&self, direction: RaDec) -> [f64; 3] {
        TangentPlane::new(self.reference).lmn(direction)
    }

    /// The angles towards the local east and north of one column and of one row.
    pub(super) fn local_matrix(&self, column: f64, row: f64) -> Option<Matrix> {
        const STEP: f64 = 0.01;
        let [east, north, _] = TangentPlane::new(self.direction(column, row)?).axes();
        let moved = [self.direction(column + STEP, row)?, self.direction(column, row + STEP)?].map(Celestial::from);

        Some([east, north].map(|axis| moved.map(|direction| direction.dot(axis) / STEP)))
    }
}
