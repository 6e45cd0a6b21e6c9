//! The directory of results: a file for each key, and a limit on their size.
//!
//! A file appears by renaming and is checked when read, so commands need no lock to share the
//! store, and one that is killed leaves nothing that could be taken for a result.

use std::fs::{self, File};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use blake3::Hash;
use gantry_diag::{Context, Result, error};

use crate::output::TEMPORARY_PREFIX;
use crate::{private, record};

const DEFAULT_LIMIT: u64 = 5 << 30;
/// What a file is taken to occupy at least.
const BLOCK: u64 = 4096;

/// The results in a cache directory.
#[derive(Debug, Clone)]
pub struct Store {
    root: PathBuf,
    limit: u64,
}

/// How much a store holds.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Usage {
    /// The number of files.
    pub files: usize,
    /// The space that they take.
    pub bytes: u64,
}

/// Reads a size such as `800M` or `1.5G`.
pub fn parse_size(text: &str) -> Result<u64> {
    let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
    let unit = unit.to_ascii_uppercase();
    let unit = unit.strip_suffix("IB").or(unit.strip_suffix('B')).unwrap_or(&unit);
    let power = ["", "K", "M", "G", "T"].iter().position(|&it| it == unit);
    let number = number.trim().parse::<f64>().ok().filter(|&number| number >= 0.0);
    let size = number.zip(power).map(|(number, power)| number * (1_u64 << (10 * power)) as f64);
    size.map(|it| it as u64).ok_or_else(|| error!("'{text}' is not a size, such as 800M or 5G"))
}

impl Store {
    /// The store that the environment chooses, unless caching is off.
    pub fn from_environment() -> Result<Option<Self>> {
        let Some(root) = crate::cache_directory() else { return Ok(None) };
        let limit = match std::env::var_os("GANTRY_CACHE_SIZE").filter(|it| !it.is_empty()) {
            Some(text) => parse_size(&text.to_string_lossy()).context("GANTRY_CACHE_SIZE")?,
            None => DEFAULT_LIMIT,
        };
        Ok(Some(Self { root, limit }))
    }

    /// The cache directory.
    pub fn root(&self) -> &Path {
        &self.root
    }

    /// The most bytes that it may hold.
    pub fn limit(&self) -> u64 {
        self.limit
    }

    fn directory(&self) -> PathBuf {
        self.root.join("results")
    }

