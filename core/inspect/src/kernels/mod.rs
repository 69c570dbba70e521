//! The kernel side of the commands: breakpoints in kernels, the work-item in focus and its group.

pub mod breaks;
mod edits;
pub mod focus;
mod group;
pub mod plain;
pub mod stops;
pub mod survey;
pub mod watch;

use clgdb_model::shared::SteppingRecord;
use clgdb_model::stepping::{Id, Message, SteppedLaunch};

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
    /// The last launch of which the user has heard that its memory cannot all be copied.
    too_large: Option<SteppedLaunch>,
}

impl Context<'_> {
    /// The process reads the message when it goes on. It has seen those up to `handled`.
    fn post(&self, message: Message, handled: u64) -> Result<()> {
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

    /// Forgets what belonged to the last run of the program.
    pub(crate) fn forget_kernels(&self) {
        let mut remembered = self.remembered();
        remembered.kernels = Memory::default();
        remembered.directives.stepping.messages.clear();
    }
}
