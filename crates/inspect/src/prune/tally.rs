//! What pruning has done, and what the user should know about it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use gantry_container::survey::{HostKind, Place, Survey};
use gantry_diag::{Diagnostic, Result, error, list};
use gantry_target::{Route, Target};

use super::repack;
use super::select::Wanted;
use crate::device::is_choice;
use crate::inventory::GroupKey;
use crate::report::{Report, Style, count, size};

/// What has been done to one operand.
#[derive(Default)]
pub struct Tally {
    kept: BTreeSet<GroupKey>,
    kept_images: usize,
    removed_images: usize,
    removed_size: u64,
    /// For the index of each architecture to keep, the best way in which any image runs on it.
    served: BTreeMap<usize, Route>,
    pub notes: Vec<String>,
    warnings: Vec<String>,
}

impl Tally {
    pub fn add(
        &mut self,
        name: &str,
        survey: &Survey,
        kept: &[Vec<bool>],
        is_replaced: impl Fn(usize) -> bool,
        wanted: &Wanted,
    ) {
        let (mut emptied, mut stuck) = (0, 0);
        for (index, (container, kept)) in survey.containers.iter().zip(kept).enumerate() {
            for (image, &is_kept) in container.images.iter().zip(kept) {
                for (name, route) in wanted.served_by(image) {
                    let best = self.served.entry(name).or_insert(route);
                    *best = route.max(*best);
                }
                if is_kept || !is_replaced(index) {
                    self.kept.insert(GroupKey::of(image));
                    self.kept_images += 1;
                    stuck += usize::from(!is_kept && !repack::can_change(container));
                } else {
                    self.removed_images += 1;
                    self.removed_size += image.stored_size;
                }
            }
            let is_registered = is_choice(container.packaging) && container.place != Place::Stray;
            emptied += usize::from(is_registered && is_replaced(index) && !kept.contains(&true));
        }
        if emptied > 0 {
            let containers = count(emptied, "container");
            self.warnings.push(format!("{name}: {containers} had no code for what is kept"));
        }
        if stuck > 0 && survey.kind != HostKind::DeviceCode {
            let images = count(stuck, "image");
            self.notes.push(format!(
                "{name}: {images} left in, since only the program knows how it finds such code"
            ));
        }
    }

    /// A slip in `--keep` must not strip a file of all its code.
    pub fn check(&self, name: &str, keep: &[Target]) -> Result<()> {
        if self.kept_images + self.removed_images == 0 {
            Err(error!("{name} has no device code"))
        } else if self.served.is_empty() && !keep.is_empty() {
            let error = error!("{name} has no code that runs on {}", list(keep));
            Err(error.help("'gantry inspect' lists its architectures"))
        } else {
            Ok(())
        }
    }

    pub fn warn(&self, keep: &[Target]) {
        let gaps =
            keep.iter().enumerate().filter_map(|(index, it)| match self.served.get(&index) {
                None => Some(format!("there is no code that runs on {it}")),
                Some(Route::Jit) => Some(format!("the code for {it} all needs JIT compilation")),
                Some(Route::Native) => None,
            });
        gaps.chain(self.warnings.iter().cloned()).for_each(|text| Diagnostic::new(text).warn());
    }

    pub fn print(&self, output: &Path, old_size: u64, new_size: u64) -> Result<()> {
        let mut report = Report::new();
        report.line(
            0,
            format_args!("{}: {}, from {}", output.display(), size(new_size), size(old_size)),
            Style::Bold,
        );
        let kept = list(&self.kept);
        report.line(
            1,
            format_args!("kept {}: {kept}", count(self.kept_images, "image")),
            Style::Plain,
        );
        let removed = count(self.removed_images, "image");
        report.line(
            1,
            format_args!("removed {removed}, {}", size(self.removed_size)),
            Style::Plain,
        );
        self.notes.iter().for_each(|note| report.line(1, note, Style::Yellow));
        report.print()
    }
}
