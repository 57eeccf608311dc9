//! The time in a sample is its `nsamples` times its row's integration time, and its weight is proportional to that.

use spinflip_radio::visibility::Row;

/// Counts time in units of the file's first integration, so that weights are `nsamples` where all are equally long.
#[derive(Default)]
pub(super) struct Exposure {
    unit_s: Option<f64>,
}

impl Exposure {
    /// The weight for `nsamples` = 1 of the file's next row. It is 1 for a row that states no integration time.
    pub fn weight(&mut self, row: &Row) -> f32 {
        let seconds = row.integration_s;
        if seconds > 0.0 { (seconds / *self.unit_s.get_or_insert(seconds)) as f32 } else { 1.0 }
    }
}
