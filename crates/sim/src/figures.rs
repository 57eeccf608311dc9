//! Figures of the instrument, the sky and the errors.

use ndarray::ArrayView2;
use num_complex::Complex32;
use rayon::prelude::*;
use spinflip_plot::{Axis, Figure, HeatMap, Palette, Panel, Style};
use spinflip_radio::coords::RaDec;
use spinflip_radio::layout::Layout;
use spinflip_radio::source::Source;
use spinflip_radio::visibility::TangentPlane;

use crate::{Gains, Ionosphere, Patches, Simulator};

/// More points than this would only hide one another.
const MOST_POINTS: usize = 1500;
const SHOWN_STATIONS: usize = 4;
const SCREEN_PIXELS: usize = 48;

/// East and north positions on equal axes.
fn map(title: &str, unit: &str, places: impl Iterator<Item = [f64; 2]>) -> Panel {
    let (east, north): (Vec<f64>, Vec<f64>) = places.take(MOST_POINTS).map(|[east, north]| (east, north)).unzip();
    let reach = 1.08 * east.iter().chain(&north).fold(1e-3, |reach, x| x.abs().max(reach));
    let axis = |name: &str| Axis::linear(format!("{name} ({unit})")).range(-reach, reach);
    Panel::new(axis("East"), axis("North")).title(title).points(&east, &north, Style::color(0))
}

/// The whole array, its inner two thirds, and the antennas of its first station.
pub fn layout(layout: &Layout) -> Figure {
    let mut places_m: Vec<[f64; 2]> =
        layout.stations.iter().map(|station| [station.enu_m[0], station.enu_m[1]]).collect();
    places_m.sort_by(|a, b| a[0].hypot(a[1]).total_cmp(&b[0].hypot(b[1])));
    let all = places_m.iter().step_by(places_m.len().div_ceil(MOST_POINTS));
    let core = &places_m[..(2 * places_m.len()).div_ceil(3)];
    let elements = layout.elements_m.iter().take(1).flatten();
    let panels = [
        map("Stations", "km", all.map(|place| place.map(|x| x / 1e3))),
        map("The inner stations", "m", core.iter().copied()),
        map("Antennas of a station", "m", elements.map(|place| [place[0], place[1]])),
    ];
    Figure::grid(3, panels).frame_size(250, 250)
}

/// One image of [`Simulator::average_beam`], and cuts through its centre.
pub fn beam(image: ArrayView2<'_, f32>, pixel_rad: f64) -> Figure {
    let middle = image.nrows() / 2;
    let offsets: Vec<f64> = (0..image.nrows()).map(|i| ((i as f64 - middle as f64) * pixel_rad).to_degrees()).collect();
    let power = |column: usize, row: usize| f64::from(image[[row, column]]).max(1e-5);
    let axis = || Axis::log("Power").range(1e-5, 1.5);
    let picture = Panel::new(Axis::linear("West (°)"), Axis::linear("North (°)")).heat_map(HeatMap::from_centres(
        &offsets,
        &offsets,
        power,
        axis(),
    ));
    let cut = |value: &dyn Fn(usize) -> f64| (0..offsets.len()).map(value).collect::<Vec<_>>();
    let cuts = Panel::new(Axis::linear("Offset (°)"), axis())
        .line(&offsets, &cut(&|i| power(i, middle)), Style::color(0).label("west"))
        .line(&offsets, &cut(&|i| power(middle, i)), Style::color(1).dashed().label("north"));
    Figure::grid(2, [picture, cuts]).frame_size(320, 320)
}

/// Flux densities and places, brightest first.
fn ranked(sources: &[Source], freq_hz: f64) -> Vec<(f64, RaDec)> {
    let mut ranked: Vec<_> = sources.iter().map(|s| (s.spectrum.flux_jy(freq_hz).abs(), s.position)).collect();
    ranked.sort_by(|a, b| b.0.total_cmp(&a.0));
    ranked
}

/// Points of the curve N(> S): flux densities in Jy, and the numbers of sources that are at least as bright.
pub fn cumulative_counts(sources: &[Source], freq_hz: f64) -> (Vec<f64>, Vec<f64>) {
    let ranked = ranked(sources, freq_hz);
    let ranks = std::iter::successors(Some(1), |rank| Some(rank + 1 + rank / 30)).take_while(|&r| r <= ranked.len());
    ranks.map(|rank| (ranked[rank - 1].0, rank as f64)).unzip()
}

