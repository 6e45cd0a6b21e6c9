//! What the runtime needs of Linux and its C library.
//!
//! The runtime lives in other people's processes, and is called from constructors, destructors and
//! the children of `fork`. So all of it keeps three rules:
//!
//! - No lock is held across a call to the dynamic loader, and no thread waits for another that may
//!   be making one. The waiter could be a constructor, which holds the loader's own lock.
//! - No thread-local value has a destructor, since registering one takes that lock too. That rules
//!   out `std::thread`.
//! - Every lock is a [`Lock`] or a [`SharedLock`], which `fork` finds in a consistent state. Those
//!   of a GPU are left out, since a child cannot use one.

#![cfg(all(target_os = "linux", target_arch = "x86_64"))]
#![expect(unsafe_code, reason = "this crate wraps the C library")]

pub mod call;
pub mod env;
pub mod exit;
pub mod fork;
pub mod loader;
mod lock;
pub mod memory;
pub mod report;
pub mod shared;
mod signal;
pub mod thread;

pub use lock::{Lock, SharedLock};
pub use signal::Signal;
