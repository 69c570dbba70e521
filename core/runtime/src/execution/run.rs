//! What all the groups of one launch share.

use std::sync::OnceLock;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use clgdb_kernel_abi::manifest::Site;
use clgdb_model::finding::{Checks, Kind};
use clgdb_model::text::byte_size;
use parking_lot::Mutex;

use super::{Checker, Order};
use crate::areas::Areas;
use crate::counting::MemoryShape;
use crate::findings::{Bug, Findings, MergedFault};
use crate::kernel::Kernel;
use crate::launch::{Aborted, Fault, Host, Launch};
use clgdb_kernel_abi::counts::Totals;

/// Output is kept until the launch ends, to put it in order. Devices keep far less.
const MOST_OUTPUT: usize = 64 << 20;

pub type FirstFaultHook<'a, C> = &'a (dyn Fn(&Run<C>, u64, Bug, &Fault) + Sync);

/// How a run uses the machine.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Strategy {
    /// With more than one, a finding may cancel the run; see [`Kernel::run`].
    Threads(usize),
    /// One thread, which a finding cancels as it does several. That spares the race check its costliest part.
    Tentative,
    /// One thread, which keeps the race check within the memory that is free.
    Frugal,
}

impl Strategy {
    /// Whether the race check keeps what it takes to undo the run.
    pub fn can_be_undone(self) -> bool {
        matches!(self, Strategy::Threads(2..) | Strategy::Tentative)
    }
}

pub struct Run<'a, C> {
    pub kernel: &'a Kernel,
    pub launch: &'a Launch,
    pub checks: Checks,
    pub sites: &'a [Site],
    pub threads: usize,
    /// Whether the calling thread leaves the groups to others, so that it can tell of progress even
    /// while one of them never ends.
    pub is_supervised: bool,
    pub order: Order<'a>,
    pub memory_shape: MemoryShape,
    /// Each worker adds its counts when it is dropped.
    pub counts: Mutex<Vec<Totals>>,
    pub areas: Areas<'a>,
    pub checker: C,
    /// Each worker adds its findings when it is dropped.
    pub findings: Mutex<Findings>,
    /// Called on the guilty work-item's stack, before the damage, the first time that a worker finds a fault.
    pub on_fault: Option<fn(&Fault, Bug)>,
    /// Called with the group, the first time that a worker finds a fault, even one that no work-item commits.
    pub on_first_fault: Option<FirstFaultHook<'a, C>>,
    /// Whether the run's writes may be taken back, so that the kernel must leave the host's own memory alone.
    pub is_tentative: AtomicBool,
    may_cancel: bool,
    failure: OnceLock<Aborted>,
    is_stopping: AtomicBool,
    was_cancelled: AtomicBool,
    is_abandoned: AtomicBool,
    output: Mutex<Output>,
}

#[derive(Default)]
struct Output {
    /// With the group that printed each.
    pieces: Vec<(u64, Vec<u8>)>,
    bytes: usize,
}

impl<'a, C: Checker> Run<'a, C> {
    /// # Safety
    /// As for [`Kernel::run`], for as long as the run lasts.
    pub unsafe fn new(kernel: &'a Kernel, launch: &'a Launch, strategy: Strategy) -> Result<Self, Aborted> {
        let threads = if let Strategy::Threads(threads) = strategy { threads } else { 1 };
        let may_cancel = strategy.can_be_undone() && kernel.manifest().checks.has(Kind::DataRace);
        let mut areas = Areas::new(kernel, launch)?;
        Ok(Run {
            kernel,
            launch,
            checks: kernel.manifest().checks,
            sites: &kernel.manifest().sites,
            threads,
            is_supervised: false,
            order: Order::default(),
            memory_shape: MemoryShape::default(),
            counts: vec![Totals::default(); kernel.manifest().counters.kinds.len()].into(),
            checker: C::new(kernel, launch, &mut areas, strategy)?,
            areas,
            findings: Mutex::default(),
            on_fault: None,
            on_first_fault: None,
            is_tentative: may_cancel.into(),
            may_cancel,
            failure: OnceLock::new(),
            is_stopping: false.into(),
            was_cancelled: false.into(),
            is_abandoned: false.into(),
            output: Mutex::default(),
        })
    }

