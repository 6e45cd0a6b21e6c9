//! Which models a source is compiled in, and for which devices.
//!
//! Clang takes one model for a whole command, and every architecture for that. Here each source has
//! its own, and takes from the list what it can run on.

use std::ffi::OsString;

use gantry_cmdline::{OsStrExt, concat};
use gantry_diag::{Error, Result, bail, error};
use gantry_target::{Arch, Family, Model, Models, Target, Triple};

use crate::args::{Arg, CommandLine, Role};
use crate::options::{Offload, Opt};
use crate::passes::Side;
use crate::sdk;
use crate::source::{Language, Source};

/// The name of the CPU device.
pub(crate) const CPU: &str = "cpu";
/// This machine's GPUs, which clang looks up.
pub(crate) const NATIVE: &str = "native";

/// The names to suggest. Which ones are valid is for clang to say.
const FAMILIAR: &str = "cpu native amdgcnspirv
    sm_50 sm_52 sm_53 sm_60 sm_61 sm_62 sm_70 sm_72 sm_75 sm_80 sm_86 sm_87 sm_89 sm_90 sm_90a sm_100
    sm_100a sm_101 sm_103 sm_110 sm_120 sm_120a sm_121
    gfx803 gfx900 gfx902 gfx904 gfx906 gfx908 gfx909 gfx90a gfx90c gfx942 gfx950 gfx1010 gfx1011 gfx1012
    gfx1030 gfx1031 gfx1032 gfx1034 gfx1035 gfx1036 gfx1100 gfx1101 gfx1102 gfx1103 gfx1150 gfx1151
    gfx1200 gfx1201 gfx9-generic gfx10-1-generic gfx10-3-generic gfx11-generic gfx12-generic";

/// What one model of one source is compiled for. With neither list, clang's default.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub(crate) struct Devices {
    /// As `--offload-arch` takes them.
    pub names: Vec<String>,
    pub triples: Vec<Triple>,
}

pub(crate) fn from_environment() -> Option<OsString> {
    std::env::var_os("GANTRY_ARCH").filter(|it| !it.is_empty())
}

/// Puts `GANTRY_ARCH` in place of the devices that a command names, or would default to.
pub(crate) fn apply_environment(args: &mut Vec<Arg>) {
    let Some(value) = from_environment() else { return };
    let count = args.len();
    args.retain(|arg| match arg.role {
        Role::Option(Opt::Offload(Offload::ForDevice)) => arch_for_device(arg).is_none(),
        _ => !names_devices(arg),
    });
    let is_gpu_source = |arg: &Arg| matches!(&arg.role, Role::Source(it) if it.is_for_gpu());
    if args.len() < count || args.iter().any(|it| is_gpu_source(it) || sdk::names_runtime(it)) {
        let role = Role::Option(Opt::Offload(Offload::Arch(true)));
        args.push(Arg { role, words: vec![concat("--offload-arch=", &value)], value });
    }
}

pub(crate) fn names_devices(arg: &Arg) -> bool {
    use Offload::{Arch, OpenMpTriples, Triples};
    matches!(arg.role, Role::Option(Opt::Offload(Arch(_) | Triples | OpenMpTriples)))
}

/// The architecture that an `-Xopenmp-target` sets, if it sets one.
pub(crate) fn arch_for_device(arg: &Arg) -> Option<&str> {
    ["-march=", "--offload-arch="].iter().find_map(|it| arg.value.without_prefix(it))?.to_str()
}

/// The architectures that the command's options leave, in their order.
pub(crate) fn names(line: &CommandLine) -> Vec<String> {
    let mut names: Vec<String> = Vec::new();
    for arg in &line.args {
        let Role::Option(Opt::Offload(Offload::Arch(is_added))) = arg.role else { continue };
        for name in arg.value.to_string_lossy().split(',').filter(|name| !name.is_empty()) {
            let is_it = |other: &String| Arch::parse(other) == Arch::parse(name);
            match is_added {
                true if names.iter().any(is_it) => {}
                true => names.push(name.to_owned()),
                false => names.retain(|other| name != "all" && !is_it(other)),
            }
        }
    }
    names
}

