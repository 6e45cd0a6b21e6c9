//! Launching kernels.

use std::cell::RefCell;
use std::mem::ManuallyDrop;

use gantry_hal::{Address, Grid, Limits, Return, Signature};
use gantry_target::Family;

use crate::context::{self, Context};
use crate::kernel::{self, dynamic_shared_limit, occupancy};
use crate::stream::Stream;
use crate::{Error, Result, Vendor, check, properties, require};

/// What stands between `<<<` and `>>>`.
#[derive(Debug, Clone, Copy)]
pub struct Configuration {
    /// The threads.
    pub grid: Grid,
    /// The stream's handle.
    pub stream: usize,
}

thread_local! {
    /// A stack, since a launch's arguments are evaluated after its push, and may launch too. The
    /// top is apart, so that the usual launch allocates nothing that a thread's end would lose.
    static PUSHED: ManuallyDrop<RefCell<(Option<Configuration>, Vec<Configuration>)>> =
        const { ManuallyDrop::new(RefCell::new((None, Vec::new()))) };
}

impl Configuration {
    /// Keeps it for the kernel's stub.
    pub fn push(self) {
        PUSHED.with(|pushed| {
            let (top, rest) = &mut *pushed.borrow_mut();
            rest.extend(top.replace(self));
        })
    }

    /// Takes the last that was kept.
    pub fn pop() -> Option<Self> {
        PUSHED.with(|pushed| {
            let (top, rest) = &mut *pushed.borrow_mut();
            let last = std::mem::replace(top, rest.pop());
            rest.shrink_to_fit();
            last
        })
    }
}

/// `cudaLaunchKernel` and `cudaLaunchCooperativeKernel`
///
/// # Safety
/// `arguments` has the address of each argument of the kernel that `key` stands for.
pub unsafe fn run(
    vendor: Vendor,
    key: usize,
    grid: Grid,
    arguments: *const Address,
    stream: Stream,
) -> Result {
    let context = stream.context;
    if !stream.is_default() && context.number() != context::current()?.number() {
        return Err(Error::InvalidHandle);
    }
    let kernel = kernel::find(context, key)?;
    let signature = context.attempt(|_| kernel.signature())?;
    fits_device(grid, &properties::limits(context))?;
    // HIP would answer with the code of a kernel's failure. NVIDIA's driver knows the cause.
    let is_too_large = grid.threads.iter().product::<u32>() > signature.max_threads;
    require(!is_too_large || context.device.family == Family::Nvidia)?;
    if context.gpu.is_none() {
        fits_kernel(vendor, context, key, grid, signature)?;
    }
    let arguments = match signature.parameters {
        0 => &[],
        _ if arguments.is_null() => return Err(Error::InvalidValue),
        // SAFETY: the caller's promise.
        count => unsafe { std::slice::from_raw_parts(arguments, count) },
    };
    let label = signature.name.as_ref().unwrap_or(&kernel.name);
    // SAFETY: the caller's promise, and the grid fits.
    unsafe {
        if check::is_on() {
            check::arguments(&kernel, signature, arguments);
        }
        stream.submit(kernel.launch(grid, arguments), Return::AtOnce, label)
    }
}

/// A GPU's driver checks this too, but gives another code than its runtime does.
#[inline]
fn fits_device(grid: Grid, limits: &Limits) -> Result {
    let fit =
        |extents: [u32; 3], most: [u32; 3]| (0..3).all(|at| (1..=most[at]).contains(&extents[at]));
    let fits = fit(grid.blocks, limits.blocks)
        && fit(grid.threads, limits.threads)
        && grid.threads.iter().product::<u32>() <= limits.block_size;
    fits.then_some(()).ok_or(Error::InvalidConfiguration)
}

/// What a GPU's driver would check.
fn fits_kernel(
    vendor: Vendor,
    context: &Context,
    key: usize,
    grid: Grid,
    signature: &Signature,
) -> Result {
    let threads = grid.threads.iter().product::<u32>();
    if grid.shared_size > 0 {
        require(grid.shared_size <= dynamic_shared_limit(vendor, context, key, signature)?)?;
    }
    if grid.is_cooperative {
        let each = occupancy(vendor, key, threads as i32, grid.shared_size)?;
        let room = each * properties::limits(context).multiprocessors;
        if grid.blocks.iter().map(|&it| u64::from(it)).product::<u64>() > room.into() {
            return Err(Error::CooperativeLaunchTooLarge);
        }
    }
    Ok(())
}
