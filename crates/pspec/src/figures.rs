//! Figures of spectra, cubes and flags. The panels are public so that other pipelines can arrange and add to them.

use ndarray::{Array2, ArrayView2};
use spinflip_plot::{Axis, Figure, HeatMap, Palette, Panel, Style};
use spinflip_radio::cube::Cube;

use crate::flag::{Mask, Reason};
use crate::plane::reach_of;
use crate::{Angular, Cylindrical, Geometry, Plane, Spherical};

/// Empty logarithmic axes for Δ²(k).
fn spherical_axes() -> Panel {
    Panel::new(Axis::log("k (h Mpc^{-1})"), Axis::log("Δ^{2} (mK^{2})"))
}

/// Named spherical spectra with their 1σ errors. A value that is not positive shows as its 2σ upper limit.
pub fn spherical_panel(spectra: &[(&str, &Spherical)]) -> Panel {
    spectra.iter().enumerate().fold(spherical_axes(), |panel, (index, (name, spectrum))| {
        let shifted = |sigmas: f64, is_shown: fn(f64) -> bool| -> Vec<f64> {
            let bins = spectrum.delta2_mk2.iter().zip(&spectrum.delta2_err_mk2);
            bins.map(|(&value, error)| if is_shown(value) { value.max(0.0) + sigmas * error } else { f64::NAN })
                .collect()
        };
        let [value, low, high] = [0.0, -1.0, 1.0].map(|sigmas| shifted(sigmas, |value| value > 0.0));
        let (limits, style) = (shifted(2.0, |value| value <= 0.0), Style::color(index));
        let panel = panel.line(&spectrum.k, &value, style.clone().opacity(0.4));
        let panel = panel.error_bars(&spectrum.k, &value, &low, &high, style.clone().label(*name));
        if limits.iter().all(|limit| limit.is_nan()) {
            return panel;
        }
        panel.upper_limits(&spectrum.k, &limits, style.label(format!("{name}: 2σ limit")))
    })
}

/// P(k⊥, k∥) with the horizon's line. Cells that are empty or not positive are grey.
pub fn cylindrical_panel(spectrum: &Cylindrical, geometry: &Geometry) -> Panel {
    let bar = Axis::log("P (mK^{2} h^{-3} Mpc^{3})");
    cylindrical_map(spectrum, spectrum.power.view(), bar, Palette::Sequential, geometry)
}

/// Any values, `[delay, ring]`, on the axes of a cylindrical spectrum, such as its ratio to another.
pub fn cylindrical_map(
    axes: &Cylindrical,
    values: ArrayView2<f64>,
    bar: Axis,
    palette: Palette,
    geometry: &Geometry,
) -> Panel {
    let (across, delays) = (&axes.k_perp_edges, axes.k_par.len());
    let along: Vec<f64> = (0..=delays).map(|edge| (edge as f64 + 0.5) * axes.k_par[0]).collect();
    let map = HeatMap::from_edges(across, &along, |ring, delay| values[[delay, ring]], bar).palette(palette);
    let horizon: Vec<f64> = across.iter().map(|k_perp| geometry.wedge_slope(90.0) * k_perp).collect();
    let x = Axis::linear("k_{⊥} (h Mpc^{-1})").range(across[0], across[across.len() - 1]);
    let y = Axis::log("k_{∥} (h Mpc^{-1})").range(along[0], along[delays]);
    Panel::new(x, y).heat_map(map).line(across, &horizon, Style::color(1).dashed().label("horizon"))
}

/// C(ℓ) at each frequency of the band. Flagged channels are grey.
pub fn angular_panel(spectrum: &Angular, cube: &Cube) -> Panel {
    let rings: Vec<usize> =
        (0..spectrum.multipole.len()).filter(|&ring| spectrum.multipole[ring].is_finite()).collect();
    let multipoles: Vec<f64> = rings.iter().map(|&ring| spectrum.multipole[ring]).collect();
    let power = |ring: usize, slot: usize| {
        cube.grid().slots().binary_search(&slot).map_or(f64::NAN, |channel| spectrum.power[[channel, rings[ring]]])
    };
    let map = HeatMap::from_centres(&multipoles, &band_mhz(cube), power, Axis::log("C_{ℓ} (mK^{2} sr)"));
    Panel::new(Axis::linear("multipole ℓ"), Axis::linear("frequency (MHz)")).heat_map(map)
}

