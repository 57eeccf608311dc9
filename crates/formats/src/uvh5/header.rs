//! The telescope, the channels and the phase centre of a UVH5 file.

use spinflip_radio::coords::{RaDec, Site};
use spinflip_radio::layout::{Layout, Origin, Station};
use spinflip_radio::visibility::Header;

use super::in_header;
use crate::FormatError;
use crate::hdf5::Hdf5File;
use crate::visibility::{common_diameter_m, common_width_hz, is_j2000};

/// The datasets under `/Header`.
#[derive(Clone, Copy)]
pub(super) struct Items<'a>(pub &'a Hdf5File);

impl Items<'_> {
    pub fn numbers(self, name: &str) -> Result<Vec<f64>, FormatError> {
        Ok(self.0.floats(&in_header(name))?.into_iter().collect())
    }

    pub fn text(self, name: &str) -> Option<String> {
        self.0.texts(&in_header(name)).ok()?.pop()
    }

    pub fn error(self, name: &str, cause: impl std::fmt::Display) -> FormatError {
        self.0.error(&in_header(name), cause)
    }

    fn number(self, name: &str) -> Result<f64, FormatError> {
        if let [value] = self.numbers(name)?[..] { Ok(value) } else { Err(self.error(name, "it is not one number")) }
    }

    /// `field` is the rows' entry in the catalogue of phase centres, if the file has one.
    pub fn header(self, field: Option<f64>) -> Result<Header, FormatError> {
        if let Some(other) = self.text("timesys").filter(|name| !name.is_empty() && !name.eq_ignore_ascii_case("UTC")) {
            return Err(self.error("timesys", format!("the time system is `{other}`; expected UTC")));
        }
        let (object, phase_centre) = self.field(field)?;
        Ok(Header {
            layout: self.layout()?,
            object,
            phase_centre,
            freq_hz: self.numbers("freq_array")?,
            channel_width_hz: common_width_hz(&self.numbers("channel_width")?)
                .map_err(|cause| self.error("channel_width", cause))?,
            calibrated: self.text("vis_units").is_some_and(|unit| unit.eq_ignore_ascii_case("Jy")),
            ut1_minus_utc_s: self.number("dut1").unwrap_or(0.0),
        })
    }

    fn layout(self) -> Result<Layout, FormatError> {
        if self.text("telescope_frame").is_some_and(|frame| !frame.eq_ignore_ascii_case("itrs")) {
            return Err(self.error("telescope_frame", "the telescope is not on the Earth"));
        }
        let site = Site::new(self.number("latitude")?, self.number("longitude")?);
        let site = site.map_err(|_| self.error("latitude", "the latitude and longitude are not on the Earth"))?;
        let height_m = self.number("altitude")?;
        if !height_m.is_finite() {
            return Err(self.error("altitude", "it is not a number"));
        }
        let origin = Origin { site, height_m };
        let (names, offsets_m) = (self.0.texts(&in_header("antenna_names"))?, self.numbers("antenna_positions")?);
        if offsets_m.len() != 3 * names.len() || self.numbers("antenna_numbers")?.len() != names.len() {
            return Err(self.error("antenna_positions", "each antenna needs three coordinates and one number"));
        }
        let station =
            |(name, &offset_m)| Station { name, enu_m: origin.ecef_offset_to_enu(offset_m), rotation_deg: 0.0 };
        Ok(Layout {
            name: self.text("telescope_name").unwrap_or_default(),
            origin,
            stations: names.into_iter().zip(offsets_m.as_chunks().0).map(station).collect(),
            diameter_m: common_diameter_m(&self.numbers("antenna_diameters").unwrap_or_default()),
            elements_m: Vec::new(),
        })
    }

    fn field(self, entry: Option<f64>) -> Result<(String, Option<RaDec>), FormatError> {
        let [name, kind, ra, dec, frame, epoch] = match entry {
            Some(entry) => ["name", "type", "lon", "lat", "frame", "epoch"]
                .map(|item| format!("phase_center_catalog/{entry}/cat_{item}")),
            None => [
                "object_name",
                "phase_type",
                "phase_center_ra",
                "phase_center_dec",
                "phase_center_frame",
                "phase_center_epoch",
            ]
            .map(String::from),
        };
        let centre = match self.0.texts(&in_header(&kind))?.concat().as_str() {
            "drift" | "unprojected" | "unphased" => None,
            "phased" | "sidereal" if is_j2000(self.text(&frame).as_deref(), self.number(&epoch).ok()) => {
                Some(RaDec { ra_rad: self.number(&ra)?, dec_rad: self.number(&dec)? })
            }
            "phased" | "sidereal" => return Err(self.error(&frame, "the phase centre must be in the ICRS or J2000")),
            other => {
                let cause = format!("the phase centre is of the kind `{other}`: rephase the data to a fixed position");
                return Err(self.error(&kind, cause));
            }
        };
        Ok((self.text(&name).unwrap_or_default(), centre))
    }
}
