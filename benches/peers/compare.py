"""Runs spinflip and its peers one after the other on the same inputs, one thread each, and prints the ratios.

Run it on an idle machine. docs/performance.md has the peers' install lines and says what each row measures.
"""

import argparse
import json
import math
import os
import random
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

SEEDS = (1, 2, 3, 4, 5)
Measured = dict[str, Any]


@dataclass
class Row:
    job: str
    peer_s: float
    ours_s: float
    remark: str = ""

    def __str__(self) -> str:
        times = " | ".join(duration(seconds) for seconds in (self.peer_s, self.ours_s))
        return f"| {self.job} | {times} | {self.peer_s / self.ours_s:.0f}x | {self.remark} |"


def duration(seconds: float) -> str:
    scale, unit = (1, "s") if seconds >= 1 else (1e3, "ms") if seconds >= 1e-3 else (1e6, "µs")
    return f"{seconds * scale:.3g} {unit}"


@dataclass
class Bench:
    binary: Path
    reference: Path
    scratch: Path

    def ours(self, *arguments: object) -> Measured:
        """One run's result.json, with the whole process's CPU time and peak memory."""
        out = self.scratch / "run"
        command = [str(word) for word in (self.binary, *arguments, "--out", out, "--threads", 1, "--force", "--quiet")]
        _, status, usage = os.wait4(os.posix_spawn(command[0], command, os.environ), 0)
        if status:
            raise RuntimeError(f"failed: {' '.join(command)}")
        cost = {"cpu_s": usage.ru_utime + usage.ru_stime, "peak_mb": usage.ru_maxrss / 1024}
        return json.loads((out / "result.json").read_text()) | cost

    def fits(self, *arguments: object) -> Measured:
        """The medians of a fit's figures over several seeds."""
        runs = [self.ours(*arguments, "--seed", seed) for seed in SEEDS]
        for run in runs:
            run["sampling_s"] = run["seconds"]["sampling"]
            run["call_s"] = run["sampling_s"] / run["likelihood_calls"]
        keys = ("sampling_s", "call_s", "cpu_s", "peak_mb", "likelihood_calls", "log_z", "log_z_err")
        return runs[0] | {key: statistics.median(run[key] for run in runs) for key in keys}

    def cubes(self, suffix: str) -> tuple[Path, Path]:
        return self.reference / f"ps_eor/data{suffix}.h5", self.reference / f"ps_eor/noise{suffix}.h5"

    def gpr(self, model: str, suffix: str = "") -> list[object]:
        data, noise = self.cubes(suffix)
        return ["gpr", "fit", data, "--noise", noise, "--model", model, "--beam", "ska-low"]

    def ps_eor(self, job: str, model: str, suffix: str = "") -> Measured:
        return peer("ps_eor_peer.py", job, *self.cubes(suffix), self.reference / f"ps_eor/{model}.toml")


def peer(script: str, *arguments: object) -> Measured:
    command = [sys.executable, str(Path(__file__).with_name(script)), *map(str, arguments)]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def fit_rows(job: str, theirs: Measured, peer_s: float, ours: Measured) -> Iterator[Row]:
    accuracy = (
        f"log Z ± {ours['log_z_err']:.2f} in {ours['likelihood_calls']:,} calls, "
        f"against ± {theirs['log_z_err']:.2f} in {theirs['calls']:,}"
    )
    yield Row(job, peer_s, ours["sampling_s"], accuracy)
    memory = f"{ours['peak_mb']:.0f} MB against {theirs['peak_mb']:.0f}"
    yield Row("The same against our whole command", peer_s, ours["cpu_s"], memory)


def global_fit(bench: Bench) -> Iterator[Row]:
    data, template = (bench.reference / f"global/{name}.csv" for name in ("systematic", "template"))
    theirs = peer("global_peer.py", data, template)
    ours = bench.fits("global", "fit", data, "--template", template, "--likelihood", "se", "--no-bayes-factors")
    if abs(ours["log_z"] - theirs["log_z"]) > 3 * theirs["log_z_err"]:
        raise RuntimeError(f"log Z differs: {ours['log_z']} against {theirs['log_z']}")
    yield from fit_rows("Global `se` fit", theirs, theirs["cpu_s"], ours)


