//! Draws data inside a frame. plotters moves outlying points onto the frame, which bends lines, so we clip instead.

use std::collections::BTreeMap;
use std::fmt::Write;

use plotters::element::DashedPathElement;
use plotters::prelude::*;
use plotters::style::text_anchor::HPos;

use super::{Canvas, Drawn, Pixel, write};
use crate::panel::Mark;
use crate::scale::Scale;
use crate::text::{FONT, MARKUP, ZOOM};
use crate::{HeatMap, Style};

const DOT: i32 = 3 * ZOOM;
/// How many frames away a point may lie; farther ones are brought in, which cannot be seen.
const REACH: f64 = 100.0;

pub(super) struct Frame<'a, 'b> {
    pub canvas: &'a Canvas<'b>,
    pub corner: Pixel,
    pub size: Pixel,
    pub x: &'a Scale,
    pub y: &'a Scale,
}

impl Frame<'_, '_> {
    pub fn clipped(&self, draw: impl FnOnce() -> Drawn) -> Drawn {
        let ((x, y), (width, height)) = (self.corner, self.size);
        self.markup(&format!("{x} {y} {width} {height}"))?;
        draw()?;
        self.markup("")
    }

    fn markup(&self, words: &str) -> Drawn {
        self.canvas.draw_text(&format!("{MARKUP}{words}"), &(FONT, 1).into(), (0, 0))
    }

    pub fn mark(&self, mark: &Mark, style: &Style) -> Drawn {
        match mark {
            Mark::Line(points) => {
                let pixels: Vec<_> = points.iter().map(|&point| self.pixel(point)).collect();
                pixels
                    .split(Option::is_none)
                    .try_for_each(|run| self.line(run.iter().flatten().copied().collect(), style))
            }
            Mark::Points(points) | Mark::UpperLimits(points) => {
                let mut pixels = points.iter().filter_map(|&point| self.pixel(point));
                pixels.try_for_each(|at| swatch(self.canvas, mark, style, at, 0))
            }
            Mark::ErrorBars(spans) => {
                spans.iter().filter_map(|&span| self.span(span)).try_for_each(|ends| self.line(ends.into(), style))
            }
            Mark::Band(spans) => {
                let spans: Vec<_> = spans.iter().map(|&span| self.span(span)).collect();
                spans.split(Option::is_none).try_for_each(|run| {
                    let side = |side: usize| run.iter().flatten().map(move |ends| ends[side]);
                    self.fill(side(0).chain(side(1).rev()).collect(), style)
                })
            }
            Mark::Region(rings) => {
                // One path holds every ring: the links to and from the first point cancel.
                let home = rings.iter().flatten().next();
                let path = rings.iter().flat_map(|ring| ring.iter().chain(home));
                self.fill(path.filter_map(|&point| self.pixel(point)).collect(), style)
            }
            Mark::Horizontal(y) => self.rule([0.0, 1.0].map(|x| [x, self.y.fraction(*y)]), style),
            Mark::Vertical(x) => self.rule([0.0, 1.0].map(|y| [self.x.fraction(*x), y]), style),
            Mark::Text(at, label) => {
                self.pixel(*at).map_or(Ok(()), |at| write(self.canvas, label, at, HPos::Center, style.fill().color))
            }
        }
    }

    /// The cells of one colour make one path, which is many times quicker to read and to paint than a shape for each.
    pub fn heat_map(&self, map: &HeatMap, bar: &Scale) -> Drawn {
        const LEVELS: f64 = 256.0;
        let mut paths: BTreeMap<Option<u16>, String> = BTreeMap::new();
        for (xs, ys, value) in map.cells() {
            let corner = |i: usize| self.place([floored(self.x, xs[i]), floored(self.y, ys[i])]);
            let Some(((left, bottom), (right, top))) = corner(0).zip(corner(1)) else { continue };
            let fraction = bar.fraction(value);
            let level = fraction.is_finite().then(|| (LEVELS * fraction.clamp(0.0, 1.0)).round() as u16);
            write!(paths.entry(level).or_default(), "M{left},{bottom}H{right}V{top}H{left}z").expect("text can grow");
        }
        paths.into_iter().try_for_each(|(level, cells)| {
            let RGBColor(red, green, blue) =
                level.map_or(RGBColor(190, 190, 190), |level| map.palette.color(f64::from(level) / LEVELS));
            self.markup(&format!("#{red:02X}{green:02X}{blue:02X} {cells}"))
        })
    }

