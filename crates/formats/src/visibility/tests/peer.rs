//! Files that other programs wrote, against what pyuvdata 3.2.9 reads in them.

use std::path::PathBuf;

use spinflip_radio::visibility::TangentPlane;

use super::*;

struct Expected {
    file: &'static str,
    /// Rows, channels and stations.
    shape: [usize; 3],
    /// The stations, the time and the uvw of the row two thirds of the way through.
    names: [&'static str; 2],
    mjd: f64,
    uvw_m: [f64; 3],
    last_hz: f64,
    /// The sums of the real parts, imaginary parts and weights of Stokes I, with sample `i` counted `1 + i % 7` times.
    sums: [f64; 3],
}

const EXPECTED: &[Expected] = &[
    Expected {
        file: "data/interferometer/vis/hera_2458098.uvh5",
        shape: [360, 64, 52],
        names: ["HH12", "HH24"],
        mjd: 58_097.9575219,
        uvw_m: [-7.3523, 12.6289, -0.0499],
        last_hz: 198_437_500.0,
        sums: [1.048804e+05, -2.113823e+02, 1.843080e+05],
    },
    Expected {
        file: "data/interferometer/vis/mwa_1133866760.uvfits",
        shape: [5565, 11, 128],
        names: ["Tile066", "Tile124"],
        mjd: 57_367.4577084,
        uvw_m: [168.6145, 607.2991, 181.4221],
        last_hz: 154_675_000.0,
        sums: [0.000000e+00, 0.000000e+00, 0.000000e+00],
    },
    Expected {
        file: "data/interferometer/vis/paper_redundant.uvfits",
        shape: [1071, 21, 61],
        names: ["0", "26"],
        mjd: 56_242.1194719,
        uvw_m: [30.0101, -0.6326, -1.1362],
        last_hz: 156_650_247.0,
        sums: [9.928276e+04, 2.046401e+06, 5.147638e+06],
    },
    Expected {
        file: "reference/interferometer/points/drift.uvh5",
        shape: [2325, 4, 31],
        names: ["005", "021"],
        mjd: 59_478.7152667,
        uvw_m: [-800.8031, 937.7390, -6.0450],
        last_hz: 145_500_000.0,
        sums: [1.812827e+02, 3.154787e+03, 7.438800e+04],
    },
    Expected {
        file: "reference/interferometer/points/phased.uvfits",
        shape: [2325, 4, 31],
        names: ["005", "021"],
        mjd: 59_478.7152667,
        uvw_m: [-667.7167, 1030.9847, 109.0944],
        last_hz: 145_500_000.0,
        sums: [3.380394e+04, -4.101145e+02, 7.438800e+04],
    },
    // pyuvdata needs its checks off to open this file, and then reverses a baseline that OSKAR 2.8 stored as 2 − 1.
    // These are its figures with that undone.
    Expected {
        file: "data/interferometer/vis/sdc3_0000.uvfits",
        shape: [1, 1, 512],
        names: ["s0000", "s0001"],
        mjd: 59_478.5921311,
        uvw_m: [-241.4399, 219.6420, -117.1337],
        last_hz: 106_000_000.0,
        sums: [-8.517027, 7.577767, 1.0],
    },
];

fn shared(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared").join(name)
}

#[test]
#[ignore = "reads ../shared"]
fn every_file_holds_what_pyuvdata_finds() {
    for expected in EXPECTED {
        let (file, (header, blocks)) = (expected.file, read(&shared(expected.file)).unwrap());
        let (block, stations) = (&blocks[0], &header.layout.stations);
        assert_eq!([block.rows().len(), header.freq_hz.len(), stations.len()], expected.shape, "{file}");
        assert!((header.freq_hz.last().unwrap() - expected.last_hz).abs() < 0.1, "{file}");
        let row = block.rows()[2 * block.rows().len() / 3];
        assert_eq!(row.stations.map(|station| &stations[station].name), expected.names, "{file}");
        assert!((row.time.mjd() - expected.mjd).abs() < 1e-7, "{file}: {row:?}");
        assert!(row.uvw_m.iter().zip(expected.uvw_m).all(|(a, b)| (a - b).abs() < 1e-3), "{file}: {row:?}");
        assert_eq!(direction::is_reversed(&header, block.rows()), Some(false), "{file}");

        let mut sums = [0.0; 3];
        for (index, (z, &weight)) in block.values().iter().zip(block.weights()).enumerate() {
            sums.iter_mut()
                .zip([z.re, z.im, weight])
                .for_each(|(sum, x)| *sum += (1 + index % 7) as f64 * f64::from(x));
        }
        assert!(sums.iter().zip(expected.sums).all(|(a, b)| (a - b).abs() <= 1e-5 * b.abs()), "{file}: {sums:?}");

        let bytes = std::fs::read(shared(file)).unwrap();
        assert!((1..8).all(|eighths| read_bytes(&bytes[..bytes.len() * eighths / 8]).is_err()), "{file}");
    }
}

#[test]
#[ignore = "reads ../shared"]
fn the_reference_sources_are_where_the_catalogue_puts_them() {
    let (header, blocks) = read(&shared("reference/interferometer/points/phased.uvfits")).unwrap();
    let plane = TangentPlane::new(header.phase_centre.unwrap());
    let catalogue = std::fs::read_to_string(shared("reference/interferometer/points/sources.txt")).unwrap();
    let source = |line: &str| {
        let numbers: Vec<f64> = line.split_whitespace().map(|word| word.parse().unwrap()).collect();
        let [l, m, _] = plane.lmn(RaDec { ra_rad: numbers[0].to_radians(), dec_rad: numbers[1].to_radians() });
        ([l, m], numbers[2], numbers[3])
    };
    let (block, sources) = (&blocks[0], catalogue.lines().skip(1).map(source).collect::<Vec<_>>());
    let (mut misfit, mut power) = (0.0, 0.0);
    for ((row, channel), z) in block.values().indexed_iter() {
        let (row, hz) = (&block.rows()[row], header.freq_hz[channel]);
        let sum: Complex64 =
            sources.iter().map(|&(lm, jy, index)| jy * (hz / 2e8).powf(index) * fringe(row, hz, lm)).sum();
        misfit += (sum - Complex64::new(z.re.into(), z.im.into())).norm_sqr();
        power += sum.norm_sqr();
    }
    assert!((misfit / power).sqrt() < 2e-3);
    let north_east = sources[1].0;
    assert!(dirty(&header, block, north_east) > 3.5 && dirty(&header, block, north_east.map(|x| -x)).abs() < 0.5);
}
