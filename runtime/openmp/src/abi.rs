//! What compiled code passes to the runtime.

use std::ffi::{CStr, c_char, c_void};
use std::fmt::{self, Display};

bitflags::bitflags! {
    /// How one item of a construct is mapped.
    #[derive(Debug, Clone, Copy, PartialEq, Eq)]
    #[repr(transparent)]
    pub struct MapType: u64 {
        /// Copied to the device.
        const TO = 0x1;
        /// Copied to the host.
        const FROM = 0x2;
        /// Copied whether or not it is new, or about to go.
        const ALWAYS = 0x4;
        /// Unmapped whatever its count.
        const DELETE = 0x8;
        /// The base is the address of a pointer, which is attached to the item.
        const POINTEE = 0x10;
        /// An argument of the kernel.
        const PARAMETER = 0x20;
        /// The device's address is written over the base: `use_device_ptr`.
        const RETURNED = 0x40;
        /// Not mapped: the region gets a copy of its own.
        const PRIVATE = 0x80;
        /// Not an address: the base is the value.
        const LITERAL = 0x100;
        /// In no clause.
        const IMPLICIT = 0x200;
        /// Copied even under unified shared memory.
        const CLOSE = 0x400;
        /// Must be there already.
        const PRESENT = 0x1000;
        /// Counted apart, out of the reach of `delete`: `ompx_hold`.
        const HOLD = 0x2000;
        /// Maps nothing: the base is a pointer, or a descriptor, to attach to the item's start.
        const ATTACH = 0x4000;
        /// Null if it is not there, and not the host's address.
        const NULL_IF_ABSENT = 0x8000;
        /// The start is the address of a list of dimensions.
        const STRIDED = 1 << 44;
    }
}

impl MapType {
    /// The index of the item that this one is a member of.
    pub(crate) fn parent(self) -> Option<usize> {
        ((self.bits() >> 48) as usize).checked_sub(1)
    }
}

/// Where a construct is.
#[repr(C)]
pub struct Ident {
    _flags: [u32; 4],
    /// `;file;function;line;column;;`
    source: Text,
}

impl Ident {
    /// For calls to libomp that come from no construct.
    pub(crate) const NOWHERE: &Self =
        &Self { _flags: [0, 2, 0, 0], source: Text(Some(&b";unknown;unknown;0;0;;\0"[0])) };
}

/// A C string of the compiler's, or null: fields between semicolons, which may be `unknown`.
#[derive(Debug, Clone, Copy, Default)]
#[repr(transparent)]
pub struct Text(Option<&'static u8>);

impl Text {
    /// The fields between the first semicolon and the last two.
    fn fields(self) -> Option<&'static [u8]> {
        // SAFETY: only compiled code, and `NOWHERE`, make one.
        let text = unsafe { CStr::from_ptr(std::ptr::from_ref(self.0?).cast::<c_char>()) };
        let fields = text.to_bytes().strip_prefix(b";")?.strip_suffix(b";;")?;
        Some(fields).filter(|fields| !fields.starts_with(b"unknown;unknown;"))
    }

    /// What an item's name says that the user wrote: `a[0:n]`.
    pub(crate) fn expression(self) -> Option<&'static str> {
        str::from_utf8(self.fields()?.split(|&byte| byte == b';').next()?).ok()
    }
}

/// Shows an item's name.
impl Display for Text {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.expression().unwrap_or("(unnamed)"))
    }
}

/// A construct, for messages.
#[derive(Clone, Copy)]
pub(crate) struct Construct<'a> {
    pub directive: &'static str,
    pub ident: Option<&'a Ident>,
}

impl Construct<'_> {
    /// `file:line:column`, if the program has that.
    pub fn place(&self) -> Option<String> {
        let fields = String::from_utf8_lossy(self.ident?.source.fields()?);
        let mut fields = fields.rsplitn(4, ';');
        let (column, line, _function) = (fields.next()?, fields.next()?, fields.next()?);
        Some(format!("{}:{line}:{column}", fields.next()?))
    }
}

impl Display for Construct<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.place() {
            Some(place) => write!(f, "{place}: {}", self.directive),
            None => write!(f, "{} (compile with -g to see where)", self.directive),
        }
    }
}

/// A `declare mapper`: given a handle and an item, it pushes that item's components.
pub type Mapper = unsafe extern "C" fn(*mut c_void, usize, usize, usize, MapType, Text);

/// The items of a construct, as one array for each field. The last two may be null.
#[derive(Debug, Clone, Copy)]
#[repr(C)]
#[expect(missing_docs, reason = "`items::Item` describes each field")]
pub struct MapArrays {
    pub bases: *mut usize,
    pub begins: *const usize,
    pub sizes: *const usize,
    pub types: *const MapType,
    pub names: *const Text,
    pub mappers: *const Option<Mapper>,
}

/// The description of a target region's launch.
#[derive(Debug)]
#[repr(C)]
pub struct KernelArguments {
    /// Says how the kernel takes its arguments. Version 1 ends after the trip count.
    pub version: u32,
    /// How many items there are.
    pub count: u32,
    /// The items.
    pub items: MapArrays,
    /// How many iterations a `distribute` loop has; zero if unknown.
    pub trip_count: u64,
    /// The rest, which only a GPU needs.
    pub grid: GridClauses,
}

/// What a construct's clauses say of its grid. Dimensions that they do not name are zero.
#[derive(Debug, Default)]
#[repr(C)]
pub struct GridClauses {
    flags: u64,
    /// `num_teams`
    pub teams: [u32; 3],
    /// `thread_limit`
    pub threads: [u32; 3],
    /// The bytes of each team's dynamic memory.
    pub group_memory: u32,
}

/// The device number by which a construct means the default device.
pub(crate) const DEFAULT_DEVICE: i64 = -1;
