//! LLVM's offload binary: device images, each with the strings that say what it is for.
//!
//! ```text
//! header   32 bytes  magic, version, total size, where the entries are
//! entries  40 each   kinds, where the pairs are, where the image is
//! pairs    16 each   key and value, as offsets of NUL-terminated strings
//! strings            then zeros to a multiple of 8
//! images             then zeros to a multiple of 8
//! ```
//!
//! Offsets count from the magic. Version 1 has exactly one entry. Version 2 has any number, and
//! its pairs add the size of the value, which may therefore hold any bytes. A file or section is
//! any number of binaries back to back, which is what lets `ld -r` join them.

mod read;
mod write;

use gantry_target::Model;
use zerocopy::little_endian::{U16, U32, U64};
use zerocopy::{FromBytes, Immutable, IntoBytes, KnownLayout, Unaligned};

pub use read::{MAX_DEPTH, first, read, read_innermost};
pub use write::{prefix, write};

/// The first bytes of every binary.
pub const MAGIC: [u8; 4] = [0x10, 0xFF, 0x10, 0xAD];

/// The size of a binary, and the offset of its first image, are multiples of this.
pub const ALIGNMENT: u64 = 8;

/// The section of a host object that holds binaries.
pub const SECTION: &str = ".llvm.offloading";

/// A version of the format.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Version {
    /// The one that every LLVM release reads.
    #[default]
    V1 = 1,
    /// Since LLVM 23.
    V2 = 2,
}

/// One image and its description.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct Entry<'a> {
    /// What the packager took the image for.
    pub image_kind: ImageKind,
    /// The programming model.
    pub offload_kind: OffloadKind,
    /// Keys and their values: `triple`, `arch`, and whatever else the packager was given.
    pub pairs: Vec<(&'a [u8], &'a [u8])>,
    /// The image.
    pub image: &'a [u8],
    /// Where the reader found the image. The writer ignores it.
    pub offset: u64,
}

impl<'a> Entry<'a> {
    /// The value of `key`.
    pub fn value(&self, key: impl AsRef<[u8]>) -> Option<&'a [u8]> {
        self.pairs.iter().find(|pair| pair.0 == key.as_ref()).map(|pair| pair.1)
    }
}

/// What an image claims to be. Packagers go by the file's extension, and clang calls nearly
/// everything `.o`, so only the bytes can be trusted.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum ImageKind {
    /// Anything else.
    #[default]
    None = 0,
    /// An object file.
    Object = 1,
    /// LLVM bitcode.
    Bitcode = 2,
    /// NVIDIA machine code.
    Cubin = 3,
    /// An NVIDIA fatbin.
    Fatbin = 4,
    /// NVIDIA assembly.
    Ptx = 5,
    /// A SPIR-V module.
    Spirv = 6,
}

impl ImageKind {
    const NAMED: [Self; 6] =
        [Self::Object, Self::Bitcode, Self::Cubin, Self::Fatbin, Self::Ptx, Self::Spirv];

    /// The extension of such a file, without its dot.
    pub fn extension(self) -> &'static str {
        match self {
            Self::None => "",
            Self::Object => "o",
            Self::Bitcode => "bc",
            Self::Cubin => "cubin",
            Self::Fatbin => "fatbin",
            Self::Ptx => "s",
            Self::Spirv => "spv",
        }
    }

    /// The kind of a file with this extension.
    pub fn from_extension(extension: &str) -> Self {
        Self::NAMED.into_iter().find(|kind| kind.extension() == extension).unwrap_or_default()
    }

    fn from_code(code: u16) -> Self {
        Self::NAMED.into_iter().find(|&kind| kind as u16 == code).unwrap_or_default()
    }
}

/// A numbering of the offload kinds. LLVM changed it without changing the format's version.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub enum Dialect {
    /// Kinds are consecutive, and HIP is 3.
    Clang19,
    /// Kinds are bits, and HIP is 4.
    #[default]
    Clang22,
}

impl Dialect {
    /// That of a release of clang.
    pub fn of_release(major: u32) -> Self {
        if major < 21 { Self::Clang19 } else { Self::Clang22 }
    }

    /// The dialect with this [`Self::keyword`].
    pub fn from_keyword(keyword: &str) -> Option<Self> {
        [Self::Clang19, Self::Clang22].into_iter().find(|it| it.keyword() == keyword)
    }

    /// Its name in `--dialect`.
    pub fn keyword(self) -> &'static str {
        match self {
            Self::Clang19 => "19",
            Self::Clang22 => "22",
        }
    }
}

/// The number that stands for an image's programming model.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct OffloadKind(pub u16);

impl OffloadKind {
    /// No model: the image is linked with the others, but nothing registers it.
    pub const NONE: Self = Self(0);
    /// SYCL, which gantry packs and extracts but does not link.
    pub const SYCL: Self = Self(8);

    /// The number of `model` in `dialect`.
    pub fn new(model: Model, dialect: Dialect) -> Self {
        Self(match (model, dialect) {
            (Model::OpenMp, _) => 1,
            (Model::Cuda, _) => 2,
            (Model::Hip, Dialect::Clang19) => 3,
            (Model::Hip, Dialect::Clang22) => 4,
        })
    }

    /// The model, in either dialect. As bits, 3 would be OpenMP and CUDA at once, but LLVM's
    /// tools only combine bits in memory and write one model to an image. So 3 is always HIP.
    pub fn model(self) -> Option<Model> {
        let dialects = [Dialect::Clang19, Dialect::Clang22];
        Model::ALL.into_iter().find(|&model| dialects.map(|d| Self::new(model, d)).contains(&self))
    }
}

#[derive(FromBytes, IntoBytes, KnownLayout, Immutable, Unaligned)]
#[repr(C)]
struct RawHeader {
    magic: [u8; 4],
    version: U32,
    size: U64,
    entries_offset: U64,
    /// In version 1 the size of the one entry; in version 2 the number of entries.
    entries_extent: U64,
}

#[derive(FromBytes, IntoBytes, KnownLayout, Immutable, Unaligned)]
#[repr(C)]
struct RawEntry {
    image_kind: U16,
    offload_kind: U16,
    flags: U32,
    pairs_offset: U64,
    pair_count: U64,
    image_offset: U64,
    image_size: U64,
}

impl Version {
    /// A pair is this many `u64`s: key offset, value offset, and in version 2 value size.
    fn pair_words(self) -> usize {
        match self {
            Self::V1 => 2,
            Self::V2 => 3,
        }
    }
}
