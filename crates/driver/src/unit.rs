//! One source, with all that a command asks of it.

use std::ffi::{OsStr, OsString};
use std::io::IsTerminal;
use std::path::{Path, PathBuf};

use gantry_cmdline::concat;
use gantry_diag::{Context, Result};
use gantry_jobs::{Command, write_scratch};
use gantry_target::Models;
use gantry_toolchain::Toolchain;

use crate::args::{Arg, CommandLine, Goal, Role};
use crate::options::{Dependency, Offload, Opt, Sides};
use crate::passes::Side;
use crate::source::Source;
use crate::{devices, model};

pub(crate) struct Unit<'u> {
    pub line: &'u CommandLine,
    pub toolchain: &'u Toolchain<'u>,
    pub source: Source,
    pub models: Models,
    /// Never a link.
    pub goal: Goal,
    /// Where the result goes, unless that is left to clang.
    pub output: Option<PathBuf>,
    /// Where a source that can be read only once is kept for its many passes.
    pub copy: Option<PathBuf>,
}

impl<'u> Unit<'u> {
    /// `object` is for a source of a link.
    pub fn new(
        source: &Source,
        object: Option<&Path>,
        line: &'u CommandLine,
        toolchain: &'u Toolchain,
    ) -> Result<Self> {
        let output = object.or(line.last(Opt::Output).map(Path::new)).map(Path::to_owned);
        let goal = line.goal.min(if source.is_header() { Goal::Special } else { Goal::Object });
        let models = devices::models_of(source, line);
        let mut unit =
            Self { line, toolchain, source: source.clone(), models, goal, output, copy: None };
        if unit.output.is_none() && (unit.joins_assembly() || models.is_empty()) {
            unit.output = unit.usual_output();
        }
        if !models.is_empty() && source.is_stream() {
            unit.keep_copy()?;
        }
        Ok(unit)
    }

    fn usual_output(&self) -> Option<PathBuf> {
        let extension = match (self.goal, self.line.words(|_| true).any(|it| it == "-emit-llvm")) {
            (Goal::Object, false) => ".o",
            (Goal::Object, true) => ".bc",
            (Goal::Assembly, false) => ".s",
            (Goal::Assembly, true) => ".ll",
            _ => return None,
        };
        Some(concat(self.source.stem(), extension).into())
    }

    fn keep_copy(&mut self) -> Result<()> {
        let copy = self.toolchain.runner().scratch_directory()?.join(self.file_name_of_copy());
        let mut stream: Box<dyn std::io::Read> = match &self.source.path {
            _ if self.toolchain.runner().settings().dry_run => Box::new(std::io::empty()),
            path if path == Path::new("-") => Box::new(std::io::stdin()),
            path => Box::new(std::fs::File::open(path).context(path.display())?),
        };
        write_scratch(&copy, |file| std::io::copy(&mut stream, file).map(drop))?;
        // Only now can it be seen whether the text is preprocessed sides.
        let language = self.source.forced_language.as_deref().or(Some("c"));
        if let Some(seen) = Source::classify(&copy, language).filter(|it| !it.sides.is_empty()) {
            self.models = devices::models_of(&seen, self.line);
            self.source = Source { path: self.source.path.clone(), ..seen };
        }
        self.copy = Some(copy);
        Ok(())
    }

    fn file_name_of_copy(&self) -> String {
        format!(
            "stream-{}",
            &blake3::hash(self.source.path.as_os_str().as_encoded_bytes()).to_hex()[..8]
        )
    }

    /// The file that holds the source's text.
    pub fn text(&self) -> &Path {
        self.copy.as_ref().unwrap_or(&self.source.path)
    }

    /// Whether the result is the host's assembly with finished device code in it.
    pub fn joins_assembly(&self) -> bool {
        self.goal == Goal::Assembly && self.line.sides() == Sides::All && !self.models.is_empty()
    }

    /// Clang, with nothing yet but what makes it print as it would to our terminal.
    pub fn clang(&self) -> Result<Command> {
        let mut clang = self.line.clang(self.toolchain)?;
        let variable = |name| std::env::var_os(name).unwrap_or_default();
        let has_colour = !["", "dumb"].iter().any(|&it| variable("TERM") == it);
        if has_colour && variable("NO_COLOR").is_empty() && std::io::stderr().is_terminal() {
            clang.args(model::quietly(&["-fcolor-diagnostics"]));
        }
        Ok(clang)
    }

