//! Where a new file would change what a source includes, worked out without the preprocessor.
//!
//! If `/usr/include/sys/x.h` was read, it may have been asked for as `sys/x.h`, so one in any other
//! directory's `sys` is a *rival*. So is whatever a `__has_include` names. A directory's stamp
//! stands for all the names in it, except where the user works: there, programs and editors keep
//! making files that do not matter.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use gantry_cmdline::from_bytes;
use memchr::memmem;

/// A source with one of these depends on the time, or on a file that no list has.
const TABOOS: [&str; 6] =
    ["__DATE__", "__TIME__", "__TIMESTAMP__", ".incbin", ".include", "__has_embed("];

const QUERY: &[u8] = b"__has_include";

/// The paths to watch for a source and its `headers`, which may have been searched for in any of
/// `directories`. `None` if that cannot be known.
pub(super) fn of<'d>(
    headers: &[PathBuf],
    directories: impl Iterator<Item = &'d PathBuf>,
) -> Option<BTreeSet<PathBuf>> {
    let here = Path::new(".");
    let files: Vec<_> = headers.iter().map(|it| here.join(it)).collect();
    let mut roots: BTreeSet<_> = files.iter().filter_map(|it| Some(it.parent()?.into())).collect();
    roots.extend(directories.map(|it| here.join(it)));

    let spellings = |file| roots.iter().filter_map(move |root| Path::strip_prefix(file, root).ok());
    let mut wanted: Vec<PathBuf> =
        files.iter().flat_map(|it| spellings(it)).map(Into::into).collect();
    for file in &files {
        wanted.extend(queries(&std::fs::read(file).ok()?)?.into_iter().map(PathBuf::from));
    }
    let mut names = BTreeMap::<&Path, BTreeSet<_>>::new();
    for (part, name) in wanted.iter().filter_map(|it| it.parent().zip(it.file_name())) {
        names.entry(part).or_default().insert(name);
    }

    let busy = [here, files.first()?.parent()?].map(|it| it.canonicalize().ok());
    let is_busy = |directory: &Path| busy.contains(&directory.canonicalize().ok());
    let mut rivals = BTreeSet::new();
    for (root, (part, names)) in
        roots.iter().flat_map(|root| names.iter().map(move |it| (root, it)))
    {
        let directory = root.join(part);
        match directory.ancestors().take_while(|it| !it.exists()).last() {
            Some(missing) => _ = rivals.insert(missing.to_owned()),
            None if is_busy(&directory) => rivals.extend(names.iter().map(|it| directory.join(it))),
            None => _ = rivals.insert(directory),
        }
    }
    Some(rivals)
}

/// The headers that `text` asks about. `None` if a macro names one, or if it has a taboo.
fn queries(text: &[u8]) -> Option<Vec<OsString>> {
    TABOOS.iter().all(|it| memmem::find(text, it.as_bytes()).is_none()).then_some(())?;
    let mut names = Vec::new();
    for at in memmem::find_iter(text, QUERY) {
        let (before, rest) =
            (text[..at].rsplit(|&it| it == b'\n').next()?, &text[at + QUERY.len()..]);
        let rest = rest.strip_prefix(b"_next").unwrap_or(rest).trim_ascii_start();
        match rest.strip_prefix(b"(").map(<[u8]>::trim_ascii_start) {
            Some([b'"' | b'<', name @ ..]) => {
                names.push(from_bytes(name.split(|it| b"\">".contains(it)).next()?))
            }
            // A stand-in, for a compiler that lacks it.
            _ if before.trim_ascii_end().ends_with(b"define") => {}
            // Only a test of whether the compiler has it.
            None if memmem::find(before, b"define ").is_none() => {}
            _ => return None,
        }
    }
    Some(names)
}
