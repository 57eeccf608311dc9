"""The gridder beside ducc0, and `spinflip image` beside WSClean.

WSClean reads a Measurement Set, and we read the same observation as UVH5. Both are written by the program in
SPINFLIP_MS, a spinflip built with `--features ms`, or else by the one under test.

On its own this file checks the whole path through WSClean, as far as a 21-cm spectrum:
python imaging_pairs.py SPINFLIP PYTHON_WITH_ASTROPY
"""

import os
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from harness import Bench, Measured, Row, require, run

LAYOUT = "../data/interferometer/layout/ska_low_aastar.tm/layout.txt"
# A sparse sky is quick to simulate, and no quicker to image. Its sources stay in, so the noise is that of a short look.
SKY = """observation.sky = { inner_min_jy = 2.0, outer_min_jy = 1000.0 }
observation.noise.hours = 0.01"""
WORKLOADS = (("cube", 8), ("cube", 144), ("wide", 2), ("wide", 8))


def gridding(bench: Bench) -> Iterator[Row]:
    """Each workload is an image of ducc0_peer.py and a number of snapshots."""
    for workload in WORKLOADS:
        both = bench.peer("radio", "ducc0_peer.py", bench.xtask, bench.reference / LAYOUT, bench.scratch, *workload)
        for each in both["runs"]:
            accuracy, theirs, ours, gap = each["accuracy"], each["ducc0"], each["ours"], each["image_difference"]
            require(max(gap, ours["error"]) < accuracy, f"images differ by {gap:.1e}; our error is {ours['error']:.1e}")
            size = f"{both['pixels']}², {both['samples'] / 1e6:.2g} million samples, accuracy {accuracy:.0e}"
            errors = f"rms error {ours['error']:.1e}, its own {theirs['error']:.1e}"
            yield Row(f"Gridding, {size}", "ducc0", theirs["grid_s"], ours["grid_s"], f"images to {gap:.1e}")
            yield Row(f"Degridding, {size}", "ducc0", theirs["degrid_s"], ours["degrid_s"], errors)


def simulate(bench: Bench, *flags: object) -> Path:
    """Writes one observation in both formats, and returns the UVH5 file."""
    (bench.scratch / "sky.toml").write_text(SKY)
    flags = (*flags, "--beam=airy", "--errors=noise", "--config", bench.scratch / "sky.toml")
    writer = replace(bench, binary=Path(os.environ.get("SPINFLIP_MS", bench.binary)))
    writer.ours("simulate", "--format=ms", *flags, out="set")
    writer.ours("simulate", *flags, out="sim")
    return bench.scratch / "sim/vis.uvh5"


def wsclean(bench: Bench, name: str, options: str) -> Measured:
    """Naturally weighted images and PSFs of the simulated set, by the w-gridder at our default accuracy."""
    fixed = "-j 1 -quiet -pol I -weight natural -make-psf -no-small-inversion -use-wgridder -wgridder-accuracy 1e-6"
    paths = ["-temp-dir", bench.scratch, "-name", bench.scratch / name, bench.scratch / "set/vis.ms"]
    return run("wsclean", *fixed.split(), *options.split(), *paths)


def agreement(bench: Bench, name: str, channels: int) -> str:
    """Compares our last run's images with WSClean's."""
    stems = [(kind, f"{channel:04}") for kind in ("dirty", "psf") for channel in range(channels)]
    pairs = [(f"run/{kind}-{number}.fits", f"{name}-{number}-{kind}.fits") for kind, number in stems]
    gaps = bench.peer("radio", "fits_difference.py", *(bench.scratch / path for pair in pairs for path in pair))
    require(gaps["of_peak"] < 1e-5 and gaps["corner_arcsec"] < 0.1 and gaps["keywords"] < 1e-4, str(gaps))
    return f"pixels to {gaps['of_peak']:.1e} of the peak"


def image_cube(bench: Bench, channels: int = 4, steps: int = 8) -> Iterator[Row]:
    """Dirty images and PSFs of the SKA-Low cube, from a file of visibilities to FITS files."""
    visibilities = simulate(bench, "--channels", channels, "--steps", steps)
    theirs = wsclean(bench, "cube", f"-size 512 512 -scale 32asec -channels-out {channels}")
    ours = bench.ours("image", visibilities, "--size=512", "--cell-arcsec=32", "--channels-out", channels)
    job = f"Image cube, 512², {channels} channels, {ours['samples'] / 1e6:.2g} million samples"
    agreed = agreement(bench, "cube", channels)
    yield Row(job, "WSClean", theirs["cpu_s"], ours["cpu_s"], agreed, theirs["peak_mb"], ours["peak_mb"])


def through_wsclean(bench: Bench, channels: int = 16) -> None:
    """WSClean images the even and odd times of a set that we wrote. Its images and ours must give one spectrum."""
    observation = ["--channels", channels, "--channel-khz=250", "--steps=2", "--hours=0.01"]
    visibilities = simulate(bench, *observation)
    spectra = []
    for half in ("even", "odd"):
        wsclean(bench, half, f"-size 256 256 -scale 120asec -channels-out {channels} -{half}-timesteps")
        flags = ["--size=256", "--cell-arcsec=120", "--channels-out", channels, "--times", half]
        bench.ours("image", visibilities, *flags)
        print(f"{half} times: {agreement(bench, half, channels)}")
        (bench.scratch / "run").rename(bench.scratch / half)
    for pattern in ("{half}-0*-{kind}.fits", "{half}/{kind}-*.fits"):
        files = [
            f"--{half}-{flag}={bench.scratch / pattern.format(half=half, kind=kind)}"
            for half in ("even", "odd")
            for flag, kind in (("images", "dirty"), ("psfs", "psf"))
        ]
        bench.ours("cube", *files, "--fov=4", "--beam", bench.scratch / "sim/beam.fits", out="cube")
        cubes = [bench.scratch / "cube/data.h5", "--noise", bench.scratch / "cube/noise.h5"]
        spectra.append(bench.ours("gpr", "fit", *cubes, "--cubes=none")["spectrum"]["delta2_mk2"])
    theirs, ours = spectra
    gap = max(abs(a - b) / (high - b) for a, b, high in zip(theirs["q50"], ours["q50"], ours["q84"], strict=True))
    require(gap < 0.5, f"the spectra differ by {gap:.2f} sigma")
    print(f"gpr fit: the {len(ours['q50'])} bins from WSClean's images and from ours differ by at most {gap:.1e} sigma")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        through_wsclean(Bench(Path(sys.argv[1]), Path(), Path(), Path(scratch), {"radio": Path(sys.argv[2])}))