/// The triples that the command's `option`s name.
pub(crate) fn triples(line: &CommandLine, option: Offload) -> Vec<Triple> {
    let mut triples = Vec::new();
    for arg in line.args.iter().filter(|arg| arg.is(Opt::Offload(option))) {
        for triple in arg.value.to_string_lossy().split(',').map(Triple::new) {
            triples.extend((!triples.contains(&triple)).then_some(triple));
        }
    }
    triples
}

/// The target that an architecture's name stands for.
pub(crate) fn target(name: &str) -> Option<Target> {
    let cpu = (name == CPU).then(|| Target { triple: Triple::host(), arch: Arch::Any });
    cpu.or_else(|| Target::from_gpu_name(name))
}

/// Fails on a name that is no architecture. With a triple, any of its processors may be one.
pub(crate) fn check_names(line: &CommandLine) -> Result<()> {
    let has_triples =
        [Offload::Triples, Offload::OpenMpTriples].map(|it| line.has(Opt::Offload(it)));
    match names(line).iter().find(|&name| name != NATIVE && target(name).is_none()) {
        Some(name) if !has_triples.contains(&true) => {
            Err(suggest(error!("unknown architecture '{name}'"), name))
        }
        _ => Ok(()),
    }
}

/// The error for an architecture that clang has refused with `words`, if that is what they say.
pub(crate) fn refused(line: &CommandLine, words: &str) -> Option<Error> {
    let sdks = [("'--cuda-path'", "CUDA toolkit"), ("'--rocm-path'", "ROCm")];
    let is_missing = |sdk: &(&str, &str)| words.contains("cannot find") && words.contains(sdk.0);
    unknown_name(line, words).or_else(|| {
        let error = error!("clang finds no {} for this GPU", sdks.into_iter().find(is_missing)?.1);
        Some(error.help("'gantry doctor' tells how to get it; GANTRY_ARCH=cpu builds with none"))
    })
}

fn unknown_name(line: &CommandLine, words: &str) -> Option<Error> {
    let is_unfamiliar = |name: &str| FAMILIAR.split_whitespace().all(|it| it != name);
    let name = names(line).into_iter().find(|name| is_unfamiliar(name) && words.contains(name))?;
    Some(suggest(error!("this clang does not know the architecture '{name}'"), &name))
}

fn suggest(error: Error, name: &str) -> Error {
    let (processor, features) = name.split_at(name.find(':').unwrap_or(name.len()));
    let typed = processor.to_lowercase().replace("compute_", "sm_");
    let shared = |it: &str| it.bytes().zip(typed.bytes()).take_while(|(a, b)| a == b).count();
    let distance = |it: &str| strsim::damerau_levenshtein(it, &typed);
    let nearest =
        FAMILIAR.split_whitespace().min_by_key(|it| (distance(it), usize::MAX - shared(it)));
    match nearest.filter(|it| distance(it) <= 3.min(it.len() - 2)) {
        Some(it) if it == processor => {
            error.help("AMD's features are :xnack and :sramecc, with + or -")
        }
        Some(it) => error.help(format_args!("did you mean '{it}{features}'?")),
        None => error.help("architectures are named like cpu, sm_90 and gfx942"),
    }
}

/// Whether the options ask for OpenMP's offloading beyond doubt. `-fopenmp --offload-arch=sm_80`
/// may be CUDA with OpenMP on the host.
pub(crate) fn asks_for_openmp(line: &CommandLine) -> bool {
    line.switch(Opt::OpenMp) == Some(true)
        && (line.has(Opt::Offload(Offload::OpenMpTriples))
            || names(line).iter().any(|it| it == CPU))
}

