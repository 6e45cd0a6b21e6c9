//! `teams` on the CPU device.
//!
//! libomp makes one team unless it is asked for more, and never more than there are processors.
//! But code for GPUs asks for hundreds and counts on getting them, or asks for none and expects the
//! whole device. So an image's calls about teams come here, and a league runs in one of three ways:
//!
//! | Teams | Run as |
//! |---|---|
//! | One, with no thread limit | A plain call |
//! | Up to the number of processors | libomp's teams, which share the processors |
//! | More | *Turns*: a team of libomp's for each processor, whose one thread runs ours in turn |

use std::arch::naked_asm;
use std::cell::Cell;
use std::ffi::c_void;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;

use gantry_hal::Import;
use gantry_os::call;
use smallvec::SmallVec;

use crate::abi::Ident;
use crate::host_threads;
use crate::libomp::{self, Libomp, Place, StaticInit, ThreadId};

/// libomp's numbers for the schedules of `distribute`.
const DISTRIBUTE_CHUNKED: i32 = 91;
const DISTRIBUTE: i32 = 92;

/// How many teams each thread gets of a loop with no `parallel`, so that uneven ones even out.
const TURNS_EACH: u64 = 8;

/// What is known of the league that this thread is about to start. Zero means nothing was said.
#[derive(Clone, Copy)]
struct Request {
    teams: i32,
    thread_limit: i32,
    may_fork: bool,
    trip_count: u64,
}

/// A team that libomp does not know of.
#[derive(Clone, Copy)]
struct Team {
    number: i32,
    of: i32,
    threads: i32,
}

thread_local! {
    static REQUEST: Cell<Request> =
        const { Cell::new(Request { teams: 0, thread_limit: 0, may_fork: true, trip_count: 0 }) };
    /// The team whose first thread this is.
    static TEAM: Cell<Option<Team>> = const { Cell::new(None) };
}

/// Describes the region that this thread runs next.
pub(crate) fn expect(may_fork: bool, trip_count: u64) {
    REQUEST.set(Request { teams: 0, thread_limit: 0, may_fork, trip_count });
}

pub(crate) fn imports() -> [Import; 13] {
    macro_rules! imports {
        ($($name:literal => $function:expr,)*) => {
            [$(Import { name: $name, address: $function as *const () as usize }),*]
        };
    }
    imports! {
        "__kmpc_push_num_teams" => push_num_teams,
        "__kmpc_fork_teams" => fork_teams,
        "__kmpc_push_num_threads" => push_num_threads,
        "omp_get_team_num" => team_num,
        "omp_get_num_teams" => num_teams,
        "__kmpc_for_static_init_4" => static_init::<i32, i32>,
        "__kmpc_for_static_init_4u" => static_init::<u32, i32>,
        "__kmpc_for_static_init_8" => static_init::<i64, i64>,
        "__kmpc_for_static_init_8u" => static_init::<u64, i64>,
        "__kmpc_reduce" => reduce::<true>,
        "__kmpc_reduce_nowait" => reduce::<false>,
        "__kmpc_end_reduce" => end_reduce::<true>,
        "__kmpc_end_reduce_nowait" => end_reduce::<false>,
    }
}

extern "C" fn push_num_teams(_: Place, _: ThreadId, teams: i32, thread_limit: i32) {
    REQUEST.set(Request { teams, thread_limit, ..REQUEST.get() });
}

/// Takes a place, a count, the teams' body and that many words for it, which Rust cannot.
#[unsafe(naked)]
unsafe extern "C" fn fork_teams() {
    naked_asm!(
        ".cfi_startproc",
        "push r9",
        "push r8",
        "push rcx",
        ".cfi_adjust_cfa_offset 24",
        "mov rcx, rsp",
        "lea r8, [rsp + 32]",
        "call {start}",
        "add rsp, 24",
        ".cfi_adjust_cfa_offset -24",
        "ret",
        ".cfi_endproc",
        start = sym start,
    )
}

/// A `teams` construct's outlined body, and the words that follow the two that libomp gives it.
struct Body {
    function: usize,
    words: SmallVec<[usize; 16]>,
    teams: i32,
    next_team: AtomicU32,
}

