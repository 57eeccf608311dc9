//! Reading strings, and some rows of a dataset at a time.

use std::ops::Range;

use num_complex::Complex32;
use rust_hdf5::{DatatypeMessage, H5Dataset, HBool, Hdf5Error};

use super::Hdf5File;
use super::read::is_pair_of;
use crate::FormatError;

/// The first index and the count along each axis.
type Selection<'a> = (&'a [u64], &'a [u64]);

impl Hdf5File {
    /// A dataset of strings, without the spaces around each.
    pub(crate) fn texts(&self, name: &str) -> Result<Vec<String>, FormatError> {
        let texts = self.read(name, "text", |dataset, datatype| match datatype {
            DatatypeMessage::FixedString { .. } | DatatypeMessage::VarLenString { .. } => {
                dataset.read_strings_lossy().map(Some)
            }
            _ => Ok(None),
        })?;
        Ok(texts.iter().map(|text| text.trim().into()).collect())
    }

    /// Some rows of floats or integers, one after another.
    pub(crate) fn float_rows(&self, name: &str, rows: Range<usize>) -> Result<Vec<f64>, FormatError> {
        self.read_rows(name, rows, "real numbers", |dataset, datatype, (starts, counts)| {
            Ok(match datatype {
                DatatypeMessage::FloatingPoint { .. } => Some(dataset.read_numeric_slice_as(starts, counts)?),
                DatatypeMessage::FixedPoint { .. } => {
                    Some(dataset.read_numeric_slice_as::<i64>(starts, counts)?.iter().map(|&x| x as f64).collect())
                }
                _ => None,
            })
        })
    }

    /// Some rows of pairs of floats or of 32-bit integers.
    pub(crate) fn complex_rows(&self, name: &str, rows: Range<usize>) -> Result<Vec<Complex32>, FormatError> {
        self.read_rows(name, rows, "little-endian complex numbers", |dataset, datatype, (starts, counts)| {
            let narrow = || dataset.read_slice::<rust_hdf5::Complex32>(starts, counts).map(Vec::into_iter);
            Ok(if is_pair_of(datatype, DatatypeMessage::f32_type()) {
                Some(narrow()?.map(|z| Complex32::new(z.re, z.im)).collect())
            } else if is_pair_of(datatype, DatatypeMessage::i32_type()) {
                let integer = |part: f32| part.to_bits().cast_signed() as f32;
                Some(narrow()?.map(|z| Complex32::new(integer(z.re), integer(z.im))).collect())
            } else if is_pair_of(datatype, DatatypeMessage::f64_type()) {
                let values = dataset.read_slice::<rust_hdf5::Complex64>(starts, counts)?;
                Some(values.iter().map(|z| Complex32::new(z.re as f32, z.im as f32)).collect())
            } else {
                None
            })
        })
    }

    /// Some rows of booleans, or of any other bytes with 0 for false.
    pub(crate) fn flag_rows(&self, name: &str, rows: Range<usize>) -> Result<Vec<bool>, FormatError> {
        self.read_rows(name, rows, "booleans", |dataset, _, (starts, counts)| {
            let read = || Ok(dataset.read_slice::<HBool>(starts, counts)?.into_iter().map(bool::from).collect());
            (dataset.element_size() == 1).then(read).transpose()
        })
    }

    fn read_rows<T>(
        &self,
        name: &str,
        rows: Range<usize>,
        expected: &str,
        values: impl Fn(&H5Dataset, &DatatypeMessage, Selection<'_>) -> Result<Option<Vec<T>>, Hdf5Error>,
    ) -> Result<Vec<T>, FormatError> {
        let (dataset, shape) = self.dataset(name)?;
        if shape.first().is_none_or(|&length| length < rows.end) {
            return Err(self.error(name, format!("its shape {shape:?} has no row {}", rows.end)));
        }
        let (mut starts, mut counts) = (vec![0; shape.len()], shape.iter().map(|&n| n as u64).collect::<Vec<_>>());
        (starts[0], counts[0]) = (rows.start as u64, rows.len() as u64);
        self.typed(name, expected, &dataset, |datatype| values(&dataset, datatype, (&starts, &counts)))
    }
}
