//! The disk, memory and time that a simulation takes.

use std::path::Path;
use std::time::{Duration, Instant};

use indicatif::{DecimalBytes, HumanDuration};

use super::Simulation;
use crate::flags::Common;
use crate::{Error, Result};

/// The most sources in the block that is timed.
const PILOT_SOURCES: usize = 5000;
/// Room for the beam, the figures and the report.
const OTHER_FILES_BYTES: u64 = 20 << 20;
/// A source in its catalogue, in the simulator and in `sky.csv`, without its spectrum.
const SOURCE_BYTES: usize = 400;

impl Simulation<'_> {
    pub(super) fn file_bytes(&self) -> u64 {
        self.format.bytes(self.simulator.header(), self.simulator.plan().rows)
    }

    /// The sizes of the observation, in a sentence.
    pub(super) fn outline(&self) -> String {
        let (header, steps) = (self.simulator.header(), self.simulator.track().steps());
        let (stations, channels) = (header.layout.stations.len(), header.freq_hz.len());
        let (inner, outer) = (self.patches.inner.len(), self.patches.outer.len());
        let sources = if outer == 0 { inner.to_string() } else { format!("{inner} inner and {outer} outer") };
        format!(
            "{stations} stations, {steps} steps and {channels} channels make {:.3e} visibilities of {sources} \
             sources: {} in {}.",
            self.simulator.plan().rows as f64 * channels as f64,
            DecimalBytes(self.file_bytes()),
            self.file_name(),
        )
    }
}

/// Refuses an output that the disk of `path` cannot hold. A disk that does not tell its free space is given a try.
pub(super) fn check_space(simulation: &Simulation<'_>, path: &Path) -> Result<()> {
    let path = std::path::absolute(path).map_err(Error::writing(path))?;
    let needed = simulation.file_bytes().saturating_add(OTHER_FILES_BYTES);
    match path.ancestors().find_map(|folder| fs4::available_space(folder).ok()) {
        Some(free) if free < needed => Err(Error::bad_input(format!(
            "the output is too large for the disk: it needs {}, and {} is free; take fewer --steps or --channels, or \
             another --out",
            DecimalBytes(needed),
            DecimalBytes(free)
        ))),
        _ => Ok(()),
    }
}

/// What `--dry-run` prints. The time is scaled up from that of one block on one thread.
pub(super) fn forecast(simulation: &Simulation<'_>, common: &Common) -> Result<String> {
    let Simulation { simulator, patches, sky, .. } = simulation;
    let pool = |threads: usize| rayon::ThreadPoolBuilder::new().num_threads(threads).build().map_err(Error::failed);
    let (plan, threads) =
        pool(common.threads.unwrap_or(0).into())?.install(|| (simulator.plan(), rayon::current_num_threads()));

    let stride = sky.len().div_ceil(PILOT_SOURCES).max(1);
    let pilot_sky = simulator.sky(patches.sources().step_by(stride))?;
    let baselines = simulator.header().layout.baselines().take(plan.block_rows);
    let (snapshot, one_thread) = (simulator.snapshot_of(simulator.track().steps() / 2, baselines), pool(1)?);
    let started = Instant::now();
    one_thread.install(|| simulator.observe(&snapshot, &pilot_sky));
    let seconds = started.elapsed().as_secs_f64() * stride as f64 * plan.blocks as f64 / threads as f64;

    let memory_bytes = plan.memory_bytes + sky.len() * SOURCE_BYTES;
    let mut lines = vec![
        simulation.outline(),
        format!("Memory: about {}.", DecimalBytes(memory_bytes as u64)),
        format!(
            "Time: about {} with --threads {threads}, if the disk keeps up.",
            HumanDuration(Duration::from_secs_f64(seconds.max(1.0)))
        ),
    ];
    lines.extend(simulation.warnings.iter().map(|warning| format!("warning: {warning}")));
    let space = check_space(simulation, common.out.as_deref().unwrap_or(Path::new(".")));
    lines.extend(space.err().map(|error| format!("warning: {error}")));
    Ok(lines.join("\n"))
}
