//! Devices, images and their entries, for every programming model.
//!
//! A program or shared library *registers* a [`Library`]: its images, and the entries that tie the
//! host's addresses to names in them. Nothing more happens until a device is needed. Then the
//! program's devices are chosen, and each library that one of them is to run becomes an
//! [`Instance`] on it, with the best image loaded, its variables found, and its indirect functions
//! in the device's table. A [`Kernel`] is found when it is first launched.
//!
//! ```text
//! Runtime ─┬─ Library ── Instance ── Kernel
//!          └─ Device ───────┘
//! ```

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]
#![expect(unsafe_code, reason = "commands act on the user's addresses")]

mod batch;
mod choice;
mod describe;
mod device;
mod image;
mod instance;
mod kernel;
mod library;
mod loading;
mod memory;
mod registry;
pub mod trace;

use std::sync::OnceLock;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64};

use gantry_hal::Error;
use gantry_os::fork::{self, Rank};
use gantry_os::thread::Processors;
use gantry_os::{Lock, report};
use gantry_target::Family;

pub use batch::Batch;
pub use choice::{Choice, Needs};
pub use describe::Owner;
pub use device::Device;
pub use image::{Image, Label};
pub use instance::{Instance, Variable};
pub use kernel::Kernel;
pub use library::{Entry, EntryKind, Library, Origin};
pub use loading::Miss;
pub use memory::Buffer;
use registry::Registry;

/// The most devices that a program can see.
pub const MOST_DEVICES: usize = 32;

/// The state of the process.
pub struct Runtime {
    chosen: OnceLock<Chosen>,
    registry: Lock<Registry>,
    /// Changes whenever a library or a variable is registered.
    generation: AtomicU64,
    /// Whether any library has ever had an image for a device.
    has_usable_image: AtomicBool,
}

struct Chosen {
    choice: Choice,
    devices: &'static [Device],
}

impl Runtime {
    /// The runtime, which starts on the first call.
    #[inline]
    pub fn get() -> &'static Self {
        static RUNTIME: OnceLock<&Runtime> = OnceLock::new();
        RUNTIME.get_or_init(Self::start)
    }

    fn start() -> &'static Self {
        Processors::get();
        trace::start();
        let (chosen, registry, generation, has_usable_image) = Default::default();
        let runtime: &Self =
            Box::leak(Box::new(Self { chosen, registry, generation, has_usable_image }));
        fork::hold(Rank::Core, &runtime.registry);
        runtime
    }

    /// The devices that the program may use, by their numbers. The first call chooses them.
    #[inline]
    pub fn devices(&self) -> &'static [Device] {
        self.chosen(None).devices
    }

    /// The device on which a library that is about to register would allocate, if that is a GPU.
    pub fn gpu_for(&self, library: &Library) -> Option<&'static Device> {
        let is_for_gpu = |image: &Image| image.label.family().is_some_and(|it| it != Family::Cpu);
        library.images().iter().any(is_for_gpu).then_some(())?;
        let devices = self.chosen(Some(library)).devices;
        devices.iter().find(|it| it.gpu().is_some() && library.best_image(it.info()).is_some())
    }

    /// The choice. If it is yet to be made, a `newcomer` counts as registered.
    #[inline]
    fn chosen(&self, newcomer: Option<&Library>) -> &Chosen {
        self.chosen.get().unwrap_or_else(|| self.choose(newcomer))
    }

    /// Threads that race here all make the choice, since it may ask the loader, and one's stands.
    #[cold]
    fn choose(&self, newcomer: Option<&Library>) -> &Chosen {
        let mut needs = self.registry.lock().needs();
        needs.extend(newcomer.map(Library::needs));
        let (choice, mut is_ours) = (Choice::make(&needs), false);
        let chosen = self.chosen.get_or_init(|| {
            is_ours = true;
            let tables = self.registry.lock().add_devices(choice.devices.len());
            let backends = choice.devices.iter().zip(tables).enumerate();
            let devices = backends.map(|(number, (&it, calls))| Device::new(number, it, calls));
            let devices: &[Device] = Vec::leak(devices.collect());
            devices.iter().for_each(|device| fork::hold(Rank::Leaf, &device.kernels));
            Chosen { choice, devices }
        });
        if is_ours && let Some(reason) = chosen.choice.fall_back(&needs) {
            report::warn(reason);
        }
        chosen
    }

    /// Whether the program has images, and has never had one for any of its devices.
    #[inline]
    pub fn is_stranded(&self) -> bool {
        !self.has_usable_image.load(Relaxed) && self.lacks_usable_image()
    }

    #[cold]
    fn lacks_usable_image(&self) -> bool {
        let (devices, needs) = (self.devices(), self.registry.lock().needs());
        let is_usable = |it: &Needs| devices.iter().any(|device| it.best(device.info()).is_some());
        let has_usable = needs.iter().any(is_usable);
        self.has_usable_image.fetch_or(has_usable, Relaxed);
        !has_usable && needs.iter().any(|it| !it.labels.is_empty())
    }

    /// Why the program has no device to run on.
    pub fn no_device(&self) -> Error {
        let needs = self.registry.lock().needs();
        self.choice().no_image(&"the program", &needs)
    }

    fn choice(&self) -> &Choice {
        &self.chosen(None).choice
    }
}

/// Ends the process with an error, after writing what has been traced.
pub fn fail(message: impl std::fmt::Display) -> ! {
    trace::finish();
    report::fail(message)
}
