//! Values on a grid, shown as colours.

use plotters::style::RGBColor;

use crate::Axis;

/// More cells than this along an axis are finer than the figure's pixels, and are averaged.
const MAX_CELLS: usize = 200;

/// The colours of a heat map.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Palette {
    /// Dark to light (viridis), for magnitudes.
    Sequential,
    /// Blue through white to red. Unless given a range, it is centred on 0, or on 1 if logarithmic.
    Diverging,
}

impl Palette {
    pub(crate) fn color(self, fraction: f64) -> RGBColor {
        let fraction = fraction.clamp(0.0, 1.0);
        let color = match self {
            Self::Sequential => colorous::VIRIDIS.eval_continuous(fraction),
            Self::Diverging => colorous::RED_BLUE.eval_continuous(1.0 - fraction),
        };
        RGBColor(color.r, color.g, color.b)
    }
}

/// A grid of coloured cells with a colour bar. Cells that the bar cannot show, such as NaN, are grey.
#[derive(Clone, Debug)]
pub struct HeatMap {
    pub(crate) x_edges: Vec<f64>,
    pub(crate) y_edges: Vec<f64>,
    /// Row by row, from the first y.
    values: Vec<f64>,
    pub(crate) bar: Axis,
    pub(crate) palette: Palette,
    pub(crate) shows_bar: bool,
}

impl HeatMap {
    /// Cell (`ix`, `iy`) lies between edges `ix` and `ix + 1`, and `iy` and `iy + 1`, and holds `value(ix, iy)`.
    pub fn from_edges(x_edges: &[f64], y_edges: &[f64], value: impl Fn(usize, usize) -> f64, bar: Axis) -> Self {
        let [x_cuts, y_cuts] = [x_edges, y_edges].map(|edges| {
            let cells = edges.len().saturating_sub(1);
            let cuts = (0..cells).step_by(cells.div_ceil(MAX_CELLS).max(1));
            cuts.chain((cells > 0).then_some(cells)).collect::<Vec<_>>()
        });
        let mean = |xs: &[usize], ys: &[usize]| {
            let block = (ys[0]..ys[1]).flat_map(|iy| (xs[0]..xs[1]).map(move |ix| (ix, iy)));
            let finite = block.map(|(ix, iy)| value(ix, iy)).filter(|v| v.is_finite());
            let (sum, count) = finite.fold((0.0, 0.0), |(sum, count), v| (sum + v, count + 1.0));
            sum / count
        };
        Self {
            values: y_cuts.windows(2).flat_map(|ys| x_cuts.windows(2).map(|xs| mean(xs, ys))).collect(),
            x_edges: x_cuts.iter().map(|&i| x_edges[i]).collect(),
            y_edges: y_cuts.iter().map(|&i| y_edges[i]).collect(),
            bar,
            palette: Palette::Sequential,
            shows_bar: true,
        }
    }

    /// As [`from_edges`](Self::from_edges), with edges halfway between these centres.
    pub fn from_centres(x: &[f64], y: &[f64], value: impl Fn(usize, usize) -> f64, bar: Axis) -> Self {
        Self::from_edges(&edges_around(x), &edges_around(y), value, bar)
    }

    /// Chooses the colours.
    pub fn palette(self, palette: Palette) -> Self {
        Self { palette, ..self }
    }

    /// Leaves out the colour bar, for a map whose neighbour shows one of the same fixed range.
    pub fn without_bar(self) -> Self {
        Self { shows_bar: false, ..self }
    }

    /// Each cell's two x edges, its two y edges and its value, row by row.
    pub(crate) fn cells(&self) -> impl Iterator<Item = (&[f64], &[f64], f64)> {
        let edges = self.y_edges.windows(2).flat_map(move |ys| self.x_edges.windows(2).map(move |xs| (xs, ys)));
        edges.zip(&self.values).map(|((xs, ys), &value)| (xs, ys, value))
    }

    /// The values that the colour bar must span.
    pub(crate) fn bar_extent(&self) -> Vec<f64> {
        let mirror = |&value: &f64| if self.bar.log { value.recip() } else { -value };
        let mirrored = self.values.iter().filter(|_| self.palette == Palette::Diverging).map(mirror);
        self.values.iter().copied().chain(mirrored).collect()
    }
}

fn edges_around(centres: &[f64]) -> Vec<f64> {
    let middles: Vec<f64> = centres.windows(2).map(|pair| 0.5 * (pair[0] + pair[1])).collect();
    match (centres, &middles[..]) {
        ([first, .., last], middles) => {
            [&[2.0 * first - middles[0]], middles, &[2.0 * last - middles[middles.len() - 1]]].concat()
        }
        ([only], _) => vec![only - 0.5, only + 0.5],
        ([], _) => Vec::new(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fine_grid_is_averaged_in_blocks() {
        let x: Vec<f64> = (0..401).map(f64::from).collect();
        let map = HeatMap::from_centres(&x, &[7.0], |ix, _| ix as f64, Axis::linear(""));
        assert_eq!((&map.x_edges[..2], &map.y_edges[..]), (&[-0.5, 2.5][..], &[6.5, 7.5][..]));
        assert_eq!((map.values[0], map.values[133], map.values.len()), (1.0, 399.5, 134));
    }
}
