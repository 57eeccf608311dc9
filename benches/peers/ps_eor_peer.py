"""Times ps_eor: its spectra, its likelihood, a whole fit under UltraNest, or the training of its VAE.

Usage: python ps_eor_peer.py (spectra | analytic | alpha-noise | fit) DATA.h5 NOISE.h5, or vae SPECTRA.csv EPOCHS.

ps_eor is under the GPL. It lives in a virtual environment of its own, as a peer and never as a dependency.
"""

import contextlib
import sys
from pathlib import Path
from typing import Any

from timing import median_seconds, report, timed

# isort: split
import inputs
import numpy as np
from ps_eor import datacube, pspec

K_EDGES = np.geomspace(0.06, 1.0, 9)
DRAWS = 50
# The models and priors of the SKA-Low paper's Table 4.
FOREGROUNDS = """
gp.use_uv_weight = true
kern.uv_bins_du = 20
kern.uv_bins_n_uni = 0
kern.fg = ['fg_int', 'fg_mix']
kern.eor = ['eor']
kern.noise.use_simulated_noise_cube = false
kern.noise.use_noise_std = false
kern.noise.estimate_baseline_noise_from_channel_diff = false
fg_int.type = 'MRBF'
fg_int.variance = { prior = 'Log10Uniform(-0.6, 1.6)', log_scale = true }
fg_int.lengthscale.prior = 'Fixed(100)'
fg_int.ls_alpha.prior = 'Fixed(0)'
fg_int.var_alpha.prior = 'Fixed(0)'
fg_mix.type = 'MRBF'
fg_mix.wedge_parametrization = true
fg_mix.variance = { prior = 'Log10Uniform(-2, -0.2)', log_scale = true }
fg_mix.var_alpha.prior = 'Fixed(0)'
fg_mix.theta_rad.prior = 'Uniform(0, 0.2)'
fg_mix.delay_buffer_us.prior = 'Uniform(0, 0.1)'
eor.variance = { prior = 'Log10Uniform(-7, -2)', log_scale = true }
"""
ANALYTIC = """
kern.noise.alpha.prior = 'Fixed(1)'
eor.type = 'MExponential'
eor.lengthscale.prior = 'Uniform(0.1, 0.4)'
eor.ls_alpha.prior = 'Fixed(0)'
eor.var_alpha.prior = 'Fixed(0)'
"""
ALPHA_NOISE = """
kern.noise.alpha.prior = 'Uniform(0.5, 1.5)'
eor.type = 'VAEKernTorch'
eor.fitter_filename = 'vae.pkl'
eor.x1.prior = 'Uniform(-8, 8)'
eor.x2.prior = 'Uniform(-8, 8)'
"""


def estimator_of(cube: Any) -> Any:
    baselines = {"umin": np.floor(cube.ru.min()), "umax": np.ceil(cube.ru.max()), "du": 20}
    return pspec.PowerSpectraBuilder().get(cube, primary_beam="ska_low", **baselines)


def time_spectra(data: Any, noise: Any) -> dict[str, Any]:
    estimator = estimator_of(data)
    runs = [timed(estimator.get_all, K_EDGES, data) for _ in range(7 if data.data.size < 1e6 else 3)]
    return {
        "cpu_s": min(seconds for _, seconds in runs),
        "delta2_mk2": (1e6 * runs[0][0].ps3d.data).tolist(),
        "noise_mk2": (1e6 * estimator.get_ps3d(K_EDGES, noise).data).tolist(),
    }


def time_gpr(job: str, data: Any, noise: Any) -> dict[str, Any]:
    from ps_eor.ml_gpr import MLGPRConfigFile, MLGPRForegroundFitter, MLGPRResult, samplers

    if job == "alpha-noise":
        train(inputs.training_spectra(Path("spectra.csv"), 1000), 20)[0].fitter.save("vae.pkl")
    Path("model.toml").write_text(FOREGROUNDS + (ALPHA_NOISE if job == "alpha-noise" else ANALYTIC))
    config = MLGPRConfigFile.load_with_defaults("model.toml", check_args=False)
    fitter = MLGPRForegroundFitter(config)
    regressor = fitter._build_regressor(data, fitter.process_noise_cube(noise))
    model = samplers.AbstractSampler(regressor)
    # Each call gets a new point, because ps_eor keeps its last factorisation.
    points = [model.prior_transform(unit) for unit in np.random.uniform(size=(200, model.ndim))]
    measured = {"likelihood_cpu_s": median_seconds(model.log_marginal_likelihood, points)}
    if job != "fit":
        return measured
    sampler, estimator = samplers.UltraNestNestedSampler(regressor, nlive=100), estimator_of(data)
    fit, seconds = timed(sampler.run, show_status=False)
    _, draws_seconds = timed(lambda: MLGPRResult(fit, config).get_ps_eor(estimator, K_EDGES, n_pick=DRAWS).get_ps3d())
    return measured | {
        "cpu_s": seconds,
        "calls": int(sampler.sampler_results["ncall"]),
        "log_z_err": sampler.sampler_results["logzerr"],
        "medians": dict(zip(fit.get_parameter_names(), np.median(fit.samples.get()[0], axis=0).tolist(), strict=True)),
        "draw_cpu_s": draws_seconds / DRAWS,
    }


def train(table: Path, epochs: int) -> tuple[Any, float]:
    """The paper's network and optimiser, and the seconds that they take."""
    import torch
    from ps_eor.ml_gpr import vae

    torch.manual_seed(1)
    rows = np.loadtxt(table, delimiter=",")
    network = vae.BetaVAE(rows.shape[1], 2, hidden_dims=[20, 20, 20], beta=1e-4)
    optimiser = torch.optim.Adagrad(network.parameters(), lr=5e-3)
    fitter = vae.VAEFitterPreProc(network, optimiser, vae.PreProcessorFlatten(rows[0]))
    return timed(fitter.train, epochs, rows[1:], batch_size=128, rng=0)


def time_vae(table: Path, epochs: int) -> dict[str, Any]:
    result, seconds = train(table, epochs)
    # As in spinflip, a spectrum's error is the scatter over k of the logarithm of its ratio.
    errors = np.log(np.asarray(result.get_reco_ratio_val())).std(axis=1)
    return {"epoch_cpu_s": seconds / epochs, "error": float(np.median(errors))}


def measure() -> dict[str, Any]:
    job, first, second = sys.argv[1:]
    np.random.seed(1)
    if job == "vae":
        return time_vae(Path(first), int(second))
    data, noise = (datacube.CartDataCube.load(path) for path in (first, second))
    with contextlib.chdir(Path(first).parent):
        return time_spectra(data, noise) if job == "spectra" else time_gpr(job, data, noise)


if __name__ == "__main__":
    report(measure)
