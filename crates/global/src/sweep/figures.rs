//! Heat maps of a sweep, laid out as figures 6 to 12 of Kirkham et al.

use std::f64::consts::PI;

use spinflip_plot::{Axis, Figure, HeatMap, Palette, Panel};

use super::{CaseSet, SweepResults, SweepRow};
use crate::fit::Likelihood;

impl SweepResults {
    /// The signal's RMSE (eq. 18).
    pub fn rmse_figure(&self, set: CaseSet) -> Option<Figure> {
        self.maps(set, &|row| Some(1e3 * row.rmse_k), Palette::Sequential, &|low, high| {
            Axis::log("RMSE (mK)").range(low, high.max(1.1 * low))
        })
    }

    /// The Bayes factor of each kernel against noise alone (eq. 19).
    pub fn bayes_factor_figure(&self, set: CaseSet) -> Option<Figure> {
        let value = |row: &SweepRow| row.verdict.systematic.map(|factor| factor.log_k);
        self.maps(set, &value, Palette::Sequential, &|low, high| {
            if low > 0.0 {
                Axis::log("ln K").range(low, high.max(1.1 * low))
            } else if high > 100.0 {
                Axis::log("ln K (grey: below 0)").range(1.0, high)
            } else {
                Axis::linear("ln K").range(low, high.max(low + 1.0))
            }
        })
    }

    /// The distance of one signal parameter from its true value: blue within 2 standard deviations, and red beyond.
    pub fn error_figure(&self, set: CaseSet, parameter: &str) -> Option<Figure> {
        let value = |row: &SweepRow| {
            row.recoveries.iter().find(|recovery| recovery.name == parameter)?.error_sd().map(f64::abs)
        };
        let symbol = match parameter {
            "a21_k" => "A_{21}",
            "nu_c_mhz" => "ν_{c}",
            "sigma21_mhz" => "σ_{21}",
            other => other,
        };
        self.maps(set, &value, Palette::Diverging, &|_, _| Axis::log(format!("Error of {symbol} (σ)")).range(0.1, 40.0))
    }

    /// A row for each likelihood that has `value` and a column for each phase; none unless `set` is a grid.
    fn maps(
        &self,
        set: CaseSet,
        value: &dyn Fn(&SweepRow) -> Option<f64>,
        palette: Palette,
        bar: &dyn Fn(f64, f64) -> Axis,
    ) -> Option<Figure> {
        let grid = self.settings.grid(set)?;
        let means = |&likelihood: &Likelihood| {
            let values: Vec<f64> = self.rows_of(set, likelihood).map(value).collect::<Option<_>>()?;
            let means: Vec<f64> = values
                .chunks(self.settings.repeats)
                .map(|draws| draws.iter().sum::<f64>() / draws.len() as f64)
                .collect();
            Some((likelihood, means))
        };
        let rows: Vec<(Likelihood, Vec<f64>)> = self.settings.likelihoods.iter().filter_map(means).collect();
        let all = || rows.iter().flat_map(|(_, means)| means).copied();
        let (low, high) = (all().reduce(f64::min)?, all().reduce(f64::max)?);
        let amplitudes_mk: Vec<f64> = grid.amplitudes_k.iter().map(|amplitude_k| 1e3 * amplitude_k).collect();
        let (periods, phases) = (grid.periods_mhz.len(), grid.phases_rad.len());
        let mut panels = Vec::new();
        for (row, (likelihood, means)) in rows.iter().enumerate() {
            for (phase, phase_rad) in grid.phases_rad.iter().enumerate() {
                let cell = |period: usize, amplitude: usize| means[(amplitude * periods + period) * phases + phase];
                let map =
                    HeatMap::from_centres(&grid.periods_mhz, &amplitudes_mk, cell, bar(low, high)).palette(palette);
                let title = match (phase_rad / PI * 100.0).round() / 100.0 {
                    0.0 => format!("{likelihood}, φ = 0"),
                    1.0 => format!("{likelihood}, φ = π"),
                    multiple => format!("{likelihood}, φ = {multiple}π"),
                };
                let axis = |label, is_outer| if is_outer { Axis::linear(label) } else { Axis::linear(label).shared() };
                let panel = Panel::new(axis("Period (MHz)", row + 1 == rows.len()), axis("Amplitude (mK)", phase == 0));
                panels.push(panel.heat_map(if phase + 1 == phases { map } else { map.without_bar() }).title(title));
            }
        }
        Some(Figure::grid(phases, panels).frame_size(190, 170))
    }
}
