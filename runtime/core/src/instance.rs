//! A library on one device.
//!
//! Its entries are resolved in three steps. The library's memory can be read only under the
//! registry's lock, which keeps it from being closed, and a driver can be asked only without that:
//!
//! | Step | Lock | Does |
//! |---|---|---|
//! | [`Instance::questions`] | Held | Copies what the entries lead to |
//! | [`Instance::resolve`] | Free | Finds their symbols in the module |
//! | [`Instance::admit`] | Held | Keeps the answers, but for those that another thread gave first |

use std::ffi::{CStr, CString};
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{Acquire, Release};

use gantry_hal::{Address, Command, Direction, Error, Module, Placement, Result, WORD};
use gantry_os::Lock;

use crate::{Device, Entry, EntryKind, Library, Origin};

/// One device's copy of a library's best image. Its last owner unloads it, and must hold no lock.
pub struct Instance {
    /// Whose image it is.
    pub library: Arc<Library>,
    pub(crate) module: Arc<dyn Module>,
    pub(crate) size: usize,
    /// One more than the entries that can be used; zero until it is ready to run.
    progress: AtomicUsize,
    /// Locked only under a lock that `fork` takes.
    symbols: Lock<Symbols>,
}

/// A variable that both the host and a device have.
#[derive(Debug, Clone, Copy)]
pub struct Variable {
    /// Its symbol, which may be read only while the library is open.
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

/// What a library's first entries name.
#[derive(Default)]
struct Symbols {
    /// How many entries those are; `None` until the module has started and been admitted.
    entries: Option<usize>,
    variables: Vec<Variable>,
    /// The `[host, device]` pairs for the table of indirect calls.
    calls: Vec<[usize; 2]>,
}

/// An entry other than a kernel's, with copies of what it leads to in the library's memory.
pub(crate) struct Question {
    /// Its place among the library's entries.
    index: usize,
    entry: Entry,
    name: CString,
    vtable: Vec<usize>,
}

/// What a device has for such an entry.
pub(crate) struct Answer {
    index: usize,
    entry: Entry,
    symbol: Address,
    calls: Vec<[usize; 2]>,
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

    pub(crate) fn is_admitted(&self) -> bool {
        self.symbols.lock().entries.is_some()
    }

    pub(crate) fn is_ready_for(&self, entries: usize) -> bool {
        self.progress.load(Acquire) > entries
    }

    pub(crate) fn set_ready_for(&self, entries: usize) {
        self.progress.fetch_max(entries + 1, Release);
    }

    /// What must be asked about those of `entries` that are new to it.
    ///
    /// # Safety
    /// They are the library's, which stays open during the call.
    pub(crate) unsafe fn questions(&self, entries: &[Entry]) -> Vec<Question> {
        let known = self.symbols.lock().entries.unwrap_or(0);
        let question = |(index, &entry): (usize, &Entry)| {
            let vtable = match entry.kind {
                EntryKind::Kernel => return None,
                // SAFETY: the caller's promise, and the entry describes a vtable.
                EntryKind::Vtable(size) => unsafe {
                    std::slice::from_raw_parts(entry.host as *const usize, size / WORD).to_vec()
                },
                _ => Vec::new(),
            };
            Some(Question { index, entry, name: entry.name.into(), vtable })
        };
        entries.iter().enumerate().skip(known).filter_map(question).collect()
    }

    /// Asks the module, which has started. The library may be closed meanwhile.
    pub(crate) fn resolve(&self, questions: &[Question], device: &Device) -> Result<Vec<Answer>> {
        // A variable that an image lacks is then an error only where it is used.
        let may_lack = device.gpu().is_some() && self.library.origin != Origin::OpenMp;
        let mut answers = Vec::new();
        for question in questions {
            match self.module.variable(&question.name)? {
                // SAFETY: that is the entry's symbol, and the module stays loaded.
                Some((symbol, _)) => answers.push(unsafe { question.answer(symbol, device) }?),
                None if may_lack => {}
                None => return Err(missing(&question.name)),
            }
        }
        Ok(answers)
    }

