"""Checks that pyuvdata opens the visibilities that spinflip writes, and that spinflip opens pyuvdata's.

Usage: python visibilities.py PATH_TO_SPINFLIP, with pyuvdata installed. It needs no network.
"""

import json
import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import numpy as np
from astropy.utils import iers  # type: ignore[import-untyped]
from pyuvdata import UVData  # type: ignore[import-untyped]

FORMATS = ("uvh5", "uvfits")


def simulate(spinflip: str, folder: Path, kind: str) -> UVData:
    """pyuvdata recomputes the uvw from the stations, and warns if one is off by a metre."""
    command = [spinflip, "simulate", "--steps", "2", "--channels", "4", "--errors", "none", "--beam", "airy"]
    subprocess.run([*command, "--format", kind, "--quiet", "--out", str(folder / kind)], check=True)
    with warnings.catch_warnings():
        warnings.filterwarnings("error", message="(?s).*uvw")
        data = UVData.from_file(str(folder / kind / f"vis.{kind}"), strict_uvw_antpos_check=True)
    assert data.data_array.shape == (2 * 46_971, 4, 1) and data.get_pols() == ["pI"] and not data.flag_array.any()
    return data


def check_return(spinflip: str, folder: Path, data: UVData) -> None:
    """spinflip finds the rows, the two spectral windows and the flags of a selection that pyuvdata writes."""
    data.select(antenna_nums=[1, 2, 300])
    data.flag_array[:, 3] = True
    data.Nspws, data.spw_array, data.flex_spw_id_array = 2, np.array([0, 1]), np.array([0, 0, 1, 1])
    data.freq_array[2:] += 10e6
    for kind in FORMATS:
        path = str(folder / f"selection.{kind}")
        getattr(data, f"write_{kind}")(path)
        facts = json.loads(subprocess.check_output([spinflip, "info", path, "--json"]))
        assert [facts[key] for key in ("rows", "channels", "times", "flagged_share")] == [6, 4, 2, 0.25], facts
        np.testing.assert_allclose(facts["freq_range_mhz"], data.freq_array[[0, -1]] / 1e6, rtol=1e-12)


def main(spinflip: str) -> None:
    iers.conf.auto_download = False
    with tempfile.TemporaryDirectory() as folder:
        uvh5, uvfits = (simulate(spinflip, Path(folder), kind) for kind in FORMATS)
        np.testing.assert_array_equal(uvfits.data_array, uvh5.data_array)
        np.testing.assert_allclose(uvfits.uvw_array, uvh5.uvw_array, rtol=0, atol=1e-6)
        np.testing.assert_allclose(uvfits.time_array, uvh5.time_array, rtol=0, atol=1e-8)
        check_return(spinflip, Path(folder), uvh5)
    print("pyuvdata opens our visibilities, and we open its own")


if __name__ == "__main__":
    main(sys.argv[1])
