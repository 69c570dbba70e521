//! Tells the user, once, of a kernel breakpoint that does not work as it was typed.

use std::collections::BTreeSet;

use clgdb_engine::Program;
use clgdb_engine::debug::Steppable;
use clgdb_model::control::{Directives, Event, Trigger};
use clgdb_model::stepping::{Place, glob_matches, unknown_kernel};
use parking_lot::Mutex;

use super::choice::holds_line;
use crate::{config, debugger};

struct Seen {
    notices: BTreeSet<(u32, String)>,
    /// The kernels that have been launched.
    kernels: BTreeSet<String>,
    /// The breakpoints on lines that some program has.
    placed: BTreeSet<u32>,
}

static SEEN: Mutex<Seen> =
    Mutex::new(Seen { notices: BTreeSet::new(), kernels: BTreeSet::new(), placed: BTreeSet::new() });

pub fn give(breakpoint: u32, text: &str) {
    // The same notice about another launch is no news.
    let gist = text.replace(|character: char| character.is_ascii_digit(), "");
    if SEEN.lock().notices.insert((breakpoint, gist)) {
        debugger::stop_at(Event::Notice(format!("cl#{breakpoint}: {text}")), Vec::new(), &[]);
    }
}

fn places(directives: &Directives) -> impl Iterator<Item = (u32, &Place)> {
    directives.breakpoints.iter().filter_map(|breakpoint| match &breakpoint.trigger {
        Trigger::Kernel(trigger) => Some((breakpoint.number, &trigger.place)),
        _ => None,
    })
}

pub fn note_launch(kernel: &str) {
    let kernels = &mut SEEN.lock().kernels;
    if !kernels.contains(kernel) {
        kernels.insert(kernel.into());
    }
}

pub fn note_library(directives: &Directives, program: &Program, library: &Steppable) {
    for (number, place) in places(directives) {
        let Place::Line { file, line } = place else { continue };
        let found = library.line_for(place);
        let is_here =
            found.is_some() || program.source().units.iter().any(|unit| holds_line(unit, file, *line));
        if is_here && SEEN.lock().placed.insert(number) {
            match found {
                Some(found) if found == *line => {}
                Some(found) => give(number, &format!("{place} has no code, so this stops on line {found}")),
                None => give(number, &format!("{place} has no code of a kernel")),
            }
        }
    }
}

/// The program is ending: names the breakpoints that never found their kernel.
pub fn end() {
    for (number, place) in config::current().directives.iter().flat_map(places) {
        let why = {
            let Seen { kernels, placed, .. } = &*SEEN.lock();
            match place {
                Place::Kernel(glob) if !kernels.iter().any(|name| glob_matches(glob, name)) => {
                    format!("among those launched, {}", unknown_kernel(glob, kernels))
                }
                Place::Line { .. } if !placed.contains(&number) => {
                    format!("no kernel that was launched has {place}")
                }
                _ => continue,
            }
        };
        give(number, &why);
    }
}
