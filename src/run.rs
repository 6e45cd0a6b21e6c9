//! `gantry run`: build a program for this machine, and run it.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};

use gantry_cmdline::{OsStrExt, concat};
use gantry_diag::{Context, Error, Result, error, print};
use gantry_driver::Personality;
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

const C: &[&str] = &["c"];
const CXX: &[&str] = &["cc", "cpp", "cxx", "c++", "C"];
const GPU: &[&str] = &["cu", "hip"];

pub fn run(mut args: Vec<OsString>) -> Result<()> {
    let programs = args.split_off(args.iter().position(|it| it == "--").unwrap_or(args.len()));
    if args.iter().any(|arg| arg == "--help" || arg == "-h") {
        return print(HELP);
    }
    let build = Build::of(&args)?;
    Runner::with(Settings::default(), |runner| {
        let program = runner.scratch_directory()?.join(&build.name);
        let line: Vec<_> = build.defaults.iter().map(OsString::from).chain(args).collect();
        let compile = |more: &[&OsStr]| {
            let output = ["-o".as_ref(), program.as_os_str()];
            let words = line.iter().cloned().chain(more.iter().chain(&output).map(OsString::from));
            gantry_driver::compile(
                build.personality,
                gantry_driver::with_c_files_as_c(words.collect())?,
            )
        };
        if is_plain(&line) {
            let headers = PathBuf::from(concat(&program, ".d"));
            let listing = ["-MD".as_ref(), "-MF".as_ref(), headers.as_os_str()];
            gantry_jobs::build_once(&line, &program, &headers, || compile(&listing))?;
        } else {
            compile(&[])?;
        }
        let status = Command::new(&program).args(programs.iter().skip(1)).status();
        outcome(status.context("cannot start the program")?, &build.name)
    })
}

/// Whether the line has one source, and only options that neither read nor write a file of their own.
fn is_plain(line: &[OsString]) -> bool {
    const WORDS: [&str; 7] =
        ["-fopenmp", "-fgpu-rdc", "-ffast-math", "-g", "-march=native", "-pthread", "-w"];
    const STARTS: [&str; 10] =
        ["-B", "-D", "-I", "-L", "-O", "-U", "-W", "-l", "-std=", "--offload-arch="];
    let (options, sources): (Vec<_>, Vec<_>) =
        line.iter().partition(|it| it.without_prefix("-").is_some());
    let is_simple = |option: &&OsString| {
        let passes_on =
            ["-Wa,", "-Wl,", "-Wp,"].iter().any(|it| option.without_prefix(it).is_some());
        WORDS.iter().any(|it| option == it)
            || !passes_on && STARTS.iter().any(|it| option.without_prefix(it).is_some())
    };
    let is_source = |file: &OsString| {
        let extension = Path::new(file).extension().unwrap_or_default();
        [C, CXX, GPU].concat().iter().any(|it| extension == *it)
            && file.without_prefix("@").is_none()
    };
    matches!(sources[..], [file] if is_source(file)) && options.iter().all(is_simple)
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

/// What the files' names say of how to build them.
struct Build {
    personality: Personality,
    defaults: Vec<&'static str>,
    /// The program's, which is the first source's.
    name: OsString,
}

impl Build {
    fn of(args: &[OsString]) -> Result<Self> {
        let has = |starts: &[&str]| {
            args.iter().any(|arg| {
                starts.iter().any(|it| arg.as_encoded_bytes().starts_with(it.as_bytes()))
            })
        };
        if let Some(option) =
            args.iter().find(|arg| ["-c", "-S", "-E", "-o", "-shared"].iter().any(|it| arg == it))
        {
            return Err(error!("'{}' is not for 'gantry run'", option.display())
                .help("the program's own arguments go after '--'"));
        }
        let files = args.iter().map(Path::new).filter(|it| !it.to_string_lossy().starts_with('-'));
        let with = |extensions: &'static [&str]| {
            files.clone().find(move |file| {
                extensions.iter().any(|it| file.extension().is_some_and(|own| own == *it))
            })
        };
        let (c, cxx, gpu) = (with(C), with(CXX), with(GPU));
        let Some(first) = gpu.or(cxx).or(c).or_else(|| files.clone().next()) else {
            return Err(error!("no file to run").help("try: gantry run main.c"));
        };

        let mut defaults = vec!["-O2"];
        if gpu.is_none() || has(&["-fopenmp"]) {
            defaults.push("-fopenmp");
            if !has(&["--offload-arch", "-fopenmp-targets", "--offload-targets"]) {
                defaults.push("--offload-arch=cpu");
            }
        }
        let personality =
            if gpu.or(cxx).is_none() && c.is_some() { Personality::C } else { Personality::Cxx };
        defaults.extend((personality == Personality::C).then_some("-lm"));
        Ok(Self { personality, defaults, name: first.file_stem().unwrap_or("a".as_ref()).into() })
    }
}
