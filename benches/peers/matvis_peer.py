"""Times matvis in single precision on the observation that spinflip simulated, and compares the visibilities.

Usage: python matvis_peer.py SKY.csv VIS.uvh5, for an unpolarised sky through an Airy beam that tracks the field.
"""

import sys
from typing import Any

from timing import report, timed

# isort: split
import h5py
import matvis
import numpy as np
from astropy.coordinates import EarthLocation, SkyCoord
from astropy.time import Time
from astropy.utils import iers
from pyuvdata.analytic_beam import AiryBeam, UniformBeam
from pyuvdata.utils import ENU_from_ECEF
from scipy.special import j1

DIAMETER_M = 38.0
# spinflip leaves out the aberration across the field, which turns the phases of longer baselines.
COMPARED_M = 1000.0


def measure() -> dict[str, Any]:
    iers.conf.auto_download = False
    ra, dec, flux_jy, index = np.loadtxt(sys.argv[1], delimiter=",", skiprows=1).T
    with h5py.File(sys.argv[2]) as file:
        header = {name: item[()] for name, item in file["Header"].items() if isinstance(item, h5py.Dataset)}
        ours = file["Data/visdata"][:, 0, 0]
    site = EarthLocation.from_geodetic(header["longitude"], header["latitude"], header["altitude"])
    centre_m = np.array([axis.to_value("m") for axis in site.geocentric])
    stations = ENU_from_ECEF(header["antenna_positions"] + centre_m, center_loc=site)
    times, freqs = Time(np.unique(header["time_array"]), format="jd"), header["freq_array"]
    spectra = flux_jy[:, None] * (freqs / 200e6) ** index[:, None]
    observation = {"ants": dict(enumerate(stations)), "ra": np.radians(ra), "dec": np.radians(dec), "precision": 1}
    observation |= {"times": times, "telescope_loc": site}

    # The beam of matvis stays at the zenith. So this call, which also loads its tables, has ours in the fluxes.
    offset = SkyCoord(ra, dec, unit="deg").separation(SkyCoord(0, -30, unit="deg")).radian
    phase = np.pi * DIAMETER_M * freqs[0] / 299_792_458 * np.sin(offset)
    apparent = spectra[:, :1] * (2 * j1(phase) / phase)[:, None] ** 2
    theirs = matvis.simulate_vis(fluxes=apparent, freqs=freqs[:1], beams=[UniformBeam()], **observation)
    step = np.unique(header["time_array"], return_inverse=True)[1]
    first, second = (np.searchsorted(header["antenna_numbers"], header[f"ant_{end}_array"]) for end in (1, 2))
    # It gives half of Stokes I, and does not phase to the field's centre.
    theirs = 2 * np.abs(theirs.reshape(len(times), len(stations), len(stations))[step, first, second])
    short = np.linalg.norm(header["uvw_array"], axis=1) < COMPARED_M
    difference = np.linalg.norm((np.abs(ours) - theirs)[short]) / np.linalg.norm(theirs[short])

    beams = [AiryBeam(diameter=DIAMETER_M)]
    seconds = timed(matvis.simulate_vis, fluxes=spectra, freqs=freqs, beams=beams, **observation)[1]
    return {"cpu_s": seconds, "difference": float(difference)}


if __name__ == "__main__":
    report(measure)
