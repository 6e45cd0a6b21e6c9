//! Target regions.

use std::fmt::{self, Display};

use gantry_core::{Batch, Buffer, Device, Kernel};
use gantry_hal::{Address, Command, Direction, Error, Result, WORD};
use smallvec::SmallVec;

use crate::abi::{Construct, Ident, KernelArguments, MapType};
use crate::data::Clauses;
use crate::devices::{OpenMp, Target};
use crate::info::{self, Topic, info};
use crate::items::{self, Item, Items};
use crate::{gpu, host_threads, or_fail};

pub(crate) type Words = SmallVec<[usize; 16]>;

/// From this version, a kernel's first parameter is the launch's environment.
pub(crate) const WITH_ENVIRONMENT: u32 = 3;
/// From this one, that is the last item, and a CPU kernel takes an array of pointers to its words.
pub(crate) const WITH_ARRAY: u32 = 5;
/// The environment of a launch that needs none.
pub(crate) const NO_ENVIRONMENT: usize = usize::MAX;

/// What a construct says of its teams.
#[derive(Debug, Clone, Copy)]
pub struct Shape {
    /// `num_teams`; zero if there is no such clause, and negative if no `teams` construct.
    pub teams: i32,
    /// `thread_limit`; zero if there is none.
    pub threads: i32,
}

/// What is about to run.
#[derive(Clone, Copy)]
pub(crate) struct Region<'a> {
    pub kernel: &'a Kernel,
    pub shape: Shape,
    pub trip_count: u64,
}

/// What a region has for itself. No other thread sees it, so on a GPU nothing waits for its copies
/// but the kernel, which goes in the same batch.
pub(crate) struct Scratch {
    pub device: &'static Device,
    /// It comes before the buffers, so that it is waited for before they go.
    pub batch: Batch,
    pub buffers: Vec<Buffer>,
}

impl Scratch {
    #[inline]
    fn new(device: &'static Device) -> Self {
        Self { device, batch: Batch::new(device), buffers: Vec::new() }
    }

    /// # Safety
    /// As for [`Batch::add`].
    pub unsafe fn upload(
        &self,
        to: Address,
        from: usize,
        size: usize,
        name: &dyn Display,
    ) -> Result {
        let direction = Direction::ToDevice;
        // SAFETY: the caller's promise.
        unsafe { self.batch.add(Command::Copy { to, from, size, direction }, name) }
    }
}

/// Runs the region with this `key` on a device. If not, the caller runs it on the host.
///
/// # Safety
/// The arguments are those of compiled code.
#[inline]
pub unsafe fn run(
    ident: Option<&Ident>,
    device: i64,
    key: usize,
    shape: Shape,
    arguments: &KernelArguments,
) -> bool {
    let (openmp, construct) = (OpenMp::get(), Construct { directive: "target", ident });
    let Some(target) = openmp.choose(device, &construct) else { return false };
    // SAFETY: the caller's promise.
    or_fail(unsafe { launch(openmp, target, &construct, key, shape, arguments) }, &construct);
    true
}

/// # Safety
/// As for [`run`].
#[inline]
unsafe fn launch(
    openmp: &OpenMp,
    target: &Target,
    construct: &Construct,
    key: usize,
    shape: Shape,
    arguments: &KernelArguments,
) -> Result<()> {
    let (device, version) = (target.device, arguments.version);
    if version > WITH_ARRAY || version == WITH_ARRAY - 1 {
        return Err(Error::new(format_args!(
            "cannot launch a kernel with arguments of version {version}\n  help: compile it with clang 19 to 23"
        )));
    }
    let kernel = openmp.runtime.kernel(device, key)?;
    let (mut items, mut words, mut scratch) = (Items::new(), Words::new(), Scratch::new(device));
    // SAFETY: the caller's promise. The words are made from the kernel's own items.
    unsafe {
        items::collect(arguments.count as usize, &arguments.items, &mut items);
        info::list_items(device, construct, &items);
        let uses_table = items.iter().any(|it| it.is_mapped() || it.map.contains(MapType::ATTACH));
        if uses_table {
            Clauses::new(openmp, target.table.lock()).enter(&mut items)?;
        }
        if version == WITH_ENVIRONMENT {
            words.push(NO_ENVIRONMENT);
        }
        for item in items.iter_mut().filter(|item| item.map.contains(MapType::PARAMETER)) {
            words.push(argument(item, &mut scratch)?);
        }
        if items.iter().any(is_capture) {
            translate_captures(target, &items, &scratch)?;
        }

        info!(Topic::Launches, device, "launch {} for {construct}", kernel.name);
        let region = Region { kernel: &kernel, shape, trip_count: arguments.trip_count };
        match device.gpu {
            Some(gpu) => gpu::run(gpu, region, arguments, &mut words, &mut scratch)?,
            None => call_on_cpu(openmp, device, region, version, &words)?,
        }

        if uses_table {
            // What had to be present on entry need not be now.
            items.iter_mut().for_each(|item| item.map.remove(MapType::PRESENT));
            Clauses::new(openmp, target.table.lock()).exit(&items)?;
        }
    }
    Ok(())
}

