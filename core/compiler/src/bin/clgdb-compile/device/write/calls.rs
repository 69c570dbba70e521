//! Calls of the program's own functions, of built-in functions, and of LLVM's intrinsics.

use clgdb_kernel_abi::symbols::{MAKE_SAMPLER, source_name};

use super::Writer;
use super::constants::string_literal;
use super::types::{qualifier, reinterpreted, unsigned};
use crate::accesses::{self, Access, is_annotation};
use crate::builtins::signature::Signature;
use crate::builtins::types::{Number, Type as Declared};
use crate::llvm::{Attributes, Value, string_at};

/// Drivers need not give these constants the numbers that clang gives them.
const FENCES: [&str; 3] = ["CLK_LOCAL_MEM_FENCE", "CLK_GLOBAL_MEM_FENCE", "CLK_IMAGE_MEM_FENCE"];
const ORDERS: [&str; 6] = ["relaxed", "", "acquire", "release", "acq_rel", "seq_cst"];
const SCOPES: [&str; 5] = ["work_item", "work_group", "device", "all_svm_devices", "sub_group"];

/// Intrinsics that are built-in functions on unsigned integers or on floats, and how many arguments those take.
const INTRINSICS: [(&str, &str, usize); 12] = [
    ("fma", "fma", 3),
    ("fabs", "fabs", 1),
    ("sqrt", "sqrt", 1),
    ("floor", "floor", 1),
    ("ceil", "ceil", 1),
    ("trunc", "trunc", 1),
    ("rint", "rint", 1),
    ("copysign", "copysign", 2),
    ("minnum", "fmin", 2),
    ("maxnum", "fmax", 2),
    ("ctpop", "popcount", 1),
    ("ctlz", "clz", 1),
];

