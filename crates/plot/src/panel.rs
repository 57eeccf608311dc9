//! One pair of axes and what is drawn on them.

use crate::{Axis, HeatMap, Style};

#[derive(Clone, Debug)]
pub(crate) enum Mark {
    Line(Vec<[f64; 2]>),
    Points(Vec<[f64; 2]>),
    /// Each entry is x, low, high.
    ErrorBars(Vec<[f64; 3]>),
    Band(Vec<[f64; 3]>),
    UpperLimits(Vec<[f64; 2]>),
    /// Closed rings; one that runs against the others is a hole.
    Region(Vec<Vec<[f64; 2]>>),
    Horizontal(f64),
    Vertical(f64),
    Text([f64; 2], String),
}

/// One pair of axes. Series are drawn in the order given, over any heat map, and the legend stands above the frame.
///
/// Where a series' slices differ in length, the shortest decides.
#[derive(Clone, Debug)]
pub struct Panel {
    pub(crate) x: Axis,
    pub(crate) y: Axis,
    pub(crate) title: String,
    pub(crate) heat_map: Option<HeatMap>,
    pub(crate) marks: Vec<(Mark, Style)>,
}

impl Panel {
    /// An empty panel.
    pub fn new(x: Axis, y: Axis) -> Self {
        Self { x, y, title: String::new(), heat_map: None, marks: Vec::new() }
    }

    /// A line of text above the panel.
    pub fn title(self, title: impl Into<String>) -> Self {
        Self { title: title.into(), ..self }
    }

    /// Coloured cells, with their colour bar on the right.
    pub fn heat_map(self, map: HeatMap) -> Self {
        Self { heat_map: Some(map), ..self }
    }

    /// A curve.
    pub fn line(self, x: &[f64], y: &[f64], style: Style) -> Self {
        self.with(Mark::Line(pairs(x, y)), style)
    }

    /// A histogram's outline: `heights[i]` between `edges[i]` and `edges[i + 1]`.
    pub fn steps(self, edges: &[f64], heights: &[f64], style: Style) -> Self {
        let corners = edges.windows(2).zip(heights).flat_map(|(edge, &y)| [[edge[0], y], [edge[1], y]]);
        self.with(Mark::Line(corners.collect()), style)
    }

    /// Dots.
    pub fn points(self, x: &[f64], y: &[f64], style: Style) -> Self {
        self.with(Mark::Points(pairs(x, y)), style)
    }

    /// Dots with bars from `low` to `high`.
    pub fn error_bars(self, x: &[f64], y: &[f64], low: &[f64], high: &[f64], style: Style) -> Self {
        let mut bars = style.clone();
        bars.label = None;
        self.with(Mark::ErrorBars(triples(x, low, high)), bars).points(x, y, style)
    }

    /// Triangles that point down.
    pub fn upper_limits(self, x: &[f64], y: &[f64], style: Style) -> Self {
        self.with(Mark::UpperLimits(pairs(x, y)), style)
    }

    /// The area between two curves.
    pub fn band(self, x: &[f64], low: &[f64], high: &[f64], style: Style) -> Self {
        self.with(Mark::Band(triples(x, low, high)), style)
    }

    /// The 3, 2 and 1σ bands and the median, in the palette's `color`. `quantile(-1.0)` is the 1σ band's lower edge.
    pub fn sigma_bands(self, x: &[f64], quantile: &dyn Fn(f64) -> Vec<f64>, color: usize) -> Self {
        let band = |panel: Self, (sigmas, opacity): (f64, f64)| {
            let style = Style::color(color).opacity(opacity).label(format!("{sigmas}σ"));
            panel.band(x, &quantile(-sigmas), &quantile(sigmas), style)
        };
        [(3.0, 0.12), (2.0, 0.2), (1.0, 0.35)].into_iter().fold(self, band).line(x, &quantile(0.0), Style::color(color))
    }

    /// A line across the panel.
    pub fn horizontal(self, y: f64, style: Style) -> Self {
        self.with(Mark::Horizontal(y), style)
    }

    /// A line up the panel.
    pub fn vertical(self, x: f64, style: Style) -> Self {
        self.with(Mark::Vertical(x), style)
    }

    /// Text centred on a point.
    pub fn text(self, x: f64, y: f64, text: impl Into<String>, style: Style) -> Self {
        self.with(Mark::Text([x, y], text.into()), style)
    }

    pub(crate) fn with(mut self, mark: Mark, style: Style) -> Self {
        self.marks.push((mark, style));
        self
    }

    /// The x and the y values that the axes must span.
    pub(crate) fn extent(&self) -> [Vec<f64>; 2] {
        if let Some(map) = &self.heat_map {
            return [map.x_edges.clone(), map.y_edges.clone()];
        }
        let mut all: Vec<[f64; 2]> = Vec::new();
        for (mark, _) in &self.marks {
            match mark {
                Mark::Line(points) | Mark::Points(points) | Mark::UpperLimits(points) => all.extend(points),
                Mark::ErrorBars(spans) | Mark::Band(spans) => {
                    all.extend(spans.iter().flat_map(|&[x, low, high]| [[x, low], [x, high]]));
                }
                Mark::Region(rings) => all.extend(rings.iter().flatten()),
                Mark::Horizontal(y) => all.push([f64::NAN, *y]),
                Mark::Vertical(x) => all.push([*x, f64::NAN]),
                Mark::Text(at, _) => all.push(*at),
            }
        }
        [0, 1].map(|axis| all.iter().map(|point| point[axis]).collect())
    }
}

fn pairs(x: &[f64], y: &[f64]) -> Vec<[f64; 2]> {
    x.iter().zip(y).map(|(&x, &y)| [x, y]).collect()
}

fn triples(x: &[f64], low: &[f64], high: &[f64]) -> Vec<[f64; 3]> {
    pairs(x, low).into_iter().zip(high).map(|([x, low], &high)| [x, low, high]).collect()
}
