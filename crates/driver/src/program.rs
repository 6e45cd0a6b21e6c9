//! The build of `gantry run`, which chooses the compiler and the options by the sources.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use gantry_cmdline::OsStrExt;
use gantry_diag::{Result, error};

use crate::args::{Arg, CommandLine, Role};
use crate::options::{Offload, Opt, Sides};
use crate::source::{Language, Source};
use crate::vendor::with_languages;
use crate::{Personality, devices, link};

const OWN_ARGUMENTS: &str = "the program's own arguments go after '--'";

/// A program to build for this machine.
pub struct Program {
    /// That of its first source, less the extension.
    pub name: OsString,
    /// Whether the options ask only to see the build, which then makes nothing.
    pub is_dry: bool,
    /// Whether it has one source, and no option that reads or writes a file of its own.
    pub is_plain: bool,
    /// The compiler's arguments, with response files read.
    pub words: Vec<OsString>,
    personality: Personality,
}

impl Program {
    /// The program that a compiler's `args` make.
    pub fn plan(args: Vec<OsString>) -> Result<Self> {
        let typed = CommandLine::as_typed(Personality::Cxx, args)?;
        let words = with_languages(&typed, |source| source.is_hip_by_its_text().then_some("hip"));
        let line = CommandLine::as_typed(Personality::Cxx, words)?;
        if let Some(option) = line.words(makes_something_else).next() {
            return Err(
                error!("'{}' is not for 'gantry run'", option.display()).help(OWN_ARGUMENTS)
            );
        }
        line.args.iter().try_for_each(check_input)?;
        let name =
            name(&line).ok_or_else(|| error!("no file to run").help("try: gantry run main.c"))?;
        let personality = personality(&line);
        let mut words: Vec<_> = defaults(&line).map(OsString::from).collect();
        words.extend(with_languages(&line, |source| source.is_named_as_c().then_some("c")));
        words.extend((personality == Personality::C).then(|| "-lm".into()));
        let is_dry = link::invocation(&line)?.settings.dry_run;
        let is_plain = line.sources().count() == 1 && line.args.iter().all(is_plain);
        Ok(Self { name: name.to_owned(), is_dry, is_plain, words, personality })
    }

    /// Builds it at `path`, with these `options` too.
    pub fn build(&self, path: &Path, options: &[&OsStr]) -> Result<()> {
        let more = options.iter().copied().chain(["-o".as_ref(), path.as_os_str()]);
        let words = self.words.iter().cloned().chain(more.map(OsString::from));
        crate::compile(self.personality, words.collect())
    }
}

fn makes_something_else(arg: &Arg) -> bool {
    match arg.role {
        Role::Option(Opt::Goal(_) | Opt::Output | Opt::StaticLibrary) => true,
        Role::Option(Opt::Offload(Offload::Sides(sides))) => sides == Sides::Device,
        _ => arg.words[0] == "-shared",
    }
}

fn check_input(arg: &Arg) -> Result<()> {
    let name = arg.value.display();
    match &arg.role {
        Role::Source(source) if source.is_header() => Err(error!("{name} is a header")),
        Role::LinkerInput if !Path::new(&arg.value).exists() => {
            Err(error!("{name}: no such file").help(OWN_ARGUMENTS))
        }
        _ => Ok(()),
    }
}

/// Whether `arg` leads the build only to files that its commands or its dependency file name.
fn is_plain(arg: &Arg) -> bool {
    const STARTS: [&str; 14] = [
        "-B",
        "-D",
        "-I",
        "-L",
        "-O",
        "-U",
        "-W",
        "-g",
        "-l",
        "-m",
        "-fno-",
        "-ffast-math",
        "-isystem",
        "-pthread",
    ];
    const EXCEPTIONS: [&str; 4] = ["-Wa,", "-Wp,", "-gsplit-dwarf", "-mllvm"];
    let starts_with =
        |starts: &[&str]| starts.iter().any(|it| arg.words[0].without_prefix(it).is_some());
    match &arg.role {
        Role::Source(source) => {
            matches!(source.language, Language::C | Language::Gpu(_))
                && !source.is_stream()
                && !source.is_module()
        }
        Role::Option(Opt::Language | Opt::Standard | Opt::OpenMp(_)) => true,
        Role::Option(Opt::Offload(Offload::Arch(_) | Offload::Rdc(_))) => true,
        Role::Option(Opt::Codegen | Opt::Preprocessor(_) | Opt::Linker | Opt::Other) => {
            arg.words[0] == "-w" || starts_with(&STARTS) && !starts_with(&EXCEPTIONS)
        }
        _ => false,
    }
}

fn name(line: &CommandLine) -> Option<&OsStr> {
    let input = line.args.iter().find(|arg| arg.role == Role::LinkerInput);
    let input = input.map(|arg| Path::new(&arg.value).file_stem().unwrap_or("a".as_ref()));
    line.sources().next().map(Source::stem).or(input)
}

/// Objects alone may need C++'s library.
fn personality(line: &CommandLine) -> Personality {
    let is_c = |source: &Source| source.is_c(Personality::C) && !source.is_for_gpu();
    let is_cxx = |it: &Source| matches!(it.language, Language::C | Language::Gpu(_)) && !is_c(it);
    match line.sources().any(is_c) && !line.sources().any(is_cxx) {
        true => Personality::C,
        false => Personality::Cxx,
    }
}

/// The options that go before the user's.
fn defaults(line: &CommandLine) -> impl Iterator<Item = &'static str> {
    let is_implied =
        !line.sources().any(Source::is_for_gpu) || line.has(Opt::Offload(Offload::OpenMpTriples));
    let has_openmp = line.switch(Opt::OpenMp).unwrap_or(is_implied);
    let lacks_devices = has_openmp && !line.args.iter().any(devices::names_devices);
    let options = [("-O2", true), ("-fopenmp", has_openmp), ("--offload-arch=cpu", lacks_devices)];
    options.into_iter().filter_map(|(option, is_wanted)| is_wanted.then_some(option))
}
