//! Interpolation across the band. An array factor is smooth in frequency, so a few Chebyshev nodes give every channel.

use std::f64::consts::PI;
use std::sync::OnceLock;

use spinflip_radio::constants::SPEED_OF_LIGHT_M_S;

/// Below the rounding of an `f32`.
const TOLERANCE: f64 = 3e-8;
const MOST_NODES: usize = 96;

/// The frequencies at which a function is evaluated, and how the channels follow from them.
#[derive(Debug)]
pub(crate) struct Nodes {
    pub freq_hz: Vec<f64>,
    /// `[channel][node]`; empty if the nodes are the channels.
    weights: Vec<f32>,
}

impl Nodes {
    fn chebyshev(count: usize, channels_hz: &[f64]) -> Self {
        let (middle_hz, half_hz) = middle_and_half_width(channels_hz);
        let node = |node: usize| middle_hz + half_hz * (PI * (node as f64 + 0.5) / count as f64).cos();
        let freq_hz: Vec<f64> = (0..count).map(node).collect();
        let lagrange = |node: usize, at_hz: f64| {
            let others = (0..count).filter(|&other| other != node);
            others.map(|other| (at_hz - freq_hz[other]) / (freq_hz[node] - freq_hz[other])).product::<f64>() as f32
        };
        let weights = channels_hz.iter().flat_map(|&at_hz| (0..count).map(move |node| lagrange(node, at_hz))).collect();
        Self { freq_hz, weights }
    }

    /// The first node that a channel depends on, and the weights of the nodes from there.
    #[inline(always)]
    pub fn weights(&self, channel: usize) -> (usize, &[f32]) {
        let count = self.freq_hz.len();
        if self.weights.is_empty() { (channel, &[1.0]) } else { (0, &self.weights[channel * count..][..count]) }
    }
}

/// The sets of nodes for one band, each made when it is first needed.
#[derive(Debug)]
pub(crate) struct Interpolation {
    channels: Nodes,
    by_count: Vec<OnceLock<Nodes>>,
}

impl Interpolation {
    pub fn new(channels_hz: &[f64]) -> Self {
        let by_count = (0..channels_hz.len().min(MOST_NODES)).map(|_| OnceLock::new()).collect();
        Self { channels: Nodes { freq_hz: channels_hz.to_vec(), weights: Vec::new() }, by_count }
    }

    /// The fewest nodes for a sum of waves `exp(2πi x ν / c)` with `|x| ≤ path_m`.
    pub fn nodes(&self, path_m: f64) -> &Nodes {
        // With n nodes the error is at most 2 (a / 2)ⁿ / n!, where the phase strays by a from that at the middle.
        let half_a = PI * path_m * middle_and_half_width(&self.channels.freq_hz).1 / SPEED_OF_LIGHT_M_S;
        let mut error = 2.0;
        for (count, nodes) in self.by_count.iter().enumerate().skip(1) {
            error *= half_a / count as f64;
            if error < TOLERANCE {
                return nodes.get_or_init(|| Nodes::chebyshev(count, &self.channels.freq_hz));
            }
        }
        &self.channels
    }
}

fn middle_and_half_width(channels_hz: &[f64]) -> (f64, f64) {
    let (low_hz, high_hz) = (channels_hz[0], channels_hz[channels_hz.len() - 1]);
    ((low_hz + high_hz) / 2.0, (high_hz - low_hz) / 2.0)
}
