//! One session's state, and the loop that takes requests and the debugger's news in turn.

use std::time::Duration;

use anyhow::{Context, Result, bail};
use serde_json::Value;
use tempfile::TempDir;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::{mpsc, watch};

use crate::client::Client;
use crate::configuration::Configuration;
use crate::debugger::{Debugger, FindDebugger, GRACE};
use crate::findings::Findings;
use crate::handlers::{Abilities, Breakpoints, Run, Stop, Tree};
use crate::requests::{self, NotStopped, Request, Urgency};
use crate::streams::Streams;

const FINDINGS_PERIOD: Duration = Duration::from_millis(250);

pub struct Session {
    pub client: Client,
    pub abilities: Abilities,
    pub find_debugger: FindDebugger,
    pub urgency: watch::Sender<Urgency>,
    /// The last `launch` or `attach`, for `restart`.
    pub opening: Option<Request>,
    pub is_configured: bool,
    pub is_over: bool,
    pub target: Option<Target>,
    pub state: State,
    pub breakpoints: Breakpoints,
    pub tree: Tree,
    /// The events that must follow the response to the request at hand.
    pub after_response: Vec<(&'static str, Value)>,
}

/// A debugger and its program. A restart makes a new one.
pub struct Target {
    pub debugger: Debugger,
    pub configuration: Configuration,
    pub folder: TempDir,
    pub streams: Option<Streams>,
    pub findings: Findings,
    /// The debugger's count of stops, at the last one that the server dealt with.
    pub stops: Option<u64>,
    /// The answer to `threads`, kept for while the program runs.
    pub threads: Vec<Value>,
    /// An interrupt was sent, but the program stopped for another reason first. It may yet arrive.
    pub has_stray_interrupt: bool,
}

pub enum State {
    NotStarted,
    Running(Run),
    Stopped(Stop),
    Ended,
}

impl Session {
    pub fn target(&mut self) -> Result<&mut Target> {
        self.target.as_mut().context("there is no program; send launch or attach first")
    }

    /// The debugger, if it is free to answer.
    pub fn debugger(&self) -> Result<&Debugger> {
        match (&self.target, &self.state) {
            (_, State::Running(_)) => Err(NotStopped.into()),
            (Some(target), _) => Ok(&target.debugger),
            (None, State::Ended) => bail!("the program has ended"),
            (None, _) => bail!("there is no program; send launch or attach first"),
        }
    }

    pub fn stop(&self) -> Result<&Stop> {
        self.debugger()?;
        match &self.state {
            State::Stopped(stop) => Ok(stop),
            State::Ended => bail!("the program has ended"),
            _ => bail!("the program has not started"),
        }
    }

    /// Waits until a run is over, and gives its status; or until there is other news of the debugger.
    async fn news(&mut self) -> Option<Result<Value>> {
        match (&self.target, &mut self.state) {
            (Some(target), State::Running(run)) => {
                Some((&mut run.status).await.unwrap_or_else(|_| Err(target.debugger.ending_error())))
            }
            (Some(target), _) => {
                target.debugger.news().await;
                None
            }
            (None, _) => std::future::pending().await,
        }
    }

    async fn serve(&mut self, mut requests: mpsc::UnboundedReceiver<Request>) {
        let mut ticks = tokio::time::interval(FINDINGS_PERIOD);
        ticks.set_missed_tick_behavior(tokio::time::MissedTickBehavior::Delay);
        while !self.is_over {
            tokio::select! {
                biased;
                status = self.news() => self.on_news(status).await,
                request = requests.recv() => match request {
                    Some(request) => self.answer(request).await,
                    None => break,
                },
                _ = ticks.tick() => {
                    self.target.iter_mut().for_each(|target| target.findings.send_new_lines(&self.client));
                }
            }
            for (name, body) in self.after_response.drain(..) {
                self.client.event(name, body);
            }
        }
    }
}

pub async fn run(
    input: impl AsyncRead + Unpin + Send + 'static,
    output: impl AsyncWrite + Unpin + Send + 'static,
    find_debugger: FindDebugger,
) -> Result<()> {
    let (client, urgency) = (Client::new(output), watch::Sender::new(Urgency::None));
    let (sender, requests) = mpsc::unbounded_channel();
    let listener = tokio::spawn(requests::listen(input, client.clone(), sender, urgency.clone()));
    let mut session = Session {
        client,
        abilities: Abilities::default(),
        find_debugger,
        urgency,
        opening: None,
        is_configured: false,
        is_over: false,
        target: None,
        state: State::NotStarted,
        breakpoints: Breakpoints::default(),
        tree: Tree::default(),
        after_response: Vec::new(),
    };
    session.serve(requests).await;
    let outcome = if session.is_over { Ok(()) } else { listener.await? };
    outcome.as_ref().err().into_iter().for_each(|error| session.client.say(error));
    session.close_target(None).await;
    _ = tokio::time::timeout(GRACE, session.client.flush()).await;
    outcome
}