/// The inner field's brightest sources, and the counts of both patches at a frequency.
pub fn sky(patches: &Patches, centre: RaDec, freq_hz: f64) -> Figure {
    let plane = TangentPlane::new(centre);
    let inner = ranked(&patches.inner, freq_hz);
    let places = inner.into_iter().take(400).map(|(_, position)| {
        let [l, m, n] = plane.lmn(position);
        let stretch = l.hypot(m).atan2(n).to_degrees() / l.hypot(m).max(f64::MIN_POSITIVE);
        [l * stretch, m * stretch]
    });
    let mut counts = Panel::new(Axis::log(format!("S at {:.0} MHz (Jy)", freq_hz / 1e6)), Axis::log("N(> S)"));
    for (color, (label, sources)) in
        [("inner", &patches.inner), ("outer, scaled", &patches.outer)].into_iter().enumerate()
    {
        let (flux_jy, count) = cumulative_counts(sources, freq_hz);
        if !count.is_empty() {
            counts = counts.line(&flux_jy, &count, Style::color(color).label(label));
        }
    }
    Figure::grid(2, [map("The brightest inner sources", "°", places), counts]).frame_size(320, 320)
}

/// The gain errors of the first stations, against time and against frequency.
pub fn gains(simulator: &Simulator, gains: &Gains) -> Figure {
    let (track, header) = (simulator.track(), simulator.header());
    let times = track.sample_steps(MOST_POINTS).into_iter().map(|step| (step, track.offset_s(step) / 3600.0));
    let channels = header.freq_hz.iter().map(|freq_hz| freq_hz / 1e6).enumerate();
    let in_time: fn(&Gains, usize, usize) -> Complex32 = Gains::in_time;
    let axes: [(_, (Vec<usize>, Vec<f64>), _); 2] =
        [("Time (h)", times.unzip(), in_time), ("Frequency (MHz)", channels.unzip(), Gains::bandpass)];
    let amplitude: fn(Complex32) -> f32 = |gain| 100.0 * (gain.norm() - 1.0);
    let mut panels = Vec::new();
    for (y_label, part) in [("Amplitude error (%)", amplitude), ("Phase (°)", |gain| gain.arg().to_degrees())] {
        for (x_label, (indices, x), gain) in &axes {
            let stations = 0..header.layout.stations.len().min(SHOWN_STATIONS);
            panels.push(stations.fold(Panel::new(Axis::linear(*x_label), Axis::linear(y_label)), |panel, station| {
                let y: Vec<f64> = indices.iter().map(|&index| part(gain(gains, station, index)).into()).collect();
                panel.line(x, &y, Style::color(station))
            }));
        }
    }
    Figure::grid(2, panels).frame_size(360, 190)
}

/// The ionosphere's phase over the array, towards the phase centre in the middle of the track and at one frequency.
pub fn ionosphere(simulator: &Simulator, ionosphere: &Ionosphere, freq_hz: f64) -> Figure {
    let (track, stations) = (simulator.track(), &simulator.header().layout.stations);
    let (east, north): (Vec<f64>, Vec<f64>) = stations.iter().map(|s| (s.enu_m[0] / 1e3, s.enu_m[1] / 1e3)).unzip();
    let reach_km = 1.1 * east.iter().chain(&north).fold(0.01, |reach, x| x.abs().max(reach));
    let km: Vec<f64> =
        (0..SCREEN_PIXELS).map(|i| reach_km * ((2 * i + 1) as f64 / SCREEN_PIXELS as f64 - 1.0)).collect();
    let step = track.steps() / 2;
    let (direction, offset_s) = (track.frame(step).to_enu([0.0, 0.0, 1.0]), track.offset_s(step));
    let phase_at =
        |east: f64, north: f64| ionosphere.phase_rad([east * 1e3, north * 1e3, 0.0], direction, offset_s, freq_hz);
    let phases: Vec<Vec<f64>> =
        km.par_iter().map(|&east| km.iter().map(|&north| phase_at(east, north)).collect()).collect();
    let phase = |x: usize, y: usize| phases[x][y];
    let screen = HeatMap::from_centres(&km, &km, phase, Axis::linear("Phase (rad)")).palette(Palette::Diverging);
    let panel = Panel::new(Axis::linear("East (km)"), Axis::linear("North (km)")).heat_map(screen);
    Figure::single(panel.points(&east, &north, Style::black())).frame_size(360, 360)
}
