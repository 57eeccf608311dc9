//! Draws one panel with plotters: its margins, axes, colour bar, legend and title.

mod marks;

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::panel::{Mark, Panel};
use crate::scale::{Direction, Scale};
use crate::text::{self, FONT, FONT_SIZE, ZOOM};
use crate::{HeatMap, Style};
use marks::Frame;

pub(crate) type Canvas<'a> = DrawingArea<SVGBackend<'a>, Shift>;
pub(crate) type Drawn = Result<(), DrawingAreaErrorKind<std::io::Error>>;
type Pixel = (i32, i32);

pub(crate) const LINE_HEIGHT: i32 = FONT_SIZE * 3 / 2;
const TICK: i32 = 5 * ZOOM;
const GAP: i32 = 4 * ZOOM;
const BAR_WIDTH: i32 = 14 * ZOOM;
const SWATCH: i32 = 22 * ZOOM;

/// The room that a panel needs around its frame.
#[derive(Clone, Copy)]
pub(crate) struct Margins {
    pub left: i32,
    pub right: i32,
    pub top: i32,
    pub bottom: i32,
}

/// A panel with its axes fitted to a frame of a given size.
pub(crate) struct Fitted<'a> {
    panel: &'a Panel,
    size: Pixel,
    x: Scale,
    y: Scale,
    bar: Option<Scale>,
}

impl<'a> Fitted<'a> {
    pub fn new(panel: &'a Panel, size: Pixel) -> Self {
        let [xs, ys] = panel.extent();
        let padding = if panel.heat_map.is_some() { 0.0 } else { 0.04 };
        let bar = |map: &HeatMap| Scale::fit(&map.bar, &map.bar_extent(), 0.0, size.1, Direction::Up);
        Self {
            panel,
            size,
            x: Scale::fit(&panel.x, &xs, padding, size.0, Direction::Across),
            y: Scale::fit(&panel.y, &ys, padding, size.1, Direction::Up),
            bar: panel.heat_map.as_ref().map(bar),
        }
    }

    pub fn margins(&self) -> Margins {
        let [before, after] = self.x.overhang(self.size.0).map(|overhang| overhang + GAP);
        let lines = self.legend().last().map_or(0, |entry| entry.row + 1) + i32::from(!self.panel.title.is_empty());
        // So that a label is not taken for the neighbouring panel's.
        let apart = |text: &str| if text.is_empty() { 0 } else { 2 * GAP };
        Margins {
            left: side_room(&self.y, self.y.widest_label()).max(before) + apart(&self.y.label),
            right: self.shown_bar().map_or(after, |(_, bar)| 5 * GAP + BAR_WIDTH + side_room(bar, bar.widest_label())),
            top: GAP + (lines * LINE_HEIGHT).max(self.y.widest_label().min(GAP)) + apart(&self.panel.title),
            bottom: self.bottom_room(),
        }
    }

    /// Draws the panel with its frame's top left corner at `corner`.
    pub fn draw(&self, canvas: &Canvas, corner: Pixel) -> Drawn {
        let frame = Frame { canvas, corner, size: self.size, x: &self.x, y: &self.y };
        frame.clipped(|| {
            if let Some((map, bar)) = self.panel.heat_map.as_ref().zip(self.bar.as_ref()) {
                frame.heat_map(map, bar)?;
            }
            self.panel.marks.iter().try_for_each(|(mark, style)| frame.mark(mark, style))
        })?;
        self.draw_axes(canvas, corner)?;
        frame.minor_ticks(TICK * 3 / 5)?;
        outline(canvas, corner, self.size)?;
        if let Some((map, bar)) = self.shown_bar() {
            self.draw_bar(canvas, (corner.0 + self.size.0 + 2 * GAP, corner.1), map, bar)?;
        }

        let legend = self.legend();
        let rows = legend.last().map_or(0, |entry| entry.row + 1);
        let middle_of = |row: i32| corner.1 - GAP / 2 - (rows - row) * LINE_HEIGHT + LINE_HEIGHT / 2;
        for entry in legend {
            let (x, y) = (corner.0 + entry.offset, middle_of(entry.row));
            marks::swatch(canvas, entry.mark, entry.style, (x, y), SWATCH)?;
            write(canvas, entry.label, (x + SWATCH + GAP, y), HPos::Left, BLACK.into())?;
        }
        write(canvas, &self.panel.title, (corner.0 + self.size.0 / 2, middle_of(-1)), HPos::Center, BLACK.into())
    }

