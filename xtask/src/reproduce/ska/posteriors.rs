//! The models' evidences and parameters: section 5.1, Table 4 and appendix A.

use anyhow::{Context, Result};
use spinflip::terminal::significant;
use spinflip_formats::table::{Cell, TableWriter};
use spinflip_gpr::{figures, rank};
use spinflip_plot::Marginal;

use super::stages::{Drawn, ModelFit, Observed};
use super::{ALPHA_NOISE, ANALYTIC, MODELS, UNIBASELINE, WEDGE};
use crate::reproduce::claim::Stated::{About, Above, Below, Incomparable, Measured};
use crate::reproduce::claim::{Claim, Estimate};
use crate::reproduce::{Body, Made, Options};

/// Table 4: the model, the parameter, its median, and the larger side of its 68% interval. Variances are log₁₀.
/// It prints +0.322 for `mix_variance` and −0.397 for the length, both outside their priors; we read the other sign.
const TABLE_4: [(usize, &str, f64, f64); 27] = [
    (WEDGE, "int_variance", -0.093, 0.025),
    (WEDGE, "mix_variance", -0.322, 0.014),
    (WEDGE, "theta_rad", 0.141, 0.001),
    (WEDGE, "buffer_us", 0.034, 0.002),
    (WEDGE, "signal_variance", -4.149, 0.102),
    (WEDGE, "x1", -2.029, 0.258),
    (WEDGE, "x2", 3.368, 0.272),
    (ALPHA_NOISE, "int_variance", -0.092, 0.026),
    (ALPHA_NOISE, "mix_variance", -0.322, 0.014),
    (ALPHA_NOISE, "theta_rad", 0.141, 0.001),
    (ALPHA_NOISE, "buffer_us", 0.034, 0.002),
    (ALPHA_NOISE, "signal_variance", -4.139, 0.096),
    (ALPHA_NOISE, "x1", -1.975, 0.246),
    (ALPHA_NOISE, "x2", -3.734, 0.279),
    (ALPHA_NOISE, "noise_alpha", 0.964, 0.007),
    (UNIBASELINE, "int_variance", -0.060, 0.014),
    (UNIBASELINE, "mix_variance", -0.528, 0.007),
    (UNIBASELINE, "mix_length_mhz", 2.429, 0.006),
    (UNIBASELINE, "signal_variance", -5.795, 0.083),
    (UNIBASELINE, "x1", 7.110, 2.111),
    (UNIBASELINE, "x2", 6.987, 1.555),
    (ANALYTIC, "int_variance", -0.075, 0.022),
    (ANALYTIC, "mix_variance", -0.323, 0.012),
    (ANALYTIC, "theta_rad", 0.135, 0.001),
    (ANALYTIC, "buffer_us", 0.048, 0.002),
    (ANALYTIC, "signal_variance", -5.560, 0.019),
    (ANALYTIC, "signal_length_mhz", 0.397, 0.014),
];

const OWN_LATENTS: &str = "Each trained VAE has latent coordinates of its own.";

const NOISE_IS_FITTED: &str = "Our noise model is fitted to the noise cube, which leaves α_n little to correct. The \
    paper's own α_n = 0.964 ± 0.007 accounts for only about 9 of its lead.";
const NO_ZERO: &str = "ln Z has no natural zero, so a percentage of it depends on the cube's size and brightness.";
const CLOSE_RIVALS: &str =
    "The two differ only in the signal's kernel, and their order changes with the cube and the priors.";
const OTHER_CUBE: &str = "These describe one cube. We lack the paper's, and ours has other sources, found and \
    subtracted by other code.";

fn fits(options: &Options) -> Result<Vec<ModelFit>> {
    Observed::load(options)?.fits(options)
}

