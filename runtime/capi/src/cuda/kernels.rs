//! Launches, and questions about kernels.

use gantry_cuda::device::Preference;
use gantry_cuda::launch::{self, Configuration};
use gantry_cuda::{Error, Vendor, kernel};
use gantry_hal::{Address, Grid};

use super::{Name, Out, attempt, give};

#[derive(Clone, Copy)]
#[repr(C)]
struct Dim3([u32; 3]);

type Arguments = *const Address;

fn grid(blocks: Dim3, threads: Dim3, shared_size: usize, is_cooperative: bool) -> Grid {
    Grid { blocks: blocks.0, threads: threads.0, shared_size, is_cooperative }
}

/// `cudaLaunchConfig_t`
#[repr(C)]
struct Launch {
    blocks: Dim3,
    threads: Dim3,
    shared_size: usize,
    stream: usize,
    attributes: *const LaunchAttribute,
    attribute_count: u32,
}

/// `cudaLaunchAttribute`
#[repr(C)]
struct LaunchAttribute {
    id: u32,
    padding: u32,
    value: [u32; 16],
}

impl LaunchAttribute {
    const COOPERATIVE: u32 = 2;
    /// Those that bear only on speed.
    const HINTS: [u32; 9] = [0, 1, 3, 5, 6, 8, 9, 10, 14];
}

/// `cudaFuncAttributes`
#[repr(C)]
struct CudaAttributes {
    shared_size: usize,
    constant_size: usize,
    local_size: usize,
    max_threads: i32,
    registers: i32,
    versions: [i32; 2],
    cache_mode: i32,
    max_dynamic_shared: i32,
    carveout: i32,
    rest: [i32; 22],
}

/// `hipFuncAttributes`
#[repr(C)]
struct HipAttributes {
    binary_version: i32,
    cache_mode: i32,
    constant_size: usize,
    local_size: usize,
    max_dynamic_shared: i32,
    max_threads: i32,
    registers: i32,
    carveout: i32,
    ptx_version: i32,
    shared_size: usize,
}

