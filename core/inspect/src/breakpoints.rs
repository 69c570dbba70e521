//! The list of clgdb's own breakpoints. The process tests them; the debugger keeps the list.

use std::collections::BTreeSet;
use std::fmt;
use std::path::PathBuf;

use clgdb_api::Entry;
use clgdb_api::names::ERRORS;
use clgdb_model::control::{Breakpoint, Directives, Trigger};
use clgdb_model::stepping::CodeLocation;
use clgdb_model::text::joined;
use clgdb_protocol::breakpoints::{BreakpointList, ListedBreakpoint};
use glob::{MatchOptions, Pattern};

use crate::Result;
use crate::table::Table;

/// Breakpoints that the user does not manage, such as those behind Python's hooks, count from here.
const FIRST_HIDDEN: u32 = 1 << 30;
const DEFAULT_ERROR: u32 = 1;

#[derive(Debug)]
pub struct Breakpoints {
    list: Vec<ListedBreakpoint>,
    next_shown: u32,
    next_hidden: u32,
}

impl Default for Breakpoints {
    fn default() -> Breakpoints {
        let mut breakpoints = Breakpoints { list: Vec::new(), next_shown: 1, next_hidden: FIRST_HIDDEN };
        breakpoints.add(Trigger::Error { globs: Vec::new() });
        breakpoints.add(Trigger::Finding { kinds: Vec::new() });
        breakpoints
    }
}

pub fn is_hidden(number: u32) -> bool {
    number >= FIRST_HIDDEN
}

impl Breakpoints {
    pub fn add(&mut self, trigger: Trigger) -> ListedBreakpoint {
        self.next_shown += 1;
        self.insert(self.next_shown - 1, trigger)
    }

    pub fn add_hidden(&mut self, trigger: Trigger) -> u32 {
        self.next_hidden += 1;
        self.insert(self.next_hidden - 1, trigger).number
    }

    fn insert(&mut self, number: u32, trigger: Trigger) -> ListedBreakpoint {
        let listed =
            ListedBreakpoint { number, enabled: true, hits: 0, description: describe(&trigger), trigger };
        self.list.push(listed.clone());
        listed
    }

    pub fn remove(&mut self, number: u32) {
        self.list.retain(|listed| listed.number != number);
    }

    /// Removes the breakpoint on every error that a session starts with. Tells whether it was there.
    pub fn remove_default_error(&mut self) -> bool {
        let found = self.get(DEFAULT_ERROR).is_ok();
        self.remove(DEFAULT_ERROR);
        found
    }

    pub fn get(&mut self, number: u32) -> Result<&mut ListedBreakpoint> {
        let found = self.list.iter_mut().find(|listed| listed.number == number);
        found.ok_or_else(|| error!("there is no breakpoint cl#{number}; 'cl info breakpoints' lists them"))
    }

    pub fn shown(&self) -> BreakpointList {
        let breakpoints = self.list.iter().filter(|listed| !is_hidden(listed.number)).cloned().collect();
        BreakpointList { breakpoints }
    }

    pub fn enabled(&self) -> Vec<Breakpoint> {
        let enabled = self.list.iter().filter(|listed| listed.enabled);
        enabled.map(|listed| Breakpoint { number: listed.number, trigger: listed.trigger.clone() }).collect()
    }

    pub fn reset_hits(&mut self) {
        self.list.iter_mut().for_each(|listed| listed.hits = 0);
    }
}

/// Completes "stops ...".
fn describe(trigger: &Trigger) -> String {
    match trigger {
        Trigger::Error { globs } if globs.is_empty() => "on any failing call".into(),
        Trigger::Error { globs } => format!("on a failing call that matches {}", globs.join(" or ")),
        Trigger::Finding { kinds } if kinds.is_empty() => "on any finding of severity error".into(),
        Trigger::Finding { kinds } => format!("on a finding of kind {}", joined(kinds, " or ")),
        Trigger::Launch { glob, after: false } => format!("before a launch of {glob}"),
        Trigger::Launch { glob, after: true } => format!("after a launch of {glob}"),
        Trigger::Call { glob, on: None } => format!("before {glob}"),
        Trigger::Call { glob, on: Some(object) } => format!("before {glob} on {object}"),
        Trigger::Kernel(trigger) => format!("at {trigger}"),
        Trigger::Watch(element) => format!("when {element} changes"),
    }
}

pub fn show_list(list: &BreakpointList, out: &mut fmt::Formatter) -> fmt::Result {
    if list.breakpoints.is_empty() {
        return out.write_str("No clgdb breakpoints.");
    }
    let mut table = Table::with_header(&["Number", "Enabled", "Hits", "Stops"]);
    for ListedBreakpoint { number, enabled, hits, description, .. } in &list.breakpoints {
        let enabled = if *enabled { "yes" } else { "no" };
        table.row([format!("cl#{number}"), enabled.into(), hits.to_string(), description.clone()]);
    }
    write!(out, "{table}")
}

pub fn show(breakpoint: &ListedBreakpoint, out: &mut fmt::Formatter) -> fmt::Result {
    write!(out, "Breakpoint cl#{} stops {}.", breakpoint.number, breakpoint.description)
}

pub fn function_names() -> impl Iterator<Item = &'static str> {
    Entry::ALL.iter().map(|entry| entry.name())
}

pub fn error_names() -> impl Iterator<Item = &'static str> {
    ERRORS.iter().map(|(_, name)| *name)
}

/// Refuses a breakpoint that could never stop anything, which must be a typing mistake.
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

/// The files with breakpoints, which may hold a kernel's source.
pub fn source_files(directives: &Directives) -> Vec<PathBuf> {
    let files = directives.places().filter_map(|location| match location {
        CodeLocation::Line { file, .. } => Some(file.clone()),
        _ => None,
    });
    files.collect::<BTreeSet<_>>().into_iter().collect()
}
