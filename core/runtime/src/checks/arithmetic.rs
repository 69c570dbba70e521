//! `divide-by-zero` and `nan`.

use clgdb_kernel_abi::manifest::Action;
use clgdb_model::finding::Kind;

use super::faults::report;
use crate::checks::Item;
use crate::findings::Bug;
use crate::launch::Fault;
use crate::wording::not_finite;

/// The result of a division by zero is used. Its site is unknown if the group has made very many.
pub fn report_division(item: &Item, division: Option<u32>, used_at: u32) {
    let (run, site) = (item.worker().run, division.unwrap_or(used_at));
    report(item, Bug::on_line(Kind::DivideByZero, run.site(site)), || {
        let message = match run.site(site).action {
            Action::Division { is_remainder: true } => "integer remainder of a division by zero",
            Action::Division { .. } => "integer division by zero",
            _ => "the value used here comes from an integer division by zero",
        };
        let is_elsewhere = run.site(used_at).line_key != run.site(site).line_key;
        Fault::of(item, Kind::DivideByZero, site, message.into())
            .related(
                "the result is used here".into(),
                run.site(used_at).location.clone().filter(|_| is_elsewhere),
            )
            .help("devices give some value and no error; the engine divides by 1")
    });
}

/// `result` is NaN or infinite. That is a finding only where it begins, and only once in a launch.
pub fn check_not_finite(item: &Item, site: u32, result: f64, inputs: &[f64]) {
    let action = &item.worker().run.site(site).action;
    let Action::Arithmetic { operands, .. } = action else { return };
    let inputs = &inputs[..operands.iter().sum::<u8>().into()];
    if inputs.iter().any(|input| input.is_nan() || (input.is_infinite() && result.is_infinite())) {
        return;
    }
    report(item, Bug::anywhere(Kind::Nan, 0), || {
        not_finite(action, result, inputs).expect("the site is arithmetic").by_item(item, site)
    });
}
