//! `cl read`: an object's elements.

use std::fmt;

use serde::{Serialize, Serializer};

use super::Command;
use crate::arguments::Arguments;
use crate::contents::{Contents, View, complete_view};
use crate::{Answer, Context, Result};

pub const READ: Command = Command {
    name: "read",
    usage: "cl read OBJECT [as TYPE] [FROM..TO] [shape WxH]",
    summary: "Show the contents of a buffer, an image or an array",
    help: "\
TYPE is by default that of the kernel parameter that the buffer was last given as. It may be any type
of OpenCL C, or a struct of the kernel or of the program. FROM..TO counts elements and leaves TO out.
An image shows its channels as a kernel reads them; 'as TYPE' shows them as they are stored.

Examples:
  cl read out 1000..1016
  cl read blur.dst shape 8x8
  cl read buffer#3 as float4",
    run,
    complete: complete_view,
};

/// How many elements are shown when the user gives no range, and the most when they do.
const USUAL_COUNT: u64 = 128;
const MOST: u64 = 1 << 20;
/// The largest side of a grid that is shown whole, and the side of the corner that is shown of others.
const WHOLE_SIDE: u64 = 64;
const CORNER_SIDE: u64 = 16;
const LINE_WIDTH: usize = 100;

#[derive(Serialize)]
struct Read {
    object: String,
    #[serde(rename = "type")]
    type_name: String,
    /// Of the whole object.
    count: Option<u64>,
    from: u64,
    to: u64,
    shape: Vec<u64>,
    notes: Vec<String>,
    #[serde(rename = "values", serialize_with = "elements")]
    contents: Contents,
    /// What to type for the part that was left out.
    #[serde(skip)]
    more: Option<String>,
    #[serde(skip)]
    columns: u64,
}

fn elements<S: Serializer>(contents: &Contents, to: S) -> std::result::Result<S::Ok, S::Error> {
    to.collect_seq(contents.elements())
}

fn run(context: &Context, arguments: &mut Arguments) -> Result<Answer> {
    let process = context.process()?;
    let mut view = View::parse(context, &process, arguments)?;
    arguments.finish()?;
    if view.has_range && view.length() > MOST {
        fail!("that is more than {MOST} elements; 'cl save' writes any number to a file");
    }
    let (length, shape) = (view.length(), view.shape.clone());
    let mut columns = shape[shape.len() - 1];
    let mut more = None;
    if arguments.wants_json {
        view.shorten(MOST);
    } else if shape.len() == 1 && !view.has_range && length > USUAL_COUNT {
        view.shorten(USUAL_COUNT);
        more = Some(format!(
            "{} more; add a range, such as {USUAL_COUNT}..{}",
            length - USUAL_COUNT,
            length.min(2 * USUAL_COUNT)
        ));
    } else if shape.len() > 1 && columns.max(length / columns) > WHOLE_SIDE {
        view.shorten(columns * CORNER_SIDE);
        view.shape = shape;
        columns = columns.min(CORNER_SIDE);
        more = Some("This is the top left corner; add a range for other elements, or use 'cl save'".into());
    }
    let contents = view.load()?;
    let View { source, element, count, range, shape, notes, .. } = view;
    let (object, type_name) = (source.name, element.to_string());
    Answer::of(Read {
        object,
        type_name,
        count,
        from: range.start,
        to: range.end,
        shape,
        notes,
        contents,
        more,
        columns,
    })
}

pub fn write_notes(out: &mut fmt::Formatter<'_>, notes: &[String]) -> fmt::Result {
    notes.iter().try_for_each(|note| writeln!(out, "Note: {note}."))
}

impl fmt::Display for Read {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = self.count.map_or(String::new(), |count| format!("{count} x "));
        writeln!(out, "{}: {count}{}", self.object, self.type_name)?;
        let cells: Vec<String> = self.contents.elements().map(|element| element.to_string()).collect();
        let widest = cells.iter().map(String::len).max().unwrap_or(0);
        let (per_row, shown) = match self.shape[..] {
            [_, .., width] => (width as usize, self.columns as usize),
            _ => (1 << (LINE_WIDTH / (widest + 2)).clamp(1, 8).ilog2(), usize::MAX),
        };
        let (label_width, cell_width) =
            (self.to.to_string().len() + 2, if per_row == 1 { 0 } else { widest });
        for (first, row) in (self.from..).step_by(per_row).zip(cells.chunks(per_row)) {
            write!(out, "{:>label_width$}", format!("[{first}]"))?;
            row.iter().take(shown).try_for_each(|cell| write!(out, "  {cell:>cell_width$}"))?;
            writeln!(out)?;
        }
        self.more.iter().try_for_each(|more| writeln!(out, "{more}."))?;
        write_notes(out, &self.notes)
    }
}
