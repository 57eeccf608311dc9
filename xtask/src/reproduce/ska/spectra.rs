//! The observed and the recovered spectra: sections 3.3, 5.2 and 5.3.

use anyhow::Result;
use ndarray::Array2;
use spinflip_gpr::Truth;
use spinflip_gpr::ensemble::Recovered;
use spinflip_gpr::figures::k_axis;
use spinflip_plot::{Axis, Figure, Palette, Panel, Style};
use spinflip_pspec::figures::{cylindrical_map, cylindrical_panel};
use spinflip_pspec::{Cylindrical, Spherical};
use statrs::statistics::{Data, Median, Statistics};

use super::stages::{ModelFit, Observed, Spread};
use super::{ALPHA_NOISE, ANALYTIC, COLORS, MODELS, UNIBASELINE, WEDGE, at_sigma};
use crate::reproduce::claim::Stated::{About, Above, AtLeast, Below};
use crate::reproduce::claim::{ALMOST_ALL, Claim, Estimate};
use crate::reproduce::{Made, Options};

/// In h/Mpc: where the paper quotes its spectra, and below which it finds them biased.
const QUOTED_K: f64 = 0.33;
const LOW_K: f64 = 0.25;
const GAINS_REMAIN: &str = "Our residual gain errors add power that no kernel describes, and it is taken for signal.";
const FAINTER_FIELD: &str = "Our model was chosen to have about this power in a whole box. The part of its light-cone \
    that is observed has less.";
const FEW_STEPS: &str = "Below the paper's scale there are few time steps. The even and the odd ones then see different \
    foregrounds, which raises the noise cube's variance.";
const NOISE_DECIDES: &str = "The noise, which all four models share, outweighs their differences here.";
const FREE_NOISE: &str = "At high k the noise decides, and three models coincide. αNoise, whose noise level is free, \
    departs from Wedge at both ends of the range.";
const POWER: &str = "P (mK^{2} h^{-3} Mpc^{3})";

/// The fits, beside the spectra of the true signal.
struct Compared {
    observed: Observed,
    fits: Vec<ModelFit>,
    truth: Spherical,
    true_rings: Cylindrical,
    /// For the band powers, which use no taper.
    untapered: Spherical,
}

impl Compared {
    fn load(options: &Options) -> Result<Self> {
        let observed = Observed::load(options)?;
        let Truth { spectrum: untapered, kernel_spectrum: truth, cylindrical: true_rings } = observed.truth()?;
        Ok(Self { fits: observed.fits(options)?, observed, truth, true_rings, untapered })
    }

    fn map(&self, title: &str, values: &Array2<f64>, bar: Axis, palette: Palette) -> Panel {
        let geometry = self.observed.observation.estimator().geometry();
        cylindrical_map(&self.true_rings, values.view(), bar, palette, geometry).title(title)
    }

    /// Those that hold modes.
    fn bins(&self) -> impl Iterator<Item = usize> {
        (0..self.truth.k.len()).filter(|&bin| self.truth.k[bin].is_finite())
    }

    /// A quantity and its error at the quoted k, each linear in ln k between the bins on either side.
    fn at_quoted_k(&self, of_bin: impl Fn(usize) -> Estimate) -> Estimate {
        let k = &self.truth.k;
        let Some(bin) = k.windows(2).position(|pair| (pair[0]..pair[1]).contains(&QUOTED_K)) else {
            return Estimate::exact(f64::NAN);
        };
        let (share, low, high) = ((QUOTED_K / k[bin]).ln() / (k[bin + 1] / k[bin]).ln(), of_bin(bin), of_bin(bin + 1));
        Estimate::new(low.value + share * (high.value - low.value), low.sd + share * (high.sd - low.sd))
    }

    fn recovered(&self, model: usize, bin: usize) -> Estimate {
        let spread = &self.fits[model].kernel_spectrum;
        Estimate::new(spread.mean_mk2[bin], spread.sd_mk2[bin])
    }

