//! What the user is told at a stop in a kernel, and what the process is told about the user's doings.

use clgdb_files::report::render;
use clgdb_model::stepping::{Change, KernelStop, SteppingMessage, StopCause};
use clgdb_protocol::work_items::Identity;
use serde::{Deserialize, Serialize};

use super::group::Group;
use crate::locations::short_location;
use crate::values::Typed;
use crate::{Context, Result};

/// Why the debugger has stopped, as far as kernels care.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum StopReason {
    Interrupt,
    Watchpoint,
    Other,
}

/// What the back end is to do about a stop.
#[derive(Default, Serialize)]
pub struct StopReaction {
    pub text: Option<String>,
    /// The program is to go on: it will stop again at once, in a work-item's own thread.
    pub resume: bool,
}

impl Context<'_> {
    /// `who` names the breakpoints that match.
    pub(crate) fn describe_kernel_stop(&self, stop: &KernelStop, who: &str, colour: bool) -> String {
        let item = Identity::new(&stop.launch, stop.item);
        let is_new = self.introduce(&item);
        match &stop.cause {
            StopCause::Breakpoint => format!("{who}, {item}"),
            StopCause::Finding(finding) => {
                format!("{who}, {} in {item}\n{}", finding.kind, render(finding, colour))
            }
            StopCause::Watch { change, written } => {
                format!("{who}, {item}\n{}, at {}", describe_change(change), short_location(written))
            }
            StopCause::Interrupt => format!("Interrupted in {item}"),
            StopCause::Moved(note) => {
                self.remembered().stepping.move_note = note.clone();
                if is_new { format!("Now in {item}") } else { String::new() }
            }
        }
    }

    /// Tells whether the user has yet to hear of this work-item.
    fn introduce(&self, item: &Identity) -> bool {
        let key = Some((item.kernel.clone(), item.launch, item.global_id));
        std::mem::replace(&mut self.remembered().stepping.introduced, key.clone()) != key
    }

    /// The back end calls this at every stop that the user sees.
    pub fn on_debugger_stop(&self, reason: StopReason) -> Result<StopReaction> {
        let reaction = self.react_to_stop(reason)?;
        self.remembered().snapshots.stop += u64::from(!reaction.resume);
        Ok(reaction)
    }

    fn react_to_stop(&self, reason: StopReason) -> Result<StopReaction> {
        self.forget_last_stop();
        self.keep_findings(false)?;
        let Some(group) = Group::find(self)? else { return Ok(StopReaction::default()) };
        let handled = group.record.handled;
        let is_unseen_kernel =
            reason == StopReason::Watchpoint && group.selected_thread == group.record.thread;
        if (reason == StopReason::Interrupt || is_unseen_kernel) && !self.is_interrupting(handled) {
            self.post(SteppingMessage::Interrupt, handled)?;
            return Ok(StopReaction { text: None, resume: true });
        }
        self.note_registers(&group)?;
        let Some(selected) = group.selected else { return Ok(StopReaction::default()) };
        let item = Identity::new(&group.launch, group.items[selected].id);
        self.post(SteppingMessage::Stopped(item.global_id), handled)?;
        Ok(StopReaction { text: self.introduce(&item).then(|| format!("[In {item}]")), resume: false })
    }

    /// Whether the process has yet to answer an interrupt. A second one then stops it wherever it is.
    fn is_interrupting(&self, handled: u64) -> bool {
        let messages = &self.remembered().directives.stepping.messages;
        messages.iter().any(|(number, message)| *number > handled && *message == SteppingMessage::Interrupt)
    }
}

pub fn describe_change(Change { element, old, new }: &Change) -> String {
    let [old, new] = [old, new].map(|bytes| Typed { ty: &element.ty, bytes });
    format!("{element} changed from {old} to {new}")
}
