//! The application's call stacks: taken at every call, and symbolised only for a report.

mod cache;
pub mod python;
mod symbols;
mod unwind;

use std::sync::LazyLock;

use clgdb_model::finding::{Frame, Location, Related, user_frame};
use parking_lot::Mutex;
use rustc_hash::FxHashSet;

pub use cache::StackCache;

use crate::modules;

/// Return addresses, innermost first, without clgdb's and the loader's. Equal stacks are one object,
/// which lasts: its first word is the count, and the addresses follow.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Stack(usize);

impl Stack {
    fn intern(addresses: &[u64]) -> Stack {
        static ALL: LazyLock<Mutex<FxHashSet<&'static [u64]>>> = LazyLock::new(Mutex::default);
        let words = [&[addresses.len() as u64], addresses].concat();
        let mut all = ALL.lock();
        let kept = all.get(&words[..]).copied().unwrap_or_else(|| words.leak());
        all.insert(kept);
        Stack(kept.as_ptr() as usize)
    }

    /// For something that no call of the application's caused.
    pub fn empty() -> Stack {
        Stack::intern(&[])
    }

    /// The stack of this thread, the slow way.
    pub fn here() -> Stack {
        unwind::Walk::here().stack()
    }

    /// The stack of the code that a signal interrupted at `instruction`, from its first frame outside libc.
    /// `stand_in` takes that instruction's place.
    pub fn interrupted_at(instruction: u64, stand_in: u64) -> Stack {
        let libc = modules::containing(libc::gnu_get_libc_version as *const () as usize);
        let is_libc =
            |address: &u64| libc.as_ref().is_some_and(|it| it.addresses.contains(&(*address as usize)));
        let callers = Stack::here().addresses().iter().skip_while(|address| **address != instruction).skip(1);
        let addresses = std::iter::once(stand_in).chain(callers.copied());
        Stack::intern(&addresses.skip_while(is_libc).collect::<Vec<_>>())
    }

    /// The word that stands for it in a shared record.
    pub fn address(self) -> u64 {
        self.0 as u64
    }

    /// # Safety
    /// The word must be 0, or come from [`Stack::address`].
    pub unsafe fn from_address(word: u64) -> Option<Stack> {
        (word != 0).then_some(Stack(word as usize))
    }

    pub fn addresses(self) -> &'static [u64] {
        let words = self.0 as *const u64;
        // SAFETY: `intern` leaked a count and that many addresses.
        unsafe { std::slice::from_raw_parts(words.add(1), *words as usize) }
    }

    /// Reads debug information the first time, which is slow.
    pub fn frames(self) -> Vec<Frame> {
        symbols::frames(self.addresses())
    }

    /// The user's line.
    pub fn location(self) -> Option<Location> {
        user_frame(&self.frames())?.location()
    }

    pub fn related(self, label: impl Into<String>) -> Related {
        Related { label: label.into(), location: self.location(), stack: self.frames() }
    }
}
