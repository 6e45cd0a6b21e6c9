//! CUDA and HIP for the CPU device.
//!
//! Clang's driver cannot plan this, but its front end can do it: the device pass is a host pass
//! with `-fcuda-is-device`, and gantry's headers. Both passes stop at unoptimised IR:
//!
//! ```text
//! device front end ─┬─ prepare ─┬─► lower ─► pack ─┐
//! host front end ───┘           └──────────────────┴─► host back end
//! ```
//!
//! With `-fgpu-rdc` the device's IR is packed as it is, and the link step lowers all of it at once.
//! There is one host pass, which always emits entries. Beside a GPU it has the vendor's headers.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use gantry_cmdline::{OsStrExt, concat};
use gantry_diag::{Result, bail, error};
use gantry_jobs::Command;
use gantry_target::{Arch, Family, Model, Target, Triple};

use super::{quietly, unit_id};
use crate::args::Goal;
use crate::devices::{CPU, Devices};
use crate::options::{Opt, Sides};
use crate::passes::{EMBED, Edit, Passes, Side, Step, Tool};
use crate::sdk;
use crate::unit::Unit;

/// Volta: the first with independent threads, and the last whose code seldom has inline PTX.
const CUDA_ARCH: &str = "-D__CUDA_ARCH__=700";

const MARK: &str = "-D__GANTRY_CPU__";

fn side(model: Model) -> Side {
    Side::Device(model, Target { triple: Triple::host(), arch: Arch::Any })
}

/// Asks for a host pass with gantry's headers, and none of an SDK that may be installed.
pub(super) fn configure(model: Model, clang: &mut Command) -> Result<()> {
    let headers = sdk::headers()?;
    let header =
        headers.join(if model == Model::Hip { "hip/hip_runtime.h" } else { "cuda_runtime.h" });
    let options = ["--offload-new-driver", "--offload-host-only", "-nogpuinc", "-nogpulib"];
    clang.args(quietly(&[&options[..], &["--cuda-path-ignore-env"]].concat()));
    // Without it, clang launches as CUDA did before 9.2.
    clang.args(quietly(&["-Xclang", "-target-sdk-version=12.0"]));
    clang.args(quietly(&[
        "-isystem".as_ref(),
        headers.as_os_str(),
        "-include".as_ref(),
        header.as_os_str(),
    ]));
    Ok(())
}

/// Fails if the unit is to have code for the CPU, which clang's driver would silently leave out.
pub(super) fn check_left_to_clang(unit: &Unit) -> Result<()> {
    if unit.goal < Goal::Assembly || unit.line.sides() == Sides::Host {
        return Ok(());
    }
    let option = unit.line.words(|arg| arg.is(Opt::NeedsClangsDriver)).next();
    let cause = option.map_or("a C++ module".into(), |it| format!("'{}'", it.display()));
    let source = unit.source.path.display();
    Err(error!("{source}: kernels cannot be compiled for '{CPU}' with {cause}")
        .note("that takes clang's own driver, which has no such device"))
}

/// The front ends of the host and of the CPU device, with the steps of any GPUs.
pub(super) fn ask(
    model: Model,
    unit: &Unit,
    devices: &Devices,
    language: Option<&str>,
) -> Result<Passes> {
    let mut clang = unit.clang()?;
    configure(model, &mut clang)?;
    unit.complete(&mut clang, language);
    clang.args(quietly(&["--offload-host-only", "-fgpu-rdc"]));
    let for_device = with_device_options(&clang, unit);

    let mut gpus = devices.clone();
    gpus.names.retain(|name| name != CPU);
    let has_gpus = gpus != Devices::default();
    let mut passes = match has_gpus {
        true => ask_with_gpus(model, unit, &gpus, language)?,
        false => ask_bare(model, unit, clang.clone())?,
    };
    if unit.line.sides() == Sides::Host {
        return Ok(passes);
    }
    let own = match for_device.args == clang.args && !has_gpus {
        true => passes.clone(),
        false => ask_bare(model, unit, for_device)?,
    };
    let Some(mut device) = own.host_front_end().map(|at| own.steps[at].clone()) else {
        return Ok(passes);
    };
    make_device_pass(&mut device, model);
    if let Some(host) = passes.host_front_end().filter(|_| has_gpus) {
        sdk::lend_vendors_headers(&passes.steps[host].command, &mut device.command);
    }
    if unit.line.sides() == Sides::Device {
        let has_output =
            unit.goal >= Goal::Assembly || unit.goal == Goal::Preprocess && unit.output.is_some();
        if has_output && has_gpus {
            bail!(
                "{}: the device side alone cannot be compiled for both '{CPU}' and a GPU",
                unit.source.path.display()
            );
        } else if unit.goal < Goal::Assembly {
            passes.steps.retain(|step| step.side != Side::Host);
        }
    } else if unit.goal == Goal::Preprocess {
        // As a copy of a host pass it has the command's output, which is for all sides together.
        device.redirect(&unit.intermediate(&device.side, "i")?);
    }
    passes.steps.insert(0, device);
    Ok(passes)
}

