//! ELF files.

use std::collections::HashSet;

use gantry_abi::entry::Table;
use gantry_diag::Result;
use gantry_formats::offload_binary;
use gantry_formats::symbol::{Definition, Symbol, SymbolKind};
use object::read::elf::{Dyn, FileHeader, Rela, SectionHeader, SectionTable, Sym};
use object::{Endianness, SectionIndex, elf};

use super::{Native, Section};
use crate::fault::{At, fault, slice};

pub const SHT_LLVM_OFFLOADING: elf::SectionType = elf::SectionType(0x6FFF_4C0B);

/// Linkers copy sections out of an object, so its file offsets need no more alignment than this.
pub const MAX_FILE_ALIGNMENT: u64 = 4096;

/// The type of the variables in a relocatable cubin.
const STT_CUDA_OBJECT: elf::SymbolType = elf::SymbolType(13);

/// The machine of the ELF file that Intel's runtime wants around SPIR-V.
const EM_INTELGT: elf::Machine = elf::Machine(205);

#[derive(Debug)]
pub struct Elf<'a, Header: FileHeader<Endian = Endianness>> {
    bytes: &'a [u8],
    header: &'a Header,
    endian: Endianness,
    sections: SectionTable<'a, Header>,
}

impl<'a, Header: FileHeader<Endian = Endianness>> Elf<'a, Header> {
    pub fn parse(bytes: &'a [u8]) -> Result<Self> {
        slice(bytes, 0, size_of::<Header>() as u64, "the ELF header")?;
        let header = Header::parse(bytes).at(0)?;
        let endian = header.endian().at(0)?;
        // One table or the other ends the file, so these checks notice any truncation.
        let table = header.e_shoff(endian).into();
        let size = u64::from(header.e_shnum(endian)) * size_of::<Header::SectionHeader>() as u64;
        slice(bytes, table, size, "the table of sections")?;
        header.program_headers(endian, bytes).at(header.e_phoff(endian).into())?;
        Ok(Self { bytes, header, endian, sections: header.sections(endian, bytes).at(table)? })
    }

    pub fn header(&self) -> &'a Header {
        self.header
    }

    pub fn soname(&self) -> Option<&'a [u8]> {
        let (entries, link) = self.sections.dynamic(self.endian, self.bytes).ok()??;
        let strings = self.sections.strings(self.endian, self.bytes, link).ok()?;
        let entry = entries.iter().find(|entry| entry.d_tag(self.endian) == elf::DT_SONAME)?;
        entry.string(self.endian, strings).ok()
    }

    /// The names of the libraries that the object asks for, each with a NUL after it.
    pub fn dependent_libraries(&self) -> Result<&'a [u8]> {
        let is_list = |it: &&Header::SectionHeader| {
            it.sh_type(self.endian) == elf::SHT_LLVM_DEPENDENT_LIBRARIES
        };
        let Some(header) = self.sections.iter().find(is_list) else { return Ok(&[]) };
        header.data(self.endian, self.bytes).at(self.offset_of(header))
    }

    pub fn entry_names(&self) -> Result<Vec<&'a [u8]>> {
        let Self { bytes, endian, sections, .. } = *self;
        let mut names = Vec::new();
        for header in sections.iter() {
            let at = self.offset_of(header);
            let Some((relocations, link)) = header.rela(endian, bytes).at(at)? else { continue };
            let target = sections.section(header.info_link(endian)).at(at)?;
            let table = Table::of_section(sections.section_name(endian, target).at(at)?);
            let Some(layout) = table.map(Table::layout) else { continue };
            let symbols = sections.symbol_table_by_index(endian, bytes, link).at(at)?;
            let is_of_name = |relocation: &&Header::Rela| {
                let offset: u64 = relocation.r_offset(endian).into();
                offset % layout.size() as u64 == u64::from(layout.fields().name.offset)
            };
            for relocation in relocations.iter().filter(is_of_name) {
                let name = || {
                    let index = relocation.symbol(endian, false)?;
                    let symbol = symbols.symbol(index).ok()?;
                    let place = symbols.symbol_section(endian, symbol, index).ok()??;
                    let strings = sections.section(place).ok()?.data(endian, bytes).ok()?;
                    let value: u64 = symbol.st_value(endian).into();
                    let start = value.checked_add_signed(relocation.r_addend(endian).into())?;
                    strings.get(usize::try_from(start).ok()?..)?.split(|&byte| byte == 0).next()
                };
                let no_name = || fault(self.offset_of(relocation), "an entry's name is no string");
                names.push(name().ok_or_else(no_name)?);
            }
        }
        Ok(names)
    }

    /// Where `part`, which is borrowed from the file, lies in it.
    fn offset_of<T>(&self, part: &T) -> u64 {
        (std::ptr::from_ref(part).addr() - self.bytes.as_ptr().addr()) as u64
    }

    /// The sections of which the linker keeps one copy among all the files.
    fn comdat_sections(&self) -> Result<HashSet<SectionIndex>> {
        let mut sections = HashSet::new();
        for header in self.sections.iter() {
            let group = header.group(self.endian, self.bytes).at(self.offset_of(header))?;
            if let Some((_, members)) = group.filter(|group| group.0.contains(elf::GRP_COMDAT)) {
                sections
                    .extend(members.iter().map(|at| SectionIndex(at.get(self.endian) as usize)));
            }
        }
        Ok(sections)
    }

    fn kind(&self, symbol: &Header::Sym, section: Option<&Header::SectionHeader>) -> SymbolKind {
        // The host writes a cubin's `__constant__` variables, though their section is read-only.
        // `.data.rel.ro` is writable only while the loader relocates it.
        let is_constant = |section: &Header::SectionHeader| {
            let name = || self.sections.section_name(self.endian, section).unwrap_or_default();
            match section.sh_flags(self.endian).contains(elf::SHF_WRITE) {
                true => name().starts_with(b".data.rel.ro"),
                false => self.header.e_machine(self.endian) != elf::EM_CUDA,
            }
        };
        match symbol.st_type() {
            elf::STT_FUNC | elf::STT_GNU_IFUNC => SymbolKind::Function,
            elf::STT_OBJECT if section.is_some_and(is_constant) => SymbolKind::Constant,
            elf::STT_OBJECT | elf::STT_TLS | elf::STT_COMMON | STT_CUDA_OBJECT => {
                SymbolKind::Variable
            }
            _ => SymbolKind::Other,
        }
    }
}

