//! Writing UVH5 1.2, with Stokes I as its one polarisation.

use std::borrow::Cow;
use std::collections::HashMap;
use std::f64::consts::FRAC_PI_2;
use std::path::Path;

use spinflip_radio::coords::RaDec;
use spinflip_radio::layout::Layout;
use spinflip_radio::time::MJD_ZERO_JD;
use spinflip_radio::visibility::{Block, Header, Row, UvwFrame};

use super::exposure::Exposure;
use super::{FLAGS, VALUES, WEIGHTS, in_header};
use crate::FormatError;
use crate::hdf5::{Complex32, HBool, Hdf5Writer, Rows};
use crate::visibility::{Extent, Sink};

type Float = fn(&Row, &UvwFrame) -> f64;
type Integer = fn(&Row) -> i32;

const FLOATS: [(&str, Float); 6] = [
    ("time_array", |row, _| MJD_ZERO_JD + row.time.mjd()),
    ("integration_time", |row, _| row.integration_s),
    ("lst_array", |_, frame| frame.lst_rad),
    ("phase_center_app_ra", |_, frame| frame.apparent.ra_rad),
    ("phase_center_app_dec", |_, frame| frame.apparent.dec_rad),
    ("phase_center_frame_pa", |_, frame| frame.position_angle_rad),
];
const INTEGERS: [(&str, Integer); 3] = [
    ("ant_1_array", |row| row.stations[0] as i32),
    ("ant_2_array", |row| row.stations[1] as i32),
    ("phase_center_id_array", |_| 0),
];
const STOKES_I: i64 = 1;

pub(crate) fn row_bytes(header: &Header) -> usize {
    8 * (FLOATS.len() + 3) + 4 * INTEGERS.len() + (8 + 4 + 1) * header.freq_hz.len()
}

pub(crate) struct Writer {
    header: Header,
    centre: RaDec,
    floats: Vec<Rows>,
    integers: Vec<Rows>,
    uvw: Rows,
    values: Rows,
    flags: Rows,
    weights: Rows,
    exposure: Exposure,
    /// By the bits of each Julian date.
    frames: HashMap<u64, UvwFrame>,
    /// `[first station][second station]`.
    has_baseline: Vec<Vec<bool>>,
    file: Hdf5Writer,
}

impl Writer {
    pub fn create(path: &Path, header: &Header, centre: RaDec, extent: Extent) -> Result<Self, FormatError> {
        let file = Hdf5Writer::create(path)?;
        let (rows, stations) = (extent.rows, header.layout.stations.len());
        file.group("/Header", &[])?;
        file.group("/Data", &[])?;
        write_telescope(&file, &header.layout)?;
        write_observation(&file, header, centre)?;
        file.values("/Header/Nblts", &[], &[rows as i64])?;
        let samples = [rows, header.freq_hz.len(), 1];
        Ok(Self {
            header: header.clone(),
            centre,
            floats: FLOATS
                .iter()
                .map(|(name, _)| file.rows::<f64>(&in_header(name), &[rows]))
                .collect::<Result<_, _>>()?,
            integers: INTEGERS
                .iter()
                .map(|(name, _)| file.rows::<i32>(&in_header(name), &[rows]))
                .collect::<Result<_, _>>()?,
            uvw: file.rows::<f64>("/Header/uvw_array", &[rows, 3])?,
            values: file.rows::<Complex32>(VALUES, &samples)?,
            flags: file.rows::<HBool>(FLAGS, &samples)?,
            weights: file.rows::<f32>(WEIGHTS, &samples)?,
            exposure: Exposure::default(),
            frames: HashMap::new(),
            has_baseline: vec![vec![false; stations]; stations],
            file,
        })
    }
}

impl Sink for Writer {
    fn write(&mut self, block: &Block) -> Result<(), FormatError> {
        let mut floats = FLOATS.map(|_| Vec::with_capacity(block.rows().len()));
        for rows in block.rows().chunk_by(|a, b| a.time == b.time) {
            let (time, header) = (rows[0].time, &self.header);
            let frame = (self.frames.entry((MJD_ZERO_JD + time.mjd()).to_bits()))
                .or_insert_with(|| UvwFrame::new(&header.layout.origin, self.centre, time, header.ut1_minus_utc_s));
            for (values, (_, value)) in floats.iter_mut().zip(FLOATS) {
                values.extend(rows.iter().map(|row| value(row, frame)));
            }
        }
        self.floats.iter_mut().zip(floats).try_for_each(|(dataset, values)| dataset.append(&values))?;
        for (dataset, (_, value)) in self.integers.iter_mut().zip(INTEGERS) {
            dataset.append(&block.rows().iter().map(value).collect::<Vec<_>>())?;
        }
        self.uvw.append(&block.rows().iter().flat_map(|row| row.uvw_m).collect::<Vec<_>>())?;
        block.rows().iter().for_each(|row| self.has_baseline[row.stations[0]][row.stations[1]] = true);

        let values = block.values().to_slice().expect("blocks are in standard layout");
        let weights = block.weights().to_slice().expect("blocks are in standard layout");
        self.values.append(&values.iter().map(|z| Complex32 { re: z.re, im: z.im }).collect::<Vec<_>>())?;
        self.flags.append(&weights.iter().map(|&weight| HBool::from(weight == 0.0)).collect::<Vec<_>>())?;
        let mut counts = Cow::from(weights);
        for (index, row) in block.rows().iter().enumerate() {
            let (exposure, channels) = (self.exposure.weight(row), self.header.freq_hz.len());
            if exposure != 1.0 {
                counts.to_mut()[index * channels..][..channels].iter_mut().for_each(|count| *count /= exposure);
            }
        }
        self.weights.append(&counts)
    }

