//! Regions as functions. Each runs one thread from a cut, or the start, to the next cut or the end.
//!
//! As a rule a cut is *total*: the whole block stops there, or none of it. After an early `return`
//! or in a loop that some leave sooner, it is not, and each thread has a word that says where it is.

mod copy;

use foldhash::{HashMap, HashSet};
use gantry_abi::kernel::WARP_SIZE;

use super::carry::{Carried, Carry};
use super::cuts::{self, Cut};
use crate::analysis::Cfg;
use crate::builtins::Input;
use crate::kernel::Kernel;
use crate::llvm::{Type, Value};

/// Metadata on an atomic operation that only this OS thread can see.
pub(super) const UNCONTENDED: &str = "gantry.uncontended";

/// What a region function takes. Regions are numbered from 0, the kernel's start.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Parameter {
    Arguments,
    Context,
    /// The thread's index in the context's arrays.
    Slot,
    Input(Input),
    /// The value that one of [`Regions::kept`] had when the region began.
    Kept(usize),
    /// Where to write its next value.
    Keep(usize),
    /// Where to say that a thread has stopped before this region.
    Reached(usize),
}

/// A variable of the block function, for a value that all threads have at a cut.
pub(super) struct Kept {
    pub ty: Type,
    /// Whether threads add to it: it is the result of `__syncthreads_count`.
    pub is_count: bool,
    region: usize,
    value: Value,
}

pub(super) struct Region {
    pub function: Value,
    pub parameters: Vec<Parameter>,
    /// The regions before which its threads can stop.
    pub targets: Vec<usize>,
    pub follows_barrier: bool,
    pub is_total: bool,
}

pub(super) struct Regions {
    /// Those that follow no barrier come first, in the order of the code.
    pub all: Vec<Region>,
    pub kept: Vec<Kept>,
    pub context_size: u64,
}

impl Regions {
    pub fn cut(kernel: Kernel) -> Self {
        let cuts = cuts::make(kernel.function);
        let cfg = Cfg::new(kernel.function);
        let shapes = cuts::shapes_in_block(&cfg);
        let carried = Carried::new(&cfg, &cuts, &shapes);
        let position = |cut: &Cut| cfg.position(cut.block).expect("it is reached");
        let starts: Vec<_> = [0].into_iter().chain(cuts.iter().map(position)).collect();
        let mut cutter = Cutter {
            is_total: starts.iter().map(|&at| shapes.lockstep.is_full(at)).collect(),
            kept: kept(&cuts, &carried),
            // With no cut, a thread is done before the next vector starts.
            slots: if cuts.is_empty() { WARP_SIZE } else { kernel.max_threads() }.into(),
            arrays: HashMap::default(),
            context_size: 0,
            stored: carried.live.iter().flatten().copied().collect(),
            kernel: kernel.function,
            cfg: &cfg,
            cuts: &cuts,
            carried: &carried,
            starts: &starts,
        };
        cutter.stored.retain(|value| carried.how[value] == Carry::PerThread);
        let all = (0..starts.len()).map(|region| cutter.region(region)).collect();
        Self { all, kept: cutter.kept, context_size: cutter.context_size }
    }

    pub fn delete(self) {
        self.all.into_iter().for_each(|region| region.function.delete_function());
    }
}

fn kept(cuts: &[Cut], carried: &Carried) -> Vec<Kept> {
    let mut kept = Vec::new();
    for (region, (cut, live)) in (1..).zip(cuts.iter().zip(&carried.live)) {
        let count = cut.barrier.filter(|barrier| !barrier.is_void());
        let once = live.iter().copied().filter(|value| carried.how[value] == Carry::Once);
        let keep =
            |value: Value| Kept { ty: value.ty(), is_count: count == Some(value), region, value };
        kept.extend(once.chain(count).map(keep));
    }
    kept
}

/// What the regions of one kernel have in common.
struct Cutter<'a> {
    kernel: Value,
    cfg: &'a Cfg,
    cuts: &'a [Cut],
    carried: &'a Carried,
    /// The position of each region's first block.
    starts: &'a [usize],
    is_total: Vec<bool>,
    kept: Vec<Kept>,
    /// The values that have an array in the context.
    stored: HashSet<Value>,
    /// The length of those arrays.
    slots: u64,
    /// The offset of each array, by its value or variable. The threads' places are the kernel's.
    arrays: HashMap<Value, u64>,
    context_size: u64,
}

impl Cutter<'_> {
    fn region(&mut self, region: usize) -> Region {
        let (cfg, starts) = (self.cfg, self.starts);
        let blocks = cfg.reach(starts[region], |_, to| !starts.contains(&to));
        let leads_to = |at: &usize| blocks.iter().any(|&from| cfg.successors[from].contains(at));
        let targets: Vec<_> = (1..starts.len()).filter(|&it| leads_to(&starts[it])).collect();

        let mut parameters = vec![Parameter::Arguments, Parameter::Context, Parameter::Slot];
        parameters.extend(Input::all().map(Parameter::Input));
        parameters.extend(targets.iter().copied().map(Parameter::Reached));
        for (index, kept) in self.kept.iter().enumerate() {
            parameters.extend((kept.region == region).then_some(Parameter::Kept(index)));
            parameters.extend(targets.contains(&kept.region).then_some(Parameter::Keep(index)));
        }
        let (module, context) = (self.kernel.module(), self.kernel.context());
        let type_of = |parameter: &Parameter| match *parameter {
            Parameter::Slot => context.int(64),
            Parameter::Input(input) => input.ty(module),
            Parameter::Kept(index) => self.kept[index].ty,
            _ => context.ptr(),
        };
        let signature =
            context.void().function(&parameters.iter().map(type_of).collect::<Vec<_>>());
        let function = module.add_function("gantry.region", signature);
        function.compile_like(self.kernel);

        let is_total = self.is_total[region];
        let follows_barrier = region > 0 && self.cuts[region - 1].barrier.is_some();
        let made = Region { function, parameters, targets, follows_barrier, is_total };
        copy::fill(self, region, &made, &blocks);
        made
    }
}
