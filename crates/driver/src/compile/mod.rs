//! From the sources of a command to the graph that compiles them.

mod dependencies;
mod listings;
mod reuse;

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use gantry_cmdline::from_bytes;
use gantry_container::Code;
use gantry_diag::{Context, Errors, Result, bail};
use gantry_jobs::{Graph, Job, depfile};
use gantry_link::Forecast;
use gantry_toolchain::Toolchain;

use crate::args::{CommandLine, Goal};
use crate::chores::Chore;
use crate::options::{Opt, Sides};
use crate::passes::{EMBED, Edit, Passes, Side, Step, Tool};
use crate::source::Source;
use crate::unit::Unit;
use crate::{devices, model, preprocessed};

/// The programs that clang runs for offloading, all of which gantry can be.
pub const CLANGS_TOOLS: [&str; 4] = [
    "clang-linker-wrapper",
    "clang-offload-bundler",
    "clang-offload-packager",
    "llvm-offload-binary",
];

pub(crate) const CHORES: &[Chore] = &[dependencies::MERGE, listings::APPEND];

/// The compiles of a command.
#[derive(Default)]
pub(crate) struct Compiles {
    pub graph: Graph<'static>,
    /// The device code that they leave for a link.
    pub unlinked: Vec<Forecast>,
    /// Clang's remarks, as far as they have been printed.
    said: HashSet<String>,
}

/// Plans each source of `line`. For a link, `objects` are where they go, bar any headers.
pub(crate) fn graph(
    line: &CommandLine,
    objects: &[PathBuf],
    toolchain: &Toolchain,
) -> Result<Compiles> {
    devices::check_names(line)?;
    let mut sources: Vec<_> = line.sources().enumerate().collect();
    if line.goal != Goal::Link {
        // A source that is named twice has the same jobs.
        let mut seen = HashSet::new();
        sources.retain(|(_, it)| seen.insert((&it.path, &it.forced_language)));
    }
    let has_many_outputs = match line.goal {
        Goal::Link => line.sources().any(Source::is_header),
        goal => sources.len() > 1 && goal != Goal::Check,
    };
    if has_many_outputs && line.has(Opt::Output) {
        bail!("cannot specify -o when generating multiple output files");
    }
    let mut objects = objects.iter().map(PathBuf::as_path);
    let (mut compiles, mut errors) = (Compiles::default(), Errors::default());
    for (number, source) in sources {
        let object = if source.is_header() { None } else { objects.next() };
        let unit = Unit::new(source, object, line, toolchain);
        errors.keep(unit.and_then(|unit| compiles.add(&unit, number)));
    }
    errors.finish().map(|()| compiles)
}

impl Compiles {
    fn add(&mut self, unit: &Unit, number: usize) -> Result<()> {
        let needs_driver = unit.goal == Goal::Special
            || unit.source.is_module()
            || unit.line.has(Opt::NeedsClangsDriver);
        if unit.models.is_empty() || needs_driver {
            return self.leave_to_clang(unit, number);
        }
        let passes = plan(unit)?;
        // A link has the same to say, and says it.
        let is_verbose = unit.line.is_verbose() && unit.line.goal != Goal::Link;
        let is_shown = |remark: &&String| is_verbose || remark.contains("warning: ");
        for remark in passes.remarks.iter().filter(is_shown) {
            if self.said.insert(remark.clone()) {
                gantry_diag::say(remark);
            }
        }
        unit.output.iter().for_each(|object| self.note_unlinked(&passes, object));
        passes.steps.iter().enumerate().try_for_each(|(at, step)| {
            job(step, &passes.steps[..at], unit, number).map(|job| self.graph.add(job))
        })
    }

    fn note_unlinked(&mut self, passes: &Passes, object: &Path) {
        if passes.steps.iter().any(|it| it.command.value(EMBED).is_some()) {
            for step in passes.device_products() {
                let Side::Device(model, target) = &step.side else { continue };
                let code = if step.command.action() == "-emit-llvm-bc" {
                    Code::Bitcode
                } else {
                    Code::Elf
                };
                let (object, model, target) = (object.to_owned(), *model, target.clone());
                self.unlinked.push(Forecast { object, model, target, code });
            }
        }
    }

