//! The interface between the runtime and a family of devices.
//!
//! A back end is thin: it checks nothing that its caller can, and knows no programming model. A
//! device's memory may be in another address space, so an [`Address`] is only a number, and only a
//! [`Command`] reads or writes what is there.
//!
//! | Trait | Is |
//! |---|---|
//! | [`Device`] | Memory, images, and work that the caller waits for |
//! | [`Module`] | One image on a device |
//! | [`Streams`] | Work that goes on without the host, and the order among it |
//! | [`Gpu`] | What only a vendor's driver can answer or do |

#![expect(unsafe_code, reason = "back ends run the user's code on the user's addresses")]

mod calls;
mod command;
mod device;
mod error;
mod gpu;
mod module;
mod streams;

pub use calls::{CallTable, CallTableWriter};
pub use command::{Command, Direction, Grid, Rows};
pub use device::{Device, Info, Memory, Shared, Token};
pub use error::{Error, Fault, Result};
pub use gpu::{Allocation, Gpu, Hint, KernelAttribute, Limits, Setting};
pub use module::{Function, Import, Module, Placement, Signature};
pub use streams::{Callback, Event, EventFlags, Return, Stream, StreamOptions, Streams};

/// An address on a device, or on the host.
pub type Address = usize;

/// The bytes of an address.
pub const WORD: usize = size_of::<Address>();
