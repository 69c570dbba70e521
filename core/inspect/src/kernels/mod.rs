//! Follows a kernel that is being stepped: its group in focus, its stops, and the user's changes to it.

mod builtins;
mod edits;
pub mod group;
mod jumps;
mod native_breakpoints;
pub mod stops;

use clgdb_model::stepping::SteppingMessage;

use self::group::Group;
use crate::stepping_memo::SteppingMemo;
use crate::{Context, Result};

impl Context<'_> {
    /// The process reads the message when it goes on. It has already read the messages numbered up to `handled`.
    pub(crate) fn post(&self, message: SteppingMessage, handled: u64) -> Result<()> {
        {
            let mut remembered = self.remembered();
            remembered.stepping.last_message += 1;
            let number = remembered.stepping.last_message;
            let messages = &mut remembered.directives.stepping.messages;
            messages.retain(|(number, _)| *number > handled);
            messages.push((number, message));
        }
        self.send_directives()
    }

    /// From now on the group cannot be run again as the user has seen it.
    fn mark_unrepeatable(&self, group: &Group, change: &str) {
        self.remembered().stepping.unrepeatable = Some((group.launch.clone(), change.into()));
    }

    /// Brings the process up to date with the user's changes, or says why it cannot run the group again.
    pub(crate) fn prepare_rerun(&self, group: &Group) -> Result<()> {
        const INSTEAD: &str = "select a work-item's thread to see its variables";
        if group.launch.shares_memory {
            fail!(
                "this would run the group again, but the host shares the launch's memory meanwhile; {INSTEAD}"
            );
        }
        self.debugger.ask("find_edits", &[])?;
        match &self.remembered().stepping.unrepeatable {
            Some((launch, change)) if *launch == group.launch => {
                fail!("this would run the group again, but clgdb cannot repeat {change}; {INSTEAD}")
            }
            _ => Ok(()),
        }
    }

    /// Forgets what belonged to the last run of the program.
    pub(crate) fn forget_kernels(&self) {
        let mut remembered = self.remembered();
        remembered.stepping = SteppingMemo::default();
        remembered.directives.stepping.messages.clear();
    }
}
