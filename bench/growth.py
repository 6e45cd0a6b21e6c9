"""Each benchmark at ten times its size, to show what grows faster than its work."""

import shutil
import statistics
import struct
import sys
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from . import kernels, runtime, shipped
from .kernels import Kernels
from .links import Link
from .measure import Command
from .projects import MAKE_PROJECT
from .rebuilds import Build, Compile, Compiles, Overhead, Relink, Relinks
from .restart import Restart
from .rows import GROWTH, GROWTH_GOAL, Scale, Speed
from .runtime import Runtime
from .shipped import Shipped
from .tools import BenchError, Line, run, verdict

Row = Speed | Scale | Relinks | Compiles | Overhead | Restart | Shipped | Runtime | Kernels

TABLE = ("Benchmark", "What grows", "As it is", "Ten times", "Grows by", "Goal")
SIZES = (1, GROWTH)
MOST_RUNS = 5

FATBIN_MAGIC, FATBIN_WRAPPER_MAGIC = 0xBA55ED50, 0x466243B1


@dataclass(frozen=True)
class Pair:
    """Ways to get the seconds of one piece of work, at each of the two sizes."""

    title: str
    what_grows: str
    timers: Sequence[Callable[[], float]]
    is_reference: bool = False  # It is not gantry's work, and has no goal.

    def line(self, runs: int) -> list[str]:
        turns = [[timer() for timer in self.timers] for _ in range(runs + 1)]
        small, large = map(statistics.median, zip(*turns[1:], strict=True))
        goal = verdict(f"at most {GROWTH_GOAL}x", large <= GROWTH_GOAL * small)
        times = map(kernels.duration, (small, large))
        ratio = f"{large / small:.1f}x"
        return [self.title, self.what_grows, *times, ratio, "" if self.is_reference else goal]


def measure(row: Row, home: Path, gantry: Path) -> list[Line]:
    if isinstance(row, Scale):
        return row.measure(home, gantry)
    runs = min(row.runs, MOST_RUNS)
    return [(TABLE, pair.line(runs)) for pair in pairs(row, home, gantry)]


def pairs(row: Row, home: Path, gantry: Path) -> Iterator[Pair]:
    """None for a compile with no offloading, in which gantry becomes clang at once."""
    match row:
        case Speed():
            yield links(row, home, gantry)
        case Relinks():
            ours = [str(gantry), "c++" if row.model.cxx else "cc"]
            projects = [replace(row.project, files=row.project.files * it) for it in SIZES]
            builds = [Relink("gantry", ours, replace(row, project=it), home) for it in projects]
            yield Pair(row.title, "files", [partial(wall, it) for it in builds])
        case Compiles():
            rows = [replace(row, kernels=row.kernels * it) for it in SIZES]
            compiles = [Compile("gantry", [str(gantry), "c++"], it, home) for it in rows]
            yield Pair(row.title, "kernels", [partial(wall, it) for it in compiles])
        case Restart():
            commands = [rerun(home / f"restart/{it}", 20 * it, gantry) for it in SIZES]
            yield Pair("`gantry run`, unchanged", "kernels", [partial(wall, it) for it in commands])
        case Shipped():
            yield from tools(row, home / "shipped", gantry)
        case Runtime():
            yield from operations(row, home / "runtime", gantry)
        case Kernels():
            yield from launches(row, home / "kernels", gantry)


def wall(work: Link | Build | Command) -> float:
    return work.timed().wall


def links(row: Speed, home: Path, gantry: Path) -> Pair:
    project = row.project
    if project.payload_kb:
        # The host has its own copy of the data, and no compiler's default reaches past 2 GB.
        project = replace(project, model=replace(project.model, more_flags=("-mcmodel=medium",)))
    sized = [Link(replace(project, files=project.files * it), home, gantry) for it in SIZES]
    return Pair(row.title, "files", [partial(wall, it) for it in sized])


