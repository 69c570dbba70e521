//! `cl item`, `cl items` and `cl back`: where the work-items stand, and moving among them.

use std::fmt;

use clgdb_model::finding::Location;
use clgdb_model::stepping::{Destination, Earlier, ItemFilter, ItemState, SteppingMessage};
use clgdb_model::text::counted;
use clgdb_protocol::request::{FocusWorkItem, ListItemThreads, StepBack};
use clgdb_protocol::work_items::{Focus, ItemThread, ItemThreads, WorkGroup, WorkItem};

use super::Command;
use super::kernel_breaks::{parse_id, parse_items};
use crate::arguments::{Arguments, parse_count};
use crate::completion::{complete_nothing, words};
use crate::kernels::group::{Group, span_text};
use crate::locations::short_location;
use crate::table::Table;
use crate::{Answer, Context, Result};

pub const ITEM: Command = Command {
    name: "item",
    usage: "cl item [ITEM | group G]",
    summary: "Show or change the work-item in focus",
    help: "\
ITEM is a global id, such as 5 or 5,2,0, or 'first'. The new work-item stops on the same line, and in
a loop at the same turn. To get there clgdb runs its group again; printf does not print twice.",
    run: item,
    complete: |_, typed| if typed.is_empty() { words(&["first", "group"]) } else { Vec::new() },
};

pub const ITEMS: Command = Command {
    name: "items",
    usage: "cl items",
    summary: "Show where each work-item of the group stands",
    help: "The work-items of a group run one at a time, each up to the next barrier. * marks the one in focus.",
    run: items,
    complete: complete_nothing,
};

pub const BACK: Command = Command {
    name: "back",
    usage: "cl back [N | step [N] | finish | continue]",
    summary: "Step the work-item backwards",
    help: "\
Undoes N lines (default 1), with the variables and the memory as they were. A call counts as part of
its line, as with 'next'. What you changed by hand up to that point stays changed.

cl back step [N]   Goes into calls too.
cl back finish     Goes to the line that called this function.
cl back continue   Goes to the last line at which a breakpoint held for this work-item.",
    run: back,
    complete: |_, typed| if typed.is_empty() { words(&["step", "finish", "continue"]) } else { Vec::new() },
};

fn describe_focus(group: &Group) -> Result<Focus> {
    let range = group.launch.range;
    Ok(Focus {
        item: group.describe_focus()?,
        global_size: range.global,
        local_size: range.local,
        global_offset: range.offset,
        local_memory: group.launch.local_memory.clone(),
        note: None,
    })
}

fn item(context: &Context, arguments: &mut Arguments) -> Result<Answer> {
    let to = match arguments.peek() {
        None => None,
        Some(_) if arguments.keyword("group") => Some(ItemFilter::Group(parse_id(arguments, "G")?)),
        Some(_) => Some(parse_items(arguments)?),
    };
    arguments.finish()?;
    let (focus, has_moved) = move_focus(context, to, arguments.wants_json)?;
    Answer::of(focus, move |focus, out| show_focus(focus, has_moved, out))
}

pub fn serve_focus(context: &Context, FocusWorkItem(to): FocusWorkItem) -> Result<Focus> {
    Ok(move_focus(context, to, false)?.0)
}

/// Also tells whether the program had to run for it.
fn move_focus(context: &Context, to: Option<ItemFilter>, quietly: bool) -> Result<(Focus, bool)> {
    let group = Group::shown(context)?;
    let from = group.position()?;
    match to {
        Some(ItemFilter::All) => {
            fail!("one work-item is in focus at a time; 'cl items' and 'cl print' show them all")
        }
        Some(to)
            if to != ItemFilter::Item(from.item) || group.selected != Some(group.record.running as usize) =>
        {
            match to.outside(&group.launch.range) {
                Some(why) => fail!("{why}"),
                None => Ok((travel(context, &group, SteppingMessage::Move { from, to }, quietly)?, true)),
            }
        }
        _ => Ok((describe_focus(&group)?, false)),
    }
}

