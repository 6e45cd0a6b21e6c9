//! A device, as the programming models use it.

use std::fmt::{self, Display};
use std::ops::Deref;
use std::sync::Arc;

use foldhash::HashMap;
use gantry_hal::{self as hal, CallTable, Command, Result, Return, Stream};
use gantry_os::{Lock, SharedLock};
use gantry_target::Family;

use crate::trace::{Activity, Span};
use crate::{Instance, Kernel};

/// One of the program's devices. It is its back end's, with a number and with its work traced.
pub struct Device {
    /// Its place among them.
    pub number: usize,
    /// Whose it is.
    pub family: Family,
    /// The device's functions, by the host's pointers to them, for all that it has loaded.
    pub calls: &'static CallTable,
    /// For the methods that need it for ever.
    pub backend: &'static dyn hal::Device,
    /// The rest of it, if it is a GPU. Unlike the back end's method, this costs no call.
    pub gpu: Option<&'static dyn hal::Gpu>,
    /// Those that have been launched, by their keys.
    pub(crate) kernels: SharedLock<HashMap<usize, Arc<Kernel>>>,
}

impl Deref for Device {
    type Target = dyn hal::Device;

    fn deref(&self) -> &Self::Target {
        self.backend
    }
}

impl Device {
    pub(crate) fn new(
        number: usize,
        backend: &'static dyn hal::Device,
        calls: &'static CallTable,
    ) -> Self {
        let family = backend.info().target.family();
        Self { number, family, calls, backend, gpu: backend.gpu(), kernels: SharedLock::default() }
    }

    /// Gives some of its images the table of indirect calls. The registry must not be locked.
    pub(crate) fn publish_calls(&self, instances: &[Arc<Instance>]) -> Result {
        instances.iter().try_for_each(|instance| instance.module.publish(self.calls))
    }

    /// Does `command` and waits for it. In a trace it is called `label`.
    ///
    /// # Safety
    /// As for [`hal::Device::run`].
    #[inline]
    pub unsafe fn run(&self, command: Command, label: &dyn Display) -> Result {
        // SAFETY: the caller's promise.
        self.timed(command, label, || unsafe { self.backend.run(command) })
    }

    /// Adds `command` to a stream. In a trace it is called `label`.
    ///
    /// # Safety
    /// As for [`hal::Streams::submit`].
    #[inline]
    pub unsafe fn submit(
        &self,
        stream: Stream,
        command: Command,
        when: Return,
        label: &dyn Display,
    ) -> Result {
        // SAFETY: the caller's promise.
        let submit = || unsafe { self.streams().submit(stream, command, when) };
        match Span::begin() {
            None => submit(),
            Some(_) if when == Return::WhenDone => {
                self.streams().synchronize(stream).and_then(|()| self.timed(command, label, submit))
            }
            Some(span) => self.timed_in(stream, span, Activity::of(command), label, &submit),
        }
    }

    #[inline]
    fn timed(
        &self,
        command: Command,
        label: &dyn Display,
        work: impl FnOnce() -> Result,
    ) -> Result {
        let span = Span::begin();
        let result = work();
        if let Some(span) = span {
            let (activity, size) = Activity::of(command);
            span.end(activity, label, self.number, size);
        }
        result
    }

    /// Puts a call on the host before the work, and another after it.
    #[cold]
    fn timed_in(
        &self,
        stream: Stream,
        span: Span,
        (activity, size): (Activity, usize),
        label: &dyn Display,
        submit: &dyn Fn() -> Result,
    ) -> Result {
        let (span, label, number) =
            (Arc::new(Lock::new(Some(span))), label.to_string(), self.number);
        let start = Arc::clone(&span);
        self.streams().call(stream, Box::new(move |_| *start.lock() = Span::begin()))?;
        submit()?;
        let end = move |_| {
            let begun = span.lock().take();
            begun.into_iter().for_each(|span| span.end(activity, &label, number, size))
        };
        self.streams().call(stream, Box::new(end))
    }
}

impl Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "device {} ({})", self.number, self.info().arch())
    }
}
