//! Panels in a grid, rendered to SVG and PNG.

use std::fmt::Display;
use std::io::Write;

use plotters::prelude::*;
use plotters::style::text_anchor::HPos;
use resvg::{tiny_skia, usvg};

use crate::draw::{self, Drawn, Fitted, LINE_HEIGHT, Margins};
use crate::paint::paint;
use crate::text::{self, ZOOM};
use crate::{Panel, Series};

const BORDER: i32 = 8 * ZOOM;
/// PNG pixels to a pixel of the SVG.
const PNG_SCALE: f32 = 1.5;
/// A PNG is painted and encoded this many pixels at a time, since fresh memory for more costs as much as the painting.
const STRIP_PIXELS: u32 = 200_000;

/// A figure in both formats.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rendered {
    /// An SVG document, which can also stand inside HTML.
    pub svg: String,
    /// A PNG file.
    pub png: Vec<u8>,
}

/// The drawing libraries refused a figure.
#[derive(Debug, thiserror::Error)]
#[error("a figure cannot be drawn: {0}")]
pub struct RenderError(String);

fn refused(cause: impl Display) -> RenderError {
    RenderError(cause.to_string())
}

/// Panels in a grid, with their frames aligned.
#[derive(Clone, Debug)]
pub struct Figure {
    columns: usize,
    cells: Vec<Option<Panel>>,
    frame_px: (u16, u16),
    title: String,
}

impl Figure {
    /// One panel.
    pub fn single(panel: Panel) -> Self {
        Self::grid(1, [panel]).frame_size(560, 340)
    }

    /// Panels row by row. `None` leaves a cell empty.
    pub fn grid(columns: usize, cells: impl IntoIterator<Item = impl Into<Option<Panel>>>) -> Self {
        let frame_px = match columns {
            0 | 1 => (560, 220),
            2 => (360, 250),
            _ => (240, 200),
        };
        Self {
            columns: columns.max(1),
            cells: cells.into_iter().map(Into::into).collect(),
            frame_px,
            title: String::new(),
        }
    }

    /// The size of each panel's frame, in pixels. Text is 13 pixels high.
    pub fn frame_size(self, width: u16, height: u16) -> Self {
        Self { frame_px: (width.clamp(20, 4000), height.clamp(20, 4000)), ..self }
    }

    /// A line of text above all the panels.
    pub fn title(self, title: impl Into<String>) -> Self {
        Self { title: title.into(), ..self }
    }

    /// The numbers behind each panel's map, curves, points and bands, row by row.
    pub fn series(&self) -> Vec<Vec<Series<'_>>> {
        self.cells.iter().flatten().map(Panel::series).collect()
    }

    /// Draws the figure.
    pub fn render(&self) -> Result<Rendered, RenderError> {
        let svg = self.svg()?;
        Ok(Rendered { png: rasterise(&svg)?, svg })
    }

    fn svg(&self) -> Result<String, RenderError> {
        let frame = (i32::from(self.frame_px.0) * ZOOM, i32::from(self.frame_px.1) * ZOOM);
        let cells = self.cells.iter().enumerate();
        let fitted: Vec<_> = cells.filter_map(|(i, panel)| Some((i, Fitted::new(panel.as_ref()?, frame)))).collect();
        let margins = |track: fn(usize, usize) -> usize, sides: fn(Margins) -> [i32; 2]| {
            fitted.iter().map(|(i, panel)| (track(*i, self.columns), sides(panel.margins()))).collect::<Vec<_>>()
        };
        let top = BORDER + if self.title.is_empty() { 0 } else { LINE_HEIGHT };
        let (lefts, width) = tracks(BORDER, frame.0, &margins(|i, n| i % n, |m| [m.left, m.right]));
        let (tops, height) = tracks(top, frame.1, &margins(|i, n| i / n, |m| [m.top, m.bottom]));

        let mut svg = String::new();
        let mut draw = || -> Drawn {
            let canvas = SVGBackend::with_string(&mut svg, (width as u32, height as u32)).into_drawing_area();
            canvas.fill(&WHITE)?;
            draw::write(&canvas, &self.title, (width / 2, top - LINE_HEIGHT / 2), HPos::Center, BLACK.into())?;
            for (i, panel) in &fitted {
                panel.draw(&canvas, (lefts[i % self.columns], tops[i / self.columns]))?;
            }
            canvas.present()
        };
        draw().map_err(refused)?;
        let size = |zoom| format!(r#"width="{}" height="{}""#, width / zoom, height / zoom);
        Ok(text::finish_svg(&svg.replacen(&size(1), &size(ZOOM), 1)))
    }
}

/// Where the frames of each row or column start, and the whole length, given each panel's track and its two margins.
fn tracks(start: i32, frame: i32, margins: &[(usize, [i32; 2])]) -> (Vec<i32>, i32) {
    let count = margins.iter().map(|(track, _)| track + 1).max().unwrap_or(0);
    let (mut starts, mut end) = (Vec::new(), start);
    for track in 0..count {
        let most = |side: usize| margins.iter().filter(|m| m.0 == track).map(|m| m.1[side]).max().unwrap_or(0);
        starts.push(end + most(0));
        end += most(0) + frame + most(1);
    }
    (starts, (end + BORDER) / ZOOM * ZOOM)
}

