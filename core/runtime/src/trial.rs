//! A launch whose writes and output can be taken back at its end, so that a device can run it afterwards.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;

use crate::undo::Undo;

/// A stepped launch may print for ever.
const MOST_HELD_OUTPUT: usize = 64 << 20;

#[derive(Default)]
pub struct Trial {
    is_final: AtomicBool,
    /// For each stretch of the launch's regions. All runs of the launch share them.
    undos: Mutex<Vec<(Range<usize>, Arc<Undo>)>>,
    output: Mutex<Vec<u8>>,
}

impl Trial {
    /// The launch's results must stay: it has done what may harm a device, or what cannot be taken back.
    #[inline]
    pub fn make_final(&self) {
        if !self.is_final() {
            self.is_final.store(true, Relaxed);
        }
    }

    #[inline]
    pub fn is_final(&self) -> bool {
        self.is_final.load(Relaxed)
    }

    /// Keeps the kernel's output back. Once the trial is final, it gives all that is to be printed now.
    pub fn hold_output(&self, text: &[u8]) -> Vec<u8> {
        let mut output = self.output.lock();
        output.extend(text);
        if output.len() > MOST_HELD_OUTPUT {
            self.make_final();
        }
        if self.is_final() { std::mem::take(&mut output) } else { Vec::new() }
    }

    /// The stretch's `Undo`, which `make` gives the first time. Without one the trial is final.
    pub(crate) fn undo_of(
        &self,
        addresses: &Range<usize>,
        make: impl FnOnce() -> Option<Arc<Undo>>,
    ) -> Option<Arc<Undo>> {
        let mut undos = self.undos.lock();
        if let Some((_, known)) = undos.iter().find(|(own, _)| own == addresses) {
            return Some(known.clone());
        }
        let new = make();
        match &new {
            Some(undo) => undos.push((addresses.clone(), undo.clone())),
            None => self.make_final(),
        }
        new
    }

    /// The addresses of each page that the launch has written.
    pub fn written_pages(&self) -> Vec<Range<usize>> {
        let undos = self.undos.lock();
        let pages = undos.iter().flat_map(|(all, undo)| undo.written_pages().map(|page| (all.start, page)));
        pages.map(|(start, page)| start + page.start..start + page.end).collect()
    }

    /// Takes what the launch has written out of its memory. The record of written bytes stays as the launch left it.
    ///
    /// # Safety
    /// The launch must have ended, and its regions must still be valid.
    pub unsafe fn take_back(&self) -> Writes {
        let undos = std::mem::take(&mut *self.undos.lock());
        // SAFETY: the caller's promise.
        undos.iter().for_each(|(_, undo)| unsafe { undo.exchange() });
        Writes(undos)
    }

    /// Frees the memory that taking back would need.
    pub fn forget_writes(&self) {
        self.undos.lock().clear();
    }
}

/// The bytes that a trial had written.
pub struct Writes(Vec<(Range<usize>, Arc<Undo>)>);

impl Writes {
    /// Gives each run of bytes, after the address of its stretch and its offset there. A stretch starts with a region.
    pub fn for_each(&self, mut visit: impl FnMut(usize, usize, &[u8])) {
        for (addresses, undo) in &self.0 {
            undo.for_each_saved(|offset, bytes| visit(addresses.start, offset, bytes));
        }
    }
}
