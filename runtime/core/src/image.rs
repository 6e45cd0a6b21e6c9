//! The images in what a library registers, and which devices can run each.

use std::borrow::Cow;

use foldhash::HashSet;
use gantry_formats::bundle::compressed::{self, Compressed};
use gantry_formats::bundle::{self, EntryId};
use gantry_formats::kernel::{Contents, ptx_header};
use gantry_formats::{fatbin, gpu_elf};
use gantry_hal::{Error, Info, Result};
use gantry_target::{Arch, CodeForm, Family, Fit, Target, Triple, cuda_for_ptx};

/// The code for one architecture.
pub struct Image<'a> {
    /// What it is for.
    pub label: Label,
    stored: Stored<'a>,
}

enum Stored<'a> {
    Plain(&'a [u8]),
    InFatbin(fatbin::Entry<'a>),
    /// The entry of this index. The bundle is unpacked again if it is wanted, as few are.
    InCompressedBundle(Compressed<'a>, usize),
}

/// All that choosing a device needs to know of an image.
#[derive(Debug, Clone)]
pub struct Label {
    /// What to call it.
    pub name: String,
    /// `None` if no device can load it.
    pub target: Option<Target>,
    form: CodeForm,
    /// The oldest release of CUDA whose driver can.
    cuda: Option<(u16, u16)>,
    /// A kernel that the library has for the CPU and not here, as when only some of its programming
    /// models were compiled for this GPU.
    pub lacks: Option<String>,
}

/// What a device makes of an image.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Verdict {
    Foreign,
    /// It would run with the driver of this release of CUDA.
    TooNew((u16, u16)),
    Runs(Fit),
}

/// The major and minor release of CUDA that a driver is for.
pub(crate) fn cuda_release(device: &Info) -> Option<(u16, u16)> {
    device.driver_version.map(|it| ((it / 1000) as u16, (it % 1000 / 10) as u16))
}

impl Label {
    fn new(target: Target, form: CodeForm, cuda: Option<(u16, u16)>) -> Self {
        let name = target.arch_name();
        let name = if form == CodeForm::Portable { format!("PTX for {name}") } else { name };
        Self { name, target: Some(target), form, cuda, lacks: None }
    }

    fn unloadable(name: impl ToString) -> Self {
        Self {
            name: name.to_string(),
            target: None,
            form: CodeForm::Machine,
            cuda: None,
            lacks: None,
        }
    }

    /// A registration does not say what a bare image is for, so this goes by its bytes.
    fn of(code: &[u8]) -> Self {
        const SHARED_X86_64: [u8; 4] = [3, 0, 62, 0];
        match (code, gpu_elf::target(code)) {
            (_, Err(error)) => Self::unloadable(format_args!("a damaged one ({error})")),
            (_, Ok(Some(target))) => Self::machine_code(target, code),
            ([0x7f, b'E', b'L', b'F', ..], _) if code.get(16..20) == Some(&SHARED_X86_64) => {
                Self::machine_code(Target { triple: Triple::host(), arch: Arch::Any }, code)
            }
            ([0x7f, b'E', b'L', b'F', ..], _) => Self::unloadable("code for another processor"),
            ([b'B', b'C', 0xc0, 0xde, ..], _) => Self::unloadable("LLVM bitcode"),
            ([3, 2, 0x23, 7, ..], _) => Self::unloadable("SPIR-V"),
            _ => match ptx_header(code) {
                Some(header) => Self::ptx(nvidia(header.sm), header.version),
                None => Self::unloadable("an unknown format"),
            },
        }
    }

    /// A driver loads the cubins of any toolkit of its own major release.
    fn machine_code(target: Target, code: &[u8]) -> Self {
        Self::new(target, CodeForm::Machine, gpu_elf::cuda_release(code).map(|major| (major, 0)))
    }

    fn ptx(target: Target, version: (u16, u16)) -> Self {
        Self::new(target, CodeForm::Portable, Some(cuda_for_ptx(version)))
    }

    pub(crate) fn family(&self) -> Option<Family> {
        self.target.as_ref().map(Target::family)
    }

    pub(crate) fn judge(&self, device: &Info) -> Verdict {
        match (self.target.as_ref().and_then(|it| it.fit(self.form, &device.target)), self.cuda) {
            (None, _) => Verdict::Foreign,
            (_, Some(needed)) if Some(needed) > cuda_release(device) => Verdict::TooNew(needed),
            (Some(fit), _) => Verdict::Runs(fit),
        }
    }
}

fn nvidia(sm: gantry_target::Sm) -> Target {
    Target { triple: Triple::new(Triple::NVPTX), arch: Arch::Nvidia(sm) }
}

impl<'a> Image<'a> {
    /// Those of one library. Each of `files` starts with a fatbin or a bundle, or is one image.
    pub fn all_in(files: &[&'a [u8]]) -> Vec<Self> {
        let read = |&file: &&'a [u8]| {
            let damaged = |error| Label::unloadable(format_args!("a damaged container ({error})"));
            Self::read(file)
                .unwrap_or_else(|it| vec![Self { label: damaged(it), stored: Stored::Plain(&[]) }])
        };
        // Pruning leaves an empty one in place of each that it removes.
        let mut images: Vec<_> = files.iter().filter(|it| !it.is_empty()).flat_map(read).collect();
        find_lacks(&mut images);
        images
    }

    fn read(file: &'a [u8]) -> gantry_formats::Result<Vec<Self>> {
        if file.starts_with(&fatbin::MAGIC) {
            let (fatbin, faults) = fatbin::salvage(file, 0)?;
            let images = fatbin.entries.into_iter().map(Self::in_fatbin).collect();
            faults.into_iter().next().map_or(Ok(images), Err)
        } else if file.starts_with(compressed::MAGIC) {
            let packed = Compressed::read(file)?;
            let unpacked = packed.unpack()?;
            let entries = device_entries(&unpacked)?.into_iter().enumerate();
            let stored = |index| Stored::InCompressedBundle(packed, index);
            Ok(entries
                .map(|(at, code)| Self { label: Label::of(code), stored: stored(at) })
                .collect())
        } else if bundle::is_bundle(file) {
            Ok(device_entries(file)?.into_iter().map(Self::plain).collect())
        } else {
            Ok(vec![Self::plain(file)])
        }
    }

    fn plain(code: &'a [u8]) -> Self {
        Self { label: Label::of(code), stored: Stored::Plain(code) }
    }

    fn in_fatbin(entry: fatbin::Entry<'a>) -> Self {
        let label = match entry.kind {
            fatbin::Kind::Ptx => Label::ptx(nvidia(entry.sm), entry.version),
            fatbin::Kind::Cubin => {
                let at_hand = entry.compression().is_none().then(|| entry.unpack().ok()).flatten();
                Label::machine_code(nvidia(entry.sm), &at_hand.unwrap_or_default())
            }
            _ => Label::unloadable("NVIDIA's LTO IR"),
        };
        Self { label, stored: Stored::InFatbin(entry) }
    }

    pub(crate) fn unpack(&self) -> Result<Cow<'a, [u8]>> {
        let code = match &self.stored {
            Stored::Plain(code) => Ok(Cow::Borrowed(*code)),
            Stored::InFatbin(entry) => entry.unpack(),
            Stored::InCompressedBundle(packed, index) => packed
                .unpack()
                .and_then(|bundle| Ok(device_entries(&bundle)?[*index].to_vec().into())),
        };
        code.map_err(Error::new)
    }

    fn kernels(&self) -> Option<Vec<Vec<u8>>> {
        let code = self.unpack().ok()?;
        let contents = match self.label.form {
            CodeForm::Machine => Contents::of_elf(&code).ok()?,
            CodeForm::Portable => Contents::of_ptx(&code),
        };
        Some(contents.kernels.iter().map(|kernel| kernel.name.to_vec()).collect())
    }
}

