//! The form of a kernel that runs one thread, and that can express everything.
//!
//! The code stays as it was written. The index variables become thread-local, which is also where
//! a debugger finds them, and each placeholder becomes a call to one of the runtime's services. If
//! that has to wait, the runtime switches to the stack of another thread of the block.

use std::mem::offset_of;

use foldhash::{HashMap, HashSet};
use gantry_abi::kernel::{Frame, Services, Site};

use crate::analysis::{CallGraph, Cfg, Wait, polls, wait_in};
use crate::builtins::{Index, Input, Operation};
use crate::edit::predecessors;
use crate::kernel::{Kernel, display_name};
use crate::llvm::{Builder, Debug, Linkage, Module, Value, Visibility};

const FRAME: &str = "__gantry_frame";

/// A module's thread-local variables, and the functions that call the runtime.
pub(crate) struct Fibers {
    module: Module,
    indices: [Value; 4],
    /// By the offset of the service.
    callers: HashMap<usize, Value>,
}

/// The address of the running worker's pointer to its frame.
pub(crate) fn frame_pointer(builder: &Builder) -> Value {
    let variable = builder.module.variable(FRAME).unwrap_or_else(|| {
        share_between_files(builder.module.add_variable(FRAME, builder.context.ptr().zero()))
    });
    builder.intrinsic("threadlocal.address", &[variable])
}

fn share_between_files(variable: Value) -> Value {
    variable.set_thread_local(true);
    variable.set_read_only(false);
    variable.set_externally_initialized(false);
    variable.set_linkage(Linkage::Weak);
    variable.set_visibility(Visibility::Hidden);
    variable
}

impl Fibers {
    /// Replaces every placeholder that is left in the module.
    pub fn lower(module: Module) -> Self {
        let zero = module.context().int(32).array(3).zero();
        let indices = Index::ALL.map(Index::variable).map(|name| {
            let variable = module.variable(name).filter(|it| !it.is_declaration());
            share_between_files(variable.unwrap_or_else(|| module.add_variable(name, zero)))
        });
        let mut fibers = Self { module, indices, callers: HashMap::default() };
        let polling = CallGraph::new(module).containing(polls);
        for function in module.definitions() {
            // It will read memory that it did not.
            function.remove("memory");
            fibers.lower_function(function, &polling);
        }
        fibers
    }

    fn lower_function(&mut self, function: Value, polling: &HashSet<Value>) {
        let cfg = Cfg::new(function);
        let mut order = HashMap::default();
        order.extend(cfg.all_instructions().zip(0u32..));

        let waits: Vec<_> = cfg.loops.iter().map(|the_loop| wait_in(&cfg, the_loop)).collect();
        for (the_loop, wait) in cfg.loops.iter().zip(waits) {
            let (header, body) =
                (cfg.blocks[the_loop.start], || cfg.instructions(the_loop.clone()));
            // Only optimised code shows whether a loop waits. A needless pause does no harm.
            let may_poll =
                |it: Value| polls(it) || it.callee().is_some_and(|it| polling.contains(&it));
            if function.text(crate::loops::MARK).is_none() && body().any(may_poll) {
                let flags = match wait {
                    Some(Wait::ForBlock) => Site::WAITS | Site::WATCHES_BLOCK,
                    Some(Wait::ForAnyone) => Site::WAITS,
                    None => 0,
                };
                let is_retry = Builder::at_start(header).phi(self.module.context().int(32));
                for from in predecessors(header) {
                    let is_inside = cfg.position(from).is_some_and(|at| the_loop.contains(&at));
                    is_retry.add_incoming(self.module.context().i32(is_inside), from);
                }
                self.call(header.start(), offset_of!(Services, pause), (0, flags), &[is_retry]);
            }
            // Lanes that are done with one round must not overtake those that are not.
            if body().any(|it| Operation::of(it) == Some(Operation::ActiveMask)) {
                let last = order[&cfg.blocks[the_loop.end - 1].terminator()];
                self.call(header.start(), Operation::ActiveMask.service(), (last, 0), &[]);
            }
        }

        for instruction in function.instructions() {
            if let Some(input) = Input::of(instruction) {
                instruction.replace(self.read(&Builder::before(instruction), input));
            } else if let Some(operation) = Operation::of(instruction) {
                let site = (order.get(&instruction).copied().unwrap_or(0), 0);
                let arguments = instruction.arguments();
                instruction.replace(self.call(instruction, operation.service(), site, &arguments));
            }
        }
    }

