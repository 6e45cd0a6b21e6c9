//! Values of a region that can be worked out before it runs.

use foldhash::{HashMap, HashSet};

use super::regions::{Parameter, Region};
use crate::analysis::is_pure;
use crate::builtins::{Index, Input, base_of};
use crate::llvm::{Builder, Op, Predicate, Value};

/// A comparison of `threadIdx.x` with a limit that is known when the region starts.
#[derive(Clone, Copy)]
pub(super) struct Guard {
    pub comparison: Value,
    /// Its result for the threads that pass.
    pub passes: bool,
    /// What `threadIdx.x` must be, relative to `limit`, to pass.
    pub predicate: Predicate,
    pub limit: Value,
}

impl Guard {
    /// The limit in 64 bits, and whether it is signed.
    pub fn wide_limit(self, builder: &Builder, given: &HashMap<Value, Value>) -> (Value, bool) {
        let limit = builder.freeze(evaluate(builder, self.limit, given));
        let is_signed = self.predicate.is_signed();
        (builder.resize(limit, builder.context.int(64), is_signed), is_signed)
    }
}

/// What each parameter of a region stands for.
pub(super) struct Roles(HashMap<Value, Parameter>);

impl Roles {
    pub fn of(region: &Region) -> Self {
        let roles = region.parameters.iter().copied();
        Self(region.function.parameters().into_iter().zip(roles).collect())
    }

    pub fn get(&self, value: Value) -> Option<Parameter> {
        self.0.get(&value).copied()
    }

    /// The parameters that a value is made of.
    pub fn sources(&self, value: Value) -> HashSet<Parameter> {
        let (mut seen, mut ahead) = (HashSet::default(), vec![value]);
        while let Some(next) = ahead.pop() {
            if seen.insert(next) && next.as_instruction().is_some() {
                ahead.extend(next.inputs());
            }
        }
        seen.into_iter().filter_map(|it| self.get(it)).collect()
    }

    /// The guard that a thread has passed if `comparison` gives `passes`.
    pub fn guard(&self, comparison: Value, passes: bool) -> Option<Guard> {
        let (left, right) = (comparison.operand(0), comparison.operand(1));
        let predicate = comparison.predicate();
        let predicate = if passes { predicate } else { predicate.negated() };
        let (predicate, limit) = match () {
            _ if self.is_x(left) => (predicate, right),
            _ if self.is_x(right) => (predicate.swapped(), left),
            _ => return None,
        };
        self.is_known_at_start(limit).then_some(Guard { comparison, passes, predicate, limit })
    }

    fn is_x(&self, value: Value) -> bool {
        let is_widened = value.is(Op::ZExt) && value.ty().is_int(64);
        let value = if is_widened { value.operand(0) } else { value };
        self.get(value) == Some(Parameter::Input(Input::X))
    }

    /// Whether all threads share a value, and it can be computed before the first of them runs.
    pub fn is_known_at_start(&self, value: Value) -> bool {
        let is_own = |role| {
            matches!(role, Parameter::Slot | Parameter::Input(Input::Index(Index::Thread, _)))
        };
        self.follows_from(value, &|role| !is_own(role))
    }

    /// Whether a few steps that cannot fail make a value of such parameters alone.
    pub fn follows_from(&self, value: Value, is_given: &dyn Fn(Parameter) -> bool) -> bool {
        const DEEPEST: u32 = 9;
        self.follows_within(value, is_given, DEEPEST)
    }

    fn follows_within(
        &self,
        value: Value,
        is_given: &dyn Fn(Parameter) -> bool,
        depth: u32,
    ) -> bool {
        let is_argument = |address| {
            let base = base_of(address);
            self.get(base) == Some(Parameter::Arguments)
                && (address == base || address.inputs()[1..].iter().all(|it| it.is_constant()))
        };
        let is_safe = match (self.get(value), value.op()) {
            (Some(role), _) => return is_given(role),
            _ if value.is_constant() => return true,
            (_, Some(Op::Load)) => is_argument(value.operand(0)),
            (_, Some(Op::Call)) => value.intrinsic().is_some() && is_pure(value),
            (_, Some(op)) if op.is_division() => value.operand(1).as_int().is_some_and(|it| it > 0),
            (_, op) => op.is_some_and(|op| {
                op.is_binary() || op.is_cast() || matches!(op, Op::Gep | Op::ICmp | Op::Select)
            }),
        };
        is_safe
            && depth > 0
            && value.inputs().iter().all(|&it| self.follows_within(it, is_given, depth - 1))
    }
}

/// Computes a value that follows from the `given` parameters.
pub(super) fn evaluate(builder: &Builder, value: Value, given: &HashMap<Value, Value>) -> Value {
    if value.as_instruction().is_none() {
        return given.get(&value).copied().unwrap_or(value);
    }
    let operands: Vec<_> =
        value.inputs().into_iter().map(|it| evaluate(builder, it, given)).collect();
    builder.copy(value, &operands)
}

/// The comparisons whose results follow from that of `condition`, each with its result.
pub(super) fn implied(condition: Value, outcome: bool) -> Vec<(Value, bool)> {
    let is = |at, value| condition.operand(at) == condition.context().bool(value);
    let terms = match condition.as_instruction().and_then(Value::op) {
        Some(Op::ICmp) => return vec![(condition, outcome)],
        Some(Op::And) if outcome => [0, 1],
        Some(Op::Or) if !outcome => [0, 1],
        Some(Op::Select) if outcome && is(2, false) => [0, 1],
        Some(Op::Select) if !outcome && is(1, true) => [0, 2],
        _ => return Vec::new(),
    };
    terms.into_iter().flat_map(|at| implied(condition.operand(at), outcome)).collect()
}
