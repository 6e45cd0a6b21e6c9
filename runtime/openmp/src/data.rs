//! Map clauses: entering and leaving a device's data environment, and `target update`.
//!
//! A construct changes a mapping's count once, however many of its items lie in it, as OpenMP 5
//! has it. So the members of a struct, and a mapper's components, need no rules of their own: an
//! item is copied in if its mapping is new in this construct, and out if it is about to go.
//!
//! The table stays locked while a construct enters or leaves, which makes its clauses atomic. Its
//! copies are waited for together, before another thread can find its mappings.

#[cfg(test)]
mod tests;

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use gantry_core::{Batch, Buffer};
use gantry_hal::{Direction, Error, Result, WORD};
use smallvec::SmallVec;

use crate::abi::{Construct, Ident, MapArrays, MapType};
use crate::devices::OpenMp;
use crate::info::{self, Topic, info};
use crate::items::{self, Item, Items};
pub use crate::items::{component_count, push_component};
use crate::table::{Mapping, Storage, Table};
use crate::{or_fail, strided};

/// The constructs that only move data. `target data` is an `Enter` and an `Exit`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Directive {
    /// `target enter data`
    Enter,
    /// `target exit data`
    Exit,
    /// `target update`
    Update,
}

/// Carries out a data construct with `count` items.
///
/// # Safety
/// The arguments are those of compiled code.
pub unsafe fn run(
    directive: Directive,
    ident: Option<&Ident>,
    device: i64,
    count: usize,
    arrays: &MapArrays,
) {
    let name = match directive {
        Directive::Enter => "entering target data",
        Directive::Exit => "leaving target data",
        Directive::Update => "target update",
    };
    let (openmp, construct) = (OpenMp::get(), Construct { directive: name, ident });
    let Some(target) = openmp.choose(device, &construct) else { return };
    let mut items = Items::new();
    // SAFETY: the caller's promise.
    unsafe {
        items::collect(count, arrays, &mut items);
        info::list_items(target.device, &construct, &items);
        let result = {
            let mut clauses = Clauses::new(openmp, target.table.lock());
            match directive {
                Directive::Enter => clauses.enter(&mut items),
                Directive::Exit => clauses.exit(&items),
                Directive::Update => clauses.update(&items),
            }
        };
        or_fail(result, &construct);
        let returned =
            |it: &&Item| directive == Directive::Enter && it.map.contains(MapType::RETURNED);
        for item in items.iter().filter(returned) {
            item.index
                .into_iter()
                .for_each(|it| *arrays.bases.add(it as usize) = item.device_origin());
        }
    }
}

/// One construct's work on a locked table. Its unsafe methods need items that are the program's.
pub(crate) struct Clauses<'t> {
    /// It comes first, so that even after an error it is waited for under the lock.
    copies: Batch,
    pub table: std::sync::MutexGuard<'t, Table>,
    /// Whether what is not mapped is used where the host has it.
    shares_memory: bool,
}

impl<'t> Clauses<'t> {
    pub fn new(openmp: &OpenMp, mut table: std::sync::MutexGuard<'t, Table>) -> Self {
        table.clock += 1;
        Self {
            copies: Batch::new(table.device),
            table,
            shares_memory: openmp.shares_memory.load(Relaxed),
        }
    }

