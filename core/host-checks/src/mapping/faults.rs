//! Catches faults in guarded pages, and passes every other one on.
//!
//! A signal handler must neither lock nor allocate. So it looks the address up in a table of plain words, and hands
//! the fault to a thread of clgdb's, which writes the finding while the handler waits.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};
use std::time::Duration;

use clgdb_objects::stack::MAX_FRAMES;
use clgdb_objects::stop::PreparedStop;
use clgdb_objects::{AtomicRef, lasting, modules};
use clgdb_sys::faults::{self, Fault};
use clgdb_sys::unwind::{self, Return};
use clgdb_sys::{pages, signals, thread};
use parking_lot::Mutex;

/// More than the kernel's usual limit on mappings allows.
const MOST_GUARDED: usize = 1 << 15;
const PAUSE: Duration = Duration::from_millis(1);
/// How many pauses a handler waits. The faulting code may hold a lock that the reporting thread needs.
const PATIENCE: usize = 30_000;

// The steps of a hand-over.
const FREE: u32 = 0;
const CLAIMED: u32 = 1;
const POSTED: u32 = 2;
const ANSWERED: u32 = 3;
const ABANDONED: u32 = 4;

pub enum Verdict {
    /// The access is right, so something else has taken the pages' rights away.
    PassOn,
    /// The pages are open now. The stop is for the faulting thread to make.
    Retry(Option<PreparedStop>),
}

/// All that the handler may touch. It is static, since a handler gets no data of its own.
struct Desk {
    /// The start and the end of each guarded range.
    guarded: [[AtomicUsize; 2]; MOST_GUARDED],
    ever_used: AtomicUsize,
    /// The process that has the reporting thread, which a forked child lacks.
    owner: AtomicU32,
    step: AtomicU32,
    address: AtomicUsize,
    is_write: AtomicBool,
    instruction: AtomicUsize,
    /// Return addresses, and then zeros.
    callers: [AtomicUsize; MAX_FRAMES],
    may_retry: AtomicBool,
    stop: AtomicRef<PreparedStop>,
    /// Places in `guarded` that can be used again. The handler leaves it alone.
    vacant: Mutex<Vec<usize>>,
}

static DESK: Desk = Desk {
    guarded: [const { [const { AtomicUsize::new(0) }; 2] }; _],
    ever_used: AtomicUsize::new(0),
    owner: AtomicU32::new(0),
    step: AtomicU32::new(FREE),
    address: AtomicUsize::new(0),
    is_write: AtomicBool::new(false),
    instruction: AtomicUsize::new(0),
    callers: [const { AtomicUsize::new(0) }; _],
    may_retry: AtomicBool::new(false),
    stop: AtomicRef::none(),
    vacant: Mutex::new(Vec::new()),
};

/// Pages whose faults are caught, for as long as this lives.
pub struct GuardedPages {
    pub pages: pages::Mapping,
    place: usize,
}

impl GuardedPages {
    /// They start out inaccessible.
    pub fn new(size: usize) -> Option<GuardedPages> {
        let (pages, mut vacant) = (pages::Mapping::inaccessible(size).ok()?, DESK.vacant.lock());
        let unused =
            || (DESK.ever_used.load(SeqCst) < MOST_GUARDED).then(|| DESK.ever_used.fetch_add(1, SeqCst));
        let place = vacant.pop().or_else(unused)?;
        let ([start, end], addresses) = (&DESK.guarded[place], pages.addresses());
        start.store(addresses.start, SeqCst);
        end.store(addresses.end, SeqCst);
        Some(GuardedPages { pages, place })
    }
}

impl Drop for GuardedPages {
    fn drop(&mut self) {
        DESK.guarded[self.place][1].store(0, SeqCst);
        DESK.vacant.lock().push(self.place);
    }
}

/// Whether the program or its runtime handles faults. A driver, or its LLVM, only cleans up after a crash.
pub fn program_has_handler() -> bool {
    faults::foreign_handler().is_some_and(|handler| !modules::is_in_driver(handler))
}

