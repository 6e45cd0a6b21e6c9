//! The state of each device, and which of them a thread is using.

use std::cell::Cell;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicU64};
use std::sync::{MutexGuard, OnceLock};

use foldhash::HashMap;
use gantry_core::{Device, Miss, Runtime};
use gantry_hal::{self as hal, Gpu};
use gantry_os::fork::{self, Rank};
use gantry_os::{Lock, report};
use gantry_target::Family;

use crate::device::Settings;
use crate::pool::Pools;
use crate::{Error, Result, handles, ipc, region};

thread_local! {
    static CURRENT: Cell<usize> = const { Cell::new(0) };
    static IS_IN_CALLBACK: Cell<bool> = const { Cell::new(false) };
}

static CONTEXTS: OnceLock<&[Context]> = OnceLock::new();

pub(crate) struct Context {
    pub device: &'static Device,
    pub gpu: Option<&'static dyn Gpu>,
    state: Lock<State>,
    /// The code of a kernel's failure. Until a reset, every use of the device gives this.
    sticky: AtomicI32,
    /// Whether the program has asked anything of the device.
    is_used: AtomicBool,
    /// The runtime's generation when the device last loaded every library.
    generation: AtomicU64,
}

/// What a reset takes back to the start.
#[derive(Default)]
pub(crate) struct State {
    pub pools: Pools,
    pub settings: Settings,
    /// The dynamic shared memory that kernels have been allowed on a CPU, by their keys.
    pub shared_limits: HashMap<usize, usize>,
}

#[inline]
pub(crate) fn all() -> &'static [Context] {
    CONTEXTS.get().copied().unwrap_or_else(start)
}

#[cold]
fn start() -> &'static [Context] {
    // Before the initialiser, since choosing may ask the loader.
    let runtime = Runtime::get();
    let mut devices = runtime.devices();
    // To a program that is only for GPUs, a CPU is no device.
    if devices.iter().all(|it| it.gpu().is_none()) && (devices.is_empty() || runtime.is_stranded())
    {
        explain(&runtime.no_device());
        devices = &[];
    }
    CONTEXTS.get_or_init(|| {
        let context = |device: &'static Device| {
            let (state, sticky, is_used, generation) = Default::default();
            Context { device, gpu: device.gpu, state, sticky, is_used, generation }
        };
        let contexts = Vec::leak(devices.iter().map(context).collect());
        contexts.iter().for_each(|context| fork::hold(Rank::Model, &context.state));
        handles::start();
        region::start();
        ipc::start();
        contexts
    })
}

/// Prints what a code cannot say, and few programs look at. The first is enough: a program that
/// goes on would get the same for every launch.
fn explain(error: &hal::Error) {
    static HAS_EXPLAINED: AtomicBool = AtomicBool::new(false);
    if !HAS_EXPLAINED.swap(true, Relaxed) {
        report::say(format_args!("gantry: error: {error}"));
    }
}

pub(crate) fn numbered(number: i32) -> Result<&'static Context> {
    let missing = if all().is_empty() { Error::NoDevice } else { Error::InvalidDevice };
    all().get(number as usize).ok_or(missing)
}

/// The thread's device, and whether the driver agrees. Among GPUs the driver has the last word, so
/// that the program and the vendor's libraries each follow the other's choice.
#[inline]
pub(crate) fn chosen() -> Result<(&'static Context, bool)> {
    let own = numbered(CURRENT.get() as i32)?;
    if own.gpu.is_none_or(Gpu::is_current) {
        return Ok((own, true));
    }
    let mut kin = all().iter().filter(|it| it.device.family == own.device.family);
    let theirs = kin.find(|it| it.gpu.is_some_and(Gpu::is_current));
    CURRENT.set(theirs.unwrap_or(own).device.number);
    Ok((theirs.unwrap_or(own), theirs.is_some()))
}

/// The thread's device, ready for the vendor's libraries too.
#[inline]
pub(crate) fn current() -> Result<&'static Context> {
    if IS_IN_CALLBACK.get() {
        return numbered(CURRENT.get() as i32);
    }
    match chosen()? {
        (context, true) => Ok(context),
        // HIP's device is then one that the program does not see.
        (context, false) if context.device.family == Family::Amd => {
            context.make_current().map(|()| context)
        }
        (context, false) => {
            Ok(context.gpu.map_or(Ok(()), Gpu::offer_to_thread).map(|()| context)?)
        }
    }
}