/// The rest of [`fork_teams`], which has found the body's words.
///
/// # Safety
/// The body takes `count` words: those of `first`, and then those at `rest`.
unsafe extern "C" fn start(
    place: &Ident,
    count: i32,
    function: usize,
    first: &[usize; 3],
    rest: *const usize,
) {
    let libomp = libomp::present();
    // SAFETY: the words that did not fit in registers are on the stack.
    let word =
        |index: usize| first.get(index).copied().unwrap_or_else(|| unsafe { *rest.add(index - 3) });
    let (teams, thread_limit, threads) = plan(libomp, REQUEST.get());
    let body = Body {
        function,
        words: (0..count as usize).map(word).collect(),
        teams,
        next_team: 0.into(),
    };
    let thread = (libomp.thread_id)(place);
    if teams == 1 && thread_limit == 0 {
        // SAFETY: it is the construct's body, with its words.
        return unsafe { body.run(&thread, Team { number: 0, of: 1, threads }) };
    }

    let processors = threads.min((libomp.processors)());
    let at_once = teams.min(processors);
    let each = processors / at_once;
    (libomp.push_num_teams)(
        place,
        thread,
        at_once,
        if thread_limit > 0 { each.min(thread_limit) } else { each },
    );
    let mut words = SmallVec::<[usize; 20]>::from_slice(&[std::ptr::from_ref(place) as usize]);
    if at_once == teams {
        words.extend([count as usize, function].into_iter().chain(body.words.iter().copied()));
    } else {
        words.extend([1, take_turns as *const () as usize, std::ptr::from_ref(&body) as usize]);
    }
    // SAFETY: these are its arguments, and it returns when the teams have ended.
    unsafe { call::with_words(libomp.fork_teams, &words) }
}

/// The number of teams, the limit on the threads of each, and the threads for all of them.
fn plan(libomp: &Libomp, request: Request) -> (i32, i32, i32) {
    let or_variable = |clause: i32, variable: extern "C" fn() -> i32| {
        if clause > 0 { clause } else { variable().max(0) }
    };
    let threads = host_threads::threads(libomp);
    let thread_limit = or_variable(request.thread_limit, libomp.teams_thread_limit);
    let teams = match or_variable(request.teams, libomp.max_teams) {
        0 if !request.may_fork && threads > 1 => match request.trip_count {
            0 => threads,
            iterations => iterations.min(threads as u64 * TURNS_EACH) as i32,
        },
        0 if thread_limit > 0 => (threads / thread_limit).max(1),
        teams => teams.max(1),
    };
    (teams, thread_limit, threads)
}

impl Body {
    /// # Safety
    /// The function is a construct's body, and the words are its own.
    unsafe fn run(&self, thread: &ThreadId, team: Team) {
        let in_team: i32 = 0;
        let first = [std::ptr::from_ref(thread) as usize, (&raw const in_team) as usize];
        let words: SmallVec<[usize; 18]> =
            first.into_iter().chain(self.words.iter().copied()).collect();
        let outer = TEAM.replace(Some(team));
        // SAFETY: the caller's promise.
        unsafe { call::with_words(self.function, &words) };
        TEAM.set(outer);
    }
}

/// What each of libomp's teams runs, when there are more of ours.
///
/// # Safety
/// As for [`Body::run`].
unsafe extern "C" fn take_turns(thread: &ThreadId, _: &i32, body: &Body) {
    // Several at a time, so that the threads seldom meet at the counter.
    let batch = (body.teams / (libomp::present().num_teams)() / 16).max(1) as u32;
    let teams = body.teams as u32;
    while let first = body.next_team.fetch_add(batch, Relaxed)
        && first < teams
    {
        for number in first..teams.min(first + batch) {
            // SAFETY: the caller's promise.
            unsafe { body.run(thread, Team { number: number as i32, of: body.teams, threads: 1 }) };
        }
    }
}

extern "C" fn team_num() -> i32 {
    TEAM.get().map_or_else(|| (libomp::present().team_num)(), |team| team.number)
}

extern "C" fn num_teams() -> i32 {
    TEAM.get().map_or_else(|| (libomp::present().num_teams)(), |team| team.of)
}

