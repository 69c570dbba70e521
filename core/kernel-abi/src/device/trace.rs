//! What the host and a twin tell each other for a *trace*: the values that work-items read and write, in order.
//!
//! The buffer starts with a [`Request`]. Then comes an `i64` for stored pointers, and one for each parameter: the address
//! or the offset of the watched bytes, or `i64::MIN`. Then come the [`Entry`]s, each followed by its value in
//! multiples of 8 bytes. `trace.cl` in the compiler writes them.

use bytemuck::{Pod, Zeroable};
use clgdb_model::finding::Location;
use clgdb_model::types::Type;
use serde::{Deserialize, Serialize};

use crate::manifest::Declaration;

/// A twin that is built with this can leave out the groups that are not traced.
pub const SKIPPING_OPTION: &str = "-DCLGDB_MAY_SKIP";

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Request {
    /// In words from the buffer's start. It passes `capacity` once entries are lost.
    pub used: u32,
    pub capacity: u32,
    /// The linear index of the traced group, or [`Request::ALL`] to record only the writes of the watched bytes.
    pub group: u32,
    /// The index in its group of the traced work-item, or `ALL`. Of the others, only writes to memory are recorded.
    pub item: u32,
    pub skips_other_groups: u32,
    pub watched_bytes: u32,
}

impl Request {
    pub const ALL: u32 = u32::MAX;
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, packed(4))]
pub struct Entry {
    /// One more than its index, so that 0 ends the entries.
    pub step: u32,
    pub group: u32,
    pub item: u32,
    /// An [`Object::code`](super::Object::code).
    pub object: u32,
    /// In an image, each pixel counts as [`PIXEL_BYTES`](super::races::PIXEL_BYTES), and the border is negative.
    pub offset: i64,
}

/// A place in the kernel that reads or writes a value, or that decides where to go on.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Step {
    pub kind: StepKind,
    /// For a variable that is no memory: a number that only its steps have.
    pub variable: Option<usize>,
    /// That variable's, unless it is a temporary.
    pub declaration: Option<Declaration>,
    pub location: Option<Location>,
    /// Whether it is the first step of its line, in its own copy of the function.
    pub starts_line: bool,
    /// Of the value that is recorded, if one is. Its integers count as signed, unless a pixel's are not.
    pub ty: Option<Type>,
    pub bytes: u64,
    /// The steps whose values go into its own, and into its address.
    pub inputs: Vec<usize>,
    pub address_inputs: Vec<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum StepKind {
    Read,
    Write,
    /// An atomic operation that may write. Its value is what it finds.
    Update,
    Branch,
}
