//! What is known about the device code in one operand.

mod entries;

use std::collections::{BTreeMap, BTreeSet};
use std::fmt::{self, Display};
use std::path::Path;

use gantry_container::survey::{self, HostKind, Listed, Place};
use gantry_container::{Code, in_parallel};
use gantry_diag::{Error, Errors, Result};
use gantry_formats::bitcode::Bitcode;
use gantry_formats::kernel::{Contents, Resources};
use gantry_target::Target;

pub use self::entries::Entry;
use crate::device::is_choice;
use crate::kind::{Kind, OperandKind, packaging_name};
use crate::options::Filter;
use crate::walk::{Source, walk};

/// How much is read.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
pub enum Depth {
    /// The headers of containers.
    Images,
    /// The symbols and metadata of images, which are unpacked for it.
    Kernels,
    /// Those, and the host's tables and data.
    Entries,
    /// Those of kernels, and every byte of every image.
    Digests,
}

pub struct Inventory {
    pub name: String,
    pub kind: OperandKind,
    pub size: u64,
    /// Those that have device code.
    pub files: Vec<File>,
    pub damage: Vec<Error>,
}

pub struct File {
    pub name: String,
    pub kind: HostKind,
    pub size: u64,
    pub containers: Vec<Container>,
    pub entries: Vec<Entry>,
}

pub struct Container {
    pub format: &'static str,
    /// Whether its images are alternatives, of which a runtime loads the best.
    pub is_choice: bool,
    /// Whether it is an input of NVIDIA's device link.
    pub is_relocatable: bool,
    pub place: Place,
    pub section: Option<String>,
    pub offset: u64,
    pub images: Vec<Image>,
}

pub struct Image {
    pub listed: Listed,
    /// Unless it was not read, or cannot be.
    pub symbols: Option<Symbols>,
    pub digest: Option<blake3::Hash>,
}

#[derive(Default)]
pub struct Symbols {
    pub kernels: Vec<Kernel>,
    pub variables: Vec<Vec<u8>>,
}

pub struct Kernel {
    pub name: Vec<u8>,
    pub size: Option<u64>,
    pub resources: Resources,
    pub digest: Option<blake3::Hash>,
}

/// The images of one architecture and kind.
#[derive(Default)]
pub struct Group<'i> {
    pub images: Vec<&'i Image>,
    pub stored_size: u64,
    pub size: u64,
}

/// Orders architectures as people count them: `gfx90a` before `gfx1030`, `sm_90` before `sm_100`.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct GroupKey {
    order: (gantry_target::Family, usize),
    pub arch: String,
    pub kind: Kind,
}

impl GroupKey {
    pub fn of(image: &Listed) -> Self {
        let arch = arch_name(&image.target);
        let number = match &image.target.arch {
            gantry_target::Arch::Nvidia(sm) => sm.number as usize,
            _ => arch.split(':').next().unwrap_or_default().len(),
        };
        Self { order: (image.target.family(), number), arch, kind: Kind::of(image) }
    }
}

/// `sm_80 cubin`.
impl Display for GroupKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.arch, self.kind.name())
    }
}

/// The architectures of `images`, in order and once each.
fn archs<'i>(images: impl IntoIterator<Item = &'i Image>) -> Vec<String> {
    let keys: BTreeSet<_> = images.into_iter().map(|it| GroupKey::of(&it.listed)).collect();
    let mut archs: Vec<_> = keys.into_iter().map(|key| key.arch).collect();
    archs.dedup();
    archs
}

pub fn arch_name(target: &Target) -> String {
    Some(target.to_string()).filter(|name| !name.is_empty()).unwrap_or_else(|| "unknown".into())
}

impl Inventory {
    pub fn of(path: &Path, depth: Depth, filter: &Filter) -> Result<Self> {
        let mut files = Vec::new();
        let walked = walk(path, &mut |source| {
            let (file, damage) = File::read(source, depth, filter);
            files.extend(
                Some(file).filter(|it| !it.containers.is_empty() || !it.entries.is_empty()),
            );
            damage
        })?;
        let name = path.display().to_string();
        Ok(Self { name, kind: walked.kind, size: walked.size, files, damage: walked.damage })
    }

    /// The inventories of those of `paths` that exist, and everything that is wrong.
    pub fn of_each(
        paths: &[impl AsRef<Path>],
        depth: Depth,
        filter: &Filter,
    ) -> (Vec<Self>, Errors) {
        let (mut all, mut errors) = (Vec::new(), Errors::default());
        for path in paths {
            let inventory = errors.keep(Self::of(path.as_ref(), depth, filter));
            inventory.iter().flat_map(|it| &it.damage).for_each(|fault| errors.push(fault.clone()));
            all.extend(inventory);
        }
        (all, errors)
    }

    pub fn images(&self) -> impl Iterator<Item = (&File, &Container, &Image)> {
        self.files.iter().flat_map(|file| file.images().map(move |(it, image)| (file, it, image)))
    }

