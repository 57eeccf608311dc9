"""The comparisons of the fits, the spectra and the simulators. All their inputs are drawn from fixed seeds."""

import csv
import json
import statistics
from collections.abc import Iterator
from pathlib import Path

import inputs
from harness import Bench, Kernel, Measured, Row, require, run

SEEDS = (1, 2, 3, 4, 5)
FLAGGED = [9, 10, 23, 40, 41, 42, 57]


def fits(bench: Bench, *arguments: object) -> Measured:
    """The medians of a fit's figures over several seeds."""
    runs = [bench.ours(*arguments, "--seed", seed) for seed in SEEDS]
    for each in runs:
        each["sampling_s"] = each["seconds"]["sampling"]
        each["call_s"] = each["sampling_s"] / each["likelihood_calls"]
    keys = ("sampling_s", "call_s", "cpu_s", "peak_mb", "likelihood_calls", "log_z", "log_z_err")
    return runs[0] | {key: statistics.median(each[key] for each in runs) for key in keys}


def fit_rows(job: str, peer: str, theirs: Measured, ours: Measured, agreement: str) -> Iterator[Row]:
    accuracy = (
        f"log Z ± {ours['log_z_err']:.2f} in {ours['likelihood_calls']:,} calls, "
        f"against ± {theirs['log_z_err']:.2f} in {theirs['calls']:,}"
    )
    yield Row(job, peer, theirs["cpu_s"], ours["sampling_s"], f"{agreement}; {accuracy}")
    yield Row("… against our whole command", "", theirs["cpu_s"], ours["cpu_s"], "", theirs["peak_mb"], ours["peak_mb"])


def global_fit(bench: Bench) -> Iterator[Row]:
    bench.ours("global", "simulate", "--systematic", "modulated", out="night")
    data, template = (bench.scratch / f"night/{name}.csv" for name in ("data", "template"))
    theirs = bench.peer("ps-eor", "global_peer.py", data, template)
    ours = fits(bench, "global", "fit", data, "--template", template, "--likelihood", "se", "--no-bayes-factors")
    sigmas = abs(ours["log_z"] - theirs["log_z"]) / theirs["log_z_err"]
    require(sigmas < 3, f"log Z is {ours['log_z']} against {theirs['log_z']}")
    yield from fit_rows("Global `se` fit", "numpy + UltraNest", theirs, ours, f"Evidences {sigmas:.1f}σ apart")


def cubes(bench: Bench, **settings: object) -> tuple[Path, Path]:
    """The data and the noise of a drawn observation."""
    run(bench.xtask, "draw-cubes", bench.scratch, json.dumps(settings))
    return bench.scratch / "data.h5", bench.scratch / "noise.h5"


def gpr_fit(bench: Bench) -> Iterator[Row | Kernel]:
    data, noise = cubes(bench)
    command = ("gpr", "fit", data, "--noise", noise, "--model", "analytic")
    theirs, ours = bench.peer("ps-eor", "ps_eor_peer.py", "fit", data, noise), fits(bench, *command)
    theta, their_theta = ours["parameters"]["theta_rad"], theirs["medians"]["fg_mix.theta_rad"]
    sigmas = abs(theta["q50"] - their_theta) / theta["sd"]
    require(sigmas < 3, f"the wedge's angle is {theta['q50']} ± {theta['sd']} against {their_theta}")
    yield from fit_rows("GPR Analytic fit", "ps_eor + UltraNest", theirs, ours, f"Wedge angles {sigmas:.1f}σ apart")
    yield Row("Analytic likelihood", "ps_eor", theirs["likelihood_cpu_s"], ours["call_s"])
    few, many = (bench.ours(*command, "--sampler", "map", "--draws", draws) for draws in (100, 2100))
    yield Row("A posterior draw with its spectra", "ps_eor", theirs["draw_cpu_s"], (many["cpu_s"] - few["cpu_s"]) / 2e3)
    yield Kernel("GPR likelihood", "2n³/3 for each of 8 groups of n = 64", 8 * 2 * 64**3 / 3 / ours["call_s"], 64)


def gpr_likelihoods(bench: Bench) -> Iterator[Row]:
    for job, model, flagged in [
        ("Analytic likelihood, 7 channels flagged", "analytic", FLAGGED),
        ("αNoise likelihood", "alpha-noise", []),
    ]:
        data, noise = cubes(bench, flagged=flagged)
        theirs = bench.peer("ps-eor", "ps_eor_peer.py", model, data, noise)
        ours = fits(bench, "gpr", "fit", data, "--noise", noise, "--model", model, "--cubes", "none")
        yield Row(job, "ps_eor", theirs["likelihood_cpu_s"], ours["call_s"])


