"""CUDA kernels on the CPU device, against plain OpenMP loops and against PoCL."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

from .tools import ROOT, Line, run, verdict

SOURCES = ROOT / "bench/kernels"
# Errno would keep the compiler from vectorising a loop with a square root.
FLAGS = ["-O3", "-march=native", "-fopenmp", "-fno-math-errno"]

TABLE = ("Kernel", "Loop", "gantry", "PoCL", "gantry / loop", "PoCL / gantry", "Goal")


@dataclass(frozen=True)
class Goal:
    """The most that a kernel may take, as multiples of the loop's time and of PoCL's."""

    of_loop: float | None
    of_peer: float


WITHOUT_BARRIERS, WITH_BARRIERS = 1.15, 1 / 3

GOALS = {
    "saxpy": Goal(1.15, WITHOUT_BARRIERS),
    "stencil": Goal(1.2, WITHOUT_BARRIERS),
    "matmul": Goal(1.3, WITH_BARRIERS),
    "reduce": Goal(2, WITH_BARRIERS),
    "histogram": Goal(2, WITH_BARRIERS),
    "scan": Goal(2, WITH_BARRIERS),
    "transpose": Goal(2, WITH_BARRIERS),
    "nbody": Goal(2, WITH_BARRIERS),
    "launch": Goal(None, 0.1),
}


@dataclass(frozen=True)
class Kernels:
    """Each program prints its best times. Those of several runs, in turn with the peer's, count."""

    runs: int
    names: tuple[str, ...] = tuple(GOALS)

    @property
    def is_installed(self) -> bool:
        return (pocl() / ".ready").exists()

    def shrunk(self) -> "Kernels":
        return replace(self, runs=1, names=("reduce", "launch"))

    def measure(self, home: Path, gantry: Path) -> list[Line]:
        directory = home / "kernels"
        directory.mkdir(parents=True, exist_ok=True)
        programs = {name: build(name, directory, gantry) for name in self.names}
        return [(TABLE, self.line(name, *programs[name])) for name in self.names]

    def line(self, name: str, ours: Path, peer: Path) -> list[str]:
        settings = [f"OCL_ICD_VENDORS={pocl()}/etc/OpenCL/vendors", f"POCL_CACHE_DIR={peer}.cache"]
        rounds = [(times([ours]), times(["env", *settings, peer])) for _ in range(self.runs)]
        kernel, theirs = min(it[0][0] for it in rounds), min(it[1][0] for it in rounds)
        loop = min(side[1] for it in rounds for side in it)

        goal = GOALS[name]
        goals = [verdict(f"{1 / goal.of_peer:.2g}x PoCL's speed", kernel <= goal.of_peer * theirs)]
        if goal.of_loop:
            goals.insert(0, verdict(f"{goal.of_loop} x loop", kernel <= goal.of_loop * loop))
        ratios = [f"{kernel / loop:.2f}" if loop else "", f"{theirs / kernel:.2f}"]
        return [name, *map(duration, (loop, kernel, theirs)), *ratios, "; ".join(goals)]


def pocl() -> Path:
    return Path(os.environ["SDKS"]) / "pocl"


def build(name: str, directory: Path, gantry: Path) -> tuple[Path, Path]:
    source, ours, peer = SOURCES / f"{name}.cu", directory / name, directory / f"{name}-peer"
    run([gantry, "c++", "--offload-arch=cpu", *FLAGS, source, "-o", ours])
    library = pocl() / "lib/libOpenCL.so.1"
    opencl = [f'-DPEER="{SOURCES}/peer.cl"', f"-idirafter{pocl()}/include", str(library)]
    # Not a run path, by which the program would get conda's libomp for its loop.
    own = directory / library.name
    own.unlink(missing_ok=True)
    own.symlink_to(library)
    paths = f"-Wl,-rpath,{directory}:{os.environ['LLVM22']}/../lib"
    run(["clang++", *FLAGS, "-x", "c++", source, "-x", "none", *opencl, paths, "-o", peer])
    return ours, peer


def times(command: list[str | Path]) -> tuple[float, float]:
    """Of the kernel and of the loop, in seconds."""
    kernel, loop = run(command).split()[-2:]
    return float(kernel), float(loop)


def duration(seconds: float) -> str:
    if not seconds:
        return ""
    if seconds < 1e-4:
        return f"{seconds * 1e9:.0f} ns" if seconds < 1e-6 else f"{seconds * 1e6:.1f} µs"
    return f"{seconds * 1e3:.2f} ms" if seconds < 0.1 else f"{seconds * 1e3:,.0f} ms"
