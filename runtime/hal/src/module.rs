//! An image on a device.

use std::ffi::CStr;

use crate::{Address, CallTable, Result};

/// An image on a device. Dropping it unloads the image, and may call the dynamic loader.
pub trait Module: Send + Sync {
    /// Finishes the load and runs the image's constructors, once, however many threads call this.
    /// It comes before every other method.
    ///
    /// # Safety
    /// The constructors are the user's code.
    unsafe fn start(&self) -> Result;

    /// The kernel called `name`.
    fn function(&self, name: &CStr) -> Result<Option<Function>>;

    /// Describes a kernel that runs on a grid. It comes before the kernel's first launch.
    fn signature(&self, function: Function, name: &str) -> Result<Signature>;

    /// The address and the size of the variable called `name`.
    fn variable(&self, name: &CStr) -> Result<Option<(Address, usize)>>;

    /// Gives the image's indirect calls the device's table, as it is now. Threads may race here, and
    /// none may leave the image with an older table than another has given it.
    fn publish(&self, calls: &'static CallTable) -> Result;

    /// Runs the image's destructors as the process exits, unless the system's loader will.
    fn finish(&self) {}

    /// The host functions that a kernel can reach, but for the C library's; `None` if unknown.
    fn host_calls(&self, _: Function) -> Option<Vec<usize>> {
        Some(Vec::new())
    }
}

/// What an image is told of where it is.
#[derive(Debug, Clone, Default)]
pub struct Placement {
    /// The program's number for the device.
    pub device: usize,
    /// How many devices the program has.
    pub devices: usize,
    /// For a device that runs the host's code.
    pub imports: Vec<Import>,
}

/// A host function that an image's undefined symbol of that name is bound to, in place of the
/// host's own.
#[derive(Debug, Clone, Copy)]
pub struct Import {
    /// The symbol.
    pub name: &'static str,
    /// The function.
    pub address: usize,
}

/// A kernel of a loaded [`Module`], in the back end's own terms.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Function(pub usize);

/// What a kernel takes, and what it can be launched with.
#[derive(Debug, Clone, Default)]
pub struct Signature {
    /// Its name in the source, if the image has that.
    pub name: Option<String>,
    /// How many arguments it takes.
    pub parameters: usize,
    /// Which of those are known to be pointers.
    pub pointers: Vec<usize>,
    /// The bytes of its static shared memory.
    pub shared_size: usize,
    /// The bytes of a thread's local variables.
    pub local_size: usize,
    /// The most threads that a block may have.
    pub max_threads: u32,
}
