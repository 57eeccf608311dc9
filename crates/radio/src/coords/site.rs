//! Places on the Earth.

use std::fmt;
use std::str::FromStr;

const NAMED: [(&str, Site); 3] = [
    ("reach", Site::REACH),
    ("edges", Site { latitude_deg: -26.7148, longitude_deg: 116.6055 }),
    ("ska-low", Site { latitude_deg: -26.8247, longitude_deg: 116.7644 }),
];

/// A site that cannot be understood.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error(
    "`{0}` is not a site: give reach, edges, ska-low, or LATITUDE,LONGITUDE in degrees, \
     with the latitude from -90 to 90 and the longitude east, from -180 to 360"
)]
pub struct SiteError(String);

/// A geodetic position. It parses from a name (`reach`, `edges`, `ska-low`) or `LATITUDE,LONGITUDE` in degrees.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Site {
    latitude_deg: f64,
    longitude_deg: f64,
}

impl Site {
    /// The REACH antenna, in the Karoo.
    pub const REACH: Self = Self { latitude_deg: -30.84, longitude_deg: 21.37 };

    /// The site at a latitude and an east longitude.
    pub fn new(latitude_deg: f64, longitude_deg: f64) -> Result<Self, SiteError> {
        let valid = (-90.0..=90.0).contains(&latitude_deg) && (-180.0..=360.0).contains(&longitude_deg);
        if valid {
            Ok(Self { latitude_deg, longitude_deg })
        } else {
            Err(SiteError(format!("{latitude_deg},{longitude_deg}")))
        }
    }

    /// The latitude, positive to the north.
    pub fn latitude_deg(&self) -> f64 {
        self.latitude_deg
    }

    /// The longitude, positive to the east.
    pub fn longitude_deg(&self) -> f64 {
        self.longitude_deg
    }
}

impl FromStr for Site {
    type Err = SiteError;

    fn from_str(text: &str) -> Result<Self, SiteError> {
        if let Some((_, site)) = NAMED.iter().find(|(name, _)| name.eq_ignore_ascii_case(text.trim())) {
            return Ok(*site);
        }
        match text.split_once(',').map(|(latitude, longitude)| (latitude.trim().parse(), longitude.trim().parse())) {
            Some((Ok(latitude), Ok(longitude))) => Self::new(latitude, longitude),
            _ => Err(SiteError(text.into())),
        }
    }
}

impl fmt::Display for Site {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match NAMED.iter().find(|(_, site)| site == self) {
            Some((name, _)) => formatter.write_str(name),
            None => write!(formatter, "{},{}", self.latitude_deg, self.longitude_deg),
        }
    }
}

impl TryFrom<String> for Site {
    type Error = SiteError;

    fn try_from(text: String) -> Result<Self, SiteError> {
        text.parse()
    }
}

impl From<Site> for String {
    fn from(site: Site) -> Self {
        site.to_string()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sites_parse_as_they_print_and_swapped_angles_are_refused() {
        assert_eq!("REACH".parse(), Ok(Site::REACH));
        assert_eq!("79.4, -90.75".parse::<Site>().unwrap().to_string(), "79.4,-90.75");
        assert!("116.6,-26.7".parse::<Site>().is_err() && "nan,0".parse::<Site>().is_err());
    }
}
