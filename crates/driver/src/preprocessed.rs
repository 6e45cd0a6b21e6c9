//! One text file with every side of a source, as `-E` writes it and a compile reads it again.
//!
//! It is a text bundle of LLVM's, with the host first.

use std::ffi::OsString;
use std::io::{Read, Write};
use std::path::Path;

use gantry_container::MappedFile;
use gantry_diag::{Context, Result, error};
use gantry_formats::bundle::{Entry, text};
use gantry_jobs::write_output;
use gantry_target::{Model, Target};

use crate::chores::{Chore, exactly, read};
use crate::passes::{Edit, Passes, Side};
use crate::source::{Language, is_target_directive};
use crate::unit::Unit;

const COMMENT: &str = "//";
const START: &[u8] = b"// __CLANG_OFFLOAD_BUNDLE____START__ ";

const JOIN: Chore = Chore { name: "join-sides", verb: "join the sides of", run: write_all_sides };
const SPLIT: Chore = Chore { name: "split-side", verb: "extract", run: write_one_side };
pub(crate) const CHORES: &[Chore] = &[JOIN, SPLIT];

/// The sides in the file, if it is such a file.
pub(crate) fn sides_in(path: &Path) -> Vec<Side> {
    let find = || {
        let mut head = [0; START.len() + 1];
        path.is_file().then(|| std::fs::File::open(path))?.ok()?.read_exact(&mut head).ok()?;
        head.trim_ascii_start().starts_with(START).then_some(())?;
        let file = MappedFile::open(path).ok()?;
        let entries = text::read(file.bytes(), COMMENT).ok()?;
        entries.iter().map(|entry| side_called(entry.id)).collect::<Option<Vec<_>>>()
    };
    find().unwrap_or_default()
}

/// A bundle's name for a side: `cuda-nvptx64-nvidia-cuda--sm_80`. Its triples have four fields.
fn id(side: &Side, triple: &str) -> String {
    let padding = "-".repeat(4_usize.saturating_sub(triple.split('-').count()));
    match side {
        Side::Host => format!("host-{triple}{padding}-"),
        Side::Device(model, target) => {
            format!("{}-{triple}{padding}-{}", model.keyword(), target.arch)
        }
    }
}

fn side_called(id: &str) -> Option<Side> {
    let fields: Vec<_> = id.splitn(6, '-').collect();
    let target =
        Target::new(&fields[1..fields.len().min(5)].join("-"), fields.get(5).unwrap_or(&""));
    match fields[0] {
        "host" => Some(Side::Host),
        kind => Some(Side::Device(Model::from_keyword(kind)?, target)),
    }
}

/// Sends the output of every side to the one file.
pub(crate) fn join(passes: &mut Passes, unit: &Unit) -> Result<()> {
    let Some(host) = passes.host_front_end() else { return Ok(()) };
    // A list of macros is no program, and those who ask for one mean the host's.
    if passes.steps[host].command.has("-dM") {
        passes.steps.retain(|step| step.side == Side::Host);
        return Ok(());
    }
    let output = passes.steps[host].redirect(&unit.intermediate(&Side::Host, "i")?);
    let mut args = Vec::new();
    for step in passes.front_ends() {
        let triple = step.command.value("-triple").unwrap_or_default().to_string_lossy();
        let at = if step.side == Side::Host { 0 } else { args.len() };
        args.splice(at..at, [OsString::from(id(&step.side, &triple)), step.product().into()]);
    }
    passes.steps.push(JOIN.step(&Side::Host, &output, args)?);
    Ok(())
}

fn write_all_sides(output: &Path, args: &[OsString]) -> Result<()> {
    let sides = args.as_chunks().0.iter().map(|[id, path]| Ok((id.to_string_lossy(), read(path)?)));
    let sides = sides.collect::<Result<Vec<_>>>()?;
    let entries: Vec<_> = sides.iter().map(|(id, bytes)| Entry { id, bytes }).collect();
    write_output(output, |file| text::write(&entries, COMMENT, file))
}

/// The language to plan a compile in, for a source that is preprocessed. Clang would plan no device
/// pass for the language that it really is in.
pub(crate) fn original_language(unit: &Unit) -> Option<&'static str> {
    let source = &unit.source;
    match source.language {
        _ if source.sides.is_empty() => None,
        Language::Gpu(model) => Some(model.keyword()),
        _ => Some(if source.is_c(unit.line.personality) { "c" } else { "c++" }),
    }
}

