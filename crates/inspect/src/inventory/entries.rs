//! What a host registers with its runtime.
//!
//! Clang's new driver leaves a table. nvcc, GCC and clang's old driver register by calls instead,
//! and each call passes the name of the device's symbol as a C string. So a kernel or variable
//! counts as registered if the host's own data holds its name, which works for any processor and
//! for stripped files.

use std::collections::{BTreeMap, BTreeSet};

use aho_corasick::AhoCorasick;
use gantry_abi::entry::{gpu_flags, openmp_flags};
use gantry_container::survey::{HostKind, Survey, TableEntry};
use gantry_diag::Result;
use gantry_target::Model;

use super::{File, GroupKey};

pub struct Entry {
    pub name: Vec<u8>,
    pub model: Option<Model>,
    pub kind: &'static str,
    /// Of a variable, if a table gives it.
    pub size: Option<u64>,
    pub is_in_table: bool,
    /// The architectures whose images define it.
    pub archs: Vec<String>,
}

#[derive(Default)]
struct Definition {
    model: Option<Model>,
    is_kernel: bool,
    groups: BTreeSet<GroupKey>,
}

/// The entries of `file`, whose images have been read: those of tables first, in their order.
pub fn find(survey: &Survey, file: &File) -> Result<Vec<Entry>> {
    let mut definitions = definitions(file);
    let mut entries = Vec::new();
    let table = survey.entries()?;
    for TableEntry { name, details } in &table {
        let unknown =
            Entry::new(name, definitions.get(name).unwrap_or(&Definition::default()), true);
        entries.push(match *details {
            Some((model, flags, size)) => {
                let (kind, size) = (kind(model, flags, size), Some(size).filter(|&size| size > 0));
                Entry { model: Some(model), kind, size, ..unknown }
            }
            None => unknown,
        });
    }
    if !matches!(survey.kind, HostKind::Bitcode | HostKind::Containers(_) | HostKind::DeviceCode) {
        table.iter().for_each(|entry| _ = definitions.remove(entry.name));
        let named = named_in(&survey.host_data(), definitions.keys().copied().collect())?;
        entries.extend(named.into_iter().map(|name| Entry::new(name, &definitions[name], false)));
    }
    Ok(entries)
}

impl Entry {
    fn new(name: &[u8], definition: &Definition, is_in_table: bool) -> Self {
        let mut archs: Vec<_> = definition.groups.iter().map(|key| key.arch.clone()).collect();
        archs.dedup();
        let kind = match definition.is_kernel {
            true => "kernel",
            false if archs.is_empty() => "unknown",
            false => "variable",
        };
        Self { name: name.to_vec(), model: definition.model, kind, size: None, is_in_table, archs }
    }
}

fn definitions(file: &File) -> BTreeMap<&[u8], Definition> {
    let mut definitions = BTreeMap::<_, Definition>::new();
    for (_, image) in file.images() {
        let Some(symbols) = &image.symbols else { continue };
        let key = GroupKey::of(&image.listed);
        let kernels = symbols.kernels.iter().map(|kernel| (&kernel.name, true));
        for (name, is_kernel) in kernels.chain(symbols.variables.iter().map(|name| (name, false))) {
            let definition = definitions.entry(name.as_slice()).or_default();
            (definition.model, definition.is_kernel) = (image.listed.model, is_kernel);
            definition.groups.insert(key.clone());
        }
    }
    definitions
}

/// Those of `names` that are C strings in `data`. A linker may store one as the end of another, but
/// that is also how a short name would turn up by chance, so only mangled names may be such ends.
fn named_in<'n>(data: &[&[u8]], mut names: Vec<&'n [u8]>) -> Result<BTreeSet<&'n [u8]>> {
    names.retain(|name| !name.is_empty());
    let searcher = AhoCorasick::new(names.iter().map(|name| [name, &b"\0"[..]].concat()))?;
    let mut found = BTreeSet::new();
    for text in data {
        for place in searcher.find_overlapping_iter(text) {
            let name = names[place.pattern().as_usize()];
            if name.starts_with(b"_Z")
                || text[..place.start()].last().is_none_or(|it| !it.is_ascii_graphic())
            {
                found.insert(name);
            }
        }
    }
    Ok(found)
}

fn kind(model: Model, flags: u32, size: u64) -> &'static str {
    match model {
        Model::OpenMp if flags & openmp_flags::REQUIRES != 0 => "requirement",
        _ if size == 0 => "kernel",
        Model::OpenMp if flags & openmp_flags::INDIRECT != 0 => "indirect",
        Model::OpenMp if flags & openmp_flags::LINK != 0 => "link",
        Model::OpenMp => "variable",
        Model::Cuda | Model::Hip => match flags & gpu_flags::KIND_MASK {
            gpu_flags::MANAGED => "managed",
            gpu_flags::SURFACE => "surface",
            gpu_flags::TEXTURE => "texture",
            _ if flags & gpu_flags::CONSTANT != 0 => "constant",
            _ => "variable",
        },
    }
}
