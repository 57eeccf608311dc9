use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;

fn parse(text: impl AsRef<[u8]>) -> Result<Table, FormatError> {
    Table::from_reader(Path::new("t.csv"), text.as_ref())
}

fn columns(text: impl AsRef<[u8]>) -> Result<[Vec<f64>; 2], FormatError> {
    let table = parse(text)?;
    Ok([table.numbers(table.require(&["freq_mhz"])?)?, table.numbers(table.require(&["temp_k"])?)?])
}

#[test]
fn every_spelling_of_a_table_gives_the_same_numbers() {
    let clean = "freq_mhz,temp_k\n50,4498.25\n51.5,-0.125\n";
    let utf16: Vec<u8> = format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let spellings = [
        clean,
        "\u{feff}FREQ_MHZ, Temp_K\r\n50, 4498.25\r\n\r\n,\r\n51.5, -0.125",
        "freq_mhz,temp_k\r50,4498.25\r51.5,-0.125\r",
        "sep=;\nMy spectrum;\nYear;2016\n\nFreq (MHz);Temp [K]\n50;4.498,25\n51,5;−0,125\n",
        "temp\tfreq\nK\tMHz\n4498.25\t50\n-1.25D-1\t51.5\n",
        "# made in 2016\n#  Freq [MHz]  Temp [K]\n  50   4498.25  # first\n  51.5  -0.125\n",
        "| freq_mhz | temp_k |\n|---|---|\n| 50 | 4 498.25 |\n| 51.5 | -0.125 |\n",
        "\"freq_mhz\",\"temp_k\",\n\"50\",\"4,498.25\",\nfreq_mhz,temp_k,\n\"51.5\",\"-0.125\",\n",
        ",freq_mhz,temp_k,note\n0,50,4498.25,\"two\nlines\"\n1,51.5,-0.125,\n",
        "```csv\nfreq_mhz,temp_k\nMHz,-\n50,4498.25\n51.5,-0.125\n```\n",
        "freq_mhz;temp_k\n50;4 498,250\n51,5;-0,125\n",
        "freq_mhz temp_k\n50 4498,25\n51,5 -0,125\n",
    ];
    for text in spellings.map(str::as_bytes).into_iter().chain([&utf16[..]]) {
        let found = columns(text).unwrap_or_else(|e| panic!("{e} in {}", String::from_utf8_lossy(text)));
        assert_eq!(found, [[50.0, 51.5], [4498.25, -0.125]]);
    }
}

#[test]
fn faults_are_named_with_their_place() {
    for (text, message) in [
        ("", "t.csv: holds no rows of numbers"),
        ("freq_mhz,temp_k\n", "t.csv: holds no rows of numbers"),
        ("freq_mhz,temp_k\n1,2\n\n\n3,NaN\n", "line 5, column 2 (`temp_k`): expected a finite number, found `NaN`"),
        ("freq_mhz,temp_k\n1,x\n3,4\n5,6\n", "line 2, column 2 (`temp_k`): expected a finite number, found `x`"),
        ("freq_mhz,temp_k\n1,2\n#N/A,4\n5,6\n", "line 3, column 1"),
        ("freq_mhz,temp_k\n1,2\n3,inf\n", "found `inf`"),
        ("freq_mhz,temp_k\n1,2\n3,4\n5", "line 4: has 1 cells but the header has 2; the file may be cut short"),
        ("freq_mhz,temp_k\n1,2,5\n3,4,5\n", "line 2: has 3 cells but the header has 2; decimal commas"),
        ("freq_mhz;temp_k\n1;2,500\n3;4,500\n", "`2,500` may be a decimal or thousands"),
        ("freq_mhz;temp_k\n1,5;2.500\n3;4\n", "`2.500` may be a decimal or thousands"),
        ("freq_mhz,temp\n1,2\n", "expected a column called `temp_k`; the header has `freq_mhz`, `temp`"),
        ("freq_mhz,temp_k,Temp K\n1,2,3\n", "could both be `temp_k`"),
        ("\0\u{1}", "binary data"),
    ] {
        let error = columns(text).unwrap_err().to_string();
        assert!(error.contains(message), "{text:?} gave {error}");
    }
}

#[test]
fn a_file_cut_within_its_last_number_is_refused() {
    let whole: String = (50..80).map(|freq| format!("{freq},4498.125\n")).collect();
    for cut in 2..10 {
        assert!(parse(&whole[..whole.len() - cut]).unwrap_err().to_string().contains("truncated"), "{cut}");
    }
    assert!(parse(whole.trim_end()).is_ok() && parse(whole + "80,4498\n").is_ok());
}

#[test]
fn a_wide_table_is_headed_by_numbers() {
    for corner in ["time_min", ""] {
        let table = parse(format!("Night one\n{corner},50,51.5,53\n0,1,2,3\n15,4,,6\n")).unwrap();
        let freqs: Vec<_> = table.header().unwrap().iter().map(Column::number).collect();
        assert_eq!(freqs, [None, Some(50.0), Some(51.5), Some(53.0)]);
        assert_eq!((table.row_count(), table.optional_number(1, 2).unwrap()), (2, None));
        assert_eq!(table.comments(), [Comment { line: 1, text: "Night one".into() }]);
    }
}

#[test]
fn rows_that_mix_words_and_numbers_need_no_header() {
    let table = parse("freq 50.0 wt 0 2016:250:22\nfreq 50.4 wt 1 2016:250:22\n").unwrap();
    assert!(table.header().is_none());
    assert_eq!((table.numbers(1).unwrap(), table.text(1, 4)), (vec![50.0, 50.4], "2016:250:22"));
}

#[test]
fn totals_are_no_data_and_a_unit_is_not_repeated() {
    let table = parse("name,time_min,flux\n-,min,Jy\na,0,1.5\nb,20,2.5\nTotal:,20,4\nMean,10,2\n").unwrap();
    assert_eq!(table.numbers(2).unwrap(), [1.5, 2.5]);
    assert_eq!(
        table.header().unwrap().iter().map(Column::label).collect::<Vec<_>>(),
        ["name", "time_min", "flux [Jy]"]
    );
}

#[test]
fn written_text_is_never_a_formula() {
    let mut table = TableWriter::new(["name", "value"]);
    table.row([Cell::from("=1+1, really"), Cell::from(-2.0)]);
    assert_eq!(table.into_bytes(), b"name,value\n\"'=1+1, really\",-2\n");
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(2), ..Default::default() })]

    #[test]
    fn written_numbers_read_back_exactly(rows in prop::collection::vec([prop::num::f64::NORMAL, prop::num::f64::NORMAL], 1..9)) {
        let written = [0, 1].map(|column| rows.iter().map(|row| row[column]).collect::<Vec<_>>());
        let table = TableWriter::from_columns(&[("freq_mhz", &written[0]), ("temp_k", &written[1])]);
        prop_assert_eq!(columns(table.into_bytes()).unwrap(), written);
    }

    #[test]
    fn any_text_gives_finite_numbers_or_an_error(text in "[0-9ab.,;|−#\"\\[\\] \t\r\n-]{0,80}") {
        if let Ok(table) = parse(&text) {
            prop_assert!(table.row_count() > 0);
            for column in 0..table.column_count() {
                prop_assert!(table.numbers(column).unwrap_or_default().iter().all(|x| x.is_finite()));
            }
        }
    }
}
