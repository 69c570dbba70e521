//! `access-flags`: a kernel's access that the memory object's flags forbid, or a write to a constant.

use clgdb_kernel_abi::manifest::Operation;
use clgdb_kernel_abi::object::Object;
use clgdb_model::finding::Kind;
use clgdb_model::program::Access as Allowed;

use super::faults::report;
use crate::checks::Access;
use crate::findings::Bug;
use crate::launch::Region;
use crate::wording::Subject;

pub fn restricts(region: &Region) -> bool {
    region.access != Allowed::ReadWrite
}

pub fn allows_reads(region: &Region) -> bool {
    region.access != Allowed::WriteOnly
}

#[inline(always)]
pub fn check(access: &Access, object: &Object, region: &Region) {
    let is_forbidden = match region.access {
        Allowed::ReadOnly => access.writes(),
        Allowed::WriteOnly => access.facts.operation != Operation::Write,
        Allowed::ReadWrite => false,
    };
    if is_forbidden {
        report_forbidden(access, object, Some(region.access));
    }
}

pub fn report_written_constant(access: &Access, object: &Object) {
    report_forbidden(access, object, None);
}

/// `allowed` is what a memory object's flags allow. A constant has none.
#[cold]
fn report_forbidden(access: &Access, object: &Object, allowed: Option<Allowed>) {
    let run = access.worker.run;
    report(access.item, Bug::on_line(Kind::AccessFlags, run.site(access.site)), || {
        let (subject, offset) = (Subject::of(run, object.identity()), (access.address - object.base) as i64);
        let fault = match allowed {
            Some(allowed) => subject.against_flags(access.facts, offset, allowed),
            None => subject.written_constant(access.facts, offset),
        };
        fault.by_item(access.item, access.site)
    });
}
