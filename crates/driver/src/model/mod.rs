//! What each programming model asks of clang, and what it changes in clang's plan.
//!
//! A model has two functions. `configure` adds its defaults and devices to the question that clang
//! is asked, and `amend` edits the steps of the answer.

mod cpu;
mod cuda;
mod hip;
mod openmp;
mod ptxas;
mod unit_id;

use std::ffi::{OsStr, OsString};

use gantry_cmdline::{OsStrExt, concat};
use gantry_diag::{Result, error};
use gantry_jobs::Command;
use gantry_target::{Family, Model, Triple};
use gantry_toolchain::Kit;

pub(crate) use self::cuda::ptx_choices;
use crate::args::{Arg, Role};
use crate::chores::Chore;
use crate::devices::{CPU, Devices, NATIVE};
use crate::options::{Offload, Opt, Sides};
use crate::passes::{Passes, Step};
use crate::preprocessed;
use crate::unit::Unit;

pub(crate) const CHORES: &[Chore] = &[
    hip::BUNDLE,
    openmp::THUNK,
    openmp::names::LIST,
    openmp::names::RENAME,
    ptxas::FIX_DATES,
    unit_id::SEAL,
];

const NO_SDK: [&str; 4] = ["-nogpuinc", "-nocudainc", "--no-offload-inc", "-nogpulib"];

/// Adds the defaults and the devices of `model` to a compile, where the user's options will follow
/// and so override them. Returns the steps that make the files which they name.
///
/// This is for a source that is left to clang's driver. The others go through [`ask`].
pub(crate) fn configure(model: Model, unit: &Unit, clang: &mut Command) -> Result<Vec<Step>> {
    let devices = choose_devices(model, unit)?;
    if model != Model::OpenMp && devices.has_cpu() {
        cpu::check_left_to_clang(unit)?;
    }
    configure_for(model, unit, &devices, clang)
}

fn configure_for(
    model: Model,
    unit: &Unit,
    devices: &Devices,
    clang: &mut Command,
) -> Result<Vec<Step>> {
    match model {
        Model::OpenMp => return openmp::configure(unit, devices, clang),
        _ if devices.has_cpu() => cpu::configure(model, clang)?,
        Model::Cuda => cuda::configure(unit, devices, clang),
        Model::Hip => hip::configure(unit, devices, clang),
    }
    Ok(Vec::new())
}

/// CUDA or HIP with no architecture is for this machine: its GPUs, or else its CPU. A command that
/// says where an SDK is, or that it has none, gets clang's default.
fn choose_devices(model: Model, unit: &Unit) -> Result<Devices> {
    let (line, mut devices) = (unit.line, Devices::choose(model, &unit.source, unit.line)?);
    let speaks_of_sdk =
        [Offload::CudaPath, Offload::LinkStep].iter().any(|&it| line.has(Opt::Offload(it)))
            || line.words(|_| true).any(|word| NO_SDK.iter().any(|it| word == it));
    if model != Model::OpenMp && devices == Devices::default() && !speaks_of_sdk {
        let family = if model == Model::Cuda { Family::Nvidia } else { Family::Amd };
        let has_gpu = gantry_toolchain::gpus().iter().any(|gpu| gpu.family == family);
        devices
            .names
            .extend(has_gpu.then_some(NATIVE).or(Kit::get().map(|_| CPU)).map(String::from));
    }
    Ok(devices)
}

/// Clang's steps for the unit.
pub(crate) fn ask(unit: &Unit) -> Result<Passes> {
    let ask = |model, language: Option<&str>| {
        let (devices, language) =
            (choose_devices(model, unit)?, language.or(preprocessed::original_language(unit)));
        let mut passes = match model != Model::OpenMp && devices.has_cpu() {
            true => cpu::ask(model, unit, &devices, language)?,
            false => ask_clang(model, unit, &devices, language)?,
        };
        if model == Model::Cuda {
            cuda::choose_default_stream(&mut passes, unit);
        }
        Ok(passes)
    };
    match unit.models.iter().collect::<Vec<_>>()[..] {
        [model] => ask(model, None),
        // Clang's front end can do what its driver cannot plan.
        [Model::OpenMp, model] => {
            openmp::share_file(ask(Model::OpenMp, Some("c++"))?, ask(model, None)?, unit)
        }
        _ => Err(error!("{}: it has sides of both CUDA and HIP", unit.source.path.display())),
    }
}

fn ask_clang(
    model: Model,
    unit: &Unit,
    devices: &Devices,
    language: Option<&str>,
) -> Result<Passes> {
    let mut clang = unit.clang()?;
    let preparations = configure_for(model, unit, devices, &mut clang)?;
    unit.complete(&mut clang, language);
    let mut passes = Passes::ask(unit, model, clang)?;
    passes.steps.splice(..0, preparations);
    Ok(passes)
}

/// Applies each model's rules to steps that end in code.
pub(crate) fn amend(passes: &mut Passes, unit: &Unit) -> Result<()> {
    // OpenMP parts front ends from back ends, and the others have something to say to both.
    unit.models.iter().try_for_each(|model| match model {
        Model::OpenMp => openmp::amend(passes, unit),
        _ if cpu::is_planned(passes, model) => cpu::amend(passes, unit, model),
        Model::Cuda => cuda::amend(passes, unit),
        Model::Hip => hip::amend(passes, unit),
    })?;
    ptxas::amend(passes, unit)
}

/// Whether `arg` asks for what the unit gets anyway, and clang would refuse it.
pub(crate) fn is_moot(arg: &Arg, unit: &Unit) -> bool {
    // Without `-fgpu-rdc`, a CUDA file is a whole program already.
    arg.is(Opt::Offload(Offload::Lto))
        && unit.models.contains(Model::Cuda)
        && !unit.line.is_relocatable()
}

/// The words of `arg` for a compile. Clang calls some options unused in a compile with
/// `-fgpu-rdc`, or for one model, although gantry acts on them.
pub(crate) fn compile_words(arg: &Arg) -> Vec<OsString> {
    use Offload::{Compress, CompressionLevel, Ptx};
    match arg.role {
        Role::Option(Opt::Offload(Ptx(_) | Compress(_) | CompressionLevel)) => quietly(&arg.words),
        _ if arg.words[0].without_prefix(cuda::DEFAULT_STREAM).is_some() => quietly(&arg.words),
        _ if arg.words[0] == *format!("-Xarch_{CPU}") => {
            quietly(&[&concat("-Xopenmp-target=", Triple::host().as_str()), &arg.value])
        }
        _ => arg.words.clone(),
    }
}

/// What CUDA and HIP ask alike.
fn configure_gpus(unit: &Unit, devices: &Devices, clang: &mut Command) {
    let line = unit.line;
    // The unified scheme, in which device code travels in an ordinary object. A compile of the
    // device side alone has no such object, and keeps the output that clang gives it.
    if !line.has(Opt::Offload(Offload::Driver)) && line.sides() != Sides::Device {
        clang.arg("--offload-new-driver");
    }
    clang.args(devices.options());
}

/// `options`, kept from clang's warning that they are unused.
pub(crate) fn quietly(options: &[impl AsRef<OsStr>]) -> Vec<OsString> {
    let [start, end] = ["--start-no-unused-arguments", "--end-no-unused-arguments"].map(OsStr::new);
    [start]
        .into_iter()
        .chain(options.iter().map(AsRef::as_ref))
        .chain([end])
        .map(OsString::from)
        .collect()
}
