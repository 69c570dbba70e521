//! Guards integer divisions, which trap on the host, and watches for NaN and infinity.

use std::ops::Range;

use clgdb_kernel_abi::manifest::{Action, Overflow};
use clgdb_model::finding::Kind;

use super::{Rewrite, prelude};
use crate::llvm::{Builder, Op, Predicate, Shape, Type, Value};
use crate::marks::TRUSTED;

/// These make each lane of their result from every lane of their arguments.
const MIXERS: [&str; 7] =
    ["dot", "length", "distance", "normalize", "fast_length", "fast_distance", "fast_normalize"];
/// As many numbers as the watch takes: two vectors of four.
const MOST_INPUTS: usize = 8;

impl Rewrite<'_> {
    /// A division by zero, or of the least integer by -1, divides by 1 instead.
    pub(super) fn guard_divisions(&mut self, written: &[Value]) {
        for division in self.module.definitions().into_iter().flat_map(Value::instructions) {
            let op = division.op();
            if !matches!(op, Op::SDiv | Op::SRem | Op::UDiv | Op::URem)
                || division.operand(1).as_integer().is_some_and(|by| by > 0)
            {
                continue;
            }
            let (ty, divisor, build) = (division.ty(), division.operand(1), self.module.before(division));
            let is_zero = build.compare(Predicate::Equal, divisor, ty.zero());
            let is_minus_one = build.compare(Predicate::Equal, divisor, ty.ones());
            let mut overflows = is_zero.ty().zero();
            if matches!(op, Op::SDiv | Op::SRem) && !is_minus_one.is_zero() {
                let least = build.binary(Op::Shl, ty.constant(1), ty.constant(ty.lane().size() * 8 - 1));
                let is_least = build.compare(Predicate::Equal, division.operand(0), least);
                overflows = build.binary(Op::And, is_least, is_minus_one);
            }
            let traps = build.binary(Op::Or, is_zero, overflows);
            division.set_operand(1, build.select(traps, ty.constant(1), divisor));
            if !written.contains(&division.function()) {
                continue;
            }
            if self.variant.sees_hazards() {
                let lanes = build.cast(Op::BitCast, traps, Type::int(ty.lanes().unwrap_or(1)));
                let any = build.compare(Predicate::NotEqual, lanes, lanes.ty().zero());
                build.call_named(prelude::WATCH_TRAP, Type::void(), &[any]).marked(TRUSTED);
            }
            if self.checks.has(Kind::DivideByZero) {
                let is_remainder = matches!(op, Op::SRem | Op::URem);
                self.spoil(division, ty, is_zero, Action::Division { is_remainder });
            }
            if self.checks.has(Kind::Overflow) {
                self.spoil(division, ty, overflows, Action::Overflow(Overflow::Division));
            }
        }
    }

    /// Has a use of `result` reported, in the lanes for which `is_bad` holds. `lanes` is its type in the source.
    pub(super) fn spoil(&mut self, result: Value, lanes: Type, is_bad: Value, action: Action) {
        if is_bad.is_zero() {
            return;
        }
        let name = format!("{}{}x{}", prelude::QUOTIENT, lanes.lanes().unwrap_or(0), lanes.lane_bits());
        let (build, site) = (self.module.after(result), self.sites.at(result, action));
        let marker = build.call_named(&name, lanes, &[lanes.zero(), is_bad, site]);
        result.replace_uses_with(build.cast(Op::BitCast, marker, result.ty()));
        marker.set_operand(0, self.module.before(marker).cast(Op::BitCast, result, lanes));
        self.manifest.follows_values = true;
    }

    pub(super) fn remove_quotient_markers(&self) {
        let markers =
            self.module.functions().into_iter().filter(|it| it.name().starts_with(prelude::QUOTIENT));
        for marker in markers.flat_map(Value::users) {
            marker.replace_uses_with(marker.operand(0));
            marker.erase();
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
            let operands: Vec<_> = float_operands(&name, inputs).into_iter().map(unpack).collect();
            let result = unpack(instruction);
            let Some(first) = operands.first() else { continue };
            let is_double = first.ty().lane() == Type::double();
            for lane in 0..result.ty().lanes().unwrap_or(1) {
                let inputs = inputs_of_lane(&name, &operands, lane);
                let counts = inputs.iter().map(|(_, lanes)| lanes.len() as u8).collect();
                let action = Action::Arithmetic { name: name.clone(), operands: counts, is_double };
                let lanes = inputs.into_iter().flat_map(|(value, lanes)| lanes.map(move |at| (value, at)));
                let mut arguments: Vec<_> = [(result, lane)]
                    .into_iter()
                    .chain(lanes)
                    .map(|(value, at)| lane_of(&build, value, at))
                    .collect();
                arguments.resize(1 + MOST_INPUTS, Type::double().zero());
                arguments.push(self.sites.at(instruction, action));
                build.call_named(prelude::WATCH_FLOAT, Type::void(), &arguments);
            }
        }
    }
}

