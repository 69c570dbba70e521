//! Judges a store to global memory of a value that is wholly unwritten, and has only been copied.

use clgdb_kernel_abi::manifest::{Operation, Space};
use clgdb_model::finding::Severity;
use clgdb_model::program::ParameterKind;
use clgdb_model::types::Type;

use super::tags::{ORIGIN_BITS, Shadow, as_unwritten};
use super::{offered, report};
use crate::areas::{Name, Storage};
use crate::checks::{Access, Run};
use crate::launch::Region;
use crate::unwritten_copies::Route;

enum Verdict {
    /// C leaves it undefined to read a variable that was never set.
    Fault,
    /// A fault of this severity if the host reads the copy.
    IfRead(Severity),
}

/// Notes a write to the area `target`. Returns whether it has been reported, so that its bytes count as written.
#[inline(always)]
pub fn check(access: &Access, target: usize) -> bool {
    let (state, written) = (&access.worker.checks.unwritten, offered(access, 0));
    (written.is_some() || state.has_copies.get()) && access.writes() && check_write(access, target, written)
}

#[cold]
fn check_write(access: &Access, target: usize, written: Option<Shadow>) -> bool {
    let (worker, addresses) = (access.worker, access.address..access.address + access.facts.size);
    worker.findings.borrow_mut().copies.overwrite(addresses.clone());
    let is_store = access.facts.operation == Operation::Write;
    let Some(origin) = written.filter(|_| is_store).and_then(sole_origin) else { return false };
    let route = Route { origin, target, line: worker.run.site(access.site).line_key };
    match verdict(worker.run, origin, access.facts.size) {
        Some(Verdict::Fault) => {
            report::copied(access, target, origin);
            return true;
        }
        Some(Verdict::IfRead(severity)) => {
            let describe = || report::copied_for_host(access, target, origin, severity);
            worker.findings.borrow_mut().copies.add(addresses, route, worker.group_index.get(), describe);
            worker.checks.unwritten.has_copies.set(true);
        }
        None => {}
    }
    false
}

/// A value that is written in part has padding or unused lanes.
fn sole_origin(written: Shadow) -> Option<u8> {
    let origin = written.first_tag() & ORIGIN_BITS;
    let is_copy = written.tags().all(|tag| tag == as_unwritten(origin));
    (is_copy && written.bits.iter().all(|bits| *bits == u8::MAX)).then_some(origin)
}

fn verdict(run: &Run, origin: u8, size: u64) -> Option<Verdict> {
    let Some(area) = report::subject_of(run, origin)?.1.map(|area| &run.areas.all[area]) else {
        let variable = run.kernel.manifest().variables.iter().find(|it| it.origin == origin)?;
        return match variable.declaration.as_ref().map(|it| &it.ty) {
            Some(Type::Scalar(_) | Type::Vector { .. }) | None
                if variable.space == Space::Private && size >= variable.size =>
            {
                (variable.declaration.is_some() || variable.result_of.is_some()).then_some(Verdict::Fault)
            }
            ty => of_part(ty?, size),
        };
    };
    let element = match area.name {
        Name::Parameter(index) => match &run.kernel.signature.parameters[index].kind {
            ParameterKind::Pointer { element, .. } => Some(element),
            _ => None,
        },
        Name::Variable(index) => run.kernel.manifest().variables[index].declaration.as_ref().map(|it| &it.ty),
        _ => None,
    };
    let verdict = of_part(element?, size)?;
    // The gaps in a buffer that has values may be the padding of its rows.
    let has_values = |region: &Region| region.initialized.as_ref().is_some_and(|known| known.has_any_value());
    Some(match area.storage {
        Storage::Region(region) if has_values(region) => Verdict::IfRead(Severity::Warning),
        _ => verdict,
    })
}

/// For `size` bytes out of a `whole`, or out of an array of such.
fn of_part(whole: &Type, size: u64) -> Option<Verdict> {
    match whole {
        Type::Array { element, .. } => of_part(element, size),
        // `vstore` and `write_image` store unused lanes one by one.
        Type::Vector { .. } if size < whole.size() => None,
        // A copy word by word takes the padding along.
        Type::Struct { .. } if size < whole.size() => Some(Verdict::IfRead(Severity::Warning)),
        _ => Some(Verdict::IfRead(Severity::Error)),
    }
}
