//! The keywords of a header, for reading and for writing.

use fitsio_pure::header::Card;
use fitsio_pure::value::Value;

/// Keywords and their values, in order.
///
/// The `with_` methods panic on a keyword that is not 1 to 8 capitals, digits, `-` or `_`.
#[derive(Clone, Debug, Default)]
pub struct Header {
    pub(super) cards: Vec<Card>,
}

impl Header {
    /// No keywords. The writers add those that describe the data's layout.
    pub fn new() -> Self {
        Self::default()
    }

    pub(super) fn from_cards(cards: Vec<Card>) -> Self {
        Self { cards }
    }

    /// A keyword's finite number, be it written as an integer or as a float.
    pub fn number(&self, keyword: &str) -> Option<f64> {
        match *self.value(keyword)? {
            Value::Integer(value) => Some(value as f64),
            Value::Float(value) if value.is_finite() => Some(value),
            _ => None,
        }
    }

    /// A keyword's string, without the spaces around it.
    pub fn text(&self, keyword: &str) -> Option<&str> {
        if let Value::String(text) = self.value(keyword)? { Some(text.trim()) } else { None }
    }

    /// Adds a float. FITS has no NaN or infinity in headers, so those leave the value undefined.
    pub fn with_number(self, keyword: &str, value: f64) -> Self {
        self.with(keyword, if value.is_finite() { Value::Float(value) } else { Value::Undefined })
    }

    /// Adds celestial axes in the ICRS and any others, each as its type, its unit, and its reference pixel (counted
    /// from 1), value and step.
    pub fn with_world_axes(self, axes: &[(&str, &str, [f64; 3])]) -> Self {
        let header =
            self.with_text("RADESYS", "ICRS").with_text("ORIGIN", concat!("spinflip ", env!("CARGO_PKG_VERSION")));
        (1..).zip(axes).fold(header, |header, (axis, &(kind, unit, [pixel, value, step]))| {
            (header.with_text(&format!("CTYPE{axis}"), kind).with_text(&format!("CUNIT{axis}"), unit))
                .with_number(&format!("CRPIX{axis}"), pixel)
                .with_number(&format!("CRVAL{axis}"), value)
                .with_number(&format!("CDELT{axis}"), step)
        })
    }

    /// Adds an integer.
    pub fn with_integer(self, keyword: &str, value: i64) -> Self {
        self.with(keyword, Value::Integer(value))
    }

    /// Adds a string. Headers hold only printable ASCII, so any other character becomes `?`.
    pub fn with_text(self, keyword: &str, text: &str) -> Self {
        self.with(keyword, Value::String(printable(text)))
    }

    fn with(mut self, keyword: &str, value: Value) -> Self {
        self.cards.push(Card::new(keyword, value).expect("keywords are written in the source and are valid"));
        self
    }

    fn value(&self, keyword: &str) -> Option<&Value> {
        self.cards.iter().find(|card| card.keyword_str() == keyword)?.value.as_ref()
    }
}

/// `text` with `?` for each character that is not printable ASCII.
pub(super) fn printable(text: &str) -> String {
    text.replace(|c| !(' '..='~').contains(&c), "?")
}
