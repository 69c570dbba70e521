//! Puts the use of an unwritten value into words.

use clgdb_kernel_abi::device::Purpose;
use clgdb_kernel_abi::manifest::{Action, Use};
use clgdb_kernel_abi::object::Identity;
use clgdb_model::finding::{Kind, Severity};

use super::tags::{
    MADE_UP, ORIGIN_BITS, OVERFLOWS, QUOTIENTS, UNNAMED_ORIGIN, as_unwritten, first_of, is_computed,
};
use crate::checks::faults::report;
use crate::checks::{Access, Item, Run, arithmetic, runaway};
use crate::findings::Bug;
use crate::launch::Fault;
use crate::wording::{Subject, USED_HERE, use_of};

/// A value with this tag is written to global memory: to an area, or else to the host's own memory.
#[cold]
pub fn stored(access: &Access, area: Option<usize>, tag: u8) {
    origin(access.item, access.site, tag & ORIGIN_BITS, || {
        use_of(Purpose::Stored { is_computed: true }, || target_of(access, area))
    });
}

/// A variable that was never set is stored in an area.
pub fn copied(access: &Access, area: usize, from: u8) {
    origin(access.item, access.site, as_unwritten(from), || copy_opening(access, area));
}

/// The fault for the case that the host reads what this store copies to an area.
pub fn copied_for_host(access: &Access, area: usize, from: u8, severity: Severity) -> Fault {
    let mut fault = describe(access.item, access.site, as_unwritten(from), || copy_opening(access, area));
    fault.finding.severity = severity;
    match severity {
        Severity::Error => fault,
        _ => fault.help("write the source first; this does no harm if the host ignores those bytes"),
    }
}

fn copy_opening(access: &Access, area: usize) -> String {
    use_of(Purpose::Stored { is_computed: false }, || target_of(access, Some(area)))
}

fn target_of(access: &Access, area: Option<usize>) -> String {
    area.map_or("the host's memory".into(), |area| {
        let offset = access.address - access.worker.objects[area].base;
        Subject::of(access.worker.run, Identity::Area(area)).part(offset as i64, access.facts.size)
    })
}

pub fn report_use(item: &Item, site: u32, tags: &[u8]) {
    let (Action::Use(purpose), tag) = (&item.worker().run.site(site).action, first_of(tags)) else { return };
    match purpose {
        // A warning must not hide an access that is out of bounds. A device may compute another address.
        Use::Address if OVERFLOWS.contains(&tag) => item.worker().run.launch.make_final(),
        Use::Address => item.checks.tagged_address.set(Some((item.index.get(), site))),
        Use::Branch if tag == MADE_UP => runaway::note_decision(item, site),
        _ => {}
    }
    origin(item, site, tag, || use_of(Purpose::Decides(*purpose), String::new));
}

/// All uses of one origin are one bug.
pub fn origin(item: &Item, site: u32, tag: u8, opening: impl FnOnce() -> String) {
    let (worker, origin) = (item.worker(), tag & ORIGIN_BITS);
    if origin == MADE_UP {
        return;
    } else if OVERFLOWS.contains(&origin) {
        let spoilt =
            worker.checks.unwritten.overflows.borrow().get(usize::from(origin - OVERFLOWS.start)).copied();
        return arithmetic::report_spoilt(item, spoilt, site);
    } else if QUOTIENTS.contains(&origin) {
        let division =
            worker.checks.unwritten.divisions.borrow().get(usize::from(origin - QUOTIENTS.start)).copied();
        return arithmetic::report_division(item, division, site);
    }
    worker.checks.unwritten.reports[usize::from(origin)].update(|count| count + 1);
    report(item, Bug::anywhere(Kind::Uninitialized, origin), || describe(item, site, tag, opening));
}

fn describe(item: &Item, site: u32, tag: u8, opening: impl FnOnce() -> String) -> Fault {
    let (worker, run) = (item.worker(), item.worker().run);
    let (origin, was_computed) = (tag & ORIGIN_BITS, is_computed(&tag));
    let subject = subject_of(run, origin);
    let source = match (&subject, worker.checks.unwritten.last_read.get()) {
        (Some((subject, Some(area))), (read, at, offset, size)) if (read, at) == (origin, *area) => {
            subject.unwritten_part(offset as i64, size)
        }
        (Some((subject, Some(_))), _) => subject.unwritten_memory(),
        (Some((subject, None)), _) => subject.unwritten_variable() + &never_set(run, origin),
        (None, _) => "an uninitialised value".into(),
    };
    let earlier = worker
        .checks
        .unwritten
        .local_stores
        .borrow()
        .iter()
        .copied()
        .find(|store| was_computed && store.0 == origin);
    let fault = match earlier {
        Some((_, store, writer)) => {
            let source = subject
                .as_ref()
                .map_or(source, |(subject, _)| format!("an uninitialised part of {}", subject.title));
            Fault::at(
                run,
                Kind::Uninitialized,
                store,
                writer,
                format!("the value written to local memory is computed from {source}"),
            )
            .related(USED_HERE.into(), run.site(site).location.clone())
        }
        None => Fault::of(item, Kind::Uninitialized, site, format!("{} {source}", opening())),
    };
    match subject {
        Some((subject, Some(_))) => subject.blame_memory(fault),
        Some((subject, None)) => subject.named_in(fault),
        None => fault,
    }
}

/// Names the parts of a variable that no statement sets, if others are set.
fn never_set(run: &Run, origin: u8) -> String {
    let variable =
        run.kernel.manifest().variables.iter().find(|it| it.origin == origin && !it.stored.is_empty());
    match variable.map(|it| Subject::variable(it).parts_outside(&it.stored)) {
        Some(parts) if !parts.is_empty() => format!(" in part: nothing sets {}", parts.join(", ")),
        _ => String::new(),
    }
}

/// What an origin stands for, and its index among the areas if it is one.
pub fn subject_of<'a>(run: &'a Run, origin: u8) -> Option<(Subject<'a>, Option<usize>)> {
    let origin = Some(origin).filter(|origin| *origin != UNNAMED_ORIGIN)?;
    match run.areas.all.iter().position(|area| area.origin == origin) {
        Some(area) => Some((Subject::of(run, Identity::Area(area)), Some(area))),
        None => run
            .kernel
            .manifest()
            .variables
            .iter()
            .find(|variable| variable.origin == origin)
            .map(|it| (Subject::variable(it), None)),
    }
}
