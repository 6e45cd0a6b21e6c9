//! What can be asked of a kernel, and chosen for it.

use std::sync::Arc;

use gantry_core::{Kernel, Runtime};
use gantry_hal::{KernelAttribute, Setting, Signature};

use crate::context::{self, Context};
use crate::device::Preference;
use crate::properties::{self, CAPABILITY};
use crate::{Error, Result, Vendor, require};

/// Programs divide by this. With so many, registers limit no launch on a CPU.
const REGISTERS: i32 = 32;

/// What `cudaFuncGetAttributes` tells.
#[derive(Debug, Clone, Copy)]
pub struct Attributes {
    /// The bytes of static shared memory.
    pub shared_size: usize,
    /// The bytes of a thread's local variables.
    pub local_size: usize,
    /// The most threads of a block.
    pub max_threads: i32,
    /// The most dynamic shared memory of a block.
    pub max_dynamic_shared: i32,
    /// The bytes of constant memory.
    pub constant_size: usize,
    /// The registers of a thread.
    pub registers: i32,
    /// The compute capabilities, times ten, of its portable code and of its machine code.
    pub versions: [i32; 2],
}

#[inline]
pub(crate) fn find(context: &Context, key: usize) -> Result<Arc<Kernel>> {
    context.check()?;
    context.load()?;
    let found = Runtime::get().kernel(context.device, key);
    found.map_err(|miss| context.note_miss(miss, Error::InvalidDeviceFunction))
}

pub(crate) fn dynamic_shared_limit(
    vendor: Vendor,
    context: &Context,
    key: usize,
    signature: &Signature,
) -> Result<usize> {
    let usual = vendor.shared_limits()[0].saturating_sub(signature.shared_size);
    Ok(context.state()?.shared_limits.get(&key).copied().unwrap_or(usual))
}

/// `cudaFuncGetAttributes`
pub fn attributes(vendor: Vendor, key: usize) -> Result<Attributes> {
    let context = context::current()?;
    let kernel = find(context, key)?;
    let signature = context.attempt(|_| kernel.signature())?;
    let ask = |attribute, usual| {
        Ok::<_, Error>(
            context
                .on_gpu(|gpu| gpu.kernel_attribute(kernel.function, attribute))?
                .unwrap_or(usual),
        )
    };
    let (version, room) = (
        10 * CAPABILITY[0] + CAPABILITY[1],
        dynamic_shared_limit(vendor, context, key, signature)?,
    );
    Ok(Attributes {
        shared_size: signature.shared_size,
        local_size: signature.local_size,
        max_threads: signature.max_threads as i32,
        max_dynamic_shared: ask(KernelAttribute::MaxDynamicShared, room as i32)?,
        constant_size: ask(KernelAttribute::ConstantSize, 0)?.max(0) as usize,
        registers: ask(KernelAttribute::Registers, REGISTERS)?,
        versions: [
            ask(KernelAttribute::PtxVersion, version)?,
            ask(KernelAttribute::BinaryVersion, version)?,
        ],
    })
}

/// `cudaFuncSetAttribute`
pub fn set_attribute(vendor: Vendor, key: usize, attribute: i32, value: i32) -> Result {
    let context = context::current()?;
    let kernel = find(context, key)?;
    let most = properties::value(vendor, context, "MaxSharedMemoryPerBlockOptin")?;
    let most = most.max(properties::value(vendor, context, "MaxSharedMemoryPerBlock")?);
    let room = most.saturating_sub(context.attempt(|_| kernel.signature())?.shared_size) as i32;
    let choices =
        [(KernelAttribute::MaxDynamicShared, 0..=room), (KernelAttribute::Carveout, -1..=100)];
    let chosen =
        choices.into_iter().find(|(it, values)| *it as i32 == attribute && values.contains(&value));
    let (attribute, _) = chosen.ok_or(Error::InvalidValue)?;
    let is_cpu = context
        .on_gpu(|gpu| gpu.set(Setting::Kernel(kernel.function, attribute, value)))?
        .is_none();
    if is_cpu && attribute == KernelAttribute::MaxDynamicShared {
        context.state()?.shared_limits.insert(key, value as usize);
    }
    Ok(())
}

/// `cudaFuncSetCacheConfig` and `cudaFuncSetSharedMemConfig`
pub fn prefer(key: usize, preference: Preference, value: i32) -> Result {
    let context = context::current()?;
    let kernel = find(context, key)?;
    preference.check(value)?;
    if preference == Preference::Cache {
        context.on_gpu(|gpu| gpu.set(Setting::Cache(Some(kernel.function), value)))?;
    }
    Ok(())
}

/// `cudaOccupancyMaxActiveBlocksPerMultiprocessor`
pub fn occupancy(vendor: Vendor, key: usize, threads: i32, dynamic_shared: usize) -> Result<u32> {
    let context = context::current()?;
    let function = find(context, key)?.function;
    require(threads > 0)?;
    if let Some(blocks) = context.on_gpu(|gpu| gpu.occupancy(function, threads, dynamic_shared))? {
        return Ok(blocks);
    }
    let (kernel, limits) = (attributes(vendor, key)?, properties::limits(context));
    if threads > kernel.max_threads || dynamic_shared > kernel.max_dynamic_shared as usize {
        return Ok(0);
    }
    let by_threads = limits.resident_threads / (threads as u32).next_multiple_of(limits.warp_size);
    let by_shared = properties::RESIDENT_SHARED / (kernel.shared_size + dynamic_shared).max(1);
    Ok(properties::resident_blocks().min(by_threads).min(by_shared as u32))
}

/// `cudaOccupancyAvailableDynamicSMemPerBlock`
pub fn room_for_shared(vendor: Vendor, key: usize, blocks: i32, threads: i32) -> Result<usize> {
    let fits = |size| Ok::<_, Error>(blocks as u32 <= occupancy(vendor, key, threads, size)?);
    require(blocks > 0 && fits(0)?)?;
    let (mut enough, mut beyond) = (0, attributes(vendor, key)?.max_dynamic_shared as usize + 1);
    while enough + 1 < beyond {
        let middle = enough.midpoint(beyond);
        *(if fits(middle)? { &mut enough } else { &mut beyond }) = middle;
    }
    Ok(enough)
}

/// `hipOccupancyMaxPotentialBlockSize`: the blocks that fill the device, and the largest number of
/// threads for each with which the most are resident. A `most_threads` of zero is no limit.
pub fn fullest_grid(
    vendor: Vendor,
    key: usize,
    dynamic_shared: usize,
    most_threads: i32,
) -> Result<(u32, i32)> {
    let (bound, limits) =
        (attributes(vendor, key)?.max_threads, properties::limits(context::current()?));
    let most = if most_threads > 0 { most_threads.min(bound) } else { bound };
    let mut best = (0, 0);
    for threads in (0..most).step_by(limits.warp_size as usize).skip(1).chain([most]) {
        let blocks = occupancy(vendor, key, threads, dynamic_shared)? * limits.multiprocessors;
        if blocks > 0 && blocks * threads as u32 >= best.0 * best.1 as u32 {
            best = (blocks, threads);
        }
    }
    Ok(best)
}
