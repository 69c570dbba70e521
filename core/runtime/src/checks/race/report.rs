//! Puts a race into words.

use clgdb_kernel_abi::fences::Memory;
use clgdb_kernel_abi::group::global_id;
use clgdb_kernel_abi::object::Object;
use clgdb_model::finding::Kind;

use super::record::{ATOMIC, SHARED, WRITES};
use super::visit::Visit;
use crate::areas::Area;
use crate::checks::faults::{count, report};
use crate::checks::{Access, Run, Worker};
use crate::findings::{Bug, Gap};
use crate::launch::Fault;
use crate::wording::{self, Between, Racer, Subject};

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
    report(
        access.item,
        Bug { kind: Kind::DataRace, calls: 0, access: None, line: write_line, origin: area.origin, gap },
        || {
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
            let fault = wording::race(racers, &part, between, memory, &run.launch.range);
            subject.named_in(fault).by(run, layout.site(first), work_item(run, first))
        },
    );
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
    } else if layout.time(own) != layout.time(other) {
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
