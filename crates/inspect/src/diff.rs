//! `gantry diff`: how the device code of two files differs.
//!
//! Code is compared unpacked, and by architecture, kind and name. So neither compression, nor the
//! container, nor the order of members makes a difference.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;

use gantry_cmdline::{Shape, Table};
use gantry_diag::{Diagnostic, Result, bail};
use gantry_formats::kernel::Resources;
use serde_json::{Value, json};

use crate::inventory::{Depth, Group, GroupKey, Inventory, Kernel};
use crate::json::{named, print_json};
use crate::options::{self, Filter, answer};
use crate::report::Align::{Left, Name, Right};
use crate::report::{Cell, Report, Style, row, size};

#[derive(Clone, Copy)]
enum Opt {
    Arch,
    Kind,
    Json,
}

const OPTIONS: Table<Opt> = Table {
    options: &[
        ("--arch", Shape::Equals, Opt::Arch),
        ("--kind", Shape::Equals, Opt::Kind),
        ("--json", Shape::Flag, Opt::Json),
    ],
    single_dash: false,
};

/// Runs `gantry diff`. Its status is 0 if the code is the same, 1 if not, and 2 on an error.
pub fn diff(args: Vec<OsString>) -> Result<()> {
    answer(run(&args))
}

fn run(args: &[OsString]) -> Result<bool> {
    let (mut filter, mut is_json) = (Filter::default(), false);
    let files = options::parse(&OPTIONS, crate::help::DIFF, args, |option, arg| {
        match option {
            Opt::Arch => filter.add_targets(arg.text()?)?,
            Opt::Kind => filter.add_kinds(arg.text()?)?,
            Opt::Json => is_json = true,
        }
        Ok(())
    })?;
    let Some(files) = files else { return Ok(true) };
    if files.len() != 2 {
        bail!("diff compares two files, not {}", files.len());
    }
    let (inventories, errors) = Inventory::of_each(&files, Depth::Digests, &filter);
    // What is damaged would show as removed.
    errors.finish()?;
    if inventories.iter().all(|inventory| inventory.files.is_empty()) {
        let which = if filter.is_empty() { "" } else { " that matches" };
        Diagnostic::new(format_args!("neither file has device code{which}")).warn();
    }
    let differences = Differences::between(&inventories[0], &inventories[1]);
    match is_json {
        true => differences.print_json()?,
        false => differences.print()?,
    }
    Ok(differences.groups.is_empty())
}

/// Something that is not the same in both, with its size in each that has it.
struct Difference<'i> {
    key: GroupKey,
    sizes: [Option<u64>; 2],
    /// Which sides have it. A kernel in bitcode has no size.
    is_in: [bool; 2],
    /// For a kernel, its name and the resources of its first copy.
    kernel: Option<(&'i [u8], [Resources; 2])>,
}

struct Differences<'i> {
    groups: Vec<Difference<'i>>,
    /// Only those of architectures that both sides have.
    kernels: Vec<Difference<'i>>,
}

impl<'i> Differences<'i> {
    fn between(old: &'i Inventory, new: &'i Inventory) -> Self {
        let mut found = Self { groups: Vec::new(), kernels: Vec::new() };
        let sides = [old.groups(), new.groups()];
        for key in sides.iter().flat_map(BTreeMap::keys).collect::<BTreeSet<_>>() {
            let groups = sides.each_ref().map(|side| side.get(key));
            let digests =
                groups.map(|it| it.map(|it| sorted(it.images.iter().map(|image| image.digest))));
            if digests[0] == digests[1] {
                continue;
            }
            let (sizes, is_in) = (groups.map(|it| Some(it?.size)), groups.map(|it| it.is_some()));
            found.groups.push(Difference { key: key.clone(), sizes, is_in, kernel: None });
            if let [Some(old), Some(new)] = groups {
                found.compare_kernels(key, [old, new]);
            }
        }
        found.kernels.sort_by_key(|it| std::cmp::Reverse(it.growth().unsigned_abs()));
        found
    }

