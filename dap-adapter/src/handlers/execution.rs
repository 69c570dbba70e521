//! Running, stepping and pausing.

use anyhow::{Result, anyhow};
use serde::Deserialize;
use serde_json::{Value, json};

use super::stops::Status;
use crate::client::Client;
use crate::debugger::{Answer, GRACE, Place};
use crate::requests::Request;
use crate::session::{Session, State};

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
    pub status: Answer,
    pub purpose: Purpose,
    /// The MI command that began it, if one did.
    pub command: Option<(&'static str, Option<Place>)>,
    /// A console command that began it, whose output is yet to come.
    pub held: Option<(Request, Answer)>,
}

impl Run {
    pub fn holds(&self, request: &Request) -> bool {
        self.held.as_ref().is_some_and(|(held, _)| held.seq == request.seq)
    }

    /// Responds to the console command, now that the run is over.
    pub fn release(&mut self, client: &Client) {
        if let Some((request, mut answer)) = self.held.take() {
            let output = answer.try_recv().unwrap_or_else(|_| Err(anyhow!("the command did not finish")));
            client.respond(&request, output.map(super::console::command_response));
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Go {
    thread_id: Option<u64>,
    granularity: Option<String>,
}

impl Session {
    pub(super) async fn go(&mut self, request: &str, arguments: Go) -> Result<Value> {
        let stop = self.stop()?;
        let place = stop.top_of(arguments.thread_id.unwrap_or(stop.place.thread));
        let command = match (request, arguments.granularity.as_deref() == Some("instruction")) {
            ("continue", _) => {
                // All threads go on, whichever one the IDE names.
                self.resume("exec-continue", Some(stop.place), Purpose::Continue).await?;
                return Ok(json!({"allThreadsContinued": true}));
            }
            ("next", false) => "exec-next",
            ("next", true) => "exec-next-instruction",
            ("stepIn", false) => "exec-step",
            ("stepIn", true) => "exec-step-instruction",
            _ => "exec-finish",
        };
        let place = self.bring_into_focus(place).await?;
        self.resume(command, Some(place), Purpose::Step).await.map(|()| Value::Null)
    }

    /// A work-item that waits for its turn cannot be stepped until it is the one that runs.
    async fn bring_into_focus(&mut self, place: Place) -> Result<Place> {
        if place.thread == self.stop()?.place.thread {
            return Ok(place);
        }
        let items = self.work_items().await.iter();
        let mut waiting = items.filter(|item| item["state"] != "running");
        let Some(item) = waiting.find(|item| item["thread"] == place.thread) else { return Ok(place) };
        let line = format!("item {}", item["global_id"]);
        let arrival: Value = self.debugger()?.cl(Some(place), &line).await?;
        Ok(Place { thread: arrival["thread"].as_u64().unwrap_or(place.thread), level: 0 })
    }

    pub(super) async fn go_back(&mut self, request: &str, arguments: Go) -> Result<Value> {
        let stop = self.stop()?;
        let place = stop.top_of(arguments.thread_id.unwrap_or(stop.place.thread));
        let lines = if request == "stepBack" { 1 } else { u32::MAX };
        self.travel(place, &format!("back {lines}")).await.map(|_| Value::Null)
    }

    /// Runs a `cl` command that takes the user to another place in a kernel.
    pub(super) async fn travel(&mut self, from: Place, line: &str) -> Result<Value> {
        let arrival: Value = self.debugger()?.cl(Some(from), line).await?;
        arrival["note"].as_str().into_iter().for_each(|note| self.client.say(note));
        self.await_stop(Purpose::Step, None).map(|()| arrival)
    }

    pub(super) async fn resume(
        &mut self,
        command: &'static str,
        place: Option<Place>,
        purpose: Purpose,
    ) -> Result<()> {
        self.debugger()?.run(command, place).await?;
        self.await_stop(purpose, Some((command, place)))
    }

    /// From now until the debugger answers, the program counts as running.
    pub(super) fn await_stop(
        &mut self,
        purpose: Purpose,
        command: Option<(&'static str, Option<Place>)>,
    ) -> Result<()> {
        let status = self.debugger()?.send("status", None, json!({}));
        self.state = State::Running(Run { status, purpose, command, held: None });
        Ok(())
    }

    pub(super) fn pause(&mut self) -> Result<Value> {
        if let (Some(target), State::Running(run)) = (&self.target, &mut self.state) {
            run.purpose = Purpose::Pause;
            target.debugger.hide_interrupts(false);
            target.debugger.interrupt_program();
        }
        Ok(Value::Null)
    }

    /// Does work that needs the debugger. A running program is stopped for it, unknown to the IDE.
    pub(super) async fn while_stopped<T>(
        &mut self,
        work: impl AsyncFnOnce(&mut Session) -> Result<T>,
    ) -> Result<T> {
        let (Some(target), State::Running(run)) = (&mut self.target, &mut self.state) else {
            return work(self).await;
        };
        target.debugger.hide_interrupts(matches!(run.purpose, Purpose::Continue | Purpose::Entry));
        target.debugger.interrupt_program();
        let status = tokio::time::timeout(GRACE * 3, target.debugger.wait(&mut run.status)).await;
        let status = status.map_err(|_| anyhow!("the program does not stop when it is interrupted"))?;
        let was_interrupted = status.as_ref().is_ok_and(Status::is_interrupt);
        target.has_stray_interrupt = !was_interrupted;
        target.debugger.hide_interrupts(!was_interrupted);
        let State::Running(mut run) = std::mem::replace(&mut self.state, State::NotStarted) else {
            unreachable!()
        };
        let outcome = work(self).await;
        // A step that was cut short cannot be taken up again, so the user sees where it got to.
        if was_interrupted && matches!(run.purpose, Purpose::Continue | Purpose::Entry) {
            run.release(&self.client);
            self.resume("exec-continue", None, run.purpose).await?;
        } else {
            let (sender, receiver) = tokio::sync::oneshot::channel();
            _ = sender.send(status);
            self.state = State::Running(Run { status: receiver, ..run });
        }
        outcome
    }
}
