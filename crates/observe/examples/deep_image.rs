//! Makes the deep image of the smallest preset, and lists the brightest sources that are found in it.

use std::sync::Arc;

use spinflip_observe::sim::ska_low_aa_star;
use spinflip_observe::tasks::{Silent, run};
use spinflip_observe::{DeepJob, Observation, Preset};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let observation = Observation::new(ska_low_aa_star(), None, Preset::Demo.settings(), 1)?;
    let deep = run(&DeepJob::new(&observation, Arc::new(Silent))?, &Silent)?;
    for source in deep.found.iter().take(5) {
        println!("{:.3} Jy, with a spectral index of {:.2}", source.flux_jy, source.index);
    }
    Ok(())
}
