//! Commands that are waited for together.

use std::cell::Cell;
use std::fmt::Display;

use gantry_hal::{Command, Gpu, Result, Return, Stream};

use crate::{Device, trace};

/// Commands that one device does in order. A wait costs a GPU microseconds, so there they share one.
/// On a CPU, and while their times are being traced, each is done as it is added.
///
/// Dropping it waits too, so it must go before the memory that its commands use.
pub struct Batch {
    device: &'static Device,
    /// The stream of the commands that have not been waited for, if there are any.
    lane: Cell<Option<Stream>>,
}

impl Batch {
    /// An empty one, which costs nothing.
    #[inline]
    pub fn new(device: &'static Device) -> Self {
        Self { device, lane: Cell::new(None) }
    }

    /// Adds `command`. In a trace it is called `label`.
    ///
    /// # Safety
    /// As for [`gantry_hal::Device::run`], until the next wait. But a launch's arguments, and the
    /// source of a copy from the host's pageable memory, have been read when this returns.
    #[inline]
    pub unsafe fn add(&self, command: Command, label: &dyn Display) -> Result {
        // SAFETY: the caller's promise.
        unsafe {
            match self.device.gpu {
                Some(gpu) if !trace::is_on() => self.enqueue(gpu, command),
                _ => self.device.run(command, label),
            }
        }
    }

    /// # Safety
    /// As for [`Self::add`].
    #[inline(never)]
    unsafe fn enqueue(&self, gpu: &dyn Gpu, command: Command) -> Result {
        let lane = self.lane.get().map_or_else(|| gpu.take_lane(), Ok)?;
        self.lane.set(Some(lane));
        // SAFETY: the caller's promise.
        unsafe { self.device.streams().submit(lane, command, Return::WhenRead) }
    }

    /// Returns when all that has been added is done.
    #[inline]
    pub fn wait(&self) -> Result {
        self.lane.take().map_or(Ok(()), |lane| self.finish(lane))
    }

    #[inline(never)]
    fn finish(&self, lane: Stream) -> Result {
        let result = self.device.streams().synchronize(lane);
        if let Some(gpu) = self.device.gpu {
            gpu.return_lane(lane);
        }
        result
    }
}

impl Drop for Batch {
    #[inline]
    fn drop(&mut self) {
        if let Some(lane) = self.lane.get() {
            // Work is left only after an error, which is the one to report.
            let _ = self.finish(lane);
        }
    }
}
