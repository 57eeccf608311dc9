//! `info`, `init` and `completions`.

use crate::support::Scratch;

#[test]
fn info_counts_the_rows_of_any_table_and_names_a_missing_file() {
    let scratch = Scratch::default();
    scratch.write("notes.csv", "My stars\n\nName;Mass\nVega;2,1\nSirius;2,06\n");
    let facts: serde_json::Value = serde_json::from_str(&scratch.run("info notes.csv --json")).unwrap();
    assert_eq!((&facts["kind"], &facts["rows"]), (&"table".into(), &2.into()));
    scratch.refuses("info absent.csv", &["absent.csv", "cannot be read"]);
}

#[test]
fn info_knows_runs_and_their_settings() {
    let scratch = Scratch::default();
    let job = "reion spectra --count 32 --design hypercube --cells 16 --out a";
    let facts = |name: &str| {
        let facts: serde_json::Value = serde_json::from_str(&scratch.run(&format!("info {name} --json"))).unwrap();
        assert_eq!(facts["job"], "reion spectra");
        facts["kind"].clone()
    };
    scratch.run(&format!("{job} --shard 0/2"));
    assert_eq!(facts("a"), "unfinished run");
    scratch.run(job);
    assert_eq!(["a", "a/result.json", "a/settings.toml"].map(facts), ["run folder", "result", "settings"]);
    scratch.write("a/result.json", "{\"format\": 1,");
    scratch.refuses("info a", &["result.json", "line 1"]);
    scratch.refuses("info .", &["not a run"]);
}

#[test]
fn init_lists_the_jobs_when_it_is_given_another() {
    let scratch = Scratch::default();
    assert!(scratch.run("init DEMO").contains("job = \"demo\""));
    scratch.refuses("init nothing", &["nothing", "demo"]);
}

#[test]
fn completions_know_the_commands() {
    assert!(Scratch::default().run("completions bash").contains("--json"));
}
