//! Slurm's variables and scripts, without Slurm. `.ci/slurm` runs them under the real one.

use crate::support::Scratch;

const JOB: &str = "reion spectra --count 100 --design hypercube --cells 16 --threads 1";

#[test]
fn an_array_task_does_its_own_share_and_one_that_is_resubmitted_does_the_rest() {
    let scratch = Scratch::default();
    let task = |[id, min, max, count]: [u8; 4]| {
        let variables = [("ID", id), ("MIN", min), ("MAX", max), ("COUNT", count)];
        let variables = variables.map(|(name, value)| (format!("SLURM_ARRAY_TASK_{name}"), value.to_string()));
        String::from_utf8(scratch.command(&format!("{JOB} --out a")).envs(variables).output().unwrap().stdout).unwrap()
    };
    assert!(task([1, 1, 3, 3]).starts_with("Shard 0/3 is done"));
    assert!(task([3, 1, 3, 3]).starts_with("Shard 2/3 is done"));
    scratch.refuses(&format!("{JOB} --out a --merge"), &["shard 1 of 3"]);
    assert!(task([2, 2, 2, 1]).contains("report.html"));
}

#[cfg(unix)]
#[test]
fn the_script_keeps_any_folder_name_as_text() {
    let (scratch, out) = (Scratch::default(), "it's a \"$(touch x)\" `b`;\n#SBATCH *");
    let printed = scratch.command(&format!("{JOB} --slurm=2 --out")).arg(out).output().unwrap();
    assert_eq!(std::fs::read_dir(scratch.path("")).unwrap().count(), 0);
    scratch.write("job.sh", printed.stdout);
    for (part, id) in [("shard", "1"), ("shard", "0"), ("merge", "")] {
        let mut shell = std::process::Command::new("sh");
        let output =
            shell.arg(scratch.path("job.sh")).args([part, "1"]).env("SLURM_ARRAY_TASK_ID", id).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    }
    assert!(scratch.path(out).join("spectra.csv").exists() && !scratch.path("x").exists());
}
