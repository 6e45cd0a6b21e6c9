//! A compiler command, split into its options and inputs.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use gantry_cmdline::Kind;
use gantry_cmdline::response::{self, Quoting};
use gantry_diag::{Result, error};
use gantry_jobs::Command;
use gantry_toolchain::Toolchain;

use crate::options::{OPTIONS, Offload, Opt, Sides};
use crate::source::{Language, Source};
use crate::{Personality, devices, sdk};

/// How far a command goes. An earlier goal overrides a later one.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Goal {
    /// It asks clang about itself.
    Inform,
    Dependencies,
    Preprocess,
    /// It makes something that only clang has a use for, such as a precompiled header.
    Special,
    Check,
    Assembly,
    Object,
    Link,
}

pub(crate) struct CommandLine {
    pub personality: Personality,
    pub args: Vec<Arg>,
    pub goal: Goal,
    /// Whether this process has nothing to do afterwards, and so may become clang.
    pub is_last: bool,
}

pub(crate) struct Arg {
    pub role: Role,
    /// The words as they were typed.
    pub words: Vec<OsString>,
    /// An option's value, or an input's name.
    pub value: OsString,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Role {
    Option(Opt),
    Source(Source),
    LinkerInput,
}

impl Arg {
    pub fn is(&self, option: Opt) -> bool {
        self.role == Role::Option(option)
    }

    /// Whether clang would reject it.
    pub fn is_gantrys(&self) -> bool {
        self.is(Opt::Gantry)
    }
}

impl CommandLine {
    /// The command, with what the environment and its devices add to it.
    pub fn parse(personality: Personality, args: Vec<OsString>) -> Result<Self> {
        let mut line = Self::as_typed(personality, args)?;
        devices::apply_environment(&mut line.args);
        line.args.extend(sdk::headers_for_host(&line));
        Ok(line)
    }

    pub fn as_typed(personality: Personality, args: Vec<OsString>) -> Result<Self> {
        let for_windows = args.iter().rev().find_map(|arg| match arg.to_str()? {
            "--rsp-quoting=windows" => Some(true),
            "--rsp-quoting=posix" => Some(false),
            _ => None,
        });
        let words = response::expand(
            args,
            if for_windows == Some(true) { Quoting::Windows } else { Quoting::Gnu },
        )?;
        let options_end = words.iter().position(|word| word == "--").unwrap_or(words.len());

        let (mut args, mut language) = (Vec::new(), None);
        for arg in OPTIONS.parse(&words[..options_end])? {
            let role = match arg.kind {
                Kind::Known(option) => Role::Option(option),
                Kind::Unknown => Role::Option(Opt::Other),
                Kind::Operand => input(arg.value, language.as_deref()),
            };
            if role == Role::Option(Opt::Language) {
                language =
                    Some(arg.value.to_string_lossy().into_owned()).filter(|name| name != "none");
            }
            args.push(Arg { role, words: words[arg.span].to_vec(), value: arg.value.into() });
        }
        // What follows `--` is a file even if it starts with a dash. With `./` it can go anywhere.
        for word in words.iter().skip(options_end + 1) {
            let has_dash = word.len() > 1 && word.as_encoded_bytes()[0] == b'-';
            let value = if has_dash { Path::new(".").join(word).into() } else { word.clone() };
            args.push(Arg {
                role: input(&value, language.as_deref()),
                words: vec![value.clone()],
                value,
            });
        }
        Ok(Self { personality, goal: goal(&args), args, is_last: true })
    }

    /// The compiler, with no arguments yet.
    pub fn clang(&self, toolchain: &Toolchain) -> Result<Command> {
        Ok(toolchain.llvm()?.compiler(self.personality == Personality::Cxx))
    }

    pub fn words(&self, keep: impl Fn(&Arg) -> bool) -> impl Iterator<Item = &OsString> {
        self.args.iter().filter(move |arg| keep(arg)).flat_map(|arg| &arg.words)
    }

