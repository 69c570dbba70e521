//! `divide-by-zero`, `overflow` and `nan`.

use clgdb_kernel_abi::manifest::Action;
use clgdb_model::finding::Kind;

use super::faults::report;
use crate::checks::Item;
use crate::findings::Bug;
use crate::launch::Fault;
use crate::wording::{USED_HERE, division_by_zero, not_finite, signed_overflow, spoilt_result};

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

pub fn report_signed_overflow(item: &Item, site: u32, operands: [i64; 2]) {
    let place = item.worker().run.site(site);
    report(item, Bug::on_line(Kind::Overflow, place), || {
        signed_overflow(&place.action, Some(operands))
            .expect("the site is a signed operation")
            .by_item(item, site)
    });
}

/// A result is used that its integer could not hold. Its site is unknown if the group has made very many.
pub fn report_spoilt(item: &Item, origin: Option<u32>, used_at: u32) {
    let (run, site) = (item.worker().run, origin.unwrap_or(used_at));
    report(item, Bug::on_line(Kind::Overflow, run.site(site)), || {
        used(item, spoilt_result(&run.site(site).action).by_item(item, site), site, used_at)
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
