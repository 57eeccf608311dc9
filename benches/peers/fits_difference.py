"""Compares pairs of FITS images: their pixels, and where astropy puts their corners on the sky.

Usage: python fits_difference.py OURS.fits THEIRS.fits [OURS.fits THEIRS.fits ...]
"""

import sys
from typing import Any

from timing import report

# isort: split
import numpy as np
from astropy.io import fits
from astropy.wcs import WCS


def differences(ours: str, theirs: str) -> list[float]:
    (a, a_header), (b, b_header) = (fits.getdata(path, header=True) for path in (ours, theirs))
    corners = np.array([[0, 0, -1, -1], [0, -1, 0, -1]]) % a.shape[-1]
    a_sky, b_sky = (WCS(header, fix=False).celestial.pixel_to_world(*corners) for header in (a_header, b_header))
    return [
        np.abs(a - b).max() / np.abs(b).max(),
        a_sky.separation(b_sky).arcsec.max(),
        max(abs(a_header[key] / b_header[key] - 1) for key in ("CRVAL3", "CDELT3", "WSCNVIS")),
    ]


def measure() -> dict[str, Any]:
    worst = np.max([differences(*pair) for pair in zip(sys.argv[1::2], sys.argv[2::2], strict=True)], axis=0)
    return dict(zip(("of_peak", "corner_arcsec", "keywords"), worst.tolist(), strict=True))


if __name__ == "__main__":
    report(measure)
