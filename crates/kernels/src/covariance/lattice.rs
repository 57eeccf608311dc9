//! Points on an even lattice, perhaps with gaps, whose matrix can be filled by whole vectors.

use super::grid::pair_index;
use crate::lanes::{LANES, Lanes, Line, with_lanes};
use crate::linalg::Blocks;

/// On a lattice, a column of a stationary matrix is a window on one list of values, with the gaps taken out.
#[derive(Clone, Debug)]
pub(super) struct Lattice {
    /// For each distance from -`span` to `span` steps, its index among the lags.
    lag_of_distance: Vec<u32>,
    /// For each point, `span` less its position.
    column_offsets: Vec<usize>,
    /// For each block of rows, its runs of neighbouring points.
    runs: Vec<Vec<Run>>,
}

#[derive(Clone, Debug)]
struct Run {
    /// The position that lane 0 would have if the run reached back to it, plus [`LANES`].
    offset: usize,
    /// 1 in the run's lanes, and 0 in the others.
    mask: Line,
}

impl Lattice {
    /// The lattice whose step is the least lag, if the points fill a fair share of one.
    pub fn find(points: &[f64], lags: &[f64], lag_of_pair: &[u32]) -> Option<Self> {
        let (&step, &longest) = lags.get(1).zip(lags.last())?;
        if longest / step > 4.0 * points.len() as f64 {
            return None;
        }
        let least = points.iter().copied().fold(f64::INFINITY, f64::min);
        let positions: Vec<usize> = points.iter().map(|point| ((point - least) / step).round() as usize).collect();
        let span = *positions.iter().max()?;
        let mut lag_of_steps = vec![None; span + 1];
        for (row, position) in positions.iter().enumerate() {
            for (column, other) in positions[..=row].iter().enumerate() {
                let lag = lag_of_pair[pair_index(row, column)];
                if *lag_of_steps[position.abs_diff(*other)].get_or_insert(lag) != lag {
                    return None;
                }
            }
        }
        Some(Self {
            lag_of_distance: (0..=2 * span).map(|index| lag_of_steps[index.abs_diff(span)].unwrap_or(0)).collect(),
            column_offsets: positions.iter().map(|position| span - position).collect(),
            runs: positions.chunks(LANES).map(runs_of).collect(),
        })
    }

    /// Fills the lower triangle from one value for each lag, and its padding rows with zeros.
    pub fn spread(&self, values: &[f64], list: &mut Vec<f64>, matrix: &mut Blocks) {
        list.resize(self.lag_of_distance.len() + 2 * LANES, 0.0);
        list[LANES..].iter_mut().zip(&self.lag_of_distance).for_each(|(value, &lag)| *value = values[lag as usize]);
        with_lanes!(lanes => self.copy_windows(lanes, list, matrix));
    }

    #[inline(always)]
    fn copy_windows(&self, lanes: impl Lanes, list: &[f64], matrix: &mut Blocks) {
        for (block, runs) in self.runs.iter().enumerate() {
            let columns = &self.column_offsets[..self.column_offsets.len().min((block + 1) * LANES)];
            for (index, run) in runs.iter().enumerate() {
                let (list, mask) = (&list[run.offset..], lanes.load(&run.mask.0));
                for (line, &offset) in matrix.block_mut(block).iter_mut().zip(columns) {
                    let window = lanes.load(list[offset..].first_chunk().expect("the list is padded at both ends"));
                    let earlier = if index == 0 { lanes.splat(0.0) } else { lanes.load(&line.0) };
                    *line = lanes.store(lanes.add_product(earlier, window, mask));
                }
            }
        }
    }
}

fn runs_of(positions: &[usize]) -> Vec<Run> {
    let mut lane = 0;
    let run = |positions: &[usize]| {
        let mut run = Run { offset: positions[0] + LANES - lane, mask: Line::default() };
        run.mask.0[lane..][..positions.len()].fill(1.0);
        lane += positions.len();
        run
    };
    positions.chunk_by(|a, b| a + 1 == *b).map(run).collect()
}
