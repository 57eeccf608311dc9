//! Draws a Gaussian field whose power falls as 1/k, and measures that power.

use spinflip_fourier::rand::SeedableRng;
use spinflip_fourier::rand::rngs::ChaCha8Rng;
use spinflip_fourier::{Bins, PeriodicBox, PowerEstimator, RealFft};

fn main() {
    let grid = PeriodicBox::new([64; 3], [200.0; 3]).expect("the sides are positive");
    let spectrum = |[x, y, z]: [f64; 3]| x.hypot(y).hypot(z).recip();
    let field: Vec<f32> = grid.gaussian_field(spectrum, &mut ChaCha8Rng::seed_from_u64(1));
    let bins = Bins::logarithmic(0.1, 0.8, 3).expect("the edges rise");
    let power = PowerEstimator::spherical(&grid, &bins).estimate(&RealFft::new(&grid.shape()).spectrum_of(&field));
    println!("P(k) in the octaves from k = 0.1 to 0.8: {power:.2?}");
}
