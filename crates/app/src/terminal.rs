//! What the user sees while a command runs.

use std::io::{ErrorKind, Write};
use std::sync::Mutex;
use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use spinflip_tasks::{Monitor, Progress};

use crate::{Error, Result};

const REDRAW_INTERVAL: Duration = Duration::from_millis(100);
/// A batch job's log has no bar, so it gets a line this often.
const LOG_INTERVAL: Duration = Duration::from_secs(30);

/// Writes lines to standard output. A reader that has left, as `head` does, is no fault.
pub fn print(text: &str) -> Result<()> {
    match writeln!(std::io::stdout(), "{}", text.trim_end()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => Err(Error::failed(format!("cannot print: {error}"))),
        _ => Ok(()),
    }
}

/// Writes a line to standard error, which may be closed.
pub(crate) fn note(text: &str) {
    let _ = writeln!(std::io::stderr(), "{text}");
}

/// Shows progress on standard error.
#[derive(Debug)]
pub struct ProgressDisplay {
    bar: ProgressBar,
    last_shown: Mutex<Instant>,
}

impl Default for ProgressDisplay {
    fn default() -> Self {
        Self { bar: ProgressBar::no_length().with_finish(ProgressFinish::AndClear), last_shown: Instant::now().into() }
    }
}

impl Monitor for ProgressDisplay {
    fn progress(&self, Progress { stage, done, total }: Progress<'_>) {
        let Ok(mut last_shown) = self.last_shown.try_lock() else { return };
        if last_shown.elapsed() < if self.bar.is_hidden() { LOG_INTERVAL } else { REDRAW_INTERVAL } {
            return;
        }
        *last_shown = Instant::now();
        if self.bar.is_hidden() {
            return note(&format!("{stage}: {done}{}", total.map(|total| format!(" of {total}")).unwrap_or_default()));
        }
        let layout = match total {
            Some(_) => "{elapsed:>4} {msg} {bar:30} {human_pos} of {human_len}",
            None => "{elapsed:>4} {msg} {spinner} {human_pos}",
        };
        self.bar.set_style(ProgressStyle::with_template(layout).expect("the layouts are valid"));
        self.bar.update(|state| {
            state.set_len(total.unwrap_or(u64::MAX));
            state.set_pos(done);
        });
        self.bar.set_message(stage.to_owned());
    }
}

/// `value ± error`, with two significant digits in the error.
pub fn with_error(value: f64, error: f64) -> String {
    if !(error > 0.0 && error.is_finite()) {
        return significant(value, 6);
    }
    let exponent = value.abs().max(error).log10().floor() as i32;
    let shift = if (-3..6).contains(&exponent) { 0 } else { exponent };
    let (value, error) = (value / 10f64.powi(shift), error / 10f64.powi(shift));
    let decimals = (1.0 - error.log10().floor()).clamp(0.0, 15.0) as usize;
    let text = format!("{value:.decimals$} ± {error:.decimals$}");
    if shift == 0 { text } else { format!("({text})e{shift}") }
}

/// `value` to this many significant digits.
pub fn significant(value: f64, digits: usize) -> String {
    let exponent = value.abs().log10().floor();
    if (-3.0..6.0).contains(&exponent) {
        format!("{value:.*}", (digits as f64 - 1.0 - exponent).max(0.0) as usize)
    } else if exponent.is_finite() {
        format!("{value:.*e}", digits.saturating_sub(1))
    } else {
        value.to_string()
    }
}

/// Rows of cells as aligned lines.
pub(crate) fn align<'a>(rows: impl Iterator<Item = &'a [String]> + Clone) -> Vec<String> {
    let width = |column| rows.clone().filter_map(|row| row.get(column)).map(|cell: &String| cell.chars().count()).max();
    let widths: Vec<usize> = (0..).map_while(width).collect();
    let line = |row: &[String]| row.iter().zip(&widths).map(|(cell, width)| format!("  {cell:width$}")).collect();
    rows.map(line).map(|line: String| line.trim_end().into()).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_keep_the_digits_that_matter() {
        assert_eq!(with_error(0.55321, 0.0312), "0.553 ± 0.031");
        assert_eq!(with_error(2.550001234, 1.2e-6), "2.5500012 ± 0.0000012");
        assert_eq!(with_error(3.4e-8, 2.1e-9), "(3.40 ± 0.21)e-8");
        assert_eq!(with_error(1234.0, 150.0), "1234 ± 150");
        assert_eq!(with_error(0.0, 0.0), "0");
        assert_eq!([significant(78.345, 3), significant(-1.234e-7, 2)], ["78.3", "-1.2e-7"]);
    }
}
