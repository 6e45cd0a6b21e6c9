//! One region for all of a block's threads: loops over its rows, and over the vectors in a row.

use foldhash::HashMap;
use gantry_abi::kernel::WARP_SIZE;

use super::Emitter;
use crate::analysis::{Cfg, Shape};
use crate::builtins::{Index, Input};
use crate::llvm::{Builder, Op, Predicate, Value};
use crate::loops::bound::Bound;
use crate::loops::interior::{self, Interior, Threshold};
use crate::loops::regions::{Parameter, Region};
use crate::loops::widen::{Job, widen};
use crate::loops::{ahead, shape_in_vector};

/// How the threads of a block are gone through.
#[derive(Clone, Copy)]
struct Rows<'a> {
    count: Value,
    /// The first thread to run in each. It is a multiple of all the `lanes`.
    start: Value,
    /// The thread before which to stop. It is after the first.
    end: Value,
    /// The lengths of vectors to use, each for what those before leave of a row.
    lanes: &'a [u32],
    /// A comparison whose result is known in a whole vector.
    settled: Option<(Value, bool)>,
}

impl Emitter<'_> {
    /// Runs a region for all the threads that are before it.
    pub(super) fn run_threads(&mut self, region: &Region) {
        let (builder, zero) = (self.builder, self.builder.context.i32(0));
        let cfg = Cfg::new(region.function);
        let [width, height, depth] = self.block_size();
        let bound = Bound::find(region, &cfg).filter(|_| region.is_total);
        if bound.as_ref().is_some_and(Bound::is_one_thread) {
            (1..3).for_each(|axis| self.set_thread(axis, zero));
            return self.threads(region, &cfg, (zero, zero), 1, &Interior::default());
        }
        let end =
            bound.as_ref().map_or(width, |it| it.compute(builder, &self.given(region), width));
        let settled =
            bound.and_then(|bound| bound.settled()).filter(|_| !self.by_warps && self.lanes > 1);
        let lengths = [self.lanes, 1];
        let lanes = if self.by_warps || self.lanes == 1 { &lengths[..1] } else { &lengths[..] };
        let rows = Rows { count: builder.mul(height, depth), start: zero, end, lanes, settled };
        match self.lanes == 1 || cfg.all_instructions().count() > interior::LARGEST {
            true => self.rows(region, &cfg, rows, Interior::default()),
            false => self.rows_with_interior(region, &cfg, rows),
        }
    }

    /// Writes the loops twice: for any block, and for an interior one of the usual shape.
    fn rows_with_interior(&mut self, region: &Region, cfg: &Cfg, any: Rows) {
        let (builder, context) = (self.builder, self.builder.context);
        let (size, given) = (self.block_size(), self.given(region));
        let (mut usual, mut tests) = (any, Vec::new());
        if self.is_flat {
            usual.count = context.i32(1);
            tests.push(builder.compare(Predicate::Eq, any.count, usual.count));
        }
        // Short code is mostly the loop's own counting, which longer vectors cut down.
        let is_short = cfg.loops.is_empty() && !self.by_warps;
        let only = [if is_short { self.lanes.max(16) } else { self.lanes }];
        let descending = [WARP_SIZE, self.lanes, 1];
        let mut threshold = None;
        if any.end == size[0] {
            usual.lanes = &only;
            tests.push(builder.is_zero(builder.and(any.end, context.i32(only[0] - 1))));
            // The rows of a tile are too short to be worth parting.
            threshold = Threshold::find(region, cfg).filter(|_| self.is_flat && is_short);
        } else if is_short && self.lanes < WARP_SIZE {
            usual.lanes = &descending;
        }
        if let Some(threshold) = threshold {
            usual.start = threshold.compute(builder, &given, any.end, only[0]);
        }

        let mut interior = Interior::find(builder, (region, cfg), &given, usual.start, size);
        interior.settled.extend(threshold.map(Threshold::settled));
        let tests = interior.tests.iter().copied().chain(tests);
        let Some(fits) = tests.reduce(|a, b| builder.and(a, b)) else {
            return self.rows(region, cfg, any, interior);
        };

        // The loops for any block also take the threads below a threshold.
        let [inside, edge, after] = [(); 3].map(|()| builder.new_block());
        let rest = Rows {
            end: threshold.map_or(any.end, |_| builder.select(fits, usual.start, any.end)),
            ..any
        };
        match threshold {
            Some(_) => _ = builder.branch(builder.is_zero(rest.end), inside, edge),
            None => builder.branch_likely(fits, inside, edge),
        }
        builder.go_to(inside);
        self.rows(region, cfg, usual, interior);
        builder.jump(after);
        builder.go_to(edge);
        self.rows(region, cfg, rest, Interior::default());
        match threshold {
            Some(_) => {
                builder.branch(builder.compare(Predicate::Ult, rest.end, any.end), inside, after)
            }
            None => builder.jump(after),
        };
        builder.go_to(after);
    }

    /// The loops over a block's rows, and over the vectors and last threads of each.
    fn rows(&mut self, region: &Region, cfg: &Cfg, rows: Rows, mut facts: Interior) {
        let (builder, context) = (self.builder, self.builder.context);
        let [width, height, _] = self.block_size();
        let zero = context.i32(0);
        let [y, z] = [(); 2].map(|()| builder.local_with(zero));
        facts.settled.extend(rows.settled);
        count(builder, zero, rows.count, 1, |row| {
            self.set_thread(1, builder.get(y));
            self.set_thread(2, builder.get(z));
            let first = builder.mul(row, width);
            let mut start = rows.start;
            for &lanes in rows.lanes {
                let facts = if lanes > 1 { &facts } else { &Interior::default() };
                let body = |x| self.threads(region, cfg, (first, x), lanes, facts);
                if rows.lanes.len() == 1 {
                    count(builder, start, rows.end, lanes, body);
                } else {
                    let end = builder.and(rows.end, context.i32(-i64::from(lanes)));
                    count_if_any(builder, std::mem::replace(&mut start, end), end, lanes, body);
                }
            }
            let next = builder.add(builder.get(y), context.i32(1));
            let wraps = builder.compare(Predicate::Eq, next, height);
            builder.store(builder.select(wraps, zero, next), y);
            builder.store(builder.add(builder.get(z), builder.cast(Op::ZExt, wraps, zero.ty())), z);
        });
    }

    /// Runs a region for `lanes` threads from `x` on, in the row whose first thread is `first`.
    fn threads(
        &mut self,
        region: &Region,
        cfg: &Cfg,
        (first, x): (Value, Value),
        lanes: u32,
        facts: &Interior,
    ) {
        let (builder, context) = (self.builder, self.builder.context);
        self.set_thread(0, x);
        let long = |value| builder.resize(value, context.int(64), false);
        let has_cuts = self.regions.all.len() > 1;
        let slot = if has_cuts { builder.add(long(first), long(x)) } else { context.i64(0) };
        self.values.insert(Parameter::Slot, slot);

        let shape = |role: Parameter| match role {
            Parameter::Slot => Shape::proven(1, false),
            Parameter::Input(input) => shape_in_vector(input, self.by_warps),
            _ => Shape::UNIFORM,
        };
        let parameters = region.function.parameters().into_iter().zip(&region.parameters);
        let mut given: HashMap<_, _> = parameters
            .map(|(parameter, &role)| (parameter, (shape(role), self.values[&role])))
            .collect();
        let settle = |&(test, result): &_| (test, (Shape::UNIFORM, context.bool(result)));
        given.extend(facts.settled.iter().map(settle));
        if lanes > 1 {
            ahead::fetch(builder, region, cfg, &self.given(region), has_cuts);
        }
        widen(builder, Job { cfg, lanes, given, exact: facts.exact.clone(), root: self.root });
        builder.locate(self.root);
    }

    fn block_size(&self) -> [Value; 3] {
        [0, 1, 2].map(|axis| self.values[&Parameter::Input(Input::Index(Index::BlockSize, axis))])
    }

    fn set_thread(&mut self, axis: usize, value: Value) {
        self.values.insert(Parameter::Input(Input::Index(Index::Thread, axis)), value);
    }

    fn given(&self, region: &Region) -> HashMap<Value, Value> {
        let pairs = region.function.parameters().into_iter().zip(&region.parameters);
        pairs.filter_map(|(parameter, role)| Some((parameter, *self.values.get(role)?))).collect()
    }
}

