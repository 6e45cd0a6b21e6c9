//! A GPU's copy of the table of indirect calls.
//!
//! LLVM's device runtime bisects an array of `[host, device]` pairs, whose address and length are
//! two words of its environment. A kernel may be reading those while a library comes or goes, and
//! no copy changes both at once. So they are written one at a time, and each write leaves a sorted
//! table with every pair that stays. The shorter list is padded with its last pair to that end:
//!
//! | From `a c` to `a b c` | Array | Length |
//! |---|---|---|
//! | At first | `a c` | 2 |
//! | Make room | `a c c` | 2 |
//! | Lengthen | `a c c` | 3 |
//! | Replace | `a b c` | 3 |

use gantry_hal::{Address, CallTable, Result, WORD};

use crate::module::{Buffer, Loaded};

type Pair = [usize; 2];

/// What one module has been given.
#[derive(Default)]
pub(crate) struct Calls {
    array: Vec<Pair>,
    length: usize,
    /// The device's arrays. The last is the current one, and a running kernel may still be in any.
    copies: Vec<Buffer>,
}

/// A change to one of the two words.
enum Step {
    Array(Vec<Pair>),
    Length(usize),
}

impl Calls {
    /// Brings the module's table up to date. After a failure it is valid, and this can be retried.
    ///
    /// # Safety
    /// The module has the array's address at `fields`, and its length in the next word.
    pub unsafe fn update(&mut self, module: &Loaded, fields: Address, table: &CallTable) -> Result {
        for step in steps(&self.array[..self.length], &table.sorted()) {
            match step {
                Step::Array(array) => {
                    let copy = Buffer::holding(module, array.as_flattened())?;
                    // SAFETY: the caller's promise.
                    unsafe { module.write(fields, &copy.address) }?;
                    self.copies.push(copy);
                    self.array = array;
                }
                Step::Length(length) => {
                    // SAFETY: the caller's promise.
                    unsafe { module.write(fields + WORD, &length) }?;
                    self.length = length;
                }
            }
        }
        // Freeing waits for the whole device.
        if !module.card.is_running() {
            self.copies.drain(..self.copies.len().saturating_sub(1));
        }
        Ok(())
    }
}

/// The writes that turn one table into another.
fn steps(old: &[Pair], new: &[Pair]) -> Vec<Step> {
    let padded = |pairs: &[Pair], length| {
        Step::Array((0..length).map(|at: usize| pairs[at.min(pairs.len() - 1)]).collect())
    };
    let (array, length) = (Step::Array(new.into()), Step::Length(new.len()));
    match (old.len(), new.len()) {
        _ if old == new => Vec::new(),
        (_, 0) => vec![length],
        (0, _) => vec![array, length],
        (before, after) if before < after => vec![padded(old, after), length, array],
        (before, _) => vec![padded(new, before), length],
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_write_leaves_a_table_with_all_that_stays() {
        let subset =
            |bits: usize| (0..6).filter(move |at| bits >> at & 1 != 0).map(|at| [at, at + 100]);
        let tables: Vec<Vec<Pair>> = (0..64).map(|bits| subset(bits).collect()).collect();
        for (old, new) in tables.iter().flat_map(|old| tables.iter().map(move |new| (old, new))) {
            let (mut array, mut length) = (old.clone(), old.len());
            for step in steps(old, new) {
                match step {
                    Step::Array(next) => array = next,
                    Step::Length(next) => length = next,
                }
                let seen = &array[..length];
                assert!(seen.is_sorted(), "{old:?} to {new:?}");
                assert!(seen.iter().all(|it| old.contains(it) || new.contains(it)));
                assert!(old.iter().all(|it| seen.contains(it) || !new.contains(it)));
            }
            assert_eq!(&array[..length], new);
        }
    }
}
