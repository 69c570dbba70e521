//! `cl back` and `cl item`: finds the step that the user asks for, by running groups again.

use clgdb_kernel_abi::probe_table::SiteKind;
use clgdb_model::stepping::{Destination, Earlier, Id, ItemFilter, SteppingMessage, StopCause, id_text};
use clgdb_model::text::counted;
use clgdb_runtime::Aborted;

use crate::history::{Arrivals, Iteration, Observed, StepHistory};
use crate::scheduler::{Position, ProbeAction, ProbeHit, Scheduler, StopRequest};
use crate::session::Session;
use crate::triggers::Triggers;

/// A stop that is due when a work-item has made so many steps.
pub struct PendingStop {
    pub item: Id,
    pub step: u64,
    pub stop: StopRequest,
    /// The user has seen all that comes before the stop, so nothing stops on the way.
    pub is_replay: bool,
}

/// The stop at a launch's destination. This leaves the launch's memory in any state.
pub fn stop_on(
    Destination { item, line, visit }: &Destination,
    session: &Session,
    scheduler: &Scheduler,
) -> Result<PendingStop, Aborted> {
    let (sites, mut first_site, mut steps) = (&session.context.library.table.sites, None, Vec::new());
    let look = |at: &ProbeHit| {
        let here = &sites[at.site].location;
        let is_there = at.kind == SiteKind::Line
            && line
                .as_ref()
                .is_some_and(|it| it.line == here.line && it.file.file_name() == here.file.file_name());
        // The head of a loop has several sites.
        if is_there
            && at.fiber.id() == *item
            && *first_site.get_or_insert(at.site) == at.site
            && (steps.len() as u64) < *visit
        {
            steps.push(at.fiber.steps());
        }
    };
    let mut history = StepHistory::new(*item, u64::MAX);
    session.rerun(
        scheduler,
        session.context.group_of(*item),
        &mut Observed { handler: &mut history, look },
    )?;
    let note = line
        .as_ref()
        .filter(|_| steps.is_empty())
        .map(|at| format!("The work-item does not come to line {}, so this is its first.", at.line));
    Ok(stop_at(*item, steps.pop().unwrap_or(1), note))
}

/// The user's `cl back` or `cl item`.
pub struct MoveRequest {
    from: Position,
    goal: Goal,
}

enum Goal {
    Back(Earlier),
    Other(ItemFilter),
}

impl MoveRequest {
    pub fn new(message: &SteppingMessage, scheduler: &Scheduler) -> Option<MoveRequest> {
        let (from, goal) = match message {
            SteppingMessage::Back { from, to } => (from, Goal::Back(*to)),
            SteppingMessage::Move { from, to } => (from, Goal::Other(*to)),
            _ => return None,
        };
        Some(MoveRequest { from: Position::of(from, scheduler)?, goal })
    }

    /// Where to stop. This leaves the launch's memory in any state.
    pub fn plan(&self, session: &Session, scheduler: &Scheduler) -> Result<PendingStop, Aborted> {
        let Position { item, step, .. } = self.from;
        let (mut history, mut last_hit) = (StepHistory::new(item, step), None);
        let mut triggers = None;
        if let (Goal::Back(Earlier::Breakpoint), Some(directives)) =
            (&self.goal, session.context.debugger.directives())
        {
            triggers.insert(Triggers::default()).arm(directives, &session.context);
        }
        let look = |at: &ProbeHit| {
            let is_earlier = at.fiber.id() == item && (at.fiber.steps() < step || self.from.is_mid_line);
            if let Some(stop) =
                triggers.as_ref().filter(|_| is_earlier).and_then(|it| it.stop_in_the_past(at))
            {
                last_hit = Some(PendingStop { item, step: at.fiber.steps(), stop, is_replay: true });
            }
        };
        session.rerun(
            scheduler,
            session.context.group_of(item),
            &mut Observed { handler: &mut history, look },
        )?;
        let Some(arrival) = history.arrival else {
            return Ok(stop_at(
                item,
                1,
                Some("The work-item took another way when it ran again, so it starts over.".into()),
            ));
        };
        Ok(match self.goal {
            Goal::Back(to) => {
                let pending = last_hit.unwrap_or_else(|| self.stop_in(&history, to));
                session.edits.forget_after(item, pending.step);
                pending
            }
            Goal::Other(to) => {
                let found = find(session, scheduler, to, arrival.site, arrival.iteration)?;
                self.stop_for(found, to, session, arrival.site)
            }
        })
    }

