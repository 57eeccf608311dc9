//! A table of reionisation models, with a row for each.

use std::fmt::Display;
use std::path::Path;

use crate::FormatError;
use crate::table::Table;

/// The names that each parameter's column may have. 21cmFAST's `F_STAR10` is not among them: some of its releases
/// and users mean the logarithm by it, and others do not.
const COLUMNS: [&[&str]; 5] = [
    &["log10_fstar10", "log_fstar10", "log10_fstar"],
    &["alpha_star"],
    &["log10_fesc10", "log_fesc10", "log10_fesc"],
    &["alpha_esc"],
    &["log10_mturn", "log_mturn"],
];

/// `log10_fstar10`, `alpha_star`, `log10_fesc10`, `alpha_esc`, `log10_mturn` and `t_star`.
pub type Parameters = [f64; 6];

/// Each row's parameters. `t_star` may be absent or empty, and other columns are ignored.
///
/// A row's values replace `defaults` one by one, so that whatever `check` refuses is blamed on its cell.
pub fn read<E: Display>(
    path: &Path,
    defaults: Parameters,
    check: impl Fn(Parameters) -> Result<(), E>,
) -> Result<Vec<Parameters>, FormatError> {
    let table = Table::read(path)?;
    let mut columns = COLUMNS.iter().map(|names| table.require(names)).collect::<Result<Vec<_>, _>>()?;
    columns.extend(table.find(&["t_star"])?);
    let parameters_of = |row: usize| {
        let mut values = defaults;
        for (parameter, &column) in columns.iter().enumerate() {
            values[parameter] = if parameter < COLUMNS.len() {
                table.number(row, column)?
            } else {
                table.optional_number(row, column)?.unwrap_or(values[parameter])
            };
            check(values).map_err(|error| table.error(row, column, error))?;
        }
        Ok(values)
    };
    (0..table.row_count()).map(parameters_of).collect()
}
