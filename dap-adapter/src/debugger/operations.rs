//! The operations of the agent in the debugger, with their replies.
//!
//! Each is a method of `Agent` in gdb-plugin's `_ide/agent.py`, whose parameters are the fields here.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use clgdb_model::control::Event;
use clgdb_protocol::contents::{Changes, Elements};
use clgdb_protocol::work_items::Printed;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

pub trait Operation: Serialize {
    const NAME: &str;
    type Reply: DeserializeOwned + Send + 'static;
}

macro_rules! operations {
    ($($(#[$about:meta])* $name:literal $operation:ident $(<$life:lifetime>)? { $($field:ident: $type:ty),* } -> $reply:ty;)*) => {$(
        $(#[$about])*
        #[derive(Serialize)]
        pub struct $operation $(<$life>)? { $(pub $field: $type),* }

        impl $(<$life>)? Operation for $operation $(<$life>)? {
            const NAME: &'static str = $name;
            type Reply = $reply;
        }
    )*};
}

operations! {
    "hear_interrupts" HearInterrupts<'a> { pipe: &'a Path, unseen_mark: &'a Path } -> ();
    "load" Load<'a> { program: Option<&'a Path>, source_map: &'a BTreeMap<String, String> } -> ();
    "attach" Attach<'a> { pid: Option<u32>, core: Option<&'a Path>, server: Option<&'a str> } -> ();
    /// Gives the program's process id.
    "launch" Launch<'a> {
        arguments: &'a [String],
        env: &'a BTreeMap<String, Option<String>>,
        streams: [&'a PathBuf; 3],
        folder: &'a Path
    } -> u32;
    /// Tells whether the program has a `main` with source.
    "break_in_main" BreakInMain {} -> bool;
    /// Lets SIGTERM reach the program with no stop.
    "pass_termination" PassTermination {} -> ();
    "end" End { kill: bool } -> ();

    /// Only selects the request's frame.
    "nothing" Nothing {} -> ();
    "status" GetStatus {} -> Status;
    /// Leaves out the threads that are `known`, since a name takes a while to read.
    "threads" ListThreads<'a> { known: &'a [u64] } -> Vec<Thread>;
    "frames" ListFrames { top: u64, start: u64, count: u64, in_kernel: bool } -> Vec<Frame>;

    "scope" ListScope<'a> { name: &'a str } -> Vec<Variable>;
    "children" ListChildren { reference: usize, start: u64, count: u64 } -> Vec<Variable>;
    "evaluate" Evaluate<'a> { expression: &'a str, may_call: bool } -> Variable;
    "assign" Assign<'a> { reference: usize, value: &'a str } -> Variable;
    /// Drops the references to variables.
    "forget" Forget {} -> ();
    "read_memory" ReadMemory { address: u64, count: u64 } -> MemoryBytes;
    /// Takes Base64, and gives the number of bytes.
    "write_memory" WriteMemory<'a> { address: u64, data: &'a str } -> u64;

    "add_breakpoint" AddNativeBreakpoint<'a> { number: u64, spec: &'a NativeSpec } -> Placed;
    "remove_breakpoint" RemoveNativeBreakpoint { number: u64 } -> ();

    /// Runs one of the debugger's own commands, and gives its output.
    "execute" Execute<'a> { command: &'a str } -> String;
    "is_command" IsCommand<'a> { word: &'a str } -> bool;
    "complete" Complete<'a> { command: &'a str } -> Vec<String>;

    /// `line` is what the user, or the IDE, has written after `cl`.
    "cl" ClData<'a> { line: &'a str } -> CommandData;
    "cl_text" ClText<'a> { line: &'a str } -> String;
    "cl_complete" ClComplete<'a> { line: &'a str } -> Vec<String>;
}

/// The reply to a `cl` command line. The server reads it only if it holds a kernel's values.
#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub enum CommandData {
    Elements(Elements),
    Printed(Printed),
    Changes(Changes),
    Other(serde_json::Value),
}

/// A thread, by its id in the operating system, and one of its frames.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct ThreadFrame {
    pub thread: u64,
    pub level: u64,
}

/// Where the program stands after a run.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Status {
    /// It differs from one stop to the next.
    pub stops: u64,
    /// Absent once the program has ended.
    pub frame: Option<ThreadFrame>,
    pub exit_code: Option<i64>,
    /// The IDE's breakpoints that were hit.
    pub hit: Vec<u64>,
    /// Whether any of the user's was, such as one from the console.
    pub at_breakpoint: bool,
    pub signal: Option<String>,
    pub interrupted: bool,
    /// Why the plugin stopped the program, if it did.
    pub report: Option<Report>,
    pub breakpoints: BTreeMap<u64, Placed>,
}

/// Why the library called the debugger.
#[derive(Deserialize)]
pub struct Report {
    pub event: Event,
    pub text: String,
    /// The numbers of the `cl` breakpoints that match.
    pub breakpoints: Vec<u64>,
}

#[derive(Deserialize)]
pub struct Thread {
    pub id: u64,
    pub name: Option<String>,
}

#[derive(Default, Deserialize)]
pub struct Frame {
    pub level: u64,
    pub function: Option<String>,
    pub file: Option<PathBuf>,
    pub line: u64,
    pub address: u64,
    pub module: Option<PathBuf>,
    pub is_kernels: bool,
}

/// A variable as the agent describes it.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Variable {
    pub name: String,
    pub expression: Option<String>,
    pub reference: usize,
    pub value: String,
    #[serde(rename = "type")]
    pub type_name: Option<String>,
    pub address: Option<u64>,
    pub size: u64,
    pub points_to: Option<u64>,
    pub length: Option<u64>,
    pub has_members: bool,
    /// clgdb's name for the object whose handle this is.
    pub object: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct MemoryBytes {
    /// In Base64.
    pub data: String,
    pub unreadable_bytes: u64,
}

/// A breakpoint for the debugger itself to make.
#[derive(Clone, PartialEq, Serialize)]
pub struct NativeSpec {
    #[serde(flatten)]
    pub site: Site,
    #[serde(flatten)]
    pub conditions: Conditions,
}

#[derive(Clone, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Site {
    Line { path: PathBuf, line: u64 },
    Function { name: String },
    Memory { address: u64, size: u64 },
}

/// The fields that DAP's kinds of breakpoint share.
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Conditions {
    pub condition: Option<String>,
    pub hit_condition: Option<String>,
    pub log_message: Option<String>,
    pub access_type: Option<String>,
}

/// What became of a breakpoint in the debugger.
#[derive(Clone, Default, PartialEq, Deserialize)]
#[serde(default)]
pub struct Placed {
    pub verified: bool,
    pub line: Option<u64>,
    pub message: Option<String>,
}
