//! Datasets of any plain type, written whole or some rows at a time.

use std::path::PathBuf;

pub(crate) use rust_hdf5::{Complex32, HBool};
use rust_hdf5::{DatatypeMessage, FillTime, H5Dataset, H5Type};

use super::Hdf5Writer;
use super::write::{failure, wide};
use crate::FormatError;

/// A dataset that is filled in order along its first axis.
pub(crate) struct Rows {
    dataset: H5Dataset,
    shape: Vec<u64>,
    written: u64,
    path: PathBuf,
}

impl Rows {
    /// Writes the next rows, which are given one after another.
    pub fn append<T: H5Type>(&mut self, values: &[T]) -> Result<(), FormatError> {
        let (mut starts, mut counts) = (vec![0; self.shape.len()], self.shape.clone());
        (starts[0], counts[0]) = (self.written, values.len() as u64 / self.shape[1..].iter().product::<u64>());
        self.written += counts[0];
        self.dataset.write_slice(&starts, &counts, values).map_err(failure(&self.path))
    }
}

impl Hdf5Writer {
    /// Makes a dataset to be filled later.
    pub(crate) fn rows<T: H5Type>(&self, name: &str, shape: &[usize]) -> Result<Rows, FormatError> {
        let dataset = self.file.new_dataset::<T>().shape(wide(shape)).fill_time(FillTime::Never).create(name);
        Ok(Rows {
            dataset: dataset.map_err(failure(&self.path))?,
            shape: wide(shape),
            written: 0,
            path: self.path.clone(),
        })
    }

    /// Writes a dataset whole. An empty shape makes a scalar.
    pub(crate) fn values<T: H5Type>(&self, name: &str, shape: &[usize], values: &[T]) -> Result<(), FormatError> {
        self.dataset(name, shape, values, &[]).map_err(failure(&self.path))
    }

    /// Writes strings of one fixed length, marked as ASCII where they are, as UVH5 asks. An empty shape makes a scalar.
    pub(crate) fn strings(&self, name: &str, shape: &[usize], texts: &[&str]) -> Result<(), FormatError> {
        let width = texts.iter().map(|text| text.len()).max().unwrap_or(0) + 1;
        let bytes: Vec<u8> =
            texts.iter().flat_map(|text| text.bytes().chain(std::iter::repeat(0)).take(width)).collect();
        let string = if bytes.is_ascii() { DatatypeMessage::fixed_string } else { DatatypeMessage::fixed_string_utf8 };
        let builder = self.file.new_dataset::<u8>().datatype(string(width as u32));
        let dataset = builder.shape(wide(shape)).create(name);
        dataset.and_then(|dataset| dataset.write_raw_bytes(&bytes)).map_err(failure(&self.path))
    }
}
