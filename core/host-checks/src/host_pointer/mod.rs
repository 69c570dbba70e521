//! Finds host memory that is changed or freed while a non-blocking transfer needs it.
//!
//! A transfer's memory is looked at when it is enqueued, and again at the first moment at which the
//! program could know that it has ended: before any wait, query or callback tells of *any* command. A
//! difference is then a fault whatever the timing, and no way of learning of the end needs a rule of its own.

mod owner;
pub mod storage;

use std::ops::Range;

use clgdb_api::{Args, Entry, Handle, Word};
use clgdb_driver::Owned;
use clgdb_model::finding::{Finding, Kind};
use clgdb_model::rectangle::{Rectangle, overlap};
use clgdb_model::text::byte_size;
use clgdb_objects::commands::footprint::HostMemory;
use clgdb_objects::commands::ledger::{Followed, Ledger};
use clgdb_objects::commands::{footprint, ledger};
use clgdb_objects::kinds::holdup::Holdup;
use clgdb_objects::{Call, Memory, Object, Phase, Process, Stage, Typed, Weak};
use owner::Owner;
use parking_lot::Mutex;

use crate::allowance::Allowance;
use crate::blindness::Blindness;
use crate::fingerprint::{self, Fate, Fingerprint};

/// Each new transfer is compared with all that are followed, so past this many no more are watched.
const MOST_FOLLOWED: usize = 512;

pub struct Transfers {
    process: &'static Process,
    allowance: &'static Allowance,
    blindness: &'static Blindness,
    watched: Ledger<Transfer>,
    /// The host memory that unfinished commands may change.
    incoming: Ledger<Range<usize>>,
}

struct Transfer {
    span: Range<usize>,
    size: usize,
    is_incoming: bool,
    object: Option<Weak<Memory>>,
    holdup: Holdup,
    /// It stays locked while it is compared, so that no other thread returns to the program meanwhile.
    watch: Mutex<Option<Watch>>,
}

struct Watch {
    owner: Owner,
    /// For a destination, only as long as a user event surely keeps the driver from writing it.
    contents: Option<Fingerprint>,
}

pub fn stage(check: &'static Transfers) -> Stage {
    Stage::new(
        Phase::Follow,
        move |entry, config| {
            use Entry::*;
            let matters = matches!(entry, clSetUserEventStatus | clEnqueueUnmapMemObject);
            config.checks(Kind::HostPointer) && (ledger::may_reveal(entry) || tells_unseen(entry) || matters)
        },
        move |call| match *call.args() {
            Args::clSetUserEventStatus { event, .. } => before_user_event(check, call, event),
            Args::clEnqueueUnmapMemObject { memobj, mapped_ptr, .. } => {
                give_up(check, call, &mapped_span(call, memobj, mapped_ptr.word()));
            }
            Args::clEnqueueSVMFree { pfn_free_func: 0, .. } => {}
            _ if tells_unseen(call.entry()) => give_up(check, call, &(0..usize::MAX)),
            _ => transfer_or_wait(check, call),
        },
    )
}

/// Whether such a call lets the program learn of the end of earlier commands in a way that is not watched:
/// through another API's waits, a callback that frees memory, or a free that waits.
pub fn tells_unseen(entry: Entry) -> bool {
    use Entry::*;
    matches!(
        entry,
        clEnqueueReleaseGLObjects
            | clEnqueueReleaseEGLObjectsKHR
            | clEnqueueReleaseExternalMemObjectsKHR
            | clEnqueueSignalSemaphoresKHR
            | clEnqueueSVMFree
            | clMemBlockingFreeINTEL
    )
}

/// No less than what a map gives. An image's rows may lie far apart.
fn mapped_span(call: &Call, object: Handle, start: usize) -> Range<usize> {
    let buffer = call.memory(object).filter(|object| object.is_buffer());
    start..buffer.map_or(usize::MAX, |buffer| start.saturating_add(buffer.size() as usize))
}

fn transfer_or_wait(check: &Transfers, call: &mut Call) {
    let memory = footprint::on_host(call);
    if let Some(destination) = memory.destination {
        give_up(check, call, &destination.span());
    }
    let is_non_blocking = call.is_non_blocking();
    if is_non_blocking {
        follow(check, call, memory);
    }
    if !is_non_blocking || check.watched.is_crowded() || check.incoming.is_crowded() {
        call.proceed();
        check.incoming.sweep(|_| {});
        check.watched.sweep(|transfer| examine(check, call, transfer, true));
    }
}

fn follow(check: &Transfers, call: &mut Call, memory: HostMemory) {
    let sides = [(memory.source, false), (memory.destination, true)];
    let transfers = sides.map(|(bytes, is_incoming)| Transfer::new(check, call, bytes?, is_incoming));
    let mapped = match *call.args() {
        Args::clEnqueueMapBuffer { buffer: object, .. } | Args::clEnqueueMapImage { image: object, .. } => {
            Some(object)
        }
        _ => None,
    };
    if transfers[0].is_none() && memory.destination.is_none() && mapped.is_none() {
        return;
    }
    let Some(event) = ledger::proceed_for_event(call) else { return };
    for transfer in transfers.into_iter().flatten() {
        check.watched.add(call, Owned::retain_event(event.handle()), transfer);
    }
    let mapped = mapped.map(|object| mapped_span(call, object, call.result()));
    if let Some(span) = memory.destination.map(Rectangle::span).or(mapped) {
        check.incoming.add(call, event, span);
    }
}