def rerun(directory: Path, count: int, gantry: Path) -> Command:
    """`gantry run` of one file with so many kernels."""
    shutil.rmtree(directory, ignore_errors=True)
    sources, scratch = directory / "sources", directory / "scratch"
    shape = ["--model=openmp", "--files=1", f"--kernels={count}"]
    run([sys.executable, MAKE_PROJECT, sources, *shape])
    (sources / "all.c").write_text('#include "main.c"\n#include "part0.c"\n')
    scratch.mkdir()
    words = [str(gantry), "run", "-O2", "--offload-arch=cpu", str(sources / "all.c")]
    return Command(words, scratch, scratch, directory / "cache")


def tools(row: Shipped, home: Path, gantry: Path) -> Iterator[Pair]:
    home.mkdir(parents=True, exist_ok=True)
    libraries = [repeated(row.library, it, home) for it in SIZES]

    def timed(words: list[str], library: Path) -> float:
        shutil.rmtree(home / "work", ignore_errors=True)
        (home / "work").mkdir()
        return wall(shipped.command(home / "work", gantry, *words, library))

    for title, words in {
        "List the images": ["inspect", "--images"],
        "Extract all": ["extract", "-o", "."],
        f"Prune to `{shipped.KEPT}`": ["prune", "--keep", shipped.KEPT, "-o", "pruned.so"],
    }.items():
        yield Pair(title, "fatbins", [partial(timed, words, it) for it in libraries])
    shutil.rmtree(home)


def repeated(library: Path, copies: int, home: Path) -> Path:
    """A shared library that has each fatbin of another so many times."""
    run(["llvm-objcopy", "-O", "binary", "-j", ".nv_fatbin", library, "fatbins"], home)
    section, at, lines = (home / "fatbins").read_bytes(), 0, []
    while (at := section.find(struct.pack("<I", FATBIN_MAGIC), at)) >= 0:
        header, body = struct.unpack_from("<HQ", section, at + 6)
        lines += ['.section .nv_fatbin,"a"', ".p2align 3"]
        lines += [f'0: .incbin "fatbins",{at},{header + body}', '.section .nvFatBinSegment,"aw"']
        lines += [f".long {FATBIN_WRAPPER_MAGIC},1", ".quad 0b,0"]
        at += header + body
    if not lines:
        raise BenchError(f"{library} has no fatbin")
    (home / "copy.s").write_text("\n".join([*lines, ".section .note.GNU-stack", ""]))
    run(["clang", "-c", "copy.s"], home)
    run(["ld.lld", "-shared", *["copy.o"] * copies, "-o", f"{copies}.so"], home)
    return home / f"{copies}.so"


def operations(row: Runtime, home: Path, gantry: Path) -> Iterator[Pair]:
    run([gantry, "install", "--prefix", home / "gantry"])

    def timed(program: Path, words: tuple[str, ...], size: int) -> float:
        variables = runtime.environment(program, home / "gantry/lib")
        said = runtime.output([str(program), *words], variables)
        return runtime.median_of("ns/op", (said,)) * size / 1e9

    for operation in row.operations:
        name, words, timers = operation.words[0], operation.words[1:], []
        for size in SIZES:
            program = home / f"{name}-{size}"
            runtime.build(name, program, *runtime.OPENMP.flags(), f"-DGROWTH={size}")
            timers.append(partial(timed, program, words, size))
        yield Pair(operation.title, "operations: 1 and 10", timers)


def launches(row: Kernels, home: Path, gantry: Path) -> Iterator[Pair]:
    """The loops grow too, since ten times the data may not fit in the processor's caches."""
    home.mkdir(parents=True, exist_ok=True)

    def timed(program: Path, which: int) -> float:
        return kernels.times([program])[which]

    for name in row.names:
        programs = [home / f"{name}-{size}" for size in SIZES]
        for size, program in zip(SIZES, programs, strict=True):
            flags = ["--offload-arch=cpu", *kernels.FLAGS, f"-DGROWTH={size}"]
            run([gantry, "c++", *flags, kernels.SOURCES / f"{name}.cu", "-o", program])
        yield Pair(name, "work", [partial(timed, it, 0) for it in programs])
        if kernels.GOALS[name].of_loop:
            yield Pair("", "its loop's", [partial(timed, it, 1) for it in programs], True)
