"""Times ps_eor: its likelihood and spectra, a whole fit under UltraNest, or the training of its VAE.

ps_eor is under the GPL. It lives in a virtual environment of its own, as a peer and never as a dependency.
"""

import argparse
import contextlib
from pathlib import Path
from typing import Any

from timing import median_seconds, report, timed

# isort: split
import numpy as np
import torch
from ps_eor import datacube, pspec
from ps_eor.ml_gpr import MLGPRConfigFile, MLGPRForegroundFitter, MLGPRResult, samplers, vae

K_EDGES = np.geomspace(0.06, 1.0, 9)
DRAWS = 50
EPOCHS = 20


def time_gpr(data_path: Path, noise_path: Path, model_path: Path, fit: bool) -> dict[str, Any]:
    data, noise = (datacube.CartDataCube.load(str(path)) for path in (data_path, noise_path))
    config = MLGPRConfigFile.load_with_defaults(str(model_path.resolve()), check_args=False)
    fitter = MLGPRForegroundFitter(config)
    # The model names its VAE by a relative path.
    with contextlib.chdir(model_path.resolve().parent):
        regressor = fitter._build_regressor(data, fitter.process_noise_cube(noise))
        baselines = {"umin": np.floor(data.ru.min()), "umax": np.ceil(data.ru.max()), "du": 20}
        estimator = pspec.PowerSpectraBuilder().get(data, primary_beam="ska_low", **baselines)
        model = samplers.AbstractSampler(regressor)
        # Each call gets a new point, because ps_eor keeps its last factorisation.
        points = [model.prior_transform(unit) for unit in np.random.uniform(size=(200, model.ndim))]
        measured = {
            "likelihood_cpu_s": median_seconds(model.log_marginal_likelihood, points),
            "spectra_cpu_s": median_seconds(lambda cube: estimator.get_all(K_EDGES, cube), [data] * 7),
        }
        return measured | (time_fit(regressor, config, estimator) if fit else {})


def time_fit(regressor: Any, config: Any, estimator: Any) -> dict[str, Any]:
    sampler = samplers.UltraNestNestedSampler(regressor, nlive=100)
    fit, seconds = timed(sampler.run, show_status=False)
    run = sampler.sampler_results
    _, draws_seconds = timed(lambda: MLGPRResult(fit, config).get_ps_eor(estimator, K_EDGES, n_pick=DRAWS).get_ps3d())
    quantiles = np.quantile(fit.samples.get()[0], [0.16, 0.5, 0.84], axis=0).T
    return {
        "fit_cpu_s": seconds,
        "calls": int(run["ncall"]),
        "log_z_err": run["logzerr"],
        "q16_q50_q84": dict(zip(fit.get_parameter_names(), quantiles.tolist(), strict=True)),
        "draw_cpu_s": draws_seconds / DRAWS,
    }


def time_vae() -> dict[str, Any]:
    """The paper's network and optimiser, on 5,000 curved power laws of 20 points."""
    k = np.geomspace(0.04, 2, 20)
    slope, curvature = np.random.uniform(0.2, 1.6, (5000, 1)), np.random.uniform(-0.25, 0.05, (5000, 1))
    spectra = (k / 0.3) ** (slope + curvature * np.log(k / 0.3))
    network = vae.BetaVAE(len(k), 2, hidden_dims=[20, 20, 20], beta=1e-4)
    optimiser = torch.optim.Adagrad(network.parameters(), lr=5e-3)
    fitter = vae.VAEFitterPreProc(network, optimiser, vae.PreProcessorFlatten(k))
    return {"epoch_cpu_s": timed(fitter.train, EPOCHS, spectra, batch_size=128, rng=0)[1] / EPOCHS}


def measure() -> dict[str, Any]:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", choices=["calls", "fit", "vae"])
    parser.add_argument("files", nargs="*", type=Path, help="DATA.h5 NOISE.h5 MODEL.toml, except for `vae`")
    args = parser.parse_args()
    torch.set_num_threads(1)
    np.random.seed(1)
    if args.job == "vae":
        return time_vae()
    data, noise, model = args.files
    return time_gpr(data, noise, model, fit=args.job == "fit")


if __name__ == "__main__":
    report(measure)
