//! ps_eor's groups, weights and analytic kernels, built from our engine's parts.

use ndarray::{Array2, ArrayView2, Axis, aview1, concatenate};
use num_complex::Complex64;
use serde::Deserialize;
use serde_json::Value;
use spinflip_formats::cube::read_cube;
use spinflip_kernels::{
    Conditional, Context, Cov, Group, LengthScale, Likelihood, Scatter, Shape, Stationary, Variance,
};

use crate::{path, read};

const FOLDER: &str = "../shared/reference/ps_eor";

#[derive(Deserialize)]
struct Case {
    config: String,
    data: String,
    noise: String,
    norm_factor: f64,
    uv_bins: Vec<[f64; 2]>,
    cells_per_bin: Vec<usize>,
    is_log10: Vec<bool>,
    points: Vec<Vec<f64>>,
    log_likelihood: Vec<f64>,
    #[serde(default)]
    uv_ps_at_bin_centres: Vec<f64>,
    #[serde(default)]
    posterior_at_point0: Value,
}

/// The cases whose kernels are all analytic.
fn cases() -> Vec<Case> {
    let mut expected: Value = serde_json::from_str(&read(&format!("{FOLDER}/expected.json"))).unwrap();
    let mut cases: Vec<Case> = serde_json::from_value(expected["likelihood"].take()).unwrap();
    cases.retain(|case| case.config.starts_with("analytic") || case.config == "other_kernels.toml");
    assert_eq!(cases.len(), 5);
    cases
}

/// The real parts of `cells`, and then their imaginary parts.
fn columns(values: ArrayView2<'_, Complex64>, cells: &[usize]) -> Array2<f64> {
    let values = values.select(Axis(1), cells);
    concatenate![Axis(1), values.mapv(|value| value.re), values.mapv(|value| value.im)]
}

fn median(values: impl IntoIterator<Item = f64>) -> f64 {
    let mut values: Vec<f64> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    0.5 * (values[(values.len() - 1) / 2] + values[values.len() / 2])
}

/// The variance of complex values, from their median absolute deviations.
fn robust_variance(values: &[Complex64]) -> f64 {
    let of_part = |part: fn(&Complex64) -> f64| {
        let centre = median(values.iter().map(part));
        (median(values.iter().map(|value| (part(value) - centre).abs())) / 0.6735).powi(2)
    };
    of_part(|value| value.re) + of_part(|value| value.im)
}

/// Rescales `weights` by each cell's scatter between channels, and returns the variance of each real part.
fn model_noise(noise: &Array2<Complex64>, freq_mhz: &[f64], weights: &mut Array2<f64>) -> Array2<f64> {
    let last = freq_mhz.len() - 1;
    let flux = Array2::from_shape_fn(noise.dim(), |(channel, cell)| {
        let first = if channel == last { last - 2 } else { channel };
        let difference = noise[[first + 1, cell]] - noise[[first, cell]];
        difference * (0.5 * weights[[channel, cell]]).sqrt() * freq_mhz[channel].powi(2)
    });
    let by_cell = flux.map_axis(Axis(0), |cell| robust_variance(&cell.to_vec()).sqrt());
    *weights *= &(median(by_cell.iter().copied()) / by_cell).pow2();
    let level = 0.5 * robust_variance(flux.as_slice().unwrap());
    Array2::from_shape_fn(noise.dim(), |(channel, cell)| level / freq_mhz[channel].powi(4) / weights[[channel, cell]])
}

/// A case's cube as ps_eor sees it: scaled, with both Hermitian twins, in bins of baseline length.
struct Binned {
    freq_mhz: Vec<f64>,
    data: Array2<Complex64>,
    cells: Vec<Vec<usize>>,
    groups: Vec<Group>,
}

impl Case {
    fn centres(&self) -> Vec<f64> {
        self.uv_bins.iter().map(|[low, high]| 0.5 * (low + high)).collect()
    }

    fn binned(&self) -> Binned {
        let [data, noise] =
            [&self.data, &self.noise].map(|name| read_cube(&path(&format!("{FOLDER}/{name}"))).unwrap());
        let freq_mhz: Vec<f64> = data.grid().freq_hz().iter().map(|freq_hz| freq_hz / 1e6).collect();
        let mut cells = vec![Vec::new(); self.uv_bins.len()];
        for (cell, baseline) in data.grid().baselines().into_iter().enumerate() {
            cells[self.uv_bins[1..].partition_point(|bin| bin[0] <= baseline)].push(cell);
        }
        assert_eq!(cells.iter().map(Vec::len).collect::<Vec<_>>(), self.cells_per_bin);

        let mut weights = noise.weights().unwrap().to_owned();
        let [data, noise] = [data, noise].map(|cube| cube.data_k().mapv(|value| value * self.norm_factor));
        let modelled = self.config.contains("modelled").then(|| model_noise(&noise, &freq_mhz, &mut weights));
        if self.config.contains("unweighted") {
            weights.fill(1.0);
        }
        let group = |(cells, centre): (&Vec<usize>, f64)| {
            let weight = weights.select(Axis(1), cells).sum_axis(Axis(0));
            let root = (&weight / weight.mean().unwrap()).sqrt();
            let weighted = columns(data.view(), cells) * concatenate![Axis(0), root, root];
            let noise_variance = match &modelled {
                Some(variance) => variance.select(Axis(1), cells).mean_axis(Axis(1)).unwrap(),
                None => columns(noise.view(), cells).var_axis(Axis(1), 0.0),
            };
            let scatter = Scatter::from_columns(weighted.view()).unwrap();
            Group { context: Context::at_baseline(centre), noise_variance: noise_variance.to_vec(), scatter }
        };
        let groups = cells.iter().zip(self.centres()).map(group).collect();
        Binned { freq_mhz, data, cells, groups }
    }

