//! A ps_eor file over ps_eor's defaults. It knows which keys were used, so that the others can be listed.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::Display;

use spinflip_samplers::Prior;
use toml::{Table, Value};

use super::priors;
use crate::GprError;

/// What ps_eor 1.2 takes for the keys of a model that a file leaves out.
const DEFAULTS: [(&str, &str); 16] = [
    ("kern.noise.alpha.prior", "Uniform(0.9, 1.6)"),
    ("fg_int.type", "MRBF"),
    ("fg_int.variance.prior", "Uniform(0.8, 1.2)"),
    ("fg_int.var_alpha.prior", "Fixed(0)"),
    ("fg_int.lengthscale.prior", "Uniform(2, 60)"),
    ("fg_int.ls_alpha.prior", "Fixed(0)"),
    ("fg_mix.type", "MMat32"),
    ("fg_mix.variance.prior", "Log10Uniform(-3, -0.5)"),
    ("fg_mix.var_alpha.prior", "Fixed(0)"),
    ("fg_mix.lengthscale.prior", "Uniform(2, 60)"),
    ("fg_mix.ls_alpha.prior", "Uniform(0, 1.5)"),
    ("eor_exp.type", "MExponential"),
    ("eor_exp.variance.prior", "Log10Uniform(-5, -1)"),
    ("eor_exp.var_alpha.prior", "Uniform(-3, 0)"),
    ("eor_exp.lengthscale.prior", "Uniform(0.2, 2)"),
    ("eor_exp.ls_alpha.prior", "Uniform(0, 2)"),
];
const DEFAULT_LISTS: [(&str, &[&str]); 2] = [("kern.fg", &["fg_int", "fg_mix"]), ("kern.eor", &["eor_exp"])];

/// Why the keys that start in these ways have no counterpart.
const WHY_NOT: [(&[&str], &str); 5] = [
    (
        &["sampler_method", "mcmc.", "nested.", "ultranest.", "nuts.", "map."],
        "the sampler is no part of a model; `gpr fit --sampler` chooses nested (the default), mcmc or map",
    ),
    (&["kern.uv_bins_"], "cells are grouped by baseline and noise; `gpr fit --groups` sets how finely"),
    (&["gp.use_uv_weight"], "a cell's weight always sets its noise, and never scales its sky"),
    (&["kern.noise."], "the noise model is fitted to the cube of `gpr fit --noise`, or else to channel differences"),
    (&["pre_proc_remove_freq_mean"], "no mean is removed; a foreground component of shape `constant` takes one up"),
];

pub(super) struct Keys {
    /// The file's values, by dotted key.
    given: BTreeMap<String, Value>,
    used: BTreeSet<String>,
    notes: Vec<String>,
}

impl Keys {
    pub fn parse(text: &str) -> Result<Self, GprError> {
        let mut given = BTreeMap::new();
        flatten("", toml::from_str(text)?, &mut given);
        if given.contains_key("component") {
            return Err(GprError::Import("it is a model file already, which `gpr fit --model` takes".into()));
        }
        let is_ps_eor = |key: &String| key.starts_with("kern.") || key.ends_with(".prior") || key == "sampler_method";
        if !given.keys().any(is_ps_eor) || given.contains_key("job") {
            return Err(GprError::Import("it has none of ps_eor's ML-GPR settings, such as `kern.fg`".into()));
        }
        Ok(Self { given, used: BTreeSet::new(), notes: Vec::new() })
    }

    pub fn note(&mut self, key: &str, text: impl Display) {
        self.notes.push(format!("{key}: {text}"));
    }

    pub fn take(&mut self, key: &str) -> Option<Value> {
        self.used.insert(key.into());
        self.given.get(key).cloned()
    }

    pub fn text(&mut self, key: &str) -> Result<String, GprError> {
        match (self.take(key), DEFAULTS.iter().find(|default| default.0 == key)) {
            (Some(Value::String(text)), _) => Ok(text),
            (Some(other), _) => Err(wrong(key, &other, "text in quotes")),
            (None, Some((_, default))) => {
                self.note(key, format!("it is not in the file, so it has ps_eor's default, {default}"));
                Ok((*default).into())
            }
            (None, None) => Err(GprError::Import(format!("`{key}` is missing"))),
        }
    }

