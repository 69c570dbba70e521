//! The words for two accesses that nothing orders.

use clgdb_kernel_abi::fences::Memory;
use clgdb_model::finding::{Finding, Kind, Location};
use clgdb_model::launch::NdRange;

use crate::launch::Fault;

const HELP_BETWEEN_GROUPS: &str =
    "no barrier orders two groups: use atomic operations, another buffer, or a second launch";

/// One of the two accesses.
pub struct Racer {
    /// Absent if it is one of several, whose ids are lost.
    pub global_id: Option<[u64; 3]>,
    /// Whether an asynchronous copy of that work-item's group makes the access.
    pub is_copy: bool,
    pub writes: bool,
    pub is_atomic: bool,
    pub location: Option<Location>,
}

/// What lies between the two.
pub enum Between {
    Groups,
    /// One that does not order their memory.
    Barrier(Option<Location>),
    /// A call of `wait_group_events`.
    Wait(Option<Location>),
    /// One access is a copy that has not been waited for.
    CopyInFlight,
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
    memory: Memory,
    range: &NdRange,
) -> Fault {
    let who = |racer: &Racer, unnamed: &str| match racer.global_id {
        Some(_) if racer.is_copy => "an asynchronous copy".into(),
        Some(id) => range.item_name(id),
        None => unnamed.to_string(),
    };
    let ([own, rival], verb) = ([&first, &second].map(|it| who(it, "another work-item")), second.verb());
    let apart = if matches!(between, Between::Groups) { ", in another group," } else { "" };
    let message = format!("{own} {} {part} while {rival}{apart} {verb} it", first.verb());
    let label = format!("{} {verb} it here", who(&second, "one of several work-items"));
    let fault = Fault::new(Kind::DataRace, message).related(label, second.location);
    let fence = memory.fence_name();
    match between {
        Between::Groups if first.is_atomic && second.is_atomic => fault.help(
            "one of the two is atomic only within its work-group or sub-group: give both memory_scope_device",
        ),
        _ if first.is_atomic && second.is_atomic => {
            fault.help("one of the two is atomic only within its sub-group: give both memory_scope_work_group")
        }
        Between::Groups => fault.help(HELP_BETWEEN_GROUPS),
        Between::Barrier(barrier) => fault.related("this is the last barrier between them".into(), barrier).help(format!(
            "the barrier between the two accesses does not order this memory: it needs {fence}, for the whole group"
        )),
        Between::Wait(wait) => fault.related("this wait lies between them".into(), wait).help(format!(
            "wait_group_events orders only the copies that it waits for: put barrier({fence}) between the two accesses"
        )),
        Between::CopyInFlight => fault.help(format!(
            "a copy may use its memory from the group's last barrier until wait_group_events: put barrier({fence}) \
             between earlier accesses and the copy, and wait for the copy before later ones"
        )),
        Between::Nothing if first.is_copy || second.is_copy => {
            fault.help(format!("a copy does not wait for earlier accesses: put barrier({fence}) before it"))
        }
        Between::Nothing => fault.help(format!("put barrier({fence}) between the two accesses, or make both atomic")),
    }
}

pub fn is_between_groups(race: &Finding) -> bool {
    race.help.as_deref() == Some(HELP_BETWEEN_GROUPS)
}
