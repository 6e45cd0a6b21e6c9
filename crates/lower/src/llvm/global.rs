//! Functions, global variables, and attributes.

use std::iter::successors;

use super::ffi::{UNNAMED, c_string, counted, terminated};
use super::{Block, Module, Type, Value};

handles! {
    Attribute;
    Comdat;
}

enumeration!(Linkage {
    External = 0,
    AvailableExternally = 1,
    Weak = 5,
    Appending = 7,
    Internal = 8,
    Private = 9,
    ExternWeak = 12,
});

enumeration!(Visibility { Default = 0, Hidden = 1 });

/// The index of the attributes of a function as a whole. Parameters count from 1.
const WHOLE: u32 = u32::MAX;

methods! { Value:
    fn module() -> Module = LLVMGetGlobalParent;
    fn is_declaration() -> bool = LLVMIsDeclaration;
    /// The type of a variable's contents, or a function's signature.
    fn value_type() -> Type = LLVMGlobalGetValueType;
    fn linkage() -> Linkage = LLVMGetLinkage;
    fn set_linkage(linkage: Linkage) = LLVMSetLinkage;
    fn set_visibility(visibility: Visibility) = LLVMSetVisibility;
    fn initializer() -> Option<Value> = LLVMGetInitializer;
    fn set_initializer(value: Option<Value>) = LLVMSetInitializer;
    fn set_read_only(is_read_only: bool) = LLVMSetGlobalConstant;
    fn is_thread_local() -> bool = LLVMIsThreadLocal;
    fn set_thread_local(is_thread_local: bool) = LLVMSetThreadLocal;
    fn is_externally_initialized() -> bool = LLVMIsExternallyInitialized;
    fn set_externally_initialized(is: bool) = LLVMSetExternallyInitialized;
    fn delete_variable() = LLVMDeleteGlobal;
    fn delete_function() = LLVMDeleteFunction;
    fn parameter(index: u32) -> Value = LLVMGetParam;
    fn entry() -> Block = LLVMGetEntryBasicBlock;
}

fn attribute_kind(name: &str) -> u32 {
    c!(LLVMGetEnumAttributeKindForName(name.as_ptr(), name.len()))
}

impl Value {
    pub fn section(self) -> String {
        terminated(c!(LLVMGetSection(self)))
    }

    pub fn set_section(self, section: &str) {
        let section = c_string(section);
        c!(LLVMSetSection(self, section.as_ptr()))
    }

    /// Takes over the name of another global, and how it is linked.
    pub fn take_place_of(self, old: Value) {
        let name = old.name();
        old.set_name("");
        self.set_name(&name);
        self.set_linkage(old.linkage());
        self.set_visibility(c!(LLVMGetVisibility(old)));
        let comdat: Option<Comdat> = c!(LLVMGetComdat(old));
        c!(LLVMSetComdat(self, comdat))
    }

    pub fn is_local(self) -> bool {
        matches!(self.linkage(), Linkage::Internal | Linkage::Private)
    }

    /// Whether other files may have the same definition, of which the linker keeps one.
    pub fn is_merged(self) -> bool {
        let comdat: Option<Comdat> = c!(LLVMGetComdat(self));
        comdat.is_some()
    }

    pub fn leave_comdat(self) {
        // An alias has none of its own.
        let object: Option<Value> = c!(LLVMIsAGlobalObject(self));
        if object.is_some() {
            c!(LLVMSetComdat(self, None::<Comdat>))
        }
    }

    /// Hides a function or variable from all other files.
    pub fn internalize(self) {
        self.set_linkage(Linkage::Internal);
        self.leave_comdat();
    }

    pub fn parameters(self) -> Vec<Value> {
        let count: u32 = c!(LLVMCountParams(self));
        (0..count).map(|index| self.parameter(index)).collect()
    }

    pub fn blocks(self) -> Vec<Block> {
        let first: Option<Block> = c!(LLVMGetFirstBasicBlock(self));
        successors(first, |&block| c!(LLVMGetNextBasicBlock(block))).collect()
    }

    pub fn add_block(self) -> Block {
        c!(LLVMAppendBasicBlockInContext(self.context(), self, UNNAMED))
    }

    /// All the instructions of a function.
    pub fn instructions(self) -> Vec<Value> {
        self.blocks().into_iter().flat_map(Block::instructions).collect()
    }

    /// The instructions that call this function by name.
    pub fn calls(self) -> Vec<Value> {
        self.users().into_iter().filter(|user| user.callee() == Some(self)).collect()
    }

    /// An attribute of a function or a call.
    fn attribute(self, index: u32, name: &str) -> Option<Attribute> {
        match self.as_function() {
            Some(_) => c!(LLVMGetEnumAttributeAtIndex(self, index, attribute_kind(name))),
            None => c!(LLVMGetCallSiteEnumAttribute(self, index, attribute_kind(name))),
        }
    }