impl<'a, Header: FileHeader<Endian = Endianness>> Native<'a> for Elf<'a, Header> {
    fn processor(&self) -> Option<&'static str> {
        Some(match (self.header.e_machine(self.endian), self.header.is_type_64()) {
            (elf::EM_X86_64, _) => "x86_64",
            (elf::EM_386, _) => "i386",
            (elf::EM_AARCH64, _) => "aarch64",
            (elf::EM_ARM, _) => "arm",
            (elf::EM_PPC64, _) if self.header.is_little_endian() => "powerpc64le",
            (elf::EM_PPC64, _) => "powerpc64",
            (elf::EM_RISCV, true) => "riscv64",
            (elf::EM_S390, true) => "s390x",
            (elf::EM_LOONGARCH, true) => "loongarch64",
            (elf::EM_CUDA, true) => "nvptx64",
            (elf::EM_AMDGPU, true) => "amdgcn",
            (EM_INTELGT, true) => "spirv64",
            _ => return None,
        })
    }

    fn symbols(&self) -> Result<Vec<Symbol<'a>>> {
        let Self { bytes, header, endian, sections } = self;
        let (endian, table_offset) = (*endian, header.e_shoff(*endian).into());
        let is_shared = header.e_type(endian) == elf::ET_DYN;
        let table_type = if is_shared { elf::SHT_DYNSYM } else { elf::SHT_SYMTAB };
        let table = sections.symbols(endian, *bytes, table_type).at(table_offset)?;
        let versions = match is_shared {
            true => sections.gnu_versym(endian, *bytes).at(table_offset)?.map_or(&[][..], |v| v.0),
            false => &[],
        };

        // Nearly every symbol in a COMDAT is also weak, so the groups are seldom read.
        let mut comdats = None;
        let globals = || table.enumerate().filter(|(_, raw)| !raw.is_local());
        let mut symbols = Vec::with_capacity(globals().count());
        for (index, raw) in globals() {
            let offset = self.offset_of(raw);
            let definition = match raw.st_shndx(endian) {
                elf::SHN_UNDEF => Definition::Undefined,
                elf::SHN_COMMON => Definition::Common,
                _ => Definition::Defined,
            };
            let version = versions.get(index.0).map(|version| version.0.get(endian));
            if definition == Definition::Defined
                && version.is_some_and(|version| version.is_hidden() || version.is_local())
            {
                continue;
            }

            let place = table.symbol_section(endian, raw, index).at(offset)?;
            let section = place.map(|place| sections.section(place)).transpose().at(offset)?;
            let mut weak = matches!(raw.st_bind(), elf::STB_WEAK | elf::STB_GNU_UNIQUE);
            if !weak && section.is_some_and(|it| it.sh_flags(endian).contains(elf::SHF_GROUP)) {
                let known = comdats.take().map_or_else(|| self.comdat_sections(), Ok)?;
                weak = place.is_some_and(|place| known.contains(&place));
                comdats = Some(known);
            }
            symbols.push(Symbol {
                name: without_default_version(table.symbol_name(endian, raw).at(offset)?),
                definition,
                weak,
                hidden: matches!(raw.st_visibility(), elf::STV_HIDDEN | elf::STV_INTERNAL),
                kind: self.kind(raw, section),
            });
        }
        Ok(symbols)
    }

    fn for_each_section(&self, visit: &mut dyn FnMut(Section<'a>) -> Result<()>) -> Result<()> {
        for header in self.sections.iter().skip(1) {
            let name = self.sections.section_name(self.endian, header).at(self.offset_of(header))?;
            let (offset, size) = header.file_range(self.endian).unwrap_or_default();
            visit(Section {
                name,
                offset,
                size,
                // GNU's assembler and objcopy can give the name, but not the type.
                has_offload_binaries: header.sh_type(self.endian) == SHT_LLVM_OFFLOADING
                    || name == offload_binary::SECTION.as_bytes(),
                is_loaded: header.sh_flags(self.endian).contains(elf::SHF_ALLOC),
            })?;
        }
        Ok(())
    }
}

/// `name@@VERSION` also defines `name`. With one `@` it is a different symbol.
fn without_default_version(name: &[u8]) -> &[u8] {
    match memchr::memchr(b'@', name) {
        Some(at) if name[at..].starts_with(b"@@") => &name[..at],
        _ => name,
    }
}
