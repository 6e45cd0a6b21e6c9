//! Modules: reading, linking, optimising and writing them.

use std::ffi::{c_char, c_void};
use std::iter::successors;
use std::path::Path;
use std::ptr::null_mut;

use gantry_diag::{Diagnostic, Result, bail, error};

use super::ffi::{self, c_string, counted_bytes, terminated};
use super::{Linkage, Type, Value};

handles! {
    /// Owns types and constants. Modules that exchange either must share one.
    Context;
    /// A translation unit.
    Module;
    /// A code generator for one triple.
    Machine;
    Buffer;
    Opaque;
}

/// Loads libLLVM from `path`, and makes a context that lasts as long as the process.
pub(crate) fn open(path: &Path) -> Result<Context> {
    ffi::open(path)?;
    // The first is new in release 19.
    for needed in ["LLVMConstStringInContext2", "LLVMInitializeX86Target"] {
        if ffi::find(needed).is_none() {
            bail!("{} is not LLVM 19 or later with the X86 back end", path.display());
        }
    }
    let () = c!(LLVMInitializeX86TargetInfo());
    let () = c!(LLVMInitializeX86Target());
    let () = c!(LLVMInitializeX86TargetMC());
    let () = c!(LLVMInitializeX86AsmPrinter());
    let () = c!(LLVMInitializeX86AsmParser());
    // Only the unit that we add would be in the index of names, and gdb would then see no other.
    let options = [c"gantry", c"-accel-tables=Disable"].map(|it| it.as_ptr());
    let () = c!(LLVMParseCommandLineOptions(options.len() as u32, options.as_ptr(), 0usize));
    let context: Context = c!(LLVMContextCreate());
    let handler: extern "C" fn(Opaque, *mut c_void) = record_diagnostic;
    let () = c!(LLVMContextSetDiagnosticHandler(context, handler as usize, 0usize));
    Ok(context)
}

thread_local! {
    /// LLVM's errors since the last call that could have one. Its own handler would exit.
    static ERRORS: std::cell::RefCell<Vec<String>> = const { std::cell::RefCell::new(Vec::new()) };
}

extern "C" fn record_diagnostic(info: Opaque, _: *mut c_void) {
    let severity: u32 = c!(LLVMGetDiagInfoSeverity(info));
    let describe = || take_message(c!(LLVMGetDiagInfoDescription(info)));
    match severity {
        0 => ERRORS.with_borrow_mut(|errors| errors.push(describe())),
        1 => Diagnostic::new(describe()).warn(),
        _ => {}
    }
}

/// Fails with what LLVM has reported, if it has or if a call `failed`.
fn check(failed: bool) -> Result<()> {
    let errors = ERRORS.take();
    if failed || !errors.is_empty() {
        bail!("{}", errors.join("; "));
    }
    Ok(())
}

pub(super) fn take_message(message: *mut c_char) -> String {
    let text = terminated(message);
    let () = c!(LLVMDisposeMessage(message));
    text
}

impl Buffer {
    fn into_bytes(self) -> Vec<u8> {
        let bytes = counted_bytes(|length| {
            let size: usize = c!(LLVMGetBufferSize(self));
            // SAFETY: `counted_bytes` passes its own variable.
            unsafe { length.write(size) };
            c!(LLVMGetBufferStart(self))
        });
        let () = c!(LLVMDisposeMemoryBuffer(self));
        bytes
    }
}

impl Context {
    /// Reads bitcode.
    pub fn parse(self, bytes: &[u8], name: &str) -> Result<Module> {
        let name = c_string(name);
        let buffer: Buffer = c!(LLVMCreateMemoryBufferWithMemoryRangeCopy(
            bytes.as_ptr(),
            bytes.len(),
            name.as_ptr()
        ));
        let mut module = None::<Module>;
        let failed = c!(LLVMParseBitcodeInContext2(self, buffer, &raw mut module));
        let () = c!(LLVMDisposeMemoryBuffer(buffer));
        check(failed)?;
        module.ok_or_else(|| error!("not LLVM bitcode"))
    }
}

methods! { Module:
    fn context() -> Context = LLVMGetModuleContext;
    fn first_function() -> Option<Value> = LLVMGetFirstFunction;
    fn first_variable() -> Option<Value> = LLVMGetFirstGlobal;
    fn first_alias() -> Option<Value> = LLVMGetFirstGlobalAlias;
}

impl Module {
    pub fn functions(self) -> Vec<Value> {
        successors(self.first_function(), |&it| c!(LLVMGetNextFunction(it))).collect()
    }

    /// The functions that have a body.
    pub fn definitions(self) -> Vec<Value> {
        self.functions().into_iter().filter(|function| !function.is_declaration()).collect()
    }

    pub fn variables(self) -> Vec<Value> {
        successors(self.first_variable(), |&it| c!(LLVMGetNextGlobal(it))).collect()
    }

    pub fn aliases(self) -> Vec<Value> {
        successors(self.first_alias(), |&it| c!(LLVMGetNextGlobalAlias(it))).collect()
    }

    pub fn function(self, name: &str) -> Option<Value> {
        let name = c_string(name);
        c!(LLVMGetNamedFunction(self, name.as_ptr()))
    }

    pub fn variable(self, name: &str) -> Option<Value> {
        let name = c_string(name);
        c!(LLVMGetNamedGlobal(self, name.as_ptr()))
    }

