//! `out-of-bounds` and `misaligned`. The guards find these; here they are put into words.

use clgdb_kernel_abi::manifest::Action;
use clgdb_kernel_abi::object::{Identity, Object};
use clgdb_model::finding::Kind;
use clgdb_model::launch::{Argument, ImageShape};
use clgdb_model::text::{counted, joined};
use clgdb_model::types::Type;

use super::faults::report;
use super::uninitialized;
use super::wording::{Subject, access_of};
use crate::checks::{Access, Item};
use crate::findings::Bug;
use crate::launch::Fault;

/// Addresses below this come from a null pointer and an index.
const NEAR_NULL: u64 = 1 << 24;
/// A pointer of unknown provenance is blamed on an object that it misses by less than this.
const NEAR_OBJECT: u64 = 4096;

fn report_access(access: &Access, kind: Kind, describe: impl FnOnce(&dyn Fn(String) -> Fault) -> Fault) {
    if uninitialized::has_tagged_address(access) {
        return;
    }
    let fault = |rest: String| {
        Fault::of(access.item, kind, access.site, format!("{} {rest}", access_of(access.facts)))
    };
    report(access.item, Bug::on_line(kind, access.worker.run.site(access.site)), || describe(&fault));
}

pub fn report_outside(access: &Access, object: &Object) {
    report_access(access, Kind::OutOfBounds, |fault| {
        if object.identity() == Identity::Unknown && access.item.stack().contains(&access.address) {
            return fault(
                "private memory, outside every variable that the pointer can have come from".into(),
            )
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
            return fault(match access.address {
                0 => "a null pointer".into(),
                offset @ ..NEAR_NULL => format!("a null pointer plus {offset} bytes"),
                _ => "a wild pointer, outside all the memory of this launch".into(),
            });
        };
        let (subject, offset) = (
            Subject::of(access.worker.run, object.identity()),
            access.address.wrapping_sub(object.base) as i64,
        );
        let part = subject.part(offset, access.facts.size);
        let place = match offset {
            _ if object.base == 0 => {
                return fault(format!("{part}, but the argument for {} is null", subject.name));
            }
            ..0 => "before the start",
            _ if (offset as u64) < object.size => "running past the end",
            _ => "past the end",
        };
        subject.named_in(fault(format!("{part}, {place} of {}", subject.with_size())))
    });
}

/// The access's address is that of an array inside `object`.
pub fn report_index(access: &Access, object: &Object, index: i64) {
    let Action::Index { length, .. } = access.worker.run.site(access.site).action else { return };
    if object.identity() == Identity::Refused {
        return;
    }
    report_access(access, Kind::OutOfBounds, |fault| {
        let subject = Subject::of(access.worker.run, object.identity());
        let is_the_array = |ty: &Type| matches!(ty, Type::Array { length: own, .. } if *own == length);
        let (place, size) =
            (if index < 0 { "before the start" } else { "past the end" }, counted(length, "element"));
        match subject.path(access.address.wrapping_sub(object.base) as i64, &is_the_array) {
            (array, true) => {
                subject.named_in(fault(format!("{array}[{index}], {place} of {array} ({size})")))
            }
            _ => fault(format!("element {index} of an inner array, {place} of its {size}")),
        }
    });
}

pub fn report_pixel(item: &Item, image: u64, coordinates: [i32; 3], is_write: bool) {
    let (worker, site) = (item.worker(), item.site.get());
    let run = worker.run;
    let first = run.kernel.manifest().shared_variables;
    let is_it =
        |index: &usize| worker.objects[first + index].base.wrapping_add(run.areas.arguments[*index]) == image;
    let Some(index) = (0..run.launch.arguments.len()).find(is_it) else { return };
    let Argument::Image { layout, .. } = &run.launch.arguments[index] else { return };
    report(item, Bug::on_line(Kind::OutOfBounds, run.site(site)), || {
        let axes = match layout.shape {
            ImageShape::Line | ImageShape::LineBuffer => 1,
            ImageShape::LineArray | ImageShape::Plane => 2,
            ImageShape::PlaneArray | ImageShape::Volume => 3,
        };
        let (subject, action) =
            (Subject::of(run, Identity::Area(first + index)), if is_write { "write to" } else { "read of" });
        let (at, size) = (joined(&coordinates[..axes], ","), joined(&layout.extent[..axes], " x "));
        let message =
            format!("{action} pixel ({at}) of {}, outside {} ({size} pixels)", subject.name, subject.title);
        subject.named_in(Fault::of(item, Kind::OutOfBounds, site, message))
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
    report_access(access, Kind::Misaligned, |fault| {
        let (subject, alignment) =
            (Subject::of(access.worker.run, object.identity()), access.facts.alignment);
        let part = subject.part(offset as i64, access.facts.size);
        let message =
            format!("{part}, at byte {offset} of {}, which is not a multiple of {alignment}", subject.title);
        subject.named_in(fault(message)).help(
            "a pointer must be aligned to its type; vloadN and vstoreN need only the element's alignment",
        )
    });
}
