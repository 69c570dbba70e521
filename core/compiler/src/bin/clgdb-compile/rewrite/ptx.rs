//! Turns inline PTX into calls of the functions in `templates/ptx.cl`, one for each instruction.
//!
//! Every register is a word of 64 bits. Assembly with a jump, or with an instruction that has no function, stays as it is.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::builtins;
use crate::debug_info::metadata::unquoted;
use crate::llvm::{Builder, Module, Op, Shape, Type, Value};
use crate::marks::UNKNOWN_PTX;

const PREFIX: &str = "__ptx_";
/// Each function takes this many words.
const OPERANDS: usize = 4;
/// Qualifiers that change nothing here.
const IGNORED: [&str; 11] =
    ["volatile", "relaxed", "acq_rel", "gpu", "sys", "cta", "global", "approx", "rn", "sync", "aligned"];

pub fn is_translated(function: Value) -> bool {
    function.name().starts_with(PREFIX)
}

struct Instruction {
    function: String,
    /// Several for `{a, b}` or `a|p`, and none for an instruction such as `red`.
    results: Vec<String>,
    operands: Vec<String>,
}

pub fn translate(module: Module) {
    let mut known = FxHashMap::default();
    let mut exists = |name: &String| {
        *known.entry(name.clone()).or_insert_with(|| builtins::definitions(&[name]).unknown.is_empty())
    };
    for call in
        module.definitions().into_iter().flat_map(Value::instructions).filter(|it| it.calls_assembly())
    {
        let text = call.assembly().map(Value::text).unwrap_or_default();
        let [_, code, _, constraints, _] = text.split('"').collect::<Vec<_>>()[..] else { continue };
        let code = parse(&unquoted(&format!("\"{code}\"")));
        if let Some(unknown) = code.iter().flatten().find(|it| !exists(&it.function)) {
            call.set_note(UNKNOWN_PTX, &unknown.function[PREFIX.len()..].replace('_', "."));
            continue;
        }
        if let Some(result) = code.and_then(|code| run(&module.before(call), call, &code, constraints)) {
            result.into_iter().for_each(|result| call.replace_uses_with(result));
            call.erase();
        }
    }
}

fn parse(code: &str) -> Option<Vec<Instruction>> {
    // LLVM writes an operand as `$0` or `${0}`, and for this target a brace as `$(` or `$)`.
    let code = code.replace("$(", "{").replace("$)", "}").replace("$|", "|");
    let code: String =
        code.lines().flat_map(|line| [line.split("//").next().unwrap_or_default(), " "]).collect();
    let statements = code
        .split(';')
        .map(|it| it.trim_matches(|c: char| c.is_whitespace()).trim_start_matches(['{', '}', ' ', '\t']));
    let (mut all, mut declared) = (Vec::new(), FxHashSet::default());
    for statement in statements.filter(|it| !it.is_empty()) {
        if let Some(rest) = statement.strip_prefix(".reg") {
            // A name that is declared again may hide the first.
            let mut names = rest.split([' ', '\t', ',']).filter(|it| !it.is_empty() && !it.starts_with('.'));
            names.all(|name| declared.insert(name)).then_some(())?;
            continue;
        }
        let (guard, statement) = match statement.strip_prefix('@') {
            Some(rest) => {
                rest.split_once(char::is_whitespace).map(|(guard, rest)| (Some(guard), rest.trim()))?
            }
            None => (None, statement),
        };
        let (opcode, rest) = statement.split_once(char::is_whitespace).unwrap_or((statement, ""));
        let parts: Vec<_> = opcode.split('.').filter(|part| !IGNORED.contains(part)).collect();
        let words = |text: &str| -> Vec<String> {
            let plain = text.replace(['{', '}', '[', ']'], "").replace(char::is_whitespace, "");
            plain.split([',', '|']).filter(|word| !word.is_empty()).map(String::from).collect()
        };
        let first_end =
            rest.find(if rest.trim_start().starts_with('{') { '}' } else { ',' }).unwrap_or(rest.len());
        let (results, operands) =
            rest.split_at(if ["red", "bar", "membar"].contains(parts.first()?) { 0 } else { first_end });
        let (results, mut operands) = (words(results), words(operands));
        // PTX converts a float literal to the instruction's type.
        let other_float = if parts.last()?.ends_with("64") { "0f" } else { "0d" };
        operands.iter().all(|it| !it.to_ascii_lowercase().starts_with(other_float)).then_some(())?;
        let function = format!("{PREFIX}{}", parts.join("_"));
        let function = match (function.strip_prefix("__ptx_mov_"), results.len(), operands.first()) {
            (Some(width), 1, _) if operands.len() == 2 => format!("{PREFIX}pack_{width}"),
            (Some(width), 2, _) => format!("{PREFIX}unpack_{width}"),
            (Some(_), _, Some(special)) if special == "%laneid" => {
                format!("{PREFIX}{}", &operands.remove(0)[1..])
            }
            _ => function,
        };
        // The last operand of a shuffle names the work-items that take part, and those are the ones that come.
        operands.truncate(if parts[0] == "shfl" { 3 } else { usize::MAX });
        let is_pure = !["atom", "red", "shfl", "vote", "bar"].contains(&parts[0]) && !parts.contains(&"cc");
        (operands.len() <= OPERANDS && (guard.is_none() || (is_pure && results.len() == 1))).then_some(())?;
        match guard {
            None => all.push(Instruction { function, results, operands }),
            Some(guard) => {
                let mut choices =
                    vec!["guarded".to_owned(), results[0].clone(), guard.trim_start_matches('!').into()];
                choices[..2].rotate_left(usize::from(guard.starts_with('!')));
                all.push(Instruction { function, results: vec!["guarded".into()], operands });
                all.push(Instruction { function: format!("{PREFIX}selp_b64"), results, operands: choices });
            }
        }
    }
    Some(all)
}

