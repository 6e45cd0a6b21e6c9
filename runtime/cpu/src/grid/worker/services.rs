//! What a kernel may ask of the worker that runs it.

use gantry_abi::kernel::{Frame, Services, Site, fault};
use gantry_hal::{Error, Fault};

use super::{Worker, place};
use crate::grid::threads::{Offer, Threads};

/// A loop that may not be waiting at all gives way once in so many rounds.
const ROUNDS: u32 = 1024;

/// Makes a service of an expression in the worker, the site and the three operands.
macro_rules! service {
    (|$worker:ident, $site:pat_param, $operands:pat_param| $body:expr) => {{
        unsafe extern "C" fn service(
            frame: *const Frame,
            site: *const Site,
            a: u32,
            b: u32,
            c: u32,
        ) -> u32 {
            // SAFETY: a kernel passes the frame that it was given, and one of its own sites.
            let ($worker, $site) = unsafe { (&*(*frame).worker.cast::<Worker>(), &*site) };
            let $operands = [a, b, c];
            $body
        }
        service
    }};
}

pub(super) static SERVICES: Services = Services {
    barrier: service!(|worker, site, [predicate, ..]| worker.barrier(site, predicate)),
    shuffle: service!(|worker, site, [mask, value, lane]| {
        worker.wait(|threads, thread| {
            threads.offer(thread, site, mask, Offer::Shuffle { value, lane })
        })
    }),
    ballot: service!(|worker, site, [mask, vote, _]| {
        worker.wait(|threads, thread| threads.offer(thread, site, mask, Offer::Vote(vote != 0)))
    }),
    active_mask: service!(
        |worker, site, _| worker.wait(|threads, thread| threads.converge(thread, site))
    ),
    pause: service!(|worker, site, [is_retry, ..]| worker.pause(site, is_retry)),
    grid_barrier: service!(|worker, _, _| worker.grid_barrier()),
    fail: service!(|worker, site, [reason, ..]| worker.fail(site, reason)),
};

impl Worker<'_> {
    /// Files the running thread's request, lets others run, and returns the answer.
    fn wait(&self, request: impl FnOnce(&mut Threads, usize)) -> u32 {
        let Some(thread) = self.current.get() else {
            let message =
                "a function that another file compiled uses a barrier or a warp primitive";
            self.launch
                .report(Fault::Trap, format_args!("{message}\n  help: compile with -fgpu-rdc"));
            self.give_up()
        };
        request(&mut self.threads.borrow_mut(), thread);
        // SAFETY: services are called from fibers.
        unsafe { self.home.suspend() };
        self.threads.borrow().answer(thread)
    }

    /// Leaves a fiber of a launch that has failed, which is not resumed.
    fn give_up(&self) -> ! {
        // SAFETY: services are called from fibers.
        unsafe { self.home.suspend() };
        unreachable!("a fiber of a failed launch has been resumed")
    }

    fn barrier(&self, site: &'static Site, predicate: u32) -> u32 {
        self.wait(|threads, thread| {
            let Err(other) = threads.arrive(thread, site, predicate != 0) else { return };
            let (block, thread) = (self.block_name(), self.thread_name(thread));
            let message = format_args!(
                "a barrier can never complete in {block}\n  note: {thread} is at one in {}\n  \
                 note: others wait at a different one, in {}",
                place(site),
                place(other),
            );
            self.launch.report(Fault::Deadlock, message);
        })
    }

    fn pause(&self, site: &'static Site, is_retry: u32) -> u32 {
        self.rounds.set(self.rounds.get().wrapping_add(1));
        let gives_way = site.flags & Site::WAITS != 0 || self.rounds.get().is_multiple_of(ROUNDS);
        if is_retry == 0 {
            self.threads.borrow_mut().has_progressed = true;
        } else if gives_way && self.current.get().is_some() {
            self.wait(|threads, thread| threads.spin(thread, site));
        }
        0
    }

    fn grid_barrier(&self) -> u32 {
        self.launch.wait_for_grid();
        if self.launch.has_failed() { self.give_up() } else { 0 }
    }

    fn fail(&self, site: &Site, reason: u32) -> ! {
        match reason {
            fault::ASSERT => _ = self.launch.fail(Error::Fault(Fault::Assert)),
            fault::BARRIERS_DIFFER => self.launch.report(
                Fault::Deadlock,
                "a barrier can never complete: the threads of a block are at different ones\n  \
                 help: GANTRY_CHECK=1 tells which",
            ),
            _ => self.launch.report(Fault::Trap, format_args!("it has trapped in {}", place(site))),
        }
        self.give_up()
    }
}
