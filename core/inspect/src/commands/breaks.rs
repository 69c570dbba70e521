//! `cl break` on the host's events, and `cl delete`, `cl enable` and `cl disable`.

use std::fmt;

use clgdb_model::control::Trigger;
use clgdb_model::finding::Kind;
use clgdb_model::text::joined;
use clgdb_protocol::breakpoints::{AddedBreakpoint, BreakpointChange, ChangedBreakpoints};
use clgdb_protocol::request::{AddBreakpoint, BreakOn, DeleteBreakpoint};
use strum::IntoEnumIterator;

use super::{Command, kernel_breaks};
use crate::arguments::Arguments;
use crate::breakpoints::{self, check_trigger, error_names, function_names, is_hidden};
use crate::completion::{object_names, words};
use crate::{Answer, Context, Result};

pub const BREAK: Command = Command {
    name: "break",
    usage: "cl break error [CODE|CALL...] | finding [KIND...] | call GLOB [on OBJECT] | kernel NAME ... | FILE:LINE ...",
    summary: "Stop on an error, a finding, a call or a line of a kernel",
    help: "\
cl break error [CODE|CALL...]    Stop on failing calls. This is on for all of them from the start;
                                 the first one with arguments replaces that default.
cl break finding [KIND...]       Stop on findings. This is on from the start for severity error.
cl break call GLOB [on OBJECT]   Stop before a call, perhaps only one that is given OBJECT.
cl break kernel NAME [WHICH]     Stop on a kernel's first line. NAME may be a glob.
cl break FILE:LINE [WHICH]       Stop on a line of a .cl file, or inside a string in the host's source.

WHICH is any of: item X[,Y[,Z]] | item all | group X[,Y[,Z]] | launch N | if EXPR (last, in OpenCL C).
With none, it stops the first work-item to get there, which is then in focus until the launch ends.

Examples:
  cl break error CL_INVALID_KERNEL_* -5 clBuildProgram
  cl break finding leak
  cl break call clEnqueue* on buffer#2
  cl break kernel blur item 5,2 launch 3
  cl break blur.cl:14 if isnan(sum)",
    run: run_break,
    complete: complete_break,
};

pub const DELETE: Command = Command {
    name: "delete",
    usage: "cl delete [NUMBER...]",
    summary: "Delete clgdb's breakpoints",
    help: "With no number, all of them. A number is written 2 or cl#2.",
    run: |context, arguments| run_change(context, arguments, BreakpointChange::Deleted),
    complete: complete_number,
};

pub const ENABLE: Command = Command {
    name: "enable",
    usage: "cl enable [NUMBER...]",
    summary: "Enable clgdb's breakpoints",
    run: |context, arguments| run_change(context, arguments, BreakpointChange::Enabled),
    ..DELETE
};

pub const DISABLE: Command = Command {
    name: "disable",
    usage: "cl disable [NUMBER...]",
    summary: "Disable clgdb's breakpoints",
    run: |context, arguments| run_change(context, arguments, BreakpointChange::Disabled),
    ..DELETE
};

fn run_break(context: &Context, arguments: &mut Arguments) -> Result<Answer> {
    let trigger = if arguments.keyword("error") {
        parse_filter(BreakOn::Error, arguments)?
    } else if arguments.keyword("finding") {
        parse_filter(BreakOn::Finding, arguments)?
    } else if arguments.keyword("call") {
        call_trigger(context, arguments)?
    } else if let Some(trigger) = kernel_breaks::parse(context, arguments)? {
        trigger
    } else {
        fail!("say what to stop on. Usage: {}", arguments.usage)
    };
    arguments.finish()?;
    Answer::of(add(context, trigger)?, show_added)
}

pub fn serve_add(context: &Context, AddBreakpoint { on, filter }: AddBreakpoint) -> Result<AddedBreakpoint> {
    let mut arguments = Arguments::new(&filter);
    arguments.usage = BREAK.usage;
    let trigger = parse_filter(on, &mut arguments)?;
    arguments.finish()?;
    add(context, trigger)
}

fn parse_filter(on: BreakOn, arguments: &mut Arguments) -> Result<Trigger> {
    Ok(match on {
        BreakOn::Error => Trigger::Error { globs: list(arguments).map(String::from).collect() },
        BreakOn::Finding => Trigger::Finding { kinds: list(arguments).map(kind).collect::<Result<_>>()? },
        BreakOn::Kernel => kernel_breaks::parse_kernel(arguments)?,
    })
}

