//! Taking a mapped file apart into units.

use std::borrow::Cow;
use std::path::Path;

use gantry_container::sections::{BUNDLES, FATBINS, LINKED_OPENMP};
use gantry_container::{Archive, FileKind, MappedFile, Member, Object, bare_images, identify};
use gantry_diag::{Context, Errors, Result};
use gantry_formats::bundle::{self, EntryId};

use super::find::is_pipe;
use super::{File, FileId, FileRole, Inputs, Name, Store, Unit, UnitId};

/// Sections of linked device code, which registers itself but still needs its runtime.
const FINISHED_CODE: [&str; 3] = [FATBINS, BUNDLES, LINKED_OPENMP];

impl Store {
    pub(super) fn open(&self, path: &Path) -> Result<MappedFile> {
        if let Some(bytes) = self.drained.borrow().get(path) {
            return Ok(MappedFile::already_read(path, bytes.clone()));
        }
        let file = MappedFile::open(path)?;
        if !file.is_mapped() && is_pipe(path) {
            self.drained.borrow_mut().insert(path.into(), file.bytes().into());
        }
        Ok(file)
    }

    pub(super) fn is_drained(&self, path: &Path) -> bool {
        self.drained.borrow().contains_key(path)
    }

    pub(super) fn keep(&self, file: MappedFile) -> &MappedFile {
        self.files.alloc(file)
    }

    pub(crate) fn keep_bytes(&self, bytes: Vec<u8>) -> &[u8] {
        self.made.alloc(bytes)
    }
}

impl<'a> Inputs<'a> {
    /// Adds a file and its units.
    pub(super) fn add(
        &mut self,
        file: &'a MappedFile,
        position: usize,
        store: &'a Store,
    ) -> Result<FileId> {
        let (path, bytes) = (file.path(), file.bytes());
        let (id, first_unit) = (FileId(self.files.len()), self.units.len());
        let whole = Unit {
            file: id,
            member: None,
            path,
            bytes,
            host: None,
            images: Vec::new(),
            eager: false,
        };
        let (kind, is_readable) = match identify(bytes) {
            FileKind::Archive => (FileRole::Archive, self.add_members(&whole, store)),
            FileKind::SharedLibrary => {
                (FileRole::SharedLibrary, self.add_unit(whole, store).context(path.display()))
            }
            _ => (FileRole::Object, self.add_unit(whole, store).context(path.display())),
        };
        let (units, is_readable) =
            (first_unit..self.units.len(), is_readable? && !store.is_drained(path));
        self.files.push(File {
            path,
            shown: path,
            kind,
            units,
            position,
            spans: Vec::new(),
            is_indexed: kind != FileRole::Archive || Archive::parse(bytes)?.has_index(),
            is_readable,
            stand_in: None,
        });
        Ok(id)
    }

    /// Adds the members of an archive, and tells whether a host linker can read them all.
    fn add_members(&mut self, archive: &Unit<'a>, store: &'a Store) -> Result<bool> {
        let (mut errors, mut all_readable) = (Errors::default(), true);
        for member in Archive::parse(archive.bytes).context(archive.path.display())?.members() {
            let Some(member) = errors.keep(member.context(archive.path.display())) else { break };
            let name = Name { file: archive.path, member: Some(member.name) };
            let Some(unit) = locate(member, archive, store).context(name)? else { continue };
            all_readable &= errors.keep(self.add_unit(unit, store).context(name)) == Some(true);
        }
        errors.finish().map(|()| all_readable)
    }

    /// Fills in the two sides of `unit` from its bytes, and adds it unless it has neither. Tells
    /// whether a host linker can read those bytes.
    fn add_unit(&mut self, mut unit: Unit<'a>, store: &'a Store) -> Result<bool> {
        match identify(unit.bytes) {
            FileKind::Object => {
                let object = Object::parse(unit.bytes)?;
                match object.as_device_image()? {
                    Some(image) => unit.images.push(image),
                    None => {
                        unit.images = object.images()?;
                        self.offload =
                            self.offload || !unit.images.is_empty() || needs_runtime(&object)?;
                        unit.host = Some(object);
                    }
                }
            }
            FileKind::SharedLibrary | FileKind::ImportStub => {
                unit.host = Some(Object::parse(unit.bytes)?)
            }
            FileKind::OffloadBinary | FileKind::Bundle | FileKind::Fatbin => {
                unit.images = bare_images(unit.bytes)?;
            }
            // Linkers pass over these in an archive, and have their own words for them elsewhere.
            FileKind::Archive | FileKind::Executable | FileKind::Unknown => return Ok(true),
        }
        let mut is_readable = unit.host.is_some();
        if let Some(&bytes) = self.rewritten.get(&UnitId(self.units.len())) {
            let object = Object::parse(bytes)?;
            (unit.bytes, unit.images, is_readable) = (bytes, object.images()?, false);
            unit.host = Some(object);
        }
        if let Some(bytes) = host_entry(unit.bytes, store)? {
            (unit.bytes, unit.host) =
                (bytes, Some(Object::parse(bytes).context("the host entry")?));
        }
        self.offload |= !unit.images.is_empty();
        self.units.push(unit);
        Ok(is_readable)
    }
}

/// The unit of a member, not yet read. GNU ld opens a thin member only to take it, so one that has
/// been deleted is for the linker to miss.
fn locate<'a>(
    member: Member<'a>,
    archive: &Unit<'a>,
    store: &'a Store,
) -> Result<Option<Unit<'a>>> {
    let unit = |path, name, bytes| Unit {
        member: Some(name),
        path,
        bytes,
        host: None,
        images: Vec::new(),
        ..*archive
    };
    if let Some(bytes) = member.data {
        return Ok(Some(unit(archive.path, member.name, bytes)));
    }
    let path = member.thin_path(archive.path);
    if !path.is_file() {
        return Ok(None);
    }
    let file = store.keep(MappedFile::open(&path)?);
    let Some(header) = member.inner_header else {
        return Ok(Some(unit(file.path(), member.name, file.bytes())));
    };
    let inner = Archive::parse(file.bytes())?.member_at(header)?;
    Ok(inner.data.map(|bytes| unit(file.path(), inner.name, bytes)))
}

/// The host's half of a bundle that is a file of its own. Clang's old driver makes those with
/// `-flto`, since bitcode has no sections to hold the device's half.
fn host_entry<'a>(bytes: &'a [u8], store: &'a Store) -> Result<Option<&'a [u8]>> {
    if !bundle::is_bundle(bytes) {
        return Ok(None);
    }
    let Some(stored) = bundle::split(bytes)?.into_iter().next() else { return Ok(None) };
    let bytes = match stored.unpack()? {
        Cow::Borrowed(bytes) => bytes,
        Cow::Owned(bytes) => store.keep_bytes(bytes),
    };
    let is_host = |entry: &bundle::Entry| {
        EntryId::parse(entry.id).is_some_and(|id| id.kind.model().is_none())
            && identify(entry.bytes) == FileKind::Object
    };
    Ok(bundle::read(bytes)?.into_iter().find(is_host).map(|entry| entry.bytes))
}

fn needs_runtime(object: &Object) -> Result<bool> {
    Ok(object.has_any_section(&FINISHED_CODE)? || !object.entry_tables()?.is_empty())
}
