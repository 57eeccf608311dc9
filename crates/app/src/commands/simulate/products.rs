//! What `simulate` writes beside the visibilities: the sky, the average beam, figures and a summary.

use std::path::Path;

use ndarray::{Array3, Axis};
use serde_json::json;
use spinflip_formats::catalogue;
use spinflip_formats::image::write_images;
use spinflip_radio::constants::SPEED_OF_LIGHT_M_S;
use spinflip_radio::image::{Image, Unit};
use spinflip_sim::{BandSettings, Simulator, figures};

use super::Simulation;
use crate::run::Report;
use crate::{Result, terminal};

const BEAM_PIXELS: usize = 128;
const MOST_BEAM_PLANES: usize = 64;
/// The width of the beam's images in units of λ / diameter, which takes in the first sidelobe.
const BEAM_WIDTHS: f64 = 4.5;

/// Images of the average beam, and their pixel.
type Beam = (Array3<f32>, f64);

pub(super) fn report(simulation: &Simulation<'_>, (beam, pixel_rad): Beam, report: &mut Report) -> Result<()> {
    let Simulation { simulator, patches, .. } = simulation;
    let (header, track) = (simulator.header(), simulator.track());
    let middle = header.freq_hz.len() / 2;
    let (freq_hz, sigma_jy) = (header.freq_hz[middle], simulator.noise().map(|noise| noise.sigma_jy()));

    report.say(simulation.outline());
    report.say(format!("The steps run from {} to {}.", track.time(0), track.time(track.steps() - 1)));
    if let Some(sigma_jy) = sigma_jy {
        let sigma_jy = terminal::significant(sigma_jy[middle].into(), 3);
        report.say(format!("The noise at {} MHz is {sigma_jy} Jy in each part of a visibility.", freq_hz / 1e6));
    }
    simulation.warnings.iter().for_each(|warning| report.warn(warning));
    report.set("visibilities", simulation.file_name());
    report.set("stations", header.layout.stations.len());
    report.set("times", track.steps());
    report.set("channels", header.freq_hz.len());
    report.set("rows", simulator.plan().rows);
    report.set("sources", simulation.sky.len());
    let (inner, outer) = (patches.inner.len(), patches.outer.len());
    report.set(
        "sky",
        json!({ "inner": inner, "outer": outer, "left_out": patches.left_out, "dropped": simulation.dropped }),
    );
    report.set("noise_sigma_jy", sigma_jy);
    report.csv("sky", catalogue::table_at(patches.sources(), freq_hz))?;

    let mut shown = vec![
        ("layout", figures::layout(&header.layout), "The array and a station."),
        (
            "beam",
            figures::beam(beam.index_axis(Axis(0), beam.dim().0 / 2), pixel_rad),
            "The beam in the middle of the band, averaged over the track.",
        ),
        ("sky", figures::sky(patches, track.centre(), freq_hz), "The sky, before the beam."),
    ];
    if let Some(gains) = simulator.gains() {
        shown.push(("gains", figures::gains(simulator, gains), "The gain errors of the first stations."));
    }
    if let Some(ionosphere) = simulator.ionosphere() {
        let caption = "The ionosphere over the stations, towards the phase centre in the middle of the track and band.";
        shown.push(("ionosphere", figures::ionosphere(simulator, ionosphere, freq_hz), caption));
    }
    report.figures(shown)
}

pub(super) fn write_beam(simulation: &Simulation<'_>, path: &Path) -> Result<Beam> {
    let mut settings = simulation.config.settings.observation.clone().without_errors();
    let (band, stride) = (settings.band, settings.band.channels.div_ceil(MOST_BEAM_PLANES));
    settings.band = BandSettings {
        channels: band.channels.div_ceil(stride),
        channel_khz: band.channel_khz * stride as f64,
        ..band
    };
    let simulator = Simulator::new(simulation.simulator.header().layout.clone(), &settings, simulation.config.seed)?;
    let (header, centre) = (simulator.header(), simulator.track().centre());

    let width_rad = header.layout.diameter_m.map_or(2.0, |d| BEAM_WIDTHS * SPEED_OF_LIGHT_M_S / header.freq_hz[0] / d);
    let pixel_rad = width_rad.min(2.0) / BEAM_PIXELS as f64;
    let beam = simulator.average_beam(BEAM_PIXELS, pixel_rad);
    let images = beam.outer_iter().zip(&header.freq_hz).map(|(power, &freq_hz)| Image {
        pixels: power.mapv(f64::from),
        unit: Unit::JanskyPerBeam,
        pixel_rad,
        ra_deg: centre.ra_rad.to_degrees(),
        dec_deg: centre.dec_rad.to_degrees(),
        freq_hz,
        channel_width_hz: header.channel_width_hz,
        visibility_count: None,
    });
    write_images(path, &images.collect::<Vec<_>>())?;
    Ok((beam, pixel_rad))
}
