//! Reading UVFITS, as AIPS Memo 117 lays it out.

use std::ops::Range;
use std::path::{Path, PathBuf};

use num_complex::Complex32;
use spinflip_radio::visibility::{Block, Header};

use super::flags::{self, Flags};
use super::parameters::Parameters;
use super::tables;
use crate::FormatError;
use crate::fits::{FitsFile, Groups, Hdu};
use crate::visibility::{Correlation, Hand, Opened, Source, StationNumbers, StokesI};

/// The numbers that are decoded at once: few enough to stay in the cache.
const PIECE_NUMBERS: usize = 1 << 15;

/// One axis of a group's data.
#[derive(Clone, Copy)]
struct Axis {
    length: usize,
    stride: usize,
    reference_value: f64,
    /// Counted from 0.
    reference_index: f64,
    step: f64,
}

impl Axis {
    const ABSENT: Self = Self { length: 1, stride: 0, reference_value: 0.0, reference_index: 0.0, step: 1.0 };

    fn find(unit: Hdu<'_>, lengths: &[usize], kind: &str) -> Result<Self, FormatError> {
        let keywords = unit.header();
        let is_it = |&index: &usize| {
            keywords.text(&format!("CTYPE{}", index + 2)).and_then(|name| name.split('-').next()) == Some(kind)
        };
        let index = (0..lengths.len()).find(is_it);
        let index = index.ok_or_else(|| unit.keyword_error("CTYPE", format!("the data have no {kind} axis")))?;
        let number = |key: &str, default| keywords.number(&format!("{key}{}", index + 2)).unwrap_or(default);
        Ok(Self {
            length: lengths[index],
            stride: lengths[..index].iter().product(),
            reference_value: number("CRVAL", 0.0),
            // The FITS standard's default is 0, and the memo fixes that of the other axes at 1.
            reference_index: number("CRPIX", if kind == "FREQ" { 0.0 } else { 1.0 }) - 1.0,
            step: number("CDELT", 1.0),
        })
    }

    fn values(self) -> impl Iterator<Item = f64> {
        (0..self.length).map(move |index| self.reference_value + (index as f64 - self.reference_index) * self.step)
    }
}

struct Reader {
    path: PathBuf,
    file: FitsFile,
    groups: Groups,
    parameters: Parameters,
    selection: [f64; 3],
    stations: StationNumbers,
    flags: Option<Flags>,
    /// Where each channel of each window starts in a group's data.
    channel_starts: Vec<usize>,
    complex: Axis,
    stokes: Axis,
    stokes_i: StokesI,
}

