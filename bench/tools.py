"""The flags of each programming model, and how to check a program that was linked with them."""

import os
import re
import subprocess
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

Table = tuple[str, ...]
Line = tuple[Table, list[str]]


class BenchError(Exception):
    """A command failed or made a wrong program, so there is no figure to give."""


def run(command: Sequence[str | Path], directory: Path | None = None) -> str:
    """Runs an untimed command, and returns its output."""
    done = subprocess.run(command, cwd=directory, capture_output=True, text=True, errors="replace")
    if done.returncode != 0:
        line = " ".join(map(str, command))
        raise BenchError(f"status {done.returncode} from {line}\n{done.stdout}{done.stderr}")
    return done.stdout


def verdict(goal: str, met: bool) -> str:
    return f"{goal}: {'met' if met else '**missed**'}"


@dataclass(frozen=True)
class Model:
    """A programming model, with the architectures to build for."""

    name: str
    architectures: tuple[str, ...]
    more_flags: tuple[str, ...] = ()

    @property
    def cxx(self) -> bool:
        return self.name != "openmp"

    @property
    def clang(self) -> str:
        return f"{os.environ['LLVM22']}/{'clang++' if self.cxx else 'clang'}"

    @property
    def runtime_directory(self) -> Path:
        """Where the library is that the linked program needs."""
        return Path(
            {
                "openmp": f"{os.environ['LLVM22']}/../lib",
                "cuda": f"{os.environ['CUDA_PATH']}/lib64",
                "hip": os.environ["HIP_LIB"],
            }[self.name]
        )

    def flags(self) -> list[str]:
        """Those that a build gives to both its compiles and its link."""
        targets = ",".join(self.architectures)
        if self.name == "openmp":
            return ["-O2", "-fopenmp", f"-fopenmp-targets={targets}", *self.more_flags]
        gpu = ["-O2", "-fgpu-rdc", "--offload-new-driver", f"--offload-arch={targets}"]
        gpu += self.more_flags
        if self.name == "cuda":
            return [*gpu, f"--cuda-path={os.environ['CUDA_PATH']}", "-Wno-unknown-cuda-version"]
        return [*gpu, *os.environ["HIP_FLAGS"].split()]

    def compile_flags(self) -> list[str]:
        return [*self.flags(), "-nogpuinc"] if self.cxx else self.flags()

    def link_flags(self) -> list[str]:
        runtime = self.runtime_directory
        flags = [*self.flags(), "-fuse-ld=lld", f"-Wl,-rpath,{runtime}"]
        if self.name == "openmp":
            return flags
        library = "-lcudart" if self.name == "cuda" else "-lamdhip64"
        return [*flags, "--offload-link", f"-L{runtime}", library]

    def verify(self, program: Path, kernels: int) -> None:
        """Runs an OpenMP program, which checks itself. In the others, counts the kernels."""
        if self.name == "openmp":
            said = run(["env", "OMP_TARGET_OFFLOAD=MANDATORY", program]).strip()
            if said != f"0 of {kernels} kernels wrong":
                raise BenchError(f"{program} says: {said}")
            return
        for architecture in self.architectures:
            found = (cuda_kernels if self.name == "cuda" else hip_kernels)(program, architecture)
            if len(found) != kernels:
                raise BenchError(f"{program}: {len(found)} of {kernels} kernels for {architecture}")


def cuda_kernels(program: Path, architecture: str) -> set[str]:
    listing = run(["cuobjdump", "-arch", architecture, "-res-usage", program])
    return set(re.findall(r"Function (\w*kernel\w+):", listing))


def hip_kernels(program: Path, architecture: str) -> set[str]:
    here = program.parent
    run(["llvm-objcopy", "--dump-section", ".hip_fatbin=bundle", program, "copy"], here)
    target = f"--targets=hip-amdgcn-amd-amdhsa--{architecture}"
    unbundle = ["--unbundle", "--type=o", "--input=bundle", "--output=image", target]
    run(["clang-offload-bundler", *unbundle], here)
    return set(re.findall(r"(\w+)\.kd\b", run(["llvm-readelf", "--dyn-syms", "image"], here)))
