//! From what `clang -###` prints to steps.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use aho_corasick::{AhoCorasick, MatchKind};
use gantry_cmdline::{concat, from_bytes};
use gantry_diag::{Error, Result};
use gantry_formats::offload_binary::Dialect;
use gantry_jobs::Command;
use gantry_target::{Arch, Family, Model, Target, Triple};
use gantry_toolchain::parse_jobs;

use super::{EMBED, Edit, GENERATE, GPU_BINARY, Passes, Side, Step, Tool};
use crate::args::Goal;
use crate::devices;
use crate::unit::Unit;

/// The options by which the tools that clang runs are told their outputs.
const OUTPUTS: [&str; 4] = ["-o", "--output-file", "--create", "-output="];

impl Passes {
    /// The steps that `clang` would run to compile `unit` in `model`.
    pub fn ask(unit: &Unit, model: Model, mut clang: Command) -> Result<Self> {
        let runner = unit.toolchain.runner();
        // Clang names its temporary files in there, which is how they are told from the user's.
        let scratch = runner.scratch_directory()?;
        clang.args.insert(0, "-###".into());
        let report = runner.ask(&clang)?;
        let (commands, remarks) = parse_jobs(&report.stderr);
        let errors: Vec<_> = remarks.lines().filter(|line| line.contains("error: ")).collect();
        if !errors.is_empty() {
            let is_first = |(at, line): &(usize, &&str)| !errors[..*at].contains(line);
            errors.iter().enumerate().filter(is_first).for_each(|(_, line)| gantry_diag::say(line));
            return Err(
                devices::refused(unit.line, &errors.concat()).unwrap_or(Error::already_reported(1))
            );
        } else if !report.status.success() {
            return Err(clang.failure("plan the compile", &report));
        }

        let remarks = remarks.lines().filter(|line| line.trim() != "(in-process)");
        let mut passes = Self { steps: Vec::new(), remarks: remarks.map(String::from).collect() };
        let mut renamed = Vec::new();
        for words in commands {
            let mut command = Command::new(words.first().cloned().unwrap_or_default());
            command.args(words.iter().skip(1));
            rename(&mut command, &renamed)?;
            let mut step = passes.describe(command, model, &clang, unit)?;
            let is_temporary =
                |it: &&mut PathBuf| it.starts_with(scratch) && unit.output.as_ref() != Some(it);
            for path in step.outputs.iter_mut().filter(is_temporary) {
                let name = unit.intermediate(&step.side, path.extension().unwrap_or_default())?;
                renamed.push((std::mem::replace(path, name.clone()), name));
            }
            rename(&mut step.command, &renamed)?;
            if step.is_front_end() {
                step.command.stdin.clone_from(&unit.copy);
            }
            passes.steps.push(step);
        }
        if unit.goal < Goal::Assembly {
            passes.keep_only_front_ends();
        }
        Ok(passes)
    }

    fn describe(
        &self,
        mut command: Command,
        model: Model,
        clang: &Command,
        unit: &Unit,
    ) -> Result<Step> {
        let outputs = OUTPUTS.iter().flat_map(|option| command.values(option)).map(PathBuf::from);
        let outputs: Vec<_> = outputs.collect();
        let name = command.program.file_name().unwrap_or_default().to_string_lossy().into_owned();
        let step = if command.args.first().is_some_and(|first| first == "-cc1") {
            let side = side_of(&command, model);
            if side != Side::Host {
                // Every side would write the same file, and only the host's is looked for.
                command.strip(&["-split-dwarf-file", "-split-dwarf-output"]);
            }
            match command.language() == "ir" {
                true => Step::new(GENERATE, &side, Tool::BackEnd, command),
                false => Step::new("compile", &side, Tool::FrontEnd, command),
            }
        } else if name.contains("clang-offload-packager") || name.contains("llvm-offload-binary") {
            Step::packager()?.with_args(packager_args(command, clang, unit)?)
        } else if name.contains("clang-offload-bundler") {
            let tool = Tool::Own(gantry_pack::bundle);
            Step::own("bundle the device code of", &Side::Host, tool, "bundle")?
                .with_args(command.args)
        } else if name.contains("clang-linker-wrapper") {
            let mut step =
                Step::own("link the device code of", &Side::Host, Tool::DeviceLink, "link")?;
            step.command.env.push(("GANTRY_CLANG", unit.toolchain.llvm()?.clang.clone().into()));
            step.with_args(command.args)
        } else if name.contains("fatbinary") {
            Step::new("bundle the device code of", &Side::Host, Tool::Leaf, command)
        } else {
            let verb = if name.contains("lld") { "link" } else { "assemble" };
            let mut step = Step::new(verb, &Side::Host, Tool::Leaf, command);
            let feeder = self.steps.iter().rfind(|earlier| step.names(earlier.product()));
            step.side = feeder.map_or(Side::Host, |feeder| feeder.side.clone());
            step
        };
        Ok(Step { outputs, ..step })
    }

    /// Clang plans to embed device code even in a preprocessor's output.
    fn keep_only_front_ends(&mut self) {
        self.steps.retain(Step::is_front_end);
        for step in &mut self.steps {
            step.command.strip(&[GPU_BINARY, EMBED]);
        }
    }
}

fn side_of(cc1: &Command, model: Model) -> Side {
    if !cc1.has("-fcuda-is-device") && !cc1.has("-fopenmp-is-target-device") {
        return Side::Host;
    }
    let text = |option| cc1.value(option).and_then(OsStr::to_str).unwrap_or_default();
    let triple = Triple::new(text("-triple"));
    let mut arch = match triple.family() {
        Family::Cpu => "",
        _ if triple.as_str() == Triple::AMD_SPIRV && model == Model::Hip => "amdgcnspirv",
        _ => text("-target-cpu"),
    }
    .to_owned();
    for feature in cc1.values("-target-feature").filter_map(|it| it.to_str()?.split_at_checked(1)) {
        if let (sign, name @ ("sramecc" | "xnack")) = feature {
            arch.extend([":", name, sign]);
        }
    }
    Side::Device(model, Target { triple, arch: Arch::parse(&arch) })
}

/// The packager's arguments, with what it would have learnt from its caller and its environment.
fn packager_args(packager: Command, clang: &Command, unit: &Unit) -> Result<Vec<OsString>> {
    let keys = clang.env.iter().find(|(name, _)| *name == gantry_pack::PACK_KEYS_VARIABLE);
    let with_keys = |arg: OsString| match keys {
        Some((_, keys)) if arg.as_encoded_bytes().starts_with(b"--image=") => {
            concat(arg, concat(",", keys))
        }
        _ => arg,
    };
    let dialect = Dialect::of_release(unit.toolchain.llvm()?.major);
    let dialect = (dialect != Dialect::default()).then(|| concat("--dialect=", dialect.keyword()));
    Ok(packager.args.into_iter().map(with_keys).chain(dialect).collect())
}

fn rename(command: &mut Command, renamed: &[(PathBuf, PathBuf)]) -> Result<()> {
    fn bytes(path: &Path) -> &[u8] {
        path.as_os_str().as_encoded_bytes()
    }
    let (old, new): (Vec<_>, Vec<_>) =
        renamed.iter().map(|(old, new)| (bytes(old), bytes(new))).unzip();
    let finder = AhoCorasick::builder().match_kind(MatchKind::LeftmostLongest).build(old)?;
    for arg in &mut command.args {
        *arg = from_bytes(&finder.replace_all_bytes(arg.as_encoded_bytes(), &new));
    }
    Ok(())
}
