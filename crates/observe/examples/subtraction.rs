//! Observes the smallest preset, and says how much of the sky's power the found catalogue removes.

use std::sync::Arc;

use spinflip_observe::{CubeJob, DeepJob, Observation, Preset};
use spinflip_radio::cube::Cube;
use spinflip_sim::ska_low_aa_star;
use spinflip_tasks::{Silent, run};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let observation = Observation::new(ska_low_aa_star(), None, Preset::Demo.settings(), 1)?;
    let deep = run(&DeepJob::new(&observation, Arc::new(Silent))?, &Silent)?;
    let signal = observation.light_cone(&Silent)?;
    let cubes = run(&CubeJob::new(&observation, &deep.sources(), signal)?, &Silent)?;

    let power = |cube: &Cube| cube.data_k().iter().map(|value| value.norm_sqr()).sum::<f64>();
    println!("{} sources found, of {} in the inner sky", deep.found.len(), observation.patches().inner.len());
    println!("The sky has {:.1e} times the signal's power", power(&cubes.full_sky) / power(&cubes.signal));
    println!("What is left has {:.1e} times", power(&cubes.data) / power(&cubes.signal));
    Ok(())
}
