"""Times one reionisation model in 21cmFAST, on a density field that is made once.

Usage: python reion_peer.py CELLS BOX_MPC DENSITY.npy, to which the density is written.
"""

import statistics
import sys
from typing import Any

from timing import report, timed

# isort: split
import numpy as np
import py21cmfast as p21

REDSHIFT = 9.0
# The sources of Park et al. (2019), with a saturated spin temperature and no recombinations.
PHYSICS = {
    "hlittle": 0.6736,
    "OMm": 0.31,
    "OMb": 0.0493,
    "SIGMA_8": 0.811,
    "POWER_INDEX": 0.9649,
    "SOURCE_MODEL": "E-INTEGRAL",
    "HII_FILTER": "sharp-k",
    "R_BUBBLE_MAX": 15.0,
    "USE_TS_FLUCT": False,
    "INHOMO_RECO": False,
    "N_THREADS": 1,
}


def measure() -> dict[str, Any]:
    cells, box_mpc = int(sys.argv[1]), float(sys.argv[2])
    grid = {"HII_DIM": cells, "DIM": 2 * cells, "BOX_LEN": box_mpc}
    inputs = p21.InputParameters.from_template("park19", random_seed=1, node_redshifts=(), **PHYSICS, **grid)
    initial = p21.compute_initial_conditions(inputs=inputs)
    density = p21.perturb_field(redshift=REDSHIFT, initial_conditions=initial)
    np.save(sys.argv[3], density.get("density"))

    def neutral_fraction(log_f_esc10: float) -> float:
        model = inputs.evolve_input_structs(F_ESC10=log_f_esc10)
        ionised = p21.compute_ionization_field(inputs=model, initial_conditions=initial, perturbed_field=density)
        p21.brightness_temperature(ionized_box=ionised, perturbed_field=density)
        return float(ionised.get("neutral_fraction").mean(dtype="f8"))

    runs = [timed(neutral_fraction, log_f_esc10) for log_f_esc10 in (-1.0, -1.05, -1.1, -1.15, -1.2)]
    return {
        "model_cpu_s": statistics.median(seconds for _, seconds in runs),
        "mean_xhi": [fraction for fraction, _ in runs],
    }


if __name__ == "__main__":
    report(measure)
