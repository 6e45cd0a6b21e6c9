//! Running a region on a GPU, as LLVM's device runtime expects.
//!
//! Beside each kernel is a constant, its *environment*, which says how its threads are used and how
//! many it can have. The host chooses the grid, and gives a kernel with a reduction over its teams a
//! *launch environment* with room for their results. The grids are LLVM's own, which programs have
//! been tuned for.

use std::sync::OnceLock;

use gantry_core::Buffer;
use gantry_hal::{Address, Error, Gpu, Grid, KernelAttribute, Limits, Result, Setting};
use gantry_os::env;
use gantry_target::Family;

use crate::abi::{GridClauses, KernelArguments};
use crate::launch::{self, Label, NO_ENVIRONMENT, Region, Scratch, WITH_ARRAY, WITH_ENVIRONMENT};

/// With a short loop, blocks get fewer threads so that there are more of them, but not below this.
const FEWEST_THREADS: u32 = 32;

/// How a kernel uses its threads.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
enum Mode {
    /// As a CUDA kernel does: `ompx_bare`.
    #[default]
    Bare,
    /// One warp of a team runs the sequential code, and wakes the others for a `parallel`.
    Generic,
    /// All share a loop's iterations.
    Spmd,
    /// All run the code, but a loop is still shared among teams only.
    GenericAsSpmd,
    /// Each runs one iteration, so there must be enough.
    NoLoop,
}

/// What a kernel's environment says. A limit of zero is none. A bare kernel need not have one.
#[derive(Debug, Clone, Copy, Default)]
struct Environment {
    mode: Mode,
    min_threads: u32,
    max_threads: u32,
    /// The bytes of one team's part of a reduction.
    reduction_size: usize,
    /// How many of those there is room for. From LLVM 23 on there is one for each team.
    reduction_length: Option<usize>,
}

impl Environment {
    /// Three bytes, six or five integers, and two pointers.
    fn read(bytes: Option<&[u8]>) -> Result<Self> {
        let Some(bytes) = bytes else { return Ok(Self::default()) };
        let mode = match (bytes.len(), bytes.get(2)) {
            (40 | 48, Some(0)) => Mode::Bare,
            (40 | 48, Some(1)) => Mode::Generic,
            (40 | 48, Some(2)) => Mode::Spmd,
            (40 | 48, Some(3)) => Mode::GenericAsSpmd,
            (40 | 48, Some(6)) => Mode::NoLoop,
            _ => {
                let help = "help: compile it with clang 19 to 23";
                return Err(Error::new(format_args!(
                    "the kernel's environment is of an unknown kind\n  {help}"
                )));
            }
        };
        let integer =
            |index: usize| i32::from_le_bytes(bytes.as_chunks().0[1 + index]).max(0) as u32;
        Ok(Self {
            mode,
            min_threads: integer(0),
            max_threads: integer(1),
            reduction_size: integer(4) as usize,
            reduction_length: (bytes.len() == 48).then(|| integer(5) as usize),
        })
    }
}

/// A device's bounds, and what a region gets that asks for nothing.
#[derive(Debug, Clone, Copy)]
struct Defaults {
    teams: u32,
    threads: u32,
    most_teams: u32,
    most_threads: u32,
    warp_size: u32,
}

impl Defaults {
    fn of(family: Family, limits: &Limits) -> Self {
        static BOUNDS: OnceLock<[u32; 2]> = OnceLock::new();
        let bound = |name| {
            env::text(name).and_then(|it| it.parse().ok()).filter(|&it| it > 0).unwrap_or(u32::MAX)
        };
        let [teams_bound, threads_bound] =
            *BOUNDS.get_or_init(|| ["OMP_NUM_TEAMS", "OMP_TEAMS_THREAD_LIMIT"].map(bound));
        let (teams, threads, most_teams) = match family {
            // A grid of AMD's counts its threads in 32 bits.
            Family::Amd => (4 * limits.multiprocessors, 256, u32::MAX / limits.block_size),
            _ => (3200, 128, limits.blocks[0]),
        };
        let (most_teams, most_threads) =
            (most_teams.min(teams_bound), limits.threads[0].min(threads_bound));
        Self { teams, threads, most_teams, most_threads, warp_size: limits.warp_size }
    }

