//! One fit as JSON, tables and figures.

use ndarray::Array2;
use serde_json::{Value, json};
use spinflip_formats::table::TableWriter;
use spinflip_gpr::{BandPowers, Fit, Goodness, KernelSpectrum, Observation, Quantiles, Truth, figures};
use spinflip_pspec::{Cylindrical, Spherical};

use crate::Result;
use crate::commands::cubes::band_mhz;
use crate::run::{Report, corner_plot};
use crate::terminal::{significant, with_error};

/// The quantiles that are reported, and their normal deviates.
const QUANTILES: [(&str, f64); 7] = [
    ("q00135", -3.0),
    ("q025", -1.959_964),
    ("q16", -0.994_458),
    ("q50", 0.0),
    ("q84", 0.994_458),
    ("q975", 1.959_964),
    ("q99865", 3.0),
];

/// Says what is fitted.
pub fn describe(observation: &Observation, report: &mut Report) {
    let (grid, nights) = (observation.cube().grid(), observation.night_count());
    let ((channels, cells), freq_mhz) = (grid.shape(), band_mhz(grid));
    let known: Option<Vec<String>> = observation.sefd_jy().iter().map(|sefd| Some(significant((*sefd)?, 3))).collect();
    report.say(format!(
        "{channels} channels from {:.3} to {:.3} MHz (z = {:.2}), {cells} cells in the half plane{}.{}",
        freq_mhz[0],
        freq_mhz[1],
        observation.redshift(),
        if nights > 1 { format!(", {nights} nights") } else { String::new() },
        known.map(|all| format!(" The noise implies an SEFD of {} Jy.", all.join(", "))).unwrap_or_default()
    ));
    let data = json!({
        "channels": channels,
        "cells": cells,
        "nights": nights,
        "freq_mhz": freq_mhz,
        "redshift": observation.redshift(),
        "variance_k2": observation.variance_k2(),
        "reference_baseline": observation.reference_baseline(),
        "sefd_jy": observation.sefd_jy(),
    });
    report.set("data", data);
}

/// Records all of a fit but its cubes.
pub fn record(observation: &Observation, fit: &Fit, truth: Option<&Truth>, report: &mut Report) -> Result<()> {
    fit.warnings.iter().for_each(|warning| report.warn(warning));
    report.posterior(&fit.posterior)?;
    band_powers(&fit.spectrum, truth.map(|truth| &truth.spectrum), report)?;
    kernel_spectrum(&fit.kernel_spectrum, truth.map(|truth| &truth.kernel_spectrum), report)?;
    report.csv(
        "cylindrical",
        cylindrical_table(&fit.kernel_spectrum.cylindrical, truth.map(|truth| &truth.cylindrical)),
    )?;
    show_spectra(fit, truth, report);
    goodness(&fit.goodness, report)?;

    let estimator = observation.estimator();
    let data = estimator.spectra(observation.cube()).map_err(spinflip_gpr::GprError::from)?.cylindrical;
    let residual = &fit.kernel_spectrum.cylindrical;
    let mut drawn = vec![
        (
            "spectrum",
            figures::spherical(fit, truth),
            "The spherical spectrum, as free band powers and as the paper takes it.",
        ),
        (
            "cylindrical",
            figures::cylindrical(&data, residual, truth.map(|truth| &truth.cylindrical), estimator.geometry()),
            "Cylindrical spectra before and after draws of the foregrounds are subtracted.",
        ),
        (
            "goodness",
            figures::goodness(&fit.goodness),
            "The power of the whitened residuals. A good fit shows no pattern.",
        ),
        ("windows", figures::windows(&fit.spectrum), "The scales to which each band responds, and their correlations."),
    ];
    if fit.posterior.samples.len() > 1 {
        let corner = corner_plot(&fit.posterior.samples, |_| None);
        drawn.push(("corner", corner, "The kernels' parameters. Variances are fractions of the data's."));
    }
    report.figures(drawn)
}

/// Writes `NAME.csv`, and returns the same as JSON. `more` are further columns.
fn spectrum(
    name: &str,
    (k_edges, k): (&[f64], &[f64]),
    powers: &impl Quantiles,
    more: &[(&str, &[f64])],
    truth: Option<&Spherical>,
    report: &Report,
) -> Result<Value> {
    let (mean, sd) = (powers.mean_mk2(), powers.sd_mk2());
    let quantiles = QUANTILES.map(|(name, sigmas)| (name, powers.at_sigma(sigmas)));
    let ratio: Vec<f64> =
        truth.iter().flat_map(|truth| mean.iter().zip(&truth.delta2_mk2)).map(|(a, b)| a / b).collect();
    let mut more = more.to_vec();
    more.extend(truth.iter().flat_map(|truth| [("truth_mk2", &truth.delta2_mk2[..]), ("ratio_to_truth", &ratio)]));

    let mut result = json!({ "k_edges": k_edges, "k": k, "delta2_mk2": { "mean": mean, "sd": sd } });
    quantiles.iter().for_each(|(name, values)| result["delta2_mk2"][name] = json!(values));
    more.iter().for_each(|(name, values)| result[name] = json!(values));

    let mut columns = vec![
        ("k_low", &k_edges[..k.len()]),
        ("k_high", &k_edges[1..]),
        ("k", k),
        ("delta2_mk2", &mean),
        ("sd_mk2", &sd),
    ];
    columns.extend(quantiles.iter().map(|(name, values)| (*name, &values[..])).chain(more));
    report.csv(name, TableWriter::from_columns(&columns))?;
    Ok(result)
}

