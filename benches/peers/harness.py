"""What every comparison shares: running spinflip, a benchmark or a peer, and a row of the table."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

Measured = dict[str, Any]


@dataclass
class Row:
    """One job, timed on both sides."""

    job: str
    peer: str
    peer_s: float
    ours_s: float
    agreement: str = ""
    peer_mb: float | None = None
    ours_mb: float | None = None

    HEADER = (
        "| Job | Peer | Its time | spinflip | Ratio | Its memory | Ours | Agreement |\n"
        "|---|---|---|---|---|---|---|---|"
    )

    def __str__(self) -> str:
        ratio = self.peer_s / self.ours_s
        times = [duration(self.peer_s), duration(self.ours_s), f"{ratio:.{1 if ratio < 10 else 0}f}x"]
        memory = ["" if mb is None else f"{mb:,.0f} MB" for mb in (self.peer_mb, self.ours_mb)]
        return "| " + " | ".join([self.job, self.peer, *times, *memory, self.agreement]) + " |"


@dataclass
class Kernel:
    """The rate of an inner loop's useful floating-point operations."""

    name: str
    counted: str
    flops: float
    bits: int

    HEADER = "| Kernel | Operations counted | Precision | GFLOP/s | Peak | Fraction |\n|---|---|---|---|---|---|"

    def line(self, double_peak_flops: float) -> str:
        peak = double_peak_flops * 64 / self.bits
        rates = f"{self.flops / 1e9:.0f} | {peak / 1e9:.0f} | {self.flops / peak:.0%}"
        return f"| {self.name} | {self.counted} | {self.bits} bits | {rates} |"


def duration(seconds: float, digits: int = 3) -> str:
    scale, unit = (1, "s") if seconds >= 0.9995 else (1e3, "ms") if seconds >= 0.9995e-3 else (1e6, "µs")
    return f"{float(f'{seconds * scale:.{digits}g}'):g} {unit}"


class Disagreement(Exception):
    """The two sides gave different answers, so their times cannot be compared."""


def require(agrees: bool, difference: str) -> None:
    if not agrees:
        raise Disagreement(difference)


def run(*command: object) -> Measured:
    """Runs a program. Returns its output, its CPU and wall seconds, and its peak memory.

    Its messages are shown only if it fails.
    """
    words, start = [str(word) for word in command], time.perf_counter()
    with (
        tempfile.TemporaryFile("w+") as messages,
        subprocess.Popen(words, stdout=subprocess.PIPE, stderr=messages, text=True) as process,
    ):
        stdout = process.stdout.read() if process.stdout else ""
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            messages.seek(0)
            sys.stderr.write(messages.read())
            raise subprocess.CalledProcessError(process.returncode, " ".join(words))
    return {
        "stdout": stdout,
        "cpu_s": usage.ru_utime + usage.ru_stime,
        "wall_s": time.perf_counter() - start,
        "peak_mb": usage.ru_maxrss / (1024**2 if sys.platform == "darwin" else 1024),
    }


@dataclass
class Bench:
    """Where the programs and the inputs are."""

    binary: Path
    xtask: Path
    reference: Path
    scratch: Path
    pythons: dict[str, Path]

    def ours(self, *arguments: object, out: str = "run", threads: int = 1) -> Measured:
        """One run's result.json, with what `run` measures. Its files are in `scratch / out`."""
        folder = self.scratch / out
        shutil.rmtree(folder, ignore_errors=True)
        cost = run(self.binary, *arguments, "--out", folder, "--threads", threads, "--quiet")
        return json.loads((folder / "result.json").read_text()) | cost

    def peer(self, environment: str, script: str, *arguments: object) -> Measured:
        """What a script of this folder reports, when run in one of the peers' environments."""
        return json.loads(run(self.pythons[environment], Path(__file__).with_name(script), *arguments)["stdout"])


def add_program_options(parser: argparse.ArgumentParser) -> None:
    reference = Path(__file__).resolve().parents[3] / "shared/reference"
    parser.add_argument("--binary", type=Path, help="the spinflip to time; by default a release build is made")
    parser.add_argument("--reference", type=Path, default=reference, help="the folder of the imaging pairs' files")
    parser.add_argument("--xtask", type=Path, required=True, help=argparse.SUPPRESS)


def program(args: argparse.Namespace, features: str = "") -> Path:
    """The spinflip that the options name, or a release build of this one."""
    if args.binary:
        return args.binary.absolute()
    build = [os.environ.get("CARGO", "cargo"), "build", "--release", "--package", "spinflip", "--features", features]
    subprocess.run(build, cwd=Path(__file__).parent, check=True)
    return args.xtask.parents[1] / "release/spinflip"
