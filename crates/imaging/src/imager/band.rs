//! Sub-bands, and the sums that describe them.

use crate::Scheme;

/// One sub-band of an [`Imager`](super::Imager).
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct SubBand {
    /// The mean frequency of the samples, by their imaging weights; the centre if there are none.
    pub freq_hz: f64,
    /// Half way between the edges.
    pub centre_hz: f64,
    /// The distance between the edges.
    pub width_hz: f64,
    /// The sum of the imaging weights. If it is 0 the band is empty, and its images are 0.
    pub weight: f64,
    /// The samples that have any imaging weight.
    pub samples: u64,
    /// The effective number of samples. With natural weights each counts as its taper, as in WSClean's `WSCENVIS`;
    /// with others it is `(Σw)² / Σw²`.
    pub visibility_count: f64,
}

/// The edges of `count` sub-bands that share the channels as equally as they can; at most one for each channel.
pub fn band_edges_hz(freq_hz: &[f64], channel_width_hz: f64, count: usize) -> Vec<f64> {
    let mut freq_hz = freq_hz.to_vec();
    freq_hz.sort_by(f64::total_cmp);
    freq_hz.dedup();
    let (Some(first), Some(last)) = (freq_hz.first(), freq_hz.last()) else { return Vec::new() };
    let (count, half_hz) = (count.clamp(1, freq_hz.len()), (channel_width_hz.abs() / 2.0).max(1e-3));
    let inner =
        (1..count).map(|band| band * freq_hz.len() / count).map(|next| freq_hz[next - 1].midpoint(freq_hz[next]));
    [first - half_hz].into_iter().chain(inner).chain([last + half_hz]).collect()
}

/// Sums over the imaging weights of some samples.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Totals {
    weight: f64,
    squares: f64,
    tapers: f64,
    moment_hz: f64,
    pub samples: u64,
}

impl Totals {
    #[inline]
    pub fn count(&mut self, weight: f64, taper: f64, freq_hz: f64) {
        self.add(Self { weight, squares: weight * weight, tapers: taper, moment_hz: weight * freq_hz, samples: 1 });
    }

    #[inline]
    pub fn add(&mut self, other: Self) {
        self.weight += other.weight;
        self.squares += other.squares;
        self.tapers += other.tapers;
        self.moment_hz += other.moment_hz;
        self.samples += other.samples;
    }

    pub fn band(self, [low_hz, high_hz]: [f64; 2], scheme: Scheme) -> SubBand {
        let Self { weight, squares, tapers, moment_hz, samples } = self;
        let centre_hz = low_hz.midpoint(high_hz);
        let freq_hz = if samples > 0 { moment_hz / weight } else { centre_hz };
        let visibility_count =
            if scheme == Scheme::Natural || samples == 0 { tapers } else { weight * weight / squares };
        SubBand { freq_hz, centre_hz, width_hz: high_hz - low_hz, weight, samples, visibility_count }
    }
}