pub fn float_operands(name: &str, inputs: Vec<Value>) -> Vec<Value> {
    // The last argument of these is an integer, even where it is passed as a `double`.
    let count = if ["ldexp", "pown", "rootn"].contains(&name) { 1 } else { 3 };
    inputs.into_iter().filter(|input| input.ty().lane().shape() == Shape::Float).take(count).collect()
}

/// The operands, and their lanes, that go into one lane of the result.
pub fn inputs_of_lane(name: &str, operands: &[Value], lane: u32) -> Vec<(Value, Range<u32>)> {
    let one = |value: Value, at: u32| (value, at..at + 1);
    match operands {
        &[a, b] if name == "cross" => {
            let (next, last) = ((lane + 1) % 3, (lane + 2) % 3);
            vec![one(a, next), one(b, last), one(a, last), one(b, next)]
        }
        _ if MIXERS.contains(&name) => {
            operands.iter().take(2).map(|value| (*value, 0..value.ty().lanes().unwrap_or(1).min(4))).collect()
        }
        _ => operands.iter().map(|value| one(*value, lane)).collect(),
    }
}

fn call_inputs(build: &Builder, call: Value) -> Vec<Value> {
    let value = |(argument, index)| {
        call.argument_copy(index).map_or(argument, |ty| build.load(ty, argument).marked(TRUSTED))
    };
    call.arguments().into_iter().zip(0..).map(value).collect()
}

/// One lane as a `double`. A scalar stands for every lane.
fn lane_of(build: &Builder, value: Value, lane: u32) -> Value {
    let scalar =
        value.ty().lanes().map_or(value, |lanes| build.extract_lane(value, Value::i32(lane.min(lanes - 1))));
    build.float_cast(scalar, Type::double())
}

/// The host's calling convention passes any vector of 8 bytes as a `double`, and `half2` as a `float`.
/// This tells whether such a result really is a `float2`, or is what it seems.
fn returns_floats(call: Value, name: &str) -> bool {
    let symbol = call.callee_name();
    let gives_integers = name.starts_with("is") || ["signbit", "ilogb"].contains(&name);
    let mut vectors = symbol.split("Dv").skip(1).filter_map(|rest| Some(rest.split_once('_')?.1));
    call.ty().lanes().is_some()
        || (!gives_integers && vectors.next().is_none_or(|lane| lane.starts_with(['f', 'd'])))
}

pub fn operation_name(instruction: Value) -> Option<String> {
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
                let name = clgdb_kernel_abi::symbols::source_name(&symbol);
                return (!ONLY_MOVE.iter().any(|part| name.contains(part))
                    && !name.starts_with("convert_")
                    && returns_floats(instruction, name))
                .then(|| name.into());
            }
        },
        _ => return None,
    };
    Some(name.into())
}
