//! A command that ends in a link.

mod invocation;

use std::path::{Path, PathBuf};

use gantry_cmdline::OsStrExt;
use gantry_diag::Result;
use gantry_jobs::{Command, GraphFormat, Job};
use gantry_link::{Dialect, Forecast, Invocation, Link, Store};
use gantry_target::{Models, Triple};
use gantry_toolchain::{LinkProbe, Toolchain};

pub(crate) use self::invocation::invocation;
use crate::args::{CommandLine, Role};
use crate::compile::Compiles;
use crate::options::Opt;
use crate::{Personality, compile, devices, forward, unit};

/// Compiles the command's sources and links, or leaves it all to clang if no device is involved.
pub(crate) fn run(
    line: &CommandLine,
    mut invocation: Invocation,
    toolchain: &Toolchain,
) -> Result<()> {
    let runner = toolchain.runner();
    devices::check_names(line)?;
    let sources = line.sources().filter(|source| !source.is_header());
    let objects = sources.clone().map(|source| runner.intermediate(&unit::stem(source, line), "o"));
    let objects = objects.collect::<Result<Vec<_>>>()?;
    if runner.settings().graph == Some(GraphFormat::Ninja) {
        let mut graph = compile::graph(line, &objects, toolchain)?.graph;
        graph.add(as_one_job(line, &objects, invocation.options.runtimes_wanted)?);
        return runner.run(graph);
    }
    let sources = sources.map(|source| source.path.clone());
    invocation.options.compiled = objects.iter().cloned().zip(sources).collect();
    let mut probe = probe(line, &objects, toolchain)?;
    let Some(remarks) = ask_for_host_line(&probe, &mut invocation, toolchain)? else {
        return forward(line, toolchain);
    };

    let store = Store::default();
    let compiles_device_code =
        line.offloads() || line.sources().any(|it| it.may_hold_device_code());
    let scanned =
        (!compiles_device_code).then(|| Link::load(&invocation, toolchain, &store)).transpose()?;
    if scanned.as_ref().is_some_and(|link| !link.offloads()) {
        return forward(line, toolchain);
    }

    let is_shown = |remark: &&str| line.is_verbose() || remark.contains("warning: ");
    remarks.lines().filter(is_shown).for_each(gantry_diag::say);

    let mut compiled = invocation.clone();
    let link = match scanned.filter(|_| line.sources().next().is_none()) {
        Some(link) => link,
        None => {
            compiled.options.forecast = compile_sources(line, &objects, toolchain)?;
            Link::load(&compiled, toolchain, &store)?
        }
    };
    if !link.lacks_lto_plugin() {
        return link.run(&store);
    }
    // CMake leaves `-flto` out when the link's language is CUDA or HIP, whatever the objects are.
    let mut with_plugin = compiled.clone();
    probe.option(&["-flto"]);
    ask_for_host_line(&probe, &mut with_plugin, toolchain)?;
    Link::load(&with_plugin, toolchain, &store)?.run(&store)
}

/// Gives `invocation` the host's line, and returns clang's remarks. `None` if that is no simple link.
fn ask_for_host_line(
    probe: &LinkProbe,
    invocation: &mut Invocation,
    toolchain: &Toolchain,
) -> Result<Option<String>> {
    let (mut commands, remarks) =
        toolchain.runner().phase("plan the host link", || probe.answer(toolchain))?;
    let (Some(linker), None) = (commands.pop(), commands.pop()) else { return Ok(None) };
    // The link step's options in `-Wl,` have been read already.
    let mut host = Invocation { linker: Some(linker.program), ..Invocation::default() };
    host.absorb(linker.args, Dialect::Linker)?;
    (invocation.linker, invocation.host_args) = (host.linker, host.host_args);
    let triple = remarks.lines().find_map(|line| line.strip_prefix("Target: "));
    invocation.options.host_triple = triple.map(Triple::new);
    Ok(Some(remarks))
}

/// Makes the `objects`. A dry run returns instead what device code they would hold.
fn compile_sources(
    line: &CommandLine,
    objects: &[PathBuf],
    toolchain: &Toolchain,
) -> Result<Vec<Forecast>> {
    let Compiles { graph, unlinked, .. } = compile::graph(line, objects, toolchain)?;
    toolchain.runner().run(graph)?;
    Ok(if toolchain.runner().settings().dry_run { unlinked } else { Vec::new() })
}

/// The link for a build file. Its jobs depend on what the objects hold, so it is planned when it runs.
fn as_one_job(line: &CommandLine, objects: &[PathBuf], models: Models) -> Result<Job<'static>> {
    let mut gantry = Command::new(crate::own_file()?);
    gantry.arg(if line.personality == Personality::Cxx { "c++" } else { "cc" });
    gantry.args(models.iter().map(|model| format!("--offload-wants={}", model.keyword())));
    gantry.args((!objects.is_empty()).then_some("-Qunused-arguments"));
    let (mut inputs, mut objects) = (objects.to_vec(), objects.iter());
    for arg in &line.args {
        match arg.role {
            Role::Source(ref source) if source.is_header() => continue,
            Role::Source(_) => gantry.args(objects.next()),
            Role::Option(Opt::Language) => continue,
            Role::Option(Opt::Gantry) if arg.words[0].without_prefix("--print-graph").is_some() => {
                continue;
            }
            _ => gantry.args(&arg.words),
        };
        inputs.extend((arg.role == Role::LinkerInput).then(|| PathBuf::from(&arg.value)));
    }
    Ok(Job::foreground("link", gantry).reads(inputs).writes([line.link_output()]))
}

/// The question whose answer is the host's link line: the command, less everything to do with
/// devices, and with objects for its sources.
fn probe(line: &CommandLine, objects: &[PathBuf], toolchain: &Toolchain) -> Result<LinkProbe> {
    let mut probe = LinkProbe::new(line.clang(toolchain)?);
    let mut objects = objects.iter();
    if objects.len() > 0 {
        probe.option(&["-Qunused-arguments"]);
    }
    for arg in &line.args {
        match arg.role {
            Role::Source(ref source) if source.is_header() => {}
            Role::Source(_) => objects.next().into_iter().for_each(|object| probe.input(object)),
            // For a file that is missing, clang has its own words.
            Role::LinkerInput if !Path::new(&arg.value).exists() => probe.option(&arg.words),
            Role::LinkerInput => probe.input(&arg.value),
            Role::Option(Opt::Output) => probe.output(Path::new(&arg.value)),
            Role::Option(
                Opt::Offload(_)
                | Opt::Gantry
                | Opt::Preprocessor(_)
                | Opt::Language
                | Opt::PrintJobs,
            ) => {}
            Role::Option(_) => probe.option(&arg.words),
        }
    }
    Ok(probe)
}
