//! Damaged files, killed runs, and runs that lack disk or memory.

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

/// The exit status and the message of `line`, under a limit of the shell's `ulimit`.
#[cfg(target_os = "linux")]
fn under_limit(scratch: &Scratch, limit: &str, line: &str) -> (Option<i32>, String) {
    // With its signal ignored, a write past the limit fails as one to a full disk does.
    let script = format!("trap '' XFSZ; ulimit {limit}; exec \"$0\" {line} --threads 1");
    let mut shell = std::process::Command::new("sh");
    let output = shell.current_dir(scratch.path("")).args(["-c", &script, env!("CARGO_BIN_EXE_spinflip")]).output();
    output.map(|output| (output.status.code(), String::from_utf8_lossy(&output.stderr).into_owned())).unwrap()
}

#[test]
#[cfg(target_os = "linux")]
fn a_run_that_cannot_write_says_so_and_keeps_the_earlier_results() {
    let scratch = Scratch::default();
    scratch.run("global simulate --bins 4 --out night");
    let files = || ["night/data.csv", "night/result.json"].map(|name| scratch.read(name));
    let before = files();
    let (status, message) = under_limit(&scratch, "-f 16", "global simulate --bins 4 --seed 2 --out night --force");
    assert!(status == Some(1) && message.contains("night"), "{status:?}: {message}");
    assert_eq!(files(), before);
}

#[test]
#[cfg(target_os = "linux")]
fn jobs_past_a_limit_are_refused_before_they_take_memory() {
    let scratch = Scratch::default();
    for line in [
        "global simulate --channel-mhz 1e-7",
        "reion spectra --cells 2000 --box-mpc 4000",
        "reion lightcone --cells 2000 --box-mpc 4000",
        "simulate --channels 100000000",
        "observe --steps 100000000",
    ] {
        let (status, message) = under_limit(&scratch, "-v 1000000", line);
        assert_eq!(status, Some(2), "`{line}`: {message}");
    }
}
