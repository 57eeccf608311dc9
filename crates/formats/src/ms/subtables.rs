//! Writing the tables that describe the telescope, the field and the channels.

use casacure::ms::STANDARD_SUBTABLES;
use casacure::record::RecordValue::{self, Double, Int};
use spinflip_radio::coords::RaDec;
use spinflip_radio::layout::{Layout, Station};
use spinflip_radio::visibility::Header;

use super::draft::{Draft, Result, matrix, text};
use super::table::Cell;

/// casacore's codes.
const STOKES_I: i32 = 1;
const TOPOCENTRIC: i32 = 5;
const DIRECTIONS: [&str; 3] = ["DELAY_DIR", "PHASE_DIR", "REFERENCE_DIR"];
/// pyuvdata's column for the array's centre.
const LOCATION: &str = r#"{"TELESCOPE_LOCATION": {"valueType": "double", "ndim": 1, "shape": [3], "option": 5}}"#;

type Cells = Vec<(&'static str, RecordValue)>;

/// `span_s` is the start of the first integration and the end of the last.
pub(super) fn write(main: &mut Draft, header: &Header, centre: RaDec, span_s: [f64; 2]) -> Result<()> {
    let layout = &header.layout;
    for &name in STANDARD_SUBTABLES {
        let mut table = main.subtable(name, if name == "OBSERVATION" { LOCATION } else { "{}" })?;
        let rows = match name {
            "ANTENNA" => layout.stations.iter().map(|station| antenna(layout, station)).collect(),
            "DATA_DESCRIPTION" => vec![vec![("SPECTRAL_WINDOW_ID", Int(0)), ("POLARIZATION_ID", Int(0))]],
            "FEED" => (0..layout.stations.len()).map(|station| feed(station, span_s)).collect(),
            "FIELD" => {
                DIRECTIONS.iter().try_for_each(|column| table.set_frame(column, "ICRS"))?;
                vec![field(&header.object, centre, span_s[0])]
            }
            "OBSERVATION" => vec![observation(layout, span_s)],
            "POLARIZATION" => vec![vec![
                ("NUM_CORR", Int(1)),
                ("CORR_TYPE", vec![STOKES_I].into_value()),
                ("CORR_PRODUCT", matrix(vec![0_i32; 2], 2)),
            ]],
            "SPECTRAL_WINDOW" => vec![window(header)],
            _ => Vec::new(),
        };
        rows.into_iter().try_for_each(|row| table.push(row))?;
        table.flush()?;
    }
    Ok(())
}

fn antenna(layout: &Layout, station: &Station) -> Cells {
    let (centre_m, offset_m) = (layout.origin.ecef_m(), layout.origin.enu_to_ecef_offset(station.enu_m));
    vec![
        ("NAME", text(&station.name)),
        ("STATION", text(&station.name)),
        ("TYPE", text("GROUND-BASED")),
        ("MOUNT", text("ALT-AZ")),
        ("POSITION", [0, 1, 2].map(|axis| centre_m[axis] + offset_m[axis]).to_vec().into_value()),
        ("DISH_DIAMETER", Double(layout.diameter_m.unwrap_or(0.0))),
    ]
}

fn feed(station: usize, [start_s, end_s]: [f64; 2]) -> Cells {
    vec![
        ("ANTENNA_ID", Int(station as i32)),
        ("SPECTRAL_WINDOW_ID", Int(-1)),
        ("BEAM_ID", Int(-1)),
        ("TIME", Double(start_s.midpoint(end_s))),
        ("INTERVAL", Double(end_s - start_s)),
        ("NUM_RECEPTORS", Int(2)),
        ("POLARIZATION_TYPE", vec!["X".to_owned(), "Y".to_owned()].into_value()),
        ("RECEPTOR_ANGLE", vec![std::f64::consts::FRAC_PI_2, 0.0].into_value()),
        ("BEAM_OFFSET", matrix(vec![0.0_f64; 4], 2)),
        ("POL_RESPONSE", matrix(vec![(1.0_f32, 0.0_f32), (0.0, 0.0), (0.0, 0.0), (1.0, 0.0)], 2)),
    ]
}

fn field(name: &str, centre: RaDec, start_s: f64) -> Cells {
    let mut cells = vec![("NAME", text(name)), ("TIME", Double(start_s)), ("SOURCE_ID", Int(-1))];
    cells.extend(DIRECTIONS.map(|column| (column, matrix(vec![centre.ra_rad, centre.dec_rad], 2))));
    cells
}

fn observation(layout: &Layout, span_s: [f64; 2]) -> Cells {
    vec![
        ("TELESCOPE_NAME", text(&layout.name)),
        ("TELESCOPE_LOCATION", layout.origin.ecef_m().to_vec().into_value()),
        ("TIME_RANGE", span_s.to_vec().into_value()),
        ("OBSERVER", text(concat!("spinflip ", env!("CARGO_PKG_VERSION")))),
    ]
}

fn window(header: &Header) -> Cells {
    let channels = header.freq_hz.len();
    let mut cells = vec![
        ("NUM_CHAN", Int(channels as i32)),
        ("CHAN_FREQ", header.freq_hz.clone().into_value()),
        ("REF_FREQUENCY", Double(header.freq_hz[0])),
        ("MEAS_FREQ_REF", Int(TOPOCENTRIC)),
        ("NET_SIDEBAND", Int(1)),
        ("TOTAL_BANDWIDTH", Double(channels as f64 * header.channel_width_hz)),
    ];
    let widths = vec![header.channel_width_hz; channels].into_value();
    cells.extend(["CHAN_WIDTH", "EFFECTIVE_BW", "RESOLUTION"].map(|column| (column, widths.clone())));
    cells
}
