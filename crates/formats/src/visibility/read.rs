//! Reading visibilities block by block, in constant memory.

use std::f64::consts::{FRAC_PI_2, TAU};
use std::ops::Range;
use std::path::{Path, PathBuf};

use spinflip_radio::layout::MAX_STATIONS;
use spinflip_radio::visibility::{Block, Header};

use super::{Correlation, direction};
use crate::fits::{FitsFile, is_fits};
use crate::hdf5::{Hdf5File, is_hdf5};
#[cfg(feature = "ms")]
use crate::ms::open as open_measurement_set;
use crate::{FormatError, has_ending, uvfits, uvh5};

/// The samples in a block, and so the most channels in a file.
const BLOCK_SAMPLES: usize = 1 << 20;
/// The most rows in a block. It is enough to get past every autocorrelation of a snapshot.
const BLOCK_ROWS: usize = 8 * MAX_STATIONS;

/// One format's reader.
pub(crate) trait Source {
    /// Some rows, with their uvw and values as they are stored. The range is within the file and is not empty.
    fn read(&mut self, rows: Range<usize>) -> Result<Block, FormatError>;
}

/// What a format's reader finds in a file, before it is checked.
pub(crate) struct Opened {
    pub header: Header,
    pub rows: usize,
    pub correlations: Vec<Correlation>,
    pub source: Box<dyn Source>,
}

/// Whether the path is a Measurement Set's: a folder with a `table.dat`, or a name ending in `.ms` or `.ms.tar.gz`.
pub fn is_measurement_set(path: &Path) -> bool {
    path.join("table.dat").is_file() || has_ending(path, &[".ms", ".ms.tar.gz"])
}

/// Whether the path is that of a UVFITS file, a UVH5 file or a Measurement Set, by its name or its content.
pub fn is_visibility_file(path: &Path) -> bool {
    is_measurement_set(path)
        || has_ending(path, &[".uvh5", ".uvfits", ".uvfits.gz"])
        || is_hdf5(path) && Hdf5File::open(path).is_ok_and(|file| file.has_dataset(uvh5::VALUES))
        || is_fits(path) && FitsFile::open(path).is_ok_and(|file| file.groups().is_ok())
}

#[cfg(not(feature = "ms"))]
fn open_measurement_set(path: &Path) -> Result<Opened, FormatError> {
    let cause = "this build cannot read Measurement Sets: install spinflip with `--features ms`, \
                 or convert the set to UVFITS or UVH5";
    Err(FormatError::invalid(path, cause))
}

/// A file of visibilities, as an iterator over blocks of Stokes I in the file's order. It ends after an error.
///
/// The blocks follow the conventions of [`spinflip_radio::visibility`], whichever way the file's baselines point.
pub struct VisibilityReader {
    path: PathBuf,
    format_name: &'static str,
    file: Opened,
    reversed: bool,
    next_row: usize,
    /// The block that opening the file has read.
    first: Option<Block>,
}

impl VisibilityReader {
    /// Opens a UVFITS file, a UVH5 file or a Measurement Set.
    pub fn open(path: &Path) -> Result<Self, FormatError> {
        path.metadata().map_err(|error| FormatError::read(path, error))?;
        let (format_name, usually_reversed, mut file) = if is_measurement_set(path) {
            ("Measurement Set", true, open_measurement_set(path)?)
        } else if is_hdf5(path) || !is_fits(path) && has_ending(path, &[".uvh5"]) {
            ("UVH5", false, uvh5::open(path)?)
        } else {
            ("UVFITS", true, uvfits::open(path)?)
        };
        check(&file).map_err(|cause| FormatError::invalid(path, cause))?;
        if let Some(centre) = &mut file.header.phase_centre {
            centre.ra_rad = centre.ra_rad.rem_euclid(TAU);
        }
        let mut reader = Self { path: path.into(), format_name, file, reversed: false, next_row: 0, first: None };
        let first = reader.stored_block()?;
        reader.reversed = direction::is_reversed(reader.header(), first.rows()).unwrap_or(usually_reversed);
        reader.first = Some(first);
        Ok(reader)
    }

