//! What a call's command touches and waits for, and how a feature follows it or stands in for it.

pub mod access;
pub mod footprint;
pub mod launch_rules;
pub mod ledger;
pub mod markers;
pub mod order;
pub mod stand_in;
pub mod witness;