impl Writer<'_> {
    pub(super) fn call(&mut self, call: Value) {
        if let Some(assembly) = call.assembly() {
            return self.assembly(call, assembly);
        }
        let Some(callee) = call.callee() else { return self.give_up("it calls a block") };
        let (symbol, accesses) = (callee.name(), accesses::of(call));
        match (source_name(&symbol), accesses.as_deref()) {
            (_, Some(copies)) if !callee.is_declaration() => self.own_call(call, callee, copies),
            _ if is_annotation(call) => {}
            (_, Some(accesses)) if symbol.starts_with("llvm.mem") => self.block_operation(call, accesses),
            _ if callee.is_intrinsic() => {
                let expression = self.intrinsic(call, symbol.split('.').nth(1).unwrap_or_default());
                self.assign(call, &expression);
            }
            (MAKE_SAMPLER, _) => self.define_sampler(call),
            ("printf", _) => self.printf(call),
            ("prefetch", _) => {}
            ("wait_group_events", _) => self.line("barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE);"),
            (name, Some([read, write])) if name.starts_with("async_") => {
                self.asynchronous_copy(call, read, write)
            }
            (name @ ("__to_global" | "__to_local" | "__to_private"), _) => {
                let pointer = self.text(call.operand(0));
                self.assign(call, &format!("{}({pointer})", &name[2..]));
            }
            (name, accesses) => match Signature::parse(&symbol) {
                Some(signature) => self.builtin(call, &signature, accesses),
                None => self.give_up(&format!("it calls {name}, which cannot be written for the device")),
            },
        }
    }

    fn own_call(&mut self, call: Value, callee: Value, copies: &[Access]) {
        let types = |values: Vec<Value>| values.into_iter().map(Value::ty).collect::<Vec<_>>();
        if types(callee.parameters()) != types(call.arguments()) || callee.result_type() != call.ty() {
            return self.give_up(&format!("a call of {} does not match its definition", callee.name()));
        }
        let (pointers, mut arguments) =
            (&self.analysis.pointers, vec![self.log_arguments(call) + super::deferred::ARGUMENT]);
        arguments.extend(self.searches().then(|| "clgdb_objects".into()));
        arguments.extend(self.races().map(|_| super::races::ARGUMENT.into()));
        arguments.extend(self.notes_bad_values().then(|| super::bad_values::ARGUMENT.into()));
        for ((argument, parameter), index) in call.arguments().into_iter().zip(callee.parameters()).zip(0..) {
            if let Some(copy) = copies.iter().find(|copy| copy.operand == index) {
                arguments.push(self.struct_argument(copy, copy_alignment(callee, index)));
            } else if let Some(ty) = self.handle_types.get(&argument).cloned() {
                self.handle_types.insert(parameter, ty);
                arguments.extend([self.name(argument), self.handle_word(argument)]);
            } else if pointers.is_pointer(parameter) {
                arguments.extend(self.pointer(argument).parts());
            } else {
                arguments.push(self.text(argument));
            }
        }
        let name = self.name(callee);
        self.guarded(call, None, &format!("{name}({})", arguments.join(", ")));
    }

    fn intrinsic(&mut self, call: Value, name: &str) -> String {
        let arguments = call.arguments();
        if let Some((_, builtin, count)) = INTRINSICS.into_iter().find(|(own, ..)| *own == name) {
            let own = self.number(call.ty());
            let taken = if own.scalar.is_real() { own } else { unsigned(own) };
            let arguments: Vec<_> = arguments[..count].iter().map(|it| self.text_as(*it, taken)).collect();
            return reinterpreted(&format!("{builtin}({})", arguments.join(", ")), taken, own);
        }
        match (name, &arguments[..]) {
            // In one expression, the driver may fuse them as it would have in the source.
            ("fmuladd", &[a, b, c]) => format!("{} * {} + {}", self.text(a), self.text(b), self.text(c)),
            ("expect", &[value, ..]) => self.text(value),
            ("is", _) if call.callee_name().starts_with("llvm.is.constant") => "false".into(),
            _ => self.refuse(&format!("it uses {}, which OpenCL C lacks", call.callee_name())),
        }
    }

    fn printf(&mut self, call: Value) {
        let argument = |value: Value| match (value.space(), string_at(value)) {
            (Some(_), Some(text)) => string_literal(&text),
            _ => self.text(value),
        };
        let arguments: Vec<_> = call.arguments().into_iter().map(argument).collect();
        let has_strings = string_at(call.operand(0)).is_none_or(|format| format.contains(&b's'));
        if has_strings && call.arguments().iter().any(|it| it.space().is_some() && string_at(*it).is_none()) {
            self.note_gap(call, "a string that printf reads through a pointer".into());
        }
        self.assign(call, &format!("printf({})", arguments.join(", ")));
    }

    /// Each argument has the very type that the source gave it, so that the driver picks the same overload.
    fn builtin(&mut self, call: Value, signature: &Signature, accesses: Option<&[Access]>) {
        let (name, arguments) = (signature.name, call.arguments());
        if arguments.len() != signature.parameters.len() {
            return self.give_up(&format!("a call of {name} does not match its declaration"));
        }
        let mut guard = self.guards(accesses.unwrap_or_default());
        if accesses.is_none() {
            self.note_gap(call, format!("the accesses of {name}"));
        }
        if let Some(Declared::Image(image)) = signature.parameters.first() {
            self.watch_image(call, signature);
            let bounds = self.pixel_guard(call, signature, image).map(|test| format!("({test})"));
            let conditions = bounds.into_iter().chain(self.pixel_notes(call, signature, image));
            guard = conditions.reduce(|all, next| format!("{all} && {next}"));
        }
        // PoCL's compiler takes it that the result fits a signed number, and drops the tests that follow.
        if let ("abs", [Declared::Number(number @ Number { lanes: 1, scalar })]) =
            (name, &signature.parameters[..])
            && !scalar.is_unsigned()
        {
            let (value, wrapping) = (self.text_as(arguments[0], *number), super::types::unsigned(*number));
            return self.assign(
                call,
                &format!("({wrapping})({value} < 0 ? -({wrapping}){value} : ({wrapping}){value})"),
            );
        }
        let argument = |index: usize| self.builtin_argument(signature, index, arguments[index]);
        let text = format!("{name}({})", (0..arguments.len()).map(argument).collect::<Vec<_>>().join(", "));
        // The IR does not tell whether the result is signed.
        let text = match super::types::number(call.ty()) {
            Some(number @ Number { lanes: 2.., scalar }) if !scalar.is_real() => {
                format!("as_{number}({text})")
            }
            _ => text,
        };
        self.guarded(call, guard, &text);
    }

    fn builtin_argument(&mut self, signature: &Signature, index: usize, value: Value) -> String {
        let (name, constant) = (signature.name, value.as_integer().and_then(|it| usize::try_from(it).ok()));
        let takes_fences =
            index == 0 && (name.ends_with("barrier") || name.ends_with("_fence")) && name != "get_fence";
        match &signature.parameters[index] {
            Declared::Number(_) if takes_fences && matches!(constant, Some(1..8)) => {
                fences(constant.unwrap_or(0))
            }
            Declared::Number(number) => self.text_as(value, *number),
            Declared::Pointer(_, target) => {
                let is_c11 = index == 0 && is_c11_atomic(name);
                let target = match name.starts_with("atomic_flag") {
                    true => "atomic_flag".into(),
                    false => format!("{}{target}", if is_c11 { "atomic_" } else { "" }),
                };
                format!("({} {target} *){}", qualifier(value.space()), self.text(value))
            }
            Declared::Named(ty @ ("memory_order" | "memory_scope")) => {
                let names: &[&str] = if *ty == "memory_order" { &ORDERS } else { &SCOPES };
                match constant.and_then(|at| names.get(at)).filter(|name| !name.is_empty()) {
                    Some(name) => format!("{ty}_{name}"),
                    None => format!("({ty}){}", self.text(value)),
                }
            }
            _ if self.handle_types.contains_key(&value) => self.name(value),
            other => self.refuse(&format!("it gives {name} a {other} of unknown origin")),
        }
    }
}

pub fn fences(bits: usize) -> String {
    let names = FENCES.iter().enumerate().filter(|(bit, _)| bits >> bit & 1 != 0).map(|(_, name)| *name);
    names.collect::<Vec<_>>().join(" | ")
}

/// Whether a function takes `atomic_int` and its kin, and not plain numbers.
fn is_c11_atomic(name: &str) -> bool {
    let stems = ["init", "load", "store", "exchange", "compare_exchange", "fetch_"];
    name.strip_prefix("atomic_").is_some_and(|rest| stems.iter().any(|stem| rest.starts_with(stem)))
}

/// The alignment of a struct that `function` takes by value.
pub fn copy_alignment(function: Value, index: u32) -> u64 {
    Attributes::of_parameter(function, index).alignment().unwrap_or(1)
}
