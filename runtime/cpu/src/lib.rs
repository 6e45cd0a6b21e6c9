//! The host's processors as a device.
//!
//! It acts as a GPU does: it has memory of its own, and its own copy of each image's variables.
//! An image is an ELF shared library, which the system's loader loads, so that debuggers,
//! profilers and sanitizers know it.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]
#![expect(unsafe_code, reason = "this crate runs the user's code on the user's addresses")]

mod backing;
mod grid;
mod guard;
mod image;
mod indirect;
mod memory;
mod module;
mod reach;
mod renamed;
mod shared;
mod streams;
mod work;

use std::borrow::Cow;
use std::sync::Arc;

use gantry_hal::{
    Address, Command, Device, Error, Gpu, Info, Memory, Module, Placement, Result, Shared, Stream,
    Streams, Token,
};
use gantry_os::shared::PAGE;
use gantry_target::{Arch, Target, Triple};

use crate::guard::Guard;
use crate::streams::Schedule;

/// A GPU's allocations have this alignment, and programs count on it.
const USERS_ALIGN: usize = 256;

/// One CPU device. All of them share the processors.
pub struct Cpu {
    info: Info,
    schedule: Schedule,
}

impl Cpu {
    /// The device with this place among the CPU devices.
    pub fn new(ordinal: usize) -> Self {
        let uid = format!("cpu-{ordinal}");
        let info = Info {
            target: Target { triple: Triple::host(), arch: Arch::Any },
            name: "Gantry CPU".into(),
            ordinal,
            uuid: std::array::from_fn(|at| uid.as_bytes().get(at).copied().unwrap_or(0)),
            uid,
            bus_id: format!("0000:{ordinal:02x}:00.0"),
            memory_size: gantry_os::memory::physical_size(),
            reaches_host_memory: true,
            driver_version: None,
        };
        Self { info, schedule: Schedule::new(ordinal) }
    }
}

impl Device for Cpu {
    fn info(&self) -> &Info {
        &self.info
    }

    fn streams(&self) -> &dyn Streams {
        &self.schedule
    }

    fn gpu(&self) -> Option<&dyn Gpu> {
        None
    }

    fn load(&'static self, image: Cow<[u8]>, at: Placement) -> Result<Arc<dyn Module>> {
        match image {
            Cow::Borrowed(image) => Ok(Arc::new(module::Copy::new(image, &at.imports)?)),
            Cow::Owned(_) => Err(Error::new("an image for the CPU cannot be compressed")),
        }
    }

    unsafe fn run(&self, command: Command) -> Result {
        // SAFETY: the caller's promise.
        unsafe { work::execute(command) }
    }

    fn allocate(&self, size: usize, memory: Memory, _: u32) -> Result<Address> {
        memory::allocate(size, USERS_ALIGN, memory)
    }

    fn allocate_exportable(&self, size: usize) -> Result<Address> {
        memory::allocate(size.next_multiple_of(PAGE), PAGE, Memory::Device)
    }

    unsafe fn free(&self, address: Address, _: Memory) -> Result {
        // SAFETY: the caller's promise.
        unsafe { memory::free(address) };
        Ok(())
    }

    /// There is no pool: memory goes back at once, so that a sanitizer sees any later use.
    fn lend(&self, size: usize, stream: Option<Stream>) -> Result<Address> {
        memory::allocate(size, stream.map_or(memory::BASIC_ALIGN, |_| USERS_ALIGN), Memory::Device)
    }

    unsafe fn reclaim(&self, address: Address, _: usize, stream: Option<Stream>) -> Result {
        // SAFETY: the caller's promise, once the stream has got here.
        let free = move || unsafe { memory::free(address) };
        match stream {
            Some(stream) => self.schedule.call(stream, Box::new(move |_| free()))?,
            None => free(),
        }
        Ok(())
    }

    unsafe fn export(&self, address: Address, size: usize) -> Result<Box<dyn Shared>> {
        let _access = Guard::get().map(Guard::open);
        // SAFETY: the caller's promise. Exportable memory has whole pages.
        unsafe { shared::export(address..address + size.next_multiple_of(PAGE)) }
    }

    fn import(&'static self, token: &Token) -> Result<Box<dyn Shared>> {
        shared::import(token)
    }
}
