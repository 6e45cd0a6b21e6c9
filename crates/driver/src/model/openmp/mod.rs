//! OpenMP.

pub(super) mod names;

use std::ffi::OsString;
use std::path::Path;

use gantry_abi::indirect;
use gantry_cmdline::concat;
use gantry_diag::{Result, error};
use gantry_formats::bitcode::assembly_module;
use gantry_jobs::{Command, write_output};
use gantry_target::{Family, Model, Triple};

use super::quietly;
use crate::args::Goal;
use crate::chores::Chore;
use crate::devices::{self, Devices};
use crate::options::Opt;
use crate::passes::{EMBED, Edit, GPU_BINARY, HOST_IR, Passes, Side, Step, Tool};
use crate::unit::Unit;

pub(super) const THUNK: Chore =
    Chore { name: "write-thunk", verb: "write the thunk of indirect calls in", run: write_thunk };

pub(super) fn configure(unit: &Unit, devices: &Devices, clang: &mut Command) -> Result<Vec<Step>> {
    // A source that is preprocessed says for itself that it is OpenMP.
    clang.args(unit.line.switch(Opt::OpenMp).is_none().then_some("-fopenmp"));
    // Has the host pass name each construct's place and items, as it does under `-g`. The runtime's
    // errors need them, and so does a strided `target update`, whose steps clang passes in no other
    // way. Asking for remarks from no pass does that, and adds no debug information.
    clang.args(quietly(&["-Xarch_host", "-Rpass-missed=^$"]));
    let triples = name_devices(devices, clang);
    let is_served = |it: &&Triple| it.processor() == "x86_64" && !it.is_windows();
    let Some(triple) = triples.iter().find(is_served).filter(|_| unit.goal >= Goal::Assembly)
    else {
        return Ok(Vec::new());
    };

    // The indirect calls of x86-64 device code go through the runtime's thunk.
    let thunk = unit.intermediate(&Side::Host, "thunk.bc")?;
    let words = ["-target-feature", indirect::FEATURE, "-mlink-bitcode-file"].map(OsString::from);
    for word in words.into_iter().chain([thunk.clone().into()]) {
        clang.args(quietly(&[
            concat("-Xopenmp-target=", triple.as_str()),
            concat("-Xclang=", word),
        ]));
    }
    Ok(vec![THUNK.step(&Side::Host, &thunk, [""; 0])?])
}

/// Names the devices as clang would have them, and returns the triples that this takes. Clang gives
/// a plain `--offload-arch` to every triple, so among several each GPU goes under its own.
fn name_devices(devices: &Devices, clang: &mut Command) -> Vec<Triple> {
    let mut triples = devices.triples.clone();
    let is_by_triple = devices.has_cpu() || !triples.is_empty();
    for name in &devices.names {
        let option = format!("--offload-arch={name}");
        let Some(target) = devices::target(name).filter(|_| is_by_triple) else {
            clang.arg(option);
            continue;
        };
        let triple = triples.iter().find(|it| it.links_with(&target.triple)).cloned();
        triples.extend(triple.is_none().then(|| target.triple.clone()));
        if target.family() != Family::Cpu {
            clang.args(quietly(&[
                format!("-Xopenmp-target={}", triple.unwrap_or(target.triple)),
                option,
            ]));
        }
    }
    let list: Vec<_> = triples.iter().map(Triple::as_str).collect();
    clang.args(is_by_triple.then(|| format!("-fopenmp-targets={}", list.join(","))));
    triples
}

fn write_thunk(output: &Path, _: &[OsString]) -> Result<()> {
    write_output(output, |file| {
        file.write_all(&assembly_module(indirect::DATA_LAYOUT, indirect::THUNK))
    })
}

