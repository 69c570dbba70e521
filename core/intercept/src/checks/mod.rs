//! The host checks, a module for each.

pub mod acquire;
mod allowance;
pub mod api_error;
pub mod arguments;
pub mod build_error;
pub mod deadlock;
mod fingerprint;
pub mod handles;
pub mod host_pointer;
pub mod leak;
pub mod mapping;
pub mod overrun;
pub mod threads;

use clgdb_model::finding::Related;

use crate::registry::Object;

pub fn created_here(object: &Object) -> Option<Related> {
    object.created().map(|stack| stack.related(format!("{} was created here", object.id())))
}
