//! An axis fitted to its data: range, ticks, and the map to pixels.

use std::ops::Range;

use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};
use plotters::coord::types::RangedCoordf64;

use crate::Axis;
use crate::text::{self, FONT_SIZE};

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Direction {
    Across,
    Up,
}

#[derive(Clone, Debug)]
pub(crate) struct Scale {
    pub label: String,
    log: bool,
    /// The ends, as log10 on a logarithmic axis.
    ends: [f64; 2],
    pub ticks: Vec<(f64, String)>,
}

impl Scale {
    /// `padding` is the share of the data's span left free at each end; `length` is in drawing units.
    pub fn fit(axis: &Axis, data: &[f64], padding: f64, length: i32, direction: Direction) -> Self {
        // Beyond these, the ends or the ticks would overflow.
        let limit = if axis.log { 250.0 } else { 1e250 };
        let position = |value: f64| Some(if axis.log { value.log10() } else { value }).filter(|p| p.abs() < limit);
        let positions = data.iter().filter_map(|&value| position(value));
        let (least, most) = positions.fold((f64::INFINITY, f64::NEG_INFINITY), |(a, b), p| (a.min(p), b.max(p)));
        let (least, most) = if least <= most { (least, most) } else { (0.0, 1.0) };
        let (fixed_low, fixed_high) = (axis.low.and_then(position), axis.high.and_then(position));
        let margin = padding * (fixed_high.unwrap_or(most) - fixed_low.unwrap_or(least));
        let (low, high) = (fixed_low.unwrap_or(least - margin), fixed_high.unwrap_or(most + margin));
        let ends = if high - low > (1e-13 * low.abs()).max(1e-290) {
            [low, high]
        } else {
            let half = if axis.log || low.abs() < 1e-290 { 0.5 } else { 0.1 * low.abs() };
            [low - half, low + half]
        };
        let mut scale = Self { label: axis.label.clone(), log: axis.log, ends, ticks: Vec::new() };
        scale.ticks = scale.choose_ticks(axis, length, direction);
        if !axis.numbered {
            scale.label.clear();
            scale.ticks.iter_mut().for_each(|(_, label)| label.clear());
        }
        scale
    }

    /// 0 at the lower end and 1 at the upper. Not finite for a value that the axis cannot show.
    pub fn fraction(&self, value: f64) -> f64 {
        (if self.log { value.log10() } else { value } - self.ends[0]) / (self.ends[1] - self.ends[0])
    }

    pub fn widest_label(&self) -> i32 {
        self.ticks.iter().map(|(_, label)| text::width(label)).max().unwrap_or(0)
    }

    /// How far the numbers of a horizontal axis of this length hang over its two ends.
    pub fn overhang(&self, length: i32) -> [i32; 2] {
        [0.0, 1.0].map(|end| {
            let inset = |value: f64| ((self.fraction(value) - end).abs() * f64::from(length)) as i32;
            self.ticks.iter().map(|(value, label)| text::width(label) / 2 - inset(*value)).fold(0, i32::max)
        })
    }

    /// The unlabelled multiples of each power of ten.
    pub fn minor_ticks(&self) -> Vec<f64> {
        if !self.log || self.ends[1] - self.ends[0] > 9.0 {
            return Vec::new();
        }
        self.multiples(&[1, 2, 3, 4, 5, 6, 7, 8, 9], 1).into_iter().map(|(value, _)| value).collect()
    }

    fn shows(&self, value: f64) -> bool {
        (-1e-9..=1.0 + 1e-9).contains(&self.fraction(value))
    }

    /// The densest set of round values whose labels do not touch.
    fn choose_ticks(&self, axis: &Axis, length: i32, direction: Direction) -> Vec<(f64, String)> {
        let fits = |ticks: &Vec<(f64, String)>| {
            ticks.windows(2).all(|pair| {
                let room = (self.fraction(pair[1].0) - self.fraction(pair[0].0)).abs() * f64::from(length);
                let needed = match direction {
                    Direction::Across => (text::width(&pair[0].1) + text::width(&pair[1].1)) / 2 + FONT_SIZE,
                    Direction::Up => FONT_SIZE * 3 / 2,
                };
                room >= f64::from(needed)
            })
        };
        let decades = self.ends[1] - self.ends[0];
        let candidates: Vec<_> = if let Some(given) = &axis.ticks {
            let shown = || given.iter().filter(|(value, _)| self.shows(*value)).cloned();
            (1..=given.len()).map(|step| shown().step_by(step).collect()).collect()
        } else if self.log && decades > 0.8 {
            let fine = (decades < 2.5).then(|| self.multiples(&[1, 2, 5], 1));
            fine.into_iter().chain([1, 2, 3, 5, 10, 20, 50, 100].map(|step| self.multiples(&[1], step))).collect()
        } else {
            let sets = |most: Range<usize>| most.rev().map(|most| self.even_ticks(most));
            // One number alone gives no scale, so long numbers keep the two outermost ticks.
            let outermost = |ticks: Vec<_>| ticks.iter().step_by(ticks.len().max(2) - 1).cloned().collect();
            let several = sets(2..9).chain(sets(2..13).rev().map(outermost)).filter(|ticks| ticks.len() > 1);
            several.chain(sets(1..4)).collect()
        };
        candidates.into_iter().find(fits).unwrap_or_default()
    }

