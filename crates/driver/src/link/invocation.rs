//! The options of a compiler's command that concern the link step.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use gantry_cmdline::OsStrExt;
use gantry_diag::{Result, bail};
use gantry_link::{Dialect, Invocation};
use gantry_target::{Model, Target, Triple};
use gantry_toolchain::device::{FlagKind, ScopedFlag};

use crate::args::{Arg, CommandLine, Goal, Role};
use crate::options::{Offload, Opt};
use crate::{devices, model};

/// HIP's device links cut code generation into this many parts, as clang's do.
const HIP_PARTITIONS: &str = "-flto-partitions=8";

/// What the command asks of the link step, but for the host's line, which only clang can tell.
pub(crate) fn invocation(line: &CommandLine) -> Result<Invocation> {
    let mut invocation = Invocation::default();
    (invocation.options.add_runtimes, invocation.options.add_run_paths) = (true, true);
    let (mut own_words, mut linker_words) = (Vec::new(), Vec::new());
    for arg in &line.args {
        match arg.role {
            Role::Option(
                Opt::Gantry
                | Opt::Offload(Offload::CudaPath | Offload::LinkStep | Offload::CompressionLevel),
            ) => {
                own_words.extend_from_slice(&arg.words);
            }
            Role::Option(Opt::LinkerList) => {
                linker_words.extend(arg.value.split_at_each(b',').map(OsString::from))
            }
            Role::Option(Opt::LinkerWord) => linker_words.push(arg.value.clone()),
            _ => {}
        }
    }
    invocation.absorb(own_words, Dialect::Wrapper)?;
    if let Some(unknown) = invocation.host_args.first() {
        bail!("unknown option '{}'", unknown.display());
    }
    line.args.iter().for_each(|arg| apply(arg, line, &mut invocation));
    if line.goal == Goal::Link {
        describe_devices(line, &mut invocation);
        invocation.absorb(linker_words, Dialect::Linker)?;
    }
    Ok(invocation)
}

fn describe_devices(line: &CommandLine, invocation: &mut Invocation) {
    let options = &mut invocation.options;
    options.ptx = model::ptx_choices(line);
    options.requested.extend(devices::names(line).iter().filter_map(|name| devices::target(name)));
    options
        .runtimes_wanted
        .extend(line.sources().flat_map(|it| devices::models_of(it, line).iter()));
    options.runtimes_wanted.extend(devices::asks_for_openmp(line).then_some(Model::OpenMp));
    options.runtimes_wanted.extend(line.has(Opt::Offload(Offload::HipLink)).then_some(Model::Hip));
    let triple = Some(Triple::new(Triple::AMDGCN));
    options
        .flags
        .insert(0, ScopedFlag { kind: FlagKind::Compiler, triple, word: HIP_PARTITIONS.into() });
}

fn apply(arg: &Arg, line: &CommandLine, invocation: &mut Invocation) {
    let Role::Option(option) = arg.role else { return };
    let Invocation { options, settings, .. } = invocation;
    let named = || arg.value.to_str().unwrap_or_default().split(',').filter_map(Target::from_name);
    let mut pass = |kind, triple: Option<Triple>, words: &[OsString]| {
        options.flags.extend(words.iter().map(|word| ScopedFlag {
            kind,
            triple: triple.clone(),
            word: word.clone(),
        }));
    };
    match option {
        Opt::Codegen | Opt::Offload(Offload::Ptxas | Offload::SpirvRoute) => {
            pass(FlagKind::Compiler, None, &arg.words)
        }
        Opt::Offload(Offload::DeviceLinker) => {
            pass(FlagKind::Linker, scope(&arg.words[0], "-Xoffload-linker-"), &arg.words[1..])
        }
        Opt::Offload(Offload::ForDevice) => {
            let triple = scope(&arg.words[0], "-Xopenmp-target=");
            match devices::arch_for_device(arg) {
                Some(arch) => options.requested.extend(Target::from_gpu_name(arch)),
                None if arg.value.without_prefix("-O").is_some() => {
                    pass(FlagKind::Compiler, triple, &arg.words[1..])
                }
                None => {}
            }
        }
        Opt::Offload(Offload::Triples | Offload::OpenMpTriples) => {
            options.requested.extend(named())
        }
        Opt::Offload(Offload::Compress(on)) => options.compress = on,
        Opt::Offload(Offload::Jit) => options.just_in_time = true,
        Opt::Offload(Offload::NoRuntime) => options.add_runtimes = false,
        Opt::NoRunPath => options.add_run_paths = false,
        Opt::Verbose => settings.verbose = true,
        Opt::PrintJobs => settings.dry_run = true,
        Opt::SaveTemps => {
            let beside_output = line.last(Opt::Output).filter(|_| arg.value == "obj");
            settings.save_temps =
                Some(Path::new(beside_output.unwrap_or_default()).with_file_name(""));
        }
        _ => {}
    }
}

/// The triple that follows `prefix` in an option's name.
fn scope(option: &OsStr, prefix: &str) -> Option<Triple> {
    option.without_prefix(prefix)?.to_str().map(Triple::new)
}