    pub fn group_count(&self) -> u64 {
        self.launch.range.groups().iter().product()
    }

    pub fn site(&self, number: u32) -> &'a Site {
        &self.sites[number as usize]
    }

    /// Such as ` at blur.cl:12`, or nothing if the site has no line.
    pub fn site_text(&self, number: u32) -> String {
        let location = self.site(number).location.as_ref();
        location.map_or(String::new(), |at| format!(" at {}:{}", at.file.display(), at.line))
    }

    pub fn item_name(&self, id: [u64; 3]) -> String {
        self.launch.range.item_name(id)
    }

    /// Gives the run up. The first reason counts.
    pub fn fail(&self, reason: Aborted) {
        _ = self.failure.set(reason);
        self.stop();
    }

    pub fn has_failed(&self) -> bool {
        self.failure.get().is_some()
    }

    #[inline]
    pub fn outcome(&self) -> Result<(), Aborted> {
        self.failure.get().cloned().map_or(Ok(()), Err)
    }

    /// No more groups start.
    fn stop(&self) {
        self.is_stopping.store(true, Relaxed);
    }

    pub fn is_stopping(&self) -> bool {
        self.is_stopping.load(Relaxed)
    }

    /// A finding may depend on the order in which the groups ran.
    pub fn cancel_if_unordered(&self) {
        if self.may_cancel {
            self.was_cancelled.store(true, Relaxed);
            self.stop();
        }
    }

    pub fn was_cancelled(&self) -> bool {
        self.was_cancelled.load(Relaxed)
    }

    /// The sieve of this area cannot vouch for the run, so nothing that the run does or finds counts.
    pub fn abandon(&self, area: usize) {
        self.kernel.stop_sieving(area);
        self.is_abandoned.store(true, Relaxed);
        self.stop();
    }

    pub fn is_abandoned(&self) -> bool {
        self.is_abandoned.load(Relaxed)
    }

    /// Whether the groups in flight need not finish.
    pub fn is_given_up(&self) -> bool {
        self.has_failed() || self.is_abandoned()
    }

    pub fn has_findings(&self) -> bool {
        !self.findings.lock().is_empty()
    }

    /// Returns whether there was room for the text.
    pub fn print(&self, group: u64, text: Vec<u8>) -> bool {
        let mut output = self.output.lock();
        output.bytes += text.len();
        let fits = output.bytes <= MOST_OUTPUT;
        match output.pieces.last_mut() {
            _ if !fits => {}
            Some((last, piece)) if *last == group => piece.extend(text),
            _ => output.pieces.push((group, text)),
        }
        fits
    }

    /// Hands over the output so far, in the order of the groups.
    pub fn flush_output(&self, host: &dyn Host) {
        let Output { mut pieces, bytes } = std::mem::take(&mut *self.output.lock());
        pieces.sort_by_key(|(group, _)| *group);
        let mut text: Vec<u8> = pieces.into_iter().flat_map(|(_, piece)| piece).collect();
        if bytes > MOST_OUTPUT {
            text.extend(
                format!("\n[clgdb: the kernel's output was cut at {}]\n", byte_size(MOST_OUTPUT as u64))
                    .bytes(),
            );
        }
        if !text.is_empty() {
            host.print(&text);
        }
    }

    /// Hands over the output, and gives the findings. All workers must have been dropped.
    pub fn finish(&self, host: &dyn Host) -> impl Iterator<Item = MergedFault> {
        self.flush_output(host);
        if !self.checks.has(Kind::Uninitialized) {
            self.areas.mark_all_written();
        }
        let mut findings = std::mem::take(&mut *self.findings.lock());
        let copies = std::mem::take(&mut findings.copies);
        // With atomics, another thread may write after a copy.
        if !findings.may_leave_memory_unwritten() && !self.has_failed() {
            copies.leave(self.launch, !self.kernel.accesses.has_atomics, host);
        }
        findings.into_merged(&self.areas)
    }
}