pub fn evidence(options: &Options) -> Result<Made> {
    let fits = fits(options)?;
    let log_z = |model: usize| Estimate::new(fits[model].evidence.log_z, fits[model].evidence.error);
    let lead = |better: usize, worse: usize| log_z(better).minus(log_z(worse));
    let percent_below = |model| lead(ALPHA_NOISE, model).times(100.0 / log_z(ALPHA_NOISE).value.abs());
    let claims = vec![
        // The paper fits both Hermitian twins of each cell, which doubles the differences of ln Z.
        Claim::new(
            "αNoise is best: its ln Z less Wedge's, with twins counted",
            About(36.72),
            lead(ALPHA_NOISE, WEDGE).times(2.0),
        )
        .because(NOISE_IS_FITTED),
        Claim::new("Wedge is second: its ln Z less Analytic's", Above(0.0), lead(WEDGE, ANALYTIC))
            .because(CLOSE_RIVALS),
        Claim::new("Unibaseline is last: Analytic's ln Z less its own", Above(0.0), lead(ANALYTIC, UNIBASELINE)),
        Claim::new("Analytic's ln Z below αNoise's (%)", About(0.056), percent_below(ANALYTIC)).because(NO_ZERO),
        Claim::new("Unibaseline's ln Z below αNoise's (%)", About(2.4), percent_below(UNIBASELINE)).because(NO_ZERO),
    ];
    let mut numbers = TableWriter::new(["model", "log_z", "log_z_err", "good_fit"]);
    for (name, ModelFit { evidence, is_good, .. }) in MODELS.into_iter().zip(&fits) {
        numbers.row([Cell::from(name), evidence.log_z.into(), evidence.error.into(), is_good.to_string().into()]);
    }
    let ranking = rank(MODELS.into_iter().zip(fits.iter().map(|fit| &fit.evidence)));
    Ok(Made { body: Body::Derived(figures::comparison(&ranking), numbers.into()), claims })
}

impl Drawn {
    /// A value as Table 4 gives it.
    fn shown(&self, value: f64) -> f64 {
        if self.name.ends_with("variance") { value.log10() } else { value }
    }

    fn label(&self) -> &str {
        match self.name.as_str() {
            "int_variance" => "log σ^{2}_{int}",
            "mix_variance" => "log σ^{2}_{mix}",
            "signal_variance" => "log σ^{2}_{21}",
            "theta_rad" => "θ_{mix} (rad)",
            "buffer_us" => "C_{mix} (µs)",
            "mix_length_mhz" => "ℓ_{mix} (MHz)",
            "signal_length_mhz" => "ℓ_{21} (MHz)",
            "noise_alpha" => "α_{n}",
            "x1" => "x_{1}",
            "x2" => "x_{2}",
            other => other,
        }
    }

    /// The label without its markup.
    fn plain_label(&self) -> String {
        self.label().replace("^{2}", "²").replace(['{', '}'], "")
    }
}

pub fn corner(options: &Options, model: usize) -> Result<Made> {
    let ModelFit { parameters, weights, .. } = fits(options)?.swap_remove(model);
    let marginal = |drawn: &Drawn| Marginal {
        label: drawn.label().into(),
        values: drawn.values.iter().map(|&value| drawn.shown(value)).collect(),
        truth: None,
    };
    let marginals: Vec<Marginal> = parameters.iter().map(marginal).collect();
    let figure = spinflip_plot::corner(&marginals, &weights);
    let columns: Vec<(&str, &[f64])> = parameters
        .iter()
        .map(|drawn| (drawn.name.as_str(), &drawn.values[..]))
        .chain([("weight", &weights[..])])
        .collect();
    Ok(Made { body: Body::Derived(figure, TableWriter::from_columns(&columns).into()), claims: Vec::new() })
}

pub fn table(options: &Options) -> Result<Made> {
    let fits = fits(options)?;
    let mut rows =
        vec![["Model", "Parameter", "Prior", "The paper", "Median", "16%", "84%"].map(String::from).to_vec()];
    let (mut claims, mut widest_dex) = (Vec::new(), 0.0_f64);
    for (model, name, value, sd) in TABLE_4 {
        let drawn = fits[model].parameters.iter().find(|drawn| drawn.name == name).context("a parameter is missing")?;
        let [median, low, high] =
            [drawn.summary.q50, drawn.summary.q16, drawn.summary.q84].map(|value| drawn.shown(value));
        let (text, ours) =
            (format!("{}: {}", MODELS[model], drawn.plain_label()), Estimate::new(median, 0.5 * (high - low)));
        let claim = match name {
            "x1" | "x2" => Claim::new(text, Incomparable(value, sd), ours).because(OWN_LATENTS),
            "noise_alpha" => Claim::new(text, Measured(value, sd), ours).because(NOISE_IS_FITTED),
            _ => Claim::new(text, Measured(value, sd), ours).because(OTHER_CUBE),
        };
        if name == "signal_variance" {
            widest_dex = widest_dex.max(ours.sd);
        }
        let before = [MODELS[model].into(), drawn.plain_label(), drawn.prior.clone(), claim.stated.text()];
        rows.push(
            before
                .into_iter()
                .chain([median, low, high].map(|value| significant(value, 4).replace('-', "−")))
                .collect(),
        );
        claims.push(claim);
    }
    claims.push(Claim::new(
        "Every model constrains σ²_21: the widest error (dex)",
        Below(0.5),
        Estimate::exact(widest_dex),
    ));
    Ok(Made { body: Body::Table(rows), claims })
}
