//! `uninitialized`: a use of a value that nothing has written.
//!
//! Each byte of private and local memory, and of each value, has a mask of its unwritten bits, and a tag
//! that names their origin, a variable or a parameter. Global memory has only the bits, in `Initialized`.
//! Compiled code follows them through values and private memory; here they go through the other memory.
//!
//! A branch, an address or a `printf` is a finding, and so is a computed value that reaches global
//! memory. `copies` judges a mere copy that does. Correct kernels often compute with unwritten local memory and ignore the
//! result, so such a store is only blamed once its value matters.
//!
//! A quotient by zero and the zeros of a refused read travel in the same way, with tags of their own.
//! Tags also keep one bug from giving several findings. A division by a tagged value is no finding of
//! its own, and neither is what goes wrong at a tagged address.

mod atomics;
mod copies;
mod global;
mod local;
mod report;
mod tags;

use std::cell::{Cell, RefCell};

use clgdb_kernel_abi::manifest::{Action, Operation};
use clgdb_model::finding::{Finding, Kind};

use super::runaway;
use crate::areas::{Area, Storage};
use crate::checks::{Access, Item, Run, Worker};
use crate::initialized::Initialized;
use crate::launch::Aborted;
use crate::pages::Pages;
use atomics::{Word, number};
use tags::{MADE_UP, ORIGIN_BITS, OVERFLOWS, QUOTIENTS, Shadow, UNNAMED_ORIGIN, as_unwritten, is_computed};

pub use report::report_use;

pub struct GroupState {
    is_on: bool,
    local_bits: Pages,
    local_tags: Pages,
    /// The shadow of the latest read that met unwritten bits.
    fetched: Pages,
    /// For each area, a run of written bytes that its `Initialized` has not been told of. Telling it
    /// of each write would take a locked instruction.
    unpublished: Vec<Cell<(u64, u64)>>,
    /// By origin: the first store of a computed value to local memory, and its work-item.
    local_stores: RefCell<Vec<(u8, u32, [u64; 3])>>,
    /// The latest read of unwritten memory: its origin, area, offset and size.
    last_read: Cell<(u8, usize, u64, u64)>,
    /// The site for each tag of a quotient.
    divisions: RefCell<Vec<u32>>,
    /// The same for the results that `overflow` spoils.
    overflows: RefCell<Vec<u32>>,
    /// The bits and tags of the worker's slots for the collective functions.
    slots: RefCell<Vec<[u64; 2]>>,
    /// Whether the worker has copied unwritten memory to a buffer, so that a write may replace such a copy.
    has_copies: Cell<bool>,
    /// By origin, how often the worker has reported it.
    reports: [Cell<u64>; ORIGIN_BITS as usize + 1],
}

impl GroupState {
    pub fn new(run: &Run) -> Result<GroupState, Aborted> {
        let is_on = run.kernel.manifest().follows_values;
        let size = |size| if is_on { size } else { 0 };
        Ok(GroupState {
            is_on,
            local_bits: Pages::zeroed(size(run.areas.local_bytes))?,
            local_tags: Pages::zeroed(size(run.areas.local_bytes))?,
            fetched: Pages::zeroed(size(2 * run.kernel.accesses.largest))?,
            unpublished: vec![Cell::default(); size(run.areas.all.len())],
            local_stores: RefCell::default(),
            last_read: Cell::default(),
            divisions: RefCell::default(),
            overflows: RefCell::default(),
            slots: RefCell::default(),
            has_copies: Cell::default(),
            reports: std::array::from_fn(|_| Cell::new(0)),
        })
    }

    pub fn begin_group(&self, worker: &Worker) {
        self.local_stores.borrow_mut().clear();
        self.divisions.borrow_mut().clear();
        self.overflows.borrow_mut().clear();
        self.slots.borrow_mut().clear();
        self.last_read.take();
        let bits = if worker.run.checks.has(Kind::Uninitialized) { u8::MAX } else { 0 };
        for area in worker.run.areas.all.iter().filter(|area| !area.is_sieved) {
            if let Storage::Local(offset) = area.storage {
                part_of(&self.local_bits, offset, area.size).fill(bits);
                part_of(&self.local_tags, offset, area.size).fill(as_unwritten(area.origin));
            }
        }
    }

