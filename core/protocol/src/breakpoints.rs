//! Replies about clgdb's own breakpoints.

use clgdb_model::control::Trigger;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One of clgdb's breakpoints.
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
pub struct ListedBreakpoint {
    /// The 2 of `cl#2`.
    pub number: u32,
    pub enabled: bool,
    pub hits: u64,
    /// Completes the sentence "It stops ...".
    pub description: String,
    pub trigger: Trigger,
}

#[derive(Debug, Serialize, JsonSchema)]
pub struct BreakpointList {
    pub breakpoints: Vec<ListedBreakpoint>,
}

/// A new breakpoint.
#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct AddedBreakpoint {
    #[serde(flatten)]
    pub breakpoint: ListedBreakpoint,
    /// Whether it replaces the breakpoint on every error that a session starts with.
    pub replaced_default: bool,
    /// What the user should know at once, such as that no kernel has the name yet.
    pub remark: Option<String>,
}

#[derive(Debug, Serialize, Deserialize, JsonSchema)]
pub struct ChangedBreakpoints {
    pub change: BreakpointChange,
    pub numbers: Vec<u32>,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema, strum::Display)]
#[serde(rename_all = "lowercase")]
pub enum BreakpointChange {
    Deleted,
    Enabled,
    Disabled,
}
