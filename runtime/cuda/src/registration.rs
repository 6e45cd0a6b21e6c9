//! CUDA's and HIP's images and entries.
//!
//! Gantry's link step puts those of all models in one table. Objects that register themselves, and
//! links for GPUs alone, make the vendors' calls: one for a fatbin, and one for each entry.

use std::ffi::CStr;

use gantry_abi::descriptor::{BinaryDescriptor, FatbinWrapper};
use gantry_abi::entry::{self, Layout, gpu_flags};
use gantry_core::{Entry, EntryKind, Library, Origin, Runtime};
use gantry_hal::{Address, Memory};
use gantry_os::{exit, loader};
use gantry_target::Model;

use crate::region::{self, Owner};
use crate::{Error, Result, context};

/// Reads the entries of a table, and lets the host's code reach its managed variables.
///
/// # Safety
/// The descriptor, and all that it leads to, stay until it is unregistered.
pub unsafe fn entries(descriptor: &BinaryDescriptor, library: &Library) -> Vec<Entry> {
    let (start, size) = (descriptor.entries_begin as usize, Layout::Versioned.size());
    let read = |at: usize| {
        // SAFETY: the caller's promise.
        entry::Entry::read(Layout::Versioned, unsafe { std::slice::from_raw_parts(at as _, size) })
    };
    let all = (start..descriptor.entries_end as usize).step_by(size).filter_map(read);
    let convert = |entry: entry::Entry| {
        // SAFETY: the caller's promise.
        let (name, host) = (unsafe { CStr::from_ptr(entry.name as _) }, entry.address as usize);
        Some(match (entry.size as usize, entry.flags & gpu_flags::KIND_MASK) {
            (0, _) => Entry { host, name, kind: EntryKind::Kernel },
            (size, gpu_flags::VARIABLE) => Entry { host, name, kind: EntryKind::Variable(size) },
            // SAFETY: the caller's promise. The link has warned of one without a pointer.
            (size, gpu_flags::MANAGED) if entry.aux_address != 0 => unsafe {
                manage(library, entry.aux_address as _, host, name, size)
            },
            _ => return None,
        })
    };
    all.filter(|entry| matches!(entry.model, Some(Model::Cuda | Model::Hip)))
        .filter_map(convert)
        .collect()
}

/// Finds a managed variable a place, and sets the host's `pointer` to it. The host may use it before
/// any call, so for a GPU's sake the devices are chosen now.
///
/// # Safety
/// The library has that pointer, and the variable's first value at `initial`.
unsafe fn manage(
    library: &Library,
    pointer: *mut Address,
    initial: Address,
    name: &'static CStr,
    size: usize,
) -> Entry {
    let host = Runtime::get().gpu_for(library).map_or(initial, |gpu| {
        let place = gpu.allocate(size, Memory::Managed, 0).unwrap_or_else(|error| {
            let name = name.to_string_lossy();
            gantry_core::fail(format_args!(
                "cannot allocate the managed variable '{name}': {error}"
            ))
        });
        let (device, owner) = (gpu.number as i32, Owner::Variable(library.handle));
        region::add(region::Region::new(place, size, device, Memory::Managed, owner));
        // SAFETY: the caller's promise, and the host can write to managed memory.
        unsafe { (place as *mut u8).copy_from_nonoverlapping(initial as _, size) };
        place
    });
    // SAFETY: the caller's promise.
    unsafe { pointer.write(host) };
    Entry { host, name, kind: EntryKind::Managed(size) }
}

/// Forgets the variables of a library that has been unloaded.
pub fn forget(handle: usize) {
    let regions = region::remove_all(|it| {
        [Owner::Library(handle), Owner::Variable(handle)].contains(&it.owner)
    });
    for region in regions.into_iter().filter(|region| region.owner == Owner::Variable(handle)) {
        let device = &Runtime::get().devices()[region.device as usize];
        // SAFETY: the library's host code is going, and a driver waits for the kernels that remain.
        let _ = unsafe { device.free(region.start, Memory::Managed) };
    }
}

/// `__cudaRegisterFatBinary`. The handle is the wrapper's address.
///
/// # Safety
/// The wrapper and its fatbin or bundle are in a library, until that unregisters them.
pub unsafe fn register_fatbin(wrapper: &FatbinWrapper) -> usize {
    let (handle, start) = (std::ptr::from_ref(wrapper).addr(), wrapper.data as usize);
    let end = loader::end_of_segment(start).unwrap_or(start);
    // SAFETY: the segment is mapped, and its first bytes say how many of them are the container's.
    let file =
        (start < end).then(|| unsafe { std::slice::from_raw_parts(start as _, end - start) });
    let library =
        Library::new(handle, Origin::Vendor, vec![file.unwrap_or_default()], |_| Vec::new());
    Runtime::get().register(library, Vec::new());
    handle
}

/// `__cudaRegisterFunction`, `__cudaRegisterVar` and `__cudaRegisterManagedVar`
pub fn register_entry(handle: usize, entry: Entry) {
    Runtime::get().register_entry(handle, entry)
}

/// `__hipRegisterManagedVar`
///
/// # Safety
/// The library has that pointer, and the variable's first value at `initial`.
pub unsafe fn register_managed(
    handle: usize,
    pointer: *mut Address,
    initial: Address,
    name: &'static CStr,
    size: usize,
) {
    if let Some(library) = Runtime::get().library(handle) {
        // SAFETY: the caller's promise.
        register_entry(handle, unsafe { manage(&library, pointer, initial, name, size) })
    }
}

/// `__cudaInitModule`, which nvcc's host code calls before it follows its pointer to a managed
/// variable.
pub fn load_managed(handle: usize) -> Result {
    let context = context::current()?;
    let is_managed = |entry: &Entry| matches!(entry.kind, EntryKind::ManagedByDriver(_));
    let Some(entry) = Runtime::get().entry_of(handle, is_managed) else { return Ok(()) };
    let found = Runtime::get().find(context.device, entry.host);
    let (_, instance) = found.map_err(|miss| context.note_miss(miss, Error::InvalidSymbol))?;
    region::add_variables(context.number(), &instance);
    Ok(())
}

/// `__cudaUnregisterFatBinary`. At exit everything stays, for destructors and for work in flight.
pub fn unregister_fatbin(handle: usize) {
    if exit::closing(handle).is_some() {
        drop(Runtime::get().unregister(handle));
        forget(handle);
    }
}
