//! Copies and fills, of up to three dimensions.
//!
//! A call returns as early as the vendors allow, so that a missing synchronisation shows here too:
//!
//! | | Plain call | `Async` call |
//! |---|---|---|
//! | Within device memory | at once | at once |
//! | With pinned or managed memory | when done | at once |
//! | From pageable memory | when done | when it has been read |
//! | To pageable memory | when done | when done |

use gantry_hal::{Address, Command, Direction, Memory, Return, Rows};

use crate::context::Context;
use crate::region::{Owner, Region};
use crate::stream::Stream;
use crate::{Error, Result, context, region, require};

/// `cudaMemcpyHostToHost`
const ON_HOST: i32 = 0;
/// `cudaMemcpyHostToDevice`
pub const TO_DEVICE: i32 = 1;
/// `cudaMemcpyDeviceToHost`
pub const TO_HOST: i32 = 2;
/// `cudaMemcpyDeviceToDevice`
pub const ON_DEVICE: i32 = 3;
/// `cudaMemcpyDefault`
pub const INFERRED: i32 = 4;
/// `hipMemcpyDeviceToDeviceNoCU`
const WITHOUT_KERNELS: i32 = 1024;

/// The bytes of a row, the rows of a slice, and the slices.
pub type Extent = [usize; 3];

/// One end of a copy.
#[derive(Debug, Clone, Copy)]
pub struct Side {
    /// The first byte to be copied.
    pub address: Address,
    /// The distance between rows.
    pub pitch: usize,
    /// The rows from one slice to the next.
    pub height: usize,
}

/// Whether a call's name ends in `Async`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// It does not.
    Plain,
    /// It does.
    Async,
}

impl Side {
    /// Bytes in one row.
    pub fn line(address: Address) -> Self {
        Self::rows(address, usize::MAX)
    }

    /// Rows in one slice.
    pub fn rows(address: Address, pitch: usize) -> Self {
        Self { address, pitch, height: usize::MAX }
    }

    /// The part of an array from a position on.
    pub fn within(self, [x, y, z]: Extent, [width, height, depth]: Extent) -> Result<Self> {
        require(depth <= 1 && z == 0 || y.saturating_add(height) <= self.height)?;
        if x.saturating_add(width) > self.pitch {
            return Err(Error::InvalidPitchValue);
        }
        Ok(Self { address: self.at(y, z).saturating_add(x), ..self })
    }

    /// Where a row starts. An address that is too large for any region stands for an overflow.
    fn at(self, y: usize, z: usize) -> Address {
        let row = z.saturating_mul(self.height).saturating_add(y);
        self.address.saturating_add(row.saturating_mul(self.pitch))
    }

    fn is_dense(self, [width, height, depth]: Extent) -> bool {
        height == 1 && depth == 1 || self.pitch == width && (depth == 1 || self.height == height)
    }

    /// Checks the side, and tells what region it is in; `None` for the host's pageable memory.
    fn locate(
        self,
        [width, height, depth]: Extent,
        claim: Claim,
        user: &Context,
    ) -> Result<Option<Region>> {
        if width > self.pitch {
            return Err(Error::InvalidPitchValue);
        }
        let end = self.at(height - 1, depth - 1).checked_add(width).ok_or(Error::InvalidValue)?;
        // On a GPU, memory that another library has pinned must not be taken for pageable.
        let find = match (claim, user.gpu) {
            (Claim::Host, None) => region::own,
            (Claim::Host, Some(_)) => {
                |at| region::own(at).or_else(|| region::known_to_a_driver(at))
            }
            _ => region::containing,
        };
        let Some(region) = find(self.address) else {
            return require(self.address != 0 && claim != Claim::Device).map(|()| None);
        };
        let is_kin = context::numbered(region.device)?.device.family == user.device.family;
        // Another library's memory may go on in a second mapping, which only the driver knows.
        let fits = end <= region.end() || region.owner == Owner::Foreign && user.gpu.is_some();
        require(fits && (is_kin || region.memory != Memory::Device)).map(|()| Some(region))
    }
}

/// The pieces of two sides that are each one run of bytes or one rectangle: where each starts on
/// either side, and its rows. A run is one row.
fn pieces(to: Side, from: Side, extent: Extent) -> impl Iterator<Item = (Address, Address, Rows)> {
    let [width, count, depth] = match to.is_dense(extent) && from.is_dense(extent) {
        true => [extent.iter().product(), 1, 1],
        false => extent,
    };
    let rows = Rows { width, count, to_pitch: to.pitch, from_pitch: from.pitch };
    (0..depth).map(move |z| (to.at(0, z), from.at(0, z), rows))
}

/// What a call says of one of its sides.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Claim {
    Host,
    Device,
    Either,
}

/// What a `cudaMemcpyKind` says of the destination and of the source.
fn claims(kind: i32) -> Result<[Claim; 2]> {
    match kind {
        ON_HOST => Ok([Claim::Host; 2]),
        TO_DEVICE => Ok([Claim::Device, Claim::Host]),
        TO_HOST => Ok([Claim::Host, Claim::Device]),
        ON_DEVICE | WITHOUT_KERNELS => Ok([Claim::Device; 2]),
        INFERRED => Ok([Claim::Either; 2]),
        _ => Err(Error::InvalidMemcpyDirection),
    }
}

