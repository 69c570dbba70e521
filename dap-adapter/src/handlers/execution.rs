//! Running, stepping and pausing.

use anyhow::{Result, anyhow};
use clgdb_model::stepping::Earlier;
use clgdb_model::stepping::{ItemFilter, ItemState};
use clgdb_protocol::request::{FocusWorkItem, Request, StepBack};
use clgdb_protocol::work_items::{Focus, ItemThread};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::debugger::operations::GetStatus;
use crate::debugger::{GRACE, ThreadFrame};
use crate::session::{Phase, Purpose, Run, Session};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Go {
    thread_id: Option<u64>,
    granularity: Option<String>,
}

impl Session {
    pub(super) async fn go(&mut self, request: &str, arguments: Go) -> Result<Value> {
        let stop = self.stop()?;
        let frame = stop.top_of(arguments.thread_id.unwrap_or(stop.frame.thread));
        let command = match (request, arguments.granularity.as_deref() == Some("instruction")) {
            ("continue", _) => {
                // All threads go on, whichever one the IDE names.
                self.resume("exec-continue", Some(stop.frame), Purpose::Continue).await?;
                return Ok(json!({"allThreadsContinued": true}));
            }
            ("next", false) => "exec-next",
            ("next", true) => "exec-next-instruction",
            ("stepIn", false) => "exec-step",
            ("stepIn", true) => "exec-step-instruction",
            _ => "exec-finish",
        };
        let frame = self.bring_into_focus(frame).await?;
        self.resume(command, Some(frame), Purpose::Step).await.map(|()| Value::Null)
    }

    /// A work-item that waits for its turn cannot be stepped until it is the one that runs.
    async fn bring_into_focus(&mut self, frame: ThreadFrame) -> Result<ThreadFrame> {
        if frame.thread == self.stop()?.frame.thread {
            return Ok(frame);
        }
        let mut waiting = self.work_items().await.iter().filter(|it| it.2 != ItemState::Running);
        let Some(&ItemThread(_, id, _)) = waiting.find(|it| it.0 == frame.thread) else { return Ok(frame) };
        let request = FocusWorkItem(Some(ItemFilter::Item(id)));
        let focus = self.debugger()?.inspect(Some(frame), request).await?;
        Ok(ThreadFrame { thread: focus.item.thread, level: 0 })
    }

    pub(super) async fn go_back(&mut self, request: &str, arguments: Go) -> Result<Value> {
        let stop = self.stop()?;
        let frame = stop.top_of(arguments.thread_id.unwrap_or(stop.frame.thread));
        let to = if request == "stepBack" { Earlier::Lines(1) } else { Earlier::Breakpoint };
        self.travel(frame, StepBack(to)).await.map(|_| Value::Null)
    }

    /// Makes a request that takes the user to another line or work-item of a kernel.
    pub(super) async fn travel(
        &mut self,
        from: ThreadFrame,
        request: impl Request<Reply = Focus>,
    ) -> Result<Focus> {
        let arrival = self.debugger()?.inspect(Some(from), request).await?;
        arrival.note.iter().for_each(|note| self.client.say(note));
        self.await_stop(Purpose::Step, None).map(|()| arrival)
    }

    /// For a run that the IDE has not asked for. Until it hears of it, it keeps the old frame selected.
    pub(super) fn tell_of_resuming(&self, from: ThreadFrame) {
        self.client.event("continued", json!({"threadId": from.thread, "allThreadsContinued": true}));
    }

    pub(super) async fn resume(
        &mut self,
        command: &'static str,
        frame: Option<ThreadFrame>,
        purpose: Purpose,
    ) -> Result<()> {
        self.debugger()?.run(command, frame).await?;
        self.await_stop(purpose, Some((command, frame)))
    }

    /// From now until the debugger answers, the program counts as running.
    pub(super) fn await_stop(
        &mut self,
        purpose: Purpose,
        command: Option<(&'static str, Option<ThreadFrame>)>,
    ) -> Result<()> {
        let status = self.debugger()?.send(None, GetStatus {});
        self.phase = Phase::Running(Run { status, purpose, command, held: None });
        Ok(())
    }

    pub(super) fn pause(&mut self) -> Result<Value> {
        if let (Some(debuggee), Phase::Running(run)) = (&self.debuggee, &mut self.phase) {
            run.purpose = Purpose::Pause;
            debuggee.debugger.hide_interrupts(false);
            debuggee.debugger.interrupt_program();
        }
        Ok(Value::Null)
    }

    /// Does work that needs the debugger. A running program is stopped for it, unknown to the IDE.
    pub(super) async fn while_stopped<T>(
        &mut self,
        work: impl AsyncFnOnce(&mut Session) -> Result<T>,
    ) -> Result<T> {
        let (Some(debuggee), Phase::Running(run)) = (&mut self.debuggee, &mut self.phase) else {
            return work(self).await;
        };
        debuggee.debugger.hide_interrupts(matches!(run.purpose, Purpose::Continue | Purpose::Entry));
        debuggee.debugger.interrupt_program();
        let status = tokio::time::timeout(GRACE * 3, debuggee.debugger.wait(&mut run.status)).await;
        let status = status.map_err(|_| anyhow!("the program does not stop when it is interrupted"))?;
        let was_interrupted = status.as_ref().is_ok_and(|status| status.interrupted);
        debuggee.has_stray_interrupt = !was_interrupted;
        debuggee.debugger.hide_interrupts(!was_interrupted);
        let Phase::Running(mut run) = std::mem::replace(&mut self.phase, Phase::NotStarted) else {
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
            self.phase = Phase::Running(Run { status: receiver, ..run });
        }
        outcome
    }
}
