//! Doing one job: from the cache, through the launcher, or here.

use std::ffi::OsStr;
#[cfg(unix)]
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;

use gantry_cmdline::replace_bytes;
use gantry_diag::{Error, Escaped, Result, error};

use crate::cache::{Deposit, Lookup, Work};
use crate::cleanup::Unfinished;
use crate::command::Streams;
use crate::graph::{Action, Tool, Voice};
use crate::staging::Staging;
use crate::transcript::Outcome;
use crate::{Command, Job, Report, Runner, launcher};

/// The user's name for each scratch name.
pub(crate) type Aliases = [(String, String)];

impl Runner {
    /// Does the job, and leaves to the caller what the cache is to keep of it.
    pub(crate) fn execute(
        &self,
        job: Job<'_>,
        aliases: &Aliases,
    ) -> (Outcome, Option<Deposit<'_>>) {
        let Job { task, inputs, outputs, depfile, action } = job;
        let kept = outputs.iter().filter(|path| !self.is_scratch(path));
        let unfinished: Vec<_> = kept.cloned().filter_map(Unfinished::output).collect();
        let (mut outcome, mut deposit) = (Outcome::default(), None);
        let result = self.trace.span(&task, || match action {
            Action::Builtin(work, _) => work(),
            Action::Run(mut tool) => {
                let (task, inputs, outputs) = (&*task, &inputs[..], &outputs[..]);
                let (review, command, depfile) =
                    (tool.review.take(), &tool.command, depfile.as_deref());
                let run = || self.run_tool(task, &tool, inputs, outputs);
                let mut report = match &tool.reuse {
                    Some(reuse) => {
                        let work = Work { task, command, inputs, outputs, depfile, reuse, aliases };
                        let (report, left) = self.reuse_or_run(&work, run, &mut outcome)?;
                        deposit = left;
                        report
                    }
                    None => run()?,
                };
                review.map_or(Ok(()), |review| review(&mut report))?;
                self.rename(&mut report.stderr, aliases);
                conclude(task, command, tool.voice, report, &mut outcome)
            }
        });
        match result {
            Ok(()) => unfinished.into_iter().for_each(Unfinished::keep),
            Err(error) => outcome.error = Some(error),
        }
        (outcome, deposit)
    }

    fn reuse_or_run(
        &self,
        work: &Work,
        run: impl FnOnce() -> Result<Report>,
        outcome: &mut Outcome,
    ) -> Result<(Report, Option<Deposit<'_>>)> {
        let lookup = self.cache.look_up(work, self)?;
        if self.settings.explain {
            let verdict = match &lookup {
                Lookup::Hit(_) => "hit".into(),
                Lookup::Miss(miss) => format!("miss: {}", miss.explain(work)),
                Lookup::Uncached(reason) => format!("not cached: {reason}"),
            };
            outcome.remark = Some(Escaped(&format!("{}: {verdict}", work.task)).to_string());
        }
        let miss = match lookup {
            Lookup::Hit(report) => return Ok((report, None)),
            Lookup::Miss(miss) => Some(miss),
            Lookup::Uncached(_) => None,
        };
        let report = run()?;
        let deposit =
            miss.filter(|_| report.status.success()).and_then(|it| it.deposit(work, &report));
        Ok((report, deposit))
    }

    fn run_tool(
        &self,
        task: &str,
        tool: &Tool,
        inputs: &[PathBuf],
        outputs: &[PathBuf],
    ) -> Result<Report> {
        let command = &tool.command;
        if let Some(launcher) = self.settings.launcher.as_ref().filter(|_| tool.reuse.is_some()) {
            let scratch = self.scratch.directory()?;
            let report = launcher::launch(launcher, (task, command, outputs), scratch)?;
            return check(task, tool, outputs, outputs, report);
        }
        let output = outputs.first().filter(|it| tool.is_staged && !self.is_scratch(it));
        let Some(staging) = output.and_then(|output| Staging::new(command, output, inputs)) else {
            let is_shown = tool.voice == Voice::Foreground;
            let streams = if is_shown { Streams::Inherited } else { Streams::Captured };
            return check(task, tool, outputs, outputs, self.spawn(command, streams)?);
        };
        let mut report = self.spawn(&staging.command, Streams::Captured)?;
        staging.rename_in(&mut report);
        let report = check(task, tool, std::slice::from_ref(&staging.path), outputs, report)?;
        staging.finish(report.status.success()).map(|()| report)
    }

    pub(crate) fn spawn(&self, command: &Command, streams: Streams) -> Result<Report> {
        let scratch = match command.is_long() {
            true => Some(self.scratch.directory()?),
            false => self.scratch.directory_if_made(),
        };
        command.run(streams, scratch)
    }

    /// Puts the user's names in place of scratch names, which mean nothing once the command ends.
    fn rename(&self, text: &mut Vec<u8>, aliases: &Aliases) {
        let Some(scratch) = self.scratch.directory_if_made().filter(|_| !text.is_empty()) else {
            return;
        };
        // Aliases are text, and so have the directory as it is shown.
        let (directory, none) = (scratch.join(""), OsStr::new(""));
        let shown = directory.display().to_string();
        let mut renamed = replace_bytes(text, [(directory.as_os_str(), shown.as_ref())]);
        renamed = replace_bytes(&renamed, aliases.iter().map(|(a, b)| (a.as_ref(), b.as_ref())));
        *text = replace_bytes(&renamed, [(shown.as_ref(), none)]);
    }
}

/// Passes on the `report` of a tool that has `written` its `outputs`, unless it claims a false success.
fn check(
    task: &str,
    tool: &Tool,
    written: &[PathBuf],
    outputs: &[PathBuf],
    report: Report,
) -> Result<Report> {
    let is_truncated = tool.is_truncated.filter(|_| report.status.success());
    let is_bad = |path: &PathBuf| is_truncated.is_some_and(|it| path.is_file() && it(path));
    let Some(at) = written.iter().position(is_bad) else { return Ok(report) };
    let name = tool.command.program.file_name().unwrap_or_default().display();
    let error = error!("cannot {task}: {name} wrote only part of {}", outputs[at].display());
    Err(error.note("it does that, and reports no error, when the disk is full"))
}

/// Turns a program's report into what the user sees of it.
fn conclude(
    task: &str,
    command: &Command,
    voice: Voice,
    report: Report,
    outcome: &mut Outcome,
) -> Result<()> {
    let result = match (report.status.code(), voice) {
        (Some(0), _) => Ok(()),
        // It shares our standard output, so the reader that left was ours.
        #[cfg(unix)]
        (None, Voice::Foreground) if report.status.signal() == Some(libc::SIGPIPE) => {
            Err(Error::unread())
        }
        (None, _) | (_, Voice::Tool) => return Err(command.failure(task, &report)),
        (Some(_), Voice::Compiler(_)) if report.stderr.is_empty() => {
            return Err(command.failure(task, &report));
        }
        (Some(code), _) => Err(Error::already_reported((code as u8).max(1))),
    };
    (outcome.stdout, outcome.stderr) = (report.stdout, report.stderr);
    if let Voice::Compiler(source) = voice {
        outcome.source = Some(source);
    }
    result
}
