//! The application's call stacks: taken at every call, and symbolised only for a report.

mod cache;
pub mod python;
mod symbols;

use std::sync::LazyLock;

pub(crate) use cache::StackCache;
use clgdb_model::finding::{Frame, Location, Related, user_frame};
use clgdb_sys::unwind::{self, Return};
use parking_lot::Mutex;
use python::Traceback;
use rustc_hash::{FxHashMap, FxHashSet};

use crate::modules;
use crate::publish::Blob;
use crate::sync::lasting;

/// A stack keeps this many of its innermost frames.
pub const MAX_FRAMES: usize = 32;

/// Return addresses, innermost first, without clgdb's and the loader's. Equal stacks are one object,
/// which lasts: its first word is the count, and the addresses follow. The last two words are 0, or else the
/// address of its Python traceback, and a blob with that traceback's [`script`](Traceback::script) for the debugger.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stack(usize);

impl Stack {
    fn intern(addresses: &[u64], python: [u64; 2]) -> Stack {
        static ALL: LazyLock<Mutex<FxHashSet<&'static [u64]>>> = LazyLock::new(Mutex::default);
        let words = [&[addresses.len() as u64], addresses, &python].concat();
        let mut all = ALL.lock();
        let kept = all.get(&words[..]).copied().unwrap_or_else(|| words.leak());
        all.insert(kept);
        Stack(kept.as_ptr() as usize)
    }

    /// For something that no call of the application's caused.
    pub fn empty() -> Stack {
        Stack::intern(&[], [0; 2])
    }

    /// The stack of this thread, the slow way.
    pub fn here() -> Stack {
        Stack::of(&unwind::callers(MAX_FRAMES))
    }

    fn of(frames: &[Return]) -> Stack {
        let loaders = modules::loaders();
        let is_outside = |address: &usize| !loaders.iter().any(|loader| loader.addresses.contains(address));
        let addresses = frames.iter().map(|frame| frame.address).filter(is_outside);
        Stack::intern(&addresses.map(|address| address as u64).collect::<Vec<_>>(), [0; 2])
    }

    /// The stack of code that a signal has interrupted at `instruction`, from its first frame outside libc.
    pub fn interrupted(instruction: usize, mut callers: Vec<Return>) -> Stack {
        unwind::drop_start_up(&mut callers);
        callers.insert(0, Return { address: instruction, slot: 0 });
        let libc = clgdb_sys::modules::c_library();
        let is_libc = |frame: &&Return| libc.as_ref().is_some_and(|it| it.addresses.contains(&frame.address));
        Stack::of(&callers[callers.iter().take_while(is_libc).count()..])
    }

    /// The word that stands for it in a shared record.
    #[inline]
    pub fn address(self) -> u64 {
        self.0 as u64
    }

    /// # Safety
    /// The word must be 0, or come from [`Stack::address`].
    pub(crate) unsafe fn from_address(word: u64) -> Option<Stack> {
        (word != 0).then_some(Stack(word as usize))
    }

    pub fn addresses(self) -> &'static [u64] {
        let words = self.0 as *const u64;
        // SAFETY: `intern` leaked a count and that many addresses.
        unsafe { std::slice::from_raw_parts(words.add(1), *words as usize) }
    }

    /// The same stack with the Python lines that this thread is at, if it runs Python. That takes many system calls.
    pub(crate) fn with_python_lines(self) -> Stack {
        static ALL: LazyLock<Mutex<FxHashMap<&'static Traceback, [u64; 2]>>> = LazyLock::new(Mutex::default);
        let Some(traceback) = Traceback::take(self) else { return self };
        let mut all = ALL.lock();
        let words = all.get(&traceback).copied().unwrap_or_else(|| {
            let (script, kept) = (lasting(Blob::new(&traceback.script())), lasting(traceback));
            *all.entry(kept).or_insert([std::ptr::from_ref(kept) as u64, script.address()])
        });
        Stack::intern(self.addresses(), words)
    }

    fn traceback(self) -> Option<&'static Traceback> {
        // SAFETY: `intern` leaked two more words after the addresses, of which the first is 0 or leads to a lasting traceback.
        unsafe { (*(self.0 as *const u64).add(1 + self.addresses().len()) as *const Traceback).as_ref() }
    }

    /// Reads debug information the first time, which is slow.
    pub fn frames(self) -> Vec<Frame> {
        self.traceback().and_then(Traceback::frames).unwrap_or_else(|| symbols::frames(self.addresses()))
    }

    /// The user's line.
    pub fn location(self) -> Option<Location> {
        user_frame(&self.frames())?.location()
    }

    pub fn related(self, label: impl Into<String>) -> Related {
        Related { label: label.into(), location: self.location(), stack: self.frames() }
    }
}