    fn multiples(&self, mantissas: &[i32], decade_step: i32) -> Vec<(f64, String)> {
        let plain = self.ends[0] > -3.0 && self.ends[1] < 4.0;
        let exponents = (self.ends[0].floor() as i32..=self.ends[1].ceil() as i32).filter(|e| e % decade_step == 0);
        exponents
            .flat_map(|exponent| mantissas.iter().map(move |&mantissa| (mantissa, exponent)))
            .map(|(mantissa, exponent)| {
                let value = f64::from(mantissa) * 10f64.powi(exponent);
                let label = match mantissa {
                    _ if plain => format!("{value:.*}", (-exponent).max(0) as usize),
                    1 => format!("10^{{{exponent}}}"),
                    _ => format!("{mantissa}×10^{{{exponent}}}"),
                };
                (value, label)
            })
            .filter(|(value, _)| self.shows(*value))
            .collect()
    }

    fn even_ticks(&self, most: usize) -> Vec<(f64, String)> {
        let Range { start, end } = self.range();
        // plotters finds round values reliably only for spans near one.
        let unit = 10f64.powf((end - start).log10().floor());
        let origin = (start / unit / 10.0).floor() * 10.0;
        let round = RangedCoordf64::from(start / unit - origin..end / unit - origin).key_points(most);
        let step = if let [a, b, ..] = round[..] { b - a } else { 1.0 } * unit;
        let magnitude = start.abs().max(end.abs()).log10().floor() as i32;
        let exponent = if (-3..6).contains(&magnitude) { 0 } else { magnitude };
        let decimals = (exponent - (step * 1.001).log10().floor() as i32).max(0) as usize;
        let label = |value: f64| match value {
            _ if value.abs() < 1e-6 * step => "0".into(),
            _ if exponent == 0 => format!("{value:.decimals$}").replace('-', "−"),
            _ => {
                format!("{:.decimals$}", value / 10f64.powi(exponent)).replace('-', "−")
                    + &format!("×10^{{{exponent}}}")
            }
        };
        round.iter().map(|x| (x + origin) * unit).filter(|&x| self.shows(x)).map(|x| (x, label(x))).collect()
    }
}

impl Ranged for Scale {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, (from, to): (i32, i32)) -> i32 {
        from + (self.fraction(*value) * f64::from(to - from)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, _: Hint) -> Vec<f64> {
        self.ticks.iter().map(|(value, _)| *value).collect()
    }

    fn range(&self) -> Range<f64> {
        let [low, high] = self.ends.map(|end| if self.log { 10f64.powf(end) } else { end });
        low..high
    }
}

impl ValueFormatter<f64> for Scale {
    fn format_ext(&self, value: &f64) -> String {
        self.ticks.iter().find(|(at, _)| at == value).map(|(_, label)| text::marked(label)).unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn labels(axis: Axis) -> Vec<String> {
        Scale::fit(&axis, &[], 0.0, 2000, Direction::Across).ticks.into_iter().map(|(_, label)| label).collect()
    }

    #[test]
    fn labels_have_the_digits_that_tell_them_apart() {
        assert_eq!(labels(Axis::linear("").range(2.549_996, 2.550_007)), ["2.550000", "2.550005"]);
        assert_eq!(labels(Axis::linear("").range(-1.0, 1.0)), ["−1.0", "−0.5", "0", "0.5", "1.0"]);
        assert_eq!(labels(Axis::log("").range(0.06, 1.0)), ["0.1", "0.2", "0.5", "1"]);
        assert_eq!(labels(Axis::log("").range(1e-14, 1e-11)), ["10^{-14}", "10^{-13}", "10^{-12}", "10^{-11}"]);
    }
}
