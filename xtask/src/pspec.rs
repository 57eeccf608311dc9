//! The bias and the error bars of `spinflip pspec`, and the hits and false alarms of `spinflip flag`, over many cubes.

use anyhow::Result;
use ndarray::{Array2, Axis, aview1};
use rayon::prelude::*;
use spinflip_fourier::{Bins, Window};
use spinflip_gpr::mock::MockSettings;
use spinflip_pspec::flag::FlagSettings;
use spinflip_pspec::{Estimator, Settings, Spectra};

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    /// Compare the spherical spectrum and its errors with the truth, over many drawn cubes
    PspecAccuracy {
        /// The cubes in each case
        #[arg(long, default_value_t = 200)]
        seeds: u64,
    },
    /// Count what the outlier tests flag in varied cubes, with and without interference
    FlagAccuracy {
        /// The cubes at each strength
        #[arg(long, default_value_t = 50)]
        seeds: u64,
    },
}

impl Command {
    pub fn run(self) -> Result<()> {
        match self {
            Self::PspecAccuracy { seeds } => spectra(seeds),
            Self::FlagAccuracy { seeds } => flags(seeds),
        }
    }
}

const CASES: [&str; 5] = ["Signal", "Signal, no taper", "Signal, 7 channels flagged", "Less a noise cube", "Cross"];

fn spectra(seeds: u64) -> Result<()> {
    let mock = MockSettings { foreground_rms_k: 0.0, ..MockSettings::default() };
    let settings = Settings { k_edges: Some(Bins::logarithmic(0.06, 1.0, 8)?), ..Settings::default() };
    let like = mock.draw(0)?.signal;
    let channels: Vec<usize> = (0..64).filter(|channel| ![9, 10, 23, 40, 41, 42, 57].contains(channel)).collect();
    let cells: Vec<usize> = (0..like.grid().cell_count()).collect();
    let usual = Estimator::new(&like, &settings)?;
    let untapered = Estimator::new(&like, &Settings { window: Window::Boxcar, ..settings.clone() })?;
    let flagged = Estimator::new(&like.select(&channels, &cells)?, &settings)?;
    let measure = |seed: u64| -> Result<[Spectra; 5]> {
        let nights = mock.draw_nights(2, seed)?;
        Ok([
            usual.spectra(&nights[0].signal)?,
            untapered.spectra(&nights[0].signal)?,
            flagged.spectra(&nights[0].signal.select(&channels, &cells)?)?,
            usual.spectra(&nights[0].data)?.minus(&usual.spectra(&nights[0].noise)?),
            usual.cross_spectra(&nights[0].data, &nights[1].data)?,
        ])
    };
    let draws: Vec<_> = (1..=seeds).into_par_iter().map(measure).collect::<Result<_>>()?;
    let truth = aview1(usual.k()).mapv(|k| mock.signal.delta2_at(k));
    println!("k (h/Mpc) {:.2}", aview1(usual.k()));
    for (case, name) in CASES.iter().enumerate() {
        let shape = (draws.len(), truth.len());
        let values = Array2::from_shape_fn(shape, |(seed, bin)| draws[seed][case].spherical.delta2_mk2[bin]) / &truth;
        let errors =
            Array2::from_shape_fn(shape, |(seed, bin)| draws[seed][case].spherical.delta2_err_mk2[bin]) / &truth;
        let (count, scatter) = (seeds as f64, values.std_axis(Axis(0), 1.0));
        let covered = |sigmas: f64| {
            let is_inside = |(value, error): &(&f64, &f64)| (*value - 1.0).abs() < sigmas * *error;
            100.0 * values.iter().zip(&errors).filter(is_inside).count() as f64 / values.len() as f64
        };
        println!(
            "{name}: the truth is within 1σ in {:.0}% of bins, and within 2σ in {:.0}%",
            covered(1.0),
            covered(2.0)
        );
        println!("  mean over truth    {:.3}", values.sum_axis(Axis(0)) / count);
        println!("  its standard error {:.3}", &scatter / count.sqrt());
        println!("  scatter over error {:.3}", scatter / (errors.pow2().sum_axis(Axis(0)) / count).sqrt());
    }
    Ok(())
}

/// Interference is a further draw of the noise in three channels and three cells, times `strength`.
fn flags(seeds: u64) -> Result<()> {
    let (bad_channels, bad_cells) = ([12, 30, 31], [20, 200, 400]);
    for strength in [0.0, 1.0, 2.0, 5.0, 1e3] {
        let count = |seed: u64| -> Result<[usize; 4]> {
            let mock = MockSettings::varied(seed).draw(seed)?;
            let (grid, mut values) = (mock.data.grid(), mock.data.data_k().to_owned());
            for ((channel, cell), value) in values.indexed_iter_mut() {
                if bad_channels.contains(&channel) || bad_cells.contains(&cell) {
                    *value += strength * mock.noise.data_k()[[channel, cell]];
                }
            }
            let outliers_only = FlagSettings { min_weight: 0.0, ..FlagSettings::default() };
            let mask = outliers_only.find(&[mock.data.with_data(values)?])?;
            let channels = mask.channels_of(grid).iter().filter(|(channel, _)| bad_channels.contains(channel)).count();
            let places = bad_cells.map(|cell| [grid.u()[cell], grid.v()[cell]]);
            let cells = mask.cells.iter().filter(|(place, _)| places.contains(place)).count();
            Ok([channels, mask.channels.len() - channels, cells, mask.cells.len() - cells])
        };
        let counts: Vec<_> = (1..=seeds).into_par_iter().map(count).collect::<Result<_>>()?;
        let [channels, other_channels, cells, other_cells] =
            [0, 1, 2, 3].map(|kind| counts.iter().map(|counts| counts[kind]).sum::<usize>());
        println!(
            "{strength} times the noise: of {} each, {channels} channels and {cells} cells found; \
             {other_channels} other channels and {other_cells} other cells flagged",
            3 * seeds
        );
    }
    Ok(())
}
