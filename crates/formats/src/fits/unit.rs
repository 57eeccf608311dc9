//! The pixels or the columns under one header.

use std::fmt::Display;
use std::ops::Range;
use std::sync::PoisonError;

use fitsio_pure::hdu::{self, HduInfo};
use fitsio_pure::{bintable, image};
use ndarray::{Array2, ArrayD};

use super::{FitsFile, Header, read_at};
use crate::FormatError;

/// The most pixels in an image, which bounds what a compressed one may claim.
const MAX_PIXELS: usize = 1 << 30;
/// The pixels that are decoded at once: few enough to stay in the cache.
const CHUNK_PIXELS: usize = 1 << 15;

/// One header and its data.
#[derive(Clone, Copy)]
pub struct Hdu<'a> {
    pub(super) file: &'a FitsFile,
    pub(super) hdu: &'a hdu::Hdu,
}

impl Hdu<'_> {
    /// The keywords.
    pub fn header(&self) -> Header {
        Header::from_cards(self.hdu.cards.clone())
    }

    /// An error about one keyword.
    pub(crate) fn keyword_error(&self, keyword: &str, cause: impl Display) -> FormatError {
        FormatError::invalid_at(&self.file.path, format!("keyword {keyword}"), cause)
    }

    /// The value of a keyword that must be a number.
    pub fn require_number(&self, keyword: &str) -> Result<f64, FormatError> {
        self.header().number(keyword).ok_or_else(|| self.keyword_error(keyword, "it is missing or is not a number"))
    }

    /// The image's shape, slowest axis first, so that `NAXIS1` is last. Empty for a table.
    pub fn shape(&self) -> Vec<usize> {
        image::image_dimensions(self.hdu).unwrap_or_default().into_iter().rev().collect()
    }

    /// The pixels in the order of [`shape`](Self::shape), scaled by `BSCALE` and `BZERO`, with blanks as NaN.
    pub fn image(&self) -> Result<ArrayD<f64>, FormatError> {
        let shape = self.shape();
        self.check_pixels(&shape)?;
        self.check_tiles()?;
        let (bytes, hdu) = self.part(0..self.hdu.data_len)?;
        let pixels = image::read_image_physical(&bytes, &hdu).map_err(|error| self.data_error(error))?;
        ArrayD::from_shape_vec(shape, pixels).map_err(|error| self.data_error(error))
    }

    /// Whether the image is compressed in tiles, so that it can only be read whole.
    pub(crate) fn is_compressed(&self) -> bool {
        matches!(self.hdu.info, HduInfo::CompressedImage { .. })
    }

    /// The pixels along `NAXIS2` and `NAXIS1` of an uncompressed image, at one index over all its other axes.
    pub fn plane(&self, index: usize) -> Result<Array2<f64>, FormatError> {
        let (HduInfo::Primary { bitpix, naxes } | HduInfo::Image { bitpix, naxes }) = &self.hdu.info else {
            return Err(self.data_error("it is no uncompressed image"));
        };
        let [columns, rows, ..] = naxes[..] else { return Err(self.keyword_error("NAXIS", "a plane needs two axes")) };
        self.check_pixels(&[rows, columns])?;
        let (width, count) = (image::bytes_per_pixel(*bitpix).map_err(|error| self.data_error(error))?, rows * columns);
        let (mut pixels, end) = (Vec::with_capacity(count), (index + 1) * count);
        for start in (index * count..end).step_by(CHUNK_PIXELS) {
            let (bytes, hdu) = self.part(width * start..width * end.min(start + CHUNK_PIXELS))?;
            pixels.extend(image::read_image_physical(&bytes, &hdu).map_err(|error| self.data_error(error))?);
        }
        Array2::from_shape_vec((rows, columns), pixels).map_err(|error| self.data_error(error))
    }

    /// The names of a binary table's columns; an unnamed one has an empty name.
    pub fn column_names(&self) -> Result<Vec<String>, FormatError> {
        Ok(self.columns()?.into_iter().map(|column| column.name.unwrap_or_default()).collect())
    }

    /// A numeric column, counted from 0, scaled by `TSCAL` and `TZERO`, with `TNULL` as NaN. Rows of several values are
    /// joined.
    pub fn column(&self, index: usize) -> Result<Vec<f64>, FormatError> {
        use bintable::BinaryColumnType::{Byte, Double, Float, Int, Logical, Long, Short};
        let kind = self.columns()?.into_iter().nth(index).map(|column| column.col_type);
        if !matches!(kind, Some(Byte | Double | Float | Int | Logical | Long | Short)) {
            return Err(self.data_error(format!("column {} is missing or does not hold real numbers", index + 1)));
        }
        let stored = self.stored_column(index)?;
        let (scale, zero) = bintable::extract_column_scaling(&self.hdu.cards, index + 1);
        let null =
            self.header().number(&format!("TNULL{}", index + 1)).filter(|_| !matches!(kind, Some(Float | Double)));
        let physical = |value| if Some(value) == null { f64::NAN } else { zero + scale * value };
        Ok(bintable::apply_column_scaling(&stored, 1.0, 0.0).into_iter().map(physical).collect())
    }

    /// A column of strings, counted from 0.
    pub fn text_column(&self, index: usize) -> Result<Vec<String>, FormatError> {
        match self.stored_column(index)? {
            bintable::BinaryColumnData::Ascii(texts) => Ok(texts),
            _ => Err(self.data_error(format!("column {} does not hold text", index + 1))),
        }
    }

    pub(super) fn stored_column(&self, index: usize) -> Result<bintable::BinaryColumnData, FormatError> {
        self.columns()?;
        let (bytes, hdu) = self.part(0..self.hdu.data_len)?;
        bintable::read_binary_column(&bytes, &hdu, index).map_err(|error| self.data_error(error))
    }

    /// Some bytes of the data, with the unit as it would be if they were the whole file.
    fn part(&self, range: Range<usize>) -> Result<(Vec<u8>, hdu::Hdu), FormatError> {
        Ok((self.bytes(range.clone())?, hdu::Hdu { data_start: 0, data_len: range.len(), ..self.hdu.clone() }))
    }

    pub(super) fn bytes(&self, range: Range<usize>) -> Result<Vec<u8>, FormatError> {
        if range.end > self.hdu.data_len {
            return Err(self.data_error(format!("it has {} bytes, and no byte {}", self.hdu.data_len, range.end)));
        }
        let mut bytes = vec![0; range.len()];
        let mut source = self.file.source.lock().unwrap_or_else(PoisonError::into_inner);
        (read_at(&mut **source, self.hdu.data_start + range.start, &mut bytes))
            .map_err(|error| FormatError::read(&self.file.path, error))?;
        Ok(bytes)
    }

    pub(super) fn check_size(&self, shape: &[usize]) -> Result<(), FormatError> {
        if shape.iter().fold(1, |count: usize, &length| count.saturating_mul(length)) > MAX_PIXELS {
            return Err(self.data_error(format!("its shape {shape:?} is over the limit of {MAX_PIXELS} pixels")));
        }
        Ok(())
    }

    /// Unsigned 64-bit integers are stored less 2⁶³, which the library adds back in floats that lose their last digits.
    fn check_pixels(&self, shape: &[usize]) -> Result<(), FormatError> {
        if self.header().number("BZERO") == Some(2f64.powi(63)) {
            return Err(self.keyword_error("BZERO", "unsigned 64-bit pixels are not read; save them as floats"));
        }
        self.check_size(shape)
    }

    /// The library would leave missing tiles as zeros, and never get through Rice blocks of no length.
    fn check_tiles(&self) -> Result<(), FormatError> {
        let HduInfo::CompressedImage { znaxes, ztile, zcmptype, blocksize, naxis2: rows, .. } = &self.hdu.info else {
            return Ok(());
        };
        let along = |(&length, &tile): (&usize, &usize)| if tile == 0 { 1 } else { length.div_ceil(tile) };
        let tiles: usize = znaxes.iter().zip(ztile).map(along).product();
        if tiles != *rows {
            return Err(self.keyword_error("NAXIS2", format!("the image has {tiles} tiles, but its table {rows} rows")));
        }
        if zcmptype.starts_with("RICE") && !(1..=MAX_PIXELS).contains(blocksize) {
            return Err(self.keyword_error("ZVAL1", "it is not the length of a block"));
        }
        Ok(())
    }

    fn columns(&self) -> Result<Vec<bintable::BinaryColumnDescriptor>, FormatError> {
        let HduInfo::BinaryTable { tfields, naxis1, .. } = self.hdu.info else {
            return Err(self.data_error("it is not a binary table"));
        };
        let columns = bintable::parse_binary_table_columns(&self.hdu.cards, tfields).map_err(|e| self.data_error(e))?;
        if columns.iter().fold(0, |width: usize, column| width.saturating_add(column.byte_width)) > naxis1 {
            return Err(self.keyword_error("NAXIS1", "the columns are wider than a row"));
        }
        if naxis1 == 0 {
            return Err(self.keyword_error("NAXIS1", "the table's rows are empty"));
        }
        Ok(columns)
    }

    fn data_error(&self, cause: impl Display) -> FormatError {
        FormatError::invalid_at(&self.file.path, format!("data at byte {}", self.hdu.data_start), cause)
    }
}
