//! The runtime API of CUDA and HIP, which share one implementation.
//!
//! Each device has a `context`, with its [`stream`]s, [`event`]s and [`pool`]s. What an address is,
//! on any device, is in one table of [`region`]s, against which every call is checked. The same
//! code serves CPUs and GPUs. Where a GPU's driver has the answer it is asked, and for a CPU the
//! answer is that of an imagined GPU.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]
#![expect(unsafe_code, reason = "the API names its data by address")]

mod check;
mod context;
pub mod device;
pub mod error;
pub mod event;
mod handles;
pub mod heap;
pub mod ipc;
pub mod kernel;
pub mod launch;
pub mod memory;
mod names;
pub mod pool;
pub mod properties;
pub mod region;
pub mod registration;
pub mod stream;
pub mod transfer;

pub use error::{Error, Result};

/// Whose spelling of the API a call uses.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Vendor {
    /// CUDA 12.9.
    Cuda,
    /// HIP 6.
    Hip,
}

impl Vendor {
    /// The release whose interface this is, in that vendor's encoding.
    pub fn version(self) -> i32 {
        match self {
            Self::Cuda => 12_090,
            Self::Hip => 60_200_000,
        }
    }
}

/// Fails with [`Error::InvalidValue`] unless an argument is valid.
pub fn require(is_valid: bool) -> Result {
    is_valid.then_some(()).ok_or(Error::InvalidValue)
}
