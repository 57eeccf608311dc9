//! Figures of spectra, boxes and light-cones.

use ndarray::ArrayView2;
use spinflip_plot::{Axis, Figure, HeatMap, Panel, Style};

use crate::{Coeval, Density, SkyCube, Spectra, Spectrum};

/// More curves than this hide one another.
const MOST_CURVES: usize = 500;
const BRIGHTNESS: &str = "T_{b} (mK)";
const NEUTRAL_BINS: usize = 20;

/// Up to 500 of the spectra with one model picked out, beside the histogram of all their neutral fractions.
pub fn spectra(spectra: &Spectra, reference: &Spectrum, reference_name: &str) -> Figure {
    let shown: Vec<&Spectrum> = spectra.rows.iter().step_by(spectra.rows.len().div_ceil(MOST_CURVES).max(1)).collect();
    let style = Style::color(0).opacity((2.0 / (shown.len() as f64).sqrt()).min(1.0));
    // The few cells that an ionised model leaves would stretch the axis over ten decades.
    let values = || shown.iter().chain([&reference]).flat_map(|row| row.delta2_mk2.iter().copied());
    let floor = 1e-5 * values().fold(0.0, f64::max);
    let power = Axis::log("Δ^{2} (mK^{2})");
    let power = if values().any(|value| value > 0.0 && value < floor) { power.from(floor) } else { power };
    let curves = Panel::new(Axis::log("k (h Mpc^{-1})"), power);
    let curves = shown.iter().fold(curves, |panel, row| panel.line(&spectra.k, &row.delta2_mk2, style.clone()));
    let curves = curves.line(&spectra.k, &reference.delta2_mk2, Style::color(1).label(reference_name));

    let edges: Vec<f64> = (0..=NEUTRAL_BINS).map(|edge| edge as f64 / NEUTRAL_BINS as f64).collect();
    let mut counts = [0.0; NEUTRAL_BINS];
    for row in &spectra.rows {
        counts[((row.mean_xhi * NEUTRAL_BINS as f64) as usize).min(NEUTRAL_BINS - 1)] += 1.0;
    }
    let histogram = Panel::new(Axis::linear("mean x_{HI}").range(0.0, 1.0), Axis::linear("models").from(0.0));
    let panels = [curves, histogram.steps(&edges, &counts, Style::color(0))];
    Figure::grid(2, panels).frame_size(360, 300).title(format!("z = {}", spectra.redshift))
}

/// The first slice of a box's density, neutral fraction and brightness.
pub fn slices(density: &Density, coeval: &Coeval) -> Figure {
    let (grid, cell_mpc) = (density.grid(), density.grid().cell_lengths()[0]);
    let [x, y] = [0, 1].map(|axis| (0..=grid.shape()[axis]).map(|edge| cell_mpc * edge as f64).collect::<Vec<_>>());
    let fields = [
        (density.view(), Axis::linear("δ")),
        (coeval.neutral_fraction.view(), Axis::linear("x_{HI}").range(0.0, 1.0)),
        (coeval.brightness_mk.view(), Axis::linear(BRIGHTNESS)),
    ];
    let panels = fields.map(|(field, bar)| {
        let map = HeatMap::from_edges(&x, &y, |i, j| field[[i, j, 0]].into(), bar);
        Panel::new(Axis::linear("x (Mpc)"), Axis::linear("y (Mpc)")).heat_map(map)
    });
    Figure::grid(3, panels).frame_size(260, 260)
}

/// The central channel, a cut along frequency through the central column, and each channel's mean and rms.
pub fn sky_cube(cube: &SkyCube) -> Figure {
    let (channels, pixels, _) = cube.brightness_mk.dim();
    let offset_deg = |pixel: usize| ((pixel as f64 - (pixels / 2) as f64) * cube.pixel_rad).to_degrees();
    let offsets: Vec<f64> = (0..pixels).map(offset_deg).collect();
    let freq_mhz: Vec<f64> = cube.freq_hz.iter().map(|hz| hz / 1e6).collect();
    let frequency = || Axis::linear("frequency (MHz)");
    let map = |axis: Axis, x: &[f64], values: ArrayView2<'_, f32>| {
        let map = HeatMap::from_centres(x, &offsets, |i, j| values[[i, j]].into(), Axis::linear(BRIGHTNESS));
        Panel::new(axis, Axis::linear("north (deg)")).heat_map(map)
    };
    let image = cube.brightness_mk.index_axis(ndarray::Axis(0), channels / 2).reversed_axes();
    let cut = cube.brightness_mk.index_axis(ndarray::Axis(2), pixels / 2);
    let (means, deviations): (Vec<f64>, Vec<f64>) = cube.channel_moments_mk().into_iter().map(<(_, _)>::from).unzip();
    let moments = (Panel::new(frequency(), Axis::linear(BRIGHTNESS)))
        .line(&freq_mhz, &means, Style::color(0).label("mean"))
        .line(&freq_mhz, &deviations, Style::color(1).label("rms"));
    let image = map(Axis::linear("west (deg)"), &offsets, image).title(format!("{:.3} MHz", freq_mhz[channels / 2]));
    Figure::grid(3, [image, map(frequency(), &freq_mhz, cut), moments]).frame_size(260, 260)
}