    /// Completes `clang` with the user's options, bar those that name devices, and with the source
    /// in `language`, if that is not its own.
    pub fn complete(&self, clang: &mut Command, language: Option<&str>) {
        let line = self.line;
        let is_alone = line.goal != Goal::Link && line.sources().count() == 1;
        // An option that one source has no use for may be meant for another.
        clang.args((!is_alone || self.models.iter().count() > 1).then_some("-Qunused-arguments"));
        let is_passed = |arg: &&Arg| match arg.role {
            Role::Option(Opt::Output | Opt::Language | Opt::Gantry | Opt::PrintJobs) => false,
            Role::Option(Opt::Goal(_)) => !self.joins_assembly(),
            Role::Option(Opt::SaveTemps) => self.models.is_empty(),
            Role::Option(Opt::Linker | Opt::LinkerList | Opt::LinkerWord) | Role::LinkerInput => {
                is_alone
            }
            Role::Option(Opt::Offload(Offload::Sides(_))) => !self.models.is_empty(),
            Role::Option(Opt::Standard) => !self.is_others_standard(arg),
            Role::Option(_) => !devices::names_devices(arg) && !model::is_moot(arg, self),
            Role::Source(_) => false,
        };
        clang.args(line.args.iter().filter(is_passed).flat_map(model::compile_words));
        if line.goal == Goal::Link {
            clang.args(self.side_outputs());
        }
        clang.args((line.goal == Goal::Link || self.joins_assembly()).then_some("-c"));
        let language = language.or(self.source.forced_language.as_deref());
        clang.args(language.iter().flat_map(|&language| ["-x", language]));
        clang.arg(if self.copy.is_some() { Path::new("-") } else { &self.source.path });
        clang.args(self.output.iter().flat_map(|output| ["-o".as_ref(), output.as_os_str()]));
    }

    /// Whether a `-std` is not for this source's language, but for that of another in the command.
    fn is_others_standard(&self, standard: &Arg) -> bool {
        let is_for_c = !standard.value.to_string_lossy().contains("++");
        let suits = |source: &Source| source.is_c(self.line.personality) == is_for_c;
        !suits(&self.source) && self.line.sources().any(suits)
    }

    /// Options that put dependency, coverage and split-debug files where one clang command would
    /// have put them, and not beside the scratch object.
    fn side_outputs(&self) -> Vec<OsString> {
        let (line, stem) = (self.line, self.source.stem());
        let output = line.last(Opt::Output).map(Path::new);
        let mut options = Vec::new();
        if line.words(|_| true).all(|word| word != "-dumpdir") {
            options.extend(["-dumpdir".into(), concat(output.unwrap_or("a".as_ref()), "-")]);
        }
        let has = |what| line.has(Opt::Preprocessor(what));
        if has(Dependency::Asks) && !has(Dependency::NamesFile) {
            let file =
                output.map_or_else(|| concat(stem, ".d"), |it| it.with_extension("d").into());
            options.extend(["-MF".into(), file]);
        }
        if has(Dependency::Asks) && !has(Dependency::NamesTarget) {
            options
                .extend(["-MQ".into(), output.map_or_else(|| concat(stem, ".o"), OsString::from)]);
        }
        options
    }

    /// A new path for a file of one side: `k-cuda-nvptx64-nvidia-cuda-sm_80.s`.
    pub fn intermediate(&self, side: &Side, extension: impl AsRef<OsStr>) -> Result<PathBuf> {
        let side = match side {
            Side::Host => {
                let models: Vec<_> = self.models.iter().map(|model| model.keyword()).collect();
                format!("{}-host", models.join("-"))
            }
            Side::Device(model, target) => {
                format!("{}-{}-{side}", model.keyword(), target.triple)
            }
        };
        let stem = format!("{}-{side}", stem(&self.source, self.line));
        self.toolchain.runner().intermediate(&stem, &extension.as_ref().to_string_lossy())
    }
}

/// What the names of a source's intermediate files start with. It has the output's name, since two
/// commands may well compile one source, or two of one name, but never to one output.
pub(crate) fn stem(source: &Source, line: &CommandLine) -> String {
    let output = line.last(Opt::Output).map(Path::new).filter(|&it| it != Path::new("-"));
    let output = output.map(|path| match line.last(Opt::SaveTemps).is_some_and(|it| it == "obj") {
        true => path.file_stem().unwrap_or_default().into(),
        false => path.with_extension(""),
    });
    let source = source.stem().to_string_lossy();
    match output {
        Some(output)
            if output.file_name().is_some_and(|it| *it == *source) && line.goal != Goal::Link =>
        {
            output.display().to_string()
        }
        Some(output) => format!("{}-{source}", output.display()),
        None => source.into_owned(),
    }
}
