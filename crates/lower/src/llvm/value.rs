//! Values, instructions and basic blocks.

use std::fmt;
use std::iter::successors;

use super::ffi::{UNNAMED, counted, counted_bytes};
use super::module::take_message;
use super::{Context, Type, TypeKind};

handles! {
    /// An instruction, parameter, constant, function or variable.
    Value;
    /// A basic block.
    Block;
    Use;
}

enumeration!(ValueKind {
    Expression = 10,
    InlineAsm = 23,
});

// Branches are missing because release 23 renumbers them: use `Value::successors`.
enumeration!(Op {
    Ret = 1,
    Invoke = 5,
    Add = 8,
    FAdd = 9,
    Sub = 10,
    Mul = 12,
    UDiv = 14,
    SDiv = 15,
    URem = 17,
    SRem = 18,
    Shl = 20,
    LShr = 21,
    AShr = 22,
    And = 23,
    Or = 24,
    Xor = 25,
    Alloca = 26,
    Load = 27,
    Store = 28,
    Gep = 29,
    Trunc = 30,
    ZExt = 31,
    SExt = 32,
    PtrToInt = 39,
    BitCast = 41,
    ICmp = 42,
    FCmp = 43,
    Phi = 44,
    Call = 45,
    Select = 46,
    Fence = 55,
    CmpXchg = 56,
    AtomicRmw = 57,
    FNeg = 66,
    Freeze = 68,
});

impl Op {
    pub fn is_binary(self) -> bool {
        (Self::Add.0..=Self::Xor.0).contains(&self.0)
    }

    pub fn is_cast(self) -> bool {
        (Self::Trunc.0..=Self::BitCast.0).contains(&self.0)
    }

    /// Whether it traps on some operands.
    pub fn is_division(self) -> bool {
        matches!(self, Self::UDiv | Self::SDiv | Self::URem | Self::SRem)
    }
}

enumeration!(Predicate {
    Eq = 32,
    Ne = 33,
    Ugt = 34,
    Uge = 35,
    Ult = 36,
    Ule = 37,
    Sgt = 38,
    Sge = 39,
    Slt = 40,
    Sle = 41,
});

impl Predicate {
    pub fn is_signed(self) -> bool {
        matches!(self, Self::Sgt | Self::Sge | Self::Slt | Self::Sle)
    }

    /// The same test with its operands exchanged.
    pub fn swapped(self) -> Self {
        match self {
            Self::Ugt | Self::Uge | Self::Sgt | Self::Sge => Self(self.0 + 2),
            Self::Ult | Self::Ule | Self::Slt | Self::Sle => Self(self.0 - 2),
            _ => self,
        }
    }

    pub fn negated(self) -> Self {
        match self {
            Self::Eq | Self::Ne => Self(Self::Eq.0 + Self::Ne.0 - self.0),
            _ if self.0 <= Self::Ule.0 => Self(Self::Ugt.0 + Self::Ule.0 - self.0),
            _ => Self(Self::Sgt.0 + Self::Sle.0 - self.0),
        }
    }
}

enumeration!(Ordering { NotAtomic = 0 });

enumeration!(Rmw {
    Xchg = 0,
    Add = 1,
    Sub = 2,
    And = 3,
    Or = 5,
    Xor = 6,
    Max = 7,
    Min = 8,
    UMax = 9,
    UMin = 10,
    FAdd = 11,
});

