//! The visibilities that an imager reads.

use num_complex::Complex32;
use spinflip_radio::visibility::Block;

use crate::{Coverage, ImagingError};

/// Rows that share their channels. Samples are indexed `[row, channel]`, with the channel running fastest.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Chunk {
    /// Each row's baseline.
    pub uvw_m: Vec<[f64; 3]>,
    /// The centre of each channel.
    pub freq_hz: Vec<f64>,
    /// The visibilities.
    pub values: Vec<Complex32>,
    /// In proportion to the inverse of the noise variance; 0 for a flagged sample, whose value is ignored.
    pub weights: Vec<f32>,
}

impl Chunk {
    /// Where the samples lie.
    pub fn coverage(&self) -> Coverage<'_> {
        Coverage { uvw_m: &self.uvw_m, freq_hz: &self.freq_hz }
    }

    /// Adds the rows of a chunk that has the same channels.
    pub(super) fn extend(&mut self, other: Self) {
        self.uvw_m.extend(other.uvw_m);
        self.values.extend(other.values);
        self.weights.extend(other.weights);
    }

    pub(super) fn bytes(&self) -> usize {
        size_of_val(&*self.uvw_m) + size_of_val(&*self.values) + size_of_val(&*self.weights)
    }
}

/// A block with its channels' frequencies. Autocorrelations are flagged.
impl From<(Block, Vec<f64>)> for Chunk {
    fn from((block, freq_hz): (Block, Vec<f64>)) -> Self {
        let (rows, values, mut weights) = block.into_parts();
        for (row, mut weights) in rows.iter().zip(weights.outer_iter_mut()) {
            if row.stations[0] == row.stations[1] {
                weights.fill(0.0);
            }
        }
        let uvw_m = rows.iter().map(|row| row.uvw_m).collect();
        Self { uvw_m, freq_hz, values: flat(values), weights: flat(weights) }
    }
}

/// The elements of an array in standard layout.
fn flat<T>(array: ndarray::Array2<T>) -> Vec<T> {
    let length = array.len();
    let (mut elements, start) = array.into_raw_vec_and_offset();
    elements.drain(..start.unwrap_or(0));
    elements.truncate(length);
    elements
}

/// Visibilities that can be read again and again, the same each time.
pub trait Visibilities: Sync {
    /// Shows every chunk to `visit`, one at a time and in order. Another thread may read the next meanwhile.
    ///
    /// # Errors
    /// If they cannot be read.
    fn for_each_chunk(&self, visit: &mut (dyn FnMut(&Chunk) + Send)) -> Result<(), ImagingError>;

    /// Whether a pass costs next to nothing. The imager then makes one for each sub-band, which saves transforms.
    fn is_in_memory(&self) -> bool {
        false
    }
}

impl Visibilities for Vec<Chunk> {
    fn for_each_chunk(&self, visit: &mut (dyn FnMut(&Chunk) + Send)) -> Result<(), ImagingError> {
        self.iter().for_each(visit);
        Ok(())
    }

    fn is_in_memory(&self) -> bool {
        true
    }
}
