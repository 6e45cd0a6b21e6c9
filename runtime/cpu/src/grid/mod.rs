//! Running a CUDA or HIP kernel's grid on all cores.
//!
//! The launching thread and those of the [`pool`] each become a [`worker`], and claim runs of the
//! [`launch`]'s blocks until none is left. A worker hands a run to the kernel's block function. If
//! there is none that fits, it runs one block at a time as fibers, in the order that [`threads`]
//! decides.

mod claims;
mod fiber;
mod launch;
mod pool;
mod shuffle;
mod threads;
mod worker;
mod workspace;

use std::ffi::CStr;
use std::sync::{Arc, OnceLock};

use gantry_abi::kernel::{self as abi, Level, Parameter};
use gantry_hal::{Error, Function, Grid, Result, Signature};
use gantry_os::env;

use self::launch::{Launch, Packed};
pub(crate) use self::worker::Culprit;

/// What the environment and the processor say.
struct Settings {
    level: Level,
    /// With `GANTRY_CHECK`, what the order of blocks and threads is drawn from.
    seed: Option<u64>,
}

impl Settings {
    fn get() -> &'static Self {
        static SETTINGS: OnceLock<Settings> = OnceLock::new();
        SETTINGS.get_or_init(|| {
            let levels =
                [("baseline", Level::Baseline), ("avx2", Level::Avx2), ("avx512", Level::Avx512)];
            let parse = |name: &str| levels.iter().find(|it| it.0 == name).map(|it| it.1);
            let limit = env::setting("GANTRY_CPU_LEVEL", "baseline, avx2 or avx512", parse);
            let seed =
                || env::setting("GANTRY_SEED", "a number", |it| it.parse().ok()).unwrap_or(0);
            Self {
                level: processor_level().min(limit.unwrap_or(Level::Avx512)),
                seed: env::is_checking().then(seed),
            }
        })
    }
}

fn processor_level() -> Level {
    macro_rules! has {
        ($($feature:tt)*) => { $(std::arch::is_x86_feature_detected!($feature))&&* };
    }
    match () {
        _ if !has!("avx2" "bmi1" "bmi2" "f16c" "fma" "lzcnt" "movbe" "popcnt") => Level::Baseline,
        _ if !has!("avx512f" "avx512bw" "avx512cd" "avx512dq" "avx512vl") => Level::Avx2,
        _ => Level::Avx512,
    }
}

/// Checks that a symbol is a kernel which this runtime can run, and describes it.
///
/// # Safety
/// `function` is the address of a symbol of a loaded image.
pub(crate) unsafe fn signature(function: Function) -> Result<Signature> {
    // SAFETY: a function or a descriptor has at least these bytes.
    let [magic, version] = unsafe { (function.0 as *const [u32; 2]).read_unaligned() };
    if magic != abi::MAGIC {
        return Err(Error::new("it is not a CUDA or HIP kernel"));
    } else if version > abi::VERSION {
        return Err(Error::new("it was compiled by a newer gantry than this runtime's"));
    }
    fiber::find_sanitizer();
    // SAFETY: it is a descriptor, whose name is in the image too.
    let (kernel, name, parameters) = unsafe {
        let kernel = &*(function.0 as *const abi::Kernel);
        (kernel, CStr::from_ptr(kernel.name), parameters(kernel))
    };
    let is_pointer = |&at: &usize| parameters[at].flags & Parameter::POINTER != 0;
    Ok(Signature {
        name: Some(name.to_string_lossy().into_owned()),
        parameters: parameters.len(),
        pointers: (0..parameters.len()).filter(is_pointer).collect(),
        shared_size: kernel.shared_size as usize,
        local_size: kernel.local_size as usize,
        max_threads: kernel.max_threads,
    })
}

/// # Safety
/// The descriptor is one of a loaded image.
unsafe fn parameters(kernel: &abi::Kernel) -> &[Parameter] {
    // SAFETY: the caller's promise.
    unsafe { std::slice::from_raw_parts(kernel.parameters, kernel.parameter_count as usize) }
}

/// A launch that has read its arguments, and has not started.
pub(crate) struct Prepared(Arc<Launch>);

/// # Safety
/// The kernel has a [`signature`], which the grid fits, and `arguments` has the address of each.
/// Its image stays loaded until the launch has been [`run`] or dropped.
pub(crate) unsafe fn prepare(function: Function, grid: Grid, arguments: &[usize]) -> Prepared {
    // SAFETY: the caller's promise. No worker touches the image after `finish`.
    let (kernel, parameters) = unsafe {
        let kernel = &*(function.0 as *const abi::Kernel);
        (kernel, parameters(kernel))
    };
    let mut packed = Packed::zeroed(kernel.arguments_size as usize);
    for (parameter, &argument) in parameters.iter().zip(arguments) {
        let place = &mut packed.bytes()[parameter.offset as usize..][..parameter.size as usize];
        // SAFETY: the caller's promise.
        unsafe { place.as_mut_ptr().copy_from_nonoverlapping(argument as _, place.len()) };
    }
    Prepared(Arc::new(Launch::new(kernel, grid, packed, Settings::get())))
}

/// Runs a kernel, and returns when all of its blocks have ended.
pub(crate) fn run(Prepared(launch): Prepared) -> Result<()> {
    let invitation = launch.wants_help().then(|| pool::invite(&launch));
    worker::work(&launch, 0);
    drop(invitation);
    launch.finish()
}
