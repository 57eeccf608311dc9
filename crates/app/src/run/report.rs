//! What a run has to show: `result.json`, the page, the files beside them and the terminal's summary.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rayon::prelude::*;
use serde::Serialize;
use serde_json::{Map, Value, json};
use spinflip_formats::table::TableWriter;
use spinflip_plot::{Figure, Page};

use super::folder::list_files;
use crate::{Error, Result, terminal};

pub(crate) const RESULT: &str = "result.json";
pub(super) const SETTINGS: &str = "settings.toml";
pub(super) const PAGE: &str = "report.html";
const FORMAT: u32 = 1;

/// Collects a run's results. The page shows them in the order in which they are added.
#[derive(Debug)]
pub struct Report {
    job: String,
    folder: PathBuf,
    result: Map<String, Value>,
    seconds: Map<String, Value>,
    warnings: Vec<String>,
    summary: Vec<String>,
    converged: bool,
    /// The HTML page, for what the terminal need not show.
    pub page: Page,
}

impl Report {
    pub(super) fn new(job: &str, folder: &Path) -> Self {
        Self::titled(job, &format!("spinflip {job}"), folder.into())
    }

    /// A report for the warnings of work that comes before the run folder is taken.
    pub(crate) fn unpublished() -> Self {
        Self::new("", Path::new(""))
    }

    fn titled(job: &str, title: &str, folder: PathBuf) -> Self {
        let (result, seconds, warnings, summary) = Default::default();
        Self { job: job.into(), folder, result, seconds, warnings, summary, converged: true, page: Page::new(title) }
    }

    /// Sets a key of `result.json`. A number that is not finite is written as `null`.
    pub fn set(&mut self, key: &str, value: impl Serialize) {
        self.result.insert(key.into(), json!(value));
    }

    /// Adds to the time that `result.json` gives under `seconds.STAGE`.
    pub fn add_time(&mut self, stage: &str, time: Duration) {
        let before = self.seconds.get(stage).and_then(Value::as_f64).unwrap_or(0.0);
        self.seconds.insert(stage.into(), json!(before + time.as_secs_f64()));
    }

    /// Says something on the page and in the terminal.
    pub fn say(&mut self, text: impl Into<String>) {
        let text = text.into();
        self.page.paragraph(&text);
        self.summary.push(text);
    }

    /// Shows a short table on the page and in the terminal.
    pub fn show_table(&mut self, caption: &str, header: &[&str], rows: &[Vec<String>]) {
        let header: Vec<String> = header.iter().map(|&name| name.into()).collect();
        self.page.table(caption, &header, rows);
        self.summary.push(format!("{caption}:"));
        self.summary.extend(terminal::align([&header].into_iter().chain(rows).map(Vec::as_slice)));
    }

    /// Warns on the page, in the terminal and in `result.json`, once.
    pub fn warn(&mut self, warning: impl ToString) {
        let warning = warning.to_string();
        if !self.warnings.contains(&warning) {
            self.page.warning(&warning);
            self.warnings.push(warning);
        }
    }

    /// Sets `converged`. Once it is false it stays so, and the program exits with status 3.
    pub fn set_converged(&mut self, converged: bool) {
        if self.converged && !converged {
            self.page.warning("the sampler did not converge, so these results cannot be trusted");
        }
        self.converged &= converged;
        self.set("converged", self.converged);
    }

    /// Where a writer puts the file that is to appear as `name`, which may start with a subfolder.
    pub fn path(&self, name: &str) -> Result<PathBuf> {
        let path = self.folder.join(name);
        fs::create_dir_all(path.parent().unwrap_or(&self.folder)).map_err(Error::writing(&path))?;
        Ok(path)
    }

    /// Writes a file.
    pub fn file(&self, name: &str, bytes: impl AsRef<[u8]>) -> Result<()> {
        let path = self.path(name)?;
        fs::write(&path, bytes).map_err(Error::writing(&path))
    }

    /// Writes `NAME.csv`.
    pub fn csv(&self, name: &str, table: TableWriter) -> Result<()> {
        self.file(&format!("{name}.csv"), table.into_bytes())
    }

    /// Draws each `(NAME, figure, caption)` as `NAME.svg`, as `NAME.png` and on the page, several at a time.
    pub fn figures<N, C>(&mut self, figures: impl IntoIterator<Item = (N, Figure, C)>) -> Result<()>
    where
        N: AsRef<str> + Sync,
        C: AsRef<str> + Sync,
    {
        let figures: Vec<_> = figures.into_iter().collect();
        let rendered: Vec<_> = figures.par_iter().map(|(_, figure, _)| figure.render()).collect::<Result<_, _>>()?;
        for ((name, _, caption), rendered) in figures.iter().zip(rendered) {
            self.file(&format!("{}.svg", name.as_ref()), &rendered.svg)?;
            self.file(&format!("{}.png", name.as_ref()), &rendered.png)?;
            self.page.figure(&rendered.svg, caption.as_ref());
        }
        Ok(())
    }

    /// Has `work` fill the subfolder `name` with a whole result of its own, such as one of several bands. It becomes a
    /// section of this page, and `parts.NAME` in this `result.json`.
    pub fn part<T>(&mut self, name: &str, title: &str, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let started = std::time::Instant::now();
        let mut part = Self::titled(&self.job, title, self.folder.join(name));
        let output = work(&mut part)?;
        let result = part.write(started.elapsed())?;

        self.page.append(&part.page);
        self.summary.push(title.into());
        self.summary.extend(part.summary.iter().map(|line| format!("  {line}")));
        self.warnings.extend(part.warnings.iter().map(|warning| format!("{title}: {warning}")));
        for (stage, seconds) in &part.seconds {
            self.add_time(stage, Duration::from_secs_f64(seconds.as_f64().unwrap_or(0.0)));
        }
        if part.result.contains_key("converged") {
            self.set_converged(part.converged);
        }
        self.result.entry("parts").or_insert(json!({}))[name] = result;
        Ok(output)
    }

    /// A [`part`](Self::part) that the terminal does not show.
    pub fn unprinted_part(
        &mut self,
        name: &str,
        title: &str,
        work: impl FnOnce(&mut Self) -> Result<()>,
    ) -> Result<()> {
        let printed = self.summary.len();
        self.part(name, title, work).inspect(|()| self.summary.truncate(printed))
    }

    pub(super) fn conclude(&mut self, settings: &str, total: Duration) -> Result<()> {
        self.page.listing("Settings", settings);
        self.file(SETTINGS, settings)?;
        self.write(total).map(drop)
    }

    /// Writes the page and `result.json`, and returns the latter.
    fn write(&self, total: Duration) -> Result<Value> {
        self.file(PAGE, self.page.to_html())?;
        let mut result = json!({
            "format": FORMAT,
            "version": env!("CARGO_PKG_VERSION"),
            "job": self.job,
            "warnings": self.warnings,
            "seconds": self.seconds,
        });
        result["seconds"]["total"] = json!(total.as_secs_f64());
        self.result.iter().for_each(|(key, value)| result[key] = value.clone());
        let files = list_files(&self.folder).map_err(Error::writing(&self.folder))?;
        result["files"] = files.iter().map(|name| name.to_string_lossy().replace('\\', "/")).collect();
        self.file(RESULT, format!("{result:#}\n"))?;
        Ok(result)
    }

    pub(super) fn summary(&self) -> String {
        self.summary.iter().map(|line| format!("{line}\n")).collect()
    }

    pub(crate) fn warnings(&self) -> &[String] {
        &self.warnings
    }

    pub(super) fn converged(&self) -> bool {
        self.converged
    }
}
