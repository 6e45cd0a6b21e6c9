//! What LLVM's code in a GPU's image expects of the host: an environment, a heap, a table of
//! indirect calls, and a run of its constructors. An image of CUDA or HIP alone has none of these.

use std::ffi::{CStr, CString};
use std::mem::offset_of;
use std::sync::Once;

use gantry_hal::{Address, CallTable, Error, Gpu, Placement, Result, Setting};
use gantry_os::{Lock, env, fork, report};
use gantry_target::Family;

use crate::api;
use crate::indirect::Calls;
use crate::module::{self, Buffer, Loaded};

const ENVIRONMENT: &CStr = c"__omp_rtl_device_environment";

/// Before LLVM 22 an image may have a heap, from which it takes and never gives back.
const HEAP: &CStr = c"__omp_rtl_device_memory_pool";

/// In LLVM 19, and in later releases.
const RPC_CLIENTS: [&CStr; 2] = [c"__llvm_libc_rpc_client", c"__llvm_rpc_client"];

#[repr(C)]
struct Environment {
    debug_kind: u32,
    devices: u32,
    device: u32,
    dynamic_memory: u32,
    clock_rate: u64,
    /// The sorted pairs of the indirect calls, and how many there are.
    calls: [usize; 2],
    /// How many warps the device can hold.
    parallelism: u64,
}

/// A module that is ready to run. The fields are in the order in which they must be dropped.
pub(crate) struct DeviceRuntime {
    pub module: Loaded,
    environment: Option<Address>,
    /// The heap, and the lists of constructors and destructors.
    _buffers: Vec<Buffer>,
    calls: Lock<Calls>,
    finished: Once,
    fork_depth: u32,
}

impl DeviceRuntime {
    /// # Safety
    /// The constructors are the user's code.
    pub unsafe fn start(module: Loaded, placement: &Placement) -> Result<Self> {
        refuse_rpc(&module)?;
        let environment = write_environment(&module, placement)?;
        let mut buffers = Vec::from_iter(give_heap(&module)?);
        // HIP has run the constructors already. nvlink makes no lists of them, so we must.
        if module.card.driver.family() == Family::Nvidia && module.mentions(c"nvptx$device$") {
            buffers.extend(list_structors(&module, "init")?);
            buffers.extend(list_structors(&module, "fini")?);
            // SAFETY: the caller's promise.
            unsafe { module.run_alone(c"nvptx$device$init") }?;
        }
        let (calls, finished, fork_depth) = (Lock::default(), Once::new(), fork::depth());
        Ok(Self { module, environment, _buffers: buffers, calls, finished, fork_depth })
    }

    /// The child of a `fork` cannot use the device, and may find the lock held for ever.
    pub fn publish(&self, table: &CallTable) -> Result {
        match self.environment.filter(|_| self.fork_depth == fork::depth()) {
            Some(environment) => {
                let fields = environment + offset_of!(Environment, calls);
                // SAFETY: the environment has the table's address and length there.
                unsafe { self.calls.lock().update(&self.module, fields, table) }
            }
            None => Ok(()),
        }
    }

    /// Runs the destructors, once. The child of a `fork` leaves that to its parent.
    pub fn finish(&self) {
        let kernel = match self.module.card.driver.family() {
            Family::Amd => c"amdgcn.device.fini",
            _ => c"nvptx$device$fini",
        };
        let is_due = self.fork_depth == fork::depth() && self.module.mentions(kernel);
        // SAFETY: the module was started on the promise that its code may run.
        let run = || is_due.then(|| unsafe { self.module.run_alone(kernel) }).transpose();
        self.finished.call_once(|| {
            // At exit the driver may have ended first, and all the device's state with it.
            if let Err(error) = api::unless(api::DEINITIALIZED, run()) {
                report::warn(format_args!("cannot run the destructors of a GPU's image: {error}"));
            }
        });
    }
}

impl Drop for DeviceRuntime {
    /// HIP runs the destructors itself when it unloads an image.
    fn drop(&mut self) {
        if self.module.card.driver.family() == Family::Nvidia {
            self.finish();
        }
    }
}

fn refuse_rpc(module: &Loaded) -> Result {
    for client in RPC_CLIENTS {
        if module.rare_variable(client)?.is_some() {
            return Err(Error::new(format_args!(
                "it needs an RPC server on the host ({}), and gantry's runtime has none\n  help: \
                 link without LLVM's C library for GPUs, or with --offload-runtime=vendor",
                client.to_string_lossy()
            )));
        }
    }
    Ok(())
}

fn bytes_from(variable: &str) -> Option<usize> {
    env::setting(variable, "a number of bytes", |value| value.parse().ok())
}

