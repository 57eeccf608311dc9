//! Colour, dashes, opacity and legend entry of one series.

use plotters::style::{Color, RGBColor, ShapeStyle};

/// Okabe and Ito's palette, which stays distinct under colour blindness.
const PALETTE: [RGBColor; 7] = [
    RGBColor(0, 114, 178),
    RGBColor(213, 94, 0),
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(150, 140, 20),
];

/// How one series is drawn.
#[derive(Clone, Debug, PartialEq)]
pub struct Style {
    color: RGBColor,
    opacity: f64,
    pub(crate) dashed: bool,
    pub(crate) label: Option<String>,
}

impl Style {
    /// The palette's colour `index`: blue, vermilion, green, purple, orange, sky blue, olive, and round again.
    pub fn color(index: usize) -> Self {
        Self { color: PALETTE[index % PALETTE.len()], opacity: 1.0, dashed: false, label: None }
    }

    /// Black, for data and truths.
    pub fn black() -> Self {
        Self { color: RGBColor(0, 0, 0), ..Self::color(0) }
    }

    /// Grey, for guides.
    pub fn grey() -> Self {
        Self { color: RGBColor(130, 130, 130), ..Self::color(0) }
    }

    /// From 0, invisible, to 1.
    pub fn opacity(self, opacity: f64) -> Self {
        Self { opacity, ..self }
    }

    /// Dashes a line.
    pub fn dashed(self) -> Self {
        Self { dashed: true, ..self }
    }

    /// Lists the series in the legend.
    pub fn label(self, label: impl Into<String>) -> Self {
        Self { label: Some(label.into()), ..self }
    }

    pub(crate) fn stroke(&self) -> ShapeStyle {
        self.color.mix(self.opacity).stroke_width(16)
    }

    pub(crate) fn fill(&self) -> ShapeStyle {
        self.color.mix(self.opacity).filled()
    }
}
