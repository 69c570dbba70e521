//! `cl write`: changes one element.

use std::fmt;

use clgdb_model::parts::{Part, parts};
use clgdb_model::pixel::PixelFormat;
use clgdb_protocol::contents::Written;
use clgdb_protocol::request::WriteElement;

use super::Command;
use crate::answer::write_notes;
use crate::arguments::Arguments;
use crate::contents::{View, channels, complete_view};
use crate::values::{Number, Typed};
use crate::{Answer, Context, Result};

pub const WRITE: Command = Command {
    name: "write",
    usage: "cl write OBJECT[INDEX] [as TYPE] VALUE",
    summary: "Change one element of a buffer, an image or an array",
    help: "\
VALUE is a number, or a list with one for each lane or field. A lane or a field may follow the index.

Examples:
  cl write out[17] 0.5
  cl write buffer#2[0] (1, 0, 0, 1)
  cl write image#1[3,2].x 0.5
  cl write step.particles[3].position.x -2",
    run,
    complete: complete_view,
};

fn run(context: &Context, arguments: &mut Arguments) -> Result<Answer> {
    let process = context.process()?;
    let (view, path) = View::parse_element(context, &process, arguments)?;
    arguments.keyword("=");
    Answer::of(write(view, path, arguments.rest("VALUE")?)?, show)
}

pub fn serve(context: &Context, WriteElement { element, path, value }: WriteElement) -> Result<Written> {
    write(View::select(&context.process()?, element.into())?, &path, &value)
}

/// `view` has one element.
fn write(view: View, path: &str, value: &str) -> Result<Written> {
    let numbers = parse_numbers(value)?;
    let all = parts(&view.element);
    let path = &lane_by_name(path, &all).unwrap_or_else(|| path.into());
    let is_under = |part: &&Part| {
        part.path
            .strip_prefix(path.as_str())
            .is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
    };
    let chosen: Vec<_> = all.iter().filter(is_under).collect();
    let is_one_field = chosen.iter().all(|part| part.field == chosen[0].field);
    match chosen.len() {
        0 => fail!("{} has no part '{path}'", view.element),
        count if count == numbers.len() || (numbers.len() == 1 && is_one_field) => {}
        count => fail!("{}{path} has {count} numbers, and the value has {}", view.element, numbers.len()),
    }
    let before = view.load()?.bytes;
    let mut bytes = before.clone();
    for (part, number) in chosen.iter().zip(numbers.iter().cycle()) {
        number.fitted(part.scalar)?.write(part.scalar, &mut bytes[part.offset..]);
    }
    let stride = view.stride();
    let stored = view
        .pixels
        .map_or(bytes.clone(), |format| encode_pixel(format, &all, &bytes)[..stride as usize].into());
    view.source.store(view.range.start * stride, stored)?;
    let [before, after] =
        [before, view.load()?.bytes].map(|bytes| Typed { ty: &view.element, bytes: &bytes }.to_string());
    Ok(Written { object: view.source.name, index: view.range.start, before, after, notes: view.notes })
}

/// `.at.y` for `.at[1]`, if `.at` is a vector.
fn lane_by_name(path: &str, all: &[Part]) -> Option<String> {
    let (vector, index) = path.strip_suffix(']')?.rsplit_once('[')?;
    let is_lane = |part: &&Part| part.path.rsplit_once('.').is_some_and(|(owner, _)| owner == vector);
    all.iter().filter(is_lane).nth(index.parse().ok()?).map(|lane| lane.path.clone())
}

/// The numbers in a value as `cl read` shows it, or as OpenCL C writes it.
fn parse_numbers(text: &str) -> Result<Vec<Number>> {
    let is_cast = |inside: &str| inside.starts_with(char::is_alphabetic) && inside.parse::<Number>().is_err();
    let cast =
        text.strip_prefix('(').and_then(|rest| rest.split_once(")(")).filter(|(inside, _)| is_cast(inside));
    let items = cast.map_or(text, |(_, value)| value).split(',');
    let values = items
        .flat_map(|item| item.rsplit('=').next().unwrap_or(item).split(['(', ')', '{', '}', '[', ']', ' ']));
    values.filter(|value| !value.is_empty()).map(|value| Ok(value.parse()?)).collect()
}

fn encode_pixel(format: PixelFormat, parts: &[Part], element: &[u8]) -> Vec<u8> {
    let mut colour = [0.0; 4];
    for (part, channel) in parts.iter().zip(channels(format)) {
        colour[channel] = Number::read(part.scalar, &element[part.offset..]).to_f64();
    }
    format.encode(colour).into()
}

fn show(written: &Written, out: &mut fmt::Formatter) -> fmt::Result {
    writeln!(out, "{}[{}] = {} (was {})", written.object, written.index, written.after, written.before)?;
    write_notes(out, &written.notes)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_value_may_be_written_as_it_is_shown_or_as_in_a_kernel() {
        for text in ["{tag = 1, at = (2.5, -3)}", "(float3)(1, 2.5f, -3)", "1 2.5 -0x3"] {
            let numbers: Vec<_> = parse_numbers(text).unwrap().iter().map(|number| number.to_f64()).collect();
            assert_eq!(numbers, [1.0, 2.5, -3.0], "{text}");
        }
    }
}
