//! Running graphs: which job starts when, and the removal of what is spent.

mod room;

use std::io::Write;
use std::num::NonZero;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError, mpsc};
use std::thread;
use std::time::Duration;

use gantry_diag::Result;

use self::room::{Room, Seat};
use crate::cache::{Cache, footprint};
use crate::command::Streams;
use crate::execute::Aliases;
use crate::export::Listing;
use crate::graph::Product;
use crate::progress::Progress;
use crate::schedule::Schedule;
use crate::scratch::Scratch;
use crate::trace::{Trace, TraceSettings};
use crate::transcript::{Outcome, Transcript};
use crate::{Command, Graph, GraphFormat, Job, Report, cleanup, write_output};

/// How often to look for a free token, and to renew the progress line.
const TICK: Duration = Duration::from_millis(20);

/// From this size, a scratch file's room on the disk matters more than the time that its removal takes.
const BIG: u64 = 16 << 20;

/// What the user asked of the runner.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Settings {
    /// Print the jobs, and run none.
    pub dry_run: bool,
    /// In a dry run, print one graph in this format rather than the commands.
    pub graph: Option<GraphFormat>,
    /// Print each job before its output.
    pub verbose: bool,
    /// Say of each job that could be cached whether it was, and why not.
    pub explain: bool,
    /// How many jobs may run at once. By default, as make's jobserver allows, or one per processor.
    pub parallelism: Option<NonZero<usize>>,
    /// The command through which detached jobs are run.
    pub launcher: Option<Command>,
    /// Keep intermediate files, in this directory.
    pub save_temps: Option<PathBuf>,
    /// Write a timeline.
    pub trace: Option<TraceSettings>,
}

/// Runs the graphs of one command. There may be several in a row, since a link can be planned only
/// once its objects exist.
pub struct Runner {
    pub(crate) settings: Settings,
    pub(crate) scratch: Scratch,
    pub(crate) trace: Trace,
    pub(crate) cache: Cache,
    listing: Mutex<Listing>,
}

impl Runner {
    /// Gives `work` a runner, then prints the graph or the timeline and removes the scratch files.
    pub fn with(settings: Settings, work: impl FnOnce(&Self) -> Result<()>) -> Result<()> {
        let scratch = Scratch::new(settings.launcher.is_some());
        let (trace, cache, listing) = (Trace::new(), Cache::default(), Mutex::default());
        let runner = Self { settings, scratch, trace, cache, listing };
        let result = work(&runner).and_then(|()| runner.print_graph());
        result.and(runner.settings.trace.as_ref().map_or(Ok(()), |to| runner.trace.write(to)))
    }

    /// What the user asked of this runner.
    pub fn settings(&self) -> &Settings {
        &self.settings
    }

    /// A directory for files that are never worth saving.
    pub fn scratch_directory(&self) -> Result<&Path> {
        self.scratch.directory()
    }

    /// A new path for an intermediate file, named much like `stem.extension`.
    pub fn intermediate(&self, stem: &str, extension: &str) -> Result<PathBuf> {
        let directory = match &self.settings.save_temps {
            Some(directory) => &std::path::absolute(directory.join("."))?,
            None => self.scratch.directory()?,
        };
        Ok(directory.join(self.scratch.unique_name(stem, extension)))
    }

    /// Does planning work, and shows it on the timeline.
    pub fn phase<T>(&self, name: &str, work: impl FnOnce() -> T) -> T {
        self.trace.span(name, work)
    }

    /// Runs a command that only answers a question, and so is needed even by a dry run.
    pub fn ask(&self, command: &Command) -> Result<Report> {
        self.trace.span("ask a tool", || self.spawn(command, Streams::Captured))
    }

