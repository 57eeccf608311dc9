//! AIPS's table of flags, against a test of each sample by each entry.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::fits::GroupsFile;

const CHANNELS: usize = 3;
const WINDOWS: usize = 2;
const DAYS: [f32; 3] = [0.6, 0.7, 1.1];

#[derive(Clone, Debug)]
struct Entry {
    /// The source, the subarray and the frequency set-up.
    selection: [i32; 3],
    antennas: [i32; 2],
    days: [f32; 2],
    windows: [i32; 2],
    channels: [i32; 2],
    correlations: [bool; 4],
}

impl Entry {
    fn covers(&self, row: &Row, channel: usize) -> bool {
        let within =
            |[first, last]: [i32; 2], index: usize| first <= index as i32 + 1 && (last == 0 || (index as i32) < last);
        let ([p, q], [a, b]) = (row.stations.map(|station| station as i32 + 1), self.antennas);
        let is = |wanted: i32, found: i32| wanted == 0 || wanted == found;
        self.selection.iter().all(|&number| number <= 1)
            && (is(a, p) && is(b, q) || is(a, q) && is(b, p))
            && (self.days[0]..=self.days[1]).contains(&((row.time.mjd() - 59_478.0) as f32))
            && within(self.windows, channel / CHANNELS)
            && within(self.channels, channel % CHANNELS)
            && (self.correlations[0] || self.correlations[1])
    }

    fn bytes(&self, as_bits: bool) -> Vec<u8> {
        let days = self.days.map(|days| days.to_bits().cast_signed());
        let words = [&self.selection[..], &self.antennas, &days, &self.windows, &self.channels].concat();
        let bits = self.correlations.iter().fold(0, |bits, &set| bits << 1 | u8::from(set)) << 4;
        let flags =
            if as_bits { vec![bits] } else { self.correlations.map(|set| if set { b'T' } else { b'F' }).into() };
        words.iter().flat_map(|word| word.to_be_bytes()).chain(flags).collect()
    }
}

fn table(name: &str, version: usize, columns: &[(&str, &str)], rows: &[Vec<u8>]) -> Vec<u8> {
    let (width, count, fields) = (rows[0].len(), rows.len(), columns.len());
    let mut cards = format!(
        "XTENSION='BINTABLE';BITPIX=8;NAXIS=2;NAXIS1={width};NAXIS2={count};PCOUNT=0;GCOUNT=1;TFIELDS={fields};\
         EXTNAME='{name}';EXTVER={version}"
    );
    cards.extend((1..).zip(columns).map(|(i, (name, form))| format!(";TTYPE{i}='{name}';TFORM{i}='{form}'")));
    let card = |(key, value)| format!("{:80}", format!("{key:8}= {value}"));
    let cards: String = cards.split(';').filter_map(|card| card.split_once('=')).map(card).collect();
    let mut bytes = [format!("{:2880}", cards + "END").into_bytes(), rows.concat()].concat();
    bytes.resize(bytes.len().next_multiple_of(2880), 0);
    bytes
}

fn flag_table(version: usize, entries: &[Entry], as_bits: bool) -> Vec<u8> {
    let columns = [
        ("SOURCE", "1J"),
        ("SUBARRAY", "1J"),
        ("FREQ ID", "1J"),
        ("ANTS", "2J"),
        ("TIME RANGE", "2E"),
        ("IFS", "2J"),
        ("CHANS", "2J"),
        ("PFLAGS", if as_bits { "4X" } else { "4L" }),
    ];
    table("AIPS FG", version, &columns, &entries.iter().map(|entry| entry.bytes(as_bits)).collect::<Vec<_>>())
}

