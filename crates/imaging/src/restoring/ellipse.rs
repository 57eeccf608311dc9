//! The covariance of an elliptical Gaussian, in pixels and on the sky.

use spinflip_radio::source::Gaussian;

/// A Gaussian's full width at half maximum over its standard deviation.
pub(crate) const FWHM_PER_SIGMA: f64 = 2.354_820_045_030_949;

/// A linear map of the plane, by rows.
pub(crate) type Matrix = [[f64; 2]; 2];

/// From steps in column and row to angles east and north, in an image of ours.
pub(crate) fn upright(pixel_rad: f64) -> Matrix {
    [[-pixel_rad, 0.0], [0.0, pixel_rad]]
}

/// A symmetric 2 × 2 matrix: a covariance or its inverse.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Ellipse {
    pub xx: f64,
    pub xy: f64,
    pub yy: f64,
}

impl Ellipse {
    pub fn circle(variance: f64) -> Self {
        Self { xx: variance, xy: 0.0, yy: variance }
    }

    /// The covariance in pixels of a Gaussian on the sky.
    pub fn in_pixels(gaussian: Gaussian, [[a, b], [c, d]]: Matrix) -> Self {
        let (east, north) = gaussian.position_angle_rad.sin_cos();
        let [major, minor] = [gaussian.major_rad, gaussian.minor_rad].map(|width| (width / FWHM_PER_SIGMA).powi(2));
        let det = a * d - b * c;
        Self { xx: major, xy: 0.0, yy: minor }
            .mapped([[east, -north], [north, east]])
            .mapped([[d / det, -b / det], [-c / det, a / det]])
    }

    /// The Gaussian on the sky of a covariance in pixels. An axis of negative variance has no width.
    pub fn on_sky(self, to_sky: Matrix) -> Gaussian {
        let ([major, minor], [east, north]) = self.mapped(to_sky).axes();
        let width = |variance: f64| FWHM_PER_SIGMA * variance.max(0.0).sqrt();
        let position_angle_rad = east.atan2(north).rem_euclid(std::f64::consts::PI);
        Gaussian { major_rad: width(major), minor_rad: width(minor), position_angle_rad }
    }

    fn mapped(self, [[a, b], [c, d]]: Matrix) -> Self {
        let xy = a * c * self.xx + (a * d + b * c) * self.xy + b * d * self.yy;
        Self { xx: self.at(a, b), xy, yy: self.at(c, d) }
    }

    /// The eigenvalues, larger first, and the unit vector of the larger.
    pub fn axes(self) -> ([f64; 2], [f64; 2]) {
        let (mean, half_gap) = (0.5 * (self.xx + self.yy), 0.5 * (self.xx - self.yy));
        let (radius, (sin, cos)) = (half_gap.hypot(self.xy), (0.5 * self.xy.atan2(half_gap)).sin_cos());
        ([mean + radius, mean - radius], [cos, sin])
    }

    /// The quadratic form.
    #[inline(always)]
    pub fn at(self, x: f64, y: f64) -> f64 {
        self.xx * x * x + 2.0 * self.xy * x * y + self.yy * y * y
    }

    pub fn determinant(self) -> f64 {
        self.xx * self.yy - self.xy * self.xy
    }

    pub fn inverse(self) -> Self {
        let det = self.determinant();
        Self { xx: self.yy / det, xy: -self.xy / det, yy: self.xx / det }
    }

    /// This plus a multiple of another.
    pub fn plus(self, factor: f64, other: Self) -> Self {
        Self { xx: self.xx + factor * other.xx, xy: self.xy + factor * other.xy, yy: self.yy + factor * other.yy }
    }

    /// The integral of a Gaussian of height 1 and this covariance.
    pub fn area(self) -> f64 {
        std::f64::consts::TAU * self.determinant().sqrt()
    }

    /// The geometric mean of the full widths at half maximum.
    pub fn width(self) -> f64 {
        FWHM_PER_SIGMA * self.determinant().powf(0.25)
    }
}
