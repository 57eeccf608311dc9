//! The figures of a fit.

use spinflip_plot::{Axis, Figure, HeatMap, Palette, Panel, Style};

use super::foreground::time_average;
use super::{Fit, Regression};
use crate::signal::Signal;

/// A map of the residuals averages cells until it has no more than this many along each side.
const MOST_MAP_CELLS: [usize; 2] = [48, 160];

fn millikelvin(values_k: impl IntoIterator<Item = f64>) -> Vec<f64> {
    values_k.into_iter().map(|value_k| 1e3 * value_k).collect()
}

fn frequency_axis() -> Axis {
    Axis::linear("Frequency (MHz)")
}

/// Minutes for one night, and days for more.
fn time_axis(span_min: f64) -> (Axis, f64) {
    if span_min > 2880.0 { (Axis::linear("Time (days)"), 1440.0) } else { (Axis::linear("Time (min)"), 1.0) }
}

impl Fit {
    /// The signal's posterior, beside the time average of the data less the foreground, and `truth` if it is known.
    pub fn signal_figure(&self, truth: Option<&Signal>) -> Figure {
        let (band, weights) = (&self.signal, self.residuals.weights());
        let in_mk = |values_k: &[f64]| millikelvin(values_k.iter().copied());
        let residual_k = time_average(self.residuals.temperature_k(), weights);
        let signal_at = |freq: &f64| band.mean_k[band.freq_mhz.partition_point(|other| other < freq)];
        let data_mk = millikelvin(
            self.residuals.freq_mhz().iter().zip(residual_k).map(|(freq, residual_k)| signal_at(freq) + residual_k),
        );
        let mut panel = Panel::new(frequency_axis(), Axis::linear("T_{21} (mK)"))
            .line(self.residuals.freq_mhz(), &data_mk, Style::grey().opacity(0.6).label("data − foreground"))
            .band(
                &band.freq_mhz,
                &in_mk(&band.q025_k),
                &in_mk(&band.q975_k),
                Style::color(0).opacity(0.25).label("95%"),
            )
            .band(&band.freq_mhz, &in_mk(&band.q16_k), &in_mk(&band.q84_k), Style::color(0).opacity(0.5).label("68%"))
            .line(&band.freq_mhz, &in_mk(&band.mean_k), Style::color(0).label("mean"));
        if let Some(truth) = truth {
            panel = panel.line(
                &band.freq_mhz,
                &millikelvin(truth.spectrum_k(&band.freq_mhz)),
                Style::color(1).dashed().label("truth"),
            );
        }
        Figure::single(panel)
    }

    /// The data less the mean foreground and signal: a map, or a curve for a single spectrum.
    pub fn residuals_figure(&self) -> Figure {
        let (residual_k, weights) = (self.residuals.temperature_k(), self.residuals.weights());
        let (freq_mhz, times) = (self.residuals.freq_mhz(), self.residuals.times());
        if residual_k.nrows() == 1 {
            let panel = Panel::new(frequency_axis(), Axis::linear("Residual (mK)")).horizontal(0.0, Style::grey());
            return Figure::single(panel.line(freq_mhz, &millikelvin(residual_k.iter().copied()), Style::color(0)));
        }
        let (rows, columns) =
            (residual_k.nrows().div_ceil(MOST_MAP_CELLS[0]), freq_mhz.len().div_ceil(MOST_MAP_CELLS[1]));
        let mean = |values: &[f64]| values.iter().sum::<f64>() / values.len() as f64;
        let x: Vec<f64> = freq_mhz.chunks(columns).map(mean).collect();
        // Bins rather than times, so that a pause between nights does not stretch the rows beside it.
        let bins: Vec<f64> = (1..=times.minutes().len()).map(|bin| bin as f64).collect();
        let y: Vec<f64> = bins.chunks(rows).map(mean).collect();
        let block_mk = |column: usize, row: usize| {
            let block = ndarray::s![
                row * rows..((row + 1) * rows).min(bins.len()),
                column * columns..((column + 1) * columns).min(freq_mhz.len())
            ];
            1e3 * (&residual_k.slice(block) * &weights.slice(block)).sum() / weights.slice(block).sum()
        };
        let map = HeatMap::from_centres(&x, &y, block_mk, Axis::linear("Residual (mK)")).palette(Palette::Diverging);
        Figure::single(Panel::new(frequency_axis(), Axis::linear("Time bin")).heat_map(map))
    }
}

impl Regression {
    /// The residuals over time, and the regression line with its 1σ band.
    pub fn panel(&self) -> Panel {
        let (axis, minutes_per_unit) = time_axis(self.time_min[self.time_min.len() - 1] - self.time_min[0]);
        let scaled = |minutes: &[f64]| minutes.iter().map(|minutes| minutes / minutes_per_unit).collect::<Vec<_>>();
        let offset = |values_k: &[f64], errors_k: &[f64], sign: f64| {
            millikelvin(values_k.iter().zip(errors_k).map(|(value, error)| value + sign * error))
        };
        let [data, below, above] = [0.0, -1.0, 1.0].map(|sign| offset(&self.residual_k, &self.noise_k, sign));
        let [line, low, high] = [0.0, -1.0, 1.0].map(|sign| offset(&self.mean_k, &self.sd_k, sign));
        Panel::new(axis, Axis::linear(format!("Residual at {:.1} MHz (mK)", self.freq_mhz)))
            .band(&scaled(&self.time_min), &low, &high, Style::color(0).opacity(0.3).label("±1σ"))
            .line(&scaled(&self.time_min), &line, Style::color(0).label(format!("{} kernel", self.likelihood)))
            .error_bars(&scaled(&self.data_time_min), &data, &below, &above, Style::black().label("data"))
    }
}
