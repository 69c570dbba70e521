//! `barrier-divergence`: barriers and asynchronous copies that not all work-items reach alike.

use clgdb_kernel_abi::group::global_id;
use clgdb_kernel_abi::manifest::Space;
use clgdb_model::finding::Kind;

use super::access::space_of;
use super::faults::{count, report};
use super::race::{Elements, Transfer};
use crate::checks::{Item, Worker};
use crate::execution::Barrier;
use crate::findings::{Bug, Gap};
use crate::launch::Fault;
use crate::wording::{self, OtherItem};

#[derive(Clone, Copy)]
pub struct Divergence {
    arrived: u32,
    members: u32,
    is_sub_group: bool,
    /// The first work-item that did otherwise, and the barrier where it waits, if any.
    other: u32,
    other_barrier: Option<Barrier>,
}

/// As for [`Checker::diverge`](crate::execution::Checker::diverge). `item` reports the divergence when it goes on.
pub fn note_divergence(item: &Item, first: usize, members: &[Option<Barrier>], barrier: Barrier) {
    let is_here = |member: &Option<Barrier>| {
        member.is_some_and(|own| {
            (own.site, own.calls, own.turns) == (barrier.site, barrier.calls, barrier.turns)
        })
    };
    let (Some(other), run) = (members.iter().position(|member| !is_here(member)), item.worker().run) else {
        return;
    };
    run.launch.make_final();
    if run.checks.has(Kind::BarrierDivergence) {
        item.checks.divergence.set(Some(Divergence {
            arrived: members.iter().filter(|member| is_here(member)).count() as u32,
            members: members.len() as u32,
            is_sub_group: barrier.is_sub_group,
            other: (first + other) as u32,
            other_barrier: members[other],
        }));
    }
}

fn group_name(worker: &Worker) -> String {
    let [x, y, z, _] = worker.group.id.get();
    format!("group {}", worker.run.launch.range.coordinates([x, y, z]))
}

/// One work-item that strays makes every later barrier diverge too, so a launch has one such finding.
const DIVERGENCE: Bug = Bug::anywhere(Kind::BarrierDivergence, 1);

/// Has the work-item wait at a barrier, and then reports the barrier if it diverged.
#[inline(always)]
pub fn wait(item: &Item, fences: u32, is_sub_group: bool) {
    item.wait(fences, is_sub_group);
    leave(item);
}

#[inline(always)]
pub fn leave(item: &Item) {
    if let Some(divergence) = item.checks.divergence.take() {
        report_divergence(item, divergence);
    }
}

#[cold]
fn report_divergence(item: &Item, divergence: Divergence) {
    let worker = item.worker();
    report(item, Bug { gap: Some(Gap::at_barrier(worker.run.site(item.site.get()))), ..DIVERGENCE }, || {
        let Divergence { arrived, members, is_sub_group, other_barrier, .. } = divergence;
        let (site, calls, run) = (item.site.get(), item.calls.get(), worker.run);
        let location = |site: Option<u32>| run.site(site?).location.clone();
        let (other, own_call) = match other_barrier {
            None => (OtherItem::HasLeft, calls.sites().next()),
            Some(barrier) if barrier.site != site => {
                (OtherItem::WaitsAt(location(Some(barrier.site))), calls.sites().next())
            }
            Some(barrier) if barrier.calls == calls => (OtherItem::IsInOtherIteration, calls.sites().next()),
            Some(barrier) => {
                let (own, other) =
                    calls.sites().zip(barrier.calls.sites()).find(|(own, other)| own != other).unzip();
                (OtherItem::CameBy(location(other)), own)
            }
        };
        let [x, y, z, _] = worker.group.id.get();
        let other_id = global_id(&run.launch.range, worker.group_index.get(), divergence.other.into());
        wording::Divergence { arrived, members, group: [x, y, z], is_sub_group, other_id, other }
            .fault(&run.launch.range)
            .by_item(item, site)
            .related(format!("{} makes this call", run.item_name(item.global_id())), location(own_call))
    });
}

/// The asynchronous copies that a group has started.
#[derive(Default)]
pub struct Copies {
    started: Vec<Copy>,
    /// How many each work-item has joined.
    joined: Vec<usize>,
}

#[derive(Clone, Copy)]
struct Copy {
    site: u32,
    /// Target, source, count, stride and event.
    arguments: [u64; 5],
    first_item: [u64; 3],
    callers: usize,
    event: u64,
    /// The site of the wait that released its event.
    awaited_at: Option<u32>,
}

