//! Whole fits of small observations whose truth is known.

use std::f64::consts::TAU;

use ndarray::{Array2, Array3, aview1};
use rand::RngExt;
use rand_distr::StandardNormal;
use spinflip_radio::spectra::{Grid, Spectra, Template, TimeAxis, TimeKind};

use super::*;
use crate::signal::{Signal, SignalShape};
use crate::sky::CMB_K;

const NOISE_K: f64 = 0.02;

/// A sky whose regions rise and set through a chromatic beam.
fn template(minutes: &[f64], regions: usize) -> Template {
    let freq_mhz: Vec<f64> = (0..51).map(|channel| 50.0 + 3.0 * f64::from(channel)).collect();
    let values_k = Array3::from_shape_fn((regions, minutes.len(), freq_mhz.len()), |(region, time, channel)| {
        let phase = TAU * minutes[time] / 1436.068 + 1.3 * region as f64;
        (100.0 - (40.0 + freq_mhz[channel] / 20.0) * phase.cos() + 20.0 * (3.0 * phase).sin()) / regions as f64
    });
    let grid = Grid::new(TimeAxis::new(TimeKind::Minutes, minutes.to_vec()).unwrap(), freq_mhz).unwrap();
    Template::new(grid, 230.0, values_k).unwrap()
}

fn one_night() -> Vec<f64> {
    (0..12).map(|time| 30.0 * f64::from(time) + f64::from(time % 3) * 4.0).collect()
}

/// `sky_k` with `signal`, and noise of `NOISE_K` at weight 1.
fn observe(grid: &Grid, sky_k: Array2<f64>, signal: Signal, weights: Array2<f64>) -> Spectra {
    let mut rng = spinflip_tasks::stream(1, "noise", 0);
    let noise_k = weights.mapv(|weight| NOISE_K / weight.sqrt() * rng.sample::<f64, _>(StandardNormal));
    Spectra::weighted(grid.clone(), sky_k + aview1(&signal.spectrum_k(grid.freq_mhz())) + noise_k, weights).unwrap()
}

fn clean(template: &Template, signal: Signal) -> Spectra {
    observe(template.grid(), template.foreground_k(&[2.55]) + CMB_K, signal, Array2::ones(template.grid().shape()))
}

fn ripple_k(grid: &Grid) -> Array2<f64> {
    Array2::from_shape_fn(grid.shape(), |(time, channel)| {
        let freq_mhz = grid.freq_mhz()[channel];
        0.2 * (1.0 + grid.times().minutes()[time] / 500.0)
            * (freq_mhz / 50.0).powf(-1.4)
            * (TAU * freq_mhz / 31.0).sin()
    })
}

fn scattered_flags(shape: (usize, usize)) -> Array2<f64> {
    let mut rng = spinflip_tasks::stream(1, "flags", 0);
    let mut weights =
        Array2::from_shape_simple_fn(shape, || if rng.random_bool(0.1) { 0.0 } else { rng.random_range(0.3..2.0) });
    weights.column_mut(20).fill(0.0);
    weights.row_mut(4).fill(0.0);
    weights
}

fn run(data: &Spectra, template: Option<&Template>, settings: impl Into<FitSettings>) -> Fit {
    fit(data, template, &settings.into(), 1, Watch::default()).unwrap()
}

fn quick(likelihood: Likelihood) -> FitSettings {
    FitSettings { likelihood, bayes_factors: false, ..FitSettings::default() }
}

#[track_caller]
fn assert_holds(fit: &Fit, truths: impl IntoIterator<Item = (impl AsRef<str>, f64)>) {
    for (name, truth) in truths {
        let found = fit.samples.summary(fit.samples.index_of(name.as_ref()).unwrap());
        assert!((found.mean - truth).abs() < 3.5 * found.sd, "{}: {found:?} against {truth}", name.as_ref());
    }
}

#[track_caller]
fn assert_recovers(fit: &Fit, signal: Signal) {
    assert_holds(fit, signal.shape().parameter_names().iter().zip(signal.values()));
    assert!(fit.converged && !fit.verdict.goodness.is_poor, "{:?} {:?}", fit.verdict, fit.warnings);
}

#[test]
fn auto_finds_the_signal_and_no_systematic_in_clean_data() {
    let template = template(&one_night(), 1);
    let fit = run(&clean(&template, Signal::default()), Some(&template), Likelihood::Auto);
    assert_recovers(&fit, Signal::default());
    assert_holds(&fit, [("beta", 2.55), ("sigma0_k", NOISE_K)]);
    assert!(fit.verdict.finds_signal() && !fit.verdict.finds_systematic(), "{:?}", fit.verdict);
    assert!(
        (fit.members.iter().map(|member| member.weight).sum::<f64>() - 1.0).abs() < 1e-12 && fit.members.len() == 6
    );
}

