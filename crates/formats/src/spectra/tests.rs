use std::path::PathBuf;

use ndarray::{Array2, Array3, array};
use proptest::prelude::*;
use spinflip_radio::spectra::{TimeAxis, TimeKind};
use tempfile::TempDir;

use super::*;
use crate::npy;

fn saved(text: &str) -> (TempDir, PathBuf) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("night.csv");
    std::fs::write(&path, text).unwrap();
    (folder, path)
}

fn read(text: &str) -> Spectra {
    read_spectra(&saved(text).1).unwrap_or_else(|error| panic!("{error}\n{text}"))
}

fn refused(text: &str, expected: &str) {
    let message = read_spectra(&saved(text).1).expect_err(text).to_string();
    assert!(message.contains("night.csv") && message.contains(expected), "{message}");
}

fn times(heading: &str, cells: &[&str]) -> (TimeKind, Vec<f64>) {
    let rows: String = cells.iter().map(|cell| format!("{cell},50,1.5\n{cell},51,2.5\n")).collect();
    let spectra = read(&format!("{heading},freq_mhz,temperature_k\n{rows}"));
    (spectra.times().kind(), spectra.times().minutes().iter().map(|minutes| (minutes * 1e3).round() / 1e3).collect())
}

const LONG: &str = "time_min,freq_mhz,temperature_k\n0,50,1\n0,51,2\n15,50,3\n15,51,4\n";

#[test]
fn layouts_and_units_give_the_same_spectra() {
    let expected = read(LONG);
    assert_eq!(expected.temperature_k(), array![[1.0, 2.0], [3.0, 4.0]]);
    for text in [
        "T [mK];Time (s);Frequency [Hz]\n4000;900;51e6\n1000;0;50e6\n3000;900;50e6\n2000;0;51e6\n",
        "hours nu Tsky note\n0 50 1 a\n0.25 50 3 b\n0 51 2 c\n0.25 51 4 d\n",
        "time_min,50,51\n0,1,2\n15,3,4\n",
        "Time [h],51 MHz,50 MHz\n0,2,1\n0.25,4,3\n",
        "time_min\\freq_khz,50000,51000\n0,1,2\n15,3,4\n",
        "freq_mhz\\time_min,0,15\n50,1,3\n51,2,4\n",
        "freq_mhz,0 min,15 min\n50,1,3\n51,2,4\n",
        "freq_mhz,t = 0 min,t = 15 min\n50,1,3\n51,2,4\n",
        "time_min,f=50 MHz,f=51 MHz\n0,1,2\n15,3,4\n",
    ] {
        assert_eq!(read(text), expected, "{text}");
    }
}

#[test]
fn labelled_columns_are_read_as_times_or_refused_as_none() {
    let expected = read("lst_h,50,51\n23.5,1,2\n0,3,4\n");
    for headings in ["LST 23:30,LST 00:00", "lst_23.5,lst_0", "LST=352.5 deg,LST=0 deg"] {
        assert_eq!(read(&format!("Frequency (MHz),{headings}\n50,1,3\n51,2,4\n")), expected);
    }
    refused("Freq,Scan 1,Scan 2\n50,1,3\n51,2,4\n", "heading `Scan 1`: it is no time");
    refused("Freq,1 h,2 h,3 h,Average\n50,1,2,3,2\n51,2,3,4,3\n", "heading `Average`: it is no time");
    refused("time_min,50,51,52,Mean\n0,1,2,3,2\n15,2,3,4,3\n", "`Mean` is not a frequency");
}

#[test]
fn a_stand_in_for_no_data_is_flagged_but_a_residual_is_kept() {
    let weights = |values: [f64; 3]| {
        read(&format!("50 {}\n51 {}\n52 {}\n", values[0], values[1], values[2])).weights().to_owned()
    };
    for blank in [0.0, -999.0] {
        assert_eq!(weights([4000.0, blank, 3000.0]), array![[1.0, 0.0, 1.0]]);
    }
    for residuals in [[0.1, 0.0, 0.2], [-0.5, 0.0, 9.0], [0.0; 3], [9.0, -0.5, 8.0]] {
        assert_eq!(weights(residuals).sum(), 3.0);
    }
}

#[test]
fn times_are_unwrapped_however_they_are_spelt() {
    let steps = vec![0.0, 30.0, 60.0];
    for (heading, cells, kind) in [
        ("lst_h", ["23.5", "0", "0.5"], TimeKind::Lst),
        ("LST", ["0:00", "0:30", "23:30"], TimeKind::Lst),
        ("LST [deg]", ["352.5", "0", "7.5"], TimeKind::Lst),
        ("utc", ["2016-12-30T23:30", "2016-12-31T00:00", "2016-12-31T00:30"], TimeKind::Mjd),
        ("date,time", ["2016-12-30,23:30", "2016-12-31,00:00", "2016-12-31,00:30"], TimeKind::Mjd),
        ("MJD", ["57000.5", "57000.520833333", "57000.541666667"], TimeKind::Mjd),
        ("unix_time", ["1500000000", "1500001800", "1500003600"], TimeKind::Mjd),
    ] {
        assert_eq!(times(heading, &cells), (kind, steps.clone()), "{heading}");
    }
    assert_eq!(times("time", &["23:30", "00:00"]).1, [0.0, 30.0]);
    assert_eq!(times("night,lst_h", &["1,23", "1,1", "3,23", "3,1"]).1, [0.0, 120.0, 2880.0, 3000.0]);
    assert_eq!(times("night,time_min", &["1,0", "2,0", "2,15"]).1, [0.0, 1440.0, 1455.0]);
    assert_eq!(times("night,time_min", &["1,0", "2,1440"]).1, [0.0, 1440.0]);
}

