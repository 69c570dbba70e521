//! Judges a store to global memory of a value that is wholly unwritten, and has only been copied.

use std::ops::Range;

use clgdb_kernel_abi::manifest::{Change, MemoryAccess, Operation, Space, Variable};
use clgdb_model::finding::Severity;
use clgdb_model::launch::Argument;
use clgdb_model::program::ParameterKind;
use clgdb_model::types::{Scalar, Type};

use super::tags::{ORIGIN_BITS, Shadow, as_unwritten};
use super::{offered, report};
use crate::areas::{Area, Name, Storage};
use crate::checks::{Access, Run};
use crate::launch::Region;
use crate::unwritten_copies::Route;

enum Verdict {
    /// C leaves it undefined to read a variable that was never set.
    Fault,
    /// A fault of this severity if the host reads the copy.
    IfRead(Severity),
}

/// Notes a write to the area `target`. Returns whether it is settled, so that its bytes count as written for now.
#[inline(always)]
pub fn check(access: &Access, target: usize) -> bool {
    let (state, written) = (&access.worker.checks.unwritten, offered(access, 0));
    (written.is_some() || state.has_copies.get()) && access.writes() && check_write(access, target, written)
}

#[cold]
fn check_write(access: &Access, target: usize, written: Option<Shadow>) -> bool {
    let run = access.worker.run;
    access.worker.findings.borrow_mut().copies.overwrite(addresses(access));
    let Some(written) = written.filter(|_| access.facts.operation == Operation::Write) else { return false };
    if let Some(origin) = padded_image(run, written, target) {
        defer(access, target, origin, Severity::Warning);
        return true;
    }
    let Some(origin) = sole_origin(written).filter(|_| is_whole(written) || is_widened(run, written, target))
    else {
        return false;
    };
    match verdict(run, origin, access.facts) {
        Some(Verdict::Fault) => {
            report::copied(access, target, origin);
            return true;
        }
        Some(Verdict::IfRead(severity)) => defer(access, target, origin, severity),
        None => {}
    }
    false
}

fn addresses(access: &Access) -> Range<u64> {
    access.address..access.address + access.facts.size
}

fn defer(access: &Access, target: usize, origin: u8, severity: Severity) {
    let worker = access.worker;
    let route = Route { origin, target, line: worker.run.site(access.site).line_key };
    let describe = || report::copied_for_host(access, target, origin, severity);
    worker.findings.borrow_mut().copies.add(addresses(access), route, worker.group_index.get(), describe);
    worker.checks.unwritten.has_copies.set(true);
}

/// The origin, if the value goes to an image from the gaps of another. Reading and writing a pixel converts it,
/// so there a copy looks like a computation.
fn padded_image(run: &Run, written: Shadow, target: usize) -> Option<u8> {
    let origin = written.first_tag() & ORIGIN_BITS;
    let source = run.areas.all.iter().find(|area| area.origin == origin)?;
    (is_image(run, &run.areas.all[target]) && is_image(run, source) && has_values(source)).then_some(origin)
}

fn is_image(run: &Run, area: &Area) -> bool {
    matches!(area.name, Name::Parameter(index) if matches!(run.launch.arguments[index], Argument::Image { .. }))
}

/// The gaps in an object that has values may be the padding of its rows.
fn has_values(area: &Area) -> bool {
    matches!(area.storage, Storage::Region(Region { initialized: Some(known), .. }) if known.has_any_value())
}

fn sole_origin(written: Shadow) -> Option<u8> {
    let origin = written.first_tag() & ORIGIN_BITS;
    written.tags().all(|tag| tag == 0 || tag == as_unwritten(origin)).then_some(origin)
}

/// A value that is written in part has padding or unused lanes.
fn is_whole(written: Shadow) -> bool {
    written.bits.iter().all(|bits| *bits == u8::MAX)
}

/// Whether it is a `bool` or a narrower number on its way to an array of numbers. Its high bits are then zeros.
fn is_widened(run: &Run, written: Shadow, target: usize) -> bool {
    let size_of_number = |ty: Option<&Type>| match innermost_element(ty?) {
        Type::Scalar(scalar) => Some((scalar.size(), *scalar == Scalar::Bool)),
        _ => None,
    };
    let (size, origin) = (written.bits.len() as u64, written.first_tag() & ORIGIN_BITS);
    let source = match run.areas.all.iter().find(|area| area.origin == origin) {
        // Buffers of bytes are often copied a word at a time.
        Some(Area { storage: Storage::Region(_), .. }) => None,
        Some(area) => type_of(run, area),
        None => variable_of(run, origin).and_then(declared_type),
    };
    written.bits[0] != 0
        && size_of_number(type_of(run, &run.areas.all[target])).is_some_and(|(own, _)| own <= size)
        && size_of_number(source).is_some_and(|(own, is_bool)| own < size || is_bool)
        && size <= 8
}

fn variable_of<'a>(run: &'a Run, origin: u8) -> Option<&'a Variable> {
    run.kernel.manifest().variables.iter().find(|variable| variable.origin == origin)
}

fn declared_type(variable: &Variable) -> Option<&Type> {
    variable.declaration.as_ref().map(|declaration| &declaration.ty)
}

/// For a parameter, the type that it points to.
fn type_of<'a>(run: &'a Run, area: &Area) -> Option<&'a Type> {
    match area.name {
        Name::Parameter(index) => match &run.kernel.signature.parameters[index].kind {
            ParameterKind::Pointer { element, .. } => Some(element),
            _ => None,
        },
        Name::Variable(index) => declared_type(&run.kernel.manifest().variables[index]),
        Name::None => None,
    }
}

fn innermost_element(ty: &Type) -> &Type {
    if let Type::Array { element, .. } = ty { innermost_element(element) } else { ty }
}

fn verdict(run: &Run, origin: u8, store: &MemoryAccess) -> Option<Verdict> {
    let Some(area) = report::subject_of(run, origin)?.1.map(|area| &run.areas.all[area]) else {
        let variable = variable_of(run, origin)?;
        return match declared_type(variable) {
            Some(Type::Scalar(_) | Type::Vector { .. }) | None
                if variable.space == Space::Private && store.size >= variable.size =>
            {
                (variable.declaration.is_some() || variable.result_of.is_some()).then_some(Verdict::Fault)
            }
            Some(Type::Vector { element, lanes })
                if is_set_at_once(variable, element.size() * u64::from(*lanes)) =>
            {
                Some(Verdict::IfRead(Severity::Error))
            }
            ty => of_part(ty?, store),
        };
    };
    let verdict = of_part(type_of(run, area)?, store)?;
    Some(if has_values(area) { Verdict::IfRead(Severity::Warning) } else { verdict })
}

/// Such a vector has no unused lanes: if one is unwritten, all are.
fn is_set_at_once(variable: &Variable, size: u64) -> bool {
    !variable.stored.is_empty() && variable.stored.iter().all(|bytes| bytes.start == 0 && bytes.end >= size)
}

/// For a store of some bytes out of a `whole`, or out of an array of such.
fn of_part(whole: &Type, store: &MemoryAccess) -> Option<Verdict> {
    let (whole, size) = (innermost_element(whole), store.size);
    match whole {
        // `vstore` and `write_image` store unused lanes one by one.
        Type::Vector { .. } if size < whole.size() && store.change != Change::LoneLane => None,
        // A copy word by word takes the padding along.
        Type::Struct { .. } if size < whole.size() => Some(Verdict::IfRead(Severity::Warning)),
        _ => Some(Verdict::IfRead(Severity::Error)),
    }
}
