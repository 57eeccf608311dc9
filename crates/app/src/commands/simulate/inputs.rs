//! The files that `simulate` and `observe` read.

use std::path::{Path, PathBuf};

use spinflip_formats::{catalogue, layout};
use spinflip_radio::coords::Site;
use spinflip_radio::layout::Layout;
use spinflip_radio::source::Source;
use spinflip_sim::{Patches, SkySettings, ska_low_aa_star};

use crate::Result;

/// The layout at `path`, or else the built-in one, moved to `site`.
pub fn read_layout(path: Option<&Path>, site: Option<Site>) -> Result<Layout> {
    let mut layout = path.map_or_else(|| Ok(ska_low_aa_star()), layout::read)?;
    layout.origin.site = site.unwrap_or(layout.origin.site);
    Ok(layout)
}

/// The sources of the catalogues if there are any, and the count of those with invalid spectra.
pub fn read_sources(paths: &[PathBuf]) -> Result<(Option<Vec<Source>>, usize)> {
    let catalogues = paths.iter().map(|path| Ok(catalogue::read(path)?)).collect::<Result<Vec<_>>>()?;
    let dropped = catalogues.iter().map(|catalogue| catalogue.dropped).sum();
    let sources = catalogues.into_iter().flat_map(|catalogue| catalogue.sources);
    Ok(((!paths.is_empty()).then(|| sources.collect()), dropped))
}

/// What became of the catalogues' sources, where the user may not expect it.
pub fn sky_warnings(
    sky: &SkySettings,
    patches: &Patches,
    catalogues: &[PathBuf],
    dropped: usize,
    how_to_keep: &str,
) -> Vec<String> {
    let mut warnings = Vec::new();
    if dropped > 0 {
        warnings.push(format!("sources dropped for an invalid flux or spectral index: {dropped}"));
    }
    if !catalogues.is_empty() && patches.left_out + patches.outer.len() > 0 {
        warnings.push(format!(
            "of the sources more than {}° from the phase centre, {} were left out and {} above {} Jy were scaled by \
             {}; --ra-deg and --dec-deg move the centre, and {how_to_keep}",
            sky.inner_radius_deg,
            patches.left_out,
            patches.outer.len(),
            sky.outer_min_jy,
            sky.outer_scale
        ));
    }
    warnings
}
