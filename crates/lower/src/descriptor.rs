//! The [`abi::Kernel`] that tells the runtime about a kernel.

use gantry_abi::kernel as abi;

use crate::analysis::{CallGraph, polls};
use crate::builtins::Operation;
use crate::kernel::Kernel;
use crate::llvm::{Op, Value};
use crate::loops::Loops;

/// What a kernel takes of a device, with all that it calls.
pub(crate) struct Needs {
    /// Its static shared variables.
    pub shared: Vec<Value>,
    shared_size: u64,
    local_size: u64,
    waits: bool,
}

impl Needs {
    pub fn of(kernel: Kernel, calls: &CallGraph) -> Self {
        let module = kernel.function.module();
        let mut needs = Self { shared: Vec::new(), shared_size: 0, local_size: 0, waits: false };
        for instruction in calls.reach(kernel.function).into_iter().flat_map(Value::instructions) {
            if instruction.is(Op::Alloca) {
                needs.local_size += module.size_of(instruction.allocated_type());
            } else if instruction.intrinsic().as_deref() == Some("threadlocal.address")
                && !needs.shared.contains(&instruction.operand(0))
            {
                needs.shared.push(instruction.operand(0));
                needs.shared_size += module.size_of(instruction.operand(0).value_type());
            }
            needs.waits |=
                polls(instruction) || Operation::of(instruction) == Some(Operation::GridBarrier);
        }
        needs
    }
}

/// Gives the kernel's name to its descriptor.
pub(crate) fn define(kernel: Kernel, needs: &Needs, thread: Value, loops: Option<&Loops>) {
    let (module, context) = (kernel.function.module(), kernel.function.context());
    let parameters = kernel.parameters();
    let words = parameters.iter().flat_map(|it| [it.offset, it.size, it.flags]);
    let words: Vec<_> = words.map(|word| context.i32(word)).collect();
    let block =
        |level: usize| loops.and_then(|it| it.functions[level]).unwrap_or(context.ptr().zero());
    let fields = [
        context.i32(abi::MAGIC),
        context.i32(abi::VERSION),
        module.add_constant(context.string(&kernel.display_name())),
        module.add_constant(context.int(32).array_of(&words)),
        context.i32(parameters.len() as u32),
        context.i32(kernel.arguments_size()),
        context.i32(u32::try_from(needs.shared_size).unwrap_or(u32::MAX)),
        context.i32(kernel.max_threads()),
        context.i64(needs.local_size),
        context.i64(loops.map_or(0, |loops| loops.context_size)),
        context.i32(loops.map_or(1, |loops| loops.row_multiple)),
        context.i32(if needs.waits { abi::Kernel::WAITS } else { 0 }),
        thread,
        context.ptr().array_of(&[0, 1, 2].map(block)),
    ];
    let descriptor = module.add_variable("", context.record(&fields));
    debug_assert_eq!(module.size_of(descriptor.value_type()), size_of::<abi::Kernel>() as u64);
    descriptor.set_read_only(true);
    descriptor.take_place_of(kernel.function);
    kernel.function.set_name(&format!("{}.unpack", descriptor.name()));
    kernel.function.internalize();
}
