//! The kernel side of the commands: breakpoints in kernels, the work-item in focus and its group.

pub mod breaks;
mod edits;
pub mod focus;
mod group;
mod jumps;
pub mod plain;
pub mod stops;
pub mod survey;
pub mod watch;

use clgdb_model::shared::SteppingRecord;
use clgdb_model::stepping::{Id, SteppedLaunch, SteppingMessage};

use self::group::Group;
use crate::process::Process;
use crate::{Context, Result};

/// The bytes from `address` to the end of the local array or argument that holds it, if one does.
pub(crate) fn room_after(process: &Process, address: u64) -> Result<Option<u64>> {
    if process.root.stepping == 0 {
        return Ok(None);
    }
    let record: SteppingRecord = process.record(process.root.stepping)?;
    let count = if record.item_count == 0 { 0 } else { record.memory_count };
    let places: Vec<[u64; 2]> = process.records(record.memory, count)?;
    Ok(places.iter().find(|[start, end]| (*start..*end).contains(&address)).map(|[_, end]| end - address))
}

/// What the kernel commands remember between stops.
#[derive(Default)]
pub struct Memory {
    last_message: u64,
    /// The kernel, launch and work-item that the user was last told of.
    introduced: Option<(String, u64, Id)>,
    /// Why the last move did not end as asked.
    move_note: Option<String>,
    copy: Option<edits::Copy>,
    baseline: Option<jumps::Baseline>,
    /// A launch, and the user's change to it that the process cannot make again.
    lost: Option<(SteppedLaunch, String)>,
}

impl Context<'_> {
    /// The process reads the message when it goes on. It has seen those up to `handled`.
    fn post(&self, message: SteppingMessage, handled: u64) -> Result<()> {
        {
            let mut remembered = self.remembered();
            remembered.kernels.last_message += 1;
            let number = remembered.kernels.last_message;
            let messages = &mut remembered.directives.stepping.messages;
            messages.retain(|(number, _)| *number > handled);
            messages.push((number, message));
        }
        self.send_directives()
    }

    /// From now on the group cannot be run again as the user has seen it.
    fn lose_track(&self, group: &Group, change: &str) {
        self.remembered().kernels.lost = Some((group.launch.clone(), change.into()));
    }

    /// Brings the process up to date with the user's changes, or says why it cannot run the group again.
    fn prepare_rerun(&self, group: &Group) -> Result<()> {
        const INSTEAD: &str = "select a work-item's thread to see its variables";
        if group.launch.shares_memory {
            fail!(
                "this would run the group again, but the host shares the launch's memory meanwhile; {INSTEAD}"
            );
        }
        self.debugger.ask("find_edits", &[])?;
        match &self.remembered().kernels.lost {
            Some((launch, change)) if *launch == group.launch => {
                fail!("this would run the group again, but clgdb cannot repeat {change}; {INSTEAD}")
            }
            _ => Ok(()),
        }
    }

    /// Forgets what belonged to the last run of the program.
    pub(crate) fn forget_kernels(&self) {
        let mut remembered = self.remembered();
        remembered.kernels = Memory::default();
        remembered.directives.stepping.messages.clear();
    }
}
