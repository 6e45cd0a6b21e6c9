//! From prepared device IR to an object.

use gantry_abi::kernel::fault;
use gantry_diag::{Errors, Result, error};

use crate::analysis::CallGraph;
use crate::builtins::{self, Index, Input, Operation};
use crate::descriptor::{self, Needs};
use crate::fibers::Fibers;
use crate::kernel::{BODY, Kernel, display_name};
use crate::llvm::{Builder, Debug, Machine, Module, Op, Value, ValueKind};
use crate::{Compiled, Options, loops, sanitizer};

/// Stops short of the passes that serve one thread at the cost of all: partial unrolling, and
/// vectorising within a thread.
const SIMPLIFY: &str = "thinlto-pre-link<O3>,elim-avail-extern,globaldce";

/// Merges no loads or stores, so that a sanitizer can name the line of each.
const KEEP_ACCESSES: &str = "cgscc(inline,function(sroa)),elim-avail-extern,globaldce";

pub(crate) fn run(module: Module, options: &Options) -> Result<Compiled> {
    let is_optimized = module.definitions().iter().any(|function| !function.has("optnone"));
    let machine = Machine::new(&module.triple(), is_optimized)?;
    flatten(module, machine)?;
    builtins::read_indices_as_inputs(module);
    module.run(if sanitizer::is_wanted(module) { KEEP_ACCESSES } else { SIMPLIFY }, machine)?;
    refuse_assembly(module)?;
    report_traps(module);

    let mut debug = Debug::new(module);
    let (fast, remarks) = loops::build(module, machine, options, &mut debug)?;
    let calls = CallGraph::new(module);
    let kernels: Vec<_> =
        Kernel::all(module).into_iter().map(|it| (it, Needs::of(it, &calls))).collect();
    let redzones = sanitizer::Redzones::add(module);
    let fibers = Fibers::lower(module);
    for (kernel, needs) in kernels {
        let guard = |builder: &Builder| redzones.poison(builder, &needs.shared);
        let thread = fibers.thread_function(kernel, &mut debug, guard);
        descriptor::define(kernel, &needs, thread, fast.get(&kernel.function.name()));
    }
    drop(debug);

    if cfg!(debug_assertions) {
        module.verify()?;
    }
    redzones.instrument(module, machine)?;
    polish(module, machine)?;
    // `__constant__` is constant only to kernels.
    let set_by_host = module.variables().into_iter().filter(|it| it.is_externally_initialized());
    set_by_host.for_each(|variable| variable.set_read_only(false));
    let output =
        if options.wants_text { module.to_text().into() } else { module.to_object(machine)? };
    Ok(Compiled { output, remarks })
}

/// Inlines the functions that know which thread runs them, so that a kernel shows all it does.
/// Unoptimised code keeps its calls, except where lanes must be told apart by where they are.
fn flatten(module: Module, machine: Machine) -> Result<()> {
    let calls = CallGraph::new(module);
    let indices = Index::variables(module);
    let names_index = |operand| indices.contains(&builtins::base_of(operand));
    let meets_others = |it: Value| Operation::of(it).is_some_and(|it| it != Operation::Fail);
    let synchronizing = calls.containing(meets_others);
    let converging = calls.containing(|it| Operation::of(it) == Some(Operation::ActiveMask));
    let aware = calls.containing(|it| Input::of(it).is_some() || it.operands().any(names_index));

    for function in module.definitions() {
        if synchronizing.contains(&function) {
            // Other threads do write through a `__restrict__` pointer while this one waits.
            let skipped = usize::from(Kernel::of(function).is_some());
            for index in skipped..function.parameters().len() {
                function.remove_from_parameter(index as u32, "noalias");
            }
        }
        let is_body = function.name().ends_with(BODY);
        let must_inline = match function.has("optnone") {
            true => converging.contains(&function) && !is_body,
            false => is_body || aware.contains(&function) || synchronizing.contains(&function),
        };
        if must_inline && Kernel::of(function).is_none() && !calls.is_recursive(function) {
            ["optnone", "noinline"].into_iter().for_each(|it| function.remove(it));
            function.add("alwaysinline");
        }
    }
    module.run("always-inline,globaldce", machine)
}

/// Tidies what `loops` and `fibers` have written. It must not unroll or duplicate loops.
fn polish(module: Module, machine: Machine) -> Result<()> {
    const COMBINE: &str = "instcombine<no-verify-fixpoint>";
    let run = |passes: &str| module.run(&format!("function({passes})"), machine);
    module.run("globaldce", machine)?;
    run(&format!("sroa,early-cse,simplifycfg,{COMBINE},loop-mssa(licm)"))?;
    // For each load, GVN searches the blocks before it.
    let huge: Vec<_> = module.definitions().into_iter().filter(|&it| loops::is_huge(it)).collect();
    huge.iter().for_each(|function| function.add("optnone"));
    run("gvn")?;
    huge.iter().for_each(|function| function.remove("optnone"));
    run(&format!("correlated-propagation,{COMBINE},adce,simplifycfg"))
}

fn refuse_assembly(module: Module) -> Result<()> {
    let mut errors = Errors::default();
    for function in module.definitions() {
        let is_assembly =
            |it: &Value| it.is(Op::Call) && it.called().kind() == ValueKind::InlineAsm;
        let mut statements = function.instructions().into_iter().filter(is_assembly);
        // An empty one only keeps the optimiser off.
        let Some(statement) = statements.find(|it| !it.called().assembly().trim().is_empty())
        else {
            continue;
        };
        let (text, name) = (statement.called().assembly(), display_name(function));
        let text = text.split_whitespace().collect::<Vec<_>>().join(" ");
        let error = error!("'{name}' has inline PTX or GPU assembly, which cannot run on the CPU")
            .note(format_args!("it reads: {text}"))
            .help("write it in C++ under #ifdef __GANTRY_CPU__");
        errors.push(statement.source().into_iter().fold(error, |error, place| error.at(place)));
    }
    errors.finish()
}

/// A trap ends the launch, not the process.
fn report_traps(module: Module) {
    for trap in module.function("llvm.trap").into_iter().flat_map(Value::calls) {
        Operation::fail(&Builder::before(trap), fault::TRAP);
        trap.erase();
    }
}
