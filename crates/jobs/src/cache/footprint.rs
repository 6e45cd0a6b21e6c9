//! Keeping the product of a whole build, for as long as all that the build could have read stays.
//!
//! A job's hit asks the preprocessor again, which takes longer than a small program may run. Here
//! nothing is asked. The build's *footprint* is every path that its commands name, the headers and
//! libraries that it read, and each place at which a new file could be found instead. Any change to
//! any of them, even one that does not matter, means a build.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::SystemTime;

use blake3::{Hash, Hasher};
use gantry_cmdline::OsStrExt;
use gantry_diag::Result;

use super::{Store, rivals};
use crate::stamp::{self, Stamp};
use crate::{Command, depfile, listed_directories};

const FORMAT: &str = concat!("gantry footprint 2 ", env!("CARGO_PKG_VERSION"));

/// Variables that no build reads: those that a shell sets, and how those of the runtimes start.
const SHELLS_OWN: [&str; 3] = ["_", "OLDPWD", "SHLVL"];
const PROGRAMS_OWN: [&str; 11] = [
    "GANTRY_CHECK",
    "GANTRY_CPU_DEVICES",
    "GANTRY_CPU_LEVEL",
    "GANTRY_DEVICES",
    "GANTRY_PROFILE",
    "GANTRY_SEED",
    "GANTRY_THREADS",
    "GANTRY_TRACE",
    "KMP_",
    "LIBOMPTARGET_",
    "OMP_",
];

/// How an archive starts whose members are other files.
const THIN: &[u8] = b"!<thin>";

/// That of the build that is being watched. A build has several runners, in turn.
static WATCHED: Mutex<Option<Footprint>> = Mutex::new(None);

#[derive(Default)]
struct Footprint {
    named: BTreeSet<PathBuf>,
    /// `None` unless gantry has read the link's line itself.
    linked: Option<Vec<PathBuf>>,
}

fn watched() -> MutexGuard<'static, Option<Footprint>> {
    WATCHED.lock().unwrap_or_else(PoisonError::into_inner)
}

pub(crate) fn note<'p>(paths: impl IntoIterator<Item = &'p Path>) {
    if let Some(footprint) = watched().as_mut() {
        footprint.named.extend(paths.into_iter().map(Path::to_owned));
    }
}

/// Any word may be a path. One that is not costs only a look at a file that is not there.
pub(crate) fn note_command(command: &Command) {
    let paths = command.args.iter().filter_map(|word| {
        let directory = word.without_prefix("-I").or(word.without_prefix("-L"));
        directory.or(word.without_prefix("-").is_none().then_some(word)).map(Path::new)
    });
    note(paths.chain([&*command.program]));
}

/// Tells of all the files that a link has found.
pub fn note_linked<'p>(paths: impl IntoIterator<Item = &'p Path>) {
    if let Some(footprint) = watched().as_mut() {
        footprint.linked.get_or_insert_default().extend(paths.into_iter().map(Path::to_owned));
    }
}

/// Has `build` make `program` and list its headers in `depfile`, unless an earlier build by the
/// same `question` still holds. Both files are in a scratch directory of their own.
pub fn build_once(
    question: &[OsString],
    program: &Path,
    depfile: &Path,
    build: impl FnOnce() -> Result<()>,
) -> Result<()> {
    let Some((store, key)) = Store::from_environment()?.zip(key(question)) else { return build() };
    let restore = |fields: &[&[u8]]| {
        let [state, bytes, paths @ ..] = fields else { return None };
        (stamp::state_of(paths) == **state).then(|| write_program(program, bytes).ok())?
    };
    if store.get(&key, restore).is_some() {
        return Ok(());
    }

    let started = SystemTime::now();
    *watched() = Some(Footprint::default());
    let built = build();
    let footprint = watched().take();
    built?;
    let keep = || {
        let mut paths =
            footprint?.with_headers(&depfile::prerequisites(&std::fs::read(depfile).ok()?))?;
        paths.retain(|path| path.parent() != program.parent());
        let spelt: Vec<_> = paths.iter().map(|it| it.as_os_str().as_encoded_bytes()).collect();
        let (state, bytes) = (stamp::state_of(&spelt), std::fs::read(program).ok()?);
        let has_stayed = |path: &PathBuf| Stamp::of(path).is_none_or(|it| it.predates(started));
        let fields = [&[&state.as_bytes()[..], &bytes], &spelt[..]].concat();
        paths.iter().all(has_stayed).then(|| store.put(&key, &fields, &[]))
    };
    // A program that is not kept is only built again.
    let _ = keep();
    Ok(())
}

/// The boot stands for the machine, whose processor and GPUs a build may ask about.
fn key(question: &[OsString]) -> Option<Hash> {
    let boot = std::fs::read("/proc/sys/kernel/random/boot_id").ok()?;
    let place = [std::env::current_exe().ok()?, std::env::current_dir().ok()?];
    let mut variables: Vec<_> = std::env::vars_os().collect();
    variables.retain(|(name, _)| {
        !SHELLS_OWN.iter().any(|it| name == it)
            && !PROGRAMS_OWN.iter().any(|it| name.without_prefix(it).is_some())
    });
    variables.sort();
    let all = format!("{boot:?} {place:?} {:?} {variables:?} {question:?}", Stamp::of(&place[0]));
    Some(Hasher::new_derive_key(FORMAT).update(all.as_bytes()).finalize())
}

fn write_program(path: &Path, bytes: &[u8]) -> std::io::Result<()> {
    let mut options = std::fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o700);
    std::io::Write::write_all(
        &mut options.write(true).create(true).truncate(true).open(path)?,
        bytes,
    )
}

impl Footprint {
    /// All its paths; `None` if there may be more. The first of `headers` is the source.
    fn with_headers(self, headers: &[PathBuf]) -> Option<BTreeSet<PathBuf>> {
        let linked = self.linked.filter(|files| !files.iter().any(|it| is_thin(it)))?;
        let mut paths = rivals::of(headers, self.named.iter().filter(|it| it.is_dir()))?;
        paths.extend(listed_directories("PATH"));
        paths.extend(headers.iter().cloned().chain(linked).chain(self.named));
        Some(paths)
    }
}

fn is_thin(library: &Path) -> bool {
    let mut start = [0; THIN.len()];
    let read = std::fs::File::open(library)
        .and_then(|mut it| std::io::Read::read_exact(&mut it, &mut start));
    read.is_ok() && start == THIN
}
