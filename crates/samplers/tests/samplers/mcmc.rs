//! Markov chains against known posteriors.

use spinflip_samplers::problems::Problem;
use spinflip_samplers::{McmcAlgorithm, Method, Settings, Warning};

use crate::support::{assert_moments, on_square, peak, run};

fn both_algorithms() -> [Settings; 2] {
    [McmcAlgorithm::Ensemble, McmcAlgorithm::Metropolis].map(|algorithm| {
        let mut settings = Settings::from(Method::Mcmc);
        settings.mcmc.algorithm = algorithm;
        settings
    })
}

#[test]
fn chains_converge_on_a_narrow_correlated_gaussian() {
    for settings in both_algorithms() {
        let posterior = run(&Problem::named("gauss8").unwrap(), settings, 1);
        assert!(posterior.converged && posterior.evidence.is_none());
        for (axis, found) in posterior.chains.unwrap().diagnostics.iter().enumerate() {
            assert!(found.r_hat <= 1.01 && found.effective_samples >= 1000.0 && found.autocorrelation_steps > 1.0);
            let along = axis as f64 / 7.0;
            assert_moments(posterior.samples.summary(axis), 0.4 + 0.2 * along, 0.001 * 10.0_f64.powf(along));
        }
    }
}

#[test]
fn chains_agree_with_nested_sampling_on_edges_modes_and_circles() {
    for name in ["edge8", "loggamma10", "phases3"] {
        let problem = Problem::named(name).unwrap();
        let nested = run(&problem, Method::Nested, 1).samples;
        for settings in both_algorithms() {
            let chains = run(&problem, settings, 1);
            assert!(chains.converged, "{name}: {:?}", chains.warnings);
            for ((_, found), (_, expected)) in chains.samples.summaries().zip(nested.summaries()) {
                assert_moments(found, expected.mean, expected.sd);
            }
        }
    }
}

#[test]
fn chains_that_are_cut_short_say_so() {
    let mut settings = Settings::from(Method::Mcmc);
    settings.mcmc.max_steps = 40;
    let posterior = run(&on_square(peak), settings, 1);
    assert!(!posterior.converged && matches!(posterior.warnings[..], [.., Warning::Unmixed { .. }]));
}