methods! { Value:
    fn ty() -> Type = LLVMTypeOf;
    fn kind() -> ValueKind = LLVMGetValueKind;
    fn is_constant() -> bool = LLVMIsConstant;
    fn is_undefined() -> bool = LLVMIsUndef;
    fn is_null() -> bool = LLVMIsNull;
    fn operand(index: u32) -> Value = LLVMGetOperand;
    fn operand_count() -> u32 = LLVMGetNumOperands;
    fn set_operand(index: u32, value: Value) = LLVMSetOperand;
    fn replace_uses(with: Value) = LLVMReplaceAllUsesWith;
    /// A member of a constant structure, array or vector.
    fn member(index: u32) -> Option<Value> = LLVMGetAggregateElement;
    fn as_instruction() -> Option<Value> = LLVMIsAInstruction;
    fn as_function() -> Option<Value> = LLVMIsAFunction;
    fn as_global() -> Option<Value> = LLVMIsAGlobalValue;

    fn block() -> Block = LLVMGetInstructionParent;
    fn next() -> Option<Value> = LLVMGetNextInstruction;
    /// Deletes an instruction that has no uses.
    fn erase() = LLVMInstructionEraseFromParent;
    fn detach() = LLVMInstructionRemoveFromParent;
    fn alignment() -> u32 = LLVMGetAlignment;
    fn set_alignment(bytes: u32) = LLVMSetAlignment;
    fn is_volatile() -> bool = LLVMGetVolatile;
    fn set_volatile(is_volatile: bool) = LLVMSetVolatile;
    fn ordering() -> Ordering = LLVMGetOrdering;
    fn rmw() -> Rmw = LLVMGetAtomicRMWBinOp;
    fn predicate() -> Predicate = LLVMGetICmpPredicate;
    fn float_predicate() -> u32 = LLVMGetFCmpPredicate;
    fn allocated_type() -> Type = LLVMGetAllocatedType;
    /// What a `getelementptr` steps through.
    fn indexed_type() -> Type = LLVMGetGEPSourceElementType;
    /// Whether an `or` is known to be an addition.
    fn is_disjoint() -> bool = LLVMGetIsDisjoint;
    fn called() -> Value = LLVMGetCalledValue;
    /// What a branch with two successors tests.
    fn condition() -> Value = LLVMGetCondition;
    fn set_successor(index: u32, block: Block) = LLVMSetSuccessor;
}

impl Value {
    pub fn context(self) -> Context {
        self.ty().context()
    }

    pub fn name(self) -> String {
        counted(|length| c!(LLVMGetValueName2(self, length)))
    }

    pub fn set_name(self, name: &str) {
        c!(LLVMSetValueName2(self, name.as_ptr(), name.len()))
    }

    /// The operation of an instruction or a constant expression.
    pub fn op(self) -> Option<Op> {
        match self.kind() {
            ValueKind::Expression => Some(c!(LLVMGetConstOpcode(self))),
            _ => self.as_instruction().map(|_| c!(LLVMGetInstructionOpcode(self))),
        }
    }

    pub fn is(self, op: Op) -> bool {
        self.op() == Some(op)
    }

    pub fn is_void(self) -> bool {
        self.ty().kind() == TypeKind::Void
    }

    pub fn operands(self) -> impl Iterator<Item = Value> + Clone {
        (0..self.operand_count()).map(move |index| self.operand(index))
    }

    /// The operands that are data: of a call its arguments, of a branch its condition.
    pub fn inputs(self) -> Vec<Value> {
        if self.is(Op::Call) && self.called().is_constant() {
            return self.arguments();
        }
        let is_block = |&operand: &Value| -> bool { c!(LLVMValueIsBasicBlock(operand)) };
        self.operands().filter(|operand| !is_block(operand)).collect()
    }

    /// What has this as an operand, once for each use.
    pub fn users(self) -> Vec<Value> {
        let first: Option<Use> = c!(LLVMGetFirstUse(self));
        successors(first, |&it| c!(LLVMGetNextUse(it))).map(|it| c!(LLVMGetUser(it))).collect()
    }

    /// Replaces an instruction by another value, and deletes it.
    pub fn replace(self, with: Value) {
        if !self.is_void() {
            self.replace_uses(with);
        }
        self.erase();
    }

    /// The value of an integer constant of up to 64 bits, with its sign.
    pub fn as_int(self) -> Option<i64> {
        let constant: Option<Value> = c!(LLVMIsAConstantInt(self));
        let fits = |_: &Value| self.ty().kind() == TypeKind::Integer && self.ty().bits() <= 64;
        constant.filter(fits).map(|_| c!(LLVMConstIntGetSExtValue(self)))
    }

    /// The text of a variable that holds a C string.
    pub fn as_c_string(self) -> Option<String> {
        let data = self.as_global().and_then(Value::initializer)?;
        let data: Option<Value> = c!(LLVMIsAConstantDataArray(data));
        let data = data?;
        let bytes = counted_bytes(|length| c!(LLVMGetAsString(data, length)));
        String::from_utf8(bytes.strip_suffix(&[0])?.to_vec()).ok()
    }

