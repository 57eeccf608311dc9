"""Source finding against PyBDSF, both as whole processes and both scored against the true sky."""

import csv
import math
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from harness import Bench, Row, require, run

# Right ascension and declination in degrees, and flux in Jy.
Source = tuple[float, float, float]
MATCH_ARCSEC = 30


def read_catalogue(path: Path) -> list[Source]:
    with path.open() as file:
        return [(float(row["ra_deg"]), float(row["dec_deg"]), float(row["flux_jy"])) for row in csv.DictReader(file)]


def arcsec_between(a: Source, b: Source) -> float:
    east = ((a[0] - b[0] + 180) % 360 - 180) * math.cos(math.radians(a[1]))
    return 3600 * math.hypot(east, a[1] - b[1])


@dataclass
class Score:
    """A catalogue against the truth."""

    # By the true source's index: the offset in arcsec, and the flux's error as a share.
    matches: dict[int, tuple[float, float]]
    false: int

    @classmethod
    def of(cls, found: list[Source], truth: list[Source]) -> "Score":
        matches = {}
        for index, true in enumerate(truth):
            offset, flux = min((arcsec_between(true, source), source[2]) for source in found)
            if offset < MATCH_ARCSEC:
                matches[index] = (offset, abs(flux / true[2] - 1))
        return cls(
            matches, sum(all(arcsec_between(true, source) >= MATCH_ARCSEC for true in truth) for source in found)
        )

    def medians(self, among: set[int]) -> list[float]:
        """The median offset and flux error of some true sources."""
        return [statistics.median(self.matches[index][column] for index in among) for column in (0, 1)]


def both(bench: Bench, image: Path, truth: list[Source]) -> tuple[Row, Score, Score]:
    """The times, then our score and PyBDSF's."""
    theirs = run(bench.pythons["bdsf"], Path(__file__).with_name("bdsf_peer.py"), image, bench.scratch / "bdsf.csv")
    ours = bench.ours("sources", image)
    our_score, their_score = (
        Score.of(read_catalogue(bench.scratch / name), truth) for name in ("run/sources.csv", "bdsf.csv")
    )
    agreement = (
        f"of {len(truth)} true sources we find {len(our_score.matches)} and {our_score.false} false; "
        f"it {len(their_score.matches)} and {their_score.false}"
    )
    row = Row("Source finding", "PyBDSF", theirs["cpu_s"], ours["cpu_s"], agreement, theirs["peak_mb"], ours["peak_mb"])
    return row, our_score, their_score


def reference_field(bench: Bench) -> tuple[Path, list[Source]]:
    folder = bench.reference / "interferometer/field"
    lines = [line.split() for line in (folder / "truth.txt").read_text().splitlines() if not line.startswith("#")]
    return folder / "field-image.fits", [(float(ra), float(dec), float(flux)) for ra, dec, flux, _ in lines]


def source_finding(bench: Bench) -> Iterator[Row]:
    row, ours, theirs = both(bench, *reference_field(bench))
    require(len(ours.matches) >= len(theirs.matches) and ours.false <= theirs.false, row.agreement)
    row.job += ", 512², whole process"
    yield row
