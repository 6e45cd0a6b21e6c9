//! The host's OpenMP library. The program brings it, and one that needs none of it may not.

use std::ffi::{CStr, c_int, c_void};
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use gantry_os::loader::{LoadedObject, SharedLibrary};
use gantry_os::report;

use crate::abi::Ident;
use crate::tasks::{Dependence, Task};

/// libomp's number for a thread.
pub type ThreadId = i32;
pub(crate) type Place = *const Ident;

/// A function that only libomp and its relatives have.
const MARK: &CStr = c"__kmpc_fork_call";

static LIBOMP: OnceLock<Libomp> = OnceLock::new();
static SEARCHED: AtomicBool = AtomicBool::new(false);

macro_rules! functions {
    ($($field:ident = $symbol:literal: $type:ty,)*) => {
        pub(crate) struct Libomp {
            _library: SharedLibrary,
            pub range: Range<usize>,
            /// Whether it has OpenMP 6's memory spaces, which renumbered the default one.
            pub has_new_spaces: bool,
            $(pub $field: $type,)*
        }

        impl Libomp {
            fn find() -> Option<Self> {
                let library = SharedLibrary::defining(MARK)?;
                Some(Self {
                    range: LoadedObject::containing(library.symbol(MARK)?)?.range,
                    has_new_spaces: library.symbol(c"omp_get_devices_memspace").is_some(),
                    $($field: {
                        let address = library.symbol($symbol)?;
                        // SAFETY: that is the function's type, in libomp 18 and later.
                        unsafe { *(&raw const address).cast::<$type>() }
                    },)*
                    _library: library,
                })
            }
        }
    };
}

type Query = extern "C" fn() -> c_int;
type Reduce = unsafe extern "C" fn(Place, ThreadId, i32, usize, usize, usize, *mut c_void) -> i32;
type WithLock = unsafe extern "C" fn(Place, ThreadId, *mut c_void);
pub(crate) type StaticInit<T, S> =
    unsafe extern "C" fn(Place, ThreadId, i32, &mut i32, &mut T, &mut T, &mut S, S, S);

functions! {
    default_device = c"omp_get_default_device": Query,
    level = c"omp_get_level": Query,
    processors = c"omp_get_num_procs": Query,
    max_threads = c"omp_get_max_threads": Query,
    set_num_threads = c"omp_set_num_threads": extern "C" fn(c_int),
    thread_limit = c"omp_get_thread_limit": Query,
    team_num = c"omp_get_team_num": Query,
    num_teams = c"omp_get_num_teams": Query,
    max_teams = c"omp_get_max_teams": Query,
    teams_thread_limit = c"omp_get_teams_thread_limit": Query,
    thread_id = c"__kmpc_global_thread_num": extern "C" fn(&Ident) -> ThreadId,
    set_thread_limit = c"__kmpc_set_thread_limit": extern "C" fn(&Ident, ThreadId, c_int),
    push_num_threads = c"__kmpc_push_num_threads": unsafe extern "C" fn(Place, ThreadId, c_int),
    push_num_teams = c"__kmpc_push_num_teams": extern "C" fn(&Ident, ThreadId, c_int, c_int),
    fork_call = c"__kmpc_fork_call": usize,
    fork_teams = c"__kmpc_fork_teams": usize,
    static_init_4 = c"__kmpc_for_static_init_4": StaticInit<i32, i32>,
    static_init_4u = c"__kmpc_for_static_init_4u": StaticInit<u32, i32>,
    static_init_8 = c"__kmpc_for_static_init_8": StaticInit<i64, i64>,
    static_init_8u = c"__kmpc_for_static_init_8u": StaticInit<u64, i64>,
    reduce = c"__kmpc_reduce": Reduce,
    reduce_nowait = c"__kmpc_reduce_nowait": Reduce,
    end_reduce = c"__kmpc_end_reduce": WithLock,
    end_reduce_nowait = c"__kmpc_end_reduce_nowait": WithLock,
    critical = c"__kmpc_critical": WithLock,
    end_critical = c"__kmpc_end_critical": WithLock,
    init_allocator = c"__kmpc_init_allocator":
        unsafe extern "C" fn(ThreadId, usize, c_int, *const c_void) -> usize,
    wait_for = c"__kmpc_omp_wait_deps":
        unsafe extern "C" fn(&Ident, ThreadId, i32, *const Dependence, i32, *const Dependence),
    new_target_task = c"__kmpc_omp_target_task_alloc": extern "C" fn(
        &Ident, ThreadId, i32, usize, usize, extern "C" fn(ThreadId, &mut Task) -> i32, i64,
    ) -> *mut Task,
    start_task = c"__kmpc_omp_task_with_deps": unsafe extern "C" fn(
        &Ident, ThreadId, *mut Task, i32, *const Dependence, i32, *const Dependence,
    ) -> i32,
}

/// libomp, if the process has it.
#[inline]
pub(crate) fn get() -> Option<&'static Libomp> {
    if LIBOMP.get().is_none() && !SEARCHED.load(Relaxed) {
        search();
    }
    LIBOMP.get()
}

/// For the functions that an image is given only when there is a libomp.
pub(crate) fn present() -> &'static Libomp {
    get().expect("libomp stays once it is found")
}

/// Looks for libomp, which each new library may have brought. Once found it stays loaded.
#[cold]
pub(crate) fn search() {
    if let Some(found) = LIBOMP.get().is_none().then(Libomp::find).flatten() {
        let _ = LIBOMP.set(found);
    }
    SEARCHED.store(true, Relaxed);
}

/// Says so, once, if GCC's OpenMP library is here too.
pub(crate) fn warn_of_libgomp() {
    static WARNED: AtomicBool = AtomicBool::new(false);
    let Some(libomp) = get().filter(|_| !WARNED.load(Relaxed)) else { return };
    // Some systems install libomp under that name as well.
    let is_gccs = |it: &LoadedObject| it.name().starts_with("libgomp") && it.range != libomp.range;
    if let Some(libgomp) = LoadedObject::all().into_iter().find(is_gccs)
        && !WARNED.swap(true, Relaxed)
    {
        report::warn(format_args!(
            "{} is loaded beside libomp\n  note: each starts a thread for every processor, and \
             neither knows the other's teams\n  help: link with -lomp in place of -lgomp: libomp \
             has libgomp's functions too",
            libgomp.path().display()
        ));
    }
}
