"""Times matvis in single precision: 3,000 point sources through an Airy beam, 64 channels and 3 times.

Usage: python matvis_peer.py LAYOUT.txt, which lists the stations' east, north and up in metres.
"""

import sys
from typing import Any

from timing import report, timed

# isort: split
import matvis
import numpy as np
from astropy.coordinates import EarthLocation
from astropy.time import Time
from astropy.utils import iers
from pyuvdata.analytic_beam import AiryBeam

SOURCES = 3000
FREQS_HZ = 138e6 + 125e3 * np.arange(64)
DEC = np.radians(-30.0)
# Right ascension 0 h transits near the middle time.
JULIAN_DATES = 2459479.1742 + np.linspace(-2, 2, 3) / 24


def draw_sky() -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Right ascensions, declinations and spectra of sources within 4 degrees of the field's centre."""
    rng = np.random.default_rng(1)
    n = rng.uniform(np.cos(np.radians(4)), 1, SOURCES)
    lm = np.sqrt(1 - n**2) * np.exp(2j * np.pi * rng.random(SOURCES))
    ra = np.arctan2(lm.real, n * np.cos(DEC) - lm.imag * np.sin(DEC)) % (2 * np.pi)
    dec = np.arcsin(lm.imag * np.cos(DEC) + n * np.sin(DEC))
    flux_jy, index = 0.01 / rng.uniform(1e-3, 1, (SOURCES, 1)), rng.normal(-0.8, 0.2, (SOURCES, 1))
    return ra, dec, flux_jy * (FREQS_HZ / 200e6) ** index


def measure() -> dict[str, Any]:
    iers.conf.auto_download = False
    stations, (ra, dec, spectra) = np.loadtxt(sys.argv[1]), draw_sky()
    observation = {
        "ants": dict(enumerate(stations)),
        "ra": ra,
        "dec": dec,
        "times": Time(JULIAN_DATES, format="jd"),
        "telescope_loc": EarthLocation.from_geodetic(116.764448, -26.824722, 365.0),
        "beams": [AiryBeam(diameter=38.0)],
        "precision": 1,
    }
    # The first call loads tables and libraries, and is not counted.
    matvis.simulate_vis(fluxes=spectra[:, :1], freqs=FREQS_HZ[:1], **observation)
    return {"cpu_s": timed(matvis.simulate_vis, fluxes=spectra, freqs=FREQS_HZ, **observation)[1]}


if __name__ == "__main__":
    report(measure)
