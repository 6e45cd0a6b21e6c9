//! What each unit defines, needs and registers, on the host and on each device.

use std::cmp::Reverse;
use std::ops::Index;
use std::sync::OnceLock;

use foldhash::{HashMap, HashSet};
use gantry_abi::entry::{SYMBOL_PREFIX, Table};
use gantry_container::{Code, Definition, Image, Object, Origin, Symbol, in_parallel};
use gantry_diag::{Context, Errors, Result};
use gantry_target::{Model, Models, Target};

use crate::inputs::{Inputs, Name, UnitId};
use crate::register::Hook;

/// Fewer are read before another thread has started.
const UNITS_PER_THREAD: usize = 128;

/// The contents of every unit of a link.
pub(crate) struct Catalog<'a> {
    units: Vec<Contents<'a>>,
}

pub(crate) struct Contents<'a> {
    pub symbols: Vec<Symbol<'a>>,
    pub code: Vec<DeviceCode<'a>>,
    /// The tables that the unit has entries in, and how many.
    pub tables: Vec<(Table, usize)>,
    /// The device symbols that those entries name.
    pub entries: Vec<&'a [u8]>,
    /// Whether it has `requires unified_shared_memory`.
    pub shares_memory: bool,
    /// Objects from nvcc and clang's old driver have no entries. Their own constructors register
    /// their kernels, through these symbols, which the link step defines.
    pub hooks: Vec<(Hook, &'a [u8])>,
}

/// One image of a unit. Most are for targets that are not linked, so each is read on demand.
pub(crate) struct DeviceCode<'a> {
    pub unit: UnitId,
    pub image: &'a Image<'a>,
    name: Name<'a>,
    host: Option<&'a Object<'a>>,
    symbols: OnceLock<Result<Vec<Symbol<'a>>>>,
}

impl<'a> Catalog<'a> {
    pub fn new(inputs: &'a Inputs<'a>) -> Result<Self> {
        let ids: Vec<_> = inputs.ids().collect();
        let read = |&id: &UnitId| Contents::read(inputs, id).context(inputs.name(id));
        let results = in_parallel(&ids, ids.len().div_ceil(UNITS_PER_THREAD), read);
        let mut errors = Errors::default();
        let units = results.into_iter().filter_map(|result| errors.keep(result)).collect();
        errors.finish().map(|()| Self { units })
    }

    pub fn iter(&self) -> impl Iterator<Item = &Contents<'a>> + Clone {
        self.units.iter()
    }

    /// Whether any of `units` defines the host symbol `name`.
    pub fn defines(&self, units: impl IntoIterator<Item = UnitId>, name: &str) -> bool {
        let mut symbols = units.into_iter().flat_map(|unit| &self[unit].symbols);
        symbols.any(|symbol| symbol.name == name.as_bytes() && is_defined(symbol))
    }
}

impl<'a> Index<UnitId> for Catalog<'a> {
    type Output = Contents<'a>;

    fn index(&self, id: UnitId) -> &Contents<'a> {
        &self.units[id.0]
    }
}

impl<'a> Contents<'a> {
    fn read(inputs: &'a Inputs<'a>, id: UnitId) -> Result<Self> {
        let (unit, name) = (&inputs[id], inputs.name(id));
        let code = unit.images.iter().map(|image| DeviceCode {
            unit: id,
            image,
            name,
            host: unit.host.as_ref(),
            symbols: OnceLock::new(),
        });
        let symbols = unit.host.as_ref().map_or(Ok(Vec::new()), Object::symbols)?;
        let mut contents = Self {
            symbols,
            code: code.collect(),
            tables: Vec::new(),
            entries: Vec::new(),
            shares_memory: false,
            hooks: Vec::new(),
        };
        if let Some(object) = unit.host.as_ref().filter(|_| !inputs.is_shared(id)) {
            contents.tables = object.entry_tables()?;
            contents.read_entries(object)?;
        }
        if unit.images.iter().any(|image| image.origin != Origin::OffloadBinary) {
            contents.hooks = contents
                .symbols
                .iter()
                .filter_map(|it| Some((Hook::of(it.name)?, it.name)))
                .collect();
        }
        Ok(contents)
    }

    /// Each entry has a symbol that is named after it, unless the object has been localised or
    /// stripped, as libraries are before they ship.
    fn read_entries(&mut self, object: &Object<'a>) -> Result<()> {
        let count: usize = self.tables.iter().map(|&(_, count)| count).sum();
        let named = self.symbols.iter().map(|it| it.name.strip_prefix(SYMBOL_PREFIX.as_bytes()));
        let mut names: Vec<_> = named.flatten().take(count).collect();
        if names.len() < count {
            let mut seen: HashSet<_> = names.iter().copied().collect();
            names.extend(object.entry_names()?.into_iter().filter(|name| seen.insert(name)));
        }
        // OpenMP's `requires` has an entry too, which names no symbol. Only one clause gets it.
        let all = names.len();
        names.retain(|name| !name.is_empty() && !name.starts_with(b".requires"));
        (self.shares_memory, self.entries) = (names.len() < all, names);
        Ok(())
    }