    /// The fields stored under `key`, if they are there and whole.
    pub(super) fn get<T>(&self, key: &Hash, read: impl FnOnce(&[&[u8]]) -> Option<T>) -> Option<T> {
        let mut file = File::open(self.directory().join(key.to_string())).ok()?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).ok()?;
        let fields = record::decode(key, &bytes)?;
        let _ = file.set_modified(SystemTime::now());
        read(&fields)
    }

    /// Stores `fields`, and then the contents of `files`.
    pub(super) fn put(
        &self,
        key: &Hash,
        fields: &[impl AsRef<[u8]>],
        files: &[File],
    ) -> Result<()> {
        let mut lengths: Vec<_> = fields.iter().map(|it| it.as_ref().len() as u64).collect();
        for file in files {
            lengths.push(file.metadata()?.len());
        }
        let size = record::size(lengths.into_iter()).next_multiple_of(BLOCK);
        if size > self.limit {
            return Ok(());
        }
        private::create_all(&self.directory())?;
        self.make_room(size)?;
        let path = self.directory().join(key.to_string());
        match private::fill_guarded(&path, |out| record::write(key, fields, files, out)) {
            // Another command has trimmed the file before it had its name.
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            written => Ok(written?),
        }
    }

    /// Adds `size` to a running total, which saves listing the store until it may be full. That is
    /// done before the file is written, so that a kill leaves the total too high and not too low.
    fn make_room(&self, size: u64) -> io::Result<()> {
        let mut ledger = self.ledger()?;
        let mut bytes = [0; 8];
        let known = ledger.read_exact(&mut bytes).ok().map(|()| u64::from_le_bytes(bytes));
        let total = match known.filter(|total| total.saturating_add(size) <= self.limit) {
            Some(total) => total,
            None => self.evict((self.limit - self.limit / 5).min(self.limit - size))?.bytes,
        };
        ledger.rewind()?;
        ledger.write_all(&(total + size).to_le_bytes())
    }

    fn ledger(&self) -> io::Result<File> {
        let mut options = private::options_like(&self.directory())?;
        options.read(true).create(true).truncate(false);
        let ledger = options.open(self.root.join("size"))?;
        // Where there are no locks, the total is only less exact.
        let _ = ledger.lock();
        Ok(ledger)
    }

    /// What the store holds now.
    pub fn usage(&self) -> Result<Usage> {
        self.evict(u64::MAX).context(self.root.display())
    }

    /// Removes the results that were used longest ago, until the rest fit in `size`.
    pub fn trim(&self, size: u64) -> Result<Usage> {
        let trim = || {
            let mut ledger = self.ledger()?;
            let usage = self.evict(size)?;
            ledger.write_all(&usage.bytes.to_le_bytes()).map(|()| usage)
        };
        match self.directory().exists() {
            true => trim().with_context(|| format!("cannot trim {}", self.root.display())),
            false => Ok(Usage::default()),
        }
    }

    /// Removes every result, and every remembered answer of a tool.
    pub fn clear(&self) -> Result<()> {
        crate::cleanup::remove(&self.root.join(crate::memo::DIRECTORY));
        self.trim(0).map(drop)
    }

    fn evict(&self, size: u64) -> io::Result<Usage> {
        let entries = match fs::read_dir(self.directory()) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Usage::default()),
            entries => entries?,
        };
        let describe = |entry: fs::DirEntry| {
            // Others' files are not ours to remove, wherever the user has put the cache.
            let name = entry.file_name().into_string().ok()?;
            (Hash::from_hex(&name).is_ok() || name.starts_with(TEMPORARY_PREFIX)).then_some(())?;
            let metadata = entry.metadata().ok()?;
            Some((
                metadata.modified().ok()?,
                metadata.len().max(1).next_multiple_of(BLOCK),
                entry.path(),
            ))
        };
        let mut files: Vec<_> = entries.flatten().filter_map(describe).collect();
        files.sort();
        let mut usage = Usage { files: files.len(), bytes: files.iter().map(|file| file.1).sum() };
        for (_, bytes, path) in files {
            if usage.bytes <= size {
                break;
            }
            match fs::remove_file(path) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => return Err(error),
                _ => usage = Usage { files: usage.files - 1, bytes: usage.bytes - bytes },
            }
        }
        Ok(usage)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_was_used_longest_ago_goes_first() {
        let dir = tempfile::tempdir().unwrap();
        let store = Store { root: dir.path().to_owned(), limit: 5 * BLOCK };
        let key = |number: u8| blake3::hash(&[number]);
        let has = |number| store.get(&key(number), |fields| Some(fields[0][0])) == Some(number);
        for number in 0..20 {
            store.put(&key(number), &[[number]], &[]).unwrap();
            let file = File::open(store.directory().join(key(number).to_string())).unwrap();
            file.set_modified(
                SystemTime::UNIX_EPOCH + std::time::Duration::from_secs(number.into()),
            )
            .unwrap();
            assert!(has(0) && store.usage().unwrap().bytes <= store.limit);
        }
        assert!(has(19) && !has(1));
        assert_eq!(store.trim(BLOCK).unwrap(), Usage { files: 1, bytes: BLOCK });
    }

    #[test]
    fn sizes_are_read_as_people_write_them() {
        let sizes = ["0", "2k", "1.5 MiB", "1GB"].map(|text| parse_size(text).unwrap());
        assert_eq!(sizes, [0, 2048, 3 << 19, 1 << 30]);
        assert!(
            ["", "G", "-1", "5X", "inf", "nan", "1e3"].iter().all(|it| parse_size(it).is_err())
        );
    }
}
