use spinflip_tasks::run;

use super::*;
use crate::linear::mean;
use crate::mock::MockSettings;
use crate::testing::{analytic, night, observe, small};
use crate::{FitSettings, fit};

fn base(mock: &MockSettings) -> Base {
    let observation = Arc::new(observe(night(mock, 1)));
    let settings = FitSettings { sampler: Method::Map.into(), draws: 8, ..FitSettings::default() };
    Base { fit: fit(&observation, &analytic(), &settings, 1, &Silent).unwrap(), observation }
}

#[test]
fn band_powers_give_back_what_is_injected() {
    let test = InjectionSettings { shapes: 3, amplitudes: vec![0.5, 2.0], ..InjectionSettings::default() };
    let summary = run(&Ensemble::new(test, vec![base(&small())]).unwrap(), &Silent).unwrap().remove(0);
    let rms = mean(summary.z_rms(|fit| &fit.spectrum).iter().map(|z| z * z)).sqrt();
    assert!((0.4..1.3).contains(&rms), "{rms}");
    // The signals are strong enough that to lose them would show.
    let significance = |one: &Injected| one.delta2_mk2[4] / one.recovered.spectrum.sd_mk2[4];
    assert!(mean(summary.injections.iter().map(significance)) > 3.0);
}

#[test]
fn null_cubes_keep_none_of_the_signal() {
    let job = Ensemble::new(NullSettings { count: 6, ..NullSettings::default() }, vec![base(&small())]).unwrap();
    assert!(job.bases()[0].fit.spectrum.detected.contains(&true));
    let summary = run(&job, &Silent).unwrap().remove(0);
    let bias = mean(summary.mean_of_z(|fit| &fit.spectrum, |z| z));
    assert!(summary.false_detection_rate() < 0.2 && bias.abs() < 0.5, "{bias}");
}

#[test]
fn noise_alone_is_a_good_fit_with_no_power() {
    let mut mock = MockSettings { foreground_rms_k: 0.0, ..small() };
    mock.signal.delta2_mk2 = 0.0;
    let Recovered { spectrum, good_fit, .. } = (&base(&mock).fit).into();
    assert!(good_fit && spectrum.delta2_mk2.iter().zip(&spectrum.sd_mk2).all(|(power, sd)| power.abs() < 3.0 * sd));
}
