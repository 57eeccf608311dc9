//! Files that are written here and read back.

mod flag_table;
mod memos;
mod peer;

use std::f64::consts::TAU;
use std::path::Path;

use ndarray::Array2;
use num_complex::{Complex32, Complex64};
use spinflip_radio::constants::SPEED_OF_LIGHT_M_S;
use spinflip_radio::coords::RaDec;
use spinflip_radio::layout::{Layout, Origin};
use spinflip_radio::time::Utc;
use spinflip_radio::visibility::{Block, Header, Row, UvwFrame};

use super::*;
use crate::FormatError;

const FORMATS: [Format; 2] = [Format::Uvh5, Format::Uvfits];
const CENTRE: RaDec = RaDec { ra_rad: 0.1, dec_rad: -0.5 };
/// A source to the east and the north.
const SOURCE_LM: [f64; 2] = [0.02, 0.01];

fn header(stations: usize, channels: usize) -> Header {
    let spiral = (0..stations).map(|i| i as f64).map(|i| [30.0 * i * i.cos(), 30.0 * i * i.sin(), 0.1 * i]);
    Header {
        layout: Layout { diameter_m: Some(38.0), ..Layout::from_enu("test", Origin::ska_low(), spiral) },
        object: "field".into(),
        phase_centre: Some(CENTRE),
        freq_hz: (0..channels).map(|channel| 1e8 + 1e5 * channel as f64).collect(),
        channel_width_hz: 1e5,
        calibrated: true,
        ut1_minus_utc_s: -0.1,
    }
}

fn fringe(row: &Row, freq_hz: f64, [l, m]: [f64; 2]) -> Complex64 {
    let ([u, v, w], n) = (row.uvw_m, (1.0 - l * l - m * m).sqrt());
    Complex64::cis(TAU * (u * l + v * m + w * (n - 1.0)) * freq_hz / SPEED_OF_LIGHT_M_S)
}

/// The pixel of the dirty image at these direction cosines, by a direct sum.
fn dirty(header: &Header, block: &Block, lm: [f64; 2]) -> f64 {
    let term = |((row, channel), z): ((usize, usize), &Complex32)| {
        let turned = Complex64::new(z.re.into(), z.im.into()) / fringe(&block.rows()[row], header.freq_hz[channel], lm);
        turned.re * f64::from(block.weights()[[row, channel]])
    };
    block.values().indexed_iter().map(term).sum::<f64>() / f64::from(block.weights().sum())
}

/// The source as these baselines see it.
fn observe(header: &Header, baselines: &[[usize; 2]]) -> Block {
    let time = Utc::from_mjd(59_478.6).unwrap();
    let frame = UvwFrame::new(&header.layout.origin, CENTRE, time, header.ut1_minus_utc_s);
    let row = |&stations: &[usize; 2]| {
        let [from, to] = stations.map(|station| frame.uvw_m(header.layout.stations[station].enu_m));
        Row { time, integration_s: 10.0, stations, uvw_m: std::array::from_fn(|axis| to[axis] - from[axis]) }
    };
    let (rows, shape) = (baselines.iter().map(row).collect::<Vec<_>>(), (baselines.len(), header.freq_hz.len()));
    let values = Array2::from_shape_fn(shape, |(row, channel)| fringe(&rows[row], header.freq_hz[channel], SOURCE_LM));
    let weights = Array2::from_shape_fn(shape, |(row, channel)| (1 + row % 3 + channel) as f32);
    Block::new(rows, values.mapv(|z| Complex32::new(z.re as f32, z.im as f32)), weights)
}

/// The bytes of a file that holds the block.
fn written(format: Format, header: &Header, block: &Block) -> Vec<u8> {
    let folder = tempfile::tempdir().unwrap();
    let (path, extent) = (folder.path().join("file"), Extent { rows: block.rows().len(), start: block.rows()[0].time });
    let mut writer = VisibilityWriter::create(&path, format, header, extent).unwrap();
    writer.write(block).unwrap();
    writer.finish().unwrap();
    std::fs::read(path).unwrap()
}

fn read(path: &Path) -> Result<(Header, Vec<Block>), FormatError> {
    let reader = VisibilityReader::open(path)?;
    Ok((reader.header().clone(), reader.collect::<Result<_, _>>()?))
}

