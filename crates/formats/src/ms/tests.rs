use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use casacure::WritableTable;
use casacure::record::RecordValue;
use ndarray::Array2;
use num_complex::Complex32;
use spinflip_radio::coords::RaDec;
use spinflip_radio::layout::{Layout, Origin};
use spinflip_radio::time::Utc;
use spinflip_radio::visibility::{Block, Header, Row, UvwFrame};
use tempfile::TempDir;

use super::table::Table;
use crate::FormatError;
use crate::visibility::{Extent, Format, VisibilityReader, VisibilityWriter};

const CENTRE: RaDec = RaDec { ra_rad: 0.1, dec_rad: -0.5 };

/// Three baselines at each of `times`, with one sample and one row flagged.
fn observation(times: usize, channels: usize) -> (Header, Block) {
    let positions_m = [[0.0; 3], [500.0, 20.0, 1.0], [-80.0, 300.0, -2.0]];
    let header = Header {
        layout: Layout { diameter_m: Some(38.0), ..Layout::from_enu("test", Origin::ska_low(), positions_m) },
        object: "a \"field\"".into(),
        phase_centre: Some(CENTRE),
        freq_hz: (0..channels).map(|channel| 1e8 + 1e4 * channel as f64).collect(),
        channel_width_hz: 1e4,
        calibrated: true,
        ut1_minus_utc_s: -0.1,
    };
    let mut rows = Vec::new();
    let time = |step: usize| Utc::from_mjd(59_478.625 + step as f64 / 8192.0).unwrap();
    let frame = UvwFrame::new(&header.layout.origin, CENTRE, time(0), -0.1);
    for time in (0..times).map(time) {
        rows.extend(header.layout.baselines().map(|[p, q]| {
            let uvw_m = frame.uvw_m([0, 1, 2].map(|axis| positions_m[q][axis] - positions_m[p][axis]));
            Row { time, integration_s: 10.0, stations: [p, q], uvw_m }
        }));
    }
    let shape = (rows.len(), channels);
    let values = Array2::from_shape_fn(shape, |(row, channel)| Complex32::new(row as f32, 1.0 + channel as f32));
    let mut weights = Array2::from_shape_fn(shape, |(row, channel)| (1 + row + 2 * channel) as f32);
    weights[[0, 1]] = 0.0;
    weights.row_mut(2).fill(0.0);
    (header, Block::new(rows, values, weights))
}

fn write(path: &Path, header: &Header, block: &Block, missing_rows: usize) -> Result<(), FormatError> {
    let extent = Extent { rows: block.rows().len() + missing_rows, start: block.rows()[0].time };
    let mut writer = VisibilityWriter::create(path, Format::Ms, header, extent)?;
    writer.write(block)?;
    writer.finish()
}

pub(super) fn read(path: &Path) -> Result<(Header, Block), FormatError> {
    let reader = VisibilityReader::open(path)?;
    let header = reader.header().clone();
    let (mut rows, mut values, mut weights) = (Vec::new(), Vec::new(), Vec::new());
    for block in reader {
        let parts = block?.into_parts();
        rows.extend(parts.0);
        values.extend(parts.1);
        weights.extend(parts.2);
    }
    let shape = (rows.len(), header.freq_hz.len());
    let (values, weights) = (Array2::from_shape_vec(shape, values), Array2::from_shape_vec(shape, weights));
    Ok((header, Block::new(rows, values.unwrap(), weights.unwrap())))
}

pub(super) fn small() -> (TempDir, PathBuf) {
    let (folder, (header, block)) = (tempfile::tempdir().unwrap(), observation(2, 3));
    let path = folder.path().join("small.ms");
    write(&path, &header, &block, 0).unwrap();
    (folder, path)
}

fn edit(path: &Path, change: impl FnOnce(&mut WritableTable)) {
    let (_, mut table) = WritableTable::open_for_update(path).unwrap();
    change(&mut table);
    table.flush().unwrap();
}

fn position(table: &WritableTable, column: &str) -> usize {
    table.desc().columns.iter().position(|description| description.name == column).unwrap()
}

fn set(path: &Path, column: &str, row: u64, value: RecordValue) {
    edit(path, |table| table.putcell(position(table, column), row, value).unwrap());
}

fn refusal(path: &Path) -> String {
    read(path).unwrap_err().to_string()
}

#[test]
fn what_is_written_in_several_flushes_is_read_back_after_a_move() {
    let (folder, (header, block)) = (tempfile::tempdir().unwrap(), observation(250, 1001));
    let (first, moved) = (folder.path().join("first.ms"), folder.path().join("moved.ms"));
    write(&first, &header, &block, 0).unwrap();
    fs::rename(&first, &moved).unwrap();

    let (found, again) = read(&moved).unwrap();
    assert!(again == block);
    for (ours, theirs) in header.layout.stations.iter().zip(&found.layout.stations) {
        assert!(ours.name == theirs.name && (0..3).all(|axis| (ours.enu_m[axis] - theirs.enu_m[axis]).abs() < 1e-6));
    }
    assert_eq!((found.layout.name.as_str(), found.layout.diameter_m), ("test", Some(38.0)));
    assert_eq!(Header { layout: header.layout.clone(), ..found }, header);

    let stored = Table::open(&moved).unwrap();
    assert_eq!(stored.cell::<Vec<f64>>("UVW", 1).unwrap(), block.rows()[1].uvw_m.map(|x| -x));
    assert_eq!(stored.cell::<Vec<(f32, f32)>>("DATA", 1).unwrap()[2], (1.0, -3.0));
}