/// Stops each front end at IR, so that its kernels can be [renamed](names) before they are compiled:
///
/// ```text
/// host front end ─┬─────────────────────────────────────► rename ─────────────► back end
///                 └► list ─► device front end ─► rename ─► back end ─► pack ──────┘
/// ```
pub(super) fn amend(passes: &mut Passes, unit: &Unit) -> Result<()> {
    let Some(host) = passes.host_front_end() else { return Ok(()) };
    let (host_text, regions) =
        (unit.intermediate(&Side::Host, "raw.ll")?, unit.intermediate(&Side::Host, "regions.bc")?);
    let host_ir = passes.steps[host].product().to_owned();
    let is_consumed =
        passes.steps[host + 1..].iter().any(|step| step.command.value(HOST_IR).is_some());
    let rename = |side: &Side, text: &Path| {
        let renamed = unit.intermediate(side, "named.ll")?;
        names::RENAME.step(side, &renamed, [text, &host_text])
    };

    for mut step in std::mem::take(&mut passes.steps) {
        match (step.tool, &step.side) {
            (Tool::FrontEnd, Side::Host) if is_consumed => {
                stop_at_text(&mut step, &host_text);
                passes.steps.extend([step, names::LIST.step(&Side::Host, &regions, [&host_text])?]);
            }
            (Tool::FrontEnd, Side::Host | Side::Device(Model::OpenMp, _)) => {
                let is_host = step.side == Side::Host;
                let text = if is_host {
                    host_text.clone()
                } else {
                    unit.intermediate(&step.side, "raw.ll")?
                };
                let (renaming, mut back_end) = (rename(&step.side, &text)?, step.clone());
                start_from_text(&mut back_end, renaming.product());
                stop_at_text(&mut step, &text);
                if !is_host {
                    step.command.set_value(HOST_IR, &regions);
                }
                passes.steps.extend([step, renaming, back_end]);
            }
            (Tool::BackEnd, Side::Host) if step.command.input() == host_ir => {
                let renaming = rename(&Side::Host, &host_text)?;
                start_from_text(&mut step, renaming.product());
                passes.steps.extend([renaming, step]);
            }
            _ => passes.steps.push(step),
        }
    }
    Ok(())
}

fn stop_at_text(step: &mut Step, text: &Path) {
    step.stop_at_ir("-emit-llvm", text);
    step.command.remove(&["-emit-llvm-uselists"]);
    if step.command.value("-debug-info-kind=").is_none() {
        // The places that are kept for remarks would put the directory in bitcode.
        step.command.set_value("-fdebug-compilation-dir=", ".");
    }
}

fn start_from_text(step: &mut Step, text: &Path) {
    step.start_from_ir(text);
    step.command.strip(&[HOST_IR]);
    // IR in text cannot be read without its names.
    step.command.remove(&["-discard-value-names"]);
}

/// One plan for a CUDA file with `target` regions, from its plan as C++ with OpenMP and its plan as
/// CUDA. The host's text, and the CPU device's, are then read as CUDA's host pass reads it.
pub(super) fn share_file(mut openmp: Passes, mut cuda: Passes, unit: &Unit) -> Result<Passes> {
    if let Some(gpu) =
        openmp.steps.iter().filter_map(|it| it.side.target()).find(|it| it.family() != Family::Cpu)
    {
        let error = error!(
            "{}: clang cannot compile OpenMP for {gpu} in a CUDA file",
            unit.source.path.display()
        );
        return Err(
            error.help("move the target regions to a C++ file, or offload them only to the CPU")
        );
    }
    let Some(mut host) =
        cuda.host_front_end().map(|at| cuda.steps.split_off(at).swap_remove(0).command)
    else {
        return Ok(cuda);
    };
    let embedded = host.take(EMBED);
    for step in &mut openmp.steps {
        let command = &mut step.command;
        if matches!(step.tool, Tool::FrontEnd) {
            for option in
                ["-aux-triple", "-internal-isystem", "-internal-externc-isystem", "-include"]
            {
                command.take(option);
                command.add(host.values(option).flat_map(|value| [option.as_ref(), value]));
            }
            let is_cudas = |arg: &&OsString| {
                let starts =
                    ["-target-sdk-version=", "-fcuda-allow", "-D__CUDA_", "-cuid=", "-fgpu-"];
                starts.iter().any(|it| arg.as_encoded_bytes().starts_with(it.as_bytes()))
            };
            command.add(host.args.iter().filter(is_cudas));
            let at = command.args.len() - 2;
            command.args[at] = host.language().to_owned();
        }
        if step.side == Side::Host && matches!(step.tool, Tool::FrontEnd | Tool::BackEnd) {
            command.add(host.has("--offload-new-driver").then_some("--offload-new-driver"));
            match step.tool {
                Tool::FrontEnd => command.add(host.take(GPU_BINARY)),
                _ => command.add(&embedded),
            }
        }
    }
    cuda.steps.extend(openmp.steps);
    Ok(cuda)
}