    /// Maps the items, and notes in each where the device has it.
    pub unsafe fn enter(&mut self, items: &mut [Item]) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe {
            for item in items.iter_mut().filter(|it| it.is_mapped() && it.size > 0) {
                self.map(item)?;
            }
            // A pointer may come before what it points to, and a copy must not undo an attachment.
            for item in items.iter_mut().filter(|it| !it.map.contains(MapType::LITERAL)) {
                if item.is_mapped() && item.size == 0 {
                    self.map(item)?;
                } else if item.has_mapper || item.map.contains(MapType::ATTACH) {
                    let found = self.table.find(item.begin..item.begin);
                    item.device = found.map(|(_, mapping)| mapping.device_address(item.begin));
                }
                if item.map.contains(MapType::POINTEE) && !item.map.contains(MapType::PRIVATE) {
                    self.attach_to_pointee(item)?;
                } else if item.map.contains(MapType::ATTACH) && !item.map.contains(MapType::PRIVATE)
                {
                    self.attach_if_new(item)?;
                }
            }
        }
        self.copies.wait()
    }

    unsafe fn map(&mut self, item: &mut Item) -> Result<()> {
        let (device, clock) = (self.table.device, self.table.clock);
        let (part, offset, is_new) = match self.table.find(item.range()) {
            Some((start, mapping)) => {
                let part =
                    overlap(item, start, mapping).ok_or_else(|| extends(item, start, mapping))?;
                count(mapping, item, clock, |count| count.saturating_add(1));
                info!(Topic::Found, device, "{item} is there: {mapping}");
                (part, mapping.offset, mapping.made == clock)
            }
            None if self.shares_memory && !item.map.contains(MapType::CLOSE) => return Ok(()),
            None if item.map.contains(MapType::PRESENT) => return Err(self.absent(item)),
            None if item.size == 0 => {
                info!(Topic::Absent, device, "{item} points to nothing that is mapped");
                return Ok(());
            }
            None => {
                // SAFETY: the caller's promise.
                let origin = unsafe { item.origin() };
                (item.range(), self.create(item, origin, Storage::Item)?, true)
            }
        };
        item.device = Some(item.begin.wrapping_add(offset));
        if item.map.contains(MapType::TO) && (is_new || item.map.contains(MapType::ALWAYS)) {
            // SAFETY: the caller's promise.
            unsafe {
                self.table.transfer(&self.copies, part, offset, Direction::ToDevice, item.name)
            }?;
        }
        Ok(())
    }

    /// Makes a mapping for `item`, and returns its offset.
    fn create(
        &mut self,
        item: &Item,
        base: usize,
        storage: fn(Buffer) -> Storage,
    ) -> Result<usize> {
        let (device, clock) = (self.table.device, self.table.clock);
        let (buffer, address) = Buffer::mirror(device, item.begin, item.size)
            .map_err(|error| Error::new(format_args!("cannot map {item} on {device}: {error}")))?;
        let mut mapping =
            Mapping { base, made: clock, ..Mapping::new(item.range(), address, storage(buffer)) };
        count(&mut mapping, item, clock, |_| 1);
        info!(Topic::Changes, device, "map {item} to {address:#x}");
        self.table.mappings.insert(item.begin, mapping);
        Ok(address.wrapping_sub(item.begin))
    }

    /// Clang 19's way, and that of mappers: the pointer comes along, if it is not there.
    unsafe fn attach_to_pointee(&mut self, item: &Item) -> Result<()> {
        let (pointer, clock) = (pointer_of(item), self.table.clock);
        let (offset, is_new) = match self.table.find(pointer.range()) {
            Some((_, mapping)) => {
                if matches!(mapping.storage, Storage::Pointer(_)) {
                    count(mapping, &pointer, clock, |count| count.saturating_add(1));
                }
                (mapping.offset, mapping.made == clock)
            }
            None if self.shares_memory || item.device.is_none() => return Ok(()),
            None => (self.create(&pointer, pointer.base, Storage::Pointer)?, true),
        };
        let copy = item.base.wrapping_add(offset);
        // SAFETY: the caller's promise.
        unsafe {
            match item.device {
                Some(_) => {
                    self.table.attach(&self.copies, item.base, copy, WORD, item.device_origin())
                }
                None if is_new => self.table.transfer(
                    &self.copies,
                    pointer.range(),
                    offset,
                    Direction::ToDevice,
                    item.name,
                ),
                None => Ok(()),
            }
        }
    }

    /// OpenMP's own rule: both ends are there, and one of them is new.
    unsafe fn attach_if_new(&mut self, item: &Item) -> Result<()> {
        let (clock, size) = (self.table.clock, item.size.max(WORD));
        let pointer = self.table.containing(item.base..item.base + size);
        let Some((offset, made)) = pointer.map(|it| (it.offset, it.made)) else { return Ok(()) };
        let Some((_, pointee)) = self.table.find(item.begin..item.begin) else { return Ok(()) };
        if made != clock && pointee.made != clock && !item.map.contains(MapType::ALWAYS) {
            return Ok(());
        }
        // SAFETY: the caller's promise.
        unsafe {
            self.table.attach(
                &self.copies,
                item.base,
                item.base.wrapping_add(offset),
                size,
                item.device_origin(),
            )
        }
    }

    /// Unmaps the items. Those that are not there are ignored, unless they must be `present`.
    pub unsafe fn exit(&mut self, items: &[Item]) -> Result<()> {
        let mut released = SmallVec::<[usize; 8]>::new();
        // Deletions go first, so that the other items know whether their data is about to go.
        for deletes in [true, false] {
            for item in items
                .iter()
                .filter(|it| it.is_mapped() && it.map.contains(MapType::DELETE) == deletes)
            {
                // SAFETY: the caller's promise.
                unsafe { self.unmap(item, &mut released) }?;
                if item.map.contains(MapType::POINTEE) {
                    self.release_pointer(&pointer_of(item), &mut released);
                }
            }
        }
        self.copies.wait()?;
        released.into_iter().for_each(|start| self.table.remove(start));
        Ok(())
    }

    unsafe fn unmap(&mut self, item: &Item, released: &mut impl Extend<usize>) -> Result<()> {
        let (device, clock) = (self.table.device, self.table.clock);
        let found = self.table.find(item.range());
        let Some((part, start, mapping)) =
            found.and_then(|(at, it)| Some((overlap(item, at, it)?, at, it)))
        else {
            return self.check_presence(item);
        };
        if release(mapping, item, clock) {
            info!(Topic::Changes, device, "unmap {item}");
            released.extend([start]);
        } else {
            info!(Topic::Found, device, "{item} is there: {mapping}");
        }
        let offset = mapping.offset;
        if item.map.contains(MapType::FROM)
            && (mapping.is_released() || item.map.contains(MapType::ALWAYS))
        {
            // SAFETY: the caller's promise.
            unsafe {
                self.table.transfer(&self.copies, part, offset, Direction::ToHost, item.name)
            }?;
        }
        Ok(())
    }

    fn release_pointer(&mut self, pointer: &Item, released: &mut impl Extend<usize>) {
        let clock = self.table.clock;
        if let Some(mapping @ Mapping { storage: Storage::Pointer(_), .. }) =
            self.table.mappings.get_mut(&pointer.begin)
            && release(mapping, pointer, clock)
        {
            released.extend([pointer.begin]);
        }
    }

    /// Copies those items of `target update` that are there.
    pub unsafe fn update(&self, items: &[Item]) -> Result<()> {
        // SAFETY: the caller's promise.
        items.iter().try_for_each(|item| unsafe { self.update_item(item) })?;
        self.copies.wait()
    }

    unsafe fn update_item(&self, item: &Item) -> Result<()> {
        let direction = match item.map {
            _ if !item.is_mapped() => return Ok(()),
            map if map.contains(MapType::TO) => Direction::ToDevice,
            map if map.contains(MapType::FROM) => Direction::ToHost,
            _ => return Ok(()),
        };
        // SAFETY: the caller's promise.
        unsafe {
            let copy = |range: Range<usize>| match self.table.containing(range.clone()) {
                Some(mapping) => {
                    self.table.transfer(&self.copies, range, mapping.offset, direction, item.name)
                }
                None => {
                    self.check_presence(&Item { begin: range.start, size: range.len(), ..*item })
                }
            };
            match item.map.contains(MapType::STRIDED) {
                true => strided::Section::read(item, &self.table)?.for_each_run(copy),
                false => copy(item.range()),
            }
        }
    }

    /// For an item that is not there.
    fn check_presence(&self, item: &Item) -> Result<()> {
        if item.map.contains(MapType::PRESENT) && !self.shares_memory {
            Err(self.absent(item))
        } else {
            Ok(())
        }
    }

    #[cold]
    fn absent(&self, item: &Item) -> Error {
        Error::new(format_args!(
            "{item} has the 'present' modifier, but is not on {}",
            self.table.device
        ))
    }
}

