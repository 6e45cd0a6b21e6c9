//! The fast form of a kernel: one call runs whole blocks, as vectorised loops over their threads.
//!
//! A barrier says that every thread finishes what comes before it before any starts on what
//! follows. So the kernel is *cut* there into *regions*, and each region gets a loop of its own:
//!
//! ```text
//! part[t] = in[i];                          for t in 0..blockDim.x:  part[t] = in[i]
//! __syncthreads();                          s = blockDim.x / 2
//! for (s = blockDim.x / 2; s; s /= 2) {     while s:
//!   if (t < s) part[t] += part[t + s];        for t in 0..s:  part[t] += part[t + s]
//!   __syncthreads();                          s /= 2
//! }
//! ```
//!
//! | Step | Does |
//! |---|---|
//! | [`obstacles`] | Leaves to the fibers what loops cannot express |
//! | [`cuts`] | Chooses where to cut |
//! | [`carry`] | Decides how each value gets across a cut: `i` is computed anew, `s` kept once |
//! | [`regions`] | Copies each region into a function that runs it for one thread |
//! | [`bound`] | Finds a guard such as `t < s`, at which the loop can stop |
//! | [`interior`] | Finds a test by which a whole block can skip guards such as `i < n`, or most of it `t >= s` |
//! | [`ahead`] | Prefetches the data of later rounds and blocks |
//! | [`widen`] | Writes a region for a vector of threads, with a mask where they diverge |
//! | [`block`] | Puts the loops around that, and goes from region to region |

mod ahead;
mod block;
mod bound;
mod carry;
mod cuts;
mod interior;
mod known;
mod obstacles;
mod regions;
mod widen;

use foldhash::HashMap;
use gantry_abi::kernel::{Level, WARP_SIZE};
use gantry_diag::Result;

use self::obstacles::Obstacles;
use self::regions::Regions;
use crate::analysis::Shape;
use crate::builtins::{Index, Input, Operation, is_shared};
use crate::kernel::Kernel;
use crate::llvm::{Debug, Machine, Module, Op, Value};
use crate::{Options, Remark};

/// An attribute of the functions that are made here.
pub(crate) const MARK: &str = "gantry-loops";

/// Leaves two-way branches, and loops with one way in, one way round, and a phi for each value that
/// leaves.
const NORMAL_FORM: &str = "lower-switch,fix-irreducible,loop-simplify,lcssa";

/// A kernel's block functions.
pub(crate) struct Loops {
    /// By [`Level`].
    pub functions: [Option<Value>; 3],
    pub context_size: u64,
    pub row_multiple: u32,
}

/// One compilation of a kernel's loops.
#[derive(Debug, Clone, Copy)]
struct Version {
    level: Level,
    /// The threads of a vector.
    lanes: u32,
}

/// Makes the block functions of each kernel that can have them, by its name.
pub(crate) fn build(
    module: Module,
    machine: Machine,
    options: &Options,
    debug: &mut Debug,
) -> Result<(HashMap<String, Loops>, Vec<Remark>)> {
    // The vectors that are wanted lie across threads, so those within one are taken apart.
    normalize(module, machine, "scalarizer<load-store>,early-cse")
        .or_else(|_| normalize(module, machine, "scalarizer"))?;

    let obstacles = Obstacles::new(module, options.foreign);
    let (mut cut, mut remarks) = (Vec::new(), Vec::new());
    for kernel in Kernel::all(module) {
        let how = match obstacles.find(kernel) {
            Some(obstacle) => format!("runs on fibers, because {obstacle}"),
            None => {
                let (by_warps, regions) = (runs_by_warps(kernel), Regions::cut(kernel));
                let how = describe(&regions, by_warps);
                cut.push((kernel, regions, by_warps));
                how
            }
        };
        let message = format!("kernel '{}' {how}", kernel.display_name());
        remarks.extend(kernel.place_of_remark().map(|place| Remark { place, message }));
    }

    // Passes over functions leave the functions themselves, and their parameters, in place.
    normalize(module, machine, "sroa,early-cse,adce,simplifycfg")?;
    let mut built = HashMap::default();
    for (kernel, regions, by_warps) in cut {
        let row_multiple = if by_warps { WARP_SIZE } else { 1 };
        let mut loops =
            Loops { functions: [None; 3], context_size: regions.context_size, row_multiple };
        for version in versions(kernel, by_warps) {
            let narrower = loops.functions[Level::Avx2 as usize];
            if narrower.is_some_and(is_huge) {
                break;
            }
            let function = block::build(kernel, &regions, version, by_warps, debug);
            loops.functions[version.level as usize] = Some(function);
        }
        regions.delete();
        built.insert(kernel.function.name(), loops);
    }
    Ok((built, remarks))
}

