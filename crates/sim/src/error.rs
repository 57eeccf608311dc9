//! Why an observation cannot be simulated.

use spinflip_radio::layout::LayoutError;
use spinflip_tasks::OutOfRange;

use crate::track::LOWEST_ELEVATION_DEG;

/// An observation that cannot be simulated.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum SimError {
    /// A setting is out of range.
    #[error(transparent)]
    Setting(#[from] OutOfRange),
    /// The layout is impossible.
    #[error(transparent)]
    Layout(#[from] LayoutError),
    /// The field cannot be seen from the site.
    #[error(
        "the field at declination {dec_deg}° never rises above {LOWEST_ELEVATION_DEG}° at latitude \
         {latitude_deg:.2}°: its highest elevation is {highest_deg:.1}°"
    )]
    NeverRises {
        /// The field's declination.
        dec_deg: f64,
        /// The site's latitude.
        latitude_deg: f64,
        /// The field's elevation at transit.
        highest_deg: f64,
    },
    /// The field is down for part of the track.
    #[error(
        "the field is below {LOWEST_ELEVATION_DEG}° of elevation during the track, which spans hour angles \
         {first_h:.2} h to {last_h:.2} h; it is up only within {limit_h:.2} h of transit"
    )]
    Sets {
        /// The hour angle of the first step.
        first_h: f64,
        /// The hour angle of the last step.
        last_h: f64,
        /// The hour angle at which the field sets.
        limit_h: f64,
    },
    /// A source cannot be simulated.
    #[error("the source at ({ra_deg:.4}°, {dec_deg:.4}°): {cause}")]
    Source {
        /// Its right ascension.
        ra_deg: f64,
        /// Its declination.
        dec_deg: f64,
        /// What is wrong with it.
        cause: &'static str,
    },
}
