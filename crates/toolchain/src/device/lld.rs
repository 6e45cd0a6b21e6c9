//! What the families that link with an ELF linker, lld as a rule, have in common.

use std::ops::Range;
use std::path::PathBuf;

use gantry_cmdline::concat;
use gantry_container::archive_writer::write_archive;
use gantry_container::{MappedFile, keep_groups};
use gantry_diag::Result;
use gantry_jobs::{Command, Job, Runner, write_scratch};

use super::{DeviceFlags, DeviceLink, Input, Plan, SymbolRules};

/// The files of a link other than the device code.
#[derive(Default)]
pub(super) struct Surroundings {
    pub before: Vec<PathBuf>,
    pub libraries: Vec<PathBuf>,
    /// Those of them that the linker is to search for. Given the path of a library with no soname, it
    /// would have the loader open that path, from wherever the program is started.
    pub nameless: Vec<PathBuf>,
    /// The files that thin archives among the libraries lead to.
    pub members: Vec<PathBuf>,
    pub after: Vec<PathBuf>,
    /// Device code that earlier jobs have compiled.
    pub objects: Vec<PathBuf>,
    /// Whether the program is to define what the image lacks.
    pub allows_undefined: bool,
}

/// Plans `linker` making a shared object of the inputs.
pub(super) fn plan<'a>(
    link: &DeviceLink<'a>,
    mut linker: Command,
    surroundings: &Surroundings,
    runner: &Runner,
) -> Result<Plan<'a>> {
    let mut plan = Plan { image: runner.intermediate(&link.stem, "img")?, ..Plan::default() };
    let mut objects = Vec::new();
    for component in link.components() {
        objects.extend(compile(&component, linker.clone(), surroundings, &mut plan, runner)?);
    }
    linker.arg("-o").arg(&plan.image);
    let job = match objects.is_empty() {
        true => link_inputs(link, link.task(), linker, surroundings, &mut plan, runner)?,
        false => {
            let archive = collect(link, objects, &mut plan, runner)?;
            link_archive(link, link.task(), linker, &[archive], surroundings)
        }
    };
    plan.jobs.push(job.writes([&plan.image]));
    Ok(plan)
}

/// Links a component as if it were the whole, but for the objects that LTO makes on the way.
fn compile<'a>(
    component: &DeviceLink<'a>,
    mut linker: Command,
    surroundings: &Surroundings,
    plan: &mut Plan<'a>,
    runner: &Runner,
) -> Result<Vec<PathBuf>> {
    let first = runner.intermediate(&component.stem, "o")?;
    linker.args(["-o", "/dev/null"]).arg(concat("--lto-obj-path=", &first));
    let partitions = component.flags.partitions.as_ref().and_then(|it| it.to_str()?.parse().ok());
    let others =
        (1..partitions.unwrap_or(1)).map(|it: usize| concat(&first, it.to_string()).into());
    let objects: Vec<PathBuf> = [first.clone()].into_iter().chain(others).collect();
    let job = link_inputs(component, component.code_task(), linker, surroundings, plan, runner)?;
    plan.jobs.push(job.writes(&objects));
    Ok(objects)
}

/// Writes the components' objects as one archive.
fn collect<'a>(
    link: &DeviceLink,
    objects: Vec<PathBuf>,
    plan: &mut Plan<'a>,
    runner: &Runner,
) -> Result<PathBuf> {
    let archive = runner.intermediate(&link.stem, "a")?;
    plan.aliases.push((archive.display().to_string(), link.origin()));
    let (path, paths) = (archive.clone(), objects.clone());
    let write = move || {
        let files = paths.iter().map(|path| MappedFile::open(path)).collect::<Result<Vec<_>>>()?;
        let files = files.iter().map(MappedFile::bytes).filter(|bytes| !bytes.is_empty());
        let members: Vec<_> =
            files.enumerate().map(|(index, it)| (format!("{index}.o"), keep_groups(it))).collect();
        let members = members.iter().map(|(name, bytes)| (name.as_bytes(), &**bytes));
        write_scratch(&path, |file| write_archive(members, file))
    };
    let task = format!("collect the components for {}", link.target);
    plan.jobs.push(Job::builtin(task, write).reads(objects).writes([&archive]));
    Ok(archive)
}

/// The job in which `linker` reads the link's own inputs, after those that prepare them.
fn link_inputs<'a>(
    link: &DeviceLink<'a>,
    task: String,
    mut linker: Command,
    surroundings: &Surroundings,
    plan: &mut Plan<'a>,
    runner: &Runner,
) -> Result<Job<'a>> {
    let shares = shares(&link.inputs).map(|range| gather(link, range, plan, runner));
    let archives = shares.collect::<Result<Vec<_>>>()?;
    let script = hide_internal_functions(link, plan, runner)?;
    linker.args(script.as_ref().map(|script| concat("--version-script=", script)));
    if link.bitcode().next().is_some() {
        add_lto_options(&link.flags, &mut linker);
    }
    Ok(link_archive(link, task, linker, &archives, surroundings).reads(script))
}

