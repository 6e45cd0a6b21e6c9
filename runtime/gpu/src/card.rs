//! One GPU: what it is, its context, and its memory.

use std::borrow::Cow;
use std::ops::Range;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Arc, OnceLock};

use gantry_hal::{
    Address, Command, Device, Gpu, Info, Limits, Memory, Module, Placement, Result, Return, Shared,
    Stream, Streams, Token,
};
use gantry_os::Lock;
use gantry_target::Family;

use crate::api::{self, Attribute, Common, IpcHandle, ask, unless};
use crate::driver::{self, Driver};
use crate::module::Staged;
use crate::pool::Pool;

pub(crate) struct Card {
    pub driver: &'static Driver,
    /// The driver's number for it.
    pub device: i32,
    pub limits: Limits,
    pub pool: Pool,
    info: Info,
    context: OnceLock<usize>,
    /// The runtime's own streams that no thread has taken.
    pub lanes: Lock<Vec<Stream>>,
    /// How many are taken.
    pub running: AtomicUsize,
}

impl Card {
    pub fn new(driver: &'static Driver, ordinal: usize) -> Result<Self> {
        let device = ask(|device| driver.api.device(device, ordinal as i32))?;
        let info = describe(driver, device, ordinal)?;
        let attribute = |attribute| driver.attribute(device, attribute, 0);
        let axes = |first| -> Result<_> {
            let along = |axis| driver.attribute(device, first, axis);
            Ok([along(0)?, along(1)?, along(2)?])
        };
        let limits = Limits {
            blocks: axes(Attribute::BLOCKS)?,
            threads: axes(Attribute::THREADS)?,
            block_size: attribute(Attribute::BLOCK_SIZE)?,
            warp_size: attribute(Attribute::WARP_SIZE)?,
            multiprocessors: attribute(Attribute::MULTIPROCESSORS)?,
            resident_threads: attribute(Attribute::RESIDENT_THREADS)?,
        };
        let (pool, (context, lanes, running)) = (Pool::new(info.memory_size), Default::default());
        Ok(Self { driver, device, limits, pool, info, context, lanes, running })
    }

    /// Whether it is the thread's. Asking makes no context, which would take memory on the GPU.
    #[inline]
    pub fn has_current_context(&self) -> Result<bool> {
        let dialect = &*self.driver.dialect;
        if self.context.get().is_none() && dialect.current_device()? != Some(self.device) {
            return Ok(false);
        }
        Ok(self.own_context()? == dialect.current()?)
    }

    #[inline]
    pub fn own_context(&self) -> Result<usize> {
        if let Some(&context) = self.context.get() {
            return Ok(context);
        }
        let context = self.driver.dialect.context(self.device)?;
        Ok(*self.context.get_or_init(|| context))
    }

    /// Calls the driver with this device current, and leaves the thread as other libraries had it.
    #[inline]
    pub fn within<T>(&self, calls: impl FnOnce(&Common) -> Result<T>) -> Result<T> {
        let dialect = &*self.driver.dialect;
        let (own, before) = (self.own_context()?, dialect.current()?);
        if own == before {
            return calls(&self.driver.api);
        }
        dialect.set_current(own)?;
        let result = calls(&self.driver.api);
        // The work has been done, and its result must not be lost for this.
        let _ = dialect.set_current(before);
        result
    }

    /// Whether any thread has a lane.
    pub fn is_running(&self) -> bool {
        self.running.load(SeqCst) != 0
    }

    /// Makes a call that takes memory, and if that is short, again without what the pool has.
    pub fn with_room(&self, allocate: impl Fn(&Common, &mut Address) -> Result) -> Result<Address> {
        let attempt = || self.within(|api| ask(|address| allocate(api, address)));
        match unless(api::OUT_OF_MEMORY, attempt())? {
            Some(address) => Ok(address),
            None => self.pool.drain(self).and_then(|()| attempt()),
        }
    }
}

