//! Joining cubes of one field that differ in their flags.

use std::collections::{BTreeMap, HashSet};

use ndarray::{Array2, Zip};
use num_complex::Complex64;
use spinflip_radio::cube::{Cube, CubeError, Grid};

use crate::PspecError;
use crate::select::measured_part;

/// The half planes of cubes of one field, cut to the channels and cells that they all have.
pub fn common_part(cubes: &[Cube]) -> Result<Vec<Cube>, PspecError> {
    let (cubes, union) = aligned(cubes)?;
    let has_channel = |cube: &Cube, freq_hz: f64| channel_at(cube.grid(), freq_hz).is_some();
    let freq_hz: Vec<f64> =
        union.freq_hz().iter().copied().filter(|&hz| cubes.iter().all(|cube| has_channel(cube, hz))).collect();
    let lattices: Vec<HashSet<&[i32; 2]>> = cubes.iter().map(|cube| cube.grid().lattice().iter().collect()).collect();
    let cut = |cube: &Cube| {
        let (grid, in_all) = (cube.grid(), |index| lattices.iter().all(|lattice| lattice.contains(index)));
        let channels: Vec<usize> = freq_hz.iter().filter_map(|&freq_hz| channel_at(grid, freq_hz)).collect();
        let cells: Vec<usize> = (0..grid.cell_count()).filter(|&cell| in_all(&grid.lattice()[cell])).collect();
        cube.select(&channels, &cells)
            .map_err(|_| PspecError::NothingLeft("the cubes share no channel or no cell".into()))
    };
    cubes.iter().map(cut).collect()
}

/// The weighted mean of several nights, with the sum of their weights. A channel that any night has is kept, with the
/// cells that then have weight in every channel.
pub fn combine_nights(nights: &[Cube]) -> Result<Cube, PspecError> {
    let (nights, union) = aligned(nights)?;
    if nights.iter().any(|night| night.weights().is_some() != nights[0].weights().is_some()) {
        return Err(PspecError::Unsuitable("some nights have weights and others have none".into()));
    }
    let mut metadata = nights[0].metadata.clone();
    let cell_at: BTreeMap<[i32; 2], usize> = union.lattice().iter().copied().zip(0..).collect();
    let (mut sums, mut totals) = (Array2::<Complex64>::zeros(union.shape()), Array2::<f64>::zeros(union.shape()));
    for night in &nights {
        // Weights count visibilities, whose duration may differ between nights.
        let scale = night.metadata.integration_s.zip(metadata.integration_s).map_or(1.0, |(own, first)| own / first);
        let cells: Vec<usize> = night.grid().lattice().iter().map(|index| cell_at[index]).collect();
        for (channel, &freq_hz) in night.grid().freq_hz().iter().enumerate() {
            let row = channel_at(&union, freq_hz).expect("the union holds every night's channels");
            for (cell, (&column, value)) in cells.iter().zip(night.data_k().row(channel)).enumerate() {
                let weight = scale * night.weights().map_or(1.0, |weights| weights[[channel, cell]]);
                sums[[row, column]] += weight * value;
                totals[[row, column]] += weight;
            }
        }
    }
    Zip::from(&mut sums).and(&totals).for_each(|sum, &total| *sum /= total.max(f64::MIN_POSITIVE));
    metadata.total_time_s = nights.iter().map(|night| night.metadata.total_time_s).sum();
    metadata.integration_s = metadata.integration_s.filter(|_| nights[0].weights().is_some());
    let cube = [Cube::new(union, sums, Some(totals), metadata)?];
    let (channels, cells) = cube[0].grid().shape();
    let (channels, cells) = measured_part(&cube, (0..channels).collect(), (0..cells).collect())?;
    Ok(cube[0].select(&channels, &cells)?)
}

/// The half planes, checked to be of one field, and the grid of all their channels and cells.
fn aligned(cubes: &[Cube]) -> Result<(Vec<Cube>, Grid), PspecError> {
    let cubes = cubes.iter().map(Cube::half_plane).collect::<Result<Vec<_>, _>>()?;
    let first = cubes.first().ok_or_else(|| PspecError::NothingLeft("no cube was given".into()))?;
    cubes.iter().try_for_each(|cube| check_same_field(first, cube))?;
    let (field, width_hz) = (first.grid().field(), first.grid().channel_width_hz());
    let mut freq_hz: Vec<f64> = cubes.iter().flat_map(|cube| cube.grid().freq_hz()).copied().collect();
    freq_hz.sort_by(f64::total_cmp);
    freq_hz.dedup_by(|later, kept| *later - *kept < 0.02 * width_hz);
    if freq_hz.windows(2).any(|pair| pair[1] - pair[0] < 0.9 * width_hz.min(first.grid().channel_spacing_hz())) {
        return Err(CubeError::DifferentGrids("their channels are offset from each other".into()).into());
    }
    let mut lattice: Vec<[i32; 2]> = cubes.iter().flat_map(|cube| cube.grid().lattice()).copied().collect();
    lattice.sort_by_key(|&[i, j]| (j, i));
    lattice.dedup();
    let [u, v] =
        [0, 1].map(|axis| lattice.iter().map(|index| f64::from(index[axis]) / field.width_rad()).collect::<Vec<_>>());
    let union = Grid::new(freq_hz, width_hz, &u, &v, field)?;
    Ok((cubes, union))
}

/// Says how two cubes differ, if it is in more than their flags, weights and values.
pub fn check_same_field(first: &Cube, other: &Cube) -> Result<(), CubeError> {
    let [a, b] = [first, other].map(|cube| &cube.metadata);
    let (field, widths) =
        (first.grid().field(), [first, other].map(|cube| cube.grid().field().width_rad().to_degrees()));
    let apart_deg = separation_deg([a.ra_deg, a.dec_deg], [b.ra_deg, b.dec_deg]);
    let difference = if (widths[0] / widths[1] - 1.0).abs() > 1e-5 {
        format!("a field of {:.5}° against {:.5}°", widths[0], widths[1])
    } else if (first.grid().channel_width_hz() / other.grid().channel_width_hz() - 1.0).abs() > 0.01 {
        format!("channels of {} Hz against {} Hz", first.grid().channel_width_hz(), other.grid().channel_width_hz())
    } else if apart_deg > 0.1 * field.pixel_rad.to_degrees() {
        format!("their phase centres are {apart_deg:.4}° apart")
    } else if a.window != b.window {
        "they record different image windows".into()
    } else if a.beam.as_ref().zip(b.beam.as_ref()).is_some_and(|(a, b)| a != b) {
        "they record different beams".into()
    } else {
        return Ok(());
    };
    Err(CubeError::DifferentGrids(difference))
}

fn channel_at(grid: &Grid, freq_hz: f64) -> Option<usize> {
    let tolerance_hz = 0.03 * grid.channel_width_hz();
    let channel = grid.freq_hz().partition_point(|&own_hz| own_hz < freq_hz - tolerance_hz);
    grid.freq_hz().get(channel).filter(|&&own_hz| own_hz <= freq_hz + tolerance_hz).map(|_| channel)
}

/// The angle between two nearby positions, each as right ascension and declination.
pub(crate) fn separation_deg(a: [f64; 2], b: [f64; 2]) -> f64 {
    let along = (a[0] - b[0] + 180.0).rem_euclid(360.0) - 180.0;
    (along * a[1].to_radians().cos()).hypot(a[1] - b[1])
}
