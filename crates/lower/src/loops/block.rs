//! The block function: a loop over blocks, in which it goes from region to region.

mod rows;

use std::mem::offset_of;

use foldhash::HashMap;
use gantry_abi::kernel::{BUFFER_ALIGNMENT, Frame, Level, fault};

use self::rows::{count, reads_row};
use super::regions::{Parameter, Region, Regions};
use super::{MARK, Version};
use crate::builtins::{Index, Input, Operation};
use crate::fibers::frame_pointer;
use crate::kernel::Kernel;
use crate::llvm::{Block, Builder, Debug, Metadata, Predicate, Value};
use crate::prepare::describe_arguments;

/// In registers, each variable that passes between regions may need a phi at the start of each.
/// With more than this many, they stay in memory.
const MOST_PHIS: usize = 4096;

/// Makes a [`gantry_abi::kernel::BlockFunction`].
pub(super) fn build(
    kernel: Kernel,
    regions: &Regions,
    version: Version,
    by_warps: bool,
    debug: &mut Debug,
) -> Value {
    let function = declare(kernel, version);
    let builder = Builder::at_end(function.add_block());
    let root = debug.describe(function, kernel.function);
    builder.locate(root);
    let in_memory = regions.all.len() * (regions.all.len() + regions.kept.len()) > MOST_PHIS;
    let variable = |initial: Value| {
        let local = builder.local(initial.ty());
        // One volatile access keeps it out of registers.
        builder.store(initial, local).set_volatile(in_memory);
        local
    };
    let mut emitter = Emitter {
        values: fixed_values(&builder, function),
        kept: regions.kept.iter().map(|kept| variable(kept.ty.zero())).collect(),
        reached: regions.all.iter().map(|_| variable(builder.context.bool(false))).collect(),
        starts: regions.all.iter().map(|_| builder.new_block()).collect(),
        builder: &builder,
        lanes: version.lanes,
        regions,
        by_warps,
        is_flat: !regions.all.iter().any(reads_row),
        root,
    };

    let block_x = Parameter::Input(Input::Index(Index::Block, 0));
    let first = emitter.values[&block_x];
    let end = builder.add(first, function.parameter(3));
    count(&builder, first, end, 1, |x| {
        emitter.values.insert(block_x, x);
        let done = builder.new_block();
        builder.jump(emitter.starts[0]);
        for (index, region) in regions.all.iter().enumerate() {
            emitter.enter(index, region);
            emitter.run_threads(region);
            emitter.choose_next(region, done);
        }
        builder.go_to(done);
    });
    builder.ret(None);
    function
}

fn declare(kernel: Kernel, version: Version) -> Value {
    let (module, context) = (kernel.function.module(), kernel.function.context());
    let (suffix, processor) = match version.level {
        Level::Baseline => ("blocks", None),
        Level::Avx2 => ("avx", Some("x86-64-v3")),
        Level::Avx512 => ("avx_512", Some("x86-64-v4")),
    };
    let signature =
        context.void().function(&[context.ptr(), context.ptr(), context.ptr(), context.int(32)]);
    let function = module.add_function(&format!("{}.{suffix}", kernel.function.name()), signature);
    function.internalize();
    function.compile_like(kernel.function);
    function.set_text(MARK, "");
    function.set_text("min-legal-vector-width", "512");
    processor.into_iter().for_each(|processor| function.set_text("target-cpu", processor));
    describe_arguments(function, 1, kernel.arguments_size());
    function.add_to_parameter(2, "noalias", 0);
    function.add_to_parameter(2, "align", BUFFER_ALIGNMENT as u64);
    function
}

/// Reads what the frame holds.
fn fixed_values(builder: &Builder, function: Value) -> HashMap<Parameter, Value> {
    let frame = function.parameter(0);
    builder.store(frame, frame_pointer(builder));
    let read = |input: Input| {
        let ty = input.ty(builder.module);
        let value = match input {
            Input::DynamicShared => builder.load_at(ty, frame, offset_of!(Frame, shared)),
            Input::Index(index, axis) => {
                let value = builder.load_at(ty, frame, index.frame_offset(axis)?);
                index.bound(value);
                value
            }
        };
        Some((Parameter::Input(input), value))
    };
    let buffers = [(Parameter::Arguments, 1), (Parameter::Context, 2)];
    let buffers = buffers.map(|(role, index)| (role, function.parameter(index)));
    Input::all().filter_map(read).chain(buffers).collect()
}

struct Emitter<'a> {
    builder: &'a Builder,
    regions: &'a Regions,
    lanes: u32,
    by_warps: bool,
    /// Whether the kernel ignores `threadIdx.y` and `z`, and so is most likely launched without.
    is_flat: bool,
    root: Option<Metadata>,
    /// What each parameter of a region is at the place being written.
    values: HashMap<Parameter, Value>,
    /// The variables of [`Regions::kept`].
    kept: Vec<Value>,
    /// For each region, a variable that says whether threads wait before it.
    reached: Vec<Value>,
    starts: Vec<Block>,
}

impl Emitter<'_> {
    /// Starts a region, and gives it the variables that pass between regions.
    fn enter(&mut self, index: usize, region: &Region) {
        let (builder, context) = (self.builder, self.builder.context);
        builder.go_to(self.starts[index]);
        builder.store(context.bool(false), self.reached[index]);
        for &role in &region.parameters {
            let value = match role {
                Parameter::Reached(target) => self.reached[target],
                Parameter::Keep(kept) => self.kept[kept],
                Parameter::Kept(kept) => {
                    let value = builder.get(self.kept[kept]);
                    if self.regions.kept[kept].is_count {
                        builder.store(value.ty().zero(), self.kept[kept]);
                    }
                    value
                }
                _ => continue,
            };
            self.values.insert(role, value);
        }
    }

    /// Goes on to a region before which threads wait. One that follows a barrier must come last,
    /// and be the only one.
    fn choose_next(&self, region: &Region, done: Block) {
        let (builder, all) = (self.builder, &self.regions.all);
        // Threads may have been waiting at a barrier while others finished a loop.
        let is_alone = region.is_total || region.follows_barrier;
        let candidates: Vec<_> =
            if is_alone { region.targets.clone() } else { (1..all.len()).collect() };
        let (barriers, rounds): (Vec<_>, Vec<_>) =
            candidates.into_iter().partition(|&it| all[it].follows_barrier);
        let go_if_reached = |&target: &usize| {
            let otherwise = builder.new_block();
            builder.branch(builder.get(self.reached[target]), self.starts[target], otherwise);
            builder.go_to(otherwise);
        };
        rounds.iter().for_each(go_if_reached);
        if barriers.len() > 1 && barriers.iter().any(|&target| !all[target].is_total) {
            let (zero, one) = (builder.context.i32(0), builder.context.i32(1));
            let flag = |&target: &usize| {
                builder.resize(builder.get(self.reached[target]), one.ty(), false)
            };
            let reached = barriers.iter().map(flag).fold(zero, |sum, flag| builder.add(sum, flag));
            let (agreed, split) = (builder.new_block(), builder.new_block());
            builder.branch_likely(builder.compare(Predicate::Ule, reached, one), agreed, split);
            builder.go_to(split);
            Operation::fail(builder, fault::BARRIERS_DIFFER);
            builder.unreachable();
            builder.go_to(agreed);
        }
        barriers.iter().for_each(go_if_reached);
        builder.jump(done);
    }
}
