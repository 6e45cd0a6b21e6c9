//! Loading libraries on devices, and finding their kernels.
//!
//! A load runs the dynamic loader, a driver and the user's constructors. So it takes the registry's
//! lock only between those, and threads that need the same load all go through it. Any of its
//! steps may find that another thread has done the same, or has closed the library.

use std::sync::Arc;

use gantry_hal::{Error, Result};

use crate::registry::Staged;
use crate::trace::{Activity, Span};
use crate::{Device, Entry, EntryKind, Instance, Kernel, Library, Runtime, instance};

/// Why a device has nothing for a host's address.
#[derive(Debug)]
pub enum Miss {
    /// No library has registered it.
    Unknown,
    /// One has, and has no code of it for the device.
    NoImage(Error),
    /// That code cannot be loaded.
    Failed(Error),
}

impl From<Miss> for Error {
    fn from(miss: Miss) -> Self {
        match miss {
            Miss::Unknown => Self::new("no registered image has this kernel"),
            Miss::NoImage(error) | Miss::Failed(error) => error,
        }
    }
}

impl Runtime {
    /// Loads on `device` every library that does not wait to be used, and returns all that it has.
    pub fn load(&self, device: &Device) -> Result<Vec<Arc<Instance>>> {
        let (mut span, devices) = (Span::begin(), self.devices().len());
        let staged = self.registry.lock().stage_all(device, devices);
        let start = |staged| self.start_staged(staged, device, span.take().or_else(Span::begin));
        let instances = staged.into_iter().map(start).filter_map(Result::transpose).collect();
        // A library that has no image for the device has added an exit handler too.
        gantry_os::exit::renew_handler();
        instances
    }

    /// The entry for the host's address, and its library, which is now loaded on `device`.
    pub fn find(&self, device: &Device, host: usize) -> Result<(Entry, Arc<Instance>), Miss> {
        let (span, devices) = (Span::begin(), self.devices().len());
        let owner = self.registry.lock().stage_owner(host, device, devices);
        let (entry, staged) = owner.ok_or(Miss::Unknown)?;
        let library = Arc::clone(&staged.library);
        match self.start_staged(staged, device, span).map_err(Miss::Failed)? {
            Some(instance) => Ok((entry, instance)),
            None => {
                Err(Miss::NoImage(self.choice().no_image(&library.owner(), &[library.needs()])))
            }
        }
    }

    /// The library's instance, ready for use, if it has an image for the device.
    fn start_staged(
        &self,
        Staged { library, entries, instance }: Staged,
        device: &Device,
        span: Option<Span>,
    ) -> Result<Option<Arc<Instance>>> {
        let failure = |error: Error| {
            error.during(format_args!("cannot load the image of {} on {device}", library.owner()))
        };
        let Some(instance) = instance.map_err(failure)? else { return Ok(None) };
        if !instance.is_ready_for(entries) {
            let span = span.filter(|_| !instance.is_ready_for(0));
            match self.make_ready(&instance, device) {
                Err(error) if !library.is_closed() => return Err(failure(error)),
                _ => gantry_os::exit::renew_handler(),
            }
            if let Some(span) = span {
                span.end(Activity::Load, &library.owner(), device.number, instance.size);
            }
        }
        Ok(Some(instance))
    }

    fn make_ready(&self, instance: &Arc<Instance>, device: &Device) -> Result {
        // SAFETY: the program registered the image to have it run.
        unsafe { instance.module.start() }?;
        let Some((questions, entries)) = self.registry.lock().questions(instance) else {
            return Ok(());
        };
        let answers = instance.resolve(&questions, device)?;
        let outdated = self.registry.lock().admit(instance, answers, entries, device.number)?;
        device.publish_calls(&outdated)?;
        instance.set_ready_for(entries);
        Ok(())
    }

    /// The kernel that the host launches by `key`.
    #[inline]
    pub fn kernel(&self, device: &Device, key: usize) -> Result<Arc<Kernel>, Miss> {
        let known = device.kernels.read().get(&key).cloned();
        known.map_or_else(|| self.find_kernel(device, key), Ok)
    }

    #[cold]
    fn find_kernel(&self, device: &Device, key: usize) -> Result<Arc<Kernel>, Miss> {
        let (entry, instance) = self.find(device, key)?;
        if entry.kind != EntryKind::Kernel {
            return Err(Miss::Unknown);
        }
        let name = self.while_open(&instance.library, || entry.name.to_owned())?;
        let function = instance.module.function(&name).map_err(Miss::Failed)?;
        let missing = || Miss::NoImage(instance::missing(&name).during(device));
        let kernel = Kernel::new(Arc::clone(&instance), function.ok_or_else(missing)?, &name);
        let keep = || Arc::clone(device.kernels.write().entry(key).or_insert(Arc::new(kernel)));
        self.while_open(&instance.library, keep)
    }

    /// Does `work` unless the library has been closed, and keeps it from being closed meanwhile.
    fn while_open<T>(&self, library: &Library, work: impl FnOnce() -> T) -> Result<T, Miss> {
        let _registry = self.registry.lock();
        (!library.is_closed()).then(work).ok_or(Miss::Unknown)
    }
}
