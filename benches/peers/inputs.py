"""Inputs that no command of spinflip makes, each drawn from a fixed seed."""

import math
import random
from collections.abc import Iterable
from pathlib import Path


def write_table(path: Path, header: str, rows: Iterable[list[float]]) -> Path:
    """Row by row, since the peak memory of this process is a floor under that of each program that it starts."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("w") as file:
        print(header, file=file)
        file.writelines(",".join(map(str, row)) + "\n" for row in rows)
    return path


def catalogue(path: Path, count: int) -> Path:
    """Point sources within 4° of the default phase centre."""
    rng, centre = random.Random(1), math.radians(-30)

    def source() -> list[float]:
        n, angle = rng.uniform(math.cos(math.radians(4)), 1), rng.uniform(0, math.tau)
        east, north = (math.sqrt(1 - n * n) * part(angle) for part in (math.cos, math.sin))
        ra = math.atan2(east, n * math.cos(centre) - north * math.sin(centre))
        dec = math.asin(north * math.cos(centre) + n * math.sin(centre))
        return [math.degrees(ra) % 360, math.degrees(dec), 0.01 / rng.uniform(1e-3, 1), rng.gauss(-0.8, 0.2)]

    return write_table(path, "ra_deg,dec_deg,flux_200mhz_jy,alpha", (source() for _ in range(count)))


def layout(path: Path, count: int) -> Path:
    """Stations on a sunflower spiral that thins outwards."""
    places = [(40 * math.sqrt(index) * (1 + (index / 200) ** 3), 2.399963 * index) for index in range(1, count + 1)]
    return write_table(path, "east,north,up", [[r * math.cos(turn), r * math.sin(turn), 0] for r, turn in places])


def training_spectra(path: Path, count: int) -> Path:
    """Curved power laws of 20 points, below a row of their wavenumbers."""
    rng, k = random.Random(1), [0.04 * 50 ** (index / 19) for index in range(20)]
    shapes = ((rng.uniform(0.2, 1.6), rng.uniform(-0.25, 0.05)) for _ in range(count))
    spectra = ([(x / 0.3) ** (slope + curve * math.log(x / 0.3)) for x in k] for slope, curve in shapes)
    return write_table(path, ",".join(map(str, k)), spectra)


def flagged(path: Path, data: Path) -> Path:
    """The spectra of `global simulate`, with one cell in twenty flagged and the others' weights uneven."""
    rng, (header, *lines) = random.Random(1), data.read_text().splitlines()
    rows = [[*map(float, line.split(",")), 0 if rng.random() < 0.05 else rng.uniform(0.7, 1.3)] for line in lines]
    return write_table(path, f"{header},weight", rows)


def ps_eor_settings(path: Path) -> None:
    """ML-GPR settings in the form of ps_eor, with a VAE for the signal."""
    priors = {"variance": "Log10Uniform(-7, -2)", "x1": "Uniform(-8, 8)", "x2": "Uniform(-8, 8)"}
    lines = ["kern.eor = ['signal']", "[signal]", "type = 'VAEKernTorch'", "fitter_filename = 'vae.pkl'"]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join([*lines, *(f"{name}.prior = '{prior}'" for name, prior in priors.items())]))
