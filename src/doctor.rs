//! `gantry doctor`: what this machine has for offloading, and how to get the rest.

#[cfg(all(target_os = "linux", target_arch = "x86_64"))]
mod program;

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use gantry_cmdline::{Kind, Shape, Table};
use gantry_diag::{Error, Escaped, Result, bail, print};
use gantry_jobs::{Runner, Settings};
use gantry_target::Model;
use gantry_toolchain::{Hints, Llvm, Search, Tool, Toolchain};

pub const HELP: &str = "\
Lists the compilers, linkers, SDKs and devices that gantry finds, and says how to get what is
missing. Exits with 1 if there is no clang, since nothing can then be compiled.

With a PROGRAM, tells instead which devices it would use here, and which image each would load,
without running it. Exits with 1 if some of its code would have no device.

Usage: gantry doctor [OPTION...] [PROGRAM]

Options:
  --cuda-path=DIR  The CUDA toolkit
  --rocm-path=DIR  ROCm

Example:
  gantry doctor --cuda-path=/opt/cuda-12.9
  gantry doctor ./app
";

#[derive(Clone, Copy)]
enum Opt {
    Cuda,
    Rocm,
    Help,
}

const OPTIONS: Table<Opt> = Table {
    options: &[
        ("--cuda-path", Shape::Equals, Opt::Cuda),
        ("--rocm-path --hip-path", Shape::Equals, Opt::Rocm),
        ("--help -h", Shape::Flag, Opt::Help),
    ],
    single_dash: false,
};

/// A thing that was looked for, and what was found.
type Row = (&'static str, Result<String>);

pub fn run(args: Vec<OsString>) -> Result<()> {
    let (mut hints, mut program) = (Hints::default(), None);
    for arg in OPTIONS.parse(&args)? {
        match arg.kind {
            Kind::Known(Opt::Help) => return print(HELP),
            Kind::Known(Opt::Cuda) => hints.cuda = Some(arg.value.into()),
            Kind::Known(Opt::Rocm) => hints.rocm.push(arg.value.into()),
            Kind::Operand if program.is_none() => program = Some(PathBuf::from(arg.value)),
            Kind::Operand => bail!("doctor takes one program"),
            Kind::Unknown => return Err(OPTIONS.unknown(arg.value)),
        }
    }
    if let Some(path) = program {
        #[cfg(all(target_os = "linux", target_arch = "x86_64"))]
        return program::examine(&path);
        #[cfg(not(all(target_os = "linux", target_arch = "x86_64")))]
        bail!("{}: gantry's runtime is only for x86-64 Linux", path.display());
    }
    Runner::with(Settings::default(), |runner| {
        let toolchain = Toolchain::new(runner, hints);
        section("Compilers", compilers(&toolchain))?;
        section("Linkers", linkers(&toolchain))?;
        section("OpenMP", runtime(Model::OpenMp, &toolchain))?;
        section("CUDA", cuda(&toolchain))?;
        section("HIP", hip(&toolchain))?;
        section("Devices", devices())?;
        toolchain.llvm().map(drop).map_err(|_| Error::already_reported(1))
    })
}

fn section(title: &str, rows: Vec<Row>) -> Result<()> {
    let mut text = format!("{title}\n");
    for (name, finding) in rows {
        text += &match finding {
            Ok(found) => format!("  ok       {name:16}{}\n", Escaped(&found)),
            Err(error) => {
                format!("  missing  {name:16}{}\n", error.to_string().replace('\n', "\n         "))
            }
        };
    }
    print(&text)
}

fn compilers(toolchain: &Toolchain) -> Vec<Row> {
    let chosen = toolchain.llvm();
    let mut rows = vec![(
        "clang",
        chosen.clone().map(|llvm| format!("{}, in use", described(&llvm.clang, toolchain))),
    )];
    let others =
        Llvm::all(toolchain).filter(|llvm| chosen.as_ref().is_ok_and(|it| it.bin() != llvm.bin()));
    rows.extend(others.map(|llvm| ("clang", Ok(described(&llvm.clang, toolchain)))));
    rows
}

fn linkers(toolchain: &Toolchain) -> Vec<Row> {
    let oldest = toolchain.llvm().map_or(0, |llvm| llvm.major);
    let path = Search::default().variable("PATH");
    let on_path = |name, package| {
        let help = format!("optional: any one host linker will do (Debian: {package})");
        path.program(name).ok_or_else(|| path.missing(name).help(help))
    };
    let rows = [
        ("GNU ld", on_path("ld.bfd", "binutils")),
        ("lld", toolchain.llvm_tool(Tool::LLD, oldest)),
        ("mold", on_path("mold", "mold")),
    ];
    rows.map(|(name, found)| (name, found.map(|path| described(&path, toolchain)))).into()
}

fn cuda(toolchain: &Toolchain) -> Vec<Row> {
    let cuda = toolchain.cuda();
    let mut rows = vec![("toolkit", cuda.root().map(shown))];
    if rows[0].1.is_ok() {
        let tools = ["ptxas", "fatbinary", "nvlink"];
        rows.extend(
            tools.map(|name| (name, cuda.tool(name).map(|path| described(&path, toolchain)))),
        );
        let lto = toolchain.llvm_tool(Tool::LTO, toolchain.llvm().map_or(0, |llvm| llvm.major));
        rows.push(("LTO", lto.map(shown)));
        rows.extend(runtime(Model::Cuda, toolchain));
    }
    rows
}

fn hip(toolchain: &Toolchain) -> Vec<Row> {
    let rocm = toolchain.rocm();
    let mut rows = vec![("headers", rocm.root().map(shown))];
    if rows[0].1.is_ok() {
        rows.push(("device libs", rocm.device_libraries().map(shown)));
        rows.extend(runtime(Model::Hip, toolchain));
    }
    rows
}

fn runtime(model: Model, toolchain: &Toolchain) -> Vec<Row> {
    let libraries = gantry_link::find_runtimes(model, toolchain);
    libraries.map(|(name, found)| (name, found.map(shown))).collect()
}

fn devices() -> Vec<Row> {
    let cpu = std::env::consts::ARCH.to_owned();
    let mut rows = vec![("cpu", Ok(cpu))];
    rows.extend(gantry_toolchain::gpus().into_iter().map(|gpu| ("gpu", Ok(gpu.name))));
    if rows.len() == 1 {
        let none = Error::new("no NVIDIA or AMD driver reports one");
        rows.push(("gpu", Err(none.note("programs for GPUs can be built here, but not run"))));
    }
    rows
}

fn shown(path: impl Into<PathBuf>) -> String {
    path.into().display().to_string()
}

/// A program's path and version.
fn described(program: &Path, toolchain: &Toolchain) -> String {
    let text = toolchain.version_of(program).unwrap_or_default();
    let mut words = text.split([' ', '\n', ',']);
    let version =
        words.find(|word| word.starts_with(|c: char| c.is_ascii_digit()) && word.contains('.'));
    format!("{} ({})", program.display(), version.unwrap_or("version unknown"))
}
