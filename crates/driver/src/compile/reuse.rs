//! When an earlier result can stand for a device's compile.

use std::ffi::{OsStr, OsString};
use std::path::{Path, PathBuf};

use gantry_cmdline::{OsStrExt, concat};
use gantry_diag::Result;
use gantry_jobs::{Command, Headers, Reuse, write_output};
use gantry_toolchain::device::{assembler_reads, files_named};

use crate::passes::{Edit, Passes, Side, Step};
use crate::unit::Unit;

/// How those options start that write another file, or read one that no dependency file lists.
const UNCACHED: &str = "
    -fmodule- -fmodules -fimplicit-module -fprebuilt- -include-pch -imacros -ivfsoverlay -vfsoverlay
    -remap-file -load -plugin -add-plugin -fplugin -fpass-plugin -ftime- -stats-file -print-stats
    -opt-record-file -coverage-notes-file -stack-usage-file -serialize-diagnostic-file -verify
    -header-include-file -diagnostic-log-file -dependency-dot -module-dependency-dir -save-temps
    -fthin-link-bitcode -fprofile-instrument-use -fprofile-sample-use -fdump- -MG";

/// The macro with every architecture of the command. Left in the key, it would make each of them
/// miss when another is added.
const ARCH_LIST: &str = "__CUDA_ARCH_LIST__";

const CLOCK: [&str; 3] = ["__DATE__", "__TIME__", "__TIMESTAMP__"];

/// A larger file that an option names is a tool's own, as libLLVM is.
const LARGEST_READ: u64 = 16 << 20;

/// Keeps the working directory out of the device compiles that have no use for it, so that another
/// copy of the sources finds their results.
pub(super) fn forget_directory(passes: &mut Passes) {
    const USES: [&str; 3] = ["-debug-info-kind=", "-fcoverage-mapping", "-fdiagnostics-absolute"];
    let has_use = |arg: &OsString| USES.iter().any(|it| arg.without_prefix(it).is_some());
    for step in passes.steps.iter_mut().filter(|step| step.side != Side::Host) {
        if step.is_compiler() && !step.command.args.iter().any(has_use) {
            step.command.set_value("-fdebug-compilation-dir=", ".");
            step.command.set_value("-fcoverage-compilation-dir=", ".");
        }
    }
}

/// The files that options name, such as bitcode libraries and lists for a sanitizer.
pub(super) fn other_inputs(step: &Step, known: &[PathBuf]) -> Vec<PathBuf> {
    let mut command = step.command.clone();
    // These are not read, or are listed as headers.
    command.strip(&["-main-file-name", "-include", "-MT", "-dependency-file", "-D", "-U"]);
    let mut files = files_named(&command.args);
    files.retain(|file| !known.contains(file) && !step.outputs.contains(file));
    files
}

/// `named` are the step's [`other_inputs`].
pub(super) fn terms(step: &Step, named: &[PathBuf], unit: &Unit) -> Result<Reuse<'static>> {
    let args = || step.command.args.iter();
    let is_uncached = |arg: &&OsString| {
        let is_harmless =
            ["-fmodule-file-deps", "-plugin-opt"].iter().any(|it| arg.without_prefix(it).is_some());
        !is_harmless && UNCACHED.split_whitespace().any(|it| arg.without_prefix(it).is_some())
            || CLOCK.iter().any(|word| mentions(arg, word))
    };
    let refusal =
        args().find(is_uncached).map(|arg| format!("it has the option {}", arg.display()));
    let is_large = |file: &&PathBuf| file.metadata().is_ok_and(|it| it.len() > LARGEST_READ);
    let mut reuse = Reuse {
        refusal: step.refusal.clone().or(refusal),
        taboos: assembler_reads(),
        libraries: named.iter().filter(is_large).cloned().collect(),
        headers: None,
    };
    if step.is_front_end() {
        // Debug information may record every macro, and another option may use this one.
        let uses: Vec<_> = args().filter(|arg| mentions(arg, ARCH_LIST)).collect();
        let is_definition =
            |arg: &&OsString| arg.without_prefix(&format!("-D{ARCH_LIST}=")).is_some();
        let loose = uses.first().copied().filter(is_definition);
        let loose =
            loose.filter(|_| uses.len() == 1 && !step.command.has("-debug-info-macro")).cloned();
        let (compile, scratch) =
            (step.command.clone(), unit.toolchain.runner().scratch_directory()?.to_owned());
        let scan = Box::new(move |is_strict| scan(compile.clone(), is_strict, &scratch));
        reuse.headers = Some(Headers { loose, scan });
    }
    Ok(reuse)
}

fn mentions(arg: &OsStr, word: &str) -> bool {
    memchr::memmem::find(arg.as_encoded_bytes(), word.as_bytes()).is_some()
}

/// The command that only lists a compile's headers. The macros that it must not use are poisoned,
/// which catches them however they are spelt, also by pasting.
fn scan(mut compile: Command, is_strict: bool, scratch: &Path) -> Result<Command> {
    let is_fixed = compile.has("-source-date-epoch");
    let names = CLOCK.into_iter().filter(|_| !is_fixed).chain(is_strict.then_some(ARCH_LIST));
    let text: String = names.map(|it| format!("#undef {it}\n#pragma GCC poison {it}\n")).collect();
    let header = scratch.join(concat("poison-", &blake3::hash(text.as_bytes()).to_hex()[..8]));
    write_output(&header, |file| file.write_all(text.as_bytes()))?;

    compile.take("-o");
    compile.set_action("-Eonly");
    compile.args.splice(1..1, ["-w".into(), "-include".into(), header.into()]);
    Ok(compile)
}
