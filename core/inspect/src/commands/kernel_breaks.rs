//! `cl break kernel NAME` and `cl break FILE:LINE`.

use std::collections::BTreeSet;
use std::path::PathBuf;

use clgdb_model::control::Trigger;
use clgdb_model::object::{Detail, ObjectKind};
use clgdb_model::stepping::{CodeLocation, Id, ItemFilter, KernelTrigger, glob_matches, unknown_kernel};
use glob::Pattern;

use crate::arguments::{Arguments, parse_count, unquoted};
use crate::completion::{variable_names, words};
use crate::kernels::group::Group;
use crate::process::Process;
use crate::{Context, Result};

/// The trigger that the words describe, if they are about a kernel.
pub fn parse(context: &Context, arguments: &mut Arguments) -> Result<Option<Trigger>> {
    parse_location(context, arguments)?.map(|location| parse_filters(location, arguments)).transpose()
}

/// What follows `cl break kernel`.
pub fn parse_kernel(arguments: &mut Arguments) -> Result<Trigger> {
    parse_filters(parse_kernel_name(arguments)?, arguments)
}

/// Reads which work-items and launches are to stop at `place`.
fn parse_filters(place: CodeLocation, arguments: &mut Arguments) -> Result<Trigger> {
    let mut trigger = KernelTrigger { place, items: ItemFilter::First, launch: None, condition: None };
    loop {
        if arguments.keyword("item") {
            trigger.items = parse_items(arguments)?;
        } else if arguments.keyword("group") {
            trigger.items = ItemFilter::Group(parse_id(arguments, "G")?);
        } else if arguments.keyword("launch") {
            let word = arguments.required("N")?;
            let number = parse_count(word).filter(|number| *number > 0);
            trigger.launch =
                Some(number.ok_or_else(|| error!("'{word}' is no launch's number; they count from 1"))?);
        } else if arguments.keyword("if") {
            trigger.condition = Some(arguments.rest("EXPR")?.into());
        } else {
            return Ok(Trigger::Kernel(trigger));
        }
    }
}

fn parse_location(context: &Context, arguments: &mut Arguments) -> Result<Option<CodeLocation>> {
    if arguments.keyword("kernel") {
        return parse_kernel_name(arguments).map(Some);
    }
    let (file, line) = match arguments.peek().map(|word| (word, unquoted(word).rsplit_once(':'))) {
        Some((_, Some((file, line)))) if !file.is_empty() => (PathBuf::from(unquoted(file)), line),
        Some((line, None)) if line.bytes().all(|byte| byte.is_ascii_digit()) => {
            let group = Group::shown(context)
                .map_err(|_| error!("outside a kernel, name the file too: FILE:{line}"))?;
            (group.describe_focus()?.location.file, line)
        }
        _ => return Ok(None),
    };
    arguments.next();
    let line =
        line.parse().ok().filter(|line| *line > 0).ok_or_else(|| error!("'{line}' is no line's number"))?;
    Ok(Some(CodeLocation::Line { file, line }))
}

fn parse_kernel_name(arguments: &mut Arguments) -> Result<CodeLocation> {
    let glob = unquoted(arguments.required("NAME")?);
    Pattern::new(glob).map_err(|why| error!("'{glob}' is a bad pattern: {}", why.msg))?;
    Ok(CodeLocation::Kernel(glob.into()))
}

/// ITEM: a global id, `first` or `all`.
pub fn parse_items(arguments: &mut Arguments) -> Result<ItemFilter> {
    Ok(if arguments.keyword("first") {
        ItemFilter::First
    } else if arguments.keyword("all") {
        ItemFilter::All
    } else {
        ItemFilter::Item(parse_id(arguments, "ITEM")?)
    })
}

/// `5`, `5,2,0`, or the same with spaces or in parentheses.
pub fn parse_id(arguments: &mut Arguments, what: &str) -> Result<Id> {
    let mut text = arguments.required(what)?.to_string();
    while text.ends_with(',') || arguments.peek().is_some_and(|word| word.starts_with(',')) {
        text += arguments.required(what)?;
    }
    clgdb_model::stepping::parse_id(&text).map_err(crate::Error)
}

/// What the user should know at once about a new breakpoint.
pub fn remark(context: &Context, trigger: &Trigger) -> Result<Option<String>> {
    let Trigger::Kernel(KernelTrigger { place: CodeLocation::Kernel(glob), .. }) = trigger else {
        return Ok(None);
    };
    let names = kernel_names(context)?;
    let is_known = names.iter().any(|name| glob_matches(glob, name));
    Ok((!is_known && !names.is_empty()).then(|| format!("So far {}", unknown_kernel(glob, &names))))
}

/// The kernels of the programs that have been built.
fn kernel_names(context: &Context) -> Result<BTreeSet<String>> {
    let mut names = BTreeSet::new();
    if let Some(process) = Process::find(context.debugger)? {
        for program in process.of_kind(ObjectKind::Program)? {
            if let Some(Detail::Program(detail)) = program.detail()? {
                names.extend(detail.kernel_names);
            }
        }
    }
    Ok(names)
}

pub fn complete(context: &Context, typed: &[&str]) -> Vec<String> {
    match typed {
        ["kernel"] => kernel_names(context).unwrap_or_default().into_iter().collect(),
        [.., "item"] => words(&["first", "all"]),
        [.., "group" | "launch"] => Vec::new(),
        _ if typed.contains(&"if") => variable_names(context),
        _ => words(&["item", "group", "launch", "if"]),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_may_be_typed_in_the_usual_ways() {
        for line in ["5,2", "5, 2 launch 1", "(5, 2, 0)", "5 , 2"] {
            assert_eq!(parse_id(&mut Arguments::new(line), "ITEM"), Ok([5, 2, 0]), "{line}");
        }
        for line in ["-1", "1,2,3,4", "five", "5,"] {
            assert!(parse_id(&mut Arguments::new(line), "ITEM").is_err(), "{line}");
        }
    }
}
