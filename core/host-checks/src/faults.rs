//! Catches faults in guarded pages, and passes every other one on.
//!
//! A signal handler must neither lock nor allocate. So it looks the address up in a table of plain words, and hands
//! the fault to a thread of clgdb's, which writes the finding while the handler waits.

use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU32, AtomicUsize};
use std::time::Duration;

use clgdb_model::finding::Finding;
use clgdb_objects::stack::MAX_FRAMES;
use clgdb_objects::stop::PreparedStop;
use clgdb_objects::{AtomicRef, Process, Stack, lasting, modules};
use clgdb_sys::faults::{self, Fault};
use clgdb_sys::unwind::{self, Return};
use clgdb_sys::{memory, pages, signals, thread};
use parking_lot::Mutex;
use std::sync::OnceLock;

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

impl Verdict {
    /// Reports the fault, whose pages must be open by now.
    pub fn reporting(process: &Process, finding: Finding, fault: Fault, callers: Vec<Return>) -> Verdict {
        // Reports take an address to stand for the instruction before it, and debuggers want it exact.
        let reported =
            process.reporter.record(finding, Stack::interrupted(fault.instruction + 1, callers.clone()));
        let stack = || Stack::interrupted(fault.instruction, callers);
        Verdict::Retry(reported.and_then(|reported| process.reporter.prepare_stop(&reported, stack)))
    }
}

/// Why pages are guarded. The judges are asked in this order.
#[derive(Clone, Copy)]
pub enum Guard {
    Map,
    Download,
}

type Judge = Box<dyn Fn(Fault, Vec<Return>) -> Verdict + Send + Sync>;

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
    /// By [`Guard`]. The handler leaves them alone too.
    judges: [OnceLock<Judge>; 2],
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
    judges: [const { OnceLock::new() }; _],
};

/// A range's entry in the handler's table.
struct Listing(usize);

impl Listing {
    fn new(addresses: Range<usize>) -> Option<Listing> {
        let unused =
            || (DESK.ever_used.load(SeqCst) < MOST_GUARDED).then(|| DESK.ever_used.fetch_add(1, SeqCst));
        let place = DESK.vacant.lock().pop().or_else(unused)?;
        let [start, end] = &DESK.guarded[place];
        start.store(addresses.start, SeqCst);
        end.store(addresses.end, SeqCst);
        Some(Listing(place))
    }
}

impl Drop for Listing {
    fn drop(&mut self) {
        DESK.guarded[self.0][1].store(0, SeqCst);
        DESK.vacant.lock().push(self.0);
    }
}

/// Pages of clgdb's own whose faults are caught, for as long as this lives.
pub struct GuardedPages {
    /// It goes before the pages do.
    _listing: Listing,
    pub pages: pages::Mapping,
}

impl GuardedPages {
    /// They start out inaccessible.
    pub fn new(size: usize) -> Option<GuardedPages> {
        let pages = pages::Mapping::inaccessible(size).ok()?;
        Some(GuardedPages { _listing: Listing::new(pages.addresses())?, pages })
    }
}

/// Pages of the program's in which every access faults and is caught, for as long as this lives.
pub struct ClosedPages {
    addresses: Range<usize>,
    _listing: Listing,
}

impl ClosedPages {
    /// # Safety
    /// The pages must be readable and writable, and [`install`] must have succeeded.
    pub unsafe fn new(addresses: Range<usize>) -> Option<ClosedPages> {
        let closed = ClosedPages { _listing: Listing::new(addresses.clone())?, addresses };
        // SAFETY: the caller's promise.
        unsafe { pages::close(closed.addresses()) }.then_some(closed)
    }

    pub fn addresses(&self) -> Range<usize> {
        self.addresses.clone()
    }
}

impl Drop for ClosedPages {
    fn drop(&mut self) {
        // The program may have unmapped them, and got other pages there.
        if !memory::is_readable(self.addresses.start) {
            open(self.addresses());
        }
    }
}

/// Whether the program or its runtime handles faults. A driver, or its LLVM, only cleans up after a crash.
pub fn program_has_handler() -> bool {
    faults::foreign_handler().is_some_and(|handler| !modules::is_in_driver(handler))
}

/// Has faults come here first, and tells whether that worked. Each guard's first `judge` gets the faults in
/// guarded pages, with the frames that led to it.
pub fn install(guard: Guard, judge: impl Fn(Fault, Vec<Return>) -> Verdict + Send + Sync + 'static) -> bool {
    DESK.judges[guard as usize].get_or_init(|| Box::new(judge));
    let not_twice = DESK.vacant.lock();
    if DESK.owner.load(SeqCst) == 0 {
        let builder = std::thread::Builder::new().name("clgdb faults".into()).stack_size(4 << 20);
        if signals::with_all_blocked(|| builder.spawn(serve)).is_err() {
            return false;
        }
        DESK.owner.store(std::process::id(), SeqCst);
    }
    drop(not_twice);
    // SAFETY: `on_fault` uses only atomics, system calls and the unwinder.
    unsafe { faults::catch(on_fault) }
}

fn judge(fault: Fault, callers: Vec<Return>) -> Verdict {
    let mut verdicts =
        DESK.judges.iter().filter_map(OnceLock::get).map(|judge| judge(fault, callers.clone()));
    verdicts.find(|verdict| matches!(verdict, Verdict::Retry(_))).unwrap_or(Verdict::PassOn)
}

fn serve() {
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
    // SAFETY: the pages are in the table, so it is clgdb that has taken their rights.
    unsafe { pages::open(range) }
}
