//! What the runtime reads from a CPU image itself. `dlsym` would take the loader's lock, and would
//! find the host's symbols too.

use std::ffi::CString;
use std::ops::Range;

use foldhash::HashMap;
use gantry_hal::Import;
use object::LittleEndian as Little;
use object::elf::{self, FileHeader64, Sym64};
use object::read::elf::{FileHeader, SectionHeader, SectionTable, Sym};

use crate::renamed::Needs;

pub(crate) type Sections<'a> = SectionTable<'a, FileHeader64<Little>>;

/// An image's tables. Addresses are the file's. They are copies, since its library may be closed
/// before it has started.
#[derive(Default)]
pub(crate) struct Image {
    /// The address and the size of each.
    pub exports: HashMap<Box<[u8]>, (usize, usize)>,
    pub code: Vec<Range<usize>>,
    /// The words in which the loader puts the addresses of other libraries' functions.
    pub offset_tables: Vec<Range<usize>>,
    /// Symbols to write over those at these offsets in the file.
    pub bindings: Vec<(u64, Sym64<Little>)>,
    pub needs: Needs,
}

impl Image {
    pub fn parse(bytes: &[u8], imports: &[Import]) -> object::Result<Self> {
        let sections = FileHeader64::<Little>::parse(bytes)?.sections(Little, bytes)?;
        let mut image = Self { needs: Needs::parse(bytes, &sections)?, ..Self::default() };
        for section in sections.iter() {
            let start = section.sh_addr(Little) as usize;
            let range = start..start.saturating_add(section.sh_size(Little) as usize);
            if section.sh_flags(Little).contains(elf::SHF_EXECINSTR) {
                image.code.push(range);
            } else if matches!(sections.section_name(Little, section)?, b".got" | b".got.plt") {
                image.offset_tables.push(range);
            }
        }

        let symbols = sections.symbols(Little, bytes, elf::SHT_DYNSYM)?;
        for symbol in symbols.iter() {
            let name = symbols.symbol_name(Little, symbol)?;
            if !symbol.is_undefined(Little) {
                let (address, size) = (symbol.st_value(Little), symbol.st_size(Little));
                image.exports.insert(name.into(), (address as usize, size as usize));
            } else if let Some(import) = imports.iter().find(|it| it.name.as_bytes() == name) {
                image.bindings.push((offset(bytes, symbol), bound(*symbol, import.address)));
            } else {
                let name = CString::new(name).unwrap_or_default();
                image.needs.symbols.push((offset(bytes, symbol), name, *symbol));
            }
        }
        Ok(image)
    }
}

/// Where `field` is within `bytes`.
pub(crate) fn offset<T>(bytes: &[u8], field: &T) -> u64 {
    (std::ptr::from_ref(field).addr() - bytes.as_ptr().addr()) as u64
}

/// `symbol` as a hidden, absolute definition, which the loader uses without any search.
pub(crate) fn bound(mut symbol: Sym64<Little>, address: usize) -> Sym64<Little> {
    symbol.st_other = elf::STV_HIDDEN.into();
    symbol.st_shndx.set(Little, elf::SHN_ABS);
    symbol.st_value.set(Little, address as u64);
    symbol
}
