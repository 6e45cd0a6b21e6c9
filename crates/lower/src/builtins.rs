//! The placeholders for what CUDA has and C++ has not.
//!
//! The headers declare those of [`Operation`], and define the four index variables. Uses of those
//! variables and of dynamic shared memory become the pure functions of [`Input`], so that LLVM's
//! passes treat them as the constants that they are.

use std::mem::offset_of;

use gantry_abi::kernel::{Frame, MAX_THREADS, Services};

use crate::edit::localize;
use crate::llvm::{Builder, Module, Op, Type, Value};

/// Something that a thread does with others, or asks of the runtime.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Operation {
    Barrier,
    CountingBarrier,
    Shuffle,
    Ballot,
    ActiveMask,
    GridBarrier,
    Fail,
}

impl Operation {
    const NAMES: [(Self, &str); 7] = [
        (Self::Barrier, "__gantry_barrier"),
        (Self::CountingBarrier, "__gantry_barrier_count"),
        (Self::Shuffle, "__gantry_shuffle"),
        (Self::Ballot, "__gantry_ballot"),
        (Self::ActiveMask, "__gantry_active_mask"),
        (Self::GridBarrier, "__gantry_grid_barrier"),
        (Self::Fail, "__gantry_fail"),
    ];

    pub fn named(name: &str) -> Option<Self> {
        Self::NAMES.iter().find(|it| it.1 == name).map(|it| it.0)
    }

    /// The operation that an instruction calls.
    pub fn of(instruction: Value) -> Option<Self> {
        Self::named(&instruction.callee()?.name())
    }

    pub fn is_barrier(self) -> bool {
        matches!(self, Self::Barrier | Self::CountingBarrier)
    }

    pub fn is_for_warp(self) -> bool {
        matches!(self, Self::Shuffle | Self::Ballot | Self::ActiveMask)
    }

    /// The offset of the service that does it.
    pub fn service(self) -> usize {
        match self {
            Self::Barrier | Self::CountingBarrier => offset_of!(Services, barrier),
            Self::Shuffle => offset_of!(Services, shuffle),
            Self::Ballot => offset_of!(Services, ballot),
            Self::ActiveMask => offset_of!(Services, active_mask),
            Self::GridBarrier => offset_of!(Services, grid_barrier),
            Self::Fail => offset_of!(Services, fail),
        }
    }

    /// Adds a call that ends the launch with one of [`gantry_abi::kernel::fault`].
    pub fn fail(builder: &Builder, fault: u32) {
        let context = builder.context;
        let signature = context.void().function(&[context.int(32)]);
        let function = builder.module.declare("__gantry_fail", signature);
        ["noreturn", "nounwind", "cold"].into_iter().for_each(|it| function.add(it));
        builder.call(function, &[context.i32(fault)]);
    }
}

/// One of the built-in variables that have an x, a y and a z.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Index {
    Thread,
    Block,
    BlockSize,
    GridSize,
}

impl Index {
    pub const ALL: [Self; 4] = [Self::Thread, Self::Block, Self::BlockSize, Self::GridSize];

    pub fn variable(self) -> &'static str {
        ["threadIdx", "blockIdx", "blockDim", "gridDim"][self as usize]
    }

    /// The variables that a module has.
    pub fn variables(module: Module) -> Vec<Value> {
        Self::ALL.iter().filter_map(|it| module.variable(it.variable())).collect()
    }

    /// Where in the frame one axis is. A thread's own index is not there.
    pub fn frame_offset(self, axis: usize) -> Option<usize> {
        let start = match self {
            Self::Thread => return None,
            Self::Block => offset_of!(Frame, block_index),
            Self::BlockSize => offset_of!(Frame, block_size),
            Self::GridSize => offset_of!(Frame, grid_size),
        };
        Some(start + 4 * axis)
    }

    /// Tells LLVM what values a load or call of this index can give.
    pub fn bound(self, value: Value) {
        let (least, end) = match self {
            Self::Thread => (0, MAX_THREADS),
            Self::Block => (0, i32::MAX as u32),
            Self::BlockSize => (1, MAX_THREADS + 1),
            Self::GridSize => (1, 1 << 31),
        };
        let context = value.context();
        let range = context.node(None, &[context.i32(least), context.i32(end)]);
        value.set_metadata("range", Some(range));
    }
}

/// A value that is fixed for the life of a thread.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(crate) enum Input {
    Index(Index, usize),
    DynamicShared,
}

impl Input {
    const PREFIX: &str = "gantry.input.";
    pub const X: Self = Self::Index(Index::Thread, 0);

    pub fn all() -> impl Iterator<Item = Self> {
        let axes = |index| (0..3).map(move |axis| Self::Index(index, axis));
        Index::ALL.into_iter().flat_map(axes).chain([Self::DynamicShared])
    }

    fn name(self) -> String {
        match self {
            Self::Index(index, axis) => format!("{}{}.{axis}", Self::PREFIX, index.variable()),
            Self::DynamicShared => format!("{}shared", Self::PREFIX),
        }
    }

    /// The input that an instruction reads.
    pub fn of(instruction: Value) -> Option<Self> {
        let name = instruction.callee()?.name();
        name.starts_with(Self::PREFIX).then(|| Self::all().find(|it| it.name() == name))?
    }

    pub fn ty(self, module: Module) -> Type {
        match self {
            Self::Index(..) => module.context().int(32),
            Self::DynamicShared => module.context().ptr(),
        }
    }

    pub fn read(self, builder: &Builder) -> Value {
        let function = builder.module.declare(&self.name(), self.ty(builder.module).function(&[]));
        for attribute in ["memory", "nounwind", "willreturn", "speculatable", "nosync"] {
            function.add(attribute);
        }
        let value = builder.call(function, &[]);
        if let Self::Index(index, _) = self {
            index.bound(value);
        }
        value
    }
}

/// Makes each optimised function use its own copy of the index variables, filled from [`Input`]s.
/// The copies dissolve, and with them the ways in which code can take a variable's address.
pub(crate) fn read_indices_as_inputs(module: Module) {
    for index in Index::ALL {
        let Some(variable) = module.variable(index.variable()) else { continue };
        localize(variable, |builder| {
            if builder.block().function().has("optnone") {
                return None;
            }
            let copy = builder.local(variable.value_type());
            for axis in 0..3 {
                let value = Input::Index(index, axis).read(builder);
                builder.store(value, builder.offset(copy, 4 * axis as i64));
            }
            Some(copy)
        });
    }
}

/// What a pointer was derived from by offsets alone.
pub(crate) fn base_of(mut pointer: Value) -> Value {
    while pointer.is(Op::Gep) {
        pointer = pointer.operand(0);
    }
    pointer
}

/// Whether a pointer surely points into shared memory, which one OS thread has to itself.
pub(crate) fn is_shared(pointer: Value) -> bool {
    let (mut seen, mut pending) = (Vec::new(), vec![pointer]);
    while let Some(base) = pending.pop().map(base_of) {
        if seen.contains(&base) {
            continue;
        }
        seen.push(base);
        match base.op() {
            Some(Op::Phi) => pending.extend(base.operands()),
            Some(Op::Select) => pending.extend(base.operands().skip(1)),
            _ if Input::of(base) == Some(Input::DynamicShared) => {}
            _ if base.intrinsic().as_deref() == Some("threadlocal.address") => {}
            _ => return false,
        }
    }
    true
}
