//! Puts faults into words, from plain data. The engine's checks and those on the device both use it.
//!
//! Each function gives a [`Fault`](crate::Fault) that has no place yet. Offsets are in bytes from an object's start.

mod accesses;
mod arithmetic;
mod bad_values;
mod divergence;
mod flaws;
mod handovers;
mod images;
mod races;
mod subject;

pub use accesses::{access_of, stray};
pub use arithmetic::{not_finite, signed_overflow, spoilt_result};
pub use bad_values::{USED_HERE, division_by_zero, use_of};
pub use divergence::{Divergence, OtherItem};
pub use flaws::flaw;
pub use handovers::{Handover, Lack, unpromised, volatile_flag};
pub use races::{Between, Racer, is_between_groups, race};
pub use subject::Subject;
