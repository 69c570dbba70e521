//! Each thread's last calls, in a ring that a debugger reads.

use std::cell::RefCell;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicU64, compiler_fence};

use clgdb_api::Entry;
use clgdb_api::record::Words;
use clgdb_model::shared::{CALLS_PER_THREAD, CallRecord, CallRing, CallState};
use clgdb_sys::cpu::prefetch;

use crate::publish::{Field, ROOT, prepend};
use crate::stack::Stack;
use crate::sync::CacheAligned;

type Records = [CallRecord; CALLS_PER_THREAD];

#[derive(bytemuck::Zeroable)]
#[repr(C)]
struct Ring {
    header: CallRing<AtomicU64>,
    records: Records,
}

pub struct History {
    header: &'static CallRing<AtomicU64>,
    records: RefCell<&'static mut Records>,
    clock: &'static AtomicU64,
}

/// Orders the calls of different threads.
pub type Clock = CacheAligned<AtomicU64>;

/// Advancing the clock would cost these calls more than the driver does, so without a debugger they
/// only read it. They keep their order with all other calls, but not with each other across threads.
#[inline]
pub const fn is_frequent(entry: Entry) -> bool {
    use Entry::*;
    matches!(entry, clSetKernelArg | clCreateBuffer | clRetainMemObject | clReleaseMemObject | clReleaseEvent)
}

/// Keeps the compiler from moving stores across a change of a record's state.
#[inline]
fn set_state(record: &mut CallRecord, state: CallState) {
    compiler_fence(SeqCst);
    // SAFETY: it is a plain store to a valid place.
    unsafe { (&raw mut record.state).write_volatile(state as u64) };
    compiler_fence(SeqCst);
}

impl History {
    pub fn new(clock: &'static Clock) -> History {
        let Ring { header, records } = Box::leak(bytemuck::zeroed_box());
        prepend(&ROOT.call_rings, header, &header.older);
        History { header, records: RefCell::new(records), clock: &clock.0 }
    }

    pub fn restart(&self, thread: u32) {
        self.header.count.set(0);
        self.header.thread.set(thread.into());
    }

    /// Records a call that is about to run, and gives its number.
    #[inline(always)]
    pub fn begin(
        &self,
        entry: Entry,
        stack: Stack,
        is_watched: bool,
        encode: impl FnOnce(&mut Words),
    ) -> u64 {
        let number = self.header.count.get();
        let mut records = self.records.borrow_mut();
        // The frequent calls fill only the start of a record.
        prefetch::<2, _>(&records[(number as usize + 4) % CALLS_PER_THREAD]);
        let record = &mut records[number as usize % CALLS_PER_THREAD];
        set_state(record, CallState::Empty);
        record.time = if is_frequent(entry) && !is_watched {
            self.clock.get()
        } else {
            self.clock.fetch_add(2, Relaxed) + 1
        };
        record.entry = entry as u64;
        record.stack = stack.address();
        encode(&mut record.words);
        set_state(record, CallState::Running);
        self.header.count.set(number + 1);
        number
    }

    /// A callback may make enough calls during this one to go round the ring.
    #[inline]
    fn index(&self, number: u64) -> Option<usize> {
        let is_kept = self.header.count.get().wrapping_sub(number) <= CALLS_PER_THREAD as u64;
        is_kept.then_some(number as usize % CALLS_PER_THREAD)
    }

    pub fn words(&self, number: u64) -> Option<Words> {
        Some(self.records.borrow()[self.index(number)?].words)
    }

    #[inline(always)]
    pub fn end(&self, number: u64, code: i32, encode: impl FnOnce(&mut Words)) {
        if let Some(index) = self.index(number) {
            let record = &mut self.records.borrow_mut()[index];
            record.code = i64::from(code) as u64;
            encode(&mut record.words);
            set_state(record, CallState::Returned);
        }
    }
}
