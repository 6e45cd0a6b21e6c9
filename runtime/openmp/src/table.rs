//! A device's data environment: which of the host's bytes it has copies of, and where.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::ops::Range;

use gantry_core::{Batch, Buffer, Device, Variable};
use gantry_hal::{Address, Command, Direction, Result, WORD};

use crate::abi::Text;
use crate::info::{Topic, info};

/// The mappings of one device. They do not overlap.
pub(crate) struct Table {
    pub device: &'static Device,
    /// By their first host address.
    pub mappings: BTreeMap<usize, Mapping>,
    /// The size of each allocation that the program has made itself, by its address.
    pub allocations: BTreeMap<Address, usize>,
    /// Pointers whose device copies hold device addresses, by their host address. No transfer
    /// touches them.
    attached: BTreeMap<usize, Attachment>,
    /// The variables of each library, by its handle.
    libraries: Vec<(usize, Vec<Variable>)>,
    /// Counts the constructs that have entered or left.
    pub clock: u64,
}

/// One range of the host's bytes, and the device's copy.
pub(crate) struct Mapping {
    pub end: usize,
    /// The base of the item that made it. A pointer between that and the range counts as inside.
    pub base: usize,
    /// What to add to a host address.
    pub offset: usize,
    pub storage: Storage,
    pub count: u32,
    /// The count of `ompx_hold`.
    pub holds: u32,
    /// The clock when it was made.
    pub made: u64,
    /// The clock when `count` and `holds` last changed. Each does so once in a construct.
    pub counted: [u64; 2],
}

