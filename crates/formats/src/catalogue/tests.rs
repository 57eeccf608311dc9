use super::*;
use crate::fits::{Header, write_table};

const SHARED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../shared");
const WSCLEAN: &str = "Format = Name, Type, Ra, Dec, I, SpectralIndex, LogarithmicSI, ReferenceFrequency='2e8', \
                       MajorAxis, MinorAxis, Orientation\n";
const YAML: &str = "one:\n- ra: 15\n  dec: -0.5\n  comp_type:\n    gaussian: {maj: 6480, min: 6480, pa: 0}\n  \
                    flux_type:\n    power_law:\n      si: -0.8\n      fd: {freq: 2.0e8, i: 2, q: 1}\n";

fn read_text(text: &str) -> Result<Catalogue, FormatError> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("sky.txt");
    std::fs::write(&path, text).unwrap();
    read(&path)
}

fn read_fits(columns: &[(&str, f64)]) -> Catalogue {
    let file = tempfile::NamedTempFile::new().unwrap();
    let columns: Vec<_> = columns.iter().map(|(name, value)| (*name, std::slice::from_ref(value))).collect();
    write_table(file.path(), &Header::new(), &columns).unwrap();
    read(file.path()).unwrap()
}

fn votable(cells: &str) -> String {
    let fields =
        [("RAJ2000", "deg"), ("DEJ2000", "deg"), ("S_200", "mJy"), ("alpha", ""), ("a", "arcmin"), ("b", "deg")]
            .map(|(name, unit)| format!(r#"<FIELD name="{name}" unit="{unit}"/>"#));
    let (fields, cells) = (fields.concat(), cells.replace(' ', "</TD><TD>"));
    format!("<VOTABLE><TABLE>{fields}<DATA><TABLEDATA>\n<TR><TD>{cells}</TD></TR></TABLEDATA></DATA></TABLE></VOTABLE>")
}

/// The position, the flux at `freq_hz` and the shape, with angles in degrees.
fn facts(source: &Source, freq_hz: f64) -> [f64; 6] {
    let shape = source.shape.map_or([0.0; 3], |shape| [shape.major_rad, shape.minor_rad, shape.position_angle_rad]);
    let ([major, minor, angle], position) = (shape.map(f64::to_degrees), source.position);
    [position.ra_rad.to_degrees(), position.dec_rad.to_degrees(), source.spectrum.flux_jy(freq_hz), major, minor, angle]
}

#[track_caller]
fn assert_source(source: &Source, freq_hz: f64, expected: &[f64]) {
    let found = facts(source, freq_hz);
    assert!(found.iter().zip(expected).all(|(a, b)| (a - b).abs() < 1e-6), "{found:?} is not {expected:?}");
}

#[test]
fn positions_may_be_sexagesimal() {
    let table = |headings: &str, position: &str| read_text(&format!("{headings};S_200;alpha\n{position};2;-0,8\n"));
    for (headings, position) in [
        ("RA (J2000);Dec (J2000)", "01:00:00,0;-00:30:00"),
        ("RA [h:m:s];Dec [d:m:s]", "01 00 00;−00 30 00"),
        ("RA;Dec", "01h 00m 00s;-0°30′00″"),
        ("ra_deg;dec_deg", "15:00:00;-0d30m00s"),
    ] {
        assert_source(&table(headings, position).unwrap().sources[0], 2e8, &[15.0, -0.5, 2.0]);
    }
    for separator in ["\t", ",", "|"] {
        let text = "RAJ2000;DEJ2000;S_200;alpha\n01 00 00.0;-00 30 00;2;-0.8\n".replace(';', separator);
        assert_source(&read_text(&text).unwrap().sources[0], 2e8, &[15.0, -0.5, 2.0]);
    }
    let unsigned = read_text("RAJ2000,DEJ2000,S_200,alpha\n01 00 00,30 30 00,2,-0.8\n").unwrap();
    assert_source(&unsigned.sources[0], 2e8, &[15.0, 30.5, 2.0]);
    let mixed = table("RA;Dec", "01:00:00;-00:30:00;2;-0,8\n15,5;-00:30:00").unwrap_err().to_string();
    assert!(mixed.contains("line 3: expected an angle such as `01:00:00`, found `15,5`"), "{mixed}");
}

#[test]
fn a_round_gaussian_is_the_same_in_every_format() {
    let texts = [
        "15 -0.5 2 0 0 0 2e8 -0.8 0 6480 6480 0\n",
        "# An older sky\n15, -0.5, 2, 0, 0, 0, 2e8, -0.8, 6480, 6480, 0\n",
        "ra_deg,dec_deg,flux_jy,ref_freq_hz,alpha,major_arcsec,minor_arcsec,pa_deg\n15,-0.5,2,2e8,-0.8,6480,6480,0\n",
        "Dec;RA;Flux [mJy];Freq [MHz];Spectral index;Major [deg];Minor [deg]\n-0,5;15;2000;200;-0,8;1,8;1,8\n",
        "RA,DEC,MOD_TYPE,NORM_COMP_PL,ALPHA_PL,MAJOR_DC,MINOR_DC,PA_DC\n15,-0.5,pl,2,-0.8,1.8,1.8,0\n",
        &format!("{WSCLEAN}s0,GAUSSIAN,01:00:00,-00.30.00.0,2,[-0.8],true,,6480,6480,0\n"),
        YAML,
        &YAML.replace("gaussian", "Gaussian").replace("ra:", "RA:"),
        r#"{"one": [{"ra": 15, "dec": -0.5, "comp_type": {"gaussian": {"maj": 6480, "min": 6480, "pa": 0}},
            "flux_type": {"power_law": {"si": -0.8, "fd": {"freq": 2e8, "i": 2}}}}]}"#,
        &votable("15 -0.5 2000 -0.8 108 1.8"),
    ];
    let place = [("RAJ2000", 15.0), ("DEJ2000", -0.5), ("alpha", -0.8)];
    let tables: [&[_]; 2] = [
        &[("S_200", 2.0), ("a", 6480.0), ("b", 6480.0), ("pa", 0.0)],
        &[
            ("int_flux_fit_200", 2.0),
            ("a_wide", 8100.0),
            ("b_wide", 8100.0),
            ("psf_a_wide", 4860.0),
            ("psf_b_wide", 4860.0),
        ],
    ];
    let from_fits = tables.map(|columns| read_fits(&[&place, columns].concat()));
    for catalogue in texts.map(|text| read_text(text).unwrap()).iter().chain(&from_fits) {
        assert_eq!((catalogue.sources.len(), catalogue.dropped), (1, 0));
        assert_source(&catalogue.sources[0], 1e8, &[15.0, -0.5, 2.0 * 0.5f64.powf(-0.8), 1.8, 1.8, 0.0]);
    }
}

