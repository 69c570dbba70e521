//! Decides at each line whether the work-item stops there, in the launch as the user sees it.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use clgdb_files::inject::panic_at;
use clgdb_kernel_abi::probe_table::SiteKind;
use clgdb_model::control::Directives;
use clgdb_model::stepping::{Destination, Id, ItemFilter, SteppingMessage, StopCause};
use clgdb_runtime::findings::Bug;
use clgdb_runtime::{Aborted, Fault, Worker};

use crate::navigation::{MoveRequest, PendingStop};
use crate::scheduler::{ProbeAction, ProbeHandler, ProbeHit, Scheduler, StopRequest};
use crate::session::Session;
use crate::triggers::{self, Triggers};
use crate::watches::Watches;

/// The handler for the groups that the user sees.
pub struct LiveHandler<'a> {
    session: &'a Session<'a>,
    generation: &'static AtomicU64,
    /// The generation of the directives that have been read.
    known_generation: u64,
    has_stopped: bool,
    triggers: Triggers,
    watches: Watches,
    focus: Option<Id>,
    is_interrupted: bool,
    pending: Option<PendingStop>,
    /// The user has asked to go elsewhere, so the group is given up.
    pub move_request: Option<MoveRequest>,
    /// Likewise, for the whole launch.
    pub restart: Option<Destination>,
    /// The fiber whose thread the debugger stepped past the kernel's end.
    pub stepped_off: Option<usize>,
}

impl<'a> LiveHandler<'a> {
    pub fn new(session: &'a Session<'a>) -> LiveHandler<'a> {
        let context = session.context;
        let mut live = LiveHandler {
            session,
            generation: context.debugger.generation(),
            known_generation: 0,
            has_stopped: false,
            triggers: Triggers::default(),
            watches: Watches::default(),
            focus: triggers::named_focus(&context),
            is_interrupted: false,
            pending: None,
            move_request: None,
            restart: None,
            stepped_off: None,
        };
        live.read_directives(None);
        live
    }

    pub fn expect_stop(&mut self, pending: PendingStop) {
        self.pending = Some(pending);
    }

    /// Whether the debugger may have stopped the program since this was last asked.
    pub fn take_has_stopped(&mut self) -> bool {
        std::mem::take(&mut self.has_stopped)
    }

    /// Whether a stop is likely in a group.
    pub fn expects(&self, is_in_group: impl Fn(ItemFilter) -> bool) -> bool {
        self.triggers.expects(is_in_group)
    }

    /// The work-items in which a later group may stop, or `None` if it may be any.
    pub fn remaining_stops(&self) -> Option<Vec<ItemFilter>> {
        let is_searching = self.focus.is_none()
            && self.session.context.library.has_breakpoint_for(self.session.context.kernel);
        let pending = self.pending.iter().map(|pending| ItemFilter::Item(pending.item));
        let open: Vec<_> = self.triggers.open(self.focus).chain(pending).collect();
        let is_any = open.iter().any(|items| matches!(items, ItemFilter::First | ItemFilter::All));
        (!(is_any || is_searching || self.is_interrupted || self.watches.any())).then_some(open)
    }

    /// Acts on what the debugger has written since the last look.
    #[inline]
    pub fn listen(&mut self, scheduler: Option<&Scheduler>) {
        if self.generation.load(Relaxed) != self.known_generation {
            self.read_directives(scheduler);
        }
    }

    #[cold]
    fn read_directives(&mut self, scheduler: Option<&Scheduler>) {
        self.known_generation = self.generation.load(Relaxed);
        let none = Directives::default();
        let directives = self.session.context.debugger.directives().unwrap_or(&none);
        let handled = &self.session.context.debugger.record().handled;
        for (number, message) in &directives.stepping.messages {
            if handled.fetch_max(*number, Relaxed) < *number {
                self.receive(message, scheduler);
            }
        }
        self.triggers.arm(directives, &self.session.context);
        self.watches.arm(directives, &self.session.context);
    }

    /// Between groups there is no scheduler to ask, and only an interrupt has a meaning.
    fn receive(&mut self, message: &SteppingMessage, scheduler: Option<&Scheduler>) {
        self.session.context.debugger.note_visit();
        match (message, scheduler) {
            (SteppingMessage::Interrupt, _) => self.is_interrupted = true,
            (_, None) => {}
            (SteppingMessage::Restart(destination), _) => self.restart = Some(destination.clone()),
            (SteppingMessage::Stopped(item), Some(scheduler)) => {
                (self.focus, self.stepped_off) = (Some(*item), None);
                self.triggers.note_stop();
                scheduler.forget_stepped();
            }
            (SteppingMessage::Edit(_) | SteppingMessage::Jump { .. }, Some(scheduler)) => {
                self.session.edits.add(scheduler, message);
                self.watches.look_again();
            }
            (SteppingMessage::Back { from, .. } | SteppingMessage::Move { from, .. }, Some(scheduler)) => {
                match self.session.context.require_own_memory() {
                    Ok(()) => self.move_request = MoveRequest::new(message, scheduler),
                    Err(Aborted(why)) => {
                        let stop =
                            StopRequest::of(StopCause::Moved(Some(format!("Went on instead: {why}."))));
                        self.pending = Some(PendingStop { item: from.item, step: 0, stop, is_replay: false });
                    }
                }
            }
        }
    }

    /// Whether any line may bring a stop.
    fn is_alert(&self) -> bool {
        self.is_interrupted || self.pending.is_some() || self.watches.any()
    }

    fn is_replaying(&self) -> bool {
        self.pending.as_ref().is_some_and(|pending| pending.is_replay)
    }

    fn stop(&mut self, at: &ProbeHit, stop: StopRequest) -> ProbeAction {
        (self.focus, self.is_interrupted, self.stepped_off) = (Some(at.fiber.id()), false, None);
        if self.pending.take_if(|pending| pending.is_replay).is_some() {
            self.watches.look_again();
        }
        at.scheduler.forget_stepped();
        ProbeAction::Stop(stop.into())
    }

    fn consider(&mut self, at: &ProbeHit) -> ProbeAction {
        panic_at("engine-probe");
        let is_replay = self.is_replaying();
        if !is_replay {
            self.look_at_watches(at);
        }
        if at.kind == SiteKind::Leave {
            if !is_replay && self.focus == Some(at.fiber.id()) && at.is_stepped_off() {
                self.stepped_off = Some(at.index);
            }
            return ProbeAction::Continue;
        }
        let is_due =
            |pending: &mut PendingStop| pending.item == at.fiber.id() && pending.step <= at.fiber.steps();
        if let Some(PendingStop { stop, .. }) = self.pending.take_if(is_due) {
            self.watches.look_again();
            return self.stop(at, stop);
        }
        if self.is_interrupted {
            return self.stop(at, StopRequest::of(StopCause::Interrupt));
        }
        if is_replay {
            return ProbeAction::Continue;
        }
        if at.kind == SiteKind::Line && at.scheduler.is_stepped(at.index) {
            return self.stop(at, StopRequest::of(StopCause::Moved(None)));
        }
        let verdict = self.triggers.decide(at, self.focus);
        match verdict.own.is_empty() {
            false => self.stop(at, StopRequest { cause: StopCause::Breakpoint, breakpoints: verdict.own }),
            true if verdict.expose => ProbeAction::HitBreakpoint,
            true => ProbeAction::Continue,
        }
    }

    /// The work-item that ran last has made any change, and stops at its next line.
    fn look_at_watches(&mut self, at: &ProbeHit) {
        if self.pending.is_none()
            && let Some((item, stop)) = self.watches.changed(&self.session.context.library.table)
        {
            self.pending = Some(PendingStop { item, step: 0, stop, is_replay: false });
        }
        self.watches.note_running(at.fiber.id(), at.site);
    }
}

