//! `gantry run`: build a program for this machine, and run it.

use std::ffi::{OsStr, OsString};
use std::path::PathBuf;
use std::process::{Command, ExitStatus};

use gantry_cmdline::concat;
use gantry_diag::{Context, Error, Result, error, print};
use gantry_driver::Program;
use gantry_jobs::{Runner, Settings};

pub const HELP: &str = "\
Builds a program for this machine and runs it. The exit status is the program's.

Usage: gantry run [OPTION...] FILE... [-- ARGUMENT...]

Options:
  -O2                      The default, unless there is another -O
  -fopenmp                 The default for C and C++
  --offload-arch=ARCH,...  The devices. For C and C++ the default is cpu

The other options of 'gantry cc' can be given too.

Example:
  gantry run -g heat.c solver.c -- 1000
";

pub fn run(mut args: Vec<OsString>) -> Result<()> {
    let programs = args.split_off(args.iter().position(|it| it == "--").unwrap_or(args.len()));
    if args.iter().any(|arg| arg == "--help" || arg == "-h") {
        return print(HELP);
    }
    let program = Program::plan(args)?;
    Runner::with(Settings::default(), |runner| {
        let path = runner.scratch_directory()?.join(&program.name);
        if program.is_plain {
            let headers = PathBuf::from(concat(&path, ".d"));
            let listing = ["-MD".as_ref(), "-MF".as_ref(), headers.as_os_str()];
            gantry_jobs::build_once(&program.words, &path, &headers, || {
                program.build(&path, &listing)
            })?;
        } else {
            program.build(&path, &[])?;
        }
        if program.is_dry {
            return Ok(());
        }
        let status = Command::new(&path).args(programs.iter().skip(1)).status();
        outcome(status.context("cannot start the program")?, &program.name)
    })
}

/// Ends as a shell would say that the program did.
fn outcome(status: ExitStatus, name: &OsStr) -> Result<()> {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        const SIGSEGV: i32 = 11;
        let ending = Error::already_reported(128 + signal as u8);
        if ending != Error::unread() {
            let error = error!("{} was ended by {status}", name.display());
            let is_unexplained = signal == SIGSEGV && std::env::var_os("GANTRY_CHECK").is_none();
            let help = "GANTRY_CHECK=1 tells if a kernel is at fault";
            if is_unexplained { error.help(help) } else { error }.report();
        }
        return Err(ending);
    }
    match status.code() {
        Some(0) => Ok(()),
        Some(code) => Err(Error::already_reported((code as u8).max(1))),
        None => Err(error!("{} was ended by {status}", name.display())),
    }
}
