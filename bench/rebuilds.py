"""Builds as a programmer meets them: after an edit, or with nothing cached."""

import secrets
import shutil
import statistics
import sys
from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal, Self

from . import stamps
from .measure import Command, Time
from .projects import MAKE_PROJECT, Generated
from .tools import BenchError, Line, Model, cuda_kernels, run, verdict

REBUILD = ("Build", "Compiler", "Time (CPU)", "Gantry is faster by", "Goal")
ARCHITECTURES = ("sm_75", "sm_80", "sm_86", "sm_89", "sm_90")


class Build(ABC):
    """One compiler's way to do a row's work, in a directory of its own."""

    def __init__(self, name: str, words: list[str], directory: Path) -> None:
        shutil.rmtree(directory, ignore_errors=True)
        (directory / "scratch").mkdir(parents=True)
        self.name, self.directory = name, directory
        self.command = Command(words, directory, directory / "scratch", directory / "cache")

    @abstractmethod
    def prepare(self) -> None:
        """Makes the row's edit, or empties the cache."""

    @abstractmethod
    def verify(self) -> None:
        """Checks that the output is that of the edited sources."""

    def timed(self) -> Time:
        self.prepare()
        time = self.command.timed()
        self.verify()
        return time

    def empty_cache(self) -> None:
        shutil.rmtree(self.command.cache, ignore_errors=True)


Edit = Literal["host", "device", "no cache"]