    pub fn publish(&self, worker: &Worker) {
        for (run, area) in self.unpublished.iter().zip(&worker.run.areas.all) {
            if let (Some(bytes), (start, end @ 1..)) = (area.unwritten, run.take()) {
                bytes.mark(start..end);
            }
        }
    }

    /// The room for the bits and the tags that an access reads.
    fn fetched<'a>(&self, size: u64) -> (&'a mut [u8], &'a mut [u8]) {
        part_of(&self.fetched, 0, 2 * size).split_at_mut(size as usize)
    }
}

#[inline(always)]
fn part_of<'a>(pages: &Pages, offset: usize, size: u64) -> &'a mut [u8] {
    // SAFETY: callers name a part of their worker's shadows, which only the running work-item touches.
    unsafe { std::slice::from_raw_parts_mut((pages.address() + offset) as *mut u8, size as usize) }
}

/// The tag for the result of a division by zero, or for one that `overflow` spoils.
pub fn quotient_tag(item: &Item, site: u32) -> u8 {
    let (run, state) = (item.worker().run, &item.worker().checks.unwritten);
    let (tags, mut known) = match run.site(site).action {
        Action::Overflow(_) => (OVERFLOWS, state.overflows.borrow_mut()),
        _ => (QUOTIENTS, state.divisions.borrow_mut()),
    };
    let area = known.iter().position(|other| *other == site).or_else(|| {
        let is_on_line = |other: &u32| run.site(*other).line_key == run.site(site).line_key;
        // Where tags run short, a line's divisions share one.
        known.iter().position(is_on_line).filter(|_| known.len() >= tags.len() / 2)
    });
    let area = area.unwrap_or(known.len());
    if area == known.len() && area + 1 < tags.len() {
        known.push(site);
    }
    tags.start + area as u8
}

/// The address of a slot's shadow, which holds until the next call.
pub fn slot_shadow(item: &Item, slot: u32) -> *mut [u64; 2] {
    let mut slots = item.worker().checks.unwritten.slots.borrow_mut();
    if slots.len() <= slot as usize {
        slots.resize(slot as usize + 1, [0; 2]);
    }
    &raw mut slots[slot as usize]
}

/// The address of the shadow that a refused read gives.
pub fn made_up(access: &Access) -> u64 {
    let (worker, checks) = (access.worker, access.worker.run.checks);
    if !checks.has(Kind::Uninitialized) || !checks.has(Kind::OutOfBounds) {
        runaway::note_decision(access.item, access.site);
        return worker.group.zeros as u64;
    }
    let (bits, tags) = worker.checks.unwritten.fetched(access.facts.size);
    bits.fill(u8::MAX);
    tags.fill(MADE_UP);
    bits.as_ptr() as u64
}

/// Whether the access's address has been found to depend on a tagged value.
#[inline(always)]
pub fn has_tagged_address(access: &Access) -> bool {
    #[cold]
    fn is_this_one(access: &Access, index: u64, site: u32) -> bool {
        let (item, run) = (access.item, access.worker.run);
        if index != item.index.get() {
            item.checks.tagged_address.set(None);
        }
        index == item.index.get() && run.site(site).location == run.site(access.site).location
    }
    access.item.checks.tagged_address.get().is_some_and(|(index, site)| is_this_one(access, index, site))
}

/// The shadow of the value that is being written, or of the one after it, which a compare-and-exchange expects.
#[inline(always)]
fn offered<'a>(access: &Access, index: usize) -> Option<Shadow<'a>> {
    let (start, size) =
        (Some(access.value_shadow).filter(|it| !it.is_null())?, 2 * access.facts.size as usize);
    // SAFETY: compiled code gives such a shadow for each operand of the access.
    Shadow::of(unsafe { std::slice::from_raw_parts(start.add(index * size), size) })
}

pub fn stores_unwritten(access: &Access) -> bool {
    offered(access, 0).is_some()
}

