//! The words for an operation that makes a NaN or an infinity.

use clgdb_kernel_abi::manifest::Action;
use clgdb_model::finding::Kind;
use clgdb_model::text::joined;

use crate::launch::Fault;

/// `inputs` has the lanes of each operand in turn. Gives nothing if `action` is no arithmetic.
pub fn not_finite(action: &Action, result: f64, inputs: &[f64]) -> Option<Fault> {
    let Action::Arithmetic { name, operands, is_double } = action else { return None };
    let show = |value: &f64| if *is_double { format!("{value:?}") } else { format!("{:?}", *value as f32) };
    let mut lanes = inputs.iter().map(show);
    let operand = |count: &u8| {
        let text = joined(lanes.by_ref().take(usize::from(*count)), ", ");
        if *count == 1 { text } else { format!("({text})") }
    };
    let shown: Vec<_> = operands.iter().map(operand).collect();
    let operation = match (name.as_str(), &shown[..]) {
        ("*+", [a, b, c]) => format!("{a} * {b} + {c}"),
        ("+" | "-" | "*" | "/", [a, b]) => format!("{a} {name} {b}"),
        ("cross", [a, b, c, d]) => format!("in cross, {a} * {b} - {c} * {d}"),
        ("narrowing", [a]) => format!("converting {a} to a narrower type"),
        _ => format!("{name}({})", shown.join(", ")),
    };
    Some(Fault::new(Kind::Nan, format!("{operation} gives {}", show(&result))))
}