fn rasterise(svg: &str) -> Result<Vec<u8>, RenderError> {
    let fonts = usvg::FontdbResolver::new(|| {
        let mut fonts = usvg::fontdb::Database::new();
        fonts.load_font_source(usvg::fontdb::Source::Binary(std::sync::Arc::new(dejavu::sans::regular())));
        fonts
    });
    let resolvers = usvg::Resolvers { font: &fonts, ..Default::default() };
    let tree = usvg::Tree::from_str(svg, &usvg::Options::default(), &resolvers).map_err(refused)?;
    let [width, height] = [tree.size().width(), tree.size().height()].map(|side| (side * PNG_SCALE) as u32);
    encode(&tree, width, height).map_err(refused)
}

/// The default compression would take longer than drawing. Figures are opaque, so premultiplied alpha changes nothing.
fn encode(tree: &usvg::Tree, width: u32, height: u32) -> Result<Vec<u8>, Box<dyn std::error::Error>> {
    let mut bytes = Vec::new();
    let mut encoder = png::Encoder::new(&mut bytes, width, height);
    encoder.set_color(png::ColorType::Rgba);
    encoder.set_compression(png::Compression::Fast);
    encoder.set_filter(png::Filter::Up);
    let mut file = encoder.write_header()?;
    let (mut rows, strip_height) = (file.stream_writer()?, STRIP_PIXELS.div_ceil(width).min(height));
    let mut strip = tiny_skia::Pixmap::new(width, strip_height).ok_or("it is too large")?;
    for top in (0..height).step_by(strip_height as usize) {
        let transform = tiny_skia::Transform::from_scale(PNG_SCALE, PNG_SCALE).post_translate(0.0, -(top as f32));
        paint(tree.root(), transform, usvg::Opacity::ONE, &mut strip).ok_or("it cannot be painted")?;
        rows.write_all(&strip.data()[..4 * (width * strip_height.min(height - top)) as usize])?;
    }
    rows.finish()?;
    file.finish()?;
    Ok(bytes)
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;
    use crate::{Axis, HeatMap, Palette, Style};

    fn black_pixels(figure: &Figure) -> usize {
        let pixels = tiny_skia::Pixmap::decode_png(&figure.render().unwrap().png).unwrap();
        pixels.pixels().iter().filter(|pixel| pixel.red() < 100).count()
    }

    fn unit_panel() -> Panel {
        Panel::new(Axis::linear("x").range(0.0, 1.0), Axis::linear("y").range(0.0, 1.0))
    }

    #[test]
    fn a_line_that_leaves_the_frame_keeps_its_slope() {
        let inked =
            |x: f64| black_pixels(&Figure::single(unit_panel().line(&[0.0, x], &[0.0, 2.0 * x], Style::black())));
        let empty = black_pixels(&Figure::single(unit_panel()));
        let (inside, beyond) = (inked(0.5) - empty, inked(20.0) - empty);
        assert!(inside > 500 && inside.abs_diff(beyond) < inside / 20, "{inside} and {beyond}");
    }

    #[test]
    fn a_map_that_spans_several_strips_has_each_cell_in_its_colour() {
        let edges = [0.0, 1.0, 2.0, 3.0];
        let value = |column: usize, row: usize| ((column + row) % 3) as f64;
        let map = HeatMap::from_edges(&edges, &edges, value, Axis::linear("").range(0.0, 2.0)).without_bar();
        let panel = Panel::new(Axis::linear(""), Axis::linear("")).heat_map(map);
        let Rendered { svg, png } = Figure::single(panel).frame_size(900, 900).render().unwrap();
        assert!(svg.matches("<path").count() == 3 && !svg.contains(">\n\n</text>"));
        let pixels = tiny_skia::Pixmap::decode_png(&png).unwrap();
        let (width, height) = (pixels.width(), pixels.height());
        assert!(width * height > 2 * STRIP_PIXELS);
        let green = |y| pixels.pixel(width / 2, y).unwrap().green();
        let mut down_the_middle: Vec<u8> = (height / 20..height * 19 / 20).map(green).collect();
        down_the_middle.dedup();
        assert_eq!(down_the_middle, [0.0, 1.0, 0.5].map(|fraction| Palette::Sequential.color(fraction).1));
    }

    #[test]
    fn markup_in_a_label_stays_text() {
        let figure = Figure::single(unit_panel().title("<script>&x^{<b>}</script>")).render().unwrap();
        assert!(figure.svg.contains("&lt;script&gt;&amp;x<tspan") && !figure.svg.contains("<b>"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(3), ..Default::default() })]

        #[test]
        fn any_numbers_and_text_can_be_drawn(
            x in prop::collection::vec(prop::num::f64::ANY, 0..5),
            y in prop::collection::vec(prop::num::f64::ANY, 0..5),
            log: bool,
            label in ".{0,12}",
        ) {
            let axis = if log { Axis::log(&label) } else { Axis::linear(&label) };
            let panel = Panel::new(axis.clone(), axis.clone())
                .line(&x, &y, Style::color(0).dashed().label(&label))
                .band(&x, &y, &x, Style::color(1))
                .error_bars(&x, &y, &y, &x, Style::black());
            let map = panel.clone().heat_map(HeatMap::from_centres(&x, &y, |i, j| x[i] + y[j], axis));
            let svg = Figure::grid(2, [panel, map]).frame_size(60, 60).render().unwrap().svg;
            prop_assert_eq!(svg.matches("<svg").count(), 3);
        }
    }
}
