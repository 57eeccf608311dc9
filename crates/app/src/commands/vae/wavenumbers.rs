//! The wavenumbers of a table of spectra, which are given or recorded, and never guessed.

use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use spinflip_formats::power_spectra::SpectraTable;
use spinflip_formats::table::{Column, Table};

use crate::{Error, Result};

/// What `spinflip reion spectra` writes beside its spectra.
const RECORD: &str = "k_bins.csv";

/// The unit of a wavenumber.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
pub enum Unit {
    #[serde(rename = "h/Mpc", alias = "h/mpc")]
    #[value(name = "h/Mpc")]
    HPerMpc,
    #[serde(rename = "1/Mpc", alias = "1/mpc")]
    #[value(name = "1/Mpc")]
    PerMpc,
}

/// Where the wavenumbers come from.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Source {
    pub values: Option<Vec<f64>>,
    pub file: Option<PathBuf>,
    pub first_row: bool,
    pub unit: Option<Unit>,
    pub h: Option<f64>,
}

/// Wavenumbers as they were found, with whatever was recorded beside them.
#[derive(Default)]
struct Found {
    values: Vec<f64>,
    unit: Option<Unit>,
    h: Option<f64>,
    redshift: Option<f64>,
}

impl Source {
    /// Takes up the file beside the spectra, if nothing else gives their wavenumbers.
    pub fn look_beside(&mut self, spectra: &SpectraTable) {
        if self.values.is_none() && self.file.is_none() && !self.first_row && spectra.headings().is_none() {
            self.file = Some(spectra.table.path().with_file_name(RECORD)).filter(|path| path.is_file());
        }
    }

    /// The wavenumbers in h/Mpc, and the redshift if it is recorded with them.
    pub fn resolve(&self, spectra: &SpectraTable) -> Result<(Vec<f64>, Option<f64>)> {
        let bare = |values| Found { values, ..Found::default() };
        let found = match (&self.values, &self.file, self.first_row) {
            (Some(values), None, false) => bare(values.clone()),
            (None, Some(file), false) => read_record(file)?,
            (None, None, true) => bare(spectra.headings().map_or_else(|| spectra.row(0), Ok)?),
            (None, None, false) => bare(spectra.headings().ok_or_else(|| {
                let cause = format!("has no {RECORD} beside it, so give its k with --k, --k-file or --k-in-first-row");
                Error::bad_file(spectra.table.path(), cause)
            })?),
            _ => return Err(Error::bad_input("set only one of `k.values`, `k.file` and `k.first_row`")),
        };
        let fault = |cause: String| Error::bad_file(self.file.as_deref().unwrap_or(spectra.table.path()), cause);
        let (count, columns) = (found.values.len(), spectra.columns.len());
        if count != columns {
            let hint = "if the table has other columns too, start the spectra's names with `delta2`";
            return Err(fault(format!("there are {count} wavenumbers for {columns} columns of spectra; {hint}")));
        }
        let h = match (found.unit.or(self.unit), self.h.or(found.h)) {
            (unit, _) if self.unit.is_some() && self.unit != unit => Err("records another unit than --k-unit gives"),
            (None, _) => Err("does not record the unit of k: give --k-unit h/Mpc, or --k-unit 1/Mpc with --h"),
            (Some(Unit::HPerMpc), _) => Ok(1.0),
            (Some(Unit::PerMpc), Some(h)) if (0.2..=2.0).contains(&h) => Ok(h),
            (Some(Unit::PerMpc), _) => Err("has k in 1/Mpc: give the simulation's h, from 0.2 to 2, as in --h 0.6736"),
        };
        let h = h.map_err(|cause| fault(cause.into()))?;
        Ok((found.values.iter().map(|k| k / h).collect(), found.redshift))
    }
}

fn read_record(path: &Path) -> Result<Found> {
    let table = Table::read(path)?;
    let column =
        if table.column_count() == 1 { 0 } else { table.require(&["k_mean", "k", "k_mean_h_mpc", "k_h_mpc"])? };
    let first = |name| table.find(&[name])?.map_or(Ok(None), |column| table.optional_number(0, column));
    let unit = table.header().and_then(|header| unit_of(&header[column]));
    Ok(Found { values: table.numbers(column)?, unit, h: first("h")?, redshift: first("redshift")? })
}

/// The unit in a heading such as `k_h_mpc`, `k [h Mpc^-1]` or `k (1/cMpc)`.
fn unit_of(column: &Column) -> Option<Unit> {
    let label = column.label().to_lowercase();
    let (before, _) = label.split_once("mpc")?;
    Some(if before.contains('h') { Unit::HPerMpc } else { Unit::PerMpc })
}
