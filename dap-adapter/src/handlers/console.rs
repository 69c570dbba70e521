//! The debug console: expressions, `cl` commands, the debugger's commands, and the program's input.

use std::time::Duration;

use anyhow::{Result, bail};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::debugger::ThreadFrame;
use crate::debugger::operations::{
    ClComplete, ClText, Complete, Execute, IsCommand, ListChildren, ListScope,
};
use crate::request::Request;
use crate::session::{Phase, Purpose, Session, command_response};

/// What marks a line as the debugger's command, whatever variables there are.
const COMMAND_MARKS: [&str; 3] = ["`", ">", "-exec "];
/// A command that takes longer is taken to be running the program, so that the user can pause it.
const LONGEST_COMMAND: Duration = Duration::from_millis(700);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Evaluate {
    expression: String,
    frame_id: Option<usize>,
    context: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Completions {
    text: String,
    column: usize,
    frame_id: Option<usize>,
}

fn cl_line(text: &str) -> Option<&str> {
    text.strip_prefix("cl ")
}

fn marked_command(text: &str) -> Option<&str> {
    COMMAND_MARKS.iter().find_map(|mark| text.strip_prefix(mark))
}

impl Session {
    pub(super) async fn evaluate(&mut self, request: &Request) -> Result<Value> {
        let Evaluate { expression, frame_id, context } = request.parse()?;
        let (text, context) = (expression.trim(), context.as_deref().unwrap_or("repl"));
        if let (Phase::Running(_), "repl") = (&self.phase, context) {
            return self.while_running(&expression).await.map(command_response);
        }
        let frame = self.frame_of(frame_id)?;
        if let Some(line) = cl_line(text).filter(|_| context != "hover") {
            let output = self.debugger()?.call(frame, ClText { line }).await?;
            if context == "repl" {
                self.invalidate_variables();
            }
            return Ok(command_response(output));
        }
        match context {
            _ if text.is_empty() => Ok(command_response(String::new())),
            "repl" => self.console_line(request, text, frame).await,
            _ => self.expression(text, frame, context != "hover").await,
        }
    }

    async fn while_running(&mut self, text: &str) -> Result<String> {
        if let Some(line) = cl_line(text) {
            return self
                .while_stopped(async |session| session.debugger()?.call(None, ClText { line }).await)
                .await;
        }
        match &self.debuggee()?.streams {
            Some(streams) => streams.type_line(text).map(|()| String::new()),
            None => bail!("the program is running; pause it first"),
        }
    }

    async fn console_line(
        &mut self,
        request: &Request,
        text: &str,
        frame: Option<ThreadFrame>,
    ) -> Result<Value> {
        let outcome = match marked_command(text) {
            Some(command) => self.debugger_command_line(request, command.trim(), frame).await,
            None => match self.expression(text, frame, true).await {
                Err(_) if self.is_command(text).await => {
                    self.debugger_command_line(request, text, frame).await
                }
                outcome => outcome,
            },
        };
        if outcome.is_ok() && self.stop().is_ok() {
            self.invalidate_variables();
        }
        outcome
    }

    /// A lone letter is more likely a variable that is out of scope, and `r` or `q` would lose the run.
    async fn is_command(&self, text: &str) -> bool {
        let word: String =
            text.chars().take_while(|it| it.is_ascii_alphanumeric() || "-_".contains(*it)).collect();
        let rest = &text[word.len()..];
        let is_plausible = (word.len() > 1 && (rest.is_empty() || rest.starts_with([' ', '/'])))
            || (["p", "x", "b", "i", "v", "f"].contains(&&*word) && rest.starts_with([' ', '/']));
        let ask = async { self.debugger()?.call(None, IsCommand { word: &word }).await };
        is_plausible && ask.await.unwrap_or(false)
    }

    async fn debugger_command_line(
        &mut self,
        request: &Request,
        command: &str,
        frame: Option<ThreadFrame>,
    ) -> Result<Value> {
        let debugger = self.debugger()?;
        let mut answer = debugger.send(frame, Execute { command });
        let (Some(ThreadFrame { thread, .. }), true) = (frame, self.stop().is_ok()) else {
            return debugger.wait(&mut answer).await.map(command_response);
        };
        if let Ok(output) = tokio::time::timeout(LONGEST_COMMAND, debugger.wait(&mut answer)).await {
            return output.map(command_response);
        }
        self.await_stop(Purpose::Continue, None)?;
        if let Phase::Running(run) = &mut self.phase {
            run.held = Some((request.clone(), answer));
        }
        self.client.event("continued", json!({"threadId": thread, "allThreadsContinued": true}));
        Ok(Value::Null)
    }

    pub(super) async fn completions(&mut self, arguments: Completions) -> Result<Value> {
        let Completions { text, column, frame_id } = arguments;
        let first_column = self.capabilities.first_column() as usize;
        let units: Vec<u16> = text.encode_utf16().take(column.saturating_sub(first_column)).collect();
        let typed = String::from_utf16_lossy(&units);
        let (Ok(frame), Ok(debugger)) = (self.frame_of(frame_id), self.debugger()) else {
            return Ok(json!({"targets": []}));
        };
        let is_outside_name = |it: char| !it.is_alphanumeric() && it != '_';
        let (words, word): (Vec<String>, _) = match (cl_line(typed.trim_start()), marked_command(&typed)) {
            (Some(line), _) => (debugger.call(frame, ClComplete { line }).await?, line.rsplit(' ').next()),
            (_, Some(line)) => {
                (debugger.call(frame, Complete { command: line }).await?, line.rsplit(' ').next())
            }
            _ => {
                let word = typed.rsplit(is_outside_name).next().unwrap_or_default();
                (self.names_after(&typed[..typed.len() - word.len()], frame).await, Some(word))
            }
        };
        let word = word.unwrap_or_default();
        let length = word.encode_utf16().count();
        let start = units.len() - length + first_column;
        let matching = words.iter().filter(|candidate| candidate.starts_with(word));
        Ok(
            json!({"targets": matching.map(|label| json!({"label": label, "start": start, "length": length})).collect::<Value>()}),
        )
    }

    /// The members of what `before` ends with, or else the frame's variables.
    async fn names_after(&self, before: &str, frame: Option<ThreadFrame>) -> Vec<String> {
        let Ok(debugger) = self.debugger() else { return Vec::new() };
        let listed = match before.strip_suffix('.').or(before.strip_suffix("->")) {
            Some(owner) => {
                let is_in_path = |it: char| it.is_alphanumeric() || "_.[]->".contains(it);
                let owner = owner.rsplit(|it| !is_in_path(it)).next().unwrap_or_default();
                let Ok(owner) = self.evaluated(owner, frame, false).await else { return Vec::new() };
                [
                    debugger
                        .call(frame, ListChildren { reference: owner.reference, start: 0, count: 500 })
                        .await
                        .ok(),
                    None,
                ]
            }
            None => [
                debugger.call(frame, ListScope { name: "locals" }).await.ok(),
                debugger.call(frame, ListScope { name: "globals" }).await.ok(),
            ],
        };
        let names = listed.iter().flatten().flatten().map(|variable| variable.name.as_str());
        let plain = names.filter(|name| name.chars().all(|it| it.is_alphanumeric() || it == '_'));
        plain.chain(before.is_empty().then_some("cl")).map(String::from).collect()
    }
}