    /// Keeps the answers for the library's first `entries`, and returns its new indirect calls.
    ///
    /// # Safety
    /// The library stays open during the call.
    pub(crate) unsafe fn admit(
        &self,
        mut answers: Vec<Answer>,
        entries: usize,
    ) -> Result<Vec<[usize; 2]>> {
        let mut symbols = self.symbols.lock();
        answers.retain(|answer| Some(answer.index) >= symbols.entries);
        // SAFETY: the caller's promise.
        answers.iter().try_for_each(|answer| unsafe { answer.tell_host() })?;
        symbols.entries = symbols.entries.max(Some(entries));
        symbols.variables.extend(answers.iter().filter_map(Answer::variable));
        let calls: Vec<_> = answers.into_iter().flat_map(|answer| answer.calls).collect();
        symbols.calls.extend(&calls);
        Ok(calls)
    }
}

impl Question {
    /// # Safety
    /// The device has what the entry describes at `symbol`.
    unsafe fn answer(&self, symbol: Address, device: &Device) -> Result<Answer> {
        let Entry { host, kind, .. } = self.entry;
        // SAFETY: the caller's promise. For these kinds the symbol is a pointer, and a vtable's
        // leads to as many slots as the host has.
        let calls = unsafe {
            let target = || read_words(device, symbol, 1).map(|words| words[0]);
            match kind {
                EntryKind::Managed(_) => write_word(device, symbol, host).map(|()| Vec::new())?,
                EntryKind::Function => vec![[host, target()?]],
                EntryKind::Vtable(_) => {
                    let copy = target()?;
                    self.vtable_pairs(copy, &read_words(device, copy, self.vtable.len())?)
                }
                _ => Vec::new(),
            }
        };
        Ok(Answer { index: self.index, entry: self.entry, symbol, calls })
    }

    /// Clang 23 translates an object's pointer into its vtable, which may be to any slot. Code from
    /// earlier releases reads the host's slot, and then translates the function.
    fn vtable_pairs(&self, copy: Address, functions: &[Address]) -> Vec<[usize; 2]> {
        let slots = (0..functions.len()).map(|at| [self.entry.host, copy].map(|it| it + at * WORD));
        let functions = self.vtable.iter().zip(functions).map(|(&host, &own)| [host, own]);
        slots.chain(functions.filter(|it| it[0] != it[1])).collect()
    }
}

impl Answer {
    fn variable(&self) -> Option<Variable> {
        let Entry { host, name, kind } = self.entry;
        let (host, device, size, is_managed) = match kind {
            EntryKind::Variable(size) => (host, self.symbol, size, false),
            EntryKind::Managed(size) => (host, host, size, true),
            EntryKind::ManagedByDriver(size) => (self.symbol, self.symbol, size, true),
            EntryKind::Kernel | EntryKind::Function | EntryKind::Vtable(_) => return None,
        };
        Some(Variable { name, host, device, size, is_managed })
    }

    /// Sets the host's pointer to a variable that the driver manages, if the entry is for one.
    ///
    /// # Safety
    /// The library stays open during the call.
    unsafe fn tell_host(&self) -> Result {
        let Entry { host, name, kind: EntryKind::ManagedByDriver(_) } = self.entry else {
            return Ok(());
        };
        // SAFETY: the caller's promise, and the entry describes a pointer of the library.
        let pointer = unsafe { &mut *(host as *mut Address) };
        if ![0, self.symbol].contains(pointer) {
            return Err(Error::new(format_args!(
                "nvcc's managed variable '{}' is in use on another device, and cannot be shared\n  \
                 help: link with --offload-runtime=vendor",
                name.to_string_lossy()
            )));
        }
        *pointer = self.symbol;
        Ok(())
    }
}

pub(crate) fn missing(name: &CStr) -> Error {
    Error::new(format_args!("the image has no symbol '{}'", name.to_string_lossy()))
}

/// # Safety
/// The device has a word at `to`.
unsafe fn write_word(device: &Device, to: Address, word: usize) -> Result {
    let (from, direction) = (&raw const word as usize, Direction::ToDevice);
    // SAFETY: the caller's promise.
    unsafe { device.backend.run(Command::Copy { to, from, size: WORD, direction }) }
}

/// # Safety
/// The device has that many words at `from`.
unsafe fn read_words(device: &Device, from: Address, count: usize) -> Result<Vec<usize>> {
    let mut words = vec![0; count];
    let (to, size) = (words.as_mut_ptr() as usize, count * WORD);
    // SAFETY: the caller's promise, and the host has room for them.
    unsafe { device.backend.run(Command::Copy { to, from, size, direction: Direction::ToHost }) }?;
    Ok(words)
}
