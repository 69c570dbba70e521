//! Pairs of unordered commands that cannot be judged yet.
//!
//! A launch's bytes are known only once it has been checked. And the program may still order a command that waits
//! for a user event, by setting that event after the other command has ended.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use clgdb_model::finding::Finding;
use clgdb_objects::Stack;

use super::command::Command;
use super::report;

/// Beyond this many, the oldest go unjudged.
const MOST_PAIRS: usize = 256;
/// The same for the pairs of one new command.
const MOST_RIVALS: usize = 16;

struct Pair {
    earlier: Arc<Command>,
    later: Arc<Command>,
}

#[derive(Default)]
pub struct Suspects(VecDeque<Pair>);

impl Pair {
    fn is_ripe(&self) -> bool {
        let is_known = |it: &Command| it.event.get().is_some() && it.touches.get().is_some();
        let both = [&self.earlier, &self.later];
        both.iter().all(|it| is_known(it)) && !both.iter().any(|it| it.holdup.lasts())
    }

    fn finding(&self) -> Option<Finding> {
        let Pair { earlier, later } = self;
        let Some(clash) = earlier.clash(later.touches.get()?) else {
            let is_blind = [earlier, later].iter().any(|it| it.has_unknown_bytes.load(Relaxed));
            return (is_blind && earlier.shares_object_with(later)).then(|| report::unjudged(earlier, later));
        };
        (!self.earlier.is_reported.swap(true, Relaxed))
            .then(|| report::race(&self.earlier, &self.later, &clash))
    }
}

impl Suspects {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// `rivals` has the latest first.
    pub fn add(&mut self, later: &Arc<Command>, rivals: Vec<Arc<Command>>) {
        self.0.extend(
            rivals.into_iter().take(MOST_RIVALS).map(|earlier| Pair { earlier, later: later.clone() }),
        );
        self.0.drain(..self.0.len().saturating_sub(MOST_PAIRS));
    }

    /// The program knows that this command has ended, so a command that is still held comes after it.
    pub fn note_end(&mut self, ended: &Arc<Command>) {
        let comes_first =
            |one: &Arc<Command>, other: &Command| Arc::ptr_eq(one, ended) && other.holdup.lasts();
        self.0.retain(|Pair { earlier, later }| !comes_first(earlier, later) && !comes_first(later, earlier));
    }

    pub fn acquit(&mut self, command: &Arc<Command>) {
        self.0.retain(|pair| !Arc::ptr_eq(&pair.earlier, command) && !Arc::ptr_eq(&pair.later, command));
    }

    /// Judges the pairs that can be judged now. Each finding comes with the call that it belongs to.
    pub fn judge(&mut self) -> Vec<(Stack, Finding)> {
        let mut findings: Vec<(Stack, Finding)> = Vec::new();
        self.0.retain(|pair| {
            let is_ripe = pair.is_ripe();
            let finding = is_ripe.then(|| pair.finding()).flatten();
            findings.extend(finding.map(|finding| (pair.later.stack, finding)));
            !is_ripe
        });
        findings
    }
}
