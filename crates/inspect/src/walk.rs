//! The plain files within an operand: itself, or what is in a directory, an archive or a wheel.

use std::fs;
use std::path::Path;

use gantry_container::survey::{HostKind, Release, Survey};
use gantry_container::{Archive, FileKind, MappedFile, identify};
use gantry_diag::{Context, Error, Result, bail};

use crate::kind::OperandKind;
use crate::wheel::{self, Wheel};

/// How deeply archives and wheels may lie within one another.
const MAX_DEPTH: usize = 4;

/// One plain file.
pub struct Source<'a> {
    /// As messages call it: `dist/a.whl(pkg/libk.a)(k.o)`.
    pub name: &'a str,
    /// The last part of that: `k.o`.
    pub file_name: &'a str,
    pub size: u64,
    pub survey: &'a Survey<'a>,
    pub release: Release<'a>,
}

/// An operand as a whole.
pub struct Walked {
    pub kind: OperandKind,
    /// For a directory or a wheel, the size of the files in it.
    pub size: u64,
    /// Everything that could not be read, with its file.
    pub damage: Vec<Error>,
}

/// Takes a file, and returns what it finds wrong with it.
pub type Visit<'v> = &'v mut dyn FnMut(&Source) -> Vec<Error>;

/// Visits each plain file within `path`, in a fixed order. Fails only if there is no such file.
pub fn walk(path: &Path, visit: Visit) -> Result<Walked> {
    let mut walker = Walker { visit, damage: Vec::new(), depth: 0 };
    let (kind, size) = match path.is_dir() {
        true => (OperandKind::Directory, walker.directory(path)),
        false => walker.file(&MappedFile::open_or_stdin(path)?, true)?,
    };
    Ok(Walked { kind, size, damage: walker.damage })
}

struct Walker<'v> {
    visit: Visit<'v>,
    damage: Vec<Error>,
    depth: usize,
}

/// Some bytes, and where they come from.
#[derive(Clone, Copy)]
struct Item<'a> {
    name: &'a str,
    file_name: &'a str,
    bytes: &'a [u8],
    /// The file that they are, or are stored in as they are.
    file: &'a MappedFile,
}

impl Walker<'_> {
    /// Symbolic links are not followed, so each library counts once and no loop is entered.
    fn directory(&mut self, root: &Path) -> u64 {
        let (mut pending, mut size) = (vec![root.to_owned()], 0);
        while let Some(path) = pending.pop() {
            let mut step = || -> Result<()> {
                let cannot_read = || format!("cannot read {}", path.display());
                let metadata = path.symlink_metadata().with_context(cannot_read)?;
                if metadata.is_dir() || path == root {
                    let entries =
                        fs::read_dir(&path).and_then(Iterator::collect::<Result<Vec<_>, _>>);
                    let mut paths: Vec<_> =
                        entries.with_context(cannot_read)?.iter().map(|it| it.path()).collect();
                    paths.sort();
                    pending.extend(paths.into_iter().rev());
                } else if metadata.is_file() {
                    size += self.file(&MappedFile::open(&path)?, false)?.1;
                }
                Ok(())
            };
            if let Err(error) = step() {
                self.damage.push(error);
            }
        }
        size
    }

    /// A file of no known kind is only searched if the user named it.
    fn file(&mut self, file: &MappedFile, is_named: bool) -> Result<(OperandKind, u64)> {
        let name = file.path().display().to_string();
        let file_name = file.path().file_name().unwrap_or_default().to_string_lossy();
        let item = Item { name: &name, file_name: &file_name, bytes: file.bytes(), file };
        if is_named && !is_recognized(item.bytes) {
            return match self.plain(item) {
                (_, false) => {
                    bail!("{name}: not an object, a library, a program, a wheel or device code")
                }
                (kind, true) => Ok((kind, item.bytes.len() as u64)),
            };
        }
        Ok(self.item(item))
    }

    fn item(&mut self, item: Item) -> (OperandKind, u64) {
        let size = item.bytes.len() as u64;
        let (kind, members): (_, fn(&mut Self, Item) -> Result<u64>) = match identify(item.bytes) {
            FileKind::Archive => (OperandKind::Archive, Self::archive),
            _ if wheel::is_zip(item.bytes) => (OperandKind::Wheel, Self::wheel),
            _ if is_recognized(item.bytes) => return (self.plain(item).0, size),
            _ => return (OperandKind::Plain(HostKind::Unknown), size),
        };
        self.depth += 1;
        let unpacked = check_depth(self.depth).and_then(|()| members(self, item));
        self.depth -= 1;
        (kind, self.keep(unpacked, item.name).unwrap_or(size))
    }

    /// The file's kind, and whether it has any device code.
    fn plain(&mut self, Item { name, file_name, bytes, file }: Item) -> (OperandKind, bool) {
        let release = &|part: &[u8]| file.release(part);
        let survey = &Survey::of(bytes, release);
        let found =
            (self.visit)(&Source { name, file_name, size: bytes.len() as u64, survey, release });
        self.damage.extend(survey.damage.iter().cloned().chain(found).map(|error| error.at(name)));
        (OperandKind::Plain(survey.kind), !survey.containers.is_empty())
    }

    fn archive(&mut self, item: Item) -> Result<u64> {
        let (archive, fault) = Archive::salvage(item.bytes)?;
        let mut size = item.bytes.len() as u64;
        for member in archive.members() {
            let member = member?;
            let file_name = &String::from_utf8_lossy(member.name);
            let name = &format!("{}({file_name})", item.name);
            if let Some(bytes) = member.data {
                self.item(Item { name, file_name, bytes, ..item });
            } else if let Some(file) = &self.keep(open_thin(item, &member, self.depth), name) {
                size += self.item(Item { name, file_name, bytes: file.bytes(), file }).1;
            }
        }
        fault.map_or(Ok(size), Err)
    }

    fn wheel(&mut self, item: Item) -> Result<u64> {
        let mut wheel = Wheel::parse(item.bytes)?;
        for index in 0..wheel.members.len() {
            let file_name = &wheel.members[index].name.clone();
            let name = &format!("{}({file_name})", item.name);
            if let Some(Some(bytes)) = &self.keep(wheel.read_if(index, is_recognized), name) {
                self.item(Item { name, file_name, bytes, ..item });
            }
        }
        item.file.release(item.bytes);
        Ok(wheel.members.iter().fold(0, |total, member| member.size.saturating_add(total)))
    }

    fn keep<T>(&mut self, result: Result<T>, name: &str) -> Option<T> {
        result.map_err(|error| self.damage.push(error.at(name))).ok()
    }
}

/// Whether a file that starts with `bytes` could have device code.
pub fn is_recognized(bytes: &[u8]) -> bool {
    HostKind::is_recognized(bytes) || wheel::is_zip(bytes)
}

pub fn check_depth(depth: usize) -> Result<()> {
    if depth > MAX_DEPTH {
        bail!("archives and wheels are nested more than {MAX_DEPTH} deep");
    }
    Ok(())
}

/// A thin archive within something else has no directory, and must not name this machine's files.
fn open_thin(archive: Item, member: &gantry_container::Member, depth: usize) -> Result<MappedFile> {
    let path = member.thin_path(archive.file.path());
    if depth > 1 {
        bail!("a thin archive cannot be read from within another file");
    } else if path.metadata().is_ok_and(|metadata| !metadata.is_file()) {
        bail!("{} is not a regular file", path.display());
    }
    MappedFile::open(&path)
}
