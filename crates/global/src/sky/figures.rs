//! Figures of a simulated observation.

use spinflip_plot::{Axis, Figure, HeatMap, Palette, Panel, Style};
use spinflip_radio::spectra::Grid;

use super::Simulation;

/// The most spectra that are drawn as lines.
const MAX_LINES: usize = 24;
/// The most cells along each side of a heat map; a page cannot show more.
const MAX_MAP_SIDE: usize = 256;

/// The data over time and frequency, its first and last spectrum, the foreground's rise, and the signal.
pub fn overview(simulation: &Simulation) -> Figure {
    let (grid, data_k) = (simulation.data.grid(), simulation.data.temperature_k());
    let (freq_mhz, minutes) = (grid.freq_mhz(), grid.times().minutes());
    let temperature = || Axis::log("Temperature (K)");
    let map = heat_map(grid, |time, channel| data_k[[time, channel]], temperature());

    let mut spectra = Panel::new(frequency_axis(), temperature()).title("First and last spectrum");
    for (color, time) in spread(minutes.len(), 2).into_iter().enumerate() {
        let label = format!("LST {:.2} h", simulation.lst_hours[time]);
        spectra = spectra.line(freq_mhz, &data_k.row(time).to_vec(), Style::color(color).label(label));
    }

    let channel = simulation.observation.fiducial_channel();
    let foreground_k = simulation.observation.foreground_k().column(channel).to_vec();
    let mut rise = Panel::new(time_axis(), Axis::linear("Temperature (K)"));
    for night in grid.times().nights() {
        rise = match night.len() {
            1 => rise.points(&minutes[night.clone()], &foreground_k[night], Style::color(0)),
            _ => rise.line(&minutes[night.clone()], &foreground_k[night], Style::color(0)),
        };
    }

    let signal_mk: Vec<f64> = freq_mhz.iter().map(|&freq| 1e3 * simulation.signal.temperature_k(freq)).collect();
    let signal =
        Panel::new(frequency_axis(), Axis::linear("Temperature (mK)")).line(freq_mhz, &signal_mk, Style::color(2));
    Figure::grid(
        2,
        [
            Panel::new(frequency_axis(), time_axis()).heat_map(map).title("Data"),
            spectra,
            rise.title(format!("Foreground at {} MHz", freq_mhz[channel])),
            signal.title("21-cm signal"),
        ],
    )
}

/// The systematic in each time bin, as in the paper's figure 4, beside its map over time and frequency.
pub fn systematic(simulation: &Simulation) -> Figure {
    let (grid, systematic_k) = (simulation.data.grid(), &simulation.systematic_k);
    let minutes = grid.times().minutes();
    let temperature = || Axis::linear("Systematic (K)");
    let times = spread(minutes.len(), MAX_LINES);
    let (first, last) = (times[0], times[times.len() - 1]);
    let mut lines = Panel::new(frequency_axis(), temperature());
    let between = times.iter().filter(|&&time| time != first && time != last).enumerate().map(|(drawn, &time)| {
        let style = Style::grey().opacity(0.45);
        (time, if drawn == 0 { style.label("Bins between") } else { style })
    });
    let ends = spread(minutes.len(), 2).into_iter().enumerate();
    let ends = ends.map(|(color, time)| (time, Style::color(color).label(format!("{:.0} min", minutes[time]))));
    for (time, style) in between.chain(ends) {
        lines = lines.line(grid.freq_mhz(), &systematic_k.row(time).to_vec(), style);
    }
    let map = heat_map(grid, |time, channel| systematic_k[[time, channel]], temperature());
    Figure::grid(2, [lines, Panel::new(frequency_axis(), time_axis()).heat_map(map.palette(Palette::Diverging))])
}

fn heat_map(grid: &Grid, value: impl Fn(usize, usize) -> f64, bar: Axis) -> HeatMap {
    let (minutes, freq_mhz) = (grid.times().minutes(), grid.freq_mhz());
    let channels = spread(freq_mhz.len(), MAX_MAP_SIDE);
    let x: Vec<f64> = channels.iter().map(|&channel| freq_mhz[channel]).collect();
    // An empty row on each side of a day keeps the nights' bins from being stretched across it.
    let shown = spread(minutes.len(), MAX_MAP_SIDE);
    let step = shown.windows(2).map(|pair| minutes[pair[1]] - minutes[pair[0]]).fold(f64::INFINITY, f64::min);
    let mut rows: Vec<(f64, Option<usize>)> = Vec::new();
    for &time in &shown {
        if let Some(&(previous, _)) = rows.last().filter(|(previous, _)| minutes[time] - previous > 3.0 * step) {
            rows.extend([(previous + step, None), (minutes[time] - step, None)]);
        }
        rows.push((minutes[time], Some(time)));
    }
    let y: Vec<f64> = rows.iter().map(|&(minutes, _)| minutes).collect();
    HeatMap::from_centres(&x, &y, |ix, iy| rows[iy].1.map_or(f64::NAN, |time| value(time, channels[ix])), bar)
}

/// At most `most` indices below `count`, evenly spread, with the first and the last.
fn spread(count: usize, most: usize) -> Vec<usize> {
    let taken = count.min(most);
    (0..taken).map(|index| index * (count - 1) / (taken - 1).max(1)).collect()
}

fn frequency_axis() -> Axis {
    Axis::linear("Frequency (MHz)")
}

fn time_axis() -> Axis {
    Axis::linear("Time since the first bin (min)")
}
