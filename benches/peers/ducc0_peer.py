"""Times ducc0's w-gridder and ours in turn on the same arrays, and measures the error of each.

Usage: python ducc0_peer.py XTASK LAYOUT.txt FOLDER cube|wide SNAPSHOTS
`cube` is one channel on 512² pixels of 32 arcsec, and `wide` is 64 channels on 2048² pixels of 16 arcsec. The layout
lists the stations' east, north and up in metres.
"""

import json
import sys
from pathlib import Path
from typing import Any

from harness import run
from timing import report, timed

# isort: split
import numpy as np
from ducc0.wgridder import dirty2vis, vis2dirty

LIGHT_M_S = 299792458.0
LATITUDE, DECLINATION = np.radians([-26.824722, -30.0])
BAND_HZ = 138e6 + 125e3 * np.arange(64)
IMAGES = {"cube": (512, 32.0, BAND_HZ[32:33]), "wide": (2048, 16.0, BAND_HZ)}
SOURCES, CHECKED_ROWS = 300, 3000


def track(stations: np.ndarray, snapshots: int) -> np.ndarray:
    """Every baseline's uvw, from two hours before transit to two after."""
    first, second = np.triu_indices(len(stations), 1)
    east, north, up = (stations[second] - stations[first]).T
    meridian = np.cos(LATITUDE) * up - np.sin(LATITUDE) * north
    pole = np.sin(LATITUDE) * up + np.cos(LATITUDE) * north
    turned = (meridian + 1j * east) * np.exp(1j * np.radians(np.linspace(-30, 30, snapshots))[:, None])
    tilted = (turned.real + 1j * pole) * np.exp(-1j * DECLINATION)
    return np.stack([turned.imag, tilted.imag, tilted.real], axis=-1).reshape(-1, 3)


def misfit(found: np.ndarray, expected: np.ndarray) -> float:
    return float(np.linalg.norm(found - expected) / np.linalg.norm(expected))


def measure() -> dict[str, Any]:
    xtask, layout, folder, name, snapshots = sys.argv[1:]
    (pixels, arcsec, freq), rng = IMAGES[name], np.random.default_rng(1)
    cell = np.radians(arcsec / 3600)
    uvw = track(np.loadtxt(layout), int(snapshots))
    uvw = uvw[np.abs(uvw[:, :2]).max(axis=1) * freq.max() / LIGHT_M_S < 0.5 / cell]
    vis = rng.standard_normal((len(uvw), 2 * len(freq)), np.float32).view(np.complex64)

    # Neither side's time depends on the image, and a few sources make a direct sum cheap.
    model = np.zeros((pixels, pixels))
    model[tuple(rng.integers(pixels, size=(2, SOURCES)))] = 1
    offsets = (np.argwhere(model) - pixels // 2) * cell
    directions = np.column_stack([offsets, 1 - np.sqrt(1 - (offsets**2).sum(axis=1))])
    rows, channels = rng.integers(len(uvw), size=CHECKED_ROWS), rng.integers(len(freq), size=CHECKED_ROWS)
    exact = np.exp(-2j * np.pi * (uvw[rows] * freq[channels, None] / LIGHT_M_S) @ directions.T).sum(axis=1)

    # ducc0's images are indexed [l, m], and its v has the other sign.
    for stem, array in {"uvw": uvw * [1, -1, 1], "freq": freq, "vis": vis.view(np.float32), "model": model.T}.items():
        np.save(Path(folder, stem), np.ascontiguousarray(array))
    runs = []
    for accuracy, real, complex_ in ((1e-6, np.float64, np.complex128), (1e-4, np.float32, np.complex64)):
        shared = {"uvw": uvw, "freq": freq, "pixsize_x": cell, "pixsize_y": cell, "epsilon": accuracy}
        shared |= {"do_wgridding": True, "divide_by_n": False, "nthreads": 1}
        dirty, grid_s = timed(vis2dirty, vis=vis.astype(complex_), npix_x=pixels, npix_y=pixels, **shared)
        predicted, degrid_s = timed(dirty2vis, dirty=model.astype(real), **shared)
        ours = json.loads(run(xtask, "time-gridding", folder, arcsec, accuracy)["stdout"])
        our_predicted = np.load(Path(folder, "predicted.npy"), mmap_mode="r").view(np.complex128).reshape(vis.shape)
        runs.append(
            {
                "accuracy": accuracy,
                "ducc0": {"grid_s": grid_s, "degrid_s": degrid_s, "error": misfit(predicted[rows, channels], exact)},
                "ours": ours | {"error": misfit(our_predicted[rows, channels], exact)},
                "image_difference": misfit(np.load(Path(folder, "dirty.npy")).T, dirty),
            }
        )
    return {"pixels": pixels, "samples": vis.size, "runs": runs}


if __name__ == "__main__":
    report(measure)
