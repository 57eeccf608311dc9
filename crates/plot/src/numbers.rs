//! The numbers behind a figure, for a table beside it.

use crate::panel::Mark;
use crate::{HeatMap, Panel};

/// The numbers of one map, curve, set of points or band.
#[derive(Clone, Debug, PartialEq)]
pub struct Series<'a> {
    /// Its panel's title.
    pub title: &'a str,
    /// Its entry in the legend, or a map's colour bar's label; empty if it has none.
    pub name: &'a str,
    /// The labels of the x and y axes.
    pub axes: [&'a str; 2],
    /// Each point's x and y, the low and high ends of its bar or band, and a cell's value. What it lacks is NaN.
    pub rows: Vec<[f64; 5]>,
}

const NONE: f64 = f64::NAN;

impl Panel {
    /// Guides, text and a corner plot's regions are left out.
    pub(crate) fn series(&self) -> Vec<Series<'_>> {
        let map = self.heat_map.iter().map(|map| (map.bar.label.as_str(), cells(map)));
        let marks = self.marks.iter().filter_map(|(mark, style)| {
            let rows = match mark {
                Mark::Line(points) | Mark::Points(points) | Mark::UpperLimits(points) => {
                    points.iter().map(|&[x, y]| [x, y, NONE, NONE, NONE]).collect()
                }
                Mark::ErrorBars(spans) | Mark::Band(spans) => {
                    spans.iter().map(|&[x, low, high]| [x, NONE, low, high, NONE]).collect()
                }
                _ => return None,
            };
            Some((style.label.as_deref().unwrap_or_default(), rows))
        });
        let axes = [self.x.label.as_str(), &self.y.label];
        map.chain(marks).map(|(name, rows)| Series { title: &self.title, name, axes, rows }).collect()
    }
}

fn cells(map: &HeatMap) -> Vec<[f64; 5]> {
    map.cells().map(|(xs, ys, value)| [xs[0].midpoint(xs[1]), ys[0].midpoint(ys[1]), NONE, NONE, value]).collect()
}

#[cfg(test)]
mod tests {
    use crate::{Axis, Figure, HeatMap, Panel, Style};

    #[test]
    fn a_figure_gives_back_what_was_drawn() {
        let map = HeatMap::from_centres(&[1.0, 3.0], &[5.0, 6.0], |i, j| (10 * i + j) as f64, Axis::linear("z"));
        let panel = Panel::new(Axis::linear("x").shared(), Axis::linear("y"))
            .heat_map(map.without_bar())
            .horizontal(0.0, Style::grey())
            .band(&[2.0], &[4.0], &[8.0], Style::black().label("band"));
        let figure = Figure::single(panel);
        let [map, band] = &figure.series()[0][..] else { panic!("expected two series") };
        assert_eq!((map.name, map.axes, band.name), ("z", ["x", "y"], "band"));
        let ([x, y, _, _, value], [_, _, low, high, _]) = (map.rows[1], band.rows[0]);
        assert_eq!([x, y, value, low, high], [3.0, 5.0, 10.0, 4.0, 8.0]);
    }
}
