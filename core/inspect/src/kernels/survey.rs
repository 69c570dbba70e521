//! `cl print`: one expression across the work-group.

use std::fmt;

use clgdb_model::control::{Action, Reply};
use clgdb_model::finding::Location;
use clgdb_model::stepping::{GroupValues, Id, ItemValue};
use clgdb_model::types::Type;
use serde::Serialize;

use super::group::{Group, Identity, span_text};
use crate::arguments::Arguments;
use crate::commands::{Command, variable_names};
use crate::places::short_location;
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

#[derive(Serialize)]
struct Printed {
    expression: String,
    #[serde(rename = "type")]
    type_name: String,
    location: Location,
    focus: Identity,
    /// The group's extent on each axis.
    size: Id,
    /// In the order of their local ids.
    items: Vec<Cell>,
}

#[derive(Serialize)]
struct Cell {
    global_id: Id,
    /// Whether the work-item comes to the line.
    reached: bool,
    value: Option<serde_json::Value>,
    #[serde(skip)]
    text: String,
}

fn run(context: &Context, arguments: &mut Arguments) -> Result<Answer> {
    let expression = arguments.rest("EXPR")?.to_string();
    let group = Group::shown(context)?;
    let focus = group.describe_focus()?;
    context.prepare_rerun(&group)?;
    let action = Action::Survey { from: group.standpoint()?, expression: expression.clone() };
    let Reply::Survey(GroupValues { ty, values }) = group.process.request(action, TIMEOUT_MS)? else {
        fail!("the program gave no values")
    };
    let items = group.items.iter().zip(&values).map(|(item, sample)| cell(item.id, &ty, sample));
    let items = items.collect::<Result<Vec<_>>>()?;
    let (first, last) = (items[0].global_id, items[items.len() - 1].global_id);
    let size = std::array::from_fn(|axis| last[axis] - first[axis] + 1);
    let type_name = ty.to_string();
    Answer::of(Printed { expression, type_name, location: focus.location, focus: focus.place, size, items })
}

fn cell(global_id: Id, ty: &Type, sample: &ItemValue) -> Result<Cell> {
    let (value, text) = match sample {
        ItemValue::Value(bytes) => {
            let value = Typed { ty, bytes };
            // By way of text, so that a float keeps its own few digits.
            (Some(serde_json::from_str(&serde_json::to_string(&value)?)?), value.to_string())
        }
        ItemValue::Absent => (None, "-".into()),
        ItemValue::Invalid => (None, "?".into()),
    };
    Ok(Cell { global_id, reached: *sample != ItemValue::Absent, value, text })
}

impl Printed {
    fn list(&self) -> String {
        let mut table = Table::with_header(&["", "Work-items", "Value"]);
        for run in self.items.chunk_by(|a, b| a.text == b.text) {
            let has_focus = run.iter().any(|cell| cell.global_id == self.focus.global_id);
            let ids = span_text(run[0].global_id, run[run.len() - 1].global_id, self.focus.dimensions);
            table.row([if has_focus { "*" } else { "" }.into(), ids, run[0].text.clone()]);
        }
        table.to_string()
    }

    /// A row for each y, and a block for each z. Equal rows are folded.
    fn grid(&self) -> String {
        let [width, height, _] = self.size.map(|extent| extent as usize);
        let mut table = Table::default();
        for plane in self.items.chunks(width * height) {
            let corner = match self.focus.dimensions {
                3 => format!("z={}", plane[0].global_id[2]),
                _ => String::new(),
            };
            table.row(
                [corner]
                    .into_iter()
                    .chain(plane[..width].iter().map(|cell| format!("x={}", cell.global_id[0]))),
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
}

impl fmt::Display for Printed {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = short_location(&self.location);
        writeln!(out, "{} ({}) at {place}, in {}:", self.expression, self.type_name, self.focus.group())?;
        let differs = self.items.iter().any(|cell| cell.text != self.items[0].text);
        let grid = (differs && self.size[0] > 1 && self.size[1] > 1).then(|| self.grid());
        let fits = |grid: &String| grid.lines().all(|line| line.len() <= WIDEST_GRID);
        out.write_str(&grid.filter(fits).unwrap_or_else(|| self.list()))?;
        for (mark, meaning) in [
            ("-", "does not come to this line now"),
            ("?", "reads out of bounds, divides by zero, or writes"),
        ] {
            if self.items.iter().any(|cell| cell.text == mark) {
                writeln!(out, "{mark} {meaning}")?;
            }
        }
        Ok(())
    }
}
