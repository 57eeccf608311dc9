//! What `spinflip reion spectra` writes.

use spinflip_formats::npy;
use spinflip_formats::table::TableWriter;
use spinflip_reion::{ExcursionSet, LEAST_NEUTRAL_FRACTION, Model, Spectra, SpectraJob, figures};

use super::spectra::Settings;
use super::{T_STAR_NOTE, warn_of_heating};
use crate::Result;
use crate::run::Report;

pub fn write(settings: &Settings, job: &SpectraJob, spectra: &Spectra, report: &mut Report) -> Result<()> {
    let Spectra { redshift, h, k, rows, .. } = spectra;
    let set = job.excursion_set();
    let ([x, y, z], side_mpc) = (set.density().grid().shape(), set.density().grid().lengths()[0]);
    report.csv("spectra", spectra_table(spectra))?;
    report.csv("k_bins", bins_table(spectra))?;
    if settings.save_boxes {
        save_boxes(set, spectra, report)?;
    }
    report.set("models", rows.len());
    report.set("redshift", redshift);
    report.set("h", h);
    report.set("k_unit", "h/Mpc");
    report.set("k", k);
    report.set("k_edges", &spectra.k_edges);
    report.set("shape", [x, y, z]);
    report.set("box_mpc", side_mpc);

    let (count, bins, first, last) = (rows.len(), k.len(), k[0], k[k.len() - 1]);
    let models = if count == 1 { "model" } else { "models" };
    report.say(format!(
        "spectra.csv has {count} {models} at z = {redshift}, on {x} × {y} × {z} cells in {side_mpc} Mpc. Its {bins} bins \
         lie at k = {first:.3} to {last:.3} h/Mpc; k_bins.csv records them."
    ));
    if settings.models.is_none() && count < settings.spectra.count {
        let (asked, least) = (settings.spectra.count, LEAST_NEUTRAL_FRACTION);
        report.say(format!("{} of {asked} draws are left out, since their mean x_HI is below {least}.", asked - count));
    }
    report.say(T_STAR_NOTE);
    warn_of_heating(report, *redshift);
    if settings.density.is_none() && last > spectra.resolved_k {
        let limit = spectra.resolved_k;
        report.warn(format!("above k = {limit:.2} h/Mpc the size of the cells shapes the spectra; use more --cells"));
    }

    let (reference, name) = match settings.models {
        Some(_) => (rows[0].clone(), "first model"),
        None => (job.spectrum_of(Model::default())?, "fiducial model"),
    };
    let slices = figures::slices(set.density(), &set.coeval(&reference.model)?);
    report.figures([
        ("spectra", figures::spectra(spectra, &reference, name), "The spectra, and how neutral the models are.".into()),
        ("slices", slices, format!("One slice of the density, and of the {name}'s neutral fraction and brightness.")),
    ])
}

fn spectra_table(spectra: &Spectra) -> TableWriter {
    let names = Model::NAMES.into_iter().chain(["mean_xhi", "mean_tb_mk", "zeta_fcoll"]).map(String::from);
    let mut table = TableWriter::new(names.chain((0..spectra.k.len()).map(|bin| format!("delta2_{bin:02}"))));
    for row in &spectra.rows {
        let means = [row.mean_xhi, row.mean_tb_mk, row.zeta_fcoll];
        table.row(row.model.values().into_iter().chain(means).chain(row.delta2_mk2.iter().copied()));
    }
    table
}

fn bins_table(spectra: &Spectra) -> TableWriter {
    let mut table = TableWriter::new(["bin", "k_low_h_mpc", "k_high_h_mpc", "k_mean_h_mpc", "modes", "h", "redshift"]);
    for (bin, edges) in spectra.k_edges.edges().windows(2).enumerate() {
        let modes = spectra.modes[bin] as f64;
        table.row([bin as f64, edges[0], edges[1], spectra.k[bin], modes, spectra.h, spectra.redshift]);
    }
    table
}

fn save_boxes(set: &ExcursionSet, spectra: &Spectra, report: &Report) -> Result<()> {
    npy::write(&report.path("boxes/density.npy")?, &set.density().view())?;
    for (index, row) in spectra.rows.iter().enumerate() {
        let coeval = set.coeval(&row.model)?;
        npy::write(&report.path(&format!("boxes/xhi_{index:02}.npy"))?, &coeval.neutral_fraction)?;
        npy::write(&report.path(&format!("boxes/tb_{index:02}.npy"))?, &coeval.brightness_mk)?;
    }
    Ok(())
}
