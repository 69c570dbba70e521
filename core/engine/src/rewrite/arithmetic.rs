//! Guards integer divisions, which trap on the host, and watches for NaN and infinity.

use clgdb_model::finding::Kind;

use super::{Rewrite, prelude};
use crate::builtins;
use crate::compile::Action;
use crate::llvm::{Builder, Op, Predicate, Shape, Type, Value};

impl Rewrite<'_> {
    /// A division by zero, or of the least integer by -1, divides by 1 instead.
    pub(super) fn guard_divisions(&mut self) {
        for division in self.module.definitions().into_iter().flat_map(Value::instructions) {
            let op = division.op();
            if !matches!(op, Op::SDiv | Op::SRem | Op::UDiv | Op::URem)
                || division.operand(1).as_integer().is_some_and(|by| by > 0)
            {
                continue;
            }
            let (ty, divisor, build) = (division.ty(), division.operand(1), self.module.before(division));
            let is_zero = build.compare(Predicate::Equal, divisor, ty.zero());
            let mut traps = is_zero;
            if matches!(op, Op::SDiv | Op::SRem) {
                let least = build.binary(Op::Shl, ty.constant(1), ty.constant(ty.lane().size() * 8 - 1));
                let is_least = build.compare(Predicate::Equal, division.operand(0), least);
                let is_minus_one = build.compare(Predicate::Equal, divisor, ty.constant(u64::MAX));
                traps = build.binary(Op::Or, traps, build.binary(Op::And, is_least, is_minus_one));
            }
            division.set_operand(1, build.select(traps, ty.constant(1), divisor));
            if self.checks.has(Kind::DivideByZero) && division.location().is_some() {
                let name = if matches!(op, Op::SDiv | Op::UDiv) { "/" } else { "%" };
                let site = self
                    .sites
                    .at(division, Action::Arithmetic { name: name.into(), operands: 0, is_double: false });
                let any = if ty.lanes().is_some() {
                    build.intrinsic("llvm.vector.reduce.or", &[is_zero])
                } else {
                    is_zero
                };
                build.call_named(prelude::DIVIDE, Type::void(), &[any, site]);
            }
        }
    }

    pub(super) fn watch_floats(&mut self, function: Value) {
        for instruction in
            function.instructions().into_iter().filter(|it| it.ty().lane().shape() == Shape::Float)
        {
            let Some(name) = operation_name(instruction) else { continue };
            let build = self.module.after(instruction);
            // The host's calling convention passes a `float2` as a `double`.
            let is_packed = instruction.callee_name().contains("Dv2_f") && !name.starts_with("convert_");
            let unpack = |value: Value| match is_packed && value.ty() == Type::double() {
                true => build.cast(Op::BitCast, value, Type::float().vector(2)),
                false => value,
            };
            let inputs = if instruction.op() == Op::Call {
                call_inputs(&build, instruction)
            } else {
                instruction.operands()
            };
            let floats = inputs.into_iter().filter(|input| input.ty().lane().shape() == Shape::Float);
            let (result, operands) = (unpack(instruction), floats.map(unpack).take(3).collect::<Vec<_>>());
            let Some(first) = operands.first() else { continue };
            let is_double = first.ty().lane() == Type::double();
            let site = self
                .sites
                .at(instruction, Action::Arithmetic { name, operands: operands.len() as u8, is_double });
            for lane in 0..result.ty().lanes().unwrap_or(1) {
                let lane = result.ty().lanes().map(|_| lane);
                let mut arguments: Vec<_> =
                    [result].iter().chain(&operands).map(|value| lane_of(&build, *value, lane)).collect();
                arguments.resize(4, Type::double().zero());
                build.call_named(prelude::WATCH_FLOAT, Type::void(), &[&arguments[..], &[site]].concat());
            }
        }
    }
}

fn call_inputs(build: &Builder, call: Value) -> Vec<Value> {
    let value = |(argument, index)| {
        call.argument_copy(index).map_or(argument, |ty| build.load(ty, argument).marked(super::TRUSTED))
    };
    call.arguments().into_iter().zip(0..).map(value).collect()
}

/// One lane as a `double`. With no lane to choose, as for `dot`, a vector's lane that is least finite.
fn lane_of(build: &Builder, value: Value, lane: Option<u32>) -> Value {
    let wide = build.float_cast(value, value.ty().with_lane(Type::double()));
    match (value.ty().lanes(), lane) {
        (None, _) => wide,
        (Some(lanes), Some(lane)) => build.extract_lane(wide, Value::i32(lane.min(lanes - 1))),
        (Some(_), None) => {
            let sizes = build.cast(
                Op::BitCast,
                build.intrinsic("llvm.fabs", &[wide]),
                wide.ty().with_lane(Type::int(64)),
            );
            build.cast(Op::BitCast, build.intrinsic("llvm.vector.reduce.umax", &[sizes]), Type::double())
        }
    }
}

fn operation_name(instruction: Value) -> Option<String> {
    const ONLY_MOVE: [&str; 6] = ["shuffle", "select", "group_", "vload", "read_image", "atom"];
    let name = match instruction.op() {
        Op::FAdd => "+",
        Op::FSub => "-",
        Op::FMul => "*",
        Op::FDiv => "/",
        Op::FpTrunc => "narrowing",
        Op::Call => match instruction.callee().filter(|callee| callee.is_declaration())?.name() {
            symbol if symbol.starts_with("llvm.fmuladd") => "*+",
            symbol => {
                let name = builtins::source_name(&symbol);
                return (!ONLY_MOVE.iter().any(|part| name.contains(part)) && !name.starts_with("convert_"))
                    .then(|| name.into());
            }
        },
        _ => return None,
    };
    Some(name.into())
}
