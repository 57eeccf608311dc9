//! What `spinflip info` says of a file of visibilities.

use std::collections::HashSet;
use std::path::Path;

use spinflip_formats::visibility::{VisibilityReader, is_visibility_file};

use super::info::Description;
use crate::Result;

/// Reads the whole file, if it holds visibilities, to count its times, baselines and flags.
pub fn describe(path: &Path) -> Result<Option<Description>> {
    if !is_visibility_file(path) {
        return Ok(None);
    }
    let mut reader = VisibilityReader::open(path)?;
    let stations = reader.header().layout.stations.len();
    let (mut times, mut has_rows, mut flagged) = (HashSet::new(), vec![false; stations * stations], 0);
    for block in &mut reader {
        let block = block?;
        times.extend(block.rows().chunk_by(|a, b| a.time == b.time).map(|rows| rows[0].time.mjd().to_bits()));
        for [p, q] in block.rows().iter().map(|row| row.stations) {
            has_rows[p.min(q) * stations + p.max(q)] = true;
        }
        flagged += block.weights().fold(0, |count, &weight| count + usize::from(weight == 0.0));
    }
    let (header, rows) = (reader.header(), reader.row_count());
    let freq_mhz = || header.freq_hz.iter().map(|hz| hz / 1e6);
    Ok(Some(
        Description::new("visibilities")
            .with("file_format", reader.format_name())
            .with("telescope", &header.layout.name)
            .with("rows", rows)
            .with("channels", header.freq_hz.len())
            .with("times", times.len())
            .with("stations", stations)
            .with("baselines", has_rows.iter().filter(|&&present| present).count())
            .with("correlations", reader.correlations().iter().map(ToString::to_string).collect::<Vec<_>>())
            .with("flagged_share", flagged as f64 / (rows * header.freq_hz.len()) as f64)
            .with("freq_range_mhz", [freq_mhz().reduce(f64::min), freq_mhz().reduce(f64::max)])
            .with("channel_width_khz", header.channel_width_hz / 1e3)
            .with("phased", header.phase_centre.is_some())
            .with("ra_deg", header.phase_centre.map(|centre| centre.ra_rad.to_degrees()))
            .with("dec_deg", header.phase_centre.map(|centre| centre.dec_rad.to_degrees()))
            .with("calibrated", header.calibrated),
    ))
}
