//! `access-flags`: a kernel's access that the memory object's flags forbid, or a write to a constant.

use clgdb_kernel_abi::manifest::Operation;
use clgdb_kernel_abi::object::Object;
use clgdb_model::finding::Kind;
use clgdb_model::program::Access as Allowed;

use super::faults::report;
use super::wording::{Subject, access_of};
use crate::checks::Access;
use crate::findings::Bug;
use crate::launch::{Fault, Region};

pub fn restricts(region: &Region) -> bool {
    region.access != Allowed::ReadWrite
}

#[inline(always)]
pub fn check(access: &Access, object: &Object, region: &Region) {
    const HELP: &str = "the flags say what kernels may do, not the host: create it with CL_MEM_READ_WRITE";
    match region.access {
        Allowed::ReadOnly if access.writes() => report_forbidden(access, object, "CL_MEM_READ_ONLY", HELP),
        Allowed::WriteOnly if access.facts.operation != Operation::Write => {
            report_forbidden(access, object, "CL_MEM_WRITE_ONLY", HELP)
        }
        _ => {}
    }
}

pub fn report_written_constant(access: &Access, object: &Object) {
    report_forbidden(
        access,
        object,
        "read-only",
        "a cast does not make constant memory writable: use a buffer",
    );
}

#[cold]
fn report_forbidden(access: &Access, object: &Object, flag: &str, help: &str) {
    let run = access.worker.run;
    report(access.item, Bug::on_line(Kind::AccessFlags, run.site(access.site)), || {
        let subject = Subject::of(run, object.identity());
        let part = subject.part((access.address - object.base) as i64, access.facts.size);
        let message = format!("{} {part}, but {} is {flag}", access_of(access.facts), subject.title);
        let fault = Fault::of(access.item, Kind::AccessFlags, access.site, message);
        subject.named_in(fault).help(help)
    });
}