    /// Runs every job whose inputs can be made. Output and errors come in the graph's order,
    /// whatever the order of running.
    pub fn run(&self, graph: Graph<'_>) -> Result<()> {
        if self.settings.dry_run {
            graph.jobs.into_iter().for_each(|job| self.list(job));
            return Ok(());
        }
        graph.jobs.iter().filter_map(Job::command).for_each(footprint::note_command);
        let mut schedule = Schedule::new(&graph.needs());
        let Graph { jobs, edges, mut products, aliases, .. } = graph;
        let (mut transcript, mut progress) = (Transcript::new(jobs.len()), Progress::new());
        let seats: Vec<Seat> = jobs.iter().map(|job| self.seat(job)).collect();
        let are_tools: Vec<_> = jobs.iter().map(|job| job.command().is_some()).collect();
        let room = Room::new(&self.settings, jobs.len());
        let mut jobs: Vec<Option<Job>> = jobs.into_iter().map(Some).collect();
        let (mut running, mut done) = (Vec::<(usize, String)>::new(), 0);
        let mut spent = Vec::<PathBuf>::new();

        thread::scope(|scope| {
            let (sender, ended) = mpsc::channel();
            loop {
                let taken: Vec<Seat> = running.iter().map(|&(id, _)| seats[id]).collect();
                let next = schedule.take(|id| room.admits(seats[id], &taken));
                if let Some((id, job)) = next.and_then(|id| Some((id, jobs[id].take()?))) {
                    progress.clear();
                    self.settings.verbose.then(|| transcript.announce(id, job.to_string()));
                    running.push((id, job.task.clone()));
                    let (sender, aliases) = (sender.clone(), &aliases);
                    scope.spawn(move || {
                        self.work_on(job, aliases, |end| _ = sender.send((id, end)))
                    });
                    continue;
                }
                room.shrink_to(&taken);
                let Some((_, oldest_task)) = running.first() else { break };
                // Spent files go one at a time while tools run, so that no job waits for that.
                let can_tidy = !spent.is_empty() && running.iter().all(|it| are_tools[it.0]);
                let patience = match progress.is_wanted() || room.jobserver.is_some() {
                    _ if can_tidy => Duration::ZERO,
                    true => TICK,
                    false => Duration::MAX,
                };
                let Ok((id, outcome)) = ended.recv_timeout(patience) else {
                    if let Some(path) = spent.pop_if(|_| can_tidy) {
                        cleanup::remove(&path);
                    } else if !taken.contains(&Seat::Terminal) {
                        progress.show(done, seats.len(), oldest_task);
                    }
                    continue;
                };

                progress.clear();
                let outcome = outcome.unwrap_or_else(|panic| resume_unwind(panic));
                running.retain(|&(other, _)| other != id);
                done += 1;
                for skipped in schedule.end(id, outcome.error.is_none()) {
                    transcript.record(skipped, Outcome::default());
                }
                transcript.record(id, outcome);
                spent.extend(
                    edges[id].iter().filter_map(|input| self.release(&mut products[input.0])),
                );
            }
        });
        spent.iter().for_each(|path| cleanup::remove(path));
        transcript.finish()
    }

    /// A job's thread. It reports the job's `end` first, and then sees to the cache.
    fn work_on(&self, job: Job<'_>, aliases: &Aliases, end: impl FnOnce(thread::Result<Outcome>)) {
        // A panic must come back to the loop, which would otherwise wait for ever.
        match catch_unwind(AssertUnwindSafe(|| self.execute(job, aliases))) {
            Ok((outcome, deposit)) => {
                end(Ok(outcome));
                deposit.into_iter().for_each(|deposit| self.cache.keep(deposit));
            }
            Err(panic) => end(Err(panic)),
        }
    }

    fn seat(&self, job: &Job<'_>) -> Seat {
        match self.settings.launcher {
            Some(_) if job.is_detached() => Seat::Launcher,
            _ if job.is_foreground() => Seat::Terminal,
            _ => Seat::Processor,
        }
    }

    /// Gives up a scratch file once its last reader has ended. A big one goes now, so that a chain
    /// of those never has more than two on disk. A small one is returned, to go when no job waits.
    fn release(&self, product: &mut Product) -> Option<PathBuf> {
        product.readers -= 1;
        let path = Some(&product.path).filter(|it| product.readers == 0 && self.is_scratch(it))?;
        if path.metadata().is_ok_and(|it| it.len() < BIG) {
            return Some(path.clone());
        }
        cleanup::remove(path);
        None
    }

    pub(crate) fn is_scratch(&self, path: &Path) -> bool {
        self.scratch.directory_if_made().is_some_and(|scratch| path.starts_with(scratch))
    }

    fn list(&self, job: Job<'_>) {
        match self.settings.graph {
            Some(_) => self.listing.lock().unwrap_or_else(PoisonError::into_inner).add(job),
            None => drop(std::io::stderr().write_all(format!("{job}\n").as_bytes())),
        }
    }

    fn print_graph(&self) -> Result<()> {
        let Some(format) = self.settings.graph else { return Ok(()) };
        let listing = self.listing.lock().unwrap_or_else(PoisonError::into_inner);
        let text = listing.render(format, self.scratch.directory_if_made())?;
        write_output("-".as_ref(), |out| out.write_all(&text))
    }
}
