use std::collections::BTreeMap;

use spinflip_pspec::Settings;
use spinflip_tasks::Silent;

use super::*;
use crate::linear::mean;
use crate::mock::{MockSettings, SignalShape, Systematics};
use crate::testing::{analytic, analytic_theta, night, observe, small};
use crate::{Model, Night};

fn bands_of(observation: &Observation) -> (BandPowers, Goodness) {
    let model = analytic().bind(observation, "auto", &BTreeMap::new()).unwrap();
    estimate(observation, &model, &analytic_theta(observation), &Silent).unwrap()
}

fn z_scores(bands: &BandPowers, mock: &MockSettings) -> Vec<f64> {
    let sd = bands.sd_mk2();
    (0..sd.len()).map(|bin| (bands.delta2_mk2[bin] - mock.signal.delta2_at(bands.k[bin])) / sd[bin]).collect()
}

#[test]
fn errors_hold_over_seeds() {
    let mut scores = Vec::new();
    for seed in 0..16 {
        let (hours, flagged) = ([1e3, 3e4][seed % 2], [vec![], vec![4, 5, 17]][seed / 2 % 2].clone());
        let mock = MockSettings { hours, flagged, beam_on_foregrounds: seed >= 8, ..small() };
        scores.extend(z_scores(&bands_of(&observe(night(&mock, seed as u64))).0, &mock));
    }
    let (bias, rms) = (mean(scores.iter().copied()), mean(scores.iter().map(|z| z * z)).sqrt());
    assert!(bias.abs() < 0.3 && (0.8..1.2).contains(&rms), "{bias} {rms}");
}

#[test]
fn a_window_sums_to_one_and_lies_in_its_own_bin() {
    let (bands, goodness) = bands_of(&observe(night(&small(), 1)));
    assert!(goodness.passed && bands.detected.contains(&true));
    for (window, edges) in bands.windows.outer_iter().zip(bands.k_edges.windows(2)).skip(3) {
        let is_inside = |pair: &[f64]| (edges[0]..edges[1]).contains(&pair[0].midpoint(pair[1]));
        let shells = bands.window_k_edges.windows(2).zip(window);
        let inside: f64 = shells.filter(|(pair, _)| is_inside(pair)).map(|(_, weight)| weight).sum();
        assert!((inside - 1.0).abs() < 0.1 && (window.sum() - 1.0).abs() < 0.3, "{inside} {window}");
    }
}

#[test]
fn a_source_outside_the_wedge_fails_the_fit_and_keeps_the_limits() {
    let mock = MockSettings { systematics: Systematics { source: 0.01, ..Systematics::default() }, ..small() };
    let (bands, goodness) = bands_of(&observe(night(&mock, 2)));
    assert!(!goodness.passed && !bands.detected.contains(&true));
    assert!(bands.k.iter().zip(&bands.upper_limit_mk2).all(|(&k, &limit)| limit > mock.signal.delta2_at(k)));
}

#[test]
fn a_cut_keeps_a_ripple_below_it_out_of_the_bands() {
    let systematics = Systematics { ripple: 0.003, ripple_delay_us: 0.4, ..Systematics::default() };
    let mock = MockSettings { systematics, ..small() };
    let worst = |k_par_min| {
        let settings = Settings { k_par_min, k_edges: "0.2,0.4,0.6".parse().ok(), ..Settings::default() };
        let bands = bands_of(&Observation::new(night(&mock, 3), &settings, None).unwrap()).0;
        z_scores(&bands, &mock).into_iter().fold(0.0, |worst: f64, z| worst.max(z.abs()))
    };
    assert!(worst(0.0) > 5.0 && worst(0.32) < 3.0, "{} {}", worst(0.0), worst(0.32));
}

