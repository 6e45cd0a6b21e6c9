//! Copies and fills.

use gantry_cuda::transfer::Mode::{self, Async, Plain};
use gantry_cuda::transfer::{
    INFERRED, ON_DEVICE, Side, TO_DEVICE, TO_HOST, copy, copy_between, fill, repeat,
};
use gantry_cuda::{Error, Result, memory, require};
use gantry_hal::Address;

use super::{Name, attempt};

/// `cudaExtent` and `cudaPos`
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Triple(pub [usize; 3]);

/// `cudaPitchedPtr`
#[derive(Clone, Copy)]
#[repr(C)]
pub(super) struct Pitched {
    pub address: Address,
    pub pitch: usize,
    pub width: usize,
    pub height: usize,
}

impl Pitched {
    fn side(self, position: Triple, extent: Triple) -> Result<Side> {
        Side { address: self.address, pitch: self.pitch, height: self.height }
            .within(position.0, extent.0)
    }
}

/// `cudaMemcpy3DParms`
#[repr(C)]
struct Copy3d {
    from: End,
    to: End,
    extent: Triple,
    kind: i32,
}

#[repr(C)]
struct End {
    texture_array: usize,
    position: Triple,
    memory: Pitched,
}

impl End {
    fn side(&self, extent: Triple) -> Result<Side> {
        require(self.texture_array == 0).and(self.memory.side(self.position, extent))
    }
}

/// `cudaMemcpy3DPeerParms`
#[repr(C)]
struct PeerCopy3d {
    from: End,
    from_device: i32,
    to: End,
    to_device: i32,
    extent: Triple,
}

/// Declares a transfer's plain forms and its `Async` ones, which take a stream too, with one body.
macro_rules! transfers {
    ($(
        fn $($plain:ident)|+, $($streamed:ident)|+ ($($parameter:ident: $type:ty),* $(,)?)
        |$stream:ident, $mode:ident| $body:block
    )*) => {$(
        export! {
            fn $($plain)|+ ($($parameter: $type),*) {
                let ($stream, $mode): (_, Mode) = (NAME.stream(0)?, Plain);
                $body
            }
            fn $($streamed)|+ ($($parameter: $type,)* handle: usize) {
                let ($stream, $mode): (_, Mode) = (NAME.stream(handle)?, Async);
                $body
            }
        }
    )*};
}

fn direction(kind: i32, to_or_from_host: i32) -> Result<i32> {
    let is_valid = [to_or_from_host, ON_DEVICE, INFERRED].contains(&kind);
    is_valid.then_some(kind).ok_or(Error::InvalidMemcpyDirection)
}

