"""What the peers' scripts share. Import it first: the thread limits must be set before numpy loads."""

import json
import os
import resource
import statistics
import sys
import time
from collections.abc import Callable, Iterable
from typing import Any, TypeVar

for variable in ("OMP", "OPENBLAS", "MKL", "NUMBA", "DUCC0"):
    os.environ[f"{variable}_NUM_THREADS"] = "1"
os.environ["MPLBACKEND"] = "Agg"

T = TypeVar("T")


def timed(work: Callable[..., T], *args: Any, **kwargs: Any) -> tuple[T, float]:
    """The result of a call, and its CPU seconds."""
    start = time.process_time()
    result = work(*args, **kwargs)
    return result, time.process_time() - start


def median_seconds(work: Callable[[T], object], inputs: Iterable[T]) -> float:
    """The median CPU seconds of one call."""
    return statistics.median(timed(work, each)[1] for each in inputs)


def report(measure: Callable[[], dict[str, Any]]) -> None:
    """Prints the measurements and the peak memory as JSON. Whatever the peer prints goes to standard error."""
    stdout = os.dup(1)
    os.dup2(2, 1)
    measured = measure() | {"peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024}
    sys.stdout.flush()
    os.write(stdout, json.dumps(measured, indent=1).encode() + b"\n")
