//! `spinflip gpr import`: ps_eor's settings as a model file.

use std::fs;
use std::path::{Path, PathBuf};

use spinflip_gpr::{Imported, VaeChoice, import_ps_eor};

use crate::commands::vae::read_kernel;
use crate::settings::read_text;
use crate::{Error, Result, terminal};

const EXPORT_SCRIPT: &str = include_str!("../../../assets/export_vae.py");
const BUILT_IN: &str = "built-in";

#[derive(clap::Args, Debug)]
pub struct ImportArgs {
    /// The ML-GPR settings of ps_eor 1.x
    #[arg(value_name = "PS_EOR.toml", required_unless_present = "export_script")]
    settings: Option<PathBuf>,
    /// A file that ends in .toml, or a folder for model.toml [default: standard output]
    #[arg(long, short, value_name = "PATH")]
    out: Option<PathBuf>,
    /// The VAE: a kernel file, or `built-in` for ours [default: yours, exported beside its pickle as .json]
    #[arg(long, value_name = "KERNEL.json|built-in")]
    kernel: Option<PathBuf>,
    /// Print the Python script that exports a pickled VAE, to be run where ps_eor is installed
    #[arg(long, exclusive = true)]
    export_script: bool,
    /// Print nothing but errors; the model file has the notes as comments
    #[arg(long, short)]
    quiet: bool,
    /// Replace an existing model file
    #[arg(long)]
    force: bool,
}

pub fn run(args: &ImportArgs) -> Result<()> {
    let Some(source) = &args.settings else { return terminal::print(EXPORT_SCRIPT) };
    let is_file = |out: &Path| out.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("toml"));
    let out = args.out.as_ref().map(|out| if is_file(out) { out.clone() } else { out.join("model.toml") });

    // ps_eor's paths start in the working folder, and a model file's beside that file.
    let stays_here = out.as_ref().is_some_and(|out| out.parent() == Some(Path::new("")));
    let base = if stays_here { PathBuf::new() } else { std::env::current_dir().map_err(Error::failed)? };
    let file = args.kernel.as_ref().map(|kernel| base.join(kernel));
    let vae = match &file {
        Some(_) if args.kernel.as_deref() == Some(Path::new(BUILT_IN)) => VaeChoice::BuiltIn,
        Some(file) => read_kernel(file).map(|_| VaeChoice::File(file))?,
        None => VaeChoice::Exported(&base),
    };
    let imported = import_ps_eor(&read_text(source)?, vae).map_err(|error| Error::bad_file(source, error))?;
    match &out {
        Some(out) => write(out, &imported.text, source, args.force)?,
        None => terminal::print(&imported.text)?,
    }
    if !args.quiet {
        terminal::note(&summary(&imported, out.as_deref()));
    }
    Ok(())
}

/// How to get the kernel `file` from a pickle.
pub fn export_advice(pickle: &Path, file: &Path) -> String {
    format!(
        "spinflip never opens a pickle, so export your VAE where ps_eor is installed:\n  \
         spinflip gpr import --export-script > export_vae.py\n  python export_vae.py {} {}\n\
         To use the built-in VAE in its place, import with `--kernel {BUILT_IN}`.",
        pickle.display(),
        file.display()
    )
}

fn summary(Imported { notes, export, .. }: &Imported, out: Option<&Path>) -> String {
    let mut lines: Vec<String> = notes.iter().map(|note| format!("  - {note}")).collect();
    if !lines.is_empty() {
        lines.insert(0, "Changed, or not carried over:".into());
    }
    lines.extend(out.map(|out| format!("Wrote {}, which `spinflip gpr fit --model` takes.", out.display())));
    if let Some((pickle, file)) = export.as_ref().filter(|(_, file)| !file.exists()) {
        lines.push(format!("The model needs {} before a fit. {}", file.display(), export_advice(pickle, file)));
    }
    lines.join("\n")
}

fn write(path: &Path, text: &str, source: &Path, force: bool) -> Result<()> {
    if path.exists() && fs::canonicalize(path).ok() == fs::canonicalize(source).ok() {
        return Err(Error::bad_file(path, "it is the file being imported; choose another --out"));
    }
    if path.exists() && !force {
        return Err(Error::bad_file(path, "it exists already; --force replaces it"));
    }
    let partial = path.with_extension("toml.partial");
    fs::create_dir_all(path.with_file_name(""))
        .and_then(|()| fs::write(&partial, text))
        .and_then(|()| fs::rename(&partial, path))
        .map_err(Error::writing(path))
}
