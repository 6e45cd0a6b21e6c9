//! An image on a GPU.

use std::ffi::{CStr, CString};
use std::sync::{Arc, OnceLock};

use foldhash::HashMap;
use gantry_formats::kernel::Contents;
use gantry_hal::{
    Address, CallTable, Command, Device, Direction, Error, Function, Gpu, Grid, KernelAttribute,
    Memory, Module, Placement, Result, Signature,
};
use gantry_os::Lock;
use gantry_target::Family;
use object::LittleEndian;
use object::elf::{self, FileHeader64};
use object::read::elf::{FileHeader, Sym};

use crate::api::{self, ask, unless};
use crate::card::Card;
use crate::device_runtime::DeviceRuntime;
use crate::streams;

const MANAGED: &[u8] = b".managed";

/// A copy of an image, which the driver gets when the module starts.
pub(crate) struct Staged {
    card: &'static Card,
    placement: Placement,
    /// With a NUL, which ends PTX. HIP goes on reading it for as long as it is loaded.
    image: Arc<Vec<u8>>,
    starting: Lock<()>,
    started: OnceLock<DeviceRuntime>,
    /// How many arguments each kernel takes.
    parameters: OnceLock<Result<HashMap<Vec<u8>, usize>>>,
}

impl Staged {
    pub fn new(card: &'static Card, mut image: Vec<u8>, placement: Placement) -> Self {
        image.push(0);
        let (starting, started, parameters) = Default::default();
        Self { card, placement, image: Arc::new(image), starting, started, parameters }
    }

    fn runtime(&self) -> Result<&DeviceRuntime> {
        self.started.get().ok_or_else(|| Error::new("the image is not loaded"))
    }

    fn parameters_of(&self, kernel: &str) -> Result<usize> {
        let read = || {
            let kernels = contents(&self.image)?.kernels.into_iter();
            Ok(kernels.filter_map(|it| Some((it.name.into(), it.resources.parameters?))).collect())
        };
        let all = self.parameters.get_or_init(read).as_ref().map_err(Error::clone)?;
        let unknown = || Error::new(format_args!("the image does not describe '{kernel}'"));
        all.get(kernel.as_bytes()).copied().ok_or_else(unknown)
    }
}

impl Module for Staged {
    /// After a failure the next call tries again, since memory may only have been short.
    unsafe fn start(&self) -> Result {
        let _only = self.starting.lock();
        if self.started.get().is_none() {
            let loaded = Loaded::new(self.card, Arc::clone(&self.image))?;
            // SAFETY: the caller's promise.
            let _ = self.started.set(unsafe { DeviceRuntime::start(loaded, &self.placement) }?);
        }
        Ok(())
    }

    fn function(&self, name: &CStr) -> Result<Option<Function>> {
        self.runtime()?.module.function(name)
    }

    fn signature(&self, function: Function, name: &str) -> Result<Signature> {
        let attribute = |attribute| self.card.kernel_attribute(function, attribute);
        Ok(Signature {
            parameters: self.parameters_of(name)?,
            shared_size: attribute(KernelAttribute::SharedSize)? as usize,
            local_size: attribute(KernelAttribute::LocalSize)? as usize,
            max_threads: attribute(KernelAttribute::MaxThreads)? as u32,
            ..Signature::default()
        })
    }

    fn variable(&self, name: &CStr) -> Result<Option<(Address, usize)>> {
        self.runtime()?.module.variable(name)
    }

    fn publish(&self, calls: &'static CallTable) -> Result {
        self.runtime()?.publish(calls)
    }

    fn finish(&self) {
        self.started.get().into_iter().for_each(DeviceRuntime::finish)
    }
}

pub(crate) fn contents(image: &[u8]) -> Result<Contents<'_>> {
    match image.starts_with(&elf::ELFMAG) {
        true => Contents::of_elf(image).map_err(Error::new),
        false => Ok(Contents::of_ptx(image)),
    }
}

/// The driver's module. Dropping it waits for the device, whose kernels may be the module's.
pub(crate) struct Loaded {
    pub card: &'static Card,
    pub image: Arc<Vec<u8>>,
    handle: usize,
    /// Whether it may have managed variables of HIP's.
    has_twins: bool,
}

impl Loaded {
    fn new(card: &'static Card, image: Arc<Vec<u8>>) -> Result<Self> {
        // SAFETY: the image is whole, and outlives the module.
        let handle = card.with_room(|api, module| unsafe { api.load(module, image.as_ptr()) })?;
        let has_twins =
            card.driver.family() == Family::Amd && memchr::memmem::find(&image, MANAGED).is_some();
        Ok(Self { card, image, handle, has_twins })
    }

    pub fn function(&self, name: &CStr) -> Result<Option<Function>> {
        // SAFETY: the name is a C string.
        let find =
            |api: &api::Common| ask(|it| unsafe { api.function(it, self.handle, name.as_ptr()) });
        Ok(unless(api::NOT_FOUND, self.card.within(find))?.map(Function))
    }

