//! HIP.

use std::ffi::OsString;
use std::path::Path;

use gantry_diag::{Result, bail};
use gantry_formats::{Compression, Method, bundle};
use gantry_jobs::{Command, write_output};
use gantry_link::{Dialect, Invocation};
use gantry_target::{Family, Target, Triple};
use gantry_toolchain::device::{self, DeviceFlags};

use crate::chores::{Chore, read};
use crate::devices::Devices;
use crate::options::{Offload, Opt, Sides};
use crate::passes::{Passes, Side, Step, Tool};
use crate::unit::Unit;

pub(super) const BUNDLE: Chore =
    Chore { name: "bundle-hip", verb: "bundle the device code of", run: write_bundle };

const UNCOMPRESSED: &str = "uncompressed";

pub(super) fn configure(unit: &Unit, devices: &Devices, clang: &mut Command) {
    super::configure_gpus(unit, devices, clang);
    // Device code alone is a plain file, unless several architectures must share one.
    let can_be_plain = devices.names.len() <= 1 || unit.output.is_none();
    let is_chosen = unit.line.has(Opt::Offload(Offload::BundleOutput));
    if unit.line.sides() == Sides::Device && can_be_plain && !is_chosen {
        clang.args(super::quietly(&["--no-gpu-bundle-output"]));
    }
}

pub(super) fn amend(passes: &mut Passes, unit: &Unit) -> Result<()> {
    link_each_architecture(passes, unit)?;
    super::unit_id::assign(passes, unit)
}

/// Without `-fgpu-rdc`, clang packs the architectures' bitcode for its link step, which then links
/// them in turn. Here each goes straight to a link of its own, unless it needs more than its file.
fn link_each_architecture(passes: &mut Passes, unit: &Unit) -> Result<()> {
    let Some(at) = passes.steps.iter().position(|step| matches!(step.tool, Tool::DeviceLink))
    else {
        return Ok(());
    };
    let (link_step, mut invocation) = (&passes.steps[at], Invocation::default());
    invocation.absorb(link_step.command.args[1..].to_vec(), Dialect::Wrapper)?;
    let options = &invocation.options;
    let flags = DeviceFlags::select(&options.flags, &Triple::new(Triple::AMDGCN))?;
    let is_amd = |step: &Step| step.side.target().is_some_and(|it| it.family() == Family::Amd);
    if !flags.libraries.is_empty()
        || !flags.ignored.is_empty()
        || !passes.device_products().all(is_amd)
    {
        return Ok(());
    }

    let level = options.compression_level.map(|level| level.to_string()).unwrap_or_default();
    let mut args = vec![OsString::from(if options.compress { &level } else { UNCOMPRESSED })];
    let mut steps = Vec::new();
    for code in passes.device_products() {
        let Some(target) = code.side.target() else { continue };
        let image = unit.intermediate(&code.side, "hsaco")?;
        let linker =
            device::link_one_file(target, (code.product(), &image), &flags, unit.toolchain)?;
        args.extend([target.arch.to_string().into(), image.clone().into()]);
        let step = Step::new("link", &code.side, Tool::Leaf, linker);
        steps.push(Step { outputs: vec![image], refusal: flags.refusal(), ..step });
    }
    steps.push(BUNDLE.step(&Side::Host, link_step.product(), args)?);
    let packager = passes.steps[..at].iter().rposition(|step| link_step.names(step.product()));
    passes.steps.splice(at..=at, steps);
    if let Some(at) = packager {
        passes.steps.remove(at);
    }
    Ok(())
}

/// Takes the level of compression, then each architecture and its code object.
fn write_bundle(output: &Path, args: &[OsString]) -> Result<()> {
    let [level, images @ ..] = args else { bail!("expected a level of compression") };
    let compression = (level != UNCOMPRESSED)
        .then(|| Compression { method: Method::Zstd, level: level.to_string_lossy().parse().ok() });
    let open = |[arch, path]: &[OsString; 2]| {
        Ok((Target::new(Triple::AMDGCN, &arch.to_string_lossy()), read(path)?))
    };
    let images = images.as_chunks().0.iter().map(open).collect::<Result<Vec<_>>>()?;
    let images: Vec<_> = images.iter().map(|(target, bytes)| (target, &bytes[..])).collect();
    write_output(output, |file| bundle::write_hip(&images, compression, file))
}
