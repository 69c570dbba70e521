//! `divide-by-zero`, `overflow` and `nan`.

use clgdb_kernel_abi::manifest::{Action, Overflow};
use clgdb_model::finding::Kind;

use super::faults::report;
use crate::checks::Item;
use crate::findings::Bug;
use crate::launch::Fault;
use crate::wording::{USED_HERE, division_by_zero, not_finite};

/// The result of a division by zero is used. Its site is unknown if the group has made very many.
pub fn report_division(item: &Item, division: Option<u32>, used_at: u32) {
    let (run, site) = (item.worker().run, division.unwrap_or(used_at));
    report(item, Bug::on_line(Kind::DivideByZero, run.site(site)), || {
        used(item, division_by_zero(&run.site(site).action).by_item(item, site), site, used_at)
    });
}

/// Shows where the result of `site` is used, if that is on another line.
fn used(item: &Item, fault: Fault, site: u32, used_at: u32) -> Fault {
    let [origin, place] = [site, used_at].map(|site| item.worker().run.site(site));
    let elsewhere = place.location.clone().filter(|_| place.line_key != origin.line_key);
    fault.related(USED_HERE.into(), elsewhere)
}

pub fn report_signed_overflow(item: &Item, site: u32, [left, right]: [i64; 2]) {
    let place = item.worker().run.site(site);
    let Action::Overflow(Overflow::Signed { operator, bits }) = place.action else { return };
    report(item, Bug::on_line(Kind::Overflow, place), || {
        let (ty, remedy) = if bits == 32 { ("an int", "long, or in uint") } else { ("a long", "ulong") };
        Fault::of(item, Kind::Overflow, site, format!("{left} {operator} {right} does not fit {ty}"))
            .help(format!("signed overflow is undefined: compute in {remedy} if it should wrap around"))
    });
}

/// A result is used that its integer could not hold. Its site is unknown if the group has made very many.
pub fn report_spoilt(item: &Item, origin: Option<u32>, used_at: u32) {
    let (run, site) = (item.worker().run, origin.unwrap_or(used_at));
    report(item, Bug::on_line(Kind::Overflow, run.site(site)), || {
        let (message, remedy) = match &run.site(site).action {
            Action::Overflow(Overflow::Conversion { to }) => (
                format!("a number that is NaN, infinite or out of range is converted to {to}"),
                format!(": test it first, or use convert_{to}_sat"),
            ),
            Action::Overflow(Overflow::Product { function }) => {
                (format!("an operand of {function} needs more than 24 bits"), ": use the operator *".into())
            }
            Action::Overflow(Overflow::Signed { operator, bits }) => {
                let (ty, unsigned) = if *bits == 32 { ("an int", "uint") } else { ("a long", "ulong") };
                let message = format!("a lane of the vectors' {operator} does not fit {ty}");
                let help = format!(
                    "signed overflow is undefined: use vectors of {unsigned} if it should wrap around"
                );
                return used(item, Fault::of(item, Kind::Overflow, site, message), site, used_at).help(help);
            }
            Action::Overflow(_) => ("the least integer is divided by -1".into(), String::new()),
            _ => {
                ("the value used here comes from a result that did not fit its integer".into(), String::new())
            }
        };
        used(item, Fault::of(item, Kind::Overflow, site, message), site, used_at)
            .help(format!("devices differ in the result{remedy}"))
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
