//! With `GANTRY_CHECK`, device memory that the host cannot touch.
//!
//! It lies in one reserved range, whose pages can be used only while the device has a command to
//! do. No address is given out twice. A fault in the range or in a kernel is explained, and then
//! takes its usual course, so that a debugger or a core file shows the line.

use std::ffi::{c_int, c_void};
use std::io::{self, Write};
use std::ptr::null_mut;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Once, OnceLock};

use foldhash::HashMap;
use gantry_hal::{Address, Error, Result};
use gantry_os::fork::{self, Rank};
use gantry_os::shared::PAGE;
use gantry_os::{Lock, env, report};

use crate::grid::Culprit;

const RESERVED: usize = 1 << 40;

/// Keeps what is a little below the first allocation from being the host's.
const MARGIN: usize = 4 << 20;

static GUARD: OnceLock<Option<Guard>> = OnceLock::new();

pub(crate) struct Guard {
    start: Address,
    /// The bytes from the start that have ever been given out. It changes only under the lock.
    used: AtomicUsize,
    state: Lock<State>,
    /// What a fault did before.
    previous: libc::sigaction,
}

#[derive(Default)]
struct State {
    sizes: HashMap<Address, usize>,
    /// How many commands are being done.
    commands: usize,
}

/// The device's memory can be used until this is dropped.
pub(crate) struct Access(&'static Guard);

impl Guard {
    /// The guard, if the program is being checked.
    #[inline]
    pub fn get() -> Option<&'static Self> {
        static HELD: Once = Once::new();
        let guard = GUARD.get_or_init(|| env::is_checking().then(Self::reserve)?).as_ref()?;
        HELD.call_once(|| fork::hold(Rank::Leaf, &guard.state));
        Some(guard)
    }

    fn reserve() -> Option<Self> {
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE;
        // SAFETY: the mapping is new, and an action is plain data.
        unsafe {
            let start = libc::mmap(null_mut(), RESERVED, libc::PROT_NONE, flags, -1, 0);
            if start == libc::MAP_FAILED {
                report::warn("GANTRY_CHECK cannot guard device memory: too little address space");
                return None;
            }
            let [mut action, mut previous]: [libc::sigaction; 2] = std::mem::zeroed();
            action.sa_sigaction = explain as *const () as usize;
            action.sa_flags = libc::SA_SIGINFO | libc::SA_ONSTACK;
            libc::sigaction(libc::SIGSEGV, &action, &mut previous);
            Some(Self { start: start as _, used: MARGIN.into(), state: Lock::default(), previous })
        }
    }

    pub fn holds(&self, address: Address) -> bool {
        address.wrapping_sub(self.start) < RESERVED
    }

    fn protect(&self, state: &State) {
        let rights =
            if state.commands > 0 { libc::PROT_READ | libc::PROT_WRITE } else { libc::PROT_NONE };
        // SAFETY: the pages are ours.
        unsafe { libc::mprotect(self.start as _, self.used.load(Relaxed), rights) };
    }

    pub fn allocate(&self, size: usize, align: usize) -> Result<Address> {
        let mut state = self.state.lock();
        let address = (self.start + self.used.load(Relaxed)).next_multiple_of(align);
        let end =
            address.checked_add(size.max(1)).filter(|&end| end < self.start + RESERVED - MARGIN);
        self.used
            .store(end.ok_or(Error::OutOfMemory)?.next_multiple_of(PAGE) - self.start, Relaxed);
        state.sizes.insert(address, size);
        self.protect(&state);
        Ok(address)
    }

    pub fn free(&self, address: Address) {
        if let Some(size) = self.state.lock().sizes.remove(&address) {
            // SAFETY: the pages were that allocation's alone.
            unsafe { libc::madvise(address as _, size, libc::MADV_DONTNEED) };
        }
    }

    fn describe(&self, address: Address, out: &mut impl Write) -> io::Result<()> {
        let is_beyond = self.holds(address) && address - self.start >= self.used.load(Relaxed);
        let place = if is_beyond { "beyond the end of device memory" } else { "not valid" };
        match Culprit::find() {
            Some(culprit) => writeln!(
                out,
                "gantry: error: {culprit} has touched {address:#x}, which is {place}\n  \
                 help: a debugger shows the line"
            ),
            None if is_beyond => writeln!(out, "gantry: error: an access is {place}"),
            None if self.holds(address) => writeln!(
                out,
                "gantry: error: host code has touched device memory\n  \
                 help: copy the data, or make it managed; a debugger shows the line"
            ),
            None => Ok(()),
        }
    }

    pub fn open(&'static self) -> Access {
        let mut state = self.state.lock();
        state.commands += 1;
        self.protect(&state);
        Access(self)
    }
}

impl Drop for Access {
    fn drop(&mut self) {
        let mut state = self.0.state.lock();
        state.commands -= 1;
        self.0.protect(&state);
    }
}

/// Says what has happened, if that is known. The instruction then faults again, as it would have.
extern "C" fn explain(_: c_int, info: *mut libc::siginfo_t, _: *mut c_void) {
    let Some(Some(guard)) = GUARD.get() else { return };
    let mut text = io::Cursor::new([0; 1024]);
    // SAFETY: the system describes the fault, and the calls are those that a handler may make.
    unsafe {
        let _ = guard.describe((*info).si_addr() as Address, &mut text);
        libc::write(libc::STDERR_FILENO, text.get_ref().as_ptr().cast(), text.position() as usize);
        libc::sigaction(libc::SIGSEGV, &guard.previous, null_mut());
    }
}
