//! `cl read`: an object's elements.

use std::fmt;
use std::ops::Range;

use serde::{Serialize, Serializer};

use super::Command;
use crate::arguments::Arguments;
use crate::contents::{Contents, View, complete_view};
use crate::{Answer, Context, Result};

pub const READ: Command = Command {
    name: "read",
    usage: "cl read OBJECT [as TYPE] [FROM..TO] [shape WxH] [row N [columns FROM..TO]]",
    summary: "Show the contents of a buffer, an image or an array",
    help: "\
TYPE is by default that of the kernel parameter that the buffer was last given as. It may be any type
of OpenCL C, or a struct of the kernel or of the program. FROM..TO counts elements and leaves TO out.
An image shows its channels as a kernel reads them; 'as TYPE' shows them as they are stored.
'row N' lays the elements out in rows of N, and 'columns' keeps only a part of each.

Examples:
  cl read out 1000..1016
  cl read blur.dst shape 8x8
  cl read buffer#3 as float4
  cl read matrix 0..8000 row 1000 columns 500..508",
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
    #[serde(skip)]
    window: Option<Window>,
}

/// Some columns of a matrix, which the device hands over in one piece.
struct Window {
    row_length: u64,
    columns: Range<u64>,
}

impl Window {
    fn take(context: &Context, arguments: &mut Arguments) -> Result<Option<Window>> {
        if !arguments.keyword("row") {
            return Ok(None);
        }
        let row_length = context.count(arguments.required("N")?)?;
        let mut columns = 0..row_length;
        if arguments.keyword("columns") {
            let span = arguments.span(|end| context.count(end))?;
            let span = span.ok_or_else(|| error!("'columns' needs a range, such as 0..8"))?;
            columns = span.from..span.to.unwrap_or(row_length);
        }
        if columns.is_empty() || columns.end > row_length {
            fail!("a row of {row_length} has no columns {columns:?}");
        }
        Ok(Some(Window { row_length, columns }))
    }

    fn load(&self, view: &View) -> Result<Contents> {
        let shape = vec![view.length().div_ceil(self.row_length), self.columns.end - self.columns.start];
        if shape[0].saturating_mul(shape[1]).min(view.length()) > MOST {
            fail!("that is more than {MOST} elements; 'cl save' writes any number to a file");
        }
        let (size, mut bytes) = (view.element.size() as usize, Vec::new());
        view.open()?.each_piece(|first, piece| {
            for (index, element) in (first - view.range.start..).zip(piece.chunks_exact(size)) {
                if self.columns.contains(&(index % self.row_length)) {
                    bytes.extend_from_slice(element);
                }
            }
        })?;
        Ok(Contents { element: view.element.clone(), shape, notes: Vec::new(), bytes })
    }
}

fn elements<S: Serializer>(contents: &Contents, to: S) -> std::result::Result<S::Ok, S::Error> {
    to.collect_seq(contents.elements())
}

fn run(context: &Context, arguments: &mut Arguments) -> Result<Answer> {
    let process = context.process()?;
    let mut view = View::parse(context, &process, arguments)?;
    let window = Window::take(context, arguments)?;
    arguments.finish()?;
    if window.is_none() && view.has_range && view.length() > MOST {
        fail!("that is more than {MOST} elements; 'cl save' writes any number to a file");
    }
    let (length, shape) = (view.length(), view.shape.clone());
    let mut columns = shape[shape.len() - 1];
    let mut more = None;
    if window.is_some() {
        columns = u64::MAX;
    } else if arguments.wants_json {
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
    let contents = window.as_ref().map_or_else(|| view.load(), |window| window.load(&view))?;
    let (View { source, element, count, range, notes, .. }, shape) = (view, contents.shape.clone());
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
        window,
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
        let (skipped, step) =
            self.window.as_ref().map_or((0, per_row), |it| (it.columns.start, it.row_length as usize));
        for (first, row) in (self.from + skipped..).step_by(step).zip(cells.chunks(per_row)) {
            write!(out, "{:>label_width$}", format!("[{first}]"))?;
            row.iter().take(shown).try_for_each(|cell| write!(out, "  {cell:>cell_width$}"))?;
            writeln!(out)?;
        }
        self.more.iter().try_for_each(|more| writeln!(out, "{more}."))?;
        write_notes(out, &self.notes)
    }
}
