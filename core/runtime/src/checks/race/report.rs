//! Puts a race into words.

use clgdb_kernel_abi::group::global_id;
use clgdb_kernel_abi::object::Object;
use clgdb_model::finding::Kind;

use super::record::{ATOMIC, CLASS, WRITES};
use crate::areas::{Area, Storage};
use crate::checks::faults::{count, report};
use crate::checks::{Access, Run, Worker};
use crate::findings::{Bug, Gap};
use crate::launch::Fault;
use crate::wording::Subject;

/// `own` is the record of `access`, which conflicts with `other` from its byte `at` on.
#[cold]
pub fn race(access: &Access, object: &Object, area: &Area, own: u64, other: u64, at: usize) {
    let run = access.worker.run;
    let (layout, is_local) = (&run.checker.races.layout, matches!(area.storage, Storage::Local(_)));
    if !is_local {
        run.cancel_if_unordered();
    }
    let line = |record: u64| run.site(layout.site(record)).line_key;
    let write_line =
        [own, other].into_iter().filter(|record| record & WRITES != 0).map(line).min().unwrap_or(0);
    let gap = Gap::between(access.worker, own, other, is_local);
    report(access.item, Bug { kind: Kind::DataRace, line: write_line, origin: area.origin, gap }, || {
        let subject = Subject::of(run, object.identity());
        let part = subject.part((access.address - object.base) as i64 + at as i64, access.facts.size);
        // The user looks first at the access that gets a wrong value. A debugger stands at the later one.
        let rank = |record: u64| [0, WRITES, ATOMIC, CLASS].iter().position(|class| record & CLASS == *class);
        let is_named = (own ^ other) & layout.owner_mask != 0;
        let (first, second) = if rank(other) < rank(own) && is_named && run.on_fault.is_none() {
            (other, own)
        } else {
            (own, other)
        };
        let who = |record| run.item_name(work_item(run, record));
        let rival = if is_named { who(second) } else { "another work-item".into() };
        let between = if layout.is_across_groups(own, other) { ", in another group," } else { "" };
        let message =
            format!("{} {} {part} while {rival}{between} {} it", who(first), verb(first), verb(second));
        let label = match is_named {
            true => format!("{rival} {} it here", verb(second)),
            false => format!("the first of several work-items {} it here", verb(second)),
        };
        let fault = Fault::at(run, Kind::DataRace, layout.site(first), work_item(run, first), message)
            .related(label, run.site(layout.site(second)).location.clone());
        advised(subject.named_in(fault), access.worker, own, other, is_local)
    });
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

fn verb(record: u64) -> &'static str {
    match record & CLASS {
        0 => "reads",
        WRITES => "writes",
        ATOMIC => "atomically reads",
        _ => "atomically updates",
    }
}

fn advised(fault: Fault, worker: &Worker, own: u64, other: u64, is_local: bool) -> Fault {
    let (layout, fence) = (
        &worker.run.checker.races.layout,
        if is_local { "CLK_LOCAL_MEM_FENCE" } else { "CLK_GLOBAL_MEM_FENCE" },
    );
    if layout.is_across_groups(own, other) {
        fault.help("no barrier orders two groups: use atomic operations, another buffer, or a second launch")
    } else if layout.time(own) != layout.time(other) {
        let barrier = worker.run.site(worker.checks.races.last_barrier.get()).location.clone();
        fault.related("this is the last barrier between them".into(), barrier).help(format!(
            "the barrier between the two accesses does not order this memory: it needs {fence}, for the whole group"
        ))
    } else {
        fault.help(format!("put barrier({fence}) between the two accesses, or make both atomic"))
    }
}
