//! What the server sends to the IDE: responses, events and requests of its own.

use anyhow::Result;
use serde_json::{Value, json};
use tokio::io::{AsyncWrite, AsyncWriteExt};
use tokio::sync::{mpsc, oneshot};

use crate::framing;
use crate::request::{NotStopped, Request};

enum Outgoing {
    Message(Value),
    Mark(oneshot::Sender<()>),
}

/// Messages leave in the order in which they are given.
#[derive(Clone)]
pub struct Client(mpsc::UnboundedSender<Outgoing>);

impl Client {
    pub fn new(output: impl AsyncWrite + Unpin + Send + 'static) -> Client {
        let (sender, receiver) = mpsc::unbounded_channel();
        tokio::spawn(write_all(receiver, output));
        Client(sender)
    }

    /// Waits until all that was given so far has been written.
    pub async fn flush(&self) {
        let (mark, reached) = oneshot::channel();
        _ = self.0.send(Outgoing::Mark(mark));
        _ = reached.await;
    }

    pub fn respond(&self, request: &Request, outcome: Result<Value>) {
        let mut response = json!({
            "type": "response", "request_seq": request.seq, "command": request.command, "success": outcome.is_ok(),
        });
        match outcome {
            Ok(body) => response["body"] = body,
            Err(error) => {
                let text = format!("{error:#}");
                let show = matches!(&*request.command, "launch" | "attach" | "configurationDone" | "restart");
                // In `format` braces name variables, so the text is passed as one.
                let details = match text.contains('{') {
                    true => {
                        json!({"id": 1, "format": "{_text}", "variables": {"_text": text}, "showUser": show})
                    }
                    false => json!({"id": 1, "format": text, "showUser": show}),
                };
                response["body"] = json!({"error": details});
                response["message"] =
                    if error.is::<NotStopped>() { "notStopped".into() } else { text.into() };
            }
        }
        self.send(response, request.command.starts_with("clgdb/"));
    }

    pub fn event(&self, name: &str, body: Value) {
        self.send(json!({"type": "event", "event": name, "body": body}), false);
    }

    pub fn request(&self, command: &str, arguments: Value) {
        self.send(json!({"type": "request", "command": command, "arguments": arguments}), false);
    }

    pub fn output(&self, category: &str, text: &str) {
        self.event("output", json!({"category": category, "output": text}));
    }

    /// A line of the server's own in the debug console.
    pub fn say(&self, line: impl std::fmt::Display) {
        self.output("console", &format!("clgdb: {line:#}\n"));
    }

    fn send(&self, mut message: Value, is_data: bool) {
        if !is_data {
            remove_nulls(&mut message);
        }
        _ = self.0.send(Outgoing::Message(message));
    }
}

/// In the protocol an absent field is left out, but for a `dataId`.
fn remove_nulls(value: &mut Value) {
    match value {
        Value::Object(fields) => {
            fields.retain(|name, field| !field.is_null() || name == "dataId");
            fields.values_mut().for_each(remove_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(remove_nulls),
        _ => {}
    }
}

async fn write_all(
    mut outgoing: mpsc::UnboundedReceiver<Outgoing>,
    mut output: impl AsyncWrite + Unpin,
) -> std::io::Result<()> {
    let mut sent = 0_u64;
    while let Some(next) = outgoing.recv().await {
        match next {
            Outgoing::Mark(mark) => _ = mark.send(()),
            Outgoing::Message(mut message) => {
                sent += 1;
                message["seq"] = sent.into();
                output.write_all(framing::frame(&message.to_string()).as_bytes()).await?;
                output.flush().await?;
            }
        }
    }
    Ok(())
}
