//! The commands that have been enqueued and are not known to have finished.

use clgdb_model::control::Action;
use clgdb_model::object::{CommandDetail, Detail, ObjectId, ObjectKind};
use clgdb_protocol::objects::{AwaitedEvent, PendingCommand};

use crate::locations::{caller, short_frame};
use crate::objects::Object;
use crate::process::Process;
use crate::{ProcessState, Result};

const REFRESH_TIMEOUT_MS: u64 = 1000;

/// The process after the driver has told what has finished, and whether it could be asked.
pub fn refreshed(process: Process<'_>) -> Result<(Process<'_>, bool)> {
    if !process.all()?.any(|object| object.is_unfinished()) {
        return Ok((process, true));
    }
    let asked =
        process.state == ProcessState::Live && process.request(Action::Refresh, REFRESH_TIMEOUT_MS).is_ok();
    Ok((process.read_again()?, asked))
}

/// The commands that are not known to have finished, oldest first.
pub fn commands<'a>(process: &'a Process<'a>) -> Result<Vec<(Object<'a>, CommandDetail)>> {
    let mut commands = Vec::new();
    for command in process.of_kind(ObjectKind::Command)?.filter(Object::is_unfinished) {
        let detail =
            if let Some(Detail::Command(detail)) = command.detail()? { detail } else { Default::default() };
        commands.push((command, detail));
    }
    Ok(commands)
}

pub fn describe(command: Object, detail: &CommandDetail) -> Result<PendingCommand> {
    let process = command.process;
    let known = |id: ObjectId| process.by_packed_id(id.pack());
    let mut waits_for = Vec::new();
    for id in &detail.waits_for {
        if let Some(event) = known(*id)?.filter(|event| event.record.status != 0) {
            let created_by = caller(process, event.record.created)?;
            waits_for.push(AwaitedEvent {
                event: *id,
                call: event.made_by().into(),
                status: event.status(),
                created_by,
            });
        }
    }
    let kernel = detail.kernel.map(known).transpose()?.flatten();
    Ok(PendingCommand {
        id: command.id,
        call: command.made_by().into(),
        status: command.status(),
        kernel: kernel.map(|kernel| kernel.kernel_name()).transpose()?,
        event: detail.event,
        enqueued_by: caller(process, command.record.created)?,
        behind: None,
        waits_for,
    })
}

/// Such as `kernel blur from app.c:27`.
pub fn title(command: &PendingCommand) -> String {
    let what = command.kernel.as_ref().map_or(command.call.clone(), |kernel| format!("kernel {kernel}"));
    format!("{what} from {}", short_frame(&command.enqueued_by))
}
