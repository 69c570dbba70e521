//! `uninitialized`: a use of a value that nothing has written.
//!
//! Each byte of private and local memory, and of each value, has a tag. It is 0 for a written byte.
//! Otherwise its low bits name the origin, a variable or a parameter, and its top bit is set as long as
//! the byte has only been copied. Global memory has one bit for each byte, in `Initialized`.
//!
//! A copy is never a finding. A branch, an address or a `printf` is, and so is a computed value that
//! reaches global memory. Correct kernels often compute with unwritten local memory and ignore the
//! result, so such a store is only blamed once its value matters.
//!
//! Tags also keep one bug from giving several findings. A division by a tagged value is no finding of
//! its own, and neither is what goes wrong at a tagged address.

use std::cell::{Cell, RefCell};
use std::ops::Range;

use clgdb_model::finding::Kind;

use super::findings::{Bug, report};
use super::runaway;
use super::words::Subject;
use crate::compile::{Action, Operation, Use};
use crate::runtime::pages::Pages;
use crate::runtime::places::{Place, Storage};
use crate::runtime::{Access, Identity, Item, Run, Worker};
use crate::{Aborted, Fault, Initialized};

pub const ORIGIN_BITS: u8 = 0x7f;
/// For the origins that there are no more numbers for.
pub const UNNAMED_ORIGIN: u8 = ORIGIN_BITS;
/// The tag of the zeros that a read out of bounds gives. That has its finding, so their uses have none.
/// Where tags meet, the greater stays.
const MADE_UP: u8 = 1;
const PARAMETER_ORIGINS: Range<usize> = 2..34;

pub fn parameter_origin(index: usize) -> u8 {
    let origin = PARAMETER_ORIGINS.start + index;
    if PARAMETER_ORIGINS.contains(&origin) { origin as u8 } else { UNNAMED_ORIGIN }
}

pub fn variable_origin(count: usize) -> u8 {
    (PARAMETER_ORIGINS.end + count).min(UNNAMED_ORIGIN.into()) as u8
}

/// The tag of a byte that has only been copied from its origin.
pub const fn as_unwritten(origin: u8) -> u8 {
    origin | !ORIGIN_BITS
}

fn is_computed(tag: &u8) -> bool {
    (1..=ORIGIN_BITS).contains(tag)
}

pub struct GroupState {
    local_tags: Pages,
    /// The tags of the latest read from global memory.
    fetched: Pages,
    /// For each place, a run of written bytes that its `Initialized` has not been told of. Telling it
    /// of each write would take a locked instruction.
    unpublished: Vec<Cell<(u64, u64)>>,
    /// By origin: the first store of a computed value to local memory, and its work-item.
    local_stores: RefCell<Vec<(u8, u32, [u64; 3])>>,
    /// The latest read of unwritten memory: its origin, place, offset and size.
    last_read: Cell<(u8, usize, u64, u64)>,
}

impl GroupState {
    pub fn new(run: &Run) -> Result<GroupState, Aborted> {
        let size = |size| if run.checks.has(Kind::Uninitialized) { size } else { 0 };
        Ok(GroupState {
            local_tags: Pages::zeroed(size(run.places.local_bytes))?,
            fetched: Pages::zeroed(size(run.kernel.accesses.largest))?,
            unpublished: vec![Cell::default(); size(run.places.all.len())],
            local_stores: RefCell::default(),
            last_read: Cell::default(),
        })
    }

    pub fn begin_group(&self, worker: &Worker) {
        self.local_stores.borrow_mut().clear();
        self.last_read.take();
        for place in worker.run.places.all.iter().filter(|_| self.local_tags.size() > 0) {
            if let Storage::Local(offset) = place.storage {
                tags_at(self.local_tags.address() + offset, place.size).fill(as_unwritten(place.origin));
            }
        }
    }

    pub fn publish(&self, worker: &Worker) {
        for (run, place) in self.unpublished.iter().zip(&worker.run.places.all) {
            if let (Some(bytes), (start, end @ 1..)) = (place.unwritten, run.take()) {
                bytes.mark(start..end);
            }
        }
    }
}

fn tags_at<'a>(address: usize, size: u64) -> &'a mut [u8] {
    // SAFETY: callers name a part of their worker's tags, which only the running work-item touches.
    unsafe { std::slice::from_raw_parts_mut(address as *mut u8, size as usize) }
}

/// The address of the tags that a refused read gives.
pub fn made_up(access: &Access) -> u64 {
    let (worker, checks) = (access.worker, access.worker.run.checks);
    if !checks.has(Kind::Uninitialized) || !checks.has(Kind::OutOfBounds) {
        runaway::note_decision(access.item, access.site);
        return worker.group.zeros as u64;
    }
    let tags = tags_at(worker.checks.unwritten.fetched.address(), access.facts.size);
    tags.fill(MADE_UP);
    tags.as_ptr() as u64
}

