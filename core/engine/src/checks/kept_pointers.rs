//! Finds again the object of a pointer that was kept in a struct or an array.
//!
//! Its address tells, unless the group has kept a pointer that may have left its object, as `values - 1` has.

use std::collections::VecDeque;

use crate::runtime::{Identity, Object, Worker};

const MOST_VARIABLES: usize = 16;

/// For one group.
#[derive(Default)]
pub struct KeptPointers {
    has_stray: bool,
    /// The latest private variables that were pointed to: the address of each one's descriptor, and a copy.
    variables: VecDeque<(usize, Object)>,
}

fn reaches(object: &Object, address: u64) -> bool {
    object.size > 0 && address.wrapping_sub(object.base) <= object.size
}

impl KeptPointers {
    pub fn clear(&mut self) {
        self.has_stray = false;
        self.variables.clear();
    }

    pub fn note_store(&mut self, object: &Object, address: u64) {
        match object.identity() {
            Identity::Private(_) if object.holds(address, 1) => {
                // A variable has ended if this one has its place.
                self.variables.retain(|(_, old)| !object.holds(old.base, 1) && !old.holds(object.base, 1));
                self.variables.truncate(MOST_VARIABLES - 1);
                self.variables.push_front((std::ptr::from_ref(object) as usize, *object));
            }
            // The end of a variable may be the start of the next.
            Identity::Private(_) => self.has_stray = true,
            _ => self.has_stray |= address != 0 && !reaches(object, address),
        }
    }

    pub fn object_of_loaded(&self, worker: &Worker, address: u64) -> *const Object {
        let variable = || {
            let (at, copy) = self.variables.iter().find(|(_, variable)| variable.holds(address, 1))?;
            // SAFETY: it is on a stack of this group's. If its function has returned, it may have changed.
            let now = unsafe { (*at as *const Object).read() };
            (bytemuck::bytes_of(&now) == bytemuck::bytes_of(copy)).then_some(*at as *const Object)
        };
        let mut places = worker.objects.iter().filter(|object| reaches(object, address));
        match (places.next(), places.next()) {
            _ if self.has_stray => &Object::UNKNOWN,
            (Some(place), None) => place,
            (None, _) => variable().unwrap_or(&Object::UNKNOWN),
            // Two that overlap or meet.
            _ => &Object::UNKNOWN,
        }
    }
}
