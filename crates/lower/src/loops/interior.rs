//! A second copy of a region's loops, for the blocks that lie well inside the data.
//!
//! In most blocks every thread passes `if (i < n)`, and no index overflows as it is widened. Such
//! indices are *affine* in the thread's, so their least and greatest values in a block follow from
//! a few multiplications. One test for the block then stands for several in each vector.
//!
//! A guard such as `if (t >= step)` parts the threads of every block. The copy then starts at that
//! [`Threshold`], and the threads before it are left to the ordinary loops.

use foldhash::{HashMap, HashSet};

use super::known::{Guard, Roles, evaluate, implied};
use super::regions::{Parameter, Region};
use crate::analysis::Cfg;
use crate::builtins::{Index, Input};
use crate::llvm::{Builder, Op, Predicate, Value};

/// A region with more instructions has little to gain, and would take long to compile twice.
pub(super) const LARGEST: usize = 300;

/// What holds for all threads of a block from some `threadIdx.x` on, if all the `tests` do.
#[derive(Default)]
pub(super) struct Interior {
    /// Comparisons, with their results.
    pub settled: Vec<(Value, bool)>,
    /// Widenings whose operands do not wrap round between threads.
    pub exact: HashSet<Value>,
    pub tests: Vec<Value>,
}

/// The value for the first thread, plus a step for each axis. This wraps round as the program's sums do.
#[derive(Clone, Copy)]
struct Affine {
    base: Value,
    steps: [Option<Value>; 3],
}

impl Interior {
    /// Writes the tests, given the region's parameters, that `start`, and the block's size.
    pub fn find(
        builder: &Builder,
        (region, cfg): (&Region, &Cfg),
        given: &HashMap<Value, Value>,
        start: Value,
        [width, height, depth]: [Value; 3],
    ) -> Self {
        let size = [builder.sub(width, start), height, depth];
        let (roles, found, forms) = (Roles::of(region), Self::default(), HashMap::default());
        let mut finder = Finder { builder, roles, given, start, size, found, forms };
        for (comparison, result) in guards(cfg) {
            finder.settle(comparison, result);
        }
        for widening in cfg.all_instructions().filter(|it| it.is(Op::SExt) || it.is(Op::ZExt)) {
            finder.affine(widening);
        }
        finder.found
    }
}

/// A guard that every thread from some `threadIdx.x` on passes, and the only one of its region.
#[derive(Clone, Copy)]
pub(super) struct Threshold(Guard);

impl Threshold {
    pub fn find(region: &Region, cfg: &Cfg) -> Option<Self> {
        use Predicate as P;
        let roles = Roles::of(region);
        let mut parting = guards(cfg);
        parting.retain(|&(comparison, _)| !roles.is_known_at_start(comparison));
        let [(comparison, passes)] = parting[..] else { return None };
        let guard = roles.guard(comparison, passes)?;
        // LLVM writes `t > 0` as `t != 0`.
        let is_lower = [P::Ugt, P::Uge, P::Sgt, P::Sge].contains(&guard.predicate)
            || guard.predicate == P::Ne && guard.limit.as_int() == Some(0);
        is_lower.then_some(Self(guard))
    }

    /// The first thread of the first vector that passes whole, or else `width`. That is a multiple
    /// of `lanes`, or the result is not used.
    pub fn compute(
        self,
        builder: &Builder,
        given: &HashMap<Value, Value>,
        width: Value,
        lanes: u32,
    ) -> Value {
        let (limit, is_signed) = self.0.wide_limit(builder, given);
        let limit =
            if is_signed { builder.intrinsic("smax", &[limit, limit.ty().zero()]) } else { limit };
        let limit = builder.intrinsic("umin", &[limit, builder.resize(width, limit.ty(), false)]);
        let is_inclusive = matches!(self.0.predicate, Predicate::Uge | Predicate::Sge);
        let slack = builder.context.i32(lanes - u32::from(is_inclusive));
        let start = builder.add(builder.resize(limit, width.ty(), false), slack);
        let start = builder.and(start, builder.context.i32(-i64::from(lanes)));
        builder.intrinsic("umin", &[start, width])
    }

    /// The comparison, and its result from there on.
    pub fn settled(self) -> (Value, bool) {
        (self.0.comparison, self.0.passes)
    }
}

/// The comparisons that lead to work: to the side of a branch that has more loads and stores.
fn guards(cfg: &Cfg) -> Vec<(Value, bool)> {
    let work = |start| {
        let ahead = cfg.reach(start, |from, to| to > from).into_iter();
        ahead.flat_map(|at| cfg.blocks[at].instructions()).filter_map(Value::address).count()
    };
    let of_block = |at: usize| {
        let [then, otherwise] = cfg.successors[at][..] else { return Vec::new() };
        implied(cfg.blocks[at].terminator().condition(), work(then) > work(otherwise))
    };
    (0..cfg.blocks.len()).flat_map(of_block).collect()
}

struct Finder<'a> {
    builder: &'a Builder,
    roles: Roles,
    given: &'a HashMap<Value, Value>,
    start: Value,
    size: [Value; 3],
    forms: HashMap<Value, Option<Affine>>,
    found: Interior,
}

