//! `cl changes`: the elements that have changed since an earlier stop.

use std::collections::HashSet;
use std::fmt;
use std::ops::Range;

use clgdb_model::parts::parts;
use clgdb_model::text::{byte_size, counted};
use clgdb_model::types::Type;
use clgdb_protocol::contents::{ChangedElement, Changes};
use clgdb_protocol::request::{ListChanges, Rows};

use super::Command;
use crate::answer::write_notes;
use crate::arguments::Arguments;
use crate::contents::{View, complete_view};
use crate::snapshots::{History, LARGEST_OBJECT, Snapshot};
use crate::table::Table;
use crate::values::Typed;
use crate::{Answer, Context, Result};

pub const CHANGES: Command = Command {
    name: "changes",
    usage: "cl changes OBJECT [as TYPE] [FROM..TO]",
    summary: "List the elements that have changed since an earlier stop",
    help: "\
The first use keeps a copy of the whole object, of at most 256 MiB. At each later stop, the object is
compared with what it held at the last stop at which this command was used on it. Padding is ignored.
OBJECT@N+ is compared with what it held before that launch.

Example:
  cl changes out",
    run,
    complete: complete_view,
};

/// How many changes the text and the data list. All are counted.
const SHOWN: usize = 20;
const LISTED: u64 = 1 << 16;
/// Most of an object is often unchanged, and so many elements are compared at once.
const STRETCH: usize = 256;

fn run(context: &Context, arguments: &mut Arguments) -> Result<Answer> {
    let process = context.process()?;
    let view = View::parse(context, &process, arguments)?;
    arguments.finish()?;
    let (mut listed, mut table) = (Vec::new(), Table::with_header(&["", "Before", "Now"]));
    let found = compare(context, view, |index, before, after| {
        if listed.len() < SHOWN {
            table.row([format!("  [{index}]"), before.to_string(), after.to_string()]);
        }
        if (listed.len() as u64) < LISTED {
            listed.push(ChangedElement { index, before: before.into(), after: after.into() });
        }
    })?;
    Answer::of(Changes { changes: listed, ..found }, move |found, out| show(found, &table, out))
}

pub fn serve(
    context: &Context,
    ListChanges { selection, rows, block, most }: ListChanges,
) -> Result<Changes> {
    if rows.is_some_and(|rows| rows.length == 0) || block.is_some_and(|block| block.contains(&0)) {
        fail!("a row or a block cannot be empty");
    }
    let process = context.process()?;
    let view = View::select(&process, selection)?;
    let (first, mut listed, mut blocks) = (view.range.start, Vec::new(), HashSet::new());
    let mut is_wanted = |index: u64| {
        let Some(Rows { length, columns }) = rows else { return true };
        let (x, y) = ((index - first) % length, (index - first) / length);
        (columns.from..columns.to.unwrap_or(length)).contains(&x)
            && block.is_none_or(|[across, down]| blocks.insert((x / across, y / down)))
    };
    let found = compare(context, view, |index, before, after| {
        if (listed.len() as u64) < most.min(LISTED) && is_wanted(index) {
            listed.push(ChangedElement { index, before: before.into(), after: after.into() });
        }
    })?;
    Ok(Changes { changes: listed, ..found })
}

/// Gives `on_change` each index with its earlier and its present value. The reply lists none of them.
fn compare(
    context: &Context,
    mut view: View,
    mut on_change: impl FnMut(u64, Typed, Typed),
) -> Result<Changes> {
    let (object, ty, range) = (view.source.name.clone(), view.element.clone(), view.range.clone());
    let count = view.count.ok_or_else(|| error!("clgdb cannot tell how long '{object}' is"))?;
    if count * ty.size() > LARGEST_OBJECT {
        fail!("{object} is over {}, and too large to keep a copy of", byte_size(LARGEST_OBJECT));
    }
    let history = match object.strip_suffix('+').filter(|_| view.source.past.is_some()) {
        Some(before) => around_launch(&mut view, before, count)?,
        None => renewed_history(context, &mut view, count)?,
    };
    let mut found =
        Changes { object, stops_ago: None, compared: 0, total: 0, changes: Vec::new(), notes: view.notes };
    if let Some(earlier) = &history.earlier {
        (found.stops_ago, found.compared) =
            (Some(history.latest.stop - earlier.stop), range.end - range.start);
        each_change(&ty, range, [&earlier.bytes, &history.latest.bytes], |index, before, after| {
            found.total += 1;
            on_change(index, before, after);
        });
    }
    if !history.key.is_empty() {
        context.remembered().snapshots.keep(history);
    }
    Ok(found)
}