/// Has faults come here first, and tells whether that worked. The first call's `judge` gets each fault in guarded
/// pages, with the frames that led to it.
pub fn install(judge: impl Fn(Fault, Vec<Return>) -> Verdict + Send + 'static) -> bool {
    let not_twice = DESK.vacant.lock();
    if DESK.owner.load(SeqCst) == 0 {
        let builder = std::thread::Builder::new().name("clgdb faults".into()).stack_size(4 << 20);
        if signals::with_all_blocked(|| builder.spawn(move || serve(judge))).is_err() {
            return false;
        }
        DESK.owner.store(std::process::id(), SeqCst);
    }
    drop(not_twice);
    // SAFETY: `on_fault` uses only atomics, system calls and the unwinder.
    unsafe { faults::catch(on_fault) }
}

fn serve(judge: impl Fn(Fault, Vec<Return>) -> Verdict) {
    loop {
        let step = DESK.step.load(SeqCst);
        if step != POSTED && step != ABANDONED {
            thread::wait(&DESK.step, step);
            continue;
        }
        let (address, instruction) = (DESK.address.load(SeqCst), DESK.instruction.load(SeqCst));
        let fault = Fault { address, instruction, is_write: DESK.is_write.load(SeqCst) };
        let callers =
            DESK.callers.iter().map(|caller| caller.load(SeqCst)).take_while(|address| *address != 0);
        let callers = callers.map(|address| Return { address, slot: 0 }).collect();
        let verdict = catch_unwind(AssertUnwindSafe(|| judge(fault, callers))).unwrap_or(Verdict::PassOn);
        DESK.may_retry.store(matches!(verdict, Verdict::Retry(_)), SeqCst);
        DESK.stop.set(if let Verdict::Retry(stop) = verdict { stop.map(lasting) } else { None });
        if !advance(POSTED, ANSWERED) {
            DESK.step.store(FREE, SeqCst);
        }
    }
}

fn advance(from: u32, to: u32) -> bool {
    DESK.step.compare_exchange(from, to, SeqCst, SeqCst).is_ok()
}

/// Counts pauses and not time, which goes on while a debugger holds the process.
fn patiently(is_done: impl Fn() -> bool) -> bool {
    (0..PATIENCE).any(|_| {
        is_done() || {
            std::thread::sleep(PAUSE);
            false
        }
    })
}

fn on_fault(fault: Fault) -> bool {
    let used = &DESK.guarded[..DESK.ever_used.load(SeqCst)];
    let mut ranges = used.iter().map(|[start, end]| start.load(SeqCst)..end.load(SeqCst));
    let Some(range) = ranges.find(|range| range.contains(&fault.address)) else { return false };
    if DESK.owner.load(SeqCst) != std::process::id() || !patiently(|| advance(FREE, CLAIMED)) {
        return open(range);
    }
    post(fault);
    if !patiently(|| DESK.step.load(SeqCst) == ANSWERED) && advance(POSTED, ABANDONED) {
        return open(range);
    }
    let (may_retry, stop) = (DESK.may_retry.load(SeqCst), DESK.stop.take());
    DESK.step.store(FREE, SeqCst);
    stop.inspect(|stop| stop.make());
    may_retry
}

fn post(fault: Fault) {
    DESK.address.store(fault.address, SeqCst);
    DESK.instruction.store(fault.instruction, SeqCst);
    DESK.is_write.store(fault.is_write, SeqCst);
    let (mut room, mut is_past_fault) = (DESK.callers.iter(), false);
    unwind::walk(|frame| {
        if !is_past_fault {
            is_past_fault = frame.address == fault.instruction;
            return true;
        }
        room.next().inspect(|caller| caller.store(frame.address, SeqCst)).is_some()
    });
    room.for_each(|unused| unused.store(0, SeqCst));
    DESK.step.store(POSTED, SeqCst);
    thread::wake_one(&DESK.step);
}

/// Lets the program go on as it would without clgdb.
fn open(range: Range<usize>) -> bool {
    // SAFETY: the pages are in the table, so they are clgdb's own.
    unsafe { pages::open(range) }
}
