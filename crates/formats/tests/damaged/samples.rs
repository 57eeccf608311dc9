//! A small, sound file of each format, with its reader.

use std::io::Write;
use std::path::Path;

use ndarray::{Array2, Array3};
use num_complex::{Complex32, Complex64};
use spinflip_formats::fits::{self, Header, Precision};
use spinflip_formats::lightcone::LightConeFile;
use spinflip_formats::visibility::{Extent, Format, VisibilityReader, VisibilityWriter};
use spinflip_formats::{FormatError, catalogue, cube, feko, healpix, image, layout, npy, spectra};
use spinflip_radio::coords::RaDec;
use spinflip_radio::cube::{Cube, Field, Grid, Metadata};
use spinflip_radio::layout::{Layout, Origin};
use spinflip_radio::sky_map::{PixelOrder, SkyFrame, SkyMap};
use spinflip_radio::time::Utc;
use spinflip_radio::visibility::{self, Block, Row};

type Outcome = Result<(), FormatError>;
type Reader = fn(&Path) -> Outcome;

pub struct Sample {
    pub name: String,
    pub bytes: Vec<u8>,
    pub read: Reader,
}

const BEAM: Reader = |path| feko::read(path).map(drop);
const CATALOGUE: Reader = |path| catalogue::read(path).map(drop);
const CUBE: Reader = |path| cube::read_cube(path).map(drop);
const IMAGE: Reader = |path| image::read_images(path).map(drop);
const IMAGE_AND_BEAM: Reader = |path| IMAGE(path).and(image::read_beam(path).map(drop));
const LAYOUT: Reader = |path| layout::read(path).map(drop);
const LIGHT_CONE: Reader = |path| LightConeFile::open(path)?.brightness_mk().map(drop);
const RESTORED: Reader = |path| image::read_restored(path, 1 << 29).map(drop);
const SKY_MAP: Reader = |path| healpix::read(path, Some(SkyFrame::Galactic)).map(drop);
const SPECTRA: Reader = |path| spectra::read_spectra(path).map(drop);
const TEMPLATE: Reader = |path| spectra::read_whole_template(path).map(drop);
const VISIBILITIES: Reader = |path| VisibilityReader::open(path)?.try_for_each(|block| block.map(drop));

