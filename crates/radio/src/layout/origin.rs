//! The local east, north and up frame of an array, and its place in Earth-centred coordinates.

use super::LayoutError;
use crate::coords::Site;

/// SOFA's number for the WGS84 ellipsoid.
const WGS84: i32 = 1;
/// Observatories stand within this height of the ellipsoid.
const HIGHEST_M: f64 = 20e3;

/// The centre of an array.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Origin {
    /// Geodetic latitude and longitude.
    pub site: Site,
    /// Height above the WGS84 ellipsoid.
    pub height_m: f64,
}

impl Origin {
    /// The centre of SKA-Low.
    pub fn ska_low() -> Self {
        Self { site: Site::new(-26.824_722, 116.764_448).expect("the site is on the Earth"), height_m: 365.0 }
    }

    /// The origin at an Earth-centred, Earth-fixed (ITRF) position.
    pub fn from_ecef(ecef_m: [f64; 3]) -> Result<Self, LayoutError> {
        let geodetic = sofars::coords::gc2gd(WGS84, ecef_m).ok().filter(|(_, _, height_m)| height_m.abs() < HIGHEST_M);
        let origin = geodetic.and_then(|(longitude, latitude, height_m)| {
            Some(Self { site: Site::new(latitude.to_degrees(), longitude.to_degrees()).ok()?, height_m })
        });
        origin.ok_or(LayoutError::Origin(ecef_m))
    }

    /// The origin's Earth-centred, Earth-fixed position.
    pub fn ecef_m(&self) -> [f64; 3] {
        let (longitude, latitude) = (self.site.longitude_deg().to_radians(), self.site.latitude_deg().to_radians());
        sofars::coords::gd2gc(WGS84, longitude, latitude, self.height_m).expect("WGS84 is an ellipsoid")
    }

    /// An offset from the origin, turned from east, north and up to the Earth-centred axes.
    pub fn enu_to_ecef_offset(&self, enu_m: [f64; 3]) -> [f64; 3] {
        let axes = self.axes();
        std::array::from_fn(|i| (0..3).map(|axis| enu_m[axis] * axes[axis][i]).sum())
    }

    /// An offset from the origin, turned from the Earth-centred axes to east, north and up.
    pub fn ecef_offset_to_enu(&self, offset_m: [f64; 3]) -> [f64; 3] {
        self.axes().map(|axis| (0..3).map(|i| axis[i] * offset_m[i]).sum())
    }

    fn axes(&self) -> [[f64; 3]; 3] {
        let (sin_lon, cos_lon) = self.site.longitude_deg().to_radians().sin_cos();
        let (sin_lat, cos_lat) = self.site.latitude_deg().to_radians().sin_cos();
        [
            [-sin_lon, cos_lon, 0.0],
            [-sin_lat * cos_lon, -sin_lat * sin_lon, cos_lat],
            [cos_lat * cos_lon, cos_lat * sin_lon, sin_lat],
        ]
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn going_up_raises_the_height_and_going_north_the_latitude() {
        let origin = Origin::ska_low();
        let moved = |enu_m| {
            let offset = origin.enu_to_ecef_offset(enu_m);
            assert!(origin.ecef_offset_to_enu(offset).iter().zip(enu_m).all(|(a, b)| (a - b).abs() < 1e-9));
            Origin::from_ecef(std::array::from_fn(|i| origin.ecef_m()[i] + offset[i])).unwrap()
        };
        assert!((moved([0.0, 0.0, 100.0]).height_m - 465.0).abs() < 1e-6);
        assert!((moved([0.0, 1108.0, 0.0]).site.latitude_deg() + 26.814_722).abs() < 1e-5);
        assert!(moved([1000.0, 0.0, 0.0]).site.longitude_deg() > origin.site.longitude_deg() + 0.01);
        assert!(Origin::from_ecef([0.0; 3]).is_err());
    }
}
