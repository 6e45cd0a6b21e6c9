//! Shared and managed variables.

use gantry_abi::entry::gpu_flags;
use gantry_diag::{Result, bail};

use super::entries::{Entry, FIELDS};
use crate::builtins::Input;
use crate::edit::localize;
use crate::llvm::{Linkage, Module, Value};

/// A vector that lies across two of these takes twice as long to load or store.
const CACHE_LINE: u32 = 64;

/// An OS thread runs one block at a time, so static shared variables become thread-local. The
/// `extern` ones, which the headers mark as weak, all name the launch's dynamic shared memory.
pub(super) fn place_shared(device: Module, defined: &[Value]) {
    for variable in device.variables() {
        let is_extern = variable.linkage() == Linkage::ExternWeak;
        let ty = variable.value_type();
        if is_extern && (!ty.is_sized() || device.size_of(ty) == 0) {
            localize(variable, |builder| Some(Input::DynamicShared.read(builder)));
        } else if is_extern || defined.contains(&variable) {
            variable.set_thread_local(true);
            match is_extern {
                true => variable.set_linkage(Linkage::External),
                false => variable.set_initializer(Some(ty.zero())),
            }
            if !is_extern && device.size_of(ty) >= CACHE_LINE.into() {
                variable.set_alignment(variable.alignment().max(CACHE_LINE));
            }
            localize(variable, |builder| {
                Some(builder.intrinsic("threadlocal.address", &[variable]))
            });
        }
    }
}

/// Clang knows `__managed__` only in HIP. This gives a CUDA variable the same form: the host's
/// variable is the storage, and the device's symbol a pointer that the runtime fills in.
pub(super) fn make_managed(entry: &mut Entry, variable: Value) -> Result<()> {
    let (fields, context) = (FIELDS, variable.context());
    let (Some(storage), Some(value)) = (entry.address(), variable.initializer()) else {
        return Ok(());
    };
    let name = gantry_diag::demangle(entry.name.as_bytes()).to_string();
    if holds_address(value) {
        bail!("the __managed__ variable '{name}' cannot be initialised with an address");
    }
    // The two sides may spell one type differently.
    let initialized = entry.host().add_variable("", value);
    initialized.set_alignment(storage.alignment());
    initialized.take_place_of(storage);
    storage.replace_uses(initialized);
    storage.delete_variable();

    let host_pointer = entry.host().add_variable("", context.ptr().zero());
    host_pointer.set_linkage(Linkage::Private);
    entry.set(fields.flags, context.i32(gpu_flags::MANAGED));
    entry.set(fields.data, context.i64(initialized.alignment().into()));
    entry.set(fields.aux_address.expect("the layout is versioned"), host_pointer);

    let pointer = variable.module().add_variable("", context.ptr().zero());
    pointer.set_externally_initialized(true);
    pointer.take_place_of(variable);
    variable.internalize();
    localize(variable, |builder| Some(builder.load(context.ptr(), pointer)));
    Ok(())
}

fn holds_address(constant: Value) -> bool {
    constant.as_global().is_some() || constant.operands().any(holds_address)
}
