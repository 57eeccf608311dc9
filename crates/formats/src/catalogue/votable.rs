//! The first table of a VOTable, written as `TABLEDATA`.

use std::path::Path;

use roxmltree::{Document, Node, ParsingOptions};
use spinflip_radio::source::Catalogue;

use super::sheet::{Sheet, heading};
use super::{at_line, columns, not_a_number};
use crate::FormatError;
use crate::quantity::Headings;
use crate::table::Column;

struct VoTable<'a> {
    path: &'a Path,
    fields: Vec<Node<'a, 'a>>,
    columns: Vec<Column>,
    rows: Vec<Node<'a, 'a>>,
}

fn children<'a>(parent: Node<'a, 'a>, tag: &'static str) -> impl Iterator<Item = Node<'a, 'a>> {
    parent.children().filter(move |node| node.tag_name().name() == tag)
}

pub(super) fn read(path: &Path, text: &str) -> Result<Catalogue, FormatError> {
    let document = Document::parse_with_options(text, ParsingOptions { allow_dtd: true, ..Default::default() })
        .map_err(|error| FormatError::invalid(path, format!("the XML is truncated or damaged: {error}")))?;
    let data = document.descendants().find(|node| node.tag_name().name() == "TABLEDATA");
    let Some((data, table)) = data.and_then(|data| Some((data, data.parent()?.parent()?))) else {
        return Err(FormatError::invalid(path, "the VOTable has no TABLEDATA; save a binary one as TABLEDATA or FITS"));
    };
    let fields: Vec<_> = children(table, "FIELD").collect();
    let column = |field: &Node<'_, '_>| heading(field.attribute("name").unwrap_or_default(), field.attribute("unit"));
    let sheet =
        VoTable { path, columns: fields.iter().map(column).collect(), fields, rows: children(data, "TR").collect() };
    for (row, &node) in sheet.rows.iter().enumerate() {
        let (cells, fields) = (children(node, "TD").count(), sheet.fields.len());
        if cells != fields {
            return Err(sheet.fault(row, &format!("has {cells} cells but the table has {fields} fields")));
        }
    }
    columns::read(&sheet)
}

impl VoTable<'_> {
    fn cells(&self, column: usize) -> impl Iterator<Item = &str> {
        self.rows
            .iter()
            .map(move |&row| children(row, "TD").nth(column).and_then(|cell| cell.text()).unwrap_or("").trim())
    }
}

impl Sheet for VoTable<'_> {
    fn headings(&self) -> Headings<'_> {
        Headings { path: self.path, columns: &self.columns }
    }

    fn values(&self, column: usize) -> Result<Vec<f64>, FormatError> {
        let null = children(self.fields[column], "VALUES").find_map(|values| values.attribute("null"));
        let value = |(row, text): (usize, &str)| {
            if text.is_empty() || Some(text) == null {
                return Ok(f64::NAN);
            }
            text.parse().map_err(|_| self.fault(row, &not_a_number(self.columns[column].name(), text)))
        };
        self.cells(column).enumerate().map(value).collect()
    }

    fn texts(&self, column: usize) -> Result<Vec<String>, FormatError> {
        Ok(self.cells(column).map(String::from).collect())
    }

    fn fault(&self, row: usize, cause: &str) -> FormatError {
        let node = self.rows[row];
        at_line(self.path, node.document().text_pos_at(node.range().start).row as usize, cause)
    }
}
