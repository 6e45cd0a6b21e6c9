//! Device numbers, and the choice between a device and the host.
//!
//! The devices count from zero, and the host's number is their count. That count is zero while the
//! program has images and none suits a device: its regions then run on the host, where its data
//! must stay too.

use std::ffi::{CStr, CString};
use std::sync::OnceLock;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU64};

use gantry_core::{Device, Origin, Runtime};
use gantry_hal::{Error, Gpu, Result};
use gantry_os::fork::{self, Rank};
use gantry_os::thread::Deputies;
use gantry_os::{Lock, env, report};

use crate::abi::{Construct, DEFAULT_DEVICE};
use crate::table::Table;
use crate::{info, libomp, or_fail, registration};

/// `omp_initial_device`
const INITIAL_DEVICE: i64 = -1;
/// `omp_invalid_device`
pub const INVALID_DEVICE: i32 = -2;

/// `OMP_TARGET_OFFLOAD`
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Policy {
    Default,
    Mandatory,
    Disabled,
}

/// The model's state.
pub(crate) struct OpenMp {
    pub runtime: &'static Runtime,
    targets: OnceLock<&'static [Target]>,
    pub deputies: Deputies,
    /// Whether any library has required unified shared memory.
    pub shares_memory: AtomicBool,
    policy: Policy,
    /// `OMP_DEFAULT_DEVICE`, for a program without libomp.
    default_device: i64,
}

/// A device, with its data environment.
pub(crate) struct Target {
    pub device: &'static Device,
    pub table: Lock<Table>,
    uid: CString,
    /// The runtime's generation when the device last loaded every library.
    generation: AtomicU64,
}

impl OpenMp {
    #[inline]
    pub fn get() -> &'static Self {
        static OPENMP: OnceLock<&OpenMp> = OnceLock::new();
        OPENMP.get_or_init(Self::start)
    }

    fn start() -> &'static Self {
        let runtime = Runtime::get();
        // libomp reads the same variables, and warns of what it cannot understand.
        let policy = match env::text("OMP_TARGET_OFFLOAD").map(|it| it.to_lowercase()).as_deref() {
            Some("mandatory") => Policy::Mandatory,
            Some("disabled") => Policy::Disabled,
            _ => Policy::Default,
        };
        let openmp: &Self = Box::leak(Box::new(Self {
            runtime,
            targets: OnceLock::new(),
            deputies: Deputies::default(),
            shares_memory: AtomicBool::new(false),
            policy,
            default_device: env::text("OMP_DEFAULT_DEVICE")
                .and_then(|it| it.parse().ok())
                .unwrap_or(0),
        }));
        fork::hold(Rank::Leaf, &openmp.deputies);
        info::start();
        openmp
    }

    /// The devices, if the program has used them.
    pub fn started(&self) -> &'static [Target] {
        self.targets.get().copied().unwrap_or_default()
    }

    /// The devices that the program sees.
    #[inline]
    pub fn visible(&self) -> &'static [Target] {
        if self.policy == Policy::Disabled || self.runtime.is_stranded() {
            return &[];
        }
        self.targets.get().copied().unwrap_or_else(|| self.start_targets())
    }

    #[cold]
    fn start_targets(&self) -> &'static [Target] {
        let target = |device: &'static Device| Target {
            device,
            table: Lock::new(Table::new(device)),
            uid: CString::new(&*device.info().uid).unwrap_or_default(),
            generation: AtomicU64::new(0),
        };
        // Before the initialiser, since choosing may ask the loader.
        let devices = self.runtime.devices();
        self.targets.get_or_init(|| {
            let targets: &[Target] = Vec::leak(devices.iter().map(target).collect());
            targets.iter().for_each(|target| fork::hold(Rank::Model, &target.table));
            targets
        })
    }

    /// The device with this number, ready for use; `None` for the host.
    #[inline]
    pub fn target(&self, number: i64) -> Result<Option<&Target>> {
        let visible = self.visible();
        match usize::try_from(number).ok().and_then(|index| visible.get(index)) {
            Some(target) if target.generation.load(Acquire) == self.runtime.generation() => {
                Ok(Some(target))
            }
            Some(target) => self.prepare(target).map(|()| Some(target)),
            None if number == INITIAL_DEVICE || number == visible.len() as i64 => Ok(None),
            None => Err(Error::new(format_args!(
                "there is no device {number}\n  note: the program has {0} devices, and the host is \
                 number {0}",
                visible.len()
            ))),
        }
    }

    /// The device of a construct; `None` if it runs on the host.
    #[inline]
    pub fn choose(&self, number: i64, construct: &Construct) -> Option<&Target> {
        if self.visible().is_empty() {
            self.fall_back(construct);
            return None;
        }
        let number = if number == DEFAULT_DEVICE { self.default_device() } else { number };
        let target = or_fail(self.target(number), construct)?;
        // For a library that is then given the device's pointers, as LLVM's runtime does.
        or_fail(target.device.gpu.map_or(Ok(()), Gpu::offer_to_thread), construct);
        Some(target)
    }

    pub fn default_device(&self) -> i64 {
        libomp::get().map_or(self.default_device, |libomp| (libomp.default_device)().into())
    }

    #[cold]
    fn fall_back(&self, construct: &Construct) {
        static WARNED: AtomicBool = AtomicBool::new(false);
        match self.policy {
            Policy::Mandatory => or_fail(Err(self.runtime.no_device()), construct),
            Policy::Default if !WARNED.swap(true, Relaxed) => report::warn(format_args!(
                "target regions run on the host, because {}",
                self.runtime.no_device()
            )),
            Policy::Default | Policy::Disabled => {}
        }
    }

    /// Loads the libraries that are new to the device, and maps their variables.
    #[cold]
    fn prepare(&self, target: &Target) -> Result<()> {
        let generation = self.runtime.generation();
        libomp::warn_of_libgomp();
        let instances = self.runtime.load(target.device)?.into_iter();
        for instance in instances.filter(|it| it.library.origin != Origin::Vendor) {
            registration::map_variables(self, target, &instance)?;
        }
        target.generation.fetch_max(generation, Release);
        Ok(())
    }
}

/// `omp_get_num_devices`, which is also the host's number.
pub extern "C" fn count() -> i32 {
    OpenMp::get().visible().len() as i32
}

/// Loads every image on every device now.
pub fn prepare_all() {
    for number in 0..count() {
        or_fail(OpenMp::get().target(number.into()), &"start-up");
    }
}

const HOST_UID: &CStr = c"HOST";

/// `omp_get_uid_from_device`
pub fn uid(number: i32) -> Option<&'static CStr> {
    let target = usize::try_from(number).ok().and_then(|index| OpenMp::get().visible().get(index));
    let is_host = number == count() || i64::from(number) == INITIAL_DEVICE;
    target.map(|target| &*target.uid).or(is_host.then_some(HOST_UID))
}

/// `omp_get_device_from_uid`
pub fn with_uid(wanted: &CStr) -> Option<i32> {
    (0..=count()).find(|&number| uid(number) == Some(wanted))
}