impl Transfer {
    fn new(check: &Transfers, call: &Call, bytes: Rectangle, is_incoming: bool) -> Option<Transfer> {
        (check.watched.count() + check.incoming.count() < MOST_FOLLOWED && !check.blindness.is_blind())
            .then_some(())?;
        let span = bytes.span();
        let may_be_held = call.process.queues.any_unset_user_event();
        let wanted = if is_incoming && !may_be_held { Rectangle::line(span.start, 1) } else { bytes };
        let pieces =
            fingerprint::affordable(check.allowance, wanted, call.stack).filter(|_| !span.is_empty())?;
        call.process.allocations.containing(span.start).is_none().then_some(())?;
        let holdup = Holdup::of(call);
        let is_settled = check.incoming.matching(|incoming| overlap(incoming, &span)).is_empty()
            && (!is_incoming || holdup.lasts());
        let contents = is_settled.then(|| Fingerprint::of(pieces)).flatten();
        let watch = Watch { owner: Owner::of(span.clone(), call.stack_end())?, contents };
        let object = call.word("buffer").or(call.word("image")).and_then(|word| call.memory(Handle(word)));
        let (size, object) = (bytes.size(), object.map(Memory::weak));
        Some(Transfer { span, size, is_incoming, object, holdup, watch: Mutex::new(Some(watch)) })
    }

    /// What has become of the memory, if something has. The watch ends with that, or if this look is its last.
    fn look(&self, check: &Transfers, stack_end: Option<usize>, is_last: bool) -> Option<&'static str> {
        let mut slot = self.watch.lock();
        let watch = slot.as_ref()?;
        let can_compare = || !self.is_incoming || self.holdup.lasts();
        let is_changed = |contents: &Fingerprint| can_compare() && contents.fate() != Fate::Same;
        // Another thread may have set the user event during the comparison.
        let has_changed = || watch.contents.as_ref().is_some_and(is_changed) && can_compare();
        let fate = watch.owner.loss(stack_end).or_else(|| has_changed().then_some("was changed or freed"));
        if is_last || fate.is_some() {
            *slot = None;
        }
        fate.filter(|_| !self.has_excuse(check))
    }

    /// Whether a driver may have changed the memory, or told the program in a way that is not watched.
    #[cold]
    fn has_excuse(&self, check: &Transfers) -> bool {
        let is_stored_there =
            |object: Memory| object.host_span().is_some_and(|own| overlap(&own, &self.span));
        check.blindness.is_blind()
            || self.object.is_some_and(|object| object.remembered().is_none())
            || (check.blindness.has_destructor_callbacks() && !self.holdup.lasts())
            || check.process.registry.all().any(is_stored_there)
    }
}

fn examine(check: &Transfers, call: &mut Call, transfer: &Followed<Transfer>, is_last: bool) {
    let stack_end = (transfer.thread == call.thread.id()).then(|| call.stack_end());
    if let Some(fate) = transfer.look(check, stack_end, is_last) {
        let mut finding = finding(transfer, fate);
        finding.related.push(call.stack.related(format!("that happened before this {}", call.entry())));
        call.report_at(transfer.stack, finding);
    }
}

/// Takes a last look at the transfers in `span`, whose memory is about to change for good reason.
fn give_up(check: &Transfers, call: &mut Call, span: &Range<usize>) {
    check
        .watched
        .matching(|transfer| overlap(&transfer.span, span))
        .iter()
        .for_each(|it| examine(check, call, it, true));
}

/// The driver may crash on freed memory as soon as the event is set.
fn before_user_event(check: &Transfers, call: &mut Call, event: Handle) {
    let Some(event) = call.object(event).map(Object::id) else { return };
    for transfer in check.watched.matching(|transfer| transfer.holdup.includes(event)) {
        examine(check, call, &transfer, false);
    }
}

impl Transfers {
    pub fn new(
        process: &'static Process,
        allowance: &'static Allowance,
        blindness: &'static Blindness,
    ) -> Transfers {
        Transfers { process, allowance, blindness, watched: Ledger::default(), incoming: Ledger::default() }
    }

    /// An event callback may tell of any transfer's end. The driver is not asked which, as it may hold its locks.
    pub fn before_callback(&self) {
        for transfer in self.watched.matching(|_| true) {
            if let Some(fate) = transfer.look(self, None, true) {
                self.process.reporter.submit(finding(&transfer, fate), transfer.stack);
            }
        }
    }
}

#[cold]
fn finding(transfer: &Followed<Transfer>, fate: &str) -> Finding {
    let (role, way) = if transfer.is_incoming { ("destination", "from") } else { ("source", "to") };
    let object = transfer.object.map_or(String::new(), |object| format!(" {way} {}", object.id));
    let message = format!(
        "the {role} of a non-blocking transfer of {}{object} {fate} before the program knew that the \
         transfer had finished",
        byte_size(transfer.size as u64)
    );
    Finding {
        call: Some(transfer.entry.name().into()),
        help: Some(format!(
            "leave the memory at {:#x} alone until you have waited for the transfer, or make it blocking",
            transfer.span.start
        )),
        ..Finding::new(Kind::HostPointer, message)
    }
}