/// Returns the copy's event.
pub fn start_copy(item: &Item, arguments: [u64; 5]) -> u64 {
    let (worker, site) = (item.worker(), item.site.get());
    let mut copies = worker.checks.copies.borrow_mut();
    copies.joined.resize(worker.group_size.get(), 0);
    let number = copies.joined[item.index.get() as usize];
    copies.joined[item.index.get() as usize] += 1;
    if number == copies.started.len() {
        let event = if arguments[4] == 0 { number as u64 + 1 } else { arguments[4] };
        copies.started.push(Copy {
            site,
            arguments,
            first_item: item.global_id(),
            callers: 0,
            event,
            awaited_at: None,
        });
    }
    copies.started[number].callers += 1;
    let copy = copies.started[number];
    drop(copies);
    if (copy.site, copy.arguments) != (site, arguments) {
        report(item, DIVERGENCE, || {
            let [own, first] = [item.global_id(), copy.first_item].map(|id| worker.run.item_name(id));
            let differing =
                ["destination", "source", "number of elements", "stride", "event"].into_iter().zip(0..);
            let what =
                differing.filter(|_| copy.site == site).find(|(_, at)| arguments[*at] != copy.arguments[*at]);
            let message = match what {
                Some((what, _)) => {
                    format!("{own} gives this asynchronous copy another {what} than {first} does")
                }
                None => format!("{own} makes this asynchronous copy where {first} makes another"),
            };
            Fault::of(item, Kind::BarrierDivergence, site, message)
                .related(format!("{first} copies here"), worker.run.site(copy.site).location.clone().filter(|_| what.is_none()))
                .help("the whole group makes one copy together, so all work-items must call it with the same arguments")
        });
    }
    copy.event
}

/// The accesses from now on are the latest copy's.
pub fn begin_copy(worker: &Worker) {
    worker.checks.races.copies.begin();
    worker.checks.sieves.mind_copies(worker);
}

/// The work-item has moved the bytes of its latest copy, which counts as in flight from now on.
pub fn launch_copy(item: &Item, element_size: u64) {
    let copies = item.worker().checks.copies.borrow();
    let Copy { site, arguments: [to, from, count, stride, _], event, .. } =
        copies.started[copies.joined[item.index.get() as usize] - 1];
    let side = |start| {
        let stride = if space_of(item, start) == Space::Local { 1 } else { stride };
        Elements { start, count, stride, size: element_size }
    };
    item.worker().checks.races.copies.end(Transfer { site, event, target: side(to), source: side(from) });
}

pub fn wait_for_copies(item: &Item, event: u64) {
    item.worker().checks.races.copies.complete(event, item.site.get());
    item.worker().checks.sieves.mind_copies(item.worker());
    let mut copies = item.worker().checks.copies.borrow_mut();
    let (site, mut last_wait) = (item.site.get(), None);
    // An event is the number of the first copy that has it.
    for copy in
        copies.started.iter_mut().skip(event.saturating_sub(1) as usize).filter(|copy| copy.event == event)
    {
        last_wait = Some(*copy.awaited_at.get_or_insert(site));
    }
    drop(copies);
    // A loop that joins its copies to an event of 0 leaves it so if it makes none.
    if event != 0 && last_wait != Some(site) {
        report_invalid_event(item, last_wait);
    }
}

#[cold]
fn report_invalid_event(item: &Item, earlier_wait: Option<u32>) {
    let (site, run) = (item.site.get(), item.worker().run);
    report(item, Bug::on_line(Kind::BarrierDivergence, run.site(site)), || {
        let fault = |why| {
            let message = format!("wait_group_events is given an event that {why}");
            Fault::of(item, Kind::BarrierDivergence, site, message)
        };
        match earlier_wait {
            Some(earlier) => fault("an earlier wait has released")
                .related("it was released here".to_owned(), run.site(earlier).location.clone())
                .help("wait only once for each event"),
            None => fault("no asynchronous copy has returned")
                .help("set every event in the list, or give a smaller count"),
        }
    });
}

pub fn check_copies_ended(worker: &Worker) {
    let size = worker.group_size.get();
    for copy in &worker.checks.copies.borrow().started {
        let fault =
            |message| Fault::at(worker.run, Kind::BarrierDivergence, copy.site, copy.first_item, message);
        if copy.callers < size {
            let message = format!(
                "only {} of the {size} work-items of {} reach this asynchronous copy",
                copy.callers,
                group_name(worker)
            );
            count(worker, DIVERGENCE, || fault(message));
        } else if copy.awaited_at.is_none() {
            count(worker, Bug::on_line(Kind::BarrierDivergence, worker.run.site(copy.site)), || {
                fault("the kernel ends without waiting for this asynchronous copy".into())
                    .help("pass its event to wait_group_events")
            });
        }
    }
}
