//! Array sections with gaps, in `target update`.
//!
//! Clang passes a record for each dimension, outermost first, and one for the element. For
//! `int a[8][8]`, the section `a[1:3:2][2:2]` is:
//!
//! | Clang | Records of start, count and stride in bytes |
//! |---|---|
//! | 23 | `{32, 3, 64} {8, 2, 4} {0, 4, 1}` |
//! | 19 to 22 | `{1, 3, 64} {2, 2, 4} {0, 1, 4}` |
//!
//! The older form counts a start in rows, and does not say how long a row is: `b[1:3][2:2]` of
//! `int b[4][16]` has the same records. So the step comes from the item's name, which `gantry cc`
//! always has clang emit. Without one it is the smallest that fits the mapping.

use std::ops::Range;

use gantry_core::Runtime;
use gantry_hal::{Error, Result};
use gantry_os::report;

use crate::items::Item;
use crate::table::Table;

const MOST_DIMENSIONS: usize = 16;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[repr(C)]
struct Dimension {
    start: usize,
    count: usize,
    stride: usize,
}

/// A section, with every start in bytes. The last dimension is the bytes of an element.
pub(crate) struct Section {
    origin: usize,
    dimensions: Vec<Dimension>,
}

impl Section {
    /// # Safety
    /// The item is a strided one of compiled code.
    pub unsafe fn read(item: &Item, table: &Table) -> Result<Self> {
        let steps = item.name.expression().map(steps);
        // SAFETY: the caller's promise.
        let (origin, records) = unsafe { (item.origin(), records(item, steps.as_deref())) };
        let mut dimensions = records.ok_or_else(|| {
            Error::new(format_args!("cannot read the dimensions of '{}'", item.name))
        })?;
        if counts_in_rows(&dimensions) {
            let end = table.mappings.range(origin..).next().map(|(_, it)| it.end);
            let end = table.containing(origin..origin + 1).map(|it| it.end).or(end);
            to_bytes(&mut dimensions, steps.as_deref(), end.map(|end| end - origin), item);
        }
        Ok(Self { origin, dimensions })
    }

    /// Calls `copy` for each run of adjacent bytes.
    pub fn for_each_run(&self, copy: impl Fn(Range<usize>) -> Result<()>) -> Result<()> {
        let start = self.dimensions.iter().fold(self.origin, |sum, it| sum.wrapping_add(it.start));
        let (mut outer, mut run) = (&self.dimensions[..], 1);
        while let [rest @ .., last] = outer
            && (last.stride == run || last.count == 1)
        {
            (outer, run) = (rest, run * last.count);
        }
        walk(outer, start, &|start| if run == 0 { Ok(()) } else { copy(start..start + run) })
    }
}

fn walk(dimensions: &[Dimension], start: usize, visit: &dyn Fn(usize) -> Result<()>) -> Result<()> {
    let [first, rest @ ..] = dimensions else { return visit(start) };
    (0..first.count).try_for_each(|index| walk(rest, start + index * first.stride, visit))
}

/// The item's records. Its size is their number, but before clang 23 it is a number of bytes if any
/// count is not a constant. Then the list ends at what can only be the element's record.
///
/// # Safety
/// As for [`Section::read`].
unsafe fn records(item: &Item, steps: Option<&[Option<usize>]>) -> Option<Vec<Dimension>> {
    let mut records = Vec::new();
    while records.len() < MOST_DIMENSIONS {
        // SAFETY: the caller's promise, and no record so far was the last.
        let record = unsafe { *(item.begin as *const Dimension).add(records.len()) };
        records.push(record);
        let is_element =
            records.len() > 1 && record.start == 0 && (record.count == 1 || record.stride == 1);
        let is_counted = records.len() == item.size;
        let is_in_bytes = record.count == 1 && item.size.is_multiple_of(record.stride);
        if is_element
            && (is_counted || is_in_bytes || steps.is_some_and(|it| it.len() < records.len()))
        {
            return Some(records);
        }
    }
    None
}

