//! `malloc` and `free` in kernels. They are the host's; with `GANTRY_CHECK`, what they give is
//! known for device memory.

use gantry_hal::{Address, Memory};
use gantry_os::memory as host;

use crate::check;
use crate::region::{self, Owner, Region};

/// `malloc`
pub fn allocate(size: usize) -> Address {
    let address = host::malloc(size);
    if check::is_on() && address != 0 {
        region::add(Region::new(address, size, 0, Memory::Device, Owner::Foreign));
    }
    address
}

/// `free`
///
/// # Safety
/// `address` is null, or from [`allocate`].
pub unsafe fn free(address: Address) {
    if check::is_on() {
        region::remove(address, |region| region.owner == Owner::Foreign);
    }
    // SAFETY: the caller's promise.
    unsafe { host::free(address) }
}
