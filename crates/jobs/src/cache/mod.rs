//! The cache of jobs' results.
//!
//! A result is found by the hash of its [`Recipe`]: the command, the tool and the declared inputs.
//! A compiler also reads headers, which are known only once it has run. So its recipe leads to a
//! list of those, and the list's files to the result:
//!
//! ```text
//! recipe ─► headers ─► their contents ─► result
//! ```
//!
//! The same headers with the same contents are not yet proof: a new file may shadow one of them,
//! or answer a `__has_include`. Only the compiler knows its search rules, so before a hit it is
//! asked to list the headers again, which takes a small part of a compile. A miss costs nothing.

pub(crate) mod footprint;
mod headers;
mod miss;
mod recipe;
mod rivals;
mod store;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitStatus;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::SystemTime;

use gantry_cmdline::from_bytes;
use gantry_diag::{Diagnostic, Result};

use self::headers::{check_headers, describe_headers, loose_of};
pub(crate) use self::miss::Deposit;
use self::miss::Miss;
use self::recipe::Recipe;
pub use self::store::{Store, Usage, parse_size};
use crate::execute::Aliases;
use crate::{Command, Report, Runner, write_output};

/// The terms on which an earlier result can stand for a job. By default: when the command, the
/// tool and the contents of the declared inputs are the same.
#[derive(Default)]
pub struct Reuse<'a> {
    /// Why none can.
    pub refusal: Option<String>,
    /// Those of the job's inputs that are as big and as rarely changed as its tool.
    pub libraries: Vec<PathBuf>,
    /// What shows that an input has the tool read some other file. Such a result is not kept.
    pub taboos: Vec<Vec<u8>>,
    /// For a job that lists its headers, how to check the list.
    pub headers: Option<Headers<'a>>,
}

/// How to find out which headers a job would read now.
pub struct Headers<'a> {
    /// An argument that changes often, and that the result depends on only if the source uses it.
    pub loose: Option<OsString>,
    /// Gives a command that writes the job's dependency file and no more. It must fail if the source
    /// uses the time of day, or, when this is given `true`, the loose argument.
    pub scan: Box<dyn Fn(bool) -> Result<Command> + Send + 'a>,
}

/// A detached job, as the cache sees it.
pub(crate) struct Work<'w> {
    pub task: &'w str,
    pub command: &'w Command,
    pub inputs: &'w [PathBuf],
    pub outputs: &'w [PathBuf],
    pub depfile: Option<&'w Path>,
    pub reuse: &'w Reuse<'w>,
    pub aliases: &'w Aliases,
}

pub(crate) enum Lookup<'c> {
    /// The outputs are written.
    Hit(Report),
    Miss(Miss<'c>),
    Uncached(String),
}

#[derive(Default)]
pub(crate) struct Cache {
    store: OnceLock<Result<Option<Store>>>,
    has_warned: AtomicBool,
}

impl Cache {
    pub(crate) fn look_up(&self, work: &Work, runner: &Runner) -> Result<Lookup<'_>> {
        let store =
            self.store.get_or_init(Store::from_environment).as_ref().map_err(Clone::clone)?;
        let Some(store) = store else { return Ok(Lookup::Uncached("the cache is off".into())) };
        if let Some(refusal) = &work.reuse.refusal {
            return Ok(Lookup::Uncached(refusal.clone()));
        }
        let is_special =
            |it: &PathBuf| it == Path::new("-") || it.metadata().is_ok_and(|it| !it.is_file());
        if work.outputs.iter().any(is_special) {
            return Ok(Lookup::Uncached("its output is not a file".into()));
        }
        let start = SystemTime::now();
        let recipe = match Recipe::of(work, runner) {
            Ok(recipe) => recipe,
            Err(error) => return Ok(Lookup::Uncached(error.to_string())),
        };
        let objection = match find(store, &recipe, work, runner) {
            Ok(Some(report)) => return Ok(Lookup::Hit(report)),
            Ok(None) => None,
            Err(objection) => Some(objection),
        };
        Ok(Lookup::Miss(Miss { store, recipe, objection, start }))
    }

    /// Writes a deposit to its store. The build does not depend on that, so a failure is a warning.
    pub(crate) fn keep(&self, Deposit { store, records }: Deposit) {
        if let Err(error) =
            records.iter().try_for_each(|it| store.put(&it.key, &it.fields, &it.files))
            && !self.has_warned.swap(true, Ordering::Relaxed)
        {
            let root = store.root().display();
            Diagnostic::new(format_args!("cannot write to the cache in {root}: {error}"))
                .help("set GANTRY_CACHE to a writable directory, or to 'off'")
                .warn();
        }
    }
}

/// Writes the outputs of the stored result, if there is one. The error is an objection to it.
fn find(
    store: &Store,
    recipe: &Recipe,
    work: &Work,
    runner: &Runner,
) -> Result<Option<Report>, String> {
    let (mut key, mut listed) = (recipe.key(), Vec::<PathBuf>::new());
    if work.reuse.headers.is_some() {
        let paths = |names: &[&[u8]]| Some(names.iter().map(|it| from_bytes(it).into()).collect());
        let Some(paths) = store.get(&key, paths) else { return Ok(None) };
        listed = paths;
        key = recipe::key(&key, &describe_headers(&listed));
    }
    let restore = |fields: &[&[u8]]| {
        let [loose, stdout, stderr, files @ ..] = fields else { return None };
        let checked = work.reuse.headers.as_ref().map_or(Ok(()), |headers| {
            check_headers(headers, *loose != loose_of(work), &listed, work, runner)
        });
        let write =
            |(path, bytes): (&PathBuf, &&[u8])| write_output(path, |it| it.write_all(bytes));
        let written = checked.and_then(|()| {
            work.outputs.iter().zip(files).try_for_each(write).map_err(|error| error.to_string())
        });
        let report = Report {
            status: ExitStatus::default(),
            stdout: stdout.to_vec(),
            stderr: stderr.to_vec(),
        };
        (files.len() == work.outputs.len()).then(|| written.map(|()| report))
    };
    store.get(&key, restore).transpose()
}
