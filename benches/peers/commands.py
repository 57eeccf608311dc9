"""Times every subcommand as a whole process, on the cases of benches/commands.toml."""

import argparse
import hashlib
import json
import re
import shlex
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


def fingerprint(files: list[Path]) -> dict[str, str]:
    """A digest of each result, less its timings."""

    def digest(path: Path) -> str:
        with path.open("rb") as file:
            if path.name == "result.json":
                return json.dumps(json.load(file, object_hook=lambda table: table | {"seconds": None}))
            return hashlib.file_digest(file, "sha256").hexdigest()

    return {str(path): digest(path) for path in files if path.name != "report.html"}


def fastest(bench: Bench, line: str, threads: int) -> Measured:
    """The faster of two runs, since other programs can only add to the wall time."""
    return min((measure(bench, line, threads) for _ in range(2)), key=lambda measured: measured["wall_s"])


def second_core(bench: Bench) -> Iterator[str]:
    """The table of each long job's wall time on one thread and on two."""
    yield "| Job | One thread | Two | Gain | Results |\n|---|---|---|---|---|"
    for name, line in CASES["long"].items():
        one = fastest(bench, line, threads=1)
        files = fingerprint(one["files"])
        two = fastest(bench, line, threads=2)
        differing = sorted({Path(path).name for path, _ in files.items() ^ fingerprint(two["files"]).items()})
        results = f"DIFFER in {', '.join(differing)}" if differing else "Identical"
        times = " | ".join(duration(each["wall_s"]) for each in (one, two))
        yield f"| {name} | {times} | {one['wall_s'] / two['wall_s']:.2f}x | {results} |"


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
