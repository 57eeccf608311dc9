//! FITS files as headers, images and binary-table columns. No other module touches the library behind it.

#[cfg(feature = "visibility")]
mod groups;
mod header;
#[cfg(feature = "visibility")]
mod read_groups;
mod write;

#[cfg(feature = "visibility")]
pub(crate) use groups::{Column, GroupsFile};
pub use header::Header;
#[cfg(feature = "visibility")]
pub(crate) use read_groups::Groups;
pub use write::{Precision, write_image, write_table};

use std::fmt::Display;
use std::fs::File;
use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use fitsio_pure::hdu::{self, HduInfo};
use fitsio_pure::{bintable, gzip, image};
use ndarray::{Array2, ArrayD};

use crate::FormatError;

/// The most pixels in an image, which bounds what a compressed one may claim.
const MAX_PIXELS: usize = 1 << 30;
/// The pixels that are decoded at once: few enough to stay in the cache.
const CHUNK_PIXELS: usize = 1 << 15;
const SIGNATURE: &[u8; 8] = b"SIMPLE  ";

/// Whether the file starts as an uncompressed FITS file does.
pub fn is_fits(path: &Path) -> bool {
    let mut start = [0; 8];
    File::open(path).and_then(|mut file| file.read_exact(&mut start)).is_ok() && start == *SIGNATURE
}

trait Source: Read + Seek + Send {}
impl<T: Read + Seek + Send> Source for T {}

/// A FITS file, whose data are read when they are asked for. A gzipped one is held in memory.
pub struct FitsFile {
    path: PathBuf,
    source: Mutex<Box<dyn Source>>,
    hdus: Vec<hdu::Hdu>,
}

impl FitsFile {
    /// Opens the file and reads its headers.
    pub fn open(path: &Path) -> Result<Self, FormatError> {
        let damaged = |error| FormatError::invalid(path, format!("the FITS file is truncated or damaged ({error})"));
        let unreadable = |error| FormatError::read(path, error);
        let (mut file, mut start) = (File::open(path).map_err(unreadable)?, Vec::new());
        (&mut file).take(SIGNATURE.len() as u64).read_to_end(&mut start).map_err(unreadable)?;
        let mut source: Box<dyn Source> = if gzip::is_gzip(&start) {
            let bytes = gzip::decompress(&std::fs::read(path).map_err(unreadable)?).map_err(damaged)?;
            start = bytes.iter().take(SIGNATURE.len()).copied().collect();
            Box::new(Cursor::new(bytes))
        } else {
            Box::new(file)
        };
        if start != SIGNATURE {
            return Err(FormatError::invalid(path, "not a FITS file: it does not start with SIMPLE"));
        }
        let length = source.seek(SeekFrom::End(0)).map_err(unreadable)?;
        let read_block = |offset, block: &mut [u8]| Ok(read_at(&mut *source, offset, block)?);
        let hdus = hdu::parse_fits_headers(length as usize, read_block).map_err(damaged)?.hdus;
        Ok(Self { path: path.into(), source: source.into(), hdus })
    }

    /// The first header and data unit that holds pixels.
    pub fn first_image(&self) -> Result<Hdu<'_>, FormatError> {
        let found = self.hdus().find(|unit| !unit.shape().is_empty() && !unit.shape().contains(&0));
        found.ok_or_else(|| FormatError::invalid(&self.path, "the FITS file holds no image"))
    }

    /// The first binary table.
    pub fn first_table(&self) -> Result<Hdu<'_>, FormatError> {
        let found = self.hdus().find(|unit| matches!(unit.hdu.info, HduInfo::BinaryTable { .. }));
        found.ok_or_else(|| FormatError::invalid(&self.path, "the FITS file holds no binary table"))
    }

    /// Every header and data unit, the primary one first.
    pub fn hdus(&self) -> impl Iterator<Item = Hdu<'_>> {
        self.hdus.iter().map(|hdu| Hdu { file: self, hdu })
    }
}

fn read_at(source: &mut dyn Source, offset: usize, bytes: &mut [u8]) -> io::Result<()> {
    source.seek(SeekFrom::Start(offset as u64))?;
    source.read_exact(bytes)
}

/// One header and its data.
#[derive(Clone, Copy)]
pub struct Hdu<'a> {
    file: &'a FitsFile,
    hdu: &'a hdu::Hdu,
}

