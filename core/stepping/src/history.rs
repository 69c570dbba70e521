//! Probe handlers that run a group again with no stops, to learn where its work-items went.

use std::collections::VecDeque;

use clgdb_kernel_abi::probe_table::SiteKind;
use clgdb_model::stepping::Id;
use rustc_hash::FxHashMap;

use crate::scheduler::{ProbeAction, ProbeHandler, ProbeHit};

/// `cl back` reaches at most this many steps into the past at once.
const MOST_STEPS: usize = 1 << 20;

/// Which of a work-item's arrivals at a site this is, in terms that fit every work-item of the launch.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Iteration {
    /// The barriers that the work-item has passed.
    barriers: u64,
    /// The work-item's arrivals at the site since its last barrier, from 1.
    count: u64,
}

impl Iteration {
    fn advance(&mut self, at: &ProbeHit) -> Iteration {
        let barriers = at.fiber.barriers();
        *self = Iteration { barriers, count: if self.barriers == barriers { self.count + 1 } else { 1 } };
        *self
    }
}

/// A work-item's arrival at a site.
#[derive(Clone, Copy, Debug, Default)]
pub struct Arrival {
    pub site: usize,
    pub iteration: Iteration,
}

#[derive(Clone, Copy)]
struct Step {
    /// The frame's address, which is higher in a caller.
    frame: usize,
    line: u32,
    /// Whether `next` would stop here.
    starts_line: bool,
}

/// Follows one work-item up to one of its steps.
pub struct StepHistory {
    item: Id,
    last_step: u64,
    steps_taken: VecDeque<Step>,
    iterations: FxHashMap<usize, Iteration>,
    /// Where the last step came to. `None` if the work-item did not get that far.
    pub arrival: Option<Arrival>,
}

impl StepHistory {
    pub fn new(item: Id, last_step: u64) -> StepHistory {
        StepHistory {
            item,
            last_step,
            steps_taken: VecDeque::new(),
            iterations: FxHashMap::default(),
            arrival: None,
        }
    }

    /// The steps that begin a line before the present moment, the latest first, each with its frame.
    fn earlier_lines(&self, mid_line: bool, enters_calls: bool) -> impl Iterator<Item = (u64, usize)> {
        let mut frame = 0;
        (1..=self.last_step).rev().zip(self.steps_taken.iter().rev()).filter_map(move |(step, taken)| {
            let is_in_call = taken.frame < frame;
            frame = frame.max(taken.frame);
            let is_earlier = mid_line || step < self.last_step;
            (taken.starts_line && is_earlier && (enters_calls || !is_in_call)).then_some((step, taken.frame))
        })
    }

    /// The step `lines` lines before the last one, and how many lines were lacking.
    pub fn back(&self, lines: u64, mid_line: bool, enters_calls: bool) -> (u64, u64) {
        let earlier = self.earlier_lines(mid_line, enters_calls).zip((0..lines).rev());
        earlier.last().map_or((self.last_step, lines), |((step, _), lacking)| (step, lacking))
    }

    /// The step that began the line which called the last step's function.
    pub fn call(&self) -> Option<u64> {
        let own = self.steps_taken.back()?.frame;
        self.earlier_lines(false, false).find(|(_, frame)| *frame > own).map(|(step, _)| step)
    }
}

impl ProbeHandler for StepHistory {
    fn at_probe(&mut self, at: &ProbeHit) -> ProbeAction {
        if at.fiber.id() != self.item || at.kind == SiteKind::Leave {
            return ProbeAction::Continue;
        }
        let (frame, line) = (at.frame.base, at.line());
        let is_new = self.steps_taken.back().is_none_or(|last| (last.frame, last.line) != (frame, line));
        if self.steps_taken.len() == MOST_STEPS {
            self.steps_taken.pop_front();
        }
        self.steps_taken.push_back(Step { frame, line, starts_line: is_new && at.kind == SiteKind::Line });
        let iteration = self.iterations.entry(at.site).or_default().advance(at);
        if at.fiber.steps() < self.last_step {
            return ProbeAction::Continue;
        }
        self.arrival = Some(Arrival { site: at.site, iteration });
        ProbeAction::Abandon
    }
}

/// Shows every probe to `look` before `handler` decides on it.
pub struct Observed<'a, F> {
    pub handler: &'a mut dyn ProbeHandler,
    pub look: F,
}

impl<F: FnMut(&ProbeHit)> ProbeHandler for Observed<'_, F> {
    fn at_probe(&mut self, at: &ProbeHit) -> ProbeAction {
        (self.look)(at);
        self.handler.at_probe(at)
    }
}

/// Calls `arrived` whenever a work-item comes to `site`, until it says that it has seen enough.
pub struct Arrivals<F> {
    site: usize,
    iterations: FxHashMap<usize, Iteration>,
    arrived: F,
}

impl<F: FnMut(&ProbeHit, Iteration) -> ProbeAction> Arrivals<F> {
    pub fn new(site: usize, arrived: F) -> Arrivals<F> {
        Arrivals { site, iterations: FxHashMap::default(), arrived }
    }
}

impl<F: FnMut(&ProbeHit, Iteration) -> ProbeAction> ProbeHandler for Arrivals<F> {
    fn at_probe(&mut self, at: &ProbeHit) -> ProbeAction {
        match at.site == self.site {
            true => (self.arrived)(at, self.iterations.entry(at.index).or_default().advance(at)),
            false => ProbeAction::Continue,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Line 1, line 2 with a call of lines 8 and 9, then line 3.
    fn history(steps: usize) -> StepHistory {
        let all = [(9, 1, true), (9, 2, true), (5, 8, true), (5, 9, true), (9, 2, false), (9, 3, true)];
        let steps_taken =
            all[..steps].iter().map(|&(frame, line, starts_line)| Step { frame, line, starts_line });
        StepHistory { steps_taken: steps_taken.collect(), ..StepHistory::new([0; 3], steps as u64) }
    }

    #[test]
    fn going_back_passes_over_a_call_and_out_of_one() {
        assert_eq!(history(6).back(1, false, false), (2, 0));
        assert_eq!(history(4).back(2, false, false), (2, 0));
        assert_eq!(history(6).back(5, false, false), (1, 3));
    }

    #[test]
    fn going_back_can_enter_a_call_or_leave_one() {
        assert_eq!([1, 3].map(|lines| history(6).back(lines, false, true)), [(4, 0), (2, 0)]);
        assert_eq!([4, 6].map(|steps| history(steps).call()), [Some(2), None]);
    }

    #[test]
    fn from_within_a_line_its_start_comes_first() {
        assert_eq!(history(6).back(1, true, false), (6, 0));
        assert_eq!(history(5).back(1, true, false), (2, 0));
    }
}
