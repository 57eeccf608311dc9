//! Prints the neutral fraction of one small box as reionisation proceeds.

use spinflip_reion::{BoxSettings, ExcursionSet, InitialConditions, Model, ReionError};

fn main() -> Result<(), ReionError> {
    let volume = BoxSettings { side_mpc: 96.0, cells: 32, ..BoxSettings::default() };
    let initial = InitialConditions::draw(&volume, 1)?;
    for z in [11.0, 9.0, 8.0, 7.0] {
        let regions = ExcursionSet::new(initial.density_at(z)?, &volume.cosmology, volume.max_bubble_mpc)?;
        let neutral = regions.coeval(&Model::default())?.neutral_fraction;
        println!("z = {z}: {:.0}% neutral", 100.0 * neutral.mean().expect("the box has cells"));
    }
    Ok(())
}