    pub fn models(&self) -> Models {
        self.code.iter().filter_map(|code| code.image.model).collect()
    }

    /// Whether the host will register kernels or variables of this unit.
    pub fn registers(&self) -> bool {
        !self.entries.is_empty() || !self.hooks.is_empty()
    }

    /// The entries that `model` registers. A name does not tell its model, so where a unit has
    /// several, a name is of those whose code defines it.
    pub fn entries_of(&self, model: Model) -> Result<Vec<&'a [u8]>> {
        if self.models().iter().all(|only| only == model) {
            return Ok(self.entries.clone());
        }
        let mut defined = HashSet::default();
        for code in self.code.iter().filter(|code| code.image.model == Some(model)) {
            defined.extend(code.definitions()?.map(|symbol| symbol.name));
        }
        Ok(self.entries.iter().copied().filter(|name| defined.contains(name)).collect())
    }

    /// The unit's best code for `target`, among that which is `usable`.
    ///
    /// An object has several images of one source, of which one must be chosen. But one made by
    /// `ld -r` has those of several sources, and then one of each.
    pub fn code_for(
        &self,
        target: &Target,
        usable: impl Fn(&DeviceCode) -> bool,
    ) -> Result<Vec<&DeviceCode<'a>>> {
        let mut candidates: Vec<_> =
            self.code.iter().filter(|code| code.serves(target) && usable(code)).collect();
        candidates.sort_by_key(|code| code.preference());
        let mut chosen: Vec<&DeviceCode> = Vec::new();
        let mut fatbins = HashSet::default();
        // Whether each definition is strong, in as many of the chosen as have had to be read.
        let (mut known, mut read) = (HashMap::default(), 0);
        for code in candidates {
            let is_another_source = match (code.image.origin, chosen.first()) {
                (Origin::Fatbin { offset }, _) => fatbins.insert(offset),
                (_, Some(best)) if best.preference() != code.preference() => {
                    for other in &chosen[std::mem::replace(&mut read, chosen.len())..] {
                        known.extend(other.definitions()?.map(|it| (it.name, is_strong(it))));
                    }
                    code.adds_to(&known)?
                }
                _ => true,
            };
            chosen.extend(is_another_source.then_some(code));
        }
        Ok(chosen)
    }
}

impl<'a> DeviceCode<'a> {
    pub fn serves(&self, target: &Target) -> bool {
        self.image.target.serves(self.image.code.form(), target)
    }

    /// Orders code that serves one target, the best first: code that needs no compiling, then the
    /// nearest architecture.
    pub fn preference(&self) -> impl Ord + use<'a> {
        let code = self.image.code;
        (code == Code::NvidiaLtoIr, code == Code::Ptx, Reverse(&self.image.target.arch))
    }

    pub fn bytes(&self) -> Result<&'a [u8]> {
        self.image.bytes().context(self.name)
    }

    /// Whether [`Self::symbols`] tells what the code has.
    pub fn is_readable(&self) -> bool {
        matches!(self.image.code, Code::Elf | Code::Bitcode | Code::Ptx | Code::Spirv)
    }

    pub fn symbols(&self) -> Result<&[Symbol<'a>]> {
        let read = || {
            let bytes = self.bytes()?;
            let symbols = match self.image.code {
                Code::Elf | Code::Bitcode => {
                    Object::parse(bytes).and_then(|object| object.symbols())
                }
                Code::Ptx => Ok(gantry_formats::ptx::symbols(bytes)),
                Code::Spirv => crate::spirv::symbols(bytes, self.host),
                _ => Ok(Vec::new()),
            };
            symbols.with_context(|| self.place())
        };
        self.symbols.get_or_init(read).as_deref().map_err(Clone::clone)
    }

    pub fn definitions(&self) -> Result<impl Iterator<Item = &Symbol<'a>>> {
        Ok(self.symbols()?.iter().filter(|symbol| is_defined(symbol)))
    }

    /// The symbols that some other code must define.
    pub fn needs(&self) -> Result<impl Iterator<Item = &'a [u8]>> {
        Ok(self.symbols()?.iter().filter(|symbol| is_needed(symbol)).map(|symbol| symbol.name))
    }

    /// Where the image is, for an error about its contents.
    pub fn place(&self) -> String {
        format!("{}: the {} image at offset {:#x}", self.name, self.image.target, self.image.offset)
    }

    /// Whether this defines something that is not `known`, and repeats no strong definition.
    fn adds_to(&self, known: &HashMap<&[u8], bool>) -> Result<bool> {
        let clashes =
            self.definitions()?.any(|it| is_strong(it) && known.get(it.name) == Some(&true));
        Ok(!clashes && self.definitions()?.any(|symbol| !known.contains_key(symbol.name)))
    }
}

pub(crate) fn is_defined(symbol: &Symbol) -> bool {
    symbol.definition != Definition::Undefined
}

pub(crate) fn is_needed(symbol: &Symbol) -> bool {
    symbol.definition == Definition::Undefined && !symbol.weak
}

/// Whether the symbol is a definition that no other may repeat.
pub(crate) fn is_strong(symbol: &Symbol) -> bool {
    symbol.definition == Definition::Defined && !symbol.weak
}
