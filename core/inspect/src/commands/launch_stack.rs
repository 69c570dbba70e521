//! `cl where`: the host's stack at the launch that is being stepped.

use std::fmt;

use clgdb_model::finding::own_frame;
use clgdb_protocol::work_items::LaunchStack;

use super::Command;
use crate::arguments::Arguments;
use crate::completion::complete_nothing;
use crate::kernels::group::Group;
use crate::locations::long_frame;
use crate::{Answer, Context, Result};

pub const WHERE: Command = Command {
    name: "where",
    usage: "cl where",
    summary: "Show the host's lines that launched the kernel",
    help: "In a kernel, 'bt' ends with the same. In a Python program these are Python's lines, your own first.",
    run,
    complete: complete_nothing,
};

fn run(context: &Context, arguments: &mut Arguments) -> Result<Answer> {
    arguments.finish()?;
    let group = Group::shown(context)?;
    let stack = group.process.stack(group.record.stack)?.to_vec();
    Answer::of(LaunchStack { kernel: group.launch.kernel, launch: group.launch.launch, stack }, show)
}

fn show(LaunchStack { kernel, launch, stack }: &LaunchStack, out: &mut fmt::Formatter) -> fmt::Result {
    let Some(own) = own_frame(stack) else {
        return write!(out, "No call of the program's enqueued launch {launch} of {kernel}.");
    };
    let (inner, outer) = stack.split_at(stack.iter().position(|frame| frame == own).unwrap_or(0));
    writeln!(out, "Launch {launch} of {kernel} was enqueued")?;
    for (depth, frame) in outer.iter().enumerate() {
        writeln!(out, "  {} {}", if depth == 0 { "in" } else { "from" }, long_frame(frame))?;
    }
    let Some(packaged) = inner.iter().find(|frame| frame.is_in_package()) else { return Ok(()) };
    write!(out, "  through {}", long_frame(packaged))
}