def gpr_fit(bench: Bench) -> Iterator[Row]:
    theirs, ours = bench.ps_eor("fit", "analytic"), bench.fits(*bench.gpr("analytic"))
    theta, their_theta = ours["parameters"]["theta_rad"], theirs["q16_q50_q84"]["fg_mix.theta_rad"][1]
    if abs(theta["mean"] - their_theta) > 3 * theta["sd"]:
        raise RuntimeError(f"the wedge's angle differs: {theta['mean']} against {their_theta}")
    yield from fit_rows("GPR Analytic fit", theirs, theirs["fit_cpu_s"], ours)
    yield Row("Analytic likelihood", theirs["likelihood_cpu_s"], ours["call_s"])
    few, many = (bench.ours(*bench.gpr("analytic"), "--sampler", "map", "--draws", draws) for draws in (100, 2100))
    yield Row("A posterior draw with its spectra", theirs["draw_cpu_s"], (many["cpu_s"] - few["cpu_s"]) / 2000)


def gpr_likelihoods(bench: Bench) -> Iterator[Row]:
    for job, model, suffix in [
        ("Analytic likelihood, 7 channels flagged", "analytic", "_flagged"),
        ("αNoise likelihood", "alpha-noise", ""),
    ]:
        theirs = bench.ps_eor("calls", model.replace("-", "_"), suffix)
        yield Row(job, theirs["likelihood_cpu_s"], bench.fits(*bench.gpr(model, suffix))["call_s"])


def vae(bench: Bench) -> Iterator[Row]:
    epochs, rng, table = 2000, random.Random(1), bench.scratch / "spectra.csv"
    k = [0.04 * 50 ** (index / 19) for index in range(20)]
    shapes = [(rng.uniform(0.2, 1.6), rng.uniform(-0.25, 0.05)) for _ in range(5000)]
    spectra = [[(x / 0.3) ** (slope + curve * math.log(x / 0.3)) for x in k] for slope, curve in shapes]
    table.write_text("\n".join(",".join(map(str, row)) for row in [k, *spectra]) + "\n")
    ours = bench.ours("vae", "train", table, "--k-in-first-row", "--k-unit", "h/Mpc", "--epochs", epochs)
    yield Row("A VAE epoch", peer("ps_eor_peer.py", "vae")["epoch_cpu_s"], ours["seconds"]["training"] / epochs)


def reion(bench: Bench) -> Iterator[Row]:
    models, theirs = 1000, peer("reion_peer.py", 128, 256)
    ours = bench.ours("reion", "spectra", "--count", models, "--cells", 128, "--box-mpc", 256)
    memory = f"{ours['peak_mb']:.0f} MB against {theirs['peak_mb']:.0f}"
    yield Row("A reionisation model at 128³", theirs["model_cpu_s"], ours["cpu_s"] / models, memory)


JOBS: dict[str, Callable[[Bench], Iterator[Row]]] = {
    job.__name__.replace("_", "-"): job for job in (global_fit, gpr_fit, gpr_likelihoods, vae, reion)
}


def main() -> None:
    root = Path(__file__).resolve().parents[2]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="+", choices=JOBS)
    parser.add_argument("--binary", type=Path, default=root / "target/release/spinflip")
    parser.add_argument("--reference", type=Path, default=root.parent / "shared/reference", help="the inputs' folder")
    args = parser.parse_args()
    print("| Job | Peer | spinflip | Ratio | Accuracy and memory |\n|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for job in args.jobs:
            for row in JOBS[job](Bench(args.binary, args.reference, Path(scratch))):
                print(row, flush=True)


if __name__ == "__main__":
    main()
