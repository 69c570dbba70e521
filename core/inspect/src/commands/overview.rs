//! `cl overview`: a large object at a glance, as a grid in which each cell sums up a block of elements.

use std::fmt;

use clgdb_model::parts::{Part, parts};
use clgdb_model::text::joined;
use clgdb_model::types::Scalar;
use clgdb_protocol::contents::Overview;
use clgdb_protocol::request::DrawOverview;

use super::Command;
use crate::answer::write_notes;
use crate::arguments::{Arguments, parse_count};
use crate::contents::{View, complete_view};
use crate::values::Number;
use crate::{Answer, Context, Error, Result};

pub const OVERVIEW: Command = Command {
    name: "overview",
    usage: "cl overview OBJECT [as TYPE] [FROM..TO] [shape WxH] [in WxH] [row N] [lane N]",
    summary: "Draw a coarse map of an object's contents",
    help: "\
The map has at most WxH cells (default 64x16), each shaded by the mean of a block of elements. ! marks
a block with a NaN or an infinity. 'row N' or a shape lays the elements out as a matrix; without either
the blocks follow one another like the words on a page. 'lane N' takes only the Nth number of each
vector or struct, counted from 0.",
    run,
    complete: complete_view,
};

const MOST_CELLS: u64 = 1 << 20;
const SHADES: &[u8] = b".:-=+*#%@";

#[derive(Clone, Copy)]
struct Cell {
    min: f64,
    max: f64,
    sum: f64,
    finite: u64,
    nonfinite: u64,
}

impl Cell {
    const EMPTY: Cell =
        Cell { min: f64::INFINITY, max: f64::NEG_INFINITY, sum: 0.0, finite: 0, nonfinite: 0 };

    fn add(&mut self, elements: &[u8], stride: usize, part: &Part) {
        let numbers = elements.chunks_exact(stride).map(|element| &element[part.offset..]);
        // The usual type gets a loop of its own, without the choice of type in it.
        match part.scalar {
            Scalar::Float => self.add_all(numbers.map(|bytes| Number::read(Scalar::Float, bytes))),
            scalar => self.add_all(numbers.map(|bytes| Number::read(scalar, bytes))),
        }
    }

    fn add_all(&mut self, numbers: impl Iterator<Item = Number>) {
        *self = numbers.map(Number::to_f64).fold(*self, |cell, value| match value.is_finite() {
            false => Cell { nonfinite: cell.nonfinite + 1, ..cell },
            true => Cell {
                min: if value < cell.min { value } else { cell.min },
                max: if value > cell.max { value } else { cell.max },
                sum: cell.sum + value,
                finite: cell.finite + 1,
                ..cell
            },
        });
    }
}

#[derive(Debug, PartialEq)]
struct Layout {
    row_length: u64,
    block: [u64; 2],
    grid: [u64; 2],
}

impl Layout {
    fn new(length: u64, row_length: Option<u64>, [width, height]: [u64; 2]) -> Layout {
        let length = length.max(1);
        let like_a_page = || (length.div_ceil(width * height) * width).min(length);
        let row_length = row_length.unwrap_or_else(like_a_page);
        let rows = length.div_ceil(row_length);
        let block = [row_length.div_ceil(width), rows.div_ceil(height)];
        Layout { row_length, block, grid: [row_length.div_ceil(block[0]), rows.div_ceil(block[1])] }
    }

    /// The cell of an element, and how many elements from there on share it.
    fn run_at(&self, index: u64) -> (usize, u64) {
        let (x, y) = (index % self.row_length, index / self.row_length);
        let cell = y / self.block[1] * self.grid[0] + x / self.block[0];
        (cell as usize, (self.block[0] - x % self.block[0]).min(self.row_length - x))
    }
}

fn bad_grid(text: &str) -> Error {
    error!("'{text}' is not a grid of 1 to {MOST_CELLS} cells, such as 64x16")
}

fn parse_grid(word: &str) -> Result<[u64; 2]> {
    let sides = word.split_once(['x', 'X']).and_then(|(x, y)| Some([parse_count(x)?, parse_count(y)?]));
    sides.ok_or_else(|| bad_grid(word))
}

