use ndarray::Array3;

use super::*;

#[test]
fn images_and_tables_round_trip_and_truncation_is_reported() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("file.fits");
    let header = Header::new().with_text("OBJECT", "it's\nö").with_number("CDELT1", -0.1).with_integer("NSIDE", 2);
    write_table(&path, &header, &[("A", &[1.0, 2.0]), ("B", &[0.1, 0.2])]).unwrap();
    let file = FitsFile::open(&path).unwrap();
    let table = file.first_table().unwrap();
    assert_eq!(
        (table.column_names().unwrap(), table.column(1).unwrap()),
        (vec!["A".into(), "B".into()], vec![0.1, 0.2])
    );
    assert_eq!(table.header().text("OBJECT"), Some("it's??"));
    assert!(file.first_image().is_err() && table.column(2).is_err());

    let pixels = Array3::from_shape_fn((2, 30, 40), |(a, b, c)| (100 * a + b) as f64 + 0.1 * c as f64).into_dyn();
    write_image(&path, &header, pixels.view(), Precision::Double).unwrap();
    let file = FitsFile::open(&path).unwrap();
    let unit = file.first_image().unwrap();
    assert_eq!(unit.image().unwrap(), pixels);
    assert_eq!(unit.plane(1).unwrap().into_dyn(), pixels.index_axis(ndarray::Axis(0), 1));
    assert!(unit.plane(2).is_err());
    assert_eq!(["NAXIS1", "CDELT1", "NSIDE"].map(|key| unit.require_number(key).unwrap()), [40.0, -0.1, 2.0]);

    std::fs::write(&path, &std::fs::read(&path).unwrap()[..4000]).unwrap();
    assert!(FitsFile::open(&path).err().unwrap().to_string().contains("truncated"));
}

/// A primary header and one extension, from their cards as `KEY=VALUE`.
fn with_extension(cards: &str, data: &[u8]) -> Result<FitsFile, FormatError> {
    let header = |cards: &str| {
        let card = |(key, value)| format!("{:80}", format!("{key:8}= {value}"));
        format!(
            "{:2880}",
            cards.split(' ').filter_map(|card| card.split_once('=')).map(card).collect::<String>() + "END"
        )
    };
    let text = header("SIMPLE=T BITPIX=8 NAXIS=0") + &header(cards);
    let (file, latin1) = (tempfile::NamedTempFile::new().unwrap(), text.chars().map(|c| c as u8));
    std::fs::write(&file, latin1.chain(data.iter().copied()).collect::<Vec<_>>()).unwrap();
    FitsFile::open(file.path())
}

#[test]
fn an_aips_table_with_an_accent_is_read_and_its_null_is_nan() {
    let cards = "XTENSION='A3DTABLE' BITPIX=8 NAXIS=2 NAXIS1=2 NAXIS2=2 PCOUNT=0 TFIELDS=1 TFORM1='I' TNULL1=-1 \
                 TSCAL1=0.5 TZERO1=3 OBSERVER='Ångström'";
    let column = with_extension(cards, &[0, 4, 255, 255]).unwrap().first_table().unwrap().column(0).unwrap();
    assert!(column[0] == 5.0 && column[1].is_nan(), "{column:?}");
    let error = with_extension(&cards.replace("NAXIS=2", "NAXIS=2000000000"), &[]).err().unwrap();
    assert!(error.to_string().contains("keyword NAXIS"), "{error}");
}

#[test]
fn a_compressed_image_needs_all_its_tiles_and_blocks_of_some_length() {
    let cards = "XTENSION='BINTABLE' BITPIX=8 NAXIS=2 NAXIS1=8 NAXIS2=1 PCOUNT=5 TFIELDS=1 TTYPE1='COMPRESSED_DATA' \
                 TFORM1='1PB' ZIMAGE=T ZCMPTYPE='RICE_1' ZBITPIX=32 ZNAXIS=2 ZNAXIS1=3 ZNAXIS2=1 ZVAL1=32";
    let pixels = |cards: &str| with_extension(cards, &[0, 0, 0, 5, 0, 0, 0, 0, 0, 0, 0, 7, 0])?.first_image()?.image();
    assert_eq!(pixels(cards).unwrap().as_slice().unwrap(), [7.0; 3]);
    for (old, new, named) in [("ZNAXIS2=1", "ZNAXIS2=2", "2 tiles"), ("ZVAL1=32", "ZVAL1=0", "ZVAL1")] {
        assert!(pixels(&cards.replace(old, new)).unwrap_err().to_string().contains(named));
    }
}
