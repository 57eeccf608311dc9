use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicUsize, Ordering};

use serde::{Deserialize, Serialize};
use spinflip_tasks::Job;

use super::*;
use crate::flags::LongFlags;

#[derive(Clone, Default, Serialize, Deserialize)]
struct Toy {
    input: Option<PathBuf>,
}

impl JobSettings for Toy {
    const JOB: &str = "toy";

    fn template() -> String {
        String::new()
    }

    fn inputs(&mut self) -> Vec<&mut PathBuf> {
        self.input.iter_mut().collect()
    }
}

/// Lists the logarithms of 0 to 5, and fails from task `fails_from` on.
struct Logs<'a> {
    runs: &'a AtomicUsize,
    fails_from: usize,
}

impl Job for Logs<'_> {
    type Part = f64;
    type Output = Vec<f64>;
    type Error = Error;

    fn stage(&self) -> &str {
        "logs"
    }

    fn task_count(&self) -> usize {
        6
    }

    fn run_task(&self, index: usize) -> Result<f64> {
        if index >= self.fails_from {
            return Err(Error::failed("interrupted"));
        }
        self.runs.fetch_add(1, Ordering::Relaxed);
        Ok((index as f64).ln())
    }

    fn merge(&self, parts: Vec<f64>) -> Result<Vec<f64>> {
        Ok(parts)
    }
}

fn flags(out: &Path, force: bool) -> Common {
    Common { out: Some(out.into()), quiet: true, force, threads: Some(1), ..Common::default() }
}

fn write_file(common: &Common, config: &Config<Toy>, name: &str) -> Result<()> {
    execute(common, config, |_, report| report.file(name, "new"))
}

fn run_logs(common: &Common, config: &Config<Toy>, shard: Option<Shard>, job: Logs<'_>) -> Result<()> {
    let conclude = |_: &Logs<'_>, logs, report: &mut Report| report.file("logs.txt", format!("{logs:?}"));
    execute_shard(common, config, &LongFlags { shard, ..LongFlags::default() }, |_| Ok(job), conclude)
}

fn names(folder: &Path) -> Vec<String> {
    folder::list_files(folder).unwrap().iter().map(|name| name.display().to_string()).collect()
}

fn assert_refused(outcome: Result<()>, cause: &str) {
    let error = outcome.unwrap_err();
    assert!(error.exit_status() == 2 && error.to_string().contains(cause), "{error}");
}

#[test]
fn results_are_replaced_only_by_force_and_only_by_new_results() {
    let (out, config) = (tempfile::tempdir().unwrap(), Config::default());
    let out = out.path();
    fs::write(out.join("notes.txt"), "mine").unwrap();
    write_file(&flags(out, false), &config, "tables/first.csv").unwrap();
    assert_refused(write_file(&flags(out, false), &config, "second.csv"), "--force");

    execute(&flags(out, true), &config, |_, _| Err(Error::failed("disk full"))).unwrap_err();
    assert_eq!(names(out), ["notes.txt", "report.html", "result.json", "settings.toml", "tables/first.csv"]);

    write_file(&flags(out, true), &config, "second.csv").unwrap();
    assert_eq!(names(out), ["notes.txt", "report.html", "result.json", "second.csv", "settings.toml"]);
}

#[test]
fn the_users_files_and_the_inputs_are_not_overwritten() {
    let out = tempfile::tempdir().unwrap();
    let data = out.path().join("data.csv");
    fs::write(&data, "mine").unwrap();
    assert_refused(write_file(&flags(out.path(), false), &Config::default(), "data.csv"), "would replace");
    let config = Config { seed: 1, settings: Toy { input: Some(data.clone()) } };
    assert_refused(write_file(&flags(out.path(), true), &config, "data.csv"), "this run reads it");
    assert_eq!(fs::read_to_string(data).unwrap(), "mine");
}

#[test]
fn an_interrupted_run_resumes_but_not_on_other_settings_or_inputs() {
    let folder = tempfile::tempdir().unwrap();
    let (input, out) = (folder.path().join("input"), folder.path().join("out"));
    let (common, runs) = (flags(&out, false), AtomicUsize::new(0));
    let config = Config { seed: 1, settings: Toy { input: Some(input.clone()) } };
    let job = |fails_from| Logs { runs: &runs, fails_from };
    fs::write(&input, "a").unwrap();
    run_logs(&common, &config, None, job(4)).unwrap_err();
    assert!(!out.join("result.json").exists());

    assert_refused(run_logs(&common, &Config { seed: 2, ..config.clone() }, None, job(6)), "other settings");
    fs::write(&input, "b").unwrap();
    assert_refused(run_logs(&common, &config, None, job(6)), "other settings or inputs");
    fs::write(&input, "a").unwrap();
    run_logs(&common, &config, None, job(6)).unwrap();
    assert_eq!(runs.into_inner(), 6);
    assert!(fs::read_to_string(out.join("logs.txt")).unwrap().starts_with("[-inf, 0.0, 0.693"));
}

