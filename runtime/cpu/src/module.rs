//! One device's copy of an image.

use std::ffi::CStr;
use std::io;
use std::mem::offset_of;
use std::os::unix::fs::FileExt;
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Relaxed, Release};

use gantry_abi::indirect::{HOOK, Hook};
use gantry_hal::{Address, CallTable, Error, Function, Import, Module, Result, Signature};
use gantry_os::loader::{LoadedObject, SharedLibrary};

use crate::backing::Backing;
use crate::image::Image;
use crate::{grid, indirect, reach};

/// How the names start of libraries that call nothing of OpenMP's or of the user's by themselves.
const C_LIBRARIES: [&str; 6] =
    ["libc.so", "libm.so", "libmvec.so", "libgcc_s.so", "libatomic.so", "ld-linux"];

pub(crate) struct Copy {
    /// The library, and its base address.
    loaded: OnceLock<(SharedLibrary, usize)>,
    image: Image,
    backing: Backing,
}

impl Copy {
    pub fn new(bytes: &[u8], imports: &[Import]) -> Result<Self> {
        let image = Image::parse(bytes, imports).map_err(Error::new)?;
        let write = || -> io::Result<_> {
            let backing = Backing::create()?;
            backing.file().write_all_at(bytes, 0)?;
            for (offset, symbol) in &image.bindings {
                backing.file().write_all_at(object::bytes_of(symbol), *offset)?;
            }
            Ok(backing)
        };
        let backing =
            write().map_err(|error| Error::new(format_args!("cannot copy it: {error}")))?;
        Ok(Self { loaded: OnceLock::new(), image, backing })
    }

    fn base(&self) -> Option<usize> {
        self.loaded.get().map(|&(_, base)| base)
    }

    fn symbol(&self, name: &[u8]) -> Option<(Address, usize)> {
        let &(offset, size) = self.image.exports.get(name)?;
        Some((self.base()? + offset, size))
    }
}

impl Module for Copy {
    /// Threads that race here each ask the loader, which gives them all the same library.
    unsafe fn start(&self) -> Result<()> {
        for (offset, bytes) in self.image.needs.edits() {
            self.backing.file().write_all_at(&bytes, offset).map_err(Error::new)?;
        }
        let path = &self.backing.path;
        // SAFETY: the caller's promise.
        let library = unsafe { SharedLibrary::open(path) }.map_err(|message| {
            let prefix = format!("{}: ", path.to_string_lossy());
            Error::new(message.strip_prefix(&prefix).unwrap_or(&message))
        })?;
        self.backing.unlink();
        let base = library.base();
        let _ = self.loaded.set((library, base));
        Ok(())
    }

    fn function(&self, name: &CStr) -> Result<Option<Function>> {
        Ok(self.symbol(name.to_bytes()).map(|(address, _)| Function(address)))
    }

    fn signature(&self, function: Function, _: &str) -> Result<Signature> {
        // SAFETY: the function is a symbol of the image, which is loaded.
        unsafe { grid::signature(function) }
    }

    fn variable(&self, name: &CStr) -> Result<Option<(Address, usize)>> {
        Ok(self.symbol(name.to_bytes()))
    }

    fn publish(&self, calls: &'static CallTable) -> Result<()> {
        let Some((hook, _)) = self.symbol(HOOK.as_bytes()) else { return Ok(()) };
        // SAFETY: the symbol is a `Hook`, which the image's thunk only reads.
        let field = |offset| unsafe { AtomicUsize::from_ptr((hook + offset) as _) };
        // Never set back to null: a thunk that has tested it will read it again.
        if !calls.is_empty() {
            field(offset_of!(Hook, table)).store(std::ptr::from_ref(calls) as usize, Relaxed);
            field(offset_of!(Hook, translate))
                .store(indirect::translate as *const () as _, Release);
        }
        Ok(())
    }

    fn host_calls(&self, function: Function) -> Option<Vec<usize>> {
        // SAFETY: the image is loaded at its base.
        let mut calls = unsafe { reach::exits(&self.image, self.base()?, function.0) }?;
        if !calls.is_empty() {
            for object in LoadedObject::all() {
                if C_LIBRARIES.iter().any(|name| object.name().starts_with(name)) {
                    calls.retain(|address| !object.range.contains(address));
                }
            }
        }
        Some(calls)
    }
}
