//! Prints the redshift, distance and depth of a megahertz across the 21-cm band.

use spinflip_cosmology::{Cosmology, redshift_of};

fn main() {
    let planck = Cosmology::planck18();
    for freq_mhz in [50.0, 100.0, 150.0, 200.0] {
        let z = redshift_of(1e6 * freq_mhz);
        let (distance, depth) = (planck.comoving_distance_mpc_h(z), 1e6 * planck.line_of_sight_mpc_h_per_hz(z));
        println!("{freq_mhz} MHz: z = {z:.2}, {distance:.0} Mpc/h away, {depth:.2} Mpc/h per MHz");
    }
}
