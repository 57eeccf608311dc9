//! Where an interferometer's stations stand.

mod origin;

pub use origin::Origin;

/// The most stations that a layout may have: one snapshot of one channel is then 8 million visibilities.
pub const MAX_STATIONS: usize = 4096;
/// No two places on the Earth are further apart.
const EARTH_DIAMETER_M: f64 = 1.28e7;

/// One station, dish or tile.
#[derive(Clone, Debug, PartialEq)]
pub struct Station {
    /// Its label.
    pub name: String,
    /// East, north and up from the layout's origin.
    pub enu_m: [f64; 3],
    /// The azimuth to which the station's own north points, from north through east.
    pub rotation_deg: f64,
}

impl Station {
    /// An unrotated station that is named after its index.
    pub fn numbered(index: usize, enu_m: [f64; 3]) -> Self {
        Self { name: format!("s{index:03}"), enu_m, rotation_deg: 0.0 }
    }
}

/// An array of stations. Visibilities name them by their index here, from 0.
#[derive(Clone, Debug, PartialEq)]
pub struct Layout {
    /// The telescope's name.
    pub name: String,
    /// The point that positions are measured from.
    pub origin: Origin,
    /// The stations.
    pub stations: Vec<Station>,
    /// The diameter of a station, where it is known.
    pub diameter_m: Option<f64>,
    /// The antennas within a station, east, north and up from its centre before it is rotated. There is no list if
    /// they are unknown, one if the stations are alike, and otherwise one for each station.
    pub elements_m: Vec<Vec<[f64; 3]>>,
}

/// A layout that no telescope can have.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum LayoutError {
    /// There are too few or too many stations.
    #[error("a layout needs from 2 to {MAX_STATIONS} stations, and this one has {0}")]
    Count(usize),
    /// A position or a rotation is not finite, or is off the Earth.
    #[error("station `{0}` has a position or a rotation that is not a number, or is not on the Earth")]
    Position(String),
    /// The lists of antennas do not fit the stations.
    #[error("there must be one list of antennas or one for each station, none empty and all finite")]
    Elements,
    /// Earth-centred coordinates are not near the surface.
    #[error("the Earth-centred position {0:?} m is not near the Earth's surface")]
    Origin([f64; 3]),
}

impl Layout {
    /// Numbered stations at east, north and up positions.
    pub fn from_enu(name: &str, origin: Origin, enu_m: impl IntoIterator<Item = [f64; 3]>) -> Self {
        let stations = enu_m.into_iter().enumerate().map(|(index, enu_m)| Station::numbered(index, enu_m)).collect();
        Self { name: name.into(), origin, stations, diameter_m: None, elements_m: Vec::new() }
    }

    /// Checks what the fields' types cannot.
    pub fn validate(&self) -> Result<(), LayoutError> {
        let count = self.stations.len();
        if !(2..=MAX_STATIONS).contains(&count) {
            return Err(LayoutError::Count(count));
        }
        let on_earth = |position: &[f64; 3]| position.iter().all(|x| x.abs() < EARTH_DIAMETER_M);
        if let Some(bad) = self.stations.iter().find(|s| !(on_earth(&s.enu_m) && s.rotation_deg.is_finite())) {
            return Err(LayoutError::Position(bad.name.clone()));
        }
        let lists_fit = self.elements_m.len() <= 1 || self.elements_m.len() == count;
        if !(lists_fit && self.elements_m.iter().all(|list| !list.is_empty() && list.iter().all(on_earth))) {
            return Err(LayoutError::Elements);
        }
        Ok(())
    }

    /// Every pair of stations `[p, q]` with `p < q`, in ascending order.
    pub fn baselines(&self) -> impl Iterator<Item = [usize; 2]> + use<> {
        let count = self.stations.len();
        (0..count).flat_map(move |p| (p + 1..count).map(move |q| [p, q]))
    }

    /// The distance between two stations.
    pub fn length_m(&self, [p, q]: [usize; 2]) -> f64 {
        let (from, to) = (self.stations[p].enu_m, self.stations[q].enu_m);
        (0..3).map(|axis| (to[axis] - from[axis]).powi(2)).sum::<f64>().sqrt()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn impossible_layouts_are_refused() {
        let layout = |enu_m: &[[f64; 3]]| Layout::from_enu("test", Origin::ska_low(), enu_m.iter().copied());
        let good = layout(&[[0.0; 3], [3.0, 4.0, 0.0], [0.0, 0.0, 1.0]]);
        assert_eq!(good.validate(), Ok(()));
        assert_eq!(good.baselines().collect::<Vec<_>>(), [[0, 1], [0, 2], [1, 2]]);
        assert_eq!(good.length_m([0, 1]), 5.0);
        assert_eq!(layout(&[[0.0; 3]]).validate(), Err(LayoutError::Count(1)));
        assert_eq!(layout(&[[0.0; 3], [f64::NAN; 3]]).validate(), Err(LayoutError::Position("s001".into())));
        assert_eq!(Layout { elements_m: vec![vec![[0.0; 3]]; 2], ..good }.validate(), Err(LayoutError::Elements));
    }
}
