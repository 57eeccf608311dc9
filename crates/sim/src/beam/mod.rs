//! The response of the stations, which is 1 at the phase centre.

mod aperture;
mod nodes;

pub(crate) use aperture::{Apertures, Voltages};

use rand::RngExt;
use serde::{Deserialize, Serialize};
use spinflip_radio::beam::Beam;
use spinflip_radio::layout::Layout;
use spinflip_radio::visibility::UvwFrame;
use spinflip_tasks::{OutOfRange, check_range, stream};

use crate::array::STATION_DIAMETER_M;
use crate::{SimError, ska_low_station};

/// The width at half power of an Airy beam, in units of λ / diameter.
const AIRY_WIDTH: f64 = 1.029;

/// The shape of the beam.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum BeamKind {
    /// The array factor of the station's antennas times their own pattern. It changes as the field moves.
    #[default]
    Station,
    /// A uniformly lit dish that follows the field.
    Airy,
    /// A Gaussian as wide at half power as that dish's beam.
    Gaussian,
    /// 1 everywhere above the horizon.
    None,
}

/// How the stations are turned about the vertical.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Rotation {
    /// Not at all.
    #[default]
    None,
    /// By the angles in the layout.
    Layout,
    /// By random angles.
    Random,
}

/// The settings of the beam.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct BeamSettings {
    /// The shape.
    pub kind: BeamKind,
    /// The diameter of a station, in place of the layout's or 38 m. It does not move antennas that the layout lists.
    pub diameter_m: Option<f64>,
    /// The stations' rotations, which matter to the `station` beam.
    pub rotation: Rotation,
}

impl BeamSettings {
    /// Gives the layout the diameter, antennas and rotations that are simulated.
    pub(crate) fn complete(&self, layout: &mut Layout, seed: u64) -> Result<(), SimError> {
        let diameter_m = self.diameter_m.or(layout.diameter_m).unwrap_or(STATION_DIAMETER_M);
        check_range("beam.diameter_m", diameter_m, 0.1..=1000.0)?;
        layout.diameter_m = Some(diameter_m);
        if layout.elements_m.is_empty() {
            let scaled = |place: [f64; 3]| place.map(|x| x * diameter_m / STATION_DIAMETER_M);
            layout.elements_m.push(ska_low_station().into_iter().map(scaled).collect());
        }
        if self.rotation == Rotation::Layout && layout.stations.iter().all(|station| station.rotation_deg == 0.0) {
            let expected = "`none` or `random` for a layout that gives no rotations".into();
            return Err(SimError::Setting(OutOfRange { name: "beam.rotation", expected, found: "`layout`".into() }));
        }
        let mut random = stream(seed, "station rotations", 0);
        for station in &mut layout.stations {
            station.rotation_deg = match self.rotation {
                Rotation::None => 0.0,
                Rotation::Layout => station.rotation_deg,
                Rotation::Random => random.random_range(0.0..360.0),
            };
        }
        Ok(())
    }
}

/// A beam, as a factor that is fixed on the sky and one that changes as the field moves.
#[derive(Debug)]
pub(crate) struct Response {
    fixed: Beam,
    apertures: Option<Apertures>,
}

impl Response {
    /// `layout` has been [completed](BeamSettings::complete).
    pub fn new(kind: BeamKind, layout: &Layout, freq_hz: &[f64]) -> Self {
        let diameter_m = layout.diameter_m.unwrap_or(STATION_DIAMETER_M);
        let fixed = match kind {
            BeamKind::Airy => Beam::Airy { diameter_m, factor: 1.0 },
            BeamKind::Gaussian => Beam::Gaussian { diameter_m, factor: AIRY_WIDTH },
            BeamKind::Station | BeamKind::None => Beam::None,
        };
        Self {
            fixed,
            apertures: (kind == BeamKind::Station).then(|| Apertures::new(&turned_elements(layout), freq_hz)),
        }
    }

    /// The power that does not change with time.
    pub fn fixed_power(&self, [l, m, n]: [f64; 3], freq_hz: f64) -> f64 {
        self.fixed.gain(l.hypot(m).atan2(n), 0.0, freq_hz)
    }

    /// The stations' array factors, if they differ from one another.
    pub fn unlike_apertures(&self) -> Option<&Apertures> {
        self.apertures.as_ref().filter(|apertures| !apertures.are_alike())
    }

    /// Multiplies a spectrum by the changing power that all stations share: that of the horizon, the antennas and,
    /// if the stations are alike, the array factor.
    pub fn apply_shared_power(&self, frame: &UvwFrame, lmn: [f64; 3], spectrum: &mut [f32]) {
        let up = frame.to_enu(lmn).up;
        if up <= 0.0 {
            spectrum.fill(0.0);
        } else if let Some(apertures) = &self.apertures {
            let element = (aperture::element_power(up) / aperture::element_power(frame.axes[2][2])) as f32;
            spectrum.iter_mut().for_each(|value| *value *= element);
            if apertures.are_alike() {
                apertures.apply_power(frame, lmn, spectrum);
            }
        }
    }

    /// The whole power in each channel, averaged over baselines and over `frames`.
    pub fn mean_power(&self, frames: &[UvwFrame], lmn: [f64; 3], freq_hz: &[f64], mean: &mut [f32]) {
        let mut sums = vec![0.0; freq_hz.len()];
        for frame in frames {
            mean.fill(1.0);
            self.apply_shared_power(frame, lmn, mean);
            if let Some(apertures) = self.unlike_apertures() {
                apertures.apply_power(frame, lmn, mean);
            }
            sums.iter_mut().zip(&*mean).for_each(|(sum, &power)| *sum += f64::from(power));
        }
        for ((mean, sum), &freq_hz) in mean.iter_mut().zip(sums).zip(freq_hz) {
            *mean = (sum / frames.len() as f64 * self.fixed_power(lmn, freq_hz)) as f32;
        }
    }
}

/// Each station's antennas after its rotation, or one list if they are all the same.
fn turned_elements(layout: &Layout) -> Vec<Vec<[f64; 3]>> {
    let turned = layout.stations.iter().zip(layout.elements_m.iter().cycle()).map(|(station, elements_m)| {
        let (sin, cos) = station.rotation_deg.to_radians().sin_cos();
        elements_m.iter().map(|&[east, north, up]| [cos * east + sin * north, cos * north - sin * east, up]).collect()
    });
    let mut lists: Vec<Vec<[f64; 3]>> = turned.collect();
    if lists.iter().all(|list| *list == lists[0]) {
        lists.truncate(1);
    }
    lists
}
