//! Copying a region's blocks into its function.
//!
//! Values go from block to block through variables, of which LLVM then makes phis. Those are not
//! the kernel's own, since a region can start in the middle of a loop.

use foldhash::HashMap;

use super::{Cutter, Kept, Parameter, Region, UNCONTENDED};
use crate::builtins::{Input, is_shared};
use crate::llvm::{Block, Builder, Op, Predicate, Type, Value};
use crate::loops::carry::Carry;

/// Gives the function of the region with this `number` its body: the kernel's `blocks`.
pub(super) fn fill(cutter: &mut Cutter, number: usize, region: &Region, blocks: &[usize]) {
    let Region { function, parameters, targets, is_total, .. } = region;
    let has_targets = !targets.is_empty();
    let are_targets_total = targets.iter().all(|&it| cutter.is_total[it]);
    let copier = Copier {
        builder: Builder::at_end(function.add_block()),
        parameters: parameters.iter().copied().zip(function.parameters()).collect(),
        copies: blocks.iter().map(|&at| (at, function.add_block())).collect(),
        end: function.add_block(),
        variables: HashMap::default(),
        local: HashMap::default(),
        has_targets,
        tracks_places: has_targets && !(*is_total && are_targets_total),
        region: number,
        cutter,
    };
    copier.copy(blocks);
}

struct Copier<'a, 'b> {
    cutter: &'a mut Cutter<'b>,
    region: usize,
    builder: Builder,
    parameters: HashMap<Parameter, Value>,
    copies: HashMap<usize, Block>,
    end: Block,
    /// By value, and whether the variable is for a phi's next value.
    variables: HashMap<(Value, bool), Value>,
    /// The copies of values in the block at hand.
    local: HashMap<Value, Value>,
    has_targets: bool,
    tracks_places: bool,
}

impl Copier<'_, '_> {
    /// The place of a thread that has returned.
    const DONE: usize = 0;

    fn copy(mut self, blocks: &[usize]) {
        if !self.cutter.is_total[self.region] {
            let (place, is_here) = (self.place(), self.builder.new_block());
            let place = self.builder.load(self.builder.context.int(32), place);
            let here = self.builder.context.i32(self.region as u32);
            self.builder.branch(
                self.builder.compare(Predicate::Eq, place, here),
                is_here,
                self.end,
            );
            self.builder.go_to(is_here);
        }
        let carried = self.cutter.carried;
        for &value in self.region.checked_sub(1).map_or(&[][..], |cut| &carried.live[cut]) {
            let restored = self.restore(value);
            self.set(value, false, restored);
        }
        self.builder.jump(self.copies[&self.cutter.starts[self.region]]);
        blocks.iter().for_each(|&at| self.copy_block(at));
        self.builder.go_to(self.end);
        self.builder.ret(None);
    }

    fn restore(&mut self, value: Value) -> Value {
        if let Some(&restored) = self.local.get(&value) {
            return restored;
        }
        let restored = match self.cutter.carried.how[&value] {
            Carry::Once => self.kept(value),
            Carry::PerThread => {
                let address = self.element(value, value.ty(), 1);
                match value.ty().is_int(1) {
                    true => self
                        .builder
                        .is_not_zero(self.builder.load(self.builder.context.int(8), address)),
                    false => self.builder.load(value.ty(), address),
                }
            }
            Carry::Again => {
                let operands = value.inputs().into_iter().filter_map(Value::as_instruction);
                operands.for_each(|operand| _ = self.restore(operand));
                self.copy_instruction(value)
            }
        };
        self.local.insert(value, restored);
        restored
    }

    fn kept(&self, value: Value) -> Value {
        let mut kept = self.cutter.kept.iter();
        let index = kept.position(|kept| (kept.region, kept.value) == (self.region, value));
        self.parameters[&Parameter::Kept(index.expect("it is live at the cut"))]
    }

    /// The address of this thread's element of an array in the context.
    fn element(&mut self, key: Value, ty: Type, alignment: u32) -> Value {
        /// Also sets arrays apart, which would else all fall in the same sets of the cache.
        const LINE: u64 = 64;
        let Cutter { arrays, context_size, slots, .. } = &mut *self.cutter;
        let size = self.builder.module.size_of(ty).next_multiple_of(alignment.into());
        let offset = *arrays.entry(key).or_insert_with(|| {
            let offset = context_size.next_multiple_of(LINE.max(alignment.into()));
            *context_size = offset + size * *slots + LINE;
            offset
        });
        let array = self.builder.offset(self.parameters[&Parameter::Context], offset as i64);
        let element = self.builder.context.int(8).array(size);
        self.builder.gep(element, array, &[self.parameters[&Parameter::Slot]])
    }

    fn place(&mut self) -> Value {
        self.element(self.cutter.kernel, self.builder.context.int(32), 1)
    }

    fn variable(&mut self, value: Value, is_next: bool) -> Value {
        *self.variables.entry((value, is_next)).or_insert_with(|| self.builder.local(value.ty()))
    }

    fn set(&mut self, value: Value, is_next: bool, copy: Value) {
        let variable = self.variable(value, is_next);
        self.builder.store(copy, variable);
    }

