//! What loops over threads cannot express.

use foldhash::HashSet;
use gantry_abi::kernel::WARP_SIZE;

use super::shape_in_vector;
use crate::analysis::{CallGraph, Cfg, Group, Shapes, wait_in};
use crate::builtins::{Index, Input, Operation, base_of};
use crate::kernel::{Kernel, display_name};
use crate::llvm::{Module, Op, Value};

pub(super) struct Obstacles<'a> {
    calls: CallGraph,
    /// The functions that must know which thread runs them, or that wait for another.
    aware: HashSet<Value>,
    foreign: &'a [String],
}

impl<'a> Obstacles<'a> {
    pub fn new(module: Module, foreign: &'a [String]) -> Self {
        let indices = Index::variables(module);
        let is_aware = |instruction: Value| {
            matches!(Input::of(instruction), Some(Input::Index(..)))
                || Operation::of(instruction).is_some_and(|it| it.is_barrier() || it.is_for_warp())
                || instruction.operands().any(|it| indices.contains(&base_of(it)))
        };
        let is_aware = |it: &Value| it.instructions().into_iter().any(is_aware) || waits(*it);
        let callable = module.definitions().into_iter().filter(|it| Kernel::of(*it).is_none());
        Self { calls: CallGraph::new(module), aware: callable.filter(is_aware).collect(), foreign }
    }

    /// The reason why a kernel needs fibers, if it does, to follow "because".
    pub fn find(&self, kernel: Kernel) -> Option<String> {
        let function = kernel.function;
        let is_dynamic = |it: Value| {
            it.is(Op::Alloca)
                && (it.block() != function.entry() || it.operand(0).as_int() != Some(1))
        };
        let reason = match () {
            _ if function.has("optnone") => "it is not optimised",
            _ if function.has("sanitize_address") => "AddressSanitizer watches each thread",
            _ if waits(function) => "a loop in it waits for another thread",
            _ if function.instructions().into_iter().any(is_dynamic) => "it allocates on its stack",
            _ if lanes_meet_across_branches(function) => {
                "lanes on different sides of a branch meet in a warp primitive"
            }
            _ => return self.callee_in_the_way(function),
        };
        Some(reason.to_owned())
    }

    fn callee_in_the_way(&self, kernel: Value) -> Option<String> {
        let reached = self.calls.reach(kernel);
        if let Some(&callee) = reached.iter().find(|it| self.aware.contains(it)) {
            let how = match () {
                _ if self.calls.is_recursive(callee) => "is recursive",
                _ if reached.iter().any(|&it| self.calls.calls_pointer(it)) => {
                    "may be called through a pointer"
                }
                _ => "cannot be inlined",
            };
            let name = display_name(callee);
            return Some(format!("'{name}' depends on the thread that runs it, and {how}"));
        }
        let is_foreign = |it: &&Value| it.is_declaration() && self.foreign.contains(&it.name());
        let foreign = reached.iter().find(is_foreign)?;
        let can_be_called_back = self.aware.iter().any(|function| !function.is_local());
        let name = display_name(*foreign);
        can_be_called_back.then(|| format!("it calls '{name}', whose code it cannot see"))
    }
}

fn waits(function: Value) -> bool {
    let cfg = Cfg::new(function);
    cfg.loops.iter().any(|the_loop| wait_in(&cfg, the_loop).is_some())
}

/// Since Volta, a shuffle in one arm of an `if` can pair with one in the other. A vector runs the
/// arms in turn.
fn lanes_meet_across_branches(function: Value) -> bool {
    let cfg = Cfg::new(function);
    let has_mask =
        |it: &Value| matches!(Operation::of(*it), Some(Operation::Shuffle | Operation::Ballot));
    let sites: Vec<_> = cfg.all_instructions().filter(has_mask).collect();
    if sites.len() < 2 {
        return false;
    }
    let given = |value| Input::of(value).map(|input| shape_in_vector(input, true));
    let shapes = Shapes::new(&cfg, Group::Lanes(WARP_SIZE), given);
    let overlap = |a: Value, b: Value| match a.as_int().zip(b.as_int()) {
        Some((a, b)) => a & b != 0,
        None => a == b && shapes.is_uniform(a),
    };
    let position = |site: Value| cfg.position(site.block()).expect("it is reached");
    let ahead = |at| cfg.reach(at, |from, to| to > from);
    sites.iter().any(|&site| {
        let ours = ahead(position(site));
        let theirs: HashSet<_> = shapes.lockstep.parked(position(site)).flat_map(ahead).collect();
        sites.iter().any(|&other| {
            theirs.contains(&position(other))
                && !ours.contains(&position(other))
                && other.callee() == site.callee()
                && overlap(site.operand(0), other.operand(0))
        })
    })
}
