"""Checks that ps_eor, h5py and astropy open the cubes and images that spinflip writes.

Usage: python cubes.py PATH_TO_SPINFLIP, with ps-eor, h5py and astropy installed.
"""

import json
import subprocess
import sys
import tempfile
from pathlib import Path

import h5py  # type: ignore[import-untyped]
import numpy as np
from astropy.io import fits  # type: ignore[import-untyped]
from astropy.wcs import WCS  # type: ignore[import-untyped]
from ps_eor import datacube, pspec  # type: ignore[import-untyped]

FIXTURE = Path(__file__).parents[2] / "fixtures/cubes/cube_trim_before_tukey.h5"


def check_cube(path: Path) -> None:
    """ps_eor finds in our copy the values, weights and spectrum of its own cube."""
    ours, theirs = (datacube.CartDataCube.load(str(file)) for file in (path, FIXTURE))
    for name in ("freqs", "uu", "vv"):
        np.testing.assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-9)
    np.testing.assert_allclose(ours.data, theirs.data, atol=1e-12)
    np.testing.assert_allclose(ours.weights.get(), theirs.weights.get(), rtol=1e-12)
    assert (ours.meta.int_time, ours.meta.total_time) == (10, 14400)

    powers = []
    for cube in (ours, theirs):
        estimator = pspec.PowerSpectraBuilder().get(cube, primary_beam="ska_low", umin=50, umax=250, du=20)
        powers.append(estimator.get_ps2d(cube).data)
    np.testing.assert_allclose(powers[0], powers[1], rtol=1e-9)


def check_hdf5(path: Path) -> None:
    """h5py finds complex values, and our format number."""
    with h5py.File(path) as ours, h5py.File(FIXTURE) as theirs:
        np.testing.assert_allclose(ours["ft_cube/data"][()], theirs["ft_cube/data"][()], atol=1e-12)
        assert ours.attrs["spinflip_format"] == 1


def check_image(path: Path) -> None:
    """astropy finds a valid file, whose brightest pixel is the source at the phase centre."""
    with fits.open(path) as units:
        units.verify("exception")
        header, pixels = units[0].header, units[0].data
    assert header["BUNIT"] == "K" and pixels.shape == (1, 6, 80, 80)
    row, column = np.unravel_index(pixels[0, 2].argmax(), pixels.shape[2:])
    ra_deg, dec_deg, freq_hz, stokes = WCS(header).wcs_pix2world([[column, row, 2, 0]], 0)[0]
    np.testing.assert_allclose([np.sin(np.radians(ra_deg)), dec_deg, freq_hz, stokes], [0, -30, 138.25e6, 1], atol=1e-9)


def main(spinflip: str) -> None:
    with tempfile.TemporaryDirectory() as folder:
        out = Path(folder) / "cube"
        command = [spinflip, "cube", "--cubes", str(FIXTURE), "--beam", "ska-low", "--fits", "--quiet"]
        subprocess.run([*command, "--out", str(out)], check=True)
        assert json.loads((out / "result.json").read_text())["format"] == 1
        check_cube(out / "cube.h5")
        check_hdf5(out / "cube.h5")
        check_image(out / "cube.fits")
    print("ps_eor, h5py and astropy open our cubes and images")


if __name__ == "__main__":
    main(sys.argv[1])
