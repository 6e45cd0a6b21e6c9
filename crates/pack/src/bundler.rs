//! `gantry bundle`, which stands in for `clang-offload-bundler`.

mod matching;
mod options;
mod read;
mod unbundle;

use std::ffi::OsString;
use std::io::Write;
use std::path::Path;

use gantry_container::MappedFile;
use gantry_container::edit::{self, Edits};
use gantry_diag::{Context, Result, print, say};
use gantry_formats::bundle::compressed::{self, Header};
use gantry_formats::bundle::{self, Entry, Kind, text};
use gantry_formats::{Compression, Method};
use gantry_jobs::write_output;

pub use self::options::HELP;
use self::options::{Action, FileType, Part, Settings};
use self::read::Unpacked;

/// Runs `gantry bundle` with `args`, which do not include the program's name.
pub fn bundle(args: Vec<OsString>) -> Result<()> {
    let (action, settings) = options::parse(args)?;
    match action {
        Action::Print(text) => print(text),
        Action::List { input } => list(&input, &settings),
        Action::Bundle { inputs, output } => join(&inputs, &output, &settings),
        Action::Unbundle { input, outputs } => match settings.file_type {
            FileType::Archive => unbundle::archive(&input, &outputs, &settings),
            _ => unbundle::file(&input, &outputs, &settings),
        },
    }
}

fn list(path: &Path, settings: &Settings) -> Result<()> {
    let input = MappedFile::open_or_stdin(path)?;
    let mut ids = Vec::new();
    let mut add = |bytes: &[u8]| -> Result<()> {
        let unpacked = Unpacked::new(bytes, settings)?;
        ids.extend(unpacked.entries()?.iter().map(|entry| format!("{}\n", entry.id)));
        Ok(())
    };
    if settings.file_type == FileType::Archive {
        for member in read::members(&input)? {
            add(member.bytes()).context(&member)?;
        }
        ids.sort();
        ids.dedup();
    } else {
        add(input.bytes()).context(path.display())?;
    }
    print(&ids.concat())
}

fn join(parts: &[Part], output: &Path, settings: &Settings) -> Result<()> {
    let inputs = parts
        .iter()
        .map(|part| MappedFile::open_or_stdin(&part.path))
        .collect::<Result<Vec<_>>>()?;
    let ids: Vec<String> = parts.iter().map(|part| part.id.to_string()).collect();
    let entries: Vec<Entry> =
        ids.iter().zip(&inputs).map(|(id, input)| Entry { id, bytes: input.bytes() }).collect();

    if let Some(host) = parts.iter().position(|part| part.id.kind == Kind::Host)
        && settings.file_type == FileType::Object
        && read::is_native_object(entries[host].bytes)
    {
        // The result has to stay an object that linkers take, so it is never compressed.
        let object = edit::apply(entries[host].bytes, &as_sections(&entries, host));
        let object = object.context(parts[host].path.display())?;
        return write_output(output, |out| object.write(out));
    }

    let plain = |out: &mut dyn Write| match settings.file_type {
        FileType::Text { comment } => text::write(&entries, comment, out),
        _ => bundle::write(&entries, settings.alignment, out),
    };
    write_output(output, |out| {
        if !settings.compress {
            return plain(out);
        }
        let compression = Compression { method: Method::Zstd, level: settings.level };
        let header = compressed::write(plain, compression, settings.version, out)?;
        report_compression(&header, settings);
        Ok(())
    })
}

/// The edits that turn the host's object into a bundle, replacing any entries of the same IDs.
fn as_sections<'a>(entries: &[Entry<'a>], host: usize) -> Edits<'a> {
    entries.iter().enumerate().fold(Edits::default(), |edits, (index, entry)| {
        let name = bundle::section_name(entry.id);
        let contents = if index == host { bundle::HOST_PLACEHOLDER } else { entry.bytes };
        edits.remove(&name).add(&name, contents)
    })
}

fn report_compression(header: &Header, settings: &Settings) {
    let Header { version, method, packed_size, unpacked_size, hash } = *header;
    if settings.verbose {
        say(format_args!(
            "gantry: compressed bundle, version {}: {unpacked_size} bytes in {packed_size} of \
             {method}, hash {:#018x}",
            version as u8,
            u64::from_le_bytes(hash),
        ));
    }
}