    pub fn minor_ticks(&self, length: i32) -> Drawn {
        let across = self.x.minor_ticks().into_iter().map(|x| ([self.x.fraction(x), 0.0], (0, length)));
        let up = self.y.minor_ticks().into_iter().map(|y| ([0.0, self.y.fraction(y)], (-length, 0)));
        for (at, (dx, dy)) in across.chain(up) {
            let Some((x, y)) = self.place(at) else { continue };
            self.canvas.draw(&PathElement::new([(x, y), (x + dx, y + dy)], BLACK.stroke_width(7)))?;
        }
        Ok(())
    }

    fn pixel(&self, [x, y]: [f64; 2]) -> Option<Pixel> {
        self.place([self.x.fraction(x), self.y.fraction(y)])
    }

    fn span(&self, [x, low, high]: [f64; 3]) -> Option<[Pixel; 2]> {
        let end = |y| self.place([self.x.fraction(x), floored(self.y, y)]);
        Some([end(low)?, end(high)?])
    }

    /// The pixel at these fractions of the frame.
    fn place(&self, [across, up]: [f64; 2]) -> Option<Pixel> {
        let units = |fraction: f64, length: i32| (fraction.clamp(-REACH, REACH) * f64::from(length)).round() as i32;
        (across.is_finite() && up.is_finite())
            .then(|| (self.corner.0 + units(across, self.size.0), self.corner.1 + units(1.0 - up, self.size.1)))
    }

    fn rule(&self, ends: [[f64; 2]; 2], style: &Style) -> Drawn {
        self.line(ends.into_iter().filter_map(|end| self.place(end)).collect(), style)
    }

    fn line(&self, pixels: Vec<Pixel>, style: &Style) -> Drawn {
        self.unclamped(&pixels, |area, pixels| stroke(area, pixels, style))
    }

    fn fill(&self, pixels: Vec<Pixel>, style: &Style) -> Drawn {
        self.unclamped(&pixels, |area, pixels| area.draw(&Polygon::new(pixels, style.fill())))
    }

    /// plotters clamps points to the area that they are drawn on, so this one is larger than any of them.
    fn unclamped(&self, pixels: &[Pixel], draw: impl FnOnce(&Canvas, Vec<Pixel>) -> Drawn) -> Drawn {
        const BEYOND: i32 = 100_000_000;
        if pixels.len() < 2 {
            return Ok(());
        }
        let area = self.canvas.margin(-BEYOND, -BEYOND, -BEYOND, -BEYOND);
        draw(&area, pixels.iter().map(|&(x, y)| (x + BEYOND, y + BEYOND)).collect())
    }
}

/// The fraction of the axis, where a finite value that a logarithmic axis cannot show lies far below it.
fn floored(scale: &Scale, value: f64) -> f64 {
    if value.is_finite() { scale.fraction(value).max(-REACH) } else { f64::NAN }
}

fn stroke(canvas: &Canvas, pixels: Vec<Pixel>, style: &Style) -> Drawn {
    if style.dashed {
        canvas.draw(&DashedPathElement::new(pixels, 6 * ZOOM, 4 * ZOOM, style.stroke()))
    } else {
        canvas.draw(&PathElement::new(pixels, style.stroke()))
    }
}

/// A sample of a series, `width` wide, starting at the given pixel.
pub(super) fn swatch(canvas: &Canvas, mark: &Mark, style: &Style, (x, y): Pixel, width: i32) -> Drawn {
    let middle = x + width / 2;
    match mark {
        Mark::Points(_) => canvas.draw(&Circle::new((middle, y), DOT, style.fill())),
        Mark::UpperLimits(_) => {
            let corners = [(middle - 2 * DOT, y), (middle + 2 * DOT, y), (middle, y + 3 * DOT)];
            canvas.draw(&Polygon::new(corners, style.fill()))
        }
        Mark::Band(_) | Mark::Region(_) => {
            canvas.draw(&Rectangle::new([(x, y - 2 * DOT), (x + width, y + 2 * DOT)], style.fill()))
        }
        _ => stroke(canvas, vec![(x, y), (x + width, y)], style),
    }
}
