//! Simulates a night with a ripple, and fits it with and without a kernel for the ripple.

use spinflip_global::fit::{Likelihood, Watch, fit};
use spinflip_global::signal::Signal;
use spinflip_global::sky::{Noise, Observation, Systematic};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let (night, truth) = (Observation::default_night(), Signal::default());
    let ripple_k = night.systematics_k(&[Systematic::default()])?;
    let data = night.observe(&truth, ripple_k.view(), &Noise::default(), 1)?;
    for likelihood in [Likelihood::Standard, Likelihood::Ripple] {
        let fit = fit(&data, Some(night.template()), &likelihood.into(), 1, Watch::default())?;
        println!("{likelihood}: the signal's error is {:.1} mK", 1e3 * fit.rmse_k(&truth));
        fit.verdict.sentences().iter().for_each(|sentence| println!("  {sentence}"));
    }
    Ok(())
}
