//! Writing: contiguous, little-endian and uncompressed, which every HDF5 reader opens.

use std::path::{Path, PathBuf};

use ndarray::ArrayViewD;
use num_complex::Complex64;
use rust_hdf5::{DatatypeMessage, H5File, H5Type, Hdf5Error};

use super::Attribute;
use crate::FormatError;

/// An HDF5 file being written. Make a group before its members, and end with [`finish`](Self::finish).
pub struct Hdf5Writer {
    pub(super) file: H5File,
    pub(super) path: PathBuf,
}

impl Hdf5Writer {
    /// Creates or replaces the file. It holds no time stamps, so equal contents give equal bytes.
    pub fn create(path: &Path) -> Result<Self, FormatError> {
        let file = H5File::options().no_locking().track_times(false).create(path).map_err(failure(path))?;
        Ok(Self { file, path: path.into() })
    }

    /// Makes a group with these attributes; `/` gives the root its attributes.
    pub fn group(&self, name: &str, attributes: &[(&str, Attribute)]) -> Result<(), FormatError> {
        let write = || {
            let group = if name == "/" { self.file.root_group() } else { self.file.create_group(name)? };
            attributes.iter().try_for_each(|(name, value)| match value {
                Attribute::Integers(values) if values.len() != 1 => group.set_attr_array_numeric(name, values),
                Attribute::Floats(values) if values.len() != 1 => group.set_attr_array_numeric(name, values),
                _ => {
                    let (datatype, bytes) = scalar(value);
                    group.set_attr_typed(name, datatype, bytes)
                }
            })
        };
        write().map_err(failure(&self.path))
    }

    /// Writes a dataset of floats.
    pub fn floats(
        &self,
        name: &str,
        values: ArrayViewD<f64>,
        attributes: &[(&str, Attribute)],
    ) -> Result<(), FormatError> {
        let values = values.as_standard_layout();
        self.dataset(name, values.shape(), values.as_slice().expect("the layout is standard"), attributes)
            .map_err(failure(&self.path))
    }

    /// Writes a dataset of complex numbers, as the compound `{r, i}` of h5py and PyTables.
    pub fn complex(
        &self,
        name: &str,
        values: ArrayViewD<Complex64>,
        attributes: &[(&str, Attribute)],
    ) -> Result<(), FormatError> {
        let values = values.as_standard_layout().map(|z| rust_hdf5::Complex64 { re: z.re, im: z.im });
        self.dataset(name, values.shape(), values.as_slice().expect("the layout is standard"), attributes)
            .map_err(failure(&self.path))
    }

    /// Completes the file.
    pub fn finish(self) -> Result<(), FormatError> {
        self.file.close_no_sync().map_err(failure(&self.path))
    }

    pub(super) fn dataset<T: H5Type>(
        &self,
        name: &str,
        shape: &[usize],
        values: &[T],
        attributes: &[(&str, Attribute)],
    ) -> Result<(), Hdf5Error> {
        let dataset = self.file.new_dataset::<T>().shape(wide(shape)).create(name)?;
        dataset.write_raw(values)?;
        attributes.iter().try_for_each(|(name, value)| match value {
            Attribute::Integers(values) if values.len() != 1 => {
                dataset.new_attr::<i64>().shape([values.len() as u64]).create(name)?.write_array(values)
            }
            Attribute::Floats(values) if values.len() != 1 => {
                dataset.new_attr::<f64>().shape([values.len() as u64]).create(name)?.write_array(values)
            }
            _ => {
                let (datatype, bytes) = scalar(value);
                dataset.set_attr_typed(name, datatype, bytes)
            }
        })
    }
}

/// The type and bytes of a string or of one number. PyTables needs strings of a fixed length, and would take a
/// terminating zero for a character.
fn scalar(value: &Attribute) -> (DatatypeMessage, Vec<u8>) {
    match value {
        Attribute::Text(text) => {
            let bytes = if text.is_empty() { vec![0] } else { text.as_bytes().into() };
            (DatatypeMessage::fixed_string_utf8(bytes.len() as u32), bytes)
        }
        Attribute::Integers(values) => (DatatypeMessage::i64_type(), values[0].to_le_bytes().into()),
        Attribute::Floats(values) => (DatatypeMessage::f64_type(), values[0].to_le_bytes().into()),
    }
}

pub(super) fn wide(shape: &[usize]) -> Vec<u64> {
    shape.iter().map(|&length| length as u64).collect()
}

pub(super) fn failure(path: &Path) -> impl Fn(Hdf5Error) -> FormatError {
    move |error| FormatError::write(path, if let Hdf5Error::Io(io) = error { io } else { std::io::Error::other(error) })
}

#[cfg(test)]
mod tests {
    #[test]
    fn strings_have_no_terminating_zero() {
        assert_eq!(super::scalar(&"RA---SIN".into()).1, b"RA---SIN");
    }
}
