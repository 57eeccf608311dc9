//! Reading random groups some at a time, and the tables that go with them.

use std::ops::Range;

use fitsio_pure::groups::{GroupParam, group_params};
use fitsio_pure::hdu::HduInfo;

use super::{FitsFile, Hdu};
use crate::FormatError;

/// A header can describe no more parameters.
const MAX_PARAMETERS: usize = 999;

/// How the random groups of a file are laid out.
pub(crate) struct Groups {
    /// The lengths of a group's axes, from `NAXIS2`.
    pub axes: Vec<usize>,
    pub count: usize,
    parameters: Vec<GroupParam>,
    bitpix: i64,
    /// `BSCALE` and `BZERO`.
    scaling: [f64; 2],
    /// The stored integer that stands for no value.
    blank: Option<f64>,
}

impl Groups {
    /// The parameters' names, which may repeat.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.parameters.iter().map(|parameter| parameter.ptype.trim())
    }

    /// The numbers in a group: its parameters, then its data.
    pub fn width(&self) -> usize {
        self.parameters.len() + self.axes.iter().product::<usize>()
    }

    /// Some groups of `file`, one after another and scaled.
    pub fn read(&self, file: &FitsFile, groups: Range<usize>) -> Result<Vec<f64>, FormatError> {
        fn decode<const N: usize>(bytes: &[u8], number: impl Fn([u8; N]) -> f64) -> Vec<f64> {
            bytes.as_chunks().0.iter().map(|&bytes| number(bytes)).collect()
        }
        let group_bytes = self.width() * (self.bitpix.unsigned_abs() / 8) as usize;
        let (bytes, _) = file.primary().part(groups.start * group_bytes..groups.end * group_bytes)?;
        let mut numbers = match self.bitpix {
            -32 => decode(&bytes, |bytes| f32::from_be_bytes(bytes).into()),
            -64 => decode(&bytes, f64::from_be_bytes),
            16 => decode(&bytes, |bytes| i16::from_be_bytes(bytes).into()),
            32 => decode(&bytes, |bytes| i32::from_be_bytes(bytes).into()),
            other => return Err(file.primary().keyword_error("BITPIX", format!("{other} is not -64, -32, 16 or 32"))),
        };
        let [scale, zero] = self.scaling;
        for group in numbers.chunks_exact_mut(self.width()) {
            let (parameters, data) = group.split_at_mut(self.parameters.len());
            parameters.iter_mut().zip(&self.parameters).for_each(|(x, parameter)| *x = parameter.physical(*x));
            data.iter_mut().for_each(|x| *x = if Some(*x) == self.blank { f64::NAN } else { *x * scale + zero });
        }
        Ok(numbers)
    }
}

impl FitsFile {
    /// The first header and data unit.
    pub(crate) fn primary(&self) -> Hdu<'_> {
        Hdu { file: self, hdu: &self.hdus[0] }
    }

    /// The first extension of this name.
    pub(crate) fn extension(&self, name: &str) -> Option<Hdu<'_>> {
        self.hdus().find(|unit| unit.header().text("EXTNAME") == Some(name))
    }

    /// The layout of the random groups, of which there is at least one.
    pub(crate) fn groups(&self) -> Result<Groups, FormatError> {
        let Some(HduInfo::RandomGroups { bitpix, naxes, pcount, gcount }) = self.hdus.first().map(|hdu| &hdu.info)
        else {
            return Err(FormatError::invalid(&self.path, "the FITS file holds no random groups, so it is not UVFITS"));
        };
        let unit = self.primary();
        if *pcount > MAX_PARAMETERS {
            return Err(unit.keyword_error("PCOUNT", format!("a group has at most {MAX_PARAMETERS} parameters")));
        }
        if *gcount == 0 || naxes.contains(&0) {
            return Err(FormatError::invalid(&self.path, "the file holds no rows, or an axis of length 0"));
        }
        unit.check_size(naxes)?;
        let header = unit.header();
        Ok(Groups {
            axes: naxes.clone(),
            count: *gcount,
            parameters: group_params(&unit.hdu.cards, *pcount),
            bitpix: *bitpix,
            scaling: [header.number("BSCALE").unwrap_or(1.0), header.number("BZERO").unwrap_or(0.0)],
            blank: header.number("BLANK").filter(|_| *bitpix > 0),
        })
    }
}

impl Hdu<'_> {
    /// The numeric column of this name.
    pub(crate) fn named_numbers(&self, name: &str) -> Result<Vec<f64>, FormatError> {
        self.column(self.column_index(name)?)
    }

    /// The column of strings of this name, without the spaces around each.
    pub(crate) fn named_texts(&self, name: &str) -> Result<Vec<String>, FormatError> {
        Ok(self.text_column(self.column_index(name)?)?.iter().map(|text| text.trim().into()).collect())
    }

    /// An error about one column of a table.
    pub(crate) fn column_error(&self, name: &str, cause: impl std::fmt::Display) -> FormatError {
        let place = format!("table {}, column {name}", self.header().text("EXTNAME").unwrap_or_default());
        FormatError::invalid_at(&self.file.path, place, cause)
    }

    fn column_index(&self, name: &str) -> Result<usize, FormatError> {
        let found = self.column_names()?.iter().position(|found| found.trim().eq_ignore_ascii_case(name));
        found.ok_or_else(|| self.column_error(name, "it is missing"))
    }
}