    /// Where going back ends, if it meets no breakpoint.
    fn stop_in(&self, history: &StepHistory, to: Earlier) -> PendingStop {
        let Position { item, step, is_mid_line } = self.from;
        match to {
            Earlier::Lines(lines) | Earlier::Steps(lines) => {
                let (step, lacking) = history.back(lines, is_mid_line, matches!(to, Earlier::Steps(_)));
                let note = match lines - lacking {
                    _ if lacking == 0 => None,
                    0 => Some("This is the work-item's first line.".into()),
                    done => Some(format!("Went back {}, which is as far as it goes.", counted(done, "line"))),
                };
                stop_at(item, step, note)
            }
            Earlier::Caller => match history.call() {
                Some(call) => stop_at(item, call, None),
                None => stop_at(
                    item,
                    step,
                    Some("The work-item is in no call that it could go back out of.".into()),
                ),
            },
            Earlier::Breakpoint => stop_at(
                item,
                1,
                Some("No breakpoint held earlier, so this is the work-item's first line.".into()),
            ),
        }
    }

    fn stop_for(&self, found: Option<Found>, to: ItemFilter, session: &Session, site: usize) -> PendingStop {
        let location = &session.context.library.table.sites[site].location;
        let line = format!("{}:{}", location.file.file_name().unwrap_or_default().display(), location.line);
        let text = |id| id_text(id, session.context.launch.range.dimensions);
        match (found, to) {
            (Some(Found { item, step, is_exact }), _) => {
                let note = format!(
                    "Work-item {} is not at {line} in that turn of the loop; this is its nearest.",
                    text(item)
                );
                stop_at(item, step, (!is_exact).then_some(note))
            }
            (None, to) => {
                let who = match to {
                    ItemFilter::Item(id) => format!("Work-item {} never gets", text(id)),
                    ItemFilter::Group(id) => format!("No work-item of group {} gets", text(id)),
                    ItemFilter::First | ItemFilter::All => "No work-item of the first group gets".into(),
                };
                let note = format!("{who} to {line}, so work-item {} stays in focus.", text(self.from.item));
                stop_at(self.from.item, self.from.step, Some(note))
            }
        }
    }
}

fn stop_at(item: Id, step: u64, note: Option<String>) -> PendingStop {
    PendingStop { item, step, stop: StopRequest::of(StopCause::Moved(note)), is_replay: true }
}

struct Found {
    item: Id,
    step: u64,
    is_exact: bool,
}

/// The arrival of one of `items` at `site` in `iteration`, or else the last before it, or else the first after.
fn find(
    session: &Session,
    scheduler: &Scheduler,
    items: ItemFilter,
    site: usize,
    iteration: Iteration,
) -> Result<Option<Found>, Aborted> {
    let (group, only) = match items {
        ItemFilter::Item(id) => (session.context.group_of(id), Some(id)),
        ItemFilter::Group(id) => (session.context.group_index(id), None),
        ItemFilter::First | ItemFilter::All => (0, None),
    };
    let mut found: Option<Found> = None;
    let mut arrivals = Arrivals::new(site, |at: &ProbeHit, now: Iteration| {
        let item = at.fiber.id();
        if only.is_some_and(|only| only != item) {
            return ProbeAction::Continue;
        }
        if now == iteration || found.as_ref().is_none_or(|found| found.item == item && now < iteration) {
            found = Some(Found { item, step: at.fiber.steps(), is_exact: now == iteration });
        }
        if now == iteration || (only.is_some() && now > iteration) {
            ProbeAction::Abandon
        } else {
            ProbeAction::Continue
        }
    });
    session.rerun(scheduler, group, &mut arrivals)?;
    Ok(found)
}