#[test]
fn dates_are_read_in_any_order_that_is_not_ambiguous() {
    let table =
        |heading: &str, [first, second]: [&str; 2]| format!("{heading};freq;temp\n{first};50;1\n{second};50;2\n");
    for (heading, cells) in [
        ("utc", ["06/09/2016 22:30", "17/09/2016 00:15"]),
        ("utc", ["9/6/2016 10:30:00 PM", "9/17/2016 12:15:00 AM"]),
        ("utc", ["6 Sep 2016 22:30", "September 17, 2016, 00:15"]),
        ("date;time", ["06.09.2016;22:30", "17.09.2016;0:15"]),
        ("date;time", ["20160906;22:30", "20160917;0:15"]),
    ] {
        let mjd = read(&table(heading, cells)).times().values().to_vec();
        assert!((mjd[0] - 57_637.937_5).abs() + (mjd[1] - 57_648.0 - 1.0 / 96.0).abs() < 1e-9, "{cells:?}");
    }
    refused(&table("utc", ["06/09/2016 22:30", "07/09/2016 00:15"]), "its day or its month first");
    refused(&table("date;time", ["42619;22:30", "42620;0:15"]), "`42619` is not a UTC time");
}

#[test]
fn flags_weights_errors_and_gaps_become_weights() {
    let weights = |text| read(text).weights().iter().copied().collect::<Vec<_>>();
    assert_eq!(weights("freq,temp,flag\n50,1,no\n51,nan,TRUE\n52,,0\n"), [1.0, 0.0, 0.0]);
    assert_eq!(weights("freq,temp,sigma_k\n50,1,0.5\n51,1,0.25\n52,1,1\n"), [1.0, 4.0, 0.25]);
    assert_eq!(weights("time_min,freq,temp\n0,51,2\n15,50,3\n15,51,4\n"), [0.0, 1.0, 1.0, 1.0]);
    assert_eq!(weights("time_min,50,51,52\n0,1,,2\n15,3,4,5\n"), [1.0, 0.0, 1.0, 1.0, 1.0, 1.0]);
    let released =
        "Frequency [MHz], Weight, a: Tsky [K], b: Tres1 [K], e: T21 [K]\r\n50,0,0,0,0\r\n51,1,4000,0.1,0.2\r\n";
    assert_eq!(read(released).temperature_k(), array![[0.0, 4000.0]]);
}

#[test]
fn nightly_text_is_weighted_by_its_counts() {
    let row = |freq, wt, day, count| {
        format!("freq {freq} tantenna 9.5 K skymodel 7.5 K wt {wt} 2016:{day}:22:09:16 {count}\n")
    };
    let spectra =
        read(&[row(50, 0, 250, 100), row(51, 1, 250, 100), row(50, 1, 253, 400), row(51, 1, 253, 400)].concat());
    assert_eq!(spectra.weights(), array![[0.0, 0.25], [1.0, 1.0]]);
    assert_eq!((spectra.temperature_k()[[0, 1]], spectra.times().span_min().round()), (9.5, 4320.0));
}

#[test]
fn faults_name_their_line_and_cause() {
    refused(&format!("{LONG}0,51,2\n"), "line 6: duplicate cell: 0 min, 51 MHz is also on line 3");
    refused(&LONG.replace(",3\n", ",NaN\n"), "line 4, column 3 (`temperature_k`): `NaN` is in an unflagged cell");
    refused(&LONG.replace("15,51,4\n", ""), "line 4: the file looks truncated");
    refused(&LONG.replace(",50,", ",50000000,"), "line 2: a frequency of 50000000 MHz is outside");
    refused(&LONG.replace(",50,", ",50000000,"), "look like Hz");
    refused(&LONG.replace("time_min", "time"), "has no unit");
    refused(&LONG.replace("time_min", "epoch"), "several spectra need a column time_min");
    refused(&LONG.replace("temperature_k", "Temperature [Jy]"), "must give one unit");
    refused("freq,temp,mask\n50,1,1\n51,2,0\n", "`mask` is not clear");
    refused("freq,temp,weight\n50,1,-1\n51,2,0\n", "line 2");
    refused("freq_mhz,0,15\n50,1,3\n51,2,4\n", "no unit");
    refused("time_s,freq,temp\n0,50,1\n1,51,2\n2,52,3\n", "do not form a grid");
}

