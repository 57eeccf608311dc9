//! Reading strings, and some rows of a dataset at a time.

use std::ops::Range;

use num_complex::Complex32;
use rust_hdf5::{DatatypeMessage, H5Dataset, HBool, Hdf5Error};

use super::Hdf5File;
use super::read::is_pair_of;
use crate::FormatError;

/// The first index and the count along each axis.
type Selection<'a> = (&'a [u64], &'a [u64]);
type Values<T> = Result<Option<Vec<T>>, Hdf5Error>;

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
        let (dataset, starts, counts) = self.select(name, rows)?;
        self.typed(name, f64::NAME, &dataset, |datatype| f64::read(&dataset, datatype, (&starts, &counts)))
    }

    /// Some rows, one after another, at each of these indices along the last axis.
    pub(crate) fn planes<T: Element>(
        &self,
        name: &str,
        rows: Range<usize>,
        indices: &[usize],
    ) -> Result<Vec<Vec<T>>, FormatError> {
        let (dataset, mut starts, mut counts) = self.select(name, rows)?;
        let read = |starts: &[u64], counts: &[u64]| {
            self.typed(name, T::NAME, &dataset, |datatype| T::read(&dataset, datatype, (starts, counts)))
        };
        let last = counts.len() - 1;
        // h5py's chunks mostly hold one index, and those of the others need not be unpacked.
        if counts[last] == 1 || dataset.chunk_dims().is_some_and(|chunk| chunk.get(last) == Some(&1)) {
            counts[last] = 1;
            let plane = |&index: &usize| {
                starts[last] = index as u64;
                read(&starts, &counts)
            };
            return indices.iter().map(plane).collect();
        }
        let all = read(&starts, &counts)?;
        let plane = |&index: &usize| all.chunks_exact(counts[last] as usize).map(|each| each[index]).collect();
        Ok(indices.iter().map(plane).collect())
    }

    /// The dataset, and the first index and the count along each axis.
    fn select(&self, name: &str, rows: Range<usize>) -> Result<(H5Dataset, Vec<u64>, Vec<u64>), FormatError> {
        let (dataset, shape) = self.dataset(name)?;
        if shape.first().is_none_or(|&length| length < rows.end) {
            return Err(self.error(name, format!("its shape {shape:?} has no row {}", rows.end)));
        }
        let (mut starts, mut counts) = (vec![0; shape.len()], shape.iter().map(|&n| n as u64).collect::<Vec<_>>());
        (starts[0], counts[0]) = (rows.start as u64, rows.len() as u64);
        Ok((dataset, starts, counts))
    }
}

/// What the elements of a dataset are read as.
pub(crate) trait Element: Copy {
    const NAME: &str;

    /// `None` for a type that cannot be read as this one.
    fn read(dataset: &H5Dataset, datatype: &DatatypeMessage, selection: Selection<'_>) -> Values<Self>;
}

/// From floats or integers.
impl Element for f64 {
    const NAME: &str = "real numbers";

    fn read(dataset: &H5Dataset, datatype: &DatatypeMessage, (starts, counts): Selection<'_>) -> Values<Self> {
        Ok(match datatype {
            DatatypeMessage::FloatingPoint { .. } => Some(dataset.read_numeric_slice_as(starts, counts)?),
            DatatypeMessage::FixedPoint { .. } => {
                Some(dataset.read_numeric_slice_as::<i64>(starts, counts)?.into_iter().map(|x| x as f64).collect())
            }
            _ => None,
        })
    }
}

impl Element for f32 {
    const NAME: &str = f64::NAME;

    fn read(dataset: &H5Dataset, datatype: &DatatypeMessage, selection: Selection<'_>) -> Values<Self> {
        if *datatype == DatatypeMessage::f32_type() {
            return dataset.read_slice(selection.0, selection.1).map(Some);
        }
        Ok(f64::read(dataset, datatype, selection)?.map(|wide| wide.iter().map(|&x| x as f32).collect()))
    }
}

/// From pairs of floats or of 32-bit integers.
impl Element for Complex32 {
    const NAME: &str = "little-endian complex numbers";

    fn read(dataset: &H5Dataset, datatype: &DatatypeMessage, (starts, counts): Selection<'_>) -> Values<Self> {
        let narrow = || dataset.read_slice::<rust_hdf5::Complex32>(starts, counts).map(Vec::into_iter);
        Ok(if is_pair_of(datatype, DatatypeMessage::f32_type()) {
            Some(narrow()?.map(|z| Self::new(z.re, z.im)).collect())
        } else if is_pair_of(datatype, DatatypeMessage::i32_type()) {
            let integer = |part: f32| part.to_bits().cast_signed() as f32;
            Some(narrow()?.map(|z| Self::new(integer(z.re), integer(z.im))).collect())
        } else if is_pair_of(datatype, DatatypeMessage::f64_type()) {
            let values = dataset.read_slice::<rust_hdf5::Complex64>(starts, counts)?;
            Some(values.iter().map(|z| Self::new(z.re as f32, z.im as f32)).collect())
        } else {
            None
        })
    }
}

/// From booleans, or from any other bytes with 0 for false.
impl Element for bool {
    const NAME: &str = "booleans";

    fn read(dataset: &H5Dataset, _: &DatatypeMessage, (starts, counts): Selection<'_>) -> Values<Self> {
        let read = || Ok(dataset.read_slice::<HBool>(starts, counts)?.into_iter().map(bool::from).collect());
        (dataset.element_size() == 1).then(read).transpose()
    }
}