    /// The paper's ΔP / P, in per cent.
    fn fractional(&self, model: usize, bin: usize) -> Estimate {
        let truth = self.truth.delta2_mk2[bin];
        self.recovered(model, bin).minus(Estimate::exact(truth)).times(100.0 / truth)
    }

    /// The share of bins whose 2σ interval holds the truth.
    fn held(&self, spread: &Spread, truth: &Spherical) -> Estimate {
        let (low, high) = (spread.at_sigma(-2.0), spread.at_sigma(2.0));
        Estimate::percent(self.bins().map(|bin| (low[bin]..=high[bin]).contains(&truth.delta2_mk2[bin])))
    }
}

/// The larger of Wedge's and αNoise's values over the smaller of the other two models'.
fn against_the_others(value: impl Fn(usize) -> f64) -> f64 {
    value(WEDGE).max(value(ALPHA_NOISE)) / value(ANALYTIC).min(value(UNIBASELINE))
}

/// The least and the greatest of those that a logarithmic axis can show.
fn positive_range<'a>(values: impl IntoIterator<Item = &'a f64>) -> (f64, f64) {
    values
        .into_iter()
        .filter(|&&value| value > 0.0)
        .fold((f64::MAX, 0.0), |(low, high), &value| (low.min(value), value.max(high)))
}

pub fn sky(options: &Options) -> Result<Made> {
    let observed = Observed::load(options)?;
    let panel = |name, title| {
        anyhow::Ok(
            cylindrical_panel(&observed.spectra(name)?.1, observed.observation.estimator().geometry()).title(title),
        )
    };
    let figure = Figure::grid(2, [panel("full_sky", "The whole sky")?, panel("signal", "The 21-cm signal")?]);
    let variance = |name: &str| {
        let cube = spinflip_formats::cube::read_cube(&observed.folder.join(name))?;
        anyhow::Ok(cube.data_k().iter().map(|value| value.norm_sqr()).mean())
    };
    let excess = Estimate::exact((variance("data.h5")? / variance("noise.h5")?).round());
    let claims = [
        Claim::new("The redshift", About(9.0), Estimate::exact(observed.observation.redshift())).input(),
        Claim::new("After sources are subtracted, the data's variance over the noise's", AtLeast(100.0), excess)
            .because(FEW_STEPS),
    ];
    Made::figure(figure.frame_size(320, 320), claims)
}

pub fn cylindrical(options: &Options) -> Result<Made> {
    let compared = Compared::load(options)?;
    let (low, high) = positive_range(&compared.true_rings.power);
    let like_truth =
        |title, power| compared.map(title, power, Axis::log(POWER).range(low, 3.0 * high), Palette::Sequential);
    let data = compared.map("Data", &compared.observed.spectra("data")?.1.power, Axis::log(POWER), Palette::Sequential);
    let models = [UNIBASELINE, WEDGE, ANALYTIC, ALPHA_NOISE]
        .map(|model| like_truth(MODELS[model], &compared.fits[model].cylindrical));
    let panels = [data, like_truth("The 21-cm signal", &compared.true_rings.power)].into_iter().chain(models);
    Made::figure(Figure::grid(3, panels).frame_size(220, 240), [])
}

pub fn ratios(options: &Options) -> Result<Made> {
    let compared = Compared::load(options)?;
    let ratio = |model: usize| &compared.fits[model].cylindrical / &compared.true_rings.power;
    let panel = |model: usize| {
        compared.map(MODELS[model], &ratio(model), Axis::log("recovered / true").range(0.1, 10.0), Palette::Diverging)
    };
    let error = |model| {
        let errors = ratio(model).into_iter().filter(|ratio| ratio.is_finite()).map(|ratio| (ratio - 1.0).abs());
        Data::new(errors.collect::<Vec<_>>()).median()
    };
    let text = "Wedge and αNoise are closest: their median error in a cell over the others'";
    let claim = Claim::new(text, Below(1.0), Estimate::exact(against_the_others(error))).because(NOISE_DECIDES);
    Made::figure(Figure::grid(2, (0..MODELS.len()).map(panel)).frame_size(280, 260), [claim])
}

