//! What the library takes on trust in a header, checked before it acts on it.

use fitsio_pure::header::parse_card;
use fitsio_pure::value::Value;

const CARD_BYTES: usize = 80;
/// The standard's limit on axes and on columns.
const MAX_COUNT: i64 = 999;
const MAX_LENGTH: i64 = 1 << 48;

/// Makes a block of a header fit to parse, or gives the keyword that is at fault and why.
pub(super) fn screen(block: &mut [u8]) -> Result<(), (String, String)> {
    // The standard allows only ASCII, but names and histories are found with accents.
    block.iter_mut().filter(|byte| !byte.is_ascii()).for_each(|byte| *byte = b'?');
    for bytes in block.as_chunks_mut::<CARD_BYTES>().0 {
        // AIPS still writes binary tables under the name of their prototype.
        if bytes.starts_with(b"XTENSION= 'A3DTABLE") {
            bytes[11..19].copy_from_slice(b"BINTABLE");
        }
        let Ok(card) = parse_card(bytes) else { continue };
        let Some(Value::Integer(value)) = card.value else { continue };
        let most = match card.keyword_str() {
            "BITPIX" if ![8, 16, 32, 64, -32, -64].contains(&value) => {
                return Err(("BITPIX".into(), format!("{value} is not 8, 16, 32, 64, -32 or -64")));
            }
            "NAXIS" | "ZNAXIS" | "TFIELDS" => MAX_COUNT,
            other if ["NAXIS", "ZNAXIS", "PCOUNT", "GCOUNT"].iter().any(|stem| other.starts_with(stem)) => MAX_LENGTH,
            _ => continue,
        };
        if !(0..=most).contains(&value) {
            return Err((card.keyword_str().into(), format!("{value} is not from 0 to {most}")));
        }
    }
    Ok(())
}
