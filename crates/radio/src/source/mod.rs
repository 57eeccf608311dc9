//! Point and Gaussian sources in Stokes I, and catalogues of them.

mod spectrum;

pub use spectrum::Spectrum;

use crate::coords::RaDec;

/// An elliptical Gaussian on the sky. Either axis may be 0.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct Gaussian {
    /// The full width at half maximum along the major axis.
    pub major_rad: f64,
    /// The full width at half maximum along the minor axis.
    pub minor_rad: f64,
    /// The direction of the major axis, from north through east.
    pub position_angle_rad: f64,
}

/// One component of the sky.
#[derive(Clone, Debug, PartialEq)]
pub struct Source {
    /// Its direction.
    pub position: RaDec,
    /// Its total flux density at each frequency.
    pub spectrum: Spectrum,
    /// Its shape, or `None` for a point.
    pub shape: Option<Gaussian>,
}

impl Source {
    /// A point source.
    pub fn point(ra_deg: f64, dec_deg: f64, spectrum: Spectrum) -> Self {
        Self { position: RaDec { ra_rad: ra_deg.to_radians(), dec_rad: dec_deg.to_radians() }, spectrum, shape: None }
    }

    /// The same source with a shape, as catalogues give it. With both axes 0 it stays a point.
    pub fn with_shape(self, major_arcsec: f64, minor_arcsec: f64, position_angle_deg: f64) -> Self {
        let gaussian = Gaussian {
            major_rad: (major_arcsec / 3600.0).to_radians(),
            minor_rad: (minor_arcsec / 3600.0).to_radians(),
            position_angle_rad: position_angle_deg.to_radians(),
        };
        Self { shape: (major_arcsec != 0.0 || minor_arcsec != 0.0).then_some(gaussian), ..self }
    }

    /// What is wrong with the position or the shape, if anything, in words for a message.
    pub fn geometry_fault(&self) -> Option<&'static str> {
        let is_width = |width_rad: f64| (0.0..=std::f64::consts::PI).contains(&width_rad);
        let is_shape = |g: Gaussian| is_width(g.major_rad) && is_width(g.minor_rad) && g.position_angle_rad.is_finite();
        if !(self.position.ra_rad.is_finite() && self.position.dec_rad.abs() <= std::f64::consts::FRAC_PI_2) {
            Some("the right ascension must be a number, and the declination from -90° to 90°")
        } else if !self.shape.is_none_or(is_shape) {
            Some("a Gaussian's axes must be from 0° to 180°, and its position angle a number")
        } else {
            None
        }
    }
}

/// Sources, and the count of those that were left out. Collecting sources makes one.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Catalogue {
    /// The sources with valid spectra.
    pub sources: Vec<Source>,
    /// How many were dropped for an invalid spectrum, such as a blank spectral index.
    pub dropped: usize,
}

impl Catalogue {
    /// Keeps the source if its spectrum [is valid](Spectrum::is_valid), and otherwise counts it.
    pub fn push(&mut self, source: Source) {
        if source.spectrum.is_valid() { self.sources.push(source) } else { self.dropped += 1 }
    }
}

impl FromIterator<Source> for Catalogue {
    fn from_iter<I: IntoIterator<Item = Source>>(sources: I) -> Self {
        let mut catalogue = Self::default();
        sources.into_iter().for_each(|source| catalogue.push(source));
        catalogue
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn invalid_indices_are_dropped_and_counted() {
        let source = |index| Source::point(0.0, -30.0, Spectrum::power_law(1.0, 200e6, index));
        let catalogue: Catalogue = [-0.8, f64::NAN, -999.0, 2.5].map(source).into_iter().collect();
        assert_eq!((catalogue.sources.len(), catalogue.dropped), (2, 2));
    }

    #[test]
    fn a_shape_needs_one_axis() {
        let source = Source::point(0.0, -30.0, Spectrum::power_law(1.0, 200e6, 0.0));
        assert_eq!(source.clone().with_shape(0.0, 0.0, 45.0).shape, None);
        assert!(source.clone().with_shape(10.0, 0.0, 0.0).shape.is_some());
        assert!(source.geometry_fault().is_none() && source.with_shape(-1.0, 0.0, 0.0).geometry_fault().is_some());
    }
}
