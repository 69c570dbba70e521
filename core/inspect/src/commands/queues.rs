//! `cl info queues`: the commands that have not finished, and what each one waits for.

use std::fmt;

use clgdb_model::object::ObjectKind;
use clgdb_model::text::{counted, joined};
use clgdb_protocol::objects::{AwaitedEvent, PendingCommand, Queue, QueueList};
use clgdb_protocol::request::ListQueues;

use crate::arguments::Arguments;
use crate::facts::object_row;
use crate::locations::short_frame;
use crate::objects::OUT_OF_ORDER;
use crate::{Answer, Context, Result, pending};

const SHOWN_COMMANDS: usize = 20;

pub fn run(context: &Context, arguments: &mut Arguments) -> Result<Answer> {
    arguments.finish()?;
    Answer::of(serve(context, ListQueues)?, show)
}

pub fn serve(context: &Context, _: ListQueues) -> Result<QueueList> {
    let (process, up_to_date) = pending::refreshed(context.process()?)?;
    let commands = pending::commands(&process)?;
    let mut queues = Vec::new();
    for queue in process.of_kind(ObjectKind::Queue)? {
        let mut pending: Vec<PendingCommand> = Vec::new();
        for (command, detail) in commands.iter().filter(|(command, _)| command.parent() == Some(queue.id)) {
            let behind =
                pending.last().map(|before| before.id).filter(|_| queue.record.flags & OUT_OF_ORDER == 0);
            pending.push(PendingCommand { behind, ..pending::describe(*command, detail)? });
        }
        if !queue.is_released() || !pending.is_empty() {
            queues.push(Queue { row: object_row(queue)?, pending });
        }
    }
    Ok(QueueList { up_to_date, queues })
}

fn describe_awaited(awaited: &AwaitedEvent) -> String {
    let AwaitedEvent { event, call, status, created_by } = awaited;
    let place = short_frame(created_by);
    if call == "clCreateUserEvent" && !status.starts_with("failed") {
        return format!("{event} (a user event from {place}, not set)");
    }
    format!("{event} ({call} from {place}, {status})")
}

fn show_command(command: &PendingCommand, out: &mut fmt::Formatter) -> fmt::Result {
    write!(out, "  {}  {}", command.id, pending::title(command))?;
    command.event.iter().try_for_each(|event| write!(out, ", with {event}"))?;
    let behind = command.behind.iter().map(ToString::to_string);
    let awaited: Vec<_> = behind.chain(command.waits_for.iter().map(describe_awaited)).collect();
    match awaited.is_empty() {
        true if command.status == "running" => writeln!(out, "\n      is running"),
        true => writeln!(out, "\n      waits only for the device"),
        false => writeln!(out, "\n      waits for {}", joined(awaited, " and ")),
    }
}

fn show(list: &QueueList, out: &mut fmt::Formatter) -> fmt::Result {
    if list.queues.is_empty() {
        return out.write_str("No queues.");
    }
    for Queue { row, pending } in &list.queues {
        let work =
            if pending.is_empty() { "idle".into() } else { counted(pending.len() as u64, "pending command") };
        writeln!(out, "{} ({}), created at {}: {work}", row.id, row.summary, short_frame(&row.created_by))?;
        pending.iter().take(SHOWN_COMMANDS).try_for_each(|command| show_command(command, out))?;
        if pending.len() > SHOWN_COMMANDS {
            writeln!(out, "  and {} more, which --json gives", pending.len() - SHOWN_COMMANDS)?;
        }
    }
    if !list.up_to_date {
        out.write_str("The driver could not be asked, so some of these commands may have finished.")?;
    }
    Ok(())
}
