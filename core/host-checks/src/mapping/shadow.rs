//! A copy of mapped memory, laid out so that a faulty access either faults or leaves a trace.

use std::alloc::{self, Layout};
use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use clgdb_model::finding::Finding;
use clgdb_model::rectangle::Rectangle;
use clgdb_model::settings::Mapping as Mode;
use clgdb_model::text::counted;
use clgdb_objects::{Process, Stack};
use clgdb_sys::faults::Fault;
use clgdb_sys::heap;
use clgdb_sys::pages::{PAGE, Protection};
use clgdb_sys::unwind::Return;
use parking_lot::Mutex;

use super::Request;
use super::faults::{self, GuardedPages, Verdict};

const GUARD: usize = 16 * PAGE;
/// That of OpenCL's largest type.
const ALIGNMENT: usize = 128;
/// Fills the margins: the bytes beside the data that can be touched without a fault.
const FILLER: u8 = 0xcb;
/// Closed copies are kept, to show a use after the unmap, up to this count and size.
const MOST_CLOSED: (usize, usize) = (32, 32 << 20);

pub(super) struct Shadow {
    pub data: Range<usize>,
    /// The data and its margins.
    usable: Range<usize>,
    /// That and the guard pages.
    block: Range<usize>,
    /// `None` for a block on the heap.
    guarded: Option<GuardedPages>,
    all: &'static Shadows,
    real: Rectangle,
    request: Request,
    unmap: OnceLock<Stack>,
    is_lent: AtomicBool,
    /// After a fault all its pages are open, so that the program goes on as it would without clgdb.
    has_faulted: AtomicBool,
}

pub(super) struct Shadows {
    process: &'static Process,
    known: Mutex<Known>,
    was_any_made: AtomicBool,
}

#[derive(Default)]
struct Known {
    by_start: BTreeMap<usize, Arc<Shadow>>,
    closed: VecDeque<Arc<Shadow>>,
}

impl Shadows {
    pub fn new(process: &'static Process) -> Shadows {
        Shadows { process, known: Mutex::default(), was_any_made: false.into() }
    }

    #[inline]
    pub fn was_any_made(&self) -> bool {
        self.was_any_made.load(Relaxed)
    }

    /// The one whose data, margins or guard pages hold this address.
    pub fn around(&self, address: usize) -> Option<Arc<Shadow>> {
        let known = self.known.lock();
        let (_, shadow) = known.by_start.range(..=address).next_back()?;
        shadow.block.contains(&address).then(|| shadow.clone())
    }

    fn judge(&self, Fault { address, is_write, instruction }: Fault, callers: Vec<Return>) -> Verdict {
        let finding =
            self.around(address).and_then(|shadow| shadow.forbidden(address..address + 1, is_write));
        let (Some(finding), reporter) = (finding, &self.process.reporter) else { return Verdict::PassOn };
        // Reports take an address to stand for the instruction before it, and debuggers want it exact.
        let reported = reporter.record(finding, Stack::interrupted(instruction + 1, callers.clone()));
        Verdict::Retry(
            reported.and_then(|it| reporter.prepare_stop(&it, || Stack::interrupted(instruction, callers))),
        )
    }
}

/// The memory for one copy.
struct Room {
    guarded: Option<GuardedPages>,
    block: Range<usize>,
    usable: Range<usize>,
    data_start: usize,
}

fn allocate_pages(mode: Mode, real: usize, size: usize) -> Option<Room> {
    let guard = if mode == Mode::Protect { 0 } else { GUARD };
    let alignment = if real.is_multiple_of(PAGE) && size >= PAGE { PAGE } else { ALIGNMENT };
    let misalignment = if mode == Mode::Auto { real % alignment } else { 0 };
    let room = (misalignment + size).next_multiple_of(PAGE);
    let guarded = GuardedPages::new(room + 2 * guard)?;
    let block = guarded.pages.addresses();
    let usable = block.start + guard..block.end - guard;
    let data_start = match mode {
        Mode::Guard => usable.end - size,
        Mode::Auto => usable.end - (misalignment + size).next_multiple_of(alignment) + misalignment,
        _ => usable.start,
    };
    guarded.pages.protect(usable.clone(), Protection::ReadWrite).ok()?;
    Some(Room { guarded: Some(guarded), block, usable, data_start })
}

fn allocate_on_heap(size: usize) -> Option<Room> {
    // Margins would hide overruns from a memory checker.
    let margin = if heap::has_memory_checker() { 0 } else { ALIGNMENT };
    let layout =
        Layout::from_size_align(size + 2 * margin, ALIGNMENT).ok().filter(|layout| layout.size() > 0)?;
    // SAFETY: the size is not zero.
    let start = Some(unsafe { alloc::alloc(layout) } as usize).filter(|start| *start != 0)?;
    let block = start..start + layout.size();
    Some(Room { guarded: None, usable: block.clone(), block, data_start: start + margin })
}

