//! Spectra and templates in `.npy` files, which have no headings.
//!
//! An array of two to four columns is a long table. Any other is bare, `[time, channel]` or `[channel]`, with a region
//! axis in front for a template, and its axes are in files beside it or lent by the other file of a fit.

use std::path::{Path, PathBuf};

use ndarray::{ArrayD, ArrayView2, Axis, Ix2, Ix3};
use spinflip_radio::spectra::{DEFAULT_REFERENCE_MHZ, Grid, Spectra, Template, TimeAxis, TimeKind};

use super::listing::{Entry, Listing};
use super::times::unwrap_hours;
use crate::{FormatError, npy};

const TIME_FILES: [(&str, TimeKind); 3] =
    [("time_min", TimeKind::Minutes), ("lst_h", TimeKind::Lst), ("mjd", TimeKind::Mjd)];

/// Whether the file is a bare array with no axes beside it.
pub(super) fn lacks_axes(path: &Path) -> Result<bool, FormatError> {
    Ok(axis_file(path, "freq_mhz").is_none() && !is_table(&npy::shape(path)?))
}

pub(super) fn read_spectra(path: &Path, lent: Option<&Grid>) -> Result<Spectra, FormatError> {
    let values = npy::read(path)?;
    let Some(grid) = bare_grid(path, values.shape(), lent)? else { return list(path, &values)?.into_spectra() };
    let values = with_axes::<Ix2>(path, values)?;
    let weights = match Some(companion(path, "weight")).filter(|weights| weights.exists()) {
        Some(weights) => with_axes::<Ix2>(&weights, npy::read(&weights)?)?,
        None => ndarray::Array2::ones(values.dim()),
    };
    super::listing::spectra(path, grid, values, weights)
}

pub(super) fn read_template(path: &Path, lent: Option<&Grid>) -> Result<Template, FormatError> {
    let values = npy::read(path)?;
    let Some(grid) = bare_grid(path, values.shape(), lent)? else { return list(path, &values)?.into_template() };
    Template::new(grid, DEFAULT_REFERENCE_MHZ, with_axes::<Ix3>(path, values)?)
        .map_err(|e| FormatError::invalid(path, e))
}

fn is_table(shape: &[usize]) -> bool {
    matches!(shape, [(1..), 2..=4])
}

/// `night_weight.npy` for `night.npy` and `weight`.
fn companion(path: &Path, name: &str) -> PathBuf {
    path.with_file_name(format!("{}_{name}.npy", path.file_stem().unwrap_or_default().display()))
}

/// The array's own file of an axis, or the one that its folder shares.
fn axis_file(path: &Path, name: &str) -> Option<PathBuf> {
    [companion(path, name), path.with_file_name(format!("{name}.npy"))].into_iter().find(|file| file.exists())
}

/// The grid of a bare array, or `None` for a table.
fn bare_grid(path: &Path, shape: &[usize], lent: Option<&Grid>) -> Result<Option<Grid>, FormatError> {
    let axis = |file: PathBuf| Ok::<Vec<f64>, FormatError>(npy::read(&file)?.into_iter().collect());
    let freq_mhz = axis_file(path, "freq_mhz").map(axis).transpose()?;
    if is_table(shape) && freq_mhz.as_ref().is_none_or(|freq_mhz| freq_mhz.len() != shape[1]) {
        return Ok(None);
    }
    let Some(freq_mhz) = freq_mhz else {
        let cause = format!(
            "an array of shape {shape:?} has no axes: save freq_mhz.npy and time_min.npy (or lst_h.npy or mjd.npy) \
             beside it, give a template on its grid, or save the columns time_min, freq_mhz, temperature_k"
        );
        return lent.cloned().map(Some).ok_or_else(|| FormatError::invalid(path, cause));
    };
    let times = match TIME_FILES.into_iter().find_map(|(name, kind)| Some((axis_file(path, name)?, kind))) {
        Some((file, kind)) if shape.len() > 1 => {
            let mut values = axis(file)?;
            if kind == TimeKind::Lst && !values.is_empty() {
                unwrap_hours(&mut values);
            }
            TimeAxis::new(kind, values)
        }
        _ => Ok(TimeAxis::single()),
    };
    let grid = times.and_then(|times| Grid::new(times, freq_mhz));
    grid.map(Some).map_err(|error| FormatError::invalid(path, format!("in the axis files beside it, {error}")))
}

/// The array with axes of length 1 put in front, up to `D`'s number.
fn with_axes<D: ndarray::Dimension>(
    path: &Path,
    mut values: ArrayD<f64>,
) -> Result<ndarray::Array<f64, D>, FormatError> {
    let cause = format!("an array of shape {:?} has too many axes; expected [time, channel]", values.shape());
    while Some(values.ndim()) < D::NDIM {
        values.insert_axis_inplace(Axis(0));
    }
    values.into_dimensionality().map_err(|_| FormatError::invalid(path, cause))
}

/// The columns `freq_mhz, temperature_k`, or `time_min, freq_mhz, temperature_k` and perhaps `weight`.
fn list<'a>(path: &'a Path, values: &ArrayD<f64>) -> Result<Listing<'a>, FormatError> {
    let table: ArrayView2<f64> = values.view().into_dimensionality().expect("a table has two axes");
    let has_times = table.ncols() > 2;
    let entry = |(line, row): (usize, ndarray::ArrayView1<f64>)| {
        let (time, rest) = if has_times { (row[0], 1) } else { (0.0, 0) };
        let weight = row.get(3).copied().unwrap_or(1.0);
        let entry = Entry { line, time, freq_mhz: row[rest], region: 0, value_k: row[rest + 1], weight };
        let finite = time.is_finite() && (weight == 0.0 || entry.value_k.is_finite());
        finite.then_some(entry).ok_or_else(|| {
            FormatError::invalid_at(path, format!("row {line}"), format!("{row} is not finite, and is not flagged"))
        })
    };
    let entries = table.rows().into_iter().enumerate().map(entry).collect::<Result<_, _>>()?;
    Ok(Listing { place: "row", kind: has_times.then_some(TimeKind::Minutes), ..Listing::new(path, None, entries) })
}
