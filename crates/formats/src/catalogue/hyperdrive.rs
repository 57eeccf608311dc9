//! hyperdrive's source lists in YAML or JSON: a list of components under each source's name.

use std::path::Path;
use std::str::Chars;

use spinflip_radio::source::{Catalogue, Source, Spectrum};
use yaml_rust2::parser::{Event, Parser};

use super::{NO_SHAPELETS, add, at_line, not_a_number, sampled};
use crate::FormatError;

/// A source list nests half as deep.
const MAX_DEPTH: usize = 12;

/// A line and what is wrong there.
type Fault = (usize, String);

pub(super) fn read(path: &Path, text: &str) -> Result<Catalogue, FormatError> {
    sources(&mut Parser::new_from_str(text)).map_err(|(line, cause)| at_line(path, line, cause))
}

/// Holds one source's tree at a time, since lists run to hundreds of megabytes.
fn sources(parser: &mut Parser<Chars<'_>>) -> Result<Catalogue, Fault> {
    let misshapen = |line| (line, "expected a list of components under each source's name".into());
    let mut catalogue = Catalogue::default();
    loop {
        match next(parser)? {
            (Event::StreamStart | Event::DocumentStart | Event::DocumentEnd, _) => {}
            (Event::MappingStart(..), _) => {
                while let (Some(name), Some(components)) = Node::entry(parser, 0)? {
                    if !components.is_list {
                        return Err(misshapen(name.line));
                    }
                    for (_, component) in &components.children {
                        add(&mut catalogue, source(component)?).map_err(|cause| (component.line, cause.into()))?;
                    }
                }
            }
            (Event::StreamEnd, _) if catalogue != Catalogue::default() => return Ok(catalogue),
            (_, line) => return Err(misshapen(line)),
        }
    }
}

fn source(component: &Node) -> Result<Source, Fault> {
    let spectrum = spectrum(component.require("flux_type")?)?;
    let source = Source::point(component.number("ra")?, component.number("dec")?, spectrum);
    match component.require("comp_type")?.variant() {
        ("point", _) => Ok(source),
        ("gaussian", shape) => Ok(source.with_shape(shape.number("maj")?, shape.number("min")?, shape.number("pa")?)),
        ("shapelet", shape) => Err((shape.line, NO_SHAPELETS.into())),
        (_, other) => Err((other.line, "expected the `comp_type` point or gaussian".into())),
    }
}

fn spectrum(flux_type: &Node) -> Result<Spectrum, Fault> {
    let measurement = |node: &Node| Ok::<_, Fault>((node.number("freq")?, node.number("i")?));
    let (kind, model) = flux_type.variant();
    let terms = match kind {
        "list" => {
            return Ok(sampled(model.children.iter().map(|(_, node)| measurement(node)).collect::<Result<_, _>>()?));
        }
        "power_law" => vec![model.number("si")?],
        "curved_power_law" => vec![model.number("si")?, model.number("q")?],
        _ => return Err((model.line, "expected the `flux_type` list, power_law or curved_power_law".into())),
    };
    let (reference_hz, flux_jy) = measurement(model.require("fd")?)?;
    Ok(Spectrum::PowerLaw { flux_jy, reference_hz, terms })
}

fn next(parser: &mut Parser<Chars<'_>>) -> Result<(Event, usize), Fault> {
    let (event, marker) = parser.next_token().map_err(|error| (error.marker().line(), error.info().to_owned()))?;
    Ok((event, marker.line()))
}

/// A value with its line, which the library's own tree does not keep.
#[derive(Default)]
struct Node {
    line: usize,
    /// In lower case, since no key or choice depends on it.
    text: String,
    is_list: bool,
    /// The items of a list have empty keys.
    children: Vec<(String, Node)>,
}

impl Node {
    /// The next value, or `None` at the end of a list or a mapping.
    fn read(parser: &mut Parser<Chars<'_>>, depth: usize) -> Result<Option<Self>, Fault> {
        let (event, line) = next(parser)?;
        let mut node = Self { line, ..Self::default() };
        match event {
            _ if depth > MAX_DEPTH => return Err((line, "is nested too deeply for a source list".into())),
            Event::Scalar(mut text, ..) => {
                text.make_ascii_lowercase();
                node.text = text;
            }
            Event::SequenceStart(..) => {
                node.is_list = true;
                while let Some(item) = Self::read(parser, depth + 1)? {
                    node.children.push((String::new(), item));
                }
            }
            Event::MappingStart(..) => {
                while let (Some(key), Some(value)) = Self::entry(parser, depth + 1)? {
                    node.children.push((key.text, value));
                }
            }
            Event::Alias(_) => return Err((line, "aliases are not read; write the value out".into())),
            _ => return Ok(None),
        }
        Ok(Some(node))
    }

    /// The next key and its value.
    fn entry(parser: &mut Parser<Chars<'_>>, depth: usize) -> Result<(Option<Self>, Option<Self>), Fault> {
        let key = Self::read(parser, depth)?;
        let value = if key.is_some() { Self::read(parser, depth)? } else { None };
        Ok((key, value))
    }

    fn require(&self, key: &str) -> Result<&Self, Fault> {
        let found = self.children.iter().find(|(name, _)| name == key);
        found.map(|(_, node)| node).ok_or_else(|| (self.line, format!("`{key}` is missing")))
    }

    /// NaN for a blank.
    fn number(&self, key: &str) -> Result<f64, Fault> {
        let Self { text, line, .. } = self.require(key)?;
        if ["", "~", "null", ".nan"].iter().any(|blank| text.eq_ignore_ascii_case(blank)) {
            return Ok(f64::NAN);
        }
        text.parse().map_err(|_| (*line, not_a_number(key, text)))
    }

    /// The name and the content of a choice, which is a word or a mapping with one key.
    fn variant(&self) -> (&str, &Self) {
        match &self.children[..] {
            [(name, content)] => (name, content),
            _ => (&self.text, self),
        }
    }
}
