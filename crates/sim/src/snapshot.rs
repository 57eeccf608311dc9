//! The baselines of one time step.

use spinflip_radio::layout::Layout;
use spinflip_radio::visibility::{Row, UvwFrame};

use crate::Track;

/// The rows to compute at one time step.
#[derive(Clone, Debug)]
pub struct Snapshot {
    pub(crate) step: usize,
    pub(crate) offset_s: f64,
    pub(crate) frame: UvwFrame,
    pub(crate) station_uvw_m: Vec<[f64; 3]>,
    pub(crate) rows: Vec<Row>,
}

impl Snapshot {
    pub(crate) fn new(
        layout: &Layout,
        track: &Track,
        step: usize,
        baselines: impl IntoIterator<Item = [usize; 2]>,
    ) -> Self {
        assert!(step < track.steps(), "step {step} is past the end of the track");
        let (frame, time, integration_s) = (track.frame(step), track.time(step), track.integration_s());
        let station_uvw_m: Vec<_> = layout.stations.iter().map(|station| frame.uvw_m(station.enu_m)).collect();
        let row = |stations @ [p, q]: [usize; 2]| {
            let uvw_m = [0, 1, 2].map(|axis| station_uvw_m[q][axis] - station_uvw_m[p][axis]);
            Row { time, integration_s, stations, uvw_m }
        };
        let rows = baselines.into_iter().map(row).collect();
        Self { step, offset_s: track.offset_s(step), frame, station_uvw_m, rows }
    }

    /// The time step, from 0.
    pub fn step(&self) -> usize {
        self.step
    }

    /// The uvw axes.
    pub fn frame(&self) -> &UvwFrame {
        &self.frame
    }

    /// The baselines, with their uvw.
    pub fn rows(&self) -> &[Row] {
        &self.rows
    }

    /// Drops the rows that `keep` refuses. They are then never computed, and the others keep their errors and noise.
    pub fn retain(&mut self, keep: impl FnMut(&Row) -> bool) {
        self.rows.retain(keep);
    }
}
