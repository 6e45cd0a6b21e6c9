//! `gantry convert`: other compilers' objects to the unified form, and images to any container.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use gantry_cmdline::{Shape, Table};
use gantry_container::archive_writer::write_indexed_archive;
use gantry_container::survey::Listed;
use gantry_container::{Archive, Code, FileKind, MappedFile, identify, unify};
use gantry_diag::{Context, Errors, Result, bail, error};
use gantry_formats::offload_binary::Dialect;
use gantry_formats::{bundle, fatbin};
use gantry_jobs::write_output;
use gantry_target::{Arch, Family, Model};

use crate::inventory::arch_name;
use crate::kind::Kind;
use crate::options::{self, Filter};
use crate::walk::walk;

#[derive(Clone, Copy)]
enum Opt {
    Output,
    To,
    Dialect,
    Arch,
    Kind,
}

const OPTIONS: Table<Opt> = Table {
    options: &[
        ("-o", Shape::JoinedOrSeparate, Opt::Output),
        ("--output", Shape::Equals, Opt::Output),
        ("--to", Shape::Equals, Opt::To),
        ("--dialect", Shape::Equals, Opt::Dialect),
        ("--arch", Shape::Equals, Opt::Arch),
        ("--kind", Shape::Equals, Opt::Kind),
    ],
    single_dash: false,
};

#[derive(Clone, Copy)]
enum Format {
    Fatbin,
    Bundle,
    OffloadBinary,
}

/// Runs `gantry convert`.
pub fn convert(args: Vec<OsString>) -> Result<()> {
    let (mut output, mut format) = (None::<PathBuf>, None);
    let (mut dialect, mut filter) = (Dialect::default(), Filter::default());
    let files = options::parse(&OPTIONS, crate::help::CONVERT, &args, |option, arg| {
        match (option, arg.value.to_str()) {
            (Opt::Output, _) => output = Some(arg.value.into()),
            (Opt::To, Some("fatbin")) => format = Some(Format::Fatbin),
            (Opt::To, Some("bundle")) => format = Some(Format::Bundle),
            (Opt::To, Some("offload-binary")) => format = Some(Format::OffloadBinary),
            (Opt::To, _) => bail!("--to takes fatbin, bundle or offload-binary"),
            (Opt::Dialect, name) => {
                let named = name.and_then(Dialect::from_keyword);
                dialect = named.ok_or_else(|| error!("--dialect takes 19 or 22"))?;
            }
            (Opt::Arch, _) => filter.add_targets(arg.text()?)?,
            (Opt::Kind, _) => filter.add_kinds(arg.text()?)?,
        }
        Ok(())
    })?;
    let Some(files) = files else { return Ok(()) };
    let output = output.ok_or_else(|| error!("no file to write").help("name one with -o FILE"))?;
    match (format, &files[..]) {
        (Some(format), _) => repack(&read_images(&files, &filter)?, format, dialect, &output),
        (None, [input]) if filter.is_empty() => to_unified(input, dialect, &output),
        (None, _) => bail!("several inputs, --arch and --kind all need --to"),
    }
}

fn to_unified(input: &Path, dialect: Dialect, output: &Path) -> Result<()> {
    let (file, name) = (MappedFile::open_or_stdin(input)?, input.display());
    let unchanged = || {
        error!("{name} has no relocatable device code of nvcc or of clang's old driver")
            .note("clang links it as it is")
    };
    match identify(file.bytes()) {
        FileKind::Object => {
            let object = unify(file.bytes(), dialect).context(&name)?.ok_or_else(unchanged)?;
            write_output(output, |out| out.write_all(&object))
        }
        FileKind::Archive => {
            let (mut members, mut errors) = (Vec::new(), Errors::default());
            for member in Archive::parse(file.bytes()).context(&name)?.members() {
                let member = member.context(&name)?;
                let old = member
                    .data
                    .ok_or_else(|| error!("{name}: a thin archive only names its members"))?;
                let new =
                    if identify(old) == FileKind::Object { unify(old, dialect) } else { Ok(None) };
                let place = || format!("{name}({})", String::from_utf8_lossy(member.name));
                members.push((member.name, old, errors.keep(new.with_context(place)).flatten()));
            }
            errors.finish()?;
            if members.iter().all(|member| member.2.is_none()) {
                return Err(unchanged());
            }
            let members =
                members.iter().map(|(name, old, new)| (*name, new.as_deref().unwrap_or(old)));
            write_output(output, |out| write_indexed_archive(members, out))
        }
        _ => Err(error!("{name} is not an object or an archive")
            .help("--to repacks the images of any file")),
    }
}