pub fn spherical(options: &Options) -> Result<Made> {
    let compared = Compared::load(options)?;
    let (Spherical { k, delta2_mk2: truth, delta2_err_mk2, .. }, fits) = (&compared.truth, &compared.fits);
    let (low, high) = positive_range(truth.iter().chain(fits.iter().flat_map(|fit| &fit.kernel_spectrum.mean_mk2)));
    let panel = |(model, fit): (usize, &ModelFit)| {
        let beside: Vec<f64> = k.iter().map(|k| 1.05 * k).collect();
        let [powers, below, above] = [0.0, -2.0, 2.0].map(|sigmas| fit.spectrum.at_sigma(sigmas));
        Panel::new(k_axis(), Axis::log("Δ^{2} (mK^{2})").range(0.1 * low, 5.0 * high))
            .title(MODELS[model])
            .sigma_bands(k, &|sigmas| fit.kernel_spectrum.at_sigma(sigmas), COLORS[model])
            .line(k, truth, Style::black().dashed().label("truth"))
            .line(k, &fit.noise_mk2, Style::grey().dashed().label("noise"))
            .error_bars(&beside, &powers, &below, &above, Style::black().opacity(0.7).label("band powers"))
    };

    let within = |model: usize| {
        let text = format!("{}: bins that hold the truth within 2σ (%)", MODELS[model]);
        Claim::new(text, ALMOST_ALL, compared.held(&fits[model].kernel_spectrum, &compared.truth)).because(GAINS_REMAIN)
    };
    let loses = |model: usize, below_k: f64| {
        let errors = compared.bins().filter(|&bin| k[bin] < below_k).map(|bin| compared.fractional(model, bin).value);
        Claim::new(
            format!("{}: mean error below {below_k} h/Mpc (%)", MODELS[model]),
            Below(0.0),
            Estimate::mean(errors),
        )
        .because(GAINS_REMAIN)
    };
    let claims = [
        within(WEDGE),
        within(ALPHA_NOISE),
        Claim::new(
            "The same of αNoise's band powers",
            ALMOST_ALL,
            compared.held(&fits[ALPHA_NOISE].spectrum, &compared.untapered),
        )
        .because(GAINS_REMAIN),
        loses(ANALYTIC, LOW_K),
        loses(UNIBASELINE, LOW_K),
        loses(ANALYTIC, QUOTED_K),
        loses(UNIBASELINE, QUOTED_K),
        Claim::new(
            "The true Δ² at 0.33 h/Mpc (mK²)",
            About(7.26),
            compared.at_quoted_k(|bin| Estimate::new(truth[bin], delta2_err_mk2[bin])),
        )
        .input()
        .because(FAINTER_FIELD),
        Claim::new(
            "αNoise: Δ² there (mK²)",
            About(7.49),
            compared.at_quoted_k(|bin| compared.recovered(ALPHA_NOISE, bin)),
        ),
    ];
    Made::figure(Figure::grid(2, fits.iter().enumerate().map(panel)).frame_size(480, 280), claims)
}