    /// The teams and the threads of each. Zero stands for a clause that is not there.
    fn grid(self, kernel: Environment, [teams, threads]: [u32; 2], trip_count: u64) -> (u32, u32) {
        let most = Some(kernel.max_threads)
            .filter(|&it| it > 0)
            .unwrap_or(u32::MAX)
            .min(self.most_threads);
        let mut each = most.min(match threads {
            0 => self.threads.max(kernel.min_threads),
            _ if kernel.mode == Mode::Generic => threads.saturating_add(self.warp_size),
            _ => threads,
        });
        let usual = u64::from(self.teams);
        let wanted = match kernel.mode {
            _ if teams > 0 => teams.into(),
            Mode::NoLoop => trip_count.div_ceil(each.into()).max(1),
            _ if trip_count == 0 => usual,
            Mode::Spmd => {
                if threads == 0 && trip_count < usual * u64::from(each) {
                    let spread = trip_count.div_ceil(usual).next_power_of_two() as u32;
                    each = each.min(spread.max(FEWEST_THREADS));
                }
                trip_count.div_ceil(each.into()).min(usual)
            }
            _ => trip_count.min(usual),
        };
        (wanted.min(self.most_teams.into()) as u32, each)
    }
}

/// Launches the region and waits for it.
///
/// # Safety
/// The arguments are those of compiled code, and `words` are the kernel's.
pub(crate) unsafe fn run(
    gpu: &dyn Gpu,
    region: Region,
    arguments: &KernelArguments,
    words: &mut [usize],
    scratch: &mut Scratch,
) -> Result {
    let (device, kernel, version) = (scratch.device, region.kernel, arguments.version);
    let signature = kernel.signature()?;
    if signature.parameters != words.len() {
        return Err(Error::new(format_args!(
            "the kernel takes {} arguments, and the host passes {}\n  help: compile both sides with one clang",
            signature.parameters,
            words.len()
        )));
    }
    let environment = Environment::read(kernel.companion(device, "_kernel_environment")?)?;
    // The first version ends before these.
    let clauses = if version > 1 { &arguments.grid } else { &GridClauses::default() };
    let mut defaults = Defaults::of(device.family, gpu.limits());
    defaults.most_threads = defaults.most_threads.min(signature.max_threads);
    let grid = Grid {
        shared_size: clauses.group_memory as usize,
        ..grid(defaults, environment, region, clauses)
    };

    let (allowance, wanted) = (KernelAttribute::MaxDynamicShared, clauses.group_memory as i32);
    if wanted > 0 && gpu.kernel_attribute(kernel.function, allowance)? < wanted {
        gpu.set(Setting::Kernel(kernel.function, allowance, wanted))?;
    }
    let place = match version {
        WITH_ENVIRONMENT => words.first_mut(),
        WITH_ARRAY => words.last_mut(),
        _ => None,
    };
    let address = launch_environment(environment, grid, scratch)?;
    if let Some(word) = place {
        *word = address;
    }
    // SAFETY: the caller's promise, and the buffers outlive the batch.
    unsafe { scratch.batch.add(kernel.launch(grid, &launch::addresses(words)), &Label(kernel)) }?;
    scratch.batch.wait()
}

fn grid(defaults: Defaults, kernel: Environment, region: Region, clauses: &GridClauses) -> Grid {
    // A region without `teams` has one.
    let asked = [region.shape.teams.unsigned_abs(), region.shape.threads.max(0) as u32];
    if kernel.mode == Mode::Bare {
        let extents = |first: u32, [_, y, z]: [u32; 3]| [first, y, z].map(|it| it.max(1));
        let (blocks, threads) =
            (extents(asked[0], clauses.teams), extents(asked[1], clauses.threads));
        return Grid { blocks, threads, ..Grid::linear(1, 1) };
    }
    let (teams, threads) = defaults.grid(kernel, asked, region.trip_count);
    Grid::linear(teams, threads)
}

/// Makes a launch's environment, if it needs one, and returns the word that its kernel gets.
fn launch_environment(kernel: Environment, grid: Grid, scratch: &mut Scratch) -> Result<Address> {
    let size = kernel.reduction_size * kernel.reduction_length.unwrap_or(grid.blocks[0] as usize);
    let tells_group_memory =
        kernel.reduction_length.is_none() && kernel.mode != Mode::Bare && grid.shared_size > 0;
    if size == 0 && !tells_group_memory {
        return Ok(NO_ENVIRONMENT);
    }
    let (results, start) = Buffer::new(scratch.device, size)?;
    // Each has counters that start at zero.
    let words = match kernel.reduction_length {
        Some(_) => &[0, start][..],
        None => &[start, 0, grid.shared_size << 32, 0],
    };
    let (from, size) = (words.as_ptr() as usize, size_of_val(words));
    let (own, to) = Buffer::new(scratch.device, size)?;
    scratch.buffers.extend([own, results]);
    // SAFETY: both ends have that size, and the words are in pageable memory.
    unsafe { scratch.upload(to, from, size, &"(launch environment)") }?;
    Ok(to)
}
