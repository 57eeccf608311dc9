//! HDF5 files as named arrays and attributes. No other module touches the library behind it.
//!
//! Objects are named by their path, such as `/ft_cube/data`; the root group is `/`.

mod read;
#[cfg(feature = "visibility")]
mod slice;
#[cfg(feature = "visibility")]
mod stream;
mod write;

pub use read::{Hdf5File, is_hdf5};
#[cfg(feature = "visibility")]
pub(crate) use stream::{Complex32, HBool, Rows};
pub use write::Hdf5Writer;

/// The value of an attribute.
#[derive(Clone, Debug, PartialEq)]
pub enum Attribute {
    /// A string.
    Text(String),
    /// One or more integers. One is written as a scalar.
    Integers(Vec<i64>),
    /// One or more floats. One is written as a scalar.
    Floats(Vec<f64>),
}

impl Attribute {
    /// The string, if this is one.
    pub fn text(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// The numbers; none for a string.
    pub fn numbers(&self) -> Vec<f64> {
        match self {
            Self::Text(_) => Vec::new(),
            Self::Integers(values) => values.iter().map(|&value| value as f64).collect(),
            Self::Floats(values) => values.clone(),
        }
    }

    /// The number, if this is exactly one.
    pub fn number(&self) -> Option<f64> {
        if let [value] = self.numbers()[..] { Some(value) } else { None }
    }
}

impl From<&str> for Attribute {
    fn from(text: &str) -> Self {
        Self::Text(text.into())
    }
}

impl From<i64> for Attribute {
    fn from(value: i64) -> Self {
        Self::Integers(vec![value])
    }
}

impl From<f64> for Attribute {
    fn from(value: f64) -> Self {
        Self::Floats(vec![value])
    }
}

#[cfg(test)]
mod tests {
    use ndarray::array;
    use num_complex::Complex64;

    use super::*;

    /// h5py 3.16 and hdf5plugin 7.1 wrote the file.
    #[test]
    fn the_compressions_of_pyuvdata_are_unpacked() {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, include_bytes!("filters.h5")).unwrap();
        for name in ["bitshuffle", "lzf"] {
            let values = Hdf5File::open(file.path()).unwrap().floats(name).unwrap();
            assert!(values.into_iter().eq((0..64).map(|index| f64::from(index % 9))), "{name}");
        }
    }

    #[test]
    fn arrays_and_attributes_round_trip_and_types_are_checked() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file.h5");
        let real = array![[1.0, 2.0, 3.0], [4.0, 5.0, 6.5]];
        let complex = array![Complex64::new(1.0, -2.0)];
        let attributes = [("name", "é".into()), ("n", 4.into()), ("x", Attribute::Floats(vec![0.5, 1.5]))];
        let writer = Hdf5Writer::create(&path).unwrap();
        writer.group("/group", &attributes).unwrap();
        writer.floats("/group/real", real.t().into_dyn(), &attributes).unwrap();
        writer.complex("/complex", complex.view().into_dyn(), &[]).unwrap();
        writer.finish().unwrap();

        let file = Hdf5File::open(&path).unwrap();
        assert!(
            is_hdf5(&path) && file.has_group("/group") && !file.has_group("/complex") && file.has_dataset("/complex")
        );
        assert_eq!(file.floats("/group/real").unwrap(), real.t().into_dyn());
        assert_eq!(file.complex("/complex").unwrap(), complex.into_dyn());
        for object in ["/group", "/group/real"] {
            let found = file.attributes(object).unwrap();
            assert!(attributes.iter().all(|(name, value)| found[*name] == *value), "{found:?}");
        }
        assert!(file.floats("/complex").unwrap_err().to_string().contains("dataset /complex"));
        assert!(file.floats("/absent").unwrap_err().to_string().contains("missing"));
    }
}