class Relink(Build):
    """The link of a project, after stock clang has compiled an edit to its first file."""

    def __init__(self, name: str, words: list[str], row: "Relinks", home: Path) -> None:
        project, model = row.project, row.project.model
        words = [*words, *project.inputs(), *model.link_flags(), "-o", "app"]
        own = "".join(filter(str.isalnum, name))
        super().__init__(name, words, home / "rebuilds" / f"{own}-{project.files}")
        shutil.copytree(project.prepare(home), self.directory, dirs_exist_ok=True)
        self.row, self.digits = row, ""
        self.source = next(it for it in self.directory.glob("part0.*") if it.suffix != ".o")
        self.text = self.source.read_text()

    def prepare(self) -> None:
        model, mark = self.row.project.model, stamps.MARK.decode()
        self.digits = secrets.token_hex(stamps.DIGITS // 2)
        if self.row.edit == "host":
            text = self.text + f'const char *edited(void) {{ return "{mark}{self.digits}"; }}\n'
        else:
            text = self.text.replace(mark + "0" * stamps.DIGITS, mark + self.digits)
        self.source.write_text(text)
        run([model.clang, *model.compile_flags(), "-c", self.source.name], self.directory)
        (self.directory / "app").unlink(missing_ok=True)
        if self.row.edit == "no cache":
            self.empty_cache()

    def verify(self) -> None:
        project, program = self.row.project, self.directory / "app"
        copies = 1 if self.row.edit == "host" else len(project.model.architectures)
        if stamps.count(program, self.digits.encode()) < copies:
            raise BenchError(f"{program} lacks the edit")
        project.model.verify(program, project.files * project.kernels_per_file)


class Compile(Build):
    """One CUDA file with NVIDIA's headers, for `before` architectures and then for `after`."""

    def __init__(self, name: str, compiler: list[str], row: "Compiles", home: Path) -> None:
        def words(count: int) -> list[str]:
            flags = Model("cuda", ARCHITECTURES[:count]).flags()
            # Gantry adds PTX unless told not to, so both are told to.
            return [*compiler, *flags, "-fno-gpu-rdc", "--cuda-include-ptx=all", "-c", "part0.cu"]

        super().__init__(name, words(row.after), home / "rebuilds" / f"{name}-{row.kernels}")
        shape = ["--model=cuda", "--files=1", f"--kernels={row.kernels}"]
        run([sys.executable, MAKE_PROJECT, self.directory, *shape])
        self.row, self.earlier = row, replace(self.command, words=words(row.before))

    def prepare(self) -> None:
        self.empty_cache()
        if self.row.before and self.name == "gantry":
            self.earlier.timed()
        (self.directory / "part0.o").unlink(missing_ok=True)

    def verify(self) -> None:
        for architecture in ARCHITECTURES[: self.row.after]:
            if len(cuda_kernels(self.directory / "part0.o", architecture)) != self.row.kernels:
                raise BenchError(f"{self.directory}: kernels for {architecture} are missing")


class PlainCompile(Build):
    """A C file of one line, so that the time is all in starting."""

    def prepare(self) -> None:
        (self.directory / "plain.c").write_text("int plain(void) { return 1; }\n")
        (self.directory / "plain.o").unlink(missing_ok=True)

    def verify(self) -> None:
        if b"plain" not in (self.directory / "plain.o").read_bytes():
            raise BenchError(f"{self.directory}: the object lacks its function")


def race(builds: list[Build], runs: int) -> list[Time]:
    """The builds' medians. After a warm-up they take turns, each time with another going first."""
    times: list[list[Time]] = [[] for _ in builds]
    for turn in range(runs + 1):
        for index in range(len(builds)):
            which = (index + turn) % len(builds)
            times[which].append(builds[which].timed())

    def median(each: list[Time]) -> Time:
        walls, cpus = [it.wall for it in each], [it.cpu for it in each]
        return Time(statistics.median(walls), statistics.median(cpus))

    return [median(each[1:]) for each in times]


def shown(time: Time) -> str:
    return f"{time.wall * 1000:,.1f} ms ({time.cpu * 1000:,.0f})"


def lines(title: str, builds: list[Build], runs: int, goal: float) -> list[Line]:
    """Gantry's build comes first. The goal is against the second."""
    ours, *theirs = race(builds, runs)
    table: list[Line] = [(REBUILD, [title, "gantry", shown(ours), "", ""])]
    for build, time in zip(builds[1:], theirs, strict=True):
        ratio = time.wall / ours.wall
        met = verdict(f"{goal}x", ratio >= goal) if build is builds[1] else ""
        table.append((REBUILD, ["", build.name, shown(time), f"{ratio:.2f}x", met]))
    return table


@dataclass(frozen=True)
class Relinks:
    title: str
    project: Generated
    edit: Edit
    runs: int
    goal: float

    @property
    def model(self) -> Model:
        return self.project.model

    @property
    def is_installed(self) -> bool:
        return self.model.runtime_directory.exists()

    def shrunk(self) -> Self:
        return replace(self, project=replace(self.project, files=4, group=2, kernels_per_file=2))

    def measure(self, home: Path, gantry: Path) -> list[Line]:
        clang, ours = self.model.clang, [str(gantry), "c++" if self.model.cxx else "cc"]
        builds: list[Build] = [
            Relink("gantry", ours, self, home),
            Relink("LLVM 22", [clang], self, home),
        ]
        if self.edit == "no cache":
            builds.append(
                Relink("LLVM 22, `--offload-jobs=2`", [clang, "--offload-jobs=2"], self, home)
            )
        if self.edit == "device":
            model = replace(self.model, more_flags=("-foffload-lto=thin",))
            thin = replace(self, project=replace(self.project, model=model))
            cache = [clang, "-Xoffload-linker", "--thinlto-cache-dir=cache"]
            builds.append(Relink("LLVM 22, ThinLTO cache", cache, thin, home))
        return lines(self.title, builds, self.runs, self.goal)


@dataclass(frozen=True)
class Compiles:
    title: str
    before: int
    after: int
    runs: int
    goal: float
    kernels: int = 10
    model = Model("cuda", ARCHITECTURES)

    @property
    def is_installed(self) -> bool:
        return self.model.runtime_directory.exists()

    def shrunk(self) -> Self:
        return replace(self, before=min(self.before, 1), after=2)

    def measure(self, home: Path, gantry: Path) -> list[Line]:
        compilers = {"gantry": [str(gantry), "c++"], "LLVM 22": [self.model.clang]}
        builds: list[Build] = [Compile(name, it, self, home) for name, it in compilers.items()]
        return lines(self.title, builds, self.runs, self.goal)


@dataclass(frozen=True)
class Overhead:
    title: str
    runs: int
    goal_ms: float
    model = Model("openmp", ())

    @property
    def is_installed(self) -> bool:
        return self.model.runtime_directory.exists()

    def shrunk(self) -> Self:
        return self

    def measure(self, home: Path, gantry: Path) -> list[Line]:
        compilers = {"gantry": [str(gantry), "cc"], "LLVM 22": [self.model.clang]}
        builds: list[Build] = [
            PlainCompile(name, [*words, "-c", "plain.c"], home / "rebuilds" / name)
            for name, words in compilers.items()
        ]
        ours, theirs = race(builds, self.runs)
        more = (ours.wall - theirs.wall) * 1000
        met = verdict(f"within {self.goal_ms} ms", more <= self.goal_ms)
        return [
            (REBUILD, [self.title, "gantry", shown(ours), "", ""]),
            (REBUILD, ["", "LLVM 22", shown(theirs), f"{-more:.1f} ms", met]),
        ]
