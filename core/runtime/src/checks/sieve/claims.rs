//! The sieve for global memory: a work-item *claims* the bytes that it touches, and no byte may be claimed twice.
//!
//! Neighbouring work-items mostly touch neighbouring bytes. So a worker lets a stretch grow, and only when that
//! breaks off does it note the stretch in the bitmaps that all workers share.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use clgdb_kernel_abi::sieve::{Class, Sieve, Stretch};
use clgdb_model::program::Access as Allowed;

use crate::areas::{Area, Storage};
use crate::checks::race::Span;
use crate::checks::{Item, Run, Worker};
use crate::initialized::words;
use crate::launch::{Action, Region};
use crate::pages::PAGE;

/// Gives the stretch as it was.
fn restart(stretch: &Stretch, start: u64) -> Range<u64> {
    stretch.start.replace(start)..stretch.end.replace(start)
}

/// One worker's accesses to one area.
pub struct Claimant<'a> {
    run: &'a Run<'a>,
    index: usize,
    area: &'a Area<'a>,
    region: &'a Region,
    span: &'a Span,
    sieve: &'a Sieve,
}

impl<'a> Claimant<'a> {
    #[inline]
    pub fn of(worker: &'a Worker, index: usize) -> Claimant<'a> {
        let (run, area) = (worker.run, &worker.run.areas.all[index]);
        let (Storage::Region(region), Some(span)) = (area.storage, area.span) else {
            unreachable!("only regions are claimed")
        };
        Claimant {
            run,
            index,
            area,
            region,
            span: &run.checker.races.spans[span],
            sieve: &worker.sieves[index],
        }
    }

    /// Lets a plain read or write through, with new stretches where it does not go on from the old ones.
    pub fn pass(&self, item: &Item, Range { start, end }: Range<u64>, class: Class) -> bool {
        let (Sieve { claimed, owner, owned_from, .. }, accessed) =
            (self.sieve, &self.sieve.accessed[class as usize]);
        if !(accessed.start.get()..=accessed.end.get()).contains(&start) || end > accessed.limit.get() {
            self.note(class, restart(accessed, start));
            accessed.limit.set(self.prepare(start..end, class));
        }
        if end > accessed.limit.get() {
            return false;
        }
        if owner.replace(item.index.get()) != item.index.get() {
            owned_from.set(claimed.end.get());
        }
        if !(owned_from.get()..=claimed.end.get()).contains(&start) {
            self.claim(restart(claimed, start));
            owned_from.set(start);
        }
        [claimed, accessed].iter().for_each(|stretch| stretch.end.update(|own| own.max(end)));
        true
    }

    /// Gives the address up to which a stretch with this access may grow. What is read there must have been written,
    /// and what is written there can be undone.
    fn prepare(&self, addresses: Range<u64>, class: Class) -> u64 {
        let (base, root) = (self.region.address as u64, self.region.root_offset);
        let (start, end) = (addresses.start - base, addresses.end - base);
        let limit = end.next_multiple_of(PAGE as u64).min(self.area.size);
        base + match (class, self.region.access, self.area.unwritten) {
            (Class::Read, Allowed::WriteOnly, _) | (Class::Write, Allowed::ReadOnly, _) => start,
            (Class::Read, _, None) => limit,
            (Class::Read, _, Some(known)) => {
                self.note_all(Class::Write);
                known.first_unwritten(root + start..root + limit).map_or(limit, |gap| gap - root)
            }
            _ => {
                self.span.undo.iter().for_each(|undo| undo.save_pages(start as usize..end as usize));
                limit
            }
        }
    }

    fn claim(&self, addresses: Range<u64>) {
        let (base, Some(claims)) = (self.region.address as u64, &self.span.claims) else { return };
        let is_free = |(word, mask): (usize, u64)| claims.words()[word].fetch_or(mask, Relaxed) & mask == 0;
        if !addresses.is_empty() && !words(addresses.start - base..addresses.end - base).all(is_free) {
            self.run.abandon(self.index);
        }
    }

    /// Does for a whole stretch what the full checks do for each access.
    fn note(&self, class: Class, addresses: Range<u64>) {
        if addresses.is_empty() {
            return;
        }
        let (offset, size) = (addresses.start - self.region.address as u64, addresses.end - addresses.start);
        let action = if class == Class::Write { Action::Write } else { Action::Read };
        self.area.touched.iter().for_each(|touched| touched.note(self.region, action, addresses.start, size));
        if action == Action::Write {
            self.span.undo.iter().for_each(|undo| undo.note_change(offset as usize, size as usize));
            let start = self.region.root_offset + offset;
            self.area.unwritten.inspect(|known| known.mark(start..start + size));
        }
    }

    fn note_all(&self, class: Class) {
        let stretch = &self.sieve.accessed[class as usize];
        self.note(class, restart(stretch, stretch.end.get()));
    }

    /// The stretches may go on from where they end.
    pub fn publish(&self) {
        let Sieve { claimed, owned_from, .. } = self.sieve;
        [Class::Read, Class::Write].into_iter().for_each(|class| self.note_all(class));
        self.claim(restart(claimed, claimed.end.get()));
        owned_from.set(claimed.end.get());
    }

    /// The next access must come to [`Claimant::pass`].
    pub fn close(&self) {
        self.sieve.accessed.iter().for_each(|stretch| stretch.limit.set(0));
    }
}
