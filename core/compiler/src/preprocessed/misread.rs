//! Rewrites the parts of an expression that debuggers misread.

use std::mem::take;

use super::tokens::{is_name, tokens};
use crate::pure_builtins::{self, VECTOR_PREFIX};

/// An expression with the same value, as gdb reads it in a kernel.
pub fn for_gdb(expression: &str) -> String {
    without_and(without_vector_literals(expression).as_deref().unwrap_or(expression))
}

/// What has been read between one pair of brackets.
#[derive(Default)]
struct Level {
    done: String,
    /// Those before each `&&` of the chain that is being read.
    operands: Vec<String>,
    last_operand: String,
}

impl Level {
    fn end_chain(&mut self) {
        let (operands, last) = (take(&mut self.operands), take(&mut self.last_operand));
        let negated: Vec<_> = operands.iter().chain([&last]).map(|it| format!("!({})", it.trim())).collect();
        self.done += &if operands.is_empty() { last } else { format!("!({})", negated.join(" || ")) };
    }

    fn into_text(mut self) -> String {
        self.end_chain();
        self.done
    }
}

/// In OpenCL C, gdb 13 gives the opposite of `a && b`. So that becomes `!(!(a) || !(b))`.
pub fn without_and(text: &str) -> String {
    let (mut outer, mut level, mut done) = (Vec::new(), Level::default(), 0);
    for (start, token) in tokens(text) {
        if start < done {
            continue;
        }
        let longer = ["<<=", ">>=", "&&", "||", "::", "==", "!=", "<=", ">="];
        let token = longer.into_iter().find(|it| text[start..].starts_with(it)).unwrap_or(token);
        level.last_operand += &text[done..start];
        done = start + token.len();
        match token {
            "&&" => level.operands.push(take(&mut level.last_operand)),
            // These bind less tightly.
            "||" | "?" | ":" | "," | ";" | "=" | "<<=" | ">>=" => {
                level.end_chain();
                level.done += token;
            }
            "(" | "[" | "{" => {
                level.last_operand += token;
                outer.push(take(&mut level));
            }
            ")" | "]" | "}" => {
                let Some(around) = outer.pop() else { return text.into() };
                let inner = std::mem::replace(&mut level, around).into_text();
                level.last_operand.extend([&inner, token]);
            }
            _ => level.last_operand += token,
        }
    }
    if outer.is_empty() { level.into_text() + &text[done..] } else { text.into() }
}

/// `body` with an `f` after each literal of type `double`.
pub fn with_floats(body: &str) -> String {
    let (mut result, mut done) = (String::new(), 0);
    for (start, token) in tokens(body) {
        let is_number = |text: &str| text.starts_with(|first: char| first.is_ascii_digit());
        if start < done || !(is_number(token) || (token == "." && is_number(&body[start + 1..]))) {
            continue;
        }
        let mut previous = ' ';
        let is_end = |next: char| {
            let is_sign = "+-".contains(next) && "eEpP".contains(previous);
            previous = next;
            !(next.is_ascii_alphanumeric() || next == '.' || is_sign)
        };
        let end = body[start..].find(is_end).map_or(body.len(), |length| start + length);
        let number = body[start..end].to_ascii_lowercase();
        let is_real =
            if number.starts_with("0x") { number.contains('p') } else { number.contains(['.', 'e']) };
        let has_suffix = number.ends_with(|last: char| last.is_ascii_alphabetic());
        result.extend([&body[done..end], if is_real && !has_suffix { "f" } else { "" }]);
        done = end;
    }
    result + &body[done..]
}

/// Debuggers take the commas of `(float2)(1, 2)` for C's operator, so it becomes a call.
/// `None` if there may be such a literal whose type has another name.
pub fn without_vector_literals(body: &str) -> Option<String> {
    let tokens: Vec<_> = tokens(body).collect();
    let (mut result, mut done) = (String::new(), 0);
    for index in 0..tokens.len() {
        let [(start, "("), (_, ty), (_, ")"), (open, "("), rest @ ..] = &tokens[index..] else { continue };
        if is_name(ty) && has_comma(rest) {
            pure_builtins::is_vector_type(ty).then_some(())?;
            result += &format!("{} {VECTOR_PREFIX}{ty}", &body[done..*start]);
            done = *open;
        }
    }
    Some(result + &body[done..])
}

/// Whether one comes before the bracket that closes these tokens.
fn has_comma(tokens: &[(usize, &str)]) -> bool {
    let mut depth = 0;
    for (_, token) in tokens {
        match *token {
            "," | "__VA_ARGS__" if depth == 0 => return true,
            ")" if depth == 0 => break,
            "(" => depth += 1,
            ")" => depth -= 1,
            _ => {}
        }
    }
    false
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_and_keeps_its_operands() {
        let rewritten = [
            ("a == 1 && b[i && j] & 2 && c", "!(!(a == 1) || !(b[!(!(i) || !(j))] & 2) || !(c))"),
            ("x = a && b || c ? d && e : f", "x =!(!(a) || !(b))|| c ?!(!(d) || !(e)): f"),
            ("f(a <= b && s::c, \"&&\")", "f(!(!(a <= b) || !(s::c)), \"&&\")"),
            ("(float2)(1, a && b)", " __vector_float2(1,!(!(a) || !(b)))"),
        ];
        assert_eq!(rewritten.map(|(text, _)| for_gdb(text)), rewritten.map(|(_, wanted)| wanted));
    }

    #[test]
    fn mutated_text_without_an_and_stays() {
        for text in clgdb_fuzz::text_mutations("a[1] <<= (b & c) ? '(' : f(\"é\", {1})", 2000) {
            assert!(text.contains("&&") || without_and(&text) == text, "{text}");
        }
    }

    #[test]
    fn without_doubles_a_literal_is_a_float() {
        let body = "0.1 + .5 * 1e-3 - 2. + 0x1p-2 + 0x1e + 1.5f + 7 + v1.s0";
        assert_eq!(with_floats(body), "0.1f + .5f * 1e-3f - 2.f + 0x1p-2f + 0x1e + 1.5f + 7 + v1.s0");
    }
}
