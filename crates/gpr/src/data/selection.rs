//! The part of the cubes that is fitted.

use spinflip_pspec::combine::common_part;
use spinflip_pspec::{FreqRange, PspecError, Settings};
use spinflip_radio::cube::Grid;

use super::{Night, Observation};
use crate::GprError;

/// Each night's half plane, cut to the selections and to what all nights share.
pub(super) fn select(
    nights: Vec<Night>,
    settings: &Settings,
    band: Option<FreqRange>,
    notes: &mut Vec<String>,
) -> Result<Vec<Night>, GprError> {
    let has_noise: Vec<bool> = nights.iter().map(|night| night.noise.is_some()).collect();
    let mut cubes = Vec::new();
    for Night { data, noise } in nights {
        cubes.extend(settings.select(&[data].into_iter().chain(noise).collect::<Vec<_>>(), band)?);
    }
    let grid = cubes.first().ok_or_else(|| GprError::Data("there is no cube to fit".into()))?.grid();
    if cubes.iter().any(|cube| grid.check_same(cube.grid()).is_err()) {
        cubes = common_part(&cubes)?;
        let (channels, cells) = cubes[0].grid().shape();
        notes.push(format!(
            "the nights differ in their flags; the {channels} channels and {cells} cells in all are used"
        ));
    }
    let mut cubes = cubes.into_iter();
    let night =
        |has_noise: bool| Some(Night { data: cubes.next()?, noise: if has_noise { cubes.next() } else { None } });
    Ok(has_noise.into_iter().filter_map(night).collect())
}

pub(super) fn check_size(grid: &Grid) -> Result<(), GprError> {
    let (slots, cells) = (grid.slot_count(), grid.cell_count());
    if grid.channel_count() < Observation::MIN_CHANNELS {
        Err(PspecError::TooFewChannels { found: grid.channel_count(), needed: Observation::MIN_CHANNELS }.into())
    } else if slots > Observation::MAX_CHANNELS {
        let limit = Observation::MAX_CHANNELS;
        Err(GprError::Data(format!(
            "the band spans {slots} channels and the limit is {limit}; split it with --freq-range"
        )))
    } else if cells < Observation::MIN_CELLS {
        let limit = Observation::MIN_CELLS;
        Err(GprError::Data(format!("too few uv cells: {cells} are in the half plane, and at least {limit} are needed")))
    } else {
        Ok(())
    }
}