#[test]
fn a_ripple_passes_for_a_signal_only_without_a_kernel_and_then_the_fit_is_poor() {
    let template = template(&one_night(), 1);
    let sky_k = template.foreground_k(&[2.55]) + CMB_K + ripple_k(template.grid());
    let data = observe(template.grid(), sky_k, Signal::None, Array2::ones(template.grid().shape()));
    let standard = run(&data, Some(&template), Likelihood::Standard).verdict;
    assert!(standard.signal.unwrap().is_significant() && standard.goodness.is_poor && !standard.finds_signal());
    let ripple = run(&data, Some(&template), Likelihood::Ripple).verdict;
    assert!(ripple.finds_systematic() && !ripple.signal.unwrap().is_significant(), "{ripple:?}");
}

#[test]
fn flags_and_weights_leave_the_truth_in_place() {
    let template = template(&one_night(), 1);
    let sky_k = template.foreground_k(&[2.55]) + CMB_K + ripple_k(template.grid());
    let data = observe(template.grid(), sky_k, Signal::default(), scattered_flags(template.grid().shape()));
    let fit = run(&data, Some(&template), quick(Likelihood::Ripple));
    assert_recovers(&fit, Signal::default());
    assert_holds(&fit, [("sigma0_k", NOISE_K), ("period_mhz", 31.0)]);
    assert_eq!((fit.signal.freq_mhz.len(), fit.residuals.grid().shape()), (51, (11, 50)));
    assert!(fit.regression(300.0).is_err());
}

#[test]
fn the_periodic_kernel_beats_se_on_a_systematic_that_repeats_each_night() {
    let nights: Vec<f64> =
        (0..3).flat_map(|night| (0..8).map(move |bin| 1436.068 * f64::from(night) + 45.0 * f64::from(bin))).collect();
    let template = template(&nights, 1);
    let mut rng = spinflip_tasks::stream(1, "phases", 0);
    let phases: Vec<f64> = (0..51).map(|_| rng.random_range(0.0..TAU)).collect();
    let systematic_k = Array2::from_shape_fn(template.grid().shape(), |(time, channel)| {
        0.05 * (2.0 * TAU * nights[time] / 1436.068 + phases[channel]).sin()
    });
    let sky_k = template.foreground_k(&[2.55]) + CMB_K + systematic_k;
    let data = observe(template.grid(), sky_k, Signal::default(), Array2::ones(template.grid().shape()));
    let [periodic, se] =
        [Likelihood::Periodic, Likelihood::Se].map(|kernel| run(&data, Some(&template), quick(kernel)));
    assert_recovers(&periodic, Signal::default());
    assert!(periodic.evidence.unwrap().log_z > se.evidence.unwrap().log_z + 20.0);
    let line = periodic.regression(80.0).unwrap().unwrap();
    assert!(line.sd_k.iter().all(|sd_k| (0.0..0.1).contains(sd_k)));
}

#[test]
fn a_ripple_that_changes_from_each_time_to_the_next_widens_its_prior() {
    let template = template(&one_night(), 1);
    let mut rng = spinflip_tasks::stream(1, "strengths", 0);
    let strengths = Array2::from_shape_simple_fn((12, 1), || rng.sample::<f64, _>(StandardNormal));
    let sky_k = template.foreground_k(&[2.55]) + CMB_K + ripple_k(template.grid()) * strengths;
    let data = observe(template.grid(), sky_k, Signal::default(), Array2::ones(template.grid().shape()));
    let fit = run(&data, Some(&template), quick(Likelihood::Ripple));
    assert!(fit.warnings.iter().any(|warning| warning.contains("changes faster")), "{:?}", fit.warnings);
    assert_recovers(&fit, Signal::default());
}

#[test]
fn radiometer_noise_is_recognised() {
    let template = template(&one_night(), 1);
    let sky_k = template.foreground_k(&[2.55]) + CMB_K;
    let noisy = observe(template.grid(), sky_k.clone(), Signal::default(), (1000.0 / (sky_k + 150.0)).pow2());
    let data = Spectra::new(template.grid().clone(), noisy.temperature_k().to_owned()).unwrap();
    let fit = run(&data, Some(&template), quick(Likelihood::Standard));
    assert!((60.0..=400.0).contains(&fit.model.receiver_k.unwrap()), "{:?}", fit.model);
    assert_recovers(&fit, Signal::default());
    assert_eq!(run(&noisy, Some(&template), quick(Likelihood::Standard)).model.receiver_k, None);
}

#[test]
fn each_region_gets_its_own_index() {
    let template = template(&one_night(), 4);
    let indices = [2.47, 2.9, 2.62, 3.05];
    let data = observe(
        template.grid(),
        template.foreground_k(&indices) + CMB_K,
        Signal::default(),
        Array2::ones(template.grid().shape()),
    );
    let fit = run(&data, Some(&template), quick(Likelihood::Standard));
    assert_recovers(&fit, Signal::default());
    assert_holds(&fit, (1..).map(|region| format!("beta_{region}")).zip(indices));
    assert!(fit.model.linearisation_shift_sd < 0.25);
}

