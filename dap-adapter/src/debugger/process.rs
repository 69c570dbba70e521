//! Starting a debugger with the agent in it, and listening to it until it ends.

use std::collections::HashMap;
use std::io;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use anyhow::{Result, anyhow};
use clgdb_model::text::reason;
use clgdb_sys::child;
use clgdb_sys::signals::Signal;
use serde::Deserialize;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncWriteExt, BufReader};
use tokio::net::unix::pipe;
use tokio::process::{Child, ChildStdin};
use tokio::sync::{Notify, mpsc};

use super::records::{self, Record};
use crate::client::Client;

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum DebuggerKind {
    #[default]
    Gdb,
    Lldb,
}

/// Gives the command that starts a debugger with the plugin loaded: the usual one, or the one at a path.
pub type FindDebugger = fn(DebuggerKind, Option<&Path>) -> Result<Command>;

impl DebuggerKind {
    pub(crate) fn name(self) -> &'static str {
        match self {
            DebuggerKind::Gdb => "gdb",
            DebuggerKind::Lldb => "LLDB",
        }
    }

    fn agent_options(self) -> &'static [&'static str] {
        match self {
            DebuggerKind::Gdb => &[
                "--interpreter=mi3",
                "-ex",
                "python from clgdb._ide import in_gdb; in_gdb.install(); del in_gdb",
            ],
            DebuggerKind::Lldb => &[
                "-b",
                "-Q",
                "-X",
                "-o",
                "script __import__('importlib').import_module('clgdb._ide.in_lldb').serve()",
            ],
        }
    }
}

/// A request that the debugger has yet to answer.
pub struct Awaited {
    pub deliver: Box<dyn FnOnce(Result<Value>) + Send>,
    /// An operation of the agent's may run the program too, and its answer comes only afterwards.
    pub ends_at_running: bool,
}

#[derive(Default)]
pub struct Exchange {
    pub awaited: HashMap<u64, Awaited>,
    /// How the debugger ended, once it has.
    pub ending: Option<String>,
}

/// What the listening task shares with the session.
#[derive(Default)]
pub struct Shared {
    exchange: Mutex<Exchange>,
    /// The program has moved, or the debugger has ended.
    pub event: Notify,
}

impl Shared {
    pub fn exchange(&self) -> MutexGuard<'_, Exchange> {
        self.exchange.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn take(&self, record: Record, client: &Client) {
        let awaited = &mut self.exchange().awaited;
        let (token, outcome) = match record {
            Record::Text(text) => return client.output("console", &text),
            Record::Moved => return self.event.notify_one(),
            Record::Running(token) if awaited.get(&token).is_some_and(|it| it.ends_at_running) => {
                (token, Ok(Value::Null))
            }
            Record::Answer(token, value) => (token, Ok(value)),
            Record::Failed(token, message) => (token, Err(anyhow!(message))),
            Record::Running(_) | Record::Other => return,
        };
        match (awaited.remove(&token), outcome) {
            (Some(awaited), outcome) => (awaited.deliver)(outcome),
            (None, Err(error)) => client.say(error),
            (None, Ok(_)) => {}
        }
    }
}

pub struct Process {
    pub id: u32,
    pub input: mpsc::UnboundedSender<String>,
    pub shared: Arc<Shared>,
}

pub fn spawn(kind: DebuggerKind, mut command: Command, client: &Client) -> Result<Process> {
    let (output, writer) = io::pipe()?;
    command.args(kind.agent_options()).stdin(Stdio::piped()).stdout(writer.try_clone()?).stderr(writer);
    // A terminal's Ctrl-C must not reach the debugger, and it must end if the server is killed.
    child::in_new_session(&mut command);
    child::end_with_parent(&mut command, Signal::TERMINATE);
    let mut command = tokio::process::Command::from(command);
    let mut child =
        command.spawn().map_err(|why| anyhow!("cannot start {}: {}", kind.name(), reason(&why)))?;
    let (id, shared) = (child.id().unwrap_or_default(), Arc::<Shared>::default());
    let (input, lines) = mpsc::unbounded_channel();
    tokio::spawn(feed(lines, child.stdin.take().expect("it was piped")));
    tokio::spawn(listen(
        kind,
        child,
        pipe::Receiver::from_owned_fd(output.into())?,
        shared.clone(),
        client.clone(),
    ));
    Ok(Process { id, input, shared })
}

async fn feed(mut lines: mpsc::UnboundedReceiver<String>, mut input: ChildStdin) -> io::Result<()> {
    while let Some(line) = lines.recv().await {
        input.write_all(line.as_bytes()).await?;
    }
    Ok(())
}

async fn listen(
    kind: DebuggerKind,
    mut child: Child,
    output: pipe::Receiver,
    shared: Arc<Shared>,
    client: Client,
) {
    const LAST_OUTPUT: Duration = Duration::from_millis(100);
    let mut read_all = std::pin::pin!(async {
        let (mut output, mut line) = (BufReader::new(output), Vec::new());
        while output.read_until(b'\n', &mut line).await.is_ok_and(|size| size > 0) {
            shared.take(records::parse(&line), &client);
            line.clear();
        }
    });
    // A child of the debugger's may keep the pipe open.
    tokio::select! {
        _ = &mut read_all => {}
        _ = child.wait() => drop(tokio::time::timeout(LAST_OUTPUT, read_all).await),
    }
    let how = match child
        .wait()
        .await
        .map(|status| (status.code(), child::ending_signal(status).map(Signal::number)))
    {
        Ok((_, Some(signal))) => format!("was killed by signal {signal}"),
        Ok((Some(code), _)) => format!("ended with status {code}"),
        _ => "ended".into(),
    };
    *shared.exchange() = Exchange { ending: Some(format!("{} {how}", kind.name())), ..Exchange::default() };
    shared.event.notify_one();
}
