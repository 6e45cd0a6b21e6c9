//! Files that other users can neither read nor change, whatever the umask.
//!
//! The cache holds the user's code, and answers that become command lines. A file is as open as its
//! directory and no more, so a user who wants to share a cache has only to make the directories.

use std::fs::{DirBuilder, File, OpenOptions};
use std::io::{self, Write};
use std::path::Path;

use crate::cleanup::Unfinished;
use crate::output::{TEMPORARY_PREFIX, create_temporary};

const PRIVATE: u32 = 0o700;

/// Makes `directory` and its parents, as far as they are missing.
pub(crate) fn create_all(directory: &Path) -> io::Result<()> {
    builder(PRIVATE).recursive(true).create(directory)
}

/// Makes a new directory in `parent`, which is removed with all that it holds when dropped.
pub(crate) fn create_temporary_directory(parent: &Path, is_hidden: bool) -> io::Result<Unfinished> {
    let prefix = if is_hidden { TEMPORARY_PREFIX } else { "gantry-" };
    Unfinished::create_in(parent, prefix, |path| builder(PRIVATE).create(path))
        .map(|((), made)| made)
}

/// Makes `directory` and its parents, as far as they are missing, for others to read but never to
/// write, whatever the umask.
pub fn create_readable_directory(directory: &Path) -> io::Result<()> {
    builder(0o755).recursive(true).create(directory)
}

#[cfg_attr(not(unix), expect(unused_variables))]
fn builder(mode: u32) -> DirBuilder {
    #[cfg_attr(not(unix), expect(unused_mut))]
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, mode);
    builder
}

/// Options to write a file, which if new is open to those that `directory` is open to.
#[cfg_attr(not(unix), expect(unused_variables))]
pub(crate) fn options_like(directory: &Path) -> io::Result<OpenOptions> {
    let mut options = OpenOptions::new();
    options.write(true);
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, OpenOptionsExt};
        options.mode(directory.metadata()?.mode() & 0o666);
    }
    Ok(options)
}

/// Makes or replaces the file at `path` in one step. It is no more open than its directory.
pub fn write_guarded(path: &Path, bytes: &[u8]) -> io::Result<()> {
    fill_guarded(path, |file| file.write_all(bytes))
}

/// Likewise, with what `fill` writes.
pub(crate) fn fill_guarded(
    path: &Path,
    fill: impl FnOnce(&mut File) -> io::Result<()>,
) -> io::Result<()> {
    let directory = path.parent().unwrap_or(path);
    create_all(directory)?;
    let (mut file, temporary) = create_temporary(directory, options_like(directory)?)?;
    fill(&mut file)?;
    drop(file);
    temporary.finish(|temporary| std::fs::rename(temporary, path))
}