/// The pointer that a pointee is reached through, as an item.
fn pointer_of(pointee: &Item) -> Item {
    Item::new(pointee.base, pointee.base, WORD, pointee.map, pointee.name)
}

/// The part of `item` that a mapping has. Only an implicit item may have more.
fn overlap(item: &Item, start: usize, mapping: &Mapping) -> Option<Range<usize>> {
    let (whole, part) = (item.range(), item.begin.max(start)..item.range().end.min(mapping.end));
    if whole.is_empty() {
        return Some(whole);
    }
    (part == whole || item.map.contains(MapType::IMPLICIT)).then_some(part)
}

#[cold]
fn extends(item: &Item, start: usize, mapping: &Mapping) -> Error {
    Error::new(format_args!(
        "cannot map {item}, because only part of it is mapped\n  note: the device has the {} bytes at \
         {start:#x}, and a mapping cannot be extended",
        mapping.end - start
    ))
}

/// Changes the count that `item` acts on, unless this construct has.
fn count(mapping: &mut Mapping, item: &Item, clock: u64, change: fn(u32) -> u32) {
    // `use_device_ptr` only looks.
    if item.size == 0 && item.map.contains(MapType::RETURNED) {
        return;
    }
    let holds = item.map.contains(MapType::HOLD);
    if std::mem::replace(&mut mapping.counted[usize::from(holds)], clock) != clock {
        let count = if holds { &mut mapping.holds } else { &mut mapping.count };
        *count = change(*count);
    }
}

/// Lowers that count, and says whether this is what releases the mapping.
fn release(mapping: &mut Mapping, item: &Item, clock: u64) -> bool {
    let was_released = mapping.is_released();
    let deletes = item.map.contains(MapType::DELETE);
    count(mapping, item, clock, if deletes { |_| 0 } else { |count| count.saturating_sub(1) });
    !was_released && mapping.is_released()
}