/// Four antennas, with XX, YY, XY and YX in two windows. The rows' dates count from `zero_point`.
fn unflagged(zero_point: f64) -> Vec<u8> {
    let axes = [("COMPLEX", 3), ("STOKES", 4), ("FREQ", CHANNELS), ("IF", WINDOWS), ("RA", 1), ("DEC", 1)];
    let numbers = [("CRVAL3", -5.0), ("CDELT3", -1.0), ("CRVAL4", 1e8), ("CRPIX4", 1.0)];
    let keywords = numbers.iter().fold(crate::fits::Header::new(), |all, &(key, value)| all.with_number(key, value));
    let keywords = (2..).zip(axes).fold(keywords, |all, (i, (kind, _))| all.with_text(&format!("CTYPE{i}"), kind));
    let parameters = [("UU", 0.0), ("VV", 0.0), ("WW", 0.0), ("DATE", zero_point), ("DATE", 0.0), ("BASELINE", 0.0)];
    let file = tempfile::NamedTempFile::new().unwrap();
    let mut groups = GroupsFile::create(file.path(), &keywords, &axes.map(|axis| axis.1), &parameters, 12).unwrap();
    for days in DAYS {
        for baseline in [258.0, 259.0, 514.0, 1027.0] {
            let parameters = [0.0, 0.0, 0.0, (2_459_478.5 - zero_point) as f32, days, baseline];
            groups.write(&[&parameters[..], &[1.0; 12 * CHANNELS * WINDOWS]].concat()).unwrap();
        }
    }
    groups.finish(&crate::fits::Header::new(), 0, Vec::new()).unwrap();
    let first_table = |bytes: &[u8]| bytes.windows(8).position(|found| found == b"XTENSION").unwrap();
    let mut bytes = std::fs::read(file.path()).unwrap();
    bytes.truncate(first_table(&bytes));

    let header = header(4, 1);
    let with_antennas = written(Format::Uvfits, &header, &observe(&header, &[[0, 1]]));
    bytes.extend(&with_antennas[first_table(&with_antennas)..]);
    let columns = [("FRQSEL", "1J"), ("IF FREQ", "2J"), ("CH WIDTH", "2J"), ("SIDEBAND", "2J")];
    [bytes, table("AIPS FQ", 1, &columns, &[[1, 0, 9, 1, 1, 1, 1].map(i32::to_be_bytes).concat()])].concat()
}

fn entry() -> impl Strategy<Value = Entry> {
    let number = || prop_oneof![8 => -1..2, 1 => Just(2)];
    let day = || prop::sample::select(vec![0.0, DAYS[0], 0.65, DAYS[1], DAYS[2], 999.0]);
    ([number(), number(), number()], [0..5, 0..5], [day(), day()], [0..3, 0..4], [0..4, 0..5], any::<[bool; 4]>())
        .prop_map(|(selection, antennas, [a, b], windows, channels, correlations)| Entry {
            selection,
            antennas,
            days: [f32::min(a, b), f32::max(a, b)],
            windows,
            channels,
            correlations,
        })
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

    #[test]
    fn the_last_table_flags_what_its_entries_cover(
        entries in prop::collection::vec(entry(), 1..12), earlier in entry(), as_bits: bool, dates_from_zero: bool,
    ) {
        let tables = [flag_table(2, &entries, as_bits), flag_table(1, &[earlier], as_bits)].concat();
        let zero_point = if dates_from_zero { 0.0 } else { 2_459_478.5 };
        let block = read_bytes(&[unflagged(zero_point), tables].concat()).unwrap().1.remove(0);
        for ((row, channel), &weight) in block.weights().indexed_iter() {
            let is_flagged = entries.iter().any(|entry| entry.covers(&block.rows()[row], channel));
            prop_assert_eq!(weight, if is_flagged { 0.0 } else { 2.0 }, "row {}, channel {}", row, channel);
        }
    }
}

#[test]
fn a_table_that_cannot_be_applied_is_refused() {
    let (selection, correlations) = ([0; 3], [true; 4]);
    let all = Entry { selection, antennas: [0; 2], days: [0.0, 9.0], windows: [0; 2], channels: [0; 2], correlations };
    let bytes = [unflagged(0.0), flag_table(1, &[all], true)].concat();
    assert_eq!(read_bytes(&bytes).unwrap().1[0].weights().sum(), 0.0);
    for (old, new, named) in [("RDATE", "UNSET", "keyword RDATE"), ("'CHANS'", "'OTHER'", "AIPS FG, column CHANS")] {
        assert!(read_bytes(&replaced(bytes.clone(), old, new)).unwrap_err().to_string().contains(named));
    }
}