    pub fn groups(&self) -> BTreeMap<GroupKey, Group<'_>> {
        let mut groups = BTreeMap::<_, Group>::new();
        for (_, _, image) in self.images() {
            let group = groups.entry(GroupKey::of(&image.listed)).or_default();
            group.images.push(image);
            group.stored_size += image.listed.stored_size;
            // This one is only declared.
            group.size = group.size.saturating_add(image.listed.size);
        }
        groups
    }

    /// The name of `file` within this operand, which is empty if it is the operand.
    pub fn member_name<'f>(&self, file: &'f File) -> &'f str {
        let name = file.name.strip_prefix(&self.name).unwrap_or(&file.name);
        let inner = name.strip_prefix('(').and_then(|rest| rest.strip_suffix(')'));
        inner.filter(|inner| !inner.contains(")(")).unwrap_or(name.trim_start_matches(['/', '\\']))
    }
}

impl File {
    fn read(source: &Source, depth: Depth, filter: &Filter) -> (Self, Vec<Error>) {
        let survey = source.survey;
        let threads = if depth == Depth::Images { 1 } else { usize::MAX };
        let read = in_parallel(&survey.containers, threads, |container| {
            let read = Container::read(container, depth, filter);
            if depth > Depth::Images {
                (source.release)(&container.bytes);
            }
            read
        });
        let (mut containers, damage): (Vec<_>, Vec<_>) = read.into_iter().unzip();
        containers.retain(|container| filter.is_empty() || !container.images.is_empty());
        let (name, mut damage) = (source.name.to_owned(), damage.concat());
        let mut file =
            Self { name, kind: survey.kind, size: source.size, containers, entries: Vec::new() };
        if depth == Depth::Entries {
            match entries::find(survey, &file) {
                Ok(entries) => file.entries = entries,
                Err(error) => damage.push(error),
            }
        }
        (file, damage)
    }

    /// Whether no link is to come that could still compile its device code.
    pub fn is_linked(&self) -> bool {
        use HostKind::*;
        matches!(self.kind, SharedLibrary | Executable | Dll | WindowsExecutable)
    }

    pub fn archs(&self) -> Vec<String> {
        archs(self.images().map(|(_, image)| image))
    }

    pub fn images(&self) -> impl Iterator<Item = (&Container, &Image)> {
        self.containers.iter().flat_map(|it| it.images.iter().map(move |image| (it, image)))
    }
}

impl Container {
    fn read(container: &survey::Container, depth: Depth, filter: &Filter) -> (Self, Vec<Error>) {
        let unread =
            |listed: &Listed| Image { listed: listed.clone(), symbols: None, digest: None };
        let mut images: Vec<_> = container.images.iter().map(unread).collect();
        let mut damage = Vec::new();
        container.unpack(
            |image| depth > Depth::Images && filter.allows(image),
            |index, code| {
                let image = &mut images[index];
                let read = code.and_then(|code| {
                    image.digest = (depth == Depth::Digests).then(|| blake3::hash(code));
                    contents(container, &image.listed, code)
                        .map(|contents| contents.map(|it| Symbols::new(it, depth)))
                });
                image.symbols = read.map_err(|error| damage.push(error)).ok().flatten();
            },
        );
        images.retain(|image| filter.allows(&image.listed));
        let container = Self {
            format: packaging_name(container.packaging),
            is_choice: is_choice(container.packaging),
            is_relocatable: container.is_relocatable_fatbin(),
            place: container.place,
            section: container.section.map(|(name, _)| String::from_utf8_lossy(name).into_owned()),
            offset: container.offset,
            images,
        };
        (container, damage)
    }
}

impl Image {
    pub fn kernels(&self) -> &[Kernel] {
        self.symbols.as_ref().map_or(&[], |symbols| &symbols.kernels)
    }
}

/// What `code`, which is `image` of `container`, defines. `None` if only its vendor can tell.
pub fn contents<'c>(
    container: &survey::Container,
    image: &Listed,
    code: &'c [u8],
) -> Result<Option<Contents<'c>>> {
    let read = match image.code {
        Code::Elf => Contents::of_elf(code),
        Code::Ptx => Ok(Contents::of_ptx(code)),
        Code::Bitcode if Bitcode::parse(code).is_ok_and(|it| it.is_too_old()) => return Ok(None),
        Code::Bitcode => Contents::of_bitcode(code),
        Code::Spirv => Contents::of_spirv(code),
        Code::NvidiaLtoIr | Code::Unknown => return Ok(None),
    };
    read.map(Some).map_err(|fault| {
        let message =
            format_args!("in the {} for {}: {fault}", Kind::of(image).name(), image.target);
        container.locate(gantry_formats::Error::new(image.offset, message))
    })
}

impl Symbols {
    fn new(contents: Contents, depth: Depth) -> Self {
        let kernels = contents.kernels.into_iter().map(|kernel| Kernel {
            name: kernel.name.to_vec(),
            size: kernel.code.map(|code| code.len() as u64),
            resources: kernel.resources,
            digest: kernel.code.filter(|_| depth == Depth::Digests).map(blake3::hash),
        });
        let variables = contents.variables.into_iter().map(<[u8]>::to_vec);
        Self { kernels: kernels.collect(), variables: variables.collect() }
    }
}