transfers! {
    fn cudaMemcpy | cudaMemcpy_ptds | hipMemcpy | hipMemcpy_spt,
        cudaMemcpyAsync | cudaMemcpyAsync_ptsz | hipMemcpyAsync | hipMemcpyAsync_spt(
        to: Address, from: Address, size: usize, kind: i32,
    ) |stream, mode| {
        copy(Side::line(to), Side::line(from), [size, 1, 1], kind, stream, mode)
    }
    fn hipMemcpyHtoD, hipMemcpyHtoDAsync(to: Address, from: Address, size: usize) |stream, mode| {
        copy(Side::line(to), Side::line(from), [size, 1, 1], TO_DEVICE, stream, mode)
    }
    fn hipMemcpyDtoH, hipMemcpyDtoHAsync(to: Address, from: Address, size: usize) |stream, mode| {
        copy(Side::line(to), Side::line(from), [size, 1, 1], TO_HOST, stream, mode)
    }
    fn hipMemcpyDtoD, hipMemcpyDtoDAsync(to: Address, from: Address, size: usize) |stream, mode| {
        copy(Side::line(to), Side::line(from), [size, 1, 1], ON_DEVICE, stream, mode)
    }
    fn cudaMemcpy2D | cudaMemcpy2D_ptds | hipMemcpy2D | hipMemcpy2D_spt,
        cudaMemcpy2DAsync | cudaMemcpy2DAsync_ptsz | hipMemcpy2DAsync | hipMemcpy2DAsync_spt(
        to: Address, to_pitch: usize, from: Address, from_pitch: usize, width: usize, height: usize, kind: i32,
    ) |stream, mode| {
        copy(Side::rows(to, to_pitch), Side::rows(from, from_pitch), [width, height, 1], kind, stream, mode)
    }
    fn cudaMemcpy3D | cudaMemcpy3D_ptds | hipMemcpy3D | hipMemcpy3D_spt,
        cudaMemcpy3DAsync | cudaMemcpy3DAsync_ptsz | hipMemcpy3DAsync | hipMemcpy3DAsync_spt(
        wanted: Option<&Copy3d>,
    ) |stream, mode| {
        let Copy3d { from, to, extent, kind } = wanted.ok_or(Error::InvalidValue)?;
        copy(to.side(*extent)?, from.side(*extent)?, extent.0, *kind, stream, mode)
    }
    fn cudaMemcpyToSymbol | cudaMemcpyToSymbol_ptds | hipMemcpyToSymbol | hipMemcpyToSymbol_spt,
        cudaMemcpyToSymbolAsync | cudaMemcpyToSymbolAsync_ptsz | hipMemcpyToSymbolAsync | hipMemcpyToSymbolAsync_spt(
        symbol: Address, from: Address, size: usize, offset: usize, kind: i32,
    ) |stream, mode| {
        let to = Side::line(memory::in_symbol(symbol, offset, size)?);
        copy(to, Side::line(from), [size, 1, 1], direction(kind, TO_DEVICE)?, stream, mode)
    }
    fn cudaMemcpyFromSymbol | cudaMemcpyFromSymbol_ptds | hipMemcpyFromSymbol | hipMemcpyFromSymbol_spt,
        cudaMemcpyFromSymbolAsync | cudaMemcpyFromSymbolAsync_ptsz | hipMemcpyFromSymbolAsync
        | hipMemcpyFromSymbolAsync_spt(
        to: Address, symbol: Address, size: usize, offset: usize, kind: i32,
    ) |stream, mode| {
        let from = Side::line(memory::in_symbol(symbol, offset, size)?);
        copy(Side::line(to), from, [size, 1, 1], direction(kind, TO_HOST)?, stream, mode)
    }
    fn cudaMemcpyPeer | hipMemcpyPeer, cudaMemcpyPeerAsync | hipMemcpyPeerAsync(
        to: Address, to_device: i32, from: Address, from_device: i32, size: usize,
    ) |stream, mode| {
        copy_between((Side::line(to), to_device), (Side::line(from), from_device), [size, 1, 1], stream, mode)
    }
    fn cudaMemcpy3DPeer | cudaMemcpy3DPeer_ptds, cudaMemcpy3DPeerAsync | cudaMemcpy3DPeerAsync_ptsz(
        wanted: Option<&PeerCopy3d>,
    ) |stream, mode| {
        let PeerCopy3d { from, from_device, to, to_device, extent } = wanted.ok_or(Error::InvalidValue)?;
        copy_between((to.side(*extent)?, *to_device), (from.side(*extent)?, *from_device), extent.0, stream, mode)
    }

    fn cudaMemset | cudaMemset_ptds | hipMemset | hipMemset_spt,
        cudaMemsetAsync | cudaMemsetAsync_ptsz | hipMemsetAsync | hipMemsetAsync_spt(
        to: Address, byte: i32, size: usize,
    ) |stream, mode| {
        fill(Side::line(to), byte as u8, [size, 1, 1], stream, mode)
    }
    fn hipMemsetD8, hipMemsetD8Async(to: Address, byte: u8, count: usize) |stream, mode| {
        fill(Side::line(to), byte, [count, 1, 1], stream, mode)
    }
    fn hipMemsetD16, hipMemsetD16Async(to: Address, value: u16, count: usize) |stream, mode| {
        repeat(to, &value.to_ne_bytes(), count, stream, mode)
    }
    fn hipMemsetD32, hipMemsetD32Async(to: Address, value: u32, count: usize) |stream, mode| {
        repeat(to, &value.to_ne_bytes(), count, stream, mode)
    }
    fn cudaMemset2D | cudaMemset2D_ptds | hipMemset2D | hipMemset2D_spt,
        cudaMemset2DAsync | cudaMemset2DAsync_ptsz | hipMemset2DAsync | hipMemset2DAsync_spt(
        to: Address, pitch: usize, byte: i32, width: usize, height: usize,
    ) |stream, mode| {
        fill(Side::rows(to, pitch), byte as u8, [width, height, 1], stream, mode)
    }
    fn cudaMemset3D | cudaMemset3D_ptds | hipMemset3D | hipMemset3D_spt,
        cudaMemset3DAsync | cudaMemset3DAsync_ptsz | hipMemset3DAsync | hipMemset3DAsync_spt(
        to: Pitched, byte: i32, extent: Triple,
    ) |stream, mode| {
        fill(to.side(Triple([0; 3]), extent)?, byte as u8, extent.0, stream, mode)
    }
}

export! {
    fn hipMemcpyWithStream(to: Address, from: Address, size: usize, kind: i32, handle: usize) {
        let stream = NAME.stream(handle)?;
        copy(Side::line(to), Side::line(from), [size, 1, 1], kind, stream, Plain)?;
        stream.synchronize()
    }
}
