//! What `spinflip info` says of the program's own run folders, results, settings and models.

use std::path::Path;

use serde_json::Value;
use spinflip_formats::has_ending;
use spinflip_gpr::Model;

use super::info::Description;
use crate::run::{RESULT, interrupted_settings};
use crate::settings::read_text;
use crate::{Error, Result};

/// What `spinflip info` says of a file or folder, if it is of one of these kinds.
pub fn describe(path: &Path) -> Result<Option<Description>> {
    if path.join(RESULT).is_file() {
        result(&path.join(RESULT), "run folder")
    } else if let Some(record) = interrupted_settings(path) {
        Ok(Some(settings(&record)?.with("kind", "unfinished run").with("settings", record.display().to_string())))
    } else if path.ends_with(RESULT) {
        result(path, "result")
    } else if has_ending(path, &[".toml"]) {
        settings(path).map(Some)
    } else {
        Ok(None)
    }
}

fn result(path: &Path, kind: &str) -> Result<Option<Description>> {
    let result: Value = serde_json::from_str(&read_text(path)?).map_err(|error| Error::bad_file(path, error))?;
    let keys = ["job", "format", "version", "log_z", "log_z_err", "converged", "warnings", "files"];
    Ok(Some(keys.into_iter().fold(Description::new(kind), |facts, key| facts.with(key, &result[key]))))
}

fn settings(path: &Path) -> Result<Description> {
    let text = read_text(path)?;
    let table: toml::Table = text.parse().map_err(|error| Error::bad_file(path, error))?;
    if table.contains_key("component") {
        let model: Model = text.parse().map_err(|error| Error::bad_file(path, error))?;
        return Ok(Description::new("gpr model").with("name", model.name()).with("kernel_file", model.kernel_file()));
    }
    let kind = if table.contains_key("kern") { "ps_eor settings" } else { "settings" };
    Ok(Description::new(kind).with("job", table.get("job")).with("keys", Vec::from_iter(table.keys())))
}
