//! `cl diff`: how an object's contents differ from a file's or another object's.

use std::fmt;

use clgdb_model::parts::parts;
use clgdb_protocol::contents::{Difference, Differences};

use super::Command;
use crate::answer::write_notes;
use crate::arguments::{Arguments, parse_path};
use crate::completion::{ANY_FILE, words};
use crate::contents::{View, complete_view};
use crate::formats::Format;
use crate::table::Table;
use crate::values::{Contents, Number};
use crate::{Answer, Context, Result};

pub const DIFF: Command = Command {
    name: "diff",
    usage: "cl diff OBJECT [as TYPE] [FROM..TO] [within TOLERANCE] FILE|OBJECT",
    summary: "Compare an object's contents with a file or with another object",
    help: "\
The file is in one of the formats of 'cl save', and its numbers are first rounded to the object's type.
TOLERANCE is the difference that floats may have, relative to the larger one or to 1. NaN equals NaN,
and padding is ignored.

Examples:
  cl diff out expected.npy
  cl diff out within 1e-5 (reference.data())",
    run,
    complete: |context, typed| match typed {
        [] | [.., "as"] => complete_view(context, typed),
        _ => [words(&["as", "within", ANY_FILE]), complete_view(context, &[])].concat(),
    },
};

/// How many differences the text and the data list. All are counted.
const SHOWN: usize = 20;
const LISTED: usize = 10_000;

fn run(context: &Context, arguments: &mut Arguments) -> Result<Answer> {
    let process = context.process()?;
    let mut view = View::parse(context, &process, arguments)?;
    let tolerance = match arguments.keyword("within") {
        true => arguments.required("TOLERANCE")?.parse::<Number>()?.to_f64(),
        false => 0.0,
    };
    let text = arguments.rest("FILE or OBJECT")?;
    let file = parse_path(text);
    let (ours, theirs, other) = match Format::of(&file) {
        Some(format) => {
            view.adapt_to(format);
            let (ours, theirs) = format.load_beside(view.load()?, view.pixels, &file)?;
            (ours, theirs, file.display().to_string())
        }
        None if file.is_file() && process.resolve(text).is_err() => {
            fail!("'{text}' must end in {}", Format::ENDINGS)
        }
        None => {
            let other = view.counterpart(text)?;
            (view.load()?, other.load()?, other.source.name)
        }
    };
    let (object, lengths) = (view.source.name, [&ours, &theirs].map(|side| side.elements().len()));
    if ours.element != theirs.element || lengths[0] != lengths[1] {
        let [here, there] =
            [&ours, &theirs].map(|side| format!("{} x {}", side.elements().len(), side.element));
        fail!("{object} has {here}, and {other} has {there}");
    }
    let notes = [&ours.notes[..], &theirs.notes].concat();
    let mut found = Differences { object, other, compared: lengths[0] as u64, notes, ..Default::default() };
    compare(&mut found, view.range.start, &ours, &theirs, tolerance);
    Answer::of(found, show)
}

/// Infinite if only one of them is NaN.
fn distance(value: Number, other: Number) -> f64 {
    match (value, other) {
        (Number::Integer(value), Number::Integer(other)) => (value - other).abs() as f64,
        _ if value.to_f64() == other.to_f64() || (value.to_f64().is_nan() && other.to_f64().is_nan()) => 0.0,
        _ => (value.to_f64() - other.to_f64()).abs().min(f64::INFINITY),
    }
}

fn compare(found: &mut Differences, first: u64, ours: &Contents, theirs: &Contents, tolerance: f64) {
    let parts = parts(&ours.element);
    let mut widest = 0.0;
    let pairs = (first..).zip(ours.elements().zip(theirs.elements()));
    for (index, (here, there)) in pairs.filter(|(_, (here, there))| here.bytes != there.bytes) {
        let mut is_counted = false;
        for part in &parts {
            let [value, other] =
                [here, there].map(|side| Number::read(part.scalar, &side.bytes[part.offset..]));
            let apart = distance(value, other);
            let allowed = tolerance * value.to_f64().abs().max(other.to_f64().abs()).max(1.0);
            if apart == 0.0 || (part.scalar.is_float() && apart.is_finite() && apart <= allowed) {
                continue;
            }
            let difference = || Difference { index, part: part.path.clone(), value, other };
            if apart > widest {
                (widest, found.largest) = (apart, Some(difference()));
            }
            if !is_counted && found.differences.len() < LISTED {
                found.differences.push(difference());
            }
            is_counted = true;
        }
        found.total += u64::from(is_counted);
    }
}

fn show(found: &Differences, out: &mut fmt::Formatter) -> fmt::Result {
    let Differences { object, other, compared, total, differences, largest, notes } = found;
    let Some(largest) = largest else {
        writeln!(out, "{object} and {other} are equal in all {compared} elements")?;
        return write_notes(out, notes);
    };
    writeln!(out, "{object} and {other} differ in {total} of {compared} elements")?;
    let mut table = Table::with_header(&["", object, other]);
    for Difference { index, part, value, other } in differences.iter().take(SHOWN) {
        table.row([format!("  [{index}]{part}"), value.to_string(), other.to_string()]);
    }
    write!(out, "{table}")?;
    if *total > SHOWN as u64 {
        let (Difference { index, part, value, other }, more) = (largest, total - SHOWN as u64);
        writeln!(out, "  and {more} more. The largest is at [{index}]{part}: {value} against {other}")?;
    }
    write_notes(out, notes)
}
