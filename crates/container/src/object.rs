//! One view of ELF, COFF and bitcode files.

pub(crate) mod coff;
pub(crate) mod elf;
mod gpu;

use std::borrow::Cow;

use gantry_abi::entry::Table;
use gantry_diag::{Context, Result};
use gantry_formats::bitcode::{self, Bitcode};
use gantry_formats::symbol::Symbol;
use gantry_formats::{bundle, offload_binary};
use gantry_target::Target;
use object::elf::{FileHeader32, FileHeader64};
use object::{Endianness, pe};

use self::coff::{Coff, Flavor, Import};
use self::elf::Elf;
use crate::fault::{fault, slice};
use crate::image::{Carrier, Image};
use crate::sections::RELOCATABLE_FATBINS;
use crate::{FileKind, identify};

/// How clang starts the name of the variable that holds the device code of an `-flto` object.
const EMBEDDED_OBJECT: &[u8] = b"llvm.embedded.object";

/// The format of an [`Object`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Format {
    /// ELF, of either class and byte order.
    Elf,
    /// A COFF object, big or not, or an import stub.
    Coff,
    /// LLVM bitcode.
    Bitcode,
}

/// A file with symbols: an object, an import stub, or a linked ELF file.
#[derive(Debug)]
pub struct Object<'a> {
    bytes: &'a [u8],
    reader: Reader<'a>,
}