    fn finish(self: Box<Self>) -> Result<(), FormatError> {
        let pairs = &self.has_baseline;
        let has_data = |&p: &usize| (0..pairs.len()).any(|q| pairs[p][q] || pairs[q][p]);
        for (name, count) in [
            ("Ntimes", self.frames.len()),
            ("Nbls", pairs.iter().flatten().filter(|&&present| present).count()),
            ("Nants_data", (0..pairs.len()).filter(has_data).count()),
        ] {
            self.file.values(&in_header(name), &[], &[count as i64])?;
        }
        self.file.finish()
    }
}

fn write_telescope(file: &Hdf5Writer, layout: &Layout) -> Result<(), FormatError> {
    let (origin, count) = (layout.origin, layout.stations.len());
    for (name, text) in [("telescope_name", &*layout.name), ("instrument", &layout.name), ("telescope_frame", "itrs")] {
        file.strings(&in_header(name), &[], &[text])?;
    }
    let place = [origin.site.latitude_deg(), origin.site.longitude_deg(), origin.height_m];
    for (name, value) in ["latitude", "longitude", "altitude"].into_iter().zip(place) {
        file.values(&in_header(name), &[], &[value])?;
    }
    let stations = layout.stations.iter();
    let names: Vec<&str> = stations.clone().map(|station| station.name.as_str()).collect();
    let offsets_m: Vec<f64> = stations.flat_map(|station| origin.enu_to_ecef_offset(station.enu_m)).collect();
    file.values("/Header/Nants_telescope", &[], &[count as i64])?;
    file.strings("/Header/antenna_names", &[count], &names)?;
    file.values("/Header/antenna_numbers", &[count], &(0..count as i64).collect::<Vec<_>>())?;
    file.values("/Header/antenna_positions", &[count, 3], &offsets_m)?;
    if let Some(diameter_m) = layout.diameter_m {
        file.values("/Header/antenna_diameters", &[count], &vec![diameter_m; count])?;
    }
    file.strings("/Header/mount_type", &[count], &vec!["phased"; count])?;
    file.values("/Header/Nfeeds", &[], &[2_i64])?;
    file.strings("/Header/feed_array", &[count, 2], &["x", "y"].repeat(count))?;
    file.values("/Header/feed_angle", &[count, 2], &[FRAC_PI_2, 0.0].repeat(count))
}

fn write_observation(file: &Hdf5Writer, header: &Header, centre: RaDec) -> Result<(), FormatError> {
    file.group("/Header/phase_center_catalog", &[])?;
    file.group("/Header/phase_center_catalog/0", &[])?;
    for (name, text) in [
        ("version", "1.2"),
        ("history", concat!("Written by spinflip ", env!("CARGO_PKG_VERSION"), ".")),
        ("vis_units", if header.calibrated { "Jy" } else { "uncalib" }),
        ("phase_center_catalog/0/cat_name", &header.object),
        ("phase_center_catalog/0/cat_type", "sidereal"),
        ("phase_center_catalog/0/cat_frame", "icrs"),
        ("phase_center_catalog/0/info_source", "user"),
    ] {
        file.strings(&in_header(name), &[], &[text])?;
    }
    if header.calibrated {
        file.strings("/Header/pol_convention", &[], &["avg"])?;
    }
    for (name, value) in [
        ("dut1", header.ut1_minus_utc_s),
        ("phase_center_catalog/0/cat_lon", centre.ra_rad),
        ("phase_center_catalog/0/cat_lat", centre.dec_rad),
        ("phase_center_catalog/0/cat_epoch", 2000.0),
    ] {
        file.values(&in_header(name), &[], &[value])?;
    }
    let channels = header.freq_hz.len();
    for (name, count) in [("Nphase", 1), ("Nspws", 1), ("Npols", 1), ("Nfreqs", channels as i64)] {
        file.values(&in_header(name), &[], &[count])?;
    }
    file.values("/Header/freq_array", &[channels], &header.freq_hz)?;
    file.values("/Header/channel_width", &[channels], &vec![header.channel_width_hz; channels])?;
    file.values("/Header/flex_spw_id_array", &[channels], &vec![0_i64; channels])?;
    file.values("/Header/spw_array", &[1], &[0_i64])?;
    file.values("/Header/polarization_array", &[1], &[STOKES_I])
}
