//! `out-of-bounds` and `misaligned`. The guards find these; here they are reported.

use clgdb_kernel_abi::manifest::Action;
use clgdb_kernel_abi::object::{Identity, Object};
use clgdb_model::finding::Kind;

use super::faults::report;
use super::uninitialized;
use crate::checks::Access;
use crate::findings::Bug;
use crate::launch::Fault;
use crate::wording::{self, Subject, access_of};

/// A pointer of unknown provenance is blamed on an object that it misses by less than this.
const NEAR_OBJECT: u64 = 4096;

fn report_access(access: &Access, object: &Object, kind: Kind, describe: impl FnOnce() -> Fault) {
    if !uninitialized::has_tagged_address(access) {
        let run = access.worker.run;
        let origin =
            if let Identity::Area(index) = object.identity() { run.areas.all[index].origin } else { 0 };
        let bug = Bug { origin, ..Bug::on_line(kind, run.site(access.site)) };
        report(access.item, bug, || describe().by_item(access.item, access.site));
    }
}

pub fn report_outside(access: &Access, object: &Object) {
    report_access(access, object, Kind::OutOfBounds, || {
        if object.identity() == Identity::Unknown && access.item.is_private(access.address) {
            let place = "private memory, outside every variable that the pointer can have come from";
            return Fault::new(Kind::OutOfBounds, format!("{} {place}", access_of(access.facts)))
                .help("the index may be out of range, or the variable's function may have returned");
        }
        let distance = |object: &&Object| {
            object.base.abs_diff(access.address).min((object.base + object.size).abs_diff(access.address))
        };
        let nearest = access
            .worker
            .objects
            .iter()
            .chain(access.worker.run.kernel.constants())
            .filter(|object| object.size > 0 && distance(object) < NEAR_OBJECT)
            .min_by_key(distance);
        let Some(object) = Some(object).filter(|object| object.identity() != Identity::Unknown).or(nearest)
        else {
            return wording::stray(access.facts, access.address);
        };
        let (subject, offset) = (
            Subject::of(access.worker.run, object.identity()),
            access.address.wrapping_sub(object.base) as i64,
        );
        if object.base == 0 {
            subject.null(access.facts, offset)
        } else {
            subject.outside(access.facts, offset)
        }
    });
}

/// The access's address is that of an array inside `object`.
pub fn report_index(access: &Access, object: &Object, index: i64) {
    let Action::Index { length, .. } = access.worker.run.site(access.site).action else { return };
    if object.identity() == Identity::Refused {
        return;
    }
    report_access(access, object, Kind::OutOfBounds, || {
        let array = access.address.wrapping_sub(object.base) as i64;
        Subject::of(access.worker.run, object.identity()).bad_index(access.facts, array, index, length)
    });
}

/// An object's start counts as aligned for any type, as on a device; a sub-buffer's is `origin` bytes on.
/// The host's own memory may start anywhere, and a kernel may find the aligned places in it by their addresses.
#[inline(always)]
pub fn check_alignment(access: &Access, object: &Object, origin: u64) {
    let (offset, mask) = (access.address.wrapping_sub(object.base), access.facts.alignment - 1);
    if offset.wrapping_add(origin) & mask != 0
        && access.address & mask != 0
        && object.identity() != Identity::Unknown
    {
        report_misaligned(access, object, offset);
    }
}

#[cold]
fn report_misaligned(access: &Access, object: &Object, offset: u64) {
    report_access(access, object, Kind::Misaligned, || {
        Subject::of(access.worker.run, object.identity()).misaligned(access.facts, offset as i64)
    });
}
