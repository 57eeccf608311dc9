use std::collections::BTreeMap;
use std::f64::consts::TAU;

use ndarray::Array2;
use spinflip_kernels::{Context, Factor, Matrices};
use spinflip_samplers::{Model as _, Prior};

use super::*;
use crate::mock::MockSettings;
use crate::testing::{analytic, analytic_theta, night, observe, small};
use crate::{FitSettings, MarginalLikelihood, Observation};

fn names(model: &Model, observation: &Observation, set: &str) -> String {
    let bound = model.bind(observation, set, &BTreeMap::new()).unwrap();
    bound.parameters.iter().map(|parameter| parameter.name.as_str()).collect::<Vec<_>>().join(" ")
}

fn with_component(lines: &str) -> Result<Model, GprError> {
    format!("[[component]]\nname = 'mix'\nrole = 'foreground'\n{lines}").parse()
}

#[test]
fn the_built_in_models_have_the_parameters_of_table_4() {
    let observation = observe(night(&small(), 1));
    let expected = [
        "theta_rad buffer_us signal_variance signal_length_mhz",
        "mix_length_mhz signal_variance x1 x2",
        "theta_rad buffer_us signal_variance x1 x2",
        "theta_rad buffer_us signal_variance x1 x2",
    ];
    for (name, expected) in Model::PAPER.into_iter().zip(expected) {
        let model = Model::built_in(name).unwrap();
        let all = format!("int_variance int_length_mhz mix_variance {expected} noise_alpha");
        assert_eq!([names(&model, &observation, "auto"), names(&model, &observation, "paper")], [all.clone(), all]);
        let alpha = model.bind(&observation, "auto", &BTreeMap::new()).unwrap().parameters.pop().unwrap();
        assert_eq!(alpha.prior.is_fixed(), name != "alpha-noise");
    }
}

#[test]
fn beyond_the_trained_redshifts_the_signal_is_analytic_unless_a_kernel_is_given() {
    let observation = observe(night(&MockSettings { start_mhz: 85.0, ..small() }, 1));
    let model = Model::default_for(1);
    let bound = model.bind(&observation, "paper", &BTreeMap::new()).unwrap();
    assert!(bound.notes[0].contains("z = 14.98") && bound.notes[0].contains("vae train"), "{:?}", bound.notes);
    assert!(names(&model, &observation, "auto").contains("signal_length_mhz"));
    assert!(names(&model.with_vae(Vae::built_in(9.0).unwrap()), &observation, "auto").contains("x1 x2"));
}

#[test]
fn faults_in_a_model_name_the_cause() {
    let observation = observe(night(&small(), 1));
    let cases = [
        ("kernel = [{ shape = 'rbf', lenght_mhz = 3 }]", "unknown field `lenght_mhz`"),
        ("kernel = [{ shape = 'rbf', length_mhz = 'uniform(3, 1)' }]", "lower bound must be below"),
        ("kernel = [{ shape = 'rbf', length_mhz = 'uniform(-1, 1)' }]", "`mix_length_mhz` must be finite and above 0"),
        ("kernel = [{ shape = 'rbf', wedge = true, length_mhz = 3 }]", "no `length_mhz`"),
        ("kernel = [{ shape = 'matern' }]", "needs an `order`"),
        ("kernel = []", "at least one kernel"),
        ("kernel = [{ shape = 'rbf' }]\nnights = 'independent'", "at least two"),
        ("kernel = [{ shape = 'rbf' }]\nvariance = nan", "must be finite"),
    ];
    for (lines, cause) in cases {
        let outcome = with_component(lines).and_then(|model| model.bind(&observation, "auto", &BTreeMap::new()));
        let message = outcome.err().unwrap().to_string();
        assert!(message.contains(cause), "{message}");
    }
    assert!("format = 2\ncomponent = []".parse::<Model>().unwrap_err().to_string().contains("reads format 1"));
    let misnamed = BTreeMap::from([("theta".to_owned(), Prior::fixed(0.1))]);
    assert!(analytic().bind(&observation, "auto", &misnamed).err().unwrap().to_string().contains("theta_rad"));
    assert!(analytic().bind(&observation, "papr", &misnamed).err().unwrap().to_string().contains("auto, paper"));
}

#[test]
fn a_group_has_the_mean_covariance_of_its_cells() {
    let observation = observe(night(&small(), 1));
    let kernels = "[{ shape = 'rbf', wedge = true }, { shape = 'cosine' }]";
    let model = with_component(&format!("variance_slope = 'auto'\nkernel = {kernels}")).unwrap();
    let (groups, points) = (observation.groups(8, 1.0), observation.points_mhz());
    let covariance = model.bind(&observation, "auto", &BTreeMap::new()).unwrap().covariance(&groups);
    let mut matrices = Matrices::new(&covariance, &points, &[Context::default(); 8]).unwrap();
    let matrix = matrices.matrix(&[0.5, -1.5, 0.3, 0.05, 2.0], 3).unwrap();

    let (baselines, centre_mhz) = (observation.grid().baselines(), observation.grid().mid_freq_hz() / 1e6);
    for (lag, found) in points.iter().zip(matrix.row(0)) {
        let expected = crate::linear::mean(groups[3].members.iter().map(|member| {
            let u = baselines[member.cell];
            let wedge = (-0.5 * (lag * (0.05 + u * 0.3_f64.sin() / centre_mhz)).powi(2)).exp();
            0.5 * (u / observation.reference_baseline()).powf(-1.5) * wedge * (TAU * lag / 2.0).cos()
        }));
        // Two nodes leave the fourth moment; the mean baseline alone would be out by 1e-2.
        assert!((found - expected).abs() < 3e-4, "{lag}: {found} {expected}");
    }
}

#[test]
fn with_a_group_for_each_cell_the_likelihood_is_the_sum_over_cells() {
    let observation = observe(night(&MockSettings { umax: 90.0, flagged: vec![5, 6], ..small() }, 1));
    let settings = FitSettings { groups: 256, ..FitSettings::default() };
    let likelihood = MarginalLikelihood::new(&observation, &analytic(), &settings).unwrap();
    let mut theta = analytic_theta(&observation);
    theta[7] = 1.1;
    let found = likelihood.ln_likelihood(&theta, &mut likelihood.scratch()).unwrap();

    let (grid, layer, mut expected) = (observation.grid(), &observation.layers[0], 0.0);
    for (cell, u) in grid.baselines().into_iter().enumerate() {
        let rate = theta[4] + u * theta[3].sin() / (grid.mid_freq_hz() / 1e6);
        let covariance = Array2::from_shape_fn((30, 30), |(i, j)| {
            let lag = (grid.freq_hz()[i] - grid.freq_hz()[j]).abs() / 1e6;
            let sky =
                theta[0] * (-0.5 * (lag / theta[1]).powi(2)).exp() + theta[2] * (-0.5 * (lag * rate).powi(2)).exp();
            sky + theta[5] * (-lag / theta[6]).exp() + if i == j { theta[7] * layer.noise[[i, cell]] } else { 0.0 }
        });
        let mut factor = Factor::of(covariance.view()).unwrap();
        for part in [layer.values.column(cell).mapv(|value| value.re), layer.values.column(cell).mapv(|value| value.im)]
        {
            expected -= 0.5 * (part.dot(&factor.inverse().dot(&part)) + factor.ln_det() + 30.0 * TAU.ln());
        }
    }
    assert!((found - expected).abs() < 1e-4, "{found} {expected}");
}
