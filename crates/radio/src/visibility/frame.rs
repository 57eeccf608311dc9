//! The axes of uvw and of direction cosines.

use std::f64::consts::{FRAC_PI_2, TAU};

use crate::coords::{Celestial, Enu, RaDec};
use crate::layout::Origin;
use crate::time::{MJD_ZERO_JD, SIDEREAL_RATE, Utc};

/// The step along the sky that finds which way ICRS north appears.
const STEP_RAD: f64 = 1e-5;

/// Direction cosines about a phase centre: `l` to the east, `m` to the north and `n` towards the centre.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct TangentPlane {
    axes: [[f64; 3]; 3],
}

impl TangentPlane {
    /// The plane that touches the sky at `centre`.
    pub fn new(centre: RaDec) -> Self {
        let ((sin_ra, cos_ra), (sin_dec, cos_dec)) = (centre.ra_rad.sin_cos(), centre.dec_rad.sin_cos());
        let north = [-sin_dec * cos_ra, -sin_dec * sin_ra, cos_dec];
        Self { axes: [[-sin_ra, cos_ra, 0.0], north, Celestial::from(centre).0] }
    }

    /// The unit vectors of `l`, `m` and `n` in the frame of [`Celestial`].
    pub fn axes(&self) -> [[f64; 3]; 3] {
        self.axes
    }

    /// The direction cosines of a position; `n` is negative more than 90° from the centre.
    pub fn lmn(&self, position: RaDec) -> [f64; 3] {
        let direction = Celestial::from(position);
        self.axes.map(|axis| direction.dot(axis))
    }

    /// The position at direction cosines, with its right ascension from 0 to 2π.
    pub fn position(&self, lmn: [f64; 3]) -> RaDec {
        let [x, y, z] = combine(&self.axes, lmn);
        RaDec { ra_rad: y.atan2(x).rem_euclid(TAU), dec_rad: z.atan2(x.hypot(y)) }
    }
}

/// The uvw axes at one instant: `w` towards the phase centre as it appears, and `v` towards ICRS north.
///
/// Precession, nutation and aberration are in it; polar motion (0.5 arcseconds) and refraction are not.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct UvwFrame {
    /// The unit vectors of `u`, `v` and `w`, each as east, north and up.
    pub axes: [[f64; 3]; 3],
    /// Local apparent sidereal time, from 0 to 2π.
    pub lst_rad: f64,
    /// The phase centre on the true equator and equinox of the date, as seen from the site.
    pub apparent: RaDec,
    /// The position angle of ICRS north from apparent north, through east.
    pub position_angle_rad: f64,
}

impl UvwFrame {
    /// The frame of an array that follows `centre`. It costs about 0.3 ms.
    pub fn new(origin: &Origin, centre: RaDec, time: Utc, ut1_minus_utc_s: f64) -> Self {
        let (longitude, latitude) = (origin.site.longitude_deg().to_radians(), origin.site.latitude_deg().to_radians());
        let observe = |RaDec { ra_rad: ra, dec_rad: dec }| {
            let (day, mjd, dut1, height) = (MJD_ZERO_JD, time.mjd(), ut1_minus_utc_s, origin.height_m);
            // No proper motion, parallax or polar motion, and no air.
            #[rustfmt::skip]
            let (azimuth, zenith_angle, hour_angle, declination, ..) = sofars::astro::atco13(
                ra, dec, 0.0, 0.0, 0.0, 0.0, day, mjd, dut1, longitude, latitude, height, 0.0, 0.0, 0.0, 0.0, 0.0, 1e6,
            ).expect("the date is within the calendar's range");
            let Enu { east, north, up } = Enu::from_az_el(azimuth, FRAC_PI_2 - zenith_angle);
            ([east, north, up], hour_angle, declination)
        };
        let (w, hour_angle, dec_rad) = observe(centre);
        let (northwards, ..) = observe(TangentPlane::new(centre).position([0.0, STEP_RAD, 1.0]));
        let u = unit(cross(northwards, w));
        let v = cross(w, u);

        let (sin_ha, cos_ha) = hour_angle.sin_cos();
        let apparent_east = [cos_ha, -latitude.sin() * sin_ha, latitude.cos() * sin_ha];
        let lst_hours = time.lst_hours(origin.site.longitude_deg()) + ut1_minus_utc_s * SIDEREAL_RATE / 3600.0;
        let lst_rad = (lst_hours * 15.0).to_radians().rem_euclid(TAU);
        Self {
            axes: [u, v, w],
            lst_rad,
            apparent: RaDec { ra_rad: (lst_rad - hour_angle).rem_euclid(TAU), dec_rad },
            position_angle_rad: dot(v, apparent_east).atan2(dot(u, apparent_east)),
        }
    }

    /// The uvw of a station or a baseline that is given as east, north and up.
    #[inline]
    pub fn uvw_m(&self, enu_m: [f64; 3]) -> [f64; 3] {
        self.axes.map(|axis| dot(axis, enu_m))
    }

    /// Where the direction with these cosines appears.
    #[inline]
    pub fn to_enu(&self, lmn: [f64; 3]) -> Enu {
        let [east, north, up] = combine(&self.axes, lmn);
        Enu { east, north, up }
    }
}

#[inline]
fn dot(a: [f64; 3], b: [f64; 3]) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

#[inline]
fn combine(axes: &[[f64; 3]; 3], weights: [f64; 3]) -> [f64; 3] {
    std::array::from_fn(|i| dot(weights, axes.map(|axis| axis[i])))
}

fn cross(a: [f64; 3], b: [f64; 3]) -> [f64; 3] {
    [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]]
}

fn unit(vector: [f64; 3]) -> [f64; 3] {
    let length = dot(vector, vector).sqrt();
    vector.map(|x| x / length)
}
