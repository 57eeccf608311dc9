use ndarray::{Array2, Array4};
use spinflip_radio::image::{Image, Unit};

use super::*;
use crate::fits::{Header, Precision, write_image};

#[test]
fn images_of_even_and_odd_size_round_trip() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("image.fits");
    for side in [6, 7] {
        let images = [150e6, 150.5e6].map(|freq_hz| Image {
            pixels: Array2::from_shape_fn((side, side), |(row, column)| freq_hz + (10 * row + column) as f64),
            unit: Unit::Kelvin,
            pixel_rad: 0.25_f64.to_radians(),
            ra_deg: 10.0,
            dec_deg: -27.0,
            freq_hz,
            channel_width_hz: 0.5e6,
            visibility_count: Some(100.0),
        });
        write_images(&path, &images).unwrap();
        assert_eq!(read_images(&path).unwrap(), images);
    }
}

#[test]
fn an_oblong_mirrored_cube_with_stokes_before_frequency_is_put_in_order() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("image.fits");
    let mut pixels = Array4::zeros((3, 2, 6, 10));
    // One pixel east and two north of the reference pixel, in the last channel; the second Stokes plane is a decoy.
    pixels[[2, 0, 5, 5]] = 4.0;
    pixels[[2, 1, 3, 4]] = 9.0;
    // With no CRPIX4, CRVAL4 is one channel before the first.
    let numbers =
        [("CDELT1", 0.1), ("CDELT2", 0.1), ("CRPIX1", 5.0), ("CRPIX2", 4.0), ("CRVAL4", 139.5), ("CDELT4", 0.5)];
    let texts = [("CTYPE3", "STOKES"), ("CTYPE4", "FREQ"), ("CUNIT4", "MHz"), ("BUNIT", "mK")];
    let header = numbers.iter().fold(Header::new(), |header, (key, value)| header.with_number(key, *value));
    let header = texts.iter().fold(header, |header, (key, value)| header.with_text(key, value));
    write_image(&path, &header, pixels.view().into_dyn(), Precision::Single).unwrap();
    let images = read_images(&path).unwrap();
    assert_eq!((images.len(), images[2].freq_hz, images[2].pixels.dim()), (3, 141e6, (6, 6)));
    assert_eq!((images[2].pixels[[5, 2]], images[2].pixels.sum()), (4e-3, 4e-3));

    let header = Header::new().with_number("CDELT1", 0.1).with_number("CDELT2", 0.1);
    let header = header.with_text("CTYPE3", "TIME").with_text("CTYPE4", "FREQ");
    write_image(&path, &header, pixels.view().into_dyn(), Precision::Single).unwrap();
    assert!(read_images(&path).unwrap_err().to_string().contains("CTYPE3"));
}

#[test]
fn steps_come_from_pc_or_cd_and_other_geometries_are_refused() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let read = |numbers: &[(&str, f64)], texts: &[(&str, &str)]| {
        // The first of two cards of one keyword counts.
        let header = numbers.iter().fold(Header::new(), |header, (key, value)| header.with_number(key, *value));
        let header = texts.iter().fold(header, |header, (key, value)| header.with_text(key, value)).with_world_axes(&[
            ("RA---SIN", "deg", [3.0, 0.0, 1.0]),
            ("DEC--SIN", "deg", [3.0, -30.0, 1.0]),
            ("FREQ", "Hz", [1.0, 1e8, 1.0]),
        ]);
        let pixels = Array4::from_shape_fn((1, 2, 4, 4), |(.., column)| column as f64).into_dyn();
        write_image(file.path(), &header, pixels.view(), Precision::Single).unwrap();
        read_images(file.path()).map_err(|error| error.to_string())
    };
    for [x, y, z] in [["CDELT1", "CDELT2", "CDELT3"], ["PC1_1", "PC2_2", "PC03_03"], ["CD1_1", "CD2_2", "CD3_3"]] {
        let image = read(&[(x, -0.25), (y, 0.25), (z, 1e5)], &[]).unwrap().remove(1);
        assert_eq!((image.pixel_rad, image.freq_hz, image.pixels[[0, 3]]), (0.25_f64.to_radians(), 1.001e8, 3.0));
    }
    for cards in [&[("CROTA2", 0.5)][..], &[("PC1_2", 0.5)], &[("CD1_1", 1.0), ("CD2_1", 0.5), ("CD2_2", 1.0)]] {
        assert!(read(cards, &[]).unwrap_err().contains("rotated"));
    }
    let others = [("CTYPE1", "GLON-SIN"), ("CTYPE1", "RA---CAR"), ("RADESYS", "FK4"), ("RADESYS", "GAPPT")];
    for card in [("CTYPE1", "DEC--SIN"), ("CUNIT2", "furlong"), ("CTYPE3", "FREQ-LOG")].into_iter().chain(others) {
        assert!(read(&[], &[card]).unwrap_err().contains(card.0));
    }
    assert!(read(&[], &[("RADESYS", ""), ("EQUINOX", "B1950")]).unwrap_err().contains("J2000"));
    assert!(read(&[("LONPOLE", 90.0)], &[]).unwrap_err().contains("rotated"));
    assert!(read(&[("PV2_2", 2.0)], &[]).unwrap_err().contains("slanted"));
    // At the corner, TAN is 0.004 of a 1° pixel from SIN, and 0.4 of a 10° one.
    let tangent = |step: f64| read(&[("CDELT1", -step), ("CDELT2", step)], &[("CTYPE1", "RA---TAN")]);
    assert!(tangent(1.0).is_ok() && tangent(10.0).unwrap_err().contains("TAN"));
    let in_arcmin = read(&[], &[("CUNIT1", "arcmin"), ("CUNIT2", "arcmin")]).unwrap().remove(0);
    assert!((in_arcmin.dec_deg + 0.5).abs() + (in_arcmin.pixel_rad.to_degrees() - 1.0 / 60.0).abs() < 1e-12);
    assert!(read(&[], &[("CTYPE3", "FREQ-LSR")]).is_ok());
}
