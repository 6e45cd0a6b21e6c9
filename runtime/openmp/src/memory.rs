//! The device memory routines. A failure is theirs to return, and is explained only on request.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use gantry_hal::{Address, Command, Direction, Error, Memory, Result};

use crate::devices::{OpenMp, Target};
use crate::table::{Mapping, Storage};

/// The most dimensions that [`Route::copy_rectangle`] takes.
pub const MOST_DIMENSIONS: usize = 16;

/// How much of a copy between two families of devices is on the host at a time.
const STAGING: usize = 8 << 20;

fn target(number: i32) -> Result<Option<&'static Target>> {
    OpenMp::get().target(number.into())
}

/// `omp_target_alloc`, and its forms for other kinds of memory.
pub fn allocate(size: usize, device: i32, memory: Memory) -> Result<Address> {
    match target(device)? {
        _ if size == 0 => Ok(0),
        Some(target) => {
            let address = target.device.allocate(size, memory, 0)?;
            target.table.lock().allocations.insert(address, size);
            Ok(address)
        }
        None => Ok(gantry_os::memory::malloc(size)),
    }
}

/// `omp_target_free`
///
/// # Safety
/// `address` is null, or from [`allocate`] with the same device and kind.
pub unsafe fn free(address: Address, device: i32, memory: Memory) -> Result<()> {
    // SAFETY: the caller's promise.
    unsafe {
        match target(device)? {
            _ if address == 0 => {}
            Some(target) => {
                target.table.lock().allocations.remove(&address);
                target.device.free(address, memory)?
            }
            None => gantry_os::memory::free(address),
        }
    }
    Ok(())
}

/// The device and the extent of the allocation or the mapped data at a device's `address`. Other
/// models check pointers by this.
pub fn allocation_at(address: Address) -> Option<(usize, Range<Address>)> {
    OpenMp::get().started().iter().find_map(|target| {
        let table = target.table.lock();
        let allocated = table
            .allocations
            .range(..=address)
            .next_back()
            .map(|(&start, size)| start..start + size);
        let mapped = table
            .mappings
            .iter()
            .map(|(&host, it)| it.device_address(host)..it.device_address(it.end));
        let found = allocated.into_iter().chain(mapped).find(|range| range.contains(&address))?;
        Some((target.device.number, found))
    })
}

/// `omp_get_mapped_ptr`, which is not null for what `omp_target_is_present`.
pub fn mapped(host: usize, device: i32) -> Result<Address> {
    let Some(target) = target(device)? else { return Ok(host) };
    let found = target.table.lock().containing(host..host).map(|it| it.device_address(host));
    Ok(found.unwrap_or(0))
}

/// `omp_target_is_accessible`
pub fn is_accessible(device: i32) -> Result<bool> {
    let shares_memory = OpenMp::get().shares_memory.load(Relaxed);
    Ok(target(device)?.is_none_or(|it| it.device.info().reaches_host_memory || shares_memory))
}

/// `omp_target_associate_ptr`
pub fn associate(host: usize, address: Address, size: usize, device: i32) -> Result<()> {
    let target = target(device)?.ok_or_else(|| Error::new("the device is the host"))?;
    let (range, mut table) = (host..host.saturating_add(size), target.table.lock());
    if host == 0 || address == 0 || size == 0 {
        return Err(Error::new("an address or the size is zero"));
    }
    match table.find(range.clone()) {
        Some((start, it)) if (start..it.end) == range && it.device_address(host) == address => {
            Ok(())
        }
        Some(_) => Err(Error::new("the data is mapped already")),
        None => {
            table.mappings.insert(host, Mapping::new(range, address, Storage::Associated));
            Ok(())
        }
    }
}

/// `omp_target_disassociate_ptr`
pub fn disassociate(host: usize, device: i32) -> Result<()> {
    let target = target(device)?.ok_or_else(|| Error::new("the device is the host"))?;
    let mut table = target.table.lock();
    match table.mappings.get(&host) {
        Some(Mapping { storage: Storage::Associated, holds: 0, .. }) => {
            table.remove(host);
            Ok(())
        }
        Some(Mapping { storage: Storage::Associated, .. }) => {
            Err(Error::new("ompx_hold keeps the data"))
        }
        _ => Err(Error::new("the address was not associated")),
    }
}