fn ask_with_gpus(
    model: Model,
    unit: &Unit,
    gpus: &Devices,
    language: Option<&str>,
) -> Result<Passes> {
    let mut clang = unit.clang()?;
    super::configure_for(model, unit, gpus, &mut clang)?;
    if model == Model::Cuda && !unit.line.is_relocatable() {
        super::cuda::relocatable(unit.line, &mut clang);
    }
    unit.complete(&mut clang, language);
    clang.args(quietly(&["--offload-new-driver", "-fgpu-rdc"]));
    Passes::ask(unit, model, clang)
}

fn ask_bare(model: Model, unit: &Unit, clang: Command) -> Result<Passes> {
    let mut passes = Passes::ask(unit, model, clang)?;
    passes.remarks.retain(|remark| !remark.contains("CUDA version"));
    for step in passes.front_ends() {
        sdk::put_vendors_behind(&mut step.command);
        step.command.add(
            unit.line
                .is_relocatable()
                .then_some("-D__CUDACC_RDC__")
                .filter(|_| model == Model::Cuda),
        );
    }
    Ok(passes)
}

/// The same question, with the options for devices in place of those for the host.
fn with_device_options(clang: &Command, unit: &Unit) -> Command {
    let mut clang = clang.clone();
    clang.take("-Xarch_host");
    let for_cpu = format!("-Xarch_{CPU}");
    let is_ours = |option: &OsStr| option == "-Xarch_device" || *option == *for_cpu;
    let options = unit.line.args.iter().filter(|arg| is_ours(&arg.words[0]));
    clang.args(options.map(|arg| &arg.value));
    clang
}

fn make_device_pass(step: &mut Step, model: Model) {
    step.side = side(model);
    let command = &mut step.command;
    command.remove(&[
        "-fopenmp",
        "-pic-is-pie",
        "-fmath-errno",
        "-fcoverage-mapping",
        "-flto-unit",
    ]);
    command.strip(&["-flto=", "-fprofile-instrument=", "-split-dwarf-file", "-split-dwarf-output"]);
    command.set_value("-aux-triple", Triple::host().as_str());
    command.set_value("-mrelocation-model", "pic");
    command.set_value("-pic-level", "2");
    command.add(["-fcuda-is-device", MARK]);
    if model == Model::Cuda {
        command.add(["-U__CUDA_ARCH__", CUDA_ARCH]);
    }
    // As with nvcc and hipcc, kernels are optimised unless the command shows a wish to debug them.
    let has_level = command.args.iter().any(|arg| arg.without_prefix("-O").is_some());
    let has_variables =
        command.value("-debug-info-kind=").is_some_and(|it| it.without_prefix("line-").is_none());
    command.add((!has_level && !has_variables).then_some("-O3"));
}

pub(super) fn is_planned(passes: &Passes, model: Model) -> bool {
    passes.steps.iter().any(|step| step.side == side(model))
}

