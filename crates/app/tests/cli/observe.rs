use spinflip_formats::catalogue;
use spinflip_formats::cube::read_cube;

use crate::support::Scratch;

/// A few bright sources and snapshots, laid over the smallest preset.
const SMALL: &str = "preset = 'demo'
[observation.track]
steps = 4
[observation.band]
channels = 12
[observation.sky]
inner_min_jy = 1.0
outer_scale = 0
[deep]
snapshots = 2
pixels = 256
cell_arcsec = 120
taper_arcsec = 360
[signal.box]
cells = 32
depth_cells = 8
";

#[test]
fn the_found_catalogue_is_subtracted_and_shards_change_nothing() {
    let scratch = Scratch::default();
    scratch.write("small.toml", SMALL);
    scratch.run("observe --config small.toml --out whole");
    let result = scratch.result("whole");
    assert_eq!((result["times"].as_u64(), result["channels"].as_u64()), (Some(4), Some(12)));
    assert!(scratch.read("whole/settings.toml").contains("channel_khz = 250"), "the rest is the preset's");

    let [sky, found] =
        ["sky", "sources"].map(|name| catalogue::read(&scratch.path(&format!("whole/{name}.csv"))).unwrap());
    assert!(found.sources.len() > sky.sources.len() / 2 && found != sky);
    let power = |name: &str| -> f64 {
        read_cube(&scratch.path(&format!("whole/{name}.h5"))).unwrap().data_k().iter().map(|v| v.norm_sqr()).sum()
    };
    assert!(power("data") < 1e-3 * power("full_sky"));
    scratch.run("sources whole/image.fits --peak-sigma 50");
    scratch.run("gpr fit whole/data.h5 --noise whole/noise.h5 --truth whole/signal.h5 --sampler map --cubes none");

    for share in ["--shard 1/2 --threads 1", ""] {
        scratch.run(&format!("observe --config whole/settings.toml --out shared {share}"));
    }
    for name in ["data.h5", "sources.csv"] {
        let [whole, shared] =
            ["whole", "shared"].map(|run| std::fs::read(scratch.path(&format!("{run}/{name}"))).unwrap());
        assert!(whole == shared, "{name} differs");
    }
}

#[test]
fn what_cannot_be_observed_is_refused_before_any_work() {
    let scratch = Scratch::default();
    assert!(scratch.run("observe --preset paper --dry-run").contains("1440 steps and 64 channels"));
    scratch.write("quick.toml", scratch.run("init observe"));
    scratch.refuses("observe --config quick.toml --preset paper", &["quick.toml", "preset"]);
    for (text, cause) in [
        ("[signal]\npixels = 32", "signal.pixels"),
        ("[deep]\ncell_arcsec = 600", "horizon"),
        ("[deep]\nsnapshots = 9999\nmax_memory_gb = 1", "deep.max_memory_gb"),
        ("[cubes]\numax = 5000", "cubes.umax"),
        ("[cubes]\numin = 1\numax = 2\nfov_deg = 40\npixels = 2048", "no baseline"),
        ("[observation.track]\nsteps = 1", "observation.track.steps"),
    ] {
        scratch.write("bad.toml", text);
        scratch.refuses("observe --config bad.toml", &[cause]);
    }
}
