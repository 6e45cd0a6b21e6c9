//! Guards as loop bounds. If a region does nothing but under `threadIdx.x < n`, its loop ends at `n`.

use foldhash::HashMap;

use super::known::{Guard, Roles, implied};
use super::regions::{Parameter, Region};
use crate::analysis::{Cfg, is_pure};
use crate::llvm::{Builder, Op, Predicate, Value};

pub(super) struct Bound {
    /// Each lets no thread from some limit on do anything.
    guards: Vec<Guard>,
}

impl Bound {
    pub fn find(region: &Region, cfg: &Cfg) -> Option<Self> {
        use Predicate as P;
        let roles = Roles::of(region);
        let is_upper = |it: &Guard| [P::Ult, P::Ule, P::Slt, P::Sle, P::Eq].contains(&it.predicate);
        let mut guards = Vec::new();
        let unguarded = cfg.reach(0, |from, to| {
            let [then, _] = cfg.successors[from][..] else { return true };
            let comparisons = implied(cfg.blocks[from].terminator().condition(), to == then);
            let mut passed = comparisons.into_iter().filter_map(|it| roles.guard(it.0, it.1));
            let guard = passed.find(is_upper);
            guards.extend(guard);
            guard.is_none()
        });
        let mut instructions = unguarded.into_iter().flat_map(|at| cfg.blocks[at].instructions());
        instructions.all(|it| is_idle(it, &roles)).then_some(Self { guards })
    }

    /// Whether the region only works out values that all threads share.
    pub fn is_one_thread(&self) -> bool {
        self.guards.is_empty()
    }

    /// The number of threads to run in each row, given the region's parameters. At least one runs,
    /// to work out the values that all share.
    pub fn compute(&self, builder: &Builder, given: &HashMap<Value, Value>, row: Value) -> Value {
        let (long, one) = (builder.context.int(64), builder.context.i64(1));
        let row_length = builder.resize(row, long, false);
        let end = |guard: &Guard| {
            let (limit, is_signed) = guard.wide_limit(builder, given);
            let least =
                |most| builder.intrinsic(if is_signed { "smin" } else { "umin" }, &[limit, most]);
            match guard.predicate {
                Predicate::Slt | Predicate::Ult => least(row_length),
                _ => builder.add(least(builder.sub(row_length, one)), one),
            }
        };
        let end = self.guards.iter().map(end).fold(one, |a, b| builder.intrinsic("smax", &[a, b]));
        builder.resize(end, row.ty(), false)
    }

    /// A comparison, and its result in every vector that lies wholly within the bound.
    pub fn settled(&self) -> Option<(Value, bool)> {
        let [guard] = self.guards[..] else { return None };
        (guard.predicate != Predicate::Eq).then_some((guard.comparison, guard.passes))
    }
}

/// Whether nothing is lost if only some threads run an instruction.
fn is_idle(instruction: Value, roles: &Roles) -> bool {
    match instruction.op() {
        Some(Op::Store) => {
            let place = roles.get(instruction.operand(1));
            matches!(place, Some(Parameter::Keep(_) | Parameter::Reached(_)))
        }
        Some(Op::Load) => instruction.is_plain(),
        Some(Op::Call) => is_pure(instruction),
        op => !matches!(op, Some(Op::AtomicRmw | Op::CmpXchg)),
    }
}
