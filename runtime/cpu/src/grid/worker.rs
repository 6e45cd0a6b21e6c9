//! One OS thread's part in a launch.

mod services;

use std::cell::{Cell, RefCell, UnsafeCell};
use std::ffi::CStr;
use std::fmt::{self, Display, Write};
use std::ops::Range;
use std::sync::Arc;
use std::time::{Duration, Instant};

use gantry_abi::kernel::{BlockFunction, Frame, Site};
use gantry_hal::{Fault, Result};

use self::services::SERVICES;
use super::fiber::{Fiber, Home, Mapping};
use super::launch::Launch;
use super::threads::{Standstill, Threads};
use super::workspace::{Stacks, Workspace};

/// What a stack has besides the kernel's variables: for spills, recursion and the C library.
const THREAD_STACK: usize = 256 << 10;
const LOOPS_STACK: usize = 8 << 20;

/// How long a block may spin before others are let in beside it: if it is known to be waiting, and
/// if it may only be slow.
const PATIENCE: [Duration; 2] = [Duration::from_millis(1), Duration::from_secs(2)];

thread_local! {
    /// The worker whose fibers this thread is running, or null.
    static ON_FIBERS: Cell<*const ()> = const { Cell::new(std::ptr::null()) };
}

/// The thread of a kernel that a signal has interrupted.
pub(crate) struct Culprit {
    kernel: &'static str,
    block: [u32; 3],
    thread: [u32; 3],
}

impl Culprit {
    /// `None` unless this thread is in a kernel that runs as fibers. Nothing is allocated.
    pub fn find() -> Option<Self> {
        // SAFETY: it is set only while the worker lives, further up this thread's stack.
        let worker = unsafe { ON_FIBERS.get().cast::<Worker>().as_ref() }?;
        let thread = coordinates(worker.current.get()? as u64, worker.launch.grid.threads);
        // SAFETY: the name is a C string of the image.
        let name = unsafe { CStr::from_ptr(worker.launch.kernel().name) };
        Some(Self { kernel: name.to_str().unwrap_or_default(), block: worker.block(), thread })
    }
}

impl Display for Culprit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { kernel, block: [bx, by, bz], thread: [x, y, z] } = self;
        write!(f, "kernel '{kernel:.500}': thread ({x}, {y}, {z}) of block ({bx}, {by}, {bz})")
    }
}

/// Runs blocks of the launch until none is left to claim. The launching thread's number is 0.
pub(super) fn work(launch: &Arc<Launch>, number: usize) {
    let Some(first) = launch.claim(number) else { return };
    let mut workspace = Workspace::take();
    let mut claim = Some(first);
    while let Some(blocks) = claim {
        let count = blocks.end - blocks.start;
        if let Err(error) = Worker::run(launch, &mut workspace, blocks) {
            launch.fail(error);
        }
        launch.end(count);
        claim = launch.claim(number);
    }
    workspace.put_back();
}

/// Kernels call back into this, so all of it is shared and no borrow is held across a kernel.
struct Worker<'a> {
    launch: &'a Arc<Launch>,
    frame: UnsafeCell<Frame>,
    home: Home,
    threads: RefCell<&'a mut Threads>,
    /// The thread that is running, if the kernel runs as fibers.
    current: Cell<Option<usize>>,
    rounds: Cell<u32>,
}

impl<'a> Worker<'a> {
    fn run(
        launch: &'a Arc<Launch>,
        workspace: &'a mut Workspace,
        blocks: Range<u64>,
    ) -> Result<()> {
        let Workspace { context, shared, stacks, threads } = workspace;
        shared.resize(launch.grid.shared_size)?;
        let mut worker = Worker {
            launch,
            frame: UnsafeCell::new(Frame {
                services: &SERVICES,
                arguments: launch.arguments(),
                shared: shared.address as _,
                worker: std::ptr::null(),
                block_index: [0; 3],
                block_size: launch.grid.threads,
                grid_size: launch.grid.blocks,
            }),
            home: Home::new(),
            threads: RefCell::new(threads),
            current: Cell::new(None),
            rounds: Cell::new(0),
        };
        worker.frame.get_mut().worker = (&raw const worker).cast();
        let Some(function) = launch.loops else {
            let numbers = blocks.take_while(|_| !launch.has_failed());
            let mut numbers =
                numbers.map(|it| launch.shuffle.as_ref().map_or(it, |order| order.block(it)));
            ON_FIBERS.set((&raw const worker).cast());
            let result = numbers.try_for_each(|block| worker.run_fibers(block, stacks));
            ON_FIBERS.set(std::ptr::null());
            return result;
        };
        let size = launch.kernel().context_size as usize;
        if size > context.as_ref().map_or(0, |context| context.size) {
            *context = Some(Mapping::new(size)?);
        }
        worker.run_loops(function, context.as_ref().map_or(0, |it| it.start), blocks, stacks)
    }

    fn move_to(&self, block: u64) -> [u32; 3] {
        let index = coordinates(block, self.launch.grid.blocks);
        // SAFETY: no kernel is running.
        unsafe { (*self.frame.get()).block_index = index };
        index
    }