/// `OBJECT@N+` is compared with `OBJECT@N`, and no copy of it is kept.
fn around_launch(view: &mut View, before: &str, count: u64) -> Result<History> {
    (view.range, view.has_range) = (0..count, false);
    let snapshot = |view: &View| view.load().map(|contents| Snapshot { stop: 0, bytes: contents.bytes });
    Ok(History {
        key: String::new(),
        earlier: Some(snapshot(&view.counterpart(before)?)?),
        latest: snapshot(view)?,
    })
}

/// Reads the whole object at a new stop. At the same stop it reads the view again, which the user may have changed.
fn renewed_history(context: &Context, view: &mut View, count: u64) -> Result<History> {
    let key = format!("{} as {count} x {} {}", view.source.name, view.element, view.pixels.is_some());
    let (stop, known) = {
        let snapshots = &mut context.remembered().snapshots;
        (snapshots.stop, snapshots.take(&key))
    };
    match known {
        Some(mut history) if history.latest.stop == stop => {
            let size = view.element.size() as usize;
            view.open()?.each_piece(|first, piece| {
                history.latest.bytes[first as usize * size..][..piece.len()].copy_from_slice(piece);
            })?;
            Ok(history)
        }
        known => {
            let earlier = known.map(|history| history.latest);
            view.range = 0..count;
            Ok(History { key, earlier, latest: Snapshot { stop, bytes: view.load()?.bytes } })
        }
    }
}

fn each_change(
    ty: &Type,
    range: Range<u64>,
    sides: [&[u8]; 2],
    mut on_change: impl FnMut(u64, Typed, Typed),
) {
    let size = ty.size() as usize;
    let numbers: Vec<_> =
        parts(ty).iter().map(|it| it.offset..it.offset + it.scalar.size() as usize).collect();
    let [earlier, now] = sides.map(|bytes| &bytes[range.start as usize * size..range.end as usize * size]);
    let stretches = earlier.chunks(STRETCH * size).zip(now.chunks(STRETCH * size));
    for (first, (earlier, now)) in range.step_by(STRETCH).zip(stretches).filter(|(_, (a, b))| a != b) {
        for (index, (before, after)) in (first..).zip(earlier.chunks(size).zip(now.chunks(size))) {
            if numbers.iter().any(|bytes| before[bytes.clone()] != after[bytes.clone()]) {
                on_change(index, Typed { ty, bytes: before }, Typed { ty, bytes: after });
            }
        }
    }
}

fn show(found: &Changes, table: &Table, out: &mut fmt::Formatter) -> fmt::Result {
    let Changes { object, stops_ago, compared, total, notes, .. } = found;
    match stops_ago {
        None => {
            writeln!(out, "{object} was not compared: it has no earlier copy. It has one for later stops.")?
        }
        Some(0) => writeln!(out, "{object}: the launch changed {total} of {compared} elements")?,
        Some(stops) => writeln!(
            out,
            "{object}: {total} of {compared} elements changed since {} ago",
            counted(*stops, "stop")
        )?,
    }
    if *total > 0 {
        write!(out, "{table}")?;
    }
    if *total > SHOWN as u64 {
        writeln!(out, "  and {} more", total - SHOWN as u64)?;
    }
    write_notes(out, notes)
}
