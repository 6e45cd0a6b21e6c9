//! Input files, mapped into memory.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use gantry_diag::{Context, Result};
use memmap2::Mmap;

/// Linux gives a process 65,530 mappings, and its allocator and threads need some. Once this many
/// files have been opened, only large ones are mapped, and the rest are read.
const MAPPED_FREELY: usize = 30_000;
const LARGE: u64 = 1 << 20;

static OPENED: AtomicUsize = AtomicUsize::new(0);

/// The contents of a file. No descriptor stays open, so a link can hold thousands.
#[derive(Debug)]
pub struct MappedFile {
    path: PathBuf,
    contents: Contents,
}

#[derive(Debug)]
enum Contents {
    Mapped(Mmap),
    Read(Vec<u8>),
}

impl MappedFile {
    /// Maps the file at `path`, or reads it if it is a pipe or a device.
    pub fn open(path: &Path) -> Result<Self> {
        let contents = load(path).with_context(|| format!("cannot read {}", path.display()))?;
        Ok(Self { path: path.to_owned(), contents })
    }

    /// Like [`MappedFile::open`], for the tools to which `-` is standard input.
    pub fn open_or_stdin(path: &Path) -> Result<Self> {
        if path.as_os_str() != "-" {
            return Self::open(path);
        }
        let mut bytes = Vec::new();
        io::stdin().read_to_end(&mut bytes).context("cannot read standard input")?;
        Ok(Self::already_read(path, bytes))
    }

    /// The file at `path`, from which `bytes` have been read.
    pub fn already_read(path: &Path, bytes: Vec<u8>) -> Self {
        Self { path: path.to_owned(), contents: Contents::Read(bytes) }
    }

    /// The whole file.
    pub fn bytes(&self) -> &[u8] {
        match &self.contents {
            Contents::Mapped(map) => map,
            Contents::Read(bytes) => bytes,
        }
    }

    /// Whether it was mapped, which shows that it is a plain file.
    pub fn is_mapped(&self) -> bool {
        matches!(self.contents, Contents::Mapped(_))
    }

    /// Stops `part` of the file from counting as this process's memory, until it is next read.
    #[cfg_attr(unix, expect(unsafe_code, reason = "the advice would discard a private change"))]
    #[cfg_attr(not(unix), expect(unused_variables))]
    pub fn release(&self, part: &[u8]) {
        #[cfg(unix)]
        if let Contents::Mapped(map) = &self.contents
            && map.as_ptr_range().contains(&part.as_ptr())
        {
            let (advice, start) = (memmap2::UncheckedAdvice::DontNeed, part.as_ptr().addr());
            let start = start - map.as_ptr().addr();
            // SAFETY: the mapping is shared and read-only, so its pages come back as they were.
            // If the advice is refused they merely stay.
            let _ = unsafe { map.unchecked_advise_range(advice, start, part.len()) };
        }
    }

    /// The path that it was opened by.
    pub fn path(&self) -> &Path {
        &self.path
    }
}

#[expect(unsafe_code, reason = "there is no safe way to map a file")]
fn load(path: &Path) -> io::Result<Contents> {
    let mut file = File::open(path)?;
    let metadata = file.metadata()?;
    let is_early = OPENED.fetch_add(1, Ordering::Relaxed) < MAPPED_FREELY;
    if metadata.is_file() && metadata.len() > if is_early { 0 } else { LARGE } {
        // SAFETY: like every linker, this relies on nobody changing an input while it is in use.
        // Gantry's own outputs replace a file by renaming, which leaves its mappings as they were.
        if let Ok(map) = unsafe { Mmap::map(&file) } {
            return Ok(Contents::Mapped(map));
        }
    }
    let mut bytes = Vec::new();
    file.read_to_end(&mut bytes)?;
    Ok(Contents::Read(bytes))
}
