//! Which way a file's baselines point.
//!
//! Programs agree on `V = S exp(+2πi (u l + v m + w (n − 1)) ν / c)` with the uvw that they store. They differ, even
//! within one format, on whether uvw runs from the first station to the second.

use spinflip_radio::time::Utc;
use spinflip_radio::visibility::{Block, Header, Row, UvwFrame};

/// The rows that are compared with the layout.
const SAMPLE_ROWS: usize = 64;
/// The mean cosine between stored and expected uvw that decides.
const CLEAR_COSINE: f64 = 0.5;

/// Whether uvw is the first station's position minus the second's; `None` if these rows do not tell.
pub(super) fn is_reversed(header: &Header, rows: &[Row]) -> Option<bool> {
    let dot = |a: [f64; 3], b: [f64; 3]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    let mut frame: Option<(Utc, UvwFrame)> = None;
    let cosine = |row: &Row| {
        let [from, to] = row.stations.map(|station| header.layout.stations[station].enu_m);
        let enu_m = std::array::from_fn(|axis| to[axis] - from[axis]);
        let expected = header.phase_centre.map_or(enu_m, |centre| {
            frame.take_if(|(time, _)| *time != row.time);
            let new = || (row.time, UvwFrame::new(&header.layout.origin, centre, row.time, header.ut1_minus_utc_s));
            frame.get_or_insert_with(new).1.uvw_m(enu_m)
        });
        dot(expected, row.uvw_m) / (dot(expected, expected) * dot(row.uvw_m, row.uvw_m)).sqrt()
    };
    let telling = rows.iter().filter(|row| row.uvw_m != [0.0; 3] && header.layout.length_m(row.stations) > 0.0);
    let cosines: Vec<f64> = telling.take(SAMPLE_ROWS).map(cosine).collect();
    let mean = cosines.iter().sum::<f64>() / cosines.len() as f64;
    (mean.abs() > CLEAR_COSINE).then_some(mean < 0.0)
}

/// The same sky, with each uvw negated and each value conjugated.
pub(super) fn reverse(block: Block) -> Block {
    let (mut rows, values, weights) = block.into_parts();
    rows.iter_mut().for_each(|row| row.uvw_m = row.uvw_m.map(|x| -x));
    Block::new(rows, values.mapv_into(|value| value.conj()), weights)
}
