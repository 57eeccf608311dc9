//! The tasks' sums as cubes in kelvin.

use ndarray::{Array2, Array3, Axis};
use spinflip_pspec::combine::common_part;
use spinflip_pspec::images::Transformed;
use spinflip_pspec::noise::sum_and_difference;
use spinflip_radio::cube::Cube;

use super::track::BUDGET;
use super::{BEAM_PIXELS, CubeJob, CubePart};
use crate::ObserveError;

const PSF: usize = 0;
pub(super) const SIGNAL: usize = 1;
pub(super) const DATA: usize = 2;
pub(super) const FULL_SKY: usize = 3;
const BEAM_STEPS: usize = 32;

/// Cubes on one grid. Each records the beam that is in it.
#[derive(Clone, Debug)]
pub struct Cubes {
    /// Half the sum of the even and the odd steps, after the catalogue is subtracted.
    pub data: Cube,
    /// Half their difference.
    pub noise: Cube,
    /// The 21-cm signal alone.
    pub signal: Cube,
    /// The data before the subtraction.
    pub full_sky: Cube,
    /// If asked for, the named parts of the data that are neither signal nor noise. They add up to all of that.
    pub budget: Vec<(&'static str, Cube)>,
}

impl CubeJob<'_> {
    pub(super) fn assemble(&self, parts: &[CubePart]) -> Result<Cubes, ObserveError> {
        let halves = [0, 1].map(|parity| {
            let mut total = CubePart { count: 0.0, cells: Array3::zeros(parts[0].cells.dim()) };
            for part in parts.iter().skip(parity).step_by(2) {
                total.count += part.count;
                total.cells += &part.cells;
            }
            total
        });
        let (settings, track) = (&self.observation.settings, self.observation.simulator.track());
        let fov_rad = settings.cubes.fov_deg.to_radians();
        let beam = self.observation.beam(&track.sample_steps(BEAM_STEPS), fov_rad, BEAM_PIXELS)?;
        let sum_and_difference = |stream: usize| -> Result<(Cube, Cube), ObserveError> {
            let mut pair = common_part(&[self.half(&halves[0], stream)?, self.half(&halves[1], stream)?])?;
            for cube in &mut pair {
                cube.metadata.beam = Some(beam.clone());
                cube.metadata.total_time_s = Some(0.5 * settings.observation.noise.hours * 3600.0);
            }
            Ok(sum_and_difference(&pair[0], &pair[1])?)
        };
        let (data, noise) = sum_and_difference(DATA)?;
        let sum = |stream| sum_and_difference(stream).map(|(sum, _)| sum);
        let budget = BUDGET.into_iter().zip(FULL_SKY + 1..halves[0].cells.dim().0);
        let budget = budget.map(|(name, stream)| Ok((name, sum(stream)?))).collect::<Result<_, ObserveError>>()?;
        Ok(Cubes { data, noise, signal: sum(SIGNAL)?, full_sky: sum(FULL_SKY)?, budget })
    }

    /// One stream of one parity, divided by its PSF.
    fn half(&self, total: &CubePart, stream: usize) -> Result<Cube, ObserveError> {
        let (observation, field) = (self.observation, self.observation.settings.cubes.field());
        let width_hz = observation.simulator.header().channel_width_hz;
        let planes = |name: &str, stream: usize| -> Vec<Transformed> {
            let channels = total.cells.index_axis(Axis(0), stream).into_outer_iter().zip(observation.freq_hz());
            let plane = |(cells, &freq_hz): (ndarray::ArrayView1<'_, _>, _)| {
                let mut header = observation.image(field, Array2::zeros((0, 0)), freq_hz, width_hz);
                header.visibility_count = Some(total.count);
                Transformed::new(name, header, field, cells.iter().map(|sum| sum / total.count).collect())
            };
            channels.map(plane).collect()
        };
        Ok(self.transform.assemble(&planes("the image", stream), &planes("the PSF", PSF))?.cube)
    }
}
