//! `cl item`, `cl items` and `cl back`: where the work-items stand, and moving among them.

use std::fmt;

use clgdb_model::stepping::{Id, ItemFilter, SteppingMessage};
use clgdb_model::text::counted;
use serde::Serialize;

use super::breaks::{parse_id, parse_items};
use super::group::{Group, WorkItem, span_text};
use crate::arguments::{Arguments, parse_count};
use crate::commands::{Command, complete_nothing, words};
use crate::places::short_location;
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
    usage: "cl back [N]",
    summary: "Step the work-item backwards",
    help: "\
Undoes N lines (default 1), with the variables and the memory as they were. A call counts as part of
its line, as with 'next'. What you changed by hand up to that point stays changed.",
    run: back,
    complete: complete_nothing,
};

#[derive(Serialize)]
struct Focus {
    #[serde(flatten)]
    item: WorkItem,
    global_size: Id,
    local_size: Id,
    global_offset: Id,
    /// The names of the kernel's variables and parameters in local memory.
    local_memory: Vec<String>,
    /// Why a move did not end as asked.
    note: Option<String>,
    /// After a move the debugger has shown the place.
    #[serde(skip)]
    is_shown: bool,
}

impl Focus {
    fn of(group: &Group) -> Result<Focus> {
        let range = group.launch.range;
        Ok(Focus {
            item: group.describe_focus()?,
            global_size: range.global,
            local_size: range.local,
            global_offset: range.offset,
            local_memory: group.launch.local_memory.clone(),
            note: None,
            is_shown: false,
        })
    }
}

fn item(context: &Context, arguments: &mut Arguments) -> Result<Answer> {
    let to = match arguments.peek() {
        None => None,
        Some(_) if arguments.keyword("group") => Some(ItemFilter::Group(parse_id(arguments, "G")?)),
        Some(_) => Some(parse_items(arguments)?),
    };
    arguments.finish()?;
    let group = Group::shown(context)?;
    let from = group.standpoint()?;
    match to {
        Some(ItemFilter::All) => {
            fail!("one work-item is in focus at a time; 'cl items' and 'cl print' show them all")
        }
        Some(to)
            if to != ItemFilter::Item(from.item) || group.selected != Some(group.record.running as usize) =>
        {
            match to.outside(&group.launch.range) {
                Some(why) => fail!("{why}"),
                None => travel(context, &group, SteppingMessage::Move { from, to }, arguments.wants_json),
            }
        }
        _ => Answer::of(Focus::of(&group)?),
    }
}

fn back(context: &Context, arguments: &mut Arguments) -> Result<Answer> {
    let word = arguments.next().unwrap_or("1");
    let lines = parse_count(word).filter(|lines| *lines > 0);
    let lines = lines.ok_or_else(|| error!("'{word}' is not a number of lines, of 1 or more"))?;
    arguments.finish()?;
    let group = Group::shown(context)?;
    travel(context, &group, SteppingMessage::Back { from: group.standpoint()?, lines }, arguments.wants_json)
}

/// Lets the process run to where the message sends it.
fn travel(context: &Context, group: &Group, message: SteppingMessage, quietly: bool) -> Result<Answer> {
    if group.process.state != crate::State::Live {
        fail!("this needs a running program, and a core file has none");
    }
    context.prepare_rerun(group)?;
    context.post(message, group.record.handled)?;
    context.debugger.ask("travel", &[quietly.into()])?;
    let note = context.remembered().kernels.move_note.take();
    Answer::of(Focus { note, is_shown: true, ..Focus::of(&Group::shown(context)?)? })
}

impl fmt::Display for Focus {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let WorkItem { place, function, location, .. } = &self.item;
        match &self.note {
            Some(note) => out.write_str(note),
            None if self.is_shown => Ok(()),
            None => write!(out, "In {place}: {function} at {}", short_location(location)),
        }
    }
}

#[derive(Serialize)]
struct Standing {
    focus: Id,
    items: Vec<WorkItem>,
}

fn items(context: &Context, arguments: &mut Arguments) -> Result<Answer> {
    arguments.finish()?;
    let group = Group::shown(context)?;
    let lines = group.lines()?;
    let items = group.items.iter().map(|item| group.describe(item, &lines)).collect::<Result<_>>()?;
    Answer::of(Standing { focus: group.focus().id, items })
}

impl fmt::Display for Standing {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = &self.items[0].place;
        writeln!(out, "{} in {}:", counted(self.items.len() as u64, "work-item"), place.group())?;
        let is_focus = |item: &WorkItem| item.place.global_id == self.focus;
        let alike = |a: &WorkItem, b: &WorkItem| {
            (a.state, &a.location) == (b.state, &b.location) && !is_focus(a) && !is_focus(b)
        };
        let mut table = Table::with_header(&["", "Work-items", "State", "Line"]);
        for run in self.items.chunk_by(alike) {
            let (first, last) = (&run[0], &run[run.len() - 1]);
            table.row([
                if is_focus(first) { "*" } else { "" }.into(),
                span_text(first.place.global_id, last.place.global_id, place.dimensions),
                first.state.to_string(),
                format!("{} at {}", first.function, short_location(&first.location)),
            ]);
        }
        table.fmt(out)
    }
}