    /// What all the blocks share.
    pub fn header(&self) -> &Header {
        &self.file.header
    }

    /// The number of rows in the whole file.
    pub fn row_count(&self) -> usize {
        self.file.rows
    }

    /// The correlations that the file holds.
    pub fn correlations(&self) -> &[Correlation] {
        &self.file.correlations
    }

    /// `UVFITS`, `UVH5` or `Measurement Set`.
    pub fn format_name(&self) -> &'static str {
        self.format_name
    }

    fn stored_block(&mut self) -> Result<Block, FormatError> {
        let (start, stations) = (self.next_row, self.header().layout.stations.len());
        let count = (BLOCK_SAMPLES / self.header().freq_hz.len()).min(BLOCK_ROWS).min(self.file.rows - start);
        let block = self.file.source.read(start..start + count)?;
        for (index, row) in (start..).zip(block.rows()) {
            let cause = if row.stations.iter().any(|&station| station >= stations) {
                format!("its antennas {:?} are not among the file's {stations}", row.stations)
            } else if !row.uvw_m.iter().chain([&row.integration_s]).all(|x| x.is_finite()) {
                "its uvw or its integration time is not a number".into()
            } else {
                continue;
            };
            return Err(FormatError::invalid_at(&self.path, format!("row {}", index + 1), cause));
        }
        Ok(block)
    }
}

impl Iterator for VisibilityReader {
    type Item = Result<Block, FormatError>;

    fn next(&mut self) -> Option<Self::Item> {
        let block =
            (self.next_row < self.file.rows).then(|| self.first.take().map_or_else(|| self.stored_block(), Ok))?;
        self.next_row = block.as_ref().map_or(self.file.rows, |block| self.next_row + block.rows().len());
        Some(if self.reversed { block.map(direction::reverse) } else { block })
    }
}

fn check(Opened { header, rows, .. }: &Opened) -> Result<(), String> {
    header.layout.validate().map_err(|error| error.to_string())?;
    let channels = header.freq_hz.len();
    if *rows == 0 {
        Err("the file holds no rows".into())
    } else if !(1..=BLOCK_SAMPLES).contains(&channels) {
        Err(format!("a file needs from 1 to {BLOCK_SAMPLES} channels, and this one has {channels}"))
    } else if !header.freq_hz.iter().chain([&header.channel_width_hz]).all(|hz| hz.is_finite() && *hz > 0.0) {
        Err("a channel's frequency or width is not a positive number".into())
    } else if header.phase_centre.is_some_and(|at| !(at.ra_rad.is_finite() && at.dec_rad.abs() <= FRAC_PI_2)) {
        Err("the phase centre is not on the sky".into())
    } else if !header.ut1_minus_utc_s.is_finite() {
        Err("UT1 - UTC is not a number".into())
    } else {
        Ok(())
    }
}

/// The width that all channels share.
pub(crate) fn common_width_hz(widths_hz: &[f64]) -> Result<f64, String> {
    let first = widths_hz.first().ok_or("there are no channels")?.abs();
    match widths_hz.iter().find(|width| (width.abs() - first).abs() > 1e-4 * first) {
        Some(other) => Err(format!("channels are {first} and {other} Hz wide: select windows of one width")),
        None => Ok(first),
    }
}

/// Whether coordinates in this frame are those of the ICRS, to within 0.03 arcseconds.
pub(crate) fn is_j2000(frame: Option<&str>, epoch: Option<f64>) -> bool {
    let is = |name: &str| frame.is_some_and(|frame| frame.eq_ignore_ascii_case(name));
    is("icrs") || (frame.is_none() || is("fk5")) && epoch.is_none_or(|year| year == 2000.0)
}
