//! `printf-format`, `assertion`, and `aliasing` of types. The compiler finds these; here they are reported when their code runs.

use clgdb_kernel_abi::manifest::Action;

use super::Item;
use super::faults::report;
use crate::findings::Bug;
use crate::wording;

pub fn report_flaw(item: &Item, site: u32) {
    let place = item.worker().run.site(site);
    if let Action::Flaw(flaw) = &place.action {
        report(item, Bug::on_line(flaw.kind, place), || wording::flaw(flaw).by_item(item, site));
    }
}
