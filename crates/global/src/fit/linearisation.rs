//! Checking the foreground's linear form against a posterior, and finding a better point to take it about.

use ndarray::Array1;

use super::engine::{Design, Point, Scratch};
use super::round::Sampled;

/// The number of signals over which a change in the likelihood is measured.
const SIGNAL_DRAWS: usize = 32;

/// How far the signal is moved, in standard deviations, by the error of the linear form at the posterior mean.
///
/// That is the scatter, over the signal's posterior, of the change in ln L that the error makes.
pub(super) fn shift_sd(Sampled { member, posterior, .. }: &Sampled<'_>) -> f64 {
    let (problem, theta) = (member.problem, &posterior.best);
    let Some(family) = problem.sky.shared().filter(|_| !problem.reference.is_empty()) else { return 0.0 };
    let mean = &posterior.samples.mean()[theta.len()..];
    let error_k = family.temperature_k(mean) + problem.cmb_k - problem.foreground_k(mean, &[]);
    let draws = posterior.samples.resample(SIGNAL_DRAWS, 0);
    let at_draws = |design: &Design| -> Array1<f64> {
        let (modes, mut scratch) = (member.modes_of(design, theta), Scratch::default());
        let point = |draw| Point { signal: member.shape.with_values(draws.row(draw)), ..member.point(theta) };
        (0..draws.len()).map(|draw| design.ln_likelihood(&modes, &point(draw), &mut scratch)).collect()
    };
    (at_draws(&problem.design_of(problem.reference_residual_k() - error_k)) - at_draws(&problem.design)).std(1.0)
}

/// The foreground's most probable parameters beside the best signal and kernel, by Gauss-Newton steps.
///
/// The optimum lies along a thin, curved ridge. So a step is judged by the fit that the linear form allows from where
/// it ends, which forgives it for leaving the ridge.
pub(super) fn optimum(Sampled { member, posterior, .. }: &Sampled<'_>) -> Vec<f64> {
    const MOST_STEPS: usize = 40;
    let (problem, theta) = (member.problem, &posterior.best);
    let Some(family) = problem.sky.shared() else { return Vec::new() };
    let about = |values: &[f64]| {
        let (design, mut scratch, mut step) =
            (problem.design_about(family, values), Scratch::default(), vec![0.0; values.len()]);
        design.ln_likelihood(&member.modes_of(&design, theta), &member.point(theta), &mut scratch);
        design.conditional_parameters(&scratch, &mut step);
        (scratch.chi_squared(), step)
    };
    let along = |values: &[f64], step: &[f64], share: f64| -> Vec<f64> {
        values.iter().zip(step).map(|(value, step)| value + share * step).collect()
    };

    // The first linear form promises more than any true foreground may give, so the search starts from its answer.
    let mut values = along(&problem.reference, &about(&problem.reference).1, 1.0);
    let ((mut chi_squared, mut step), mut share) = (about(&values), 1.0);
    for _ in 0..MOST_STEPS {
        let trial = along(&values, &step, share);
        let (trial_chi_squared, trial_step) = about(&trial);
        let gain = chi_squared - trial_chi_squared;
        // Near the optimum χ² is flat, and a shorter step is the sign of progress.
        let length = |step: &[f64]| step.iter().map(|part| part * part).sum::<f64>().sqrt();
        if gain > 1.0 || length(&trial_step) < length(&step) {
            (values, chi_squared, step, share) = (trial, trial_chi_squared, trial_step, (2.0 * share).min(1.0));
        } else {
            share /= 3.0;
        }
        if length(&step) < 1e-3 || share < 1e-2 {
            break;
        }
    }
    values
}
