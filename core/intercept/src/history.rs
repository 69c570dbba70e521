//! Each thread's last calls, in a ring that a debugger reads.

use std::cell::Cell;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering::Relaxed};

use clgdb_api::Entry;
use clgdb_api::record::Words;
use clgdb_model::shared::{CALLS_PER_THREAD, CallRecord, CallRing, CallState};

use crate::publish::{Field, ROOT, prepend};
use crate::stack::Stack;

#[derive(bytemuck::Zeroable)]
#[repr(C)]
struct Ring {
    header: CallRing<AtomicU64>,
    records: [Slot; CALLS_PER_THREAD],
}

/// Only the ring's thread touches it in this process.
#[derive(bytemuck::Zeroable)]
#[repr(transparent)]
struct Slot(CallRecord<Cell<u64>>);

pub struct History(&'static Ring);

static THREADS: AtomicUsize = AtomicUsize::new(0);

/// Only calls of different threads need the clock, which is a good part of a call's cost.
#[inline]
fn now() -> u64 {
    // SAFETY: every x86-64 processor has this instruction.
    if THREADS.load(Relaxed) > 1 { unsafe { std::arch::x86_64::_rdtsc() } } else { 0 }
}

/// Keeps the compiler from moving stores across a change of a record's state.
#[inline]
fn set_state(record: &CallRecord<Cell<u64>>, state: CallState) {
    std::sync::atomic::compiler_fence(std::sync::atomic::Ordering::SeqCst);
    record.state.set(state as u64);
    std::sync::atomic::compiler_fence(std::sync::atomic::Ordering::SeqCst);
}

impl History {
    pub fn new() -> History {
        let ring: &'static Ring = Box::leak(bytemuck::zeroed_box());
        prepend(&ROOT.call_rings, ring, &ring.header.older);
        THREADS.fetch_add(1, Relaxed);
        History(ring)
    }

    pub fn restart(&self, thread: u32) {
        self.0.header.count.set(0);
        self.0.header.thread.set(thread.into());
    }

    #[inline]
    fn record(&self, number: u64) -> &CallRecord<Cell<u64>> {
        &self.0.records[number as usize % CALLS_PER_THREAD].0
    }

    /// Records a call that is about to run, and gives its number.
    #[inline]
    pub fn begin(&self, entry: Entry, stack: Stack, words: &Words) -> u64 {
        let number = self.0.header.count.get();
        let record = self.record(number);
        set_state(record, CallState::Empty);
        record.time.set(now());
        record.entry.set(entry as u64);
        record.stack.set(stack.address());
        record.words.iter().zip(words).for_each(|(to, from)| to.set(*from));
        set_state(record, CallState::Running);
        self.0.header.count.set(number + 1);
        number
    }

    /// `changed` is the start of the call's words, as far as the outcome changed them.
    #[inline]
    pub fn end(&self, number: u64, code: i32, changed: &[u64]) {
        // A callback may have made enough calls meanwhile to go round the ring.
        if self.0.header.count.get().wrapping_sub(number) <= CALLS_PER_THREAD as u64 {
            let record = self.record(number);
            record.code.set(i64::from(code) as u64);
            record.words.iter().zip(changed).for_each(|(to, from)| to.set(*from));
            set_state(record, CallState::Returned);
        }
    }
}
