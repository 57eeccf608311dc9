//! `spinflip info`: what a file holds.

use std::fs::File;
use std::path::Path;

use serde::Serialize;
use serde_json::{Map, Value, json};
use spinflip_formats::table::Table;

use super::{cubes, global_sky, reion, runs, simulate, vae, visibilities};
use crate::{Error, Result, terminal};

/// The facts about a file, starting with its `kind`.
#[derive(Clone, Debug)]
pub struct Description(Map<String, Value>);

impl Description {
    /// A file of this kind, such as `cube`.
    pub fn new(kind: &str) -> Self {
        Self(Map::new()).with("kind", kind)
    }

    /// Adds a fact, unless it is `None`.
    pub fn with(mut self, key: &str, value: impl Serialize) -> Self {
        self.0.extend(Some((key.into(), json!(value))).filter(|(_, value)| !value.is_null()));
        self
    }
}

/// Gives `None` for a file of another kind, and an error for a damaged one of its own.
type Describer = fn(&Path) -> Result<Option<Description>>;

/// Each kind comes before any more general one that would also take it.
const DESCRIBERS: [Describer; 7] = [
    runs::describe,
    visibilities::describe,
    simulate::describe,
    vae::describe,
    reion::describe,
    global_sky::describe,
    cubes::describe,
];

/// Says what the file at `path` holds.
pub fn describe(path: &Path) -> Result<Description> {
    File::open(path).map_err(Error::reading(path))?;
    if let Some(found) = DESCRIBERS.iter().find_map(|describe| describe(path).transpose()) {
        return found;
    }
    if path.is_dir() {
        return Err(Error::bad_file(path, "the folder is not a run, a Measurement Set or an OSKAR telescope"));
    } else if spinflip_formats::has_ending(path, &[".json"]) {
        return Err(Error::bad_file(path, "it is not a whole kernel, mask or source list, or a run's result.json"));
    }
    let table = Table::read(path)?;
    let names = table.header().map(|header| header.iter().map(|column| column.label()).collect::<Vec<_>>());
    let has_frequencies = names.iter().flatten().any(|name| name.to_lowercase().starts_with("freq"));
    let refusal = has_frequencies.then(|| spinflip_formats::spectra::read_spectra(path).err()).flatten();
    Ok(Description::new("table")
        .with("rows", table.row_count())
        .with("columns", table.column_count())
        .with("names", names)
        .with("not_spectra_because", refusal.map(|error| error.to_string())))
}

/// Prints the description.
pub fn run(path: &Path, json: bool) -> Result<()> {
    let Description(facts) = describe(path)?;
    if json {
        return terminal::print(&format!("{:#}", Value::Object(facts)));
    }
    let rows: Vec<[String; 2]> = facts.iter().map(|(key, value)| [key.replace('_', " "), plain(value)]).collect();
    terminal::print(&format!("{}\n{}", path.display(), terminal::align(rows.iter().map(|row| &row[..])).join("\n")))
}

fn plain(value: &Value) -> String {
    match value {
        Value::String(text) => text.replace(char::is_control, " "),
        Value::Array(items) => items.iter().map(plain).collect::<Vec<_>>().join(", "),
        Value::Object(facts) => {
            facts.iter().map(|(key, value)| format!("{key}: {}", plain(value))).collect::<Vec<_>>().join("; ")
        }
        Value::Number(number) if number.is_f64() => (number.as_f64().unwrap_or_default() as f32).to_string(),
        other => other.to_string(),
    }
}
