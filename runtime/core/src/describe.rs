//! Why a program runs where it does, or nowhere, in words for the user.

use std::fmt::{self, Display};

use gantry_hal::{Error, Info};
use gantry_os::loader::LoadedObject;
use gantry_target::{Arch, Family, Target};

use crate::choice::{Choice, Needs};
use crate::image::{Verdict, cuda_release};

/// The file that a registration is from.
#[derive(Clone)]
pub enum Owner {
    /// The one of this process that has this address.
    Loaded(usize),
    /// One by its name.
    File(String),
}

impl Display for Owner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::File(name) => f.write_str(name),
            &Self::Loaded(address) => {
                match LoadedObject::containing(address).filter(|it| !it.is_program) {
                    Some(library) => library.path().display().fmt(f),
                    None => f.write_str("the program"),
                }
            }
        }
    }
}

impl Choice {
    /// One line on why a program for GPUs is on the CPU of a machine that has one. There is none if
    /// the user chose that, by `GANTRY_DEVICES` or by compiling for the CPU alone.
    pub fn fall_back(&self, needs: &[Needs]) -> Option<String> {
        let cpu = self.devices.first().filter(|it| it.gpu().is_none() && !self.is_users)?;
        needs.iter().any(|it| it.best(cpu.info()).is_some()).then_some(())?;
        // What is wrong with a family that the program was compiled for comes first.
        let obstacle_among = |has_code: bool| {
            let gpus = self.found.iter().filter(|it| it.gpu().is_some()).map(|it| it.info());
            let mut gpus = gpus.filter(|gpu| {
                needs.iter().any(|it| it.has_family(gpu.target.family())) == has_code
            });
            gpus.find_map(|gpu| Some(obstacle(needs.iter().find(|it| !it.is_met_by(gpu))?, gpu)))
        };
        let cause = obstacle_among(true)
            .or(self.troubles.first().cloned())
            .or_else(|| obstacle_among(false))?;
        Some(format!("the CPU is used, because {cause}; set GANTRY_DEVICES=cpu to choose that"))
    }

    /// Says that `owner`, which has made these registrations, has nothing for the program's devices.
    pub fn no_image(&self, owner: &dyn Display, needs: &[Needs]) -> Error {
        let labels = || needs.iter().flat_map(|it| &it.labels);
        let mut text = format!(
            "{owner} has no image for a device\n  note: its images: {}\n  note: devices found: {}",
            list(labels().map(|it| it.name.clone())),
            list(self.found.iter().map(|it| it.info().arch())),
        );
        let hindrances = self
            .found
            .iter()
            .flat_map(|gpu| needs.iter().filter_map(|it| hindrance(it, gpu.info())));
        let notes: Vec<_> = hindrances.take(1).chain(self.troubles.iter().cloned()).collect();
        text.extend(notes.iter().map(|note| format!("\n  note: {note}")));

        let (owner, labels) = (Owner::File(String::new()), labels().cloned().collect());
        let all = Needs { owner, labels, uses_host_memory: false };
        let mut gpus = self.devices.iter().filter(|it| it.gpu().is_some());
        let flag = gpus.find_map(|gpu| flag_for(&all, gpu.info()));
        let help = match (flag, all.has_family(Family::Cpu), self.is_users) {
            (Some(flag), true, _) => format!("compile it with {flag}, or set GANTRY_DEVICES=cpu"),
            (Some(flag), false, _) => format!("compile it with {flag}"),
            (None, true, _) => "set GANTRY_DEVICES=cpu".into(),
            (None, false, true) if self.found.iter().all(|it| it.gpu().is_some()) => {
                format!("compile it with {}, and add cpu to GANTRY_DEVICES", flag_with(&all, "cpu"))
            }
            (None, false, _) => format!("compile it with {}", flag_with(&all, "cpu")),
        };
        Error::new(format_args!("{text}\n  help: {help}"))
    }
}

/// Why `gpu` cannot run all of a registration.
fn obstacle(needs: &Needs, gpu: &Info) -> String {
    let (owner, arch) = (&needs.owner, gpu.arch());
    if let Some(kernel) = needs.best(gpu).and_then(|label| label.lacks.as_ref()) {
        return format!("{owner} has no code of the kernel '{kernel}' for {arch}");
    }
    hindrance(needs, gpu).unwrap_or_else(|| {
        let images = list(needs.labels.iter().map(|it| it.name.clone()));
        let fix = flag_for(needs, gpu).map(|flag| format!(" (it needs {flag})"));
        format!(
            "{owner} has no image for this machine's {arch}, only {images}{}",
            fix.unwrap_or_default()
        )
    })
}

/// What keeps an image from `gpu`, though it is of the right architecture.
fn hindrance(needs: &Needs, gpu: &Info) -> Option<String> {
    let suits = needs.labels.iter().any(|label| matches!(label.judge(gpu), Verdict::Runs(_)));
    if suits {
        let (owner, name) = (&needs.owner, &gpu.name);
        let cause =
            format!("{owner} requires unified_shared_memory, and {name} cannot reach the host's");
        return needs.best(gpu).is_none().then_some(cause);
    }
    let needed = needs.labels.iter().filter_map(|label| match label.judge(gpu) {
        Verdict::TooNew(release) => Some((release, &label.name)),
        _ => None,
    });
    let (((major, minor), name), (own_major, own_minor)) = (needed.min()?, cuda_release(gpu)?);
    Some(format!(
        "the driver is too old: it is for CUDA {own_major}.{own_minor}, and the image '{name}' needs \
         {major}.{minor}"
    ))
}

/// The flag that adds machine code for `gpu`, unless that would be of no use: CUDA is not compiled
/// for AMD's GPUs, and a driver that is too old stays so.
fn flag_for(needs: &Needs, gpu: &Info) -> Option<String> {
    let family = gpu.target.family();
    let other = if family == Family::Amd { Family::Nvidia } else { Family::Amd };
    let arch = match &gpu.target.arch {
        Arch::Amd(id) => id.processor.clone(),
        arch => arch.to_string(),
    };
    let is_possible = needs.has_family(family) || !needs.has_family(other);
    let is_there = needs.labels.iter().any(|label| label.name == arch);
    (is_possible && !is_there).then(|| flag_with(needs, &arch))
}

fn flag_with(needs: &Needs, arch: &str) -> String {
    let mut archs = vec![arch.to_owned()];
    for name in needs.labels.iter().filter_map(|it| it.target.as_ref()).map(Target::arch_name) {
        // Clang refuses a processor both with and without its features.
        let is_known = archs.contains(&name) || name.split(':').next() == Some(arch);
        archs.extend(Some(name).filter(|_| !is_known));
    }
    format!("--offload-arch={}", archs.join(","))
}

fn list(names: impl Iterator<Item = String>) -> String {
    let mut names: Vec<_> = names.collect();
    names.sort();
    names.dedup();
    if names.is_empty() { "none".into() } else { names.join(", ") }
}
