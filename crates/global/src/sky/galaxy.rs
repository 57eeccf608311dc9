//! A synthetic Galaxy: a few smooth components with the brightness and contrast of the real sky at 230 MHz.

use spinflip_radio::coords::Galactic;

/// The resolution at which it is sampled; a pixel is 0.9° wide.
pub(super) const NSIDE: u32 = 64;

/// The brightness at 230 MHz, without the CMB.
pub(super) fn brightness_k(direction: Galactic) -> f64 {
    let (l_deg, b_deg) = degrees(direction);
    let background = 62.0;
    let thick_disc = (-b_deg.abs() / 15.0).exp() * (35.0 + 360.0 * bell(l_deg / 50.0));
    let thin_disc = (-b_deg.abs() / 2.5).exp() * (60.0 + 1700.0 * bell(l_deg / 35.0));
    background + thick_disc + thin_disc + 70.0 * spur(direction)
}

/// The spectral index: flattest in the inner plane, where gas absorbs, and steepest in the spur and at the poles.
/// It stays within the paper's prior, 2.458 to 3.146.
pub(super) fn index(direction: Galactic) -> f64 {
    let (l_deg, b_deg) = degrees(direction);
    let Galactic { l_rad, b_rad } = direction;
    let plane = (-b_deg.abs() / 5.0).exp() * (0.1 + 0.14 * bell(l_deg / 60.0));
    let patches = b_rad.cos() * (3.0 * l_rad + 4.0 * b_rad).sin() * (5.0 * b_rad - l_rad).cos();
    2.76 - plane + 0.1 * b_rad.sin().powi(2) + 0.18 * spur(direction) + 0.07 * patches
}

/// The northern arc of a supernova shell 58° in radius, like the North Polar Spur; at most 1.
fn spur(direction: Galactic) -> f64 {
    let (centre_l, centre_b) = ((-31.0_f64).to_radians(), 17.5_f64.to_radians());
    let Galactic { l_rad, b_rad } = direction;
    let cosine = b_rad.sin() * centre_b.sin() + b_rad.cos() * centre_b.cos() * (l_rad - centre_l).cos();
    bell((cosine.clamp(-1.0, 1.0).acos().to_degrees() - 58.0) / 7.0) * bell((b_rad.to_degrees() - 45.0) / 30.0)
}

/// The longitude from −180° to 180°, and the latitude.
fn degrees(direction: Galactic) -> (f64, f64) {
    ((direction.l_rad.to_degrees() + 180.0).rem_euclid(360.0) - 180.0, direction.b_rad.to_degrees())
}

fn bell(x: f64) -> f64 {
    (-0.5 * x * x).exp()
}
