//! Why parts do not make a cube.

/// A cube or grid that cannot be built, or two that do not match.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum CubeError {
    /// The grid has no channel or no cell.
    #[error("the cube has no {0}")]
    Empty(&'static str),
    /// The frequencies or the channel width are unusable.
    #[error("{0}")]
    Channels(String),
    /// The uv coordinates are unusable.
    #[error("{0}")]
    Cells(String),
    /// The image geometry is unusable.
    #[error("{0}")]
    Field(String),
    /// An array does not have the grid's shape.
    #[error("the {array} have {} channels and {} cells, but the grid has {} and {}", found.0, found.1, expected.0, expected.1)]
    Shape {
        /// `data` or `weights`.
        array: &'static str,
        /// The grid's channels and cells.
        expected: (usize, usize),
        /// The array's.
        found: (usize, usize),
    },
    /// A NaN, an infinity or a negative weight.
    #[error("the {array} hold {found} at channel {channel} ({freq_mhz} MHz), cell {cell}; they must be {expected}")]
    Value {
        /// `data` or `weights`.
        array: &'static str,
        /// Counted from 0.
        channel: usize,
        /// That channel's frequency.
        freq_mhz: f64,
        /// Counted from 0.
        cell: usize,
        /// What is allowed.
        expected: &'static str,
        /// The value.
        found: String,
    },
    /// Two cubes that must share a grid do not.
    #[error("the cubes are on different grids: {0}")]
    DifferentGrids(String),
}
