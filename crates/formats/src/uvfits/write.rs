//! Writing UVFITS, with Stokes I as its one polarisation.

use std::path::Path;

use spinflip_radio::constants::SPEED_OF_LIGHT_M_S;
use spinflip_radio::coords::RaDec;
use spinflip_radio::layout::{Layout, Station};
use spinflip_radio::time::{MJD_ZERO_JD, SIDEREAL_RATE, Utc};
use spinflip_radio::visibility::{Block, Header, Row};

use crate::FormatError;
use crate::fits::{self, Column, GroupsFile};
use crate::visibility::{Extent, Sink};

/// Parameters of one name add up, so a second of each holds what 32 bits cannot of the date and of uvw. Those of uvw
/// come last, where a reader that takes the first of a name loses only millimetres.
const PARAMETERS: [&str; 13] =
    ["UU", "VV", "WW", "DATE", "DATE", "BASELINE", "ANTENNA1", "ANTENNA2", "SUBARRAY", "INTTIM", "UU", "VV", "WW"];
const FIRST_DATE: usize = 3;
/// The MJD after the latest leap second, 1 January 2017, and TAI − UTC in seconds since then.
const LATEST_LEAP: (f64, f64) = (57_754.0, 37.0);

pub(crate) fn row_bytes(header: &Header) -> usize {
    4 * (PARAMETERS.len() + 3 * header.freq_hz.len())
}

/// Whether the channels fit on one axis.
pub(crate) fn can_hold(header: &Header) -> bool {
    header.freq_hz.windows(2).all(|pair| ((pair[1] - pair[0]) / header.channel_width_hz - 1.0).abs() < 1e-4)
}

pub(crate) struct Writer {
    file: GroupsFile,
    header: Header,
    /// The start of the first row's day.
    midnight: Utc,
}

impl Writer {
    pub fn create(path: &Path, header: &Header, centre: RaDec, extent: Extent) -> Result<Self, FormatError> {
        let midnight = Utc::from_mjd(extent.start.mjd().floor()).map_err(|error| FormatError::invalid(path, error))?;
        let mut keywords = (fits::Header::new().with_text("OBJECT", &header.object))
            .with_text("TELESCOP", &header.layout.name)
            .with_text("INSTRUME", &header.layout.name)
            .with_text("DATE-OBS", &date(midnight))
            .with_text("BUNIT", if header.calibrated { "Jy" } else { "UNCALIB" })
            .with_number("EPOCH", 2000.0)
            .with_text("RADESYS", "icrs")
            .with_text("ORIGIN", concat!("spinflip ", env!("CARGO_PKG_VERSION")));
        if header.calibrated {
            keywords = keywords.with_text("POLCONV", "avg");
        }
        let axes = [
            ("COMPLEX", 3, 1.0, 1.0),
            ("STOKES", 1, 1.0, 1.0),
            ("FREQ", header.freq_hz.len(), header.freq_hz[0], header.channel_width_hz),
            ("IF", 1, 1.0, 1.0),
            ("RA", 1, centre.ra_rad.to_degrees(), 1.0),
            ("DEC", 1, centre.dec_rad.to_degrees(), 1.0),
        ];
        for (axis, (kind, _, value, step)) in (2..).zip(axes) {
            keywords = (keywords.with_text(&format!("CTYPE{axis}"), kind).with_number(&format!("CRVAL{axis}"), value))
                .with_number(&format!("CRPIX{axis}"), 1.0)
                .with_number(&format!("CDELT{axis}"), step);
        }
        let mut parameters = PARAMETERS.map(|name| (name, 0.0));
        parameters[FIRST_DATE].1 = MJD_ZERO_JD + midnight.mjd();
        let file = GroupsFile::create(path, &keywords, &axes.map(|axis| axis.1), &parameters, extent.rows)?;
        Ok(Self { file, header: header.clone(), midnight })
    }

    fn parameters(&self, row: &Row) -> [f32; PARAMETERS.len()] {
        let split = |x: f64| [x as f32, (x - f64::from(x as f32)) as f32];
        let [u, v, w] = row.uvw_m.map(|x| split(-x / SPEED_OF_LIGHT_M_S));
        let date = split(row.time.mjd() - self.midnight.mjd());
        let [first, second] = row.stations.map(|station| (station + 1) as f32);
        // Beyond 2047 stations no packing is agreed on, and readers use the separate numbers.
        let baseline = match self.header.layout.stations.len() {
            ..256 => 256.0 * first + second,
            256..2048 => 2048.0 * first + second + 65_536.0,
            _ => 0.0,
        };
        [u[0], v[0], w[0], date[0], date[1], baseline, first, second, 1.0, row.integration_s as f32, u[1], v[1], w[1]]
    }

