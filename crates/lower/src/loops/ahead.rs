//! Fetching the next block's data.
//!
//! Barriers break a stream of accesses into bursts, between which the processor fetches nothing, and
//! the rows of a tile break it into pieces that are too short to follow. But a worker runs blocks in
//! order, and most addresses follow from the indices and arguments alone.

use foldhash::HashMap;

use super::known::{Roles, evaluate};
use super::regions::{Parameter, Region};
use crate::analysis::Cfg;
use crate::builtins::{Index, Input};
use crate::llvm::{Builder, Value};

const BLOCK_X: Parameter = Parameter::Input(Input::Index(Index::Block, 0));

/// Prefetches what the thread in `given` will touch in a later block.
pub(super) fn fetch(
    builder: &Builder,
    region: &Region,
    cfg: &Cfg,
    given: &HashMap<Value, Value>,
    has_cuts: bool,
) {
    let (roles, context) = (Roles::of(region), builder.context);
    // A block with no barrier is soon over.
    let distance = if has_cuts { 1 } else { 2 };
    let advance = |(&parameter, &value)| match roles.get(parameter) {
        Some(BLOCK_X) => (parameter, builder.add(value, context.i32(distance))),
        _ => (parameter, value),
    };
    let next = given.iter().map(advance).collect();
    // A kept value belongs to a loop of this block, whose next round comes first.
    let is_fixed = |role| matches!(role, Parameter::Arguments | Parameter::Input(_));
    let moves = |&address: &Value| {
        let sources = roles.sources(address);
        let follows = |input| sources.contains(&Parameter::Input(input));
        sources.contains(&BLOCK_X)
            && follows(Input::X)
            && (has_cuts || follows(Input::Index(Index::Thread, 1)))
    };
    let addresses = cfg.all_instructions().filter_map(Value::address);
    for address in addresses.filter(|&it| roles.follows_from(it, &is_fixed)).filter(moves) {
        let address = builder.freeze(evaluate(builder, address, &next));
        let [for_reading, nearest_cache, data] = [0, 3, 1].map(|it| context.i32(it));
        builder.intrinsic("prefetch", &[address, for_reading, nearest_cache, data]);
    }
}