pub fn texts() -> Vec<Sample> {
    let cells =
        |line: fn(u32, u32) -> String| (0..12).map(|cell| line(cell / 4, 50 + cell % 4) + "\n").collect::<String>();
    let long = cells(|time, freq| format!("{time},{freq},4000.5,1"));
    let dated = cells(|time, freq| format!("2019-10-01 0{time}:30:00;{freq};4000,5"));
    let edges = cells(|night, freq| {
        format!("freq {freq} tantenna 4858.5 K skymodel 4857.2 K wt 1 2016:25{night}:22:09:16 538")
    });
    let azimuths = "az 0 1.0 2.0 3.0\naz 90 1.0 2.0 3.0\naz 180 1.0 2.0 3.0\naz 270 1.0 2.0 3.0\n";
    let yaml = "one:\n- ra: 15\n  dec: -0.5\n  comp_type:\n    gaussian: {maj: 64, min: 32, pa: 0}\n  flux_type:\n    \
                list:\n    - {freq: 2.0e8, i: 2}\n    - {freq: 1.0e8, i: 3}\n";
    let wsclean = "Format = Name, Type, Ra, Dec, I, SpectralIndex, LogarithmicSI, ReferenceFrequency='2e8', MajorAxis, \
                   MinorAxis, Orientation\ns0,GAUSSIAN,01:00:00,-00.30.00.0,2,[-0.8,0.1],true,,64,32,0\n";
    let votable = r#"<VOTABLE><TABLE><FIELD name="RAJ2000" unit="deg"/><FIELD name="DEJ2000"/><FIELD name="S_200"/>
        <FIELD name="alpha"/><DATA><TABLEDATA><TR><TD>15</TD><TD>-1</TD><TD>2</TD><TD>-0.8</TD></TR></TABLEDATA></DATA>
        </TABLE></VOTABLE>"#;
    let texts = [
        ("long.csv", format!("time_min,freq_mhz,temperature_k,weight\n{long}"), SPECTRA),
        ("dated.csv", format!("Night 1\nUTC;Frequency [MHz];T [K]\n{dated}"), SPECTRA),
        ("wide.csv", "time_min,50,51,52\n0,9.5,8.5,7.5\n20,9.6,8.6,7.6\n".into(), SPECTRA),
        ("edges.txt", edges, SPECTRA),
        ("template.csv", format!("time_min,freq_mhz,template_k,region\n{long}"), TEMPLATE),
        ("feko.txt", format!("#FREQUENCY 50 MHz\n{azimuths}#FREQUENCY 100 MHz\n{azimuths}"), BEAM),
        ("beam.csv", "freq_mhz,elevation_deg,gain\n50,0,0.1\n50,90,2\n100,0,0.1\n100,90,2\n".into(), BEAM),
        ("sky.osm", "15 -0.5 2 0 0 0 2e8 -0.8 0 64 32 0\n16 -1.5 3\n".into(), CATALOGUE),
        (
            "sky.csv",
            "ra_deg,dec_deg,flux_jy,ref_freq_hz,alpha\n15,-0.5,2,2e8,-0.8\n16,-1,3,2e8,-0.7\n".into(),
            CATALOGUE,
        ),
        ("sky.yaml", yaml.into(), CATALOGUE),
        ("sky.txt", wsclean.into(), CATALOGUE),
        ("sky.vot", votable.into(), CATALOGUE),
        ("enu.txt", "# east north up\n0 0 0\n100 20 1\n-50 300 2\n".into(), LAYOUT),
        ("wgs84.csv", "name,lon,lat,height\na,116.76,-26.82,360\nb,116.77,-26.83,361\n".into(), LAYOUT),
    ];
    texts.into_iter().map(|(name, text, read)| Sample { name: name.into(), bytes: text.into(), read }).collect()
}

pub fn binaries() -> Vec<Sample> {
    let sky_map = SkyMap::new(PixelOrder::Ring, SkyFrame::Galactic, vec![300.0; 48]).unwrap();
    let sources: [(_, &[f64]); 4] = [("RAJ2000", &[15.0]), ("DEJ2000", &[-1.0]), ("S_200", &[2.0]), ("alpha", &[-0.8])];
    let picture = written("image.fits", IMAGE_AND_BEAM, |path| write_image(path, Header::new()));
    let mut zipper = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    zipper.write_all(&picture.bytes).unwrap();
    vec![
        Sample { name: "image.fits.gz".into(), bytes: zipper.finish().unwrap(), read: IMAGE },
        picture,
        restored_image(),
        written("map.fits", SKY_MAP, |path| healpix::write(path, &sky_map, "T")),
        written("sky.fits", CATALOGUE, |path| fits::write_table(path, &Header::new(), &sources)),
        written("box.npy", |path| npy::read(path).map(drop), |path| npy::write(path, &Array3::<f32>::ones((2, 3, 4)))),
        written("cube.h5", CUBE, write_cube),
        written("vis.uvh5", VISIBILITIES, |path| write_visibilities(path, Format::Uvh5)),
        written("vis.uvfits", VISIBILITIES, |path| write_visibilities(path, Format::Uvfits)),
    ]
}

/// Files from PyTables, h5py, pyuvdata, WSClean and others, which use parts of the formats that our writers do not.
pub fn shared(folder: &Path) -> Vec<Sample> {
    let files = [
        ("reference/21cmfast/lightcone_tiny.h5", LIGHT_CONE),
        ("reference/ps_eor/fits/cube_trim_before.h5", CUBE),
        ("reference/ps_eor/fits/sim-0003-dirty.fits", IMAGE),
        ("data/interferometer/images/lofar_wsclean_image_cutout.fits", RESTORED),
        ("data/interferometer/vis/hera_2458098.uvh5", VISIBILITIES),
        ("data/interferometer/vis/sdc3_0000.uvfits", VISIBILITIES),
        ("data/interferometer/sky/hyperdrive_lobes_columns.fits", CATALOGUE),
    ];
    let sample = |(path, read): (&str, Reader)| {
        let (name, bytes) = (path.rsplit('/').next().unwrap().into(), std::fs::read(folder.join(path)).unwrap());
        Sample { name, bytes, read }
    };
    files.into_iter().map(sample).collect()
}