impl Hdu<'_> {
    /// The keywords.
    pub fn header(&self) -> Header {
        Header::from_cards(self.hdu.cards.clone())
    }

    /// An error about one keyword.
    pub fn keyword_error(&self, keyword: &str, cause: impl Display) -> FormatError {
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
        self.check_size(&shape)?;
        let (bytes, hdu) = self.part(0..self.hdu.data_len)?;
        let pixels = image::read_image_physical(&bytes, &hdu).map_err(|error| self.data_error(error))?;
        ArrayD::from_shape_vec(shape, pixels).map_err(|error| self.data_error(error))
    }

    /// Whether the image is compressed in tiles, so that it can only be read whole.
    pub fn is_compressed(&self) -> bool {
        matches!(self.hdu.info, HduInfo::CompressedImage { .. })
    }

    /// The pixels along `NAXIS2` and `NAXIS1` of an uncompressed image, at one index over all its other axes.
    pub fn plane(&self, index: usize) -> Result<Array2<f64>, FormatError> {
        let (HduInfo::Primary { bitpix, naxes } | HduInfo::Image { bitpix, naxes }) = &self.hdu.info else {
            return Err(self.data_error("it is no uncompressed image"));
        };
        let [columns, rows, ..] = naxes[..] else { return Err(self.keyword_error("NAXIS", "a plane needs two axes")) };
        self.check_size(&[rows, columns])?;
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

    /// A numeric column, counted from 0, scaled by `TSCAL` and `TZERO`. Rows of several values are joined.
    pub fn column(&self, index: usize) -> Result<Vec<f64>, FormatError> {
        use bintable::BinaryColumnType::{Byte, Double, Float, Int, Logical, Long, Short};
        let kind = self.columns()?.into_iter().nth(index).map(|column| column.col_type);
        if !matches!(kind, Some(Byte | Double | Float | Int | Logical | Long | Short)) {
            return Err(self.data_error(format!("column {} is missing or does not hold real numbers", index + 1)));
        }
        let (bytes, hdu) = self.part(0..self.hdu.data_len)?;
        bintable::read_binary_column_physical(&bytes, &hdu, index).map_err(|error| self.data_error(error))
    }

    /// A column of strings, counted from 0.
    pub fn text_column(&self, index: usize) -> Result<Vec<String>, FormatError> {
        self.columns()?;
        let (bytes, hdu) = self.part(0..self.hdu.data_len)?;
        match bintable::read_binary_column(&bytes, &hdu, index).map_err(|error| self.data_error(error))? {
            bintable::BinaryColumnData::Ascii(texts) => Ok(texts),
            _ => Err(self.data_error(format!("column {} does not hold text", index + 1))),
        }
    }

    /// Some bytes of the data, with the unit as it would be if they were the whole file.
    fn part(&self, range: Range<usize>) -> Result<(Vec<u8>, hdu::Hdu), FormatError> {
        if range.end > self.hdu.data_len {
            return Err(self.data_error(format!("it has {} bytes, and no byte {}", self.hdu.data_len, range.end)));
        }
        let mut bytes = vec![0; range.len()];
        let mut source = self.file.source.lock().unwrap_or_else(PoisonError::into_inner);
        (read_at(&mut **source, self.hdu.data_start + range.start, &mut bytes))
            .map_err(|error| FormatError::read(&self.file.path, error))?;
        Ok((bytes, hdu::Hdu { data_start: 0, data_len: range.len(), ..self.hdu.clone() }))
    }

    fn check_size(&self, shape: &[usize]) -> Result<(), FormatError> {
        if shape.iter().fold(1, |count: usize, &length| count.saturating_mul(length)) > MAX_PIXELS {
            return Err(self.data_error(format!("its shape {shape:?} is over the limit of {MAX_PIXELS} pixels")));
        }
        Ok(())
    }

    fn columns(&self) -> Result<Vec<bintable::BinaryColumnDescriptor>, FormatError> {
        let HduInfo::BinaryTable { tfields, naxis1, .. } = self.hdu.info else {
            return Err(self.data_error("it is not a binary table"));
        };
        if tfields > 999 {
            return Err(self.keyword_error("TFIELDS", "a table has at most 999 columns"));
        }
        let columns = bintable::parse_binary_table_columns(&self.hdu.cards, tfields).map_err(|e| self.data_error(e))?;
        if columns.iter().fold(0, |width: usize, column| width.saturating_add(column.byte_width)) > naxis1 {
            return Err(self.keyword_error("NAXIS1", "the columns are wider than a row"));
        }
        Ok(columns)
    }

    fn data_error(&self, cause: impl Display) -> FormatError {
        FormatError::invalid_at(&self.file.path, format!("data at byte {}", self.hdu.data_start), cause)
    }
}

#[cfg(test)]
mod tests {
    use ndarray::Array3;

    use super::*;

    #[test]
    fn images_and_tables_round_trip_and_truncation_is_reported() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file.fits");
        let header = Header::new().with_text("OBJECT", "it's\nö").with_number("CDELT1", -0.1).with_integer("NSIDE", 2);
        write_table(&path, &header, &[("A", &[1.0, 2.0]), ("B", &[0.1, 0.2])]).unwrap();
        let file = FitsFile::open(&path).unwrap();
        let table = file.first_table().unwrap();
        assert_eq!(
            (table.column_names().unwrap(), table.column(1).unwrap()),
            (vec!["A".into(), "B".into()], vec![0.1, 0.2])
        );
        assert_eq!(table.header().text("OBJECT"), Some("it's??"));
        assert!(file.first_image().is_err() && table.column(2).is_err());

        let pixels = Array3::from_shape_fn((2, 30, 40), |(a, b, c)| (100 * a + b) as f64 + 0.1 * c as f64).into_dyn();
        write_image(&path, &header, pixels.view(), Precision::Double).unwrap();
        let file = FitsFile::open(&path).unwrap();
        let unit = file.first_image().unwrap();
        assert_eq!(unit.image().unwrap(), pixels);
        assert_eq!(unit.plane(1).unwrap().into_dyn(), pixels.index_axis(ndarray::Axis(0), 1));
        assert!(unit.plane(2).is_err());
        assert_eq!(["NAXIS1", "CDELT1", "NSIDE"].map(|key| unit.require_number(key).unwrap()), [40.0, -0.1, 2.0]);

        std::fs::write(&path, &std::fs::read(&path).unwrap()[..4000]).unwrap();
        assert!(FitsFile::open(&path).err().unwrap().to_string().contains("truncated"));
    }
}
