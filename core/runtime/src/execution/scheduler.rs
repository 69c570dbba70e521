//! Shares a launch's groups among threads, and keeps groups that wait for each other moving.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::time::{Duration, Instant};

use clgdb_model::text::counted;
use parking_lot::{Condvar, Mutex, MutexGuard};

use super::fibers::Fibers;
use super::{Checker, ItemStatus, Progress, Run, Worker};
use crate::launch::{Aborted, Host};
use crate::panics::contained;
use crate::process;

/// A thread takes neighbouring groups together, up to this many work-items.
const BATCH_ITEMS: u64 = 4096;
/// As on a device, only so many work-items can be in flight. This is for one thread.
const MOST_ITEMS_IN_FLIGHT: u64 = 16384;
/// A lock that another thread holds is soon free, so wait this many rounds before starting another group.
const PATIENT_ROUNDS: u32 = 50;
const DEADLOCK_TIME: Duration = Duration::from_secs(5);
/// A wait that has lasted longer than this sleeps between its looks at memory.
const EAGER_TIME: Duration = Duration::from_millis(2);
const LONGEST_NAP: Duration = Duration::from_millis(10);
const PROGRESS_TIME: Duration = Duration::from_secs(1);

struct GroupScheduler<'a, C: Checker> {
    run: &'a Run<'a, C>,
    next: AtomicU64,
    end: u64,
    batch: u64,
    group_size: u64,
    /// All those of the launch.
    groups: u64,
    finished: AtomicU64,
    /// How often a stalled group got further.
    advances: AtomicU64,
    /// The threads that are at work, and not stalled.
    moving: AtomicUsize,
    /// The threads that take part.
    present: Mutex<usize>,
    has_left: Condvar,
}

/// What one group in flight needs. A slot is used again for a later group.
struct GroupSlot<'a, C: Checker> {
    fibers: Fibers<C>,
    worker: Box<Worker<'a, C>>,
}

impl<C: Checker> Run<'_, C> {
    /// Runs the groups at these places of the run's order, on the run's threads. One thread takes them in order.
    pub fn run_groups(&self, groups: Range<u64>, host: &dyn Host) -> Result<(), Aborted> {
        self.run_groups_beside(groups, host, &mut || false)
    }

    /// Like [`Run::run_groups`], while the caller has a stalled group of its own, for which these groups may wait in their turn.
    /// `advance` resumes that group, and tells whether it got further.
    pub fn run_groups_beside(
        &self,
        groups: Range<u64>,
        host: &dyn Host,
        advance: &mut dyn FnMut() -> bool,
    ) -> Result<(), Aborted> {
        let (count, group_size) =
            (groups.end - groups.start, self.launch.range.local.iter().product::<u64>());
        let scheduler = GroupScheduler {
            run: self,
            next: groups.start.into(),
            end: groups.end,
            batch: (BATCH_ITEMS / group_size).min(count / (8 * self.threads as u64)).max(1),
            group_size,
            groups: self.group_count(),
            finished: 0.into(),
            advances: 0.into(),
            moving: 0.into(),
            present: Mutex::new(0),
            has_left: Condvar::new(),
        };
        let (mut last_report, deadline) = (Instant::now(), host.deadline());
        let mind_deadline = || {
            if deadline.is_some_and(|it| Instant::now() >= it) && scheduler.finished.load(Relaxed) < count {
                self.fail(Aborted("its time is up".into()));
            }
        };
        let mut report_progress = || {
            mind_deadline();
            if advance() {
                scheduler.advances.fetch_add(1, Relaxed);
            }
            if last_report.elapsed() >= PROGRESS_TIME {
                last_report = Instant::now();
                host.progress(groups.start + scheduler.finished.load(Relaxed), self.group_count());
            }
        };
        let helpers = self.threads - usize::from(!self.is_supervised);
        process::with_helpers(helpers, &|| scheduler.take_part(&mut &mind_deadline), || {
            if self.is_supervised {
                scheduler.supervise(&mut report_progress);
            }
            scheduler.take_part(&mut report_progress);
        });
        self.outcome()
    }

    /// Lets others have the core, when all work-items here have waited for memory to change `since` then.
    /// Tells whether to go on waiting. The host may take any time to change the memory that it shares.
    pub fn idle(&self, since: Instant) -> bool {
        let waited = since.elapsed();
        match waited < EAGER_TIME {
            true => std::thread::yield_now(),
            false => std::thread::sleep((waited / 16).min(LONGEST_NAP)),
        }
        waited < DEADLOCK_TIME || self.kernel.shares_memory(self.launch)
    }
}

impl<'a, C: Checker> GroupScheduler<'a, C> {
    fn take_part(&self, report_progress: &mut dyn FnMut()) {
        let _mode = self.run.kernel.enter_float_mode();
        *self.present.lock() += 1;
        self.moving.fetch_add(1, Relaxed);
        if let Err(failure) = contained(|| self.work(report_progress)) {
            self.run.fail(failure);
        }
        self.moving.fetch_sub(1, Relaxed);
        *self.present.lock() -= 1;
        self.has_left.notify_one();
    }