/// The address of the tags for an access to the host's own memory, which counts as written.
pub fn check_unfollowed(access: &Access) -> u64 {
    match access.facts.operation {
        Operation::Write => access.worker.sink.address() as u64,
        _ => access.worker.group.zeros as u64,
    }
}

/// Whether the access's address has been found to depend on a tagged value.
#[inline(always)]
pub fn has_tagged_address(access: &Access) -> bool {
    #[cold]
    fn is_this_one(access: &Access, index: u64, site: u32) -> bool {
        let (item, run) = (access.item, access.worker.run);
        if index != item.index.get() {
            item.tagged_address.set(None);
        }
        index == item.index.get() && run.site(site).location == run.site(access.site).location
    }
    access.item.tagged_address.get().is_some_and(|(index, site)| is_this_one(access, index, site))
}

/// The tags of the value that is being written, unless it is all clean.
#[inline(always)]
fn written_tags<'a>(access: &Access) -> Option<&'a [u8]> {
    let start = Some(access.value_shadow).filter(|start| !start.is_null())?;
    // SAFETY: compiled code gives a shadow of the access's size.
    let tags = unsafe { std::slice::from_raw_parts(start, access.facts.size as usize) };
    (!is_clean(tags)).then_some(tags)
}

#[inline(always)]
fn is_clean(tags: &[u8]) -> bool {
    match tags.try_into() {
        Ok(word) => u32::from_ne_bytes(word) == 0,
        Err(_) => tags.iter().fold(0, |all, tag| all | tag) == 0,
    }
}

/// Brings the tags up to date with an access. Returns the address of the tags that it reads.
#[inline(always)]
pub fn check(access: &Access, index: usize, place: &Place, offset: u64) -> u64 {
    let (state, worker) = (&access.worker.checks.unwritten, access.worker);
    if access.facts.is_atomic && !matches!(place.storage, Storage::Local(_)) {
        // Another group may now learn of this one's writes.
        state.publish(worker);
    }
    let tags = match (place.storage, place.unwritten) {
        (Storage::Local(start), _) => Some(check_local(
            access,
            tags_at(state.local_tags.address() + start + offset as usize, access.facts.size),
        )),
        (Storage::Region(region), Some(bytes)) => {
            check_global(access, index, place, bytes, region.root_offset + offset)
        }
        _ => {
            written_tags(access).inspect(|tags| report_stored(access, index, tags));
            None
        }
    };
    if let Some(tag @ 1..) = tags.filter(|_| access.facts.operation != Operation::Write).map(|tags| tags[0]) {
        state.last_read.set((tag & ORIGIN_BITS, index, offset, access.facts.size));
    }
    match tags {
        // Through a generic pointer, compiled code stores the tags once more.
        _ if access.facts.operation == Operation::Write => worker.sink.address() as u64,
        Some(tags) => tags.as_ptr() as u64,
        None => worker.group.zeros as u64,
    }
}

#[inline(always)]
fn check_local<'a>(access: &Access, tags: &'a mut [u8]) -> &'a [u8] {
    match (access.facts.operation, written_tags(access)) {
        (Operation::Read, _) => {}
        (Operation::Write | Operation::Exchange, None) => match <&mut [u8; 4]>::try_from(&mut *tags) {
            Ok(word) => *word = [0; 4],
            Err(_) => tags.fill(0),
        },
        (_, None) if is_clean(tags) => {}
        (_, written) => store_unwritten(access, tags, written),
    }
    tags
}

#[cold]
fn store_unwritten(access: &Access, tags: &mut [u8], written: Option<&[u8]>) {
    if let Some(written) = written {
        // SAFETY: both have the access's size. They overlap when local memory is copied onto itself.
        unsafe { std::ptr::copy(written.as_ptr(), tags.as_mut_ptr(), tags.len()) };
    }
    if matches!(access.facts.operation, Operation::Update | Operation::CompareExchange) {
        tags.iter_mut().for_each(|tag| *tag &= ORIGIN_BITS);
    }
    let mut stores = access.worker.checks.unwritten.local_stores.borrow_mut();
    if let Some(origin) =
        tags.iter().copied().find(is_computed).filter(|origin| stores.iter().all(|store| store.0 != *origin))
    {
        stores.push((origin, access.site, access.item.global_id()));
    }
}

/// `start` counts from the start of the root allocation.
#[inline(always)]
fn check_global<'a>(
    access: &Access,
    index: usize,
    place: &Place,
    bytes: &Initialized,
    start: u64,
) -> Option<&'a [u8]> {
    let state = &access.worker.checks.unwritten;
    let (end, (run_start, run_end)) = (start + access.facts.size, state.unpublished[index].get());
    match (access.facts.operation, written_tags(access)) {
        (Operation::Read, _) if (run_start <= start && end <= run_end) || bytes.has(start..end) => {}
        (Operation::Write, None) if run_start <= start && start <= run_end && !access.facts.is_atomic => {
            state.unpublished[index].set((run_start, run_end.max(end)));
        }
        (Operation::Write, None) if !access.facts.is_atomic => {
            bytes.mark(run_start..run_end);
            state.unpublished[index].set((start, end));
        }
        (_, None) if bytes.has(start..end) => {}
        (_, written) => return check_partly_unwritten(access, index, place, bytes, start, written),
    }
    None
}

