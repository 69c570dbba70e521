//! The kernel checks, a module for each. Compiled code and the scheduler call them.

pub mod arithmetic;
pub mod barriers;
pub mod bounds;
pub mod findings;
pub mod flags;
pub mod kept_pointers;
pub mod race;
pub mod runaway;
pub mod uninitialized;
pub mod words;

use std::cell::RefCell;

use crate::Aborted;
use crate::runtime::{Run, Worker};

/// What the checks remember about the group at hand.
pub struct WorkerState {
    pub findings: RefCell<findings::Findings>,
    pub races: race::GroupState,
    unwritten: uninitialized::GroupState,
    copies: RefCell<barriers::Copies>,
    pub kept_pointers: RefCell<kept_pointers::KeptPointers>,
}

impl WorkerState {
    pub fn new(run: &Run) -> Result<WorkerState, Aborted> {
        Ok(WorkerState {
            findings: RefCell::default(),
            races: race::GroupState::new(run)?,
            unwritten: uninitialized::GroupState::new(run)?,
            copies: RefCell::default(),
            kept_pointers: RefCell::default(),
        })
    }

    pub fn begin_group(&self, worker: &Worker) {
        self.races.begin_group(worker);
        self.unwritten.begin_group(worker);
        self.copies.take();
        self.kept_pointers.borrow_mut().clear();
    }

    /// Other groups may run before this one goes on.
    pub fn pause_group(&self, worker: &Worker) {
        self.unwritten.publish(worker);
    }

    pub fn end_group(&self, worker: &Worker) {
        self.pause_group(worker);
        barriers::check_copies_ended(worker);
    }
}
