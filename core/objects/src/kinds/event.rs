//! Events: those of commands, the application's user events, and those that stand for a launch on the engine.

use std::sync::{Arc, OnceLock};

use clgdb_api::Entry;
use clgdb_driver::Owned;
use clgdb_model::object::ObjectKind;

use super::holdup::Holdup;
use crate::object_type;
use crate::publish::Field;
use crate::registry::{Mark, Object};

object_type!(Event: ObjectKind::Event);

/// A launch that became several commands. The application has the event of the last; these tell when the launch
/// itself ran.
#[derive(Clone)]
pub struct StandIn {
    pub first: Arc<Owned>,
    /// Absent if the last command's end is the launch's.
    pub ending: Option<Arc<Owned>>,
    pub is_on_engine: bool,
    pub failure: Failure,
}

/// The status of a launch that could not finish. The driver takes its commands as complete.
pub type Failure = Arc<OnceLock<i32>>;

/// Most events have none.
pub(crate) struct EventState {
    pub stand_in: Option<StandIn>,
    pub holdup: Holdup,
}

impl Event {
    /// The entry point that made it.
    pub fn entry(self) -> Entry {
        Entry::ALL[self.record().entry.get() as usize]
    }

    pub fn is_user_event(self) -> bool {
        self.entry() == Entry::clCreateUserEvent
    }

    pub fn is_unset_user_event(self) -> bool {
        self.has(Mark::UnsetUserEvent)
    }

    /// Its execution status, as clgdb last saw it.
    pub fn known_status(self) -> i32 {
        self.record().status.get() as i32
    }

    pub fn stand_in(self) -> Option<StandIn> {
        self.lock_state::<EventState>()?.stand_in.clone()
    }

    /// The user events for which its command waits.
    pub(crate) fn holdup(self) -> Option<Holdup> {
        Some(self.lock_state::<EventState>()?.holdup.clone())
    }

    /// For a command that has ended.
    #[inline]
    pub(crate) fn forget_holdup(self) {
        let _holdup = self.lock_state::<EventState>().map(|mut state| std::mem::take(&mut state.holdup));
    }
}

/// For a new event, or the record of a new command.
#[inline]
pub(crate) fn describe(object: Object, entry: Entry) {
    object.record().entry.set(entry as u64);
    set_status(object, opencl_sys::CL_QUEUED);
}

/// For an event, or for the record of a command.
#[inline]
pub(crate) fn set_status(object: Object, status: i32) {
    object.record().status.set(i64::from(status) as u64);
}
