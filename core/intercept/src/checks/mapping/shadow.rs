//! A copy of mapped memory, laid out so that a faulty access either faults or leaves a trace.

use std::collections::{BTreeMap, VecDeque};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use clgdb_model::finding::Finding;
use clgdb_model::settings::Mapping as Mode;
use clgdb_model::text::counted;
use libc::{PROT_NONE, PROT_READ, PROT_WRITE};
use parking_lot::Mutex;

use super::{Request, faults};
use crate::stack::Stack;
use crate::track::rectangle::Rectangle;

const PAGE: usize = 4096;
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
    has_pages: bool,
    real: Rectangle,
    request: Request,
    unmap: OnceLock<Stack>,
    is_lent: AtomicBool,
    /// After a fault all its pages are open, so that the program goes on as it would without clgdb.
    has_faulted: AtomicBool,
}

struct Shadows {
    by_start: BTreeMap<usize, Arc<Shadow>>,
    closed: VecDeque<Arc<Shadow>>,
}

static SHADOWS: Mutex<Shadows> = Mutex::new(Shadows { by_start: BTreeMap::new(), closed: VecDeque::new() });
static ANY: AtomicBool = AtomicBool::new(false);

/// Whether there has ever been one.
#[inline]
pub(super) fn any() -> bool {
    ANY.load(Relaxed)
}

/// The one whose data, margins or guard pages hold this address.
pub(super) fn around(address: usize) -> Option<Arc<Shadow>> {
    let shadows = SHADOWS.lock();
    let (_, shadow) = shadows.by_start.range(..=address).next_back()?;
    shadow.block.contains(&address).then(|| shadow.clone())
}

/// A block, its usable part, and the start of the data.
type Layout = (Range<usize>, Range<usize>, usize);

fn allocate_pages(mode: Mode, real: usize, size: usize) -> Option<Layout> {
    let guard = if mode == Mode::Protect { 0 } else { GUARD };
    let alignment = if real.is_multiple_of(PAGE) && size >= PAGE { PAGE } else { ALIGNMENT };
    let misalignment = if mode == Mode::Auto { real % alignment } else { 0 };
    let room = (misalignment + size).next_multiple_of(PAGE);
    let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
    // SAFETY: a new mapping, at an address that the kernel chooses.
    let start = unsafe { libc::mmap(std::ptr::null_mut(), room + 2 * guard, PROT_NONE, flags, -1, 0) };
    (start != libc::MAP_FAILED).then_some(())?;
    let block = start as usize..start as usize + room + 2 * guard;
    let usable = block.start + guard..block.end - guard;
    let data = match mode {
        Mode::Guard => usable.end - size,
        Mode::Auto => usable.end - (misalignment + size).next_multiple_of(alignment) + misalignment,
        _ => usable.start,
    };
    Some((block, usable, data))
}

fn allocate_on_heap(size: usize) -> Option<Layout> {
    // Only a memory checker's `malloc` is so exact, and margins would hide overruns from it.
    // SAFETY: the block is `malloc`'s, and is freed once.
    let is_watched = unsafe {
        let block = libc::malloc(1);
        let is_exact = libc::malloc_usable_size(block) == 1;
        libc::free(block);
        is_exact
    };
    let margin = if is_watched { 0 } else { ALIGNMENT };
    let mut start = std::ptr::null_mut();
    // SAFETY: `start` is valid to write.
    (unsafe { libc::posix_memalign(&mut start, ALIGNMENT, size + 2 * margin) } == 0).then_some(())?;
    let block = start as usize..start as usize + size + 2 * margin;
    Some((block.clone(), block, start as usize + margin))
}

fn protect(pages: &Range<usize>, access: i32) -> bool {
    // SAFETY: callers pass only the pages of a live shadow.
    unsafe { libc::mprotect(pages.start as *mut _, pages.len(), access) == 0 }
}

impl Shadow {
    /// `real` is the driver's memory, which must be mapped by now. `None` if there is no room for a copy.
    pub fn new(mode: Mode, request: Request, real: Rectangle, size: usize) -> Option<Arc<Shadow>> {
        let has_pages = mode != Mode::Malloc;
        let (block, usable, start) = match has_pages {
            true if faults::install() => allocate_pages(mode, real.span().start, size)?,
            true => return None,
            false => allocate_on_heap(size)?,
        };
        let shadow = Shadow {
            data: start..start + size,
            usable,
            block,
            has_pages,
            real,
            request,
            unmap: OnceLock::new(),
            is_lent: AtomicBool::new(false),
            has_faulted: AtomicBool::new(false),
        };
        (!has_pages || protect(&shadow.usable, PROT_READ | PROT_WRITE)).then_some(())?;
        // SAFETY: the margins are its own, and open.
        shadow.margins().iter().for_each(|it| unsafe { (it.start as *mut u8).write_bytes(FILLER, it.len()) });
        shadow.copy(real, real.starting_at(start));
        if has_pages && !request.allows_writing() {
            protect(&shadow.usable, PROT_READ);
        }
        let shadow = Arc::new(shadow);
        SHADOWS.lock().by_start.insert(shadow.block.start, shadow.clone());
        ANY.store(true, Relaxed);
        Some(shadow)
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
        let mut shadows = SHADOWS.lock();
        if !self.has_pages {
            shadows.by_start.remove(&self.block.start);
            return;
        }
        self.has_faulted.store(false, Relaxed);
        protect(&self.block, PROT_NONE);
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
        let may_be_written = self.request.allows_writing() || !self.has_pages;
        (may_be_written && !self.has_faulted.load(Relaxed)).then_some(())?;
        let address = after.chain(before.rev()).find(is_damaged)?;
        let mut finding = self.request.finding(format!("there was a write {}", self.place(address)));
        if self.has_pages {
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
        if self.has_pages {
            protect(&self.block, PROT_READ | PROT_WRITE);
        }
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
        let start = self.block.start as *mut libc::c_void;
        // SAFETY: the block is its own, and was allocated in the matching way.
        unsafe {
            match self.has_pages {
                true => _ = libc::munmap(start, self.block.len()),
                false => libc::free(start),
            }
        }
    }
}
