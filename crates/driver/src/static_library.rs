//! `--emit-static-lib`: a library whose device code is linked, so that any linker can use it.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use gantry_container::archive_writer::write_indexed_archive;
use gantry_container::{MappedFile, Object};
use gantry_diag::{Context, Result};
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
    runner.run(Graph::from_iter([archive(vec![object], library.to_owned())]))
}

/// The job that makes `library` of `objects`.
pub(crate) fn archive(objects: Vec<PathBuf>, library: PathBuf) -> Job<'static> {
    let (inputs, outputs) = (objects.clone(), [library.clone()]);
    let write = move || {
        let files = objects.iter().map(|it| MappedFile::open(it)).collect::<Result<Vec<_>>>()?;
        for (path, file) in objects.iter().zip(&files) {
            Object::parse(file.bytes()).context(path.display())?;
        }
        let names = objects.iter().map(|it| it.file_name().unwrap_or_default().as_encoded_bytes());
        let members = names.zip(files.iter().map(MappedFile::bytes));
        write_output(&library, |file| write_indexed_archive(members, file))
    };
    Job::builtin("write the library", write).reads(inputs).writes(outputs)
}

fn is_fat_object(arg: &Arg) -> bool {
    let has_images = || -> Result<bool> {
        let file = MappedFile::open(Path::new(&arg.value))?;
        Ok(!Object::parse(file.bytes())?.images()?.is_empty())
    };
    arg.role == Role::LinkerInput && has_images().unwrap_or(false)
}
