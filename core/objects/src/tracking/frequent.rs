//! The records of the calls that are so frequent, and so short, that a call through a pointer would show.

use clgdb_api::Entry;

use super::{Tracker, kernels, lifetime};
use crate::call::{Call, Phase, Stage};
use crate::history::is_frequent;

impl Tracker {
    pub(super) fn frequent_stages(&'static self) -> [Stage; 2] {
        [Phase::Lifetime, Phase::Track].map(|phase| {
            let counts =
                |entry: Entry| ["clRetain", "clRelease"].iter().any(|verb| entry.name().starts_with(verb));
            let watches =
                move |entry, _: &_| is_frequent(entry) && counts(entry) == (phase == Phase::Lifetime);
            Stage::new(phase, watches, |call| self.track_frequent(call.entry(), call)).inlined()
        })
    }

    /// The body of those stages, for [`Host::track`](crate::passage::Host::track).
    #[inline(always)]
    pub fn track_frequent(&self, entry: Entry, call: &mut Call) {
        match entry {
            Entry::clSetKernelArg => kernels::set_value(call),
            Entry::clCreateBuffer => self.create_buffer(call),
            Entry::clRetainMemObject => lifetime::retain(call),
            Entry::clReleaseMemObject | Entry::clReleaseEvent => lifetime::release(self, call),
            _ => unreachable!("{} is not frequent", entry.name()),
        }
    }
}