type Image = (Listed, Vec<u8>);

fn read_images(files: &[PathBuf], filter: &Filter) -> Result<Vec<Image>> {
    let (mut images, mut errors) = (Vec::new(), Errors::default());
    for file in files {
        let walked = walk(file, &mut |source| {
            let mut damage = Vec::new();
            for container in &source.survey.containers {
                container.unpack(
                    |image| filter.allows(image),
                    |index, code| match code {
                        Ok(code) => images.push((container.images[index].clone(), code.to_vec())),
                        Err(fault) => damage.push(fault),
                    },
                );
            }
            damage
        });
        errors.keep(walked).into_iter().flat_map(|it| it.damage).for_each(|it| errors.push(it));
    }
    errors.finish()?;
    if images.is_empty() {
        bail!("there is no image to convert");
    }
    Ok(images)
}

fn repack(images: &[Image], format: Format, dialect: Dialect, output: &Path) -> Result<()> {
    match format {
        Format::OffloadBinary => write_output(output, |out| {
            images.iter().try_for_each(|(image, code)| {
                Code::write_offload_binary(code, model(image), &image.target, dialect, out)
            })
        }),
        Format::Fatbin => {
            check_distinct(images, "fatbin", |it| (arch_name(&it.target), Some(Kind::of(it))))?;
            let inputs = images.iter().map(fatbin_input).collect::<Result<Vec<_>>>()?;
            write_output(output, |out| fatbin::write(&inputs, None, out))
        }
        Format::Bundle => {
            check_distinct(images, "bundle", |it| (arch_name(&it.target), None))?;
            let id = |(image, _): &Image| {
                let kind = if model(image) == Some(Model::OpenMp) {
                    bundle::Kind::OpenMp
                } else {
                    bundle::Kind::Hip
                };
                bundle::EntryId::new(kind, &image.target).to_string()
            };
            let ids: Vec<_> = images.iter().map(id).collect();
            let entries =
                ids.iter().zip(images).map(|(id, (_, bytes))| bundle::Entry { id, bytes });
            let host = bundle::Entry { id: bundle::HIP_HOST_ID, bytes: &[] };
            let entries: Vec<_> = [host].into_iter().chain(entries).collect();
            write_output(output, |out| bundle::write(&entries, bundle::HIP_ALIGNMENT, out))
        }
    }
}

/// A runtime would only ever load the first of two images with one key.
fn check_distinct(
    images: &[Image],
    format: &str,
    key: impl Fn(&Listed) -> (String, Option<Kind>),
) -> Result<()> {
    let mut seen = std::collections::HashSet::new();
    match images.iter().find(|(image, _)| !seen.insert(key(image))) {
        Some((image, _)) => Err(error!("a {format} cannot hold two images for {}", image.target)
            .help("choose with --arch and --kind, or use --to offload-binary")),
        None => Ok(()),
    }
}

fn fatbin_input((image, bytes): &Image) -> Result<fatbin::Input<'_>> {
    match (&image.target.arch, Code::sniff(bytes)) {
        (&Arch::Nvidia(sm), Code::Elf) => {
            Ok(fatbin::Input { kind: fatbin::Kind::Cubin, sm, bytes })
        }
        (&Arch::Nvidia(sm), Code::Ptx) => Ok(fatbin::Input { kind: fatbin::Kind::Ptx, sm, bytes }),
        _ => {
            let (kind, arch) = (Kind::of(image).name(), arch_name(&image.target));
            Err(error!("a fatbin cannot be given the {kind} for {arch}")
                .help("choose with --arch and --kind"))
        }
    }
}

/// A lone image is taken to be in its vendor's model.
fn model(image: &Listed) -> Option<Model> {
    image.model.or(match image.target.family() {
        Family::Nvidia => Some(Model::Cuda),
        Family::Amd => Some(Model::Hip),
        Family::Cpu | Family::Spirv => None,
    })
}