/// `omp_target_memset`
///
/// # Safety
/// The device has those bytes.
pub unsafe fn fill(to: Address, byte: u8, size: usize, device: i32) -> Result<()> {
    // SAFETY: the caller's promise.
    unsafe {
        match target(device)? {
            _ if to == 0 || size == 0 => {}
            Some(target) => {
                target.device.run(Command::Fill { to, byte, size }, &"omp_target_memset")?
            }
            None => (to as *mut u8).write_bytes(byte, size),
        }
    }
    Ok(())
}

/// A copy between any two of the devices and the host.
#[derive(Clone, Copy)]
pub struct Route {
    to: Option<&'static Target>,
    from: Option<&'static Target>,
}

impl Route {
    /// The route from one device number to another.
    pub fn new(to: i32, from: i32) -> Result<Self> {
        Ok(Self { to: target(to)?, from: target(from)? })
    }

    /// `omp_target_memcpy`
    ///
    /// # Safety
    /// Each end has those bytes.
    pub unsafe fn copy(self, to: Address, from: Address, size: usize) -> Result<()> {
        let (target, direction) = match (self.to, self.from) {
            _ if size == 0 => return Ok(()),
            (Some(target), None) => (target, Direction::ToDevice),
            (None, Some(target)) => (target, Direction::ToHost),
            (Some(target), Some(other)) if target.device.family != other.device.family => {
                // SAFETY: the caller's promise.
                return unsafe { self.copy_through_host(to, from, size) };
            }
            (Some(target), Some(_)) => (target, Direction::OnDevice),
            (None, None) => {
                // SAFETY: the caller's promise.
                unsafe { (to as *mut u8).copy_from(from as _, size) };
                return Ok(());
            }
        };
        // SAFETY: the caller's promise.
        unsafe {
            target.device.run(Command::Copy { to, from, size, direction }, &"omp_target_memcpy")
        }
    }

    /// # Safety
    /// As for [`Self::copy`].
    unsafe fn copy_through_host(self, to: Address, from: Address, size: usize) -> Result<()> {
        let mut piece = vec![0_u8; size.min(STAGING)];
        let stage = piece.as_mut_ptr() as Address;
        (0..size).step_by(STAGING).try_for_each(|done| {
            let size = STAGING.min(size - done);
            // SAFETY: the caller's promise, and the host has that much room.
            unsafe {
                Self { to: None, ..self }.copy(stage, from + done, size)?;
                Self { from: None, ..self }.copy(to + done, stage, size)
            }
        })
    }

    /// `omp_target_memcpy_rect`
    ///
    /// # Safety
    /// Each end has an array of the rectangle's shape.
    pub unsafe fn copy_rectangle(
        self,
        to: Address,
        from: Address,
        element: usize,
        axes: &[Axis],
    ) -> Result<()> {
        let [axis, inner @ ..] = axes else { return Ok(()) };
        let slice =
            |side: usize| element * inner.iter().map(|it| it.lengths[side]).product::<usize>();
        let (to_slice, from_slice) = (slice(0), slice(1));
        let (to, from) = (to + axis.starts[0] * to_slice, from + axis.starts[1] * from_slice);
        // SAFETY: the caller's promise.
        unsafe {
            if inner.iter().all(|it| it.lengths == [it.count; 2]) {
                return self.copy(to, from, axis.count * to_slice);
            }
            (0..axis.count).try_for_each(|index| {
                self.copy_rectangle(
                    to + index * to_slice,
                    from + index * from_slice,
                    element,
                    inner,
                )
            })
        }
    }
}

/// One dimension of a rectangle. Pairs are for the destination and the source.
#[derive(Debug, Clone, Copy)]
pub struct Axis {
    /// How many elements are copied.
    pub count: usize,
    /// From which.
    pub starts: [usize; 2],
    /// Of how many.
    pub lengths: [usize; 2],
}
