//! A table of power spectra, with a row for each.

use std::path::Path;

use ndarray::Array2;
use spinflip_formats::table::{Column, Table};

use crate::Result;

/// The table, and which of its columns hold Δ².
pub struct SpectraTable {
    pub table: Table,
    pub columns: Vec<usize>,
}

/// The rows to train on.
pub struct Spectra {
    pub delta2: Array2<f64>,
    /// Each row's line in the file.
    pub lines: Vec<usize>,
    /// How many rows were left out for having too little neutral gas.
    pub ionised: usize,
}

impl SpectraTable {
    /// The spectra are in the columns whose names start with `delta2`, or else in those headed by numbers, or else in
    /// all that have a name: an index column has none.
    pub fn read(path: &Path) -> Result<Self> {
        let table = Table::read(path)?;
        let kinds: [fn(&Column) -> bool; 3] = [
            |column| column.name().to_lowercase().replace([' ', '_'], "").starts_with("delta2"),
            |column| column.number().is_some(),
            |column| !column.name().is_empty(),
        ];
        let header = table.header().unwrap_or_default();
        let of_kind = |kind: fn(&Column) -> bool| (0..header.len()).filter(|&column| kind(&header[column])).collect();
        let columns = kinds.into_iter().map(of_kind).find(|columns: &Vec<usize>| !columns.is_empty());
        Ok(Self { columns: columns.unwrap_or_else(|| (0..table.column_count()).collect()), table })
    }

    /// The headings of the spectra's columns, if they are numbers.
    pub fn headings(&self) -> Option<Vec<f64>> {
        self.columns.iter().map(|&column| self.table.header()?[column].number()).collect()
    }

    /// One row's numbers in the spectra's columns.
    pub fn row(&self, row: usize) -> Result<Vec<f64>> {
        let cell = |&column: &usize| match self.table.number(row, column)? {
            value if value < 0.0 => Err(self.table.error(row, column, format!("power cannot be negative: {value}"))),
            value => Ok(value),
        };
        Ok(self.columns.iter().map(cell).collect::<Result<_, _>>()?)
    }

    /// The rows from `first_row` on, but for those whose `mean_xhi` is below `least_xhi`.
    pub fn spectra(&self, first_row: usize, least_xhi: f64) -> Result<Spectra> {
        let xhi = self.table.find(&["mean_xhi"])?;
        let mut spectra = Spectra { delta2: Array2::zeros((0, self.columns.len())), lines: Vec::new(), ionised: 0 };
        for row in first_row..self.table.row_count() {
            let values = self.row(row)?;
            if xhi.map(|column| self.table.number(row, column)).transpose()?.is_some_and(|xhi| xhi < least_xhi) {
                spectra.ionised += 1;
            } else {
                spectra.delta2.push_row(ndarray::aview1(&values)).expect("rows have one length");
                spectra.lines.push(self.table.line(row));
            }
        }
        Ok(spectra)
    }
}
