//! Fetching data before it is needed, where the processor would not by itself.
//!
//! Barriers break a stream of accesses into bursts, between which it fetches nothing. The rows of a
//! tile and the rounds of a grid-stride loop break one into pieces that are too short to follow.
//! But a worker runs blocks in order, and most addresses follow from the indices, the arguments and
//! a loop's counter alone.

use foldhash::HashMap;

use super::known::{Roles, evaluate};
use super::regions::{Parameter, Region};
use crate::analysis::Cfg;
use crate::builtins::{Index, Input, is_shared};
use crate::llvm::{Builder, Op, Value};

const BLOCK_X: Parameter = Parameter::Input(Input::Index(Index::Block, 0));
const THREAD_X: Parameter = Parameter::Input(Input::X);
const THREAD_Y: Parameter = Parameter::Input(Input::Index(Index::Thread, 1));

/// How many rounds, or blocks with no barrier, are over in the time of a fetch.
const SHORT_STEPS: i32 = 2;

type Given = HashMap<Value, Value>;

/// Prefetches what the thread in `given` will touch in a later round of its loop, or a later block.
pub(super) fn fetch(builder: &Builder, region: &Region, cfg: &Cfg, given: &Given, has_cuts: bool) {
    let (roles, context) = (Roles::of(region), builder.context);
    let counters = counters(&roles, cfg);
    let is_counter = |role| counters.iter().any(|it| roles.get(it.0) == Some(role));
    let is_known =
        |role| matches!(role, Parameter::Arguments | Parameter::Input(_)) || is_counter(role);

    let addresses = cfg.all_instructions().filter_map(Value::address);
    for address in addresses.filter(|&it| roles.follows_from(it, &is_known)) {
        let sources = roles.sources(address);
        let later = if !sources.contains(&THREAD_X) {
            continue;
        } else if sources.iter().any(|&it| is_counter(it)) && !is_shared(address) {
            (0..SHORT_STEPS).fold(given.clone(), |now, _| next_round(builder, &counters, now))
        } else if sources.contains(&BLOCK_X) && (has_cuts || sources.contains(&THREAD_Y)) {
            later_block(builder, &roles, given, if has_cuts { 1 } else { SHORT_STEPS })
        } else {
            continue;
        };
        let address = builder.freeze(evaluate(builder, address, &later));
        let [for_reading, nearest_cache, data] = [0, 3, 1].map(|it| context.i32(it));
        builder.intrinsic("prefetch", &[address, for_reading, nearest_cache, data]);
    }
}

/// If the region is one round of a loop: each counter's parameter, and its value in the next round.
fn counters(roles: &Roles, cfg: &Cfg) -> Vec<(Value, Value)> {
    let counter = |store: Value| {
        let Parameter::Keep(index) = roles.get(store.operand(1))? else { return None };
        let next = Some(store.operand(0)).filter(|it| it.is(Op::Add))?;
        let is_own = |&it: &Value| roles.get(it) == Some(Parameter::Kept(index));
        let parameter = next.inputs().into_iter().find(is_own)?;
        roles.is_known_at_start(next).then_some((parameter, next))
    };
    cfg.all_instructions().filter(|it| it.is(Op::Store)).filter_map(counter).collect()
}

fn next_round(builder: &Builder, counters: &[(Value, Value)], mut given: Given) -> Given {
    let advance = |&(counter, next): &_| (counter, evaluate(builder, next, &given));
    given.extend(Vec::from_iter(counters.iter().map(advance)));
    given
}

fn later_block(builder: &Builder, roles: &Roles, given: &Given, distance: i32) -> Given {
    let advance = |(&parameter, &value)| match roles.get(parameter) {
        Some(BLOCK_X) => (parameter, builder.add(value, builder.context.i32(distance))),
        _ => (parameter, value),
    };
    given.iter().map(advance).collect()
}
