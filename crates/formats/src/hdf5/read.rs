//! Reading. The library checks only an element's size, so every read here first checks its type.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::path::{Path, PathBuf};

use ndarray::ArrayD;
use num_complex::Complex64;
use rust_hdf5::{DatatypeMessage, H5Attribute, H5Dataset, H5File, Hdf5Error};

use super::Attribute;
use crate::FormatError;

/// The most elements in a dataset that is read whole.
const MAX_ELEMENTS: u64 = 1 << 30;
/// Above the best ratio of deflate, 1032.
const MAX_COMPRESSION: u64 = 2000;

/// Whether the file starts with HDF5's signature.
pub fn is_hdf5(path: &Path) -> bool {
    crate::recognise::has_signature(path, b"\x89HDF\r\n\x1a\n")
}

/// An HDF5 file open for reading.
pub struct Hdf5File {
    file: H5File,
    path: PathBuf,
    bytes: u64,
}

impl Hdf5File {
    /// Opens the file without locking it, since cluster file systems often refuse locks.
    pub fn open(path: &Path) -> Result<Self, FormatError> {
        let found = std::fs::File::open(path).and_then(|file| file.metadata());
        let bytes = found.map_err(|error| FormatError::read(path, error))?.len();
        let file = H5File::options().no_locking().open(path).map_err(|error| {
            let fault = if is_hdf5(path) { "the HDF5 file is truncated or damaged" } else { "not an HDF5 file" };
            FormatError::invalid(path, format!("{fault} ({error})"))
        })?;
        Ok(Self { file, path: path.into(), bytes })
    }

    /// The file's path.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// An error about one dataset.
    pub(crate) fn error(&self, dataset: &str, cause: impl Display) -> FormatError {
        FormatError::invalid_at(&self.path, format!("dataset {dataset}"), cause)
    }

    /// Whether a dataset has this path.
    pub fn has_dataset(&self, name: &str) -> bool {
        self.file.dataset(name).is_ok()
    }

    /// Whether a group has this path.
    pub fn has_group(&self, name: &str) -> bool {
        self.file.root_group().group(name).is_ok()
    }

    /// A dataset's shape, slowest axis first.
    pub fn shape(&self, name: &str) -> Result<Vec<usize>, FormatError> {
        Ok(self.dataset(name)?.1)
    }

    /// A dataset of floats or integers of any width.
    pub fn floats(&self, name: &str) -> Result<ArrayD<f64>, FormatError> {
        self.read(name, "real numbers", real_values)
    }

    /// A dataset of complex numbers as h5py and PyTables store them, or of real ones.
    pub fn complex(&self, name: &str) -> Result<ArrayD<Complex64>, FormatError> {
        self.read(name, "real or little-endian complex numbers", |dataset, datatype| {
            Ok(if is_pair_of(datatype, DatatypeMessage::f64_type()) {
                let values = dataset.read_raw::<rust_hdf5::Complex64>()?;
                Some(values.into_iter().map(|z| Complex64::new(z.re, z.im)).collect())
            } else if is_pair_of(datatype, DatatypeMessage::f32_type()) {
                let values = dataset.read_raw::<rust_hdf5::Complex32>()?;
                Some(values.into_iter().map(|z| Complex64::new(z.re.into(), z.im.into())).collect())
            } else {
                real_values(dataset, datatype)?.map(|values| values.into_iter().map(Into::into).collect())
            })
        })
    }

    /// The strings and numbers among the attributes of a dataset or group. Those of other types are left out.
    pub fn attributes(&self, object: &str) -> Result<BTreeMap<String, Attribute>, FormatError> {
        let collect = |names: Vec<String>, open: &dyn Fn(&str) -> Result<H5Attribute, Hdf5Error>| {
            let entry = |name: String| attribute_value(&open(&name).ok()?).map(|value| (name, value));
            names.into_iter().filter_map(entry).collect()
        };
        let found = match self.file.dataset(object) {
            Ok(dataset) => dataset.attr_names().map(|names| collect(names, &|name| dataset.attr(name))),
            Err(_) => (self.file.root_group().group(object))
                .and_then(|group| Ok(collect(group.attr_names()?, &|name| group.attr(name)))),
        };
        found.map_err(|error| FormatError::invalid_at(&self.path, format!("attributes of {object}"), error))
    }

