//! The host checks, a module for each.

pub mod api_error;
pub mod arguments;
pub mod build_error;
pub mod handles;
pub mod leak;

use clgdb_model::finding::Related;

use crate::registry::Object;

pub fn created_here(object: &Object) -> Option<Related> {
    object.created().map(|stack| stack.related(format!("{} was created here", object.id())))
}
