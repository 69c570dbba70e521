//! The operations that only compute a value.

use super::Writer;
use super::types::{converted, is_boolean, mask, reinterpreted, unsigned};
use crate::builtins::types::{Number, Scalar};
use crate::llvm::api::LLVMGetFCmpPredicate;
use crate::llvm::{Op, Predicate, Shape, Type, Value};

/// Whether a comparison of vectors is written where it is widened, with no mask of `int`s between.
pub fn is_written_at_uses(comparison: Value) -> bool {
    matches!(comparison.op(), Op::ICmp | Op::FCmp)
        && comparison.ty().lanes().is_some()
        && comparison.users().iter().all(|user| user.op() == Op::SExt)
}

fn operator(op: Op) -> &'static str {
    match op {
        Op::Add | Op::FAdd => "+",
        Op::Sub | Op::FSub => "-",
        Op::Mul | Op::FMul => "*",
        Op::UDiv | Op::SDiv | Op::FDiv => "/",
        Op::URem | Op::SRem => "%",
        Op::Shl => "<<",
        Op::LShr | Op::AShr => ">>",
        Op::And => "&",
        Op::Or => "|",
        _ => "^",
    }
}

impl Writer<'_> {
    /// Text for a value, which needs no brackets as an operand.
    pub(super) fn text(&mut self, value: Value) -> String {
        match () {
            () if self.analysis.pointers.is_handle(value) => self.name(value),
            () if value.space().is_some() => self.pointer(value).address(),
            () if value.is_constant_expression() => format!("({})", self.expression(value)),
            () if value.is_constant() => self.constant(value),
            () => self.name(value),
        }
    }

    /// Text for a number, read as the type `wanted` of the same size.
    pub(super) fn text_as(&mut self, value: Value, wanted: Number) -> String {
        reinterpreted(&self.text(value), self.number(value.ty()), wanted)
    }

    /// One lane of a vector. A scalar stands for every lane.
    pub(super) fn lane(&mut self, vector: Value, lane: u32) -> String {
        match vector.ty().lanes() {
            Some(_) if vector.is_constant() => {
                let part = self.text(vector.constant_part(lane));
                if is_boolean(vector.ty()) { format!("-(int){part}") } else { part }
            }
            Some(2..) => format!("{}.s{lane:x}", self.text(vector)),
            _ => self.text(vector),
        }
    }

    pub(super) fn vector(&mut self, ty: Type, mut lanes: Vec<String>) -> String {
        let number = self.number(ty);
        lanes.resize(number.lanes as usize, self.zero(ty.lane()));
        if lanes.iter().all(|lane| *lane == lanes[0]) {
            lanes.truncate(1);
        }
        format!("(({number})({}))", lanes.join(", "))
    }

    pub(super) fn expression(&mut self, value: Value) -> String {
        match value.op() {
            Op::FRem => format!("fmod({}, {})", self.text(value.operand(0)), self.text(value.operand(1))),
            op if op.is_binary() => self.binary(value),
            op if op.is_cast() => self.cast(value),
            Op::FNeg => format!("-{}", self.text(value.operand(0))),
            Op::Freeze => self.text(value.operand(0)),
            Op::ICmp | Op::FCmp => self.comparison(value, Scalar::Int),
            Op::Select => self.select(value),
            Op::ExtractElement => self.extract_lane(value),
            Op::InsertElement => self.insert_lane(value),
            Op::Shuffle if value.is_instruction() => self.shuffle(value),
            Op::ExtractValue => format!("{}{}", self.text(value.operand(0)), member_path(value)),
            Op::InsertValue => {
                let (name, old, new) =
                    (self.name(value), self.text(value.operand(0)), self.text(value.operand(1)));
                format!("{old}, {name}{} = {new}", member_path(value))
            }
            Op::Fence | Op::CompareExchange | Op::AtomicUpdate => {
                self.refuse("it uses the compiler's own atomics")
            }
            _ => self.refuse("it has an operation that OpenCL C lacks"),
        }
    }

    fn binary(&mut self, value: Value) -> String {
        let (op, number) = (value.op(), self.number(value.ty()));
        let is_unsigned = match op {
            Op::Add | Op::Sub | Op::Mul => !self.program.is_signed(value),
            _ => matches!(op, Op::UDiv | Op::URem | Op::LShr | Op::Shl),
        };
        let working = if is_unsigned { unsigned(number) } else { number };
        let [left, mut right] = [0, 1].map(|index| self.text_as(value.operand(index), working));
        // As on the engine, a division by zero is one by 1. A CPU would trap, and a compiler may drop the check.
        if self.analysis.divisions.contains(&value) {
            right = format!("({right} == ({working})0 ? ({working})1 : {right})");
        }
        // A narrow scalar would be promoted to `int`, which can overflow.
        let promotion =
            if is_unsigned && number.lanes == 1 && number.scalar.bits() < 32 { "(uint)" } else { "" };
        let text = format!("{promotion}{left} {} {right}", operator(op));
        if working == number { text } else { reinterpreted(&format!("({text})"), working, number) }
    }

    fn cast(&mut self, cast: Value) -> String {
        let (source, op) = (cast.operand(0), cast.op());
        if op == Op::IntToPtr {
            let from = unsigned(self.number(source.ty()));
            return format!("({})(size_t){}", self.type_name(cast.ty()), self.text_as(source, from));
        }
        let to = self.number(cast.ty());
        if op == Op::PtrToInt {
            return format!("({to})(size_t){}", self.text(source));
        }
        if op == Op::SExt && source.is_instruction() && is_written_at_uses(source) {
            return self.comparison(source, to.scalar);
        }
        let (from, text) = (self.number(source.ty()), self.text(source));
        let is_mask = to.lanes > 1;
        match op {
            Op::BitCast if is_boolean(source.ty()) || is_boolean(cast.ty()) => {
                self.refuse("it packs booleans")
            }
            Op::BitCast => format!("as_{to}({text})"),
            Op::Trunc if is_boolean(cast.ty()) && is_mask => {
                converted(&format!("-({text} & ({from})1)"), from, to)
            }
            Op::Trunc if is_boolean(cast.ty()) => format!("{text} & 1"),
            // A true `bool` is 1, and a true lane of a mask is -1.
            _ if is_boolean(source.ty()) => {
                let is_negated = matches!(op, Op::SExt | Op::SiToFp) != is_mask;
                converted(&format!("{}{text}", if is_negated { "-" } else { "" }), from, to)
            }
            Op::ZExt | Op::UiToFp => {
                converted(&reinterpreted(&text, from, unsigned(from)), unsigned(from), to)
            }
            Op::FpToUi => reinterpreted(&converted(&text, from, unsigned(to)), unsigned(to), to),
            _ => converted(&text, from, to),
        }
    }

    /// For vectors, a mask whose lanes are of type `lane`.
    fn comparison(&mut self, comparison: Value, lane: Scalar) -> String {
        let ty = comparison.operand(0).ty();
        let text = match comparison.op() {
            Op::ICmp => self.integer_comparison(comparison),
            _ => self.float_comparison(comparison),
        };
        if ty.lanes().is_none() {
            return text;
        }
        let from = mask(self.number(ty));
        converted(&format!("({text})"), from, Number { scalar: lane, ..from })
    }

    fn integer_comparison(&mut self, comparison: Value) -> String {
        let predicate = Predicate::of(comparison);
        let sign = ["==", "!=", ">", ">=", "<", "<=", ">", ">=", "<", "<="]
            [predicate as usize - Predicate::Equal as usize];
        let is_unsigned =
            !predicate.is_signed() && !matches!(predicate, Predicate::Equal | Predicate::NotEqual);
        let [left, right] = [0, 1].map(|index| match comparison.operand(index) {
            operand if is_unsigned && operand.space().is_none() => {
                let wanted = unsigned(self.number(operand.ty()));
                self.text_as(operand, wanted)
            }
            operand => self.text(operand),
        });
        format!("{left} {sign} {right}")
    }

    /// In LLVM's numbering, predicates from 8 on also hold for NaN, and each is the opposite of one below 8.
    fn float_comparison(&mut self, comparison: Value) -> String {
        let [a, b] = [0, 1].map(|index| self.text(comparison.operand(index)));
        let ordered = |predicate| match predicate {
            1..=5 => format!("{a} {} {b}", ["==", ">", ">=", "<", "<="][predicate as usize - 1]),
            6 => format!("islessgreater({a}, {b})"),
            7 => format!("isordered({a}, {b})"),
            _ => format!("{a} < {b} && {a} > {b}"),
        };
        match LLVMGetFCmpPredicate(comparison) {
            14 => format!("{a} != {b}"),
            predicate @ 8.. => format!("!({})", ordered(15 - predicate)),
            predicate => ordered(predicate),
        }
    }

    fn select(&mut self, select: Value) -> String {
        let [condition, yes, no] = [0, 1, 2].map(|index| self.text(select.operand(index)));
        if select.operand(0).ty().lanes().is_none() {
            return format!("{condition} ? {yes} : {no}");
        }
        let (from, to) = (self.number(select.operand(0).ty()), mask(self.number(select.ty())));
        format!("select({no}, {yes}, {})", converted(&condition, from, to))
    }

    /// An index that names no lane gives the first.
    fn extract_lane(&mut self, extraction: Value) -> String {
        let (vector, index) = (extraction.operand(0), extraction.operand(1));
        let lanes = vector.ty().lanes().unwrap_or(1);
        if let Some(lane) = index.as_integer() {
            return self.lane(vector, u32::try_from(lane).ok().filter(|lane| *lane < lanes).unwrap_or(0));
        }
        let index = self.text(index);
        let choices: String =
            (1..lanes).map(|lane| format!("{index} == {lane} ? {} : ", self.lane(vector, lane))).collect();
        choices + &self.lane(vector, 0)
    }

    fn insert_lane(&mut self, insertion: Value) -> String {
        let (ty, vector, index) = (insertion.ty(), insertion.operand(0), insertion.operand(2));
        let (lanes, mut new) = (ty.lanes().unwrap_or(1), self.text(insertion.operand(1)));
        if is_boolean(ty) {
            new = format!("-(int){new}");
        }
        match index.as_integer() {
            Some(_) if lanes == 1 || vector.is_undefined() => format!("({}){new}", self.number(ty)),
            Some(lane) if (0..lanes.into()).contains(&lane) && insertion.is_instruction() => {
                format!("{}, {}.s{lane:x} = {new}", self.text(vector), self.name(insertion))
            }
            _ => {
                let (index, scalar) = (self.text(index), self.number(ty).scalar);
                let lane =
                    |lane| format!("({scalar})({index} == {lane} ? {new} : {})", self.lane(vector, lane));
                let lanes = (0..lanes).map(lane).collect();
                self.vector(ty, lanes)
            }
        }
    }

    fn shuffle(&mut self, shuffle: Value) -> String {
        let (first, mask) = (shuffle.operand(0), shuffle.shuffle_mask());
        let width = first.ty().lanes().unwrap_or(1);
        let digits =
            mask.iter().map(|lane| lane.filter(|lane| *lane < width).map(|lane| format!("{lane:x}")));
        if let Some(digits) = digits.collect::<Option<String>>()
            && width > 1
            && self.number(shuffle.ty()).lanes as usize == mask.len()
        {
            return format!("{}.s{digits}", self.text(first));
        }
        let lane = |lane: Option<u32>| match lane {
            Some(lane) => self.lane(shuffle.operand(lane / width), lane % width),
            None => self.zero(shuffle.ty().lane()),
        };
        let lanes = mask.into_iter().map(lane).collect();
        self.vector(shuffle.ty(), lanes)
    }
}

/// The way to the member that an `extractvalue` or an `insertvalue` names, such as `.m1.e[2]`.
fn member_path(instruction: Value) -> String {
    let mut ty = instruction.operand(0).ty();
    let step = |index: u32| {
        let text = if ty.shape() == Shape::Struct { format!(".m{index}") } else { format!(".e[{index}]") };
        ty = ty.members()[index as usize];
        text
    };
    instruction.member_path().into_iter().map(step).collect()
}
