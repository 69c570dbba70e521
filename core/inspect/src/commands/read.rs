//! `cl read`: an object's elements.

use std::fmt;
use std::ops::Range;

use clgdb_protocol::contents::Elements;
use clgdb_protocol::request::{IndexRange, ReadElements, Rows};
use clgdb_protocol::value::Value;

use super::Command;
use crate::answer::write_notes;
use crate::arguments::Arguments;
use crate::contents::{View, complete_view};
use crate::values::Contents;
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
  cl read image#1[3,2]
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

/// Some columns of a matrix, which the device hands over in one piece.
struct Window {
    row_length: u64,
    columns: Range<u64>,
}

impl Window {
    fn new(Rows { length: row_length, columns }: Rows) -> Result<Window> {
        let columns = columns.from..columns.to.unwrap_or(row_length);
        if columns.is_empty() || columns.end > row_length {
            fail!("a row of {row_length} has no columns {columns:?}");
        }
        Ok(Window { row_length, columns })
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

/// The elements, with what the text needs beyond the reply.
struct Page {
    contents: Contents,
    /// The columns to show of each row.
    columns: u64,
    window: Option<Window>,
    /// What to type for the part that was left out.
    more: Option<String>,
}

fn parse_rows(context: &Context, arguments: &mut Arguments) -> Result<Rows> {
    let length = context.count(arguments.required("N")?)?;
    if !arguments.keyword("columns") {
        return Ok(Rows { length, columns: IndexRange::default() });
    }
    let columns = arguments.range(|end| context.count(end))?;
    Ok(Rows { length, columns: columns.ok_or_else(|| error!("'columns' needs a range, such as 0..8"))? })
}

fn run(context: &Context, arguments: &mut Arguments) -> Result<Answer> {
    let process = context.process()?;
    let mut view = View::parse(context, &process, arguments)?;
    let rows = arguments.keyword("row").then(|| parse_rows(context, arguments)).transpose()?;
    arguments.finish()?;
    let page = load_page(&mut view, rows, arguments.wants_json)?;
    Answer::of(reply(view, &page.contents), move |elements, out| show(elements, &page, out))
}

pub fn serve(context: &Context, ReadElements { selection, rows }: ReadElements) -> Result<Elements> {
    let process = context.process()?;
    let mut view = View::select(&process, selection)?;
    let page = load_page(&mut view, rows, false)?;
    Ok(reply(view, &page.contents))
}

/// Unless `wants_all`, a large view with no range is shortened to what fits a screen.
fn load_page(view: &mut View, rows: Option<Rows>, wants_all: bool) -> Result<Page> {
    let window = rows.map(Window::new).transpose()?;
    if window.is_none() && view.has_range && view.length() > MOST {
        fail!("that is more than {MOST} elements; 'cl save' writes any number to a file");
    }
    let (length, shape) = (view.length(), view.shape.clone());
    let mut columns = shape[shape.len() - 1];
    let mut more = None;
    if window.is_some() {
        columns = u64::MAX;
    } else if wants_all {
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
    let contents = window.as_ref().map_or_else(|| view.load(), |window| window.load(view))?;
    Ok(Page { contents, columns, window, more })
}

fn reply(view: View, contents: &Contents) -> Elements {
    Elements {
        object: view.source.name,
        type_name: view.element.to_string(),
        count: view.count,
        from: view.range.start,
        to: view.range.end,
        shape: contents.shape.clone(),
        notes: view.notes,
        values: contents.elements().map(Value::from).collect(),
    }
}

fn show(elements: &Elements, page: &Page, out: &mut fmt::Formatter) -> fmt::Result {
    let count = elements.count.map_or(String::new(), |count| format!("{count} x "));
    writeln!(out, "{}: {count}{}", elements.object, elements.type_name)?;
    let cells: Vec<String> = page.contents.elements().map(|element| element.to_string()).collect();
    let widest = cells.iter().map(String::len).max().unwrap_or(0);
    let (per_row, shown) = match elements.shape[..] {
        [_, .., width] => (width as usize, page.columns as usize),
        _ => (1 << (LINE_WIDTH / (widest + 2)).clamp(1, 8).ilog2(), usize::MAX),
    };
    let (label_width, cell_width) =
        (elements.to.to_string().len() + 2, if per_row == 1 { 0 } else { widest });
    let (skipped, step) =
        page.window.as_ref().map_or((0, per_row), |it| (it.columns.start, it.row_length as usize));
    for (first, row) in (elements.from + skipped..).step_by(step).zip(cells.chunks(per_row)) {
        write!(out, "{:>label_width$}", format!("[{first}]"))?;
        row.iter().take(shown).try_for_each(|cell| write!(out, "  {cell:>cell_width$}"))?;
        writeln!(out)?;
    }
    page.more.iter().try_for_each(|more| writeln!(out, "{more}."))?;
    write_notes(out, &elements.notes)
}