#[derive(Debug)]
enum Reader<'a> {
    Elf32(Elf<'a, FileHeader32<Endianness>>),
    Elf64(Elf<'a, FileHeader64<Endianness>>),
    Coff(Coff<'a, pe::ImageFileHeader>),
    BigCoff(Coff<'a, pe::AnonObjectHeaderBigobj>),
    Import(Import<'a>),
    Bitcode(Bitcode<'a>),
}

/// What the formats of machine code have in common.
trait Native<'a> {
    fn processor(&self) -> Option<&'static str>;
    fn symbols(&self) -> Result<Vec<Symbol<'a>>>;
    fn for_each_section(&self, visit: &mut dyn FnMut(Section<'a>) -> Result<()>) -> Result<()>;
}

enum View<'r, 'a> {
    Native(&'r dyn Native<'a>),
    Bitcode(&'r Bitcode<'a>),
}

/// A section whose place has not been checked: in a cubin some lie outside the file.
#[derive(Clone, Copy)]
struct Section<'a> {
    name: &'a [u8],
    offset: u64,
    size: u64,
    has_offload_binaries: bool,
    is_loaded: bool,
}

/// A run of offload binaries in an object.
#[derive(Debug)]
pub struct OffloadSection<'a> {
    /// The name of the section.
    pub name: &'a [u8],
    /// The binaries. Those of bitcode are a copy.
    pub bytes: Cow<'a, [u8]>,
    /// Where they are in the object.
    pub offset: u64,
    /// Whether the images are linked and registered, so that a link must leave them alone.
    pub is_linked: bool,
}

impl<'a> Object<'a> {
    /// Reads the headers.
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        let reader = match (bytes, Flavor::of(bytes)) {
            ([0x7F, b'E', b'L', b'F', 1, ..], _) => Reader::Elf32(Elf::parse(bytes)?),
            ([0x7F, b'E', b'L', b'F', ..], _) => Reader::Elf64(Elf::parse(bytes)?),
            (_, Some(Flavor::Plain)) => Reader::Coff(Coff::parse(bytes)?),
            (_, Some(Flavor::Big)) => Reader::BigCoff(Coff::parse(bytes)?),
            (_, Some(Flavor::Import)) => Reader::Import(Import::parse(bytes)?),
            _ if bitcode::is_bitcode(bytes) => Reader::Bitcode(Bitcode::parse(bytes)?),
            _ => return Err(fault(0, "not an ELF, COFF or bitcode file")),
        };
        Ok(Self { bytes, reader })
    }

    /// The file's format.
    pub fn format(&self) -> Format {
        match self.reader {
            Reader::Elf32(_) | Reader::Elf64(_) => Format::Elf,
            Reader::Coff(_) | Reader::BigCoff(_) | Reader::Import(_) => Format::Coff,
            Reader::Bitcode(_) => Format::Bitcode,
        }
    }

    /// The first field of the triple that the code is for, in one spelling for all formats.
    pub fn processor(&self) -> Option<&str> {
        match self.view() {
            View::Native(native) => native.processor(),
            View::Bitcode(bitcode) => match bitcode.triple().split('-').next()? {
                "" | "unknown" => None,
                "i486" | "i586" | "i686" => Some("i386"),
                "amd64" => Some("x86_64"),
                "arm64" => Some("aarch64"),
                "ppc64le" => Some("powerpc64le"),
                processor => Some(processor),
            },
        }
    }

    /// The version of LLVM that wrote bitcode: `22.1.8`.
    pub fn producer(&self) -> Option<&str> {
        match &self.reader {
            Reader::Bitcode(bitcode) => bitcode.producer(),
            _ => None,
        }
    }

    /// Whether this is bitcode that was compiled for ThinLTO.
    pub fn is_thin_lto(&self) -> Result<bool> {
        match &self.reader {
            Reader::Bitcode(bitcode) => Ok(bitcode.is_thin_lto()?),
            _ => Ok(false),
        }
    }

    /// The symbols that are not local, in the file's order.
    ///
    /// Of a shared library these are the dynamic symbols, less the definitions that only a
    /// versioned reference can reach. Of bitcode they are those that LTO wants resolutions for. An
    /// import stub gives the name that it imports, which it also defines with `__imp_` in front.
    pub fn symbols(&self) -> Result<Vec<Symbol<'a>>> {
        match self.view() {
            View::Native(native) => native.symbols(),
            View::Bitcode(bitcode) => Ok(bitcode.symbols()?),
        }
    }

    /// The name by which programs ask for this shared library.
    pub fn soname(&self) -> Option<&'a [u8]> {
        match &self.reader {
            Reader::Elf32(elf) => elf.soname(),
            Reader::Elf64(elf) => elf.soname(),
            _ => None,
        }
    }

    /// The contents of the first section called `name`. Bitcode has no sections yet.
    pub fn section(&self, name: &str) -> Result<Option<&'a [u8]>> {
        let sections = self.sections(|section| section.name == name.as_bytes())?;
        sections.first().map(|section| self.contents(section)).transpose()
    }

    /// The options that an object for Windows gives to its linker.
    pub fn coff_options(&self) -> Result<&'a [u8]> {
        match &self.reader {
            Reader::Bitcode(bitcode) => Ok(bitcode.coff_options()?),
            _ => Ok(self.section(".drectve")?.unwrap_or_default()),
        }
    }

    /// The libraries that an ELF object asks for with `#pragma comment(lib, ...)`.
    pub fn dependent_libraries(&self) -> Result<Vec<&'a [u8]>> {
        let names = match &self.reader {
            Reader::Bitcode(bitcode) => return Ok(bitcode.dependent_libraries()?),
            Reader::Elf32(elf) => elf.dependent_libraries()?,
            Reader::Elf64(elf) => elf.dependent_libraries()?,
            _ => &[],
        };
        Ok(names.split(|&byte| byte == 0).filter(|name| !name.is_empty()).collect())
    }

    /// Whether anything is placed in a section with one of these names.
    pub fn has_any_section(&self, names: &[&str]) -> Result<bool> {
        let is_named = |name: &[u8]| names.iter().any(|wanted| wanted.as_bytes() == name);
        let mut found = !self.sections(|section| is_named(section.name))?.is_empty();
        if let Reader::Bitcode(bitcode) = &self.reader {
            bitcode.for_each_section(|name| found |= is_named(name))?;
        }
        Ok(found)
    }

    /// The tables that hold entries of this object, and how many. For bitcode that is an upper
    /// bound, since it counts every variable that is placed in the table's section.
    pub fn entry_tables(&self) -> Result<Vec<(Table, usize)>> {
        let mut tables = Table::ALL.map(|table| (table, 0));
        let mut add = |table, count| {
            tables.iter_mut().filter(|slot| slot.0 == table).for_each(|slot| slot.1 += count);
        };
        match self.view() {
            View::Bitcode(bitcode) => bitcode.for_each_section(|name| {
                Table::of_section(name).into_iter().for_each(|table| add(table, 1));
            })?,
            View::Native(native) => native.for_each_section(&mut |section| {
                let Some(table) = Table::of_section(section.name) else { return Ok(()) };
                let (size, entry_size) = (self.contents(&section)?.len(), table.layout().size());
                if !size.is_multiple_of(entry_size) {
                    let message = format_args!("the last entry is less than {entry_size} bytes");
                    let offset = (size - size % entry_size) as u64;
                    return Err(fault(offset, message).at(table.section()));
                }
                add(table, size / entry_size);
                Ok(())
            })?,
        }
        Ok(tables.into_iter().filter(|&(_, count)| count > 0).collect())
    }

    /// The device symbols that an ELF object's entries name, as its relocations tell. This holds
    /// even if `objcopy` or `strip` has taken away the entries' own symbols.
    pub fn entry_names(&self) -> Result<Vec<&'a [u8]>> {
        match &self.reader {
            Reader::Elf64(elf) => elf.entry_names(),
            _ => Ok(Vec::new()),
        }
    }

    /// The device code that this object carries for the link to finish. Code that is already
    /// linked, and that the file registers by itself, is not included.
    pub fn images(&self) -> Result<Vec<Image<'a>>> {
        let mut images = Vec::new();
        if identify(self.bytes) != FileKind::Object {
            return Ok(images);
        }
        if let Reader::Bitcode(bitcode) = &self.reader {
            for section in self.offload_sections()?.into_iter().filter(|each| !each.is_linked) {
                let carrier = Carrier::section(section.name, section.bytes, section.offset);
                images.extend(carrier.offload_binaries()?);
            }
            for data in bitcode.section_data(RELOCATABLE_FATBINS).context(RELOCATABLE_FATBINS)? {
                let name = RELOCATABLE_FATBINS.as_bytes();
                images.extend(Carrier::section(name, data.bytes.into(), data.offset).fatbins()?);
            }
        }
        let has_images = |section: &Section| {
            section.has_offload_binaries && !section.is_loaded
                || section.name == RELOCATABLE_FATBINS.as_bytes()
                || bundle::section_id(section.name).is_some()
        };
        for section in self.sections(has_images)? {
            let bytes = self.contents(&section)?.into();
            let carrier = Carrier::section(section.name, bytes, section.offset);
            images.extend(match bundle::section_id(section.name) {
                Some(id) => carrier.bundle_entry(id)?,
                None if section.has_offload_binaries => carrier.offload_binaries()?,
                None => carrier.fatbins()?,
            });
        }
        Ok(images)
    }

    /// All the offload binaries in the file, linked or not, as they are stored.
    pub fn offload_sections(&self) -> Result<Vec<OffloadSection<'a>>> {
        let Reader::Bitcode(bitcode) = &self.reader else {
            let read = |section: &Section<'a>| {
                let Section { name, offset, is_loaded: is_linked, .. } = *section;
                Ok(OffloadSection {
                    name,
                    bytes: self.contents(section)?.into(),
                    offset,
                    is_linked,
                })
            };
            return self
                .sections(|section| section.has_offload_binaries)?
                .iter()
                .map(read)
                .collect();
        };
        let variables = bitcode.section_data(offload_binary::SECTION)?;
        let sections = variables.into_iter().map(|data| OffloadSection {
            name: offload_binary::SECTION.as_bytes(),
            bytes: data.bytes.into(),
            offset: data.offset,
            is_linked: !data.variable.starts_with(EMBEDDED_OBJECT),
        });
        Ok(sections.collect())
    }

    /// The file as an image, if it is itself GPU code: a cubin, a relocatable AMDGPU code object,
    /// or bitcode for a GPU or for SPIR-V.
    pub fn as_device_image(&self) -> Result<Option<Image<'a>>> {
        if self.processor() == Some("amdgcn") && identify(self.bytes) != FileKind::Object {
            return Ok(None);
        }
        Ok(self.gpu()?.map(|target| Carrier::file(self.bytes).whole(target)))
    }

    /// The GPU that the file's own code is for, linked or not.
    pub(crate) fn gpu(&self) -> Result<Option<Target>> {
        match &self.reader {
            Reader::Elf64(elf) => gpu::target_of_elf(elf.header()),
            Reader::Bitcode(bitcode) => gpu::target_of_bitcode(bitcode),
            _ => Ok(None),
        }
    }

    fn view(&self) -> View<'_, 'a> {
        match &self.reader {
            Reader::Elf32(elf) => View::Native(elf),
            Reader::Elf64(elf) => View::Native(elf),
            Reader::Coff(coff) => View::Native(coff),
            Reader::BigCoff(coff) => View::Native(coff),
            Reader::Import(import) => View::Native(import),
            Reader::Bitcode(bitcode) => View::Bitcode(bitcode),
        }
    }

    fn sections(&self, is_wanted: impl Fn(&Section<'a>) -> bool) -> Result<Vec<Section<'a>>> {
        let mut wanted = Vec::new();
        if let View::Native(native) = self.view() {
            native.for_each_section(&mut |section| {
                wanted.extend(Some(section).filter(&is_wanted));
                Ok(())
            })?;
        }
        Ok(wanted)
    }

    fn contents(&self, section: &Section<'a>) -> Result<&'a [u8]> {
        let what = format_args!("section {}", section.name.escape_ascii());
        slice(self.bytes, section.offset, section.size, what)
    }
}
