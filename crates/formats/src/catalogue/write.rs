//! Sources as a CSV table.

use spinflip_radio::source::Source;

use crate::table::TableWriter;

/// A table of sources, each with its flux density and its local spectral index at one frequency.
pub fn table_at<'a>(sources: impl Iterator<Item = &'a Source>, freq_hz: f64) -> TableWriter {
    const STEP: f64 = 1e-3;
    let names = ["ra_deg", "dec_deg", "flux_jy", "ref_freq_hz", "alpha", "major_arcsec", "minor_arcsec", "pa_deg"];
    let mut table = TableWriter::new(names);
    for source in sources {
        let [below_jy, flux_jy, above_jy] =
            [-STEP, 0.0, STEP].map(|step| source.spectrum.flux_jy(freq_hz * step.exp()));
        let index = Some((above_jy / below_jy).ln() / (2.0 * STEP)).filter(|index| index.is_finite()).unwrap_or(0.0);
        let [major, minor, angle] = source.shape.map_or([0.0; 3], |shape| {
            [shape.major_rad * 3600.0, shape.minor_rad * 3600.0, shape.position_angle_rad].map(f64::to_degrees)
        });
        let (ra_deg, dec_deg) = (source.position.ra_rad.to_degrees(), source.position.dec_rad.to_degrees());
        table.row([ra_deg, dec_deg, flux_jy, freq_hz, index, major, minor, angle]);
    }
    table
}
