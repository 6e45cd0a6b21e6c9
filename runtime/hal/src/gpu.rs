//! What only a vendor's driver can answer or do. On a CPU these are remembered, and change nothing.

use std::ops::Range;

use crate::{Address, Function, Memory, Result, Stream};

/// The rest of a device that is a GPU. Peers are named by their ordinals.
pub trait Gpu: Send + Sync {
    /// How large a launch can be.
    fn limits(&self) -> &Limits;

    /// An attribute of the device, by its number in its vendor's header.
    fn attribute(&self, number: i32) -> Result<i32>;

    /// The driver's handle for the device's primary context, if it has such things.
    fn context(&self) -> Result<Option<usize>>;

    /// Whether it is the one that the vendor's libraries would use on this thread.
    fn is_current(&self) -> bool;

    /// Makes it so.
    fn make_current(&self) -> Result;

    /// Makes it so, unless a library has made a context of its own choice current.
    fn offer_to_thread(&self) -> Result;

    /// A stream for the caller alone, which is in order with no other. Usually none has to be made.
    fn take_lane(&self) -> Result<Stream>;

    /// Gives such a stream back, once its work is done.
    fn return_lane(&self, lane: Stream);

    /// The value of a limit, by the vendors' number for it.
    fn limit(&self, limit: i32) -> Result<usize>;

    /// Changes a setting.
    fn set(&self, setting: Setting) -> Result;

    /// Whether it can reach a peer's memory.
    fn can_reach(&self, peer: usize) -> Result<bool>;

    /// An attribute of the link to a peer, counted from zero.
    fn link_attribute(&self, peer: usize, index: i32) -> Result<i32>;

    /// The bytes that it has free.
    fn free_memory(&self) -> Result<usize>;

    /// Gives the driver back what the pool has and no work uses.
    fn trim(&self) -> Result;

    /// Pins the host's memory, and lets devices at it.
    ///
    /// # Safety
    /// It stays until it is unpinned.
    unsafe fn pin(&self, range: Range<Address>, flags: u32) -> Result;

    /// Undoes that.
    fn unpin(&self, start: Address) -> Result;

    /// Where kernels find pinned memory.
    fn address_of_pinned(&self, host: Address) -> Result<Address>;

    /// The allocation that has `address`, whichever library of the process has made it.
    fn locate(&self, address: Address) -> Option<Allocation>;

    /// Says where managed memory should be.
    fn hint(&self, range: Range<Address>, hint: Hint) -> Result;

    /// An attribute of a kernel.
    fn kernel_attribute(&self, function: Function, attribute: KernelAttribute) -> Result<i32>;

    /// How many of a kernel's blocks a multiprocessor can hold.
    fn occupancy(&self, function: Function, threads: i32, shared_size: usize) -> Result<u32>;
}

/// How large a launch can be.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// The most blocks along each axis.
    pub blocks: [u32; 3],
    /// The most threads of a block along each.
    pub threads: [u32; 3],
    /// The most threads of a block.
    pub block_size: u32,
    /// The threads that run in lockstep.
    pub warp_size: u32,
    /// How many multiprocessors there are.
    pub multiprocessors: u32,
    /// The threads that each can hold.
    pub resident_threads: u32,
}

/// Something that a program can choose. The numbers are the vendors'.
#[derive(Debug, Clone, Copy)]
pub enum Setting {
    /// How the host waits.
    Flags(u32),
    /// A limit, and its value.
    Limit(i32, usize),
    /// The split between cache and shared memory, for one kernel or for all.
    Cache(Option<Function>, i32),
    /// A kernel's attribute, and its value.
    Kernel(Function, KernelAttribute, i32),
    /// Whether kernels may reach a peer's memory.
    PeerAccess(usize, bool),
}

/// What can be asked of a kernel.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[expect(missing_docs, reason = "these are the vendors' names and numbers")]
pub enum KernelAttribute {
    MaxThreads = 0,
    SharedSize = 1,
    ConstantSize = 2,
    LocalSize = 3,
    Registers = 4,
    PtxVersion = 5,
    BinaryVersion = 6,
    MaxDynamicShared = 8,
    Carveout = 9,
}

/// Where managed memory should be. A place is a device's ordinal, or `None` for the host.
#[derive(Debug, Clone, Copy)]
pub enum Hint {
    /// The vendors' number for some advice, and the place that it is about.
    Advise(i32, Option<usize>),
    /// Move it there, in the order of a stream.
    Prefetch(Option<usize>, Stream),
    /// Which streams use it, in the vendors' flags.
    Attach(u32, Stream),
}

/// Memory that a driver knows.
#[derive(Debug, Clone)]
pub struct Allocation {
    /// Its bytes.
    pub range: Range<Address>,
    /// Who can use it.
    pub memory: Memory,
    /// The device that it was made for.
    pub ordinal: usize,
}