    /// Adds a function, under another name if this one is taken.
    pub fn add_function(self, name: &str, signature: Type) -> Value {
        let name = c_string(name);
        c!(LLVMAddFunction(self, name.as_ptr(), signature))
    }

    /// The function of that name, declared now if need be.
    pub fn declare(self, name: &str, signature: Type) -> Value {
        self.function(name).unwrap_or_else(|| self.add_function(name, signature))
    }

    /// Defines a variable, under another name if this one is taken.
    pub fn add_variable(self, name: &str, initializer: Value) -> Value {
        let name = c_string(name);
        let variable: Value = c!(LLVMAddGlobal(self, initializer.ty(), name.as_ptr()));
        variable.set_initializer(Some(initializer));
        variable
    }

    /// Puts a constant in memory, where no other file can see it.
    pub fn add_constant(self, value: Value) -> Value {
        let variable = self.add_variable("", value);
        variable.set_linkage(Linkage::Private);
        variable.set_read_only(true);
        variable
    }

    /// Declares one of LLVM's intrinsics, for these overloaded types.
    pub fn intrinsic(self, name: &str, overloads: &[Type]) -> Value {
        let id: u32 = c!(LLVMLookupIntrinsicID(name.as_ptr(), name.len()));
        assert!(id != 0, "no intrinsic {name}");
        c!(LLVMGetIntrinsicDeclaration(self, id, overloads.as_ptr(), overloads.len()))
    }

    fn layout(self) -> Opaque {
        c!(LLVMGetModuleDataLayout(self))
    }

    /// The distance between array elements of this type, in bytes.
    pub fn size_of(self, ty: Type) -> u64 {
        c!(LLVMABISizeOfType(self.layout(), ty))
    }

    pub fn align_of(self, ty: Type) -> u32 {
        c!(LLVMABIAlignmentOfType(self.layout(), ty))
    }

    pub fn offset_of(self, structure: Type, field: u32) -> u64 {
        c!(LLVMOffsetOfElement(self.layout(), structure, field))
    }

    pub fn triple(self) -> String {
        terminated(c!(LLVMGetTarget(self)))
    }

    /// Moves everything in `other` into this module.
    pub fn absorb(self, other: Module) -> Result<()> {
        check(c!(LLVMLinkModules2(self, other)))
    }

    pub fn verify(self) -> Result<()> {
        const RETURN_STATUS: u32 = 2;
        let mut message = null_mut::<c_char>();
        let is_broken = c!(LLVMVerifyModule(self, RETURN_STATUS, &raw mut message));
        let message = take_message(message);
        if is_broken {
            bail!("invalid IR: {message}");
        }
        Ok(())
    }

    /// Runs a pipeline, written as for `opt -passes=`. LLVM's own vectorisers stay off.
    pub fn run(self, passes: &str, machine: Machine) -> Result<()> {
        /// GPU compilers inline ten times as eagerly as host compilers, and kernels count on it.
        const INLINE_THRESHOLD: u32 = 2500;
        let passes = c_string(passes);
        let options: Opaque = c!(LLVMCreatePassBuilderOptions());
        let () = c!(LLVMPassBuilderOptionsSetLoopVectorization(options, false));
        let () = c!(LLVMPassBuilderOptionsSetLoopInterleaving(options, false));
        let () = c!(LLVMPassBuilderOptionsSetInlinerThreshold(options, INLINE_THRESHOLD));
        let failure: Option<Opaque> = c!(LLVMRunPasses(self, passes.as_ptr(), machine, options));
        let () = c!(LLVMDisposePassBuilderOptions(options));
        if let Some(failure) = failure {
            bail!("{}", terminated(c!(LLVMGetErrorMessage(failure))));
        }
        check(false)
    }

    pub fn to_bitcode(self) -> Vec<u8> {
        Buffer::into_bytes(c!(LLVMWriteBitcodeToMemoryBuffer(self)))
    }

    pub fn to_text(self) -> String {
        take_message(c!(LLVMPrintModuleToString(self)))
    }

    pub fn to_object(self, machine: Machine) -> Result<Vec<u8>> {
        const OBJECT: u32 = 1;
        let (mut message, mut buffer) = (null_mut::<c_char>(), None::<Buffer>);
        let failed: bool = c!(LLVMTargetMachineEmitToMemoryBuffer(
            machine,
            self,
            OBJECT,
            &raw mut message,
            &raw mut buffer
        ));
        let Some(buffer) = buffer.filter(|_| !failed) else { bail!("{}", take_message(message)) };
        check(false).map(|()| buffer.into_bytes())
    }
}

impl Machine {
    /// For position-independent code. Each function's attributes choose its instructions.
    pub fn new(triple: &str, optimize: bool) -> Result<Self> {
        const PIC: u32 = 2;
        let triple = c_string(triple);
        let (mut target, mut message) = (None::<Opaque>, null_mut::<c_char>());
        if c!(LLVMGetTargetFromTriple(triple.as_ptr(), &raw mut target, &raw mut message)) {
            bail!("{}", take_message(message));
        }
        let (cpu, features, level) = (c"x86-64".as_ptr(), ffi::UNNAMED, 2 * u32::from(optimize));
        Ok(c!(LLVMCreateTargetMachine(target, triple.as_ptr(), cpu, features, level, PIC, 0u32)))
    }
}
