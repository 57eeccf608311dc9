//! Runs the program in a scratch folder.

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

use serde_json::Value;

/// A working directory that is deleted afterwards.
pub struct Scratch(tempfile::TempDir);

impl Default for Scratch {
    fn default() -> Self {
        Self(tempfile::tempdir().unwrap())
    }
}

impl Scratch {
    /// The path of a file in it.
    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// Writes a file.
    pub fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), bytes).unwrap();
    }

    /// Reads a text file.
    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    /// The `result.json` of a run folder.
    pub fn result(&self, folder: &str) -> Value {
        serde_json::from_str(&self.read(&format!("{folder}/result.json"))).unwrap()
    }

    /// The program with the arguments of `line`, which is split at spaces. A word that starts with `fixtures/` or
    /// `shared/` becomes the path of that file in the repository, or beside it.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_spinflip"));
        command.current_dir(self.0.path()).args(line.split_whitespace().map(locate));
        command
    }

    /// Runs `line`, which must succeed, and returns what it printed.
    #[track_caller]
    pub fn run(&self, line: &str) -> String {
        String::from_utf8(self.expect(0, line).stdout).unwrap()
    }

    /// Runs `line`, which must exit with status 2 and a message that holds each of `causes`.
    #[track_caller]
    pub fn refuses(&self, line: &str, causes: &[&str]) {
        let message = String::from_utf8(self.expect(2, line).stderr).unwrap();
        assert!(causes.iter().all(|cause| message.contains(cause)), "`{line}` should name {causes:?}: {message}");
    }

    /// Runs `line`, which must exit with `status`.
    #[track_caller]
    pub fn expect(&self, status: i32, line: &str) -> Output {
        let output = self.command(line).output().unwrap();
        assert_eq!(output.status.code(), Some(status), "`{line}`: {}", String::from_utf8_lossy(&output.stderr));
        output
    }
}

/// The path of `fixtures/...` or `shared/...`; any other word is returned as it is.
pub fn locate(word: &str) -> PathBuf {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    match word.split_once('/') {
        Some(("fixtures", _)) => root.join(word),
        Some(("shared", _)) => root.join("..").join(word),
        _ => word.into(),
    }
}
