//! Every reader is fed truncated and corrupted files. It may read or refuse one, but must not panic, hang, or ask for
//! memory that the file's size does not justify. `PROPTEST_CASES=100000` makes a longer search.

mod damage;
mod memory;
mod samples;

use std::cell::Cell;
use std::path::Path;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner, contextualize_config};

use samples::Sample;

/// What a reader may ask for at once, whatever the file.
const BASE_BYTES: usize = 16 << 20;
/// Deflate packs up to 1032 bytes into one, and a reader may widen each number.
const BYTES_PER_BYTE: usize = 4096;

fn survives_damage(samples: Vec<Sample>, cases: u32) {
    let folder = tempfile::tempdir().unwrap();
    for Sample { name, bytes, read } in samples {
        let (path, refusals) = (folder.path().join(&name), Cell::new(0));
        let attempt = |bytes: &[u8]| {
            std::fs::write(&path, bytes).unwrap();
            memory::largest_request(|| read(&path))
        };
        attempt(&bytes).0.unwrap();
        let config = Config { cases, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
        let outcome = TestRunner::new(contextualize_config(config)).run(&vec(damage::any(), 1..4), |damages| {
            let (outcome, request) = attempt(&damages.iter().fold(bytes.clone(), |bytes, damage| damage.apply(bytes)));
            prop_assert!(request <= BASE_BYTES + BYTES_PER_BYTE * bytes.len(), "it asked for {request} bytes");
            if let Err(error) = outcome {
                prop_assert!(error.to_string().contains(&name), "`{error}` does not name the file");
                refusals.set(refusals.get() + 1);
            }
            Ok(())
        });
        outcome.unwrap_or_else(|failure| panic!("{name}: {failure}"));
        assert!(refusals.get() > 0, "no damage to {name} was noticed");
    }
}

#[test]
fn text_files() {
    survives_damage(samples::texts(), 200);
}

#[test]
fn binary_files() {
    survives_damage(samples::binaries(), 200);
}

#[test]
#[ignore = "needs the shared data folder"]
fn other_programs_files() {
    survives_damage(samples::shared(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared")), 100);
}