    fn attach(self, index: u32, attribute: Attribute) {
        match self.as_function() {
            Some(_) => c!(LLVMAddAttributeAtIndex(self, index, attribute)),
            None => c!(LLVMAddCallSiteAttribute(self, index, attribute)),
        }
    }

    fn attach_number(self, index: u32, name: &str, number: u64) {
        let kind = attribute_kind(name);
        self.attach(index, c!(LLVMCreateEnumAttribute(self.context(), kind, number)));
    }

    fn detach_attribute(self, index: u32, name: &str) {
        match self.as_function() {
            Some(_) => c!(LLVMRemoveEnumAttributeAtIndex(self, index, attribute_kind(name))),
            None => c!(LLVMRemoveCallSiteEnumAttribute(self, index, attribute_kind(name))),
        }
    }

    pub fn has(self, attribute: &str) -> bool {
        self.attribute(WHOLE, attribute).is_some()
    }

    /// The value of an attribute such as `memory`.
    pub fn number(self, attribute: &str) -> Option<u64> {
        self.attribute(WHOLE, attribute).map(|it| c!(LLVMGetEnumAttributeValue(it)))
    }

    pub fn add(self, attribute: &str) {
        self.attach_number(WHOLE, attribute, 0);
    }

    pub fn set_number(self, attribute: &str, number: u64) {
        self.attach_number(WHOLE, attribute, number);
    }

    pub fn remove(self, attribute: &str) {
        self.detach_attribute(WHOLE, attribute);
    }

    /// The value of an attribute such as `"target-cpu"`.
    pub fn text(self, key: &str) -> Option<String> {
        let found: Option<Attribute> =
            c!(LLVMGetStringAttributeAtIndex(self, WHOLE, key.as_ptr(), key.len() as u32));
        found.map(|found| counted(|length| c!(LLVMGetStringAttributeValue(found, length))))
    }

    pub fn set_text(self, key: &str, text: &str) {
        let (key_length, length) = (key.len() as u32, text.len() as u32);
        let (context, key, text) = (self.context(), key.as_ptr(), text.as_ptr());
        self.attach(WHOLE, c!(LLVMCreateStringAttribute(context, key, key_length, text, length)));
    }

    pub fn parameter_number(self, index: u32, attribute: &str) -> Option<u64> {
        self.attribute(index + 1, attribute).map(|it| c!(LLVMGetEnumAttributeValue(it)))
    }

    /// The type of a parameter that the caller copies to the stack.
    pub fn by_value_type(self, index: u32) -> Option<Type> {
        self.attribute(index + 1, "byval").map(|it| c!(LLVMGetTypeAttributeValue(it)))
    }

    pub fn add_to_parameter(self, index: u32, attribute: &str, number: u64) {
        self.attach_number(index + 1, attribute, number);
    }

    pub fn remove_from_parameter(self, index: u32, attribute: &str) {
        self.detach_attribute(index + 1, attribute);
    }

    fn attributes(self, index: u32) -> Vec<Attribute> {
        let count: u32 = c!(LLVMGetAttributeCountAtIndex(self, index));
        let mut attributes = vec![None::<Attribute>; count as usize];
        let () = c!(LLVMGetAttributesAtIndex(self, index, attributes.as_mut_ptr()));
        attributes.into_iter().flatten().collect()
    }

    /// Gives a function the attributes of another that say how to compile it: the processor, the
    /// sanitizers, the unwind tables. Those that describe its effects are left.
    pub fn compile_like(self, model: Value) {
        let kept = ["uwtable", "nounwind", "sanitize_address", "ssp", "sspstrong", "optnone"];
        let kept = kept.map(attribute_kind);
        for attribute in model.attributes(WHOLE) {
            let is_text: bool = c!(LLVMIsStringAttribute(attribute));
            let is_ours = || {
                counted(|it| c!(LLVMGetStringAttributeKind(attribute, it))).starts_with("gantry")
            };
            let kind = || -> u32 { c!(LLVMGetEnumAttributeKind(attribute)) };
            let is_kept = if is_text { !is_ours() } else { kept.contains(&kind()) };
            if is_kept {
                self.attach(WHOLE, attribute);
            }
        }
        if self.has("optnone") {
            self.add("noinline");
        }
    }

    /// Gives a call its callee's parameter attributes, which are part of the calling convention.
    pub fn pass_like(self, callee: Value) {
        for index in 1..=callee.parameters().len() as u32 {
            callee.attributes(index).into_iter().for_each(|it| self.attach(index, it));
        }
    }
}
