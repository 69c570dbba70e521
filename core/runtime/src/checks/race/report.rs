//! Puts a race into words.

use clgdb_kernel_abi::fences::{Memory, Order, Scope, Signal};
use clgdb_kernel_abi::group::global_id;
use clgdb_kernel_abi::manifest::Space;
use clgdb_kernel_abi::object::Object;
use clgdb_model::finding::Kind;

use super::order::Verdict;
use super::record::{ATOMIC, CLASS, SHARED, WRITES};
use super::signals::Link;
use super::visit::Visit;
use crate::areas::Area;
use crate::checks::access::{find_object, space_of};
use crate::checks::faults::{count, report};
use crate::checks::{Access, Run, Worker};
use crate::findings::{Bug, Gap};
use crate::launch::Fault;
use crate::wording::{self, Between, Handover, Lack, Racer, Subject};

/// `own` is the record of the access, which conflicts with `other` from its byte `at` on.
#[cold]
pub fn race(visit: &Visit, object: &Object, area: &Area, own: u64, other: u64, at: usize) {
    let Visit { access, layout, memory, .. } = *visit;
    let run = access.worker.run;
    if memory != Memory::Local {
        run.cancel_if_unordered();
    }
    let line = |record: u64| run.site(layout.site(record)).line_key;
    let write_line =
        [own, other].into_iter().filter(|record| record & WRITES != 0).map(line).min().unwrap_or(0);
    let gap = Gap::between(access.worker, own, other, memory);
    let (link, is_warning) = match access.worker.checks.races.judge(access, other, memory) {
        _ if is_volatile_flag(visit, own, other) => (None, true),
        Verdict::Unpromised(link) => (link, true),
        Verdict::Unordered(link) => (link, false),
        Verdict::Ordered => (None, false),
    };
    let error = Bug { line: write_line, gap, ..Bug::anywhere(Kind::DataRace, area.origin) };
    report(access.item, if is_warning { Bug::UNPROMISED_ORDER } else { error }, || {
        let subject = Subject::of(run, object.identity());
        let part = subject.part((access.address - object.base) as i64 + at as i64, access.facts.size);
        let racer = |record: u64, is_named: bool| Racer {
            global_id: is_named.then(|| work_item(run, record)),
            is_copy: layout.is_copy(record),
            writes: record & WRITES != 0,
            is_atomic: record & ATOMIC != 0,
            location: run.site(layout.site(record)).location.clone(),
        };
        let is_known = (own ^ other) & layout.owner_mask != 0 || other & SHARED == 0;
        let (later, earlier) = (racer(own, true), racer(other, is_known));
        // A debugger stands at the later access.
        let (first, racers) = match earlier.goes_before(&later) && run.on_fault.is_none() {
            true => (other, [earlier, later]),
            false => (own, [later, earlier]),
        };
        let between = between(access.worker, own, other);
        let mut fault = wording::race(racers, &part, between, memory, &run.launch.range);
        let is_across_groups = layout.is_across_groups(own, other);
        let handover = link.and_then(|link| handover(access, link, memory, is_across_groups));
        fault = match handover {
            _ if is_volatile_flag(visit, own, other) => wording::volatile_flag(fault),
            _ if is_warning => wording::unpromised(fault, handover, is_across_groups),
            Some(handover) if own & other & ATOMIC == 0 => handover.explain(fault, memory),
            _ => fault,
        };
        subject.named_in(fault).by(run, layout.site(first), work_item(run, first))
    });
}

/// Whether one access sets a flag and the other polls it, and they race only because volatile is not atomic.
fn is_volatile_flag(visit: &Visit, own: u64, other: u64) -> bool {
    let is_signal = |record| visit.facts(record).is_some_and(|facts| facts.signal.is_some());
    let are_both = |class| own & CLASS == class && other & CLASS == class;
    own & other & ATOMIC == 0 && !are_both(WRITES) && is_signal(own) && is_signal(other)
}

fn handover(access: &Access, link: Link, memory: Memory, is_across_groups: bool) -> Option<Handover> {
    let (run, site) = (access.worker.run, access.worker.run.site(link.site));
    let (facts, object) = (site.access()?, find_object(access.item, link.address, 1)?);
    let Signal { order, scope, .. } = facts.signal?;
    let lack = match () {
        () if link.is_released && link.is_overwritten => Lack::Overwritten,
        () if link.is_released => Lack::NotAcquired,
        () if order.is_legacy() => Lack::NoFence,
        () if !order.releases() => Lack::NotReleased { is_relaxed: order == Order::Relaxed },
        () if scope < Scope::Device && is_across_groups => Lack::Scope,
        () if scope == Scope::SubGroup => Lack::SubGroupScope,
        () if (space_of(access.item, link.address) == Space::Local) != (memory == Memory::Local) => {
            Lack::Space
        }
        () => Lack::NotAcquired,
    };
    let name = Subject::of(run, object.identity()).part((link.address - object.base) as i64, facts.size);
    Some(Handover { name, location: site.location.clone(), lack })
}

/// An access could not be recorded.
#[cold]
pub fn no_room(access: &Access) {
    // Which accesses found room depends on the order of the groups.
    access.worker.run.cancel_if_unordered();
    count(access.worker, Bug::anywhere(Kind::Unsupported, 0), || {
        let message = "the race check may miss a race with this access: the launch uses single bytes in more patterns than it can keep";
        Fault::of(access.item, Kind::Unsupported, access.site, message.into())
            .help("a launch with fewer work-items, or fewer rounds of barriers, has fewer patterns")
    });
}

/// The records so far have been dropped.
#[cold]
pub fn no_memory(access: &Access) {
    count(access.worker, Bug::anywhere(Kind::Unsupported, 1), || {
        let message = "the race check may miss a race with this access: the launch touches more memory than it has room to follow";
        Fault::of(access.item, Kind::Unsupported, access.site, message.into())
    });
}

fn work_item(run: &Run, record: u64) -> [u64; 3] {
    global_id(
        &run.launch.range,
        run.checker.races.layout.group(record),
        run.checker.races.layout.item(record),
    )
}

fn between(worker: &Worker, own: u64, other: u64) -> Between {
    let layout = &worker.run.checker.races.layout;
    if layout.is_across_groups(own, other) {
        Between::Groups
    } else if layout.is_copy(other) {
        Between::CopyInFlight
    } else if worker.checks.races.has_barrier_since(layout, other) {
        let (state, site) = (&worker.checks.races, worker.checks.races.last_barrier.get());
        let location = worker.run.site(site).location.clone();
        if state.copies.last_wait.get() == Some(site) {
            Between::Wait(location)
        } else {
            Between::Barrier(location)
        }
    } else {
        Between::Nothing
    }
}