/// Tells it from a file's first bytes, which is all that a registration has time for.
pub(crate) fn may_be_amds(file: &[u8]) -> bool {
    let is_amds = |target: Target| target.family() == Family::Amd;
    bundle::is_bundle(file) || gpu_elf::target(file).is_ok_and(|it| it.is_some_and(is_amds))
}

fn device_entries(bundle: &[u8]) -> gantry_formats::Result<Vec<&[u8]>> {
    let is_hosts = |id| EntryId::parse(id).is_some_and(|id| id.kind == bundle::Kind::Host);
    Ok(bundle::read(bundle)?.iter().filter(|it| !is_hosts(it.id)).map(|it| it.bytes).collect())
}

fn find_lacks(images: &mut [Image]) {
    let is_for =
        |image: &Image, cpu| image.label.family().is_some_and(|it| (it == Family::Cpu) == cpu);
    let twin =
        images.iter().find(|it| is_for(it, true) && images.iter().any(|it| is_for(it, false)));
    let Some(all) = twin.and_then(Image::kernels) else { return };
    for image in images.iter_mut().filter(|it| is_for(it, false)) {
        let Some(own) = image.kernels().map(HashSet::from_iter) else {
            image.label = Label::unloadable(format_args!("a damaged one for {}", image.label.name));
            continue;
        };
        let missing = all.iter().find(|kernel| !own.contains(*kernel));
        image.label.lacks = missing.map(|name| String::from_utf8_lossy(name).into_owned());
    }
}

/// The place among `labels` of the one that suits `device` best. Of equals, the first.
pub(crate) fn best<'l>(
    labels: impl DoubleEndedIterator<Item = &'l Label> + ExactSizeIterator,
    uses_host_memory: bool,
    device: &Info,
) -> Option<usize> {
    (device.reaches_host_memory || !uses_host_memory).then_some(())?;
    let verdicts = labels.map(|label| label.judge(device)).enumerate().rev();
    let (at, verdict) = verdicts.max_by_key(|&(_, verdict)| verdict)?;
    matches!(verdict, Verdict::Runs(_)).then_some(at)
}
