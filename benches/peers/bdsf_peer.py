"""PyBDSF at its default settings: `bdsf_peer.py IMAGE.fits OUT.csv` writes its source list as spinflip would."""

import csv
import shutil
import sys
from pathlib import Path
from typing import Any

from timing import report, timed


def measure() -> dict[str, Any]:
    import bdsf

    image, out = map(Path, sys.argv[1:])
    # It writes a log beside its input.
    copy = shutil.copyfile(image, out.with_suffix(".input.fits"))
    found, seconds = timed(bdsf.process_image, str(copy), ncores=1, quiet=True)
    with out.open("w", newline="") as file:
        rows = [[*source.posn_sky_centroid, source.total_flux] for source in found.sources]
        csv.writer(file).writerows([["ra_deg", "dec_deg", "flux_jy"], *rows])
    return {"process_image_s": seconds, "sources": len(rows)}


if __name__ == "__main__":
    report(measure)
