//! `cl find`: the elements that pass a test.

use std::cmp::Ordering::{self, Equal, Greater, Less};
use std::fmt;

use clgdb_model::parts::parts;
use clgdb_model::types::Scalar;
use clgdb_protocol::contents::{Match, Matches};

use super::Command;
use crate::answer::write_notes;
use crate::arguments::Arguments;
use crate::completion::words;
use crate::contents::{View, complete_view};
use crate::table::Table;
use crate::values::Number;
use crate::{Answer, Context, Result};

pub const FIND: Command = Command {
    name: "find",
    usage: "cl find OBJECT [as TYPE] [FROM..TO] nan | inf | OP VALUE",
    summary: "List the elements that are NaN, infinite, or compare so with a value",
    help: "\
OP is one of == != < <= > >=. A vector or a struct matches if any number in it does.

Examples:
  cl find out nan
  cl find histogram.bins > 1000",
    run,
    complete: |context, typed| match typed {
        [] | [.., "as"] => complete_view(context, typed),
        _ => words(&["as", "nan", "inf"]),
    },
};

/// How many matches the text and the data list. All are counted.
const SHOWN: usize = 20;
const LISTED: usize = 10_000;

/// Each operator, longer ones first, with the outcomes that pass. NaN compares as `None`.
const OPERATORS: [(&str, &[Option<Ordering>]); 7] = [
    ("==", &[Some(Equal)]),
    ("!=", &[Some(Less), Some(Greater), None]),
    ("<=", &[Some(Less), Some(Equal)]),
    (">=", &[Some(Greater), Some(Equal)]),
    ("<", &[Some(Less)]),
    (">", &[Some(Greater)]),
    ("=", &[Some(Equal)]),
];

#[derive(Clone, Copy)]
enum Test {
    Nan,
    Infinite,
    Compare(&'static [Option<Ordering>], Number),
}

impl Test {
    fn parse(text: &str) -> Result<Test> {
        let compared =
            OPERATORS.iter().find_map(|(name, passing)| Some((*passing, text.strip_prefix(name)?)));
        match (text.to_lowercase().as_str(), compared) {
            ("nan", _) => Ok(Test::Nan),
            ("inf", _) => Ok(Test::Infinite),
            (_, Some((passing, value))) => match value.trim().parse::<Number>()? {
                value if value.to_f64().is_nan() => {
                    fail!("nothing compares with NaN; say 'cl find OBJECT nan'")
                }
                value => Ok(Test::Compare(passing, value)),
            },
            _ => fail!("'{text}' is not a test; say nan, inf, or an operator and a value, as in '> 1'"),
        }
    }

    /// With its value rounded to this type, so that `== 0.1` finds a float's 0.1.
    fn of_type(self, scalar: Scalar) -> Test {
        match self {
            Test::Compare(passing, value) if scalar.is_float() => {
                let rounded = value.convert(scalar).filter(|rounded| rounded.to_f64().is_finite());
                Test::Compare(passing, rounded.unwrap_or(value))
            }
            test => test,
        }
    }

    #[inline]
    fn passes(self, number: Number) -> bool {
        match self {
            Test::Nan => number.to_f64().is_nan(),
            Test::Infinite => number.to_f64().is_infinite(),
            Test::Compare(passing, value) => passing.contains(&number.compare(value)),
        }
    }
}

fn run(context: &Context, arguments: &mut Arguments) -> Result<Answer> {
    let process = context.process()?;
    let view = View::parse(context, &process, arguments)?;
    let text = arguments.rest("the test")?;
    let test = Test::parse(text)?;
    let parts: Vec<_> =
        parts(&view.element).into_iter().map(|part| (test.of_type(part.scalar), part)).collect();
    if !matches!(test, Test::Compare(..)) && !parts.iter().any(|(_, part)| part.scalar.is_float()) {
        fail!("{} is read as {}, which is never {text}; add 'as float'", view.source.name, view.element);
    }
    let (mut total, mut matches) = (0, Vec::new());
    view.open()?.each_piece(|first, piece| {
        for (index, element) in (first..).zip(piece.chunks_exact(view.element.size() as usize)) {
            for (test, part) in &parts {
                let value = Number::read(part.scalar, &element[part.offset..]);
                if test.passes(value) {
                    total += 1;
                    if matches.len() < LISTED {
                        matches.push(Match { index, part: part.path.clone(), value });
                    }
                    break;
                }
            }
        }
    })?;
    let searched = view.length();
    let found =
        Matches { object: view.source.name, test: text.into(), searched, total, matches, notes: view.notes };
    Answer::of(found, show)
}

fn show(found: &Matches, out: &mut fmt::Formatter) -> fmt::Result {
    let Matches { object, test, searched, total, matches, notes } = found;
    let verb = if *total == 1 { "is" } else { "are" };
    writeln!(out, "{object}: {total} of {searched} elements {verb} {test}")?;
    let mut table = Table::default();
    for Match { index, part, value } in matches.iter().take(SHOWN) {
        table.row([format!("  [{index}]{part}"), value.to_string()]);
    }
    write!(out, "{table}")?;
    if *total > SHOWN as u64 {
        writeln!(out, "  and {} more", total - SHOWN as u64)?;
    }
    write_notes(out, notes)
}
