//! A request from the IDE.

use std::fmt;

use anyhow::{Result, anyhow};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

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
