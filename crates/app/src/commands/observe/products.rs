//! What `observe` writes: the deep image, the catalogues, the cubes and their figures.

use serde_json::json;
use spinflip_formats::catalogue;
use spinflip_formats::image::{Imaged, write_imaged};
use spinflip_imaging::clean::Stop;
use spinflip_observe::{Cubes, Deep, figures};
use spinflip_pspec::noise::sefd_jy;

use super::Chain;
use crate::Result;
use crate::commands::cubes::{report_grid, report_sefd, spectra_figure, write_cube};
use crate::commands::sources::write_catalogue;
use crate::run::Report;
use crate::terminal::significant;

pub(super) fn report(chain: &Chain, deep: &Deep, cubes: &Cubes, report: &mut Report) -> Result<()> {
    let (observation, Cubes { data, noise, signal, full_sky, budget }) = (&chain.observation, cubes);
    let (simulator, patches, image) = (observation.simulator(), observation.patches(), deep.image(observation));
    report.say(chain.outline());
    chain.warnings.iter().for_each(|warning| report.warn(warning));
    report.set("stations", simulator.header().layout.stations.len());
    report.set("times", simulator.track().steps());
    report.set("sky", json!({ "inner": patches.inner.len(), "outer": patches.outer.len() }));
    report.csv("sky", catalogue::table_at(patches.sources(), image.freq_hz))?;

    write_catalogue(&deep.found, report)?;
    report.say(format!(
        "They were subtracted. The deep image's residual is {} µJy/beam; major cycles: {}.",
        significant(1e6 * deep.residual_rms_jy, 3),
        deep.major_cycles
    ));
    if matches!(deep.stop, Stop::Diverged | Stop::MajorCycles) {
        report.warn(format!("the search for sources ended early, so the data may hold bright ones: {}", deep.stop));
    }
    report.set("residual_rms_jy", deep.residual_rms_jy);
    report.set("major_cycles", deep.major_cycles);
    let imaged = Imaged {
        beam: Some(deep.beam),
        telescope: Some(&simulator.header().layout.name),
        start: Some(simulator.track().time(0)),
        ..Imaged::default()
    };
    write_imaged(&report.path("image.fits")?, &image, &imaged)?;

    let named = [("full_sky", full_sky), ("data", data), ("signal", signal), ("noise", noise)];
    named.iter().try_for_each(|(name, cube)| write_cube(report, name, cube, false))?;
    budget.iter().try_for_each(|(name, cube)| write_cube(report, &format!("budget/{name}"), cube, false))?;
    report_grid(data.grid(), report);
    if simulator.noise().is_some() {
        report_sefd(sefd_jy(noise)?, "the difference of the even and odd steps", report);
    }

    let shown = [data, signal, noise, full_sky].map(Clone::clone);
    let spectra = spectra_figure(&["data", "signal", "noise", "full sky"], &shown, &Default::default())?;
    report.figures([
        ("deep", figures::deep(observation, deep), "The deep image before the beam is corrected, and its sources."),
        ("spectra", spectra, "The cubes' spherical spectra, and the data's cylindrical spectrum."),
    ])
}