pub fn fractional(options: &Options) -> Result<Made> {
    let compared = Compared::load(options)?;
    let (k, quoted) = (&compared.truth.k, |model| compared.at_quoted_k(|bin| compared.fractional(model, bin)));
    let errors: Vec<Vec<Estimate>> = (0..MODELS.len())
        .map(|model| (0..k.len()).map(|bin| compared.fractional(model, bin).times(0.01)).collect())
        .collect();
    let edge = |sigmas| errors.iter().flat_map(move |errors| at_sigma(errors, sigmas));
    let (least, most) = (edge(-1.0).fold(0.0, f64::min) - 0.1, edge(1.0).fold(0.0, f64::max) + 0.1);
    let panel = |model: usize| {
        let ([mean, low, high], style) =
            ([0.0, -1.0, 1.0].map(|sigmas| at_sigma(&errors[model], sigmas)), Style::color(COLORS[model]));
        Panel::new(k_axis(), Axis::linear("ΔP / P_{true}").range(least, most))
            .title(MODELS[model])
            .horizontal(0.0, Style::black().dashed())
            .band(k, &low, &high, style.clone().opacity(0.3).label("1σ"))
            .line(k, &mean, style.clone())
            .points(k, &mean, style.label("mean"))
    };
    let stated = [(ALPHA_NOISE, 3.19), (WEDGE, -3.6), (UNIBASELINE, -13.89), (ANALYTIC, 28.95)];
    let claims = stated.map(|(model, percent)| {
        Claim::new(format!("{}: error at 0.33 h/Mpc (%)", MODELS[model]), About(percent), quoted(model))
    });
    let error = |model| quoted(model).value.abs();
    let ranks = [
        ("Wedge and αNoise are closest there: their error over the others'", against_the_others(error)),
        ("αNoise is the closer: its error over Wedge's", error(ALPHA_NOISE) / error(WEDGE)),
    ];
    let ranks = ranks.map(|(text, ratio)| Claim::new(text, Below(1.0), Estimate::exact(ratio)).because(NOISE_DECIDES));
    Made::figure(Figure::grid(2, (0..MODELS.len()).map(panel)).frame_size(360, 200), [&claims[..], &ranks].concat())
}

pub fn injections(options: &Options) -> Result<Made> {
    let summaries = Observed::load(options)?.injections(options)?;
    let k = &summaries[0].k;
    let [bands, kernel] =
        Recovered::SPECTRA.map(|(_, of)| summaries.iter().map(|each| each.z_rms(of)).collect::<Vec<_>>());
    let (low, high) = positive_range(bands.iter().chain(&kernel).flatten());
    let panel = |title: &str, z_rms: &[Vec<f64>]| {
        let frame =
            Panel::new(k_axis(), Axis::log("z_{RMS}").range(0.8 * low.min(1.0), 1.25 * high.max(1.0))).title(title);
        z_rms.iter().enumerate().fold(frame.horizontal(1.0, Style::grey().dashed()), |panel, (model, z)| {
            let style = Style::color(COLORS[model]);
            panel.points(k, z, style.clone()).line(
                k,
                z,
                if model == ALPHA_NOISE { style.dashed() } else { style }.label(MODELS[model]),
            )
        })
    };

    let bins = || 0..k.len();
    let lowest = Estimate::percent(bins().map(|bin| against_the_others(|model| kernel[model][bin]) < 1.0));
    let apart = Estimate::mean(bins().map(|bin| 100.0 * (kernel[WEDGE][bin] / kernel[ALPHA_NOISE][bin] - 1.0).abs()));
    let raised = kernel.iter().map(|z| {
        let mean = |is_low: bool| bins().filter(|&bin| (k[bin] < LOW_K) == is_low).map(|bin| z[bin]).mean();
        mean(true) / mean(false)
    });
    let claims = [
        Claim::new("Bins in which Wedge and αNoise have the lowest z_RMS (%)", AtLeast(100.0), lowest)
            .because(FREE_NOISE),
        Claim::new("The two match closely: their mean difference (%)", Below(10.0), apart).because(FREE_NOISE),
        Claim::new(
            "z_RMS below 0.25 h/Mpc over that above, in the model where it is least",
            Above(1.0),
            Estimate::exact(Statistics::min(raised)),
        ),
    ];
    let panels = [panel("The paper's spectrum", &kernel), panel("Our band powers", &bands)];
    Made::figure(Figure::grid(2, panels).frame_size(440, 280), claims)
}