#[test]
fn a_catalogue_with_no_source_left_is_refused() {
    let error = read_text("ra,dec,S_200,alpha\n0,0,2,\n1,1,3,\n").unwrap_err();
    assert!(error.to_string().contains("every source"), "{error}");
}

#[test]
fn each_kind_of_spectrum_follows_its_own_formula() {
    let wsclean = |rest: &str| format!("{WSCLEAN}s0,POINT,00:00:00,00.00.00,2,{rest},2e8,,,\n");
    let curved_jy = 2.0 * 0.5f64.powf(-0.8 + 0.2 * 0.5f64.ln());
    for (text, flux_jy) in [
        (wsclean("[-0.8,0.2],true"), 2.0 * 0.5f64.powf(-0.8 + 0.2 * 0.5f64.log10())),
        (wsclean("[-0.8, 0.2],false"), 2.0 + 0.4 + 0.05),
        (wsclean("[],false"), 2.0),
        (YAML.replace("power_law:", "curved_power_law:\n      q: 0.2"), curved_jy),
        ("ra,dec,sp_norm,sp_alpha,csp_norm,csp_alpha,csp_beta\n0,0,,,2,-0.8,0.2\n".into(), curved_jy),
        ("ra,dec,S_200,S_50,S_0.12GHz\n0,0,1,4,\n".into(), 2.0),
        ("# ra_deg dec_deg I_200MHz_Jy alpha\n0 0 2 -1\n".into(), 4.0),
    ] {
        assert!((read_text(&text).unwrap().sources[0].spectrum.flux_jy(1e8) - flux_jy).abs() < 1e-12, "{text}");
    }
}

#[test]
fn oskar_rows_may_be_short_and_invalid_indices_are_counted() {
    let text = "1 2 3\n1 2 3 0 0 0 1e8 nan\n1 2 3 0 0 0 1e8 -999 # blank\n1 2 3 0 0 0 1e8 -1 0 7200 0 30\n1 2 4\n";
    let catalogue = read_text(text).unwrap();
    assert_eq!((catalogue.sources.len(), catalogue.dropped), (3, 2));
    assert_source(&catalogue.sources[0], 2e8, &[1.0, 2.0, 3.0, 0.0]);
    assert_source(&catalogue.sources[1], 2e8, &[1.0, 2.0, 1.5, 2.0, 0.0, 30.0]);
}

