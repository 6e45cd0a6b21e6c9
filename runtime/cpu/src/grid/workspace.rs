//! The memory that a worker needs. It is kept from launch to launch.

use std::sync::Once;

use gantry_abi::kernel::BUFFER_ALIGNMENT;
use gantry_hal::{Error, Result};
use gantry_os::Lock;
use gantry_os::fork::{self, Rank};
use gantry_os::thread::Processors;

use super::fiber::{Mapping, Stack};
use super::threads::Threads;

static IDLE: Lock<Vec<Workspace>> = Lock::new(Vec::new());

#[derive(Default)]
pub(super) struct Workspace {
    pub context: Option<Mapping>,
    pub shared: Shared,
    pub stacks: Stacks,
    pub threads: Threads,
}

// SAFETY: the sites in `threads` are never looked at after their launch.
unsafe impl Send for Workspace {}

impl Workspace {
    /// One that is idle, or else a new one.
    pub fn take() -> Self {
        static HOLD: Once = Once::new();
        HOLD.call_once(|| fork::hold(Rank::Leaf, &IDLE));
        IDLE.lock().pop().unwrap_or_default()
    }

    pub fn put_back(self) {
        let mut idle = IDLE.lock();
        if idle.len() < Processors::get().threads() {
            idle.push(self);
        }
    }
}

/// The stacks that no fiber is on.
#[derive(Default)]
pub(super) struct Stacks(Vec<Stack>);

impl Stacks {
    /// One of at least this size.
    pub fn take(&mut self, size: usize) -> Result<Stack> {
        match self.0.iter().rposition(|stack| stack.size() >= size) {
            Some(at) => Ok(self.0.swap_remove(at)),
            None => {
                // One that is too small makes way, so that the number stays bounded.
                self.0.pop();
                Stack::new(size.next_power_of_two())
            }
        }
    }

    /// Keeps the stack of a fiber, if that has ended.
    pub fn put_back(&mut self, stack: Option<Stack>) {
        self.0.extend(stack);
    }
}

/// Dynamic shared memory. It is `malloc`'s, and no larger than asked, for a sanitizer's sake.
#[derive(Default)]
pub(super) struct Shared {
    pub address: usize,
    size: usize,
}

impl Shared {
    pub fn resize(&mut self, size: usize) -> Result<()> {
        if self.size != size || self.address == 0 {
            // SAFETY: it takes any size.
            let address = unsafe { libc::memalign(BUFFER_ALIGNMENT, size) } as usize;
            *self = Self { address, size };
        }
        if self.address == 0 { Err(Error::OutOfMemory) } else { Ok(()) }
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        // SAFETY: it is null or ours.
        unsafe { libc::free(self.address as _) }
    }
}
