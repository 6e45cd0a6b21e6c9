//! A library on one device.

use std::ffi::CStr;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Release};

use gantry_hal::{Address, Command, Direction, Error, Module, Placement, Result};
use gantry_os::Lock;

use crate::{Device, Entry, EntryKind, Library, Origin};

const WORD: usize = size_of::<usize>();

/// One device's copy of a library's best image. Its last owner unloads it, and must hold no lock.
pub struct Instance {
    /// Whose image it is.
    pub library: Arc<Library>,
    pub(crate) module: Arc<dyn Module>,
    pub(crate) size: usize,
    /// One more than the entries that it has resolved; zero until it is ready to run.
    progress: AtomicUsize,
    /// Locked only under a lock that `fork` takes.
    symbols: Lock<Symbols>,
}

/// A variable that both the host and a device have.
#[derive(Debug, Clone, Copy)]
pub struct Variable {
    /// Its symbol.
    pub name: &'static CStr,
    /// Where the host has it.
    pub host: usize,
    /// Where the device has it.
    pub device: Address,
    /// Its size in bytes.
    pub size: usize,
    /// Whether there is one copy for both.
    pub is_managed: bool,
}

/// What some of a library's entries name.
#[derive(Default)]
pub(crate) struct Symbols {
    entries: usize,
    variables: Vec<Variable>,
    /// The `[host, device]` pairs for the table of indirect calls.
    pub calls: Vec<[usize; 2]>,
}

impl Instance {
    /// Copies the library's best image for `device`, if any suits it.
    pub(crate) fn stage(
        library: &Arc<Library>,
        device: &Device,
        devices: usize,
    ) -> Result<Option<Self>> {
        let Some(image) = library.best_image(device.info()) else { return Ok(None) };
        let imports = device.gpu().is_none().then(|| (library.imports)(device.number));
        let placement =
            Placement { device: device.number, devices, imports: imports.unwrap_or_default() };
        let code = image.unpack()?;
        let size = code.len();
        let module = device.backend.load(code, placement)?;
        let (progress, symbols) = Default::default();
        Ok(Some(Self { library: Arc::clone(library), module, size, progress, symbols }))
    }

    /// The variables that its entries name. The caller holds a lock of its model's.
    pub fn variables(&self) -> Vec<Variable> {
        self.symbols.lock().variables.clone()
    }

    pub(crate) fn calls(&self) -> Vec<[usize; 2]> {
        self.symbols.lock().calls.clone()
    }

    pub(crate) fn is_ready(&self) -> bool {
        self.has_resolved(0)
    }

    pub(crate) fn has_resolved(&self, entries: usize) -> bool {
        self.progress.load(Acquire) > entries
    }

    /// Finds what those of `entries` name that are new to it, in a module that has started.
    pub(crate) fn resolve(&self, entries: &[Entry], device: &Device) -> Result<Symbols> {
        let known = self.progress.load(Acquire).saturating_sub(1);
        let mut new = Symbols { entries: entries.len(), ..Symbols::default() };
        // A variable that an image lacks is then an error only where it is used.
        let may_lack = device.gpu().is_some() && self.library.origin != Origin::OpenMp;
        for entry in entries[known..].iter().filter(|entry| entry.kind != EntryKind::Kernel) {
            match self.module.variable(entry.name)? {
                Some((address, _)) => new.add(entry, address, device)?,
                None if may_lack => {}
                None => return Err(missing(entry.name)),
            }
        }
        Ok(new)
    }

    pub(crate) fn admit(&self, new: Symbols) {
        let mut symbols = self.symbols.lock();
        symbols.variables.extend(new.variables);
        symbols.calls.extend(new.calls);
        self.progress.store(new.entries + 1, Release);
    }
}

impl Symbols {
    fn add(
        &mut self,
        &Entry { host, name, kind }: &Entry,
        symbol: Address,
        device: &Device,
    ) -> Result {
        let target = || read_words(device, symbol, 1).map(|words| words[0]);
        let managed = |at, size| Variable { name, host: at, device: at, size, is_managed: true };
        match kind {
            EntryKind::Kernel => {}
            EntryKind::Variable(size) => self.variables.push(Variable {
                name,
                host,
                device: symbol,
                size,
                is_managed: false,
            }),
            EntryKind::Managed(size) => {
                write_word(device, symbol, host)?;
                self.variables.push(managed(host, size));
            }
            EntryKind::ManagedByDriver(size) => {
                // SAFETY: the entry describes a pointer of the library, which is registered.
                let pointer = unsafe { &mut *(host as *mut Address) };
                if ![0, symbol].contains(pointer) {
                    return Err(Error::new(format_args!(
                        "nvcc's managed variable '{}' is in use on another device, and cannot be \
                         shared\n  help: link with --offload-runtime=vendor",
                        name.to_string_lossy()
                    )));
                }
                *pointer = symbol;
                self.variables.push(managed(symbol, size));
            }
            EntryKind::Function => self.calls.push([host, target()?]),
            EntryKind::Vtable(size) => {
                self.calls.extend(vtable_pairs(device, host, target()?, size / WORD)?)
            }
        }
        Ok(())
    }
}

pub(crate) fn missing(name: &CStr) -> Error {
    Error::new(format_args!("the image has no symbol '{}'", name.to_string_lossy()))
}

/// No lock may be held, since this asks the loader whose image it is.
pub(crate) fn load_failure(library: &Library, device: &Device, error: Error) -> Error {
    error.during(format_args!("cannot load the image of {} on {device}", library.owner()))
}

/// Clang 23 translates an object's pointer into its vtable, which may be to any slot. Code from
/// earlier releases reads the host's slot, and then translates the function.
fn vtable_pairs(
    device: &Device,
    host: usize,
    copy: Address,
    slots: usize,
) -> Result<Vec<[usize; 2]>> {
    // SAFETY: the entry describes a vtable of the library, which is registered.
    let functions = unsafe { std::slice::from_raw_parts(host as *const usize, slots) };
    let functions = functions.iter().zip(read_words(device, copy, slots)?);
    let slots = (0..slots).map(|slot| [host + slot * WORD, copy + slot * WORD]);
    Ok(slots.chain(functions.map(|(&host, own)| [host, own]).filter(|it| it[0] != it[1])).collect())
}

fn write_word(device: &Device, to: Address, word: usize) -> Result {
    let (from, direction) = (&raw const word as usize, Direction::ToDevice);
    // SAFETY: an entry says that the image has this word.
    unsafe { device.backend.run(Command::Copy { to, from, size: WORD, direction }) }
}

fn read_words(device: &Device, from: Address, count: usize) -> Result<Vec<usize>> {
    let mut words = vec![0; count];
    let (to, size) = (words.as_mut_ptr() as usize, count * WORD);
    // SAFETY: an entry says that the image has these words.
    unsafe { device.backend.run(Command::Copy { to, from, size, direction: Direction::ToHost }) }?;
    Ok(words)
}
