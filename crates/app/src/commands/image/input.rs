//! A file of visibilities, read again for each of the imager's passes.

use std::collections::HashMap;
use std::path::Path;
use std::sync::atomic::{AtomicU64, Ordering};

use spinflip_formats::FormatError;
use spinflip_formats::visibility::VisibilityReader;
use spinflip_imaging::{Chunk, ImagingError, Phaser, Visibilities, zenith};
use spinflip_radio::coords::RaDec;
use spinflip_radio::time::Utc;
use spinflip_radio::visibility::{Block, Header};
use spinflip_tasks::{Monitor, Progress};

use super::settings::Times;
use crate::{Error, Result};

pub(super) struct Input<'a> {
    path: &'a Path,
    pub header: Header,
    /// The image's centre.
    pub centre: RaDec,
    /// The time of the first row.
    pub start: Utc,
    times: Times,
    monitor: &'a dyn Monitor,
    passes: AtomicU64,
}

impl<'a> Input<'a> {
    pub fn open(path: &'a Path, centre: Option<RaDec>, times: Times, monitor: &'a dyn Monitor) -> Result<Self> {
        let mut reader = VisibilityReader::open(path)?;
        let mut header = reader.header().clone();
        let first = reader.next().ok_or_else(|| Error::bad_file(path, "the file holds no rows"))??;
        let start = first.rows()[0].time;
        if header.ut1_minus_utc_s == 0.0 {
            header.ut1_minus_utc_s = spinflip_sim::ut1_minus_utc_s(start);
        }
        let centre = match centre.or(header.phase_centre) {
            Some(centre) => centre,
            None => {
                let (mut earliest, mut latest) = (start.mjd(), start.mjd());
                for block in [Ok(first)].into_iter().chain(reader) {
                    for mjd in block?.rows().iter().map(|row| row.time.mjd()) {
                        (earliest, latest) = (earliest.min(mjd), latest.max(mjd));
                    }
                }
                zenith(&header, Utc::from_mjd(earliest.midpoint(latest)).map_err(Error::failed)?)
            }
        };
        Ok(Self { path, header, centre, start, times, monitor, passes: AtomicU64::new(0) })
    }

    /// Says which file an error is about, and what of it was chosen.
    pub fn blame(&self, error: ImagingError) -> Error {
        match error {
            ImagingError::AllFlagged if self.times == Times::Odd => {
                Error::bad_file(self.path, format!("at the odd times, if there are any, {error}"))
            }
            ImagingError::AllFlagged if self.header.phase_centre.is_none() => {
                Error::bad_file(self.path, format!("while the image's centre is above the horizon, {error}"))
            }
            ImagingError::AllFlagged | ImagingError::NothingOnGrid { .. } => Error::bad_file(self.path, error),
            _ => Error::bad_input(error),
        }
    }

    /// Flags the times that were not chosen. `numbers` counts times from 0, in the order that the file first has them.
    fn choose_times(&self, block: Block, numbers: &mut HashMap<u64, usize>) -> Block {
        if self.times == Times::All {
            return block;
        }
        let (rows, values, mut weights) = block.into_parts();
        for (row, mut weights) in rows.iter().zip(weights.outer_iter_mut()) {
            let next = numbers.len();
            if numbers.entry(row.time.mjd().to_bits()).or_insert(next).is_multiple_of(2) != (self.times == Times::Even)
            {
                weights.fill(0.0);
            }
        }
        Block::new(rows, values, weights)
    }
}

impl Visibilities for Input<'_> {
    fn for_each_chunk(&self, visit: &mut (dyn FnMut(&Chunk) + Send)) -> Result<(), ImagingError> {
        let unreadable = |error: FormatError| ImagingError::Source(error.into());
        let mut reader = VisibilityReader::open(self.path).map_err(unreadable)?;
        let stage = &format!("pass {}", self.passes.fetch_add(1, Ordering::Relaxed) + 1);
        let (mut done, total) = (0, Some(reader.row_count() as u64));
        let (mut phaser, mut numbers) = (Phaser::new(&self.header, self.centre), HashMap::new());
        let mut next = reader.next();
        while let Some(block) = next.transpose().map_err(unreadable)? {
            done += block.rows().len() as u64;
            next = rayon::in_place_scope(|scope| {
                scope.spawn(|_| {
                    let block = phaser.phase(self.choose_times(block, &mut numbers));
                    visit(&(block, self.header.freq_hz.clone()).into());
                });
                reader.next()
            });
            self.monitor.progress(Progress { stage, done, total });
        }
        Ok(())
    }
}
