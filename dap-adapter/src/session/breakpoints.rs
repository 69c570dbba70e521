//! The breakpoints that the IDE has asked for. The server keeps them, so they outlive a restart.

use std::collections::BTreeMap;
use std::path::PathBuf;

use clgdb_protocol::request::{AddBreakpoint, BreakOn, Element};

use crate::debugger::operations::{NativeSpec, Placed};

/// One of the IDE's check boxes for exception breakpoints.
pub struct Filter {
    pub id: &'static str,
    pub label: &'static str,
    pub on: BreakOn,
    /// The condition when the user gives none.
    pub default_condition: &'static str,
    /// Explains the condition to the user.
    pub condition: &'static str,
    /// The `cl` breakpoint that does this from the start.
    pub preset: Option<u64>,
}

pub const FILTERS: [Filter; 3] = [
    Filter {
        id: "cl-errors",
        label: "OpenCL errors",
        on: BreakOn::Error,
        default_condition: "",
        condition: "Errors or calls, such as CL_INVALID_* clBuildProgram",
        preset: Some(1),
    },
    Filter {
        id: "cl-findings",
        label: "OpenCL findings",
        on: BreakOn::Finding,
        default_condition: "",
        condition: "Kinds of finding, such as leak data-race",
        preset: Some(2),
    },
    Filter {
        id: "cl-launches",
        label: "Kernel launches",
        on: BreakOn::Kernel,
        default_condition: "*",
        condition: "A kernel, such as blur, or blur item 5,2 launch 3",
        preset: None,
    },
];

impl Filter {
    pub fn spec(&self, condition: Option<&str>) -> Spec {
        let condition = condition.map(str::trim).filter(|text| !text.is_empty());
        Spec::Filter(AddBreakpoint {
            on: self.on,
            filter: condition.unwrap_or(self.default_condition).into(),
        })
    }
}

/// The breakpoints that one request replaces.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Group {
    Source(PathBuf),
    Functions,
    Data,
    Filters,
}

/// What the IDE has asked for.
#[derive(Clone, PartialEq)]
pub enum Spec {
    /// For the agent to make in the debugger.
    Native(NativeSpec),
    Filter(AddBreakpoint),
    Watch(Element),
    /// Why it cannot be made.
    Refused(String),
}

pub struct Entry {
    pub id: u64,
    pub spec: Spec,
    /// What the debugger knows it by, if it has it.
    pub number: Option<u64>,
    pub placed: Placed,
}

pub struct Breakpoints {
    pub groups: BTreeMap<Group, Vec<Entry>>,
    pub last_id: u64,
}

impl Default for Breakpoints {
    fn default() -> Breakpoints {
        let preset = |filter: &Filter| {
            Some(Entry {
                id: filter.preset?,
                spec: filter.spec(None),
                number: None,
                placed: Placed::default(),
            })
        };
        let presets = FILTERS.iter().filter_map(preset).collect();
        Breakpoints { groups: [(Group::Filters, presets)].into(), last_id: FILTERS.len() as u64 }
    }
}

impl Breakpoints {
    /// The ids of the debugger's breakpoints and of clgdb's that have these numbers.
    pub fn ids_of(&self, native: &[u64], of_clgdb: &[u64]) -> Vec<u64> {
        let is_hit = |entry: &&Entry| {
            let numbers = if matches!(entry.spec, Spec::Native(_)) { native } else { of_clgdb };
            entry.number.is_some_and(|number| numbers.contains(&number))
        };
        self.groups.values().flatten().filter(is_hit).map(|entry| entry.id).collect()
    }

    pub fn reason(&self, id: u64) -> Option<&'static str> {
        Some(match self.groups.iter().find(|(_, entries)| entries.iter().any(|entry| entry.id == id))?.0 {
            Group::Source(_) | Group::Filters => "breakpoint",
            Group::Functions => "function breakpoint",
            Group::Data => "data breakpoint",
        })
    }
}
