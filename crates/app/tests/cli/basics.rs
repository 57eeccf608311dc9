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
fn init_lists_the_jobs_when_it_is_given_another() {
    let scratch = Scratch::default();
    assert!(scratch.run("init DEMO").contains("job = \"demo\""));
    scratch.refuses("init nothing", &["nothing", "demo"]);
}

#[test]
fn completions_know_the_commands() {
    assert!(Scratch::default().run("completions bash").contains("--json"));
}
