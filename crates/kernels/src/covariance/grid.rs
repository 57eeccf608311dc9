//! The points of a process, their distinct lags, and where each lag falls in the matrix.

use super::lattice::Lattice;
use crate::error::check_each;
use crate::linalg::Blocks;
use crate::{Domain, KernelError};

/// The points at which a covariance is evaluated.
#[derive(Clone, Debug)]
pub struct Grid {
    points: Vec<f64>,
    lags: Vec<f64>,
    /// The index in `lags` of each of [`pairs`](Self::pairs).
    lag_of_pair: Vec<u32>,
    lattice: Option<Lattice>,
}

/// The place of an element in a lower triangle that is listed row by row.
pub(super) fn pair_index(row: usize, column: usize) -> usize {
    let (row, column) = (row.max(column), row.min(column));
    row * (row + 1) / 2 + column
}

impl Grid {
    /// The most points in one process. A matrix of this size takes 134 MB.
    pub const MAX_POINTS: usize = 4096;

    /// Any points, in any order.
    pub fn new(points: &[f64]) -> Result<Self, KernelError> {
        check_count(points.len())?;
        check_each("point", points, Domain::REAL)?;
        let (lags, lag_of_pair) = distinct_lags(points);
        Ok(Self::with_lags(points, lags, lag_of_pair))
    }

    /// Points of an even lattice of unit spacing, such as the unflagged channels of a band. Its lags are 0, 1, 2 and
    /// so on across the whole span, even where gaps leave one without a pair.
    pub fn on_lattice(positions: &[usize]) -> Result<Self, KernelError> {
        check_count(positions.len())?;
        let span = positions.iter().max().zip(positions.iter().min()).map_or(0, |(last, first)| last - first);
        check_count(span.saturating_add(1))?;
        let points: Vec<f64> = positions.iter().map(|&position| position as f64).collect();
        let lag_of_pair = pairs_of(&points).map(|(a, b)| (a - b).abs() as u32).collect();
        Ok(Self::with_lags(&points, (0..=span).map(|lag| lag as f64).collect(), lag_of_pair))
    }

    fn with_lags(points: &[f64], lags: Vec<f64>, lag_of_pair: Vec<u32>) -> Self {
        let lattice = Lattice::find(points, &lags, &lag_of_pair);
        Self { points: points.to_vec(), lags, lag_of_pair, lattice }
    }

    /// The points, in the order given.
    pub fn points(&self) -> &[f64] {
        &self.points
    }

    /// The distinct distances between points, rising from 0. Those that differ only by rounding count as one.
    pub fn lags(&self) -> &[f64] {
        &self.lags
    }

    /// The pairs of points in the lower triangle, row by row: (0, 0), (1, 0), (1, 1), (2, 0) and so on.
    pub fn pairs(&self) -> impl Iterator<Item = (f64, f64)> {
        pairs_of(&self.points)
    }

    pub(super) fn lag_of_pair(&self) -> &[u32] {
        &self.lag_of_pair
    }

    /// Fills the lower triangle from one value for each lag, and its padding rows with zeros. `work` keeps its
    /// capacity from call to call.
    pub(crate) fn spread_lags(&self, values: &[f64], work: &mut Vec<f64>, matrix: &mut Blocks) {
        match &self.lattice {
            Some(lattice) => lattice.spread(values, work, matrix),
            None => matrix.fill_lower(self.points.len(), |row, column| {
                values[self.lag_of_pair[row * (row + 1) / 2 + column] as usize]
            }),
        }
    }
}

fn check_count(found: usize) -> Result<(), KernelError> {
    let limit = Grid::MAX_POINTS;
    if (1..=limit).contains(&found) { Ok(()) } else { Err(KernelError::PointCount { found, limit }) }
}

fn pairs_of(points: &[f64]) -> impl Iterator<Item = (f64, f64)> {
    points.iter().enumerate().flat_map(move |(row, &a)| points[..=row].iter().map(move |&b| (a, b)))
}

/// The distinct lags, and the index among them of each pair.
fn distinct_lags(points: &[f64]) -> (Vec<f64>, Vec<u32>) {
    let rounding = 4.0 * f64::EPSILON * points.iter().fold(0.0_f64, |largest, point| largest.max(point.abs()));
    let mut sorted: Vec<(f64, u32)> = pairs_of(points).map(|(a, b)| (a - b).abs()).zip(0..).collect();
    sorted.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let mut lag_of_pair = vec![0; sorted.len()];
    let mut lags = Vec::new();
    let mut rest = &sorted[..];
    while let Some(&(least, _)) = rest.first() {
        let reach = if least == 0.0 { 0.0 } else { least + rounding };
        let (same, later) = rest.split_at(rest.iter().take_while(|(lag, _)| *lag <= reach).count());
        same.iter().for_each(|&(_, pair)| lag_of_pair[pair as usize] = lags.len() as u32);
        // The mean is nearer to the lag of the ideal grid than any one difference is.
        lags.push(least + same.iter().map(|(lag, _)| lag - least).sum::<f64>() / same.len() as f64);
        rest = later;
    }
    (lags, lag_of_pair)
}
