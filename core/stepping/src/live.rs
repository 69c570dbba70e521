//! Directs a launch as the user sees it: decides at each line whether the work-item stops there.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use clgdb_files::inject::panic_at;
use clgdb_kernel_abi::probe_table::SiteKind;
use clgdb_model::control::Directives;
use clgdb_model::stepping::{Cause, Id, Items, Message};
use clgdb_runtime::findings::Bug;
use clgdb_runtime::{Aborted, Fault, Worker};

use super::director::{At, Cue, Director, Halt};
use super::session::Session;
use super::stage::Stage;
use super::travel::Order;
use super::triggers::{self, Triggers};
use super::watches::Watches;

/// A stop that is due when a work-item has made so many steps.
pub struct Heading {
    pub item: Id,
    pub step: u64,
    pub halt: Halt,
    /// The user has seen all that comes before it, so nothing stops on the way.
    pub is_replay: bool,
}

pub struct Live<'a> {
    session: &'a Session<'a>,
    generation: &'static AtomicU64,
    /// Of the directives that have been read.
    known_generation: u64,
    has_stopped: bool,
    triggers: Triggers,
    watches: Watches,
    focus: Option<Id>,
    is_interrupted: bool,
    heading: Option<Heading>,
    /// The user has asked to go elsewhere, so the group is given up.
    pub order: Option<Order>,
    /// The lane whose thread the debugger stepped past the kernel's end.
    pub stepped_off: Option<usize>,
}

impl<'a> Live<'a> {
    pub fn new(session: &'a Session<'a>) -> Live<'a> {
        let setting = session.setting;
        let mut live = Live {
            session,
            generation: setting.debugger.generation(),
            known_generation: 0,
            has_stopped: false,
            triggers: Triggers::default(),
            watches: Watches::default(),
            focus: triggers::named_focus(&setting),
            is_interrupted: false,
            heading: None,
            order: None,
            stepped_off: None,
        };
        live.read_directives(None);
        live
    }

    pub fn head_for(&mut self, heading: Heading) {
        self.heading = Some(heading);
    }

    /// Whether the debugger may have stopped the program since this was last asked.
    pub fn take_has_stopped(&mut self) -> bool {
        std::mem::take(&mut self.has_stopped)
    }

    /// Whether a stop is likely in a group.
    pub fn expects(&self, is_in_group: impl Fn(Items) -> bool) -> bool {
        self.triggers.expects(is_in_group)
    }

    /// The work-items in which a later group may stop, or `None` if it may be any.
    pub fn remaining_stops(&self) -> Option<Vec<Items>> {
        let is_searching = self.focus.is_none()
            && self.session.setting.library.has_breakpoint_for(self.session.setting.kernel);
        let heading = self.heading.iter().map(|heading| Items::Item(heading.item));
        let open: Vec<_> = self.triggers.open(self.focus).chain(heading).collect();
        let is_any = open.iter().any(|items| matches!(items, Items::First | Items::All));
        (!(is_any || is_searching || self.is_interrupted || self.watches.any())).then_some(open)
    }

    /// Acts on what the debugger has written since the last look.
    #[inline]
    pub fn listen(&mut self, stage: Option<&Stage>) {
        if self.generation.load(Relaxed) != self.known_generation {
            self.read_directives(stage);
        }
    }

    #[cold]
    fn read_directives(&mut self, stage: Option<&Stage>) {
        self.known_generation = self.generation.load(Relaxed);
        let none = Directives::default();
        let directives = self.session.setting.debugger.directives().unwrap_or(&none);
        let handled = &self.session.setting.debugger.record().handled;
        for (number, message) in &directives.stepping.messages {
            if handled.fetch_max(*number, Relaxed) < *number {
                self.receive(message, stage);
            }
        }
        self.triggers.arm(directives, &self.session.setting);
        self.watches.arm(directives, &self.session.setting);
    }

    /// Between groups there is no stage, and only an interrupt has a meaning.
    fn receive(&mut self, message: &Message, stage: Option<&Stage>) {
        match (message, stage) {
            (Message::Interrupt, _) => self.is_interrupted = true,
            (_, None) => {}
            (Message::Stopped(item), Some(stage)) => {
                (self.focus, self.stepped_off) = (Some(*item), None);
                self.triggers.note_stop();
                stage.forget_stepped();
            }
            (Message::Edit(_) | Message::Jump { .. }, Some(stage)) => {
                self.session.edits.add(stage, message);
                self.watches.look_again();
            }
            (Message::Back { from, .. } | Message::Move { from, .. }, Some(stage)) => {
                match self.session.setting.require_own_memory() {
                    Ok(()) => self.order = Order::new(message, stage),
                    Err(Aborted(why)) => {
                        let halt = Halt::of(Cause::Moved(Some(format!("Went on instead: {why}."))));
                        self.heading = Some(Heading { item: from.item, step: 0, halt, is_replay: false });
                    }
                }
            }
        }
    }

    /// Whether any line may bring a stop.
    fn is_alert(&self) -> bool {
        self.is_interrupted || self.heading.is_some() || self.watches.any()
    }

    fn is_replaying(&self) -> bool {
        self.heading.as_ref().is_some_and(|heading| heading.is_replay)
    }

    fn halt(&mut self, at: &At, halt: Halt) -> Cue {
        (self.focus, self.is_interrupted, self.stepped_off) = (Some(at.lane.id()), false, None);
        if self.heading.take_if(|heading| heading.is_replay).is_some() {
            self.watches.look_again();
        }
        at.stage.forget_stepped();
        Cue::Stop(halt.into())
    }

    fn consider(&mut self, at: &At) -> Cue {
        panic_at("engine-probe");
        let is_replay = self.is_replaying();
        if !is_replay {
            self.look_at_watches(at);
        }
        if at.kind == SiteKind::Leave {
            if !is_replay && self.focus == Some(at.lane.id()) && at.is_stepped_off() {
                self.stepped_off = Some(at.index);
            }
            return Cue::Pass;
        }
        let is_due = |heading: &mut Heading| heading.item == at.lane.id() && heading.step <= at.lane.steps();
        if let Some(Heading { halt, .. }) = self.heading.take_if(is_due) {
            self.watches.look_again();
            return self.halt(at, halt);
        }
        if self.is_interrupted {
            return self.halt(at, Halt::of(Cause::Interrupt));
        }
        if is_replay {
            return Cue::Pass;
        }
        if at.kind == SiteKind::Line && at.stage.is_stepped(at.index) {
            return self.halt(at, Halt::of(Cause::Moved(None)));
        }
        let verdict = self.triggers.decide(at, self.focus);
        match verdict.own.is_empty() {
            false => self.halt(at, Halt { cause: Cause::Breakpoint, breakpoints: verdict.own }),
            true if verdict.expose => Cue::Expose,
            true => Cue::Pass,
        }
    }

    /// The work-item that ran last has made any change. It stops at its next line.
    fn look_at_watches(&mut self, at: &At) {
        if self.heading.is_none()
            && let Some((item, halt)) = self.watches.changed(&self.session.setting.library.table)
        {
            self.heading = Some(Heading { item, step: 0, halt, is_replay: false });
        }
        self.watches.note_running(at.lane.id(), at.site);
    }
}

