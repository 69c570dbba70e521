//! `cl save`: an object's contents into a file.

use std::fmt;

use clgdb_model::text::{joined, reason};
use clgdb_protocol::contents::Saved;

use super::Command;
use crate::answer::write_notes;
use crate::arguments::{Arguments, parse_path};
use crate::completion::{ANY_FILE, words};
use crate::contents::{View, complete_view};
use crate::formats::Format;
use crate::{Answer, Context, Result};

pub const SAVE: Command = Command {
    name: "save",
    usage: "cl save OBJECT [as TYPE] [FROM..TO] [shape WxH] FILE",
    summary: "Write an object's contents to a .npy, .png, .csv or .bin file",
    help: "\
The file's ending chooses the format. A picture needs an image, or a buffer with a shape.

Examples:
  cl save out out.npy
  cl save blur.dst shape 640x480 blurred.png",
    run,
    complete: |context, typed| match typed {
        [] | [.., "as"] => complete_view(context, typed),
        _ => words(&["as", "shape", ANY_FILE]),
    },
};

fn run(context: &Context, arguments: &mut Arguments) -> Result<Answer> {
    let process = context.process()?;
    let mut view = View::parse(context, &process, arguments)?;
    let file = parse_path(arguments.rest("FILE")?);
    let format =
        Format::of(&file).ok_or_else(|| error!("'{}' must end in {}", file.display(), Format::ENDINGS))?;
    view.adapt_to(format);
    let mut contents = view.load()?;
    let bytes = format.encode(&mut contents, view.pixels)?;
    std::fs::write(&file, bytes)
        .map_err(|why| error!("cannot write {}: {}", file.display(), reason(&why)))?;
    let (type_name, shape) = (view.element.to_string(), view.shape);
    Answer::of(Saved { object: view.source.name, type_name, shape, file, notes: contents.notes }, show)
}

fn show(saved: &Saved, out: &mut fmt::Formatter) -> fmt::Result {
    let Saved { object, type_name, shape, file, notes } = saved;
    writeln!(
        out,
        "Saved {} x {type_name} of {object} to {}.",
        joined(shape.iter().rev(), "x"),
        file.display()
    )?;
    write_notes(out, notes)
}
