//! The ID by which CUDA and HIP keep one file's static names apart from another's.
//!
//! Clang hashes the source's real path and the whole command into it, and puts it in symbols:
//!
//! ```text
//! _ZL6kernelv.intern.b04fd23c98500190    __hip_cuid_b04fd23c98500190
//! ```
//!
//! So an object depends on its directory, and each architecture on the list of them. Yet no name will
//! do alone: recursive make compiles many a `kernels.cu` with one command. What does tell apart the
//! objects of a program is a symbol that only one may define. So the passes run with a provisional
//! ID, and the finished object is *sealed*: those digits are overwritten with a hash of that symbol.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use gantry_cmdline::OsStrExt;
use gantry_container::{Definition, Object};
use gantry_diag::{Context, Result};
use gantry_formats::bitcode::replace_text;
use gantry_jobs::write_output;
use gantry_target::{Family, Model};
use md5::{Digest, Md5};
use memchr::memmem;

use crate::args::Arg;
use crate::chores::{Chore, exactly, read};
use crate::options::{Dependency, Offload, Opt, Sides};
use crate::passes::{Edit, GPU_BINARY, Passes, Side, Step};
use crate::unit::Unit;

pub(super) const SEAL: Chore =
    Chore { name: "seal", verb: "settle the static names of", run: seal };

const DIGITS: usize = 16;
/// A string table may keep a short name as the tail of a long one, so the last digits must stay.
const SEALED_DIGITS: usize = 10;

pub(super) fn assign(passes: &mut Passes, unit: &Unit) -> Result<()> {
    if unit.line.has(Opt::Offload(Offload::UnitId)) {
        return Ok(());
    }
    let is_used = unit.models.contains(Model::Hip)
        || passes.steps.iter().any(|it| it.command.has("-fgpu-rdc"));
    let host = sealable(passes, unit);
    let id = match host.is_some() || !is_used {
        true => provisional(unit.source.path.file_name().unwrap_or_default()),
        false => by_path(unit)?,
    };
    for step in passes.steps.iter_mut().filter(|step| step.is_compiler()) {
        step.command.set_value("-cuid=", &id);
    }
    if let Some(host) = host.filter(|_| is_used) {
        let unsealed = unit.intermediate(&Side::Host, "o")?;
        let output = passes.steps[host].redirect(&unsealed);
        passes.steps.push(SEAL.step(&Side::Host, &output, [unsealed.as_os_str(), id.as_ref()])?);
    }
    Ok(())
}

/// The step that writes the object, if the names in that can be overwritten.
fn sealable(passes: &Passes, unit: &Unit) -> Option<usize> {
    let hides_names = |step: &Step| {
        // The host's bitcode cannot tell its copy of a linked image from the rest.
        step.side == Side::Host
            && step.command.action() == "-emit-llvm-bc"
            && step.command.value(GPU_BINARY).is_some()
            || step.command.has("-ffat-lto-objects")
            || step.side.target().is_some_and(|it| it.family() == Family::Spirv)
    };
    let is_object = |step: &Step| {
        step.side == Side::Host
            && ["-emit-obj", "-emit-llvm-bc"].contains(&step.command.action())
            && step.command.has("--offload-new-driver")
    };
    let is_whole = unit.line.sides() == Sides::All && !unit.joins_assembly();
    passes
        .steps
        .iter()
        .rposition(is_object)
        .filter(|_| is_whole && !passes.steps.iter().any(hides_names))
}

/// An ID for a file of this name, whose hash has all of its digits.
fn provisional(name: &OsStr) -> String {
    let id = |salt: u8| hash(&[name.as_encoded_bytes(), &[salt]]);
    (0..=u8::MAX).map(id).find(|id| digits(id).len() == DIGITS).unwrap_or_default()
}

/// Where there is no sealing, the ID is as distinct as clang's, and as reproducible as the user's
/// `-ffile-prefix-map` makes the source's path. Compiles of one side each agree on it.
fn by_path(unit: &Unit) -> Result<String> {
    let line = unit.line;
    let mapped = |path: &Path| {
        let maps = line.args.iter().rev().filter(|arg| arg.is(Opt::PrefixMap));
        let mut maps = maps.filter_map(|arg| arg.value.split_at_first(b'='));
        let mapped =
            maps.find_map(|(old, new)| Some(Path::new(new).join(path.strip_prefix(old).ok()?)));
        mapped.unwrap_or(path.to_owned())
    };
    let mut words: Vec<PathBuf> = vec![mapped(&std::path::absolute(&unit.source.path)?)];
    let defines_text = |arg: &&Arg| arg.is(Opt::Preprocessor(Dependency::Nothing));
    words.extend(line.args.iter().filter(defines_text).map(|arg| mapped(arg.value.as_ref())));
    words.extend(
        line.last(Opt::Output).filter(|_| line.sides() == Sides::All).map(|it| mapped(it.as_ref())),
    );
    Ok(hash(&words.iter().map(|word| word.as_os_str().as_encoded_bytes()).collect::<Vec<_>>()))
}

fn hash(words: &[&[u8]]) -> String {
    blake3::hash(&words.join(&0)).to_hex()[..DIGITS].to_owned()
}

/// What clang puts in names for an ID.
pub(super) fn digits(id: &str) -> String {
    let digest: [u8; 16] = Md5::digest(id).into();
    format!("{:x}", u128::from_le_bytes(digest) as u64)
}

/// Takes the object, and the ID that it was compiled with.
fn seal(output: &Path, args: &[OsString]) -> Result<()> {
    let [path, id] = exactly(args)?;
    let (bytes, old) = (read(path)?, digits(&id.to_string_lossy()));
    let object = Object::parse(&bytes).context(path.display())?;
    let symbols = object.symbols().context(path.display())?;
    let own = symbols.iter().find(|it| {
        it.definition == Definition::Defined
            && !it.weak
            && memmem::find(it.name, old.as_bytes()).is_none()
    });
    let name = output.file_name().unwrap_or_default().as_encoded_bytes();
    let new = own.map_or_else(|| hash(&[&bytes, name]), |symbol| hash(&[symbol.name]));

    // A linked image meets no other file's names, and has hash tables of its own.
    let linked = object.section(".hip_fatbin").context(path.display())?.unwrap_or_default();
    let start = if linked.is_empty() { 0 } else { linked.as_ptr().addr() - bytes.as_ptr().addr() };
    let new = [&new[..SEALED_DIGITS], &old[SEALED_DIGITS..]].concat();
    let mut sealed = bytes.clone();
    replace_text(&mut sealed, old.as_bytes(), new.as_bytes());
    sealed[start..][..linked.len()].copy_from_slice(linked);
    write_output(output, |file| file.write_all(&sealed))
}
