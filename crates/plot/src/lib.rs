#![doc = include_str!("../README.md")]

mod axis;
mod corner;
mod draw;
mod figure;
mod heat_map;
mod numbers;
mod page;
mod paint;
mod panel;
mod scale;
mod style;
mod text;

pub use axis::Axis;
pub use corner::{Marginal, corner};
pub use figure::{Figure, RenderError, Rendered};
pub use heat_map::{HeatMap, Palette};
pub use numbers::Series;
pub use page::Page;
pub use panel::Panel;
pub use style::Style;
