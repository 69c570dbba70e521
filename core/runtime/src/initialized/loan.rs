//! Lends the record to a device, whose launches then set bits in their own copy.
//!
//! Meanwhile the host knows only that some bytes are written. Whoever must know that a byte is not ends the loan. If
//! the copy cannot be had, every byte counts as written, and the borrower tells the user.

use std::ops::Range;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::Initialized;

/// More ranges than this are merged.
const MOST_NEWS: usize = 256;

pub trait Borrower: Send + Sync {
    /// Its copy of the bits, unless a launch may still add to that.
    fn give_back(&self) -> Option<Vec<u64>>;

    /// Waits a while for the launches that add to its copy.
    fn wait_for_launches(&self);

    /// Bytes now count as written that may not be.
    fn note_guess(&self);
}

struct Loan {
    borrower: Weak<dyn Borrower>,
    /// Ranges that hold all that the host has written since the borrower last asked.
    news: Vec<Range<u64>>,
}

#[derive(Default)]
pub(super) struct Lending {
    is_on: AtomicBool,
    loan: Mutex<Option<Box<Loan>>>,
}

impl Lending {
    #[inline]
    pub fn is_on(&self) -> bool {
        self.is_on.load(Relaxed)
    }

    pub fn borrower(&self) -> Option<Arc<dyn Borrower>> {
        self.is_on().then(|| self.loan.lock().as_ref()?.borrower.upgrade())?
    }

    #[inline]
    pub fn note(&self, bytes: &Range<u64>) {
        if self.is_on()
            && let Some(loan) = &mut *self.loan.lock()
        {
            let is_full = loan.news.len() >= MOST_NEWS;
            match loan.news.last_mut() {
                Some(last) if is_full || (last.start <= bytes.end && bytes.start <= last.end) => {
                    *last = last.start.min(bytes.start)..last.end.max(bytes.end)
                }
                _ => loan.news.push(bytes.clone()),
            }
        }
    }
}

impl Initialized {
    /// Gives the bits, unless they are lent already or do not fit. A partly written byte counts as written.
    pub fn lend(&self, borrower: Weak<dyn Borrower>) -> Option<Vec<u64>> {
        let mut words = bytemuck::try_zeroed_vec(self.size.div_ceil(64) as usize).ok()?;
        let mut loan = self.lending.loan.lock();
        if loan.is_some() {
            return None;
        }
        *loan = Some(Box::new(Loan { borrower, news: Vec::new() }));
        self.lending.is_on.store(true, Relaxed);
        match self.partial_bits() {
            Some(_) if !self.has_any_value() => {}
            Some(bits) => words.iter_mut().zip(bits).for_each(|(word, own)| *word = own.load(Relaxed)),
            None => words.fill(u64::MAX),
        }
        for (at, _) in self.partly_written(0..self.size) {
            words[at as usize / 64] |= 1 << (at % 64);
        }
        Some(words)
    }

    pub fn is_lent_to(&self, borrower: &dyn Borrower) -> bool {
        self.lending
            .loan
            .lock()
            .as_ref()
            .is_some_and(|loan| std::ptr::addr_eq(loan.borrower.as_ptr(), borrower))
    }

    /// What the host has written since the last call. `expect` is called first if there is any such news.
    pub fn take_news(&self, expect: impl FnOnce()) -> Vec<Range<u64>> {
        let mut loan = self.lending.loan.lock();
        let news = loan.as_mut().map(|loan| std::mem::take(&mut loan.news)).unwrap_or_default();
        if !news.is_empty() {
            expect();
        }
        news
    }

    /// Adds the host's bits to some `words` of a borrower's copy, from the word `first` on.
    pub fn add_bits_to(&self, words: &mut [u64], first: usize) {
        match self.partial_bits() {
            Some(bits) => {
                words.iter_mut().zip(&bits[first..]).for_each(|(word, own)| *word |= own.load(Relaxed))
            }
            None => words.fill(u64::MAX),
        }
    }

    /// The last of these bytes that the host does not know to be written.
    pub fn last_gap(&self, bytes: Range<u64>) -> Option<u64> {
        let bits = self.partial_bits()?;
        super::words(self.clipped(bytes)).rev().find_map(|(word, mask)| {
            let unset = mask & !bits[word].load(Relaxed);
            Some(word as u64 * 64 + u64::from(unset.checked_ilog2()?))
        })
    }

    /// Ends a loan, so that the record is exact. It may wait for the device.
    pub fn recall(&self) {
        if self.lending.is_on() {
            match self.lending.borrower().and_then(|borrower| borrower.give_back()) {
                Some(copy) => self.end_loan(Some(&copy)),
                None => self.abandon_loan(),
            }
        }
    }

    /// [`recall`](Initialized::recall), for a caller that may also wait for launches.
    pub fn recall_patiently(&self) {
        self.lending.borrower().inspect(|borrower| borrower.wait_for_launches());
        self.recall();
    }

    /// Ends a loan without the borrower's copy.
    pub fn abandon_loan(&self) {
        self.note_guess(0..self.size);
        self.end_loan(None);
    }

    /// These bytes are about to count as written, since the borrower may have written them.
    pub(super) fn note_guess(&self, bytes: Range<u64>) {
        self.lending.borrower().filter(|_| !self.has(bytes)).inspect(|borrower| borrower.note_guess());
    }

    /// `copy` is what the borrower has made of the bits.
    pub fn end_loan(&self, copy: Option<&[u64]>) {
        if !self.lending.is_on() {
            return;
        }
        match copy.zip(self.bits()) {
            Some((copy, bits)) => {
                for (own, word) in bits.iter().zip(copy).filter(|(_, word)| **word != 0) {
                    own.fetch_or(*word, Relaxed);
                    self.has_any_value.store(true, Relaxed);
                }
            }
            None => self.mark(0..self.size),
        }
        let mut loan = self.lending.loan.lock();
        *loan = None;
        self.lending.is_on.store(false, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    struct Device(Option<Vec<u64>>, AtomicBool);

    impl Borrower for Device {
        fn give_back(&self) -> Option<Vec<u64>> {
            self.0.clone()
        }

        fn wait_for_launches(&self) {}

        fn note_guess(&self) {
            self.1.store(true, Relaxed);
        }
    }

    fn lent(copy: Option<Vec<u64>>) -> (Initialized, Arc<Device>) {
        let (known, device) = (Initialized::none(100), Arc::new(Device(copy, false.into())));
        known.mark(0..4);
        assert_eq!(known.lend(Arc::<Device>::downgrade(&device)), Some(vec![0xf, 0]));
        (known, device)
    }

    #[test]
    fn the_writes_of_both_sides_count() {
        let (known, device) = lent(Some(vec![0xff, 0]));
        known.mark(20..30);
        known.mark(30..90);
        assert_eq!(known.take_news(|| {}).pop(), Some(20..90));
        assert_eq!(known.unwritten(0..100), [8..20, 90..100]);
        assert!(!known.is_lent_to(&*device) && !device.1.load(Relaxed));
    }

    #[test]
    fn what_the_device_may_have_written_counts_as_written() {
        let ((known, device), copy) = (lent(None), Initialized::none(100));
        copy.copy(0, Some(&known), 0, 100);
        assert!(copy.has(0..100) && device.1.load(Relaxed));
        known.unmark(10..20);
        assert_eq!(known.unwritten(0..100).pop(), Some(10..20));
        assert!(known.has(0..10));
    }
}
