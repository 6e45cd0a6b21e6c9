//! NVIDIA's and AMD's GPUs as devices, through CUDA's driver API and HIP's module API.
//!
//! The two mirror each other, so there is one back end. Both are opened at run time: a program
//! starts without either.
//!
//! | Module | Has |
//! |---|---|
//! | `api` | The drivers' functions, constants and layouts |
//! | `driver`, with `nvidia` and `amd` | Opening one, and the calls whose parameters differ |
//! | `card`, `streams`, `controls` | One GPU, as each of the HAL's traits |
//! | `pool` | Device memory that is kept for reuse |
//! | `module`, `device_runtime`, `indirect` | A loaded image, and what LLVM's code in it expects of the host |

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]
#![expect(unsafe_code, reason = "this crate calls the drivers")]

mod amd;
mod api;
mod card;
mod controls;
mod device_runtime;
mod driver;
mod indirect;
mod module;
mod nvidia;
mod pool;
mod streams;

use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use gantry_hal::{Device, Result};
use gantry_target::Family;

use crate::card::Card;
use crate::driver::Driver;

/// The GPUs of one family, or why those that the machine has cannot be used.
pub type Census = Result<Vec<&'static dyn Device>>;

/// Opens a family's driver, if that has not been done. No context is made until a device is used.
/// The driver itself minds `CUDA_VISIBLE_DEVICES` or `HIP_VISIBLE_DEVICES`.
pub fn census(family: Family) -> &'static Census {
    static TAKEN: [OnceLock<Census>; 2] = [const { OnceLock::new() }; 2];
    let taken = &TAKEN[usize::from(family == Family::Amd)];
    // Not in the initialiser, where others would wait for a thread that asks the loader.
    let census = taken.get().is_none().then(|| take_census(family));
    taken.get_or_init(|| census.expect("it had not been taken"))
}

/// Opens HIP's library, if there is one, and does not start it. A library's own destructors run
/// before those of all that was constructed before it was opened, and HIP does not refuse a call
/// after its own. So this is for a registration, which comes before a program's constructors.
pub fn preload_hip() {
    static IS_DONE: AtomicBool = AtomicBool::new(false);
    if !IS_DONE.swap(true, Relaxed) {
        let _ = driver::open_library(&amd::VENDOR).map(std::mem::forget);
    }
}

fn take_census(family: Family) -> Census {
    let Some(driver) = Driver::open(family)? else { return Ok(Vec::new()) };
    let driver: &Driver = Box::leak(Box::new(driver));
    let card = |ordinal| Ok(&*Box::leak(Box::new(Card::new(driver, ordinal)?)) as &dyn Device);
    (0..driver.count).map(card).collect()
}
