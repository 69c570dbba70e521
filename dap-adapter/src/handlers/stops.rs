//! How a run ended, as the protocol's events and `exceptionInfo`.

use anyhow::{Context, Result};
use clgdb_model::control::Event;
use clgdb_model::stepping::{KernelStop, StopCause};
use clgdb_model::text::joined;
use clgdb_protocol::editor::PausedOutside;
use clgdb_protocol::objects::QueueList;
use clgdb_protocol::request::{ListFindings, ListQueues};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::debugger::operations::{Forget, GetStatus, Report, Status};
use crate::session::{Exception, Phase, Purpose, Session, Stop};
use crate::streams::Streams;

impl Report {
    fn exception(&self) -> Option<Exception> {
        let (finding, failure) = match &self.event {
            Event::AfterCall { findings, error, .. } => (findings.first(), error.as_ref()),
            Event::Finding(finding) => (Some(finding), None),
            Event::Kernel(KernelStop { cause: StopCause::Finding(finding), .. }) => (Some(&**finding), None),
            _ => return None,
        };
        let id =
            failure.map(|failure| failure.name.clone()).or(finding.map(|finding| finding.kind.to_string()))?;
        let of_failure = failure.map(|failure| format!("{} failed", failure.function));
        let description = finding.map(|finding| finding.message.clone()).or(of_failure)?;
        let stack = finding.map(|finding| finding.stack.clone()).unwrap_or_default();
        let is_said = |line: &&str| {
            line.starts_with("Breakpoint") || (line.starts_with("clgdb: ") && line.contains(&description))
        };
        // In a kernel, the report starts with the line on which the IDE shows it.
        let is_excerpt = |line: &&str| matches!(self.event, Event::Kernel(_)) && !line.starts_with("  in ");
        let lines = self.text.lines().skip_while(is_excerpt).filter(|line| !is_said(line));
        Some(Exception { id, details: Some(joined(lines, "\n")), description, stack })
    }

    fn reason(&self) -> Option<&'static str> {
        match &self.event {
            Event::Kernel(KernelStop { cause: StopCause::Interrupt, .. }) => Some("pause"),
            Event::Kernel(KernelStop { cause: StopCause::Moved(_), .. }) => Some("step"),
            Event::Kernel(KernelStop { cause: StopCause::Watch { .. }, .. }) => Some("data breakpoint"),
            _ => (!self.breakpoints.is_empty()).then_some("breakpoint"),
        }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OfThread {
    thread_id: u64,
}

impl Session {
    /// `status` is that of a run that has ended. Without it, the debugger may have moved by itself.
    pub async fn on_debugger_event(&mut self, status: Option<Result<Status>>) {
        if let Err(error) = self.handle_debugger_event(status).await {
            let is_expected = self.debuggee.as_ref().is_some_and(|debuggee| debuggee.is_terminating);
            let category = if is_expected { "console" } else { "important" };
            self.client.output(category, &format!("clgdb: the session is over, since {error:#}\n"));
            self.close_debuggee(None).await;
            self.client.event("terminated", Value::Null);
        }
    }

    async fn handle_debugger_event(&mut self, status: Option<Result<Status>>) -> Result<()> {
        let Some(status) = status else {
            let status = self.debugger()?.call(None, GetStatus {}).await?;
            let is_new =
                matches!(self.phase, Phase::Stopped(_)) && self.debuggee()?.stops != Some(status.stops);
            if !is_new {
                return Ok(());
            }
            self.tell_of_resuming(self.stop()?.frame);
            return self.report_stop(status, Purpose::Step).await;
        };
        let Phase::Running(mut run) = std::mem::replace(&mut self.phase, Phase::NotStarted) else {
            return Ok(());
        };
        run.release(&self.client);
        let status = status?;
        let debuggee = self.debuggee()?;
        let is_stray = status.interrupted && debuggee.has_stray_interrupt;
        if let (true, Some((command, frame))) = (is_stray && run.purpose != Purpose::Pause, run.command) {
            debuggee.has_stray_interrupt = false;
            debuggee.debugger.hide_interrupts(false);
            return self.resume(command, frame, run.purpose).await;
        }
        debuggee.has_stray_interrupt =
            !status.interrupted && (run.purpose == Purpose::Pause || debuggee.has_stray_interrupt);
        self.report_stop(status, run.purpose).await
    }

