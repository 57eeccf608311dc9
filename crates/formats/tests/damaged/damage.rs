//! What can happen to a file.

use proptest::prelude::*;
use proptest::sample::select;

const NUMBERS: [&str; 10] =
    ["0", "-1", "1", "999", "70000", "2000000000", "9223372036854775807", "1E300", "1E-300", "NaN"];
const WORDS: [u64; 7] = [0, 1 << 16, 1 << 24, 1 << 29, 1 << 40, i64::MAX as u64, u64::MAX];

/// Each happens at a place from 0 to 1.
#[derive(Clone, Debug)]
pub enum Damage {
    Truncate(f64),
    Byte(f64, u8),
    /// A length or an address, as a binary header stores it.
    Word(f64, u64),
    /// A number in a text or in a FITS header.
    Number(f64, &'static str),
    /// A stretch that a failed disk or download left empty.
    Zeros(f64, usize),
}

pub fn any() -> impl Strategy<Value = Damage> {
    // Headers are mostly at the start or at the end.
    let place =
        || prop_oneof![0.0..1.0, (0.0..1.0f64).prop_map(|x| x.powi(6)), (0.0..1.0f64).prop_map(|x| 1.0 - x.powi(4))];
    prop_oneof![
        1 => place().prop_map(Damage::Truncate),
        4 => (place(), 0..=u8::MAX).prop_map(|(place, byte)| Damage::Byte(place, byte)),
        2 => (place(), select(&WORDS)).prop_map(|(place, word)| Damage::Word(place, word)),
        4 => (place(), select(&NUMBERS)).prop_map(|(place, number)| Damage::Number(place, number)),
        1 => (place(), 1..512usize).prop_map(|(place, length)| Damage::Zeros(place, length)),
    ]
}

impl Damage {
    pub fn apply(&self, mut bytes: Vec<u8>) -> Vec<u8> {
        let length = bytes.len();
        let at = |place: f64| (place * length as f64) as usize;
        let mut overwrite = |at: usize, new: &[u8]| bytes[at..].iter_mut().zip(new).for_each(|(old, new)| *old = *new);
        match *self {
            Self::Byte(place, byte) => overwrite(at(place), &[byte]),
            Self::Word(place, word) => overwrite(at(place) / 8 * 8, &word.to_le_bytes()),
            Self::Zeros(place, count) => overwrite(at(place), &vec![0; count]),
            Self::Truncate(place) => bytes.truncate(at(place)),
            Self::Number(place, number) => replace_number(&mut bytes, at(place), number),
        }
        bytes
    }
}

/// Replaces the next number. Where spaces or other padding allow it, all that follows keeps its place.
fn replace_number(bytes: &mut Vec<u8>, from: usize, number: &str) {
    let is_numeric = |byte: &u8| byte.is_ascii_digit() || b".-".contains(byte);
    let starts = |&at: &usize| bytes[at].is_ascii_digit() && !bytes[at - 1].is_ascii_alphanumeric();
    let Some(digit) = (from.max(1)..bytes.len()).find(starts) else { return };
    let end = digit + bytes[digit..].iter().take_while(|byte| is_numeric(byte)).count();
    let start = digit - bytes[..digit].iter().rev().take_while(|byte| is_numeric(byte) || **byte == b' ').count();
    let width = end - start;
    bytes.splice(start..end, format!(" {number:>0$}", width - 1).into_bytes());
}
