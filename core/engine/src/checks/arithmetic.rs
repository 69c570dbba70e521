//! `divide-by-zero` and `nan`.

use clgdb_model::finding::Kind;

use super::findings::{Bug, report};
use crate::Fault;
use crate::compile::Action;
use crate::runtime::Item;

pub fn report_division(item: &Item, site: u32) {
    let run = item.worker().run;
    report(item, Bug::on_line(Kind::DivideByZero, run, site), || {
        let is_remainder = matches!(&run.site(site).action, Action::Arithmetic { name, .. } if name == "%");
        let message =
            if is_remainder { "integer remainder of a division by zero" } else { "integer division by zero" };
        Fault::of(item, Kind::DivideByZero, site, message.into())
            .help("devices give some value and no error; the engine divides by 1")
    });
}

/// `result` is NaN or infinite. That is a finding only where it begins, and only once in a launch.
pub fn check_not_finite(item: &Item, site: u32, result: f64, operands: [f64; 3]) {
    let Action::Arithmetic { name, operands: count, is_double } = &item.worker().run.site(site).action else {
        return;
    };
    let operands = &operands[..usize::from(*count)];
    if operands.iter().any(|operand| operand.is_nan() || (operand.is_infinite() && result.is_infinite())) {
        return;
    }
    report(item, Bug::anywhere(Kind::Nan, 0), || {
        let show =
            |value: &f64| if *is_double { format!("{value:?}") } else { format!("{:?}", *value as f32) };
        let shown: Vec<_> = operands.iter().map(show).collect();
        let operation = match (name.as_str(), &shown[..]) {
            ("*+", [a, b, c]) => format!("{a} * {b} + {c}"),
            ("+" | "-" | "*" | "/", [a, b]) => format!("{a} {name} {b}"),
            ("narrowing", [a]) => format!("converting {a} to a narrower type"),
            _ => format!("{name}({})", shown.join(", ")),
        };
        Fault::of(item, Kind::Nan, site, format!("{operation} gives {}", show(&result)))
    });
}
