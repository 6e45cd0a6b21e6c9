//! A device, and its memory.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::Arc;

use gantry_target::Target;

use crate::{Address, Command, Gpu, Module, Placement, Result, Stream, Streams};

/// One device.
pub trait Device: Send + Sync {
    /// What it is.
    fn info(&self) -> &Info;

    /// Its streams and events.
    fn streams(&self) -> &dyn Streams;

    /// The rest of it, if it is a GPU.
    fn gpu(&self) -> Option<&dyn Gpu>;

    /// Makes a copy of `image` with variables of its own. A lock keeps the image's library open, so
    /// this must not call the dynamic loader or a driver: that is for [`Module::start`].
    fn load(&'static self, image: Cow<[u8]>, at: Placement) -> Result<Arc<dyn Module>>;

    /// Does `command`, in no stream, and returns when it is done.
    ///
    /// # Safety
    /// Its addresses are valid, its kernel is loaded, and its arguments are that kernel's.
    unsafe fn run(&self, command: Command) -> Result;

    /// Allocates `size` bytes at a multiple of 256. `flags` are those of the vendors' functions
    /// for that kind of memory, or zero.
    fn allocate(&self, size: usize, memory: Memory, flags: u32) -> Result<Address>;

    /// Allocates device memory that is fit to [`export`](Self::export).
    fn allocate_exportable(&self, size: usize) -> Result<Address>;

    /// Frees an allocation.
    ///
    /// # Safety
    /// It is of that kind, is not lent, and nothing uses it now.
    unsafe fn free(&self, address: Address, memory: Memory) -> Result;

    /// Allocates device memory from a pool, if the device is slow enough to want one. Work that is
    /// added to `stream` may use it, aligned to 256; with no stream any may, aligned to 16.
    fn lend(&self, size: usize, stream: Option<Stream>) -> Result<Address>;

    /// Frees `size` bytes of device memory, lent or not, after the work that is now in `stream`.
    ///
    /// # Safety
    /// No other work uses them.
    unsafe fn reclaim(&self, address: Address, size: usize, stream: Option<Stream>) -> Result;

    /// Lets other processes [`import`](Self::import) an allocation.
    ///
    /// # Safety
    /// It is exportable, no work is using it, and it outlives the result.
    unsafe fn export(&self, address: Address, size: usize) -> Result<Box<dyn Shared>>;

    /// Maps what another process has exported.
    fn import(&'static self, token: &Token) -> Result<Box<dyn Shared>>;
}

/// What a device is.
#[derive(Debug, Clone)]
pub struct Info {
    /// The code that suits it exactly.
    pub target: Target,
    /// Its product's name.
    pub name: String,
    /// Its place among the devices of its family.
    pub ordinal: usize,
    /// A name that no other device of this machine has.
    pub uid: String,
    /// The same as bytes.
    pub uuid: [u8; 16],
    /// Its address on the PCI bus.
    pub bus_id: String,
    /// The bytes of its memory.
    pub memory_size: usize,
    /// Whether its code can use any address of the host's.
    pub reaches_host_memory: bool,
    /// The release of its driver, in the vendor's encoding.
    pub driver_version: Option<i32>,
}

impl Info {
    /// Its architecture, as `--offload-arch` spells it.
    pub fn arch(&self) -> String {
        self.target.arch_name()
    }
}

/// Who can use an allocation.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Memory {
    /// The device.
    Device,
    /// The host, and the device over the bus.
    Pinned,
    /// Both, with pages moving to whichever does.
    Managed,
}

/// What one process tells another, to let it at some memory or at an event.
pub type Token = [u64; 8];

/// Device memory that several processes use. Dropping it ends this one's part.
pub trait Shared: Send + Sync {
    /// Where this process has it.
    fn range(&self) -> Range<Address>;

    /// What another imports it by.
    fn token(&self) -> Token;
}