fn add(context: &Context, trigger: Trigger) -> Result<AddedBreakpoint> {
    check_trigger(&trigger)?;
    let remark = kernel_breaks::remark(context, &trigger)?;
    let added = {
        let breakpoints = &mut context.remembered().breakpoints;
        let narrows = matches!(&trigger, Trigger::Error { globs } if !globs.is_empty());
        AddedBreakpoint {
            replaced_default: narrows && breakpoints.remove_default_error(),
            breakpoint: breakpoints.add(trigger),
            remark,
        }
    };
    context.send_directives()?;
    Ok(added)
}

/// The remaining words, which commas may separate too.
fn list<'a>(arguments: &mut Arguments<'a>) -> impl Iterator<Item = &'a str> {
    arguments.flat_map(|word| word.split(',')).filter(|word| !word.is_empty())
}

fn kind(word: &str) -> Result<Kind> {
    word.parse()
        .map_err(|_| error!("'{word}' is no kind of finding; they are {}", joined(Kind::iter(), ", ")))
}

fn call_trigger(context: &Context, arguments: &mut Arguments) -> Result<Trigger> {
    let glob = arguments.required("GLOB")?.into();
    if !arguments.keyword("on") {
        return Ok(Trigger::Call { glob, on: None });
    }
    // A name may be of an object that the program has yet to make.
    let object = arguments.rest("OBJECT")?;
    let on = match object.parse() {
        Ok(id) => id,
        Err(_) => context.process()?.resolve_object(object)?.id,
    };
    Ok(Trigger::Call { glob, on: Some(on) })
}

fn show_added(added: &AddedBreakpoint, out: &mut fmt::Formatter) -> fmt::Result {
    breakpoints::show(&added.breakpoint, out)?;
    if added.replaced_default {
        out.write_str(" It replaces cl#1, which stopped on any.")?;
    }
    added.remark.as_ref().map_or(Ok(()), |remark| write!(out, " {remark}"))
}

fn run_change(context: &Context, arguments: &mut Arguments, change: BreakpointChange) -> Result<Answer> {
    let numbers = list(arguments).map(breakpoint_number).collect::<Result<_>>()?;
    Answer::of(apply(context, change, numbers)?, show_changed)
}

pub fn serve_delete(
    context: &Context,
    DeleteBreakpoint(number): DeleteBreakpoint,
) -> Result<ChangedBreakpoints> {
    apply(context, BreakpointChange::Deleted, vec![number])
}

/// With no numbers, it changes all of the user's breakpoints.
fn apply(context: &Context, change: BreakpointChange, mut numbers: Vec<u32>) -> Result<ChangedBreakpoints> {
    {
        let breakpoints = &mut context.remembered().breakpoints;
        if numbers.is_empty() {
            numbers = breakpoints.shown().breakpoints.iter().map(|listed| listed.number).collect();
        }
        numbers.iter().try_for_each(|number| breakpoints.get(*number).map(drop))?;
        for &number in &numbers {
            match change {
                BreakpointChange::Deleted => breakpoints.remove(number),
                _ => breakpoints.get(number)?.enabled = change == BreakpointChange::Enabled,
            }
        }
    }
    context.send_directives()?;
    Ok(ChangedBreakpoints { change, numbers })
}

fn breakpoint_number(word: &str) -> Result<u32> {
    let number =
        word.to_lowercase().trim_start_matches("cl#").parse().ok().filter(|number| !is_hidden(*number));
    number.ok_or_else(|| error!("'{word}' is not a breakpoint's number, such as 2 or cl#2"))
}

fn show_changed(changed: &ChangedBreakpoints, out: &mut fmt::Formatter) -> fmt::Result {
    if changed.numbers.is_empty() {
        return out.write_str("No clgdb breakpoints.");
    }
    write!(
        out,
        "{} {}.",
        changed.change,
        joined(changed.numbers.iter().map(|number| format!("cl#{number}")), ", ")
    )
}

fn complete_break(context: &Context, typed: &[&str]) -> Vec<String> {
    match typed {
        [] => words(&["error", "finding", "call", "kernel"]),
        ["error", ..] => error_names().chain(function_names()).map(String::from).collect(),
        ["finding", ..] => Kind::iter().map(|kind| kind.to_string()).collect(),
        ["call"] => function_names().map(String::from).collect(),
        ["call", _] => words(&["on"]),
        ["call", _, "on"] => object_names(context, |_| true),
        ["call", ..] => Vec::new(),
        _ => kernel_breaks::complete(context, typed),
    }
}

fn complete_number(context: &Context, _: &[&str]) -> Vec<String> {
    context
        .remembered()
        .breakpoints
        .shown()
        .breakpoints
        .iter()
        .map(|listed| listed.number.to_string())
        .collect()
}
