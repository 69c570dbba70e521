//! `cl info queues`: the commands that have not finished, and what each one waits for.

use std::fmt;

use clgdb_model::control::Action;
use clgdb_model::finding::Frame;
use clgdb_model::object::{CommandDetail, Detail, ObjectId, ObjectKind};
use clgdb_model::text::{counted, joined};
use serde::Serialize;

use super::lists::Row;
use crate::arguments::Arguments;
use crate::objects::{OUT_OF_ORDER, Object};
use crate::places::{caller, short_place};
use crate::process::Process;
use crate::{Answer, Context, Result, State};

const REFRESH_TIMEOUT_MS: u64 = 1000;
const SHOWN_COMMANDS: usize = 20;

#[derive(Serialize)]
struct Queues {
    /// Whether the driver has just been asked what has finished.
    up_to_date: bool,
    queues: Vec<Queue>,
}

#[derive(Serialize)]
struct Queue {
    #[serde(flatten)]
    row: Row,
    pending: Vec<Pending>,
}

#[derive(Serialize)]
pub struct Pending {
    pub id: ObjectId,
    pub call: &'static str,
    pub status: String,
    pub kernel: Option<String>,
    pub event: Option<ObjectId>,
    pub enqueued_by: Option<Frame>,
    /// The command before it in an in-order queue.
    pub behind: Option<ObjectId>,
    /// The events of its wait list that are not complete.
    pub waits_for: Vec<Awaited>,
}

#[derive(Serialize)]
pub struct Awaited {
    event: ObjectId,
    call: &'static str,
    status: String,
    created_by: Option<Frame>,
}

/// The process after the driver has told what has finished, and whether it could be asked.
pub fn refreshed(process: Process<'_>) -> Result<(Process<'_>, bool)> {
    if !process.all()?.any(|object| object.is_unfinished()) {
        return Ok((process, true));
    }
    let asked = process.state == State::Live && process.request(Action::Refresh, REFRESH_TIMEOUT_MS).is_ok();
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

impl Pending {
    pub fn of(command: Object, detail: &CommandDetail) -> Result<Pending> {
        let process = command.process;
        let known = |id: ObjectId| process.by_packed_id(id.pack());
        let mut waits_for = Vec::new();
        for id in &detail.waits_for {
            if let Some(event) = known(*id)?.filter(|event| event.record.status != 0) {
                let created_by = caller(process, event.record.created)?;
                waits_for.push(Awaited {
                    event: *id,
                    call: event.made_by(),
                    status: event.status(),
                    created_by,
                });
            }
        }
        let kernel = detail.kernel.map(known).transpose()?.flatten();
        Ok(Pending {
            id: command.id,
            call: command.made_by(),
            status: command.status(),
            kernel: kernel.map(|kernel| kernel.kernel_name()).transpose()?,
            event: detail.event,
            enqueued_by: caller(process, command.record.created)?,
            behind: None,
            waits_for,
        })
    }

    /// Such as `kernel blur from app.c:27`.
    pub fn title(&self) -> String {
        let what = self.kernel.as_ref().map_or(self.call.into(), |kernel| format!("kernel {kernel}"));
        format!("{what} from {}", short_place(&self.enqueued_by))
    }
}

pub fn run(context: &Context, arguments: &mut Arguments) -> Result<Answer> {
    arguments.finish()?;
    let (process, up_to_date) = refreshed(context.process()?)?;
    let commands = commands(&process)?;
    let mut queues = Vec::new();
    for queue in process.of_kind(ObjectKind::Queue)? {
        let mut pending: Vec<Pending> = Vec::new();
        for (command, detail) in commands.iter().filter(|(command, _)| command.parent() == Some(queue.id)) {
            let behind =
                pending.last().map(|before| before.id).filter(|_| queue.record.flags & OUT_OF_ORDER == 0);
            pending.push(Pending { behind, ..Pending::of(*command, detail)? });
        }
        if !queue.is_released() || !pending.is_empty() {
            queues.push(Queue { row: Row::of(queue)?, pending });
        }
    }
    Answer::of(Queues { up_to_date, queues })
}

impl fmt::Display for Awaited {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Awaited { event, call, status, created_by } = self;
        let place = short_place(created_by);
        if *call == "clCreateUserEvent" && !status.starts_with("failed") {
            return write!(out, "{event} (a user event from {place}, not set)");
        }
        write!(out, "{event} ({call} from {place}, {status})")
    }
}

impl fmt::Display for Pending {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "  {}  {}", self.id, self.title())?;
        self.event.iter().try_for_each(|event| write!(out, ", with {event}"))?;
        let behind = self.behind.iter().map(ToString::to_string);
        let awaited: Vec<_> = behind.chain(self.waits_for.iter().map(ToString::to_string)).collect();
        match awaited.is_empty() {
            true if self.status == "running" => writeln!(out, "\n      is running"),
            true => writeln!(out, "\n      waits only for the device"),
            false => writeln!(out, "\n      waits for {}", joined(awaited, " and ")),
        }
    }
}

impl fmt::Display for Queues {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.queues.is_empty() {
            return out.write_str("No queues.");
        }
        for Queue { row, pending } in &self.queues {
            let work = if pending.is_empty() {
                "idle".into()
            } else {
                counted(pending.len() as u64, "pending command")
            };
            writeln!(
                out,
                "{} ({}), created at {}: {work}",
                row.id,
                row.summary,
                short_place(&row.created_by)
            )?;
            pending.iter().take(SHOWN_COMMANDS).try_for_each(|command| command.fmt(out))?;
            if pending.len() > SHOWN_COMMANDS {
                writeln!(out, "  and {} more, which --json gives", pending.len() - SHOWN_COMMANDS)?;
            }
        }
        if !self.up_to_date {
            out.write_str("The driver could not be asked, so some of these commands may have finished.")?;
        }
        Ok(())
    }
}
