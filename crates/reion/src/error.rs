//! What can be wrong with a simulation's inputs.

use spinflip_fourier::{BinsError, GridError};
use spinflip_tasks::{Cancelled, OutOfRange};

/// Settings or fields that cannot be simulated.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum ReionError {
    /// A setting or a model's parameter lies outside its range.
    #[error(transparent)]
    Setting(#[from] OutOfRange),
    /// The job would need more memory than it may use.
    #[error(
        "the box is too large for memory: it needs about {needed_gb:.1} GB and `max_memory_gb` is {limit_gb}; use \
         fewer cells or pixels, or raise that setting"
    )]
    OverMemoryLimit {
        /// The estimate.
        needed_gb: f64,
        /// The setting.
        limit_gb: f64,
    },
    /// The system will not give the memory that the job needs.
    #[error("the box is too large for memory: the system refuses the {needed_gb:.1} GB that it needs; use fewer cells")]
    OutOfMemory {
        /// The estimate.
        needed_gb: f64,
    },
    /// One cell of a field is impossible.
    #[error("cell {index:?} holds {found}; expected {expected}")]
    BadCell {
        /// The cell.
        index: [usize; 3],
        /// Its value.
        found: f32,
        /// What the field should hold.
        expected: &'static str,
    },
    /// A density field is not an overdensity.
    #[error("the density has a mean of {mean:.4}; expected the overdensity ρ/⟨ρ⟩ − 1, whose mean is 0")]
    NotOverdensity {
        /// The field's mean.
        mean: f64,
    },
    /// A field has a shape that cannot be used.
    #[error("the field has {shape:?} cells; expected {expected}")]
    Shape {
        /// The field's shape.
        shape: [usize; 3],
        /// What is needed.
        expected: String,
    },
    /// No mode of the box falls in a bin.
    #[error("no mode of this box lies between k = {low:.4} and {high:.4} h/Mpc; widen or move that bin of `k_edges`")]
    EmptyBin {
        /// The bin's lower edge.
        low: f64,
        /// The bin's upper edge.
        high: f64,
    },
    /// Every draw is ionised throughout.
    #[error("at z = {redshift} nearly every model of this prior is fully ionised, and so has no spectrum")]
    AllIonised {
        /// The box's redshift.
        redshift: f64,
    },
    /// A light-cone's slices are out of order, or at no redshift.
    #[error("the light-cone needs one finite, increasing distance for each slice, all between z = 0 and the horizon")]
    Distances,
    /// Channels were asked for outside a light-cone.
    #[error(
        "the channels span {:.3} to {:.3} MHz, but the light-cone covers only {:.3} to {:.3} MHz",
        asked_mhz[0], asked_mhz[1], covered_mhz[0], covered_mhz[1]
    )]
    BandNotCovered {
        /// The outer edges of the channels.
        asked_mhz: [f64; 2],
        /// The outer edges of the slices.
        covered_mhz: [f64; 2],
    },
    /// The band holds no channel.
    #[error("the band of {band_khz:.1} kHz is narrower than one channel of {channel_khz} kHz")]
    NoChannel {
        /// The band's width.
        band_khz: f64,
        /// A channel's width.
        channel_khz: f64,
    },
    /// The box has no size.
    #[error(transparent)]
    Grid(#[from] GridError),
    /// The k edges make no bins.
    #[error(transparent)]
    Bins(#[from] BinsError),
    /// The monitor stopped the work.
    #[error(transparent)]
    Cancelled(#[from] Cancelled),
}

/// Refuses the first cell of `field` that is not `valid`.
pub(crate) fn check_cells(
    field: ndarray::ArrayView3<'_, f32>,
    valid: impl Fn(f32) -> bool,
    expected: &'static str,
) -> Result<(), ReionError> {
    match field.indexed_iter().find(|(_, value)| !valid(**value)) {
        Some((index, &found)) => Err(ReionError::BadCell { index: index.into(), found, expected }),
        None => Ok(()),
    }
}
