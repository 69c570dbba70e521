//! Tells the user, once, of a kernel breakpoint that does not work as it was typed.

use std::collections::BTreeSet;

use clgdb_model::control::{Directives, Event, Trigger};
use clgdb_model::stepping::{CodeLocation, glob_matches, unknown_kernel};
use clgdb_objects::stop;
use clgdb_runtime::Program;
use clgdb_stepping::Steppable;

use super::Breakpoints;
use super::choice::holds_line;

#[derive(Default)]
pub struct Seen {
    notices: BTreeSet<(u32, String)>,
    /// The kernels that have been launched.
    kernels: BTreeSet<String>,
    /// The breakpoints on lines that some program has.
    placed: BTreeSet<u32>,
}

fn places(directives: &Directives) -> impl Iterator<Item = (u32, &CodeLocation)> {
    directives.breakpoints.iter().filter_map(|breakpoint| match &breakpoint.trigger {
        Trigger::Kernel(trigger) => Some((breakpoint.number, &trigger.place)),
        _ => None,
    })
}

impl Breakpoints {
    pub fn give_notice(&self, breakpoint: u32, text: &str) {
        // The same notice about another launch is no news.
        let gist = text.replace(|character: char| character.is_ascii_digit(), "");
        if self.seen.lock().notices.insert((breakpoint, gist)) {
            stop::notify(Event::Notice(format!("cl#{breakpoint}: {text}")));
        }
    }

    pub(super) fn note_launch(&self, kernel: &str) {
        let kernels = &mut self.seen.lock().kernels;
        if !kernels.contains(kernel) {
            kernels.insert(kernel.into());
        }
    }

    pub(super) fn note_library(&self, directives: &Directives, program: &Program, library: &Steppable) {
        for (number, place) in places(directives) {
            let CodeLocation::Line { file, line } = place else { continue };
            let found = library.line_for(place);
            let is_here =
                found.is_some() || program.source().units.iter().any(|unit| holds_line(unit, file, *line));
            if is_here && self.seen.lock().placed.insert(number) {
                match found {
                    Some(found) if found == *line => {}
                    Some(found) => self
                        .give_notice(number, &format!("{place} has no code, so this stops on line {found}")),
                    None => self.give_notice(number, &format!("{place} has no code of a kernel")),
                }
            }
        }
    }

    /// The program is ending: names the breakpoints that never found their kernel.
    pub fn at_exit(&self) {
        for (number, place) in self.directives().into_iter().flat_map(places) {
            let why = {
                let Seen { kernels, placed, .. } = &*self.seen.lock();
                match place {
                    CodeLocation::Kernel(glob) if !kernels.iter().any(|name| glob_matches(glob, name)) => {
                        format!("among those launched, {}", unknown_kernel(glob, kernels))
                    }
                    CodeLocation::Line { .. } if !placed.contains(&number) => {
                        format!("no kernel that was launched has {place}")
                    }
                    _ => continue,
                }
            };
            self.give_notice(number, &why);
        }
    }
}