fn read_bytes(bytes: &[u8]) -> Result<(Header, Vec<Block>), FormatError> {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, bytes).unwrap();
    read(file.path()).inspect(|_| assert!(is_visibility_file(file.path())))
}

fn replaced(mut bytes: Vec<u8>, old: &str, new: &str) -> Vec<u8> {
    let start = bytes.windows(old.len()).position(|found| found == old.as_bytes()).unwrap();
    bytes[start..start + new.len()].copy_from_slice(new.as_bytes());
    bytes
}

#[track_caller]
fn assert_same(found: &Block, expected: &Block) {
    assert_eq!((found.values(), found.weights()), (expected.values(), expected.weights()));
    for (found, expected) in found.rows().iter().zip(expected.rows()) {
        assert_eq!((found.stations, found.integration_s), (expected.stations, expected.integration_s));
        assert!((found.time.mjd() - expected.time.mjd()).abs() < 1e-9);
        assert!(found.uvw_m.iter().zip(expected.uvw_m).all(|(a, b)| (a - b).abs() < 1e-6));
    }
}

#[test]
fn the_header_returns_and_a_long_file_comes_in_blocks() {
    let header = header(300, 2);
    let baselines: Vec<_> = header.layout.baselines().collect();
    for format in FORMATS {
        let (found, blocks) = read_bytes(&written(format, &header, &observe(&header, &baselines))).unwrap();
        assert!(blocks.len() > 1 && blocks.iter().flat_map(Block::rows).map(|row| &row.stations).eq(&baselines));
        assert!(blocks.iter().all(|block| (dirty(&found, block, SOURCE_LM) - 1.0).abs() < 1e-5));
        for (found, expected) in found.layout.stations.iter().zip(&header.layout.stations) {
            assert_eq!(found.name, expected.name);
            assert!(found.enu_m.iter().zip(expected.enu_m).all(|(a, b)| (a - b).abs() < 1e-6));
        }
        let centre = found.phase_centre.unwrap();
        assert!((centre.ra_rad - CENTRE.ra_rad).hypot(centre.dec_rad - CENTRE.dec_rad) < 1e-14);
        assert_eq!((found.layout.name.as_str(), found.layout.diameter_m), ("test", Some(38.0)));
        assert_eq!(Header { layout: header.layout.clone(), phase_centre: Some(CENTRE), ..found }, header);
    }
}

#[test]
fn a_source_keeps_its_side_whichever_way_the_baselines_are_stored() {
    let header = header(20, 4);
    let both_orders: Vec<_> = header.layout.baselines().flat_map(|[p, q]| [[p, q], [q, p]]).collect();
    let block = observe(&header, &both_orders);
    for format in FORMATS {
        for stored in [block.clone(), direction::reverse(block.clone())] {
            let (found, blocks) = read_bytes(&written(format, &header, &stored)).unwrap();
            assert_same(&blocks[0], &block);
            assert!(dirty(&found, &blocks[0], SOURCE_LM) > 0.999);
            assert!(dirty(&found, &blocks[0], SOURCE_LM.map(|x| -x)).abs() < 0.2);
        }
    }
}

#[test]
fn stations_beyond_255_return_from_packed_numbers_and_from_separate_fields() {
    for (stations, baselines) in [(512, [[1, 300], [300, 511]]), (255, [[0, 254], [254, 253]])] {
        let header = header(stations, 1);
        let block = observe(&header, &baselines);
        let [uvh5, uvfits] = FORMATS.map(|format| written(format, &header, &block));
        let [separate, packed] = ["BASELINE", "ANTENNA1"].map(|name| replaced(uvfits.clone(), name, "UNUSED__"));
        let neither = replaced(separate.clone(), "ANTENNA2", "UNUSED__");
        for bytes in [uvh5, uvfits, separate, packed] {
            assert_same(&read_bytes(&bytes).unwrap().1[0], &block);
        }
        assert!(read_bytes(&neither).unwrap_err().to_string().contains("no parameter BASELINE"));
    }
}