/// Adds all that follows the front ends.
pub(super) fn amend(passes: &mut Passes, unit: &Unit, model: Model) -> Result<()> {
    if unit.models.contains(Model::OpenMp) {
        let error = error!(
            "{}: one file cannot have both kernels and target regions for '{CPU}'",
            unit.source.path.display()
        );
        return Err(error.help("move the target regions to a C++ file"));
    }
    let side = side(model);
    let private =
        (!unit.line.is_relocatable()).then(|| hold_back_gpus(passes, unit)).transpose()?;
    let device = passes.steps.iter().position(|step| step.is_front_end() && step.side == side);
    let (Some(device), Some(host)) = (device, passes.host_front_end()) else { return Ok(()) };
    let bitcode = |side: &Side, stage: &str| unit.intermediate(side, format!("{stage}.bc"));
    let files = [
        bitcode(&Side::Host, "raw")?,
        bitcode(&side, "raw")?,
        bitcode(&Side::Host, "prepared")?,
        bitcode(&side, "prepared")?,
    ];
    let [raw_host, raw_device, new_host, new_device] = &files;

    let mut back_end = passes.steps[host].clone();
    start_from_bitcode(&mut back_end, new_host);
    stop_at_bitcode(&mut passes.steps[host], raw_host);
    stop_at_bitcode(&mut passes.steps[device], raw_device);
    let remarks = back_end.command.args.iter().any(|arg| arg.without_prefix("-Rpass").is_some());
    let mut prepare = lowering("prepare", &Side::Host, unit)?;
    prepare.command.args(remarks.then_some("--remarks")).args(&files);
    prepare.outputs.extend([new_host.clone(), new_device.clone()]);
    let (gpu_files, gpu_steps) = private.unwrap_or_default();
    prepare.command.args(gpu_files.iter().flatten());
    prepare.outputs.extend(gpu_files.into_iter().map(|[_, new]| new));
    let mut steps = [vec![prepare], gpu_steps].concat();

    let is_alone = unit.line.sides() == Sides::Device;
    let mut code = new_device.clone();
    if is_alone || !unit.line.is_relocatable() {
        code =
            if is_alone { back_end.product().to_owned() } else { unit.intermediate(&side, "o")? };
        let mut lower = lowering("compile", &side, unit)?;
        lower.command.args((is_alone && unit.goal == Goal::Assembly).then_some("--emit-llvm"));
        lower.command.args([new_device, &code]);
        steps.push(Step { verb: "lower", outputs: vec![code.clone()], ..lower });
    }
    if !is_alone {
        let pack = pack(model, &code, unit)?;
        back_end.command.add([concat(EMBED, pack.product())]);
        steps.extend([pack, back_end]);
    }
    passes.steps.splice(host + 1..host + 1, steps);

    unit_id::assign(passes, unit)?;
    let id = passes.steps[device].command.value("-cuid=").unwrap_or_default().to_string_lossy();
    let private =
        (!unit.line.is_relocatable()).then(|| format!("--private={}", unit_id::digits(&id)));
    passes.steps[host + 1].command.args(private);
    Ok(())
}

/// A GPU's code is relocatable too, since it must fit the host's entries. Without `-fgpu-rdc` its
/// names must still be private, so its front end stops at IR like the others. Returns each one's IR
/// before and after `prepare`, and the steps that must now wait for that.
fn hold_back_gpus(passes: &mut Passes, unit: &Unit) -> Result<(Vec<[PathBuf; 2]>, Vec<Step>)> {
    let (mut files, mut later) = (Vec::new(), Vec::new());
    let rest = passes.steps.split_off(passes.host_front_end().unwrap_or(0));
    // What precedes every front end makes their inputs.
    let first = passes.steps.iter().position(Step::is_front_end).unwrap_or(passes.steps.len());
    for mut step in passes.steps.split_off(first) {
        if !step.is_front_end() {
            later.push(step);
            continue;
        } else if step.side.target().is_some_and(|it| it.family() != Family::Cpu) {
            let [raw, new] = ["raw.bc", "prepared.bc"].map(|it| unit.intermediate(&step.side, it));
            let (raw, new, mut back_end) = (raw?, new?, step.clone());
            start_from_bitcode(&mut back_end, &new);
            stop_at_bitcode(&mut step, &raw);
            later.push(back_end);
            files.push([raw, new]);
        }
        passes.steps.push(step);
    }
    passes.steps.extend(rest);
    Ok((files, later))
}

fn stop_at_bitcode(step: &mut Step, path: &Path) {
    step.stop_at_ir("-emit-llvm-bc", path);
}

/// The front end has linked the device's libraries already.
fn start_from_bitcode(step: &mut Step, path: &Path) {
    step.start_from_ir(path);
    step.command.strip(&["-mlink-builtin-bitcode"]);
}

/// A step of `gantry lower`, without its files.
fn lowering(verb: &'static str, side: &Side, unit: &Unit) -> Result<Step> {
    let library = unit.toolchain.llvm_library(unit.toolchain.llvm()?.major)?;
    let mut step = Step::own(verb, side, Tool::Leaf, "lower")?;
    step.command.arg(verb).arg(library).arg(concat("--name=", &unit.source.path));
    Ok(step)
}

fn pack(model: Model, code: &Path, unit: &Unit) -> Result<Step> {
    let package = unit.intermediate(&Side::Host, format!("{CPU}.out"))?;
    let keys = format!(",triple={},arch=,kind={}", Triple::host(), model.keyword());
    let mut step = Step::packager()?;
    step.command.arg("-o").arg(&package).arg(concat(concat("--image=file=", code), keys));
    step.outputs.push(package);
    Ok(step)
}
