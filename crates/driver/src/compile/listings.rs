//! Text to read beside the real result: the files of `-save-temps`, and the devices' part of `-S`.
//!
//! Clang's `-save-temps` compiles by way of the files that it saves, which can change the program.
//! Here they come from steps of their own, which nothing else reads.

use std::ffi::OsString;
use std::path::Path;

use gantry_diag::{Result, bail};
use gantry_jobs::write_output;

use crate::args::Goal;
use crate::chores::{Chore, read};
use crate::options::Opt;
use crate::passes::{EMBED, Edit, GPU_BINARY, HOST_IR, Passes, Side, Step, Tool};
use crate::unit::Unit;

pub(super) const APPEND: Chore =
    Chore { name: "append-listings", verb: "add the devices' assembly to", run: append };

/// The preprocessor's steps, which are copies of the front ends as clang planned them.
pub(super) struct Listings(Vec<Step>);

pub(super) fn plan(passes: &mut Passes, unit: &Unit) -> Result<Listings> {
    let is_wanted = unit.line.has(Opt::SaveTemps) && unit.goal >= Goal::Assembly;
    let front_ends = passes.front_ends().filter(|_| is_wanted && unit.source.sides.is_empty());
    let steps = front_ends.map(|step| variant(step, "preprocess", "-E", "i", unit));
    Ok(Listings(steps.collect::<Result<_>>()?))
}

impl Listings {
    pub fn add_to(self, passes: &mut Passes, unit: &Unit) -> Result<()> {
        if unit.joins_assembly() {
            join_assembly(passes, unit)?;
        } else if unit.line.has(Opt::SaveTemps) && unit.goal == Goal::Object {
            let generators = passes.steps.iter().filter(|it| text_action(it).is_some());
            let steps = generators.map(|step| as_text(step, unit)).collect::<Result<Vec<_>>>()?;
            passes.steps.extend(steps);
        }
        passes.steps.extend(self.0);
        Ok(())
    }
}

/// For a step that writes an object or bitcode, the action that writes the same as text.
fn text_action(step: &Step) -> Option<(&'static str, &'static str)> {
    match (step.tool, step.command.action()) {
        (Tool::FrontEnd | Tool::BackEnd, "-emit-obj") => Some(("-S", "s")),
        (Tool::FrontEnd | Tool::BackEnd, "-emit-llvm-bc") => Some(("-emit-llvm", "ll")),
        _ => None,
    }
}

fn as_text(step: &Step, unit: &Unit) -> Result<Step> {
    let (action, extension) = text_action(step).unwrap_or(("-S", "s"));
    variant(step, "list the code of", action, extension, unit)
}

/// `step` with another action and output, and with no word to say that the real one says too.
fn variant(
    step: &Step,
    verb: &'static str,
    action: &str,
    extension: &str,
    unit: &Unit,
) -> Result<Step> {
    let mut step =
        Step { verb, depfile: None, refusal: Some("it is a listing".into()), ..step.clone() };
    step.command.strip(&["-dependency-file", "-MT", "-split-dwarf-output"]);
    step.command.remove(&["-MP", "-sys-header-deps", "-emit-llvm-uselists"]);
    if action == "-E" {
        step.command.strip(&[GPU_BINARY, EMBED, HOST_IR]);
    }
    step.command.set_action(action);
    step.command.add(["-w"]);
    step.redirect(&unit.intermediate(&step.side, extension)?);
    Ok(step)
}

/// Makes the host's assembly the output. It holds the finished device code as data, so any assembler
/// gives the same program; the devices' own assembly follows as comments.
fn join_assembly(passes: &mut Passes, unit: &Unit) -> Result<()> {
    let host = passes.steps.iter().rposition(|step| step.side == Side::Host && step.is_compiler());
    let (Some(host), Some(output)) = (host, &unit.output) else { return Ok(()) };
    // With `-fno-integrated-as`, the rest is the assembler.
    let rest = passes.steps.split_off(host + 1);
    let step = &mut passes.steps[host];
    let (action, extension) = text_action(step).unwrap_or(("-S", "s"));
    step.command.set_action(action);
    step.command.take("-split-dwarf-output");
    step.redirect(&unit.intermediate(&Side::Host, extension)?);
    let comment = if action == "-S" { "#" } else { ";" };
    let mut args = vec![step.product().into(), OsString::from(comment)];
    passes.steps.extend(rest.into_iter().filter(|step| matches!(step.tool, Tool::Own(_))));

    let sides: Vec<_> = passes.device_products().map(|step| step.side.clone()).collect();
    for side in sides {
        let Some(last) = passes.steps.iter().rfind(|it| it.side == side && it.is_compiler()) else {
            continue;
        };
        let listing = text_action(last).map(|_| as_text(last, unit)).transpose()?;
        args.extend([side.to_string().into(), listing.as_ref().unwrap_or(last).product().into()]);
        passes.steps.extend(listing);
    }
    passes.steps.push(APPEND.step(&Side::Host, output, args)?);
    Ok(())
}

/// Takes the host's text and what opens a comment in it, then each device's name and text.
fn append(output: &Path, args: &[OsString]) -> Result<()> {
    let [host, comment, devices @ ..] = args else { bail!("expected the host's text") };
    let (mut text, comment) = (read(host)?, comment.display());
    for [name, path] in devices.as_chunks().0 {
        text.extend(
            format!(
                "\n{comment}| The code for {}, of which the above has a copy:\n",
                name.display()
            )
            .bytes(),
        );
        for line in read(path)?.split(|&byte| byte == b'\n') {
            text.extend([format!("{comment}| ").as_bytes(), line, b"\n"].concat());
        }
    }
    write_output(output, |file| file.write_all(&text))
}
