//! Which devices a program sees.
//!
//! Memory and streams belong to devices, so the choice is made once, when one is first used, from
//! the libraries that have registered by then. It goes to the devices that can run the most: all
//! the kernels, or else some. Among those, GPUs come first and hide the CPU, unless
//! `GANTRY_DEVICES` gives an order.

use gantry_cpu::Cpu;
use gantry_hal::{Device, Info};
use gantry_os::env;
use gantry_target::Family;

use crate::MOST_DEVICES;
use crate::describe::Owner;
use crate::image::{self, Label};

/// As many as LLVM's runtime has, so that programs for several devices can be tried.
const CPU_DEVICES: usize = 4;

const FAMILIES: [(&str, Family); 3] =
    [("nvidia", Family::Nvidia), ("amd", Family::Amd), ("cpu", Family::Cpu)];

/// What one registration has to run on.
#[derive(Clone)]
pub struct Needs {
    /// Who has made it.
    pub owner: Owner,
    /// Its images.
    pub labels: Vec<Label>,
    /// Whether its kernels use the host's addresses.
    pub uses_host_memory: bool,
}

impl Needs {
    /// The image that `device` would load.
    pub fn best(&self, device: &Info) -> Option<&Label> {
        Some(&self.labels[image::best(self.labels.iter(), self.uses_host_memory, device)?])
    }

    pub(crate) fn is_met_by(&self, device: &Info) -> bool {
        self.labels.is_empty() || self.best(device).is_some_and(|it| it.lacks.is_none())
    }

    pub(crate) fn has_family(&self, family: Family) -> bool {
        self.labels.iter().any(|label| label.family() == Some(family))
    }
}

/// How much of a program a device can run.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Reach {
    Nothing,
    Some,
    All,
}

fn reach(device: &dyn Device, needs: &[Needs]) -> Reach {
    match device.info() {
        info if needs.iter().all(|it| it.is_met_by(info)) => Reach::All,
        info if needs.iter().any(|it| it.best(info).is_some()) => Reach::Some,
        _ => Reach::Nothing,
    }
}

/// The outcome, and what it was chosen from.
pub struct Choice {
    /// The program's devices, by their numbers.
    pub devices: Vec<&'static dyn Device>,
    /// All that were found. A driver that could not have been of use was not asked.
    pub found: Vec<&'static dyn Device>,
    /// Why GPUs that the machine has are not among those.
    pub troubles: Vec<String>,
    /// Whether `GANTRY_DEVICES` is set.
    pub(crate) is_users: bool,
}

impl Choice {
    /// Chooses for a program with these registrations. It may start the drivers.
    pub fn make(needs: &[Needs]) -> Self {
        let listed =
            env::setting("GANTRY_DEVICES", "a list of cpu, nvidia and amd", parse_families);
        let is_users = listed.is_some();
        let families = listed.unwrap_or(FAMILIES.map(|it| it.1).into());

        // Starting a driver takes up to seconds, so one is first left alone if nothing is for it.
        let has_code = |family| needs.iter().any(|it| it.has_family(family));
        let is_blank = needs.iter().all(|it| it.labels.is_empty());
        let likely =
            families.iter().copied().filter(|&it| is_blank || it == Family::Cpu || has_code(it));
        let choice = Self::among(likely, needs, is_users);
        let is_for_cpu =
            needs.iter().flat_map(|it| &it.labels).all(|it| it.family() == Some(Family::Cpu));
        match choice.devices.first() {
            Some(first) if first.gpu().is_some() || is_for_cpu && has_code(Family::Cpu) => choice,
            _ => Self::among(families.into_iter(), needs, is_users),
        }
    }

    fn among(families: impl Iterator<Item = Family>, needs: &[Needs], is_users: bool) -> Self {
        let (mut found, mut troubles) = (Vec::new(), Vec::new());
        for family in families {
            match (family != Family::Cpu).then(|| gantry_gpu::census(family)) {
                None => found.extend(cpus()),
                Some(Ok(gpus)) => found.extend(gpus),
                Some(Err(error)) => troubles.push(error.to_string()),
            }
        }
        let most = found.iter().map(|&it| reach(it, needs)).max();
        let mut devices = found.clone();
        devices.retain(|&it| Some(reach(it, needs)) == most);
        if !is_users && devices.iter().any(|it| it.gpu().is_some()) {
            devices.retain(|it| it.gpu().is_some());
        }
        devices.truncate(MOST_DEVICES);
        Self { devices, found, troubles, is_users }
    }
}

pub(crate) fn allows(family: Family) -> bool {
    env::text("GANTRY_DEVICES")
        .and_then(|it| parse_families(&it))
        .is_none_or(|it| it.contains(&family))
}

fn parse_families(list: &str) -> Option<Vec<Family>> {
    let mut families = Vec::new();
    for name in list.split(',') {
        let &(_, family) = FAMILIES.iter().find(|it| it.0 == name.trim())?;
        families.extend(Some(family).filter(|it| !families.contains(it)));
    }
    Some(families)
}

fn cpus() -> &'static [&'static dyn Device] {
    static CPUS: std::sync::OnceLock<Vec<&dyn Device>> = std::sync::OnceLock::new();
    CPUS.get_or_init(|| {
        let count = env::count("GANTRY_CPU_DEVICES", MOST_DEVICES).unwrap_or(CPU_DEVICES);
        (0..count).map(|ordinal| &*Box::leak(Box::new(Cpu::new(ordinal))) as _).collect()
    })
}
