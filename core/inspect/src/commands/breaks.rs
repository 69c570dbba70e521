//! `cl break` on the host's events, and `cl delete`, `cl enable` and `cl disable`.

use std::fmt;

use clgdb_api::Entry;
use clgdb_api::names::ERRORS;
use clgdb_model::control::Trigger;
use clgdb_model::finding::Kind;
use clgdb_model::text::joined;
use glob::{MatchOptions, Pattern};
use serde::Serialize;
use strum::IntoEnumIterator;

use super::{Command, object_names, words};
use crate::arguments::Arguments;
use crate::breakpoints::{Listed, is_hidden};
use crate::{Answer, Context, Result, kernels};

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
    run: add,
    complete: complete_break,
};

pub const DELETE: Command = Command {
    name: "delete",
    usage: "cl delete [NUMBER...]",
    summary: "Delete clgdb's breakpoints",
    help: "With no number, all of them. A number is written 2 or cl#2.",
    run: |context, arguments| change(context, arguments, Change::Deleted),
    complete: complete_number,
};

pub const ENABLE: Command = Command {
    name: "enable",
    usage: "cl enable [NUMBER...]",
    summary: "Enable clgdb's breakpoints",
    run: |context, arguments| change(context, arguments, Change::Enabled),
    ..DELETE
};

pub const DISABLE: Command = Command {
    name: "disable",
    usage: "cl disable [NUMBER...]",
    summary: "Disable clgdb's breakpoints",
    run: |context, arguments| change(context, arguments, Change::Disabled),
    ..DELETE
};

#[derive(Serialize)]
struct Added {
    #[serde(flatten)]
    breakpoint: Listed,
    replaced_default: bool,
    remark: Option<String>,
}

fn add(context: &Context, arguments: &mut Arguments) -> Result<Answer> {
    let trigger = if arguments.keyword("error") {
        Trigger::Error { globs: list(arguments).map(String::from).collect() }
    } else if arguments.keyword("finding") {
        Trigger::Finding { kinds: list(arguments).map(kind).collect::<Result<_>>()? }
    } else if arguments.keyword("call") {
        call_trigger(context, arguments)?
    } else if let Some(trigger) = kernels::breaks::parse(context, arguments)? {
        trigger
    } else {
        fail!("say what to stop on. Usage: {}", arguments.usage)
    };
    arguments.finish()?;
    check_trigger(&trigger)?;
    let remark = kernels::breaks::remark(context, &trigger)?;
    let added = {
        let breakpoints = &mut context.remembered().breakpoints;
        let narrows = matches!(&trigger, Trigger::Error { globs } if !globs.is_empty());
        Added {
            replaced_default: narrows && breakpoints.remove_default_error(),
            breakpoint: breakpoints.add(trigger),
            remark,
        }
    };
    context.send_directives()?;
    Answer::of(added)
}

/// The remaining words, which commas may separate too.
fn list<'a>(arguments: &mut Arguments<'a>) -> impl Iterator<Item = &'a str> {
    arguments.flat_map(|word| word.split(',')).filter(|word| !word.is_empty())
}

fn kind(word: &str) -> Result<Kind> {
    word.parse()
        .map_err(|_| error!("'{word}' is no kind of finding; they are {}", joined(Kind::iter(), ", ")))
}

fn function_names() -> impl Iterator<Item = &'static str> {
    Entry::ALL.iter().map(|entry| entry.name())
}

fn error_names() -> impl Iterator<Item = &'static str> {
    ERRORS.iter().map(|(_, name)| *name)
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

/// Refuses a breakpoint that could never stop anything, which is a slip of the keyboard.
pub fn check_trigger(trigger: &Trigger) -> Result<()> {
    match trigger {
        Trigger::Error { globs } => {
            let mut named = globs.iter().filter(|glob| glob.parse::<i32>().is_err());
            named.try_for_each(|glob| {
                check_glob(glob, function_names().chain(error_names()), "error or function")
            })
        }
        Trigger::Call { glob, .. } => check_glob(glob, function_names(), "function"),
        _ => Ok(()),
    }
}

fn check_glob(glob: &str, mut names: impl Iterator<Item = &'static str>, what: &str) -> Result<()> {
    let pattern = Pattern::new(glob).map_err(|why| error!("'{glob}' is a bad pattern: {}", why.msg))?;
    let any_case = MatchOptions { case_sensitive: false, ..MatchOptions::new() };
    match names.any(|name| pattern.matches_with(name, any_case)) {
        true => Ok(()),
        false => fail!("'{glob}' matches no OpenCL {what}"),
    }
}

impl fmt::Display for Added {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.breakpoint.fmt(out)?;
        if self.replaced_default {
            out.write_str(" It replaces cl#1, which stopped on any.")?;
        }
        self.remark.as_ref().map_or(Ok(()), |remark| write!(out, " {remark}"))
    }
}

#[derive(Clone, Copy, PartialEq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
enum Change {
    Deleted,
    Enabled,
    Disabled,
}

#[derive(Serialize)]
struct Changed {
    change: Change,
    numbers: Vec<u32>,
}

fn change(context: &Context, arguments: &mut Arguments, change: Change) -> Result<Answer> {
    let mut numbers = list(arguments).map(breakpoint_number).collect::<Result<Vec<_>>>()?;
    {
        let breakpoints = &mut context.remembered().breakpoints;
        if numbers.is_empty() {
            numbers = breakpoints.shown().breakpoints.iter().map(|listed| listed.number).collect();
        }
        numbers.iter().try_for_each(|number| breakpoints.get(*number).map(drop))?;
        for &number in &numbers {
            match change {
                Change::Deleted => breakpoints.remove(number),
                _ => breakpoints.get(number)?.enabled = change == Change::Enabled,
            }
        }
    }
    context.send_directives()?;
    Answer::of(Changed { change, numbers })
}

fn breakpoint_number(word: &str) -> Result<u32> {
    let number =
        word.to_lowercase().trim_start_matches("cl#").parse().ok().filter(|number| !is_hidden(*number));
    number.ok_or_else(|| error!("'{word}' is not a breakpoint's number, such as 2 or cl#2"))
}

impl fmt::Display for Changed {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        if self.numbers.is_empty() {
            return out.write_str("No clgdb breakpoints.");
        }
        write!(
            out,
            "{} {}.",
            self.change,
            joined(self.numbers.iter().map(|number| format!("cl#{number}")), ", ")
        )
    }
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
        _ => kernels::breaks::complete(context, typed),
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
