//! What the timing scripts cannot get from the command line: drawn cubes, single calls and the processor's peak.

use std::hint::black_box;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::Result;
use pulp::{Arch, Simd, WithSimd};
use serde_json::json;
use spinflip_formats::cube::{read_cube, write_cube};
use spinflip_fourier::Bins;
use spinflip_gpr::mock::MockSettings;
use spinflip_pspec::{Estimator, Settings};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Write data.h5 and noise.h5 of a drawn observation
    #[command(hide = true)]
    DrawCubes {
        folder: PathBuf,
        /// Changes to the default `MockSettings`, as JSON
        settings: String,
    },
    /// Print the seconds that the spectra of a cube take on one thread, and its spherical spectrum
    #[command(hide = true)]
    TimeSpectra { cube: PathBuf },
    /// Print the floating-point operations a second that one core can do, in double precision
    #[command(hide = true)]
    TimePeak,
}

impl Command {
    pub fn run(self) -> Result<()> {
        match self {
            Self::DrawCubes { folder, settings } => {
                let mock = serde_json::from_str::<MockSettings>(&settings)?.draw(1)?;
                std::fs::create_dir_all(&folder)?;
                write_cube(&folder.join("data.h5"), &mock.data)?;
                write_cube(&folder.join("noise.h5"), &mock.noise)?;
            }
            Self::TimeSpectra { cube } => time_spectra(&cube)?,
            Self::TimePeak => {
                let seconds = fastest_s(|| Arch::new().dispatch(MultiplyAdds));
                println!("{}", json!({ "flops": Arch::new().dispatch(MultiplyAdds) as f64 / seconds }));
            }
        }
        Ok(())
    }
}

/// The time of the fastest of repeated calls.
fn fastest_s<T>(work: impl Fn() -> T) -> f64 {
    let (started, mut seconds) = (Instant::now(), Vec::new());
    while seconds.len() < 5 || started.elapsed() < Duration::from_millis(300) {
        let call = Instant::now();
        black_box(work());
        seconds.push(call.elapsed().as_secs_f64());
    }
    seconds.into_iter().fold(f64::INFINITY, f64::min)
}

fn time_spectra(path: &Path) -> Result<()> {
    rayon::ThreadPoolBuilder::new().num_threads(1).use_current_thread().build_global()?;
    let cube = read_cube(path)?.half_plane()?;
    let settings = Settings { k_edges: Some(Bins::logarithmic(0.06, 1.0, 8)?), ..Settings::default() };
    let estimator = Estimator::new(&cube, &settings)?;
    let delta2_mk2 = estimator.spectra(&cube)?.spherical.delta2_mk2;
    let seconds = fastest_s(|| estimator.spectra(&cube));
    println!("{}", json!({ "seconds": seconds, "delta2_mk2": delta2_mk2 }));
    Ok(())
}

/// Independent chains of fused multiply-adds in the widest vectors. It returns the number of operations.
struct MultiplyAdds;

impl WithSimd for MultiplyAdds {
    type Output = usize;

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) -> usize {
        const STEPS: usize = 100_000;
        let factor = simd.splat_f64s(black_box(0.5));
        let [mut a, mut b, mut c, mut d, mut e, mut f, mut g, mut h, mut i, mut j, mut k, mut l] =
            black_box([factor; 12]);
        // Named sums stay in registers at any level of optimisation.
        macro_rules! chains {
            ($($sum:ident)+) => {{
                for _ in 0..STEPS {
                    $($sum = simd.mul_add_e_f64s($sum, factor, factor);)+
                }
                black_box([$($sum),+]).len()
            }};
        }
        2 * STEPS * S::F64_LANES * chains!(a b c d e f g h i j k l)
    }
}