/// # Safety
/// The words are the kernel's arguments.
#[inline]
unsafe fn call_on_cpu(
    openmp: &OpenMp,
    device: &Device,
    region: Region,
    version: u32,
    words: &[usize],
) -> Result<()> {
    let pointers: Words;
    let array = match version {
        WITH_ARRAY => {
            pointers = addresses(words);
            Some([pointers.as_ptr() as usize])
        }
        _ => None,
    };
    let arguments = array.as_ref().map_or(words, |array| array);
    let (function, label) = (region.kernel.function, Label(region.kernel));
    // SAFETY: the caller's promise.
    host_threads::run(openmp, region, || unsafe {
        device.run(Command::Call { function, arguments }, &label)
    })
}

pub(crate) fn addresses(words: &[usize]) -> Words {
    words.iter().map(|word| std::ptr::from_ref(word) as usize).collect()
}

/// The word that the kernel gets for an item.
///
/// # Safety
/// The item is the program's.
unsafe fn argument(item: &mut Item, scratch: &mut Scratch) -> Result<usize> {
    let device = scratch.device;
    // A function pointer is translated here too, for code that gantry did not compile.
    let value = |word| if device.calls.is_empty() { word } else { device.calls.translate(word) };
    // SAFETY: the caller's promise.
    unsafe {
        Ok(match item.map {
            map if map.contains(MapType::LITERAL) => value(item.base),
            map if map.contains(MapType::PRIVATE) => privatize(item, scratch)?,
            _ if item.device.is_none() => value(item.device_origin()),
            _ => item.device_origin(),
        })
    }
}

/// Gives the region its own copy of an item, and returns the base of that.
///
/// # Safety
/// The item is the program's.
unsafe fn privatize(item: &mut Item, scratch: &mut Scratch) -> Result<Address> {
    let device = scratch.device;
    // Such an item is a pointer, whose copy starts out translated.
    let is_pointer = item.map.contains(MapType::ATTACH);
    let begin = if is_pointer { item.base } else { item.begin };
    let (buffer, copy) = Buffer::mirror(device, begin, item.size)
        .map_err(|error| Error::new(format_args!("cannot copy {item} to {device}: {error}")))?;
    scratch.buffers.push(buffer);
    // SAFETY: the caller's promise, and the copy is as large as the item.
    unsafe {
        if is_pointer || item.map.contains(MapType::TO) {
            scratch.upload(copy, begin, item.size, &item.name)?;
        }
        if is_pointer {
            let pointee = item.device_origin();
            scratch.upload(copy, (&raw const pointee).addr(), WORD, &item.name)?;
        }
    }
    item.device = Some(copy);
    Ok(copy.wrapping_sub(begin.wrapping_sub(item.base)))
}

/// Whether the item is a reference that a lambda holds: its base is where, and its start to what.
fn is_capture(item: &Item) -> bool {
    item.map.contains(MapType::POINTEE | MapType::LITERAL | MapType::IMPLICIT)
}

/// Makes the device's copies of lambdas refer to the device's copies of what they captured.
///
/// # Safety
/// The items are the program's, and have been mapped.
#[cold]
unsafe fn translate_captures(target: &Target, items: &[Item], scratch: &Scratch) -> Result<()> {
    for capture in items.iter().filter(|item| is_capture(item)) {
        let lambda = items.iter().find(|it| it.index.map(|it| it as usize) == capture.map.parent());
        let Some((copy, begin)) = lambda.and_then(|it| Some((it.device?, it.begin))) else {
            continue;
        };
        let found = target
            .table
            .lock()
            .find(capture.range())
            .map(|(_, it)| it.device_address(capture.begin));
        if let Some(address) = found {
            let reference = copy.wrapping_add(capture.base.wrapping_sub(begin));
            // SAFETY: the caller's promise.
            unsafe { scratch.upload(reference, (&raw const address).addr(), WORD, &capture.name) }?;
        }
    }
    Ok(())
}

/// Shows a kernel called `__omp_offloading_<device>_<file>_<function>_l<line>` as `function:line`.
pub(crate) struct Label<'a>(pub &'a Kernel);

impl Display for Label<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let name = &self.0.name;
        let place = name.strip_prefix("__omp_offloading_").and_then(|it| it.splitn(3, '_').nth(2));
        match place.and_then(|place| place.rsplit_once("_l")) {
            Some((function, line)) => write!(f, "{function}:{line}"),
            None => f.write_str(name),
        }
    }
}
