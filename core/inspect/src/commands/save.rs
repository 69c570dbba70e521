//! `cl save`: an object's contents into a file.

use std::fmt;
use std::path::PathBuf;

use clgdb_model::text::{joined, reason};
use serde::Serialize;

use super::read::write_notes;
use super::{ANY_FILE, Command, words};
use crate::arguments::{Arguments, parse_path};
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

#[derive(Serialize)]
struct Saved {
    object: String,
    #[serde(rename = "type")]
    type_name: String,
    shape: Vec<u64>,
    file: PathBuf,
    notes: Vec<String>,
}

fn run(context: &Context, arguments: &mut Arguments) -> Result<Answer> {
    let process = context.process()?;
    let mut view = View::parse(context, &process, arguments)?;
    let file = parse_path(arguments.rest("FILE")?);
    let format =
        Format::of(&file).ok_or_else(|| error!("'{}' must end in {}", file.display(), Format::ENDINGS))?;
    format.adapt(&mut view);
    let mut contents = view.load()?;
    let bytes = format.encode(&mut contents, view.pixels)?;
    std::fs::write(&file, bytes)
        .map_err(|why| error!("cannot write {}: {}", file.display(), reason(&why)))?;
    let (type_name, shape) = (view.element.to_string(), view.shape);
    Answer::of(Saved { object: view.source.name, type_name, shape, file, notes: contents.notes })
}

impl fmt::Display for Saved {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Saved { object, type_name, shape, file, notes } = self;
        writeln!(
            out,
            "Saved {} x {type_name} of {object} to {}.",
            joined(shape.iter().rev(), "x"),
            file.display()
        )?;
        write_notes(out, notes)
    }
}
