//! The figures of a fit, a comparison and an ensemble.

use spinflip_plot::{Axis, Figure, HeatMap, Palette, Panel, Style};
use spinflip_pspec::figures::{cylindrical_map, cylindrical_panel};
use spinflip_pspec::{Cylindrical, Geometry};

use crate::ensemble::{InjectionSummary, Measured, NullSummary, Pick};
use crate::{BandPowers, Fit, Goodness, Quantiles, Ranked, Truth};

/// Each bin's value at this many sigma.
type Quantile<'a> = &'a dyn Fn(f64) -> Vec<f64>;

const BOTH_SPECTRA: [(&str, Pick); 2] =
    [("band powers", |fit| &fit.spectrum), ("kernel spectrum", |fit| &fit.kernel_spectrum)];

/// The axis of spherical wavenumbers.
pub fn k_axis() -> Axis {
    Axis::log("k (h Mpc^{-1})")
}

/// Both spherical spectra with their 1, 2 and 3 sigma bands, and below them their ratios to `truth` if it is given.
pub fn spherical(fit: &Fit, truth: Option<&Truth>) -> Figure {
    let (bands, kernel) = (&fit.spectrum, &fit.kernel_spectrum);
    let (band_quantile, kernel_quantile) = (|sigmas| bands.at_sigma(sigmas), |sigmas| kernel.at_sigma(sigmas));
    let spectra: [(&str, &[f64], Quantile<'_>); 2] =
        [("Band powers", &bands.k, &band_quantile), ("Kernel spectrum", &kernel.k, &kernel_quantile)];

    let truths = truth.map(|truth| [&truth.spectrum, &truth.kernel_spectrum]);
    let known = truths
        .iter()
        .flatten()
        .flat_map(|truth| &truth.delta2_mk2)
        .chain(&bands.upper_limit_mk2)
        .chain(&kernel.noise_mk2);
    let (least, most) =
        known.filter(|&&power| power > 0.0).fold((f64::MAX, 0.0_f64), |(a, b), &x| (a.min(x), b.max(x)));
    let (mut panels, mut ratios) = (Vec::new(), Vec::new());
    for (color, (title, k, quantile)) in spectra.into_iter().enumerate() {
        let power_axis = Axis::log("Δ^{2} (mK^{2})").range(0.2 * least, 3.0 * most);
        let mut panel = with_bands(Panel::new(k_axis(), power_axis).title(title), k, quantile, color).line(
            &kernel.k,
            &kernel.noise_mk2,
            Style::grey().dashed().label("noise bias"),
        );
        if color == 0 {
            panel = panel.upper_limits(k, &bands.upper_limit_mk2, Style::color(2).label("2σ limit"));
        }
        if let Some(truth) = truths.map(|truths| truths[color]) {
            panel = panel.points(&truth.k, &truth.delta2_mk2, Style::black().label("truth"));
            let ratio =
                |sigmas| quantile(sigmas).iter().zip(&truth.delta2_mk2).map(|(own, truth)| own / truth).collect();
            let frame = Panel::new(k_axis(), Axis::linear("recovered / true").range(-0.5, 2.5));
            ratios.push(with_bands(frame, k, &ratio, color).horizontal(1.0, Style::black().dashed()));
        }
        panels.push(panel);
    }
    Figure::grid(2, panels.into_iter().chain(ratios))
}

fn with_bands(panel: Panel, k: &[f64], quantile: Quantile<'_>, color: usize) -> Panel {
    panel.sigma_bands(k, quantile, color).points(k, &quantile(0.0), Style::color(color))
}

/// The cylindrical spectra of the data and of the residual less noise, the residual's significance, and with a
/// `truth` its spectrum and the residual's ratio to it.
pub fn cylindrical(
    data: &Cylindrical,
    residual: &Cylindrical,
    truth: Option<&Cylindrical>,
    geometry: &Geometry,
) -> Figure {
    let power = |title: &str, spectrum| cylindrical_panel(spectrum, geometry).title(title);
    let over = |title: &str, divisor: &ndarray::Array2<f64>, bar: Axis| {
        cylindrical_map(residual, (&residual.power / divisor).view(), bar, Palette::Diverging, geometry).title(title)
    };
    let mut panels = vec![
        power("Data", data),
        power("Residual less noise", residual),
        over("Its significance", &residual.power_err, Axis::linear("P / σ")),
    ];
    if let Some(truth) = truth {
        let bar = Axis::linear("recovered / true").range(-1.0, 3.0);
        panels.extend([power("Truth", truth), over("Ratio", &truth.power, bar)]);
    }
    Figure::grid(3, panels).frame_size(260, 260)
}

/// The band powers' window functions, and the correlation between the bands.
pub fn windows(bands: &BandPowers) -> Figure {
    let edges = &bands.window_k_edges;
    let frame = Panel::new(k_axis(), Axis::linear("weight per unit ln k")).title("Window functions");
    let windows = bands.windows.outer_iter().enumerate().fold(frame, |panel, (bin, window)| {
        let density = window.iter().zip(edges.windows(2)).map(|(weight, pair)| weight / (pair[1] / pair[0]).ln());
        panel.steps(edges, &density.collect::<Vec<_>>(), Style::color(bin))
    });
    let (sd, numbers) = (bands.sd_mk2(), (1..=bands.k.len()).map(|bin| bin as f64).collect::<Vec<_>>());
    let correlation = |a: usize, b: usize| bands.covariance[[a, b]] / (sd[a] * sd[b]);
    let map = HeatMap::from_centres(&numbers, &numbers, correlation, Axis::linear("correlation").range(-1.0, 1.0));
    let matrix = Panel::new(Axis::linear("bin"), Axis::linear("bin")).title("Correlation between the bands");
    Figure::grid(2, [windows, matrix.heat_map(map.palette(Palette::Diverging))])
}

/// The whitened residuals' power by baseline and delay, as normal deviates.
pub fn goodness(goodness: &Goodness) -> Figure {
    let baselines: Vec<f64> = goodness.baseline_edges.windows(2).map(|pair| pair[0].midpoint(pair[1])).collect();
    let bar = Axis::linear("excess of whitened power (σ)").range(-5.0, 5.0);
    let map = HeatMap::from_centres(&baselines, &goodness.delay_us, |ring, delay| goodness.z[[delay, ring]], bar);
    let verdict = if goodness.passed { "Good" } else { "Poor" };
    let chance = if goodness.p_value < 1e-3 { "< 0.001".into() } else { format!("= {:.3}", goodness.p_value) };
    Figure::single(
        Panel::new(Axis::linear("baseline (wavelengths)"), Axis::linear("delay (µs)"))
            .title(format!("{verdict} fit: p {chance}, mean z^{{2}} = {:.2}", goodness.reduced_chi_squared))
            .heat_map(map.palette(Palette::Diverging)),
    )
}

/// Each model's log Z below the best, on a scale that is linear up to 1 and logarithmic beyond.
pub fn comparison(ranking: &[Ranked]) -> Figure {
    let places: Vec<f64> = (0..ranking.len()).map(|place| place as f64).collect();
    let at = |errors: f64| -> Vec<f64> {
        ranking.iter().map(|model| (model.delta_log_z + errors * model.delta_log_z_err).asinh()).collect()
    };
    let lowest = at(-1.0).into_iter().fold(-3.0, f64::min) - 1.2;
    let decades = (0..12).map(|power| -(10_f64.powi(power))).chain([0.0]).filter(|tick| tick.asinh() > lowest);
    let height = Axis::linear("log Z less the best").range(lowest, 1.5);
    let panel = Panel::new(
        Axis::categories("model", ranking.iter().map(|model| model.model.as_str())),
        height.ticks(decades.map(|tick| (tick.asinh(), tick.to_string().replace('-', "−"))).collect()),
    )
    .horizontal((-5.0_f64).asinh(), Style::grey().dashed().label("decisive"))
    .error_bars(&places, &at(0.0), &at(-1.0), &at(1.0), Style::color(0));
    let label = |panel: Panel, (model, &place): (&Ranked, &f64)| {
        let text = format!("{:.1}", model.delta_log_z).replace('-', "−");
        let away_from_line = if model.delta_log_z > -5.0 { 0.5 } else { -0.5 };
        panel.text(place, model.delta_log_z.asinh() + away_from_line, text, Style::black())
    };
    Figure::single(ranking.iter().zip(&places).fold(panel, label))
}

/// Every injection's z-scores for both spectra, and their rms.
pub fn injections(summary: &InjectionSummary) -> Figure {
    let mut rms = Panel::new(k_axis(), Axis::linear("z_{RMS}").from(0.0)).horizontal(1.0, Style::grey().dashed());
    let mut panels = Vec::new();
    for (color, (name, pick)) in BOTH_SPECTRA.into_iter().enumerate() {
        let scores = summary.injections.iter().map(|one| one.z_scores(&summary.uninjected, pick));
        panels.push(scatter_of_z(&summary.k, scores, name, color));
        rms = rms.line(&summary.k, &summary.z_rms(pick), Style::color(color).label(name));
    }
    Figure::grid(3, panels.into_iter().chain([rms])).frame_size(300, 260)
}

/// Each spectrum over its standard deviation, in cubes that hold no signal.
pub fn nulls(summary: &NullSummary) -> Figure {
    let panel = |(color, (name, pick)): (usize, (&str, Pick))| {
        let z = |fit: &Measured| fit.delta2_mk2.iter().zip(&fit.sd_mk2).map(|(power, sd)| power / sd).collect();
        scatter_of_z(&summary.k, summary.fits.iter().map(pick).map(z), name, color)
            .horizontal(3.0, Style::black().dashed().label("detection"))
    };
    Figure::grid(2, BOTH_SPECTRA.into_iter().enumerate().map(panel))
}

fn scatter_of_z(k: &[f64], scores: impl Iterator<Item = Vec<f64>>, name: &str, color: usize) -> Panel {
    let z: Vec<f64> = scores.flatten().collect();
    let k: Vec<f64> = k.iter().copied().cycle().take(z.len()).collect();
    Panel::new(k_axis(), Axis::linear("z-score")).horizontal(0.0, Style::grey()).points(
        &k,
        &z,
        Style::color(color).opacity(0.35).label(name),
    )
}
