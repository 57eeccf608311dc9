//! Writing one image or one table to a file.

use std::fs::File;
use std::io::Write;
use std::path::Path;

use fitsio_pure::bintable::{self, BinaryColumnData, BinaryColumnDescriptor, BinaryColumnType};
use fitsio_pure::header::serialize_header;
use fitsio_pure::image_writer::ImageWriter;
use ndarray::ArrayViewD;

use super::Header;
use crate::FormatError;

/// How wide the stored floats are.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Precision {
    /// 32 bits.
    Single,
    /// 64 bits.
    Double,
}

/// Writes `pixels` as the primary image. Their last axis becomes `NAXIS1`.
pub fn write_image(
    path: &Path,
    header: &Header,
    pixels: ArrayViewD<impl Copy + Into<f64>>,
    precision: Precision,
) -> Result<(), FormatError> {
    let axes: Vec<usize> = pixels.shape().iter().rev().copied().collect();
    write_file(path, |file| {
        let bitpix = if precision == Precision::Single { -32 } else { -64 };
        let mut writer = ImageWriter::primary(file, bitpix, &axes, &header.cards)?;
        for row in pixels.rows() {
            let row = (0..row.len()).map(|column| -> f64 { row[column].into() });
            match precision {
                Precision::Single => writer.write_iter(row.map(|pixel| pixel as f32))?,
                Precision::Double => writer.write_iter(row)?,
            }
        }
        writer.finish().map(drop)
    })
}

/// Writes equally long named columns of 64-bit floats as a binary table, with `header` on its extension.
pub fn write_table(path: &Path, header: &Header, columns: &[(&str, &[f64])]) -> Result<(), FormatError> {
    let rows = columns.first().map_or(0, |(_, values)| values.len());
    let describe = |&(name, _): &(&str, _)| BinaryColumnDescriptor {
        name: Some(name.into()),
        repeat: 1,
        col_type: BinaryColumnType::Double,
        byte_width: 8,
        tdim: None,
    };
    let descriptors: Vec<_> = columns.iter().map(describe).collect();
    let data: Vec<_> = columns.iter().map(|(_, values)| BinaryColumnData::Double(values.to_vec())).collect();
    write_file(path, |file| {
        let mut cards = bintable::build_binary_table_cards(&descriptors, rows, 0)?;
        cards.extend_from_slice(&header.cards);
        let mut file = ImageWriter::primary(file, 8, &[], &[])?.finish()?;
        file.write_all(&serialize_header(&cards)?)?;
        Ok(file.write_all(&bintable::serialize_binary_table(&descriptors, &data, rows)?)?)
    })
}

fn write_file(path: &Path, fill: impl FnOnce(File) -> fitsio_pure::Result<()>) -> Result<(), FormatError> {
    File::create(path).map_err(Into::into).and_then(fill).map_err(failure(path))
}

pub(super) fn failure(path: &Path) -> impl Fn(fitsio_pure::Error) -> FormatError {
    move |error| {
        FormatError::write(path, if let fitsio_pure::Error::Io(io) = error { io } else { std::io::Error::other(error) })
    }
}
