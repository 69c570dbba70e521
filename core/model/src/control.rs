//! The messages between a debugger and the library in the process.

use std::ops::Range;
use std::path::PathBuf;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::finding::{Finding, Kind, Location};
use crate::object::ObjectId;
use crate::stepping::{
    Change, CodeLocation, Destination, GroupTrace, GroupValues, ItemPosition, KernelStop, KernelTrigger,
    Launched, SteppedLaunch, SteppingDirectives, WatchedElement,
};

/// The standing orders that the debugger gives the process. The process tests breakpoints itself, since a
/// debugger's breakpoint costs about 200 µs even when it decides not to stop.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Directives {
    /// From `cl set`: names and values, which override every other source of settings.
    pub settings: Vec<(String, String)>,
    /// The enabled `cl` breakpoints.
    pub breakpoints: Vec<Breakpoint>,
    /// Files, as the user named them, that have breakpoints and so may hold a kernel's source.
    pub source_files: Vec<PathBuf>,
    pub stepping: SteppingDirectives,
}

impl Directives {
    /// Those of clgdb's breakpoints in kernels, and of the debugger's own.
    pub fn places(&self) -> impl Iterator<Item = &CodeLocation> {
        let own = self.breakpoints.iter().filter_map(|breakpoint| match &breakpoint.trigger {
            Trigger::Kernel(trigger) => Some(&trigger.place),
            _ => None,
        });
        own.chain(self.stepping.plain_breakpoints.iter().map(|plain| &plain.place))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Breakpoint {
    /// The 2 of `cl#2`.
    pub number: u32,
    pub trigger: Trigger,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Trigger {
    /// A failing call whose error name, error number or function matches one of the globs.
    /// With no globs, every failure but ordinary probing.
    Error { globs: Vec<String> },
    /// A finding of one of these kinds. With no kinds, every one of severity `error`, except those
    /// that only explain a failing call: `Error` triggers decide on these.
    Finding { kinds: Vec<Kind> },
    /// Before a launch of a kernel whose name matches is enqueued, or else when it has finished.
    Launch { glob: String, after: bool },
    /// Before a call, perhaps only one that is given the object `on`.
    Call { glob: String, on: Option<ObjectId> },
    /// On a line of a kernel.
    Kernel(KernelTrigger),
    /// When a work-item or a host command has changed an element.
    Watch(WatchedElement),
}

/// Why the library calls [`STOP_SYMBOL`](crate::shared::STOP_SYMBOL).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Stop {
    pub event: Event,
    /// The numbers of all the breakpoints that match.
    pub breakpoints: Vec<u32>,
    /// The application's return addresses, innermost first.
    pub stack: Vec<u64>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Event {
    /// The first OpenCL call is about to run: the time to write the directives. Not a stop for the user.
    Attached,
    /// This call is about to go to the driver.
    BeforeCall(Call),
    Launch(LaunchEvent),
    /// This call is about to return. It failed, or it brought findings, or both.
    AfterCall {
        call: Call,
        error: Option<Failure>,
        findings: Vec<Finding>,
    },
    /// A finding that no returning call carries: a deadlock, a leak at exit, a fault in a mapping.
    Finding(Finding),
    /// A work-item is to stop. The stack holds only the address at which the user is to see it.
    Kernel(KernelStop),
    /// The user has stepped past the end of a kernel, and its call is about to return.
    LaunchEnded(SteppedLaunch),
    /// The group in focus has finished. Its private and local memory, at these addresses, goes to others.
    GroupEnded {
        memory: Vec<Range<u64>>,
    },
    /// This call's command has changed a watched element, and the call is about to return.
    Changed {
        call: Call,
        change: Change,
    },
    /// The library is about to choose where a launch runs, and `may_be_stale` asked to renew the directives first.
    Launching,
    /// One line about a breakpoint that does not work as it was typed. Not a stop for the user.
    Notice(String),
    /// The program is about to end, and all its findings are recorded. Not a stop for the user.
    Exiting(Launched),
}

/// A call's error, or that of an earlier command whose event this call found to have failed.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Failure {
    pub function: String,
    pub code: i32,
    pub name: String,
}

/// A launch that is about to be enqueued, or whose call is about to return.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LaunchEvent {
    pub call: Call,
    pub kernel: ObjectId,
    pub name: String,
    /// Counts from 1 for each kernel name.
    pub number: u64,
    pub global_size: Vec<u64>,
    /// Empty if the driver chooses.
    pub local_size: Vec<u64>,
    pub finished: bool,
}

/// A call with its arguments decoded.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Call {
    pub function: String,
    pub arguments: Vec<CallArgument>,
    /// `CL_SUCCESS`, an error's name or the new object. Absent while the call runs.
    pub result: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct CallArgument {
    pub name: String,
    pub value: String,
}

impl std::fmt::Display for Call {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let arguments = self.arguments.iter().map(|argument| format!("{}={}", argument.name, argument.value));
        write!(out, "{}({})", self.function, crate::text::joined(arguments, ", "))?;
        self.result.as_ref().map_or(Ok(()), |result| write!(out, " = {result}"))
    }
}

/// Work that only the process can do. It is given up after `timeout_ms`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Request {
    pub action: Action,
    pub timeout_ms: u64,
}

/// Offsets and sizes are in bytes. An image counts as its pixels with no gaps between rows.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Action {
    /// Copies device memory to the host, without waiting for the application's queues.
    Read {
        object: ObjectId,
        offset: u64,
        size: u64,
    },
    Write {
        object: ObjectId,
        offset: u64,
        bytes: Vec<u8>,
    },
    /// Saves the launch that the debugger is in, or else the next one.
    Capture {
        #[serde(with = "crate::os_text")]
        file: PathBuf,
    },
    /// Asks the driver which commands and events have finished, and updates their records.
    Refresh,
    /// Gives the text of a built program after the preprocessor, with `#line` directives.
    Expand {
        program: ObjectId,
    },
    /// Evaluates an expression of OpenCL C in each work-item of a group, on the line where `from` stands.
    Survey {
        from: ItemPosition,
        expression: String,
    },
    /// Follows a group line by line, and one of its work-items up to where that stands.
    TraceLines(ItemPosition),
    /// Tells where the earlier commands are kept.
    History,
    /// Builds the programs whose files were edited, and tells where this line is now.
    Reload(Option<Location>),
    /// Readies a replay of this command. [`VISIT_SYMBOL`](crate::shared::VISIT_SYMBOL) runs it, or a restart of the stepped launch.
    Visit {
        command: u64,
        destination: Destination,
    },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct History {
    /// The files of a recording.
    pub parts: Vec<PathBuf>,
    /// The command that is being replayed, if one is, and what its objects stand for.
    pub replayed: Option<u64>,
    pub objects: Vec<StandsFor>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct StandsFor {
    pub object: ObjectId,
    pub root: ObjectId,
    pub offset: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reply {
    Done,
    /// The action will be done when the program goes on.
    Later,
    /// The bytes stay at this address until the next request.
    Bytes {
        address: u64,
        size: u64,
    },
    /// The debugger is to write these ranges of the bytes, each at an address. The debugger writes,
    /// since it can pass a page's protection, and must record a change to a stepped launch's memory.
    Written(Vec<(u64, Range<usize>)>),
    Survey(GroupValues),
    Trace(GroupTrace),
    History(History),
    Reloaded(Vec<ObjectId>, Option<Location>),
    /// One line for the user.
    Failed(String),
}
