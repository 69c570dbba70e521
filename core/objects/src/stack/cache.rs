//! Recognises a stack that this thread has had before, with one comparison a frame.
//!
//! The stack pointer and the inner return addresses fix where the next return address lies. So if
//! each place that held one still holds the same, it is the same stack.

use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use clgdb_api::Entry;
use clgdb_sys::unwind::{self, Return};
use rustc_hash::FxHashMap;

use super::{MAX_FRAMES, Stack};

/// Past this many call sites the cache starts afresh, which bounds its memory.
const MAX_SITES: usize = 4096;
/// The stacks kept for a call site that is itself called from many places.
const STACKS_PER_SITE: usize = 64;
const RECENT: usize = 256;

/// How far above the anchor each wrapper's return address lies. It is static so that it can be read while the thread's
/// state is still being looked up.
static RETURN_OFFSETS: [AtomicUsize; Entry::COUNT] = [const { AtomicUsize::new(0) }; _];

#[derive(Default)]
pub struct StackCache(RefCell<Sites>);

#[derive(Clone)]
struct Known {
    anchor: usize,
    walk: Rc<[Return]>,
    stack: Stack,
}

struct Sites {
    /// By anchor and the wrapper's return address, the newest last.
    known: FxHashMap<(usize, usize), VecDeque<Known>>,
    /// The last one found for each hash of that key.
    recent: [Option<Known>; RECENT],
}

impl Default for Sites {
    fn default() -> Sites {
        Sites { known: FxHashMap::default(), recent: [const { None }; _] }
    }
}

impl StackCache {
    /// `anchor` is the address of a word in the wrapper's frame, the same at every call from one stack.
    #[inline(always)]
    pub fn capture(&self, entry: Entry, anchor: usize) -> Stack {
        let sites = self.0.borrow();
        // SAFETY: it is the anchor itself, or the end of the wrapper's frame.
        let site = unsafe { word_at(anchor + RETURN_OFFSETS[entry as usize].load(Relaxed)) };
        match &sites.recent[place(anchor, site)] {
            Some(known) if known.anchor == anchor && is_current(&known.walk) => known.stack,
            _ => {
                drop(sites);
                self.capture_anew(entry, anchor, site)
            }
        }
    }

    #[cold]
    #[inline(never)]
    fn capture_anew(&self, entry: Entry, anchor: usize, site: usize) -> Stack {
        let mut sites = self.0.borrow_mut();
        sites.search(anchor, site).unwrap_or_else(|| sites.learn(entry, anchor))
    }

    pub fn clear(&self) {
        self.0.take();
    }
}

/// The low bits of code addresses are spread well enough, and every call waits for this.
#[inline(always)]
fn place(anchor: usize, site: usize) -> usize {
    (site ^ anchor >> 4) % RECENT
}

/// # Safety
/// `slot` must be in a live frame of this thread's stack.
#[inline]
unsafe fn word_at(slot: usize) -> usize {
    // SAFETY: the caller vouches for it.
    unsafe { (slot as *const usize).read_volatile() }
}

#[inline]
fn is_current(walk: &[Return]) -> bool {
    // SAFETY: a slot is read only once the frames inside it have matched, so its frame is there.
    walk.iter().all(|frame| unsafe { word_at(frame.slot) } == frame.address)
}

impl Sites {
    fn search(&mut self, anchor: usize, site: usize) -> Option<Stack> {
        let known = self.known.get(&(anchor, site))?.iter().rfind(|known| is_current(&known.walk))?;
        self.recent[place(anchor, site)] = Some(known.clone());
        Some(known.stack)
    }

    fn learn(&mut self, entry: Entry, anchor: usize) -> Stack {
        let walk = unwind::callers(MAX_FRAMES);
        let stack = Stack::of(&walk);
        // A signal handler's frame keeps its return address elsewhere.
        let Some(site) = walk.first().copied().filter(|_| is_current(&walk)) else { return stack };
        if self.known.len() >= MAX_SITES {
            self.known.clear();
        }
        RETURN_OFFSETS[entry as usize].store(site.slot - anchor, Relaxed);
        let stacks = self.known.entry((anchor, site.address)).or_default();
        if stacks.len() == STACKS_PER_SITE {
            stacks.pop_front();
        }
        stacks.push_back(Known { anchor, walk: walk.into(), stack });
        stack
    }
}
