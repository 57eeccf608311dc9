//! Damaged files, killed runs, and names that hold markup.

#[path = "../../../formats/tests/damaged/damage.rs"]
mod damage;

use std::process::Stdio;
use std::time::Duration;

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed, TestRunner};
use spinflip::commands::info::describe;

use crate::support::{Scratch, locate};

#[test]
fn our_own_text_files_survive_damage() {
    let scratch = Scratch::default();
    scratch.run("flag fixtures/format-1/cube.h5 --channels 1 --out .");
    let fixtures = ["kernel.json", "model.toml", "gpr-fit/settings.toml", "gpr-fit/result.json"];
    let fixtures = fixtures.map(|name| locate(&format!("fixtures/format-1/{name}")));
    for sound in fixtures.into_iter().chain([scratch.path("mask.json")]) {
        let (name, bytes) = (sound.file_name().unwrap().to_str().unwrap(), std::fs::read(&sound).unwrap());
        describe(&sound).unwrap();
        let config = Config { cases: 100, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() };
        let outcome = TestRunner::new(config).run(&vec(damage::any(), 1..3), |damages| {
            scratch.write(name, damages.iter().fold(bytes.clone(), |bytes, damage| damage.apply(bytes)));
            if let Err(error) = describe(&scratch.path(name)) {
                prop_assert!(error.exit_status() == 2 && error.to_string().contains(name), "{error}");
            }
            Ok(())
        });
        outcome.unwrap_or_else(|failure| panic!("{name}: {failure}"));
    }
}

#[test]
fn a_killed_run_shows_no_result_and_resumes_to_that_of_an_unbroken_one() {
    let (scratch, job) = (Scratch::default(), "reion spectra --count 600 --cells 24 --box-mpc 64 --threads 1");
    let mut child = scratch.command(&format!("{job} --out a")).stdout(Stdio::null()).spawn().unwrap();
    while !scratch.path("a/.unfinished/tasks/stage-1/0.cbor").exists() && child.try_wait().unwrap().is_none() {
        std::thread::sleep(Duration::from_millis(1));
    }
    child.kill().and(child.wait()).unwrap();
    assert!(!scratch.path("a/result.json").exists() && !scratch.path("a/spectra.csv").exists());
    let resumed = scratch.expect(0, &format!("{job} --out a"));
    assert!(String::from_utf8_lossy(&resumed.stderr).contains("Resuming"));
    scratch.run(&format!("{job} --out b"));
    assert_eq!(scratch.read("a/spectra.csv"), scratch.read("b/spectra.csv"));
}