    /// The covariance and its parameters at one of the case's points.
    fn model(&self, freq_mhz: &[f64], point: usize) -> (Cov, Vec<f64>) {
        let linear = |index: usize| {
            let value = self.points[point][index];
            if self.is_log10[index] { 10_f64.powf(value) } else { value }
        };
        let [smooth, mixing, theta_rad, buffer_us, signal, length] = std::array::from_fn(linear);
        let centre_mhz = aview1(freq_mhz).mean().unwrap();
        if self.config != "other_kernels.toml" {
            let wedge = Stationary::new(Shape::SquaredExponential).length(LengthScale::Wedge { centre_mhz });
            let foreground = Cov::from(Shape::SquaredExponential) + wedge.into();
            let cov = foreground.named("fg*") + Cov::from(Shape::Matern(0.5)).named("eor*");
            return (cov, vec![smooth, 100.0, mixing, theta_rad, buffer_us, signal, length]);
        }

        // ps_eor scales a variance that depends on baseline to a mean of 1, weighted by baseline length.
        let (centres, reference_baseline) = (self.centres(), self.uv_bins[0][0]);
        let mean = |gains: &[f64]| aview1(gains).dot(&aview1(&centres)) / centres.iter().sum::<f64>();
        let mean_of_power =
            |slope| mean(&centres.iter().map(|u| (u / reference_baseline).powf(slope)).collect::<Vec<_>>());
        let sloped = |shape| Stationary::new(shape).variance(Variance::PowerLaw { reference_baseline });
        let (bins, angular) = (self.uv_bins.clone(), self.uv_ps_at_bin_centres.clone());
        let angular = move |u| angular[bins.partition_point(|bin| bin[1] < u)];
        // Its rational quadratic has r²/2 where ours has r²/(2 power), and its wedge adds cos(latitude) to sin θ.
        let (power, sine) = (6.0_f64, theta_rad.sin() + 88_f64.to_radians().cos());
        let wedge = LengthScale::Wedge { centre_mhz: centre_mhz / power.sqrt() };
        let cov = Cov::from(Shape::Matern(2.5)) * Cov::from_lag_fn(vec![], move |_, at, _| angular(at.baseline))
            + sloped(Shape::RationalQuadratic).length(wedge).into()
            + Cov::from(Shape::Cosine) * Cov::from_lag_fn(vec![], |_, at, _| f64::from(at.baseline < 150.0))
            + sloped(Shape::Matern(1.5)).length(LengthScale::Sloped { reference_baseline }).into();
        let theta = [
            &[smooth / mean(&self.uv_ps_at_bin_centres), 60.0][..],
            &[mixing / mean_of_power(-0.3), -0.3, sine.asin(), buffer_us * power.sqrt(), power],
            &[1e-6, 2.0 * 0.7],
            &[signal / mean_of_power(-2.0), -2.0, length, 1.5],
        ];
        (cov, theta.concat())
    }
}

#[test]
#[ignore = "reads ../shared"]
fn the_engine_gives_its_likelihoods() {
    for case in cases() {
        let Binned { freq_mhz, groups, .. } = case.binned();
        let likelihood = Likelihood::new(&case.model(&freq_mhz, 0).0, &freq_mhz, groups).unwrap();
        let mut scratch = likelihood.scratch();
        for (point, expected) in case.log_likelihood.iter().enumerate() {
            let found = likelihood.ln_likelihood(&case.model(&freq_mhz, point).1, 1.0, &mut scratch).unwrap();
            assert!((found - expected).abs() < 1e-4, "{} on {}: {found} for {expected}", case.config, case.data);
        }
    }
}

#[test]
#[ignore = "reads ../shared"]
fn conditioning_gives_its_posteriors() {
    let cases: Vec<Case> = cases().into_iter().filter(|case| case.posterior_at_point0.is_object()).collect();
    assert_eq!(cases.len(), 2);
    for case in cases {
        let Binned { freq_mhz, data, cells, groups } = case.binned();
        let (cov, theta) = case.model(&freq_mhz, 0);
        let cell = case.posterior_at_point0["cell"].as_u64().unwrap() as usize;
        let group = &groups[cells.iter().position(|cells| cells.contains(&cell)).unwrap()];
        for name in ["fg*", "eor*"] {
            let part = cov.component(&[name]).unwrap();
            let mut conditional = Conditional::new(&cov, &part, &freq_mhz, &freq_mhz, &[group.context]).unwrap();
            let posterior = conditional.posterior(&theta, 0, &group.noise_variance, 1.0).unwrap();
            let mean_k = posterior.mean(columns(data.view(), &[cell]).view()) / case.norm_factor;
            for (channel, variance_k2) in (posterior.variance() / case.norm_factor.powi(2)).iter().enumerate() {
                let expected = |key: &str| case.posterior_at_point0[name][key][channel].as_f64().unwrap();
                assert!((variance_k2 / expected("variance") - 1.0).abs() < 1e-6, "{name}, channel {channel}");
                for (found, key) in mean_k.row(channel).iter().zip(["mean_re", "mean_im"]) {
                    assert!((found - expected(key)).abs() < 1e-6 * variance_k2.sqrt(), "{name}, channel {channel}");
                }
            }
        }
    }
}