impl Finder<'_> {
    fn settle(&mut self, comparison: Value, result: bool) -> Option<()> {
        use Predicate as P;
        let predicate = comparison.predicate();
        let predicate = if result { predicate } else { predicate.negated() };
        let is_new = self.found.settled.iter().all(|it| it.0 != comparison);
        // One that is the same in every block, such as `t < 16`, is there to part the threads.
        let is_about_place = comparison.operands().any(|it| self.is_place_in_grid(it));
        (is_new && is_about_place && predicate != P::Eq).then_some(())?;

        let (left, right) = (comparison.operand(0), comparison.operand(1));
        let (left, right) = (self.affine(left)?, self.affine(right)?);
        let is_signed = predicate.is_signed() || predicate == P::Ne;
        let (left, right) = (self.range(left, is_signed), self.range(right, is_signed));
        let builder = self.builder;
        let below = |predicate| builder.compare(predicate, left[1], right[0]);
        let above = |predicate| builder.compare(predicate, left[0], right[1]);
        self.found.tests.push(match predicate {
            P::Slt | P::Ult => below(P::Slt),
            P::Sle | P::Ule => below(P::Sle),
            P::Sgt | P::Ugt => above(P::Sgt),
            P::Sge | P::Uge => above(P::Sge),
            _ => builder.or(below(P::Slt), above(P::Sgt)),
        });
        self.found.settled.push((comparison, result));
        Some(())
    }

    /// Whether a value is made of both the thread's index and the block's.
    fn is_place_in_grid(&self, value: Value) -> bool {
        let sources = self.roles.sources(value);
        [Index::Thread, Index::Block].into_iter().all(|index| {
            let is_index =
                |role| matches!(role, Parameter::Input(Input::Index(it, _)) if it == index);
            sources.iter().copied().any(is_index)
        })
    }

    fn affine(&mut self, value: Value) -> Option<Affine> {
        if let Some(&known) = self.forms.get(&value) {
            return known;
        }
        let is_index = value.ty().is_int(32) || value.ty().is_int(64);
        let form = is_index.then(|| self.derive(value)).flatten();
        self.forms.insert(value, form);
        form
    }

    fn derive(&mut self, value: Value) -> Option<Affine> {
        let (builder, ty) = (self.builder, value.ty());
        if let Some(Parameter::Input(Input::Index(Index::Thread, axis))) = self.roles.get(value) {
            let steps = std::array::from_fn(|at| (at == axis).then(|| ty.constant(1)));
            return Some(Affine { base: if axis == 0 { self.start } else { ty.zero() }, steps });
        } else if self.roles.is_known_at_start(value) {
            let base = builder.freeze(evaluate(builder, value, self.given));
            return Some(Affine { base, steps: [None; 3] });
        }
        let scaled = |it: Affine, op, by| Affine {
            base: builder.binary(op, it.base, by),
            steps: it.steps.map(|step| Some(builder.binary(op, step?, by))),
        };
        let op = value.as_instruction()?.op()?;
        match op {
            Op::Add | Op::Sub | Op::Or if op != Op::Or || value.is_disjoint() => {
                let op = if op == Op::Sub { op } else { Op::Add };
                let (a, b) = (self.affine(value.operand(0))?, self.affine(value.operand(1))?);
                let step = |axis: usize| match (a.steps[axis], b.steps[axis]) {
                    (a, None) => a,
                    (a, Some(b)) => Some(builder.binary(op, a.unwrap_or(ty.zero()), b)),
                };
                let base = builder.binary(op, a.base, b.base);
                Some(Affine { base, steps: std::array::from_fn(step) })
            }
            Op::Mul => {
                let (a, b) = (self.affine(value.operand(0))?, self.affine(value.operand(1))?);
                let (a, b) = if a.steps == [None; 3] { (b, a) } else { (a, b) };
                (b.steps == [None; 3]).then(|| scaled(a, op, b.base))
            }
            Op::Shl => {
                value.operand(1).as_int().filter(|it| (0..ty.bits().into()).contains(it))?;
                Some(scaled(self.affine(value.operand(0))?, op, value.operand(1)))
            }
            Op::SExt | Op::ZExt | Op::Trunc => {
                let from = self.affine(value.operand(0))?;
                if op != Op::Trunc {
                    self.range(from, op == Op::SExt);
                    self.found.exact.insert(value);
                }
                let steps = from.steps.map(|step| Some(builder.resize(step?, ty, true)));
                Some(Affine { base: builder.cast(op, from.base, ty), steps })
            }
            _ => None,
        }
    }

    /// The least and greatest value, in twice the bits. Adds the test that none wraps round.
    fn range(&mut self, form: Affine, is_signed: bool) -> [Value; 2] {
        let (builder, narrow) = (self.builder, form.base.ty());
        let wide = builder.context.int(2 * narrow.bits());
        let mut ends = [builder.resize(form.base, wide, is_signed); 2];
        for (step, size) in form.steps.into_iter().zip(self.size) {
            let Some(step) = step else { continue };
            let last = builder.sub(builder.resize(size, wide, false), wide.constant(1));
            let span = builder.mul(builder.resize(step, wide, true), last);
            for (end, extreme) in ends.iter_mut().zip(["smin", "smax"]) {
                *end = builder.add(*end, builder.intrinsic(extreme, &[span, wide.zero()]));
            }
        }
        for end in ends {
            let again = builder.resize(builder.resize(end, narrow, false), wide, is_signed);
            self.found.tests.push(builder.compare(Predicate::Eq, again, end));
        }
        ends
    }
}