fn written(name: &str, read: Reader, write: impl FnOnce(&Path) -> Outcome) -> Sample {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join(name);
    write(&path).unwrap();
    Sample { name: name.into(), bytes: std::fs::read(path).unwrap(), read }
}

/// A rotated image, followed by CASA's table of a beam for each channel.
fn restored_image() -> Sample {
    let numbers = [("BMAJ", 0.3), ("BMIN", 0.2), ("BPA", 10.0), ("PC1_2", 0.1), ("PV2_1", 0.1), ("LONPOLE", 170.0)];
    let header = numbers.iter().fold(Header::new(), |header, &(keyword, value)| header.with_number(keyword, value));
    let mut sample = written("restored.fits", RESTORED, |path| write_image(path, header.with_text("BUNIT", "Jy/beam")));
    let beams: [(_, &[f64]); 5] =
        [("BMAJ", &[900.0; 2]), ("BMIN", &[700.0; 2]), ("BPA", &[5.0; 2]), ("CHAN", &[0.0, 1.0]), ("POL", &[0.0; 2])];
    let name = Header::new().with_text("EXTNAME", "BEAMS");
    // The table's file starts with one record of primary header.
    sample.bytes.extend(&written("beams.fits", RESTORED, |path| fits::write_table(path, &name, &beams)).bytes[2880..]);
    sample
}

fn write_image(path: &Path, header: Header) -> Outcome {
    let axes = [
        ("RA---SIN", "deg", [4.0, 0.0, -0.1]),
        ("DEC--SIN", "deg", [4.0, -30.0, 0.1]),
        ("FREQ", "Hz", [1.0, 1e8, 1e5]),
    ];
    let pixels = Array3::<f32>::ones((2, 6, 6)).into_dyn();
    fits::write_image(path, &header.with_world_axes(&axes), pixels.view(), Precision::Single)
}

fn write_cube(path: &Path) -> Outcome {
    let field = Field { pixels: 16, pixel_rad: 0.25_f64.to_radians() };
    let grid = Grid::ring(vec![150e6, 150.2e6], 2e5, field, 20.0, 35.0).unwrap();
    let (data, weights) = (Array2::from_elem(grid.shape(), Complex64::ONE), Array2::ones(grid.shape()));
    cube::write_cube(path, &Cube::new(grid, data, Some(weights), Metadata::default()).unwrap())
}

fn write_visibilities(path: &Path, format: Format) -> Outcome {
    let header = visibility::Header {
        layout: Layout::from_enu("test", Origin::ska_low(), [[0.0; 3], [100.0, 0.0, 0.0], [0.0, 50.0, 1.0]]),
        object: "field".into(),
        phase_centre: Some(RaDec { ra_rad: 0.1, dec_rad: -0.5 }),
        freq_hz: vec![1e8, 1.001e8],
        channel_width_hz: 1e5,
        calibrated: true,
        ut1_minus_utc_s: 0.0,
    };
    let time = Utc::from_mjd(59_478.6).unwrap();
    let rows =
        [[0, 1], [0, 2], [1, 2]].map(|stations| Row { time, integration_s: 10.0, stations, uvw_m: [30.0, 20.0, 1.0] });
    let mut writer = VisibilityWriter::create(path, format, &header, Extent { rows: 3, start: time })?;
    writer.write(&Block::new(rows.into(), Array2::from_elem((3, 2), Complex32::ONE), Array2::ones((3, 2))))?;
    writer.finish()
}
