//! Gives `reproduce-figures` a fingerprint of each crate's numerical code, as `CODE_NAME`, to key its cache by.

#[path = "src/reproduce/fingerprint.rs"]
mod fingerprint;

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::{fs, io};

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=../crates\ncargo::rerun-if-changed=../Cargo.lock");
    let lock = fs::read_to_string("../Cargo.lock")?;
    let libraries: Vec<&str> = lock.lines().filter(|line| line.starts_with("checksum")).collect();
    for entry in fs::read_dir("../crates")? {
        let (name, mut hasher) = (entry?.file_name().to_string_lossy().into_owned(), DefaultHasher::new());
        libraries.hash(&mut hasher);
        add_crate(&name, &mut hasher)?;
        println!("cargo::rustc-env=CODE_{}={:016x}", name.to_uppercase(), hasher.finish());
    }
    Ok(())
}

/// The crate's sources and assets, and those of the crates that it uses, but nothing that only draws or tests.
fn add_crate(name: &str, hasher: &mut DefaultHasher) -> io::Result<()> {
    let folder = Path::new("../crates").join(name);
    let is_numerical = |path: &Path| path.file_stem().is_none_or(|stem| stem != "figures" && stem != "tests");
    for part in ["src", "assets"].map(|part| folder.join(part)).iter().filter(|part| part.exists()) {
        fingerprint::add(part, &is_numerical, hasher)?;
    }
    let manifest = fs::read_to_string(folder.join("Cargo.toml"))?;
    let tables = manifest.lines().skip_while(|line| *line != "[dependencies]").skip(1);
    let lines = tables.take_while(|line| !line.starts_with('['));
    let used = lines.filter_map(|line| line.strip_prefix("spinflip-")?.split(['.', ' ']).next());
    used.filter(|used| *used != "plot").try_for_each(|used| add_crate(used, hasher))
}
