use std::fs;

use spinflip_radio::layout::Origin;

use super::*;

const SHARED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../../shared");

/// Reads `target` among files written to a new folder.
fn read_among(target: &str, files: &[(&str, &str)]) -> Result<Layout, FormatError> {
    let folder = tempfile::tempdir().unwrap();
    for (name, text) in files {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
    read(&folder.path().join(target))
}

fn read_text(text: &str) -> Result<Layout, FormatError> {
    read_among("array.txt", &[("array.txt", text)])
}

#[test]
fn local_tables_agree_however_they_are_written() {
    for text in [
        "0 0\n30.5 40\n",
        "A 0 0 0\nB 30.5 40 0\n",
        "1,0,0,0\n2,30.5,40,0\n",
        "# x y z\n0 0 0\n30.5 40 0\n",
        "My array\r\n\r\nNorth [km];East [km]\r\n0;0\r\n0,04;0,0305\r\n",
    ] {
        let layout = read_text(text).unwrap();
        assert_eq!((layout.stations[1].enu_m, layout.origin), ([30.5, 40.0, 0.0], Origin::ska_low()), "{text}");
    }
}

#[test]
fn positions_on_the_earth_become_local() {
    // On the equator at longitude 0, y is east and z is north, and 0.001° is 111.319 m.
    let geodetic = read_text("name,lat,lon,rotation\nA,0,-0.001,0\nB,0,0.001,137.5\n").unwrap();
    assert_eq!((geodetic.stations[1].name.as_str(), geodetic.stations[1].rotation_deg), ("B", 137.5));
    let site = ("position.txt", "0 0");
    for layout in [
        geodetic,
        read_text("6378137 -111.319 0\n6378137 111.319 0\n").unwrap(),
        read_among("", &[site, ("layout_wgs84.txt", "0 0\n0.001 0\n")]).unwrap(),
        read_among("", &[site, ("layout_ecef.txt", "6378137 0 0\n6378137 111.319 0\n")]).unwrap(),
    ] {
        let [east, north, up] = layout.stations[1].enu_m;
        assert!((east - 111.319).hypot(north).hypot(up) < 2e-3 && layout.origin.site.latitude_deg().abs() < 1e-9);
    }
}

#[test]
fn a_telescope_folder_has_a_site_kinds_of_station_and_tiles() {
    let mut files = vec![
        ("position.txt", "6.87, 52.9, 50\n"),
        ("layout.txt", "0,0\n100,0\n0,100\n"),
        ("station1/layout.txt", "-5 0\n5 0\n"),
        ("station1/tile/layout.txt", "0 -1\n0 1\n"),
        ("station0/layout.txt", "0 0 0\n"),
    ];
    assert!(read_among("", &files).unwrap_err().to_string().contains("3 stations"));
    files.push(("station_type_map.txt", "1\n0\n1\n"));
    let layout = read_among("", &files).unwrap();
    assert_eq!((layout.origin.site.latitude_deg(), layout.origin.height_m), (52.9, 50.0));
    assert_eq!(layout.elements_m.iter().map(Vec::len).collect::<Vec<_>>(), [4, 1, 4]);
    assert_eq!(layout.elements_m[2][1], [-5.0, 1.0, 0.0]);
    assert!(read_among("", &files[1..]).unwrap_err().to_string().contains("position.txt"));
}

#[test]
fn faults_are_named() {
    for (text, cause) in [
        ("0 0 0\n50 x 0\n90 0 0\n", "line 2, column 2"),
        ("x 0 0\n50 0 0\n90 0 0\n", "line 1, column 1"),
        ("0 0 0\n50 0 0\n90 0\n70 0 0\n", "line 3"),
        ("116.76 -26.82\n116.77 -26.83\n", "within 1 m"),
        ("lon,lat\n-26,116\n-27,117\n", "line 2"),
        ("name,east,north\nA,0,0\nA,9,9\n", "also called"),
        ("east [ft],north [ft]\n0,0\n9,9\n", "`ft`"),
        ("0 0 0\n", "from 2 to"),
    ] {
        let message = read_text(text).unwrap_err().to_string();
        assert!(message.contains("array.txt") && message.contains(cause), "{message}");
    }
}

#[test]
#[ignore = "reads ../shared"]
fn published_layouts_load_and_agree() {
    let load = |name: &str| read(&Path::new(SHARED).join("data/interferometer/layout").join(name)).unwrap();
    let model = load("ska_low_aastar.tm");
    assert_eq!((model.stations.len(), model.origin.site), (307, Origin::ska_low().site));
    assert_eq!((model.elements_m[0].len(), model.elements_m[0][0]), (256, [-15.36, -5.266, 0.025]));
    assert!((model.diameter_m.unwrap() - 38.0).abs() < 1.0);
    assert_eq!(load("sdc3_station_vogel.txt").stations.len(), 256);
    let points = read(&Path::new(SHARED).join("reference/interferometer/points/layout_enu.txt")).unwrap();
    assert_eq!((points.stations.len(), points.stations[0].enu_m), (31, model.stations[0].enu_m));

    let (local, surveyed) = (load("ska_low_aa4_enu.txt"), load("low_array_coords.dat"));
    assert_eq!((local.stations.len(), surveyed.stations.len()), (512, 512));
    assert_eq!((surveyed.stations[2].name.as_str(), surveyed.stations[2].rotation_deg), ("C3", 137.5));
    let ecef_m = |layout: &Layout, index: usize| -> [f64; 3] {
        let offset = layout.origin.enu_to_ecef_offset(layout.stations[index].enu_m);
        std::array::from_fn(|axis| layout.origin.ecef_m()[axis] + offset[axis])
    };
    for place in (0..512).map(|index| ecef_m(&local, index)) {
        let is_near = |index| ecef_m(&surveyed, index).iter().zip(place).all(|(a, b)| (a - b).abs() < 0.1);
        assert!((0..512).any(is_near), "{place:?}");
    }
}
