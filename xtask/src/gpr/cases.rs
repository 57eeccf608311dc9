//! The kinds of cube that the coverage studies draw.

use rand::RngExt;
use spinflip_gpr::mock::MockSettings;
use spinflip_tasks::stream;

/// A family of studies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
pub enum Set {
    /// Varied signal, noise, weights and flags, with foregrounds inside the model.
    Varied,
    /// The same with foregrounds outside the model.
    Systematics,
    /// Cubes unlike the paper's: other bands, channels and brightness, no noise cube, several nights.
    Unusual,
}

/// One kind of cube: a change to the varied settings, of a `strength` that is log-uniform from 0.1 to 10.
pub struct Case {
    pub name: &'static str,
    pub nights: usize,
    pub has_noise_cube: bool,
    change: fn(&mut MockSettings, f64),
}

impl Case {
    fn new(name: &'static str, change: fn(&mut MockSettings, f64)) -> Self {
        Self { name, nights: 1, has_noise_cube: true, change }
    }

    pub fn settings(&self, seed: u64) -> MockSettings {
        let (mut settings, mut rng) = (MockSettings::varied(seed), stream(seed, "case", 0));
        settings.systematics.ripple_delay_us = rng.random_range(0.3..3.0);
        settings.systematics.source_angle_deg = rng.random_range(15.0..85.0);
        (self.change)(&mut settings, 10_f64.powf(rng.random_range(-1.0..1.0)));
        settings.flagged.retain(|&channel| channel + 1 < settings.channels);
        settings
    }
}

impl Set {
    /// The cubes of each case, unless another number is asked for.
    pub fn usual_count(self) -> usize {
        match self {
            Self::Varied => 100,
            Self::Systematics => 16,
            Self::Unusual => 8,
        }
    }

    pub fn cases(self) -> Vec<Case> {
        match self {
            Self::Varied => vec![Case::new("varied", |_, _| {})],
            // At unit strength each rivals the signal.
            Self::Systematics => vec![
                Case::new("gain errors", |mock, strength| mock.systematics.gain_error = 3e-3 * strength),
                Case::new("cable ripple", |mock, strength| mock.systematics.ripple = 3e-3 * strength),
                Case::new("excess variance", |mock, strength| mock.systematics.excess = 0.3 * strength),
                Case::new("off-axis source", |mock, strength| mock.systematics.source = 3e-3 * strength),
            ],
            Self::Unusual => vec![
                Case::new("no signal", |mock, _| mock.signal.delta2_mk2 = 0.0),
                Case { has_noise_cube: false, ..Case::new("no noise cube", |_, _| {}) },
                Case::new("foregrounds 1e4 times brighter", |mock, _| mock.foreground_rms_k *= 100.0),
                Case::new("foregrounds 1e4 times fainter", |mock, _| mock.foreground_rms_k /= 100.0),
                Case::new("a wide wedge", |mock, _| (mock.theta_rad, mock.buffer_us) = (0.7, 0.2)),
                Case::new("very uneven weights", |mock, _| {
                    (mock.cell_scatter_dex, mock.channel_scatter_dex) = (0.6, 0.3)
                }),
                Case::new("31 channels of 400 kHz", |mock, _| (mock.channels, mock.channel_khz) = (31, 400.0)),
                Case::new("100 channels at z = 7", |mock, _| (mock.channels, mock.start_mhz) = (100, 170.0)),
                Case {
                    nights: 2,
                    ..Case::new("2 nights, each with gain errors", |mock, _| mock.systematics.gain_error = 3e-3)
                },
                Case::new("z = 15", |mock, _| (mock.start_mhz, mock.hours) = (85.0, 30.0 * mock.hours)),
                Case {
                    nights: 3,
                    ..Case::new("3 nights, each with an excess", |mock, _| mock.systematics.excess = 1.0)
                },
            ],
        }
    }
}
