//! What the formats allow, and our writers do not use.

use rust_hdf5::{DatatypeMessage, H5File};

use super::*;
use crate::fits::{self, Column, GroupsFile};
use crate::hdf5::{self, HBool, Hdf5Writer};

#[test]
fn uvfits_dates_in_atomic_time_become_utc_and_compressed_rows_are_refused() {
    let header = header(2, 1);
    let block = observe(&header, &[[0, 1]]);
    let utc = written(Format::Uvfits, &header, &block);
    let seconds_earlier = |bytes: &[u8]| {
        let time = read_bytes(bytes).map_err(|error| error.to_string())?.1[0].rows()[0].time;
        Ok::<_, String>(((block.rows()[0].time.mjd() - time.mjd()) * 86_400.0).round())
    };
    let with = |bytes: &[u8], old, new| replaced(bytes.to_vec(), old, new);
    let atomic = with(&utc, "TIMSYS  = 'UTC", "TIMSYS  = 'IAT");
    assert_eq!((seconds_earlier(&utc), seconds_earlier(&atomic)), (Ok(0.0), Ok(37.0)));
    assert_eq!(seconds_earlier(&with(&atomic, "DATUTC  =", "DATUTC  = 19.0 /")), Ok(19.0));
    for (bytes, cause) in [
        (with(&atomic, "IATUTC", "UNUSED"), "IATUTC"),
        (with(&utc, "TIMSYS  = 'UTC", "TIMSYS  = 'GPS"), "`GPS`"),
        (with(&utc, "INTTIM", "SCALE "), "compressed"),
    ] {
        assert!(seconds_earlier(&bytes).unwrap_err().contains(cause));
    }
}

#[test]
fn a_uvfits_source_shifts_the_frequencies_by_its_own_offset() {
    let columns = vec![
        ("ID. NO.", Column::Integer(vec![2, 1])),
        ("SOURCE", Column::Text(vec!["other".into(), "ours".into()])),
        ("FREQOFF", Column::Single(vec![7e3, 5e3])),
        ("RAEPO", Column::Single(vec![5.0; 2])),
        ("DECEPO", Column::Single(vec![-30.0; 2])),
        ("EPOCH", Column::Single(vec![2000.0; 2])),
    ];
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut groups = GroupsFile::create(file.path(), &fits::Header::new(), &[1], &[("UU", 0.0)], 1).unwrap();
    groups.write(&[0.0; 2]).unwrap();
    groups.finish(&fits::Header::new().with_text("EXTNAME", "AIPS SU"), 2, columns).unwrap();
    let header = header(2, 2);
    let mut bytes = written(Format::Uvfits, &header, &observe(&header, &[[0, 1]]));
    // The table follows one record of header and one of groups.
    bytes.extend(&std::fs::read(file.path()).unwrap()[2 * 2880..]);
    let found = read_bytes(&bytes).unwrap().0;
    assert_eq!((found.object.as_str(), found.freq_hz), ("ours", vec![100_005e3, 100_105e3]));
}

/// A drift scan of one row, with two windows of two channels on axes of their own.
fn write_early_uvh5(path: &Path, time_system: &str) -> Result<(), FormatError> {
    let file = Hdf5Writer::create(path)?;
    file.group("/Header", &[])?;
    file.group("/Data", &[])?;
    let numbers: [(&str, &[usize], &[f64]); 13] = [
        ("latitude", &[], &[0.0]),
        ("longitude", &[], &[0.0]),
        ("altitude", &[], &[0.0]),
        ("antenna_numbers", &[2], &[0.0, 1.0]),
        ("antenna_positions", &[2, 3], &[0.0, 0.0, 0.0, 0.0, 50.0, 0.0]),
        ("freq_array", &[2, 2], &[100e6, 101e6, 150e6, 151e6]),
        ("channel_width", &[], &[1e6]),
        ("polarization_array", &[1], &[1.0]),
        ("uvw_array", &[1, 3], &[50.0, 0.0, 0.0]),
        ("integration_time", &[], &[10.0]),
        ("time_array", &[1], &[2_459_000.5]),
        ("ant_1_array", &[1], &[0.0]),
        ("ant_2_array", &[1], &[1.0]),
    ];
    numbers.iter().try_for_each(|(name, shape, values)| file.values(&format!("/Header/{name}"), shape, values))?;
    file.strings("/Header/antenna_names", &[2], &["a", "ö"])?;
    file.strings("/Header/phase_type", &[], &["drift"])?;
    file.strings("/Header/timesys", &[], &[time_system])?;
    let shape = [1, 2, 2, 1];
    file.values("/Data/visdata", &shape, &[1.0, 2.0, 3.0, 4.0].map(|re| hdf5::Complex32 { re, im: 0.0 }))?;
    file.values("/Data/flags", &shape, &[false, true, false, false].map(HBool::from))?;
    file.values("/Data/nsamples", &shape, &[1.0_f32; 4])?;
    file.finish()
}

#[test]
fn uvh5_may_have_an_axis_of_windows_and_needs_utc_and_ascii() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("early.uvh5");
    write_early_uvh5(&path, "UTC").unwrap();
    let (header, blocks) = read(&path).unwrap();
    assert_eq!(header.freq_hz, [100e6, 101e6, 150e6, 151e6]);
    assert!(blocks[0].values().iter().map(|z| z.re).eq([1.0, 0.0, 3.0, 4.0]));

    let datatype =
        |name| H5File::options().no_locking().open(&path).unwrap().dataset(name).unwrap().datatype().unwrap();
    assert_eq!(datatype("/Header/timesys"), DatatypeMessage::fixed_string(4));
    assert_eq!(datatype("/Header/antenna_names"), DatatypeMessage::fixed_string_utf8(3));

    write_early_uvh5(&path, "IAT").unwrap();
    assert!(read(&path).unwrap_err().to_string().contains("timesys"));
}

#[test]
fn a_uvh5_weight_is_nsamples_times_the_integration_time() {
    let header = header(3, 2);
    let (mut rows, values, _) = observe(&header, &[[0, 1], [0, 2], [1, 2]]).into_parts();
    rows.iter_mut().zip([10.0, 40.0, 5.0]).for_each(|(row, seconds)| row.integration_s = seconds);
    let block = Block::new(rows, values, ndarray::array![[1.0, 2.0], [4.0, 8.0], [0.5, 0.0]]);
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, written(Format::Uvh5, &header, &block)).unwrap();
    let counts = hdf5::Hdf5File::open(file.path()).unwrap().floats("/Data/nsamples").unwrap();
    assert_eq!(counts.as_slice().unwrap(), [1.0, 2.0, 1.0, 2.0, 1.0, 0.0]);
    assert_same(&read(file.path()).unwrap().1[0], &block);
}

#[test]
fn left_handed_uvfits_positions_are_mirrored() {
    let header = header(3, 1);
    let right = written(Format::Uvfits, &header, &observe(&header, &[[0, 1]]));
    let left = read_bytes(&replaced(right, "'RIGHT", "'LEFT ")).unwrap().0.layout;
    assert!((left.origin.site.longitude_deg() + header.layout.origin.site.longitude_deg()).abs() < 1e-9);
    let ([east, north, _], mirrored) = (header.layout.stations[2].enu_m, left.stations[2].enu_m);
    assert!((mirrored[0] + east).hypot(mirrored[1] - north) < 1e-6);
}
