//! One session's state. The handlers read and change it.

pub mod breakpoints;
pub mod tree;

use anyhow::{Context, Result, anyhow, bail};
use clgdb_model::finding::Frame;
use clgdb_protocol::work_items::ItemThreads;
use serde::Deserialize;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::sync::watch;

use self::breakpoints::Breakpoints;
use self::tree::Tree;
use crate::client::Client;
use crate::configuration::Configuration;
use crate::debugger::operations::Status;
use crate::debugger::{Answer, Debugger, FindDebugger, ThreadFrame};
use crate::findings::Findings;
use crate::outdated::OutdatedSources;
use crate::request::{NotStopped, Request, Urgency};
use crate::streams::Streams;

pub struct Session {
    pub client: Client,
    pub capabilities: ClientCapabilities,
    pub find_debugger: FindDebugger,
    pub urgency: watch::Sender<Urgency>,
    /// The last `launch` or `attach`, for `restart`.
    pub opening: Option<Request>,
    pub is_configured: bool,
    pub is_over: bool,
    pub debuggee: Option<Debuggee>,
    pub phase: Phase,
    pub breakpoints: Breakpoints,
    pub tree: Tree,
    /// The events that must follow the response to the request at hand.
    pub after_response: Vec<(&'static str, Value)>,
}

/// A debugger and its program. A restart makes a new one.
pub struct Debuggee {
    pub debugger: Debugger,
    pub configuration: Configuration,
    pub folder: TempDir,
    pub streams: Option<Streams>,
    pub findings: Findings,
    pub outdated: OutdatedSources,
    /// The debugger's count of stops, at the last one that the server dealt with.
    pub stops: Option<u64>,
    /// The answer to `threads`, kept for while the program runs.
    pub threads: Vec<Value>,
    /// An interrupt was sent, but the program stopped for another reason first. It may yet arrive.
    pub has_stray_interrupt: bool,
    /// It has been asked to end, and may vanish in the middle of what the debugger does.
    pub is_terminating: bool,
}

pub enum Phase {
    NotStarted,
    Running(Run),
    Stopped(Stop),
    Ended,
}

/// What the IDE says of itself.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClientCapabilities {
    lines_start_at1: Option<bool>,
    columns_start_at1: Option<bool>,
    pub path_format: Option<String>,
    pub supports_run_in_terminal_request: bool,
    pub supports_invalidated_event: bool,
}

impl ClientCapabilities {
    /// What to take from a line's number on the way to the IDE.
    pub fn line_shift(&self) -> u64 {
        u64::from(self.lines_start_at1 == Some(false))
    }

    pub fn first_column(&self) -> u64 {
        u64::from(self.columns_start_at1 != Some(false))
    }
}

/// Why the program was let run, which is the reason for the stop unless another comes first.
#[derive(Clone, Copy, PartialEq)]
pub enum Purpose {
    Entry,
    Continue,
    Step,
    Pause,
}

/// The time from letting the program go until the debugger tells where it stands.
pub struct Run {
    pub status: Answer<Status>,
    pub purpose: Purpose,
    /// The MI command that began it, if one did.
    pub command: Option<(&'static str, Option<ThreadFrame>)>,
    /// A console command that began it, whose output is yet to come.
    pub held: Option<(Request, Answer<String>)>,
}

impl Run {
    pub fn holds(&self, request: &Request) -> bool {
        self.held.as_ref().is_some_and(|(held, _)| held.seq == request.seq)
    }

    /// Responds to the console command, now that the run is over.
    pub fn release(&mut self, client: &Client) {
        if let Some((request, mut answer)) = self.held.take() {
            let output = answer.try_recv().unwrap_or_else(|_| Err(anyhow!("the command did not finish")));
            client.respond(&request, output.map(command_response));
        }
    }
}

/// The body of a response to a console command.
pub fn command_response(output: String) -> Value {
    json!({"result": output.trim_end(), "variablesReference": 0})
}

/// The stop that the IDE is showing.
pub struct Stop {
    pub frame: ThreadFrame,
    pub exception: Option<Exception>,
    /// The group in focus, which is empty outside a kernel. It is fetched when first needed.
    pub work_items: Option<ItemThreads>,
    pub stand_in: Option<StandIn>,
}

/// What the IDE gets where an error's own frame has no source, since it shows an error only beside a line.
#[derive(Clone)]
pub enum StandIn {
    /// The interpreted frames, which go before the debugger's.
    Script(Vec<Frame>),
    /// A text to be the innermost frame's source. That frame stands on its last line.
    Page { title: String, text: String },
}

impl Stop {
    /// The innermost frame that the user sees. The plugin may have selected one beyond its own.
    pub fn top_of(&self, thread: u64) -> ThreadFrame {
        if thread == self.frame.thread { self.frame } else { ThreadFrame { thread, level: 0 } }
    }
}

/// An error, a finding or a signal, as `exceptionInfo` gives it.
#[derive(Clone)]
pub struct Exception {
    pub id: String,
    pub description: String,
    pub details: Option<String>,
    /// The host's stack, as the library has recorded it.
    pub stack: Vec<Frame>,
}

impl Session {
    pub fn new(client: Client, find_debugger: FindDebugger, urgency: watch::Sender<Urgency>) -> Session {
        Session {
            client,
            capabilities: ClientCapabilities::default(),
            find_debugger,
            urgency,
            opening: None,
            is_configured: false,
            is_over: false,
            debuggee: None,
            phase: Phase::NotStarted,
            breakpoints: Breakpoints::default(),
            tree: Tree::default(),
            after_response: Vec::new(),
        }
    }

    pub fn debuggee(&mut self) -> Result<&mut Debuggee> {
        self.debuggee.as_mut().context("there is no program; send launch or attach first")
    }

    /// The debugger, if it is free to answer.
    pub fn debugger(&self) -> Result<&Debugger> {
        match (&self.debuggee, &self.phase) {
            (_, Phase::Running(_)) => Err(NotStopped.into()),
            (Some(debuggee), _) => Ok(&debuggee.debugger),
            (None, Phase::Ended) => bail!("the program has ended"),
            (None, _) => bail!("there is no program; send launch or attach first"),
        }
    }

    pub fn stop(&self) -> Result<&Stop> {
        self.debugger()?;
        match &self.phase {
            Phase::Stopped(stop) => Ok(stop),
            Phase::Ended => bail!("the program has ended"),
            _ => bail!("the program has not started"),
        }
    }
}
