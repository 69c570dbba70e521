//! How a run ended, as the protocol's events and `exceptionInfo`.

use std::collections::BTreeMap;

use anyhow::{Context, Result};
use clgdb_model::text::joined;
use serde::Deserialize;
use serde_json::{Value, json};

use super::breakpoints::Placed;
use super::execution::Purpose;
use crate::debugger::Place;
use crate::session::{Session, State};
use crate::streams::Streams;

/// The agent's account of the program.
#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Status {
    /// It differs from one stop to the next.
    stops: u64,
    /// Absent once the program has ended.
    place: Option<Place>,
    exit_code: Option<i64>,
    /// The IDE's breakpoints that were hit.
    hit: Vec<u64>,
    /// Whether any of the user's was, such as one from the console.
    at_breakpoint: bool,
    signal: Option<String>,
    interrupted: bool,
    /// Why the plugin stopped the program, if it did.
    report: Option<Report>,
    breakpoints: BTreeMap<u64, Placed>,
}

impl Status {
    pub fn is_interrupt(status: &Value) -> bool {
        status["interrupted"] == true
    }
}

#[derive(Deserialize)]
struct Report {
    event: Value,
    text: String,
    /// The numbers of the `cl` breakpoints that match.
    breakpoints: Vec<u64>,
}

#[derive(Clone)]
struct Exception {
    id: String,
    description: String,
    details: Option<String>,
}

impl Report {
    fn exception(&self) -> Option<Exception> {
        let text_at = |path: &str| self.event.pointer(path)?.as_str();
        let finding = ["/after-call/findings/0", "/finding", "/kernel/cause/finding"]
            .iter()
            .find(|path| self.event.pointer(path).is_some());
        let of_finding = |field: &str| text_at(&format!("{}/{field}", finding?));
        let failure = text_at("/after-call/error/function").map(|function| format!("{function} failed"));
        let description = of_finding("message").map(String::from).or(failure)?;
        let is_said = |line: &&str| {
            line.starts_with("Breakpoint") || (line.starts_with("clgdb: ") && line.contains(&description))
        };
        // In a kernel, the report starts with the line on which the IDE shows it.
        let is_excerpt = |line: &&str| self.event["kernel"].is_object() && !line.starts_with("  in ");
        let lines = self.text.lines().skip_while(is_excerpt).filter(|line| !is_said(line));
        Some(Exception {
            id: text_at("/after-call/error/name").or_else(|| of_finding("kind"))?.into(),
            details: Some(joined(lines, "\n")),
            description,
        })
    }

    fn reason(&self) -> Option<&'static str> {
        match self.event.pointer("/kernel/cause") {
            Some(cause) if cause == "interrupt" => Some("pause"),
            Some(cause) if cause.get("moved").is_some() => Some("step"),
            Some(cause) if cause.get("watch").is_some() => Some("data breakpoint"),
            _ => (!self.breakpoints.is_empty()).then_some("breakpoint"),
        }
    }
}

/// The stop that the IDE is showing.
pub struct Stop {
    pub place: Place,
    exception: Option<Exception>,
    /// The data of `cl items`, which is null outside a kernel. It is fetched when first needed.
    pub group: Option<Value>,
}

impl Stop {
    /// The innermost frame that the user sees. The plugin may have selected one beyond its own.
    pub fn top_of(&self, thread: u64) -> Place {
        if thread == self.place.thread { self.place } else { Place { thread, level: 0 } }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct OfThread {
    thread_id: u64,
}

impl Session {
    /// `status` is that of a run that has ended. Without it, the debugger may have moved by itself.
    pub async fn on_news(&mut self, status: Option<Result<Value>>) {
        if let Err(error) = self.take_news(status).await {
            self.client.output("important", &format!("clgdb: the session is over, since {error:#}\n"));
            self.close_target(None).await;
            self.client.event("terminated", Value::Null);
        }
    }

    async fn take_news(&mut self, status: Option<Result<Value>>) -> Result<()> {
        let Some(status) = status else {
            let status: Status = self.debugger()?.call("status", None, json!({})).await?;
            let is_new =
                matches!(self.state, State::Stopped(_)) && self.target()?.stops != Some(status.stops);
            return if is_new { self.tell_of(status, Purpose::Step).await } else { Ok(()) };
        };
        let State::Running(mut run) = std::mem::replace(&mut self.state, State::NotStarted) else {
            return Ok(());
        };
        run.release(&self.client);
        let status: Status = serde_json::from_value(status?)?;
        let target = self.target()?;
        let is_stray = status.interrupted && target.has_stray_interrupt;
        if let (true, Some((command, place))) = (is_stray && run.purpose != Purpose::Pause, run.command) {
            target.has_stray_interrupt = false;
            target.debugger.hide_interrupts(false);
            return self.resume(command, place, run.purpose).await;
        }
        target.has_stray_interrupt =
            !status.interrupted && (run.purpose == Purpose::Pause || target.has_stray_interrupt);
        self.tell_of(status, run.purpose).await
    }

    async fn tell_of(&mut self, status: Status, purpose: Purpose) -> Result<()> {
        self.tree.clear();
        self.send_findings().await?;
        let target = self.target()?;
        target.stops = Some(status.stops);
        target.streams.iter().for_each(Streams::drain);
        drop(target.debugger.send("forget", None, json!({})));
        let Some(mut place) = status.place else {
            self.close_target(None).await;
            if let Some(code) = status.exit_code {
                self.client.say(format!("the program has ended with status {code}"));
                self.client.event("exited", json!({"exitCode": code}));
            }
            self.client.event("terminated", Value::Null);
            return Ok(());
        };
        if status.report.is_none() {
            place.level = 0;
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
        let mut event = json!({"reason": reason, "threadId": place.thread, "allThreadsStopped": true});
        if let Some(Exception { id, .. }) = &exception {
            event["text"] = id.as_str().into();
        } else if !hit.is_empty() {
            event["hitBreakpointIds"] = hit.into();
        }
        self.state = State::Stopped(Stop { place, exception, group: None });
        self.client.event("stopped", event);
        Ok(())
    }

    async fn send_findings(&mut self) -> Result<()> {
        let client = self.client.clone();
        let target = self.target()?;
        target.findings.send_new_lines(&client);
        if target.findings.file.is_none() {
            let mut listed: Value = target.debugger.cl(None, "info findings").await.unwrap_or_default();
            for finding in listed["findings"].as_array_mut().into_iter().flatten() {
                target.findings.send(finding.take(), &client);
            }
        }
        Ok(())
    }

    pub(super) fn exception_info(&self, arguments: OfThread) -> Result<Value> {
        let stop = self.stop()?;
        let exception = stop.exception.as_ref().filter(|_| stop.place.thread == arguments.thread_id);
        let Exception { id, description, details } =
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
