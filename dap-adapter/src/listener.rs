//! Reads the IDE's messages ahead, so that a request to pause or to end is heard while the server is busy.

use std::fmt;

use anyhow::{Result, anyhow};
use serde_json::Value;
use tokio::io::{AsyncRead, BufReader};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{mpsc, watch};

use crate::client::Client;
use crate::framing;
use crate::request::{Request, Urgency, parse};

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

/// `None` for the IDE's successful response to a request of the server's.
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