    /// This too runs on a fiber, so that a failed assertion can leave it.
    fn run_loops(
        &self,
        function: BlockFunction,
        context: usize,
        mut blocks: Range<u64>,
        stacks: &mut Stacks,
    ) -> Result<()> {
        let body = || {
            while !blocks.is_empty() && !self.launch.has_failed() {
                let in_row = self.launch.grid.blocks[0] - self.move_to(blocks.start)[0];
                let count = (blocks.end - blocks.start).min(in_row.into());
                // SAFETY: the promise made to `grid::prepare`, and a context of the kernel's size.
                unsafe {
                    function(self.frame.get(), self.launch.arguments(), context as _, count as u32)
                };
                blocks.start += count;
            }
        };
        let stack = stacks.take(LOOPS_STACK + self.launch.kernel().local_size as usize)?;
        // SAFETY: the fiber ends with this call, and owns nothing.
        stacks.put_back(unsafe { Fiber::new(&self.home, stack, body) }.resume());
        Ok(())
    }

    /// A thread that ends without having waited leaves its stack to the next, so a kernel that
    /// never waits needs one fiber and no switches.
    fn run_fibers(&self, block: u64, stacks: &mut Stacks) -> Result<()> {
        let (kernel, extents) = (self.launch.kernel(), self.launch.grid.threads);
        let count = extents.iter().product::<u32>() as usize;
        self.move_to(block);
        self.threads
            .borrow_mut()
            .reset(count, self.launch.shuffle.as_ref().map(|it| it.threads(block)));
        let body = || {
            while let Some(thread) = self.current.get() {
                let [x, y, z] = coordinates(thread as u64, extents);
                // SAFETY: the promise made to `grid::prepare`.
                unsafe { (kernel.thread)(self.frame.get(), x, y, z) };
                let mut threads = self.threads.borrow_mut();
                threads.end(thread);
                self.current.set(threads.next_unstarted());
            }
        };

        let mut suspended: Vec<Option<Fiber>> = Vec::new();
        let mut idle = None;
        while let Some(thread) = self.next_thread(&mut idle) {
            self.current.set(Some(thread));
            let mut fiber = match suspended.get_mut(thread).and_then(Option::take) {
                Some(fiber) => fiber,
                None => {
                    let stack = stacks.take(THREAD_STACK + kernel.local_size as usize)?;
                    // SAFETY: the fibers end with this call, and hold no borrow when they suspend.
                    unsafe { Fiber::new(&self.home, stack, body) }
                }
            };
            stacks.put_back(fiber.resume());
            if let Some(waiting) = self.current.get() {
                suspended.resize_with(count, || None);
                suspended[waiting] = Some(fiber);
            }
        }
        Ok(())
    }

    /// The thread to run, unless the block is over. `idle` is since when all have only spun.
    fn next_thread(&self, idle: &mut Option<Instant>) -> Option<usize> {
        let mut threads = self.threads.borrow_mut();
        while !self.launch.has_failed() {
            if let Some(thread) = threads.next() {
                return Some(thread);
            }
            let flags = match threads.standstill() {
                Standstill::AllEnded => break,
                Standstill::Deadlock if threads.release_converged() => continue,
                Standstill::Deadlock => return self.report_deadlock(&threads),
                Standstill::Spinning(flags) => flags,
            };
            let is_waiting = flags & Site::WAITS != 0;
            if std::mem::take(&mut threads.has_progressed) {
                *idle = None;
            } else {
                let since = idle.get_or_insert_with(Instant::now);
                let is_stalled = since.elapsed() > PATIENCE[usize::from(!is_waiting)];
                if (is_waiting || is_stalled) && threads.release_converged() {
                    continue;
                } else if is_stalled && flags & Site::WATCHES_BLOCK != 0 {
                    return self.report_deadlock(&threads);
                } else if is_stalled {
                    self.launch.make_room();
                    *idle = None;
                }
                std::thread::yield_now();
            }
            threads.release_spinners();
        }
        None
    }

    fn block(&self) -> [u32; 3] {
        // SAFETY: kernels only read the frame.
        unsafe { (*self.frame.get()).block_index }
    }

    fn block_name(&self) -> String {
        let [x, y, z] = self.block();
        format!("block ({x}, {y}, {z})")
    }

    fn thread_name(&self, thread: usize) -> String {
        let [x, y, z] = coordinates(thread as u64, self.launch.grid.threads);
        format!("thread ({x}, {y}, {z})")
    }

    fn report_deadlock(&self, threads: &Threads) -> Option<usize> {
        let mut message = format!("a barrier can never complete in {}", self.block_name());
        for (first, count, what, site) in threads.waits() {
            let who = match count {
                1 => format!("{} waits", self.thread_name(first)),
                _ => format!("{} and {} more wait", self.thread_name(first), count - 1),
            };
            let _ = write!(message, "\n  note: {who} {what}, in {}", place(site));
        }
        self.launch.report(Fault::Deadlock, message);
        None
    }
}

fn coordinates(number: u64, [width, height, _]: [u32; 3]) -> [u32; 3] {
    let (width, height) = (u64::from(width), u64::from(height));
    if number < width {
        return [number as u32, 0, 0];
    }
    [number % width, number / width % height, number / width / height].map(|it| it as u32)
}

fn place(site: &Site) -> String {
    // SAFETY: it is a C string of the image.
    let place = unsafe { CStr::from_ptr(site.place) }.to_string_lossy();
    // With no line, it is a function's name.
    if place.starts_with('\'') { format!("{place} (-g gives the line)") } else { place.into() }
}