    pub fn variable(&self, name: &CStr) -> Result<Option<(Address, usize)>> {
        match self.managed_twin(name) {
            Some((twin, distance)) => {
                let found = self.drivers_variable(&twin)?;
                Ok(found.map(|(address, _)| (address.wrapping_add(distance), size_of::<Address>())))
            }
            None => self.drivers_variable(name),
        }
    }

    /// Like [`Self::variable`], for one that most images lack.
    pub fn rare_variable(&self, name: &CStr) -> Result<Option<(Address, usize)>> {
        if self.mentions(name) { self.drivers_variable(name) } else { Ok(None) }
    }

    pub fn mentions(&self, name: &CStr) -> bool {
        memchr::memmem::find(&self.image, name.to_bytes()).is_some()
    }

    fn drivers_variable(&self, name: &CStr) -> Result<Option<(Address, usize)>> {
        let find = |api: &api::Common| {
            // SAFETY: the name is a C string.
            ask(|(at, size): &mut _| unsafe { api.variable(at, size, self.handle, name.as_ptr()) })
        };
        unless(api::NOT_FOUND, self.card.within(find))
    }

    /// A managed variable `x` is a pointer, and `x.managed` has its first value. Asked for `x`, HIP
    /// gives memory that it has allocated for this one device. So the pointer is found from its
    /// twin, by their distance in the image.
    fn managed_twin(&self, name: &CStr) -> Option<(CString, usize)> {
        self.has_twins.then_some(())?;
        let (bytes, little) = (&self.image[..], LittleEndian);
        let sections =
            FileHeader64::<LittleEndian>::parse(bytes).ok()?.sections(little, bytes).ok()?;
        let symbols = sections.symbols(little, bytes, elf::SHT_DYNSYM).ok()?;
        let value = |name: &[u8]| {
            let symbol = symbols.iter().find(|it| symbols.symbol_name(little, it) == Ok(name))?;
            Some(symbol.st_value(little) as usize)
        };
        let twin = [name.to_bytes(), MANAGED].concat();
        let twins = value(&twin)?;
        Some((CString::new(twin).ok()?, value(name.to_bytes())?.wrapping_sub(twins)))
    }

    /// Runs a kernel that has no parameters, if there is one of that name, as one thread.
    ///
    /// # Safety
    /// It is the user's code.
    pub unsafe fn run_alone(&self, name: &CStr) -> Result {
        let Some(function) = self.function(name)? else { return Ok(()) };
        self.card.within(|api| {
            // SAFETY: the caller's promise.
            unsafe { streams::launch(api, function.0, Grid::linear(1, 1), &[], 0) }?;
            api.synchronize_stream(0)
        })
    }

    /// # Safety
    /// The device has room for the value at `to`, and the value has no padding.
    pub unsafe fn write<T: ?Sized>(&self, to: Address, value: &T) -> Result {
        let (from, size) = (std::ptr::from_ref(value).cast::<u8>() as usize, size_of_val(value));
        // SAFETY: the caller's promise.
        unsafe { self.card.run(Command::Copy { to, from, size, direction: Direction::ToDevice }) }
    }

    /// # Safety
    /// The device has a word at `from`.
    pub unsafe fn read_word(&self, from: Address) -> Result<usize> {
        let (size, direction) = (size_of::<usize>(), Direction::ToHost);
        // SAFETY: the caller's promise.
        ask(|to: &mut usize| unsafe {
            self.card.run(Command::Copy {
                to: std::ptr::from_mut(to) as usize,
                from,
                size,
                direction,
            })
        })
    }
}

impl Drop for Loaded {
    fn drop(&mut self) {
        // A device that fails now will fail its next call, which has somebody to tell.
        let _ = self.card.within(|api| {
            let _ = api.synchronize();
            // SAFETY: none of its kernels is running, and nothing else has the handle.
            unsafe { api.unload(self.handle) }
        });
    }
}

/// Device memory that goes with its module.
pub(crate) struct Buffer {
    card: &'static Card,
    pub address: Address,
}

impl Buffer {
    pub fn new(card: &'static Card, size: usize) -> Result<Self> {
        Ok(Self { card, address: card.allocate(size, Memory::Device, 0)? })
    }

    pub fn holding(module: &Loaded, words: &[usize]) -> Result<Self> {
        let buffer = Self::new(module.card, size_of_val(words))?;
        // SAFETY: it is as large as they are.
        unsafe { module.write(buffer.address, words) }.map(|()| buffer)
    }
}

impl Drop for Buffer {
    fn drop(&mut self) {
        // SAFETY: it is ours, and the driver waits for the kernels that may be reading it.
        let _ = unsafe { self.card.free(self.address, Memory::Device) };
    }
}
