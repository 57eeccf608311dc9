"""Times every subcommand as a whole process, on the cases of benches/commands.toml."""

import argparse
import hashlib
import json
import re
import shlex
import statistics
import tempfile
import tomllib
from collections.abc import Iterator
from pathlib import Path

import inputs
from harness import Bench, Measured, add_program_options, duration, program, run

CASES = tomllib.loads((Path(__file__).parents[1] / "commands.toml").read_text())
SIZES = ("small", "usual", "large")


def words(bench: Bench, line: str) -> list[str]:
    """A command's arguments, with each <input> made if need be and replaced by its place."""
    return [re.sub(r"<([\w-]+)>", lambda name: str(made(bench, name[1])), word) for word in shlex.split(line)]


def made(bench: Bench, name: str) -> Path:
    folder = bench.scratch / name
    if not folder.exists():
        match words(bench, CASES["inputs"][name]):
            case ["draw-cubes", settings]:
                run(bench.xtask, "draw-cubes", folder, settings)
            case ["flagged", data]:
                inputs.flagged(folder / "data.csv", Path(data))
            case ["ps_eor_settings"]:
                inputs.ps_eor_settings(folder / "settings.toml")
            case [("catalogue" | "layout" | "training_spectra") as table, count]:
                getattr(inputs, table)(folder / "table.csv", int(count))
            case arguments:
                bench.ours(*arguments, out=name, threads=2)
    return folder


def measure(bench: Bench, line: str, threads: int = 1) -> Measured:
    arguments = words(bench, line)
    if arguments[0] in ("info", "init", "completions") or arguments[:2] in (["gpr", "model"], ["gpr", "import"]):
        return run(bench.binary, *arguments) | {"files": []}
    measured = bench.ours(*arguments, threads=threads)
    return measured | {"files": sorted(path for path in (bench.scratch / "run").rglob("*") if path.is_file())}


def cell(bench: Bench, line: str) -> str:
    measured = measure(bench, line)
    written_mb = sum(path.stat().st_size for path in measured["files"]) / 1024**2
    written = f", writes {written_mb:,.0f} MB" if written_mb >= 50 else ""
    return f"{duration(measured['cpu_s'], 2)}, {measured['peak_mb']:,.0f} MB{written}"


def with_digests(measured: Measured) -> Measured:
    """Adds a digest of each result, less its timings."""

    def digest(path: Path) -> str:
        with path.open("rb") as file:
            if path.name == "result.json":
                return json.dumps(json.load(file, object_hook=lambda table: table | {"seconds": None}))
            return hashlib.file_digest(file, "sha256").hexdigest()

    return measured | {"digests": {(path, digest(path)) for path in measured["files"] if path.name != "report.html"}}


def second_core(bench: Bench) -> Iterator[str]:
    """The table of each long job's wall time on one thread and on two, as medians of runs that take turns."""
    yield "| Job | One thread | Two | Gain | Cores busy | Results |\n|---|---|---|---|---|---|"
    for name, line in CASES["long"].items():
        runs = [with_digests(measure(bench, line, threads)) for threads in (1, 2) * 3]
        one_s, two_s = (statistics.median(each["wall_s"] for each in runs[first::2]) for first in (0, 1))
        busy = statistics.median(each["cpu_s"] / each["wall_s"] for each in runs[1::2])
        differing = {path.name for each in runs for path, _ in each["digests"] ^ runs[0]["digests"]}
        results = f"DIFFER in {', '.join(sorted(differing))}" if differing else "Identical"
        yield f"| {name} | {duration(one_s)} | {duration(two_s)} | {one_s / two_s:.2f}x | {busy:.2f} | {results} |"


def main() -> None:
    parser = argparse.ArgumentParser(prog="cargo xtask bench-commands", description=__doc__)
    parser.add_argument("--only", default="", metavar="PATTERN", help="a regular expression for the cases' names")
    parser.add_argument("--sizes", nargs="+", choices=SIZES, default=SIZES)
    add_program_options(parser)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench = Bench(program(args), args.xtask, args.reference, Path(scratch), {})
        print(f"| Command | {' | '.join(size.title() for size in args.sizes)} |\n{'|---' * (len(args.sizes) + 1)}|")
        for name, lines in CASES["commands"].items():
            if re.search(args.only, name):
                cells = [cell(bench, lines[size]) if size in lines else "" for size in args.sizes]
                print(f"| {name} | {' | '.join(cells)} |", flush=True)


if __name__ == "__main__":
    main()
