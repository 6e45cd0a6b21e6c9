//! Questions to the driver, and settings for it.

use std::ops::Range;
use std::sync::atomic::Ordering::SeqCst;

use gantry_hal::{
    Address, Allocation, Function, Gpu, Hint, KernelAttribute, Limits, Result, Setting, Stream,
    StreamOptions, Streams,
};
use gantry_target::Family;

use crate::api::{self, ask};
use crate::card::Card;
use crate::streams;

impl Card {
    /// The driver's number for another device, or for the host.
    fn place(&self, ordinal: Option<usize>) -> Result<i32> {
        ordinal.map_or(Ok(api::HOST), |it| ask(|device| self.driver.api.device(device, it as i32)))
    }
}

impl Gpu for Card {
    fn limits(&self) -> &Limits {
        &self.limits
    }

    fn attribute(&self, number: i32) -> Result<i32> {
        // For these HIP writes a pointer, which an `int` has no room for.
        if [api::HIP_MEMORY_FLUSH, api::HIP_REGISTER_FLUSH].contains(&number) {
            return Ok(0);
        }
        ask(|value| self.driver.api.attribute(value, number, self.device))
    }

    fn context(&self) -> Result<Option<usize>> {
        (self.driver.family() == Family::Nvidia).then(|| self.own_context()).transpose()
    }

    #[inline]
    fn is_current(&self) -> bool {
        self.has_current_context() == Ok(true)
    }

    fn make_current(&self) -> Result {
        self.driver.dialect.set_current(self.own_context()?)
    }

    /// To HIP a thread always has a device, whether or not anybody has chosen it.
    fn offer_to_thread(&self) -> Result {
        let is_free = self.driver.family() == Family::Nvidia && self.driver.dialect.current()? == 0;
        if is_free { self.make_current() } else { Ok(()) }
    }

    fn take_lane(&self) -> Result<Stream> {
        let idle = self.lanes.lock().pop();
        let lane = idle.map_or_else(|| self.create(StreamOptions::APART), Ok)?;
        self.running.fetch_add(1, SeqCst);
        Ok(lane)
    }

    fn return_lane(&self, lane: Stream) {
        self.running.fetch_sub(1, SeqCst);
        self.lanes.lock().push(lane);
    }

    fn limit(&self, limit: i32) -> Result<usize> {
        self.within(|api| ask(|value| api.limit(value, limit)))
    }

    fn set(&self, setting: Setting) -> Result {
        let dialect = &*self.driver.dialect;
        self.within(|api| match setting {
            Setting::Limit(limit, value) => api.set_limit(limit, value),
            Setting::PeerAccess(peer, is_wanted) => {
                dialect.set_peer_access(self.place(Some(peer))?, is_wanted)
            }
            _ => dialect.set(self.device, setting),
        })
    }

    fn can_reach(&self, peer: usize) -> Result<bool> {
        let peer = self.place(Some(peer))?;
        Ok(ask(|can| self.driver.api.can_reach(can, self.device, peer))? != 0)
    }

    fn link_attribute(&self, peer: usize, index: i32) -> Result<i32> {
        let number = index.wrapping_add(self.driver.dialect.first_link_attribute());
        let peer = self.place(Some(peer))?;
        ask(|value| self.driver.api.link_attribute(value, number, self.device, peer))
    }

    fn free_memory(&self) -> Result<usize> {
        self.pool.shed(self)?;
        self.within(|api| ask(|free| api.memory_use(free, &mut 0)))
    }

    fn trim(&self) -> Result {
        self.pool.trim(self, 0)
    }

    unsafe fn pin(&self, range: Range<Address>, flags: u32) -> Result {
        let flags = flags | api::REGISTER_PORTABLE | api::REGISTER_MAPPED;
        // SAFETY: the caller's promise.
        self.within(|api| unsafe { api.pin(range.start, range.len(), flags) })
    }

    fn unpin(&self, start: Address) -> Result {
        self.within(|api| api.unpin(start))
    }

    fn address_of_pinned(&self, host: Address) -> Result<Address> {
        self.within(|api| ask(|address| api.address_of_pinned(address, host, 0)))
    }

    fn locate(&self, address: Address) -> Option<Allocation> {
        self.driver.dialect.locate(address).filter(|found| found.range.contains(&address))
    }

    fn hint(&self, range: Range<Address>, hint: Hint) -> Result {
        let (start, size) = (range.start, range.len());
        self.within(|api| match hint {
            Hint::Advise(advice, place) => api.advise(start, size, advice, self.place(place)?),
            Hint::Prefetch(place, stream) => {
                api.prefetch(start, size, self.place(place)?, streams::handle(stream))
            }
            Hint::Attach(flags, stream) => api.attach(streams::handle(stream), start, size, flags),
        })
    }

    fn kernel_attribute(&self, function: Function, attribute: KernelAttribute) -> Result<i32> {
        self.within(|api| ask(|value| api.kernel_attribute(value, attribute as i32, function.0)))
    }

    fn occupancy(&self, function: Function, threads: i32, shared_size: usize) -> Result<u32> {
        let blocks =
            self.within(|api| ask(|it| api.occupancy(it, function.0, threads, shared_size)));
        blocks.map(|blocks| blocks as u32)
    }
}
