//! Writing visibilities block by block, in constant memory.

use std::path::{Path, PathBuf};

use spinflip_radio::time::Utc;
use spinflip_radio::visibility::{Block, Header};

use crate::{FormatError, uvfits, uvh5};

/// Room for the headers, and for each station's entries in them.
const HEADER_BYTES: u64 = 32 << 10;
const STATION_BYTES: u64 = 100;

/// A format that visibilities are written in.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Format {
    /// pyuvdata's HDF5 format.
    Uvh5,
    /// The random groups of AIPS.
    Uvfits,
    /// The Measurement Set of casacore, which is a folder. It needs the cargo feature `ms`.
    #[cfg(feature = "ms")]
    Ms,
}

impl Format {
    /// The usual ending of a file's name.
    pub fn extension(self) -> &'static str {
        match self {
            Self::Uvh5 => "uvh5",
            Self::Uvfits => "uvfits",
            #[cfg(feature = "ms")]
            Self::Ms => "ms",
        }
    }

    /// The size of a file with this many rows, to within a few kilobytes (a Measurement Set: megabytes).
    pub fn bytes(self, header: &Header, rows: usize) -> u64 {
        let row_bytes = match self {
            Self::Uvh5 => uvh5::row_bytes(header),
            Self::Uvfits => uvfits::row_bytes(header),
            #[cfg(feature = "ms")]
            Self::Ms => crate::ms::row_bytes(header),
        };
        (rows as u64)
            .saturating_mul(row_bytes as u64)
            .saturating_add(HEADER_BYTES + STATION_BYTES * header.layout.stations.len() as u64)
    }
}

/// What a file must know before its first row.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Extent {
    /// The number of rows.
    pub rows: usize,
    /// The time of the first.
    pub start: Utc,
}

/// One format's writer. It is given exactly the rows that it was promised.
pub(crate) trait Sink {
    fn write(&mut self, block: &Block) -> Result<(), FormatError>;
    fn finish(self: Box<Self>) -> Result<(), FormatError>;
}

/// Deletes its file when it is dropped.
struct Unfinished(PathBuf);

impl Drop for Unfinished {
    fn drop(&mut self) {
        // There is nothing to delete if the file could not be made.
        let _ = std::fs::remove_file(&self.0);
    }
}

/// A file of phased visibilities being written. It is deleted unless [`finish`](Self::finish) succeeds.
pub struct VisibilityWriter {
    sink: Box<dyn Sink>,
    file: Unfinished,
    rows_left: usize,
    channels: usize,
    stations: usize,
}

impl VisibilityWriter {
    /// Creates or replaces the file.
    pub fn create(path: &Path, format: Format, header: &Header, extent: Extent) -> Result<Self, FormatError> {
        let (channels, stations) = (header.freq_hz.len(), header.layout.stations.len());
        let Some(centre) = header.phase_centre.filter(|_| channels > 0 && extent.rows > 0) else {
            return Err(FormatError::invalid(
                path,
                "visibilities need a phase centre, rows and channels to be written",
            ));
        };
        if format == Format::Uvfits && !uvfits::can_hold(header) {
            return Err(FormatError::invalid(path, "UVFITS needs channels that are spaced by their width"));
        }
        let file = Unfinished(path.into());
        let sink: Box<dyn Sink> = match format {
            Format::Uvh5 => Box::new(uvh5::Writer::create(path, header, centre, extent)?),
            Format::Uvfits => Box::new(uvfits::Writer::create(path, header, centre, extent)?),
            #[cfg(feature = "ms")]
            Format::Ms => Box::new(crate::ms::Writer::create(path, header, centre)?),
        };
        Ok(Self { sink, file, rows_left: extent.rows, channels, stations })
    }

    /// Writes the next rows.
    pub fn write(&mut self, block: &Block) -> Result<(), FormatError> {
        let (rows, channels) = block.values().dim();
        let known = block.rows().iter().flat_map(|row| row.stations).all(|station| station < self.stations);
        if rows > self.rows_left || channels != self.channels || !known {
            return Err(FormatError::invalid(
                &self.file.0,
                "a block has rows, channels or stations that the file lacks",
            ));
        }
        self.rows_left -= rows;
        self.sink.write(block)
    }

    /// Completes the file.
    pub fn finish(self) -> Result<(), FormatError> {
        if self.rows_left > 0 {
            return Err(FormatError::invalid(&self.file.0, format!("{} rows were never written", self.rows_left)));
        }
        self.sink.finish()?;
        std::mem::forget(self.file);
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;
    use spinflip_radio::coords::RaDec;
    use spinflip_radio::layout::{Layout, Origin};
    use spinflip_radio::visibility::Row;

    use super::*;

    #[test]
    fn a_file_has_its_foretold_size_or_does_not_exist() {
        let header = Header {
            layout: Layout::from_enu("test", Origin::ska_low(), [[0.0; 3], [50.0, 0.0, 0.0]]),
            object: "field".into(),
            phase_centre: Some(RaDec { ra_rad: 0.0, dec_rad: -0.5 }),
            freq_hz: vec![1e8, 1.01e8],
            channel_width_hz: 1e6,
            calibrated: true,
            ut1_minus_utc_s: 0.0,
        };
        let start = Utc::from_mjd(59_478.6).unwrap();
        let rows = vec![Row { time: start, integration_s: 10.0, stations: [0, 1], uvw_m: [1.0; 3] }; 10_000];
        let block = Block::new(rows, Array2::ones((10_000, 2)), Array2::ones((10_000, 2)));
        let folder = tempfile::tempdir().unwrap();
        for format in [Format::Uvh5, Format::Uvfits] {
            let path = folder.path().join(format.extension());
            let write = |blocks: usize| {
                let mut writer = VisibilityWriter::create(&path, format, &header, Extent { rows: 20_000, start })?;
                (0..blocks).try_for_each(|_| writer.write(&block))?;
                writer.finish()
            };
            assert!(write(1).is_err() && write(3).is_err() && !path.exists());
            write(2).unwrap();
            assert!(path.metadata().unwrap().len().abs_diff(format.bytes(&header, 20_000)) < HEADER_BYTES);
        }
    }
}
