//! `spinflip global simulate`: spectra, their template and what went into them.

use std::collections::BTreeMap;
use std::path::PathBuf;

use spinflip_formats::spectra::{write_spectra, write_template};
use spinflip_formats::table::TableWriter;
use spinflip_global::sky::{DEFAULT_REGIONS, Mismodelling, Simulation, SimulationSettings, figures};

use super::flags::{ContentFlags, NightFlags};
use super::model::{simulation_template, with_files};
use crate::flags::Common;
use crate::run::{self, Report};
use crate::settings::JobSettings;
use crate::terminal::significant;
use crate::{Error, Result};

/// A longer template could be over the size of table that a fit reads.
const MAX_ROWS: usize = 10_000_000;

impl JobSettings for SimulationSettings {
    const JOB: &str = "global simulate";
    const RESUMABLE: bool = false;

    fn template() -> String {
        simulation_template(None)
    }

    fn inputs(&mut self) -> Vec<&mut PathBuf> {
        self.model.files_mut()
    }
}

/// The flags of `spinflip global simulate`.
#[derive(Debug, clap::Args)]
pub struct SimulateArgs {
    #[command(flatten)]
    content: ContentFlags,
    #[command(flatten)]
    night: NightFlags,
    #[command(flatten)]
    common: Common,
}

pub(super) fn run(args: SimulateArgs) -> Result<()> {
    let mut config = args.common.load::<SimulationSettings>()?;
    args.night.apply(&mut config.settings)?;
    args.content.apply(&mut config.settings)?;
    let settings = &config.settings;
    check_size(settings)?;
    run::execute(&args.common, &config, |run, report| {
        let simulation = with_files(&settings.model, |files| settings.simulate(files, run.seed, run.monitor))?;
        summarise(settings, &simulation, report);
        let (data, template) = (report.path("data.csv")?, report.path("template.csv")?);
        write_spectra(&data, &simulation.data)?;
        write_template(&template, simulation.observation.template())?;
        report.csv("truth", components(&simulation))?;

        let overview = "The simulated data, the foreground's change over time, and the signal that they hide.";
        let systematic = "The systematic in each time bin.";
        let systematic =
            (!settings.systematics.is_empty()).then(|| ("systematic", figures::systematic(&simulation), systematic));
        report.figures([("overview", figures::overview(&simulation), overview)].into_iter().chain(systematic))
    })
}

fn check_size(settings: &SimulationSettings) -> Result<()> {
    let SimulationSettings { model, schedule, .. } = settings;
    let (times, channels) = schedule.grid(model.lst_start_h)?.shape();
    let regions = model.index_map.as_ref().map_or(1, |_| model.regions.unwrap_or(DEFAULT_REGIONS));
    if regions.saturating_mul(times * channels) > MAX_ROWS {
        return Err(Error::bad_input(format!(
            "{times} times × {channels} channels × {regions} regions are over the limit of {MAX_ROWS} rows in a file"
        )));
    }
    Ok(())
}

fn summarise(settings: &SimulationSettings, simulation: &Simulation, report: &mut Report) {
    let Simulation { data, observation, signal, systematic_k, lst_hours } = simulation;
    let ((times, channels), freq_mhz) = (data.grid().shape(), data.freq_mhz());
    let (channel, regions) = (observation.fiducial_channel(), observation.template().regions());
    let [first_k, last_k] = [0, times - 1].map(|time| observation.foreground_k()[[time, channel]]);
    let systematic_rms_k = systematic_k.pow2().mean().unwrap_or(0.0).sqrt();
    let parameters = || signal.shape().parameter_names().iter().copied().zip(signal.values());
    let beta = settings.model.index_map.is_none().then_some(("beta", settings.spectral_index));

    report.set("times", times);
    report.set("channels", channels);
    report.set("regions", regions);
    report.set("truth", parameters().chain(beta).collect::<BTreeMap<_, _>>());
    report.set("foreground_rise", last_k / first_k);
    report.set("systematic_rms_k", systematic_rms_k);

    let listed: Vec<String> = parameters().map(|(name, value)| format!("{name} = {value}")).collect();
    let [first_k, last_k, rise] = [first_k, last_k, last_k / first_k].map(|value| significant(value, 4));
    let or_none = |text: String, present: bool| if present { text } else { "none".into() };
    let rows = [
        ("Times", format!("{times}, from LST {:.2} h to {:.2} h", lst_hours[0], lst_hours[times - 1])),
        ("Channels", format!("{channels}, from {} to {} MHz", freq_mhz[0], freq_mhz[channels - 1])),
        ("Foreground", format!("{first_k} K to {last_k} K at {} MHz, a factor of {rise}", freq_mhz[channel])),
        ("Regions", regions.to_string()),
        ("Signal", or_none(listed.join(", "), !listed.is_empty())),
        ("Systematic", or_none(format!("{} K rms", significant(systematic_rms_k, 3)), systematic_rms_k > 0.0)),
    ];
    report.show_table("Simulated", &["Part", "Value"], &rows.map(|(part, value)| vec![part.into(), value]));
    if settings.mismodelling != Mismodelling::default() {
        report.say("The data hold errors of the map or the beam that the template lacks.");
    }
    if !settings.receiver.calibrate {
        report.warn("the data are not calibrated, so they are not the sky temperatures that `global fit` expects");
    }
    report.say("To fit them, run in the results' folder: spinflip global fit data.csv --template template.csv");
}

/// What each cell holds before the receiver and the noise, in the order of `data.csv`.
fn components(simulation: &Simulation) -> TableWriter {
    let (minutes, freq_mhz) = (simulation.data.times().minutes(), simulation.data.freq_mhz());
    let signal_k: Vec<f64> = freq_mhz.iter().map(|&freq| simulation.signal.temperature_k(freq)).collect();
    let mut table = TableWriter::new(["time_min", "lst_h", "freq_mhz", "foreground_k", "signal_k", "systematic_k"]);
    for ((time, channel), &foreground_k) in simulation.observation.foreground_k().indexed_iter() {
        let (lst_h, systematic_k) = (simulation.lst_hours[time], simulation.systematic_k[[time, channel]]);
        table.row([minutes[time], lst_h, freq_mhz[channel], foreground_k, signal_k[channel], systematic_k]);
    }
    table
}
