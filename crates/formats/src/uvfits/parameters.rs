//! The random parameters that give each row its baseline, its time and its uvw.

use spinflip_radio::constants::SPEED_OF_LIGHT_M_S;
use spinflip_radio::time::{MJD_ZERO_JD, Utc};
use spinflip_radio::visibility::Row;

use super::flags::Stamp;
use crate::visibility::StationNumbers;

/// Parameters that must be the same in every row, and what they choose.
const SELECTORS: [(&str, &str); 3] = [("SOURCE", "field"), ("FREQSEL", "frequency set-up"), ("SUBARRAY", "subarray")];

/// The places in a group of all the parameters of one name, which add up.
struct Parameter(Vec<usize>);

impl Parameter {
    fn value(&self, group: &[f64]) -> Option<f64> {
        self.0.iter().map(|&index| group[index]).reduce(|sum, part| sum + part)
    }

    fn required(&self, group: &[f64]) -> f64 {
        self.value(group).unwrap_or(f64::NAN)
    }
}

/// How to turn a group's parameters into a row.
pub(super) struct Parameters {
    uvw: [Parameter; 3],
    date: Parameter,
    antennas: [Parameter; 2],
    baseline: Parameter,
    integration: Parameter,
    selectors: [Parameter; 3],
    /// For a file whose rows have no integration time.
    default_integration_s: f64,
    /// The dates' time system less UTC.
    ahead_of_utc_s: f64,
}

impl Parameters {
    pub fn new(names: &[&str], default_integration_s: f64) -> Result<Self, String> {
        // A projection may follow the name, as in `UU---SIN`.
        let is = |found: &str, name: &str| found.split('-').next().is_some_and(|stem| stem.eq_ignore_ascii_case(name));
        let find = |name: &str| Parameter((0..names.len()).filter(|&index| is(names[index], name)).collect());
        let has = |name: &str| !find(name).0.is_empty();
        let separate = has("ANTENNA1") && has("ANTENNA2");
        let mut needed = ["UU", "VV", "WW", "DATE"].into_iter().chain((!separate).then_some("BASELINE"));
        if let Some(missing) = needed.find(|name| !has(name)) {
            return Err(format!("the rows have no parameter {missing}"));
        }
        if names.iter().any(|name| name.ends_with("NCP")) {
            return Err("the uvw are in the NCP projection, and only SIN is read".into());
        }
        if has("SCALE") {
            return Err("the rows are compressed, each with its own SCALE: export them uncompressed".into());
        }
        Ok(Self {
            uvw: ["UU", "VV", "WW"].map(find),
            date: Parameter([find("DATE").0, find("_DATE").0].concat()),
            antennas: ["ANTENNA1", "ANTENNA2"].map(find),
            baseline: find("BASELINE"),
            integration: find("INTTIM"),
            selectors: SELECTORS.map(|(name, _)| find(name)),
            default_integration_s,
            ahead_of_utc_s: 0.0,
        })
    }

    /// For dates in a time system that is this far ahead of UTC.
    pub fn with_clock(self, ahead_of_utc_s: f64) -> Self {
        Self { ahead_of_utc_s, ..self }
    }

    /// The numbers of a row's source, frequency set-up and subarray.
    pub fn selection(&self, group: &[f64]) -> [f64; 3] {
        let [source, setup, subarray] = &self.selectors;
        let packed = || self.baseline.value(group).map(|baseline| 1.0 + (100.0 * baseline.fract()).round());
        [source.value(group), setup.value(group), subarray.value(group).or_else(packed)].map(|n| n.unwrap_or(1.0))
    }

    pub fn stamp(&self, group: &[f64]) -> Stamp {
        let antennas = match (self.antennas[0].value(group), self.antennas[1].value(group)) {
            (Some(first), Some(second)) => [first, second],
            _ => unpack(self.baseline.required(group).floor()),
        };
        Stamp { julian_date: self.date.required(group), antennas }
    }

    /// The row, which must have this `selection`.
    pub fn row(&self, group: &[f64], selection: [f64; 3], stations: &StationNumbers) -> Result<Row, String> {
        let found = self.selection(group);
        if let Some(index) = (0..SELECTORS.len()).find(|&index| found[index] != selection[index]) {
            let what = SELECTORS[index].1;
            return Err(format!("its {what} is not that of the first row: split the file by {what}"));
        }
        let (Stamp { julian_date, antennas }, [u, v, w]) = (self.stamp(group), &self.uvw);
        let mjd = julian_date - MJD_ZERO_JD - self.ahead_of_utc_s / 86_400.0;
        Ok(Row {
            time: Utc::from_mjd(mjd).map_err(|error| error.to_string())?,
            integration_s: self.integration.value(group).unwrap_or(self.default_integration_s),
            stations: stations.indices(antennas)?,
            uvw_m: [u.required(group), v.required(group), w.required(group)]
                .map(|seconds| seconds * SPEED_OF_LIGHT_M_S),
        })
    }
}

/// The antennas' numbers: AIPS packs up to 255, and MIRIAD up to 2047.
fn unpack(baseline: f64) -> [f64; 2] {
    let (packed, base) = if baseline < 65_536.0 { (baseline, 256.0) } else { (baseline - 65_536.0, 2048.0) };
    [(packed / base).floor(), packed % base]
}