    async fn report_stop(&mut self, status: Status, purpose: Purpose) -> Result<()> {
        self.tree.clear();
        self.send_findings().await?;
        let debuggee = self.debuggee()?;
        debuggee.stops = Some(status.stops);
        debuggee.streams.iter().for_each(Streams::drain);
        drop(debuggee.debugger.send(None, Forget {}));
        let Some(mut frame) = status.frame else {
            self.close_debuggee(None).await;
            if let Some(code) = status.exit_code {
                self.client.say(format!("the program has ended with status {code}"));
                self.client.event("exited", json!({"exitCode": code}));
            }
            self.client.event("terminated", Value::Null);
            return Ok(());
        };
        if status.report.is_none() {
            frame.level = 0;
        }
        self.update_breakpoints(&status.breakpoints);
        let exception = status.exception();
        let hit =
            self.breakpoints.ids_of(&status.hit, status.report.as_ref().map_or(&[], |it| &it.breakpoints));
        let reason = match (&exception, hit.first().and_then(|id| self.breakpoints.reason(*id))) {
            (Some(_), _) => "exception",
            (None, Some(reason)) => reason,
            (None, None) => status.reason(purpose),
        };
        let mut event = json!({"reason": reason, "threadId": frame.thread, "allThreadsStopped": true});
        if let Some(Exception { id, .. }) = &exception {
            event["text"] = id.as_str().into();
        } else if !hit.is_empty() {
            event["hitBreakpointIds"] = hit.into();
        }
        let stand_in = match &exception {
            Some(exception) => self.stand_in_for(frame, exception).await,
            None => None,
        };
        self.phase = Phase::Stopped(Stop { frame, exception, work_items: None, stand_in });
        self.client.event("stopped", event);
        if purpose == Purpose::Pause {
            self.explain_pause().await;
        }
        Ok(())
    }

    /// A kernel on the device cannot be entered, so the user who pauses it sees only the host's wait.
    async fn explain_pause(&mut self) -> Option<()> {
        self.work_items().await.is_empty().then_some(())?;
        let QueueList { queues, .. } = self.debugger().ok()?.inspect(None, ListQueues).await.ok()?;
        let mut firsts = queues.into_iter().filter_map(|queue| queue.pending.into_iter().next());
        let kernel = firsts.find_map(|command| command.kernel.filter(|_| command.waits_for.is_empty()))?;
        self.client.say(format!(
            "kernel {kernel} is running on the device, where it cannot be paused. To pause inside it, \
             run again with kernel checks, or after `cl break kernel {kernel} if 0`"
        ));
        self.client.event("clgdb/pausedOutside", json!(PausedOutside { kernel }));
        Some(())
    }

    async fn send_findings(&mut self) -> Result<()> {
        let client = self.client.clone();
        let debuggee = self.debuggee()?;
        debuggee.findings.send_new_lines(&client);
        if debuggee.findings.file.is_none() {
            let listed = debuggee.debugger.inspect(None, ListFindings).await;
            for finding in listed.into_iter().flat_map(|listed| listed.findings) {
                debuggee.findings.send(finding, &client);
            }
        }
        Ok(())
    }

    pub(super) fn exception_info(&self, arguments: OfThread) -> Result<Value> {
        let stop = self.stop()?;
        let exception = stop.exception.as_ref().filter(|_| stop.frame.thread == arguments.thread_id);
        let Exception { id, description, details, .. } =
            exception.context("this thread has not stopped on an error")?;
        // IDEs show `stackTrace` as it is, below the description.
        let details =
            details.as_ref().map(|text| json!({"message": description, "typeName": id, "stackTrace": text}));
        Ok(json!({"exceptionId": id, "description": description, "breakMode": "always", "details": details}))
    }
}

impl Status {
    fn exception(&self) -> Option<Exception> {
        let signal = self.signal.as_ref().filter(|_| !self.interrupted && self.report.is_none());
        let of_signal = |name: &String| Exception {
            id: name.clone(),
            description: format!("The program received {name}."),
            details: None,
            stack: Vec::new(),
        };
        self.report.as_ref().and_then(Report::exception).or(signal.map(of_signal))
    }

    fn reason(&self, purpose: Purpose) -> &'static str {
        self.report.as_ref().and_then(Report::reason).unwrap_or(match purpose {
            Purpose::Entry => "entry",
            _ if self.interrupted => "pause",
            _ if self.at_breakpoint => "breakpoint",
            Purpose::Step => "step",
            Purpose::Continue | Purpose::Pause => "pause",
        })
    }
}
