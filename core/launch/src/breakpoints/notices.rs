//! Tells the user, once, of a kernel breakpoint that does not work as it was typed.

use std::collections::BTreeSet;

use clgdb_files::cache::is_source_copy;
use clgdb_model::control::{Directives, Event, Trigger};
use clgdb_model::stepping::{CodeLocation, Launched, glob_matches};
use clgdb_objects::stop;
use clgdb_runtime::Program;
use clgdb_stepping::Steppable;

use super::Breakpoints;
use super::choice::holds_line;
use crate::candidate::Candidate;

#[derive(Default)]
pub struct Seen {
    notices: BTreeSet<(u32, String)>,
    launched: Launched,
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

    pub(super) fn note_launch(&self, candidate: &Candidate) {
        if self.seen.lock().launched.kernels.contains(candidate.name) {
            return;
        }
        let build = candidate.build();
        let parts = build.iter().flat_map(|(build, _)| build.parts.iter().flatten());
        let launched = &mut self.seen.lock().launched;
        launched.kernels.insert(candidate.name.into());
        for span in parts.filter_map(|part| part.text.known_map()).flat_map(|map| &map.spans) {
            if !is_source_copy(&span.file) {
                launched.files.extend(span.file.file_name().map(|name| name.to_string_lossy().into()));
            } else if span.file.is_file() {
                launched.copies.insert(candidate.name.into(), span.file.to_string_lossy().into());
            }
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

    /// The program is ending: names the breakpoints that never found their kernel, and lets the debugger
    /// take a last look. Call it when all findings are recorded.
    pub fn at_exit(&self) {
        let Some(directives) = self.directives() else { return };
        let (launched, placed) = {
            let seen = self.seen.lock();
            (seen.launched.clone(), seen.placed.clone())
        };
        for (number, place) in places(directives) {
            let is_bound = match place {
                CodeLocation::Kernel(glob) => launched.kernels.iter().any(|name| glob_matches(glob, name)),
                CodeLocation::Line { .. } => placed.contains(&number),
                CodeLocation::Function(_) => true,
            };
            if !is_bound {
                self.give_notice(number, &launched.why_unbound(place));
            }
        }
        stop::notify(Event::Exiting(launched));
    }
}
