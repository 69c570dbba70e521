//! The asynchronous copies that a group has in flight.
//!
//! A copy belongs to no work-item: its records have a number of their own. When it starts, it races with the accesses
//! that no barrier has put before it. Until its wait, it races with every access to its elements.

use std::cell::{Cell, RefCell};

use super::record::{SITE_SHIFT, WRITES};
use crate::checks::Access;

/// A kernel that never waits would make every access search an ever longer list.
const MOST_IN_FLIGHT: usize = 64;

/// One side of a copy. `stride` counts elements, and `size` is an element's.
pub struct Elements {
    pub start: u64,
    pub count: u64,
    pub stride: u64,
    pub size: u64,
}

impl Elements {
    /// How far into the access its first byte of these elements lies.
    fn first_byte_in(&self, access: &Access) -> Option<usize> {
        let (end, step) = (access.address + access.facts.size, self.stride.saturating_mul(self.size).max(1));
        let index = match access.address.checked_sub(self.start.saturating_add(self.size)) {
            Some(beyond_first) if self.stride > 0 => beyond_first / step + 1,
            Some(_) => return None,
            None => 0,
        };
        let start = self.start.saturating_add(index.saturating_mul(step));
        (index < self.count && start < end).then(|| start.saturating_sub(access.address) as usize)
    }
}

pub struct Transfer {
    pub site: u32,
    pub event: u64,
    pub target: Elements,
    pub source: Elements,
}

#[derive(Default)]
pub struct Copies {
    in_flight: RefCell<Vec<Transfer>>,
    is_copying: Cell<bool>,
    /// The site of the last `wait_group_events`.
    pub last_wait: Cell<Option<u32>>,
}

impl Copies {
    pub fn clear(&self) {
        self.in_flight.borrow_mut().clear();
        self.is_copying.set(false);
        self.last_wait.set(None);
    }

    /// The accesses from now on are a copy's.
    pub fn begin(&self) {
        self.is_copying.set(true);
    }

    pub fn is_copying(&self) -> bool {
        self.is_copying.get()
    }

    /// Whether a copy is being made, or is in flight.
    pub fn are_busy(&self) -> bool {
        self.is_copying() || !self.in_flight.borrow().is_empty()
    }

    pub fn end(&self, transfer: Transfer) {
        self.is_copying.set(false);
        let mut in_flight = self.in_flight.borrow_mut();
        if in_flight.len() < MOST_IN_FLIGHT {
            in_flight.push(transfer);
        }
    }

    pub fn complete(&self, event: u64, site: u32) {
        self.in_flight.borrow_mut().retain(|transfer| transfer.event != event);
        self.last_wait.set(Some(site));
    }

    /// The site and the class of a copy that the access races with, as in a record, and how far into the access.
    pub fn conflict(&self, access: &Access) -> Option<(u64, usize)> {
        self.in_flight.borrow().iter().find_map(|Transfer { site, target, source, .. }| {
            let site = u64::from(*site) << SITE_SHIFT;
            let with_source = || Some((site, source.first_byte_in(access).filter(|_| access.writes())?));
            target.first_byte_in(access).map(|at| (site | WRITES, at)).or_else(with_source)
        })
    }
}