fn describe(driver: &Driver, device: i32, ordinal: usize) -> Result<Info> {
    let api = &driver.api;
    let (mut name, mut bus_id) = ([0; 256], [0; 32]);
    // SAFETY: each is told its room.
    unsafe {
        api.name(name.as_mut_ptr(), name.len() as i32, device)?;
        api.bus_id(bus_id.as_mut_ptr(), bus_id.len() as i32, device)?;
    }
    let uuid: [u8; 16] = ask(|uuid| api.uuid(uuid, device))?;
    let digits: String = uuid.iter().map(|byte| format!("{byte:02x}")).collect();
    Ok(Info {
        target: driver.dialect.target(api, device)?,
        name: driver::text(&name),
        ordinal,
        uid: format!("gpu-{digits}"),
        uuid,
        bus_id: driver::text(&bus_id),
        memory_size: ask(|size| api.memory_size(size, device))?,
        reaches_host_memory: driver.attribute(device, Attribute::REACHES_HOST_MEMORY, 0)? != 0,
        driver_version: Some(driver.version),
    })
}

impl Device for Card {
    fn info(&self) -> &Info {
        &self.info
    }

    fn streams(&self) -> &dyn Streams {
        self
    }

    fn gpu(&self) -> Option<&dyn Gpu> {
        Some(self)
    }

    fn load(&'static self, image: Cow<[u8]>, at: Placement) -> Result<Arc<dyn Module>> {
        Ok(Arc::new(Staged::new(self, image.into_owned(), at)))
    }

    unsafe fn run(&self, command: Command) -> Result {
        let lane = self.take_lane()?;
        // SAFETY: the caller's promise.
        let result = unsafe { self.submit(lane, command, Return::WhenDone) };
        self.return_lane(lane);
        result
    }

    fn allocate(&self, size: usize, memory: Memory, flags: u32) -> Result<Address> {
        // HIP has more flags, which CUDA's driver would refuse.
        let known = if self.driver.family() == Family::Amd { !0 } else { api::WRITE_COMBINED };
        let pinned = flags & known | api::PORTABLE | api::MAPPED;
        self.with_room(|api, address| match memory {
            Memory::Device if flags == 0 => api.allocate(address, size),
            Memory::Device => self.driver.dialect.allocate(api, address, size, flags),
            Memory::Pinned => api.allocate_pinned(address, size, pinned),
            Memory::Managed => api.allocate_managed(address, size, flags.max(api::ATTACH_GLOBAL)),
        })
    }

    fn allocate_exportable(&self, size: usize) -> Result<Address> {
        self.allocate(size, Memory::Device, 0)
    }

    unsafe fn free(&self, address: Address, memory: Memory) -> Result {
        // SAFETY: the caller's promise.
        self.within(|api| unsafe {
            if memory == Memory::Pinned { api.free_pinned(address) } else { api.free(address) }
        })
    }

    fn lend(&self, size: usize, stream: Option<Stream>) -> Result<Address> {
        self.pool.lend(self, size, stream)
    }

    unsafe fn reclaim(&self, address: Address, size: usize, stream: Option<Stream>) -> Result {
        self.pool.reclaim(self, address, size, stream)
    }

    unsafe fn export(&self, address: Address, size: usize) -> Result<Box<dyn Shared>> {
        let IpcHandle(token) = self.within(|api| ask(|handle| api.export(handle, address)))?;
        Ok(Box::new(SharedMemory { range: address..address + size, token, importer: None }))
    }

    fn import(&'static self, &token: &Token) -> Result<Box<dyn Shared>> {
        let open = |api: &Common| ask(|it| api.import(it, IpcHandle(token), api::LAZY_PEER_ACCESS));
        let start = self.within(open)?;
        let range = self.locate(start).map_or(start..start + 1, |it| start..it.range.end);
        Ok(Box::new(SharedMemory { range, token, importer: Some(self) }))
    }
}

struct SharedMemory {
    range: Range<Address>,
    token: Token,
    importer: Option<&'static Card>,
}

impl Shared for SharedMemory {
    fn range(&self) -> Range<Address> {
        self.range.clone()
    }

    fn token(&self) -> Token {
        self.token
    }
}

impl Drop for SharedMemory {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours.
        let close = |api: &Common| unsafe { api.close_import(self.range.start) };
        let _ = self.importer.map(|card| card.within(close));
    }
}