/// A team has a limit on its threads, as libomp's do. Code for GPUs asks for far too many.
unsafe extern "C" fn push_num_threads(place: Place, thread: ThreadId, count: i32) {
    let count = TEAM.get().map_or(count, |team| count.min(team.threads));
    // SAFETY: the arguments are compiled code's.
    unsafe { (libomp::present().push_num_threads)(place, thread, count) }
}

/// The type of a loop's counter, with the type of its steps.
trait Counter<S>: Copy + Into<i128> {
    fn wrap(value: i128) -> (Self, S);
    fn static_init(libomp: &Libomp) -> StaticInit<Self, S>;
}

macro_rules! counters {
    ($($counter:ty, $step:ty, $function:ident;)*) => {$(
        impl Counter<$step> for $counter {
            fn wrap(value: i128) -> (Self, $step) {
                (value as _, value as _)
            }

            fn static_init(libomp: &Libomp) -> StaticInit<Self, $step> {
                libomp.$function
            }
        }
    )*};
}

counters! {
    i32, i32, static_init_4;
    u32, i32, static_init_4u;
    i64, i64, static_init_8;
    u64, i64, static_init_8u;
}

/// Narrows a loop's bounds, which are inclusive, to this team's first share of them. Clang's loops
/// all count up by one.
unsafe extern "C" fn static_init<C: Counter<S>, S: Into<i128>>(
    place: Place,
    thread: ThreadId,
    schedule: i32,
    is_last: &mut i32,
    lower: &mut C,
    upper: &mut C,
    stride: &mut S,
    step: S,
    chunk: S,
) {
    let Some(team) = TEAM.get().filter(|_| [DISTRIBUTE, DISTRIBUTE_CHUNKED].contains(&schedule))
    else {
        // SAFETY: the arguments are compiled code's.
        return unsafe {
            C::static_init(libomp::present())(
                place, thread, schedule, is_last, lower, upper, stride, step, chunk,
            )
        };
    };
    let (first, number, teams): (i128, i128, i128) =
        ((*lower).into(), team.number.into(), team.of.into());
    let total = ((*upper).into() - first + 1).max(0);
    let (start, length, has_last, period) = if schedule == DISTRIBUTE {
        let (each, extra) = (total / teams, total % teams);
        (
            number * each + number.min(extra),
            each + i128::from(number < extra),
            total.min(teams) - 1,
            total,
        )
    } else {
        let chunk = chunk.into().clamp(1, total.max(1));
        (number * chunk, chunk, (total - 1) / chunk % teams, (chunk * teams).min(total))
    };
    *is_last = (number == has_last).into();
    *lower = C::wrap(first + start.min(total)).0;
    *upper = C::wrap(first + (start + length).min(total) - 1).0;
    *stride = C::wrap(period).1;
}

/// libomp's reductions may wait for all its teams, which take different numbers of turns.
fn is_taking_turns() -> bool {
    TEAM.get().is_some_and(|team| team.of > 1)
}

unsafe extern "C" fn reduce<const WAITS: bool>(
    place: Place,
    thread: ThreadId,
    count: i32,
    size: usize,
    data: usize,
    combine: usize,
    lock: *mut c_void,
) -> i32 {
    /// Tells the caller to combine its values into the shared ones, and then to end the reduction.
    const COMBINE: i32 = 1;
    let libomp = libomp::present();
    // SAFETY: the arguments are compiled code's.
    unsafe {
        if is_taking_turns() {
            (libomp.critical)(place, thread, lock);
            return COMBINE;
        }
        (if WAITS { libomp.reduce } else { libomp.reduce_nowait })(
            place, thread, count, size, data, combine, lock,
        )
    }
}

unsafe extern "C" fn end_reduce<const WAITS: bool>(
    place: Place,
    thread: ThreadId,
    lock: *mut c_void,
) {
    let libomp = libomp::present();
    let end = if WAITS { libomp.end_reduce } else { libomp.end_reduce_nowait };
    // SAFETY: the arguments are compiled code's.
    unsafe { (if is_taking_turns() { libomp.end_critical } else { end })(place, thread, lock) }
}
