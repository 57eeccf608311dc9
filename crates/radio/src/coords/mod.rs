//! Directions on the sky, with one type for each frame, and the places that they are seen from.
//!
//! The Galactic frame comes from `sofars`; see [`crate::time`] for its acknowledgement.

mod site;

pub use site::{Site, SiteError};

use crate::time::Utc;

/// Right ascension and declination, J2000.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub struct RaDec {
    /// Right ascension.
    pub ra_rad: f64,
    /// Declination.
    pub dec_rad: f64,
}

/// Galactic longitude and latitude.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Galactic {
    /// Longitude.
    pub l_rad: f64,
    /// Latitude.
    pub b_rad: f64,
}

/// A unit vector in the J2000 frame: x to the equinox, z to the north pole.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Celestial(pub [f64; 3]);

/// Direction cosines at a site.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Enu {
    /// Towards the east.
    pub east: f64,
    /// Towards the north.
    pub north: f64,
    /// Towards the zenith; negative below the horizon.
    pub up: f64,
}

impl Enu {
    /// The direction at an azimuth, from north through east, and an elevation.
    pub fn from_az_el(azimuth_rad: f64, elevation_rad: f64) -> Self {
        let (up, level) = elevation_rad.sin_cos();
        Self { east: level * azimuth_rad.sin(), north: level * azimuth_rad.cos(), up }
    }

    /// The azimuth from north through east, between −π and π.
    #[inline]
    pub fn azimuth_rad(self) -> f64 {
        self.east.atan2(self.north)
    }

    /// The elevation above the horizon.
    #[inline]
    pub fn elevation_rad(self) -> f64 {
        self.up.clamp(-1.0, 1.0).asin()
    }
}

impl From<Galactic> for RaDec {
    fn from(direction: Galactic) -> Self {
        let (ra_rad, dec_rad) = sofars::coords::g2icrs(direction.l_rad, direction.b_rad);
        Self { ra_rad, dec_rad }
    }
}

impl From<RaDec> for Galactic {
    fn from(direction: RaDec) -> Self {
        let (l_rad, b_rad) = sofars::coords::icrs2g(direction.ra_rad, direction.dec_rad);
        Self { l_rad, b_rad }
    }
}

impl From<RaDec> for Celestial {
    fn from(direction: RaDec) -> Self {
        let ((sin_ra, cos_ra), (sin_dec, cos_dec)) = (direction.ra_rad.sin_cos(), direction.dec_rad.sin_cos());
        Self([cos_dec * cos_ra, cos_dec * sin_ra, sin_dec])
    }
}

impl Celestial {
    /// The component of `vector` along this direction.
    #[inline]
    pub fn dot(self, vector: [f64; 3]) -> f64 {
        self.0[0] * vector[0] + self.0[1] * vector[1] + self.0[2] * vector[2]
    }
}

/// How the sky lies over a site at one instant: the rotation from [`Celestial`] to [`Enu`].
///
/// Aberration (20 arcseconds), polar motion and refraction are left out.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Horizon {
    east: [f64; 3],
    north: [f64; 3],
    up: [f64; 3],
}

impl Horizon {
    /// At a local sidereal time. With no date there is no precession: the sky stays as in J2000.
    pub fn at_lst(site: &Site, lst_hours: f64) -> Self {
        let (sin_lst, cos_lst) = (lst_hours * 15.0).to_radians().sin_cos();
        let (sin_lat, cos_lat) = site.latitude_deg().to_radians().sin_cos();
        Self {
            east: [-sin_lst, cos_lst, 0.0],
            north: [-sin_lat * cos_lst, -sin_lat * sin_lst, cos_lat],
            up: [cos_lat * cos_lst, cos_lat * sin_lst, sin_lat],
        }
    }

    /// At a date, with precession and nutation.
    pub fn at_utc(site: &Site, time: Utc) -> Self {
        let of_date = Self::at_lst(site, time.lst_hours(site.longitude_deg()));
        let matrix = time.precession_nutation();
        let to_j2000 = |axis: [f64; 3]| std::array::from_fn(|j| (0..3).map(|i| axis[i] * matrix[i][j]).sum());
        Self { east: to_j2000(of_date.east), north: to_j2000(of_date.north), up: to_j2000(of_date.up) }
    }

    /// The frame of an antenna whose own north points to this azimuth, from north through east.
    pub fn turned(self, azimuth_deg: f64) -> Self {
        let (sin, cos) = azimuth_deg.to_radians().sin_cos();
        Self {
            east: std::array::from_fn(|i| cos * self.east[i] - sin * self.north[i]),
            north: std::array::from_fn(|i| sin * self.east[i] + cos * self.north[i]),
            up: self.up,
        }
    }

    /// Where a direction on the sky appears.
    #[inline]
    pub fn to_enu(&self, direction: Celestial) -> Enu {
        Enu { east: direction.dot(self.east), north: direction.dot(self.north), up: direction.dot(self.up) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ra_dec(ra_deg: f64, dec_deg: f64) -> RaDec {
        RaDec { ra_rad: ra_deg.to_radians(), dec_rad: dec_deg.to_radians() }
    }

    #[test]
    fn the_galactic_centre_is_in_sagittarius() {
        let centre = RaDec::from(Galactic { l_rad: 0.0, b_rad: 0.0 });
        assert!((centre.ra_rad.to_degrees() - 266.405).abs() < 1e-3);
        assert!((centre.dec_rad.to_degrees() + 28.936).abs() < 1e-3);
        assert!(Galactic::from(centre).b_rad.abs() < 1e-12);
    }

    #[test]
    fn stars_rise_in_the_east_and_transit_at_their_right_ascension() {
        let horizon = Horizon::at_lst(&Site::new(-30.0, 0.0).unwrap(), 7.0);
        assert!((horizon.to_enu(ra_dec(105.0, -30.0).into()).up - 1.0).abs() < 1e-12);
        let rising = ra_dec(195.0, 0.0).into();
        assert!((horizon.to_enu(rising).east - 1.0).abs() < 1e-12);
        assert!((horizon.turned(90.0).to_enu(rising).north - 1.0).abs() < 1e-12);
    }

    /// Astropy's `AltAz`, which also has aberration and UT1. Without precession the error would be 0.2°.
    #[test]
    fn a_dated_direction_matches_astropy() {
        let site = Site::new(-26.7, 116.6).unwrap();
        let horizon = Horizon::at_utc(&site, "2016-09-06T22:09:16".parse().unwrap());
        let seen = horizon.to_enu(ra_dec(40.0, -10.0).into());
        assert!((seen.azimuth_rad().to_degrees().rem_euclid(360.0) - 290.1408).abs() < 0.01);
        assert!((seen.elevation_rad().to_degrees() - 52.8550).abs() < 0.01);
    }
}