pub(crate) fn sticky_error() -> Option<Error> {
    CONTEXTS.get()?.get(CURRENT.get())?.sticky_error()
}

/// Runs a stream's call on the host. If that used the API, it could wait for itself.
pub(crate) fn call_back(function: impl FnOnce()) {
    IS_IN_CALLBACK.set(true);
    function();
    IS_IN_CALLBACK.set(false);
}

pub(crate) fn outside_callbacks() -> Result {
    if IS_IN_CALLBACK.get() { Err(Error::NotPermitted) } else { Ok(()) }
}

impl Context {
    pub fn number(&self) -> i32 {
        self.device.number as i32
    }

    pub fn make_current(&self) -> Result {
        if let Some(gpu) = self.gpu {
            outside_callbacks()?;
            gpu.make_current()?;
        }
        CURRENT.set(self.device.number);
        Ok(())
    }

    fn sticky_error(&self) -> Option<Error> {
        Some(self.sticky.load(Relaxed)).filter(|&code| code != 0).map(Error::with_code)
    }

    /// Fails unless the device can be used.
    #[inline]
    pub fn check(&self) -> Result {
        outside_callbacks()?;
        self.sticky_error().map_or(Ok(()), Err)
    }

    /// Asks something of the device, if it can be used.
    #[inline]
    pub fn attempt<T>(&self, work: impl FnOnce(&'static Device) -> hal::Result<T>) -> Result<T> {
        self.check()?;
        if !self.is_used() {
            self.is_used.store(true, Relaxed);
        }
        work(self.device).map_err(|error| self.note(error))
    }

    /// The same for what only a GPU has. On a CPU it is `None`.
    pub fn on_gpu<T>(&self, work: impl FnOnce(&dyn Gpu) -> hal::Result<T>) -> Result<Option<T>> {
        self.attempt(|_| self.gpu.map(work).transpose())
    }

    #[cold]
    fn note(&self, error: hal::Error) -> Error {
        let error = Error::from(error);
        if error.is_sticky() {
            let _ = self.sticky.compare_exchange(0, error.code(), Relaxed, Relaxed);
        }
        error
    }

    /// The code for a kernel or variable that was not found, which is `unknown` if it is nobody's.
    #[cold]
    pub fn note_miss(&self, miss: Miss, unknown: Error) -> Error {
        match miss {
            Miss::Unknown => unknown,
            Miss::NoImage(error) => {
                explain(&error);
                Error::NoKernelImage
            }
            Miss::Failed(error) => {
                if matches!(error, hal::Error::Driver { .. }) {
                    explain(&error);
                }
                self.note(error)
            }
        }
    }

    pub fn is_used(&self) -> bool {
        self.is_used.load(Relaxed)
    }

    /// The state, if the device can be used.
    pub fn state(&self) -> Result<MutexGuard<'_, State>> {
        self.check().map(|()| self.state.lock())
    }

    /// Makes the variables of all libraries known by their addresses. A GPU's driver knows those
    /// of what it has loaded, and so nothing is loaded there before it is needed.
    pub fn load(&self) -> Result {
        let runtime = Runtime::get();
        let generation = runtime.generation();
        if self.gpu.is_none() && self.generation.load(Acquire) != generation {
            let instances = runtime.load(self.device)?;
            instances.iter().for_each(|it| region::add_variables(self.number(), it));
            self.generation.fetch_max(generation, Release);
        }
        Ok(())
    }

    pub fn synchronize(&self) -> Result {
        self.attempt(|device| device.streams().synchronize_all())
    }

    /// Lets the work end, and then forgets it, even if it has failed.
    pub fn reset(&self) -> Result {
        outside_callbacks()?;
        let streams = self.device.streams();
        let _ = streams.synchronize_all();
        handles::destroy_all(self);
        streams.recover();
        let old = std::mem::take(&mut *self.state.lock());
        old.settings.withdraw(self);
        self.sticky.store(0, Relaxed);
        Ok(())
    }
}
