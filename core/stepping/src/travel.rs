//! `cl back` and `cl item`: finds the step that the user asks for, by running groups again.

use clgdb_model::stepping::{Cause, Id, Items, Message, Standpoint, id_text};
use clgdb_model::text::counted;
use clgdb_runtime::Aborted;

use super::director::{At, Cue, Halt};
use super::live::Heading;
use super::session::Session;
use super::stage::Stage;
use super::trail::{Arrivals, Trail, Turn};

/// Where a work-item stands, in terms that hold when its group is run again.
#[derive(Clone, Copy)]
pub struct Position {
    pub item: Id,
    pub step: u64,
    pub is_mid_line: bool,
}

impl Position {
    pub fn of(&Standpoint { item, address }: &Standpoint, stage: &Stage) -> Option<Position> {
        let (lane, library) = (stage.lane_of(item)?, stage.setting.library);
        let marker = lane.pose()?.marker;
        let address = address.map_or(marker.address(), |address| address as usize);
        // After `finish` the work-item is in the caller, just before the probe that says so.
        let has_returned =
            library.function_at(address).is_some_and(|at| at != library.table.sites[marker.site()].function);
        let is_mid_line = lane.steps() > 0 && address != marker.address();
        Some(Position { item, step: lane.steps().max(1) + u64::from(has_returned), is_mid_line })
    }
}

pub struct Order {
    from: Position,
    goal: Goal,
}

enum Goal {
    Back(u64),
    Other(Items),
}

impl Order {
    pub fn new(message: &Message, stage: &Stage) -> Option<Order> {
        let (from, goal) = match message {
            Message::Back { from, lines } => (from, Goal::Back(*lines)),
            Message::Move { from, to } => (from, Goal::Other(*to)),
            _ => return None,
        };
        Some(Order { from: Position::of(from, stage)?, goal })
    }

    /// Where to stop. This leaves the launch's memory in any state.
    pub fn plan(&self, session: &Session, stage: &Stage) -> Result<Heading, Aborted> {
        let Position { item, step, .. } = self.from;
        let mut trail = Trail::new(item, step);
        session.rehearse(stage, session.setting.group_of(item), &mut trail)?;
        let Some(visit) = trail.visit else {
            return Ok(heading(
                item,
                1,
                Some("The work-item took another way when it ran again, so it starts over.".into()),
            ));
        };
        Ok(match self.goal {
            Goal::Back(lines) => {
                let (step, lacking) = trail.back(lines, self.from.is_mid_line);
                session.edits.forget_after(item, step);
                let note = match lines - lacking {
                    _ if lacking == 0 => None,
                    0 => Some("This is the work-item's first line.".into()),
                    done => Some(format!("Went back {}, which is as far as it goes.", counted(done, "line"))),
                };
                heading(item, step, note)
            }
            Goal::Other(to) => {
                let found = find(session, stage, to, visit.site, visit.turn)?;
                self.heading_to(found, to, session, visit.site)
            }
        })
    }

    fn heading_to(&self, found: Option<Found>, to: Items, session: &Session, site: usize) -> Heading {
        let location = &session.setting.library.table.sites[site].location;
        let line = format!("{}:{}", location.file.file_name().unwrap_or_default().display(), location.line);
        let text = |id| id_text(id, session.setting.launch.range.dimensions);
        match (found, to) {
            (Some(Found { item, step, is_exact }), _) => {
                let note = format!(
                    "Work-item {} is not at {line} in that turn of the loop; this is its nearest.",
                    text(item)
                );
                heading(item, step, (!is_exact).then_some(note))
            }
            (None, to) => {
                let who = match to {
                    Items::Item(id) => format!("Work-item {} never gets", text(id)),
                    Items::Group(id) => format!("No work-item of group {} gets", text(id)),
                    Items::First | Items::All => "No work-item of the first group gets".into(),
                };
                let note = format!("{who} to {line}, so work-item {} stays in focus.", text(self.from.item));
                heading(self.from.item, self.from.step, Some(note))
            }
        }
    }
}

fn heading(item: Id, step: u64, note: Option<String>) -> Heading {
    Heading { item, step, halt: Halt::of(Cause::Moved(note)), is_replay: true }
}

struct Found {
    item: Id,
    step: u64,
    is_exact: bool,
}

/// The arrival of one of `items` at `site` in `turn`, or else the last before it, or else the first after.
fn find(
    session: &Session,
    stage: &Stage,
    items: Items,
    site: usize,
    turn: Turn,
) -> Result<Option<Found>, Aborted> {
    let (group, only) = match items {
        Items::Item(id) => (session.setting.group_of(id), Some(id)),
        Items::Group(id) => (session.setting.group_index(id), None),
        Items::First | Items::All => (0, None),
    };
    let mut found: Option<Found> = None;
    let mut arrivals = Arrivals::new(site, |at: &At, now: Turn| {
        let item = at.lane.id();
        if only.is_some_and(|only| only != item) {
            return Cue::Pass;
        }
        if now == turn || found.as_ref().is_none_or(|found| found.item == item && now < turn) {
            found = Some(Found { item, step: at.lane.steps(), is_exact: now == turn });
        }
        if now == turn || (only.is_some() && now > turn) { Cue::Abandon } else { Cue::Pass }
    });
    session.rehearse(stage, group, &mut arrivals)?;
    Ok(found)
}
