"""Runs spinflip and its peers on the same inputs, one thread each, checks that they agree and prints the ratios.

Run it on an idle machine. docs/performance.md says what each row measures.
"""

import argparse
import functools
import json
import shutil
import subprocess
import sys
import tempfile
import traceback
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import imaging_pairs
import pairs
import sources_pairs
from commands import second_core
from harness import Bench, Disagreement, Kernel, Row, add_program_options, program, run

ENVIRONMENTS = ("ps-eor", "radio", "bdsf", "reion")


class Job(NamedTuple):
    compare: Callable[[Bench], Iterator[Row | Kernel]]
    environment: str
    program: str | None = None
    needs_reference: bool = False


JOBS = {
    "global-fit": Job(pairs.global_fit, "ps-eor"),
    "gpr-fit": Job(pairs.gpr_fit, "ps-eor"),
    "gpr-likelihoods": Job(pairs.gpr_likelihoods, "ps-eor"),
    "spectra": Job(pairs.spectra, "ps-eor"),
    "vae": Job(pairs.vae, "ps-eor"),
    "reion": Job(pairs.reion, "reion"),
    "visibilities": Job(pairs.visibilities, "radio"),
    "gridding": Job(imaging_pairs.gridding, "radio", needs_reference=True),
    "imaging": Job(imaging_pairs.image_cube, "radio", program="wsclean"),
    "sources": Job(sources_pairs.source_finding, "bdsf", needs_reference=True),
}


def install(folder: Path, environment: str) -> Path:
    """The interpreter of a virtual environment with the peer's requirements, which is made if it lacks them."""
    requirements = Path(__file__).with_name("requirements") / f"{environment}.txt"
    python, installed = folder / environment / "bin/python", folder / environment / "requirements.txt"
    if not installed.exists() or installed.read_text() != requirements.read_text():
        print(f"Installing {requirements.name} in {installed.parent}", file=sys.stderr)
        subprocess.run([sys.executable, "-m", "venv", installed.parent], check=True)
        subprocess.run([python, "-m", "pip", "install", "--quiet", "--requirement", requirements], check=True)
        shutil.copy(requirements, installed)
    return python


def interpreter(option: str) -> tuple[str, Path]:
    environment, _, path = option.partition("=")
    if environment not in ENVIRONMENTS or not shutil.which(path):
        raise argparse.ArgumentTypeError(f"needs one of {', '.join(ENVIRONMENTS)}, then = and an interpreter's path")
    return environment, Path(path).absolute()


def options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="cargo xtask bench-peers", description=__doc__)
    names = [*JOBS, "second-core"]
    parser.add_argument("--only", nargs="+", choices=names, metavar="JOB", help=f"some of: {', '.join(names)}")
    parser.add_argument("--with-21cmfast", action="store_true", help="add `reion`, whose peer takes minutes to build")
    parser.add_argument(
        "--python",
        type=interpreter,
        action="append",
        default=[],
        metavar="ENVIRONMENT=PATH",
        help=f"an interpreter that has one of {', '.join(ENVIRONMENTS)} installed already; repeatable",
    )
    parser.add_argument("--jobs", type=int, choices=(1, 2), default=1, help="comparisons that run side by side")
    add_program_options(parser)
    args = parser.parse_args()
    args.only = args.only or [name for name in names if name != "reion" or args.with_21cmfast]
    return args


def can_run(name: str, reference: Path) -> bool:
    job = JOBS[name]
    if job.program and not shutil.which(job.program):
        print(f"{name}: left out, since `{job.program}` is not installed", file=sys.stderr)
    elif job.needs_reference and not reference.is_dir():
        print(f"{name}: left out, since there is no folder {reference}; see --reference", file=sys.stderr)
    else:
        return True
    return False


def attempt(bench_in: Callable[[str], Bench], name: str) -> list[Row | Kernel] | None:
    """One job's rows. A job that fails says why and leaves the others to run."""
    try:
        rows = list(JOBS[name].compare(bench_in(name)))
    except (Disagreement, subprocess.CalledProcessError, LookupError, OSError, ValueError):
        print(f"{name}: FAILED", traceback.format_exc(), sep="\n", file=sys.stderr)
        return None
    print(*(row for row in rows if isinstance(row, Row)), sep="\n", file=sys.stderr)
    return rows


def main() -> None:
    args = options()
    names = [name for name in JOBS if name in args.only and can_run(name, args.reference)]
    # WSClean reads only Measurement Sets.
    binary, pythons = program(args, "ms" if "imaging" in names else ""), dict(args.python)
    for environment in sorted({JOBS[name].environment for name in names} - pythons.keys()):
        pythons[environment] = install(args.xtask.parents[1] / "peers", environment)
    peak_flops = json.loads(run(args.xtask, "time-peak")["stdout"])["flops"]
    with tempfile.TemporaryDirectory() as scratch, ThreadPoolExecutor(args.jobs) as pool:

        def bench_in(name: str) -> Bench:
            return Bench(binary, args.xtask, args.reference, Path(tempfile.mkdtemp(prefix=name, dir=scratch)), pythons)

        results = list(pool.map(functools.partial(attempt, bench_in), names))
        found = [item for items in results for item in items or []]
        if rows := [item for item in found if isinstance(item, Row)]:
            print(Row.HEADER, *rows, "", sep="\n", flush=True)
        if kernels := [item.line(peak_flops) for item in found if isinstance(item, Kernel)]:
            print(Kernel.HEADER, *kernels, "", sep="\n", flush=True)
        if "second-core" in args.only:
            for line in second_core(bench_in("second-core")):
                print(line, flush=True)
    if None in results:
        sys.exit("Some comparisons failed; their causes are above.")


if __name__ == "__main__":
    main()