/// Whether a region looks at `threadIdx.y` or `z`.
pub(super) fn reads_row(region: &Region) -> bool {
    region.function.parameters().into_iter().zip(&region.parameters).any(|(parameter, role)| {
        matches!(role, Parameter::Input(Input::Index(Index::Thread, 1..)))
            && !parameter.users().is_empty()
    })
}

/// Emits `i = start; do { body(i); i += step; } while (i < end)`.
pub(super) fn count(
    builder: &Builder,
    start: Value,
    end: Value,
    step: u32,
    body: impl FnOnce(Value),
) {
    let (before, top, after) = (builder.block(), builder.new_block(), builder.new_block());
    builder.jump(top);
    builder.go_to(top);
    let counter = builder.phi(start.ty());
    counter.add_incoming(start, before);
    body(counter);
    let next = builder.add_within_range(counter, builder.context.i32(step));
    counter.add_incoming(next, builder.block());
    builder.branch(builder.compare(Predicate::Ult, next, end), top, after);
    builder.go_to(after);
}

/// [`count`], for a range that may be empty.
fn count_if_any(builder: &Builder, start: Value, end: Value, step: u32, body: impl FnOnce(Value)) {
    let (some, after) = (builder.new_block(), builder.new_block());
    builder.branch(builder.compare(Predicate::Ult, start, end), some, after);
    builder.go_to(some);
    count(builder, start, end, step, body);
    builder.jump(after);
    builder.go_to(after);
}