    fn get(&mut self, value: Value) -> Value {
        if value == self.cutter.kernel.parameter(0) {
            return self.parameters[&Parameter::Arguments];
        } else if value.as_instruction().is_none() {
            return value;
        }
        self.local.get(&value).copied().unwrap_or_else(|| {
            let variable = self.variable(value, false);
            self.builder.get(variable)
        })
    }

    fn copy_block(&mut self, at: usize) {
        let block = self.cutter.cfg.blocks[at];
        self.builder.go_to(self.copies[&at]);
        self.local.clear();
        let barrier = self.region.checked_sub(1).and_then(|cut| self.cutter.cuts[cut].barrier);
        for instruction in block.instructions() {
            self.builder.locate(instruction.location());
            let copy = match instruction.op() {
                _ if instruction == block.terminator() => break,
                _ if is_hint(instruction) => continue,
                _ if barrier == Some(instruction) && instruction.is_void() => continue,
                _ if barrier == Some(instruction) => self.kept(instruction),
                Some(Op::Phi) => {
                    let next = self.variable(instruction, true);
                    self.builder.get(next)
                }
                _ => self.copy_instruction(instruction),
            };
            self.define(instruction, copy);
        }
        self.leave(at);
    }

    fn copy_instruction(&mut self, instruction: Value) -> Value {
        if let Some(input) = Input::of(instruction) {
            return self.parameters[&Parameter::Input(input)];
        } else if instruction.is(Op::Alloca) {
            return self.element(
                instruction,
                instruction.allocated_type(),
                instruction.alignment(),
            );
        }
        let operands: Vec<_> = instruction.operands().map(|operand| self.get(operand)).collect();
        let copy = self.builder.copy(instruction, &operands);
        if matches!(instruction.op(), Some(Op::AtomicRmw | Op::CmpXchg))
            && is_shared(instruction.operand(0))
        {
            copy.set_metadata(UNCONTENDED, Some(self.builder.context.node(None, &[])));
        }
        copy
    }

    fn define(&mut self, value: Value, copy: Value) {
        if value.is_void() {
            return;
        }
        self.local.insert(value, copy);
        self.set(value, false, copy);
        if self.has_targets && self.cutter.stored.contains(&value) {
            let address = self.element(value, value.ty(), 1);
            let byte = self.builder.context.int(8);
            let is_bool = value.ty().is_int(1);
            self.builder.store(
                if is_bool { self.builder.resize(copy, byte, false) } else { copy },
                address,
            );
        }
    }

    fn leave(&mut self, at: usize) {
        let cfg = self.cutter.cfg;
        let terminator = cfg.blocks[at].terminator();
        match cfg.successors[at][..] {
            [] if terminator.is(Op::Ret) => self.stop_before(Self::DONE),
            [] => self.builder.unreachable(),
            [only] => self.go(at, only),
            _ => {
                let edges = [(); 2].map(|()| self.builder.new_block());
                let condition = self.get(terminator.condition());
                self.builder.branch(condition, edges[0], edges[1]);
                for (edge, &to) in edges.into_iter().zip(&cfg.successors[at]) {
                    self.builder.go_to(edge);
                    self.go(at, to);
                }
            }
        }
    }

    fn go(&mut self, from: usize, to: usize) {
        let blocks = &self.cutter.cfg.blocks;
        if let Some(region) = self.cutter.starts.iter().position(|&start| start == to) {
            self.keep_for(region);
            let reached = self.parameters[&Parameter::Reached(region)];
            self.builder.store(self.builder.context.bool(true), reached);
            return self.stop_before(region);
        }
        for phi in blocks[to].phis() {
            let value = self.get(phi.incoming_from(blocks[from]));
            self.set(phi, true, value);
        }
        self.builder.jump(self.copies[&to]);
    }

    fn keep_for(&mut self, region: usize) {
        for index in 0..self.cutter.kept.len() {
            let Kept { value, is_count, region: owner, .. } = self.cutter.kept[index];
            if owner != region {
                continue;
            }
            let variable = self.parameters[&Parameter::Keep(index)];
            if is_count {
                let predicate = self.get(value.operand(0));
                let one =
                    self.builder.resize(self.builder.is_not_zero(predicate), value.ty(), false);
                let addition = self.builder.atomic_add(variable, one);
                addition.set_metadata(UNCONTENDED, Some(self.builder.context.node(None, &[])));
            } else {
                let value = self.get(value);
                self.builder.store(value, variable);
            }
        }
    }

    fn stop_before(&mut self, region: usize) {
        let stays = region == self.region && region != Self::DONE && !self.cutter.is_total[region];
        if self.tracks_places && !stays {
            let place = self.place();
            self.builder.store(self.builder.context.i32(region as u32), place);
        }
        self.builder.jump(self.end);
    }
}

/// Whether an instruction only tells the optimiser something about one thread.
fn is_hint(instruction: Value) -> bool {
    let hints = ["lifetime.", "invariant.", "assume", "experimental.noalias", "dbg.", "fake.use"];
    let name = instruction.intrinsic().filter(|_| instruction.users().is_empty());
    name.is_some_and(|name| hints.iter().any(|hint| name.starts_with(hint)))
}