fn run(context: &Context, arguments: &mut Arguments) -> Result<Answer> {
    let process = context.process()?;
    let view = View::parse(context, &process, arguments)?;
    let (mut grid, mut row_length, mut lane) = ([64, 16], None, None);
    loop {
        if arguments.keyword("in") {
            grid = parse_grid(arguments.required("WxH")?)?;
        } else if arguments.keyword("row") {
            row_length = Some(context.count(arguments.required("N")?)?);
        } else if arguments.keyword("lane") {
            lane = Some(context.count(arguments.required("N")?)?);
        } else {
            arguments.finish()?;
            return Answer::of(draw(view, grid, row_length, lane)?, show);
        }
    }
}

pub fn serve(context: &Context, request: DrawOverview) -> Result<Overview> {
    let DrawOverview { selection, grid, row_length, lane } = request;
    draw(View::select(&context.process()?, selection)?, grid, row_length, lane)
}

fn draw(view: View, grid: [u64; 2], row_length: Option<u64>, lane: Option<u64>) -> Result<Overview> {
    if !(1..=MOST_CELLS).contains(&grid[0].saturating_mul(grid[1])) {
        return Err(bad_grid(&joined(grid, "x")));
    }
    if row_length == Some(0) {
        fail!("a row cannot be empty");
    }
    let mut chosen = parts(&view.element);
    if let Some(lane) = lane {
        let part = chosen.into_iter().nth(lane as usize);
        chosen = vec![part.ok_or_else(|| error!("{} has no lane {lane}", view.element))?];
    }
    let of_shape = view.shape.last().copied().filter(|_| view.shape.len() > 1);
    let layout = Layout::new(view.length(), row_length.or(of_shape), grid);
    let Layout { row_length, block, grid: [width, height] } = layout;
    let (mut cells, stride) = (vec![Cell::EMPTY; (width * height) as usize], view.element.size() as usize);
    view.open()?.each_piece(|first, mut piece| {
        let mut index = first - view.range.start;
        while !piece.is_empty() {
            let (cell, count) = layout.run_at(index);
            let count = (count as usize).min(piece.len() / stride);
            chosen.iter().for_each(|part| cells[cell].add(&piece[..count * stride], stride, part));
            (index, piece) = (index + count as u64, &piece[count * stride..]);
        }
    })?;
    let each =
        |figure: fn(&Cell) -> f64| cells.iter().map(|it| (it.finite > 0).then(|| figure(it))).collect();
    Ok(Overview {
        type_name: view.element.to_string(),
        object: view.source.name,
        width,
        height,
        block,
        row_length,
        min: each(|cell| cell.min),
        max: each(|cell| cell.max),
        mean: each(|cell| cell.sum / cell.finite as f64),
        nonfinite: cells.iter().map(|cell| cell.nonfinite).collect(),
        notes: view.notes,
    })
}

fn show(overview: &Overview, out: &mut fmt::Formatter) -> fmt::Result {
    let Overview { object, type_name, block: [across, down], row_length, .. } = overview;
    let means = overview.mean.iter().flatten().copied();
    let (low, high) = (means.clone().fold(f64::NAN, f64::min), means.fold(f64::NAN, f64::max));
    writeln!(out, "{object}: {type_name} in rows of {row_length}, {across} x {down} to a cell")?;
    let shade = |(mean, nonfinite): (&Option<f64>, &u64)| match mean {
        _ if *nonfinite > 0 => '!',
        Some(mean) => SHADES[((mean - low) / (high - low) * (SHADES.len() - 1) as f64) as usize] as char,
        None => ' ',
    };
    let shades: Vec<char> = overview.mean.iter().zip(&overview.nonfinite).map(shade).collect();
    for row in shades.chunks(overview.width as usize) {
        writeln!(out, "  {}", String::from_iter(row).trim_end())?;
    }
    let [low, high] = [low, high].map(|mean| Number::Float(mean as f32));
    writeln!(out, "Means go from {low} (.) to {high} (@).")?;
    write_notes(out, &overview.notes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_element_has_a_cell_within_the_grid_asked_for() {
        for (length, row_length) in
            (1..200).flat_map(|length| [None, Some(1), Some(7), Some(500)].map(|row| (length, row)))
        {
            let layout = Layout::new(length, row_length, [4, 3]);
            let [width, height] = layout.grid;
            assert!(width <= 4 && height <= 3, "{layout:?}");
            for index in 0..length {
                let (cell, count) = layout.run_at(index);
                assert!(cell < (width * height) as usize && layout.run_at(index + count - 1).0 == cell);
            }
        }
    }
}
