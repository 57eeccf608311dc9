//! Settings files: what `--config` reads, `init` prints and each run records.

use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use toml::Spanned;
use toml::de::{DeTable, DeValue, Deserializer};

use crate::{Error, Result};

const FORMAT: u32 = 1;
const DEFAULT_SEED: u64 = 1;
/// Far above any real settings file; a data file given by mistake is refused before it is read.
const MAX_FILE_BYTES: u64 = 16 << 20;

/// All that decides a job's result, apart from the seed.
pub trait JobSettings: Clone + Default + Serialize + DeserializeOwned {
    /// The subcommand, such as `global fit`.
    const JOB: &'static str;

    /// Whether a run replaces this job's earlier results without `--force`.
    const DISPOSABLE: bool = false;

    /// Whether a run stores tasks or checkpoints. If not, its inputs, which may be large, need no digest.
    const RESUMABLE: bool = true;

    /// The defaults as commented TOML, without the keys that all jobs share.
    fn template() -> String;

    /// The files that the job reads.
    fn inputs(&mut self) -> Vec<&mut PathBuf> {
        Vec::new()
    }
}

/// A job's settings and its seed.
#[derive(Clone, Debug, PartialEq)]
pub struct Config<S> {
    /// The seed of all random numbers.
    pub seed: u64,
    /// The job's own settings.
    pub settings: S,
}

impl<S: Default> Default for Config<S> {
    fn default() -> Self {
        Self { seed: DEFAULT_SEED, settings: S::default() }
    }
}

/// The keys that all jobs share.
#[derive(Serialize, Deserialize)]
struct Head {
    format: Option<u32>,
    job: Option<String>,
    seed: Option<u64>,
}

impl<S: JobSettings> Config<S> {
    /// Reads a settings file. Paths in it are relative to the file.
    pub fn read(path: &Path) -> Result<Self> {
        let mut config = Self::parse(&read_text(path)?).map_err(|cause| Error::bad_file(path, cause))?;
        for input in config.settings.inputs() {
            *input = path.parent().unwrap_or(path).join(&input);
        }
        Ok(config)
    }

    fn parse(text: &str) -> Result<Self, String> {
        let mut table = DeTable::parse(text).map_err(|error| explain(&error))?;
        table.get_mut().iter_mut().for_each(|(_, value)| dates_to_text(value.get_mut()));
        let head: Head = deserialize(table.clone(), text)?;
        if let Some(format) = head.format.filter(|&format| format != FORMAT) {
            return Err(format!("it has format {format}, and this release reads format {FORMAT}"));
        }
        if let Some(job) = head.job.filter(|job| !names_job(job, S::JOB)) {
            return Err(format!("these are settings of `{job}`, not of `{}`", S::JOB));
        }
        for key in ["format", "job", "seed"] {
            table.get_mut().remove(key);
        }
        Ok(Self { seed: head.seed.unwrap_or(DEFAULT_SEED), settings: deserialize(table, text)? })
    }

    /// The file that repeats this run from any working directory.
    pub fn to_toml(&self) -> Result<String> {
        let mut settings = self.settings.clone();
        for input in settings.inputs() {
            *input = std::path::absolute(&input).map_err(Error::reading(input))?;
        }
        let head = Head { format: Some(FORMAT), job: Some(S::JOB.into()), seed: Some(self.seed) };
        let text = toml::to_string(&head).and_then(|head| Ok(head + &toml::to_string(&settings)?));
        text.map_err(|error| Error::bad_input(format!("the settings cannot be recorded: {error}")))
    }
}

/// The text of a small file, such as a settings or model file.
pub fn read_text(path: &Path) -> Result<String> {
    if std::fs::metadata(path).map_err(Error::reading(path))?.len() > MAX_FILE_BYTES {
        return Err(Error::bad_file(path, format!("it is over the limit of {} MiB", MAX_FILE_BYTES >> 20)));
    }
    let bytes = std::fs::read(path).map_err(Error::reading(path))?;
    Ok(encoding_rs::UTF_8.decode(&bytes).0.into_owned())
}

/// Settings take their dates as text, which TOML lets a user leave unquoted.
fn dates_to_text(value: &mut DeValue<'_>) {
    match value {
        DeValue::Datetime(date) => *value = DeValue::String(date.to_string().into()),
        DeValue::Table(table) => table.iter_mut().for_each(|(_, value)| dates_to_text(value.get_mut())),
        _ => {}
    }
}

