//! The steps that compile one source: clang's own, in a form that a model can amend.
//!
//! `clang -###` tells what it would run, one after another. For CUDA with `-fgpu-rdc`:
//!
//! ```text
//! clang -cc1 (sm_80) ─► ptxas ─┬─► packager ─► clang -cc1 (host)
//! clang -cc1 (sm_90) ─► ptxas ─┘
//! ```
//!
//! Each step is given its side, and its files their names. A step reads whichever earlier outputs
//! its arguments name, so an edit to the arguments is also an edit to the graph.

mod edit;
mod import;

use std::ffi::{OsStr, OsString};
use std::fmt::{self, Display};
use std::path::{Path, PathBuf};

use gantry_diag::Result;
use gantry_jobs::Command;
use gantry_target::{Arch, Family, Model, Target};

pub(crate) use self::edit::{EMBED, Edit, GPU_BINARY, HOST_IR};
use crate::devices::CPU;

/// The verb of a back end.
const GENERATE: &str = "generate the code of";

/// What code is compiled for.
#[derive(Debug, Clone, PartialEq, Eq)]
pub(crate) enum Side {
    /// The host, and the steps that bring the devices' code to it.
    Host,
    Device(Model, Target),
}

impl Side {
    pub fn model(&self) -> Option<Model> {
        self.device().map(|(model, _)| model)
    }

    pub fn target(&self) -> Option<&Target> {
        self.device().map(|(_, target)| target)
    }

    fn device(&self) -> Option<(Model, &Target)> {
        match self {
            Self::Host => None,
            Self::Device(model, target) => Some((*model, target)),
        }
    }
}

/// The architecture, as messages and the names of files have it.
impl Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.target() {
            None => f.write_str("the host"),
            Some(target) if target.arch != Arch::Any => write!(f, "{}", target.arch),
            Some(target) if target.family() == Family::Cpu => f.write_str(CPU),
            Some(_) => f.write_str("generic"),
        }
    }
}

/// A command of gantry's, given its arguments.
pub(crate) type Run = fn(Vec<OsString>) -> Result<()>;

/// What runs a step.
#[derive(Debug, Clone, Copy)]
pub(crate) enum Tool {
    /// `clang -cc1`, on source text.
    FrontEnd,
    /// `clang -cc1`, on IR.
    BackEnd,
    /// Gantry itself, so that no process need be started.
    Own(Run),
    /// Clang's link step, for a file that is not relocatable.
    DeviceLink,
    /// An assembler, a linker or the like.
    Leaf,
}

#[derive(Debug, Clone)]
pub(crate) struct Step {
    /// What it does to the source: `compile`, `assemble`.
    pub verb: &'static str,
    pub side: Side,
    pub tool: Tool,
    pub command: Command,
    /// The first is its product.
    pub outputs: Vec<PathBuf>,
    /// Where it lists the headers that it has read.
    pub depfile: Option<PathBuf>,
    /// Why it must run every time, if its command does not show that.
    pub refusal: Option<String>,
}

impl Step {
    pub fn new(verb: &'static str, side: &Side, tool: Tool, command: Command) -> Self {
        let (side, outputs) = (side.clone(), Vec::new());
        Self { verb, side, tool, command, outputs, depfile: None, refusal: None }
    }

    /// A step that is the command `gantry NAME`, with no more arguments yet.
    pub fn own(verb: &'static str, side: &Side, tool: Tool, name: &str) -> Result<Self> {
        let mut command = Command::new(crate::own_file()?);
        command.arg(name);
        Ok(Self::new(verb, side, tool, command))
    }

    /// A step of `gantry pack`, likewise.
    pub fn packager() -> Result<Self> {
        Self::own("pack the device code of", &Side::Host, Tool::Own(gantry_pack::pack), "pack")
    }

    pub fn with_args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    /// Whether it is `clang -cc1`.
    pub fn is_compiler(&self) -> bool {
        matches!(self.tool, Tool::FrontEnd | Tool::BackEnd)
    }

    pub fn is_front_end(&self) -> bool {
        matches!(self.tool, Tool::FrontEnd)
    }

    pub fn product(&self) -> &Path {
        self.outputs.first().map_or(Path::new(""), PathBuf::as_path)
    }

    /// Makes the step write its product at `path`, and returns where it would have.
    pub fn redirect(&mut self, path: &Path) -> PathBuf {
        self.command.set_value("-o", path);
        let Some(product) = self.outputs.first_mut() else {
            self.outputs.push(path.to_owned());
            return "-".into();
        };
        std::mem::replace(product, path.to_owned())
    }

    /// Makes a front end write unoptimised IR at `path`, in the form that `action` gives.
    pub fn stop_at_ir(&mut self, action: &str, path: &Path) {
        self.command.set_action(action);
        self.command.strip(&[EMBED, "-split-dwarf-output"]);
        self.command.add(["-disable-llvm-passes"]);
        self.redirect(path);
    }

    /// Makes a compiler the back end for the IR at `path`.
    pub fn start_from_ir(&mut self, path: &Path) {
        (self.verb, self.tool, self.depfile) = (GENERATE, Tool::BackEnd, None);
        self.command.strip(&["-dependency-file", "-MT", "-mlink-bitcode-file"]);
        self.command.remove(&["-sys-header-deps"]);
        self.command.set_input("ir", path);
    }

    /// Whether an argument names `path`: as a whole, or as the value of a key.
    pub fn names(&self, path: &Path) -> bool {
        let path = path.as_os_str().as_encoded_bytes();
        let has_it = |arg: &OsStr| {
            let arg = arg.as_encoded_bytes();
            memchr::memmem::find_iter(arg, path).any(|at| {
                let (before, after) = (arg[..at].last(), arg.get(at + path.len()));
                matches!(before, None | Some(b'=')) && matches!(after, None | Some(b','))
            })
        };
        self.command.args.iter().any(|arg| has_it(arg))
    }
}

/// The steps of one source, each after those whose outputs it reads.
#[derive(Debug, Clone, Default)]
pub(crate) struct Passes {
    pub steps: Vec<Step>,
    /// What else clang has said.
    pub remarks: Vec<String>,
}

impl Passes {
    pub fn front_ends(&mut self) -> impl Iterator<Item = &mut Step> {
        self.steps.iter_mut().filter(|step| step.is_front_end())
    }

    /// The position of the step that compiles the host's text.
    pub fn host_front_end(&self) -> Option<usize> {
        self.steps.iter().position(|step| step.is_front_end() && step.side == Side::Host)
    }

    /// The last step of each device, in order.
    pub fn device_products(&self) -> impl Iterator<Item = &Step> {
        let is_last = |&(at, step): &(usize, &Step)| {
            step.side != Side::Host
                && self.steps[at + 1..].iter().all(|later| later.side != step.side)
        };
        self.steps.iter().enumerate().filter(is_last).map(|(_, step)| step)
    }
}