fn write_environment(module: &Loaded, placement: &Placement) -> Result<Option<Address>> {
    let Some((address, size)) = module.rare_variable(ENVIRONMENT)? else { return Ok(None) };
    if size != size_of::<Environment>() {
        return Err(Error::new(format_args!(
            "its OpenMP device runtime has an environment of {size} bytes, which is unknown\n  \
             help: compile it with clang 19 to 23"
        )));
    }
    let (card, limits) = (module.card, module.card.limits);
    let chosen = [
        ("LIBOMPTARGET_STACK_SIZE", api::STACK_LIMIT),
        ("LIBOMPTARGET_HEAP_SIZE", api::HEAP_LIMIT),
    ];
    for (limit, value) in
        chosen.iter().filter_map(|&(name, limit)| Some((limit, bytes_from(name)?)))
    {
        // The driver refuses to set the heap's size once a kernel has used it, even to what it is.
        if card.limit(limit)? < value {
            card.set(Setting::Limit(limit, value))?;
        }
    }
    let debug_kind =
        env::setting("LIBOMPTARGET_DEVICE_RTL_DEBUG", "a number", |it| it.parse().ok());
    let environment = Environment {
        debug_kind: debug_kind.unwrap_or(0),
        devices: placement.devices as u32,
        device: placement.device as u32,
        dynamic_memory: 0,
        clock_rate: card.driver.dialect.clock_rate(&card.driver.api, card.device)?,
        calls: [0; 2],
        parallelism: (limits.multiprocessors * (limits.resident_threads / limits.warp_size)).into(),
    };
    // SAFETY: the variable has that size.
    unsafe { module.write(address, &environment) }.map(|()| Some(address))
}

/// The sizes are LLVM's. On NVIDIA's GPUs `malloc` is the driver's, and little else takes from it.
fn give_heap(module: &Loaded) -> Result<Option<Buffer>> {
    let Some((address, _)) = module.rare_variable(HEAP)? else { return Ok(None) };
    let usual = if module.card.driver.family() == Family::Amd { 512 << 20 } else { 8 << 20 };
    let size = bytes_from("LIBOMPTARGET_HEAP_SIZE").unwrap_or(usual).max(1);
    let heap = Buffer::new(module.card, size)?;
    // SAFETY: the variable is a pointer and a size.
    unsafe { module.write(address, &[heap.address, size]) }.map(|()| Some(heap))
}

/// Makes the list that the kernel for `kind`, `init` or `fini`, walks. Each function's address is in
/// a variable called `__<kind>_array_object_<function>_<hash>_<priority>`.
fn list_structors(module: &Loaded, kind: &str) -> Result<Option<Buffer>> {
    let prefix = format!("__{kind}_array_object_");
    let priority = |name: &[u8]| str::from_utf8(name).ok()?.rsplit('_').next()?.parse::<u32>().ok();
    let mut names = variables_starting(&module.image, prefix.as_bytes())?;
    names.sort_by_key(|name| priority(name));
    let address_of = |name: &[u8]| {
        let missing = || Error::new(format_args!("it has no '{}'", String::from_utf8_lossy(name)));
        let found = module.variable(&CString::new(name).map_err(Error::new)?)?;
        found.map(|(address, _)| address).ok_or_else(missing)
    };
    // SAFETY: each is a pointer.
    let functions = names.iter().map(|name| unsafe { module.read_word(address_of(name)?) });
    let functions = functions.collect::<Result<Vec<_>>>()?;
    if functions.is_empty() {
        return Ok(None);
    }
    let list = Buffer::holding(module, &functions)?;
    for (bound, value) in
        [("start", list.address), ("end", list.address + size_of_val(&functions[..]))]
    {
        // SAFETY: so is each of these.
        unsafe { module.write(address_of(format!("__{kind}_array_{bound}").as_bytes())?, &value) }?;
    }
    Ok(Some(list))
}

/// PTX has no table of symbols, but names each of these variables only where it defines it.
fn variables_starting<'a>(image: &'a [u8], prefix: &[u8]) -> Result<Vec<&'a [u8]>> {
    if image.starts_with(&object::elf::ELFMAG) {
        let variables = module::contents(image)?.variables;
        return Ok(variables.into_iter().filter(|name| name.starts_with(prefix)).collect());
    }
    let is_name = |byte: &u8| byte.is_ascii_alphanumeric() || b"_$".contains(byte);
    let definitions = image.split(|&byte| byte == b'\n').filter(|line| line.starts_with(b"."));
    let words = definitions.flat_map(|line| line.split(|byte| !is_name(byte)));
    Ok(words.filter(|word| word.starts_with(prefix)).collect())
}
