//! WSClean's source lists, and the LOFAR sky models whose format they share.

use std::f64::consts::LN_10;
use std::path::Path;

use spinflip_radio::source::{Catalogue, Source, Spectrum};

use super::angles::angle_deg;
use super::{add, at_line, not_a_number};
use crate::FormatError;
use crate::table::records::{Records, strip_comments};
use crate::table::shorten;

/// The number and the fields, in lower case, of the line `Format = a, b` or `# (a, b) = format`.
pub(super) fn format_line(text: &str) -> Option<(usize, String)> {
    (1..).zip(text.lines()).take(100).find_map(|(number, line)| {
        let line = line.trim_start_matches(['#', ' ']).trim_end().to_lowercase();
        let leading = line.strip_prefix("format").and_then(|rest| rest.trim_start().strip_prefix('='));
        let fields = leading.or_else(|| line.strip_suffix("format")?.trim_end().strip_suffix('='))?;
        fields.contains("dec").then(|| (number, fields.trim_matches(['(', ')', ' ']).into()))
    })
}

pub(super) fn read(path: &Path, text: &str) -> Result<Catalogue, FormatError> {
    let text = join_lists(text);
    let (format_at, format) = format_line(&text).ok_or_else(|| FormatError::invalid(path, "has no `Format` line"))?;
    let fields: Vec<_> = (format.split(',').map(|field| field.split_once('=').unwrap_or((field, ""))))
        .map(|(name, default)| (name.trim(), default.trim_matches(['\'', '"', ' '])))
        .collect();
    let records = Records::split(&strip_comments(&text).0, b',');
    let mut catalogue = Catalogue::default();
    for record in (0..records.len()).filter(|&record| records.line(record) > format_at) {
        let row = Row { fields: &fields, cells: records.cells(record).collect() };
        let fault = |cause: &str| at_line(path, records.line(record), cause);
        if records.filled_width(record) > fields.len() {
            return Err(fault(&format!("has {} cells but the format has {}", row.cells.len(), fields.len())));
        }
        let is_patch = ["name", "type", "i"].map(|name| row.text(name)) == [""; 3] && !row.text("patch").is_empty();
        if !is_patch {
            add(&mut catalogue, row.source().map_err(|cause| fault(&cause))?).map_err(fault)?;
        }
    }
    if catalogue == Catalogue::default() {
        return Err(FormatError::invalid(path, "holds no sources"));
    }
    Ok(catalogue)
}

/// Makes each list in brackets one cell.
fn join_lists(text: &str) -> String {
    let mut is_inside = false;
    let join = |c| {
        is_inside = c == '[' || (is_inside && !matches!(c, ']' | '\n'));
        if is_inside && c == ',' { ' ' } else { c }
    };
    text.chars().map(join).collect()
}

struct Row<'a> {
    /// Each field's name and default.
    fields: &'a [(&'a str, &'a str)],
    cells: Vec<&'a str>,
}

impl Row<'_> {
    fn text(&self, name: &str) -> &str {
        let Some(column) = self.fields.iter().position(|field| field.0.eq_ignore_ascii_case(name)) else { return "" };
        self.cells.get(column).filter(|cell| !cell.is_empty()).unwrap_or(&self.fields[column].1)
    }

    fn number(&self, name: &str, default: Option<f64>) -> Result<f64, String> {
        let text = self.text(name);
        text.parse().ok().or(default.filter(|_| text.is_empty())).ok_or_else(|| not_a_number(name, text))
    }

    fn angle_deg(&self, name: &str, colon_unit_deg: f64, example: &str) -> Result<f64, String> {
        let text = self.text(name);
        angle_deg(text, colon_unit_deg)
            .ok_or_else(|| format!("expected an angle such as {example} for `{name}`, found `{}`", shorten(text)))
    }

    fn source(&self) -> Result<Source, String> {
        let (ra_deg, dec_deg) = (self.angle_deg("Ra", 15.0, "23:59:30.5")?, self.angle_deg("Dec", 1.0, "-30.15.20.5")?);
        let source = Source::point(ra_deg, dec_deg, self.spectrum()?);
        match self.text("Type").to_lowercase().as_str() {
            "point" => Ok(source),
            "gaussian" => Ok(source.with_shape(
                self.number("MajorAxis", None)?,
                self.number("MinorAxis", None)?,
                self.number("Orientation", Some(0.0))?,
            )),
            _ => Err(format!("expected the type POINT or GAUSSIAN, found `{}`", shorten(self.text("Type")))),
        }
    }

    fn spectrum(&self) -> Result<Spectrum, String> {
        let (flux_jy, list) = (self.number("I", None)?, self.text("SpectralIndex"));
        let malformed = || format!("expected a list such as [-0.7,0.1] for `SpectralIndex`, found `{}`", shorten(list));
        let terms = list.strip_prefix('[').map_or(Some(list), |rest| rest.strip_suffix(']')).ok_or_else(malformed)?;
        let terms: Vec<f64> =
            terms.split_whitespace().map(str::parse).collect::<Result<_, _>>().map_err(|_| malformed())?;
        let reference_hz = self.number("ReferenceFrequency", terms.is_empty().then_some(0.0))?;
        match self.text("LogarithmicSI").to_lowercase().as_str() {
            "false" if !terms.is_empty() => Ok(Spectrum::Polynomial { flux_jy, reference_hz, terms_jy: terms }),
            "true" | "false" | "" => {
                // The file's polynomial is in logarithms to base 10.
                let terms = (0..).zip(terms).map(|(order, term)| term / LN_10.powi(order)).collect();
                Ok(Spectrum::PowerLaw { flux_jy, reference_hz, terms })
            }
            other => Err(format!("expected true or false for `LogarithmicSI`, found `{}`", shorten(other))),
        }
    }
}