#[test]
fn the_last_shard_merges() {
    let (out, runs) = (tempfile::tempdir().unwrap(), AtomicUsize::new(0));
    for index in [2, 0, 1] {
        assert!(!out.path().join("result.json").exists());
        let job = Logs { runs: &runs, fails_from: 6 };
        run_logs(&flags(out.path(), false), &Config::default(), Shard::new(index, 3).ok(), job).unwrap();
    }
    let alone = |seed| {
        let config = Config { seed, ..Config::default() };
        run_logs(&flags(out.path(), false), &config, None, Logs { runs: &runs, fails_from: 6 })
    };
    alone(1).unwrap();
    assert_refused(alone(2), "finished run");
    assert_eq!(runs.into_inner(), 6);
    assert_eq!(names(out.path()), [".merged", "logs.txt", "report.html", "result.json", "settings.toml"]);
}

/// Runs two stages of [`Logs`] under these flags.
fn run_stages(out: &Path, runs: &AtomicUsize, line: &str) -> Result<()> {
    let command = <LongFlags as clap::Args>::augment_args(clap::Command::new("toy").no_binary_name(true));
    let long: LongFlags =
        clap::FromArgMatches::from_arg_matches(&command.get_matches_from(line.split_whitespace())).unwrap();
    let job = || Ok(Logs { runs, fails_from: 6 });
    let conclude =
        |first, _: &Logs<'_>, second, report: &mut Report| report.file("logs.txt", format!("{first:?}{second:?}"));
    execute_stages(&flags(out, false), &Config::<Toy>::default(), &long, |_| job(), |_, _| job(), conclude)
}

#[test]
fn stages_wait_for_their_merge_which_names_missing_shards() {
    let (out, runs) = (tempfile::tempdir().unwrap(), AtomicUsize::new(0));
    let turn = |line: &str| run_stages(out.path(), &runs, line);
    turn("--stage 1 --shard 1/3").unwrap();
    for line in ["--stage 1 --merge", "--stage 2 --shard 0/3", "--stage 2 --merge"] {
        assert_refused(turn(line), "4 of 6 tasks of stage 1 (shards 0,2 of 3) are missing");
    }
    turn("--stage 1 --shard 0/3").and(turn("--stage 1 --shard 2/3")).unwrap();
    assert_refused(turn("--stage 2 --shard 0/3"), "stage 1 is not merged");
    turn("--stage 1 --merge").and(turn("--stage 1 --shard 1/3")).and(turn("--stage 2 --shard 0/2")).unwrap();
    assert_refused(turn("--merge"), "3 of 6 tasks of stage 2 (shard 1 of 2)");
    turn("--stage 2 --shard 1/2").unwrap();
    assert!(!out.path().join("result.json").exists());
    turn("--merge").and(turn("--merge")).unwrap();
    assert_eq!(runs.load(Ordering::Relaxed), 12);

    let whole = tempfile::tempdir().unwrap();
    run_stages(whole.path(), &runs, "").unwrap();
    assert_eq!(fs::read(out.path().join("logs.txt")).unwrap(), fs::read(whole.path().join("logs.txt")).unwrap());
}

#[test]
fn the_merge_does_a_damaged_task_again() {
    let (out, runs) = (tempfile::tempdir().unwrap(), AtomicUsize::new(0));
    run_stages(out.path(), &runs, "--stage 1 --shard 0/1").unwrap();
    fs::write(out.path().join(".unfinished/tasks/stage-1/4.cbor"), "").unwrap();
    run_stages(out.path(), &runs, "--stage 1 --merge").unwrap();
    assert_eq!(runs.into_inner(), 7);
}

#[test]
fn a_folder_takes_one_run_at_a_time() {
    let (out, config) = (tempfile::tempdir().unwrap(), Config::<Toy>::default());
    let common = flags(out.path(), true);
    execute(&common, &config, |_, report| {
        assert_refused(write_file(&common, &config, "second.csv"), "another run");
        report.file("first.csv", "")
    })
    .unwrap();
    assert!(out.path().join("first.csv").exists());
}

#[test]
fn bad_input_leaves_no_folder() {
    let parent = tempfile::tempdir().unwrap();
    let work = |_: Run<'_>, _: &mut Report| Err(Error::bad_input("no such prior"));
    assert_refused(execute(&flags(&parent.path().join("out"), false), &Config::<Toy>::default(), work), "prior");
    assert_eq!(fs::read_dir(parent.path()).unwrap().count(), 0);
}

#[test]
fn a_part_that_did_not_converge_is_written_and_exits_3() {
    let out = tempfile::tempdir().unwrap();
    let unconverged = |part: &mut Report| {
        part.set_converged(false);
        part.warn("stuck");
        Ok(())
    };
    let work = |_: Run<'_>, report: &mut Report| report.part("low", "Low band", unconverged);
    assert_eq!(execute(&flags(out.path(), false), &Config::<Toy>::default(), work).unwrap_err().exit_status(), 3);
    let result: serde_json::Value = serde_json::from_slice(&fs::read(out.path().join("result.json")).unwrap()).unwrap();
    assert_eq!((&result["converged"], &result["warnings"][0]), (&false.into(), &"Low band: stuck".into()));
    assert!(out.path().join("low/result.json").exists());
}