    pub fn names(&mut self, key: &str) -> Result<Vec<String>, GprError> {
        let Some(value) = self.take(key) else {
            let defaults = DEFAULT_LISTS.iter().filter(|list| list.0 == key).flat_map(|list| list.1);
            return Ok(defaults.map(|&name| name.into()).collect());
        };
        let names = |items: &Vec<Value>| items.iter().map(|item| Some(item.as_str()?.trim().into())).collect();
        value.as_array().and_then(names).ok_or_else(|| wrong(key, &value, "a list of section names"))
    }

    pub fn flag(&mut self, key: &str) -> Result<bool, GprError> {
        self.take(key).map_or(Ok(false), |value| value.as_bool().ok_or_else(|| wrong(key, &value, "true or false")))
    }

    pub fn number(&mut self, key: &str) -> Result<Option<f64>, GprError> {
        let number = |value: Value| match value {
            Value::Integer(number) => Ok(number as f64),
            Value::Float(number) if number.is_finite() => Ok(number),
            other => Err(wrong(key, &other, "a number")),
        };
        self.take(key).map(number).transpose()
    }

    /// The prior of the parameter `key`, with any part that lies outside `range` cut off.
    pub fn prior(&mut self, key: &str, (low, high): (f64, f64)) -> Result<Prior, GprError> {
        // It only makes ps_eor's chains hold logarithms.
        self.take(&format!("{key}.log_scale"));
        let key = format!("{key}.prior");
        let text = self.text(&key)?;
        let refuse = |cause: &dyn Display| GprError::Import(format!("`{key}` is `{text}`: {cause}"));
        let prior = priors::parse(&text).map_err(|cause| refuse(&cause))?;
        let (least, most) = priors::range(&prior);
        if (low..=high).contains(&least) && (low..=high).contains(&most) {
            return Ok(prior);
        }
        // There is no truncated normal prior.
        let form = if let Prior::LogUniform { .. } = prior { Prior::log_uniform } else { Prior::uniform };
        let cut = form(least.max(low), most.min(high));
        cut.validate().map_err(|_| refuse(&format!("it must lie between {low} and {high}")))?;
        self.note(&key, format!("{text} reaches outside {low} to {high}, so it becomes {cut}"));
        Ok(cut)
    }

    /// The notes so far, and one for each kind of key that was never used.
    pub fn into_notes(mut self) -> Vec<String> {
        let mut left: BTreeMap<&str, BTreeSet<&str>> = BTreeMap::new();
        for key in self.given.keys().filter(|key| !self.used.contains(*key)) {
            let section = key.split('.').next().unwrap_or(key);
            let type_key = format!("{section}.type");
            let known = WHY_NOT.iter().find(|(starts, _)| starts.iter().any(|start| key.starts_with(start)));
            let (name, why) = match known {
                Some((_, why)) => (key.as_str(), *why),
                None if self.given.contains_key(&type_key) && !self.used.contains(&type_key) => {
                    (section, "neither `kern.fg` nor `kern.eor` lists it")
                }
                None => (key.as_str(), "ps_eor 1.2 does not use it here either"),
            };
            left.entry(why).or_default().insert(name);
        }
        for (why, names) in left {
            self.notes.push(format!("{}: not carried over; {why}", Vec::from_iter(names).join(", ")));
        }
        self.notes
    }
}

fn flatten(prefix: &str, table: Table, into: &mut BTreeMap<String, Value>) {
    for (key, value) in table {
        match value {
            Value::Table(inner) => flatten(&format!("{prefix}{key}."), inner, into),
            value => drop(into.insert(format!("{prefix}{key}"), value)),
        }
    }
}

fn wrong(key: &str, found: &Value, expected: &str) -> GprError {
    GprError::Import(format!("`{key}` is {found}, but must be {expected}"))
}