/// Whether a block function is worth less than LLVM's time on it, which grows faster than its size.
/// Such a one comes of a kernel that is unrolled by hand, and mostly moves data lane by lane.
pub(crate) fn is_huge(function: Value) -> bool {
    function.text(MARK).is_some() && function.instructions().len() > 30_000
}

/// Runs passes over each function, and leaves it in [`NORMAL_FORM`], with one return.
fn normalize(module: Module, machine: Machine, passes: &str) -> Result<()> {
    module.run(&format!("function({passes})"), machine)?;
    module.definitions().into_iter().for_each(crate::edit::merge_returns);
    module.run(&format!("function({NORMAL_FORM})"), machine)
}

fn runs_by_warps(kernel: Kernel) -> bool {
    kernel.function.instructions().into_iter().any(needs_warp)
}

/// Whether a vector must be a warp for this: a warp primitive, or the old idiom of passing values
/// through `volatile` shared memory with no barrier.
fn needs_warp(instruction: Value) -> bool {
    match instruction.op() {
        Some(Op::Load | Op::Store) => {
            instruction.is_volatile() && instruction.address().is_some_and(is_shared)
        }
        _ => Operation::of(instruction).is_some_and(Operation::is_for_warp),
    }
}

/// Code that was compiled for AVX2 or better gets one version, and other code one for each level.
fn versions(kernel: Kernel, by_warps: bool) -> Vec<Version> {
    let features = kernel.function.text("target-features").unwrap_or_default();
    let has = |feature| features.split(',').any(|it| it == feature);
    let version = |level, lanes| Version { level, lanes: if by_warps { WARP_SIZE } else { lanes } };
    if has("+avx2") {
        let preferred = kernel.function.text("prefer-vector-width").and_then(|it| it.parse().ok());
        let bits: u32 = preferred.unwrap_or(if has("+avx512bw") { 512 } else { 256 });
        return vec![version(Level::Baseline, (bits / 32).clamp(4, WARP_SIZE).next_power_of_two())];
    }
    // With no masked stores to be had, plain loops do as well as vectors.
    let baseline = (!by_warps).then(|| version(Level::Baseline, 1));
    baseline.into_iter().chain([version(Level::Avx2, 8), version(Level::Avx512, 16)]).collect()
}

fn describe(regions: &Regions, by_warps: bool) -> String {
    let count = regions.all.len();
    let loops =
        if count == 1 { "1 vectorised loop".into() } else { format!("{count} vectorised loops") };
    let proviso =
        " if blockDim.x is a multiple of 32, and else on fibers, because it works by warps";
    format!("runs as {loops}{}", if by_warps { proviso } else { "" })
}

/// How an input varies across a vector of threads, which starts at a multiple of its length.
fn shape_in_vector(input: Input, by_warps: bool) -> Shape {
    match input {
        Input::X => Shape::proven(1, true),
        Input::Index(Index::BlockSize, 0) => Shape::proven(0, by_warps),
        _ => Shape::UNIFORM,
    }
}
