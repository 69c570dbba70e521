//! The one back end: MI's commands run the program, and the plugin's agent (`clgdb._ide`) does the rest.
//!
//! The debugger works synchronously. While the program runs it reads nothing, so the answer to a
//! `status` that is sent right after a run command tells how that run ended.

pub mod operations;
mod process;
mod records;

use std::cell::Cell;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Error, Result, anyhow};
use clgdb_protocol::request::{AnyRequest, Request};
use clgdb_sys::child;
use clgdb_sys::signals::Signal;
use clgdb_sys::terminal::named_pipe;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;
use tokio::sync::{oneshot, watch};
use tokio::time::{sleep, timeout};

pub use self::operations::ThreadFrame;
use self::operations::{HearInterrupts, Nothing, Operation};
use self::process::{Awaited, Process};
pub use self::process::{DebuggerKind, FindDebugger};
use crate::client::Client;
use crate::request::Urgency;

/// How long the user waits, after asking to pause or to end, before a busy debugger is interrupted.
const PATIENCE: Duration = Duration::from_millis(500);
const LONGEST_START: Duration = Duration::from_secs(30);
/// How long a debugger has for each part of ending, before it is killed.
pub const GRACE: Duration = Duration::from_secs(3);

pub type Answer<T> = oneshot::Receiver<Result<T>>;

pub struct Debugger {
    process: Process,
    tokens: Cell<u64>,
    /// A thread of the agent's reads it, since a busy debugger does not read its input.
    interrupts: File,
    /// While this file exists, the plugin leaves an interrupted kernel as it is, with no work-item in focus.
    unseen_mark: PathBuf,
    urgency: watch::Receiver<Urgency>,
    /// The program's process, if it is on this machine.
    pub program: Cell<Option<u32>>,
}

impl Debugger {
    pub async fn start(
        kind: DebuggerKind,
        command: Command,
        folder: &Path,
        client: &Client,
        urgency: watch::Receiver<Urgency>,
    ) -> Result<Debugger> {
        let (pipe, unseen_mark) = (folder.join("interrupts"), folder.join("unseen"));
        let (interrupts, process) = (named_pipe(&pipe)?, process::spawn(kind, command, client)?);
        let (tokens, program) = Default::default();
        let debugger = Debugger { process, tokens, interrupts, unseen_mark, urgency, program };
        let greeting =
            debugger.call(None, HearInterrupts { pipe: &pipe, unseen_mark: &debugger.unseen_mark });
        let greeting = timeout(LONGEST_START, greeting).await;
        greeting.unwrap_or_else(|_| Err(anyhow!("it does not answer"))).map_err(|why| {
            anyhow!(
                "{} did not load clgdb ({why}); see the debug console, or run `clgdb doctor`",
                kind.name()
            )
        })?;
        Ok(debugger)
    }

    fn send_line<T: DeserializeOwned + Send + 'static>(
        &self,
        ends_at_running: bool,
        command: impl FnOnce(u64) -> String,
    ) -> Answer<T> {
        let token = self.tokens.get() + 1;
        self.tokens.set(token);
        let (sender, receiver) = oneshot::channel();
        let deliver = Box::new(|outcome: Result<_>| {
            _ = sender.send(outcome.and_then(|reply| Ok(serde_json::from_value(reply)?)));
        });
        let mut exchange = self.process.shared.exchange();
        if exchange.ending.is_none() {
            exchange.awaited.insert(token, Awaited { deliver, ends_at_running });
            _ = self.process.input.send(format!("{token}-{}\n", command(token)));
        }
        receiver
    }

    /// The request travels in hexadecimal, so that no path or expression is ever parsed as MI.
    fn send_to_agent<T: DeserializeOwned + Send + 'static>(
        &self,
        operation: &str,
        frame: Option<ThreadFrame>,
        arguments: impl Serialize,
    ) -> Answer<T> {
        self.send_line(false, |id| {
            let request = json!({"id": id, "operation": operation, "frame": frame, "arguments": arguments});
            let digits: String = request.to_string().bytes().map(|byte| format!("{byte:02x}")).collect();
            format!("clgdb {digits}")
        })
    }

    /// Asks the agent for an operation, with `frame` selected.
    pub fn send<O: Operation>(&self, frame: Option<ThreadFrame>, operation: O) -> Answer<O::Reply> {
        self.send_to_agent(O::NAME, frame, operation)
    }

    pub async fn call<O: Operation>(&self, frame: Option<ThreadFrame>, operation: O) -> Result<O::Reply> {
        self.wait(&mut self.send(frame, operation)).await
    }

    /// Asks `clgdb-inspect`, to which the agent hands the request as it is.
    pub async fn inspect<R: Request>(&self, frame: Option<ThreadFrame>, request: R) -> Result<R::Reply> {
        let request: AnyRequest = request.into();
        self.wait(&mut self.send_to_agent("inspect", frame, json!({"request": request}))).await
    }

    /// Gives one of MI's run commands, and waits only until it is under way.
    pub async fn run(&self, command: &'static str, frame: Option<ThreadFrame>) -> Result<()> {
        self.call(frame, Nothing {}).await?;
        self.wait(&mut self.send_line(true, |_| command.into())).await
    }

    /// Waits for an answer. If the user asks to pause or to end meanwhile, the debugger is interrupted.
    pub async fn wait<T>(&self, answer: &mut Answer<T>) -> Result<T> {
        let mut urgency = self.urgency.clone();
        let insist = async {
            _ = urgency.wait_for(|urgency| *urgency != Urgency::None).await;
            sleep(PATIENCE).await;
            self.interrupt_work();
            _ = urgency.wait_for(|urgency| *urgency == Urgency::End).await;
            sleep(GRACE).await;
            self.kill();
            std::future::pending().await
        };
        tokio::select! {
            answer = answer => answer.unwrap_or_else(|_| Err(self.exit_error())),
            never = insist => never,
        }
    }

    /// Waits until the program has moved or the debugger has ended.
    pub async fn next_event(&self) {
        self.process.shared.event.notified().await;
    }

    pub fn has_ended(&self) -> bool {
        self.process.shared.exchange().ending.is_some()
    }

    pub fn exit_error(&self) -> Error {
        anyhow!(self.process.shared.exchange().ending.clone().unwrap_or_default())
    }

    /// Stops the running program. Unlike the debugger's own interrupt, this signal is never blocked or lost.
    pub fn interrupt_program(&self) {
        match self.program.get() {
            Some(program) => child::signal(program, Signal::STOP),
            None => self.interrupt_work(),
        }
    }

    /// Says whether the interrupts that follow are the server's own, which the user is not to see.
    pub fn hide_interrupts(&self, hide: bool) {
        _ = if hide {
            std::fs::write(&self.unseen_mark, "")
        } else {
            std::fs::remove_file(&self.unseen_mark)
        };
    }

    fn interrupt_work(&self) {
        _ = (&self.interrupts).write(b"!");
    }

    /// Also kills what the debugger started for itself.
    fn kill(&self) {
        if !self.has_ended() {
            child::signal_group(self.process.id, Signal::KILL);
        }
    }

    /// Ends the debugger, which must have let go of the program.
    pub async fn close(mut self) {
        // The debugger exits when its input ends.
        self.process.input = tokio::sync::mpsc::unbounded_channel().0;
        for _ in 0..2 {
            let ended = async {
                while !self.has_ended() {
                    self.next_event().await;
                }
            };
            _ = timeout(GRACE, ended).await;
            self.kill();
        }
    }
}

impl Drop for Debugger {
    fn drop(&mut self) {
        self.kill();
    }
}
