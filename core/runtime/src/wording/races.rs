//! The words for two accesses that nothing orders.

use clgdb_model::finding::{Finding, Kind, Location};
use clgdb_model::launch::NdRange;

use crate::launch::Fault;

const HELP_BETWEEN_GROUPS: &str =
    "no barrier orders two groups: use atomic operations, another buffer, or a second launch";

/// One of the two accesses.
pub struct Racer {
    /// Absent if it is one of several, whose ids are lost.
    pub global_id: Option<[u64; 3]>,
    pub writes: bool,
    pub is_atomic: bool,
    pub location: Option<Location>,
}

/// What lies between the two.
pub enum Between {
    Groups,
    /// One that does not order their memory.
    Barrier(Option<Location>),
    Nothing,
}

impl Racer {
    /// The user looks first at the access that gets a wrong value.
    pub fn goes_before(&self, other: &Racer) -> bool {
        self.global_id.is_some() && (self.is_atomic, self.writes) < (other.is_atomic, other.writes)
    }

    fn verb(&self) -> &'static str {
        match (self.is_atomic, self.writes) {
            (false, false) => "reads",
            (false, true) => "writes",
            (true, false) => "atomically reads",
            (true, true) => "atomically updates",
        }
    }
}

/// The fault belongs at the place of `first`. `part` names the bytes.
pub fn race(
    [first, second]: [Racer; 2],
    part: &str,
    between: Between,
    is_local: bool,
    range: &NdRange,
) -> Fault {
    let who = |racer: &Racer, unnamed: &str| racer.global_id.map_or(unnamed.into(), |id| range.item_name(id));
    let ([own, rival], verb) = ([&first, &second].map(|it| who(it, "another work-item")), second.verb());
    let apart = if matches!(between, Between::Groups) { ", in another group," } else { "" };
    let message = format!("{own} {} {part} while {rival}{apart} {verb} it", first.verb());
    let label = format!("{} {verb} it here", who(&second, "one of several work-items"));
    let fault = Fault::new(Kind::DataRace, message).related(label, second.location);
    let fence = if is_local { "CLK_LOCAL_MEM_FENCE" } else { "CLK_GLOBAL_MEM_FENCE" };
    match between {
        Between::Groups => fault.help(HELP_BETWEEN_GROUPS),
        Between::Barrier(barrier) => fault.related("this is the last barrier between them".into(), barrier).help(format!(
            "the barrier between the two accesses does not order this memory: it needs {fence}, for the whole group"
        )),
        Between::Nothing => fault.help(format!("put barrier({fence}) between the two accesses, or make both atomic")),
    }
}

pub fn is_between_groups(race: &Finding) -> bool {
    race.help.as_deref() == Some(HELP_BETWEEN_GROUPS)
}