impl Shadow {
    /// `real` is the driver's memory, which must be mapped by now. `None` if there is no room for a copy.
    pub fn new(
        all: &'static Shadows,
        mode: Mode,
        request: Request,
        real: Rectangle,
        size: usize,
    ) -> Option<Arc<Shadow>> {
        let Room { guarded, block, usable, data_start: start } = match mode {
            Mode::Malloc => allocate_on_heap(size)?,
            _ if faults::install(|fault, callers| all.judge(fault, callers)) => {
                allocate_pages(mode, real.span().start, size)?
            }
            _ => return None,
        };
        let shadow = Shadow {
            data: start..start + size,
            usable,
            block,
            guarded,
            all,
            real,
            request,
            unmap: OnceLock::new(),
            is_lent: AtomicBool::new(false),
            has_faulted: AtomicBool::new(false),
        };
        // SAFETY: the margins are its own, and open.
        shadow.margins().iter().for_each(|it| unsafe { (it.start as *mut u8).write_bytes(FILLER, it.len()) });
        shadow.copy(real, real.starting_at(start));
        if !request.allows_writing() {
            shadow.protect(&shadow.usable, Protection::Read);
        }
        let shadow = Arc::new(shadow);
        all.known.lock().by_start.insert(shadow.block.start, shadow.clone());
        all.was_any_made.store(true, Relaxed);
        Some(shadow)
    }

    fn protect(&self, pages: &Range<usize>, protection: Protection) {
        self.guarded.iter().for_each(|guarded| _ = guarded.pages.protect(pages.clone(), protection));
    }

    fn margins(&self) -> [Range<usize>; 2] {
        [self.usable.start..self.data.start, self.data.end..self.usable.end]
    }

    /// What lies between an image's rows belongs to other pixels, so it is left alone.
    fn copy(&self, from: Rectangle, to: Rectangle) {
        for (from, to) in from.rows().zip(to.rows()) {
            let size = (from.end - from.start) as usize;
            // SAFETY: one is the driver's mapped memory, and the other its copy.
            unsafe { std::ptr::copy_nonoverlapping(from.start as *const u8, to.start as *mut u8, size) };
        }
    }

    /// Brings what the program has written to the driver's memory.
    pub fn store(&self) {
        if self.request.allows_writing() || self.has_faulted.load(Relaxed) {
            self.copy(self.real.starting_at(self.data.start), self.real);
        }
    }

    /// Notes that a command may use it at some later time.
    pub fn lend(&self) {
        self.is_lent.store(true, Relaxed);
    }

    pub fn is_lent(&self) -> bool {
        self.is_lent.load(Relaxed)
    }

    pub fn is_closed(&self) -> bool {
        self.unmap.get().is_some()
    }

    pub fn close(self: &Arc<Self>, unmap: Stack) {
        let _ = self.unmap.set(unmap);
        let mut shadows = self.all.known.lock();
        if self.guarded.is_none() {
            shadows.by_start.remove(&self.block.start);
            return;
        }
        self.has_faulted.store(false, Relaxed);
        self.protect(&self.block, Protection::None);
        shadows.closed.push_back(self.clone());
        let size = |closed: &VecDeque<Arc<Shadow>>| closed.iter().map(|it| it.usable.len()).sum::<usize>();
        while (shadows.closed.len() > MOST_CLOSED.0 || size(&shadows.closed) > MOST_CLOSED.1)
            && let Some(oldest) = shadows.closed.pop_front()
        {
            // The program is known to use one that has faulted.
            if !oldest.has_faulted.load(Relaxed) {
                shadows.by_start.remove(&oldest.block.start);
            }
        }
    }

    /// A write to a margin, which no fault has shown.
    pub fn damage(&self) -> Option<Finding> {
        // SAFETY: the margins are its own, and readable until it is closed.
        let is_damaged = |address: &usize| unsafe { (*address as *const u8).read() } != FILLER;
        let [before, after] = self.margins();
        let may_be_written = self.request.allows_writing() || self.guarded.is_none();
        (may_be_written && !self.has_faulted.load(Relaxed)).then_some(())?;
        let address = after.chain(before.rev()).find(is_damaged)?;
        let mut finding = self.request.finding(format!("there was a write {}", self.place(address)));
        if self.guarded.is_some() {
            let mode = if address < self.data.start { Mode::GuardBefore } else { Mode::Guard };
            finding.help = Some(format!("`--mapping {mode}` shows the line that makes the write"));
        }
        Some(finding)
    }

    /// The fault in an access to `span`, if it is one. From then on every access is let through.
    pub fn forbidden(&self, span: Range<usize>, is_write: bool) -> Option<Finding> {
        let (id, access) = (self.request.object.id, if is_write { "write" } else { "read" });
        let message = match self.unmap.get() {
            Some(_) => format!("{access} through a pointer into {id} after it was unmapped"),
            None if span.start < self.data.start => format!("{access} {}", self.place(span.start)),
            None if span.end > self.data.end => {
                format!("{access} {}", self.place(span.start.max(self.data.end)))
            }
            None if is_write && !self.request.allows_writing() => {
                format!(
                    "write to byte {} of a map of {id} that is only for reading",
                    span.start - self.data.start
                )
            }
            None => return None,
        };
        self.has_faulted.store(true, Relaxed);
        self.protect(&self.block, Protection::ReadWrite);
        let mut finding = self.request.finding(message);
        finding
            .related
            .extend(self.unmap.get().map(|stack| stack.related(format!("{id} was unmapped here"))));
        Some(finding)
    }

    fn place(&self, address: usize) -> String {
        let side = if address < self.data.start { "before the start" } else { "past the end" };
        let (offset, size) = (address.wrapping_sub(self.data.start) as isize, self.data.len() as u64);
        format!(
            "at byte {offset}, {side} of the {} mapped from {}",
            counted(size, "byte"),
            self.request.object.id
        )
    }
}

impl Drop for Shadow {
    fn drop(&mut self) {
        if self.guarded.is_none() {
            // SAFETY: the block is its own, and was allocated with this layout.
            unsafe {
                alloc::dealloc(
                    self.block.start as *mut u8,
                    Layout::from_size_align_unchecked(self.block.len(), ALIGNMENT),
                )
            }
        }
    }
}
