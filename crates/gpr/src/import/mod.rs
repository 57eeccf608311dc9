//! ps_eor's ML-GPR settings, turned into a model file.

mod factor;
mod keys;
mod priors;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use spinflip_samplers::Prior;

use self::factor::Factor;
use self::keys::Keys;
use self::priors::entry;
use crate::{GprError, Model};

/// The VAE that an imported model uses.
#[derive(Clone, Copy, Debug)]
pub enum VaeChoice<'a> {
    /// The user's own, exported beside its pickle: `vae.json` for `vae.pkl`. The path is relative to this folder.
    Exported(&'a Path),
    /// This kernel file.
    File(&'a Path),
    /// The built-in one, whose latent coordinates then take their own priors.
    BuiltIn,
}

/// A model file made from ps_eor's settings.
#[derive(Clone, Debug)]
pub struct Imported {
    /// The model file, which has the notes as comments.
    pub text: String,
    /// What was changed or could not be carried over.
    pub notes: Vec<String>,
    /// The pickled VAE that the settings name, and the kernel file that the model needs in its place.
    pub export: Option<(PathBuf, PathBuf)>,
}

/// Converts the text of a ps_eor 1.x settings file. Keys that it leaves out take ps_eor's defaults.
pub fn import_ps_eor(text: &str, vae: VaeChoice<'_>) -> Result<Imported, GprError> {
    let mut keys = Keys::parse(text)?;
    let (mut components, mut pickles) = (String::new(), Vec::new());
    for (list, role) in [("fg", "foreground"), ("eor", "signal")] {
        for sections in products(&keys.names(&format!("kern.{list}"))?, list)? {
            let factors = sections.iter().map(|section| Factor::read(&mut keys, section, vae));
            let factors = factors.collect::<Result<Vec<_>, _>>()?;
            pickles.extend(factors.iter().filter_map(|factor| factor.pickle.clone()));
            components += &component(&mut keys, &sections[0], list, role, &factors);
        }
    }
    if pickles.iter().any(|pickle| *pickle != pickles[0]) {
        return Err(GprError::Import("it uses several VAEs, and a model has only one".into()));
    }
    let export = pickles.pop().and_then(|pickle| match vae {
        VaeChoice::Exported(folder) => Some((pickle.clone(), folder.join(pickle.with_extension("json")))),
        VaeChoice::File(path) => Some((pickle, path.to_owned())),
        VaeChoice::BuiltIn => None,
    });

    let mut head = "format = 1\n".to_owned();
    if let Some((_, file)) = &export {
        head += &format!("kernel_file = {}\n", toml::Value::from(file.to_string_lossy().as_ref()));
    }
    // A model that is silent fixes the factor at 1, unless there is no noise cube to trust.
    let alpha = keys.prior("kern.noise.alpha", (0.0, f64::INFINITY))?;
    if alpha != Prior::fixed(1.0) {
        head += &format!("noise_alpha = {}\n", entry(&alpha));
    }

    let notes: Vec<String> = keys.into_notes().iter().map(|note| note.replace(char::is_control, " ")).collect();
    let comments: String = notes.iter().map(|note| format!("# - {note}\n")).collect();
    let text = format!("# Imported from ps_eor's settings.\n{comments}{head}{components}");
    text.parse::<Model>()?;
    Ok(Imported { text, notes, export })
}

/// The sections of each component. In ps_eor's lists, a sign of multiplication joins two.
fn products(names: &[String], list: &str) -> Result<Vec<Vec<String>>, GprError> {
    let is_sign = |name: &str| ["x", "*", ".", "+"].contains(&name);
    let mut products: Vec<Vec<String>> = Vec::new();
    for (index, name) in names.iter().enumerate() {
        let before = index.checked_sub(1).map(|before| names[before].as_str());
        match (is_sign(name), before, products.last_mut()) {
            (true, ..) if before.is_none_or(is_sign) || index + 1 == names.len() => {
                return Err(GprError::Import(format!("`kern.{list}`: `{name}` must stand between two sections")));
            }
            (true, ..) => {}
            (false, Some("x" | "*" | "."), Some(product)) => product.push(name.clone()),
            (false, ..) => products.push(vec![name.clone()]),
        }
    }
    Ok(products)
}

fn component(keys: &mut Keys, section: &str, list: &str, mut role: &str, factors: &[Factor]) -> String {
    let plain = section.to_ascii_lowercase().replace(|c: char| !c.is_ascii_alphanumeric(), "_");
    let name = if plain.starts_with(&format!("{list}_")) { plain } else { format!("{list}_{plain}") };
    if role == "signal" && name.contains("excess") {
        role = "excess";
        keys.note(section, "by its name it is an excess, which stays in the spectra but is never a detection");
    }

    let variances: Vec<&Prior> = factors.iter().map(|factor| &factor.variance).collect();
    if variances.iter().filter(|prior| !prior.is_fixed()).count() > 1 {
        keys.note(section, "the free variances of its product become one, log-uniform over the range of their product");
    }
    let slopes: Vec<&Option<Prior>> = factors
        .iter()
        .map(|factor| &factor.variance_slope)
        .filter(|slope| **slope != Some(Prior::fixed(0.0)))
        .collect();
    let slope = match slopes[..] {
        [] => String::new(),
        [Some(prior)] => format!("variance_slope = {}\n", entry(prior)),
        [None] => "variance_slope = \"auto\"\n".into(),
        _ => {
            keys.note(section, "the slopes of its product's variances become one, which is fitted");
            "variance_slope = \"auto\"\n".into()
        }
    };
    let kernels: Vec<String> = factors.iter().map(|factor| format!("{{ {} }}", factor.entries.join(", "))).collect();
    format!(
        "\n[[component]]\nname = \"{name}\"\nrole = \"{role}\"\nvariance = {}\n{slope}kernel = [{}]\n",
        entry(&priors::product(&variances)),
        kernels.join(", ")
    )
}
