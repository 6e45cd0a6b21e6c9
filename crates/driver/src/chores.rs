//! The small steps of a compile that gantry does itself.
//!
//! Each is also a command, `gantry chore NAME ARGUMENT...`, so that a printed graph can be run.

use std::ffi::{OsStr, OsString};
use std::path::Path;

use gantry_diag::{Context, Result, bail, error};

use crate::passes::{Side, Step, Tool};
use crate::{compile, model, preprocessed};

/// The command that runs a chore.
pub const CHORE: &str = "chore";

/// A chore writes one file, which is its first argument.
#[derive(Debug, Clone, Copy)]
pub(crate) struct Chore {
    pub name: &'static str,
    /// What it does to a source, as a [`Step`] says it.
    pub verb: &'static str,
    pub run: fn(&Path, &[OsString]) -> Result<()>,
}

const ALL: [&[Chore]; 3] = [compile::CHORES, model::CHORES, preprocessed::CHORES];

/// Runs the chore that `args` name.
pub fn run_chore(args: Vec<OsString>) -> Result<()> {
    let [name, output, rest @ ..] = &args[..] else {
        bail!("'gantry {CHORE}' is for the build files that --print-graph writes");
    };
    let chore = ALL.into_iter().flatten().find(|chore| name == chore.name);
    let chore = chore.ok_or_else(|| error!("unknown chore '{}'", name.display()))?;
    (chore.run)(output.as_ref(), rest)
}

impl Chore {
    pub fn step(
        &self,
        side: &Side,
        output: &Path,
        args: impl IntoIterator<Item = impl AsRef<OsStr>>,
    ) -> Result<Step> {
        let mut step = Step::own(self.verb, side, Tool::Own(run_chore), CHORE)?;
        step.command.arg(self.name).arg(output).args(args);
        step.outputs.push(output.to_owned());
        Ok(step)
    }
}

/// The arguments of a chore that takes exactly `N`.
pub(crate) fn exactly<const N: usize>(args: &[OsString]) -> Result<&[OsString; N]> {
    args.try_into().map_err(|_| error!("expected an output and {N} more arguments"))
}

pub(crate) fn read(path: impl AsRef<Path>) -> Result<Vec<u8>> {
    std::fs::read(&path).context(path.as_ref().display())
}
