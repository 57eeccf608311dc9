//! The training spectra, and the kernel that is trained on them.

use anyhow::Result;
use spinflip::terminal::ProgressDisplay;
use spinflip_kernels::vae::Vae;
use spinflip_observe::SignalSettings;
use spinflip_reion::{Spectra, SpectraJob, SpectraSettings, Spectrum};

use crate::reproduce::Options;
use crate::reproduce::cache::Stage;

const CODE: [&str; 2] = [env!("CODE_REION"), include_str!("training.rs")];

fn training_stage(options: &Options, name: &str, more_code: &[&str]) -> (Stage, SpectraSettings) {
    let sizes = options.scale.sizes();
    let mut settings = SpectraSettings { count: sizes.training_models, ..Default::default() };
    settings.volume.cells = sizes.training_cells;
    (options.stage(name, &(CODE, more_code, &settings, SignalSettings::default().model)), settings)
}

/// The training spectra, and that of the model that is observed.
pub fn training_set(options: &Options) -> Result<(Spectra, Spectrum)> {
    let (stage, settings) = training_stage(options, "training-set", &[]);
    stage.result(|| {
        let job = SpectraJob::new(&settings, None, None, options.seed, &ProgressDisplay::default())?;
        Ok((stage.tasks(&job)?, job.spectrum_of(SignalSettings::default().model)?))
    })
}

/// The kernel trained on them, unless the scale takes the built-in one.
pub fn kernel(options: &Options) -> Result<Option<Vae>> {
    if !options.scale.sizes().trains_kernel {
        return Ok(None);
    }
    let (stage, _) = training_stage(options, "kernel", &[env!("CODE_KERNELS"), include_str!("../../../kernel/mod.rs")]);
    let text = stage.result(|| Ok(crate::kernel::train_on(&training_set(options)?.0, options.seed)?.vae.to_json()))?;
    Ok(Some(Vae::from_json(&text)?))
}
