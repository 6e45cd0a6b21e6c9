//! What the command lines of these commands have in common.

use std::ffi::OsString;
use std::path::PathBuf;

use gantry_cmdline::{Arg, Table};
use gantry_container::survey::Listed;
use gantry_diag::{Error, Result, bail, error, list, print};
use gantry_target::{Arch, Family, SmSuffix, Target, TargetId};

use crate::device::Device;
use crate::kind::Kind;
use crate::native;

/// Gives each option to `take`, and returns the operands. `None` if help was asked for and shown.
pub fn parse<T: Copy>(
    table: &Table<T>,
    help: &str,
    args: &[OsString],
    mut take: impl FnMut(T, &Arg<T>) -> Result<()>,
) -> Result<Option<Vec<PathBuf>>> {
    let end = args.iter().position(|arg| arg == "--").unwrap_or(args.len());
    let mut files = Vec::new();
    for arg in table.parse(&args[..end])? {
        match arg.kind {
            gantry_cmdline::Kind::Known(option) => take(option, &arg)?,
            gantry_cmdline::Kind::Operand => files.push(arg.value.into()),
            _ if arg.value == "--help" || arg.value == "-h" => return print(help).map(|()| None),
            _ => return Err(table.unknown(arg.value)),
        }
    }
    files.extend(args.iter().skip(end + 1).map(PathBuf::from));
    if files.is_empty() {
        return Err(error!("no input file").help("--help describes this command"));
    }
    Ok(Some(files))
}

/// Ends a command that answers a question: 0 for yes, 1 for no, and 2 if it could not tell.
pub fn answer(outcome: Result<bool>) -> Result<()> {
    match outcome {
        Ok(true) => Ok(()),
        Ok(false) => Err(Error::already_reported(1)),
        Err(error) => {
            error.report();
            Err(Error::already_reported(2))
        }
    }
}

/// The devices in a list such as `sm_80,gfx90a:xnack+,cpu,native`.
pub fn devices(names: &str) -> Result<Vec<Device>> {
    let mut devices = Vec::new();
    for name in split(names)? {
        match name {
            "native" => devices.extend(native::devices()?),
            _ => devices.push(Device::new(target(name)?)),
        }
    }
    Ok(devices)
}

/// Build systems keep such lists with semicolons or spaces.
fn split(names: &str) -> Result<Vec<&str>> {
    let names: Vec<_> = names.split([',', ';', ' ']).filter(|name| !name.is_empty()).collect();
    if names.is_empty() {
        bail!("a list of architectures or kinds is empty");
    }
    Ok(names)
}

fn target(text: &str) -> Result<Target> {
    let name = text.to_ascii_lowercase();
    let name = match name.strip_prefix("compute_") {
        _ if name == "cpu" => std::env::consts::ARCH.to_owned(),
        Some(number) => format!("sm_{number}"),
        None if name.starts_with(|c: char| c.is_ascii_digit()) => {
            format!("sm_{}", name.replacen('.', "", 1))
        }
        None => name,
    };
    // A misspelt GPU must not pass for the triple of some processor, or for a GPU of the future.
    let is_plausible = |target: &Target| match &target.arch {
        Arch::Nvidia(sm) => (10..500).contains(&sm.number),
        Arch::Amd(id) => id.processor.len() >= "gfx900".len(),
        _ => !name.starts_with("sm") && !name.starts_with("gfx"),
    };
    Target::from_name(&name).filter(is_plausible).ok_or_else(|| {
        error!("'{text}' is not an architecture")
            .help("examples: sm_90, 8.6, gfx942, gfx90a:xnack+, cpu")
    })
}

/// Which images a command is about. An empty list allows all.
#[derive(Default)]
pub struct Filter {
    targets: Vec<Target>,
    kinds: Vec<Kind>,
}

impl Filter {
    pub fn add_targets(&mut self, names: &str) -> Result<()> {
        for name in split(names)? {
            self.targets.push(target(name)?);
        }
        Ok(())
    }

    pub fn add_kinds(&mut self, names: &str) -> Result<()> {
        for name in split(names)? {
            let Some(kind) = Kind::ALL.into_iter().find(|kind| kind.name() == name) else {
                bail!(
                    "'{name}' is not a kind of image: those are {}",
                    list(Kind::ALL.map(Kind::name))
                );
            };
            self.kinds.push(kind);
        }
        Ok(())
    }

    pub fn is_empty(&self) -> bool {
        self.targets.is_empty() && self.kinds.is_empty()
    }

    pub fn allows(&self, image: &Listed) -> bool {
        (self.kinds.is_empty() || self.kinds.contains(&Kind::of(image)))
            && (self.targets.is_empty() || self.targets.iter().any(|it| names(it, &image.target)))
    }
}

/// Whether `target` is one that a user means by `name`. `gfx90a` also stands for `gfx90a:xnack+`,
/// and `sm_90` for `sm_90a`.
fn names(name: &Target, target: &Target) -> bool {
    match (&name.arch, &target.arch) {
        (Arch::Amd(name), Arch::Amd(id)) => TargetId::meet(name, id).as_ref() == Some(id),
        (Arch::Nvidia(name), Arch::Nvidia(sm)) if name.suffix == SmSuffix::None => {
            name.number == sm.number
        }
        (Arch::Any, _) if name.family() == Family::Cpu => {
            name.triple.processor() == target.triple.processor()
        }
        (Arch::Any, _) => name.triple.links_with(&target.triple),
        (name, arch) => name == arch,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn architectures_are_read_as_build_systems_spell_them() {
        let read = |text| devices(text).map(|all| list(all.iter().map(|it| &it.target)));
        for text in ["sm_80,sm_90a", "8.0;9.0a", "80 90a", "compute_80, SM_90A,"] {
            assert_eq!(read(text).unwrap(), "sm_80 and sm_90a", "{text}");
        }
        for text in ["", ",", "sm90", "sm-90", "sm_900", "sm_9", "8", "gfx", "gfx90a:xnack", "a100"]
        {
            assert!(read(text).is_err(), "{text}");
        }
    }
}
