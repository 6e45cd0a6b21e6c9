//! What is particular to HIP's module API. A context is a device's number.

use std::ffi::{CStr, CString};
use std::os::unix::ffi::OsStringExt;
use std::path::{Path, PathBuf};

use gantry_hal::{Address, Allocation, Error, Memory, Result, Rows, Setting};
use gantry_os::loader::SharedLibrary;
use gantry_target::{Family, Target};

use crate::api::{self, Common, Hip, HipPointer, HipProperties, Namer, ask};
use crate::driver::{self, Dialect, Vendor};

pub(crate) static VENDOR: Vendor = Vendor {
    family: Family::Amd,
    title: "AMD's HIP library",
    column: 1,
    libraries,
    has_hardware,
    namer,
    dialect: |library, namer| Ok(Box::new(Hip::bind(library, 0, namer)?)),
};

const SONAMES: [&str; 2] = ["libamdhip64.so.7", "libamdhip64.so.6"];

/// The one that the process has already, since rocBLAS must share it. Else wherever the loader
/// finds one, and last where ROCm installs it.
fn libraries() -> Vec<CString> {
    let loaded = gantry_os::loader::LoadedObject::all();
    let loaded = loaded.iter().filter(|it| SONAMES.iter().any(|name| it.name().starts_with(name)));
    let root = std::env::var_os("ROCM_PATH").map(PathBuf::from).filter(|it| it.is_absolute());
    let installed = root.unwrap_or("/opt/rocm".into()).join("lib");
    let paths = (loaded.map(|it| it.path().to_owned()))
        .chain(SONAMES.map(PathBuf::from))
        .chain(SONAMES.map(|name| installed.join(name)));
    paths.filter_map(|path| CString::new(path.into_os_string().into_vec()).ok()).collect()
}

/// Graphics alone bring the kernel's driver too, so it takes the right to compute with it.
fn has_hardware() -> bool {
    // SAFETY: the path is a C string.
    let may_compute = unsafe { libc::access(c"/dev/kfd".as_ptr(), libc::R_OK | libc::W_OK) } == 0;
    may_compute && driver::has_entries(Path::new("/sys/class/kfd/kfd/topology/nodes/1"))
}

fn namer(library: &SharedLibrary) -> Result<Namer> {
    // SAFETY: that is its type.
    let function: api::HipErrorName = unsafe { api::bind(library, c"hipGetErrorName") }?;
    // SAFETY: a name is a constant of the library's, which is never unloaded.
    Ok(Box::leak(Box::new(move |code| unsafe {
        function(code).as_ref().map(|it| CStr::from_ptr(it))
    })))
}

impl Dialect for Hip {
    fn target(&self, _: &Common, device: i32) -> Result<Target> {
        let mut properties = HipProperties { before: [0; _], architecture: [0; _], after: [0; _] };
        self.properties(&mut properties, device)?;
        let name = driver::text(&properties.architecture);
        Target::from_gpu_name(&name)
            .ok_or_else(|| Error::new(format_args!("its architecture '{name}' is unknown")))
    }

    fn context(&self, device: i32) -> Result<usize> {
        Ok(device as usize)
    }

    #[inline]
    fn current(&self) -> Result<usize> {
        ask(|device| Hip::current(self, device)).map(|device| device as usize)
    }

    fn current_device(&self) -> Result<Option<i32>> {
        ask(|device| Hip::current(self, device)).map(Some)
    }

    fn set_current(&self, context: usize) -> Result {
        Hip::set_current(self, context as i32)
    }

    /// These GPUs have no cache to split, and any kernel may have all the shared memory.
    fn set(&self, _: i32, setting: Setting) -> Result {
        if let Setting::Flags(flags) = setting { self.set_flags(flags) } else { Ok(()) }
    }

    fn set_peer_access(&self, peer: i32, is_wanted: bool) -> Result {
        if is_wanted { self.enable_peer(peer, 0) } else { self.disable_peer(peer) }
    }

    fn first_link_attribute(&self) -> i32 {
        api::HIP_FIRST_LINK_ATTRIBUTE
    }

    fn clock_rate(&self, api: &Common, device: i32) -> Result<u64> {
        let kilohertz = ask(|rate| api.attribute(rate, api::HIP_WALL_CLOCK_RATE, device))?;
        Ok(kilohertz as u64 * 1000)
    }

    fn allocate(&self, _: &Common, address: &mut Address, size: usize, flags: u32) -> Result {
        Hip::allocate(self, address, size, flags)
    }

    fn locate(&self, address: Address) -> Option<Allocation> {
        let HipPointer { memory, device, .. } = ask(|it| self.describe(it, address)).ok()?;
        let memory = match memory {
            api::HOST_MEMORY => Memory::Pinned,
            api::DEVICE_MEMORY => Memory::Device,
            api::HIP_MANAGED_MEMORY => Memory::Managed,
            _ => return None,
        };
        let (mut start, mut size) = (0, 0);
        self.extent(&mut start, &mut size, address).ok()?;
        // It gives no start for memory that the program has registered.
        let start = if start == 0 { address } else { start };
        Some(Allocation { range: start..start + size, memory, ordinal: device as usize })
    }

    unsafe fn copy(&self, to: Address, from: Address, size: usize, stream: usize) -> Result {
        // SAFETY: the caller's promise.
        unsafe { Hip::copy(self, to, from, size, api::HIP_ANY_DIRECTION, stream) }
    }

    unsafe fn copy_rows(&self, to: Address, from: Address, rows: Rows, stream: usize) -> Result {
        let (Rows { width, count, to_pitch, from_pitch }, kind) = (rows, api::HIP_ANY_DIRECTION);
        // SAFETY: the caller's promise.
        unsafe { Hip::copy_rows(self, to, to_pitch, from, from_pitch, width, count, kind, stream) }
    }

    unsafe fn fill_rows(&self, to: Address, byte: u8, rows: Rows, stream: usize) -> Result {
        let Rows { width, count, to_pitch, .. } = rows;
        // SAFETY: the caller's promise.
        unsafe { Hip::fill_rows(self, to, to_pitch, byte.into(), width, count, stream) }
    }
}