#[test]
fn only_a_measurement_set_is_replaced_and_an_unfinished_one_is_deleted() {
    let ((folder, path), (header, block)) = (small(), observation(1, 2));
    write(&path, &header, &block, 0).unwrap();
    assert_eq!(read(&path).unwrap().1, block);
    assert!(write(folder.path(), &header, &block, 0).is_err() && path.exists());
    assert!(write(&path, &header, &block, 1).is_err() && !path.exists());
}

#[test]
fn row_flags_row_weights_and_corrected_data_are_used() {
    let (_folder, path) = small();
    set(&path, "FLAG_ROW", 3, RecordValue::Bool(true));
    edit(&path, |table| table.renamecol("WEIGHT_SPECTRUM", "UNUSED").unwrap());
    edit(&path, |table| table.renamecol("DATA", "CORRECTED_DATA").unwrap());
    let weights = read(&path).unwrap().1.into_parts().2;
    assert_eq!(weights.as_slice().unwrap()[..12], [3.0, 0.0, 3.0, 4.0, 4.0, 4.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]);
}

#[test]
fn a_text_that_starts_like_the_name_of_a_type_is_no_damage() {
    let (_folder, path) = small();
    edit(&path, |table| table.putkeyword("REMARK", RecordValue::String("Array centre".into())));
    assert_eq!(read(&path).unwrap().1, observation(2, 3).1);
}

#[test]
fn what_cannot_be_read_is_refused_with_its_place() {
    let (_folder, path) = small();
    set(&path, "ANTENNA2", 4, RecordValue::Int(7));
    assert!(refusal(&path).contains("column ANTENNA2: row 4 has antenna 7"));

    edit(&path.join("DATA_DESCRIPTION"), |table| table.addrows(1));
    set(&path, "DATA_DESC_ID", 5, RecordValue::Int(1));
    assert!(refusal(&path).contains("split out one spectral window"));

    fs::remove_dir_all(path.join("FIELD")).unwrap();
    assert!(refusal(&path).contains("FIELD: is not a readable casacore table"));
}

#[test]
fn a_truncated_file_is_refused() {
    let (_folder, path) = small();
    for name in ["table.dat", "table.f0", "table.f1", "table.f1_TSM0", "ANTENNA/table.f0", "FIELD/table.f0i"] {
        let (file, bytes) = (path.join(name), fs::read(path.join(name)).unwrap());
        fs::write(&file, &bytes[..20]).unwrap();
        assert!(refusal(&path).contains("small.ms"), "{name}");
        fs::write(&file, bytes).unwrap();
    }
}

fn shared(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared").join(name)
}

pub(super) fn unpack(name: &str) -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let tar = Command::new("tar").arg("-xzf").arg(shared(name)).arg("-C").arg(folder.path()).output().unwrap();
    assert!(tar.status.success());
    let mut entries = fs::read_dir(folder.path()).unwrap().map(|entry| entry.unwrap().path());
    let set = entries.find(|path| path.is_dir()).unwrap();
    (folder, set)
}

fn read_archive(name: &str) -> (Header, Block) {
    read(&unpack(name).1).unwrap()
}

#[test]
#[ignore = "reads ../shared"]
fn a_measurement_set_agrees_with_its_uvfits() {
    for name in ["reference/interferometer/points/phased", "data/interferometer/vis/sdc3_0000"] {
        let (header, block) = read_archive(&format!("{name}.ms.tar.gz"));
        let (twin_header, twin) = read(&shared(&format!("{name}.uvfits"))).unwrap();
        assert_eq!(header.freq_hz, twin_header.freq_hz);
        assert!((header.phase_centre.unwrap().dec_rad - twin_header.phase_centre.unwrap().dec_rad).abs() < 1e-9);
        assert_eq!(block.weights(), twin.weights());
        assert!(block.values().iter().zip(twin.values()).all(|(a, b)| (a - b).norm() < 1e-5), "{name}");
        for (row, twin) in block.rows().iter().zip(twin.rows()) {
            assert_eq!((row.stations, row.integration_s), (twin.stations, 10.0));
            assert!((row.time.mjd() - twin.time.mjd()).abs() < 1e-7, "{row:?} {twin:?}");
            assert!((0..3).all(|axis| (row.uvw_m[axis] - twin.uvw_m[axis]).abs() < 1e-3), "{row:?} {twin:?}");
        }
    }
}

/// The expected values are python-casacore's.
#[test]
#[ignore = "reads ../shared"]
fn telescopes_files_load() {
    let (header, block) = read_archive("data/interferometer/vis/ovro_lwa.ms.tar.gz");
    assert_eq!((header.layout.stations.len(), block.values().dim(), header.calibrated), (256, (210, 109), false));
    assert!((block.values()[[0, 0]].re / (1.263_922_2e8_f32).midpoint(6.591_579e8) - 1.0).abs() < 1e-6);
    assert!(block.weights().iter().all(|&weight| weight == 2.0));

    let (header, block) = read_archive("data/interferometer/vis/mwa_1090008640_birli.ms.tar.gz");
    assert_eq!((header.layout.stations.len(), block.values().dim()), (128, (1, 768)));
    assert_eq!((header.layout.stations[1].name.as_str(), block.weights().sum()), ("Tile012", 0.0));
}
