//! Finds again the object of a pointer that was kept in a struct or an array.
//!
//! Its address tells, unless the group has kept a pointer that had left its object, as `values - 1` has.

use crate::runtime::{Identity, Object, Worker};

fn reaches(object: &Object, address: u64) -> bool {
    object.size > 0 && address.wrapping_sub(object.base) <= object.size
}

pub fn note_store(worker: &Worker, object: &Object, address: u64) {
    if object.identity() != Identity::Unknown && address != 0 && !reaches(object, address) {
        worker.checks.has_kept_stray_pointer.set(true);
    }
}

/// Where two objects overlap or meet, it cannot tell.
pub fn object_of_loaded<'a>(worker: &'a Worker, address: u64) -> &'a Object {
    let mut candidates = worker.objects.iter().filter(|object| reaches(object, address));
    match (candidates.next(), candidates.next()) {
        (Some(object), None) if !worker.checks.has_kept_stray_pointer.get() => object,
        _ => &Object::UNKNOWN,
    }
}