/// What an atomic operation finds in memory, where `bits` are unwritten, and what it adds or expects.
fn atomic_operands(access: &Access, bits: &[u8]) -> [Word; 2] {
    let shadow = offered(access, usize::from(access.facts.operation == Operation::CompareExchange));
    // An operation through a private pointer gives no operand.
    let read = |start: *const u8| {
        // SAFETY: the access has been found to be in bounds, and its operand is as large. Other threads may
        // be changing the memory, so it is read as volatile.
        let byte = |at| if start.is_null() { 0 } else { unsafe { start.add(at).read_volatile() } };
        (0..bits.len()).rev().fold(0, |high, at| high << 8 | u64::from(byte(at)))
    };
    [
        Word { value: read(access.address as *const u8), bits: number(bits) },
        Word { value: read(access.value), bits: shadow.map_or(0, |shadow| number(shadow.bits)) },
    ]
}

/// The unwritten bits that an atomic update leaves.
fn after_update(access: &Access, bits: &[u8]) -> u64 {
    let [old, operand] = atomic_operands(access, bits);
    atomics::updated(access.facts.change, old, operand, u64::MAX >> (64 - 8 * bits.len()))
}

/// Whether a compare-and-exchange hangs on unwritten bits. It does not if it expects those very bits,
/// as in a loop that has just read them.
fn is_exchange_in_doubt(access: &Access, bits: &[u8]) -> bool {
    let [old, expected] = atomic_operands(access, bits);
    old.bits & !expected.bits != 0 && !old.differs_from(expected)
}

/// The record of an area's written bytes, if a read must heed it. All uses of one origin are one finding, so once that
/// has been counted often enough, reads go at full speed again.
#[inline(always)]
pub fn heeded_by_reads<'a>(worker: &Worker, area: &Area<'a>) -> Option<&'a Initialized> {
    let reports = &worker.checks.unwritten.reports[usize::from(area.origin & ORIGIN_BITS)];
    area.unwritten.filter(|_| reports.get() < Finding::MOST_COUNTED || area.origin == UNNAMED_ORIGIN)
}

/// Brings the shadows up to date with an access. Returns the address of the shadow that it reads.
#[inline(always)]
pub fn check(access: &Access, index: usize, area: &Area, offset: u64) -> u64 {
    let (state, worker) = (&access.worker.checks.unwritten, access.worker);
    if !state.is_on {
        return 0;
    }
    if access.facts.is_atomic && !matches!(area.storage, Storage::Local(_)) {
        // Another group may now learn of this one's writes.
        state.publish(worker);
    }
    let unwritten = if access.writes() { area.unwritten } else { heeded_by_reads(worker, area) };
    let has_fetched = match (area.storage, unwritten) {
        (Storage::Region(region), bytes) if copies::check(access, index) => {
            let start = region.root_offset + offset;
            bytes.inspect(|bytes| bytes.mark(start..start + access.facts.size));
            false
        }
        (Storage::Local(start), _) => local::check(access, start + offset as usize),
        (Storage::Region(region), Some(bytes)) => {
            global::check(access, index, bytes, region.root_offset + offset)
        }
        _ => return check_written(access, Some(index)),
    };
    if !has_fetched {
        return clean_shadow(access);
    }
    if let tag @ 1.. = state.fetched(access.facts.size).1[0] {
        state.last_read.set((tag & ORIGIN_BITS, index, offset, access.facts.size));
    }
    state.fetched.address() as u64
}

/// As `check`, for global memory that counts as written: an area, or else the host's own memory.
#[inline(always)]
pub fn check_written(access: &Access, area: Option<usize>) -> u64 {
    if let Some(shadow) = offered(access, 0) {
        let is_arithmetic = access.facts.operation == Operation::Update;
        let tag = shadow.tags().find(|tag| is_computed(tag) || (is_arithmetic && *tag != 0));
        tag.inspect(|tag| report::stored(access, area, *tag));
    }
    clean_shadow(access)
}

#[inline(always)]
pub fn clean_shadow(access: &Access) -> u64 {
    match access.facts.operation {
        // Through a generic pointer, compiled code stores the shadow once more.
        Operation::Write => access.worker.sink.address() as u64,
        _ => access.worker.group.zeros as u64,
    }
}