#[test]
fn a_template_on_another_grid_is_refused() {
    let (_folder, path) = saved(&LONG.replace(",51,", ",51.5,"));
    let message = read_template(&path, read(LONG).grid()).unwrap_err().to_string();
    assert!(message.contains("night.csv: the template is on another grid") && message.contains("51 MHz"), "{message}");
}

#[test]
fn templates_of_regions_round_trip_and_may_have_a_column_each() {
    let values = Array3::from_shape_fn((3, 2, 2), |(r, t, c)| (r * 4 + t * 2 + c) as f64 / 7.0);
    let template = Template::new(read(LONG).grid().clone(), 408.0, values).unwrap();
    let template = template.with_map_indices(vec![2.5, 2.6, 2.7]).unwrap();
    let (_folder, path) = saved("freq_mhz,region_1_k,region_2_k\n50,1,2\n51,3,4\n");
    assert_eq!(read_whole_template(&path).unwrap().regions_k(), array![[[1.0, 3.0]], [[2.0, 4.0]]]);
    write_template(&path, &template).unwrap();
    assert_eq!(read_template(&path, template.grid()).unwrap(), template);
}

#[test]
fn a_bare_array_takes_its_axes_from_a_template_or_from_files_beside_it() {
    let (folder, template) = saved("time_min,50,51,52,53,54\n0,1,1,1,1,1\n15,1,1,1,1,1\n");
    let (path, mut values) = (folder.path().join("data.npy"), Array2::from_elem((2, 5), 7.0));
    npy::write(&path, &values).unwrap();
    assert!(read_spectra(&path).unwrap_err().to_string().contains("has no axes"));
    assert_eq!(read_with_template(&path, &template).unwrap().0.times().values(), [0.0, 15.0]);

    values[[1, 1]] = f64::NAN;
    npy::write(&path, &values).unwrap();
    npy::write(&folder.path().join("freq_mhz.npy"), &array![60.0, 61.0, 62.0, 63.0, 64.0]).unwrap();
    npy::write(&folder.path().join("data_lst_h.npy"), &array![23.0, 1.0]).unwrap();
    assert!(read_spectra(&path).unwrap_err().to_string().contains("LST 25 h, 61 MHz holds NaN"));
    npy::write(&folder.path().join("data_weight.npy"), &values.mapv(|value| f64::from(!value.is_nan()))).unwrap();
    assert_eq!(read_spectra(&path).unwrap().flagged_cells(), 1);
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: prop::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn every_layout_round_trips(
        cells in prop::collection::vec((-1e4..1e4, prop::bool::weighted(0.8)), 30),
        layout in prop::sample::select(vec![Layout::Long, Layout::Wide, Layout::Npy]),
        step in 0.1..500.0,
    ) {
        let times = TimeAxis::new(TimeKind::Minutes, (0..5).map(|i| f64::from(i * i) * step).collect()).unwrap();
        let grid = Grid::new(times, (0..6).map(|i| 50.0 + f64::from(i) / 3.0).collect()).unwrap();
        let field = |of: fn((f64, bool)) -> f64| Array2::from_shape_fn((5, 6), |(t, c)| of(cells[6 * t + c]));
        let spectra = Spectra::weighted(grid, field(|cell| cell.0), field(|cell| f64::from(cell.1))).unwrap();
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join(if layout == Layout::Npy { "a.npy" } else { "a.csv" });
        write_spectra_as(&path, &spectra, layout).unwrap();
        prop_assert_eq!(read_spectra(&path).map_err(|error| error.to_string()), Ok(spectra));
    }

    #[test]
    fn a_damaged_table_never_panics(at in 0..LONG.len(), cut in 0..8_usize, junk in "[-0-9,:.e\n a-z\\\\]{0,6}") {
        let text = format!("{}{junk}{}", &LONG[..at], &LONG[(at + cut).min(LONG.len())..]);
        if let Ok(spectra) = read_spectra(&saved(&text).1) {
            prop_assert!(spectra.temperature_k().iter().all(|value| value.is_finite()));
        }
    }
}

#[test]
fn a_clock_counts_from_its_first_time_unless_a_template_shares_it() {
    let folder = tempfile::tempdir().unwrap();
    let [data, template] = ["data.csv", "template.csv"].map(|name| folder.path().join(name));
    std::fs::write(&data, "time,50 MHz,51 MHz\n23:30,1,2\n00:00,3,4\n00:30,5,6\n").unwrap();
    std::fs::write(&template, "time,50 MHz,51 MHz\n23:00,9,9\n23:30,1,2\n00:00,3,4\n00:30,5,6\n").unwrap();
    assert_eq!(read_spectra(&data).unwrap().times().values(), [0.0, 30.0, 60.0]);
    let (spectra, template) = read_with_template(&data, &template).unwrap();
    assert_eq!(template.total_k(), spectra.temperature_k());
}
