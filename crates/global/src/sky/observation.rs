//! A foreground that has been computed once, to which signals, systematics and noise are added many times.

use ndarray::{Array2, ArrayView2, Zip};
use rand_distr::{Distribution, StandardNormal};
use spinflip_radio::spectra::{Grid, Spectra, Template};
use spinflip_tasks::{Silent, stream};

use super::error::SkyError;
use super::receiver::Response;
use super::systematic::FIDUCIAL_MHZ;
use super::{CMB_K, ModelFiles, Noise, Receiver, Schedule, SimulationSettings, Systematic};
use crate::signal::Signal;

/// The true foreground on a grid, with the template that a fit would use for it.
#[derive(Clone, Debug)]
pub struct Observation {
    template: Template,
    foreground_k: Array2<f64>,
    response: Response,
    channel_mhz: f64,
    bin_min: f64,
}

impl Observation {
    /// The paper's night, of 24 bins of 15 minutes from 50 to 200 MHz, on the synthetic Galaxy.
    pub fn default_night() -> Self {
        let night = SimulationSettings::default().observation(ModelFiles::default(), 0, &Silent);
        night.expect("the default settings are valid")
    }

    /// The foreground that `template` gives with one spectral index for each region.
    ///
    /// # Panics
    /// If there is not one index for each region.
    pub fn from_template(template: Template, indices: &[f64]) -> Self {
        let foreground_k = template.foreground_k(indices);
        Self::new(template, foreground_k)
    }

    /// Bins and channels are as wide as the grid's finest steps, until [`with_widths`](Self::with_widths) is called.
    pub(super) fn new(template: Template, foreground_k: Array2<f64>) -> Self {
        let (grid, usual) = (template.grid(), Schedule::default());
        let finest = |axis: &[f64]| axis.windows(2).map(|pair| pair[1] - pair[0]).reduce(f64::min);
        Self {
            response: Receiver::default().response(grid).expect("the ideal receiver suits any grid"),
            channel_mhz: finest(grid.freq_mhz()).unwrap_or(usual.channel_mhz),
            bin_min: finest(grid.times().minutes()).unwrap_or(usual.bin_min),
            template,
            foreground_k,
        }
    }

    pub(super) fn with_widths(self, channel_mhz: f64, bin_min: f64) -> Self {
        Self { channel_mhz, bin_min, ..self }
    }

    /// The same sky through another receiver than the ideal one.
    pub fn with_receiver(self, receiver: &Receiver) -> Result<Self, SkyError> {
        Ok(Self { response: receiver.response(self.grid())?, ..self })
    }

    /// The times and channels.
    pub fn grid(&self) -> &Grid {
        self.template.grid()
    }

    /// The template to fit with.
    pub fn template(&self) -> &Template {
        &self.template
    }

    /// The foreground without the CMB, `[time, channel]`.
    pub fn foreground_k(&self) -> ArrayView2<'_, f64> {
        self.foreground_k.view()
    }

    /// The channel nearest 50 MHz, whose foreground modulates the systematics (eq. 13).
    pub fn fiducial_channel(&self) -> usize {
        let distance = |channel: usize| (self.grid().freq_mhz()[channel] - FIDUCIAL_MHZ).abs();
        (0..self.grid().shape().1).min_by(|&a, &b| distance(a).total_cmp(&distance(b))).unwrap_or(0)
    }

    /// The sum of these systematics, `[time, channel]`; zeros if there are none.
    pub fn systematics_k(&self, systematics: &[Systematic]) -> Result<Array2<f64>, SkyError> {
        let mut sum_k = Array2::zeros(self.grid().shape());
        for systematic in systematics {
            systematic.validate()?;
            systematic.add_to(&mut sum_k, self.grid(), self.foreground_k.column(self.fiducial_channel()));
        }
        Ok(sum_k)
    }

    /// Foreground, CMB, signal and `systematic_k` through the receiver, with noise (eqs. 3, 7 and 8).
    ///
    /// The weights are the true inverse variances, over that of the median cell. The noise's random numbers depend
    /// only on the seed and the cell, so data that differ in signal or systematic share them.
    ///
    /// # Panics
    /// If `systematic_k` does not have the grid's shape.
    pub fn observe(
        &self,
        signal: &Signal,
        systematic_k: ArrayView2<'_, f64>,
        noise: &Noise,
        seed: u64,
    ) -> Result<Spectra, SkyError> {
        signal.validate()?;
        noise.validate()?;
        let signal_k = signal.spectrum_k(self.grid().freq_mhz());
        let mut data_k =
            (&self.foreground_k + &systematic_k + ndarray::aview1(&signal_k) + CMB_K) * &self.response.coupling;
        let mut sigma_k = data_k.mapv(|input_k| noise.sigma_k(input_k, self.channel_mhz, self.bin_min));
        data_k *= &self.response.output;
        sigma_k *= &self.response.output;
        for (time, (mut row, sigmas)) in data_k.rows_mut().into_iter().zip(sigma_k.rows()).enumerate() {
            let mut random = stream(seed, "spectrum noise", time as u64);
            Zip::from(&mut row).and(&sigmas).for_each(|cell, sigma| {
                *cell += sigma * Distribution::<f64>::sample(&StandardNormal, &mut random);
            });
        }
        let mut sorted: Vec<f64> = sigma_k.iter().copied().collect();
        let median_k = *sorted.select_nth_unstable_by(sigma_k.len() / 2, f64::total_cmp).1;
        let weights = sigma_k.mapv(|sigma| if sigma > 0.0 { (median_k / sigma).powi(2) } else { 1.0 });
        Ok(Spectra::weighted(self.grid().clone(), data_k, weights)?)
    }
}