export! {
    fn __cudaPushCallConfiguration | __hipPushCallConfiguration(
        blocks: Dim3, threads: Dim3, shared_size: usize, stream: usize,
    ) -> i32 {
        Configuration { grid: grid(blocks, threads, shared_size, false), stream }.push();
        0
    }
    fn __cudaPopCallConfiguration | __hipPopCallConfiguration(
        blocks: *mut [u32; 3], threads: *mut [u32; 3], shared_size: *mut usize, stream: *mut usize,
    ) -> i32 {
        // A stub that was called as a plain function goes on to launch no blocks, which is an error.
        let nothing = Configuration { grid: grid(Dim3([0; 3]), Dim3([0; 3]), 0, false), stream: 0 };
        let popped = Configuration::pop().unwrap_or(nothing);
        (*blocks, *threads) = (popped.grid.blocks, popped.grid.threads);
        (*shared_size, *stream) = (popped.grid.shared_size, popped.stream);
        0
    }

    // From CUDA 13 on, nvcc's stubs launch by a handle. The key does as well.
    fn __cudaGetKernel(handle: Out<usize>, key: usize) {
        give(handle, || Ok(key))
    }
    fn cudaLaunchKernel | cudaLaunchKernel_ptsz | __cudaLaunchKernel | __cudaLaunchKernel_ptsz
        | hipLaunchKernel | hipLaunchKernel_spt(
        key: usize, blocks: Dim3, threads: Dim3, arguments: Arguments, shared_size: usize, stream: usize,
    ) {
        let grid = grid(blocks, threads, shared_size, false);
        launch::run(NAME.vendor(), key, grid, arguments, NAME.stream(stream)?)
    }
    fn cudaLaunchCooperativeKernel | cudaLaunchCooperativeKernel_ptsz(
        key: usize, blocks: Dim3, threads: Dim3, arguments: Arguments, shared_size: usize, stream: usize,
    ) {
        let grid = grid(blocks, threads, shared_size, true);
        launch::run(Vendor::Cuda, key, grid, arguments, NAME.stream(stream)?)
    }
    fn hipLaunchCooperativeKernel | hipLaunchCooperativeKernel_spt(
        key: usize, blocks: Dim3, threads: Dim3, arguments: Arguments, shared_size: u32, stream: usize,
    ) {
        let grid = grid(blocks, threads, shared_size as usize, true);
        launch::run(Vendor::Hip, key, grid, arguments, NAME.stream(stream)?)
    }
    fn cudaLaunchKernelExC | cudaLaunchKernelExC_ptsz(launch: Option<&Launch>, key: usize, arguments: Arguments) {
        let launch = launch.ok_or(Error::InvalidValue)?;
        let mut grid = grid(launch.blocks, launch.threads, launch.shared_size, false);
        for attribute in (0..launch.attribute_count as usize).map(|at| &*launch.attributes.add(at)) {
            match attribute.id {
                LaunchAttribute::COOPERATIVE => grid.is_cooperative = attribute.value[0] != 0,
                id if LaunchAttribute::HINTS.contains(&id) => {}
                _ => return Err(Error::NotSupported),
            }
        }
        launch::run(Vendor::Cuda, key, grid, arguments, NAME.stream(launch.stream)?)
    }

    fn cudaFuncGetAttributes(attributes: Out<CudaAttributes>, key: usize) {
        let kernel = kernel::attributes(Vendor::Cuda, key)?;
        give(attributes, || Ok(CudaAttributes {
            shared_size: kernel.shared_size,
            constant_size: kernel.constant_size,
            local_size: kernel.local_size,
            max_threads: kernel.max_threads,
            registers: kernel.registers,
            versions: kernel.versions,
            cache_mode: 0,
            max_dynamic_shared: kernel.max_dynamic_shared,
            carveout: -1,
            rest: [0; _],
        }))
    }
    fn hipFuncGetAttributes(attributes: Out<HipAttributes>, key: usize) {
        let kernel = kernel::attributes(Vendor::Hip, key)?;
        give(attributes, || Ok(HipAttributes {
            binary_version: kernel.versions[1],
            cache_mode: 0,
            constant_size: kernel.constant_size,
            local_size: kernel.local_size,
            max_dynamic_shared: kernel.max_dynamic_shared,
            max_threads: kernel.max_threads,
            registers: kernel.registers,
            carveout: 0,
            ptx_version: kernel.versions[0],
            shared_size: kernel.shared_size,
        }))
    }
    fn cudaFuncSetAttribute | hipFuncSetAttribute(key: usize, attribute: i32, value: i32) {
        kernel::set_attribute(NAME.vendor(), key, attribute, value)
    }
    fn cudaFuncSetCacheConfig | hipFuncSetCacheConfig(key: usize, value: i32) {
        kernel::prefer(key, Preference::Cache, value)
    }
    fn cudaFuncSetSharedMemConfig | hipFuncSetSharedMemConfig(key: usize, value: i32) {
        kernel::prefer(key, Preference::Banks, value)
    }

    fn cudaOccupancyMaxActiveBlocksPerMultiprocessor | cudaOccupancyMaxActiveBlocksPerMultiprocessorWithFlags
        | hipOccupancyMaxActiveBlocksPerMultiprocessor | hipOccupancyMaxActiveBlocksPerMultiprocessorWithFlags(
        blocks: Out<u32>, key: usize, threads: i32, shared_size: usize,
    ) {
        give(blocks, || kernel::occupancy(NAME.vendor(), key, threads, shared_size))
    }
    fn cudaOccupancyAvailableDynamicSMemPerBlock(size: Out<usize>, key: usize, blocks: i32, threads: i32) {
        give(size, || kernel::room_for_shared(Vendor::Cuda, key, blocks, threads))
    }
    // CUDA has this only as a template.
    fn hipOccupancyMaxPotentialBlockSize(
        blocks: Out<u32>, threads: Out<i32>, key: usize, shared_size: usize, most_threads: i32,
    ) {
        let best = kernel::fullest_grid(Vendor::Hip, key, shared_size, most_threads)?;
        give(blocks, || Ok(best.0)).and(give(threads, || Ok(best.1)))
    }
}
