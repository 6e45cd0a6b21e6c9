//! Code that runs on a stack of its own, and so can be suspended, or abandoned.

use std::cell::Cell;
use std::ffi::{CStr, c_void};
use std::mem::transmute;
use std::ptr::{NonNull, null, null_mut};
use std::sync::OnceLock;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use corosensei::stack::valgrind::ValgrindStackRegistration;
use corosensei::stack::{self, StackPointer};
use corosensei::{Coroutine, Yielder};
use gantry_hal::{Error, Result};
use gantry_os::shared::PAGE;

/// A guard that makes no mapping of its own. Linux has it since 6.13.
const MADV_GUARD_INSTALL: i32 = 102;

/// Guards of the older kind each take two of a process's 65,530 mappings.
static OLD_GUARDS_LEFT: AtomicUsize = AtomicUsize::new(8192);

/// Memory that costs nothing until it is touched.
pub(super) struct Mapping {
    pub start: usize,
    pub size: usize,
}

impl Mapping {
    pub fn new(size: usize) -> Result<Self> {
        let (size, access) = (size.next_multiple_of(PAGE), libc::PROT_READ | libc::PROT_WRITE);
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS | libc::MAP_NORESERVE | libc::MAP_STACK;
        // SAFETY: the kernel chooses the place.
        match unsafe { libc::mmap(null_mut(), size, access, flags, -1, 0) } {
            libc::MAP_FAILED => Err(Error::OutOfMemory),
            start => Ok(Self { start: start as usize, size }),
        }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: the mapping is ours.
        unsafe { libc::munmap(self.start as _, self.size) };
    }
}

pub(super) struct Stack {
    /// Without it, valgrind takes a switch to a nearby stack for a huge frame.
    _known: ValgrindStackRegistration,
    mapping: Mapping,
    top: usize,
}

impl Stack {
    pub fn new(size: usize) -> Result<Self> {
        static MADE: AtomicUsize = AtomicUsize::new(0);
        let mapping = Mapping::new(size + 2 * PAGE)?;
        let may_split = || OLD_GUARDS_LEFT.fetch_update(Relaxed, Relaxed, |it| it.checked_sub(1));
        // SAFETY: the page is the mapping's.
        unsafe {
            if libc::madvise(mapping.start as _, PAGE, MADV_GUARD_INSTALL) != 0
                && may_split().is_ok()
            {
                libc::mprotect(mapping.start as _, PAGE, libc::PROT_NONE);
            }
        }
        // If all began at a page's end, their busy parts would share a few sets of the cache.
        let top = mapping.start + mapping.size - MADE.fetch_add(320, Relaxed) % (PAGE / 2);
        Ok(Self {
            _known: ValgrindStackRegistration::new(mapping.start as _, mapping.size),
            top,
            mapping,
        })
    }

    pub fn size(&self) -> usize {
        self.mapping.size - 2 * PAGE
    }
}

// SAFETY: the memory between the two is the stack's own, and both are aligned.
unsafe impl stack::Stack for Stack {
    fn base(&self) -> StackPointer {
        StackPointer::new(self.top).expect("nothing is mapped at zero")
    }

    fn limit(&self) -> StackPointer {
        StackPointer::new(self.mapping.start).expect("nothing is mapped at zero")
    }
}

type StartSwitch = unsafe extern "C" fn(saved: *mut *mut c_void, start: usize, size: usize);
type FinishSwitch = unsafe extern "C" fn(saved: *mut c_void, start: *mut usize, size: *mut usize);

/// AddressSanitizer must be told of each change of stack.
struct Sanitizer {
    start_switch: StartSwitch,
    finish_switch: FinishSwitch,
}

static SANITIZER: OnceLock<Option<Sanitizer>> = OnceLock::new();

/// Asks the loader, which a worker must not.
pub(super) fn find_sanitizer() {
    // SAFETY: the names are C strings, and those are the functions' types.
    let find = || unsafe {
        let symbol = |name: &CStr| NonNull::new(libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr()));
        let start = symbol(c"__sanitizer_start_switch_fiber")?;
        let finish = symbol(c"__sanitizer_finish_switch_fiber")?;
        Some(Sanitizer {
            start_switch: transmute::<NonNull<c_void>, StartSwitch>(start),
            finish_switch: transmute::<NonNull<c_void>, FinishSwitch>(finish),
        })
    };
    if SANITIZER.get().is_none() {
        let _ = SANITIZER.set(find());
    }
}

/// Announces a move to the stack with this start and size, around `switch`, which comes back.
fn announced<T>((start, size): (usize, usize), switch: impl FnOnce() -> T) -> T {
    let Some(Some(sanitizer)) = SANITIZER.get() else { return switch() };
    let mut ours = null_mut();
    // SAFETY: the calls come in pairs, with what the first has saved.
    unsafe {
        (sanitizer.start_switch)(&raw mut ours, start, size);
        let result = switch();
        (sanitizer.finish_switch)(ours, null_mut(), null_mut());
        result
    }
}

/// Where a fiber goes back to. Fibers that share one are all resumed from the same stack.
pub(super) struct Home {
    running: Cell<*const Yielder<(), ()>>,
    stack: Cell<(usize, usize)>,
}

impl Home {
    pub fn new() -> Self {
        Self { running: Cell::new(null()), stack: Cell::new((0, 0)) }
    }

    /// Returns from [`Fiber::resume`], and itself returns at the next such call.
    ///
    /// # Safety
    /// The caller is one of this home's fibers.
    pub unsafe fn suspend(&self) {
        let running = self.running.get();
        // SAFETY: the caller's promise.
        announced(self.stack.get(), || unsafe { (*running).suspend(()) });
        self.running.set(running);
    }

    fn enter(&self, yielder: &Yielder<(), ()>, body: impl FnOnce()) {
        self.running.set(yielder);
        let Some(Some(sanitizer)) = SANITIZER.get() else { return body() };
        let (mut start, mut size) = (0, 0);
        // SAFETY: `resume` has started this switch, and will finish the next.
        unsafe {
            (sanitizer.finish_switch)(null_mut(), &raw mut start, &raw mut size);
            self.stack.set((start, size));
            body();
            (sanitizer.start_switch)(null_mut(), start, size);
        }
    }
}

pub(super) struct Fiber {
    /// Gone once it has ended.
    coroutine: Option<Coroutine<(), (), (), Stack>>,
    extent: (usize, usize),
}

impl Fiber {
    /// # Safety
    /// What `body` borrows outlives the fiber. Wherever it suspends, it owns nothing that must be
    /// dropped.
    pub unsafe fn new(home: &Home, stack: Stack, body: impl FnOnce()) -> Self {
        let extent = (stack.mapping.start, stack.mapping.size);
        let start = move |yielder: &Yielder<(), ()>, ()| home.enter(yielder, body);
        // SAFETY: the caller's promise.
        Self { coroutine: Some(unsafe { Coroutine::with_stack_unchecked(stack, start) }), extent }
    }

    /// Runs it until it suspends or ends. If it has ended, returns its stack.
    pub fn resume(&mut self) -> Option<Stack> {
        let coroutine = self.coroutine.as_mut()?;
        announced(self.extent, || coroutine.resume(()));
        self.coroutine.take_if(|it| it.done()).map(Coroutine::into_stack)
    }
}

impl Drop for Fiber {
    fn drop(&mut self) {
        if let Some(coroutine) = &mut self.coroutine {
            // SAFETY: the promise made to `new`.
            unsafe { coroutine.force_reset() };
        }
    }
}
