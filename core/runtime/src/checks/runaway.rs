//! Gives up a work-item that the zeros of refused reads keep in a loop, as in a scan for a missing sentinel.
//!
//! Nothing can tell that a loop is endless. One that has decided by such zeros for seconds is taken to be.

use std::cell::Cell;
use std::time::Duration;

use clgdb_sys::clock::thread_cpu_time;

use crate::checks::Item;
use crate::launch::Aborted;

const PATIENCE: Duration = Duration::from_secs(3);
const DECISIONS_PER_LOOK: u32 = 1024;
/// Decisions that are further apart belong to a loop that does other work.
const LONGEST_INTERVAL: Duration = Duration::from_millis(20);

/// How long a work-item has been deciding by made-up values.
#[derive(Default)]
pub struct Runaway {
    /// The work-item's linear local id, since one `Item` may stand for each in turn.
    index: Cell<u64>,
    decisions: Cell<u32>,
    /// The thread's processor time at the last look, so that a busy machine or a debugger's stop adds nothing.
    last_look: Cell<Duration>,
    spent: Cell<Duration>,
}

impl Runaway {
    pub fn restart(&self) {
        self.decisions.set(0);
    }
}

/// The work-item's way depends on a refused read, at `site`. This may not return, so the caller must own nothing.
#[inline]
pub fn note_decision(item: &Item, site: u32) {
    let Runaway { index, decisions, .. } = &item.checks.runaway;
    // In rounds the work-items take turns all through a loop, so the group's decisions count together.
    let is_in_rounds = item.worker().run.kernel.manifest().frame_bytes.is_some();
    let is_same_item = index.replace(item.index.get()) == item.index.get() || is_in_rounds;
    decisions.set(if is_same_item { decisions.get().wrapping_add(1) } else { 1 });
    if decisions.get().is_multiple_of(DECISIONS_PER_LOOK) {
        look_at_clock(item, site);
    }
}

#[cold]
fn look_at_clock(item: &Item, site: u32) {
    let (Runaway { decisions, last_look, spent, .. }, now) = (&item.checks.runaway, thread_cpu_time());
    let interval = now.saturating_sub(last_look.replace(now)).min(LONGEST_INTERVAL);
    spent.set(if decisions.get() == DECISIONS_PER_LOOK { Duration::ZERO } else { spent.get() + interval });
    let run = item.worker().run;
    if spent.get() > PATIENCE || run.has_failed() {
        let reason = format!(
            "{} has looped{} for {} seconds on the zeros that reads out of bounds give, and may never end",
            run.item_name(item.global_id()),
            run.site_text(site),
            PATIENCE.as_secs()
        );
        item.give_up(Aborted(reason));
    }
}