    /// The text of inline assembly.
    pub fn assembly(self) -> String {
        counted(|length| c!(LLVMGetInlineAsmAsmString(self, length)))
    }

    /// The function that this instruction calls by name, if it is such a call.
    pub fn callee(self) -> Option<Value> {
        self.is(Op::Call).then(|| self.called().as_function()).flatten()
    }

    /// Whether this instruction calls or invokes `function`.
    pub fn is_call_of(self, function: Value) -> bool {
        matches!(self.op(), Some(Op::Call | Op::Invoke)) && self.called() == function
    }

    /// The name of the intrinsic that this instruction calls, without `llvm.` and its types.
    pub fn intrinsic(self) -> Option<String> {
        let id: u32 = c!(LLVMGetIntrinsicID(self.callee()?));
        let name = (id != 0).then(|| counted(|length| c!(LLVMIntrinsicGetName(id, length))))?;
        name.strip_prefix("llvm.").map(str::to_owned)
    }

    pub fn arguments(self) -> Vec<Value> {
        let count: u32 = c!(LLVMGetNumArgOperands(self));
        (0..count).map(|index| self.operand(index)).collect()
    }

    /// The address that a load, store or atomic operation accesses.
    pub fn address(self) -> Option<Value> {
        match self.op()? {
            Op::Load | Op::AtomicRmw | Op::CmpXchg => Some(self.operand(0)),
            Op::Store => Some(self.operand(1)),
            _ => None,
        }
    }

    pub fn is_atomic(self) -> bool {
        self.ordering() != Ordering::NotAtomic
    }

    /// Whether a load or store is neither volatile nor atomic.
    pub fn is_plain(self) -> bool {
        !self.is_volatile() && !self.is_atomic()
    }

    /// The values of a phi, each with the block that it comes from.
    pub fn incoming(self) -> Vec<(Value, Block)> {
        let count: u32 = c!(LLVMCountIncoming(self));
        let pair = |at| (c!(LLVMGetIncomingValue(self, at)), c!(LLVMGetIncomingBlock(self, at)));
        (0..count).map(pair).collect()
    }

    pub fn incoming_from(self, block: Block) -> Value {
        let found = self.incoming().into_iter().find(|&(_, from)| from == block);
        found.expect("a phi has a value for each predecessor").0
    }

    pub fn add_incoming(self, value: Value, block: Block) {
        c!(LLVMAddIncoming(self, &raw const value, &raw const block, 1u32))
    }

    /// Where a terminator may go. If it has a condition, the first is for true.
    pub fn successors(self) -> Vec<Block> {
        let count: u32 = c!(LLVMGetNumSuccessors(self));
        (0..count).map(|index| c!(LLVMGetSuccessor(self, index))).collect()
    }

    /// Lets this instruction take the liberties with floating point that `from` may.
    pub fn copy_fast_math(self, from: Value) {
        let can = |it: Value| it.as_instruction().is_some() && c!(LLVMCanValueUseFastMathFlags(it));
        if can(self) && can(from) {
            let flags: u32 = c!(LLVMGetFastMathFlags(from));
            c!(LLVMSetFastMathFlags(self, flags))
        }
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(take_message(c!(LLVMPrintValueToString(*self))).trim())
    }
}

methods! { Block:
    fn function() -> Value = LLVMGetBasicBlockParent;
    fn as_value() -> Value = LLVMBasicBlockAsValue;
    fn first() -> Option<Value> = LLVMGetFirstInstruction;
    fn terminator() -> Value = LLVMGetLastInstruction;
}

impl Block {
    /// Adds an empty block in front of this one.
    pub fn insert_before(self) -> Block {
        c!(LLVMInsertBasicBlockInContext(self.as_value().context(), self, UNNAMED))
    }

    pub fn instructions(self) -> Vec<Value> {
        successors(self.first(), |instruction| instruction.next()).collect()
    }

    pub fn phis(self) -> Vec<Value> {
        successors(self.first(), |it| it.next()).take_while(|it| it.is(Op::Phi)).collect()
    }

    /// The first instruction that is not a phi.
    pub fn start(self) -> Value {
        let start = successors(self.first(), |it| it.next()).find(|it| !it.is(Op::Phi));
        start.expect("a block has a terminator")
    }

    pub fn successors(self) -> Vec<Block> {
        self.terminator().successors()
    }
}
