//! `--emit-static-lib`: a library whose device code is linked, so that any linker can use it.

use std::ffi::OsString;
use std::path::Path;

use gantry_container::archive_writer::write_indexed_archive;
use gantry_container::{MappedFile, Object};
use gantry_diag::Result;
use gantry_jobs::{Graph, Job, write_output};
use gantry_toolchain::Toolchain;

use crate::args::{Arg, CommandLine, Role};
use crate::options::Opt;
use crate::{forward, link};

/// Links the inputs with `-r`, and archives the result. With no device code, this is clang's job.
pub(crate) fn run(line: &CommandLine, toolchain: &Toolchain) -> Result<()> {
    if !line.offloads() && !line.args.iter().any(is_fat_object) {
        return forward(line, toolchain);
    }
    let runner = toolchain.runner();
    let library = line.link_output();
    let stem = library.file_stem().unwrap_or_default().to_string_lossy();
    let object = runner.intermediate(&stem, "o")?;

    // An archive does not hold the libraries that its code needs.
    let is_left_out = [Opt::StaticLibrary, Opt::Output, Opt::Linker];
    let words = line.words(|arg| !is_left_out.iter().any(|&option| arg.is(option))).cloned();
    let partial = ["-r".into(), "-o".into(), OsString::from(&object)];
    let partial = CommandLine::parse(line.personality, words.chain(partial).collect())?;
    link::run(&partial, link::invocation(&partial)?, toolchain)?;

    let archive = || {
        let (name, member) = (format!("{stem}.o"), MappedFile::open(&object)?);
        write_output(library, |file| {
            write_indexed_archive([(name.as_bytes(), member.bytes())], file)
        })
    };
    let job = Job::builtin("write the library", archive).reads([&object]).writes([library]);
    runner.run(Graph::from_iter([job]))
}

fn is_fat_object(arg: &Arg) -> bool {
    let has_images = || -> Result<bool> {
        let file = MappedFile::open(Path::new(&arg.value))?;
        Ok(!Object::parse(file.bytes())?.images()?.is_empty())
    };
    arg.role == Role::LinkerInput && has_images().unwrap_or(false)
}
