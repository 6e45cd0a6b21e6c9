//! Offload entries: the host's table of the kernels and variables that it expects on a device.
//!
//! The compiler puts one entry per kernel or variable in a section of the host object. The linker
//! joins those sections into an array, which start-up code hands to the runtime. Clang 19 and 22
//! lay an entry out differently, and use different sections.

use gantry_target::Model;

/// Each entry is also a weak symbol: this, then the name of the device symbol.
pub const SYMBOL_PREFIX: &str = ".offloading.entry.";

/// The two ways to lay out an entry.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Layout {
    /// Up to clang 19: 32 bytes, in a section for each model.
    Legacy,
    /// Since clang 20: 56 bytes that name their model, in one section.
    Versioned,
}

/// Where a field lies in an entry.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Field {
    /// Bytes from the start of the entry.
    pub offset: u8,
    /// The width in bytes.
    pub size: u8,
}

/// The fields of one [`Layout`], as in [`Entry`]. Those that it lacks are `None`.
#[derive(Debug, Clone, Copy)]
#[expect(missing_docs, reason = "`Entry` describes each field")]
pub struct Fields {
    pub version: Option<Field>,
    pub model: Option<Field>,
    pub flags: Field,
    pub address: Field,
    pub name: Field,
    pub size: Field,
    pub data: Field,
    pub aux_address: Option<Field>,
}

const fn field(offset: u8, size: u8) -> Field {
    Field { offset, size }
}

impl Layout {
    /// The value of a versioned entry's version field.
    pub const VERSION: u16 = 1;

    /// The size of one entry in bytes.
    pub const fn size(self) -> usize {
        match self {
            Self::Legacy => 32,
            Self::Versioned => 56,
        }
    }

    /// Where each field lies.
    pub const fn fields(self) -> Fields {
        match self {
            Self::Legacy => Fields {
                version: None,
                model: None,
                address: field(0, 8),
                name: field(8, 8),
                size: field(16, 8),
                flags: field(24, 4),
                data: field(28, 4),
                aux_address: None,
            },
            Self::Versioned => Fields {
                version: Some(field(8, 2)),
                model: Some(field(10, 2)),
                flags: field(12, 4),
                address: field(16, 8),
                name: field(24, 8),
                size: field(32, 8),
                data: field(40, 8),
                aux_address: Some(field(48, 8)),
            },
        }
    }
}

/// One of the sections that hold entries.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Table {
    /// The legacy entries of one model.
    Legacy(Model),
    /// The versioned entries of every model.
    Versioned,
}

impl Table {
    /// Every table.
    pub const ALL: [Self; 4] = [
        Self::Versioned,
        Self::Legacy(Model::OpenMp),
        Self::Legacy(Model::Cuda),
        Self::Legacy(Model::Hip),
    ];

    /// The section's name. COFF objects add `$OE`, by which the linker sorts.
    pub fn section(self) -> &'static str {
        match self {
            Self::Legacy(Model::OpenMp) => "omp_offloading_entries",
            Self::Legacy(Model::Cuda) => "cuda_offloading_entries",
            Self::Legacy(Model::Hip) => "hip_offloading_entries",
            Self::Versioned => "llvm_offload_entries",
        }
    }

    /// The table that a section called `name` is part of.
    pub fn of_section(name: &[u8]) -> Option<Self> {
        let name = name.strip_suffix(b"$OE").unwrap_or(name);
        Self::ALL.into_iter().find(|table| table.section().as_bytes() == name)
    }

    /// The layout of the table's entries.
    pub fn layout(self) -> Layout {
        match self {
            Self::Legacy(_) => Layout::Legacy,
            Self::Versioned => Layout::Versioned,
        }
    }
}

/// The value of a versioned entry's model field.
pub fn model_code(model: Model) -> u16 {
    match model {
        Model::OpenMp => 1,
        Model::Cuda => 2,
        Model::Hip => 4,
    }
}

/// The flags of CUDA and HIP entries that are not kernels.
pub mod gpu_flags {
    /// The bits that say what the entry is.
    pub const KIND_MASK: u32 = 7;
    /// A `__device__` or `__constant__` variable.
    pub const VARIABLE: u32 = 0;
    /// A `__managed__` variable.
    pub const MANAGED: u32 = 1;
    /// A surface reference.
    pub const SURFACE: u32 = 2;
    /// A texture reference.
    pub const TEXTURE: u32 = 3;
    /// Declared `extern`.
    pub const EXTERN: u32 = 0x8;
    /// In constant memory.
    pub const CONSTANT: u32 = 0x10;
    /// A texture read as normalised floats.
    pub const NORMALIZED: u32 = 0x20;
}

/// The flags of OpenMP's entries.
pub mod openmp_flags {
    /// A variable of a `link` clause, which the device reaches through a pointer.
    pub const LINK: u32 = 0x1;
    /// A function that may be called through a pointer.
    pub const INDIRECT: u32 = 0x8;
    /// A `requires` directive, whose clauses are bits of the entry's data.
    pub const REQUIRES: u32 = 0x10;
    /// A vtable.
    pub const VTABLE: u32 = 0x20;
    /// The bit of `unified_shared_memory` among those clauses.
    pub const UNIFIED_SHARED_MEMORY: u64 = 0x8;
}

/// An entry of either layout. In an object file the pointers are zero until it is relocated.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Entry {
    /// The model that registers it. A legacy entry's is that of its section.
    pub model: Option<Model>,
    /// What it is, in the model's own terms.
    pub flags: u32,
    /// The host's variable, or the key by which the host launches the kernel.
    pub address: u64,
    /// The name of the device symbol, as a C string.
    pub name: u64,
    /// The size of a variable; zero for a kernel.
    pub size: u64,
    /// The alignment of a managed variable, a texture's dimensions, or OpenMP's `requires` bits.
    pub data: u64,
    /// The pointer through which the host reaches a managed variable.
    pub aux_address: u64,
}

impl Entry {
    /// Reads the entry at the start of `bytes`, if a whole one is there.
    pub fn read(layout: Layout, bytes: &[u8]) -> Option<Self> {
        let bytes = bytes.get(..layout.size())?;
        let get = |field: Field| {
            let little_endian = &bytes[field.offset.into()..][..field.size.into()];
            little_endian.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte))
        };
        let fields = layout.fields();
        let code = fields.model.map(get);
        Some(Self {
            model: Model::ALL.into_iter().find(|&model| code == Some(model_code(model).into())),
            flags: get(fields.flags) as u32,
            address: get(fields.address),
            name: get(fields.name),
            size: get(fields.size),
            data: get(fields.data),
            aux_address: fields.aux_address.map_or(0, get),
        })
    }

    /// The entry's bytes. What the layout has no room for is dropped.
    pub fn to_bytes(self, layout: Layout) -> Vec<u8> {
        let fields = layout.fields();
        let values = [
            (fields.version, Layout::VERSION.into()),
            (fields.model, self.model.map_or(0, model_code).into()),
            (Some(fields.flags), self.flags.into()),
            (Some(fields.address), self.address),
            (Some(fields.name), self.name),
            (Some(fields.size), self.size),
            (Some(fields.data), self.data),
            (fields.aux_address, self.aux_address),
        ];
        let mut bytes = vec![0; layout.size()];
        for (field, value) in values {
            let Some(Field { offset, size }) = field else { continue };
            bytes[offset.into()..][..size.into()]
                .copy_from_slice(&value.to_le_bytes()[..size.into()]);
        }
        bytes
    }
}
