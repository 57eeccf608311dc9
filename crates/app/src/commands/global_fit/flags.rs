//! The flags that choose a fit's model.

use clap::Args;
use clap::builder::BoolishValueParser;
use spinflip_global::fit::{FitSettings, Foreground, NoiseModel, PriorSet};
use spinflip_global::signal::{Signal, SignalShape};

use crate::flags::set;

/// The signal, the foreground and the noise.
#[derive(Args, Clone, Debug)]
#[command(next_help_heading = "Model")]
pub struct ModelFlags {
    /// gaussian, flattened-gaussian or none [default: gaussian]
    #[arg(long, value_name = "NAME")]
    signal: Option<SignalShape>,
    /// template, linear-physical, log-polynomial or linlog [default: the template if given, else linear-physical]
    #[arg(long, value_name = "NAME")]
    foreground: Option<Foreground>,
    /// The number of terms of a polynomial foreground [default: 5]
    #[arg(long, value_name = "N")]
    terms: Option<usize>,
    /// Whether each time has its own polynomial [default: only if one does not fit them all]
    #[arg(long, value_name = "true|false", value_parser = BoolishValueParser::new(), hide_possible_values = true)]
    #[arg(num_args = 0..=1, default_missing_value = "true")]
    per_time: Option<bool>,
    /// The constant beside the foreground [default: 2.73 with a template, else 0]
    #[arg(long, value_name = "KELVIN")]
    cmb_k: Option<f64>,
    /// constant or radiometer [default: auto, whichever the data's scatter follows]
    #[arg(long, value_name = "NAME")]
    noise: Option<NoiseModel>,
    /// What the receiver adds to the sky in radiometer noise [default: fitted to the scatter]
    #[arg(long, value_name = "KELVIN")]
    receiver_k: Option<f64>,
    /// paper, or data for ranges that follow the data [default: the paper's for standard and se, where they suit]
    #[arg(long, value_name = "NAME")]
    prior_set: Option<PriorSet>,
    /// Skip the extra fits that weigh a signal against none, and one kernel against noise alone
    #[arg(long)]
    no_bayes_factors: bool,
}

impl ModelFlags {
    pub fn apply(&self, settings: &mut FitSettings) {
        set(&mut settings.signal, self.signal);
        set(&mut settings.foreground, self.foreground);
        set(&mut settings.terms, self.terms);
        set(&mut settings.per_time, self.per_time);
        set(&mut settings.cmb_k, self.cmb_k);
        set(&mut settings.noise, self.noise);
        set(&mut settings.receiver_k, self.receiver_k);
        set(&mut settings.prior_set, self.prior_set);
        settings.bayes_factors &= !self.no_bayes_factors;
    }
}

/// A signal as `none`, or as the values of its parameters.
pub fn signal(text: &str) -> Result<Signal, &'static str> {
    if text.eq_ignore_ascii_case("none") {
        return Ok(Signal::None);
    }
    let values: Vec<f64> =
        text.split(',').map(|part| part.trim().parse()).collect::<Result<_, _>>().unwrap_or_default();
    [SignalShape::Gaussian, SignalShape::FlattenedGaussian]
        .into_iter()
        .find(|shape| shape.parameter_names().len() == values.len())
        .map(|shape| shape.with_values(&values))
        .ok_or("expected DEPTH_K,CENTRE_MHZ,SIGMA_MHZ, or DEPTH_K,CENTRE_MHZ,FWHM_MHZ,TAU, or none")
}