fn deserialize<T: DeserializeOwned>(table: Spanned<DeTable<'_>>, text: &str) -> Result<T, String> {
    T::deserialize(Deserializer::from(table)).map_err(|mut error| {
        error.set_input(Some(text));
        explain(&error)
    })
}

/// The error with its line, and the likely cause where TOML's own words hide it.
fn explain(error: &toml::de::Error) -> String {
    let (shown, cause) = (error.to_string(), error.message());
    match cause.strip_prefix("unknown field `").and_then(|rest| rest.split('`').next()) {
        Some(key) if key.contains(char::is_uppercase) => shown + "keys are in lower case",
        _ if cause.contains("escape") || cause.contains("unicode") => shown + "put a path with \\ in 'single quotes'",
        _ => shown,
    }
}

/// Whether `typed` is `job`, in any letter case and with any mark between its words.
pub(crate) fn names_job(typed: &str, job: &str) -> bool {
    typed.trim().replace(['-', '_', '.'], " ").eq_ignore_ascii_case(job)
}

/// A job that `spinflip init` knows.
#[derive(Clone, Copy, Debug)]
pub struct Template {
    /// The subcommand.
    pub job: &'static str,
    body: fn() -> String,
    #[cfg(test)]
    pub(crate) resolve: fn(&str) -> Result<String, String>,
}

impl Template {
    /// The job whose settings are `S`.
    pub const fn of<S: JobSettings>() -> Self {
        Self {
            job: S::JOB,
            body: S::template,
            #[cfg(test)]
            resolve: |text| Config::<S>::parse(text)?.to_toml().map_err(|error| error.to_string()),
        }
    }

    /// The commented settings file.
    pub fn text(&self) -> String {
        let (job, body) = (self.job, (self.body)());
        format!(
            "# Settings for `spinflip {job} --config FILE`. Every key may be left out, and flags override them.\n\
             # Paths are relative to this file.\n\
             format = {FORMAT}\njob = \"{job}\"\n# The seed of all random numbers.\nseed = {DEFAULT_SEED}\n\n{body}"
        )
    }
}

/// The sampler's defaults as commented TOML, under the name of their table.
pub fn sampler_template(table: &str) -> String {
    include_str!("../assets/settings/sampler.toml").replace("[sampler", &format!("[{table}"))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
    #[serde(default, deny_unknown_fields)]
    struct Toy {
        data: Option<PathBuf>,
        label: String,
        level: f64,
        sampler: spinflip_samplers::Settings,
    }

    impl JobSettings for Toy {
        const JOB: &str = "toy fit";

        fn template() -> String {
            sampler_template("sampler")
        }

        fn inputs(&mut self) -> Vec<&mut PathBuf> {
            self.data.iter_mut().collect()
        }
    }

    #[test]
    fn the_samplers_template_holds_its_defaults() {
        assert_eq!(Config::parse(&Template::of::<Toy>().text()), Ok(Config::<Toy>::default()));
    }

    #[test]
    fn faults_are_named_with_their_place() {
        for (text, expected) in [
            ("seed = 3\n\nlevle = 2", &["line 3", "levle", "level"][..]),
            ("Seed = 3", &["line 1", "lower case"]),
            (r#"data = "C:\Users\night.csv""#, &["line 1", "single quotes"]),
            (r#"data = "D:\data.csv""#, &["single quotes"]),
            ("seed = -1", &["line 1"]),
            ("format = 2\nnovelty = 1", &["format 2"]),
            ("job = 'gpr fit'", &["gpr fit", "toy fit"]),
        ] {
            let message = Config::<Toy>::parse(text).unwrap_err();
            assert!(expected.iter().all(|part| message.contains(part)), "{message}");
        }
    }

    #[test]
    fn a_file_from_windows_opens_and_its_paths_start_beside_it() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("toy.toml");
        std::fs::write(&path, "\u{feff}job = 'Toy-Fit'\r\ndata = 'night.csv'\r\n").unwrap();
        assert_eq!(Config::<Toy>::read(&path).unwrap().settings.data, Some(folder.path().join("night.csv")));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 64, rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn recorded_settings_read_back_exactly(seed in 0..i64::MAX as u64, label in "\\PC*", level in any::<f64>()) {
            let config = Config { seed, settings: Toy { label, level, ..Toy::default() } };
            prop_assert_eq!(Config::parse(&config.to_toml().unwrap()), Ok(config));
        }
    }
}