impl ProbeHandler for LiveHandler<'_> {
    fn interest(&mut self) -> Option<Arc<[bool]>> {
        self.listen(None);
        (!self.is_alert()).then(|| self.triggers.is_armed.clone())
    }

    #[inline]
    fn before_step(&mut self, scheduler: &Scheduler) -> bool {
        self.listen(Some(scheduler));
        self.move_request.is_none() && self.restart.is_none()
    }

    #[inline]
    fn at_probe(&mut self, at: &ProbeHit) -> ProbeAction {
        let is_alert = self.is_alert() || at.scheduler.is_shown();
        match is_alert || self.triggers.is_armed[at.site] || at.frame.marker.has_breakpoint() {
            true => self.consider(at),
            false => ProbeAction::Continue,
        }
    }

    fn is_consequence(&self, bug: Bug, worker: &Worker) -> bool {
        self.session.has_other_cause(bug, worker)
    }

    fn at_fault(&mut self, fault: &Fault, item: Option<Id>) -> Option<StopRequest> {
        let is_replay = self.is_replaying();
        let (finding, breakpoints) = self
            .session
            .context
            .debugger
            .fault(self.session.output.unreported(fault)?, item.is_some() && !is_replay)?;
        (self.focus, self.stepped_off) = (item, None);
        Some(StopRequest { cause: StopCause::Finding(finding.into()), breakpoints })
    }

    fn before_stop(&mut self, scheduler: &Scheduler) {
        self.has_stopped = true;
        scheduler.worker().run.flush_output(self.session.output);
    }

    fn after_shown_group(&mut self, scheduler: &Scheduler) {
        let (fibers, local) = (scheduler.fibers(), &scheduler.worker().local_memory);
        let private = fibers[0].stack().start..fibers[fibers.len() - 1].stack().end;
        let memory = [private, local.address()..local.address() + local.size()];
        if self.focus.is_some() {
            self.session
                .context
                .debugger
                .end_group(memory.map(|bytes| bytes.start as u64..bytes.end as u64).into());
        }
    }

    fn is_focus(&self, item: Id) -> bool {
        self.focus == Some(item)
    }
}
