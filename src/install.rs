//! `gantry install`: the binary, its runtime, and the other names by which compilers find it.

mod completions;
mod man;
mod manual;
mod page;
#[cfg(unix)]
mod sdk;

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use gantry_cmdline::{Kind, Shape, Table};
use gantry_diag::{Context, Result, error, print};
use gantry_driver::CLANGS_TOOLS;
use gantry_jobs::{OutputFile, link_program};
use gantry_toolchain::Kit;

use crate::commands::COMPILERS;
use crate::companion::COMPANIONS;
use crate::link::LINKER_NAMES;

pub const HELP: &str = "\
Installs gantry. The tree can be moved afterwards.

Usage: gantry install --prefix DIR

Options:
  --prefix DIR  Where to install

Files:
  DIR/bin             gantry, gantry-cc, gantry-c++, gantry-nvcc and gantry-hipcc
  DIR/lib             The runtime, also under the names of LLVM's libomptarget
  DIR/lib/gantry/cpu  The CPU device in the shape of CUDA's toolkit and of ROCm
  DIR/libexec/gantry  Gantry under the names of linkers and of LLVM's offloading tools
  DIR/share/gantry    cpu.cmake, a toolchain file that builds CUDA and HIP for the CPU
  DIR/share           Man pages, the licence, and completions for bash, zsh and fish

Example:
  gantry install --prefix ~/.local
  gfortran -B ~/.local/libexec/gantry main.f90 kernels.o -o app
";

#[derive(Clone, Copy)]
enum Opt {
    Prefix,
    Help,
}

const OPTIONS: Table<Opt> = Table {
    options: &[("--prefix", Shape::Equals, Opt::Prefix), ("--help -h", Shape::Flag, Opt::Help)],
    single_dash: false,
};

pub fn run(args: Vec<OsString>) -> Result<()> {
    let mut prefix = None;
    for arg in OPTIONS.parse(&args)? {
        match arg.kind {
            Kind::Known(Opt::Help) => return print(HELP),
            Kind::Known(Opt::Prefix) => {
                prefix = Some(PathBuf::from(arg.value)).filter(|_| !arg.value.is_empty())
            }
            Kind::Unknown | Kind::Operand => return Err(OPTIONS.unknown(arg.value)),
        }
    }
    let prefix = prefix
        .ok_or_else(|| error!("no prefix given").help("try: gantry install --prefix ~/.local"))?;
    let (bin, libexec) = (prefix.join("bin"), prefix.join("libexec/gantry"));
    make_directory(&bin)?;
    make_directory(&libexec)?;

    let name = format!("gantry{}", std::env::consts::EXE_SUFFIX);
    Kit::get().map_or(Ok(()), |kit| kit.install(&prefix))?;
    copy_self(&bin.join(&name))?;
    add_names(&bin, COMPILERS.map(|it| format!("gantry-{it}")), Path::new(&name))?;
    add_names(&bin, COMPANIONS.map(|(name, _)| name), Path::new(&name))?;
    add_names(
        &libexec,
        CLANGS_TOOLS.into_iter().chain(LINKER_NAMES),
        &Path::new("../../bin").join(&name),
    )?;
    #[cfg(unix)]
    Kit::get().map_or(Ok(()), |_| sdk::install(&prefix))?;
    manual::install(&prefix)?;
    print(&format!("Installed {}\n", bin.join(name).display()))
}

fn make_directory(path: &Path) -> Result<()> {
    fs::create_dir_all(path).with_context(|| format!("cannot make {}", path.display()))
}

/// Leaves a file alone that has the text already: CMake configures again when one is newer.
#[cfg_attr(not(unix), expect(unused_variables))]
fn write(path: &Path, text: &str, mode: u32) -> Result<()> {
    if fs::read(path).is_ok_and(|old| old == text.as_bytes()) {
        return Ok(());
    }
    path.parent().map_or(Ok(()), make_directory)?;
    let mut file = OutputFile::create(path)?;
    file.write(|file| file.write_all(text.as_bytes()))?;
    #[cfg(unix)]
    return file.commit_with_permissions(std::os::unix::fs::PermissionsExt::from_mode(mode));
    #[cfg(not(unix))]
    return file.commit();
}

/// Replaces the file in one step, so that builds which are running it are not disturbed.
fn copy_self(to: &Path) -> Result<()> {
    let from = std::env::current_exe().context("cannot find gantry's own file")?;
    let mut copy = OutputFile::create(to)?;
    copy.write(|file| std::io::copy(&mut fs::File::open(&from)?, file).map(drop))?;
    copy.commit_with_permissions(fs::metadata(&from).context(from.display())?.permissions())
}

fn add_names(
    directory: &Path,
    names: impl IntoIterator<Item = impl AsRef<Path>>,
    gantry: &Path,
) -> Result<()> {
    for path in names.into_iter().map(|name| directory.join(name)) {
        if fs::read_link(&path).is_ok_and(|target| target == gantry) {
            continue;
        }
        let _ = fs::remove_file(&path);
        link_program(gantry, &path).with_context(|| format!("cannot write {}", path.display()))?;
    }
    Ok(())
}
