//! `cl print`: one expression across the work-group.

use std::fmt;

use clgdb_model::control::{Action, Reply};
use clgdb_model::stepping::{GroupValues, Id, ItemValue};
use clgdb_model::types::Type;
use clgdb_protocol::request::PrintAcrossGroup;
use clgdb_protocol::work_items::{Printed, PrintedItem};

use super::Command;
use crate::arguments::Arguments;
use crate::completion::variable_names;
use crate::kernels::group::{Group, span_text};
use crate::locations::short_location;
use crate::table::Table;
use crate::values::Typed;
use crate::{Answer, Context, Result};

const TIMEOUT_MS: u64 = 20_000;
/// A wider grid would wrap, and is shown as a list.
const WIDEST_GRID: usize = 200;

pub const PRINT: Command = Command {
    name: "print",
    usage: "cl print EXPR",
    summary: "Show one expression across the work-group",
    help: "\
EXPR is OpenCL C, with the program's macros, its functions and the built-ins. Each work-item gives the
value that EXPR has when it comes to the line in focus, and in a loop to the same turn. - marks one
that does not come there, and ? one in which EXPR reads out of bounds or writes. Nothing in the launch changes.

Examples:
  cl print sum
  cl print isnan(tile[get_local_id(0)])",
    run,
    complete: |context, _| variable_names(context),
};

/// A work-item's value as text.
struct Cell {
    global_id: Id,
    text: String,
}

fn run(context: &Context, arguments: &mut Arguments) -> Result<Answer> {
    let (printed, cells) = evaluate(context, arguments.rest("EXPR")?.into())?;
    Answer::of(printed, move |printed, out| show(printed, &cells, out))
}

pub fn serve(context: &Context, PrintAcrossGroup(expression): PrintAcrossGroup) -> Result<Printed> {
    Ok(evaluate(context, expression)?.0)
}

fn evaluate(context: &Context, expression: String) -> Result<(Printed, Vec<Cell>)> {
    let group = Group::shown(context)?;
    let focus = group.describe_focus()?;
    context.prepare_rerun(&group)?;
    let action = Action::Survey { from: group.position()?, expression: expression.clone() };
    let Reply::Survey(GroupValues { ty, values }) = group.process.request(action, TIMEOUT_MS)? else {
        fail!("the program gave no values")
    };
    let described = group.items.iter().zip(&values).map(|(item, value)| describe(item.id, &ty, value));
    let (items, cells): (Vec<_>, _) = described.unzip();
    let (first, last) = (items[0].global_id, items[items.len() - 1].global_id);
    let size = std::array::from_fn(|axis| last[axis] - first[axis] + 1);
    let type_name = ty.to_string();
    Ok((
        Printed { expression, type_name, location: focus.location, focus: focus.identity, size, items },
        cells,
    ))
}

fn describe(global_id: Id, ty: &Type, outcome: &ItemValue) -> (PrintedItem, Cell) {
    let (value, text) = match outcome {
        ItemValue::Value(bytes) => {
            let value = Typed { ty, bytes };
            (Some(value.into()), value.to_string())
        }
        ItemValue::Absent => (None, "-".into()),
        ItemValue::Invalid => (None, "?".into()),
    };
    (PrintedItem { global_id, reached: *outcome != ItemValue::Absent, value }, Cell { global_id, text })
}

fn show(printed: &Printed, cells: &[Cell], out: &mut fmt::Formatter) -> fmt::Result {
    let place = short_location(&printed.location);
    writeln!(
        out,
        "{} ({}) at {place}, in {}:",
        printed.expression,
        printed.type_name,
        printed.focus.group()
    )?;
    let differs = cells.iter().any(|cell| cell.text != cells[0].text);
    let grid = (differs && printed.size[0] > 1 && printed.size[1] > 1).then(|| grid(printed, cells));
    let fits = |grid: &String| grid.lines().all(|line| line.len() <= WIDEST_GRID);
    out.write_str(&grid.filter(fits).unwrap_or_else(|| list(printed, cells)))?;
    for (mark, meaning) in
        [("-", "does not come to this line now"), ("?", "reads out of bounds, divides by zero, or writes")]
    {
        if cells.iter().any(|cell| cell.text == mark) {
            writeln!(out, "{mark} {meaning}")?;
        }
    }
    Ok(())
}

fn list(printed: &Printed, cells: &[Cell]) -> String {
    let mut table = Table::with_header(&["", "Work-items", "Value"]);
    for run in cells.chunk_by(|a, b| a.text == b.text) {
        let has_focus = run.iter().any(|cell| cell.global_id == printed.focus.global_id);
        let ids = span_text(run[0].global_id, run[run.len() - 1].global_id, printed.focus.dimensions);
        table.row([if has_focus { "*" } else { "" }.into(), ids, run[0].text.clone()]);
    }
    table.to_string()
}

/// A row for each y, and a block for each z. Equal rows are folded.
fn grid(printed: &Printed, cells: &[Cell]) -> String {
    let [width, height, _] = printed.size.map(|extent| extent as usize);
    let mut table = Table::default();
    for plane in cells.chunks(width * height) {
        let corner = match printed.focus.dimensions {
            3 => format!("z={}", plane[0].global_id[2]),
            _ => String::new(),
        };
        table.row(
            [corner].into_iter().chain(plane[..width].iter().map(|cell| format!("x={}", cell.global_id[0]))),
        );
        let rows: Vec<&[Cell]> = plane.chunks(width).collect();
        for run in rows.chunk_by(|a, b| a.iter().zip(*b).all(|(a, b)| a.text == b.text)) {
            let [first, last] = [run[0], run[run.len() - 1]].map(|row| [row[0].global_id[1], 0, 0]);
            let label = format!("y={}", span_text(first, last, 1));
            table.row([label].into_iter().chain(run[0].iter().map(|cell| cell.text.clone())));
        }
    }
    table.to_string()
}