    /// Adds one job, in which clang's own driver does all that there is to do for the source.
    fn leave_to_clang(&mut self, unit: &Unit, number: usize) -> Result<()> {
        let (mut clang, mut inputs) = (unit.clang()?, vec![unit.text().to_owned()]);
        if !unit.models.is_empty() {
            let tools = self.stand_in(unit.toolchain)?;
            clang.arg("-B").arg(&tools);
            inputs.push(tools);
        }
        for model in unit.models.iter() {
            for step in model::configure(model, unit, &mut clang)? {
                self.graph.add(job(&step, &[], unit, number)?);
                inputs.extend(step.outputs);
            }
        }
        unit.complete(&mut clang, None);
        clang.stdin.clone_from(&unit.copy);
        let task = format!("compile {}", unit.source.path.display());
        let job = match unit.source.path == Path::new("-") {
            true => Job::foreground(task, clang),
            false => Job::compiler(task, clang, number),
        };
        self.graph.add(job.reads(inputs).writes(&unit.output));
        Ok(())
    }

    /// A directory in which clang finds gantry under its tools' names.
    fn stand_in(&mut self, toolchain: &Toolchain) -> Result<PathBuf> {
        let tools = toolchain.runner().scratch_directory()?.join("tools");
        let (directory, gantry) = (tools.clone(), crate::own_file()?);
        let make = move || {
            let link = |name| gantry_jobs::link_program(&gantry, &directory.join(name));
            let made = std::fs::create_dir(&directory)
                .and_then(|()| CLANGS_TOOLS.iter().try_for_each(link));
            made.with_context(|| format!("cannot write {}", directory.display()))
        };
        if !self.graph.writes(&tools) {
            self.graph.add(Job::builtin("stand in for clang's tools", make).writes([&tools]));
        }
        Ok(tools)
    }
}

/// Every step of an offloading source.
fn plan(unit: &Unit) -> Result<Passes> {
    let mut passes = model::ask(unit)?;
    if !unit.source.sides.is_empty() {
        preprocessed::split(&mut passes, unit)?;
    }
    let listings = listings::plan(&mut passes, unit)?;
    dependencies::gather(&mut passes, unit)?;
    match unit.goal {
        Goal::Object | Goal::Assembly => model::amend(&mut passes, unit)?,
        Goal::Preprocess if unit.line.sides() == Sides::All => {
            preprocessed::join(&mut passes, unit)?
        }
        _ => {}
    }
    listings.add_to(&mut passes, unit)?;
    reuse::forget_directory(&mut passes);
    Ok(passes)
}

fn job(step: &Step, earlier: &[Step], unit: &Unit, number: usize) -> Result<Job<'static>> {
    let source = unit.source.path.display();
    let task = match (&step.side, step.tool) {
        (Side::Host, Tool::Own(_) | Tool::DeviceLink | Tool::Leaf) => {
            format!("{} {source}", step.verb)
        }
        (side, _) => format!("{} {source} for {side}", step.verb),
    };
    let products = earlier.iter().flat_map(|it| it.outputs.iter().chain(&it.depfile));
    let mut inputs: Vec<PathBuf> = products.filter(|it| step.names(it)).cloned().collect();
    inputs.retain(|input| !step.outputs.contains(input));
    if step.command.stdin.is_some()
        || step.command.input() == unit.text()
        || matches!(step.tool, Tool::Own(_)) && step.names(unit.text())
    {
        inputs.push(unit.text().to_owned());
    }

    let mut command = step.command.clone();
    if let Some(depfile) =
        step.depfile.as_ref().filter(|_| unit.toolchain.runner().settings().graph.is_some())
    {
        // A build file insists that the rule is for the job's first output. Nothing else looks.
        let target = step.outputs.first().unwrap_or(depfile);
        command.set_value("-MT", from_bytes(&depfile::escape(target)));
    }
    let mut job = match step.tool {
        Tool::Own(run) => {
            let args = command.args[1..].to_vec();
            Job::shortcut(task, command, move || run(args))
        }
        Tool::FrontEnd | Tool::BackEnd | Tool::DeviceLink => Job::compiler(task, command, number),
        Tool::Leaf => gantry_toolchain::device::guarded(Job::tool(task, command)),
    };
    if step.side != Side::Host && unit.goal >= Goal::Assembly && !matches!(step.tool, Tool::Own(_))
    {
        let named = reuse::other_inputs(step, &inputs);
        job = job.detached(reuse::terms(step, &named, unit)?);
        inputs.extend(named);
    }
    job = crate::sdk::explain_lacks(step, job).reads(inputs).writes(&step.outputs);
    Ok(step.depfile.iter().fold(job, |job, depfile| job.lists_headers_in(depfile)))
}