#[inline(never)]
fn check_partly_unwritten<'a>(
    access: &Access,
    index: usize,
    place: &Place,
    bytes: &Initialized,
    start: u64,
    written: Option<&[u8]>,
) -> Option<&'a [u8]> {
    let (state, size) = (&access.worker.checks.unwritten, access.facts.size);
    state.publish(access.worker);
    if access.facts.operation == Operation::Read {
        let tags = tags_at(state.fetched.address(), size);
        tags.iter_mut()
            .zip(start..)
            .for_each(|(tag, at)| *tag = if bytes.has(at..at + 1) { 0 } else { as_unwritten(place.origin) });
        return Some(tags);
    }
    match (access.facts.operation, written) {
        (Operation::Write | Operation::Exchange, Some(tags)) if !tags.iter().any(is_computed) => {
            let mut at = start;
            for run in tags.chunk_by(|left, right| (*left == 0) == (*right == 0)) {
                let (from, to) = (at, at + run.len() as u64);
                bytes.mark(if run[0] == 0 { from..to } else { to..to });
                at = to;
            }
            return None;
        }
        (_, Some(tags)) => report_stored(access, index, tags),
        (Operation::Update | Operation::CompareExchange, None) if !bytes.has(start..start + size) => {
            state.last_read.set((
                place.origin,
                index,
                access.address - access.worker.objects[index].base,
                size,
            ));
            report_origin(access.item, access.site, place.origin, true, || "an atomic operation uses".into());
        }
        _ => {}
    }
    bytes.mark(start..start + size);
    None
}

#[cold]
fn report_stored(access: &Access, place: usize, tags: &[u8]) {
    let is_arithmetic = access.facts.operation == Operation::Update;
    if let Some(tag) = tags.iter().find(|tag| is_computed(tag) || (is_arithmetic && **tag != 0)) {
        report_origin(access.item, access.site, tag & ORIGIN_BITS, true, || {
            let offset = access.address - access.worker.objects[place].base;
            let target =
                Subject::of(access.worker.run, Identity::Place(place)).part(offset as i64, access.facts.size);
            format!("the value written to {target} is computed from")
        });
    }
}

pub fn report_use(item: &Item, site: u32, tags: &[u8]) {
    let (Action::Use(purpose), Some(tag)) =
        (&item.worker().run.site(site).action, tags.iter().find(|tag| **tag != 0))
    else {
        return;
    };
    if *purpose == Use::Address {
        item.tagged_address.set(Some((item.index.get(), site)));
    }
    if *purpose == Use::Branch && *tag == MADE_UP {
        runaway::note_decision(item, site);
    }
    let opening = match purpose {
        Use::Branch => "this condition depends on",
        Use::Address => "this address depends on",
        Use::Print => "an argument of printf depends on",
    };
    report_origin(item, site, tag & ORIGIN_BITS, is_computed(tag), || opening.into());
}

/// All uses of one origin are one bug.
fn report_origin(item: &Item, site: u32, origin: u8, was_computed: bool, opening: impl FnOnce() -> String) {
    let (worker, run) = (item.worker(), item.worker().run);
    if origin == MADE_UP {
        return;
    }
    report(item, Bug::anywhere(Kind::Uninitialized, origin), || {
        let subject = subject_of(run, origin);
        let source = match (&subject, worker.checks.unwritten.last_read.get()) {
            (Some((subject, Some(place))), (read, at, offset, size)) if (read, at) == (origin, *place) => {
                format!("{}, uninitialised memory in {}", subject.part(offset as i64, size), subject.title)
            }
            (Some((subject, Some(_))), _) => format!("uninitialised memory in {}", subject.title),
            (Some((subject, None)), _) => format!("{}, which is uninitialised", subject.title),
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
                .related("the result is used here".into(), run.site(site).location.clone())
            }
            None => Fault::of(item, Kind::Uninitialized, site, format!("{} {source}", opening())),
        };
        match subject {
            Some((subject, Some(_))) => subject
                .named_in(fault)
                .help("buffers and local memory start with no defined contents: write or fill them first"),
            Some((subject, None)) => subject.named_in(fault),
            None => fault,
        }
    });
}

/// What an origin stands for, and its index among the places if it is one.
fn subject_of<'a>(run: &'a Run, origin: u8) -> Option<(Subject<'a>, Option<usize>)> {
    let origin = Some(origin).filter(|origin| *origin != UNNAMED_ORIGIN)?;
    match run.places.all.iter().position(|place| place.origin == origin) {
        Some(place) => Some((Subject::of(run, Identity::Place(place)), Some(place))),
        None => run
            .kernel
            .manifest()
            .variables
            .iter()
            .find(|variable| variable.origin == origin)
            .map(|it| (Subject::variable(it), None)),
    }
}
