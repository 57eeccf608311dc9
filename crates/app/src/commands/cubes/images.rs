//! Reading images and PSFs, each reduced at once to its uv cells.

use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};

use rayon::prelude::*;
use spinflip_formats::image::{ImageFile, image_paths};
use spinflip_pspec::FreqRange;
use spinflip_pspec::images::{CubeSettings, Transformed};
use spinflip_radio::cube::Cube;
use spinflip_tasks::{Monitor, Progress};

use crate::run::Report;
use crate::{Error, Result};

/// Replaces lists and patterns by the files that they stand for.
pub(super) fn expand(paths: &mut Vec<PathBuf>) -> Result<()> {
    *paths = paths.iter().map(|path| image_paths(path)).collect::<Result<Vec<_>, _>>()?.concat();
    Ok(())
}

/// The images of one observation with their PSFs.
pub(super) struct ImageSet {
    images: Vec<Transformed>,
    psfs: Vec<Transformed>,
    /// The PSFs' imaging weights, if they are not natural.
    weighting: Option<String>,
}

impl ImageSet {
    pub fn read(images: &[PathBuf], psfs: &[PathBuf], settings: &CubeSettings, monitor: &dyn Monitor) -> Result<Self> {
        let (done, total) = (AtomicU64::new(0), Some((images.len() + psfs.len()) as u64));
        let bands = &settings.selection.freq_ranges;
        let read_file = |path: &PathBuf| -> Result<Vec<Transformed>> {
            let file = ImageFile::open(path)?;
            let is_wanted =
                |&channel: &usize| bands.is_empty() || bands.iter().any(|band| band.contains(file.freq_hz()[channel]));
            let transform = |channel| Ok(settings.transform(&path.to_string_lossy(), file.read(channel)?)?);
            let channels = (0..file.freq_hz().len()).into_par_iter().filter(is_wanted);
            let planes = channels.map(transform).collect::<Result<_>>()?;
            monitor.progress(Progress { stage: "images", done: done.fetch_add(1, Ordering::Relaxed) + 1, total });
            Ok(planes)
        };
        let read =
            |paths: &[PathBuf]| paths.par_iter().map(read_file).collect::<Result<Vec<_>>>().map(|all| all.concat());
        let first_psf = psfs.first().map(|path| ImageFile::open(path)).transpose()?;
        let weighting = first_psf.as_ref().and_then(ImageFile::weighting).map(str::to_lowercase);
        Ok(Self { images: read(images)?, psfs: read(psfs)?, weighting: weighting.filter(|name| name != "natural") })
    }

    /// The half plane of one band.
    pub fn assemble(&self, settings: &CubeSettings, band: Option<FreqRange>, report: &mut Report) -> Result<Cube> {
        let [images, psfs] = [&self.images, &self.psfs].map(|planes| -> Vec<Transformed> {
            planes.iter().filter(|plane| band.is_none_or(|band| band.contains(plane.freq_hz()))).cloned().collect()
        });
        if let Some(band) = band.filter(|_| images.is_empty()) {
            return Err(Error::bad_input(format!("no image lies in {band} MHz")));
        }
        let assembled = settings.assemble(&images, &psfs)?;
        if let Some(name) = &self.weighting {
            report.warn(format!(
                "the images' weighting is {name}, so the cube's weights do not follow its noise; image with \
                 WSClean's `-weight natural` or spinflip's `--weight natural`"
            ));
        }
        assembled.notes.into_iter().for_each(|note| report.warn(note));
        Ok(assembled.cube)
    }
}
