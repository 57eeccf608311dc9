//! A built-in array and station with the statistics of SKA-Low's.

use std::f64::consts::TAU;

use rand::RngExt;
use spinflip_radio::layout::{Layout, Origin};
use spinflip_tasks::{Stream, stream};

/// The diameter of an SKA-Low station.
pub(crate) const STATION_DIAMETER_M: f64 = 38.0;
pub(crate) const EARTH_RADIUS_M: f64 = 6_371e3;
const GOLDEN_ANGLE_RAD: f64 = 2.399_963_229_728_653;

/// Radii in the core, and the number of stations within each.
const CORE: [(f64, usize); 7] =
    [(0.0, 0), (100.0, 11), (200.0, 47), (300.0, 104), (400.0, 154), (500.0, 192), (545.0, 199)];
const CORE_UP_M: f64 = -19.0;
const STATION_SPACING_M: f64 = 42.0;
/// Radius in km, azimuth in degrees and the number of stations: one line for each step along the three arms.
#[rustfmt::skip]
const CLUSTERS: [(f64, f64, usize); 30] = [
    (0.63, 340.0, 2), (0.71, 220.0, 2), (0.67, 104.0, 2),
    (0.92, 303.0, 3), (0.96, 184.0, 3), (0.92, 67.0, 3),
    (1.31, 265.0, 3), (1.32, 147.0, 3), (1.28, 28.0, 2),
    (1.82, 229.0, 3), (1.80, 110.0, 3), (1.76, 350.0, 3),
    (4.84, 105.0, 4), (4.83, 345.0, 4), (4.85, 225.0, 6),
    (6.37, 75.0, 4), (6.35, 315.0, 4), (6.42, 195.0, 4),
    (8.10, 120.0, 4), (8.18, 359.0, 4), (8.23, 238.0, 6),
    (17.35, 85.0, 4), (17.20, 328.0, 4), (17.64, 218.0, 4),
    (29.15, 105.0, 4), (27.67, 344.0, 4), (28.83, 243.0, 4),
    (45.07, 108.0, 4), (37.68, 344.0, 4), (38.45, 227.0, 4),
];
const CLUSTER_RADIUS_M: f64 = 45.0;

const ELEMENTS: usize = 256;
const VOGEL_RADIUS_M: f64 = 19.04;
const ELEMENT_SPACING_M: f64 = 1.7;

/// 307 stations like those of SKA-Low AA*: a core of 199, and 30 clusters on three arms. It is the same on every call.
pub fn ska_low_aa_star() -> Layout {
    let mut random = stream(0, "built-in array", 0);
    let mut places = Vec::new();
    for &[(inner_m, first), (outer_m, end)] in CORE.array_windows() {
        let (inner, outer) = (inner_m * inner_m, outer_m * outer_m);
        for station in first..end {
            let fraction = ((station - first) as f64 + 0.5) / (end - first) as f64;
            places.push(polar((inner + fraction * (outer - inner)).sqrt(), station as f64 * GOLDEN_ANGLE_RAD));
        }
    }
    for (radius_km, azimuth_deg, count) in CLUSTERS {
        let ([east, north], turn) = (polar(radius_km * 1e3, azimuth_deg.to_radians()), random.random::<f64>());
        let offsets = (0..count).map(|member| polar(CLUSTER_RADIUS_M, TAU * (turn + member as f64 / count as f64)));
        places.extend(offsets.map(|offset| [east + offset[0], north + offset[1]]));
    }
    perturb(&mut places, 20.0, STATION_SPACING_M, &mut random);

    let on_earth =
        |[east, north]: [f64; 2]| [east, north, CORE_UP_M - (east * east + north * north) / (2.0 * EARTH_RADIUS_M)];
    Layout {
        diameter_m: Some(STATION_DIAMETER_M),
        elements_m: vec![ska_low_station()],
        ..Layout::from_enu("SKA-Low", Origin::ska_low(), places.into_iter().map(on_earth))
    }
}

/// 256 antennas in a perturbed Vogel pattern 38 m across, as east, north and up. It is the same on every call.
pub fn ska_low_station() -> Vec<[f64; 3]> {
    let vogel = |k: usize| polar(VOGEL_RADIUS_M * (k as f64 / ELEMENTS as f64).sqrt(), k as f64 * GOLDEN_ANGLE_RAD);
    let mut places: Vec<_> = (1..=ELEMENTS).map(vogel).collect();
    perturb(&mut places, 0.6, ELEMENT_SPACING_M, &mut stream(0, "built-in station", 0));
    places.into_iter().map(|[east, north]| [east, north, 0.0]).collect()
}

fn polar(radius_m: f64, azimuth_rad: f64) -> [f64; 2] {
    [radius_m * azimuth_rad.sin(), radius_m * azimuth_rad.cos()]
}

/// Moves each place at random by up to `jitter_m` along each axis, then pushes apart those closer than `spacing_m`.
fn perturb(places: &mut [[f64; 2]], jitter_m: f64, spacing_m: f64, random: &mut Stream) {
    places.as_flattened_mut().iter_mut().for_each(|x| *x += random.random_range(-jitter_m..jitter_m));
    let mut crowded = true;
    while std::mem::take(&mut crowded) {
        for p in 0..places.len() {
            for q in 0..p {
                let gap = [0, 1].map(|axis| places[p][axis] - places[q][axis]);
                let squared = gap[0] * gap[0] + gap[1] * gap[1];
                if squared < spacing_m * spacing_m {
                    crowded = true;
                    // Overshooting a little lets the pushing end.
                    let push = (1.02 * spacing_m / squared.sqrt() - 1.0) / 2.0;
                    for axis in 0..2 {
                        places[p][axis] += push * gap[axis];
                        places[q][axis] -= push * gap[axis];
                    }
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_array_has_the_published_baselines() {
        let layout = ska_low_aa_star();
        let lengths_m: Vec<f64> = layout.baselines().map(|pair| layout.length_m(pair)).collect();
        assert_eq!(lengths_m.len(), 46_971);
        for (limit_m, expected) in [(500.0, 14_053.0), (1e3, 22_125.0), (2e3, 26_137.0), (13.6e3, 36_727.0)] {
            let count = lengths_m.iter().filter(|&&length_m| length_m < limit_m).count() as f64;
            assert!((count / expected - 1.0).abs() < 0.04, "{count} within {limit_m} m");
        }
        assert!(lengths_m.iter().all(|&length_m| length_m >= 42.0));
        assert!((lengths_m.iter().copied().fold(0.0, f64::max) - 73.4e3).abs() < 500.0);
    }

    #[test]
    fn the_station_has_the_published_profile() {
        let elements = ska_low_station();
        for (radius_m, expected) in [(5.0, 17), (10.0, 70), (15.0, 159), (20.0, 256)] {
            let count = elements.iter().filter(|place| place[0].hypot(place[1]) < radius_m).count();
            assert!(count.abs_diff(expected) <= 4, "{count} within {radius_m} m");
        }
    }
}
