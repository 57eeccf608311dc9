"""Times the global `se` fit in numpy and UltraNest.

Usage: python global_peer.py DATA.csv TEMPLATE.csv, both full grids of time_min, freq_mhz and temperature_k.
"""

import logging
import sys
from typing import Any

from timing import report, timed

# isort: split
import numpy as np
import ultranest
from scipy.linalg.blas import dtrsm
from scipy.linalg.lapack import dpotrf

CMB_K = 2.73
# Name, lower and upper bound, and whether the prior is flat in the logarithm.
PRIORS = [
    ("beta", 2.45844, 3.14556, False),
    ("a21_k", 0.0, 0.25, False),
    ("nu_c_mhz", 50.0, 200.0, False),
    ("sigma21_mhz", 10.0, 20.0, False),
    ("sigma0_k", 1e-4, 0.5, True),
    ("sigma_se_k", 0.01, 0.5, True),
    ("ell_min", 100.0, 1000.0, False),
]


def read_grid(path: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The times, the frequencies and the values by time and frequency."""
    rows = np.loadtxt(path, delimiter=",", skiprows=1)
    times, freqs = np.unique(rows[:, 0]), np.unique(rows[:, 1])
    return times, freqs, rows[np.lexsort((rows[:, 1], rows[:, 0])), 2].reshape(times.size, freqs.size)


class Problem:
    """Independent channels that share a squared-exponential covariance over time."""

    def __init__(self, data_path: str, template_path: str) -> None:
        times, self.freqs, data = read_grid(data_path)
        self.data, self.template = data - CMB_K, read_grid(template_path)[2]
        self.log_freqs = np.log(self.freqs / 230)
        self.half_lag2 = -0.5 * np.subtract.outer(times, times) ** 2
        self.is_log = np.array([prior[3] for prior in PRIORS])
        self.low, high = np.array([np.log(prior[1:3]) if prior[3] else prior[1:3] for prior in PRIORS]).T
        self.span = high - self.low

    def prior(self, unit: np.ndarray) -> np.ndarray:
        theta = self.low + self.span * unit
        return np.exp(theta, out=theta, where=self.is_log)

    def ln_likelihood(self, theta: np.ndarray) -> float:
        beta, amplitude, centre, width, noise, sigma, length = theta
        residual = self.data - self.template * np.exp(-beta * self.log_freqs)
        residual += amplitude * np.exp(-0.5 * ((self.freqs - centre) / width) ** 2)
        covariance = sigma**2 * np.exp(self.half_lag2 / length**2)
        covariance.flat[:: len(covariance) + 1] += noise**2
        factor, _ = dpotrf(covariance.T, lower=1, overwrite_a=1)
        white = dtrsm(1.0, factor, residual.T, side=1, lower=1, trans_a=1, overwrite_b=1).T
        half_ln_det = self.freqs.size * np.log(factor.diagonal()).sum()
        return float(-0.5 * np.vdot(white, white) - half_ln_det - 0.5 * residual.size * np.log(2 * np.pi))


def measure() -> dict[str, Any]:
    problem = Problem(*sys.argv[1:3])
    logging.getLogger("ultranest").addHandler(logging.NullHandler())
    np.random.seed(1)
    sampler = ultranest.ReactiveNestedSampler([prior[0] for prior in PRIORS], problem.ln_likelihood, problem.prior)
    result, seconds = timed(
        sampler.run, min_num_live_points=400, max_num_improvement_loops=0, show_status=False, viz_callback=False
    )
    return {"cpu_s": seconds, "calls": int(result["ncall"]), "log_z": result["logz"], "log_z_err": result["logzerr"]}


if __name__ == "__main__":
    report(measure)
