//! `cl stats`: the range, mean and histogram of an object's numbers.

use std::fmt;

use clgdb_model::parts::{Part, parts};
use clgdb_model::types::Scalar;
use clgdb_protocol::contents::{FieldSummary, Stats, Summary};

use super::Command;
use crate::answer::write_notes;
use crate::arguments::Arguments;
use crate::contents::{View, complete_view};
use crate::statistics::{Statistics, statistics_of};
use crate::table::Table;
use crate::{Answer, Context, Result};

pub const STATS: Command = Command {
    name: "stats",
    usage: "cl stats OBJECT [as TYPE] [FROM..TO]",
    summary: "Show the range, mean and histogram of an object's contents",
    help: "\
The lanes of a vector count together, and each field of a struct by itself. NaNs and infinities are
counted, and left out of the other figures.",
    run,
    complete: complete_view,
};

const LONGEST_BAR: u64 = 40;

/// The numbers of one field in every element.
struct Column {
    field: String,
    scalar: Scalar,
    offsets: Vec<usize>,
    statistics: Box<dyn Statistics>,
}

impl Column {
    fn all(parts: Vec<Part>) -> Vec<Column> {
        let mut columns: Vec<Column> = Vec::new();
        for Part { field, offset, scalar, .. } in parts {
            match columns.iter_mut().find(|column| column.field == field && column.scalar == scalar) {
                Some(column) => column.offsets.push(offset),
                None => columns.push(Column {
                    field,
                    scalar,
                    offsets: vec![offset],
                    statistics: statistics_of(scalar),
                }),
            }
        }
        columns
    }

    fn add(&mut self, piece: &[u8], stride: usize) {
        let size = self.scalar.size() as usize;
        if self.offsets.len() * size == stride {
            return self.statistics.add(piece);
        }
        let mut gathered = Vec::with_capacity(piece.len() / stride * self.offsets.len() * size);
        for element in piece.chunks_exact(stride) {
            self.offsets.iter().for_each(|offset| gathered.extend_from_slice(&element[*offset..][..size]));
        }
        self.statistics.add(&gathered);
    }
}

fn run(context: &Context, arguments: &mut Arguments) -> Result<Answer> {
    let process = context.process()?;
    let view = View::parse(context, &process, arguments)?;
    arguments.finish()?;
    let (opened, stride) = (view.open()?, view.element.size() as usize);
    let mut columns = Column::all(parts(&view.element));
    let mut unfinished: Vec<_> = columns.iter_mut().collect();
    while !unfinished.is_empty() {
        opened.each_piece(|_, piece| unfinished.iter_mut().for_each(|column| column.add(piece, stride)))?;
        unfinished.retain_mut(|column| column.statistics.end_pass());
    }
    let is_integer = columns.iter().all(|column| !column.scalar.is_float());
    let summary = |column: Column| FieldSummary { field: column.field, summary: column.statistics.summary() };
    let mut fields: Vec<_> = columns.into_iter().map(summary).collect();
    let whole = fields.pop_if(|only| only.field.is_empty()).map(|only| only.summary);
    let (type_name, elements) = (view.element.to_string(), view.length());
    let stats = Stats { object: view.source.name, type_name, elements, whole, fields, notes: view.notes };
    Answer::of(stats, move |stats, out| show(stats, is_integer, out))
}

/// Six significant digits.
fn rounded(value: f64) -> String {
    crate::values::Number::Double(format!("{value:.5e}").parse().unwrap_or(value)).to_string()
}

fn figures(summary: &Summary) -> [(&'static str, String); 7] {
    let or_none = |figure: Option<String>| figure.unwrap_or("-".into());
    [
        ("min", or_none(summary.min.map(|min| min.to_string()))),
        ("max", or_none(summary.max.map(|max| max.to_string()))),
        ("mean", or_none(summary.mean.map(rounded))),
        ("deviation", or_none(summary.deviation.map(rounded))),
        ("zeros", summary.zeros.to_string()),
        ("nan", summary.nan.to_string()),
        ("inf", summary.inf.to_string()),
    ]
}

fn write_histogram(out: &mut fmt::Formatter<'_>, summary: &Summary, is_integer: bool) -> fmt::Result {
    let tallest = summary.histogram.iter().map(|bin| bin.count).max().unwrap_or(0).max(1);
    let mut table = Table::default();
    for bin in summary.histogram.iter().filter(|_| summary.histogram.len() > 1) {
        let edge = |edge: f64| if is_integer { format!("{edge:.0}") } else { rounded(edge) };
        let span = if bin.from == bin.to {
            edge(bin.from)
        } else {
            format!("{} to {}", edge(bin.from), edge(bin.to))
        };
        let bar = "#".repeat((bin.count * LONGEST_BAR).div_ceil(tallest) as usize);
        table.row([format!("  {span}"), bin.count.to_string(), bar]);
    }
    write!(out, "{table}")
}

fn show(stats: &Stats, is_integer: bool, out: &mut fmt::Formatter) -> fmt::Result {
    writeln!(out, "{}: {} x {}", stats.object, stats.elements, stats.type_name)?;
    if let Some(whole) = &stats.whole {
        let shown = figures(whole).map(|(name, figure)| format!("{name} {figure}"));
        writeln!(out, "  {}", shown[..if is_integer { 5 } else { 7 }].join(", "))?;
        write_histogram(out, whole, is_integer)?;
    }
    let mut table = Table::default();
    for (row, FieldSummary { field, summary }) in stats.fields.iter().enumerate() {
        let figures = figures(summary);
        if row == 0 {
            table.row(["  field"].into_iter().chain(figures.iter().map(|(name, _)| *name)).map(String::from));
        }
        table.row([format!("  {field}")].into_iter().chain(figures.map(|(_, figure)| figure)));
    }
    write!(out, "{table}")?;
    write_notes(out, &stats.notes)
}
