//! The machine's memory.

use std::sync::OnceLock;

unsafe extern "C" {
    /// The C library's, for memory that the program owns.
    pub safe fn malloc(size: usize) -> usize;
    /// Likewise.
    ///
    /// # Safety
    /// `address` is null, or from [`malloc`] and no longer in use.
    pub fn free(address: usize);
}

/// How many bytes the machine has.
pub fn physical_size() -> usize {
    static SIZE: OnceLock<usize> = OnceLock::new();
    // SAFETY: these calls have no preconditions.
    let ask = |name| unsafe { libc::sysconf(name) } as usize;
    *SIZE.get_or_init(|| ask(libc::_SC_PHYS_PAGES).saturating_mul(ask(libc::_SC_PAGESIZE)))
}
