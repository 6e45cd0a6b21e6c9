//! Which images the devices that are kept need.
//!
//! Of a fatbin or bundle they need what their runtime would load, which may be for an older
//! architecture. Code for the very architecture stays in any case: its PTX is what later GPUs run.
//!
//! The images in offload binaries and object bundles stand alone, and after `ld -r` those of one
//! file come from different sources. So one that runs on the device goes only if better images
//! define everything that it does.

use std::collections::HashSet;

use gantry_container::survey::{Container, Listed, Survey};
use gantry_container::{Code, Definition, Object};
use gantry_diag::Result;
use gantry_formats::ptx;
use gantry_target::{Arch, CodeForm, Fit, Route, Target};

use crate::device::{Device, is_choice};
use crate::inventory::contents;

/// The devices to keep code for. With none, everything is kept.
pub struct Wanted {
    /// Each with the index of the name that it comes from.
    devices: Vec<(usize, Device)>,
}

impl Wanted {
    pub fn new(targets: &[Target]) -> Self {
        let mut devices = Vec::new();
        for (index, target) in targets.iter().enumerate() {
            devices.extend(target.devices().into_iter().map(|it| (index, Device::new(it))));
        }
        Self { devices }
    }

    /// The indices of the names that `image` has code for, and how it runs there.
    pub fn served_by(&self, image: &Listed) -> impl Iterator<Item = (usize, Route)> {
        self.devices.iter().filter_map(|(index, device)| Some((*index, fit(device, image)?.route)))
    }

    /// For each image of each container, whether it stays.
    pub fn select(&self, survey: &Survey) -> Result<Vec<Vec<bool>>> {
        let is_named = |image: &Listed| {
            self.devices.is_empty() || self.devices.iter().any(|(_, device)| is_for(image, device))
        };
        let containers = &survey.containers;
        let mut kept: Vec<Vec<_>> =
            containers.iter().map(|it| it.images.iter().map(is_named).collect()).collect();
        for (_, device) in &self.devices {
            let mut pool = Vec::new();
            for (at, container) in containers.iter().enumerate() {
                let fits = container
                    .images
                    .iter()
                    .enumerate()
                    .filter_map(|(index, it)| Some((fit(device, it)?, at, index)));
                if !is_choice(container.packaging) {
                    pool.extend(fits);
                    continue;
                }
                // A link chooses between machine code and LTO-IR by its options, so both stay.
                for is_lto_ir in [false, true] {
                    let fits = fits.clone().filter(|it| {
                        (container.images[it.2].code == Code::NvidiaLtoIr) == is_lto_ir
                    });
                    let best = fits.clone().map(|it| it.0).max();
                    fits.filter(|it| Some(it.0) == best).for_each(|it| kept[at][it.2] = true);
                }
            }
            keep_from_pool(containers, pool, &mut kept)?;
        }
        for (container, kept) in containers.iter().zip(&mut kept) {
            // A container within an entry stays or goes whole.
            let entries: HashSet<_> = container
                .images
                .iter()
                .zip(&*kept)
                .filter(|it| *it.1)
                .map(|it| it.0.entry)
                .collect();
            *kept = container.images.iter().map(|image| entries.contains(&image.entry)).collect();
        }
        Ok(kept)
    }
}

/// Like [`Device::fit`], but a link can also compile bitcode and LTO-IR for a later GPU.
fn fit(device: &Device, image: &Listed) -> Option<Fit> {
    let compiled =
        || image.target.fit(CodeForm::Portable, &device.target).filter(|it| it.route == Route::Jit);
    let is_named = image.target.same_as(&device.target);
    device
        .fit(image)
        .or_else(|| compiled().filter(|_| image.code.form() == CodeForm::Portable || is_named))
}

/// Whether `image` is for the device's own processor, and runs there.
fn is_for(image: &Listed, device: &Device) -> bool {
    let is_same = match (&image.target.arch, &device.target.arch) {
        (Arch::Nvidia(code), Arch::Nvidia(gpu)) => code.number == gpu.number,
        (Arch::Amd(code), Arch::Amd(gpu)) => code.processor == gpu.processor,
        _ => image.target.same_as(&device.target),
    };
    is_same && fit(device, image).is_some()
}

/// `pool` has the fit, container and index of each image that runs on one device.
fn keep_from_pool(
    containers: &[Container],
    mut pool: Vec<(Fit, usize, usize)>,
    kept: &mut [Vec<bool>],
) -> Result<()> {
    pool.sort_by_key(|it| std::cmp::Reverse(it.0));
    let has_choice = pool.first().map(|it| it.0) != pool.last().map(|it| it.0);
    let mut defined = HashSet::new();
    for equals in pool.chunk_by(|a, b| a.0 == b.0) {
        let mut added = Vec::new();
        for &(_, at, index) in equals {
            let names = if has_choice { definitions(&containers[at], index)? } else { None };
            let is_covered =
                |names: &Vec<_>| !defined.is_empty() && names.iter().all(|it| defined.contains(it));
            kept[at][index] |= !names.as_ref().is_some_and(is_covered);
            added.extend(names.into_iter().flatten());
        }
        defined.extend(added);
    }
    Ok(())
}

/// The kernels and the strong symbols of an image, if it can be read. What else the compiler emits
/// varies with the architecture.
fn definitions(container: &Container, index: usize) -> Result<Option<Vec<Vec<u8>>>> {
    let image = &container.images[index];
    let read = |code: &[u8]| -> Result<_> {
        let Some(contents) = contents(container, image, code)? else { return Ok(None) };
        let symbols = match image.code {
            Code::Ptx => ptx::symbols(code),
            Code::Elf | Code::Bitcode => Object::parse(code)?.symbols()?,
            _ => return Ok(None),
        };
        let strong = symbols.iter().filter(|it| it.definition == Definition::Defined && !it.weak);
        let names = strong
            .map(|symbol| symbol.name)
            .chain(contents.kernels.iter().map(|kernel| kernel.name));
        Ok(Some(names.map(<[u8]>::to_vec).collect()))
    };
    let mut names = Ok(None);
    container.unpack(|other| std::ptr::eq(other, image), |_, code| names = code.and_then(read));
    names
}