/// Whether the records are of the older form. For elements of one byte they cannot tell.
fn counts_in_rows(records: &[Dimension]) -> bool {
    let is_new = |image: &[u8]| {
        const MARK: &[u8] = b"clang version ";
        let version = image.windows(MARK.len() + 2).rev().find(|it| it.starts_with(MARK));
        version.is_some_and(|it| &it[MARK.len()..] >= b"23".as_slice())
    };
    match records {
        [_, _, .., Dimension { count: 1, stride: 1, .. }] => {
            static IS_NEW: std::sync::OnceLock<bool> = std::sync::OnceLock::new();
            let look = || Runtime::get().has_image(is_new);
            !IS_NEW.get_or_init(look)
        }
        _ => records.last().is_some_and(|element| element.count == 1),
    }
}

/// Turns records of the older form into the newer. `room` is how far the mapping reaches.
fn to_bytes(
    dimensions: &mut [Dimension],
    steps: Option<&[Option<usize>]>,
    room: Option<usize>,
    item: &Item,
) {
    let [outer @ .., element] = dimensions else { return };
    let size = element.stride;
    *element = Dimension { start: 0, count: size, stride: 1 };
    // The names of dimensions that clang has folded into the base come first.
    let mut steps = steps.map(|steps| steps.iter().rev());
    let (mut inner_pitch, mut extent) = (size, size);
    for (depth, dimension) in outer.iter_mut().rev().enumerate() {
        let Dimension { start, count, stride } = *dimension;
        let span = stride * count.saturating_sub(1);
        let fits = |step: &usize| {
            let pitch = stride / step;
            stride.is_multiple_of(*step)
                && pitch.is_multiple_of(inner_pitch)
                && room.is_none_or(|room| start * pitch + span + extent <= room)
        };
        let mut possible = (1..=stride / extent.max(1)).filter(fits);
        let pitch = match steps.as_mut().and_then(Iterator::next) {
            _ if depth == 0 => size,
            Some(&Some(step)) => stride / step,
            _ if start == 0 => inner_pitch,
            Some(None) => stride / guess(possible.collect(), item),
            None => stride / possible.next().unwrap_or(1),
        };
        dimension.start = start * pitch;
        (inner_pitch, extent) = (pitch.max(1), extent + dimension.start + span);
    }
}

/// Chooses among the steps that a variable could be. Few people write one that is 1.
fn guess(possible: Vec<usize>, item: &Item) -> usize {
    let step = possible.iter().copied().find(|&step| step > 1).unwrap_or(1);
    if possible.len() > 1 {
        report::warn(format_args!(
            "taking a step in '{}' to be {step}\n  note: before release 23, clang does not pass it\n  \
             help: write the step as a number, or start that dimension at 0",
            item.name
        ));
    }
    step
}

/// The step of each subscript at the end of `expression`; `None` for one that is not a number.
fn steps(expression: &str) -> Vec<Option<usize>> {
    let (mut steps, mut parts, mut depth) = (Vec::new(), Vec::<String>::new(), 0);
    // The colons of `?:` that are still to come.
    let mut conditions = 0;
    for letter in expression.replace("::", "").chars() {
        match (letter, depth) {
            ('[', 0) => parts = vec![String::new()],
            (']', 1) => steps.push(
                match parts.get(2).map(|it| it.trim_matches([' ', '(', ')', 'U', 'L'])) {
                    None | Some("") => Some(1),
                    Some(step) => step.parse().ok().filter(|&step| step > 0),
                },
            ),
            (_, 0) => steps.clear(),
            (':', 1) if conditions == 0 => parts.push(String::new()),
            _ => {
                conditions +=
                    i32::from(letter == '?' && depth == 1) - i32::from(letter == ':' && depth == 1);
                parts.last_mut().into_iter().for_each(|part| part.push(letter));
            }
        }
        depth += i32::from(letter == '[') - i32::from(letter == ']');
    }
    steps
}

#[cfg(test)]
mod tests {
    use super::steps;

    #[test]
    fn steps_are_read_from_what_the_user_wrote() {
        assert_eq!(steps("a[1:3:2][2:2]"), [Some(2), Some(1)]);
        assert_eq!(steps("s[0].m[i][0:n:(3)][::4UL]").len(), 3);
        assert_eq!(steps("a[b[1:2:3]:ns::n:k][c ? 1 : 2:4:5]"), [None, Some(5)]);
    }
}
