//! FITS files as headers, images and binary-table columns. No other module touches the library behind it.

#[cfg(feature = "visibility")]
mod groups;
mod header;
#[cfg(feature = "visibility")]
mod read_groups;
mod screen;
#[cfg(test)]
mod tests;
mod unit;
mod write;

#[cfg(feature = "visibility")]
pub(crate) use groups::{Column, GroupsFile};
pub use header::Header;
#[cfg(feature = "visibility")]
pub(crate) use read_groups::Groups;
pub use unit::Hdu;
pub use write::{Precision, write_image, write_table};

use std::fs::File;
use std::io::{self, Cursor, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use fitsio_pure::gzip;
use fitsio_pure::hdu::{self, HduInfo};

use crate::FormatError;

const SIGNATURE: &[u8; 8] = b"SIMPLE  ";

/// Whether the file starts as an uncompressed FITS file does.
pub fn is_fits(path: &Path) -> bool {
    crate::recognise::has_signature(path, SIGNATURE)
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
        let mut fault = None;
        let read_block = |offset, block: &mut [u8]| {
            read_at(&mut *source, offset, block)?;
            fault = screen::screen(block).err();
            if fault.is_some() { Err(fitsio_pure::Error::InvalidValue) } else { Ok(()) }
        };
        let parsed = hdu::parse_fits_headers(length as usize, read_block);
        if let Some((keyword, cause)) = fault {
            return Err(FormatError::invalid_at(path, format!("keyword {keyword}"), cause));
        }
        let hdus = parsed.map_err(damaged)?.hdus;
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
