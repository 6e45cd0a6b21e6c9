//! Listing, checking, pruning and comparing the device code in any file.
//!
//! [`walk`] turns an operand into the plain files within it, and the container crate surveys each.
//! The commands that only report work from an [`inventory`], which owns what it says and so outlives
//! the mapped and unpacked bytes. Those that write work from the surveys themselves.

mod check;
mod convert;
mod device;
mod diff;
mod extract;
pub mod help;
mod inventory;
mod json;
mod kind;
mod list;
mod native;
mod options;
mod prune;
mod report;
mod walk;
mod wheel;

pub use check::check;
pub use convert::convert;
pub use diff::diff;
pub use extract::extract;
pub use list::inspect;
pub use prune::prune;