/// `cudaMemcpy`, and all its kin.
///
/// # Safety
/// A side in pageable memory has those bytes, and other memory stays until the copy is done.
pub unsafe fn copy(
    to: Side,
    from: Side,
    extent: Extent,
    kind: i32,
    stream: Stream,
    mode: Mode,
) -> Result {
    let [to_claim, from_claim] = claims(kind)?;
    if extent.contains(&0) {
        return stream.check();
    }
    stream.context.check()?;
    stream.context.load()?;
    let regions = [
        to.locate(extent, to_claim, stream.context)?,
        from.locate(extent, from_claim, stream.context)?,
    ];
    let places = regions.map(|region| region.map(|it| it.memory));
    // A plain copy that involves another device's memory is in order with that device's work.
    let owners = regions
        .into_iter()
        .flatten()
        .filter(|it| it.memory == Memory::Device && mode == Mode::Plain);
    let mut others =
        owners.map(|it| it.device).filter(|&it| it != stream.context.number()).peekable();
    let is_between = others.peek().is_some();
    others.try_for_each(|other| context::numbered(other)?.synchronize())?;

    let is_on_device = |memory| matches!(memory, Some(Memory::Device | Memory::Managed));
    let direction = match places.map(is_on_device) {
        [true, true] => Direction::OnDevice,
        [true, false] => Direction::ToDevice,
        [false, _] => Direction::ToHost,
    };
    let when = match (places, mode) {
        _ if is_between => Return::WhenDone,
        ([Some(Memory::Device), Some(Memory::Device)], _) | ([Some(_), Some(_)], Mode::Async) => {
            Return::AtOnce
        }
        ([Some(Memory::Device | Memory::Managed), None], Mode::Async) => Return::WhenRead,
        _ => Return::WhenDone,
    };
    pieces(to, from, extent).try_for_each(|(to, from, rows)| {
        let command = match rows.count {
            1 => Command::Copy { to, from, size: rows.width, direction },
            _ => Command::CopyRows { to, from, rows, direction },
        };
        // SAFETY: the caller's promise, and `locate`'s.
        unsafe { stream.submit(command, when, "memcpy") }
    })
}

/// `cudaMemcpyPeer` and its kin. Each side comes with its device, with whose work the plain form is
/// in order.
pub fn copy_between(
    to: (Side, i32),
    from: (Side, i32),
    extent: Extent,
    stream: Stream,
    mode: Mode,
) -> Result {
    let devices = [context::numbered(to.1)?, context::numbered(from.1)?];
    if mode == Mode::Plain {
        devices.iter().try_for_each(|it| it.synchronize())?;
    }
    // SAFETY: this kind refuses a pageable side, and a region is freed only after its work.
    unsafe { copy(to.0, from.0, extent, ON_DEVICE, stream, mode) }?;
    if mode == Mode::Plain { stream.synchronize() } else { Ok(()) }
}

/// `cudaMemset`, and all its kin.
pub fn fill(to: Side, byte: u8, extent: Extent, stream: Stream, mode: Mode) -> Result {
    let commands = || {
        pieces(to, to, extent).map(|(to, _, rows)| match rows.count {
            1 => Command::Fill { to, byte, size: rows.width },
            _ => Command::FillRows { to, byte, rows },
        })
    };
    // SAFETY: they are those of the side.
    unsafe { write(to, extent, commands, stream, mode) }
}

/// `hipMemsetD16` and `hipMemsetD32`. After the first element, each copy doubles what is filled.
pub fn repeat(to: Address, element: &[u8], count: usize, stream: Stream, mode: Mode) -> Result {
    let size = element.len().saturating_mul(count);
    let commands = || {
        let first = (to..).zip(element).map(|(to, &byte)| Command::Fill { to, byte, size: 1 });
        let steps = std::iter::successors(Some(element.len()), |done| Some(2 * done));
        first.chain(steps.take_while(move |&done| done < size).map(move |done| {
            let (size, direction) = (done.min(size - done), Direction::OnDevice);
            Command::Copy { to: to + done, from: to, size, direction }
        }))
    };
    // SAFETY: they stay within those bytes.
    unsafe { write(Side::line(to), [size, 1, 1], commands, stream, mode) }
}

/// # Safety
/// The commands touch only that extent of the side.
unsafe fn write<I: Iterator<Item = Command<'static>>>(
    to: Side,
    extent: Extent,
    commands: impl FnOnce() -> I,
    stream: Stream,
    mode: Mode,
) -> Result {
    if extent.contains(&0) {
        return stream.check();
    }
    stream.context.check()?;
    stream.context.load()?;
    let region = to.locate(extent, Claim::Device, stream.context).or(Err(Error::InvalidValue))?;
    let is_later = region.is_some_and(|it| it.memory == Memory::Device) || mode == Mode::Async;
    let when = if is_later { Return::AtOnce } else { Return::WhenDone };
    // SAFETY: the bytes are in a region, which is freed only after the work before that.
    commands().try_for_each(|command| unsafe { stream.submit(command, when, "memset") })
}