/// The image of a half-plane cube's middle channel, and the weights of its cells.
pub fn cube_figure(cube: &Cube) -> Figure {
    let (grid, field, channel) = (cube.grid(), cube.grid().field(), cube.grid().channel_count() / 2);
    let image = Plane::new(field.pixels).image_of(cube.data_k().row(channel), grid.lattice());
    let offsets: Vec<f64> = (0..field.pixels).map(|pixel| field.offset_rad(pixel).to_degrees()).collect();
    let map = HeatMap::from_centres(&offsets, &offsets, |column, row| image[[row, column]], Axis::linear("T (K)"));
    let sky = Panel::new(Axis::linear("offset to the west (°)"), Axis::linear("offset to the north (°)"))
        .heat_map(map.palette(Palette::Diverging))
        .title(format!("{:.3} MHz", grid.freq_hz()[channel] / 1e6));
    Figure::grid(2, [sky, uv_panel(cube, &cube.cell_weights(), Axis::log("mean weight"))]).frame_size(320, 320)
}

/// The noise of each channel and cell, from a half-plane cube's channel differences, with what the mask flags.
pub fn flag_figure(differences: &Cube, mask: &Mask) -> Figure {
    let (grid, squares) = (differences.grid(), differences.data_k().mapv(|value| 1e6 * value.norm_sqr()));
    let rms_mk = |over: usize| -> Vec<f64> {
        squares.map_axis(ndarray::Axis(over), |lane| lane.mean().unwrap_or(0.0).sqrt()).to_vec()
    };
    let (by_channel, label) = (rms_mk(1), "rms of channel differences (mK)");
    let freq_mhz: Vec<f64> = grid.freq_hz().iter().map(|freq_hz| freq_hz / 1e6).collect();
    let mut channels =
        Panel::new(Axis::linear("frequency (MHz)"), Axis::log(label)).line(&freq_mhz, &by_channel, Style::grey());
    let mut cells = uv_panel(differences, &rms_mk(0), Axis::log(label));
    let flagged = mask.channels_of(grid);
    for (reason, color) in Reason::ALL.into_iter().zip([3, 5, 4, 1]) {
        let name = &reason.to_string();
        let (x, y): (Vec<f64>, Vec<f64>) =
            flagged.iter().filter(|(_, why)| *why == reason).map(|&(i, _)| (freq_mhz[i], by_channel[i])).unzip();
        if !x.is_empty() {
            channels = channels.points(&x, &y, Style::color(color).label(name));
        }
        let places = mask.cells.iter().filter(|(_, why)| *why == reason).flat_map(|&([u, v], _)| [(u, v), (-u, -v)]);
        let (u, v): (Vec<f64>, Vec<f64>) = places.unzip();
        if !u.is_empty() {
            cells = cells.points(&u, &v, Style::color(color).label(name));
        }
    }
    Figure::grid(2, [channels, cells]).frame_size(340, 340)
}

fn band_mhz(cube: &Cube) -> Vec<f64> {
    cube.grid().filled().freq_hz().iter().map(|freq_hz| freq_hz / 1e6).collect()
}

/// One value for each half-plane cell, shown at the cell and at its twin.
fn uv_panel(cube: &Cube, values: &[f64], bar: Axis) -> Panel {
    let grid = cube.grid();
    let reach = reach_of(grid.lattice());
    let axis: Vec<f64> = (-reach..=reach).map(|index| f64::from(index) / grid.field().width_rad()).collect();
    let mut plane = Array2::from_elem((axis.len(), axis.len()), f64::NAN);
    for (&[i, j], &value) in grid.lattice().iter().zip(values) {
        plane[[(reach + i) as usize, (reach + j) as usize]] = value;
        plane[[(reach - i) as usize, (reach - j) as usize]] = value;
    }
    let map = HeatMap::from_centres(&axis, &axis, |i, j| plane[[i, j]], bar);
    Panel::new(Axis::linear("u (wavelengths)"), Axis::linear("v (wavelengths)")).heat_map(map)
}