    fn compare_kernels(&mut self, key: &GroupKey, groups: [&Group<'i>; 2]) {
        let mut by_name = BTreeMap::<_, [Vec<&Kernel>; 2]>::new();
        for (side, group) in groups.into_iter().enumerate() {
            for kernel in group.images.iter().flat_map(|image| image.kernels()) {
                by_name.entry(kernel.name.as_slice()).or_default()[side].push(kernel);
            }
        }
        for (name, copies) in by_name {
            let copies = copies.each_ref();
            let digests = copies.map(|it| sorted(it.iter().map(|kernel| kernel.digest)));
            let resources =
                copies.map(|it| it.first().map(|kernel| kernel.resources).unwrap_or_default());
            if digests[0] != digests[1] || resources[0] != resources[1] && copies[0].len() == 1 {
                self.kernels.push(Difference {
                    key: key.clone(),
                    sizes: copies
                        .map(|it| it.iter().filter_map(|kernel| kernel.size).reduce(|a, b| a + b)),
                    is_in: copies.map(|it| !it.is_empty()),
                    kernel: Some((name, resources)),
                });
            }
        }
    }

    fn print(&self) -> Result<()> {
        let mut report = Report::new();
        if self.groups.is_empty() {
            report.line(0, "the device code is the same", Style::Plain);
        }
        let columns = [
            ("", Left, 0),
            ("Architecture", Left, 0),
            ("Kind", Left, 2),
            ("Before", Right, 1),
            ("After", Right, 1),
            ("Growth", Right, 0),
            ("Resources", Left, 3),
            ("Kernel", Name, 0),
        ];
        for table in [&self.groups, &self.kernels] {
            report.table(&columns, &table.iter().map(Difference::row).collect::<Vec<_>>());
        }
        report.print()
    }

    fn print_json(&self) -> Result<()> {
        let [groups, kernels] = [&self.groups, &self.kernels]
            .map(|it| it.iter().map(Difference::json).collect::<Value>());
        print_json(
            "diff",
            json!({ "same": self.groups.is_empty(), "architectures": groups, "kernels": kernels }),
        )
    }
}

impl Difference<'_> {
    fn change(&self) -> (&'static str, Style) {
        match self.is_in {
            [false, _] => ("added", Style::Green),
            [_, false] => ("removed", Style::Red),
            _ => ("changed", Style::Yellow),
        }
    }

    fn growth(&self) -> i128 {
        let [old, new] = self.sizes.map(|size| i128::from(size.unwrap_or(0)));
        new - old
    }

    fn row(&self) -> Vec<Cell> {
        let ((change, style), growth) = (self.change(), self.growth());
        let [old, new] = self.sizes.map(|it| it.map(size).unwrap_or_default());
        let growth = match growth {
            _ if self.sizes == [None; 2] => String::new(),
            ..0 => format!("-{}", size(growth.unsigned_abs() as u64)),
            _ => format!("+{}", size(growth as u64)),
        };
        let (name, resources) = self.kernel.unwrap_or_default();
        row![
            Cell::styled(change, style),
            &self.key.arch,
            self.key.kind.name(),
            old,
            new,
            growth,
            changed_resources(resources),
            Cell::symbol(name)
        ]
    }

    fn json(&self) -> Value {
        let fields = json!({
            "change": self.change().0,
            "arch": self.key.arch,
            "kind": self.key.kind.name(),
            "old_size": self.sizes[0],
            "new_size": self.sizes[1],
        });
        match self.kernel {
            Some((name, _)) => named(name, fields),
            None => fields,
        }
    }
}

/// `registers 32 to 40, spills 0 to 2`.
fn changed_resources(sides: [Resources; 2]) -> String {
    let [old, new] = sides.map(|it| [it.registers, it.shared, it.stack, it.spills]);
    let all = ["registers", "shared", "stack", "spills"].into_iter().zip(old.into_iter().zip(new));
    let changed = all.filter_map(|(name, pair)| match pair {
        (Some(old), Some(new)) if old != new => Some(format!("{name} {old} to {new}")),
        _ => None,
    });
    changed.collect::<Vec<_>>().join(", ")
}

fn sorted(digests: impl Iterator<Item = Option<blake3::Hash>>) -> Vec<Option<[u8; 32]>> {
    let mut digests: Vec<_> = digests.map(|digest| digest.map(Into::into)).collect();
    digests.sort_unstable();
    digests
}
