"""Checks that anesthetic and GetDist open the chains that spinflip writes, and find our results in them.

Usage: python chains.py PATH_TO_SPINFLIP, with anesthetic and getdist installed.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import anesthetic
import getdist
import numpy as np

FIXTURES = Path(__file__).parents[2] / "fixtures/global-fit"


def fit(binary: str, out: Path, options: list[str]) -> dict[str, Any]:
    """Fits the global signal, and returns result.json."""
    inputs = [str(FIXTURES / "systematic.csv"), "--template", str(FIXTURES / "template.csv"), "--likelihood", "se"]
    subprocess.run([binary, "global", "fit", *inputs, *options, "--quiet", "--out", str(out)], check=True)
    result: dict[str, Any] = json.loads((out / "result.json").read_text())
    return result


def check_getdist(root: str, result: dict[str, Any]) -> None:
    """GetDist has every parameter, with our mean and standard deviation, and knows a prior's bounds."""
    samples = getdist.loadMCSamples(root, no_cache=True, settings={"ignore_rows": 0})
    for name, ours in result["parameters"].items():
        np.testing.assert_allclose(samples.mean(name), ours["mean"], atol=1e-3 * ours["sd"], rtol=0)
        np.testing.assert_allclose(samples.std(name), ours["sd"], rtol=1e-3)
    assert samples.ranges.getLower("a21_k") is not None


def check_anesthetic(root: str, result: dict[str, Any]) -> None:
    """anesthetic has our posterior and, from the dead points, our plain nested log Z and its error."""
    samples, nested = anesthetic.read_chains(root), result["sampler"]["nested"]
    for name, ours in result["parameters"].items():
        np.testing.assert_allclose(samples[name].mean(), ours["mean"], atol=0.25 * ours["sd"], rtol=0)
    if nested is not None:
        np.testing.assert_allclose(samples.logZ(), nested["log_z"], atol=1e-6, rtol=0)
        np.testing.assert_allclose(samples.logZ(400).std(), nested["log_z_err"], rtol=0.25)
        assert abs(samples.logZ() - result["log_z"]) < 4 * nested["log_z_err"]


def main(binary: str) -> None:
    runs = {
        "nested": [],
        "mcmc": ["--sampler", "mcmc"],
        "map": ["--sampler", "map"],
    }
    with tempfile.TemporaryDirectory() as folder:
        for index, (name, options) in enumerate(runs.items()):
            out = Path(folder) / str(index)
            result = fit(binary, out, options)
            assert (result["sampler"]["nested"] is None) == ("--sampler" in options)
            check_getdist(str(out / "chains/chain"), result)
            check_anesthetic(str(out / "chains/chain"), result)
            print(f"{name}: anesthetic and GetDist agree with result.json")


if __name__ == "__main__":
    main(sys.argv[1])
