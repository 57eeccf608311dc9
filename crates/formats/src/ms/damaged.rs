//! Sets with corrupted bytes, under the rules of `tests/damaged`. `PROPTEST_CASES=100000` makes a longer search.

#[path = "../../tests/damaged/damage.rs"]
mod damage;
#[path = "../../tests/damaged/memory.rs"]
mod memory;

use std::cell::Cell;
use std::fs;
use std::path::{Path, PathBuf};

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use proptest::test_runner::{Config, RngSeed, TestRunner, contextualize_config};

use super::tests::{read, small, unpack};

const TABLES: [&str; 7] =
    ["", "ANTENNA", "DATA_DESCRIPTION", "FIELD", "OBSERVATION", "POLARIZATION", "SPECTRAL_WINDOW"];

fn survives_damage(set: &Path, cases: u32) {
    let entries = TABLES.iter().flat_map(|table| fs::read_dir(set.join(table)).unwrap());
    let mut files: Vec<PathBuf> = entries.map(|entry| entry.unwrap().path()).filter(|path| path.is_file()).collect();
    files.retain(|path| {
        path.file_name().unwrap().to_string_lossy().starts_with("table.") && !path.ends_with("table.info")
    });
    files.sort();
    let size: u64 = files.iter().map(|file| file.metadata().unwrap().len()).sum();
    let refusals = Cell::new(0);
    let config = Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
    let mut runner = TestRunner::new(contextualize_config(config));
    let outcome = runner.run(&(select(files), vec(damage::any(), 1..6)), |(file, damages)| {
        let sound = fs::read(&file).unwrap();
        fs::write(&file, damages.iter().fold(sound.clone(), |bytes, damage| damage.apply(bytes))).unwrap();
        let (outcome, request) = memory::largest_request(|| read(set));
        fs::write(&file, sound).unwrap();
        prop_assert!(request as u64 <= (16 << 20) + 64 * size, "it asked for {request} bytes");
        if let Err(error) = outcome.map_err(|error| error.to_string()) {
            prop_assert!(error.contains(".ms") && !error.contains(super::table::PANICKED), "{error}");
            refusals.set(refusals.get() + 1);
        }
        Ok(())
    });
    outcome.unwrap_or_else(|failure| panic!("{failure}"));
    assert!(refusals.get() > 0, "no damage to {} was noticed", set.display());
}

#[test]
fn our_own_set() {
    survives_damage(&small().1, 60);
}

#[test]
#[ignore = "reads ../shared"]
fn a_set_from_casacore_with_standard_incremental_and_tiled_storage() {
    survives_damage(&unpack("data/interferometer/vis/ovro_lwa.ms.tar.gz").1, 15);
}