fn band_powers(bands: &BandPowers, truth: Option<&Spherical>, report: &mut Report) -> Result<()> {
    let detected: Vec<f64> = bands.detected.iter().map(|&detected| detected.into()).collect();
    let more = [("upper_limit_mk2", &bands.upper_limit_mk2[..]), ("detected", &detected)];
    let mut result = spectrum("spectrum", (&bands.k_edges, &bands.k), bands, &more, truth, report)?;
    result["detected"] = json!(bands.detected);
    result["covariance_mk4"] = rows(&bands.covariance);
    result["window_k_edges"] = json!(bands.window_k_edges);
    result["windows"] = rows(&bands.windows);
    result["noise_alpha"] = json!(bands.noise_alpha);
    report.set("spectrum", result);

    let by_bin = |first: &[(&str, &[f64])], matrix: &Array2<f64>| {
        let bins: Vec<_> = (1..).zip(matrix.rows()).map(|(bin, row)| (format!("bin_{bin}"), row.to_vec())).collect();
        let bins = bins.iter().map(|(name, values)| (name.as_str(), &values[..]));
        TableWriter::from_columns(&first.iter().copied().chain(bins).collect::<Vec<_>>())
    };
    let edges = &bands.window_k_edges;
    report.csv("covariance", by_bin(&[("k", &bands.k)], &bands.covariance))?;
    report.csv("windows", by_bin(&[("k_low", &edges[..edges.len() - 1]), ("k_high", &edges[1..])], &bands.windows))
}

fn kernel_spectrum(kernel: &KernelSpectrum, truth: Option<&Spherical>, report: &mut Report) -> Result<()> {
    let more = [("noise_mk2", &kernel.noise_mk2[..])];
    let result = spectrum("kernel_spectrum", (&kernel.k_edges, &kernel.k), kernel, &more, truth, report)?;
    report.set("kernel_spectrum", result);
    Ok(())
}

fn cylindrical_table(residual: &Cylindrical, truth: Option<&Cylindrical>) -> TableWriter {
    let compared = truth.into_iter().flat_map(|_| ["truth_mk2_mpc3", "ratio_to_truth"]);
    let own = ["k_perp", "k_par", "power_mk2_mpc3", "sd_mk2_mpc3"].into_iter();
    let mut table = TableWriter::new(own.chain(QUANTILES.map(|(name, _)| name)).chain(compared));
    for (at, &power) in residual.power.indexed_iter().filter(|(_, power)| power.is_finite()) {
        let compared = truth.into_iter().flat_map(|truth| [truth.power[at], power / truth.power[at]]);
        let sd = residual.power_err[at];
        let own = [residual.k_perp[at.1], residual.k_par[at.0], power, sd].into_iter();
        table.row(own.chain(QUANTILES.map(|(_, sigmas)| power + sigmas * sd)).chain(compared));
    }
    table
}

fn show_spectra(fit: &Fit, truth: Option<&Truth>, report: &mut Report) {
    let (bands, kernel) = (&fit.spectrum, &fit.kernel_spectrum);
    let (sd, kernel_mean, kernel_sd) = (bands.sd_mk2(), kernel.mean_mk2(), kernel.sd_mk2());
    let truths = truth.map(|truth| [&truth.spectrum, &truth.kernel_spectrum]);
    let row = |bin: usize| {
        let mut row = vec![
            significant(bands.k[bin], 3),
            with_error(bands.delta2_mk2[bin], sd[bin]),
            significant(bands.upper_limit_mk2[bin], 3),
            if bands.detected[bin] { "yes" } else { "no" }.into(),
            with_error(kernel_mean[bin], kernel_sd[bin]),
        ];
        row.extend(truths.iter().flatten().map(|truth| significant(truth.delta2_mk2[bin], 3)));
        row
    };
    let rows: Vec<_> = (0..sd.len()).filter(|&bin| bands.k[bin].is_finite()).map(row).collect();
    let header = ["k (h/Mpc)", "Band power", "2σ limit", "Detected", "Kernel spectrum", "Truth", "Tapered truth"];
    report.show_table("Δ² in mK²", &header[..5 + 2 * usize::from(truth.is_some())], &rows);
}

fn goodness(goodness: &Goodness, report: &mut Report) -> Result<()> {
    let Goodness { passed, p_value, reduced_chi_squared, baseline_edges, .. } = goodness;
    report.say(format!("The fit is {} (p = {}).", if *passed { "good" } else { "poor" }, significant(*p_value, 2)));
    report.set("goodness", json!({ "passed": passed, "p_value": p_value, "reduced_chi_squared": reduced_chi_squared }));
    let mut table = TableWriter::new(["baseline_low", "baseline_high", "delay_us", "power_ratio", "z"]);
    for ((delay, ring), &z) in goodness.z.indexed_iter().filter(|(_, z)| z.is_finite()) {
        let ratio = goodness.power_ratio[[delay, ring]];
        table.row([baseline_edges[ring], baseline_edges[ring + 1], goodness.delay_us[delay], ratio, z]);
    }
    report.csv("goodness", table)
}

fn rows(matrix: &Array2<f64>) -> Value {
    matrix.rows().into_iter().map(|row| row.to_vec()).collect()
}
