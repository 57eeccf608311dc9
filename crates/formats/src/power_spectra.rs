//! A table of power spectra, with a row for each.

use std::path::Path;

use ndarray::Array2;

use crate::FormatError;
use crate::table::{Column, Table, shorten};

/// The table, and which of its columns hold Δ².
#[derive(Debug)]
pub struct SpectraTable {
    /// Every column.
    pub table: Table,
    /// Those of Δ², in the order of their wavenumbers.
    pub columns: Vec<usize>,
}

/// The rows to train on.
#[derive(Clone, Debug)]
pub struct Spectra {
    /// `[spectrum, wavenumber]`.
    pub delta2: Array2<f64>,
    /// Each row's line in the file.
    pub lines: Vec<usize>,
    /// How many rows were left out for having too little neutral gas.
    pub ionised: usize,
}

impl SpectraTable {
    /// The spectra are in the columns whose names start with `delta2`, or else in those headed by numbers, or else in
    /// all that have a name: an index column has none. Numbered columns go in the order of their numbers.
    pub fn read(path: &Path) -> Result<Self, FormatError> {
        let table = Table::read(path)?;
        let kinds: [fn(&Column) -> bool; 3] = [
            |column| after_delta2(column).is_some(),
            |column| column.number().is_some(),
            |column| !column.name().is_empty(),
        ];
        let header = table.header().unwrap_or_default();
        let of_kind = |kind: fn(&Column) -> bool| (0..header.len()).filter(|&column| kind(&header[column])).collect();
        let columns = kinds.into_iter().map(of_kind).find(|columns: &Vec<usize>| !columns.is_empty());
        let Some(mut columns) = columns else {
            return Ok(Self { columns: (0..table.column_count()).collect(), table });
        };
        // A first row of wavenumbers whose first is damaged passes for headings after a column of labels.
        if columns.len() + 1 == header.len() && columns[0] == 1 && header[1].number().is_some() {
            let (corner, label) = (&header[0], header[0].label());
            let is_damaged = label.starts_with(char::is_numeric)
                || ["", "nan", "inf", "na"].iter().any(|word| corner.is_called(word));
            if is_damaged && table.numbers(0).is_ok_and(|values| values.iter().any(|value| value.fract() != 0.0)) {
                let cause =
                    format!("expected a wavenumber or a name above the first column, found `{}`", shorten(label));
                return Err(FormatError::invalid(path, cause));
            }
        }
        let number = |column: usize| header[column].number().or_else(|| after_delta2(&header[column])?.parse().ok());
        if columns.iter().all(|&column| number(column).is_some()) {
            columns.sort_by(|&a, &b| number(a).unwrap_or_default().total_cmp(&number(b).unwrap_or_default()));
        }
        Ok(Self { table, columns })
    }

    /// The headings of the spectra's columns, if they are numbers that do more than count the columns.
    pub fn headings(&self) -> Option<Vec<f64>> {
        let numbers: Option<Vec<f64>> =
            self.columns.iter().map(|&column| self.table.header()?[column].number()).collect();
        numbers.filter(|numbers| numbers.windows(2).any(|pair| pair[1] != pair[0] + 1.0))
    }

    /// One row's numbers in the spectra's columns.
    pub fn row(&self, row: usize) -> Result<Vec<f64>, FormatError> {
        let cell = |&column: &usize| match self.table.number(row, column)? {
            value if value < 0.0 => Err(self.table.error(row, column, format!("power cannot be negative: {value}"))),
            value => Ok(value),
        };
        self.columns.iter().map(cell).collect()
    }

    /// The rows from `first_row` on, but for those whose `mean_xhi` is below `least_xhi`.
    pub fn spectra(&self, first_row: usize, least_xhi: f64) -> Result<Spectra, FormatError> {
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

/// What follows `delta2` in a name such as `delta2_07` or `Delta2 7`.
fn after_delta2(column: &Column) -> Option<String> {
    column.name().to_lowercase().replace([' ', '_', '-'], "").strip_prefix("delta2").map(str::to_owned)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_first_column_is_left_out_only_if_it_holds_labels() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let columns = |corner: &str, first: f64| {
            std::fs::write(&file, format!("{corner},0.1,0.2\n{first},2.5,3.5\n1,4.5,5.5\n")).unwrap();
            SpectraTable::read(file.path()).map(|table| table.columns).map_err(|error| error.to_string())
        };
        assert_eq!([columns("", 0.0), columns("zeta", 0.5)], [Ok(vec![1, 2]), Ok(vec![1, 2])]);
        for corner in ["", "NaN", "n/a"] {
            assert!(columns(corner, 0.5).unwrap_err().contains("above the first column"));
        }
    }
}
