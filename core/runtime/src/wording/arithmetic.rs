//! The words for an operation that makes a NaN or an infinity, or whose result does not fit.

use clgdb_kernel_abi::manifest::{Action, Overflow};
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

/// For the sum, the difference or the product of two scalars.
pub fn signed_overflow(action: &Action, operands: Option<[i64; 2]>) -> Option<Fault> {
    let Action::Overflow(Overflow::Signed { operator, bits }) = action else { return None };
    let (ty, remedy) = if *bits == 32 { ("an int", "long, or in uint") } else { ("a long", "ulong") };
    let result = match operands {
        Some([left, right]) => format!("{left} {operator} {right}"),
        None => format!("the result of {operator}"),
    };
    let help = format!("signed overflow is undefined: compute in {remedy} if it should wrap around");
    Some(Fault::new(Kind::Overflow, format!("{result} does not fit {ty}")).help(help))
}

/// For a result that did not fit, and is used. `action` is that of the result, or else that of its use.
pub fn spoilt_result(action: &Action) -> Fault {
    let differs = |remedy: &str| format!("devices differ in the result{remedy}");
    let (message, help) = match action {
        Action::Overflow(Overflow::Conversion { to }) => (
            format!("a number that is NaN, infinite or out of range is converted to {to}"),
            differs(&format!(": test it first, or use convert_{to}_sat")),
        ),
        Action::Overflow(Overflow::Product { function }) => {
            (format!("an operand of {function} needs more than 24 bits"), differs(": use the operator *"))
        }
        Action::Overflow(Overflow::Signed { operator, bits }) => {
            let (ty, unsigned) = if *bits == 32 { ("an int", "uint") } else { ("a long", "ulong") };
            (
                format!("a lane of the vectors' {operator} does not fit {ty}"),
                format!("signed overflow is undefined: use vectors of {unsigned} if it should wrap around"),
            )
        }
        Action::Overflow(Overflow::Division) => ("the least integer is divided by -1".into(), differs("")),
        _ => ("the value used here comes from a result that did not fit its integer".into(), differs("")),
    };
    Fault::new(Kind::Overflow, message).help(help)
}
