//! Writing random groups of 32-bit floats, followed by one table.

use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};

use fitsio_pure::bintable::{self, BinaryColumnData, BinaryColumnDescriptor, BinaryColumnType};
use fitsio_pure::groups::{GroupParam, GroupsWriter};
use fitsio_pure::header::serialize_header;

use super::header::{Header, printable};
use super::write::failure;
use crate::FormatError;

/// A column of a binary table.
pub(crate) enum Column {
    Text(Vec<String>),
    Integer(Vec<i32>),
    Single(Vec<f32>),
    Triple(Vec<[f64; 3]>),
}

impl Column {
    fn encode(self, name: &str) -> (BinaryColumnDescriptor, BinaryColumnData) {
        let (col_type, repeat, bytes, data) = match self {
            Self::Text(texts) => {
                let texts: Vec<String> = texts.iter().map(|text| printable(text)).collect();
                let width = texts.iter().map(String::len).fold(1, usize::max);
                (BinaryColumnType::Ascii, width, 1, BinaryColumnData::Ascii(texts))
            }
            Self::Integer(values) => (BinaryColumnType::Int, 1, 4, BinaryColumnData::Int(values)),
            Self::Single(values) => (BinaryColumnType::Float, 1, 4, BinaryColumnData::Float(values)),
            Self::Triple(values) => (BinaryColumnType::Double, 3, 8, BinaryColumnData::Double(values.into_flattened())),
        };
        (
            BinaryColumnDescriptor {
                name: Some(name.into()),
                repeat,
                col_type,
                byte_width: repeat * bytes,
                tdim: None,
            },
            data,
        )
    }
}

/// A file of random groups being written.
pub(crate) struct GroupsFile {
    writer: GroupsWriter<File>,
    path: PathBuf,
}

impl GroupsFile {
    /// Starts `count` groups. `axes` come fastest first, and each parameter is a name and its zero point.
    pub fn create(
        path: &Path,
        header: &Header,
        axes: &[usize],
        parameters: &[(&str, f64)],
        count: usize,
    ) -> Result<Self, FormatError> {
        let parameters: Vec<_> =
            parameters.iter().map(|&(name, zero)| GroupParam::new(name).with_scale(1.0).with_zero(zero)).collect();
        let file = File::create(path).map_err(|error| FormatError::write(path, error))?;
        let writer = GroupsWriter::new(file, -32, axes, &parameters, count, &header.cards).map_err(failure(path))?;
        Ok(Self { writer, path: path.into() })
    }

    /// Writes whole groups: the parameters of each, then its data.
    pub fn write(&mut self, values: &[f32]) -> Result<(), FormatError> {
        self.writer.write_group(values).map_err(failure(&self.path))
    }

    /// Ends the groups, and adds a table of `rows` rows.
    pub fn finish(self, header: &Header, rows: usize, columns: Vec<(&str, Column)>) -> Result<(), FormatError> {
        let (descriptors, data): (Vec<_>, Vec<_>) =
            columns.into_iter().map(|(name, column)| column.encode(name)).unzip();
        let write = || {
            let mut cards = bintable::build_binary_table_cards(&descriptors, rows, 0)?;
            cards.extend_from_slice(&header.cards);
            let mut file = self.writer.finish()?;
            file.write_all(&serialize_header(&cards)?)?;
            Ok(file.write_all(&bintable::serialize_binary_table(&descriptors, &data, rows)?)?)
        };
        write().map_err(failure(&self.path))
    }
}