/// Whose the device's copy is. Only one that the table owns is counted, and goes with its count.
pub(crate) enum Storage {
    /// An item's.
    Item(#[expect(dead_code, reason = "it is there to be dropped")] Buffer),
    /// A pointer that was not mapped when its pointee was. It comes and goes with the pointee.
    Pointer(#[expect(dead_code, reason = "it is there to be dropped")] Buffer),
    /// A `declare target` variable of the library with this handle.
    Variable(usize),
    /// The user's, through `omp_target_associate_ptr`.
    Associated,
}

#[derive(PartialEq, Eq)]
struct Attachment {
    size: usize,
    value: Address,
}

impl Mapping {
    pub fn new(host: Range<usize>, device: Address, storage: Storage) -> Self {
        let (end, base, offset) = (host.end, host.start, device.wrapping_sub(host.start));
        Self { end, base, offset, storage, count: 0, holds: 0, made: 0, counted: [0; 2] }
    }

    pub fn device_address(&self, host: usize) -> Address {
        host.wrapping_add(self.offset)
    }

    /// Whether nothing keeps it on the device.
    pub fn is_released(&self) -> bool {
        matches!(self.storage, Storage::Item(_) | Storage::Pointer(_))
            && self.count == 0
            && self.holds == 0
    }
}

impl Table {
    pub fn new(device: &'static Device) -> Self {
        let (mappings, allocations, attached) = Default::default();
        Self { device, mappings, allocations, attached, libraries: Vec::new(), clock: 0 }
    }

    /// The last mapping that has any of `range`, with its start. For an empty range, which is a
    /// pointer, the mapping that it points into, or from whose base it points.
    pub fn find(&mut self, range: Range<usize>) -> Option<(usize, &mut Mapping)> {
        if range.is_empty() {
            let start = self.pointed_to(range.start)?;
            return Some((start, self.mappings.get_mut(&start)?));
        }
        let last = self.mappings.range_mut(..range.end).next_back();
        last.filter(|(_, mapping)| mapping.end > range.start).map(|(&start, it)| (start, it))
    }

    fn pointed_to(&self, pointer: usize) -> Option<usize> {
        let below = self.mappings.range(..=pointer).next_back();
        let above = || self.mappings.range(pointer..).next().filter(|(_, it)| it.base <= pointer);
        below
            .filter(|(_, it)| pointer < it.end.max(it.base))
            .or_else(above)
            .map(|(&start, _)| start)
    }

    /// The mapping that has all of `range`.
    pub fn containing(&self, range: Range<usize>) -> Option<&Mapping> {
        let (_, mapping) = self.mappings.range(..=range.start).next_back()?;
        Some(mapping).filter(|it| range.start < it.end && range.end <= it.end)
    }

    pub fn remove(&mut self, start: usize) {
        let Some(mapping) = self.mappings.remove(&start) else { return };
        if !self.attached.is_empty() {
            self.attached.extract_if(start..mapping.end, |_, _| true).for_each(drop);
        }
    }

    /// Maps a library's variables, and says whether it is new. Libraries can share a variable of
    /// the host's, such as an inline one; then the first has it.
    pub fn add_library(&mut self, handle: usize, variables: &[Variable]) -> bool {
        let is_new = self.libraries.iter().all(|library| library.0 != handle);
        if is_new {
            self.libraries.push((handle, variables.to_vec()));
            self.map_variables(self.libraries.len() - 1);
        }
        is_new
    }

    fn map_variables(&mut self, library: usize) {
        let handle = self.libraries[library].0;
        for index in 0..self.libraries[library].1.len() {
            let Variable { host, device, size, .. } = self.libraries[library].1[index];
            if self.find(host..host + size).is_none() {
                let mapping = Mapping::new(host..host + size, device, Storage::Variable(handle));
                self.mappings.insert(host, mapping);
            }
        }
    }

    /// Unmaps a library's variables, and whatever else it left mapped of the `memory` that it had.
    pub fn forget_library(&mut self, handle: usize, memory: Range<usize>) {
        let is_left = |(_, it): &(_, &Mapping)| !matches!(it.storage, Storage::Variable(_));
        let left = self.mappings.range(memory).filter(is_left);
        let mut starts: Vec<_> = left.map(|(&start, _)| start).collect();
        let position = self.libraries.iter().position(|library| library.0 == handle);
        let variables = position.map(|it| self.libraries.remove(it).1).unwrap_or_default();
        starts.extend(variables.iter().map(|variable| variable.host).filter(|host| {
            matches!(self.mappings.get(host), Some(Mapping { storage: Storage::Variable(owner), .. }) if *owner == handle)
        }));
        starts.into_iter().for_each(|start| self.remove(start));
        if !variables.is_empty() {
            (0..self.libraries.len()).for_each(|library| self.map_variables(library));
        }
    }

    /// Makes the device's copy of the pointer at `host` hold `value`. Any more of its `size` bytes
    /// are the rest of a Fortran descriptor, and are copied as they are.
    ///
    /// # Safety
    /// `device` is that copy, until the batch has been waited for.
    pub unsafe fn attach(
        &mut self,
        batch: &Batch,
        host: usize,
        device: Address,
        size: usize,
        value: Address,
    ) -> Result<()> {
        let attachment = Attachment { size, value };
        if size == WORD && self.attached.get(&host) == Some(&attachment) {
            return Ok(());
        }
        self.attached.insert(host, attachment);
        // SAFETY: the caller's promise, and `value` is in pageable memory.
        unsafe {
            if size > WORD {
                self.upload(batch, device + WORD, host + WORD, size - WORD, &"(descriptor)")?;
            }
            self.upload(batch, device, (&raw const value).addr(), WORD, &"(pointer)")
        }
    }

    /// Copies the bytes of `range`, which are `offset` further on in the device, but for attached
    /// pointers.
    ///
    /// # Safety
    /// The range is the program's, and mapped with that offset, until the batch has been waited for.
    pub unsafe fn transfer(
        &self,
        batch: &Batch,
        range: Range<usize>,
        offset: usize,
        direction: Direction,
        name: Text,
    ) -> Result<()> {
        let copy = |part: Range<usize>| {
            let (host, device) = (part.start, part.start.wrapping_add(offset));
            let (to, from) =
                if direction == Direction::ToHost { (host, device) } else { (device, host) };
            if part.is_empty() {
                return Ok(());
            }
            // SAFETY: the caller's promise.
            unsafe { self.copy(batch, to, from, part.len(), direction, &name) }
        };
        let mut start = range.start;
        if !self.attached.is_empty() {
            let straddling = self.attached.range(..start).next_back();
            for (&pointer, attachment) in
                straddling.into_iter().chain(self.attached.range(range.clone()))
            {
                copy(start..pointer)?;
                start = start.max(pointer + attachment.size);
            }
        }
        copy(start..range.end)
    }

    /// Copies to the device, whatever the table says.
    ///
    /// # Safety
    /// As for [`Batch::add`].
    pub unsafe fn upload(
        &self,
        batch: &Batch,
        to: Address,
        from: usize,
        size: usize,
        name: &dyn Display,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.copy(batch, to, from, size, Direction::ToDevice, name) }
    }

    /// # Safety
    /// As for [`Batch::add`].
    unsafe fn copy(
        &self,
        batch: &Batch,
        to: Address,
        from: Address,
        size: usize,
        direction: Direction,
        name: &dyn Display,
    ) -> Result<()> {
        let side = if direction == Direction::ToHost { "host" } else { "device" };
        info!(
            Topic::Transfers,
            self.device, "copy {name} to the {side}: {size} bytes from {from:#x} to {to:#x}"
        );
        // SAFETY: the caller's promise.
        unsafe { batch.add(Command::Copy { to, from, size, direction }, name) }
    }
}

impl Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} mappings", self.mappings.len())?;
        self.mappings.iter().try_for_each(|(&start, mapping)| {
            let (size, device) = (mapping.end - start, mapping.device_address(start));
            write!(f, "\n  host {start:#x}, device {device:#x}, {size} bytes: {mapping}")
        })
    }
}

/// Shows what keeps it on the device.
impl Display for Mapping {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.storage {
            Storage::Variable(_) => f.write_str("declare target"),
            Storage::Associated => f.write_str("associated"),
            _ => write!(f, "count {}, holds {}", self.count, self.holds),
        }
    }
}
