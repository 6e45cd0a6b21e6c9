//! `gantry link` and `gantry ld`: the link step under its two names.

use std::ffi::OsString;

use gantry_diag::{Result, print};
use gantry_jobs::{Runner, Settings};
use gantry_link::{Dialect, Invocation};
use gantry_toolchain::{Hints, Llvm, Toolchain};

use crate::VERSION;

/// The names by which compilers look for a linker. Under each, gantry runs the next of that name.
pub const LINKER_NAMES: [&str; 6] = ["ld", "ld.bfd", "ld.gold", "ld.lld", "ld.mold", "lld-link"];

pub const HELP: &str = "\
Links the device code in a link's inputs, registers it, and runs the host linker.

Usage: gantry link [OPTION...] [--] LINKER-ARGUMENT...

Options:
  --linker-path=FILE              The host linker (default: ld)
  --host-triple=TRIPLE            The host, if no object tells
  --offload-arch=ARCH,...         Require code for these; do without others that are incomplete
  --cuda-path=DIR                 The CUDA toolkit
  --device-compiler=[TRIPLE=]ARG  A compiler option for device links: -O3, -g, -mllvm, -Xcuda-ptxas
  --device-linker=[TRIPLE=]ARG    An option or a library for the devices' linkers
  --cuda-include-ptx=ARCH|all     Add PTX to the fatbin
  --compress                      Compress fatbins and bundles
  --compression-level=N           With zstd, at this level
  --embed-bitcode                 Leave OpenMP images as bitcode, for the runtime to compile
  --override-image=MODEL=FILE     Register FILE in place of what would be linked
  --emit-fatbin-only              Write the fatbin or bundle, and no program
  --emit-registration-only        Write the linked device code as an object, and no program
  --no-offload-split              Compile each image as a whole, even if it has independent parts
  --wrapper-jobs=N                Run N jobs at once (default: make's limit, or one per processor)
  --offload-launcher=COMMAND      Run device jobs through a scheduler
  --explain                       Say which jobs the cache had, and why it lacked the others
  --print-graph=text|dot|json     Print the graph of jobs, and run none
  --dry-run                       Print the jobs, and run none
  -v, --wrapper-verbose           Print each job as it starts
  --save-temps                    Keep intermediate files, in the working directory
  --wrapper-time-trace=FILE       Write a timeline for Perfetto

Compilers run this command when they are given -B PREFIX/libexec/gantry.

Example:
  gantry link --linker-path=ld.lld -shared kernels.o libmore.a -o libkernels.so
";

pub fn wrapper(args: Vec<OsString>) -> Result<()> {
    let mut invocation = Invocation::default();
    invocation.absorb(args, Dialect::Wrapper)?;
    // With a linker named, these come from `-Wl,`, and build systems want the linker's answer.
    let asks = |options: &[&str]| {
        invocation.linker.is_none()
            && invocation.host_args.iter().any(|arg| options.iter().any(|it| arg == it))
    };
    if asks(&["--help", "--help-hidden"]) || invocation.host_args.is_empty() {
        print(HELP)
    } else if asks(&["--version"]) {
        print(VERSION)
    } else {
        run(&invocation)
    }
}

/// Stands in for the linker called `name`. Its caller knows nothing of offloading, so the
/// runtimes are added here.
pub fn linker(name: &str, args: Vec<OsString>) -> Result<()> {
    let mut invocation = Invocation { linker: Some(name.into()), ..Invocation::default() };
    (invocation.options.add_runtimes, invocation.options.add_run_paths) = (true, true);
    invocation.absorb(args, Dialect::Linker)?;
    run(&invocation)
}

fn run(invocation: &Invocation) -> Result<()> {
    Runner::with(invocation.settings.clone(), |runner| {
        gantry_link::link(invocation, &Toolchain::new(runner, invocation.hints.clone()))
    })
}

/// The numbering of models that the clang which started us expects of its packager.
pub fn packager_dialect() -> gantry_pack::Dialect {
    let mut dialect = gantry_pack::Dialect::default();
    let _ = Runner::with(Settings::default(), |runner| {
        if let Some(llvm) = Llvm::caller(&Toolchain::new(runner, Hints::default())) {
            dialect = gantry_pack::Dialect::of_release(llvm.major);
        }
        Ok(())
    });
    dialect
}
