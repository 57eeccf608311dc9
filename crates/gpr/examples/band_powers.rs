//! Draws a cube with bright foregrounds, and prints the 21-cm spectrum that a fit recovers beside the truth.

use spinflip_gpr::mock::MockSettings;
use spinflip_gpr::{FitSettings, Model, Night, Observation, Quantiles, fit};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mock = MockSettings::default().draw(1)?;
    let night = Night { data: mock.data, noise: Some(mock.noise) };
    let observation = Observation::new(night, &spinflip_gpr::pspec::Settings::default(), None)?;
    let bands =
        fit(&observation, &Model::default_for(1), &FitSettings::default(), 1, &spinflip_gpr::tasks::Silent)?.spectrum;
    for ((&k, power), sd) in bands.k.iter().zip(&bands.delta2_mk2).zip(bands.sd_mk2()) {
        println!("k = {k:.3} h/Mpc: Δ² = {power:.1} ± {sd:.1} mK², truly {:.1}", mock.truth.delta2_at(k));
    }
    Ok(())
}
