//! From clang's command line to job graphs; one module per programming model.
//!
//! Clang has thousands of options. The driver reads the few that concern offloading, and asks clang
//! what the rest mean. A command with no offloading in it goes to clang as it is. In any other:
//!
//! ```text
//! command line ─► a unit for each source ─► its passes ─► jobs ─► the link step
//!                 (models and devices)      (clang's, as
//!                                           the model amends them)
//! ```

mod args;
mod chores;
mod compile;
mod devices;
mod link;
mod model;
mod options;
mod passes;
mod preprocessed;
mod program;
mod sdk;
mod source;
mod static_library;
mod unit;
mod vendor;

use std::ffi::OsString;
use std::path::PathBuf;

use gantry_cmdline::concat;
use gantry_diag::{Context, Result};
use gantry_jobs::{Graph, GraphFormat, Job, Runner, Settings};
use gantry_toolchain::Toolchain;

use args::{Arg, CommandLine, Goal};
pub use chores::{CHORE, run_chore};
pub use compile::CLANGS_TOOLS;
use options::Opt;
pub use program::Program;
pub use vendor::{NVCC_HELP, hipcc, nvcc};

/// Which of clang's two names the command has.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Personality {
    /// `clang`
    C,
    /// `clang++`
    Cxx,
}

/// Does what clang would do with `args`, and whatever more their device code needs.
pub fn compile(personality: Personality, args: Vec<OsString>) -> Result<()> {
    execute(CommandLine::parse(personality, args)?)
}

fn execute(line: CommandLine) -> Result<()> {
    line.check_output()?;
    let mut invocation = link::invocation(&line)?;
    if invocation.settings.graph == Some(GraphFormat::Ninja) {
        // A build file outlives the scratch directory.
        let first = line.sources().next().filter(|_| line.goal != Goal::Link).map(|it| it.stem());
        let output = line.last(Opt::Output).or(first).unwrap_or("a.out".as_ref());
        invocation.settings.save_temps.get_or_insert(concat(output, ".parts").into());
    }
    Runner::with(invocation.settings.clone(), |runner| {
        let toolchain = Toolchain::new(runner, invocation.hints.clone());
        let has_graph = line.offloads() || runner.settings().graph.is_some();
        match line.goal {
            Goal::Link if line.has(Opt::StaticLibrary) => static_library::run(&line, &toolchain),
            Goal::Link => link::run(&line, invocation, &toolchain),
            Goal::Inform => forward(&line, &toolchain),
            _ if has_graph => runner.run(compile::graph(&line, &[], &toolchain)?.graph),
            _ => forward(&line, &toolchain),
        }
    })
}

/// A compiler's arguments, less those that only gantry can read, for a tool that has clang inside.
pub fn for_host_only(args: Vec<OsString>) -> Result<Vec<OsString>> {
    let line = CommandLine::parse(Personality::Cxx, args)?;
    Ok(line.words(|arg| !arg.is_gantrys() && !devices::names_devices(arg)).cloned().collect())
}

/// Leaves the whole command to clang.
fn forward(line: &CommandLine, toolchain: &Toolchain) -> Result<()> {
    let runner = toolchain.runner();
    let mut clang = line.clang(toolchain)?;
    // Assembly, Fortran and a bare `-v` have no device side, and clang knows no architecture `cpu`.
    let links_only = line.goal == Goal::Link && line.sources().next().is_none();
    let is_host_only = !links_only && !line.offloads();
    let drops_devices = is_host_only && devices::asks_for_openmp(line);
    clang.args(
        line.words(|arg| !(arg.is_gantrys() || drops_devices && devices::names_devices(arg))),
    );
    if runner.settings().graph.is_some() {
        let output = line.link_output();
        return runner.run(Graph::from_iter([Job::foreground("link", clang).writes([output])]));
    }
    // `-v` and `-###` are for clang to answer, so this runner knows nothing of them.
    let dry_run = line.words(Arg::is_gantrys).any(|word| word == "--dry-run");
    if line.is_last && !dry_run && line.goal != Goal::Link && runner.settings().trace.is_none() {
        clang.replace_this_process();
    }
    Runner::with(Settings { dry_run, ..Settings::default() }, |runner| {
        runner.run(Graph::from_iter([Job::foreground("compile", clang)]))
    })
}

/// This program, for the jobs in which it runs itself.
fn own_file() -> Result<PathBuf> {
    std::env::current_exe().context("cannot find gantry's own file")
}
