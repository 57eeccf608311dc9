//! NumPy `.npy` arrays of real numbers, with any number of axes, in either byte order and either memory order.

use std::fs::File;
use std::io::{BufRead, BufReader, Seek};
use std::path::Path;

use ndarray::{ArrayBase, ArrayD, Data, Dimension, IxDyn, ShapeBuilder};
use ndarray_npy::npy::header::Header;
use ndarray_npy::{ReadableElement, WritableElement};

use crate::FormatError;

/// Reads a float32 or float64 array as `f64`, in row-major order.
pub fn read(path: &Path) -> Result<ArrayD<f64>, FormatError> {
    let file = NpyFile::open(path)?;
    if file.is_single { Ok(file.values::<f32>()?.mapv(f64::from)) } else { file.values() }
}

/// Reads a float32 or float64 array as `f32`, in row-major order.
pub fn read_f32(path: &Path) -> Result<ArrayD<f32>, FormatError> {
    let file = NpyFile::open(path)?;
    if file.is_single { file.values() } else { Ok(file.values::<f64>()?.mapv(|value| value as f32)) }
}

/// The array's shape, from its header alone. The file is checked to be as long as that shape needs.
pub fn shape(path: &Path) -> Result<Vec<usize>, FormatError> {
    Ok(NpyFile::open(path)?.header.shape)
}

/// Writes an array with its own element type.
pub fn write<S, D>(path: &Path, array: &ArrayBase<S, D>) -> Result<(), FormatError>
where
    S: Data<Elem: WritableElement>,
    D: Dimension,
{
    ndarray_npy::write_npy(path, array).map_err(|error| FormatError::write(path, std::io::Error::other(error)))
}

/// An open file whose header has been read and checked against its length.
struct NpyFile<'a> {
    path: &'a Path,
    reader: BufReader<File>,
    header: Header,
    is_single: bool,
}

impl<'a> NpyFile<'a> {
    fn open(path: &'a Path) -> Result<Self, FormatError> {
        let unreadable = |error| FormatError::read(path, error);
        let file = File::open(path).map_err(unreadable)?;
        let length = file.metadata().map_err(unreadable)?.len();
        let mut reader = BufReader::new(file);
        // From version 2 the header's length has 32 bits, and the library allocates that much before it reads.
        if let [0x93, _, _, _, _, _, 2 | 3, _, a, b, c, d, ..] = *reader.fill_buf().map_err(unreadable)?
            && u64::from(u32::from_le_bytes([a, b, c, d])) > length
        {
            return Err(FormatError::invalid(path, "truncated: the header is longer than the file"));
        }
        let header = Header::from_reader(&mut reader)
            .map_err(|error| FormatError::invalid(path, format!("not a .npy file, or a truncated one: {error}")))?;
        let is_single = match header.type_descriptor.as_string().map(String::as_str) {
            Some("<f4" | ">f4") => true,
            Some("<f8" | ">f8") => false,
            _ => {
                let found = &header.type_descriptor;
                let cause = format!("expected float32 or float64 values, found {found}; save it with astype(float)");
                return Err(FormatError::invalid(path, cause));
            }
        };
        let found = length.saturating_sub(reader.stream_position().map_err(unreadable)?);
        let element_bytes: u64 = if is_single { 4 } else { 8 };
        let needed = header.shape.iter().fold(element_bytes, |bytes, &axis| bytes.saturating_mul(axis as u64));
        if found != needed {
            let fault = if found < needed { "truncated" } else { "too long" };
            let cause = format!("{fault}: the shape {:?} needs {needed} bytes of data, found {found}", header.shape);
            return Err(FormatError::invalid(path, cause));
        }
        Ok(Self { path, reader, header, is_single })
    }

    fn values<T: ReadableElement + Clone>(self) -> Result<ArrayD<T>, FormatError> {
        let Self { path, reader, header, .. } = self;
        let count = header.shape.iter().fold(1_usize, |count, &axis| count.saturating_mul(axis));
        let values = T::read_to_end_exact_vec(reader, &header.type_descriptor, count)
            .map_err(|error| FormatError::invalid(path, error))?;
        let array = ArrayD::from_shape_vec(IxDyn(&header.shape).set_f(header.layout.is_fortran()), values)
            .map_err(|error| FormatError::invalid(path, error))?;
        Ok(if array.is_standard_layout() { array } else { array.as_standard_layout().into_owned() })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use ndarray::{Array3, array};

    #[test]
    fn a_column_major_float32_file_comes_back_row_major() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("box.npy");
        let original = Array3::from_shape_fn((2, 3, 4).f(), |(i, j, k)| (12 * i + 4 * j + k) as f32);
        write(&path, &original).unwrap();
        assert!(String::from_utf8_lossy(&std::fs::read(&path).unwrap()).contains("'fortran_order': True"));
        assert_eq!(shape(&path).unwrap(), [2, 3, 4]);
        assert_eq!(read(&path).unwrap().as_slice().unwrap(), (0..24).map(f64::from).collect::<Vec<_>>());
        assert_eq!(read_f32(&path).unwrap(), original.into_dyn());
    }

    #[test]
    fn every_truncation_and_other_types_are_refused() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("cut.npy");
        write(&path, &array![[1.0, 2.0], [3.0, 4.0]]).unwrap();
        let bytes = std::fs::read(&path).unwrap();
        for length in 0..bytes.len() {
            std::fs::write(&path, &bytes[..length]).unwrap();
            assert!(read(&path).unwrap_err().to_string().contains("truncated"));
        }
        write(&path, &array![1_i64, 2]).unwrap();
        assert!(read(&path).unwrap_err().to_string().contains("expected float32 or float64"));
    }
}
