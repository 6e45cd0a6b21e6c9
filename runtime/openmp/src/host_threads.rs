//! Running a region on the CPU device, whose threads are libomp's just as the host's are.
//!
//! A region must start as a new program does: at level 0, as thread 0 of 1. A thread that is in no
//! team is already so. One that is must hand the launch to a deputy, which costs microseconds, and
//! so does that only for a kernel that can call libomp and see the difference.

use std::sync::OnceLock;

use gantry_core::{Kernel, MOST_DEVICES, Runtime};
use gantry_hal::{Error, Import, Result};
use gantry_os::env;
use gantry_os::thread::Processors;

use crate::abi::Ident;
use crate::devices::{self, OpenMp};
use crate::launch::Region;
use crate::libomp::{self, Libomp};
use crate::{allocators, league};

/// Calls `launch` on a thread that suits the region.
#[inline]
pub(crate) fn run(
    openmp: &OpenMp,
    region: Region,
    launch: impl Fn() -> Result<()> + Sync,
) -> Result<()> {
    let is_blind =
        region.kernel.host_calls().is_some_and(|calls| calls.iter().all(is_device_query));
    match (!is_blind).then(libomp::get).flatten() {
        Some(libomp) => run_afresh(openmp, libomp, region, &launch),
        None => launch(),
    }
}

fn run_afresh(
    openmp: &OpenMp,
    libomp: &Libomp,
    region: Region,
    launch: &(dyn Fn() -> Result<()> + Sync),
) -> Result<()> {
    if (libomp.level)() == 0 && (libomp.num_teams)() == 1 {
        return with_devices_threads(libomp, region, launch);
    }
    // A `thread_limit` clause has set this for the caller's task.
    let (limit, mut result) = ((libomp.thread_limit)(), Ok(()));
    let mut job = || {
        (libomp.set_thread_limit)(Ident::NOWHERE, (libomp.thread_id)(Ident::NOWHERE), limit);
        result = with_devices_threads(libomp, region, launch);
    };
    openmp
        .deputies
        .run(&mut job)
        .map_err(|error| Error::new(format_args!("cannot start a thread: {error}")))?;
    result
}

/// Launches with the device's number of threads, whatever the host or the region sets.
fn with_devices_threads(
    libomp: &Libomp,
    region: Region,
    launch: &dyn Fn() -> Result<()>,
) -> Result<()> {
    let (hosts, devices) = ((libomp.max_threads)(), threads(libomp));
    if hosts != devices {
        (libomp.set_num_threads)(devices);
    }
    if region.shape.teams >= 0 {
        league::expect(may_fork(libomp, region.kernel), region.trip_count);
    }
    let result = launch();
    if (libomp.max_threads)() != hosts {
        (libomp.set_num_threads)(hosts);
    }
    result
}

/// How many threads a region has. libomp minds the affinity mask, but not a cgroup's quota.
pub(crate) fn threads(libomp: &Libomp) -> i32 {
    static THREADS: OnceLock<i32> = OnceLock::new();
    THREADS.get().copied().unwrap_or_else(|| {
        let Processors { chosen, quota, .. } = *Processors::get();
        let asked = || env::text("OMP_NUM_THREADS")?.split(',').next()?.trim().parse().ok();
        let processors = ((libomp.processors)() as usize).min(quota.unwrap_or(usize::MAX));
        let threads = chosen.or_else(asked).filter(|&it| it > 0).unwrap_or(processors);
        *THREADS.get_or_init(|| threads.try_into().unwrap_or(i32::MAX))
    })
}

/// Whether the kernel may have a `parallel` region, as it may in any library that it calls.
fn may_fork(libomp: &Libomp, kernel: &Kernel) -> bool {
    let is_known = |call: &usize| {
        libomp.range.contains(call)
            || is_device_query(call)
            || league::imports().iter().any(|it| it.address == *call)
    };
    kernel
        .host_calls()
        .is_none_or(|calls| calls.contains(&libomp.fork_call) || !calls.iter().all(is_known))
}

/// The functions that an image on the device `number` gets in place of libomp's.
pub(crate) fn imports(number: usize) -> Vec<Import> {
    let PerDevice { device_num, look_up } = PER_DEVICE[number];
    let count = devices::count as *const () as usize;
    let queries = [
        ("omp_get_device_num", device_num as usize),
        // Its answer is zero on every device.
        ("omp_is_initial_device", device_num_of::<0> as *const () as usize),
        ("omp_get_num_devices", count),
        ("omp_get_initial_device", count),
        ("__llvm_omp_indirect_call_lookup", look_up as usize),
    ];
    let queries = queries.into_iter().map(|(name, address)| Import { name, address });
    let of_libomp = |libomp| league::imports().into_iter().chain(allocators::imports(libomp));
    queries.chain(libomp::get().into_iter().flat_map(of_libomp)).collect()
}

/// Whether a function is one of the imports that tell a device's number or their count, which
/// answer the same on any thread.
fn is_device_query(&address: &usize) -> bool {
    address == devices::count as *const () as usize
        || PER_DEVICE.iter().any(|it| it.device_num as usize == address)
}

/// Functions that know their device without being told, on whichever of libomp's threads.
#[derive(Clone, Copy)]
struct PerDevice {
    device_num: extern "C" fn() -> i32,
    look_up: extern "C" fn(usize) -> usize,
}

extern "C" fn device_num_of<const DEVICE: usize>() -> i32 {
    DEVICE as i32
}

extern "C" fn look_up_on<const DEVICE: usize>(pointer: usize) -> usize {
    Runtime::get().devices()[DEVICE].calls.translate(pointer)
}

macro_rules! per_device {
    ($($number:literal)*) => {
        [$(PerDevice { device_num: device_num_of::<$number>, look_up: look_up_on::<$number> }),*]
    };
}

static PER_DEVICE: [PerDevice; MOST_DEVICES] = per_device!(
    0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31
);
