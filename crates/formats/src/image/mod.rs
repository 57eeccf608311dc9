//! Sky images and primary beams in FITS, with the keywords of WSClean and CASA.

mod astrometry;
mod axes;
mod list;
mod planes;
mod read;
mod restored;
#[cfg(test)]
mod tests;
mod write;

pub use astrometry::Astrometry;
pub use list::image_paths;
pub use read::{ImageFile, read_beam, read_images};
pub use restored::{RestoredPlane, read_restored};
pub use write::{Imaged, write_imaged, write_images};
