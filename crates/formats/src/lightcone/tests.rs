use ndarray::{Array1, s};

use super::*;
use crate::hdf5::Hdf5Writer;

fn cells() -> Array3<f64> {
    Array3::from_shape_fn((2, 2, 6), |(i, j, slice)| (100 * i + 10 * j + slice) as f64)
}

/// Writes a light-cone with the root attributes given, in the layout of version 4 or of early version 3.
fn open(root: &[(&str, f64)], is_version_4: bool) -> Result<(LightConeFile, Array3<f32>), FormatError> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("cone.h5");
    let file = Hdf5Writer::create(&path)?;
    let group = |name: &str, numbers: &[(&str, f64)]| {
        file.group(name, &numbers.iter().map(|&(key, value)| (key, Attribute::Floats(vec![value]))).collect::<Vec<_>>())
    };
    group("/", root)?;
    group("/lightcones", &[])?;
    file.floats(BRIGHTNESS, cells().into_dyn().view(), &[])?;
    let mut names = ["/user_params", "/cosmo_params"];
    if is_version_4 {
        names = ["/InputParameters/simulation_options", "/InputParameters/cosmo_params"];
        group("/InputParameters", &[])?;
        file.floats("/InputParameters/node_redshifts", Array1::from(vec![9.2, 9.0, 8.8]).into_dyn().view(), &[])?;
        file.floats("/lightcone_distances", Array1::range(9400.0, 9418.0, 3.0).into_dyn().view(), &[])?;
    }
    group(names[0], &[("BOX_LEN", 6.0), ("HII_DIM", 2.0)])?;
    group(names[1], &[("hlittle", 0.7), ("OMm", 0.3), ("OMb", 0.05)])?;
    file.finish()?;
    let cone = LightConeFile::open(&path)?;
    cone.brightness_mk().map(|brightness| (cone, brightness))
}

#[test]
fn buffer_slices_are_left_out() {
    let (cone, brightness) = open(&[("lowz_buffer_pixels", 1.0), ("highz_buffer_pixels", 2.0)], true).unwrap();
    assert_eq!((cone.shape, cone.distances_mpc), ([2, 2, 3], vec![9403.0, 9406.0, 9409.0]));
    assert_eq!(brightness.mapv(f64::from), cells().slice(s![.., .., 1..4]));
}

#[test]
fn version_3_counts_cells_from_its_redshift() {
    let (cone, _) = open(&[("redshift", 8.8)], false).unwrap();
    assert_eq!((cone.origin_redshift, cone.distances_mpc[5], cone.h), (8.8, 15.0, 0.7));
    assert!(open(&[], false).err().unwrap().to_string().contains("`redshift`"));
}

#[test]
fn an_unfinished_run_is_refused() {
    assert!(open(&[("last_completed_node", 1.0)], true).err().unwrap().to_string().contains("after 2 of 3 redshifts"));
    assert!(open(&[("last_completed_node", 2.0)], true).is_ok());
}
