//! `gantry check`: whether every kernel will run on a device.

mod show;
mod verdict;

use std::ffi::OsString;

use gantry_cmdline::{Shape, Table};
use gantry_diag::{Result, error};
use gantry_target::Route;

use self::verdict::Verdict;
use crate::device::parse_release;
use crate::inventory::{Depth, Inventory};
use crate::options::{self, Filter, answer};

#[derive(Clone, Copy)]
enum Opt {
    Arch,
    Driver,
    NoJit,
    Json,
}

const OPTIONS: Table<Opt> = Table {
    options: &[
        ("--arch", Shape::Equals, Opt::Arch),
        ("--driver", Shape::Equals, Opt::Driver),
        ("--no-jit", Shape::Flag, Opt::NoJit),
        ("--json", Shape::Flag, Opt::Json),
    ],
    single_dash: false,
};

/// Runs `gantry check`. Its status is 0 if everything will run, 1 if not, and 2 on an error.
pub fn check(args: Vec<OsString>) -> Result<()> {
    answer(run(&args))
}

fn run(args: &[OsString]) -> Result<bool> {
    let (mut devices, mut driver) = (Vec::new(), None);
    let (mut worst_allowed, mut is_json) = (Route::Jit, false);
    let files = options::parse(&OPTIONS, crate::help::CHECK, args, |option, arg| {
        match option {
            Opt::Arch => devices.extend(options::devices(arg.text()?)?),
            Opt::Driver => {
                let text = arg.text()?;
                let error = || error!("'{text}' is not a release of CUDA, such as 12.4");
                driver = Some(parse_release(text).filter(|it| it.0 < 100).ok_or_else(error)?);
            }
            Opt::NoJit => worst_allowed = Route::Native,
            Opt::Json => is_json = true,
        }
        Ok(())
    })?;
    let Some(files) = files else { return Ok(true) };
    if devices.is_empty() {
        return Err(error!("no architecture to check").help("name some, as in --arch sm_90,gfx942"));
    }
    devices.iter_mut().for_each(|device| device.driver = driver.or(device.driver));

    let (inventories, errors) = Inventory::of_each(&files, Depth::Kernels, &Filter::default());
    let verdicts = |it| (it, devices.iter().map(|device| Verdict::new(it, device)).collect());
    let results: Vec<(_, Vec<_>)> = inventories.iter().map(verdicts).collect();
    // A file with no device code stands in nobody's way, but some file must have some.
    let mut relevant =
        results.iter().filter(|it| !it.0.files.is_empty()).flat_map(|it| &it.1).peekable();
    let will_run = relevant.peek().is_some()
        && relevant.all(|verdict| verdict.route >= Some(worst_allowed))
        && errors.is_empty();
    match is_json {
        true => show::json(&results, will_run)?,
        false => show::text(&results)?,
    }
    errors.finish().map(|()| will_run)
}