impl Director for Live<'_> {
    fn interest(&mut self) -> Option<Arc<[bool]>> {
        self.listen(None);
        (!self.is_alert()).then(|| self.triggers.is_armed.clone())
    }

    #[inline]
    fn before_step(&mut self, stage: &Stage) -> bool {
        self.listen(Some(stage));
        self.order.is_none()
    }

    #[inline]
    fn at_probe(&mut self, at: &At) -> Cue {
        let is_alert = self.is_alert() || at.stage.is_shown();
        match is_alert || self.triggers.is_armed[at.site] || at.pose.marker.has_breakpoint() {
            true => self.consider(at),
            false => Cue::Pass,
        }
    }

    fn excuses(&self, bug: Bug, worker: &Worker) -> bool {
        self.session.has_other_cause(bug, worker)
    }

    fn at_fault(&mut self, fault: &Fault, item: Option<Id>) -> Option<Halt> {
        let is_replay = self.is_replaying();
        let (finding, breakpoints) = self
            .session
            .setting
            .debugger
            .fault(self.session.output.news(fault)?, item.is_some() && !is_replay)?;
        (self.focus, self.stepped_off) = (item, None);
        Some(Halt { cause: Cause::Finding(finding.into()), breakpoints })
    }

    fn before_stop(&mut self, stage: &Stage) {
        self.has_stopped = true;
        stage.worker().run.flush_output(self.session.output);
    }

    fn after_shown_group(&mut self, stage: &Stage) {
        let (lanes, local) = (stage.lanes(), &stage.worker().local_memory);
        let private = lanes[0].stack().start..lanes[lanes.len() - 1].stack().end;
        let memory = [private, local.address()..local.address() + local.size()];
        if self.focus.is_some() {
            self.session
                .setting
                .debugger
                .end_group(memory.map(|bytes| bytes.start as u64..bytes.end as u64).into());
        }
    }

    fn is_focus(&self, item: Id) -> bool {
        self.focus == Some(item)
    }
}
