//! Libraries that an image needs, and that have been renamed since it was linked.
//!
//! auditwheel copies `libomp.so.5` into a wheel as `libomp-1a2b3c4d.so.5`, and changes the
//! extension's needs to match. It cannot see the image inside the extension, whose loading would
//! then fail, or bring in a second libomp. A longer name does not fit in the image. So the need is
//! struck out, and the image's symbols are bound to the renamed library.

use std::ffi::CString;

use gantry_os::loader::{LoadedObject, SharedLibrary};
use object::LittleEndian as Little;
use object::elf::{self, Sym64};
use object::read::elf::Dyn;

use crate::image::{Sections, bound, offset};

/// Bytes to write at an offset in the image's file.
type Edit = (u64, Vec<u8>);

/// What an image wants of other libraries.
#[derive(Default)]
pub(crate) struct Needs {
    /// The name of each library, and the edits that strike it out.
    libraries: Vec<(Box<[u8]>, Vec<Edit>)>,
    /// The symbols that are left to the loader, with their offsets in the file.
    pub symbols: Vec<(u64, CString, Sym64<Little>)>,
}

impl Needs {
    /// The libraries, with no symbols yet.
    pub fn parse(bytes: &[u8], sections: &Sections) -> object::Result<Self> {
        let mut needs = Self::default();
        let Some((entries, strings)) = sections.dynamic(Little, bytes)? else { return Ok(needs) };
        let strings = sections.strings(Little, bytes, strings)?;
        for entry in entries.iter().filter(|entry| entry.d_tag(Little) == elf::DT_NEEDED) {
            let name = entry.string(Little, strings)?;
            // The empty name is the program's, which is always there.
            let mut edits = vec![(offset(bytes, &entry.d_val), vec![0; 8])];
            if let Some((mut files, _)) = sections.gnu_verneed(Little, bytes)? {
                while let Some((file, mut versions)) = files.next()? {
                    if file.file(Little, strings)? == name {
                        edits.push((offset(bytes, &file.vn_file), vec![0; 4]));
                        while let Some(version) = versions.next()? {
                            edits.push((offset(bytes, &version.vna_flags), WEAK.into()));
                        }
                    }
                }
            }
            needs.libraries.push((name.into(), edits));
        }
        Ok(needs)
    }

    /// What to change in a copy of the image. This takes the loader's lock.
    pub fn edits(&self) -> Vec<Edit> {
        let (loaded, mut edits) = (LoadedObject::all(), Vec::new());
        let mut renamed = Vec::new();
        for (name, strikes) in &self.libraries {
            if let Some(successor) = successor(name, &loaded).and_then(open) {
                edits.extend_from_slice(strikes);
                renamed.push(successor);
            }
        }
        for (place, name, symbol) in &self.symbols {
            let address = renamed.iter().find_map(|(object, library)| {
                library.symbol(name).filter(|it| object.range.contains(it))
            });
            edits.extend(address.map(|it| (*place, object::bytes_of(&bound(*symbol, it)).into())));
        }
        edits
    }
}

/// `VER_FLG_WEAK`: the program need not have the version.
const WEAK: [u8; 2] = 2_u16.to_le_bytes();

/// The renamed copy of `needed`: the one in this runtime's own wheel, or else any, unless the
/// library is here under its own name too.
fn successor<'l>(needed: &[u8], loaded: &'l [LoadedObject]) -> Option<&'l LoadedObject> {
    let needed = str::from_utf8(needed).ok()?;
    let stem = needed.split('.').next()?;
    let mut copies = loaded.iter().filter(|object| {
        let parts = object.name().split('.').next().and_then(|it| it.rsplit_once('-'));
        parts.is_some_and(|(name, hash)| {
            name == stem && hash.len() == 8 && hash.bytes().all(|it| it.is_ascii_hexdigit())
        })
    });
    let runtime = loaded.iter().find(|it| it.range.contains(&(open as *const () as usize)))?;
    let is_ours = |it: &&LoadedObject| it.path().parent() == runtime.path().parent();
    let has_original = loaded.iter().any(|object| object.name() == needed);
    copies.clone().find(is_ours).or_else(|| copies.next().filter(|_| !has_original))
}

fn open(object: &LoadedObject) -> Option<(&LoadedObject, SharedLibrary)> {
    // SAFETY: it is loaded already, so no constructor runs.
    Some((object, unsafe { SharedLibrary::open(&object.spelling) }.ok()?))
}
