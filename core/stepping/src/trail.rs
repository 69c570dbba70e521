//! Directors that run a group again unseen, to learn where its work-items went.

use std::collections::VecDeque;

use clgdb_kernel_abi::probe_table::SiteKind;
use clgdb_model::stepping::Id;
use rustc_hash::FxHashMap;

use super::director::{At, Cue, Director};

/// `cl back` reaches at most this many steps into the past at once.
const LONGEST_TRAIL: usize = 1 << 20;

/// One arrival at a site, in terms that fit every work-item of the launch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Turn {
    /// The barriers that the work-item has passed.
    barriers: u64,
    /// Its arrivals at the site since the last of them, from 1.
    count: u64,
}

impl Turn {
    fn advance(&mut self, at: &At) -> Turn {
        let barriers = at.lane.barriers();
        *self = Turn { barriers, count: if self.barriers == barriers { self.count + 1 } else { 1 } };
        *self
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Visit {
    pub site: usize,
    pub turn: Turn,
}

#[derive(Clone, Copy)]
struct Footprint {
    /// The frame's address, which is higher in a caller.
    frame: usize,
    line: u32,
    /// Whether `next` would stop here.
    starts_line: bool,
}

/// Follows one work-item up to one of its steps.
pub struct Trail {
    item: Id,
    last_step: u64,
    footprints: VecDeque<Footprint>,
    turns: FxHashMap<usize, Turn>,
    /// At the last step. `None` if the work-item did not get that far.
    pub visit: Option<Visit>,
}

impl Trail {
    pub fn new(item: Id, last_step: u64) -> Trail {
        Trail { item, last_step, footprints: VecDeque::new(), turns: FxHashMap::default(), visit: None }
    }

    /// The step `lines` lines before the last one, calls not counted, and how many lines were lacking.
    pub fn back(&self, mut lines: u64, mid_line: bool) -> (u64, u64) {
        let (mut target, mut frame) = (self.last_step, 0);
        for (step, footprint) in (1..=self.last_step).rev().zip(self.footprints.iter().rev()) {
            if lines > 0 && footprint.frame >= frame {
                frame = footprint.frame;
                if footprint.starts_line && (mid_line || step < self.last_step) {
                    (target, lines) = (step, lines - 1);
                }
            }
        }
        (target, lines)
    }
}

impl Director for Trail {
    fn at_probe(&mut self, at: &At) -> Cue {
        if at.lane.id() != self.item || at.kind == SiteKind::Leave {
            return Cue::Pass;
        }
        let (frame, line) = (at.pose.frame, at.line());
        let is_new = self.footprints.back().is_none_or(|last| (last.frame, last.line) != (frame, line));
        if self.footprints.len() == LONGEST_TRAIL {
            self.footprints.pop_front();
        }
        self.footprints.push_back(Footprint {
            frame,
            line,
            starts_line: is_new && at.kind == SiteKind::Line,
        });
        let turn = self.turns.entry(at.site).or_default().advance(at);
        if at.lane.steps() < self.last_step {
            return Cue::Pass;
        }
        self.visit = Some(Visit { site: at.site, turn });
        Cue::Abandon
    }
}

/// Calls `arrived` whenever a work-item comes to `site`, until it says that it has seen enough.
pub struct Arrivals<F> {
    site: usize,
    turns: FxHashMap<usize, Turn>,
    arrived: F,
}

impl<F: FnMut(&At, Turn) -> Cue> Arrivals<F> {
    pub fn new(site: usize, arrived: F) -> Arrivals<F> {
        Arrivals { site, turns: FxHashMap::default(), arrived }
    }
}

impl<F: FnMut(&At, Turn) -> Cue> Director for Arrivals<F> {
    fn at_probe(&mut self, at: &At) -> Cue {
        match at.site == self.site {
            true => (self.arrived)(at, self.turns.entry(at.index).or_default().advance(at)),
            false => Cue::Pass,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Line 1, line 2 with a call of lines 8 and 9, then line 3.
    fn trail(steps: usize) -> Trail {
        let all = [(9, 1, true), (9, 2, true), (5, 8, true), (5, 9, true), (9, 2, false), (9, 3, true)];
        let footprints =
            all[..steps].iter().map(|&(frame, line, starts_line)| Footprint { frame, line, starts_line });
        Trail { footprints: footprints.collect(), ..Trail::new([0; 3], steps as u64) }
    }

    #[test]
    fn going_back_passes_over_a_call_and_out_of_one() {
        assert_eq!(trail(6).back(1, false), (2, 0));
        assert_eq!(trail(4).back(2, false), (2, 0));
        assert_eq!(trail(6).back(5, false), (1, 3));
    }

    #[test]
    fn from_within_a_line_its_start_comes_first() {
        assert_eq!(trail(6).back(1, true), (6, 0));
        assert_eq!(trail(5).back(1, true), (2, 0));
    }
}