/// PTX writes a float by its bits, as in `0f3F800000`.
fn literal(word: &str) -> Option<u64> {
    let digits = word.trim_start_matches('-').trim_end_matches('U').to_ascii_lowercase();
    let size = match ["0x", "0f", "0d"].iter().find_map(|prefix| digits.strip_prefix(prefix)) {
        Some(hexadecimal) => u64::from_str_radix(hexadecimal, 16).ok()?,
        None if digits.len() > 1 && digits.starts_with('0') => u64::from_str_radix(&digits, 8).ok()?,
        None => digits.parse().ok()?,
    };
    Some(if word.starts_with('-') { size.wrapping_neg() } else { size })
}

fn bits_of(ty: Type) -> Option<Type> {
    (!ty.is_aggregate() && ty.stored_size() <= 8).then(|| Type::int(ty.stored_size() as u32 * 8))
}

fn to_word(build: &Builder, value: Value) -> Option<Value> {
    Some(match value.ty().shape() {
        _ if value.space().is_some() => build.cast(Op::PtrToInt, value, Type::int(64)),
        Shape::Integer { .. } => build.resize(value, Type::int(64)),
        _ => build.resize(build.cast(Op::BitCast, value, bits_of(value.ty())?), Type::int(64)),
    })
}

fn from_word(build: &Builder, word: Value, ty: Type) -> Option<Value> {
    Some(match ty.shape() {
        _ if ty.space().is_some() => build.cast(Op::IntToPtr, word, ty),
        Shape::Integer { .. } => build.resize(word, ty),
        _ => build.cast(Op::BitCast, build.resize(word, bits_of(ty)?), ty),
    })
}

/// Gives the assembly's result, if it has one. After a failure the kernel is refused, so what has been built is harmless.
fn run(build: &Builder, call: Value, code: &[Instruction], constraints: &str) -> Option<Option<Value>> {
    (!constraints.contains('*')).then_some(())?;
    let constraints: Vec<_> =
        constraints.split(',').filter(|it| !it.is_empty() && !it.starts_with('~')).collect();
    let outputs = constraints.iter().filter(|it| it.starts_with('=')).count();
    let mut registers = FxHashMap::default();
    for ((number, constraint), value) in constraints.iter().enumerate().skip(outputs).zip(call.arguments()) {
        // An operand that is read and written has its output's number as its constraint.
        for name in [Some(number), constraint.parse().ok()].into_iter().flatten() {
            registers.insert(format!("${name}"), to_word(build, value)?);
        }
    }
    for Instruction { function, results, operands } in code {
        let term = |word: &str| registers.get(word).copied().or_else(|| literal(word).map(Value::i64));
        let operand = |word: &String| match word.split_once('+') {
            Some((base, offset)) => Some(build.binary(Op::Add, term(base)?, term(offset)?)),
            // A guarded instruction may be the first to write its result.
            None => term(word).or(results.contains(word).then(|| Value::i64(0))),
        };
        let mut words = operands.iter().map(operand).collect::<Option<Vec<_>>>()?;
        words.resize(OPERANDS, Value::i64(0));
        let result = build.call_named(function, Type::int(64), &words);
        match &results[..] {
            [] => {}
            [whole] => _ = registers.insert(whole.clone(), result),
            // Two results have half of the word each.
            [low, high] if function.contains("shfl") || function.contains("unpack") => {
                registers.insert(low.clone(), build.binary(Op::And, result, Value::i64(u32::MAX.into())));
                registers.insert(high.clone(), build.binary(Op::LShr, result, Value::i64(32)));
            }
            _ => return None,
        }
    }
    let output = |number: usize, ty| from_word(build, *registers.get(&format!("${number}"))?, ty);
    match outputs {
        0 => Some(None),
        1 => output(0, call.ty()).map(Some),
        _ => call
            .ty()
            .members()
            .into_iter()
            .enumerate()
            .try_fold(call.ty().zero(), |all, (number, ty)| {
                Some(build.insert(all, output(number, ty)?, number as u32))
            })
            .map(Some),
    }
}