/// The models that `source` is compiled in.
pub(crate) fn models_of(source: &Source, line: &CommandLine) -> Models {
    if !source.sides.is_empty() {
        return source.sides.iter().filter_map(Side::model).collect();
    }
    let has_openmp = line.switch(Opt::OpenMp) == Some(true);
    let (own, offloads_openmp) = match source.language {
        Language::Compiled | Language::Fortran => (None, false),
        // Clang's front end has no `target` regions in HIP, and in CUDA has them only for a CPU.
        Language::Gpu(model) => {
            let triples = triples(line, Offload::OpenMpTriples);
            let is_possible = triples.iter().all(|it| it.family() == Family::Cpu);
            let is_asked = has_openmp && model == Model::Cuda && !triples.is_empty();
            (Some(model), is_asked && (is_possible || source.has_target_directive()))
        }
        Language::C | Language::Header => {
            let has_devices =
                || line.has(Opt::Offload(Offload::Triples)) || !names(line).is_empty();
            // Beside CUDA or HIP, the architectures are theirs unless the file shows otherwise.
            let is_host_code = || {
                (line.sources().any(Source::is_for_gpu) || line.has(Opt::Offload(Offload::HipLink)))
                    && !source.has_target_directive()
            };
            (None, asks_for_openmp(line) || has_openmp && has_devices() && !is_host_code())
        }
    };
    own.into_iter().chain(offloads_openmp.then_some(Model::OpenMp)).collect()
}

impl Devices {
    /// The command's devices for `source` in `model`.
    pub fn choose(model: Model, source: &Source, line: &CommandLine) -> Result<Self> {
        let is_own_model = model != Model::OpenMp || !source.is_for_gpu();
        let mut devices = Self { names: names(line), triples: Vec::new() };
        if model == Model::OpenMp {
            devices.triples = triples(line, Offload::OpenMpTriples);
        }
        if is_own_model {
            devices.triples.extend(triples(line, Offload::Triples));
        }
        if devices == Self::default() || model == Model::OpenMp && !is_own_model {
            devices.names.clear();
            source.sides.iter().for_each(|side| devices.add(model, side));
        }

        let all = devices.names.join(", ");
        let has_gpu_source = line.sources().any(Source::is_for_gpu);
        let suits = |family| match model {
            Model::Cuda => matches!(family, Family::Cpu | Family::Nvidia),
            Model::Hip => family != Family::Nvidia || !devices.triples.is_empty(),
            Model::OpenMp if has_gpu_source && !devices.triples.is_empty() => {
                family == Family::Cpu || devices.triples.iter().any(|it| it.family() == family)
            }
            Model::OpenMp => true,
        };
        let mut names = devices.names.clone();
        names.retain(|name| target(name).is_none_or(|it| suits(it.family())));
        if names.is_empty() && !all.is_empty() && model != Model::OpenMp {
            bail!("{}: {model} cannot be compiled for {all}", source.path.display());
        }
        Ok(Self { names, ..devices })
    }

    /// Adds the device of a preprocessed side.
    fn add(&mut self, wanted: Model, side: &Side) {
        match side {
            Side::Device(model, Target { triple, arch }) if *model == wanted => match arch {
                // Only OpenMP knows the CPU by its triple.
                Arch::Any if wanted != Model::OpenMp && triple.family() == Family::Cpu => {
                    self.names.push(CPU.into())
                }
                Arch::Any if !self.triples.contains(triple) => self.triples.push(triple.clone()),
                Arch::Any => {}
                arch => self.names.push(arch.to_string()),
            },
            _ => {}
        }
    }

    pub fn has_cpu(&self) -> bool {
        self.names.iter().any(|name| name == CPU)
    }

    /// The options that name the devices, for a model that has one triple.
    pub fn options(&self) -> Vec<String> {
        let triples: Vec<_> = self.triples.iter().map(Triple::as_str).collect();
        let triples = (!triples.is_empty()).then(|| format!("--offload={}", triples.join(",")));
        self.names.iter().map(|name| format!("--offload-arch={name}")).chain(triples).collect()
    }
}