def spectra(bench: Bench) -> Iterator[Row]:
    cases: list[tuple[str, Measured]] = [
        ("Power spectra, 64 channels × 912 cells", {}),
        ("… 100 × 6,448, uneven weights", {"channels": 100, "umax": 650, "pixels": 128, "cell_scatter_dex": 0.3}),
        ("… 257 × 20,236", {"channels": 257, "umax": 1150, "pixels": 256}),
        ("… 64 × 912, 7 channels flagged", {"flagged": FLAGGED}),
    ]
    for job, settings in cases:
        data, noise = cubes(bench, **settings)
        theirs = bench.peer("ps-eor", "ps_eor_peer.py", "spectra", data, noise)
        ours, of_noise = (json.loads(run(bench.xtask, "time-spectra", cube)["stdout"]) for cube in (data, noise))
        # The programs space their delays differently, which matters in the lowest bins and on steep foregrounds.
        gap = abs(sum(of_noise["delta2_mk2"][-2:]) / sum(theirs["noise_mk2"][-2:]) - 1)
        require(gap < 0.1, f"the noise's spectrum is {of_noise['delta2_mk2']} against {theirs['noise_mk2']}")
        agreement = f"Noise at k > 0.5 within {gap:.1%}"
        if "flagged" in settings:
            leakage = theirs["delta2_mk2"][-1] / ours["delta2_mk2"][-1]
            agreement += f"; it leaves the gaps empty, so its data are {leakage:,.0f} times ours there"
        yield Row(job, "ps_eor", theirs["cpu_s"], ours["seconds"], agreement)


def vae(bench: Bench) -> Iterator[Row | Kernel]:
    table, few, many = inputs.training_spectra(bench.scratch / "spectra.csv", 5000), 50, 2000
    theirs = bench.peer("ps-eor", "ps_eor_peer.py", "vae", table, few)
    command = ("vae", "train", table, "--k-in-first-row", "--k-unit", "h/Mpc", "--epochs")
    error, ours = bench.ours(*command, few)["errors"]["median"], bench.ours(*command, many)
    agreement = f"Median error after {few} epochs {error:.1%}, against {theirs['error']:.1%}"
    require(error < 1.5 * theirs["error"], agreement)
    epoch_s = ours["seconds"]["training"] / many
    yield Row("A VAE epoch", "ps_eor", theirs["epoch_cpu_s"], epoch_s, agreement, theirs["peak_mb"], ours["peak_mb"])
    # Three layers of 20 × 20 on either side of the two latent values, with their means and variances.
    weights = 6 * 20 * 20 + 20 * 4 + 2 * 20
    yield Kernel("VAE training", "6 for each weight and spectrum", 6 * weights * ours["trained_on"] / epoch_s, 32)


def reion(bench: Bench) -> Iterator[Row]:
    density, count = bench.scratch / "density.npy", 500
    theirs = bench.peer("reion", "reion_peer.py", 128, 256, density)
    # The peer's five models are the first five of ours.
    models = [[-1.3, 0.5, -1.0 - 0.05 * (index % 5) - 1e-4 * (index // 5), -0.5, 8.7] for index in range(count)]
    header = "log10_fstar10,alpha_star,log10_fesc10,alpha_esc,log10_mturn"
    table = inputs.write_table(bench.scratch / "models.csv", header, models)
    ours = bench.ours("reion", "spectra", "--models", table, "--density", density, "--box-mpc", 256)
    rows = csv.DictReader((bench.scratch / "run/spectra.csv").read_text().splitlines())
    gap = max(abs(float(row["mean_xhi"]) - xhi) for row, xhi in zip(rows, theirs["mean_xhi"], strict=False))
    agreement = f"Neutral fractions within {gap:.4f}"
    require(gap < 0.01, agreement)
    times = theirs["model_cpu_s"], ours["cpu_s"] / count
    yield Row("A reionisation model at 128³", "21cmFAST", *times, agreement, theirs["peak_mb"], ours["peak_mb"])


def visibilities(bench: Bench) -> Iterator[Row | Kernel]:
    sky = inputs.catalogue(bench.scratch / "sky.csv", 3000)
    command = ("simulate", "--sky", sky, "--steps", 3, "--hours", 6)
    ours = bench.ours(*command, "--beam", "airy", "--errors", "none")
    theirs = bench.peer("radio", "matvis_peer.py", sky, bench.scratch / "run/vis.uvh5")
    agreement = f"Amplitudes within {theirs['difference']:.1%} rms"
    require(theirs["difference"] < 0.02, agreement)
    yield Row("Visibilities", "matvis", theirs["cpu_s"], ours["cpu_s"], agreement, theirs["peak_mb"], ours["peak_mb"])
    full = bench.ours(*command)
    job = "… with our station beam, gains, ionosphere and noise"
    yield Row(job, "", theirs["cpu_s"], full["cpu_s"], ours_mb=full["peak_mb"])
    more = inputs.catalogue(bench.scratch / "more.csv", 9000)
    extra_s = bench.ours("simulate", "--sky", more, *command[3:], "--beam", "airy", "--errors", "none")["cpu_s"]
    flops = 6 * (307 * 306 / 2) * 64 * 3 * 6000 / (extra_s - ours["cpu_s"])
    yield Kernel("Visibilities", "6 for each source, baseline, channel and time", flops, 32)