    fn shown_bar(&self) -> Option<(&HeatMap, &Scale)> {
        self.panel.heat_map.as_ref().filter(|map| map.shows_bar).zip(self.bar.as_ref())
    }

    fn bottom_room(&self) -> i32 {
        side_room(&self.x, self.x.widest_label().min(FONT_SIZE))
    }

    fn draw_axes(&self, canvas: &Canvas, (x, y): Pixel) -> Drawn {
        let (left, bottom) = (side_room(&self.y, self.y.widest_label()), self.bottom_room());
        let area = canvas.clone().shrink((x - left, y), (self.size.0 + left, self.size.1 + bottom));
        let mut builder = ChartBuilder::on(&area);
        builder.y_label_area_size(left).x_label_area_size(bottom);
        let mut chart = builder.build_cartesian_2d(self.x.clone(), self.y.clone())?;
        let mut mesh = chart.configure_mesh();
        mesh.disable_mesh()
            .set_all_tick_mark_size(TICK)
            .axis_style(BLACK.stroke_width(ZOOM as u32))
            .label_style(font());
        mesh.x_desc(text::marked(&self.x.label)).y_desc(text::marked(&self.y.label)).draw()
    }

    fn draw_bar(&self, canvas: &Canvas, (x, y): Pixel, map: &HeatMap, bar: &Scale) -> Drawn {
        const STEPS: i32 = 128;
        let level = |step: i32| y + self.size.1 * (STEPS - step) / STEPS;
        for step in 0..STEPS {
            let color = map.palette.color((f64::from(step) + 0.5) / f64::from(STEPS));
            canvas.draw(&Rectangle::new([(x, level(step + 1)), (x + BAR_WIDTH, level(step))], color.filled()))?;
        }
        // plotters leaves out the numbers of a right-hand axis where their lengths differ much.
        let edge = x + BAR_WIDTH;
        for (value, label) in &bar.ticks {
            let level = bar.map(value, (y + self.size.1, y));
            canvas.draw(&PathElement::new([(edge, level), (edge + TICK, level)], BLACK.stroke_width(ZOOM as u32)))?;
            write(canvas, label, (edge + TICK + GAP, level), HPos::Left, BLACK.into())?;
        }
        let upright = font().transform(FontTransform::Rotate270).pos(Pos::new(HPos::Center, VPos::Bottom));
        let at = (edge + side_room(bar, bar.widest_label()) - GAP, y + self.size.1 / 2);
        canvas.draw_text(&text::marked(&bar.label), &upright, at)?;
        outline(canvas, (x, y), (BAR_WIDTH, self.size.1))
    }

    /// The labelled series, flowed into rows as wide as the frame.
    fn legend(&self) -> Vec<LegendEntry<'a>> {
        let (mut row, mut offset, mut entries) = (0, 0, Vec::new());
        for (mark, style) in &self.panel.marks {
            let Some(label) = &style.label else { continue };
            let width = SWATCH + GAP + text::width(label);
            if offset > 0 && offset + width > self.size.0 {
                (row, offset) = (row + 1, 0);
            }
            entries.push(LegendEntry { mark, style, label, row, offset });
            offset += width + 3 * GAP;
        }
        entries
    }
}

struct LegendEntry<'a> {
    mark: &'a Mark,
    style: &'a Style,
    label: &'a str,
    row: i32,
    offset: i32,
}

/// The depth of an axis's ticks, of numbers that are `numbers` deep, and of its label.
fn side_room(scale: &Scale, numbers: i32) -> i32 {
    TICK + if numbers > 0 { TICK + numbers } else { 0 } + if scale.label.is_empty() { 0 } else { LINE_HEIGHT + GAP }
}

/// plotters takes a font's size in points, and writes it in pixels.
fn font() -> TextStyle<'static> {
    (FONT, f64::from(FONT_SIZE) * 1.24).into()
}

/// An unfilled `Rectangle` would lose its stroke's width.
fn outline(canvas: &Canvas, (x, y): Pixel, (width, height): Pixel) -> Drawn {
    let corners = [(x, y), (x + width, y), (x + width, y + height), (x, y + height), (x, y)];
    canvas.draw(&PathElement::new(corners, BLACK.stroke_width(ZOOM as u32)))
}

pub(crate) fn write(canvas: &Canvas, label: &str, at: Pixel, anchor: HPos, color: RGBAColor) -> Drawn {
    canvas.draw_text(&text::marked(label), &font().color(&color).pos(Pos::new(anchor, VPos::Center)), at)
}
