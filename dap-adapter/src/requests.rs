//! What the IDE sends, read ahead so that a wish to pause or to end is heard while the server is busy.

use std::fmt;

use anyhow::{Result, anyhow};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use tokio::io::{AsyncRead, BufReader};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{mpsc, watch};

use crate::client::Client;
use crate::framing;

#[derive(Clone, Deserialize)]
pub struct Request {
    pub seq: i64,
    pub command: String,
    #[serde(default)]
    pub arguments: Value,
}

impl Request {
    pub fn parse<T: DeserializeOwned>(&self) -> Result<T> {
        parse(&self.arguments)
    }

    pub fn urgency(&self) -> Urgency {
        match &*self.command {
            "pause" => Urgency::Pause,
            "disconnect" | "terminate" | "restart" => Urgency::End,
            _ => Urgency::None,
        }
    }
}

/// The error names the field that is wrong.
pub fn parse<T: DeserializeOwned>(arguments: &Value) -> Result<T> {
    let nothing = json!({});
    serde_path_to_error::deserialize(if arguments.is_null() { &nothing } else { arguments }).map_err(
        |error| match error.path().iter().next() {
            Some(_) => anyhow!("the field `{}` is wrong: {}", error.path(), error.inner()),
            None => anyhow!("{}", error.inner()),
        },
    )
}

/// The error of a request that must wait for the next stop.
#[derive(Debug)]
pub struct NotStopped;

impl fmt::Display for NotStopped {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.write_str("the program is running; pause it first")
    }
}

impl std::error::Error for NotStopped {}

/// The most pressing of the requests that wait their turn.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Urgency {
    None,
    Pause,
    End,
}

/// Passes requests on until the input ends, or a signal asks the server to.
pub async fn listen(
    input: impl AsyncRead + Unpin,
    client: Client,
    requests: mpsc::UnboundedSender<Request>,
    urgency: watch::Sender<Urgency>,
) -> Result<()> {
    let [mut hangup, mut interrupt, mut terminate] =
        [signal(SignalKind::hangup())?, signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?];
    let read_all = async {
        let mut input = BufReader::new(input);
        while let Some(content) = framing::read(&mut input).await? {
            match decode(&content) {
                Ok(Some(request)) => {
                    urgency.send_modify(|urgency| *urgency = request.urgency().max(*urgency));
                    requests.send(request)?;
                }
                Ok(None) => {}
                Err(error) => client.say(error),
            }
        }
        Ok(())
    };
    let outcome = tokio::select! {
        outcome = read_all => outcome,
        _ = hangup.recv() => Ok(()),
        _ = interrupt.recv() => Ok(()),
        _ = terminate.recv() => Ok(()),
    };
    urgency.send_replace(Urgency::End);
    outcome
}

/// `None` for the IDE's consent to a request of the server's.
fn decode(content: &[u8]) -> Result<Option<Request>> {
    let malformed = |why: &dyn fmt::Display| anyhow!("a malformed message was ignored: {why}");
    let message: Value = serde_json::from_slice(content).map_err(|why| malformed(&why))?;
    match message["type"].as_str() {
        Some("request") => parse(&message).map(Some).map_err(|why| malformed(&why)),
        Some("response") if message["success"] == true => Ok(None),
        Some("response") => Err(anyhow!("the IDE refused {}: {}", message["command"], message["message"])),
        _ => Err(malformed(&"its `type` is not \"request\"")),
    }
}
