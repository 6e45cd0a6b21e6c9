//! The build of `gantry run`, which chooses the compiler and the options by the sources.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use gantry_diag::{Result, error};

use crate::args::{Arg, CommandLine, Role};
use crate::options::{Offload, Opt, Sides};
use crate::source::{Language, Source};
use crate::vendor::with_languages;
use crate::{Personality, devices, link};

/// A program to build for this machine.
pub struct Program {
    /// That of its first source, less the extension.
    pub name: OsString,
    /// Whether the options ask only to see the build, which then makes nothing.
    pub is_dry: bool,
    personality: Personality,
    words: Vec<OsString>,
}

impl Program {
    /// The program that a compiler's `args` make.
    pub fn plan(args: Vec<OsString>) -> Result<Self> {
        let line = CommandLine::as_typed(Personality::Cxx, args)?;
        if let Some(option) = line.words(makes_something_else).next() {
            return Err(error!("'{}' is not for 'gantry run'", option.display())
                .help("the program's own arguments go after '--'"));
        }
        let name =
            name(&line).ok_or_else(|| error!("no file to run").help("try: gantry run main.c"))?;
        let personality = personality(&line);
        let mut words: Vec<_> = defaults(&line).map(OsString::from).collect();
        words.extend(with_languages(&line, |source| source.is_named_as_c().then_some("c")));
        words.extend((personality == Personality::C).then(|| "-lm".into()));
        let is_dry = link::invocation(&line)?.settings.dry_run;
        Ok(Self { name: name.to_owned(), is_dry, personality, words })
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
