//! Writing a Measurement Set, with Stokes I as its one correlation.
//!
//! As pyuvdata writes them, its baselines run from the second station to the first, so its uvw are the negatives of
//! ours and its values the conjugates.

use std::path::{Path, PathBuf};
use std::{fs, io};

use casacure::record::RecordValue::{Bool, Double, Int};
use spinflip_radio::coords::RaDec;
use spinflip_radio::visibility::{Block, Header};

use super::draft::{self, Draft, matrix, text};
use super::table::Cell;
use super::{DAY_S, UT1_KEYWORD, subtables};
use crate::FormatError;
use crate::visibility::Sink;

/// What a row has beside its channels.
const ROW_BYTES: usize = 117;
/// The rows are flushed once they would fill this much of the files.
const PENDING_BYTES: usize = 8 << 20;

pub(crate) fn row_bytes(header: &Header) -> usize {
    let channels = header.freq_hz.len();
    ROW_BYTES + 12 * channels + channels.div_ceil(8)
}

/// A folder that is deleted when it is dropped, unless it is finished.
struct Folder {
    path: PathBuf,
    finished: bool,
}

impl Folder {
    /// Replaces a file or a Measurement Set, but no other folder.
    fn create(path: &Path) -> io::Result<Self> {
        if path.join("table.dat").is_file() && path.join("ANTENNA").is_dir() {
            fs::remove_dir_all(path)?;
        } else if path.is_file() {
            fs::remove_file(path)?;
        }
        fs::create_dir(path)?;
        Ok(Self { path: path.into(), finished: false })
    }

    fn blame<T>(&self, result: draft::Result<T>) -> Result<T, FormatError> {
        result.map_err(|error| FormatError::write(&self.path, io::Error::other(error)))
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        if !self.finished {
            // The error that left it unfinished is the one to report.
            let _ = fs::remove_dir_all(&self.path);
        }
    }
}

pub(crate) struct Writer {
    main: Draft,
    folder: Folder,
    header: Header,
    centre: RaDec,
    span_s: [f64; 2],
    pending_bytes: usize,
}

impl Writer {
    pub fn create(path: &Path, header: &Header, centre: RaDec) -> Result<Self, FormatError> {
        let folder = Folder::create(path).map_err(|error| FormatError::write(path, error))?;
        let main = folder.blame(main_table(path, header))?;
        let span_s = [f64::INFINITY, f64::NEG_INFINITY];
        Ok(Self { main, folder, header: header.clone(), centre, span_s, pending_bytes: 0 })
    }

    fn append(&mut self, block: &Block) -> draft::Result<()> {
        let (values, weights) = (block.values(), block.weights());
        for ((row, values), weights) in block.rows().iter().zip(values.outer_iter()).zip(weights.outer_iter()) {
            let (time_s, half_s) = (row.time.mjd() * DAY_S, row.integration_s / 2.0);
            self.span_s = [self.span_s[0].min(time_s - half_s), self.span_s[1].max(time_s + half_s)];
            let unflagged = weights.iter().filter(|&&weight| weight > 0.0).count();
            let (weight, sigma) = match weights.sum() / unflagged as f32 {
                mean if unflagged > 0 => (mean, mean.sqrt().recip()),
                _ => (0.0, 1.0),
            };
            self.main.push([
                ("UVW", row.uvw_m.map(|x| -x).to_vec().into_value()),
                ("DATA", matrix(values.iter().map(|z| (z.re, -z.im)).collect(), 1)),
                ("FLAG", matrix(weights.iter().map(|&weight| weight == 0.0).collect(), 1)),
                ("WEIGHT_SPECTRUM", matrix(weights.to_vec(), 1)),
                ("WEIGHT", vec![weight].into_value()),
                ("SIGMA", vec![sigma].into_value()),
                ("FLAG_ROW", Bool(unflagged == 0)),
                ("ANTENNA1", Int(row.stations[0] as i32)),
                ("ANTENNA2", Int(row.stations[1] as i32)),
                ("TIME", Double(time_s)),
                ("TIME_CENTROID", Double(time_s)),
                ("INTERVAL", Double(row.integration_s)),
                ("EXPOSURE", Double(row.integration_s)),
                ("SCAN_NUMBER", Int(1)),
                ("PROCESSOR_ID", Int(-1)),
                ("STATE_ID", Int(-1)),
            ])?;
            self.pending_bytes += row_bytes(&self.header);
            if self.pending_bytes >= PENDING_BYTES {
                self.main.flush()?;
                self.pending_bytes = 0;
            }
        }
        Ok(())
    }

    fn complete(&mut self) -> draft::Result<()> {
        subtables::write(&mut self.main, &self.header, self.centre, self.span_s)?;
        self.main.flush()?;
        Ok(fs::write(self.folder.path.join("table.info"), "Type = Measurement Set\nSubType = \n\n")?)
    }
}

impl Sink for Writer {
    fn write(&mut self, block: &Block) -> Result<(), FormatError> {
        let result = self.append(block);
        self.folder.blame(result)
    }

    fn finish(mut self: Box<Self>) -> Result<(), FormatError> {
        let result = self.complete();
        self.folder.finished = result.is_ok();
        self.folder.blame(result)
    }
}

/// Every array has a fixed shape, so that the files can grow without being rewritten.
fn main_table(path: &Path, header: &Header) -> draft::Result<Draft> {
    let channels = header.freq_hz.len();
    let tiled = [("DATA", "complex"), ("FLAG", "boolean"), ("WEIGHT_SPECTRUM", "float")].map(|(name, kind)| {
        format!(
            r#""{name}": {{"valueType": "{kind}", "ndim": 2, "shape": [{channels}, 1], "option": 4,
                "dataManagerType": "TiledColumnStMan", "dataManagerGroup": "Tiled{name}"}}"#
        )
    });
    let direct = ["WEIGHT", "SIGMA"]
        .map(|name| format!(r#""{name}": {{"valueType": "float", "ndim": 1, "shape": [1], "option": 5}}"#));
    let mut main = Draft::create(path, "MAIN", &format!("{{{}, {}}}", tiled.join(", "), direct.join(", ")))?;
    main.set_frame("UVW", "J2000")?;
    // casacore does not open a set for reading without this keyword.
    let categories = ["FLAG_CMD", "ORIGINAL", "USER"].map(String::from).to_vec();
    main.set_column_keyword("FLAG_CATEGORY", "CATEGORY", categories.into_value())?;
    main.set_keyword(UT1_KEYWORD, Double(header.ut1_minus_utc_s));
    if header.calibrated {
        main.set_column_keyword("DATA", "QuantumUnits", text("Jy"))?;
    }
    // Rows in a first flush would get a FLAG_CATEGORY of no axes, which casacore cannot copy. Later rows get none.
    main.flush()?;
    Ok(main)
}
