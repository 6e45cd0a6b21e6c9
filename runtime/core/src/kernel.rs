//! A kernel, and what has been found out about it.

use std::ffi::{CStr, CString};
use std::sync::{Arc, OnceLock};

use gantry_hal::{Address, Command, Direction, Function, Grid, Result, Signature};

use crate::{Device, Instance};

/// A kernel on one device. Its image stays loaded for as long as this is held.
pub struct Kernel {
    /// What to launch.
    pub function: Function,
    /// Its symbol.
    pub name: String,
    pub(crate) instance: Arc<Instance>,
    host_calls: OnceLock<Option<Vec<usize>>>,
    signature: OnceLock<Signature>,
    companion: OnceLock<Option<Vec<u8>>>,
}

/// The value of `cell`, which `find` gives if it has none. Others do not wait for a thread that is
/// finding it, since that may ask the loader. A failure is not remembered.
#[inline]
fn remembered<T>(cell: &OnceLock<T>, find: impl FnOnce() -> Result<T>) -> Result<&T> {
    match cell.get() {
        Some(value) => Ok(value),
        None => find().map(|value| cell.get_or_init(|| value)),
    }
}

impl Kernel {
    pub(crate) fn new(instance: Arc<Instance>, function: Function, name: &CStr) -> Self {
        let (name, (host_calls, signature, companion)) =
            (name.to_string_lossy().into_owned(), Default::default());
        Self { function, name, instance, host_calls, signature, companion }
    }

    /// What it takes, if it runs on a grid.
    #[inline]
    pub fn signature(&self) -> Result<&Signature> {
        remembered(&self.signature, || self.instance.module.signature(self.function, &self.name))
    }

    /// The command that launches it. `arguments` has the address of each.
    #[inline]
    pub fn launch<'a>(&'a self, grid: Grid, arguments: &'a [Address]) -> Command<'a> {
        Command::Launch { function: self.function, grid, arguments, module: &self.instance.module }
    }

    /// The host functions that it can reach, but for the C library's; `None` if unknown.
    pub fn host_calls(&self) -> Option<&[usize]> {
        let find = || Ok(self.instance.module.host_calls(self.function));
        remembered(&self.host_calls, find).ok()?.as_deref()
    }

    /// The bytes of the constant that describes it, whose name is its own and then `suffix`. They
    /// are read once, so every call must give the same suffix.
    pub fn companion(&self, device: &Device, suffix: &str) -> Result<Option<&[u8]>> {
        let read = || {
            let name = CString::new([&self.name, suffix].concat()).unwrap_or_default();
            let Some((from, size)) = self.instance.module.variable(&name)? else { return Ok(None) };
            let mut bytes = vec![0; size];
            let (to, direction) = (bytes.as_mut_ptr() as usize, Direction::ToHost);
            // SAFETY: both ends have that size.
            unsafe { device.backend.run(Command::Copy { to, from, size, direction }) }?;
            Ok(Some(bytes))
        };
        remembered(&self.companion, read).map(Option::as_deref)
    }
}