#[test]
fn an_excess_that_differs_by_night_is_removed_only_by_the_joint_model_even_with_a_wrong_kernel() {
    let mock = MockSettings { systematics: Systematics { excess: 2.0, ..Systematics::default() }, ..small() };
    let nights =
        mock.draw_nights(2, 4).unwrap().into_iter().map(|one| Night { data: one.data, noise: Some(one.noise) });
    let observation = Observation::of_nights(nights.collect(), &Settings::default(), None).unwrap();
    let nightly = "[[component]]\nname = 'own'\nrole = 'excess'\nnights = 'independent'\nkernel = [{ shape = 'rbf' }]";
    let text =
        Model::built_in_texts().next().unwrap().1.replace("[priors.paper]", &format!("{nightly}\n[priors.paper]"));
    let model = text.parse::<Model>().unwrap().bind(&observation, "auto", &BTreeMap::new()).unwrap();
    let mut theta = analytic_theta(&observation);
    theta.splice(7..7, [observation.noise_level, 0.5]);

    let chi_squared = |bands: BandPowers| mean(z_scores(&bands, &mock).iter().map(|z| z * z));
    assert!(chi_squared(estimate(&observation, &model, &theta, &Silent).unwrap().0) < 3.0);
    assert!(chi_squared(bands_of(&observation).0) > 20.0);
}

#[test]
fn power_below_the_second_delay_is_no_detection() {
    let signal = SignalShape { delta2_mk2: 1e4, ..SignalShape::default() };
    let observation = observe(night(&MockSettings { signal, umax: 250.0, ..small() }, 2));
    let (bands, second_delay) = (bands_of(&observation).0, observation.estimator().k_par()[1]);
    let loud = (0..bands.k.len()).filter(|&bin| bands.delta2_mk2[bin] > 3.0 * bands.sd_mk2()[bin]);
    let (low, high): (Vec<usize>, Vec<usize>) = loud.partition(|&bin| bands.k[bin] < second_delay);
    assert!(!low.is_empty() && !low.iter().any(|&bin| bands.detected[bin]), "{bands:?}");
    assert!(!high.is_empty() && high.iter().all(|&bin| bands.detected[bin]), "{bands:?}");
}

#[test]
fn a_bin_beyond_the_modes_is_marked_empty() {
    let settings = Settings { k_edges: "0.01,0.02,0.3,0.6,5,9".parse().ok(), ..Settings::default() };
    let bands = bands_of(&Observation::new(night(&small(), 5), &settings, None).unwrap()).0;
    assert_eq!(
        bands.upper_limit_mk2.iter().map(|limit| limit.is_nan()).collect::<Vec<_>>(),
        [true, false, false, false, true]
    );
}

#[test]
fn a_wide_bin_holds_the_power_at_its_own_k() {
    let mock = MockSettings { signal: SignalShape { slope: 0.0, ..SignalShape::default() }, hours: 1e4, ..small() };
    let settings = Settings { k_edges: "0.1,0.9".parse().ok(), ..Settings::default() };
    let bands = bands_of(&Observation::new(night(&mock, 6), &settings, None).unwrap()).0;
    assert!(z_scores(&bands, &mock)[0].abs() < 3.0 && bands.detected[0], "{bands:?}");
}

#[test]
fn a_ripple_beyond_the_bins_is_not_taken_for_noise() {
    let systematics = Systematics { ripple: 0.02, ripple_delay_us: 1.6, ..Systematics::default() };
    let mock = MockSettings { systematics, ..small() };
    let settings = Settings { k_edges: "0.2,0.3,0.42,0.55".parse().ok(), ..Settings::default() };
    for has_noise_cube in [true, false] {
        let Night { data, noise } = night(&mock, 7);
        let observation = Observation::new(Night { data, noise: noise.filter(|_| has_noise_cube) }, &settings, None);
        let (bands, goodness) = bands_of(&observation.unwrap());
        assert!(!goodness.passed && z_scores(&bands, &mock).iter().all(|&z| z > -4.0), "{:?}", z_scores(&bands, &mock));
    }
}
