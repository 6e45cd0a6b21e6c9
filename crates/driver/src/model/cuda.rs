//! CUDA.

use gantry_cmdline::{OsStrExt, concat};
use gantry_diag::Result;
use gantry_jobs::Command;
use gantry_link::PtxChoice;
use gantry_toolchain::Cuda;

use crate::args::{Arg, CommandLine, Role};
use crate::devices::Devices;
use crate::options::{Offload, Opt};
use crate::passes::{Edit, Passes};
use crate::unit::Unit;

pub(super) const DEFAULT_STREAM: &str = "-fgpu-default-stream=";

pub(super) fn configure(unit: &Unit, devices: &Devices, clang: &mut Command) {
    let line = unit.line;
    super::configure_gpus(unit, devices, clang);
    if let Some(root) =
        Cuda::named_by_environment().filter(|_| !line.has(Opt::Offload(Offload::CudaPath)))
    {
        clang.arg(concat("--cuda-path=", root));
    }
    match line.is_relocatable() {
        true => relocatable(line, clang),
        false => whole_program(line, clang),
    }
}

pub(super) fn amend(passes: &mut Passes, unit: &Unit) -> Result<()> {
    super::unit_id::assign(passes, unit)
}

/// A default stream for each thread takes a macro for the API's calls, and an option of the front
/// end for launches. Clang's driver passes that on only for HIP. Here either brings the other.
pub(super) fn choose_default_stream(passes: &mut Passes, unit: &Unit) {
    const MACRO: &str = "CUDA_API_PER_THREAD_DEFAULT_STREAM";
    let chosen =
        unit.line.words(|_| true).filter_map(|it| it.without_prefix(DEFAULT_STREAM)).last();
    for step in passes.front_ends() {
        let has_macro = step.command.values("-D").any(|it| it.without_prefix(MACRO).is_some());
        if has_macro || chosen.is_some_and(|it| it == "per-thread") {
            step.command.set_value(DEFAULT_STREAM, "per-thread");
            step.command.add((!has_macro).then(|| concat("-D", MACRO)));
        }
    }
}

/// The object gets its finished fatbin. As with nvcc, that has PTX for GPUs yet to come.
fn whole_program(line: &CommandLine, clang: &mut Command) {
    let mut options = vec!["--cuda-include-ptx=all"];
    if line.switch(|on| Opt::Offload(Offload::Compress(on))) == Some(true) {
        // As at a link, a level means zstd. NVIDIA's tool has only two.
        let level = line.last(Opt::Offload(Offload::CompressionLevel));
        let mode = level.map(|level| match level.to_str().and_then(|it| it.parse::<i32>().ok()) {
            Some(10..) => "--compress-mode=size",
            _ => "--compress-mode=balance",
        });
        let words = ["--compress-all"].into_iter().chain(mode);
        options.extend(words.flat_map(|word| ["-Xcuda-fatbinary", word]));
    }
    clang.args(super::quietly(&options));
}

/// A fatbin's PTX must be the whole program, which only LTO can make. So a file that asks for PTX
/// is compiled to bitcode, and its images carry the request to the link.
pub(super) fn relocatable(line: &CommandLine, clang: &mut Command) {
    let choices = ptx_choices(line);
    if choices.iter().any(|choice| choice.include) {
        let request = format!("{}={}", PtxChoice::KEY, PtxChoice::encode(&choices));
        clang.env.push((gantry_pack::PACK_KEYS_VARIABLE, request.into()));
        clang.args(super::quietly(&["-foffload-lto"]));
    }
}

pub(crate) fn ptx_choices(line: &CommandLine) -> Vec<PtxChoice> {
    let choice = |arg: &Arg| match arg.role {
        Role::Option(Opt::Offload(Offload::Ptx(include))) => {
            Some(PtxChoice::new(&arg.value.to_string_lossy(), include))
        }
        _ => None,
    };
    line.args.iter().filter_map(choice).collect()
}