    pub(super) fn dataset(&self, name: &str) -> Result<(H5Dataset, Vec<usize>), FormatError> {
        let opened = self.file.dataset(name).and_then(|dataset| Ok((dataset.shape()?, dataset)));
        match opened {
            Ok((shape, dataset)) => Ok((dataset, shape.into_iter().map(|length| length as usize).collect())),
            Err(Hdf5Error::NotFound(_)) => Err(self.error(name, "it is missing")),
            Err(error) => Err(self.error(name, unreadable(&error))),
        }
    }

    /// `values` gives `None` for a type that it does not read.
    pub(super) fn read<T>(
        &self,
        name: &str,
        expected: &str,
        values: impl Fn(&H5Dataset, &DatatypeMessage) -> Result<Option<Vec<T>>, Hdf5Error>,
    ) -> Result<ArrayD<T>, FormatError> {
        let (dataset, shape) = self.dataset(name)?;
        let count = shape.iter().fold(1, |count: u64, &length| count.saturating_mul(length as u64));
        if count > MAX_ELEMENTS {
            return Err(self.error(name, format!("its shape {shape:?} is over the limit of {MAX_ELEMENTS} elements")));
        }
        let ratio = if dataset.is_chunked() { MAX_COMPRESSION } else { 1 };
        if count.saturating_mul(dataset.element_size() as u64) > self.bytes.saturating_mul(ratio) {
            return Err(self.error(name, format!("the file is truncated: {} bytes cannot hold {shape:?}", self.bytes)));
        }
        let values = self.typed(name, expected, &dataset, |datatype| values(&dataset, datatype))?;
        ArrayD::from_shape_vec(shape, values).map_err(|error| self.error(name, error))
    }

    /// Runs a read that depends on the dataset's type, and words its failures.
    pub(super) fn typed<T>(
        &self,
        name: &str,
        expected: &str,
        dataset: &H5Dataset,
        values: impl Fn(&DatatypeMessage) -> Result<Option<T>, Hdf5Error>,
    ) -> Result<T, FormatError> {
        // A chunk is unpacked whole, however little of it is read.
        let chunk = dataset.chunk_dims().unwrap_or_default();
        let chunk_bytes =
            chunk.iter().fold(dataset.element_size() as u64, |bytes, &length| bytes.saturating_mul(length));
        if chunk_bytes > self.bytes.saturating_mul(MAX_COMPRESSION) {
            return Err(
                self.error(name, format!("the file is damaged: {} bytes hold no chunk of {chunk:?}", self.bytes))
            );
        }
        (dataset.datatype().and_then(|datatype| values(&datatype)))
            .map_err(|error| self.error(name, unreadable(&error)))?
            .ok_or_else(|| self.error(name, format!("it does not hold {expected}")))
    }
}

fn unreadable(error: &Hdf5Error) -> String {
    match error.to_string() {
        cause if cause.contains("unsupported") => {
            format!("it is damaged, or stored in a way that is not read; `h5repack -f GZIP=1` converts it ({cause})")
        }
        cause => format!("the file is truncated or damaged ({cause})"),
    }
}

/// Whether the type is a real part followed by an imaginary one, each of the type `part`.
pub(super) fn is_pair_of(datatype: &DatatypeMessage, part: DatatypeMessage) -> bool {
    let DatatypeMessage::Compound { size, members } = datatype else { return false };
    let (width, layout) = (part.element_size(), members.iter().map(|member| (member.offset, &member.datatype)));
    let named = matches!(members.first().map(|member| member.name.as_str()), Some("r" | "re" | "real"));
    named && *size == 2 * width && layout.eq([(0, &part), (width, &part)])
}

fn real_values(dataset: &H5Dataset, datatype: &DatatypeMessage) -> Result<Option<Vec<f64>>, Hdf5Error> {
    Ok(match datatype {
        DatatypeMessage::FloatingPoint { .. } => Some(dataset.read_numeric_as()?),
        DatatypeMessage::FixedPoint { .. } => {
            Some(dataset.read_numeric_as::<i64>()?.into_iter().map(|value| value as f64).collect())
        }
        _ => None,
    })
}

fn attribute_value(attribute: &H5Attribute) -> Option<Attribute> {
    match attribute.datatype().ok()? {
        DatatypeMessage::FloatingPoint { .. } => attribute.read_numeric_as().ok().map(Attribute::Floats),
        DatatypeMessage::FixedPoint { .. } => attribute.read_numeric_as().ok().map(Attribute::Integers),
        DatatypeMessage::FixedString { .. } | DatatypeMessage::VarLenString { .. } => {
            attribute.read_strings_lossy().ok()?.into_iter().next().map(Attribute::Text)
        }
        _ => None,
    }
}
