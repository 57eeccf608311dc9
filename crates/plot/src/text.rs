//! Labels: their scripts and their width.
//!
//! plotters has no scripts, clipping or paths. They travel through it as private-use characters, which are removed from
//! callers' text, and become markup once plotters has escaped the rest.

/// Drawing units to a pixel: plotters' coordinates are integers.
pub(crate) const ZOOM: i32 = 10;
pub(crate) const FONT: &str = "DejaVu Sans";
pub(crate) const FONT_SIZE: i32 = 13 * ZOOM;

const SUPER: [char; 2] = ['\u{e000}', '\u{e001}'];
const SUB: [char; 2] = ['\u{e002}', '\u{e003}'];
/// Starts a text that stands for other markup: with a box where clipping starts, and alone where it ends; or with a
/// colour and the path of all the cells that have it.
pub(crate) const MARKUP: char = '\u{e004}';

/// The label with its scripts marked.
pub(crate) fn marked(label: &str) -> String {
    let is_allowed =
        |c: &char| !c.is_control() && !(SUPER[0]..=MARKUP).contains(c) && !matches!(c, '\u{fffe}' | '\u{ffff}');
    let label: String = label.chars().filter(is_allowed).collect();
    let mut pieces = label.split('}').peekable();
    let mut out = String::new();
    while let Some(piece) = pieces.next() {
        let closed = pieces.peek().is_some();
        match piece.rsplit_once('{').filter(|(before, _)| closed && before.ends_with(['^', '_'])) {
            Some((before, script)) => {
                let [open, close] = if before.ends_with('^') { SUPER } else { SUB };
                out += &format!("{}{open}{}{close}", &before[..before.len() - 1], script.replace('-', "−"));
            }
            None => out += &format!("{piece}{}", if closed { "}" } else { "" }),
        }
    }
    out
}

/// A generous estimate of a label's width, in drawing units.
pub(crate) fn width(label: &str) -> i32 {
    let (mut size, mut ems) = (1.0, 0.0);
    for c in marked(label).chars() {
        match c {
            _ if c == SUPER[0] || c == SUB[0] => size = 0.7,
            _ if c == SUPER[1] || c == SUB[1] => size = 1.0,
            ' ' | '.' | ',' | 'i' | 'l' | 'j' | 't' | 'f' | 'r' | '(' | ')' => ems += 0.37 * size,
            'm' | 'w' | 'M' | 'W' | '−' | '×' | '%' | '±' | '=' | '+' => ems += 0.92 * size,
            _ => ems += 0.64 * size,
        }
    }
    (ems * f64::from(FONT_SIZE)) as i32
}

/// Turns the marks in plotters' output into markup.
pub(crate) fn finish_svg(svg: &str) -> String {
    let mut out = String::with_capacity(svg.len());
    for element in svg.split_inclusive("</text>") {
        let Some((before, rest)) = element.split_once(MARKUP) else {
            // plotters writes a text for each number and label of an axis, even an empty one.
            let before_empty = element.strip_suffix(">\n\n</text>").and_then(|start| start.rsplit_once("<text"));
            out += before_empty.map_or(element, |(before, _)| before);
            continue;
        };
        out += &before[..before.rfind("<text").expect("a mark is drawn as text")];
        match rest.trim_end_matches("</text>").split_whitespace().collect::<Vec<_>>()[..] {
            [x, y, w, h] => {
                out += &format!(r#"<svg x="{x}" y="{y}" width="{w}" height="{h}" viewBox="{x} {y} {w} {h}">"#)
            }
            [color, cells] => out += &format!(r#"<path shape-rendering="crispEdges" fill="{color}" d="{cells}"/>"#),
            _ => out += "</svg>",
        }
    }
    // Shifts by `dy` work in every browser; the zero-width space carries the shift back.
    out.replace(SUPER[0], r#"<tspan dy="-0.5em" font-size="70%">"#)
        .replace(SUPER[1], "</tspan><tspan dy=\"0.35em\">\u{200b}</tspan>")
        .replace(SUB[0], r#"<tspan dy="0.3em" font-size="70%">"#)
        .replace(SUB[1], "</tspan><tspan dy=\"-0.21em\">\u{200b}</tspan>")
        .replace(&format!(r#"font-family="{FONT}""#), &format!(r#"font-family="{FONT}, Verdana, sans-serif""#))
        .replace("<rect ", r#"<rect shape-rendering="crispEdges" "#)
        .replace("<polyline ", r#"<polyline stroke-linejoin="round" "#)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_closed_scripts_are_marked() {
        assert_eq!(marked("k_{a}^{-1} {x} y^{z"), "k\u{e002}a\u{e003}\u{e000}−1\u{e001} {x} y^{z");
        assert_eq!(marked("a\u{e004}\nb"), "ab");
    }
}
