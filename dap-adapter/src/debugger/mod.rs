//! The one back end: MI's commands run the program, and the plugin's agent (`clgdb._ide`) does the rest.
//!
//! The debugger works synchronously. While the program runs it reads nothing, so the answer to a
//! `status` that is sent right after a run command tells how that run ended.

mod process;
mod records;

use std::cell::Cell;
use std::fs::File;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Duration;

use anyhow::{Error, Result, anyhow};
use process::{Awaited, Process};
pub use process::{DebuggerKind, FindDebugger};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::sync::{oneshot, watch};
use tokio::time::{sleep, timeout};

use crate::client::Client;
use crate::requests::Urgency;
use crate::streams::make_pipe;

/// How long the user waits, after asking to pause or to end, before a busy debugger is interrupted.
const PATIENCE: Duration = Duration::from_millis(500);
const LONGEST_START: Duration = Duration::from_secs(30);
/// How long a debugger has for each part of ending, before it is killed.
pub const GRACE: Duration = Duration::from_secs(3);

/// A thread, by its id in the operating system, and one of its frames.
#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Place {
    pub thread: u64,
    pub level: u64,
}

pub type Answer = oneshot::Receiver<Result<Value>>;

pub struct Debugger {
    process: Process,
    tokens: Cell<u64>,
    /// A thread of the agent's reads it, since a busy debugger does not read its input.
    interrupts: File,
    /// While this file exists, the plugin leaves an interrupted kernel as it is, with no work-item in focus.
    unseen_mark: PathBuf,
    urgency: watch::Receiver<Urgency>,
    /// The program's process, if it is on this machine.
    pub program: Cell<Option<i32>>,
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
        let (interrupts, process) = (make_pipe(&pipe)?, process::spawn(kind, command, client)?);
        let (tokens, program) = Default::default();
        let files = json!({"pipe": pipe, "unseen_mark": unseen_mark});
        let debugger = Debugger { process, tokens, interrupts, unseen_mark, urgency, program };
        let greeting = debugger.call::<()>("hear_interrupts", None, files);
        let greeting = timeout(LONGEST_START, greeting).await;
        greeting.unwrap_or_else(|_| Err(anyhow!("it does not answer"))).map_err(|why| {
            anyhow!(
                "{} did not load clgdb ({why}); see the debug console, or run `clgdb doctor`",
                kind.name()
            )
        })?;
        Ok(debugger)
    }

    fn send_line(&self, ends_at_running: bool, command: impl FnOnce(u64) -> String) -> Answer {
        let token = self.tokens.get() + 1;
        self.tokens.set(token);
        let (answer, receiver) = oneshot::channel();
        let mut exchange = self.process.shared.exchange();
        if exchange.ending.is_none() {
            exchange.awaited.insert(token, Awaited { answer, ends_at_running });
            _ = self.process.input.send(format!("{token}-{}\n", command(token)));
        }
        receiver
    }

    /// Asks the agent for an operation, with `place` selected.
    pub fn send(&self, operation: &str, place: Option<Place>, arguments: Value) -> Answer {
        self.send_line(false, |id| {
            let request = json!({"id": id, "operation": operation, "place": place, "arguments": arguments});
            format!(
                "clgdb {}",
                request.to_string().bytes().map(|byte| format!("{byte:02x}")).collect::<String>()
            )
        })
    }

    pub async fn call<T: DeserializeOwned>(
        &self,
        operation: &str,
        place: Option<Place>,
        arguments: Value,
    ) -> Result<T> {
        Ok(serde_json::from_value(self.wait(&mut self.send(operation, place, arguments)).await?)?)
    }

    /// The data of what follows `cl` on a command line.
    pub async fn cl<T: DeserializeOwned>(&self, place: Option<Place>, line: &str) -> Result<T> {
        self.call("cl", place, json!({"line": line})).await
    }

    /// Gives one of MI's run commands, and waits only until it is under way.
    pub async fn run(&self, command: &'static str, place: Option<Place>) -> Result<()> {
        self.call::<()>("nothing", place, json!({})).await?;
        self.wait(&mut self.send_line(true, |_| command.into())).await.map(drop)
    }

    /// Waits for an answer for as long as the user does.
    pub async fn wait(&self, answer: &mut Answer) -> Result<Value> {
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
            answer = answer => answer.unwrap_or_else(|_| Err(self.ending_error())),
            never = insist => never,
        }
    }

    /// Waits until the program has moved or the debugger has ended.
    pub async fn news(&self) {
        self.process.shared.news.notified().await;
    }

    pub fn has_ended(&self) -> bool {
        self.process.shared.exchange().ending.is_some()
    }

    pub fn ending_error(&self) -> Error {
        anyhow!(self.process.shared.exchange().ending.clone().unwrap_or_default())
    }

    /// Stops the running program. Unlike the debugger's own interrupt, this signal is never blocked or lost.
    pub fn interrupt_program(&self) {
        match self.program.get() {
            Some(program) => signal(program, libc::SIGSTOP),
            None => self.interrupt_work(),
        }
    }

    /// Says whether the interrupts that follow are the server's own business.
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
            signal(-self.process.id, libc::SIGKILL);
        }
    }

    /// Ends the debugger, which must have let go of the program.
    pub async fn close(mut self) {
        // The end of its input is its cue.
        self.process.input = tokio::sync::mpsc::unbounded_channel().0;
        for _ in 0..2 {
            let ended = async {
                while !self.has_ended() {
                    self.news().await;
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

/// A negative id names a process group.
pub fn signal(process: i32, number: i32) {
    if process.abs() > 1 {
        // SAFETY: it has no preconditions.
        unsafe { libc::kill(process, number) };
    }
}
