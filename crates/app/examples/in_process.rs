//! Runs a command from another program, and reads its result.

use spinflip::clap::Parser;
use spinflip::cli::Cli;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = tempfile::tempdir()?;
    let out = folder.path().join("night");
    Cli::try_parse_from(["spinflip", "global", "simulate", "--quiet", "--out", &out.to_string_lossy()])?.run()?;
    let result: serde_json::Value = serde_json::from_slice(&std::fs::read(out.join("result.json"))?)?;
    println!("{} spectra of {} channels", result["times"], result["channels"]);
    Ok(())
}