pub(crate) fn open(path: &Path) -> Result<Opened, FormatError> {
    let file = FitsFile::open(path)?;
    let (groups, unit) = (file.groups()?, file.primary());
    let (keywords, names) = (unit.header(), groups.names().collect::<Vec<_>>());
    let axis = |kind| Axis::find(unit, &groups.axes, kind);
    let (complex, stokes, freq) = (axis("COMPLEX")?, axis("STOKES")?, axis("FREQ")?);
    let window = axis("IF").unwrap_or(Axis::ABSENT);
    if complex.length < 2 || complex.length * stokes.length * freq.length * window.length < groups.data_length() {
        let cause = "the COMPLEX axis needs two values or more, and only it, STOKES, FREQ and IF may have several";
        return Err(unit.keyword_error("NAXIS", cause));
    }
    let parameters = Parameters::new(&names, keywords.number("INTTIM").unwrap_or(0.0))
        .map_err(|cause| unit.keyword_error("PTYPE", cause))?;
    let selection @ [source, setup, subarray] = parameters.selection(&groups.read(&file, 0..1)?.0);

    let own_antennas = file.versions("AIPS AN").find(|table| table.0 == subarray as i64).map(|table| table.1);
    let antennas = (own_antennas.or(file.extension("AIPS AN")))
        .ok_or_else(|| FormatError::invalid(path, "the file is truncated, or lacks its table of antennas (AIPS AN)"))?;
    let (layout, stations) = tables::layout(path, antennas, keywords.text("TELESCOP").unwrap_or_default())?;
    let parameters = parameters.with_clock(tables::ahead_of_utc_s(antennas)?);
    let (object, centre) = tables::field(&file, source, [axis("RA")?.reference_value, axis("DEC")?.reference_value])?;
    let mut windows = tables::windows(&file, window.length, setup, freq.step)?;
    for ([offset_hz, _], more_hz) in windows.iter_mut().zip(tables::source_offsets_hz(&file, source, window.length)?) {
        *offset_hz += more_hz;
    }
    let channels = |&[offset_hz, step]: &[f64; 2]| Axis { step, ..freq }.values().map(move |hz| hz + offset_hz);
    let header = Header {
        layout,
        object,
        phase_centre: Some(centre),
        freq_hz: windows.iter().flat_map(channels).collect(),
        channel_width_hz: windows[0][1].abs(),
        calibrated: keywords.text("BUNIT").is_some_and(|unit| unit.eq_ignore_ascii_case("Jy")),
        ut1_minus_utc_s: antennas.header().number("UT1UTC").unwrap_or(0.0),
    };

    let correlations = Correlation::all_from_aips(stokes.values())
        .map_err(|cause| FormatError::invalid_at(path, "STOKES axis", cause))?;
    let stokes_i = StokesI::new(path, &correlations)?.with_convention(keywords.text("POLCONV"));
    // As in AIPS, the last version holds; each starts as a copy of the one before.
    let flags = file.versions("AIPS FG").max_by_key(|table| table.0).map(|(_, table)| {
        let reference_date = flags::reference_date(groups.zero_point("DATE"), antennas)?;
        Flags::read(table, selection, [window.length, freq.length], reference_date)
    });
    let start = |index: usize| index / freq.length * window.stride + index % freq.length * freq.stride;
    let (channel_starts, rows) = ((0..header.freq_hz.len()).map(start).collect(), groups.count);
    let (path, flags) = (path.into(), flags.transpose()?);
    let reader = Reader {
        path,
        file,
        groups,
        parameters,
        selection,
        stations,
        flags,
        channel_starts,
        complex,
        stokes,
        stokes_i,
    };
    Ok(Opened { header, rows, correlations, source: Box::new(reader) })
}

impl Reader {
    /// Appends one correlation of a group's data.
    fn extend(&self, hand: &mut Hand, correlation: usize, data: &[f32]) {
        let (data, stride) = (&data[correlation * self.stokes.stride..], self.complex.stride);
        let starts = self.channel_starts.iter();
        hand.values.extend(starts.clone().map(|&start| Complex32::new(data[start], data[start + stride])));
        if self.complex.length > 2 {
            hand.weights.extend(starts.map(|&start| data[start + 2 * stride]));
        } else {
            hand.weights.resize(hand.values.len(), 1.0);
        }
    }
}

impl Source for Reader {
    fn read(&mut self, range: Range<usize>) -> Result<Block, FormatError> {
        let (indices, length) = (self.stokes_i.hands(), self.groups.data_length());
        let mut hands: Vec<_> =
            indices.iter().map(|_| Hand::with_capacity(range.len() * self.channel_starts.len())).collect();
        let (mut rows, mut stamps) = (Vec::with_capacity(range.len()), Vec::new());
        let at_once = PIECE_NUMBERS.div_ceil(length + self.groups.names().count());
        for piece in range.clone().step_by(at_once).map(|start| start..range.end.min(start + at_once)) {
            let (parameters, data) = self.groups.read(&self.file, piece.clone())?;
            let groups = parameters.chunks_exact(parameters.len() / piece.len()).zip(data.chunks_exact(length));
            for (index, (parameters, data)) in piece.zip(groups) {
                let row = self.parameters.row(parameters, self.selection, &self.stations);
                rows.push(
                    row.map_err(|cause| FormatError::invalid_at(&self.path, format!("row {}", index + 1), cause))?,
                );
                stamps.extend(self.flags.as_ref().map(|_| self.parameters.stamp(parameters)));
                hands.iter_mut().zip(indices).for_each(|(hand, &correlation)| self.extend(hand, correlation, data));
            }
        }
        if let Some(flags) = &self.flags {
            hands.iter_mut().zip(indices).for_each(|(hand, &index)| flags.apply(&stamps, index, &mut hand.weights));
        }
        Ok(self.stokes_i.block(rows, hands))
    }
}
