//! Instructions without effects: as one scalar where their result is a line, else as one vector.

use super::Widener;
use super::values::{Part, fits_in_vector};
use crate::analysis::Line;
use crate::llvm::{Op, Predicate, Type, TypeKind, Value};

/// Intrinsics that work lane by lane, and whose arguments all have the type of their result.
const ELEMENTWISE: &[&str] = &[
    "bitreverse",
    "bswap",
    "ceil",
    "copysign",
    "ctpop",
    "fabs",
    "floor",
    "fma",
    "fmuladd",
    "fshl",
    "fshr",
    "maximum",
    "maximumnum",
    "maxnum",
    "minimum",
    "minimumnum",
    "minnum",
    "nearbyint",
    "rint",
    "round",
    "roundeven",
    "sadd.sat",
    "smax",
    "smin",
    "sqrt",
    "ssub.sat",
    "trunc",
    "uadd.sat",
    "umax",
    "umin",
    "usub.sat",
];

/// Likewise, but with a constant after the one argument.
const WITH_OPTION: &[&str] = &["abs", "ctlz", "cttz", "is.fpclass"];

impl Widener<'_> {
    /// Writes an instruction whose result lies on a line.
    pub(super) fn scalar(&mut self, instruction: Value, line: Line) {
        let inputs = instruction.inputs();
        if inputs.iter().all(|&input| self.shapes.is_uniform(input)) {
            let bases: Vec<_> = inputs.iter().map(|&input| self.base(input)).collect();
            let copy = self.builder.copy(instruction, &bases);
            if !copy.is_void() {
                self.define(instruction, Part::Base, copy);
            }
            if !line.is_proven {
                self.define(instruction, Part::Holds, self.builder.context.bool(true));
            }
            return;
        }
        let (base, holds) = match instruction.is(Op::Select) {
            true => self.select_line(instruction, line),
            false => self.derive_line(instruction, &inputs, line),
        };
        self.define(instruction, Part::Base, base);
        if !line.is_proven {
            self.define(instruction, Part::Holds, holds);
        }
    }

    fn derive_line(&mut self, instruction: Value, inputs: &[Value], line: Line) -> (Value, Value) {
        let (builder, ty) = (self.builder, instruction.ty());
        let mut bases: Vec<_> = inputs.iter().map(|&input| self.base(input)).collect();
        let mut tests: Vec<_> = inputs.iter().map(|&input| self.holds(input)).collect();
        let stride = |input: Value| self.shapes.of(input).line().map_or(0, |line| line.stride);
        let moves = inputs.iter().position(|&input| stride(input) != 0);
        // Lane 0 may be idle, with a value that would trap a signed division.
        let op = match instruction.op().expect("it is an instruction") {
            Op::Or if instruction.is_disjoint() && moves.is_some() => Op::Add,
            op @ (Op::SDiv | Op::SRem) => {
                tests.push(builder.compare(
                    Predicate::Sge,
                    builder.or(bases[0], bases[1]),
                    ty.zero(),
                ));
                if op == Op::SDiv { Op::UDiv } else { Op::URem }
            }
            op => op,
        };
        // Under `if (t > 0)`, `t - 1` wraps round only in a lane that is idle. So a widening is made
        // in the first active lane, and its line is drawn back from there.
        let is_anchored = matches!(op, Op::ZExt | Op::SExt) && !line.is_proven && !self.is_full();
        let lead = is_anchored.then(|| self.rise_to_first_lane(line.stride, ty));
        if let Some(lead) = lead {
            bases[0] = builder.add(bases[0], builder.resize(lead, bases[0].ty(), false));
        }
        let base = match self.lane_bits(instruction) {
            Some(_) => ty.zero(),
            None => self.rebuild(instruction, op, &bases, ty),
        };
        let base = lead.map_or(base, |lead| builder.sub(base, lead));

        let is_linear = matches!(op, Op::Add | Op::Sub | Op::Mul | Op::Shl | Op::Xor | Op::Gep)
            || matches!(op, Op::Trunc | Op::Freeze | Op::PtrToInt | Op::Or);
        if let Some(at) = moves.filter(|_| !line.is_proven && !is_linear) {
            let last_lane = i64::from(self.lanes - 1);
            let span = stride(inputs[at]).wrapping_mul(last_lane);
            tests.push(self.stays_in_range(bases[at], span, is_signed(instruction)));
            // Between neighbours such a function rises by the stride or by less, so if it does
            // so from end to end, it does everywhere.
            if !op.is_cast() {
                let mut ends = bases.clone();
                ends[at] = builder.add(bases[at], ty.constant(span));
                let last = self.rebuild(instruction, op, &ends, ty);
                let expected = builder.add(base, ty.constant(line.stride.wrapping_mul(last_lane)));
                tests.push(builder.compare(Predicate::Eq, last, expected));
            }
        }
        let yes = builder.context.bool(true);
        let tests = tests.into_iter().filter(|&test| test != yes);
        (base, tests.reduce(|a, b| builder.and(a, b)).unwrap_or(yes))
    }

    /// How far a line with this stride rises from lane 0 to the first active lane.
    fn rise_to_first_lane(&self, stride: i64, ty: Type) -> Value {
        let builder = self.builder;
        let lanes = builder.resize(self.mask, ty, false);
        let first = builder.intrinsic("cttz", &[lanes, builder.context.bool(true)]);
        builder.mul(first, ty.constant(stride))
    }

    /// Whether `first + span` does not overflow.
    fn stays_in_range(&self, first: Value, span: i64, is_signed: bool) -> Value {
        let ty = first.ty();
        let least = if is_signed { -1i64 << (ty.bits() - 1) } else { 0 };
        let (predicate, extreme) = match (span > 0, is_signed) {
            (true, true) => (Predicate::Sle, !least),
            (true, false) => (Predicate::Ule, !least),
            (false, true) => (Predicate::Sge, least),
            (false, false) => (Predicate::Uge, least),
        };
        self.builder.compare(predicate, first, ty.constant(extreme.wrapping_sub(span)))
    }

    fn select_line(&mut self, select: Value, line: Line) -> (Value, Value) {
        let (builder, condition) = (self.builder, select.operand(0));
        let (all, none) = if self.shapes.is_uniform(condition) {
            let condition = self.base(condition);
            (condition, builder.not(condition))
        } else {
            let lanes = self.true_lanes(condition);
            (builder.compare(Predicate::Eq, lanes, self.mask), builder.is_zero(lanes))
        };
        let no = builder.context.bool(false);
        let [then, otherwise] = [1, 2].map(|at| {
            let arm = select.operand(at);
            let fits = self.shapes.of(arm).line().is_some_and(|it| it.stride == line.stride);
            (self.base(arm), if fits { self.holds(arm) } else { no })
        });
        let holds = builder.select(all, then.1, builder.select(none, otherwise.1, no));
        (builder.select(all, then.0, otherwise.0), holds)
    }

    /// The mask of `threadIdx.x & 31` and its like, whose value in each lane is a constant.
    fn lane_bits(&self, instruction: Value) -> Option<i64> {
        let is_count =
            instruction.is(Op::And) && self.shapes.of(instruction.operand(0)).is_lane_count();
        let mask = is_count.then(|| instruction.operand(1).as_int())??;
        (1..self.lanes.into()).contains(&mask).then_some(mask)
    }

    /// Writes an instruction as one on vectors, if there is such.
    pub(super) fn elementwise(&mut self, instruction: Value) -> Option<Value> {
        let (op, inputs) = (instruction.op()?, instruction.inputs());
        inputs.iter().chain([&instruction]).all(|it| fits_in_vector(it.ty())).then_some(())?;
        if let Some(mask) = self.lane_bits(instruction) {
            return Some(
                instruction.ty().vector_of((0..self.lanes.into()).map(|lane| lane & mask)),
            );
        }
        // The operands that may stay scalar.
        let scalar = match op {
            Op::Gep => 0..inputs.len(),
            Op::Select => 0..1,
            Op::Call if WITH_OPTION.contains(&&*instruction.intrinsic()?) => 1..2,
            Op::Call if ELEMENTWISE.contains(&&*instruction.intrinsic()?) => 0..0,
            Op::ICmp | Op::FCmp | Op::FNeg | Op::Freeze => 0..0,
            _ if op.is_binary() || op.is_cast() => 0..0,
            _ => return None,
        };
        let operand = |(at, &input)| {
            if scalar.contains(&at) { self.narrowest(input) } else { self.vector(input) }
        };
        let mut operands: Vec<_> = inputs.iter().enumerate().map(operand).collect();
        let is_safe = || inputs[1].as_int().is_some_and(|divisor| divisor > 0);
        if op.is_division() && !self.is_full() && !is_safe() {
            let one = self.builder.splat(instruction.ty().constant(1), self.lanes);
            operands[1] = self.builder.select(self.to_flags(self.mask), operands[1], one);
        }
        let result = self.rebuild(instruction, op, &operands, instruction.ty().vector(self.lanes));
        let is_vector = result.ty().kind() == TypeKind::Vector;
        Some(if is_vector { result } else { self.builder.splat(result, self.lanes) })
    }

    /// Makes an instruction like another, without its promises about overflow, which need not hold
    /// for idle lanes.
    fn rebuild(&self, model: Value, op: Op, operands: &[Value], ty: Type) -> Value {
        let builder = self.builder;
        let result = match (op, operands) {
            (Op::ICmp, &[a, b]) => builder.compare(model.predicate(), a, b),
            (Op::FCmp, &[a, b]) => builder.compare_floats(model.float_predicate(), a, b),
            (Op::Select, &[condition, a, b]) => builder.select(condition, a, b),
            (Op::FNeg, &[a]) => builder.negate_float(a),
            (Op::Freeze, &[a]) => builder.freeze(a),
            (Op::Gep, _) => builder.gep(model.indexed_type(), operands[0], &operands[1..]),
            (Op::Call, _) => builder.intrinsic(&model.intrinsic().unwrap_or_default(), operands),
            (_, &[a, b]) => builder.binary(op, a, b),
            _ => builder.cast(op, operands[0], ty),
        };
        result.copy_fast_math(model);
        result
    }
}

fn is_signed(instruction: Value) -> bool {
    matches!(instruction.op(), Some(Op::SExt | Op::AShr | Op::SDiv | Op::SRem))
        || instruction.intrinsic().is_some_and(|name| name.starts_with('s'))
}
