//! A program's or library's images and entries, from its start-up code to its exit handler.

use std::ffi::CStr;
use std::sync::atomic::AtomicU8;
use std::sync::atomic::Ordering::Relaxed;

use gantry_abi::descriptor::{BinaryDescriptor, DeviceImage};
use gantry_abi::entry::{self, Layout, model_code, openmp_flags as flags};
use gantry_core::{Batch, Entry, EntryKind, Instance, Library, Origin, Variable};
use gantry_hal::Result;
use gantry_os::{exit, report};

use crate::devices::{OpenMp, Target};
use crate::{host_threads, libomp};

/// How the name ends of the pointer through which code reaches a `link` variable, and every
/// variable under unified shared memory.
const REFERENCE_SUFFIX: &[u8] = b"_decl_tgt_ref_ptr";

/// `__tgt_register_lib`. `others` gives the entries of the models that share the images.
///
/// # Safety
/// The descriptor, and all that it leads to, stay until it is unregistered.
pub unsafe fn register(
    descriptor: &BinaryDescriptor,
    origin: Origin,
    others: impl FnOnce(&Library) -> Vec<Entry>,
) {
    let openmp = OpenMp::get();
    libomp::search();
    // SAFETY: the caller's promise.
    let (images, table) = unsafe {
        let images = match descriptor.image_count as usize {
            0 => &[],
            count => std::slice::from_raw_parts(descriptor.images as *const DeviceImage, count),
        };
        let images = images.iter().map(|image| bytes(image.start, image.end)).collect();
        (images, bytes(descriptor.entries_begin, descriptor.entries_end))
    };

    let (mut entries, mut clauses) = (Vec::new(), 0);
    for entry in read_entries(table) {
        if entry.flags & flags::REQUIRES != 0 && entry.address == 0 {
            clauses |= entry.data;
        } else {
            // SAFETY: the caller's promise.
            let name = unsafe { CStr::from_ptr(entry.name as _) };
            entries.push(Entry { host: entry.address as usize, name, kind: kind(&entry) });
        }
    }
    if clauses != 0 || !entries.is_empty() {
        require(clauses);
    }
    let handle = std::ptr::from_ref(descriptor).addr();
    let mut library = Library::new(handle, origin, images, host_threads::imports);
    library.uses_host_memory = clauses & flags::UNIFIED_SHARED_MEMORY != 0;
    entries.extend(others(&library));
    openmp.runtime.register(library, entries);
}

/// `__tgt_unregister_lib`. Says whether it has: at exit everything stays, for destructors and for
/// work in flight.
pub fn unregister(descriptor: &BinaryDescriptor) -> bool {
    let (openmp, handle) = (OpenMp::get(), std::ptr::from_ref(descriptor).addr());
    let Some(object) = exit::closing(handle) else {
        openmp.runtime.finish(handle);
        return false;
    };
    let instances = openmp.runtime.unregister(handle);
    for target in openmp.started() {
        target.table.lock().forget_library(handle, object.range.clone());
    }
    drop(instances);
    true
}

/// Takes note of one library's `requires` clauses. Only unified shared memory changes anything.
pub fn require(clauses: u64) {
    static KINDS_SEEN: AtomicU8 = AtomicU8::new(0);
    let shares_memory = clauses & flags::UNIFIED_SHARED_MEMORY != 0;
    OpenMp::get().shares_memory.fetch_or(shares_memory, Relaxed);
    let kind = 1 << u8::from(shares_memory);
    if KINDS_SEEN.fetch_or(kind, Relaxed) == 0b11 ^ kind {
        report::warn(
            "only some of the program's libraries require unified_shared_memory\n  note: it holds \
             for all of them from now on, so their map clauses copy nothing\n  help: put '#pragma \
             omp requires unified_shared_memory' in every file that offloads, or in none",
        );
    }
}

/// Puts an instance's variables in the device's data environment, unless they are there.
pub(crate) fn map_variables(openmp: &OpenMp, target: &Target, instance: &Instance) -> Result<()> {
    // A library that is open now stays so until it has had this lock.
    let mut table = target.table.lock();
    let mut variables = instance.variables();
    variables.retain(|variable| !variable.is_managed);
    if instance.library.is_closed() || !table.add_library(instance.library.handle, &variables) {
        return Ok(());
    }
    let shared = variables.iter().filter(|variable| {
        openmp.shares_memory.load(Relaxed) && variable.name.to_bytes().ends_with(REFERENCE_SUFFIX)
    });
    let batch = Batch::new(target.device);
    for &Variable { device, host, size, .. } in shared {
        // SAFETY: both are the pointer, and the library stays open while the table is locked.
        unsafe { table.upload(&batch, device, host, size, &"(reference)") }?;
    }
    batch.wait()
}

/// # Safety
/// The bytes from `start` to `end` stay as they are.
unsafe fn bytes(start: u64, end: u64) -> &'static [u8] {
    match end.saturating_sub(start) as usize {
        0 => &[],
        // SAFETY: the caller's promise.
        size => unsafe { std::slice::from_raw_parts(start as _, size) },
    }
}

/// OpenMP's entries, in a table of either layout. Both may start with a zero word, but where the
/// newer has its version and its model, the older has an address.
fn read_entries(table: &[u8]) -> impl Iterator<Item = entry::Entry> {
    let is_versioned = table.len().is_multiple_of(Layout::Versioned.size())
        && matches!(table, [0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 1..=8, 0, ..]);
    let layout = if is_versioned { Layout::Versioned } else { Layout::Legacy };
    let entries = table.chunks(layout.size()).filter_map(move |it| entry::Entry::read(layout, it));
    entries.filter(move |entry| !is_versioned || entry.model.map(model_code) == Some(1))
}

fn kind(entry: &entry::Entry) -> EntryKind {
    match entry.size as usize {
        size if entry.flags & flags::VTABLE != 0 => EntryKind::Vtable(size),
        _ if entry.flags & flags::INDIRECT != 0 => EntryKind::Function,
        0 => EntryKind::Kernel,
        size => EntryKind::Variable(size),
    }
}
