//! `cl watch`: stop at the work-item or the host command that next changes an element.

use clgdb_model::control::Trigger;
use clgdb_model::object::ObjectId;
use clgdb_model::stepping::WatchedElement;
use clgdb_protocol::breakpoints::ListedBreakpoint;
use clgdb_protocol::request::WatchElement;

use super::Command;
use crate::arguments::Arguments;
use crate::contents::{View, complete_view};
use crate::{Answer, Context, Result, breakpoints};

pub const WATCH: Command = Command {
    name: "watch",
    usage: "cl watch OBJECT[INDEX] [as TYPE]",
    summary: "Stop at the work-item or host command that changes an element",
    help: "\
It lasts across launches, until 'cl delete'. Launches that may write the buffer run on the engine, and
the program waits for each host command that may. A write of the same value is no change.

Examples:
  cl watch out[17]
  cl watch buffer#2[0] as float4",
    run,
    complete: complete_view,
};

fn run(context: &Context, arguments: &mut Arguments) -> Result<Answer> {
    let process = context.process()?;
    let (view, path) = View::parse_element(context, &process, arguments)?;
    arguments.finish()?;
    if !path.is_empty() {
        fail!("only a whole element can be watched: leave out '{path}'");
    }
    Answer::of(watch(context, view)?, breakpoints::show)
}

pub fn serve(context: &Context, WatchElement(element): WatchElement) -> Result<ListedBreakpoint> {
    watch(context, View::select(&context.process()?, element.into())?)
}

/// `view` has one element.
fn watch(context: &Context, view: View) -> Result<ListedBreakpoint> {
    let name = &view.source.name;
    let object = match view.source.object {
        Some(_) if view.source.image.is_some() => {
            fail!("{name} is an image; only buffers and SVM can be watched")
        }
        Some(object) => object,
        None => {
            fail!("'{name}' is in no buffer; the debugger's own watchpoints follow private and local memory")
        }
    };
    let offset = view.source.start + view.range.start * view.stride();
    let root = object.parent().filter(|parent: &ObjectId| parent.kind == object.id.kind);
    let element = WatchedElement {
        object: object.id,
        index: offset / view.stride(),
        ty: view.element,
        root: root.unwrap_or(object.id),
        root_offset: offset + root.map_or(0, |_| object.record.offset),
    };
    let listed = context.remembered().breakpoints.add(Trigger::Watch(element));
    context.send_directives()?;
    Ok(listed)
}
