//! `gantry inspect`: what device code a file holds.

mod json;
mod text;

use std::collections::BTreeMap;
use std::ffi::OsString;

use gantry_cmdline::{Shape, Table};
use gantry_diag::Result;

use crate::inventory::{Depth, GroupKey, Inventory, Kernel};
use crate::options::{self, Filter};

#[derive(Clone, Copy)]
enum Opt {
    Images,
    Kernels,
    Entries,
    Json,
    Arch,
    Kind,
}

const OPTIONS: Table<Opt> = Table {
    options: &[
        ("--images", Shape::Flag, Opt::Images),
        ("--kernels", Shape::Flag, Opt::Kernels),
        ("--entries", Shape::Flag, Opt::Entries),
        ("--json", Shape::Flag, Opt::Json),
        ("--arch", Shape::Equals, Opt::Arch),
        ("--kind", Shape::Equals, Opt::Kind),
    ],
    single_dash: false,
};

/// What is shown besides the summary.
#[derive(Default, Clone, Copy)]
struct Parts {
    images: bool,
    kernels: bool,
    entries: bool,
}

/// Runs `gantry inspect`.
pub fn inspect(args: Vec<OsString>) -> Result<()> {
    let (mut parts, mut is_json, mut filter) = (Parts::default(), false, Filter::default());
    let files = options::parse(&OPTIONS, crate::help::INSPECT, &args, |option, arg| {
        match option {
            Opt::Images => parts.images = true,
            Opt::Kernels => parts.kernels = true,
            Opt::Entries => parts.entries = true,
            Opt::Json => is_json = true,
            Opt::Arch => filter.add_targets(arg.text()?)?,
            Opt::Kind => filter.add_kinds(arg.text()?)?,
        }
        Ok(())
    })?;
    let Some(files) = files else { return Ok(()) };
    let depth = match parts {
        Parts { entries: true, .. } => Depth::Entries,
        Parts { kernels: true, .. } => Depth::Kernels,
        _ => Depth::Images,
    };
    let (inventories, errors) = Inventory::of_each(&files, depth, &filter);
    match is_json {
        true => json::print(&inventories, parts)?,
        false => text::print(&inventories, parts, &filter)?,
    }
    errors.finish()
}

/// A kernel that several images hold for one architecture.
struct Duplicate<'i> {
    key: GroupKey,
    kernel: &'i Kernel,
    copies: usize,
}

impl Duplicate<'_> {
    /// The size of all the copies but one.
    fn excess(&self) -> Option<u64> {
        self.kernel.size.map(|size| size * (self.copies as u64 - 1))
    }
}

/// The worst first. Static kernels may share a name by chance, so their sizes have to agree too.
fn duplicates(inventory: &Inventory) -> Vec<Duplicate<'_>> {
    let mut all = Vec::new();
    for (key, group) in inventory.groups() {
        let mut seen = BTreeMap::new();
        for kernel in group.images.iter().flat_map(|image| image.kernels()) {
            seen.entry((&kernel.name, kernel.size)).or_insert((kernel, 0)).1 += 1;
        }
        let repeated = seen.into_values().filter(|&(_, copies)| copies > 1);
        all.extend(repeated.map(|(kernel, copies)| Duplicate { key: key.clone(), kernel, copies }));
    }
    all.sort_by_key(|duplicate| std::cmp::Reverse(duplicate.excess()));
    all
}
