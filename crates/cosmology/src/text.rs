//! A cosmology as a flag or a setting: a name, changes to a named one, or a table of parameters.

use std::fmt;
use std::str::FromStr;

use serde::de::value::MapAccessDeserializer;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::{Cosmology, CosmologyError, Parameters};

const NAMED: [(&str, Parameters); 2] = [("planck18", Parameters::PLANCK18), ("planck15", Parameters::PLANCK15)];

fn named(text: &str) -> Option<Parameters> {
    let name = text.replace([' ', '-', '_'], "").replace("planck20", "planck");
    NAMED.iter().find(|(known, _)| *known == name).map(|&(_, parameters)| parameters)
}

impl FromStr for Cosmology {
    type Err = CosmologyError;

    fn from_str(text: &str) -> Result<Self, CosmologyError> {
        let text = text.to_lowercase();
        let mut parts = text.split(',').map(str::trim).peekable();
        let mut parameters = parts.next_if(|part| named(part).is_some()).and_then(named).unwrap_or_default();
        for part in parts {
            let unknown = || CosmologyError::Unknown(part.into());
            let (key, value) = part.split_once('=').ok_or_else(unknown)?;
            let field = parameters.fields().into_iter().find(|field| field.0 == key.trim()).ok_or_else(unknown)?;
            *field.1 = value.trim().parse().map_err(|_| unknown())?;
        }
        Self::new(parameters)
    }
}

/// The text that [`FromStr`] reads back exactly.
impl fmt::Display for Cosmology {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut parameters = *self.parameters();
        if let Some((name, _)) = NAMED.iter().find(|(_, known)| *known == parameters) {
            return f.write_str(name);
        }
        f.write_str(&parameters.fields().map(|(name, value, _)| format!("{name}={value}")).join(","))
    }
}

impl Serialize for Cosmology {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

impl<'de> Deserialize<'de> for Cosmology {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(TextOrTable)
    }
}

struct TextOrTable;

impl<'de> de::Visitor<'de> for TextOrTable {
    type Value = Cosmology;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("\"planck18\", \"planck15\" or a table of cosmological parameters")
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Result<Cosmology, E> {
        text.parse().map_err(E::custom)
    }

    fn visit_map<A: de::MapAccess<'de>>(self, map: A) -> Result<Cosmology, A::Error> {
        Cosmology::new(Parameters::deserialize(MapAccessDeserializer::new(map))?).map_err(de::Error::custom)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_read_as_people_write_them() {
        for text in ["planck15", "Planck15", "Planck 2015", "planck-15"] {
            assert_eq!(text.parse(), Ok(Cosmology::planck15()));
        }
        assert_eq!(Cosmology::default().to_string(), "planck18");
    }

    #[test]
    fn a_custom_cosmology_survives_text_and_tables() {
        let custom: Cosmology = "h = 0.7, omega_m=0.3".parse().unwrap();
        assert_eq!(custom.parameters(), &Parameters { h: 0.7, omega_m: 0.3, ..Parameters::PLANCK18 });
        assert_eq!(serde_json::from_str::<Cosmology>(&serde_json::to_string(&custom).unwrap()).unwrap(), custom);
        assert_eq!(serde_json::from_str::<Cosmology>(r#"{"h": 0.7, "omega_m": 0.3}"#).unwrap(), custom);
    }

    #[test]
    fn faults_are_named() {
        for (text, cause) in [("wmap9", "`wmap9`"), ("h=67.7", "`h`"), ("h=nan", "NaN"), ("w=-1", "`w=-1`"), ("", "``")]
        {
            let message = text.parse::<Cosmology>().unwrap_err().to_string();
            assert!(message.contains(cause), "{message}");
        }
    }
}
