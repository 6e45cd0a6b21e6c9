"""Measures the rows asked for, and prints them as Markdown."""

import argparse
import os
import platform
import re
import shutil
import sys
from dataclasses import replace
from pathlib import Path

from . import chart, growth
from .kernels import Kernels
from .restart import Restart
from .rows import LINKS, REBUILDS
from .runtime import Runtime
from .shipped import Shipped
from .tools import BenchError, Table, run

ROWS: dict[str, growth.Row] = {
    **LINKS,
    **REBUILDS,
    "run": Restart(runs=31),
    "shipped": Shipped(runs=21),
    "runtime": Runtime(runs=5),
    "kernels": Kernels(runs=5),
}


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python3 -m bench", description=__doc__)
    option = parser.add_argument
    option("rows", nargs="*", metavar="ROW", help=f"any of {', '.join(ROWS)} (default: all)")
    option("--gantry", type=Path, required=True, help="the binary to measure")
    option("--dir", type=Path, required=True, help="where the projects are kept")
    option("--runs", type=int, metavar="N", help="timed runs of each command (default: 3 to 31)")
    option("--quick", action="store_true", help="tiny projects, to check that all this works")
    option("--growth", action="store_true", help="time gantry alone, and at ten times the size")
    args = parser.parse_args()
    if unknown := [name for name in args.rows if name not in ROWS]:
        parser.error(f"no row is named {unknown[0]}: choose from {', '.join(ROWS)}")
    if args.runs is not None and args.runs < 1:
        parser.error("--runs must be positive")
    if "LLVM22" not in os.environ:
        parser.error('the tools are not located: use `make bench`, or eval "$(tools/setup env)"')
    return args


def describe_machine(gantry: Path) -> str:
    cpu = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / (1 << 30)
    tools: list[str | Path] = [gantry, "clang", "ld.lld"]
    versions = [run([tool, "--version"]).partition("\n")[0].partition(" (")[0] for tool in tools]
    if shutil.which("nvlink"):
        versions += re.findall(r"release [\d.]+", run(["nvlink", "--version"]))
        versions[-1] = versions[-1].replace("release", "CUDA")
    return (
        f"{cpu[1] if cpu else platform.machine()}, {len(os.sched_getaffinity(0))} cores, "
        f"{memory:.0f} GiB, Linux {platform.release()}.\n{'; '.join(versions)}.\n"
        "Times are medians of wall time, with CPU time in brackets. Sizes are peaks."
    )


def print_table(header: Table, lines: list[list[str]]) -> None:
    widths = [max(map(len, column)) for column in zip(header, *lines, strict=True)]
    print()
    for cells in [list(header), ["-" * width for width in widths], *lines]:
        print("|", " | ".join(map(str.ljust, cells, widths)), "|")


def main() -> int:
    args = parse_arguments()
    gantry, home = args.gantry.resolve(), args.dir.resolve()
    machine = describe_machine(gantry)
    tables: dict[Table, list[list[str]]] = {}
    notes, failed = [], False
    if args.quick:
        notes.append("These are tiny projects, not those of the titles: the figures mean nothing.")
    for name in args.rows or ROWS:
        row = ROWS[name].shrunk() if args.quick else ROWS[name]
        if not row.is_installed:
            notes.append(f"Skipped {name}: its SDK is not installed.")
            continue
        print(f"measuring {name}", file=sys.stderr)
        try:
            row = replace(row, runs=args.runs or row.runs)
            lines = growth.measure(row, home, gantry) if args.growth else row.measure(home, gantry)
            for table, line in lines:
                tables.setdefault(table, []).append(line)
        except BenchError as error:
            notes.append(f"Failed {name}: {error}")
            failed = True

    print(machine)
    for header, body in tables.items():
        print_table(header, body)
    if bars := list(chart.bars(tables)):
        (home / "chart.svg").write_text(chart.svg(bars))
        notes.append(f"The chart is {home / 'chart.svg'}.")
    for note in notes:
        print(f"\n{note}")
    return int(failed)


sys.exit(main())