    pub fn sources(&self) -> impl Iterator<Item = &Source> + Clone {
        self.args.iter().filter_map(|arg| match &arg.role {
            Role::Source(source) => Some(source),
            _ => None,
        })
    }

    pub fn has(&self, option: Opt) -> bool {
        self.last(option).is_some()
    }

    /// The value of the last `option`.
    pub fn last(&self, option: Opt) -> Option<&OsStr> {
        self.args.iter().rfind(|arg| arg.is(option)).map(|arg| &*arg.value)
    }

    /// The last word on an option that has a form for on and one for off.
    pub fn switch(&self, option: impl Fn(bool) -> Opt) -> Option<bool> {
        self.args
            .iter()
            .rev()
            .find_map(|arg| [true, false].into_iter().find(|&on| arg.is(option(on))))
    }

    /// Fails if the output would replace a source, which clang allows.
    pub fn check_output(&self) -> Result<()> {
        let real = |path: &Path| path.canonicalize().ok().filter(|it| it.is_file());
        let Some(output) = self.last(Opt::Output).and_then(|it| real(it.as_ref())) else {
            return Ok(());
        };
        let mut written = self.sources().filter(|it| it.language != Language::Compiled);
        match written.find(|it| real(&it.path).as_ref() == Some(&output)) {
            Some(source) => {
                Err(error!("{} is both a source and the output", source.path.display()))
            }
            None => Ok(()),
        }
    }

    /// What a link writes.
    pub fn link_output(&self) -> &Path {
        Path::new(self.last(Opt::Output).unwrap_or("a.out".as_ref()))
    }

    /// Whether CUDA's and HIP's device code may call other files.
    pub fn is_relocatable(&self) -> bool {
        self.switch(|on| Opt::Offload(Offload::Rdc(on))) == Some(true)
    }

    /// Whether clang would tell what it runs.
    pub fn is_verbose(&self) -> bool {
        self.has(Opt::Verbose) || self.has(Opt::PrintJobs)
    }

    pub fn sides(&self) -> Sides {
        sides(&self.args)
    }

    /// Whether any source is compiled for a device.
    pub fn offloads(&self) -> bool {
        self.sources().any(|source| !devices::models_of(source, self).is_empty())
    }
}

fn input(name: &OsStr, language: Option<&str>) -> Role {
    // Standard input has no extension. Without `-x`, clang has its own words for it.
    let language = language.or((name == "-").then_some("c"));
    Source::classify(Path::new(name), language).map_or(Role::LinkerInput, Role::Source)
}

fn sides(args: &[Arg]) -> Sides {
    let last = args.iter().rev().find_map(|arg| match arg.role {
        Role::Option(Opt::Offload(Offload::Sides(sides))) => Some(sides),
        _ => None,
    });
    last.unwrap_or(Sides::All)
}

fn goal(args: &[Arg]) -> Goal {
    // Beside other files, a header is precompiled while those go as far as they would without it.
    let is_no_header = |arg: &Arg| match &arg.role {
        Role::Source(source) => !source.is_header(),
        role => *role == Role::LinkerInput,
    };
    let has_only_headers = !args.iter().any(is_no_header);
    let goals = args.iter().filter_map(|arg| match &arg.role {
        Role::Option(Opt::Goal(goal)) => Some(*goal),
        Role::Option(Opt::Offload(Offload::Sides(_))) => {
            (sides(args) == Sides::Device).then_some(Goal::Object)
        }
        Role::Source(_) if has_only_headers => Some(Goal::Special),
        Role::Source(_) | Role::LinkerInput => Some(Goal::Link),
        Role::Option(Opt::Linker | Opt::LinkerList | Opt::LinkerWord) => Some(Goal::Link),
        Role::Option(_) => None,
    });
    goals.min().unwrap_or(Goal::Inform)
}
