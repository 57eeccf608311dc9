"""The accuracy table of docs/sources.md. In PyBDSF's environment: `sources_accuracy.py SPINFLIP REFERENCE_FOLDER`."""

import sys
import tempfile
from pathlib import Path

import numpy as np
from astropy.io import fits
from astropy.wcs import WCS
from harness import Bench
from numpy.typing import NDArray
from sources_pairs import Source, both, reference_field

SHAPE = (560, 720)
PIXEL_DEG = 16 / 3600
RMS_JY = 1e-3
SOURCES = 200
# The seed; the noise's covariance over the beam's; the share of sources that are resolved; the projection.
FIELDS = {
    "points, thermal noise": (1, 1, 0.0, "SIN"),
    "a third resolved, smoothed noise": (2, 2, 0.33, "TAN"),
    "a third resolved, white noise": (3, 0, 0.33, "ZEA"),
}


def covariance(major: float, minor: float, angle: float) -> NDArray[np.float64]:
    """In columns and rows, for widths in pixels and an angle from north through east."""
    axes = np.array([[-np.sin(angle), np.cos(angle)], [np.cos(angle), np.sin(angle)]])
    return axes.T @ np.diag(np.square([major, minor]) / (8 * np.log(2))) @ axes


def draw(path: Path, seed: int, grain: float, resolved: float, projection: str) -> list[Source]:
    """Writes an image of sources that peak at 3 to 3,000 times the noise, with a turned grid off its reference pixel."""
    rng = np.random.default_rng(seed)
    major, minor, angle, turn = rng.uniform(5, 7), rng.uniform(4, 5), rng.uniform(0, np.pi), rng.uniform(-1, 1)
    beam = covariance(major, minor, angle + turn)
    cycles = np.stack(np.meshgrid(np.fft.fftfreq(SHAPE[1]), np.fft.fftfreq(SHAPE[0])), axis=-1)
    smoothing = np.exp(-(np.pi**2) * grain * np.sum(cycles @ beam * cycles, axis=-1))
    image = np.fft.ifft2(np.fft.fft2(rng.normal(size=SHAPE)) * smoothing).real
    image *= RMS_JY / image.std()

    header = fits.Header()
    header.update(
        BUNIT="JY/BEAM", BMAJ=major * PIXEL_DEG, BMIN=minor * PIXEL_DEG, BPA=np.degrees(angle), EQUINOX=2000.0
    )
    header.update(CTYPE1=f"RA---{projection}", CRVAL1=rng.uniform(0, 360), CRPIX1=200.5, CDELT1=-PIXEL_DEG)
    header.update(CTYPE2=f"DEC--{projection}", CRVAL2=rng.uniform(-60, 60), CRPIX2=400.0, CDELT2=PIXEL_DEG)
    header.update(CROTA2=np.degrees(turn), RESTFREQ=150e6)
    wcs, pixels, truth = WCS(header), np.moveaxis(np.indices(SHAPE)[::-1], 0, -1), []
    for _ in range(SOURCES):
        x, y, peak = (
            rng.uniform(20, SHAPE[1] - 20),
            rng.uniform(20, SHAPE[0] - 20),
            3 * RMS_JY * 1e3 ** rng.random() ** 2,
        )
        size = rng.uniform(2, 12) * (rng.random() < resolved)
        seen = beam + covariance(size, size * rng.uniform(0.3, 1), rng.uniform(0, np.pi))
        window = np.s_[max(int(y) - 40, 0) : int(y) + 40, max(int(x) - 40, 0) : int(x) + 40]
        offsets = pixels[window] - [x, y]
        image[window] += peak * np.exp(-0.5 * np.sum(offsets @ np.linalg.inv(seen) * offsets, axis=-1))
        ra, dec = wcs.all_pix2world(x, y, 0)
        truth.append((float(ra), float(dec), peak * np.sqrt(np.linalg.det(seen) / np.linalg.det(beam))))
    fits.writeto(path, image.astype(np.float32), header, overwrite=True)
    return truth


def main() -> None:
    binary, reference = (Path(word).resolve() for word in sys.argv[1:])
    print(
        "| Field | True | Found | False | Median offset (arcsec) | Median flux error (%) |\n|---|---|---|---|---|---|"
    )
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(binary, binary, reference, Path(folder), {"bdsf": Path(sys.executable)})
        drawn = bench.scratch / "drawn.fits"
        for name in ["reference", *FIELDS]:
            image, truth = (drawn, draw(drawn, *FIELDS[name])) if name in FIELDS else reference_field(bench)
            _, ours, theirs = both(bench, image, truth)
            shared = ours.matches.keys() & theirs.matches.keys()
            (offset, error), (their_offset, their_error) = ours.medians(shared), theirs.medians(shared)
            print(
                f"| {name} | {len(truth)} | {len(ours.matches)} ({len(theirs.matches)}) | {ours.false} ({theirs.false}) "
                f"| {offset:.2f} ({their_offset:.2f}) | {100 * error:.2f} ({100 * their_error:.2f}) |"
            )


if __name__ == "__main__":
    main()
