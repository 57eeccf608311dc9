use std::sync::Arc;

use ndarray::{Array2, Array3};
use num_complex::Complex64;
use proptest::prelude::*;
use spinflip_radio::beam::{Beam, BeamMap};
use spinflip_radio::cube::{Cube, Field, Grid, ImageWindow, Metadata};

use super::*;
use crate::hdf5::Hdf5Writer;

fn sample(beam: Option<Beam>) -> Cube {
    let field = Field { pixels: 16, pixel_rad: 0.25_f64.to_radians() };
    let grid = Grid::ring(vec![150e6, 150.2e6, 150.6e6], 1.8e5, field, 20.0, 60.0).unwrap();
    let data = Array2::from_shape_fn(grid.shape(), |(row, column)| Complex64::new(row as f64, 0.1 + column as f64));
    let window = Some(ImageWindow { name: "tukey".into(), parameter: Some(0.2), circular: true });
    let metadata =
        Metadata { ra_deg: 3.0, dec_deg: -30.0, integration_s: Some(10.0), total_time_s: None, beam, window };
    let weights = data.mapv(|value| value.im + value.re);
    Cube::new(grid, data, Some(weights), metadata).unwrap()
}

#[test]
fn a_cube_round_trips_with_its_beam_and_window() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("cube.h5");
    let map = BeamMap::new(Array3::from_shape_fn((1, 3, 4), |(_, a, b)| (a + b) as f64), vec![1e8], 0.01, [1.0, 2.0]);
    for beam in [None, Some(Beam::None), Some(Beam::SKA_LOW), Some(Beam::Map(Arc::new(map.unwrap())))] {
        let cube = sample(beam);
        write_cube(&path, &cube).unwrap();
        assert_eq!(read_cube(&path).unwrap(), cube.full_plane().unwrap());
    }
}

#[test]
fn a_newer_format_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("cube.h5");
    let file = Hdf5Writer::create(&path).unwrap();
    file.group("/", &[(FORMAT_KEY, 2.into())]).unwrap();
    file.group("/ft_cube", &[]).unwrap();
    file.finish().unwrap();
    assert!(read_cube(&path).unwrap_err().to_string().contains("has format 2"));
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 48, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..Default::default() })]

    #[test]
    fn a_truncated_cube_is_an_error_and_a_corrupted_one_no_panic(kept in 0.0..0.99, byte: u8) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("cube.h5");
        write_cube(&path, &sample(None)).unwrap();
        let mut bytes = std::fs::read(&path).unwrap();
        let place = (kept * bytes.len() as f64) as usize;
        std::fs::write(&path, &bytes[..place]).unwrap();
        prop_assert!(read_cube(&path).unwrap_err().to_string().contains("cube.h5"));
        bytes[place] = byte;
        std::fs::write(&path, &bytes).unwrap();
        prop_assert!(read_cube(&path).err().is_none_or(|error| error.to_string().contains("cube.h5")));
    }
}