#[test]
fn a_map_that_is_too_faint_is_scaled_except_in_the_papers_likelihoods() {
    let template = template(&one_night(), 1);
    let sky_k = 1.1 * template.foreground_k(&[2.55]) + CMB_K;
    let data = observe(template.grid(), sky_k, Signal::default(), Array2::ones(template.grid().shape()));
    let fit = run(&data, Some(&template), quick(Likelihood::Modulated));
    assert_recovers(&fit, Signal::default());
    assert_holds(&fit, [("map_scale", 1.1), ("beta", 2.55)]);
    assert!(run(&data, Some(&template), quick(Likelihood::Standard)).verdict.goodness.is_poor);
}

#[test]
fn each_time_gets_its_own_polynomial_only_where_it_needs_one() {
    let grid = template(&one_night(), 1).grid().clone();
    for (foreground, drift) in
        [(Foreground::LogPolynomial, 0.0), (Foreground::LogPolynomial, 0.02), (Foreground::LinLog, 0.02)]
    {
        let sky_k = Array2::from_shape_fn(grid.shape(), |(time, channel)| {
            let (ln_x, change) = ((grid.freq_mhz()[channel] / 75.0).ln(), drift * time as f64);
            let curved = (0.1 * change - 0.05) * ln_x + 0.02 * ln_x * ln_x;
            1500.0
                * (1.0 + change)
                * (-2.5 * ln_x).exp()
                * if foreground == Foreground::LinLog { 1.0 + curved } else { curved.exp() }
        });
        let data = observe(&grid, sky_k, Signal::default(), scattered_flags(grid.shape()));
        let fit = run(&data, None, FitSettings { foreground, terms: 3, ..quick(Likelihood::Standard) });
        assert_eq!(fit.model.per_time, drift > 0.0);
        assert_recovers(&fit, Signal::default());
        let scatter = (fit.residuals.temperature_k().pow2() * fit.residuals.weights()).mean().unwrap().sqrt();
        assert!((0.7..1.1).contains(&(scatter / NOISE_K)), "{scatter}");
    }
}

#[test]
fn the_papers_priors_give_way_to_a_signal_outside_them_unless_asked_for() {
    let template = template(&one_night(), 1);
    let deep = Signal::Gaussian { a21_k: 0.5, nu_c_mhz: 78.0, sigma21_mhz: 7.0 };
    let data = clean(&template, deep);
    let widened = run(&data, Some(&template), quick(Likelihood::Se));
    assert_recovers(&widened, deep);
    assert!(widened.warnings.iter().any(|warning| warning.contains("outside the paper's priors")));
    let kept = run(&data, Some(&template), FitSettings { prior_set: PriorSet::Paper, ..quick(Likelihood::Se) });
    assert!(kept.samples.summary(0).q84 <= 0.25 && kept.warnings.iter().any(|warning| warning.contains("a21_k")));
}

#[test]
fn threads_do_not_change_the_result() {
    let template = template(&one_night(), 1);
    let data = clean(&template, Signal::default());
    let [one, three] = [1, 3].map(|threads| {
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
        pool.install(|| run(&data, Some(&template), Likelihood::Se))
    });
    assert_eq!((one.samples, one.verdict, one.calls), (three.samples, three.verdict, three.calls));
}

#[test]
fn impossible_settings_are_named() {
    let template = template(&one_night(), 1);
    let data = clean(&template, Signal::default());
    let refusal = |data: &Spectra, template, settings: FitSettings| {
        let error = fit(data, template, &settings, 1, Watch::default()).unwrap_err();
        assert!(error.is_bad_input());
        error.to_string()
    };
    for (name, prior, cause) in [
        ("sigma0_k", "uniform(-1, 1)", "must be positive"),
        ("depth", "uniform(0, 1)", "a21_k"),
        ("nu_c_mhz", "uniform(5e7, 2e8)", "outside the band"),
        ("beta", "uniform(2.7, 3)", "the data need 2.55"),
    ] {
        let priors = [(name.to_owned(), prior.parse().unwrap())].into();
        let message = refusal(&data, Some(&template), FitSettings { priors, ..quick(Likelihood::Standard) });
        assert!(message.contains(name) && message.contains(cause), "{message}");
    }
    let same = Spectra::new(template.grid().clone(), template.total_k()).unwrap();
    assert!(refusal(&same, Some(&template), FitSettings::default()).contains("swapped"));
    let single = data.select(&[0], &Vec::from_iter(0..51)).unwrap();
    assert!(refusal(&single, None, Likelihood::Se.into()).contains("at least 2 unflagged times"));
    let no_signal =
        FitSettings { signal: SignalShape::None, foreground: Foreground::Template, ..FitSettings::default() };
    assert!(refusal(&data, None, no_signal).contains("no template"));
}