#[test]
fn a_malformed_row_is_named_with_its_cause() {
    for (text, place, cause) in [
        ("0 0 1\n0 x 1\n0 0 1\n", "line 2", "`x`"),
        ("x 0 1\n0 0 1\n0 0 1\n", "line 1", "`x`"),
        ("0 0 1\n0 0\n", "line 2", "2 cells"),
        ("0 0 1\n0 95 1\n", "line 2", "declination"),
        ("0 0 1 -0.8\n", "line 1", "Stokes Q"),
        ("0 0 1 0 0 0 150 -0.8\n", "line 1", "in Hz"),
        ("# ra dec S_150 alpha\n0 0 1 0\n0 0 1\n0 0 1 0\n", "line 3", "3 cells"),
        ("ra,dec,flux,alpha\n0,0,1,-0.8\n", "", "ref_freq_hz"),
        ("ra,dec,flux,slope\n0,0,1,-0.8\n", "`slope`", "`alpha`"),
        ("ra,dec,flux,ref_freq_hz,gamma\n0,0,1,2e8,-0.8\n", "`gamma`", "`alpha`"),
        (&format!("{WSCLEAN}s0,POINT,01:00:00,-30.5,2,[],true,,,,\n"), "line 2", "`-30.5`"),
        (&YAML.replace("-0.8", "steep"), "line 8", "`steep`"),
        (&YAML.replace("gaussian", "shapelet"), "line 5", "shapelets"),
        (&YAML[..YAML.len() - 3], "line", ""),
        (&votable("15 south 2000 -0.8 0 0"), "line 2", "`south`"),
        (&votable("15 0"), "line 2", "2 cells"),
    ] {
        let message = read_text(text).unwrap_err().to_string();
        assert!(["sky.txt", place, cause].iter().all(|part| message.contains(part)), "{message}");
    }
}

#[test]
#[ignore = "reads ../shared"]
fn published_catalogues_load_with_their_values() {
    let load = |name: &str| {
        let folder = if name.contains('/') { "reference/interferometer" } else { "data/interferometer/sky" };
        let path = Path::new(SHARED).join(folder).join(name);
        assert!(is_catalogue(&path), "{name}");
        read(&path).unwrap()
    };
    let first_rows: [(&str, usize, f64, &[f64]); 11] = [
        ("ateam.osm", 10, 178e6, &[266.41683, -29.00781, 2000.0, 1.0, 1.0]),
        ("gleam_kgs_inner_4deg.osm", 814, 1e8, &[356.91968, -28.14692, 4.07069 * 2f64.powf(1.9124)]),
        ("gleam_kgs_outer_5jy.osm", 605, 2e8, &[69.27293, 29.67076, 199.53277]),
        ("gleam_kgs_15deg.fits", 10_092, 2e8, &[353.625_244_14, -41.429_767_61, 27.203_303_09]),
        (
            "sdc3_gleam_lobes_ra15_dec-5.osm",
            1009,
            150e6,
            &[15.072_442_6, -3.557_565_4, 0.190_029_4, 66.7 / 3600.0, 0.0, 141.6],
        ),
        ("gleam_50srcs.vot", 50, 2e8, &[357.914_368]),
        ("hyperdrive_eor0_100.yaml", 106, 1e8, &[0.175_870_5, -34.40055, 4.55267]),
        ("wsclean_source_list.txt", 299, 143_489_951.1, &[-100.837_833_3, 53.587_433_3, 0.024_961]),
        ("points/sources.txt", 6, 1e8, &[0.0, -30.0, 1.0]),
        ("field/truth.txt", 165, 1e8, &[0.98129, -31.00154, 6.072_678]),
        (
            "field/pybdsf_srl.fits",
            143,
            1e8,
            &[1.181_625_2, -29.375_366, 0.004_325_26, 0.033_631_41, 0.0, 133.760_611_6],
        ),
    ];
    for (name, rows, freq_hz, expected) in first_rows {
        let catalogue = load(name);
        assert_eq!(catalogue.sources.len() + catalogue.dropped, rows, "{name}");
        assert_source(&catalogue.sources[0], freq_hz, expected);
    }
    assert_eq!(load("hyperdrive_eor0_100.yaml").sources.iter().filter(|source| source.shape.is_some()).count(), 16);
    assert_source(&load("points/sources.txt").sources[1], 1e8, &[0.9, -29.6, 3.0 * 2f64.powf(0.8)]);

    let published = load("gleam_50srcs.vot");
    let total_jy: f64 = published.sources.iter().map(|source| source.spectrum.flux_jy(2e8)).sum();
    assert!(published.dropped == 18 && (total_jy - 10.965_058).abs() < 1e-6);
    assert_source(&published.sources[0], 1e8, &[357.914_368, -89.687_309, 0.271_901 * 2f64.powf(0.370_882)]);

    // These two files hold the same power laws in different columns and units.
    let (gleam, lobes) = (load("hyperdrive_gleam_columns.fits").sources, load("hyperdrive_lobes_columns.fits").sources);
    assert_eq!((gleam.len(), lobes.len()), (4, 6));
    for (source, row) in gleam.iter().zip([1, 2, 4, 5]) {
        assert_source(source, 1e8, &facts(&lobes[row], 1e8));
    }
    assert_source(&lobes[3], 150e6, &[0.0, 1.0, 2.0, 20.0, 10.0, 75.0]);
}
