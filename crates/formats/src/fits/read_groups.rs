//! Reading random groups some at a time, and the tables that go with them.

use std::ops::Range;

use fitsio_pure::bintable::BinaryColumnData;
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

    /// The numbers in a group's data.
    pub fn data_length(&self) -> usize {
        self.axes.iter().product()
    }

    /// The sum of the zero points of the parameters of this name.
    pub fn zero_point(&self, name: &str) -> f64 {
        self.parameters.iter().filter(|parameter| parameter.ptype.trim() == name).map(|found| found.physical(0.0)).sum()
    }

    /// The parameters and the data of some groups of `file`, each one group after another and scaled.
    pub fn read(&self, file: &FitsFile, groups: Range<usize>) -> Result<(Vec<f64>, Vec<f32>), FormatError> {
        let group_bytes = (self.parameters.len() + self.data_length()) * (self.bitpix.unsigned_abs() / 8) as usize;
        let bytes = file.primary().bytes(groups.start * group_bytes..groups.end * group_bytes)?;
        Ok(match self.bitpix {
            -32 => self.decode(&bytes, |bytes| f32::from_be_bytes(bytes).into()),
            -64 => self.decode(&bytes, f64::from_be_bytes),
            16 => self.decode(&bytes, |bytes| i16::from_be_bytes(bytes).into()),
            32 => self.decode(&bytes, |bytes| i32::from_be_bytes(bytes).into()),
            other => return Err(file.primary().keyword_error("BITPIX", format!("{other} is not -64, -32, 16 or 32"))),
        })
    }

    fn decode<const N: usize>(&self, bytes: &[u8], number: impl Fn([u8; N]) -> f64) -> (Vec<f64>, Vec<f32>) {
        let ([scale, zero], stored) = (self.scaling, bytes.as_chunks().0);
        let physical = |x: f64| if Some(x) == self.blank { f32::NAN } else { (x * scale + zero) as f32 };
        let (mut parameters, mut data) = (Vec::new(), Vec::with_capacity(stored.len()));
        for group in stored.chunks_exact(self.parameters.len() + self.data_length()) {
            let (first, rest) = group.split_at(self.parameters.len());
            parameters.extend(first.iter().zip(&self.parameters).map(|(&x, parameter)| parameter.physical(number(x))));
            if self.scaling == [1.0, 0.0] && self.blank.is_none() {
                data.extend(rest.iter().map(|&x| number(x) as f32));
            } else {
                data.extend(rest.iter().map(|&x| physical(number(x))));
            }
        }
        (parameters, data)
    }
}

impl FitsFile {
    /// The first header and data unit.
    pub(crate) fn primary(&self) -> Hdu<'_> {
        Hdu { file: self, hdu: &self.hdus[0] }
    }

    /// The first extension of this name.
    pub(crate) fn extension(&self, name: &str) -> Option<Hdu<'_>> {
        self.versions(name).next().map(|(_, unit)| unit)
    }

    /// The extensions of this name, each after its `EXTVER`.
    pub(crate) fn versions(&self, name: &str) -> impl Iterator<Item = (i64, Hdu<'_>)> {
        self.hdus().filter_map(move |unit| {
            let header = unit.header();
            (header.text("EXTNAME") == Some(name)).then(|| (header.number("EXTVER").unwrap_or(1.0) as i64, unit))
        })
    }

    /// The layout of the random groups, of which there is at least one.
    pub(crate) fn groups(&self) -> Result<Groups, FormatError> {
        let Some(HduInfo::RandomGroups { bitpix, naxes, pcount, gcount }) = self.hdus.first().map(|hdu| &hdu.info)
        else {
            let cause = match self.extension("AIPS UV") {
                Some(_) => "the visibilities are in a table, as FITAB writes them: export them with FITTP",
                None => "the FITS file holds no random groups, so it is not UVFITS",
            };
            return Err(FormatError::invalid(&self.path, cause));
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

    /// The first four bits or logical values in each row of the column of this name.
    pub(crate) fn named_switches(&self, name: &str) -> Result<Vec<[bool; 4]>, FormatError> {
        match self.stored_column(self.column_index(name)?)? {
            BinaryColumnData::Logical(values) => Ok(values.as_chunks().0.to_vec()),
            BinaryColumnData::Bit(rows) => Ok(rows
                .iter()
                .filter_map(|row| row.first())
                .map(|byte| [7, 6, 5, 4].map(|bit| byte >> bit & 1 == 1))
                .collect()),
            _ => Err(self.column_error(name, "it holds neither bits nor logical values")),
        }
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
