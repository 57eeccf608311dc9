//! The fits of many drawn cubes.

use anyhow::Result;
use spinflip_gpr::FitSettings;

use crate::gpr::cases::Set;
use crate::gpr::coverage::{Study, Trial};
use crate::reproduce::Options;

/// The study of `cargo xtask gpr-coverage varied`, without its injections.
pub fn coverage(options: &Options) -> Result<Vec<Trial>> {
    let code = [
        env!("CODE_GPR"),
        include_str!("coverage.rs"),
        include_str!("../../../gpr/cases.rs"),
        include_str!("../../../gpr/coverage.rs"),
    ];
    let (count, seed) = (options.scale.sizes().coverage_cubes, options.seed);
    let study = Study { cases: Set::Varied.cases(), count, settings: FitSettings::default(), injects: false, seed };
    let stage = options.stage("coverage", &(code, count));
    stage.result(|| stage.tasks(&study))
}
