//! `gantry lower`. It is a process of its own so that a build graph can cache it and run many at
//! once, and so that a fault in LLVM is reported like that of any other tool.

use std::ffi::OsString;
use std::path::Path;

use gantry_diag::{Context, Result, bail, print, say};
use gantry_jobs::write_output;

use crate::{FileOptions, Lowering, Options, Source};

/// What the command prints for `--help`.
pub const HELP: &str = "\
Turns kernels into code for the CPU. The compiler and the link step run this for --offload-arch=cpu,
and -v shows how. The inputs are bitcode.

Usage: gantry lower prepare LIBLLVM [OPTION...] HOST DEVICE NEW-HOST NEW-DEVICE [GPU NEW-GPU]...
       gantry lower compile LIBLLVM [OPTION...] DEVICE... OBJECT

Commands:
  prepare  Make the host's and the device's side of one source fit to link
  compile  Compile prepared device code into an object

Options:
  --name=TEXT      What to call the source in messages
  --private=ID     Hide the file's device names; end those of its variables with ID
  --foreign=NAME   A device function that is compiled elsewhere
  --remarks        Say, when they are compiled, how the file's kernels will run
  --emit-llvm      Write IR as text in place of the object

Example:
  gantry lower compile libLLVM.so.22.1 --emit-llvm kernels.bc kernels.ll
";

/// Runs the command.
pub fn command(args: Vec<OsString>) -> Result<()> {
    let is_option = |arg: &OsString| arg.as_encoded_bytes().starts_with(b"--");
    let (options, words): (Vec<_>, Vec<_>) = args.into_iter().partition(is_option);
    let (mut name, mut private, mut foreign) = (None, None, Vec::new());
    let (mut wants_remarks, mut wants_text) = (false, false);
    for option in options.iter().map(|option| option.to_string_lossy()) {
        match option.split_once('=').unwrap_or((&option, "")) {
            ("--name", text) => name = Some(text.to_owned()),
            ("--private", id) => private = Some(id.to_owned()),
            ("--foreign", function) => foreign.push(function.to_owned()),
            ("--remarks", "") => wants_remarks = true,
            ("--emit-llvm", "") => wants_text = true,
            ("--help", "") => return print(HELP),
            _ => bail!("unknown option '{option}'"),
        }
    }
    let read = |path: &OsString| {
        let bytes = std::fs::read(path).context(path.display())?;
        Ok((name.clone().unwrap_or_else(|| path.display().to_string()), bytes))
    };
    let write =
        |path: &OsString, bytes: &[u8]| write_output(Path::new(path), |it| it.write_all(bytes));

    match &words[..] {
        [step, library, host, device, new_host, new_device, gpus @ ..]
            if step == "prepare" && gpus.len() % 2 == 0 =>
        {
            let (host, device) = (read(host)?, read(device)?);
            let (gpus, new_gpus): (Vec<_>, Vec<_>) =
                gpus.as_chunks().0.iter().map(|[a, b]| (a, b)).unzip();
            let gpus = gpus.into_iter().map(read).collect::<Result<Vec<_>>>()?;
            let gpus: Vec<_> = gpus.iter().map(source).collect();
            let options =
                FileOptions { gpus: &gpus, private_ending: private.as_deref(), wants_remarks };
            let prepared = Lowering::open(library.as_ref())?.prepare(
                source(&host),
                source(&device),
                options,
            )?;
            new_gpus
                .into_iter()
                .zip(&prepared.gpus)
                .try_for_each(|(path, gpu)| write(path, gpu))?;
            write(new_host, &prepared.host)?;
            write(new_device, &prepared.device)
        }
        [step, library, inputs @ .., output] if step == "compile" => {
            let inputs = inputs.iter().map(read).collect::<Result<Vec<_>>>()?;
            let sources: Vec<_> = inputs.iter().map(source).collect();
            let options = Options { foreign: &foreign, wants_text };
            let compiled = Lowering::open(library.as_ref())?.compile(&sources, &options)?;
            for remark in compiled.remarks {
                say(format_args!("{}: remark: {} [-Rpass=gantry]", remark.place, remark.message));
            }
            write(output, &compiled.output)
        }
        _ => bail!("expected 'prepare' or 'compile', and their files: see 'gantry help lower'"),
    }
}

fn source((name, bitcode): &(String, Vec<u8>)) -> Source<'_> {
    Source { name, bitcode }
}
