//! The source finder and CLEAN's minor cycle on fields of one point in 60 beams.

use criterion::{Criterion, criterion_group, criterion_main};
use ndarray::{Array2, s};
use rand::RngExt;
use rand_distr::StandardNormal;
use spinflip_imaging::ImagingError;
use spinflip_imaging::clean::{CleanSettings, DirtyBand, clean};
use spinflip_imaging::sources::{FinderSettings, Map, Plane, Wcs, find};
use spinflip_radio::coords::RaDec;
use spinflip_radio::source::Gaussian;
use spinflip_tasks::stream;

const PIXEL_RAD: f64 = 1e-4;
const BEAM_PIXELS: f64 = 5.0;
const REACH: usize = 16;

fn paint(image: &mut Array2<f64>, x: f64, y: f64, flux: f64) {
    let (left, top) = ((x as usize).saturating_sub(REACH), (y as usize).saturating_sub(REACH));
    let (right, bottom) = (image.ncols().min(left + 2 * REACH), image.nrows().min(top + 2 * REACH));
    for ((row, column), value) in image.slice_mut(s![top..bottom, left..right]).indexed_iter_mut() {
        let distance = ((left + column) as f64 - x).hypot((top + row) as f64 - y) / BEAM_PIXELS;
        *value += flux * (-4.0 * distance * distance).exp2();
    }
}

/// Points of 3 to 3,000 times the noise.
fn field(pixels: usize) -> Array2<f64> {
    let mut random = stream(1, "field", 0);
    let mut image = Array2::from_shape_simple_fn((pixels, pixels), || random.sample(StandardNormal));
    for _ in 0..pixels * pixels / 1700 {
        let [x, y, rank] = [(); 3].map(|()| random.random::<f64>());
        paint(&mut image, x * pixels as f64, y * pixels as f64, 3.0 * 1e3f64.powf(rank * rank));
    }
    image
}

fn finder(criterion: &mut Criterion) {
    let mut benches = criterion.benchmark_group("find sources");
    benches.sample_size(10);
    for pixels in [512, 2048] {
        let width = BEAM_PIXELS * PIXEL_RAD;
        let beam = Gaussian { major_rad: width, minor_rad: width, position_angle_rad: 0.0 };
        let planes = vec![Plane { freq_hz: 1.42e8, weight: 1.0, beam, pixels: field(pixels) }];
        let map = Map { planes, wcs: Wcs::centred(RaDec { ra_rad: 0.0, dec_rad: -0.5 }, pixels, PIXEL_RAD) };
        let settings = FinderSettings::default();
        benches.bench_function(pixels.to_string(), |bencher| bencher.iter(|| find(&map, &settings, None).unwrap()));
    }
}

fn minor_cycle(criterion: &mut Criterion) {
    let mut psf = Array2::zeros((512, 512));
    paint(&mut psf, 256.0, 256.0, 1.0);
    let band = DirtyBand { freq_hz: 1.42e8, weight: 1.0, dirty: field(512), psf };
    let settings = CleanSettings { mgain: 1.0, auto_threshold: 4.0, ..Default::default() };
    // The first major cycle ends the run.
    let major_cycle = |_: &[Array2<f64>]| Err(ImagingError::Invalid("done".into()));
    criterion.benchmark_group("minor cycle").sample_size(10).bench_function("512", |bencher| {
        bencher.iter(|| clean(vec![band.clone()], PIXEL_RAD, &settings, major_cycle).unwrap_err());
    });
}

criterion_group!(benches, finder, minor_cycle);
criterion_main!(benches);