/// Gives each front end its own side of the source.
pub(crate) fn split(passes: &mut Passes, unit: &Unit) -> Result<()> {
    let mut extractions = Vec::new();
    for step in passes.front_ends() {
        let is_its = |side: &Side| match (side.target(), step.side.target()) {
            (Some(have), Some(want)) => side.model() == step.side.model() && have.same_as(want),
            (have, want) => have == want,
        };
        let index = unit.source.sides.iter().position(is_its).ok_or_else(|| {
            error!("{}: it was not preprocessed for {}", unit.source.path.display(), step.side)
                .help("give the compile the architectures that -E had, or none")
        })?;
        let text = unit.intermediate(&step.side, "i")?;
        extractions.push(SPLIT.step(
            &step.side,
            &text,
            [unit.text(), index.to_string().as_ref()],
        )?);
        step.command.strip(&["-include", "-imacros", "-D", "-U"]);
        let language = match step.command.language().to_string_lossy() {
            language if language == "c" => "cpp-output".into(),
            language => format!("{language}-cpp-output"),
        };
        step.command.set_input(language, &text);
    }
    passes.steps.splice(..0, extractions);
    Ok(())
}

fn write_one_side(output: &Path, args: &[OsString]) -> Result<()> {
    let [path, index] = exactly(args)?;
    let bundle = read(path)?;
    let entries = text::read(&bundle, COMMENT).context(path.display())?;
    let entry = index.to_str().and_then(|index| entries.get(index.parse::<usize>().ok()?));
    let entry = entry.ok_or_else(|| error!("{}: no side {}", path.display(), index.display()))?;
    match entries
        .iter()
        .any(|it| side_called(it.id).and_then(|it| it.model()) == Some(Model::OpenMp))
    {
        true => write_output(output, |file| anchor_regions(entry.bytes, path.as_ref(), file)),
        false => write_output(output, |file| file.write_all(entry.bytes)),
    }
}

/// Clang matches an OpenMP region with its kernel by file and line. If the file that a marker names
/// is gone, it takes those of the text itself, which differ between sides. So such a region is
/// placed in `anchor`, which exists.
fn anchor_regions(text: &[u8], anchor: &Path, out: &mut dyn Write) -> std::io::Result<()> {
    let octal = |byte: &u8| match byte {
        b'"' | b'\\' | ..b' ' => format!("\\{byte:03o}").into_bytes(),
        _ => vec![*byte],
    };
    let anchor: Vec<u8> = anchor.as_os_str().as_encoded_bytes().iter().flat_map(octal).collect();
    let go_to = |out: &mut dyn Write, line: u64, file: &[u8]| {
        out.write_all(&[format!("#line {line} \"").as_bytes(), file, b"\"\n"].concat())
    };
    let is_gone = |file: &[u8]| !Path::new(&gantry_cmdline::from_bytes(file)).exists();
    let lines = || text.split_inclusive(|&byte| byte == b'\n');
    // An `indirect` function is named by its own place, which no directive is at.
    let is_indirect = |line: &[u8]| memchr::memmem::find(line, b"indirect").is_some();
    let moves_all = lines().any(|line| is_target_directive(line) && is_indirect(line));

    let mut place: Option<(u64, &[u8])> = None;
    for line in lines() {
        if let Some((number, file)) = marker(line) {
            place = Some((number, file));
            out.write_all(line)?;
            if moves_all && number > 0 && !file.starts_with(b"<") && is_gone(file) {
                go_to(out, number, &anchor)?;
            }
            continue;
        }
        let moves = !moves_all && is_target_directive(line) && place.is_none_or(|it| is_gone(it.1));
        if moves {
            go_to(out, place.map_or(1, |(number, _)| number), &anchor)?;
        }
        out.write_all(line)?;
        if let Some((number, file)) = &mut place {
            *number += 1;
            moves.then(|| go_to(out, *number, file)).transpose()?;
        }
    }
    Ok(())
}

/// The line and file of `# 12 "a.c" 2`.
fn marker(line: &[u8]) -> Option<(u64, &[u8])> {
    let rest = line.strip_prefix(b"# ").or(line.strip_prefix(b"#line "))?;
    let (start, end) = (memchr::memchr(b'"', rest)?, memchr::memrchr(b'"', rest)?);
    Some((str::from_utf8(&rest[..start]).ok()?.trim().parse().ok()?, rest.get(start + 1..end)?))
}
