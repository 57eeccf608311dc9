//! Prints the visibilities of a source 1° from the phase centre, on a few baselines of SKA-Low.

use spinflip_sim::radio::source::{Source, Spectrum};
use spinflip_sim::{Settings, Simulator, ska_low_aa_star};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let mut settings = Settings::default();
    settings.band.channels = 1;
    let simulator = Simulator::new(ska_low_aa_star(), &settings, 1)?;
    let sky = simulator.sky(&[Source::point(0.0, -29.0, Spectrum::power_law(1.0, 200e6, -0.8))])?;
    let visibilities = simulator.predict(&simulator.snapshot(0), &sky);
    for value in visibilities.iter().take(5) {
        println!("{:.3} Jy at {:.1}°", value.norm(), value.arg().to_degrees());
    }
    Ok(())
}
