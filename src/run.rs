//! `gantry run`: build a program for this machine, and run it.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use gantry_cmdline::{OsStrExt, concat};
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
    let program = Program::plan(args.clone())?;
    Runner::with(Settings::default(), |runner| {
        let path = runner.scratch_directory()?.join(&program.name);
        if is_plain(&args) {
            let headers = PathBuf::from(concat(&path, ".d"));
            let listing = ["-MD".as_ref(), "-MF".as_ref(), headers.as_os_str()];
            gantry_jobs::build_once(&args, &path, &headers, || program.build(&path, &listing))?;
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

/// Whether the line has one source, and only options that neither read nor write a file of their own.
fn is_plain(line: &[OsString]) -> bool {
    const EXTENSIONS: [&str; 8] = ["c", "cc", "cpp", "cxx", "c++", "C", "cu", "hip"];
    const WORDS: [&str; 7] =
        ["-fopenmp", "-fgpu-rdc", "-ffast-math", "-g", "-march=native", "-pthread", "-w"];
    const STARTS: [&str; 10] =
        ["-B", "-D", "-I", "-L", "-O", "-U", "-W", "-l", "-std=", "--offload-arch="];
    const TAKE_A_WORD: [&str; 5] = ["-D", "-I", "-L", "-U", "-l"];
    let (mut options, mut sources, mut words) = (Vec::new(), Vec::new(), line.iter());
    while let Some(word) = words.next() {
        if TAKE_A_WORD.iter().any(|it| word == it) {
            words.next();
        }
        if word.without_prefix("-").is_some() { &mut options } else { &mut sources }.push(word);
    }
    let is_simple = |option: &&OsString| {
        let passes_on =
            ["-Wa,", "-Wl,", "-Wp,"].iter().any(|it| option.without_prefix(it).is_some());
        WORDS.iter().any(|it| option == it)
            || !passes_on && STARTS.iter().any(|it| option.without_prefix(it).is_some())
    };
    let is_source = |file: &OsString| {
        let extension = Path::new(file).extension().unwrap_or_default();
        EXTENSIONS.iter().any(|it| extension == *it)
    };
    let reads_words = line.iter().any(|word| word.without_prefix("@").is_some());
    matches!(sources[..], [file] if is_source(file))
        && options.iter().all(is_simple)
        && !reads_words
}

/// Ends as a shell would say that the program did.
fn outcome(status: ExitStatus, name: &OsStr) -> Result<()> {
    #[cfg(unix)]
    if let Some(signal) = std::os::unix::process::ExitStatusExt::signal(&status) {
        let ending = Error::already_reported(128 + signal as u8);
        if ending != Error::unread() {
            error!("{} was ended by {status}", name.display()).report();
        }
        return Err(ending);
    }
    match status.code() {
        Some(0) => Ok(()),
        Some(code) => Err(Error::already_reported((code as u8).max(1))),
        None => Err(error!("{} was ended by {status}", name.display())),
    }
}