    /// Only tells of progress, until the helpers have finished or it is clear that none comes.
    fn supervise(&self, report_progress: &mut dyn FnMut()) {
        let mut present = self.present.lock();
        let mut is_expecting = self.next.load(Relaxed) < self.end && !self.run.is_stopping();
        while *present > 0 || is_expecting {
            self.has_left.wait_for(&mut present, PROGRESS_TIME);
            MutexGuard::unlocked(&mut present, &mut *report_progress);
            is_expecting = false;
        }
    }

    fn next_group(&self, batch: &mut Range<u64>, report_progress: &mut dyn FnMut()) -> Option<u64> {
        loop {
            if batch.is_empty() {
                report_progress();
                let first = self.next.fetch_add(self.batch, Relaxed).min(self.end);
                *batch = first..self.end.min(first + self.batch);
            }
            let place = batch.next().filter(|_| !self.run.is_stopping())?;
            match self.run.order.group_at(place, self.groups) {
                None => _ = self.finished.fetch_add(1, Relaxed),
                group => return group,
            }
        }
    }

    fn work(&self, report_progress: &mut dyn FnMut()) -> Result<(), Aborted> {
        let (mut batch, mut free, mut stalled, mut finished) = (0..0, Vec::new(), Vec::new(), 0);
        let most_stalled = (MOST_ITEMS_IN_FLIGHT / self.group_size).clamp(2, 1024) as usize;
        loop {
            let next = (stalled.len() < most_stalled)
                .then(|| self.next_group(&mut batch, report_progress))
                .flatten();
            if let Some(index) = next {
                if free.is_empty() {
                    free.push(GroupSlot { fibers: Fibers::new(self.run)?, worker: Worker::new(self.run)? });
                }
                let slot: &mut GroupSlot<C> = free.last_mut().expect("one has just been added");
                match slot.worker.run_group(index, &mut slot.fibers)? {
                    Progress::Finished => finished += 1,
                    Progress::Stalled { .. } => stalled.extend(free.pop()),
                }
            }
            let before = stalled.len();
            if before > 0 && !self.run.is_stopping() {
                self.moving.fetch_sub(1, Relaxed);
                let outcome = self.retry(&mut stalled, &mut free, next.is_some(), report_progress);
                self.moving.fetch_add(1, Relaxed);
                outcome?;
            }
            finished += (before - stalled.len()) as u64;
            if batch.is_empty() || before > 0 {
                self.finished.fetch_add(std::mem::take(&mut finished), Relaxed);
            }
            if self.run.is_stopping() || (next.is_none() && before == 0) {
                return Ok(());
            }
        }
    }

    /// Resumes the stalled groups until one finishes, or for a short while if another group can start.
    fn retry(
        &self,
        stalled: &mut Vec<GroupSlot<'a, C>>,
        free: &mut Vec<GroupSlot<'a, C>>,
        can_start: bool,
        report_progress: &mut dyn FnMut(),
    ) -> Result<(), Aborted> {
        let patience = if self.run.threads > 1 && stalled.len() == 1 { PATIENT_ROUNDS } else { 1 };
        let (mut since, mut seen) = (Instant::now(), self.signs_of_life());
        for round in 1.. {
            let mut has_advanced = false;
            for at in 0..stalled.len() {
                let slot = &mut stalled[at];
                match slot.worker.advance(&mut slot.fibers)? {
                    Progress::Finished => {
                        free.push(stalled.remove(at));
                        return Ok(());
                    }
                    Progress::Stalled { advanced } => has_advanced |= advanced,
                }
            }
            if self.run.is_stopping() || (can_start && round >= patience) {
                break;
            }
            self.advances.fetch_add(has_advanced.into(), Relaxed);
            if self.moving.load(Relaxed) > 0 || seen != self.signs_of_life() {
                (since, seen) = (Instant::now(), self.signs_of_life());
            }
            if !has_advanced && since.elapsed() > DEADLOCK_TIME / 2 {
                stalled.iter().for_each(|slot| slot.worker.is_overdue.set(true));
            }
            if !has_advanced && !self.run.idle(since) {
                return Err(self.deadlock(&stalled[0].worker));
            }
            report_progress();
        }
        Ok(())
    }

    fn signs_of_life(&self) -> u64 {
        self.finished.load(Relaxed) + self.advances.load(Relaxed)
    }

    fn deadlock(&self, worker: &Worker<C>) -> Aborted {
        let items = worker.items();
        let item = items.iter().find(|item| item.status.get() == ItemStatus::Spinning).unwrap_or(&items[0]);
        let (who, seconds) = (self.run.item_name(item.global_id()), DEADLOCK_TIME.as_secs());
        let cause = match self.end.saturating_sub(self.next.load(Relaxed)) {
            0 => "no other work-item can change it".into(),
            left => format!("{} cannot start until a running one ends", counted(left, "more group")),
        };
        Aborted(format!(
            "{who} has waited{} for {seconds} seconds for memory to change, and {cause}",
            self.run.site_text(item.site.get())
        ))
    }
}