    fn antenna_keywords(&self) -> fits::Header {
        let (layout, [x, y, z]) = (&self.header.layout, self.header.layout.origin.ecef_m());
        let numbers = [
            ("ARRAYX", x),
            ("ARRAYY", y),
            ("ARRAYZ", z),
            ("FREQ", self.header.freq_hz[0]),
            ("GSTIA0", 15.0 * self.midnight.lst_hours(0.0)),
            ("DEGPDY", 360.0 * SIDEREAL_RATE),
            ("UT1UTC", self.header.ut1_minus_utc_s),
            ("DATUTC", 0.0),
            ("POLARX", 0.0),
            ("POLARY", 0.0),
        ];
        let integers = [("EXTVER", 1), ("NUMORB", 0), ("NOPCAL", 0), ("NO_IF", 1), ("FREQID", 1)];
        let texts = [
            ("EXTNAME", "AIPS AN"),
            ("ARRNAM", &layout.name),
            ("RDATE", &date(self.midnight)),
            ("FRAME", "ITRF"),
            ("XYZHAND", "RIGHT"),
            ("TIMESYS", "UTC"),
            ("TIMSYS", "UTC"),
            ("POLTYPE", "X-Y LIN"),
        ];
        let keywords = texts.iter().fold(fits::Header::new(), |all, (key, text)| all.with_text(key, text));
        let keywords = integers.iter().fold(keywords, |all, &(key, value)| all.with_integer(key, value));
        let atomic = (self.midnight.mjd() >= LATEST_LEAP.0).then_some(("IATUTC", LATEST_LEAP.1));
        numbers.into_iter().chain(atomic).fold(keywords, |all, (key, value)| all.with_number(key, value))
    }
}

impl Sink for Writer {
    fn write(&mut self, block: &Block) -> Result<(), FormatError> {
        let (channels, values, weights) = (self.header.freq_hz.len(), block.values(), block.weights());
        let values = values.to_slice().expect("blocks are in standard layout").chunks_exact(channels);
        let weights = weights.to_slice().expect("blocks are in standard layout").chunks_exact(channels);
        let mut group = vec![0.0; PARAMETERS.len() + 3 * channels];
        for ((row, values), weights) in block.rows().iter().zip(values).zip(weights) {
            let (parameters, data) = group.split_at_mut(PARAMETERS.len());
            parameters.copy_from_slice(&self.parameters(row));
            for ((sample, z), &weight) in data.as_chunks_mut().0.iter_mut().zip(values).zip(weights) {
                *sample = [z.re, -z.im, weight];
            }
            self.file.write(&group)?;
        }
        Ok(())
    }

    fn finish(self: Box<Self>) -> Result<(), FormatError> {
        let (keywords, layout) = (self.antenna_keywords(), &self.header.layout);
        self.file.finish(&keywords, layout.stations.len(), antenna_columns(layout))
    }
}

fn date(time: Utc) -> String {
    time.to_string()[.."2000-01-01".len()].into()
}

fn antenna_columns(layout: &Layout) -> Vec<(&'static str, Column)> {
    // Offsets from the array's centre are in Earth-centred axes turned so that x lies in the local meridian.
    let (sin, cos) = layout.origin.site.longitude_deg().to_radians().sin_cos();
    let turned = |station: &Station| {
        let [x, y, z] = layout.origin.enu_to_ecef_offset(station.enu_m);
        [cos * x + sin * y, cos * y - sin * x, z]
    };
    let count = layout.stations.len();
    let mut columns = vec![
        ("ANNAME", Column::Text(layout.stations.iter().map(|station| format!("{:8}", station.name)).collect())),
        ("STABXYZ", Column::Triple(layout.stations.iter().map(turned).collect())),
        ("NOSTA", Column::Integer((1..=count as i32).collect())),
        ("MNTSTA", Column::Integer(vec![0; count])),
        ("STAXOF", Column::Single(vec![0.0; count])),
        ("POLTYA", Column::Text(vec!["X".into(); count])),
        ("POLAA", Column::Single(vec![90.0; count])),
        ("POLTYB", Column::Text(vec!["Y".into(); count])),
        ("POLAB", Column::Single(vec![0.0; count])),
    ];
    columns.extend(layout.diameter_m.map(|diameter_m| ("DIAMETER", Column::Single(vec![diameter_m as f32; count]))));
    columns
}
