//! Reading UVH5, in the shapes of versions 0.1 to 1.2.

use std::ops::Range;
use std::path::Path;

use spinflip_radio::time::{MJD_ZERO_JD, Utc};
use spinflip_radio::visibility::{Block, Row};

use super::exposure::Exposure;
use super::header::Items;
use super::{FLAGS, VALUES, WEIGHTS, in_header};
use crate::FormatError;
use crate::hdf5::Hdf5File;
use crate::visibility::{Correlation, Hand, Opened, Source, StationNumbers, StokesI};

const FIELDS: &str = "phase_center_id_array";

struct Reader {
    file: Hdf5File,
    stations: StationNumbers,
    /// The first row's entry in the catalogue of phase centres.
    field: Option<f64>,
    /// Early files have one integration time for all their rows.
    integration_s: Option<f64>,
    channels: usize,
    exposure: Exposure,
    stokes_i: StokesI,
}

pub(crate) fn open(path: &Path) -> Result<Opened, FormatError> {
    let file = Hdf5File::open(path)?;
    let (items, rows) = (Items(&file), file.shape(VALUES)?.first().copied().unwrap_or(0));
    let has_fields = file.has_dataset(&in_header(FIELDS));
    let field = has_fields.then(|| column(&file, FIELDS, 0..1)).transpose()?.map(|first| first[0]);
    let header = items.header(field)?;
    let correlations = Correlation::all_from_aips(items.numbers("polarization_array")?)
        .map_err(|cause| items.error("polarization_array", cause))?;
    let channels = header.freq_hz.len();
    for name in [VALUES, FLAGS, WEIGHTS] {
        // Before version 1.0 there was an axis of spectral windows, before that of their channels.
        let (shape, expected) = (file.shape(name)?, [rows, channels, correlations.len()]);
        let joined = match shape[..] {
            [first, windows, each, last] => vec![first, windows.saturating_mul(each), last],
            _ => shape.clone(),
        };
        if joined != expected {
            return Err(file.error(name, format!("its shape is {shape:?}, and the header implies {expected:?}")));
        }
    }
    if file.shape(&in_header("uvw_array"))? != [rows, 3] {
        return Err(items.error("uvw_array", format!("it needs 3 values for each of {rows} rows")));
    }
    let one_integration = file.shape(&in_header("integration_time"))?.is_empty();
    let reader = Reader {
        stations: StationNumbers::new(&items.numbers("antenna_numbers")?)
            .map_err(|cause| items.error("antenna_numbers", cause))?,
        field,
        integration_s: if one_integration { items.numbers("integration_time")?.pop() } else { None },
        channels,
        exposure: Exposure::default(),
        stokes_i: StokesI::new(path, &correlations)?.with_convention(items.text("pol_convention").as_deref()),
        file,
    };
    Ok(Opened { header, rows, correlations, source: Box::new(reader) })
}

/// Some rows of a dataset that has one number for each.
fn column(file: &Hdf5File, name: &str, rows: Range<usize>) -> Result<Vec<f64>, FormatError> {
    let name = in_header(name);
    if file.shape(&name)?.len() != 1 {
        return Err(file.error(&name, "it needs one value for each row"));
    }
    file.float_rows(&name, rows)
}

impl Reader {
    fn rows(&self, range: Range<usize>) -> Result<Vec<Row>, FormatError> {
        let column = |name| column(&self.file, name, range.clone());
        let fault = |index: usize, cause: String| {
            FormatError::invalid_at(self.file.path(), format!("row {}", range.start + index + 1), cause)
        };
        if let Some(field) = self.field
            && let Some(index) = column(FIELDS)?.iter().position(|&other| other != field)
        {
            return Err(fault(index, "its field is not that of the first row: split the file by field".into()));
        }
        let (dates, first, second) = (column("time_array")?, column("ant_1_array")?, column("ant_2_array")?);
        let integrations_s = match self.integration_s {
            Some(seconds) => vec![seconds; range.len()],
            None => column("integration_time")?,
        };
        let row = |(index, &uvw_m): (usize, &[f64; 3])| {
            Ok(Row {
                time: Utc::from_mjd(dates[index] - MJD_ZERO_JD).map_err(|error| fault(index, error.to_string()))?,
                integration_s: integrations_s[index],
                stations: self.stations.indices([first[index], second[index]]).map_err(|cause| fault(index, cause))?,
                uvw_m,
            })
        };
        self.file
            .float_rows(&in_header("uvw_array"), range.clone())?
            .as_chunks()
            .0
            .iter()
            .enumerate()
            .map(row)
            .collect()
    }
}

impl Source for Reader {
    fn read(&mut self, range: Range<usize>) -> Result<Block, FormatError> {
        let (rows, file, indices) = (self.rows(range.clone())?, &self.file, self.stokes_i.hands());
        let flags: Vec<Vec<bool>> = file.planes(FLAGS, range.clone(), indices)?;
        let (values, weights) = (file.planes(VALUES, range.clone(), indices)?, file.planes(WEIGHTS, range, indices)?);
        let exposures: Vec<f32> = rows.iter().map(|row| self.exposure.weight(row)).collect();
        let hand = |((values, mut weights), flags): ((_, Vec<f32>), Vec<bool>)| {
            weights.iter_mut().zip(flags).for_each(|(weight, flagged)| *weight = if flagged { 0.0 } else { *weight });
            let rows = weights.chunks_exact_mut(self.channels).zip(&exposures);
            for (weights, exposure) in rows.filter(|(_, exposure)| **exposure != 1.0) {
                weights.iter_mut().for_each(|weight| *weight *= exposure);
            }
            Hand { values, weights }
        };
        Ok(self.stokes_i.block(rows, values.into_iter().zip(weights).zip(flags).map(hand).collect()))
    }
}
