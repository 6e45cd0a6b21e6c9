//! `gantry pack`: puts device images into offload binaries, and takes them out again.
//!
//! It stands in for `llvm-offload-binary`, which was `clang-offload-packager` before LLVM 22.

mod extract;
mod options;
mod spec;

use std::ffi::OsString;
use std::path::Path;

use gantry_container::MappedFile;
use gantry_diag::{Context, Diagnostic, Result, bail, print};
use gantry_formats::bitcode;
use gantry_formats::offload_binary::{self, Dialect, Entry, ImageKind, Version};
use gantry_jobs::OutputFile;

pub use self::options::HELP;
use self::options::{Action, Options};
use self::spec::{Keys, Spec};

/// Holds `key=value,...` to add to every image, which is how a driver gets its own notes past
/// clang's fixed command line.
pub const PACK_KEYS_VARIABLE: &str = "GANTRY_PACK_KEYS";

/// Runs the packager on `args`, which do not include the program's name.
pub fn pack(args: Vec<OsString>) -> Result<()> {
    pack_as(args, Dialect::default())
}

/// Like [`pack`], for a clang that expects `dialect`. An explicit `--dialect` still wins.
pub fn pack_as(args: Vec<OsString>, dialect: Dialect) -> Result<()> {
    let options = Options::parse(args, dialect)?;
    match &options.action {
        Action::Print(text) => print(text),
        Action::Pack(output) => pack_images(output, &options),
        Action::Extract(input) => extract::extract(input, &options),
    }
}

fn pack_images(output: &Path, options: &Options) -> Result<()> {
    let extra = std::env::var_os(PACK_KEYS_VARIABLE).unwrap_or_default();
    let extra = Keys::parse(&extra).context(PACK_KEYS_VARIABLE)?;
    let mut out = OutputFile::create(output)?;
    for text in &options.images {
        let mut spec = Spec::of_input(text, options.dialect);
        if spec.files.is_empty() {
            bail!("--image={} has no 'file' key", text.display());
        } else if !spec.keys.contains("triple") {
            let message = format_args!("--image={} has no 'triple' key", text.display());
            Diagnostic::new(message).note("no link will be able to use the image").warn();
        }
        spec.keys.add_missing(&extra);
        for path in &spec.files {
            let file = MappedFile::open_or_stdin(path)?;
            let entry = Entry {
                image_kind: image_kind(&file, options.version),
                offload_kind: spec.kind.unwrap_or_default(),
                pairs: spec.keys.pairs(),
                image: file.bytes(),
                offset: 0,
            };
            out.write(|out| offload_binary::write(out, options.version, &entry))?;
        }
    }
    out.commit()
}

/// The kind that LLVM's packager records. Readers should not rely on it.
fn image_kind(file: &MappedFile, version: Version) -> ImageKind {
    let extension = file.path().extension().unwrap_or_default().to_string_lossy();
    match ImageKind::from_extension(&extension) {
        _ if bitcode::is_bitcode(file.bytes()) => ImageKind::Bitcode,
        // This kind is younger than the readers of version 1.
        ImageKind::Spirv if version == Version::V1 => ImageKind::None,
        kind => kind,
    }
}
