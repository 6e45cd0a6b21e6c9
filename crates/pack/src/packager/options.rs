//! The packager's command line.

use std::ffi::OsString;
use std::path::PathBuf;

use gantry_cmdline::response::{self, Quoting};
use gantry_cmdline::{Kind, Shape, Table};
use gantry_diag::{Result, bail, error};
use gantry_formats::offload_binary::{Dialect, Version};

/// What the packager prints for `--help`.
pub const HELP: &str = "\
Packs device images into offload binaries, or extracts them.

Usage: gantry pack -o OUTPUT --image=file=FILE,triple=TRIPLE[,KEY=VALUE...]...
       gantry pack INPUT [--archive] [--image=[file=FILE,][KEY=VALUE,...]]...

INPUT is an offload binary, an object, bitcode, an archive or a program.

Options:
  -o OUTPUT               Pack into OUTPUT
  --image=KEY=VALUE,...   An image to pack, or which images to extract
  --archive               Extract into a static library, named by 'file'
  --dialect=19|22         Number HIP as clang 19 does, or as 22 and later do (default)
  --format-version=1|2    Write version 1 (default), or 2, which needs LLVM 23
  @FILE                   Read more arguments from FILE
  -h, --help              Print this
  --version               Print the version

Keys:
  file     The file to read, or to extract to; '-' is standard input or output
  triple   The image's target triple
  arch     Its processor, such as sm_90 or gfx90a:xnack+
  kind     Its programming model: openmp, cuda, hip or sycl
  Other keys are stored as given. The values of a repeated key are joined by commas.

Example:
  gantry pack -o k.bin --image=file=k.cubin,triple=nvptx64-nvidia-cuda,arch=sm_90,kind=cuda
  gantry pack k.bin --image=file=copy.cubin,arch=sm_90
";

#[derive(Clone, Copy)]
enum Opt {
    Output,
    Image,
    Archive,
    ArchiveIf,
    Dialect,
    FormatVersion,
    Help,
    Version,
}

const TABLE: Table<Opt> = Table {
    options: &[
        ("--o", Shape::Equals, Opt::Output),
        ("--image", Shape::Equals, Opt::Image),
        ("--archive", Shape::Flag, Opt::Archive),
        ("--archive=", Shape::Joined, Opt::ArchiveIf),
        ("--dialect", Shape::Equals, Opt::Dialect),
        ("--format-version", Shape::Equals, Opt::FormatVersion),
        ("-h --help --help-hidden --help-list --help-list-hidden", Shape::Flag, Opt::Help),
        ("--version", Shape::Flag, Opt::Version),
    ],
    single_dash: true,
};

/// What the packager is asked to do.
pub enum Action {
    Print(&'static str),
    Pack(PathBuf),
    Extract(PathBuf),
}

pub struct Options {
    pub action: Action,
    /// The value of each `--image`.
    pub images: Vec<OsString>,
    pub archive: bool,
    pub dialect: Dialect,
    pub version: Version,
}

impl Options {
    pub fn parse(args: Vec<OsString>, dialect: Dialect) -> Result<Self> {
        let args = response::expand(args, Quoting::NATIVE)?;
        let mut halves = args.splitn(2, |arg| arg == "--");
        let args = halves.next().unwrap_or_default();
        let mut inputs: Vec<PathBuf> = halves.flatten().map(PathBuf::from).collect();

        let mut options = Self {
            action: Action::Print(HELP),
            images: Vec::new(),
            archive: false,
            dialect,
            version: Version::default(),
        };
        let mut output = None;
        for arg in TABLE.parse(args)? {
            match arg.kind {
                Kind::Operand => inputs.push(arg.value.into()),
                Kind::Unknown => return Err(TABLE.unknown(arg.value)),
                Kind::Known(Opt::Output) => output = Some(arg.value.into()),
                Kind::Known(Opt::Image) => options.images.push(arg.value.into()),
                Kind::Known(Opt::Archive) => options.archive = true,
                Kind::Known(Opt::ArchiveIf) => {
                    options.archive = match &*arg.text()?.to_ascii_lowercase() {
                        "true" | "1" => true,
                        "false" | "0" => false,
                        other => bail!("--archive is true or false, not '{other}'"),
                    }
                }
                Kind::Known(Opt::Dialect) => {
                    let name = arg.text()?;
                    options.dialect = Dialect::from_keyword(name)
                        .ok_or_else(|| error!("--dialect is 19 or 22, not '{name}'"))?;
                }
                Kind::Known(Opt::FormatVersion) => {
                    options.version = match arg.text()? {
                        "1" => Version::V1,
                        "2" => Version::V2,
                        other => bail!("--format-version is 1 or 2, not '{other}'"),
                    }
                }
                Kind::Known(Opt::Help) => return Ok(options),
                Kind::Known(Opt::Version) => {
                    let text = concat!("gantry pack ", env!("CARGO_PKG_VERSION"), "\n");
                    return Ok(Self { action: Action::Print(text), ..options });
                }
            }
        }

        options.action = match (output, &inputs[..]) {
            (None, []) if options.images.is_empty() => Action::Print(HELP),
            (None, []) => bail!("--image needs -o to pack into, or a file to extract from"),
            (Some(output), []) => Action::Pack(output),
            (None, [input]) => Action::Extract(input.clone()),
            (None, [_, second, ..]) => bail!("{}: only one input is allowed", second.display()),
            (Some(_), [input, ..]) => {
                return Err(error!(
                    "cannot both pack with -o and extract from {}",
                    input.display()
                )
                .help("name a file to pack, or to extract to, with --image=file=FILE"));
            }
        };
        Ok(options)
    }
}