fn back(context: &Context, arguments: &mut Arguments) -> Result<Answer> {
    let to = if arguments.keyword("finish") {
        Earlier::Caller
    } else if arguments.keyword("continue") {
        Earlier::Breakpoint
    } else {
        let by = if arguments.keyword("step") { Earlier::Steps } else { Earlier::Lines };
        let word = arguments.next().unwrap_or("1");
        let lines = parse_count(word).filter(|lines| *lines > 0);
        by(lines.ok_or_else(|| error!("'{word}' is not a number of lines, of 1 or more"))?)
    };
    arguments.finish()?;
    Answer::of(go_back(context, to, arguments.wants_json)?, |focus, out| show_focus(focus, true, out))
}

pub fn serve_back(context: &Context, StepBack(to): StepBack) -> Result<Focus> {
    go_back(context, to, false)
}

fn go_back(context: &Context, to: Earlier, quietly: bool) -> Result<Focus> {
    let group = Group::shown(context)?;
    travel(context, &group, SteppingMessage::Back { from: group.position()?, to }, quietly)
}

/// Lets the process run to where the message sends it. Unless `quietly`, the debugger shows the new line.
fn travel(context: &Context, group: &Group, message: SteppingMessage, quietly: bool) -> Result<Focus> {
    if group.process.state != crate::ProcessState::Live {
        fail!("this needs a running program, and a core file has none");
    }
    context.prepare_rerun(group)?;
    send_off(context, group, message, quietly)
}

/// Says why the launch cannot start again, if it cannot.
pub fn require_restart(group: &Group) -> Result<()> {
    if group.launch.shares_memory {
        fail!("it would have to start again, but the host shares its memory meanwhile");
    }
    Ok(())
}

/// Starts the launch again, and stops the work-item in focus on this line.
pub fn restart(context: &Context, group: &Group, line: Option<Location>, quietly: bool) -> Result<Focus> {
    context.remembered().stepping.unrepeatable = None;
    send_off(
        context,
        group,
        SteppingMessage::Restart(Destination { item: group.focus().id, line, visit: 1 }),
        quietly,
    )
}

fn send_off(context: &Context, group: &Group, message: SteppingMessage, quietly: bool) -> Result<Focus> {
    context.post(message, group.record.handled)?;
    context.debugger.ask("travel", &[quietly.into()])?;
    let note = context.remembered().stepping.move_note.take();
    Ok(Focus { note, ..describe_focus(&Group::shown(context)?)? })
}

fn show_focus(focus: &Focus, has_moved: bool, out: &mut fmt::Formatter) -> fmt::Result {
    let WorkItem { identity, function, location, .. } = &focus.item;
    match &focus.note {
        Some(note) => out.write_str(note),
        None if has_moved => Ok(()),
        None => write!(out, "In {identity}: {function} at {}", short_location(location)),
    }
}

fn items(context: &Context, arguments: &mut Arguments) -> Result<Answer> {
    arguments.finish()?;
    let group = Group::shown(context)?;
    let lines = group.lines()?;
    let items = group.items.iter().map(|item| group.describe(item, &lines)).collect::<Result<_>>()?;
    Answer::of(WorkGroup { focus: group.focus().id, items }, show_group)
}

pub fn serve_threads(context: &Context, _: ListItemThreads) -> Result<ItemThreads> {
    let group = Group::shown(context)?;
    let state = |number| ItemState::from_repr(number).unwrap_or(ItemState::Running);
    let threaded = group.items.iter().filter(|item| item.thread != 0);
    let items = threaded.map(|item| ItemThread(item.thread, item.id, state(item.state))).collect();
    Ok(ItemThreads { dimensions: group.launch.range.dimensions, items })
}

fn show_group(group: &WorkGroup, out: &mut fmt::Formatter) -> fmt::Result {
    let identity = &group.items[0].identity;
    writeln!(out, "{} in {}:", counted(group.items.len() as u64, "work-item"), identity.group())?;
    let is_focus = |item: &WorkItem| item.identity.global_id == group.focus;
    let alike = |a: &WorkItem, b: &WorkItem| {
        (a.state, &a.location) == (b.state, &b.location) && !is_focus(a) && !is_focus(b)
    };
    let mut table = Table::with_header(&["", "Work-items", "State", "Line"]);
    for run in group.items.chunk_by(alike) {
        let (first, last) = (&run[0], &run[run.len() - 1]);
        table.row([
            if is_focus(first) { "*" } else { "" }.into(),
            span_text(first.identity.global_id, last.identity.global_id, identity.dimensions),
            first.state.to_string(),
            format!("{} at {}", first.function, short_location(&first.location)),
        ]);
    }
    write!(out, "{table}")
}