    fn index(&self, builder: &Builder, index: Index, axis: usize) -> Value {
        let variable = builder.intrinsic("threadlocal.address", &[self.indices[index as usize]]);
        builder.offset(variable, 4 * axis as i64)
    }

    fn read(&self, builder: &Builder, input: Input) -> Value {
        let ty = input.ty(self.module);
        match input {
            Input::Index(index, axis) => builder.load(ty, self.index(builder, index, axis)),
            Input::DynamicShared => {
                let frame = builder.load(ty, frame_pointer(builder));
                builder.load_at(ty, frame, offset_of!(Frame, shared))
            }
        }
    }

    /// Calls a service in front of `at`, from a site with this order and these flags.
    fn call(&mut self, at: Value, service: usize, site: (u32, u32), operands: &[Value]) -> Value {
        let (context, function) = (self.module.context(), at.block().function());
        let place = at.source().unwrap_or_else(|| format!("'{}'", display_name(function)));
        let place = self.module.add_constant(context.string(&place));
        let site = context.record(&[place, context.i32(site.0), context.i32(site.1)]);
        let mut arguments = [&[self.module.add_constant(site)], operands].concat();
        arguments.resize(4, context.i32(0));
        let caller = self.caller(service);
        Builder::before(at).call(caller, &arguments)
    }

    /// A function that calls a service, and puts the thread's index back after others have run.
    fn caller(&mut self, service: usize) -> Value {
        if let Some(&caller) = self.callers.get(&service) {
            return caller;
        }
        let context = self.module.context();
        let (ptr, int) = (context.ptr(), context.int(32));
        let caller =
            self.module.add_function("gantry.service", int.function(&[ptr, int, int, int]));
        caller.internalize();
        caller.add("nounwind");
        caller.set_number("uwtable", 2);

        let builder = Builder::at_end(caller.add_block());
        let places = [0, 1, 2].map(|axis| self.index(&builder, Index::Thread, axis));
        let saved = places.map(|place| builder.load(int, place));
        let frame = builder.load(ptr, frame_pointer(&builder));
        let services = builder.load_at(ptr, frame, offset_of!(Frame, services));
        let result = builder.call_as(
            int.function(&[ptr, ptr, int, int, int]),
            builder.load_at(ptr, services, service),
            &[vec![frame], caller.parameters()].concat(),
        );
        for (value, place) in saved.into_iter().zip(places) {
            builder.store(value, place);
        }
        builder.ret(Some(result));
        self.callers.insert(service, caller);
        caller
    }

    /// Makes the kernel's [`gantry_abi::kernel::ThreadFunction`]. `prologue` runs before the kernel.
    pub fn thread_function(
        &self,
        kernel: Kernel,
        debug: &mut Debug,
        prologue: impl FnOnce(&Builder),
    ) -> Value {
        let context = self.module.context();
        let (ptr, int) = (context.ptr(), context.int(32));
        let name = format!("{}.thread", kernel.function.name());
        let function =
            self.module.add_function(&name, context.void().function(&[ptr, int, int, int]));
        function.internalize();
        function.compile_like(kernel.function);
        function.remove("sanitize_address");

        let builder = Builder::at_end(function.add_block());
        builder.locate(debug.describe(function, kernel.function));
        let frame = function.parameter(0);
        builder.store(frame, frame_pointer(&builder));
        for (index, axis) in Index::ALL.into_iter().flat_map(|it| [(it, 0), (it, 1), (it, 2)]) {
            let value = match index.frame_offset(axis) {
                Some(offset) => builder.load_at(int, frame, offset),
                None => function.parameter(1 + axis as u32),
            };
            builder.store(value, self.index(&builder, index, axis));
        }
        prologue(&builder);
        builder.call(kernel.function, &[builder.load_at(ptr, frame, offset_of!(Frame, arguments))]);
        builder.ret(None);
        function
    }
}
