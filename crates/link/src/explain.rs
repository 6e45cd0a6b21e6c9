//! A failed device link, in the user's terms: their files and names, and what to do.
//!
//! Undefined symbols wait for the linker's verdict, since a reference in code that LTO drops does
//! no harm, and a device's driver supplies symbols of its own.

use foldhash::HashMap;
use gantry_container::Code;
use gantry_diag::{Error, Errors, Result, demangle, error, list};
use gantry_jobs::Report;
use gantry_target::{Family, Model};
use gantry_toolchain::device::failure::{self, VersionConflict};

use crate::catalog::{Catalog, DeviceCode, is_defined, is_needed};
use crate::images::Image;
use crate::line::OutputKind;
use crate::{Link, register};

/// Fails with a better error than the tool's, if its `report` shows a failure that has one.
pub(crate) fn failure(
    link: &Link,
    catalog: &Catalog,
    image: &Image,
    report: &Report,
) -> Result<()> {
    if report.status.success() {
        return Ok(());
    }
    match failure::version_conflict(report).and_then(|it| conflict(link, image, it)) {
        Some(error) => Err(error),
        None => undefined(link, catalog, image, &failure::undefined_symbols(report)),
    }
}

fn conflict(link: &Link, image: &Image, conflict: VersionConflict) -> Option<Error> {
    let VersionConflict { input, versions: [its, theirs] } = conflict;
    let first = image.parts.iter().find(|part| part.image.code == Code::Bitcode)?;
    let [file, other] = [image.parts.get(input)?, first].map(|part| link.inputs.name(part.unit));
    let error = error!("{file} and {other} cannot be linked together for {}", image.target)
        .note(format_args!("the first has code object version {its}, and the second {theirs}"))
        .help(format_args!("compile both with -mcode-object-version={}", its.min(theirs)));
    Some(error)
}

/// The error for `names` being undefined, if there are any.
pub(crate) fn undefined(
    link: &Link,
    catalog: &Catalog,
    image: &Image,
    names: &[&[u8]],
) -> Result<()> {
    let mut referrers: HashMap<&[u8], Vec<_>> =
        names.iter().map(|&name| (name, Vec::new())).collect();
    for part in &image.parts {
        for name in part.needs()? {
            referrers
                .get_mut(name)
                .into_iter()
                .for_each(|files| files.push(link.inputs.name(part.unit)));
        }
    }
    let mut errors = Errors::default();
    for &name in names.iter().take(Errors::SHOWN + 1) {
        let files = &referrers[name];
        let target = &image.target;
        let mut error =
            Error::new(format_args!("undefined device symbol '{}' for {target}", demangle(name)));
        error = match files.split_at_checked(3) {
            Some((first, rest)) if !rest.is_empty() => {
                error.note(format_args!("referenced by {}, among {}", list(first), files.len()))
            }
            _ if files.is_empty() => error,
            _ => error.note(format_args!("referenced by {}", list(files))),
        };
        if link.line.output_kind == OutputKind::Relocatable {
            error =
                error.note("-r links device code completely; the linker's own `ld -r` only merges");
        }
        errors.push(explain_absence(link, catalog, image, name, error));
    }
    errors.finish()
}

/// Adds where the symbol is defined, if that is for the wrong side or architecture.
fn explain_absence(
    link: &Link,
    catalog: &Catalog,
    image: &Image,
    name: &[u8],
    error: Error,
) -> Error {
    let is_split = |code: &&DeviceCode| {
        let mut suffixes =
            code.definitions().into_iter().flatten().filter_map(|it| it.name.strip_prefix(name));
        suffixes.any(|it| it.starts_with(b".static.") || it.starts_with(b"__static__"))
    };
    if image.parts.iter().any(is_split) {
        return error
            .note("clang misnames a static variable that device code uses before host code does")
            .help("make it not static, or name it in a host function above the kernels");
    }
    let has_it =
        |code: &&DeviceCode| code.definitions().is_ok_and(|mut all| all.any(|it| it.name == name));
    if let Some(code) = catalog.iter().flat_map(|contents| &contents.code).find(has_it) {
        let file = link.inputs.name(code.unit);
        let error = error.note(format_args!("{file} defines it, but for {}", code.image.target));
        return error.help(format_args!("compile {file} with {}", image.target.flag()));
    }
    let on_host =
        |&unit: &_| catalog[unit].symbols.iter().any(|it| it.name == name && is_defined(it));
    let is_finished = |&unit: &_| {
        let mut needs = catalog[unit].symbols.iter().filter(|symbol| is_needed(symbol));
        catalog[unit].code.is_empty() && needs.any(|symbol| register::registers_images(symbol.name))
    };
    let definer = link.inputs.ids().find(on_host);
    // A `__device__` function leaves no symbol on the host, nor any in code that does not call it.
    match definer.or_else(|| link.inputs.ids().find(is_finished)) {
        Some(unit) if is_finished(&unit) => {
            let file = link.inputs.name(unit);
            error
                .note(format_args!("{file} may define it, but its device code is already linked"))
                .help("link an object or static library instead, with -fgpu-rdc for CUDA and HIP")
        }
        Some(unit) => error
            .note(format_args!("{} defines it only for the host", link.inputs.name(unit)))
            .help("make it `declare target`, or `__device__` and compile with -fgpu-rdc"),
        None if image.target.family() != Family::Cpu => error,
        None if name.starts_with(b"cudaLaunchDevice")
            || name.starts_with(b"cudaGetParameterBuffer") =>
        {
            error.note("on the CPU device, a kernel cannot launch another")
        }
        None if image.parts.iter().any(is_whole_program) => {
            error.help("to call between files of CUDA or HIP, compile both with -fgpu-rdc")
        }
        None => error,
    }
}

/// Whether it is CUDA or HIP for the CPU that was compiled without `-fgpu-rdc`.
fn is_whole_program(code: &&DeviceCode) -> bool {
    matches!(code.image.model, Some(Model::Cuda | Model::Hip)) && code.image.code != Code::Bitcode
}