#[test]
fn a_flagged_channel_stays_flagged_and_leaks_nowhere() {
    let header = header(3, 8);
    let (rows, mut values, weights) = observe(&header, &[[0, 1], [1, 2]]).into_parts();
    values.fill(Complex32::new(1.0, 2.0));
    values.column_mut(3).fill(Complex32::new(f32::NAN, 0.0));
    let block = Block::new(rows, values, weights);
    let block = block.with_gains(|_, _, _| Complex32::new(0.0, 2.0)).minus(Array2::ones((2, 8)).view());
    for format in FORMATS {
        let found = read_bytes(&written(format, &header, &block)).unwrap().1.remove(0);
        assert_same(&found, &block);
        assert!(found.weights().indexed_iter().all(|((_, channel), &weight)| (weight == 0.0) == (channel == 3)));
        let averaged = found.average_channels(2);
        assert!(averaged.values().iter().all(|z| (z - Complex32::new(3.0, 8.0)).norm() < 1e-5));
        assert_eq!(averaged.weights().column(1), found.weights().column(2));
    }
}

#[test]
fn stokes_i_comes_from_any_parallel_hands() {
    use Correlation::{I, LL, Q, RL, RR, XX, XY, YX, YY};
    let row = observe(&header(2, 1), &[[0, 1]]).rows().to_vec();
    let form = |correlations: &[Correlation], convention, weights: [f32; 4]| {
        let stokes_i = StokesI::new(Path::new("file"), correlations).unwrap().with_convention(convention);
        let hand = |&i: &usize| Hand { values: vec![[1.0, 2.0, 4.0, 8.0][i].into()], weights: vec![weights[i]] };
        let block = stokes_i.block(row.clone(), stokes_i.hands().iter().map(hand).collect());
        (block.values()[[0, 0]].re, block.weights()[[0, 0]])
    };
    assert_eq!(form(&[XX, XY, YX, YY], None, [1.0, 0.0, 0.0, 4.0]), (4.5, 3.2));
    assert_eq!(form(&[RR, LL, RL], Some("avg"), [1.0; 4]), (1.5, 2.0));
    assert_eq!(form(&[XX, YY], Some("sum"), [1.0; 4]), (3.0, 0.5));
    assert_eq!(form(&[Q, I], Some("sum"), [1.0, 3.0, 0.0, 0.0]), (2.0, 3.0));
    assert_eq!(form(&[XY, YY], None, [1.0; 4]), (2.0, 1.0));
    for flagged in [0.0, -5.0, f32::NAN] {
        assert_eq!(form(&[XX, YY], None, [1.0, flagged, 1.0, 1.0]), (0.0, 0.0));
    }
    assert!(StokesI::new(Path::new("file"), &[XY, Q]).unwrap_err().to_string().contains("only [XY, Q]"));
}

#[test]
fn truncated_and_impossible_files_give_errors() {
    let header = header(40, 4);
    let block = observe(&header, &header.layout.baselines().collect::<Vec<_>>());
    for format in FORMATS {
        let bytes = written(format, &header, &block);
        // The last record of a FITS file may be padding alone.
        for length in (0..bytes.len() - 2880).step_by(1440) {
            let message = read_bytes(&bytes[..length]).unwrap_err().to_string();
            assert!(length == 0 || message.contains("truncated"), "{format:?} cut at {length}: {message}");
        }
        let (mut rows, values, weights) = block.clone().into_parts();
        rows[6].uvw_m[1] = f64::NAN;
        let error = read_bytes(&written(format, &header, &Block::new(rows, values, weights))).unwrap_err();
        assert!(error.to_string().contains("row 7: its uvw"), "{error}");
    }
    let two_fields = replaced(written(Format::Uvfits, &header, &block), "BASELINE", "SOURCE  ");
    assert!(read_bytes(&two_fields).unwrap_err().to_string().contains("row 2: its field"));
}

#[test]
fn measurement_sets_are_known_by_name_or_by_content() {
    let folder = tempfile::tempdir().unwrap();
    assert!(!is_visibility_file(folder.path()) && is_measurement_set(Path::new("a.MS/")));
    std::fs::write(folder.path().join("table.dat"), "").unwrap();
    assert!(is_measurement_set(folder.path()) && is_visibility_file(Path::new("a.ms.tar.gz")));
    assert!(VisibilityReader::open(folder.path()).is_err());
}
