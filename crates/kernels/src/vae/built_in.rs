//! The kernels that come with the library. `cargo xtask train-kernel` makes their files.

use std::ops::RangeInclusive;

use super::Vae;

/// One file for each whole redshift in [`Vae::BUILT_IN_REDSHIFTS`].
const FILES: [&str; 5] = [
    include_str!("../../assets/vae-z7.json"),
    include_str!("../../assets/vae-z8.json"),
    include_str!("../../assets/vae-z9.json"),
    include_str!("../../assets/vae-z10.json"),
    include_str!("../../assets/vae-z11.json"),
];

impl Vae {
    /// The redshifts that the built-in kernels cover. At higher ones the gas's heating matters, which their
    /// training spectra lack.
    pub const BUILT_IN_REDSHIFTS: RangeInclusive<f64> = 7.0..=11.0;

    /// The built-in kernel of the nearest whole redshift, if `redshift` lies in
    /// [`BUILT_IN_REDSHIFTS`](Self::BUILT_IN_REDSHIFTS).
    pub fn built_in(redshift: f64) -> Option<Self> {
        Self::BUILT_IN_REDSHIFTS.contains(&redshift).then(|| {
            let file = FILES[(redshift - Self::BUILT_IN_REDSHIFTS.start()).round() as usize];
            Self::from_json(file).expect("the tests read every built-in file")
        })
    }
}
