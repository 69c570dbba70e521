//! The loop that takes the IDE's requests and the debugger's events in turn.

use std::time::Duration;

use anyhow::Result;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::sync::{mpsc, watch};

use crate::client::Client;
use crate::debugger::operations::Status;
use crate::debugger::{FindDebugger, GRACE};
use crate::listener;
use crate::request::{Request, Urgency};
use crate::session::{Phase, Session};

const FINDINGS_PERIOD: Duration = Duration::from_millis(250);

impl Session {
    /// Waits until a run is over, and gives its status; or until the debugger has another event.
    async fn next_event(&mut self) -> Option<Result<Status>> {
        match (&self.debuggee, &mut self.phase) {
            (Some(debuggee), Phase::Running(run)) => {
                Some((&mut run.status).await.unwrap_or_else(|_| Err(debuggee.debugger.exit_error())))
            }
            (Some(debuggee), _) => {
                debuggee.debugger.next_event().await;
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
                status = self.next_event() => self.on_debugger_event(status).await,
                request = requests.recv() => match request {
                    Some(request) => self.answer(request).await,
                    None => break,
                },
                _ = ticks.tick() => {
                    self.debuggee.iter_mut().for_each(|debuggee| debuggee.findings.send_new_lines(&self.client));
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
    let listening = tokio::spawn(listener::listen(input, client.clone(), sender, urgency.clone()));
    let mut session = Session::new(client, find_debugger, urgency);
    session.serve(requests).await;
    let outcome = if session.is_over { Ok(()) } else { listening.await? };
    outcome.as_ref().err().into_iter().for_each(|error| session.client.say(error));
    session.close_debuggee(None).await;
    _ = tokio::time::timeout(GRACE, session.client.flush()).await;
    outcome
}
