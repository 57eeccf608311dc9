use ndarray::Array2;
use num_complex::Complex32;

use super::*;
use crate::layout::Origin;
use crate::time::Utc;

fn centre() -> RaDec {
    RaDec { ra_rad: 0.0, dec_rad: (-30f64).to_radians() }
}

#[test]
fn a_flagged_nan_stays_flagged_and_reaches_no_neighbour() {
    let row = Row { time: Utc::from_mjd(59_478.0).unwrap(), integration_s: 10.0, stations: [0, 1], uvw_m: [1.0; 3] };
    let mut values = Array2::from_elem((1, 8), Complex32::ONE);
    let mut weights = Array2::ones((1, 8));
    (values[[0, 3]], weights[[0, 3]]) = (Complex32::new(f32::NAN, 0.0), 0.0);

    let gained = Block::new(vec![row], values, weights).with_gains(|_, station, _| [2.0, 3.0][station].into());
    let residual = gained.minus(Array2::from_elem((1, 8), Complex32::ONE).view());
    assert_eq!((residual.values()[[0, 3]], residual.weights()[[0, 3]]), (Complex32::ZERO, 0.0));
    assert_eq!(residual.average_channels(1), residual);

    let averaged = residual.average_channels(2);
    assert_eq!(averaged.weights().as_slice().unwrap(), [2.0, 1.0, 2.0, 2.0]);
    assert!(averaged.values().iter().all(|&value| value == Complex32::from(5.0)));
}

#[test]
fn direction_cosines_grow_to_the_east_and_north_and_invert() {
    let plane = TangentPlane::new(centre());
    let position = RaDec { ra_rad: 0.01, dec_rad: centre().dec_rad + 0.02 };
    let lmn = plane.lmn(position);
    assert!((lmn[0] - 0.008_76).abs() < 1e-4 && (lmn[1] - 0.02).abs() < 1e-4);
    let again = plane.position(lmn);
    assert!((again.ra_rad - position.ra_rad).abs() < 1e-14 && (again.dec_rad - position.dec_rad).abs() < 1e-14);
}

/// The expected values are pyuvdata's, which also has polar motion.
#[test]
fn the_frame_matches_pyuvdata() {
    let frame = UvwFrame::new(&Origin::ska_low(), centre(), Utc::from_mjd(59_478.590_266_666_4).unwrap(), -0.109_337);
    let uvw_m = frame.uvw_m([60e3, -40e3, -100.0]);
    assert!(
        uvw_m.iter().zip([60_941.464, -23_612.170, 30_473.160]).all(|(ours, theirs)| (ours - theirs).abs() < 0.2),
        "{uvw_m:?}"
    );
    assert!((frame.lst_rad - 5.758_396_932_1).abs() < 1e-8);
    assert!(
        (frame.apparent.ra_rad - 0.004_904_335).abs() < 3e-6 && (frame.apparent.dec_rad + 0.521_481_474).abs() < 3e-6
    );
    assert!((frame.position_angle_rad + 7.262e-5).abs() < 3e-6, "{}", frame.position_angle_rad);
}