fn link_archive<'a>(
    link: &DeviceLink<'a>,
    task: String,
    mut linker: Command,
    archives: &[PathBuf],
    surroundings: &Surroundings,
) -> Job<'a> {
    let Surroundings { before, libraries, nameless, members, after, objects, allows_undefined } =
        surroundings;
    linker
        .arg("-shared")
        .args((!allows_undefined).then_some("--no-undefined"))
        .arg("--no-demangle");
    linker
        .args(before)
        .args(objects)
        .arg("--whole-archive")
        .args(archives)
        .arg("--no-whole-archive");
    add_symbol_rules(&link.flags.symbols, &mut linker);
    linker.args(&link.flags.linker);
    if !libraries.is_empty() {
        // Each is listed once, so a linker that never looks back needs the group.
        let spelling = |path: &PathBuf| match path.file_name().filter(|_| nameless.contains(path)) {
            Some(name) => concat("-l:", name),
            None => path.into(),
        };
        linker.args(["--as-needed", "--start-group"]).args(libraries.iter().map(spelling));
        linker.arg("--end-group");
    }
    linker.args(after);
    let others = [before, libraries, members, after].into_iter().flatten().cloned();
    link.job(task, linker, others.clone().collect()).reads(archives).reads(objects).reads(others)
}

/// Divides the inputs into runs that are each worth a job of their own to copy. Most links have one.
fn shares(inputs: &[Input]) -> impl Iterator<Item = Range<usize>> {
    const WORTH_A_JOB: usize = 64 << 20;
    let (mut starts, mut size) = (vec![0], 0);
    for (index, input) in inputs.iter().enumerate() {
        if size >= WORTH_A_JOB {
            starts.push(index);
            size = 0;
        }
        size += input.bytes.len();
    }
    let ends: Vec<_> = starts[1..].iter().copied().chain([inputs.len()]).collect();
    starts.into_iter().zip(ends).map(|(start, end)| start..end)
}

/// Writes some of the inputs as one archive, which costs far less than a file for each.
fn gather<'a>(
    link: &DeviceLink<'a>,
    share: Range<usize>,
    plan: &mut Plan<'a>,
    runner: &Runner,
) -> Result<PathBuf> {
    let archive = runner.intermediate(&link.stem, "a")?;
    let mut members = Vec::new();
    for (index, input) in share.clone().zip(&link.inputs[share]) {
        let stem: String = input.stem.matches(char::is_alphanumeric).collect();
        let name = format!("{index}-{stem}.o");
        plan.aliases.push((format!("{}({name})", archive.display()), input.label.clone()));
        members.push((name, input.bytes));
    }
    plan.aliases.push((archive.display().to_string(), link.origin()));
    let path = archive.clone();
    let write = move || {
        let members = members.iter().map(|(name, bytes)| (name.as_bytes(), *bytes));
        write_scratch(&path, |file| write_archive(members, file))
    };
    let task = format!("extract device code for {}", link.target);
    plan.jobs.push(Job::builtin(task, write).writes([&archive]));
    Ok(archive)
}

/// A linker may inline and drop only what the output does not export, so a version script takes the
/// internal functions out of the exports.
fn hide_internal_functions<'a>(
    link: &DeviceLink<'a>,
    plan: &mut Plan<'a>,
    runner: &Runner,
) -> Result<Option<PathBuf>> {
    let exported = link.inputs.iter().flat_map(|input| input.symbols).filter(|it| !it.hidden);
    // A script has no way to spell a name with a quote in it.
    let names = exported.map(|symbol| symbol.name).filter(|name| !name.contains(&b'"'));
    let mut names: Vec<&[u8]> = names.filter(|name| link.internal.contains(name)).collect();
    names.sort_unstable();
    names.dedup();
    if names.is_empty() {
        return Ok(None);
    }
    let text = [b"{ local:\n\"", &names.join(&b"\";\n\""[..])[..], b"\";\n};\n"].concat();
    let script = runner.intermediate(&link.stem, "ver")?;
    let path = script.clone();
    let write = move || write_scratch(&path, |file| file.write_all(&text));
    plan.jobs.push(Job::builtin("list internal functions", write).writes([&script]));
    Ok(Some(script))
}

fn add_symbol_rules(rules: &SymbolRules, linker: &mut Command) {
    linker.args(rules.allows_duplicates.then_some("--allow-multiple-definition"));
    linker.args(rules.collects_sections.then_some("--gc-sections"));
    linker.args(rules.wrapped.iter().map(|name| concat("--wrap=", name)));
    for (alias, original) in &rules.aliases {
        linker.arg(concat(concat("--defsym=", alias), concat("=", original)));
    }
}

pub(super) fn add_lto_options(flags: &DeviceFlags, linker: &mut Command) {
    if let Some(level) = flags.optimization {
        linker.args([format!("--lto-O{level}"), format!("--lto-CGO{level}")]);
    }
    if flags.just_in_time {
        linker.arg("--lto-emit-llvm");
    } else if let Some(partitions) = &flags.partitions {
        linker.arg(concat("--lto-partitions=", partitions));
    }
    linker.args(flags.llvm.iter().map(|option| concat("--mllvm=", option)));
}
